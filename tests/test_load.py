import json
import os
import random
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import EXIT, NO_REGION, NO_TOKEN, RED, STOPPED, SUPERSEDED, blames, log, page

import ciwheels_nb as cw
from ciwheels_nb.analysis.failures.summary import OUTCOMES
from ciwheels_nb.loaders import index

WORKFLOW = """on: push
jobs:
  wheels:
    strategy: {matrix: {os: [macos-15, ubuntu-24.04], py: [cp312, cp313]}}
    runs-on: ${{ matrix.os }}
"""
INDEX = '<html><body><a href="demo-1.0-cp312-cp312-win_amd64.whl">a</a></body></html>'
JSON = '{"databaseId": 5, "workflowName": "W", "headSha": "a", "status": "completed", "jobs": []}'
LOG = log("wheels (macos-15, cp312)", "a.c:1:1: error: unknown type name 'u8'")
SOURCES = [RED, page(("docs", EXIT), title="Other #8"), LOG, WORKFLOW, INDEX, JSON]


def content(builds):
    return {name: frame.rows() for name, frame in builds.tables.items() if name != "sources"}


def look_at(builds):
    return [
        v().to_markdown() for v in (builds.failures, builds.coverage, builds.sizes, builds.history)
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b" \r\n", "it is empty"),
        (random.Random(0).randbytes(5000), "it is binary"),
        (b"Dear all,\nthe meeting is on Tuesday.\n", "starts 'Dear all,', is of no known kind"),
    ],
    ids=["empty", "blank", "binary", "prose"],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "bad.txt").write_bytes(data)
    with pytest.raises(cw.CiwheelsError, match=f"bad.txt: .*{cause}"):
        cw.load(tmp_path / "bad.txt")


@pytest.mark.parametrize(
    "source", ["gone.txt", "gone/*.txt", "x" * 5000, "~nobody-here/a", 7, None]
)
def test_what_is_not_there_is_an_error(source):
    with pytest.raises(cw.CiwheelsError):
        cw.load(source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files_folders_and_globs_give_one_answer(tmp_path, encoding):
    path = tmp_path / "run [1].txt"
    path.write_text(RED, encoding, newline="\r\n")
    for source in (path, str(path), tmp_path, f"{tmp_path}/*.txt", path.read_bytes(), [path]):
        assert content(cw.load(source)) == content(cw.load(RED))


def test_a_folder_says_what_it_skipped(tmp_path):
    (tmp_path / "run.txt").write_text(RED)
    (tmp_path / "shopping.txt").write_text("milk\neggs\n")
    assert "shopping.txt" in cw.load(tmp_path).failures().to_text()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[RED], daemon=True).start()
    assert cw.load(pipe).jobs.height == 4


def test_a_users_rule_names_a_cause(tmp_path):
    (tmp_path / "rules.toml").write_text(
        '[[rule]]\nid = "dongle"\npattern = "no dongle"\nexample = "no dongle"\n'
        'category = "credentials"\nadvice = "Plug it in."\n'
    )
    builds = cw.load(page(("sign", "There is no dongle")), rules=tmp_path / "rules.toml")
    assert builds.failures().causes.select("category", "advice").row(0) == (
        "credentials",
        "Plug it in.",
    )


def test_jobs_that_are_filtered_out_do_not_read_as_never_run():
    cells = cw.load(RED, WORKFLOW).select(state="failed").coverage().cells
    assert cells["state"].to_list() == ["failed", "failed"]


@settings(max_examples=10)
@given(st.permutations(SOURCES), st.sampled_from(SOURCES))
def test_order_does_not_matter_and_a_repeat_counts_once(shuffled, again):
    assert content(cw.load(*shuffled, again)) == content(cw.load(*SOURCES))


@pytest.mark.parametrize("again", range(len(SOURCES)))
def test_a_source_counts_once_beside_a_snapshot_that_holds_it(again):
    whole = cw.load(*SOURCES)
    assert repr(cw.load(whole, SOURCES[again])) == repr(whole)


@settings(max_examples=60)
@given(st.sampled_from(SOURCES), st.data())
def test_a_cut_or_damaged_source_gives_an_answer_or_our_error(source, data):
    start, end = sorted(data.draw(st.integers(0, len(source))) for _ in "ab")
    text = (
        source[:start]
        + data.draw(st.text(max_size=20))
        + data.draw(st.sampled_from(["", source[end:]]))
    )
    try:
        builds = cw.load(text.encode(errors="replace"))
    except cw.CiwheelsError:
        return
    assert all(look_at(builds))


JOB = st.tuples(st.sampled_from(["macos-15", "windows-2025"]), st.sampled_from(["cp312", "cp313"]))
MESSAGE = st.sampled_from(
    [EXIT, STOPPED, SUPERSEDED, NO_TOKEN, NO_REGION, blames("macos-15_cp312")]
)


@settings(max_examples=40)
@given(st.lists(st.tuples(JOB.map("wheels (%s, %s)".__mod__), MESSAGE), min_size=1, max_size=10))
def test_every_job_is_counted_exactly_once(annotations):
    builds = cw.load(page(*annotations))
    view = builds.failures()
    counts = view.runs.select(OUTCOMES).row(0, named=True)
    assert sum(counts.values()) == builds.jobs.height
    assert view.causes["jobs"].list.len().sum() == counts["broke"]
    assert view.causes["cancelled"].sum() <= counts["fail-fast"]


@pytest.mark.parametrize(
    ("choice", "jobs"),
    [
        ({"os": "macOS"}, 2),
        ({"os": ["Linux", "windows"]}, 2),
        ({"state": "passed"}, 0),
        ({"state": "failed", "os": "linux"}, 0),
    ],
)
def test_select(choice, jobs):
    assert cw.load(RED).select(**choice).jobs.height == jobs


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"os": "linx"}, "No os matches 'linx'. Loaded: linux and macos."),
        ({"state": "failure"}, "Loaded: cancelled and failed."),
        ({"python": 3.10}, "Give text"),
        ({"version": []}, "Give text"),
    ],
)
def test_a_mistyped_choice_does_not_read_as_nothing_broke(choice, said):
    with pytest.raises(cw.CiwheelsError, match=said):
        cw.load(RED).select(**choice)


def test_a_folders_own_report_is_not_read_as_a_log(tmp_path):
    (tmp_path / "run.txt").write_text(RED)
    report = cw.load(RED, LOG).report(tmp_path / "report.html")
    assert cw.load(tmp_path).tables.sources["kind"].to_list() == ["page"]
    with pytest.raises(cw.CiwheelsError, match="it is a report"):
        cw.load(report)


@pytest.mark.parametrize(
    ("name", "hidden"), [("caf\udce9.txt", "\udce9"), (f"ghp_{'a1B2' * 9}.txt", "a1B2" * 9)]
)
def test_a_files_name_is_kept_as_text_without_secrets(tmp_path, name, hidden):
    (tmp_path / name).write_text(RED)
    [kept] = cw.load(tmp_path.glob("*.txt")).tables.sources["source"]
    assert kept.endswith(".txt")
    assert hidden not in kept


def test_a_password_is_not_quoted_in_an_error():
    with pytest.raises(cw.CiwheelsError) as raised:
        cw.load("htps://me:hunter22@example.org/simple/?a")
    assert "hunter22" not in str(raised.value)


def test_an_addresss_login_and_query_are_not_kept(monkeypatch):
    monkeypatch.setattr(index, "fetch", lambda _: cw.load(INDEX).tables.having(sources=[]))
    sources = cw.load("https://me:pw@example.org/demo/?k=pw").tables.sources
    assert sources["source"].to_list() == ["https://example.org/demo/"]


def test_a_copy_of_a_log_or_a_page_counts_once(tmp_path):
    for name, text in {"a.log": LOG, "copy.log": LOG, "run.txt": RED}.items():
        (tmp_path / name).write_text(text)
    builds = cw.load(tmp_path, RED)
    assert (builds.runs.height, builds.jobs.height, builds.jobs["log"].count()) == (1, 4, 1)


def test_failed_runs_without_jobs_do_not_read_as_unbroken():
    run = {"workflowName": "W", "headSha": "a", "status": "completed", "conclusion": "failure"}
    builds = cw.load(json.dumps([run | {"databaseId": n} for n in (1, 2)]))
    assert builds.failures().headline.startswith("2 runs failed")
    assert "gap" not in builds.coverage().headline


WHEELS = [
    "demo-1.0-cp39-abi3-macosx_11_0_universal2.whl",
    "demo-1.0-cp311-cp311-win_amd64.whl",
    "demo-1.0-py3-none-any.whl",
]


@pytest.mark.parametrize(
    ("choice", "kept"),
    [
        ({"python": "3.12"}, [0, 2]),
        ({"python": "cp311"}, [0, 1, 2]),
        ({"python": "3.13t"}, [2]),
        ({"arch": "arm64"}, [0, 2]),
        ({"os": "linux"}, [2]),
    ],
)
def test_a_selection_keeps_the_wheels_that_serve_it(choice, kept):
    builds = cw.load("".join(f'<a href="{name}">a</a>' for name in WHEELS)).select(**choice)
    assert sorted(builds.wheels["filename"]) == sorted(WHEELS[i] for i in kept)
    assert "Only the rows for" in builds.coverage().to_text()


def test_one_misspelt_value_in_a_list_is_an_error():
    with pytest.raises(cw.CiwheelsError, match="'linx'"):
        cw.load(RED).select(os=["linux", "linx"])


def test_a_selection_keeps_its_causes_beside_wheels(demo_wheels):
    victims = cw.load(RED).select(state="cancelled")
    assert cw.load(victims, demo_wheels).failures().causes["cancelled"].to_list() == [2]


def test_what_is_no_log_is_not_diagnosed_as_a_pass(demo_wheels, tmp_path):
    for source in (demo_wheels[0], INDEX, tmp_path, cw.load(RED).save(tmp_path / "s")):
        with pytest.raises(cw.CiwheelsError):
            cw.diagnose(source)


def test_a_view_with_nothing_to_draw_charts_its_headline():
    assert "There are no sizes" in str(cw.load(LOG).sizes().chart().to_dict())


def test_an_unpacked_archive_counts_each_job_once(tmp_path):
    (tmp_path / "build").mkdir()
    for name in ("0_build.txt", "build/1_Set up job.txt", "build/2_Run.txt", "build/system.txt"):
        (tmp_path / name).write_text(log("build", name))
    (tmp_path / "1_matrix.txt").write_text("2026-05-04T10:00:00.0000000Z Evaluating strategy\n")
    assert cw.load(tmp_path).jobs["job"].to_list() == ["build"]


def test_json_that_quotes_a_log_is_no_log():
    with pytest.raises(cw.CiwheelsError, match="no known kind"):
        cw.load(json.dumps({"cells": ["a.c:1:1: error: unknown type name 'u8'"]}, indent=1))
