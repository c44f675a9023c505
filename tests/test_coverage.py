"""Cells from runs, workflows and releases, alone and joined."""

from datetime import UTC, datetime

import polars as pl
import pytest
from coverage_fixtures import (
    LINUX,
    MAC,
    PYTHONS,
    WINDOWS,
    coverage,
    declared,
    grid,
    names,
    run,
    states,
    wheels,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import ciwheels_nb as cw
from ciwheels_nb.domain.tables import Tables
from ciwheels_nb.views.render import text


def test_wording(golden):
    example = cw.example()
    golden(
        "coverage",
        example.coverage(),
        *(example.select(run=run).coverage() for run in ("llama", "s3-connector", "96059")),
        example.select(project="torchdata").coverage(version="0.8.0"),
        example.select(project="deepmd-kit").coverage(version="3.0.0"),
        coverage(),
        coverage(declared=declared([(c, c) for c in grid(python=PYTHONS, os=["linux", "macos"])])),
        coverage(wheels=wheels(names("1.0", without=[("3.10", WINDOWS)]), stage="built")),
    )


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("s3-connector", {"failed": 5, "cancelled": 15}),
        ("deepmd", {"cancelled": 5}),
        ("pytorch/data", {"passed": 6}),
    ],
)
def test_the_examples_runs_made_no_release_so_their_cells_are_their_own(name, states):
    view = cw.example().select(run=name).coverage()
    assert dict(view.cells["state"].value_counts().rows()) == states
    assert view.include == ""


def test_a_release_that_is_asked_for_leaves_out_a_run_of_another_time():
    view = cw.example().select(project="torchdata").coverage(version="0.8.0")
    assert dict(view.cells["state"].value_counts().rows()) == {"published": 15, "lost": 9}


@pytest.mark.parametrize(
    ("job", "is_cell"),
    [
        ({"job": "all green"}, False),
        ({"job": "Build sdist", "os": "linux"}, False),
        ({"job": "Build source wheels for demo", "os": "linux"}, False),
        ({"job": "CUDA Wheels / Define Build Matrix", "accelerator": "cuda"}, False),
        ({"job": "build_docker (12)", "accelerator": "cuda"}, False),
        ({"job": "Build wheels and sdist", "os": "linux"}, True),
        ({"job": "build (linux, docker)", "os": "linux"}, True),
        ({"job": "build-and-publish (3.12)", "python": "3.12"}, True),
        ({"job": "publish", "os": "linux"}, False),
        ({"job": "Publish / build 3.12", "python": "3.12"}, True),
    ],
)
def test_only_jobs_for_a_machine_are_cells(job, is_cell):
    assert coverage(**run([job])).cells.height == is_cell


def test_the_worst_job_decides_a_cell_and_none_is_hidden():
    jobs = [
        {"job": "build", "python": "3.12"},
        {"job": "test", "python": "3.12", "state": "failed"},
    ]
    view = coverage(**run(jobs))
    assert view.cells.select("state", "jobs", "doubled").rows() == [
        ("failed", ["test", "build"], False)
    ]
    shown = text.render(view.detail({"python": "3.12"}), 100)
    assert "build" in shown
    assert "test" in shown


@pytest.mark.parametrize(
    ("jobs", "artifacts", "doubled"),
    [
        (["build (ubuntu-22.04, 3.12)", "build (ubuntu-latest, 3.12)"], [], True),
        (["build"], ["wheel-0-cp312", "wheel-1-cp312"], True),
        (["build"], ["wheel-cp312"], False),
        (["build"], ["wheel-cp312", "logs-cp312"], False),
    ],
)
def test_doubled_cells(jobs, artifacts, doubled):
    files = [{"run_key": 0, "artifact": name, "python": "3.12"} for name in artifacts]
    view = coverage(**run([{"job": job, "python": "3.12"} for job in jobs]), artifacts=files)
    assert view.cells["doubled"].to_list() == [doubled]


def test_a_victim_names_the_job_that_took_it_down():
    jobs = [
        {"job": "build (3.11)", "python": "3.11", "state": "failed"},
        {"job": "build (3.12)", "python": "3.12", "state": "cancelled"},
    ]
    said = [
        {
            "job_key": 0,
            "role": "cause",
            "category": "disk",
            "signature": "s",
            "message": "Disk full",
        },
        {
            "job_key": 1,
            "role": "fail-fast",
            "message": 'The job was canceled because "_3_11" failed.',
        },
    ]
    view = coverage(
        **run(jobs), annotations=[{"run_key": 0, "level": "error", **row} for row in said]
    )
    broke, victim = view.cells["reason"]
    assert broke == "Its job broke: Disk full"
    assert victim == "Its job was cancelled because build (3.11) broke: Disk full"
    assert view.headline.endswith("No job finished for Python 3.12.")


@pytest.mark.parametrize(
    ("rest", "all_jobs", "claim"),
    [
        ([{"os": "macos", "python": "3.12"}], False, "No job finished for Linux."),
        ([{"os": "macos", "python": "3.11"}], True, "No job finished for Linux."),
        ([{"os": "macos", "python": "3.11"}], False, "No listed job finished for Linux."),
        ([{"python": "3.12"}], True, None),
    ],
)
def test_untested_claims_no_more_than_the_source_shows(rest, all_jobs, claim):
    jobs = [{"os": "linux", "python": "3.12", "state": "cancelled"}, *rest]
    headline = coverage(**run(jobs, all_jobs=all_jobs)).headline
    assert headline.endswith(claim or "1 cancelled, 1 passed.")


@pytest.mark.parametrize(("all_jobs", "state"), [(True, "missing"), (False, "unknown")])
def test_a_job_that_a_page_leaves_out_is_unknown(all_jobs, state):
    jobs = grid(os=["linux", "macos"], python=PYTHONS)
    view = coverage(**run(jobs[:1] + jobs[2:], all_jobs=all_jobs))
    assert states(view, "os", "python")["linux", "3.10"] == state
    assert view.holes.height == all_jobs


@pytest.mark.parametrize(
    ("columns", "started", "state"),
    [
        ({}, True, "never ran"),
        ({"all_jobs": False}, True, "unknown"),
        ({"all_jobs": False}, False, "never ran"),
        ({"partial": True}, True, "unknown"),
        ({"state": "running"}, True, "unknown"),
    ],
)
def test_a_declared_job_that_is_not_listed(columns, started, state):
    view = coverage(
        **run([{"os": "linux"}], **columns),
        declared=declared([({"os": "macos"}, {}), ({"os": "windows"}, {})]),
        plans=[{"run_key": 0, "declared_key": 0}],
        matrices=[{"run_key": 0, "matrix": "build", "started": started}],
    )
    assert states(view, "os") == {("linux",): "passed", ("macos",): state}


def test_a_workflow_alone_shows_its_matrix_and_says_what_is_dynamic():
    rows = declared([(cell, cell) for cell in grid(python=PYTHONS, os=["linux", "macos"])])
    rows.append(rows[0] | {"declared_key": 99, "job_id": "gpu", "dynamic": True, "os": "windows"})
    view = coverage(declared=rows)
    assert view.cells["state"].to_list() == ["declared"] * 8
    assert "computes its matrix as it runs" in coverage(declared=rows[-1:]).headline


def test_an_artifact_stands_for_a_job_that_passed_silently_but_hides_no_failure():
    files = [{"run_key": 0, "artifact": f"dist-{n}", "python": n} for n in ("3.11", "3.12")]
    view = coverage(**run([{"python": "3.11", "state": "failed"}], all_jobs=False), artifacts=files)
    assert view.cells.select("state", "inferred").rows() == [("failed", False), ("passed", True)]


@pytest.mark.parametrize(
    ("job", "built", "expected"),
    [
        ("failed", ["passed", "failed", "skipped"], ["passed", "failed", "not reached"]),
        ("failed", ["passed", "passed"], ["failed", "failed"]),
        ("passed", ["passed", "passed"], ["passed", "passed"]),
    ],
)
def test_a_logs_wheels_stand_in_for_their_job(job, built, expected):
    rows = [
        {"job_key": 0, "identifier": python, "python": python, "state": state}
        for python, state in zip(PYTHONS, built, strict=False)
    ]
    view = coverage(**run([{"os": "linux", "accelerator": "cuda", "state": job}]), built=rows)
    assert view.cells["state"].to_list() == expected
    assert set(view.cells["accelerator"]) == {"cuda"}
    assert (view.cells["reason"][0] or "").startswith("Built, but then") == (job == "failed")


def test_a_test_job_shares_the_cell_of_the_wheel_that_a_log_built():
    machine = {"python": "3.12", "os": "linux", "arch": "x86_64"}
    built = [{"job_key": 0, "identifier": "cp312", "state": "passed", "libc": "glibc", **machine}]
    view = coverage(
        **run([{"job": "build", "os": "linux"}, {"job": "test", **machine}]), built=built
    )
    assert view.cells["jobs"].to_list() == [["build", "test"]]


def test_each_cell_is_at_its_furthest_stage_and_no_file_hides_a_failure():
    jobs = grid(os=["linux"], python=PYTHONS)
    jobs[0]["state"] = "failed"
    published = wheels(names("1.0", PYTHONS[:3], [LINUX]) + names("2.0", PYTHONS, [LINUX]))
    view = coverage(**run(jobs, branch="v1.0"), wheels=published)
    assert view.cells.select("state", "stage", "arch").rows() == [
        ("failed", "published", "x86_64"),
        ("published", "published", "x86_64"),
        ("published", "published", "x86_64"),
        ("built", "built", None),
    ]
    assert view.cells["reason"][3] == "Built, but 1.0 has no such wheel."


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


@pytest.mark.parametrize(
    ("columns", "version", "reason"),
    [
        ({"branch": "v1.0", "created_at": day(15)}, None, "Built, but 1.0 has no such wheel."),
        ({"title": "Release 1.0"}, None, "Built, but 1.0 has no such wheel."),
        ({"created_at": day(9)}, None, "Built, but 1.0 has no such wheel."),
        ({}, "1.0", "Built, but 1.0 has no such wheel."),
        ({}, None, None),
        ({"created_at": day(12)}, None, None),
        ({"created_at": day(9), "pull": 7, "branch": "bump-1.0"}, None, None),
        ({"title": "Release 1.0", "created_at": day(15)}, None, None),
        ({"title": "Bump tool from 0.9 to 1.0"}, None, None),
    ],
)
def test_a_run_meets_only_a_release_that_it_may_have_made(columns, version, reason):
    old, new = (wheels(names(f"{n}.0", ["3.9"]), uploaded_at=day(10 * n)) for n in (1, 2))
    rows = run([{"python": "3.12", "os": "linux"}], **columns)
    view = coverage({"version": version}, **rows, wheels=pl.concat([old, new]))
    assert view.cells.filter(python="3.12")["reason"].to_list() == [reason]
    assert ("published" in view.cells["state"]) == bool(reason)
    assert ("Nothing ties this run" in view.to_text()) == (not reason)


def test_builds_that_go_into_one_wheel_are_no_gap():
    cuda = grid(os=["linux"], accelerator=["cuda"], accelerator_version=["11.8", "12.4"])
    jobs, files = [*cuda, {"os": "linux"}], wheels(names("1.0", ["3.12"], [LINUX]))
    planned = coverage(declared=declared([(job, job) for job in jobs]), wheels=files)
    ran = coverage(**run(jobs, branch="v1.0"), wheels=files)
    assert sorted(planned.cells["state"]) == ["published", "unknown", "unknown"]
    assert sorted(ran.cells["state"]) == ["passed", "passed", "published"]
    assert ran.include == planned.include == ""


def test_many_runs_are_each_counted():
    runs = [{"run_key": n, "number": n} for n in range(230)]
    jobs = [{"run_key": n, "job_key": n, "job": "a", "os": "linux"} for n in range(230)]
    view = coverage(runs=runs, jobs=[job | {"state": "passed"} for job in jobs])
    assert view.overview["coverage"].to_list() == ["1 passed"] * 230
    assert "the newest 30 runs (230 are loaded)" in view.headline


def test_a_failure_with_no_message_is_said_once():
    view = coverage(**run([{"os": "linux", "state": "failed"}]))
    assert view.cells["reason"].item().lower().count("failed") == 1


def test_a_job_for_a_whole_system_is_an_inference_for_each_wheel():
    jobs = [{"os": "linux", "state": "failed"}, {"os": "linux", "arch": "aarch64"}]
    view = coverage(
        **run(jobs, branch="v1.0"),
        wheels=wheels(names("1.0", PYTHONS[:2], [LINUX, "manylinux_2_17_aarch64"])),
    )
    found = set(view.cells.select("arch", "state", "inferred").rows())
    assert found == {("x86_64", "failed", True), ("aarch64", "published", False)}


def test_a_job_for_a_whole_system_does_not_fill_a_releases_hole():
    files = wheels(names("1.0", without=[("3.10", WINDOWS)]))
    view = coverage(**run([{"os": "windows"}], branch="v1.0"), wheels=files)
    assert states(view, "os", "python")["windows", "3.10"] == "missing"


@pytest.mark.parametrize(
    ("job", "wheel", "state"),
    [
        ({"accelerator": "cuda", "accelerator_version": "11.8"}, "+cu118", "published"),
        ({"accelerator": "cuda", "accelerator_version": "12.4"}, "+cu118", "built"),
        ({"accelerator": "cuda", "accelerator_version": "12.4"}, "", "built"),
        ({"accelerator": "cuda", "accelerator_version": "11"}, "+cu118", "published"),
        ({"accelerator": "cpu"}, "", "published"),
    ],
)
def test_a_job_meets_only_the_wheel_of_its_own_build(job, wheel, state):
    files = wheels(names(f"1.0{wheel}", ["3.12"], [LINUX]) + names("1.0+cu121", ["3.12"], [LINUX]))
    rows = run([{"python": "3.12", "os": "linux", **job}], branch="v1.0")
    cells = coverage(**rows, wheels=files).cells
    assert cells.filter(pl.col("jobs").list.len() > 0)["state"].to_list() == [state]


def test_a_run_of_another_project_is_not_joined():
    view = coverage(**run([{"os": "linux"}], project="other"), wheels=wheels(names("1.0")))
    assert view.overview.select("kind", "coverage").rows() == [
        ("release", "12 published"),
        ("run", "1 passed"),
    ]
    assert [view.rows({"subject": name}).height for name in view.overview["name"]] == [12, 1]


def test_a_run_counts_once_at_its_last_attempt():
    runs = [{"run_key": n, "run_id": 5, "attempt": attempt} for n, attempt in enumerate([2, 1])]
    jobs = [
        {"run_key": n, "job_key": n, "job": "a", "os": "linux", "state": state}
        for n, state in enumerate(["passed", "failed"])
    ]
    assert coverage(runs=runs, jobs=jobs).cells["state"].to_list() == ["passed"]


def test_a_release_shows_what_it_lost():
    files = wheels(names("1.0") + names("1.1", platforms=["manylinux_2_28_x86_64", WINDOWS]))
    view = coverage(wheels=files)
    assert set(view.cells.select("os", "state").rows()) == {
        ("linux", "narrowed"),
        ("macos", "lost"),
        ("windows", "published"),
    }
    assert view.rows({"frame": "changes", "version": "1.1"})["change"].to_list() == ["lost", "lost"]
    assert view.pick("1.1", python="3.12", platform=MAC) is None
    assert view.pick("1.0", python="3.12", platform=MAC) == f"demo-1.0-cp312-cp312-{MAC}.whl"
    assert set(coverage({"version": "v1.0"}, wheels=files).cells["state"]) == {"published"}


def test_a_local_wheel_that_the_index_lacks_was_never_uploaded():
    local = wheels(names("1.0"), stage="built", host="local")
    view = coverage(wheels=pl.concat([local, wheels(names("1.0")[:-1])]))
    assert view.cells.filter(state="built")["files"].to_list() == [names("1.0")[-1:]]
    assert "some never uploaded" in view.headline
    assert "not yet published" in coverage(wheels=local).headline


def test_a_local_copy_of_a_published_wheel_was_uploaded():
    name = [f"demo-1.0-cp310-abi3-{LINUX}.whl"]
    files = [wheels(name, stage="built", host="local"), wheels(name, uploaded_at=day(1))]
    assert set(coverage(wheels=pl.concat(files)).cells["state"]) == {"published"}


def test_a_release_with_only_an_sdist():
    view = coverage(
        wheels=wheels(names("1.0")),
        sdists=[{"project": "demo", "version": "1.1", "filename": "demo-1.1.tar.gz"}],
    )
    assert view.headline.startswith("demo 1.1 has no wheels. Since 1.0")
    assert set(view.cells["state"]) == {"lost"}


def test_gpus_are_the_third_axis():
    code = [
        {"sha256": "a", "path": "_C.so", "kind": "sass", "arch": arch, "count": 1}
        for arch in ("sm_75", "sm_80")
    ]
    view = coverage(wheels=wheels(names("1.0+cu121", ["3.12"], [LINUX]), sha256="a"), gpu_code=code)
    support = dict(view.gpus.select("capability", "support").rows())
    assert [support[c] for c in ("7.0", "7.5", "8.6", "9.0")] == [
        "none",
        "native",
        "native",
        "none",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": "9"}, "no release 9. Loaded: 1.0"),
        ({"x": "colour"}, "no axis 'colour'"),
        ({"x": "os", "y": "os"}, "overlap"),
    ],
)
def test_a_bad_option_says_what_to_use(options, message):
    with pytest.raises(cw.CiwheelsError, match=message):
        coverage(options, wheels=wheels(names("1.0"))).blocks()


JOBS = st.lists(
    st.fixed_dictionaries(
        {
            "python": st.sampled_from([None, "3.9", "3.10", "3.13t"]),
            "os": st.sampled_from(["linux", "macos"]),
            "arch": st.sampled_from([None, "x86_64", "universal2"]),
            "variant": st.sampled_from([None, "AVX2"]),
            "state": st.sampled_from(
                ["passed", "failed", "cancelled", "skipped", "running", "unknown"]
            ),
        }
    ),
    min_size=1,
    max_size=8,
    unique_by=str,
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(JOBS, st.booleans(), st.booleans())
def test_every_job_shows_whatever_its_order_and_the_release(jobs, all_jobs, released):
    files = wheels(names("1.0") * released)
    view, other = (
        coverage(**run(rows, all_jobs=all_jobs, branch="v1.0"), wheels=files)
        for rows in (jobs, jobs[::-1])
    )
    assert view.cells["jobs"].explode().drop_nulls().n_unique() == len(jobs)
    assert ("failed" in view.cells["state"]) == any(job["state"] == "failed" for job in jobs)
    assert view.to_text() == other.to_text()


def test_a_job_gives_no_axis_to_a_wheel_that_lacks_it():
    rocm = {"job": "build (rocm)", "accelerator": "rocm", "accelerator_version": "6.2"}
    view = coverage(
        **run([rocm], branch="v1.0"), wheels=wheels(names("1.0", ["3.12"], ["win_arm64"]))
    )
    assert view.cells.filter(state="published")["accelerator"].to_list() == [None]


def test_a_version_shows_nothing_of_a_project_that_lacks_it():
    other = names("1.0") + names("1.1", platforms=[LINUX])
    files = names("1.0") + names("1.1") + names("1.2") + [n.replace("demo", "other") for n in other]
    view = coverage({"version": "1.2"}, wheels=wheels(files))
    assert "no longer" not in view.to_text()


def test_an_overview_gives_no_all_clear_for_jobs_that_are_running():
    runs = [{"run_key": n, "number": n} for n in range(2)]
    jobs = [{"run_key": n, "job_key": n, "job": "a", "os": "linux"} for n in range(2)]
    view = coverage(runs=runs, jobs=[job | {"state": "running"} for job in jobs])
    assert "2 running" in view.headline


def test_pick_answers_for_a_machine_that_is_not_selected_but_keeps_to_the_selected_build():
    builds = cw.Builds(Tables.of(wheels=wheels(names("1.0+cu118") + names("1.0+cu121"))))
    view = builds.select(os="linux", python="3.9", accelerator_version="12.1").coverage()
    assert view.pick("1.0", "3.12", WINDOWS) == f"demo-1.0+cu121-cp312-cp312-{WINDOWS}.whl"


def test_logs_are_not_counted_as_runs():
    runs = [{"run_key": n, "origin": "log"} for n in range(2)]
    jobs = [{"run_key": n, "job_key": n, "job": f"a{n}", "os": "linux"} for n in range(2)]
    assert coverage(runs=runs, jobs=jobs).headline.startswith("Of the logs,")
