"""What jobs, logs, artifacts and workflows say about cells."""

import polars as pl

from ...domain.schema import AXES
from ...domain.tables import Tables
from ..naming import HAS_AXES, OTHER_JOB, WHEEL, is_cell, named
from .cells import facts, place

_OTHER_ARTIFACT = r"sdist|source|logs?|coverage|reports?|results?|docs?|junit"
_STAGE = pl.when(pl.col("state") == "passed").then(pl.lit("built")).otherwise(pl.lit("declared"))
_FELL = pl.col("state").is_in(["failed", "cancelled"])
_STATE = pl.col("state")


def run_facts(tables: Tables, subjects: pl.DataFrame, plans: pl.DataFrame) -> pl.DataFrame:
    """The facts of runs and workflows. A run's `subject` is its `run_key`."""
    ours = pl.col("subject").is_in(subjects["subject"].implode())
    jobs = tables.jobs.select(
        "job_key", "declared_key", "job", "state", "inferred", *AXES, subject="run_key"
    ).filter(ours)
    logged = _logged(tables.built.join(jobs, on="job_key", how="semi"), jobs)
    told = pl.col("job_key").is_in(logged["job_key"].unique().implode())
    listed = jobs.filter(is_cell(jobs), ~told).with_columns(
        state=_STATE.replace("skipped", "never ran").fill_null("unknown"),
        stage=_STAGE,
        inferred=pl.col("inferred").fill_null(False),
    )
    listed = _on_glibc(listed, logged)
    known = [facts(listed, source="job"), logged, _declared(tables, subjects, plans, jobs)]
    return place(pl.concat(known), _artifacts(tables, jobs, ours))


def _on_glibc(listed: pl.DataFrame, logged: pl.DataFrame) -> pl.DataFrame:
    """A job that tests on Ubuntu is in the cell of the manylinux wheel that another job built."""
    if logged.is_empty():
        return listed
    machine = ["subject", "python", "os", "arch"]
    built = logged.filter(libc="glibc").select(*machine, "libc").unique()
    joined = listed.join(built, on=machine, how="left")
    return joined.with_columns(pl.coalesce("libc", "libc_right"))


def _with_job(rows: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    """A wheel's identifier does not say which CUDA its job used."""
    owners = jobs.filter(pl.col("job_key").is_in(rows["job_key"].implode()))
    joined = rows.join(owners, on="job_key", how="left", suffix="_job")
    return joined.with_columns(pl.coalesce(axis, f"{axis}_job") for axis in AXES).filter(HAS_AXES)


def _logged(built: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    """The wheels of a job's log stand in for the job."""
    # Where every wheel was built, what stopped the job came after them, and took them along.
    late = pl.col("state_job").is_in(["failed", "cancelled"]) & ~_FELL.any().over("job_key")
    rows = _with_job(built, jobs).with_columns(
        state=pl.when(_STATE == "skipped")
        .then(pl.lit("not reached"))
        .when(late)
        .then("state_job")
        .otherwise(_STATE.fill_null("unknown")),
        stage=_STAGE,
        file=pl.coalesce("filename", "identifier"),
    )
    return facts(rows, source="log", inferred=False)


def _artifacts(tables: Tables, jobs: pl.DataFrame, ours: pl.Expr) -> pl.DataFrame:
    others = tables.declared.filter(named(tables.declared["job"], OTHER_JOB))
    theirs = pl.col("file").is_in(others["uploads"].explode().implode())
    rows = tables.artifacts.select("job_key", *AXES, subject="run_key", file="artifact")
    rows = rows.filter(ours)
    rows = _with_job(rows.filter(~theirs, ~named(rows["file"], _OTHER_ARTIFACT)), jobs)
    rows = rows.filter(~named(rows["job"], OTHER_JOB))
    rows = rows.select("subject", "file", *AXES)
    return facts(rows, source="artifact", state="passed", stage="built", inferred=True)


def _declared(
    tables: Tables, subjects: pl.DataFrame, plans: pl.DataFrame, jobs: pl.DataFrame
) -> pl.DataFrame:
    """The declared jobs that no listed job stands for."""
    keys = ["subject", "declared_key"]
    waiting = tables.matrices.group_by(
        subject="run_key", job_id=pl.col("matrix").str.split(" / ").list.last()
    ).agg(waiting=~pl.col("started").fill_null(True).any())
    declared = tables.declared.filter(is_cell(tables.declared))
    # Beside jobs that upload wheels, a test matrix promises none.
    uploads = (pl.col("uploads").list.len() > 0).fill_null(False)
    has_builders = (uploads & pl.col("job").str.contains("(?i)wheel|build")).any().over("subject")
    promised = uploads | pl.col("job").str.contains(WHEEL) | ~has_builders
    rows = (
        plans.join(declared, on="declared_key")
        .filter(promised, pl.col("dynamic").ne_missing(True))
        .join(jobs.select(keys).drop_nulls(), on=keys, how="anti")
        .join(subjects.select("subject", "kind", "complete"), on="subject")
        .join(waiting, on=["subject", "job_id"], how="left")
    )
    state = (
        pl.when(pl.col("kind") == "workflow").then(pl.lit("declared"))
        .when(pl.col("complete") | pl.col("waiting")).then(pl.lit("never ran"))
        .otherwise(pl.lit("unknown"))
    )  # fmt: skip
    return facts(rows.with_columns(state=state), source="declared", stage="declared")
