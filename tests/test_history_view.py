import polars as pl
import pytest
import simulated
from history_runs import A, B, history, pull, run, sha
from polars.testing import assert_frame_equal

import ciwheels_nb as cw
from ciwheels_nb.builds import assemble
from ciwheels_nb.views.blocks import Chart, Excerpt, Table, Text
from ciwheels_nb.views.history import History


def simulate(*args, **options):
    return History(assemble([simulated.history(*args, **options)]))


def specs(view):
    return [block.build().to_dict() for block in view.blocks() if isinstance(block, Chart)]


def marks(spec):
    return [row for rows in spec["datasets"].values() for row in rows]


@pytest.fixture(scope="module")
def story():
    return simulate()


def test_the_simulated_story_is_told(story):
    told = story.verdicts.group_by("number", "verdict", "category", maintain_order=True).len()
    assert told.rows() == [
        (7, "flaky", "network", 1),
        (13, "new", "compile", 1),
        (21, "unknown", "unknown", 1),
        (27, "new", "dependency", 4),
        *((number, "broken-on-base", "dependency", 4) for number in (28, 29, 30)),
        (38, "new", "test", 2),
        (40, "new", "network", 1),
    ]
    assert story.drift.select("tool", "before", "after").rows() == [
        ("setuptools", "80.9.0", "82.0.0")
    ]
    assert story.causes.filter(category="compile")["cancelled"].to_list() == [11]
    assert story.regressions["what"].str.ends_with("win_amd64").to_list() == [True] * 3
    assert story.size_jumps["since"].to_list() == ["#33"] * 3
    assert story.costs.filter(spent_on="superseded runs")["jobs"].to_list() == [24]
    assert "setuptools went from 80.9.0 to 82.0.0" in story.to_text(300)


def test_simulated_data_says_so_in_words_and_in_every_picture(story):
    assert story.headline.startswith(
        "Simulated data. Jobs fail on main (1 new) and PR 104 (2 new)."
    )
    assert [spec["title"]["subtitle"] for spec in specs(story)] == ["Simulated data."] * 3
    assert "imulated" not in history(run(1, (A, "exit"))).to_text()


def test_a_seed_fixes_the_history(story):
    for name, frame in simulate().frames().items():
        assert_frame_equal(frame, story.frames()[name])
    assert not simulated.history(seed=1).jobs.equals(simulated.history().jobs)


def test_a_click_shows_the_verdict_and_its_evidence(story):
    [mark] = [mark for mark in marks(specs(story)[0]) if mark["outcome"] == "flaky"]
    point = {field: mark[field] for field in ("order", "job")}
    detail = story.detail(point)
    assert Text("Verdict: flaky. Passed on the same commit in #7 attempt 2.") in detail
    assert any("Connection reset" in b.lines[0] for b in detail if isinstance(b, Excerpt))
    assert story.rows(point)["job"].to_list() == [mark["job"]]
    assert story.rows({**point, "job": ""}).height == 12
    assert story.detail({}) == []


@pytest.mark.parametrize(("runs", "cells", "rows"), [(1, 1, 1), (1, 256, 2), (500, 256, 10)])
def test_charts_stay_small_and_frames_keep_every_row(runs, cells, rows):
    tables = simulated.history(runs, cells=cells)
    view = History(assemble([tables]))
    assert view.timeline.height == tables.jobs.height
    assert view.artifacts.height == tables.artifacts.height
    ran = tables.jobs.filter(~pl.col("copied"))["seconds"]
    assert view.costs["minutes"].sum() == (ran / 60).ceil().sum()
    drawn = specs(view)
    assert len({mark["row"] for mark in marks(drawn[0])}) == rows
    assert all(0 < len(marks(spec)) < 5000 for spec in drawn)


def test_many_workflows_get_a_line_each_and_keep_their_verdicts():
    docs = {"workflow": "Docs", "workflow_file": "docs.yml"}
    view = history(
        run(1, (A, "compile")),
        run(2, (B, "passed"), **docs),
        pull(3, (A, "compile"), pull=7),
        pull(4, (B, "exit"), pull=7, **docs),
    )
    assert view.workflows.select("workflow", "runs", "new", "broken-on-base").rows() == [
        ("CI", 2, 0, 1),
        ("Docs", 2, 1, 0),
    ]
    assert "PR 7 (1 new and 1 broken on the base)" in view.headline
    assert "builds.select" in view.to_text()
    [overview] = specs(view)
    assert {mark["row"] for mark in marks(overview)} == {"CI", "Docs"}


def test_pages_of_several_projects_are_named_and_drawn_by_their_jobs():
    view = cw.example().history()
    assert view.headline.startswith("Jobs fail on jllllll/llama-cpp-python-cuBLAS-wheels #1 (1 ")
    assert "deepmd" not in view.headline  # only the gate of a superseded run failed
    [now] = [b.frame for b in view.blocks() if isinstance(b, Table) and b.title == "Failing now"]
    assert now.select("repo", "workflow").rows() == [
        ("jllllll/llama-cpp-python-cuBLAS-wheels", "build-wheels-full-release.yml"),
        ("awslabs/s3-connector-for-pytorch", "wheels.yml"),
    ]
    assert view.workflows["minutes"].to_list() == [None] * 4
    bars = marks(specs(view)[0])
    assert sum(bar["jobs"] for bar in bars) == cw.example().jobs.height
    assert view.rows(bars[0])["state"][0] == "failed"


@pytest.mark.parametrize("state", ["cancelled", "failed"])
@pytest.mark.parametrize(("before", "now"), [("passed", "Of 2"), ("compile", "Jobs fail on main")])
def test_a_superseded_runs_gate_leaves_its_branch_as_it_was(state, before, now):
    gate = ("All green", "exit", {"seconds": 3})
    view = history(run(1, (A, before)), run(2, (A, "superseded"), gate, state=state))
    assert view.headline.startswith(now)
    assert view.verdicts["evidence"][-1] == "A gate: it failed because the run was cancelled."
    assert view.causes["failing_on"].to_list() == ([["main"]] if before == "compile" else [])


@pytest.mark.parametrize(
    ("other", "all_jobs", "minutes"),
    [({"seconds": 60}, True, 3), ({}, True, None), ({"seconds": 60}, False, None)],
)
def test_minutes_are_a_total_only_when_every_job_is_timed(other, all_jobs, minutes):
    view = history(run(1, (A, "passed", {"seconds": 61}), (B, "passed", other), all_jobs=all_jobs))
    assert view.workflows["minutes"].to_list() == [minutes]
    assert ("That is not the total" in view.to_text(300)) == (minutes is None)


def test_a_pull_requests_base_is_not_asked_for_a_base_of_its_own():
    view = history(run(1, (A, "compile")), pull(2, (A, "compile"), pull=7, base_sha=sha(1)))
    assert "A verdict needs" not in view.to_text(300)


def test_a_pull_request_left_red_long_ago_does_not_fail_now():
    old, much_later = pull(1, (A, "compile"), pull=7), 24 * 31
    assert history(old, run(much_later, (A, "passed"))).headline.startswith("Jobs fail on PR 7")
    view = history(old, pull(much_later, (A, "passed"), pull=8, branch="other"))
    assert view.headline.startswith("Of 2 runs")
    assert view.verdicts.height == 1


def test_an_empty_view_says_what_would_fill_it():
    view = history()
    assert "workflow's URL" in view.headline
    assert all(frame.is_empty() for frame in view.frames().values())


def test_a_lone_page_says_what_would_give_a_verdict():
    view = history({"origin": "page", "jobs": [(A, "exit"), (B, "compile")]})
    assert view.verdicts["verdict"].to_list() == ["unknown"] * 2
    assert "Load the pull request's URL" in view.to_text(300)
    assert len(marks(specs(view)[0])) == 2


def test_a_list_of_runs_says_that_it_lacks_jobs():
    view = history(run(1), run(2, state="failed"), notes=[{"run_key": 1, "note": "Logs expired."}])
    assert view.headline == "Of 2 runs, 1 passed and 1 failed."
    assert "No jobs are loaded for 1 failed run" in view.to_text(300)
    assert "Logs expired." in view.to_text()
    assert [mark["outcome"] for mark in marks(specs(view)[0])] == ["passed", "failed"]
