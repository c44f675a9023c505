"""A grid is the cells of one run, workflow or release: one heatmap, or one line of an overview.

A run and a release share one grid only if the run may have made the release.
"""

import re
from datetime import timedelta
from typing import Any

import polars as pl

from ..domain.schema import KEY, TIME, WORKFLOW_FILE, Schema
from ..domain.tables import Tables
from ..domain.wheels import of_version
from .naming import HAS_AXES, is_cell
from .releases import current
from .select import among, in_focus

_GRIDS: Schema = {
    "name": pl.String,
    "kind": pl.String,  # run, workflow or release
    "run_key": KEY,
    "workflow": KEY,  # for a workflow file with no run loaded, its first `declared_key`
    "complete": pl.Boolean,  # its source lists every cell
    "project": pl.String,
    "version": pl.String,
    # Where one run or workflow is loaded with one project:
    #   named     the run names the release, and the grid has both
    #   assumed   nothing names the release, but the run may have made it, and the grid has both
    #   apart     the run made no release, and the grid is the run's
    #   left out  the run did not make the release asked for, and the grid is the release's
    "tie": pl.String,
}
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+(?:(?:a|b|rc|\.post|\.dev)\d+)*)")
# "Add Python 3.12" and "Bump numpy from 2.0.2 to 2.1.0" name no release.
_RELEASE_TITLE = r"(?i)^(\S+ )?v?\d+(\.\w+)+$|\b(release|rel|version|prepare|publish|bump to)\b"
_UPLOAD = timedelta(days=1)  # how long after a run starts its wheels may reach the index


def grids(tables: Tables, releases: pl.DataFrame, version: str | None) -> pl.DataFrame:
    """A row for each grid, numbered by `grid`: the releases, then the newest runs."""
    runs, tables = _runs(tables), tables.whole or tables
    builders = pl.concat([runs, _workflows(tables)], how="diagonal")
    shown = current(releases, version).with_columns(
        name=pl.format("{} {}", "project", "version"), kind=pl.lit("release"), complete=True
    )
    rows = pl.concat([shown, builders.drop("project")], how="diagonal")
    if builders.height == shown.height == 1 and builders["project"][0] in (None, *shown["project"]):
        builder, release = builders.row(0, named=True), shown.row(0, named=True)
        rows = pl.DataFrame([_one_grid(tables, builder, release, releases, version)], _GRIDS)
    every = pl.concat([pl.DataFrame(schema=_GRIDS), rows], how="diagonal")
    return every.select(_GRIDS.keys()).with_row_index("grid")


def _runs(tables: Tables) -> pl.DataFrame:
    """Each run at its last attempt. Each workflow's newest comes before any older one."""
    # A passed log that is loaded with a run is only for comparison. With logs alone, all count.
    runs = tables.runs if tables.runs["origin"].eq_missing("log").all() else in_focus(tables)
    # Runs without cells, such as a linter's, are left out, unless there is no other.
    jobs = tables.jobs.filter(is_cell(tables.jobs) | pl.col("log").is_not_null())
    with_cells = [jobs, tables.artifacts.filter(HAS_AXES), tables.plans]
    building = among(runs, "run_key", pl.concat(rows.select("run_key") for rows in with_cells))
    runs = (building if building.height else runs).unique(
        "first_attempt_key", keep="last", maintain_order=True
    )
    ended = pl.col("partial").ne_missing(True) & pl.col("state").ne_missing("running")
    age = pl.int_range(pl.len()).reverse().over("workflow_key")
    return runs.sort(age, maintain_order=True).select(
        "run_key",
        "project",
        name="label",
        kind=pl.lit("run"),
        complete=pl.col("all_jobs").fill_null(False) & ended,
    )


def without_a_run(tables: Tables) -> pl.DataFrame:
    """The declared jobs of workflow files with no run loaded, each with its grid's `workflow`."""
    ran = pl.col("declared_key").is_in(tables.plans["declared_key"].implode())
    return tables.declared.filter(~ran.any().over(WORKFLOW_FILE)).with_columns(
        name=pl.coalesce("workflow_file", "workflow", pl.lit("The workflow")),
        workflow=pl.min("declared_key").over(WORKFLOW_FILE),
    )


def _workflows(tables: Tables) -> pl.DataFrame:
    name = pl.concat_str("repo", "name", separator=" ", ignore_nulls=True)
    files = without_a_run(tables).select("workflow", name=name).unique(maintain_order=True)
    return files.with_columns(kind=pl.lit("workflow"), complete=True)


def _one_grid(
    tables: Tables,
    builder: dict[str, Any],
    release: dict[str, Any],
    releases: pl.DataFrame,
    asked: str | None,
) -> dict[str, Any]:
    """The grid for one run or workflow and one project, with its `tie`."""
    both = builder | {"project": release["project"], "version": release["version"]}
    both["tie"] = "assumed"
    if builder["kind"] == "workflow":
        return both
    run = tables.runs.filter(run_key=builder["run_key"]).row(0, named=True)
    made, tie = _release_made(tables, run, releases)
    if made and (not asked or made == release["version"]):
        return both | {"version": made, "tie": tie}
    if release["local"]:
        return both
    if not asked:
        return builder | {"project": None, "tie": "apart"}
    dates_known = run["created_at"] and release["uploaded_at"]
    return release | {"tie": "left out"} if made or run["pull"] or dates_known else both


def _release_made(
    tables: Tables, run: dict[str, Any], releases: pl.DataFrame
) -> tuple[str | None, str]:
    """The release that a run's tag, wheels or title name, or that went out soon after it began."""
    if run["pull"]:
        return None, "assumed"
    started, uploaded = pl.lit(run["created_at"], TIME), pl.col("uploaded_at")
    built = among(tables.built, "job_key", tables.jobs.filter(run_key=run["run_key"]))["filename"]
    title = run["title"] if re.search(_RELEASE_TITLE, run["title"] or "") else None
    # After a release, runs still build wheels with its version until the version is bumped.
    # So only a tag can name a release that was out before the run began.
    unreleased = releases.filter((uploaded >= started).fill_null(True))
    for texts, candidates in (([run["branch"]], releases), ([*built.sort(), title], unreleased)):
        for number in _VERSION.findall(" ".join(filter(None, texts))):
            if (named := of_version(candidates, number)).height:
                return named["version"][0], "named"
    soon = current(releases.filter(uploaded.is_between(started, started + _UPLOAD)))
    return next(iter(soon["version"]), None), "assumed"
