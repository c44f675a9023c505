"""The causes of failure, the axis values that they share, and warnings by kind."""

from collections import Counter
from dataclasses import dataclass
from math import comb

import polars as pl

from ...domain import rules
from ...domain.labels import axis_labels
from ...domain.schema import AXES
from ...domain.tables import Tables
from ..naming import is_cell

# A job's outcome is its role where it has one, and otherwise its state. The most urgent come first.
OUTCOMES = [
    *("broke", "fail-fast", "gate", "superseded", "user-cancelled", "cancelled"),
    *("running", "skipped", "unknown", "passed"),
]
OUTCOME = pl.coalesce("role", "state").alias("outcome")
# A value is named only if failures spread at random would all share it less often than this.
_BY_CHANCE = 0.2


def tolls(tables: Tables) -> pl.DataFrame:
    """The `jobs` that each cause broke, how many it `cancelled`, and a lone broken job's axes.

    All the jobs of its run count, whichever of them are selected.
    """
    whole, broke = tables.whole or tables, pl.col("role") == "broke"
    hit = whole.jobs.select("run_key", "cause_key", "job", "role", *AXES).drop_nulls("cause_key")
    found = hit.group_by("run_key", "cause_key").agg(
        pl.when(broke.sum() == 1).then(pl.col(*AXES).filter(broke).first()),
        jobs=pl.col("job").filter(broke),
        cancelled=(~broke).sum(),
    )
    return whole.answer("tolls", found).join(tables.causes, on="cause_key", how="semi")


def causes(tables: Tables, runs: pl.DataFrame) -> pl.DataFrame:
    """A row for each root cause of these runs, with its `tolls`, the most jobs first."""
    return (
        tables.causes.join(runs.select("run_key", "run_id", "attempt", run="label"), on="run_key")
        .join(tolls(tables).drop("run_key"), on="cause_key", how="left")
        .with_columns(pl.col("jobs").fill_null([]), pl.col("cancelled").fill_null(0))
        .sort(-(pl.col("jobs").list.len() + pl.col("cancelled")), "cause_key")
    )


def tally(tables: Tables, runs: pl.DataFrame) -> pl.DataFrame:
    """A row for each run, the newest of each workflow first, with its jobs counted by outcome."""
    counts = tables.jobs.group_by("run_key", OUTCOME).len()
    wide = counts.pivot("outcome", OUTCOMES, index="run_key", values="len")
    return (
        runs.reverse()
        .sort(pl.min("run_key").over("workflow_key"), maintain_order=True)
        .select("run_key", run="label", state="state")
        .join(wide, on="run_key", how="left", maintain_order="left")
        .with_columns(pl.col(OUTCOMES).fill_null(0))
    )


@dataclass(frozen=True)
class Shared:
    """A value that every broken job has, though other jobs do not."""

    value: str
    untested: list[str]  # the axis's other values, where no job finished


def shared(jobs: pl.DataFrame, broke: pl.DataFrame) -> list[Shared]:
    """What the jobs in `broke` have in common, beyond chance, among one run's `jobs`."""
    if broke.height < 2:
        return []
    cells = [
        (axis_labels(row), row["state"])
        for row in jobs.filter(is_cell(jobs)).select("state", *AXES).to_dicts()
    ]
    hits = [axis_labels(row) for row in broke.select(*AXES).to_dicts()]
    found = []
    for axis, value in hits[0].items():
        if any(hit.get(axis) != value for hit in hits):
            continue
        everyone = Counter(cell[axis] for cell, _ in cells if axis in cell)
        # Of all the ways to choose that many jobs, how many would share the value?
        if comb(everyone[value], len(hits)) > _BY_CHANCE * comb(everyone.total(), len(hits)):
            continue
        finished = {cell.get(axis) for cell, state in cells if state in ("passed", "failed")}
        found.append(Shared(value, [other for other in everyone if other not in finished]))
    return found


def warnings(annotations: pl.DataFrame) -> pl.DataFrame:
    """A row for each kind of warning, the commonest first."""
    warned = annotations.filter(pl.col("level").is_in(["warning", "notice"]))
    known = rules.builtin() if warned.height else ()  # reading the rules slows the start
    titles = {rule.id: rule.title for rule in known if rule.title}
    kind = pl.col("rule").replace_strict(titles, default=None, return_dtype=pl.String)
    return (
        warned.with_columns(kind=kind)
        .group_by(pl.coalesce("kind", "signature").alias("group"), maintain_order=True)
        .agg(
            pl.first("kind", "level"),
            count=pl.len(),
            jobs=pl.col("job_key").drop_nulls().n_unique(),
            example=pl.first("message"),
            advice=pl.first("advice"),
        )
        .sort("count", descending=True, maintain_order=True)
        .drop("group")
    )


def survived(tables: Tables) -> pl.DataFrame:
    """The errors of jobs that passed all the same."""
    passed = tables.jobs.filter(state="passed").select("job_key", "job")
    errors = tables.annotations.filter(level="error")
    return errors.join(passed, on="job_key", maintain_order="left").select("job", "message")
