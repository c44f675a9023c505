"""Which of the loaded workflows each run is a run of."""

from collections import defaultdict
from typing import Any

import polars as pl

from ...domain.schema import KEY
from ...domain.tables import Tables
from .names import Names

WORKFLOW = "workflow_key"
_IDENTITY = ["repo", "sha", "workflow_file", "workflow", "digest"]

Row = dict[str, Any]


def numbered(declared: pl.DataFrame) -> pl.DataFrame:
    """`declared` with a number for each workflow, and each row's `place` in it."""
    return declared.with_columns(
        pl.col("declared_key").min().over(_IDENTITY).alias(WORKFLOW),
        place=pl.int_range(pl.len(), dtype=KEY).over(_IDENTITY),
    )


def chosen(tables: Tables, declared: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The workflow of each run that has one, and the places in it that fit each of its jobs."""
    by_commit = defaultdict(list)
    indexes: dict[object, Names] = {}  # most commits leave the workflow as it was
    for (key,), rows in declared.group_by(WORKFLOW, maintain_order=True):
        workflow = rows.select(WORKFLOW, *_IDENTITY).row(0, named=True)
        if (content := workflow["digest"] or key) not in indexes:
            indexes[content] = Names(rows.select("job", "pattern").rows())
        by_commit[(workflow["sha"] or "")[:7]].append(workflow | {"names": indexes[content]})
    started = tables.jobs.filter(pl.col("state") != "skipped").drop_nulls("job")
    shown = started.select("run_key", "job").partition_by("run_key", as_dict=True)
    picks, names = [], {}
    for run in tables.runs.select("run_key", *_IDENTITY[:-1]).iter_rows(named=True):
        commits = [run["sha"][:7], ""] if run["sha"] else list(by_commit)
        own = shown[run["run_key"],]["job"].to_list() if (run["run_key"],) in shown else []
        if best := _best(run, own, [w for commit in commits for w in by_commit.get(commit, [])]):
            picks.append((run["run_key"], best[WORKFLOW]))
            names[best[WORKFLOW]] = best["names"]
    runs = pl.DataFrame(picks, schema={"run_key": KEY, WORKFLOW: KEY}, orient="row")
    jobs = tables.jobs.select("run_key", "job_key", "job").drop_nulls().join(runs, on="run_key")
    fits = [
        (workflow, name, place)
        for workflow, name in jobs.select(WORKFLOW, "job").unique().rows()
        for place in names[workflow].fitting(name)
    ]
    places = pl.DataFrame(
        fits, schema={WORKFLOW: KEY, "job": pl.String, "place": KEY}, orient="row"
    )
    return runs, jobs.join(places, on=[WORKFLOW, "job"]).drop("job")


def _best(run: Row, jobs: list[str], workflows: list[Row]) -> Row | None:
    """The one workflow that fits best. Copies of it from other commits are no rivals."""
    ranked = [(rank, workflow) for workflow in workflows if (rank := _rank(run, jobs, workflow))]
    top = max((rank for rank, _ in ranked), default=None)
    best = [workflow for rank, workflow in ranked if rank == top]
    return best[0] if len({workflow["names"] for workflow in best}) == 1 else None


def _rank(run: Row, jobs: list[str], workflow: Row) -> tuple[int, ...] | None:
    def same(column: str) -> int:
        """1 for the same, -1 for different, 0 for unknown."""
        if not (run[column] and workflow[column]):
            return 0
        return 1 if run[column].lower() == workflow[column].lower() else -1

    # A saved file may have any name, and a run's title may stand in for the workflow's.
    alike = same("workflow_file") > 0 or same("workflow") > 0
    if same("repo") < 0 or (same("workflow_file") < 0 and (workflow["sha"] or not alike)):
        return None
    certain = bool(run["sha"] and workflow["sha"] and alike)
    known = sum(1 for job in jobs if workflow["names"].fitting(job))
    # Half the projects there are have a wheels.yml with a job called "Build sdist".
    if certain or 2 * known > len(jobs) or (alike and 2 * known == len(jobs)):
        return certain, known, same("workflow_file"), same("workflow")
    return None
