from datetime import UTC, datetime, timedelta

import pytest
from runs import EXIT, NO_REGION, NO_TOKEN, STOPPED, SUPERSEDED, blames, builds, page, part

import ciwheels_nb as cw

TIMED_OUT = "The job has exceeded the maximum execution time of 6h0m0s"
MAC, LINUX, WINDOWS = (
    f"wheels ({os}, cp313)" for os in ("macos-15", "ubuntu-24.04", "windows-2025")
)
NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)

ROLES = {
    "a victim is no cause": (
        [(MAC, "failed", EXIT), (LINUX, "cancelled", blames("macos-15_cp313"), STOPPED)],
        ["broke", "fail-fast"],
    ),
    "a time-out is a cause, though GitHub calls it cancelled": (
        [(MAC, "cancelled", TIMED_OUT, STOPPED), (LINUX, "cancelled", blames("macos-15_cp313"))],
        ["broke", "fail-fast"],
    ),
    "a silent cancellation in a broken matrix": (
        [(MAC, "failed", EXIT), (LINUX, "cancelled", STOPPED)],
        ["broke", "fail-fast"],
    ),
    "a silent cancellation beside a failed lint job": (
        [("lint", "failed", EXIT), (LINUX, "cancelled", STOPPED)],
        ["broke", "cancelled"],
    ),
    "a silent cancellation in a superseded run": (
        [(MAC, "failed", EXIT), (LINUX, "cancelled", SUPERSEDED), (WINDOWS, "cancelled", STOPPED)],
        ["broke", "superseded", "superseded"],
    ),
    "cancelled by a user": (
        [(MAC, "cancelled", "The run was canceled by @someone.", STOPPED)],
        ["user-cancelled"],
    ),
    "a gate by its name": (
        [(MAC, "failed", NO_TOKEN), ("all checks passed", "failed", EXIT)],
        ["broke", "gate"],
    ),
    "a gate by its speed": (
        [(MAC, "cancelled", SUPERSEDED), ("tollbooth", "failed", EXIT, {"seconds": 3})],
        ["superseded", "gate"],
    ),
    "a gate by when it ran": (
        [
            (MAC, "failed", EXIT, {"started_at": NOON, "seconds": 600}),
            ("builds", "failed", EXIT, {"started_at": NOON + timedelta(minutes=11), "seconds": 20}),
        ],
        ["broke", "gate"],
    ),
    "a quick lint failure is no gate": (
        [(MAC, "cancelled", SUPERSEDED), ("lint", "failed", EXIT, {"seconds": 6})],
        ["superseded", "broke"],
    ),
    "a gate that fails alone broke": (
        [(MAC, "passed"), ("all checks passed", "failed", EXIT)],
        [None, "broke"],
    ),
    "a gate with an error of its own broke": (
        [(MAC, "failed", EXIT), ("status", "failed", NO_TOKEN)],
        ["broke", "broke"],
    ),
}


@pytest.mark.parametrize(("jobs", "roles"), ROLES.values(), ids=ROLES)
def test_roles(jobs, roles):
    assert builds(part(*jobs)).jobs["role"].to_list() == roles


def test_equal_causes_group_and_victims_go_to_the_cause_that_they_name():
    run = part(
        ("cpu (macos-15, cp312)", "failed", NO_TOKEN),
        ("cpu (macos-15, cp313)", "failed", NO_TOKEN),
        ("cuda (12.4, cp313)", "failed", NO_REGION),
        *((f"cuda (12.8, cp31{i})", "cancelled", blames("_12_4_cp313")) for i in range(3)),
    )
    causes = builds(run).failures().causes
    assert causes.select("evidence", "jobs", "cancelled").rows() == [
        (NO_REGION, ["cuda (12.4, cp313)"], 3),
        (NO_TOKEN, ["cpu (macos-15, cp312)", "cpu (macos-15, cp313)"], 0),
    ]


def test_a_victim_whose_culprit_is_not_loaded_is_charged_to_no_cause():
    run = part(("lint", "failed", EXIT), (LINUX, "cancelled", blames("macos-15_cp312")))
    assert builds(run).failures().causes["cancelled"].to_list() == [0]


def test_causes_do_not_group_across_runs():
    one, other = (part((MAC, "failed", NO_TOKEN), run_id=n) for n in (1, 2))
    assert sorted(builds(one, other).failures().causes["run_id"]) == [1, 2]


def grid(state_of):
    names = [(os, py) for os in ("macos-15", "ubuntu-24.04") for py in ("cp311", "cp312", "cp313")]
    errors = {"failed": [NO_TOKEN], "cancelled": [STOPPED], "passed": []}
    jobs = [(f"wheels ({os}, {py})", s := state_of(os, py), *errors[s]) for os, py in names]
    return builds(part(*jobs)).failures().headline


def test_the_headline_names_a_shared_value_and_what_is_untested():
    headline = grid(lambda os, py: "failed" if "mac" in os else "cancelled")
    assert "3 jobs, all on macOS" in headline
    assert "No job finished for Linux" in headline
    assert "No job finished" not in grid(lambda os, py: "failed" if "mac" in os else "passed")


def test_the_headline_names_no_value_that_chance_explains():
    assert " on " not in grid(lambda os, py: "failed")
    assert " on " not in grid(lambda os, py: "passed" if py == "cp311" else "failed")


def test_narrowing_to_the_victims_keeps_their_cause():
    causes = cw.example().select(run="s3-connector", os="linux").failures().causes
    assert causes.equals(cw.example().select(run="s3-connector").failures().causes)


@pytest.mark.parametrize(
    ("name", "seconds", "role"),
    [
        ("CI green", 12, "gate"),
        ("Wheels built", None, "gate"),
        ("Check build matrix", 3, "gate"),
        ("All wheels", 8, "gate"),
        ("Build wheels", 8, "broke"),
        ("Check version", 6, "broke"),
        ("changelog", 4, "broke"),
        ("build (fast)", 3, "broke"),
    ],
)
def test_a_gate_and_a_quick_job_are_told_apart(name, seconds, role):
    run = part((name, "failed", EXIT, {"seconds": seconds}), (MAC, "cancelled", SUPERSEDED))
    assert builds(run).jobs["role"][0] == role


RETIRED = "This is a scheduled Ubuntu 20.04 retirement."
INTERNAL = "GitHub Actions has encountered an internal error when running your job."
UNDECLARED = ["'a': undeclared identifier", "'b': undeclared identifier"]
PYTEST = "Command pytest {}/tests failed with code 1."
UPLOAD = "Failed to {}Artifact: Unable to make request: ECONNRESET"


@pytest.mark.parametrize(
    ("one", "other", "evidence"),
    [
        ([INTERNAL, RETIRED], [RETIRED, INTERNAL], RETIRED),
        (UNDECLARED, UNDECLARED[::-1], UNDECLARED[0]),
        ([PYTEST.format("/a")], [PYTEST.format("D:") + " None"], PYTEST.format("/a")),
        ([UPLOAD.format("Create")], [UPLOAD.format("Finalize")], UPLOAD.format("Create")),
    ],
)
def test_one_fault_told_two_ways_is_one_cause(one, other, evidence):
    causes = builds(part((MAC, "failed", *one), (LINUX, "failed", *other))).failures().causes
    assert causes.select("evidence", "jobs").rows() == [(evidence, [MAC, LINUX])]


EMPTY = "No files were found with the provided path: dist. No artifacts will be uploaded."
HEADLINES = {
    "No job that is shown broke: 1 passed.": part((MAC, "passed"), origin="log", state=None),
    "No job that is shown broke, but 1 job was cancelled: no reason is given.": part(
        (MAC, "cancelled", STOPPED), origin="log", state=None
    ),
    "2 jobs failed, and only their logs can say why.": part(
        (MAC, "failed", EXIT), (LINUX, "failed", EXIT)
    ),
    "One cause: the job “lint” exited 1, and only its log can say why. "
    "1 more job was cancelled.": part(
        ("lint", "failed", EXIT), (MAC, "cancelled", SUPERSEDED, STOPPED)
    ),
    "One cause: the job for macOS, Python 3.13 failed, and only its log can say why. "
    "It probably took down 1 other job.": part((MAC, "failed"), (LINUX, "cancelled")),
    "Green: nothing broke. 1 job found no file to upload.": part(
        (MAC, "passed", EMPTY), state="passed"
    ),
}


@pytest.mark.parametrize("headline", HEADLINES)
def test_the_headline_claims_no_more_than_is_known(headline):
    assert builds(HEADLINES[headline]).failures().headline == headline


def test_a_loaded_log_is_not_asked_for():
    run = part((MAC, "failed", EXIT), ("docs", "passed"))
    assert "--log-failed" in builds(run).failures().causes["advice"][0]
    run = part((MAC, "failed", EXIT, {"log": "job.log"}))
    assert "--log-failed" not in builds(run).failures().causes["advice"][0]


def test_runs_that_fail_before_any_job_are_not_said_to_break_no_jobs(tmp_path):
    message = "The action a/b@v3 is not allowed in c/d because all actions must be our own."
    for number in (1, 2):
        text = page(("Error", message), title=f"Release #{number}")
        (tmp_path / f"{number}.txt").write_text(text, "utf-8")
    assert cw.load(tmp_path).failures().headline == "Something broke in 2 runs."
