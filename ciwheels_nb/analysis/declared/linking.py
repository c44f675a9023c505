"""Tie jobs to declared jobs and artifacts to jobs, and pass the declared axes on."""

from collections.abc import Iterator

import polars as pl

from ...domain import words
from ...domain.schema import AXES, KEY
from ...domain.tables import Tables
from . import same_name
from .names import Names
from .workflows import FILE_KEY, files_of_runs

_PLAN = ["run_key", "declared_key"]
_UNTOLD = "Several declared jobs fit {}, and nothing tells which is which."
_UNDECLARED = "The workflow file does not declare {}. It may have changed since this run."


def link(tables: Tables) -> Tables:
    """Fill `plans`, each job's `declared_key` and each artifact's `job_key`.

    A row of `plans` that no job points to never ran, or is not shown by its run's source.

    >>> cells = [{"declared_key": n, "job": "build", "python": f"3.1{n}"} for n in (2, 3)]
    >>> jobs = [{"run_key": 0, "job_key": n, "job": "build", "state": "passed"} for n in (0, 1)]
    >>> link(Tables.of(declared=cells, runs=[{"run_key": 0}], jobs=jobs)).jobs["python"].to_list()
    ['3.12', '3.13']
    """
    if tables.declared.is_empty():
        return tables
    declared = tables.declared.with_columns(file_key=FILE_KEY)
    job_names = _indexed(declared, "job", pl.col("pattern"))
    runs = files_of_runs(tables, declared, job_names)
    artifacts = tables.artifacts.with_row_index("row")
    upload = pl.col("uploads")
    pattern = pl.when(upload.str.contains("*", literal=True)).then(upload)
    upload_names = _indexed(declared.explode("uploads"), "uploads", pattern)
    uploads = _fitting(artifacts.select("run_key", "row", name="artifact"), runs, upload_names)
    options = _fitting(tables.jobs.select("run_key", "job_key", name="job"), runs, job_names)
    options = same_name.narrowed(tables, options, uploads)
    sure = options.unique("job_key", keep="none")
    unsure = options.filter(pl.col("job_key").is_duplicated())

    # A cell that may be one of the jobs, or may not be part of this run, is not one that never ran.
    planned = runs.join(declared.select("file_key", "declared_key", "assumed"), on="file_key")
    doubts = pl.concat([unsure.select(_PLAN), planned.filter("assumed").select(_PLAN)])
    plans = planned.join(doubts.join(sure, on=_PLAN, how="anti"), on=_PLAN, how="anti")

    # An artifact gets its job where only one can have made it.
    makers = (
        uploads.unique("row", keep="none")
        .join(declared.filter("dynamic"), on="declared_key", how="anti")
        .join(sure, on=_PLAN)
        .unique("row", keep="none")
    )
    artifacts = artifacts.update(makers.select("row", "job_key"), on="row")
    jobs = tables.jobs.with_columns(declared_key=pl.lit(None, KEY)).update(sure, on="job_key")
    declared = _without_called(declared, runs)
    notes = pl.DataFrame(_notes(tables, declared, runs, options), tables.notes.schema)
    return tables.having(
        declared=declared,
        plans=plans.sort(_PLAN),
        jobs=_with_axes(jobs, "job_key", options, declared),
        artifacts=_with_axes(artifacts, "row", uploads, declared),
        notes=tables.notes.vstack(notes.sort("run_key", "note")).unique(maintain_order=True),
    )


def _indexed(declared: pl.DataFrame, name: str, pattern: pl.Expr) -> dict[int, Names]:
    """Each file's names of one kind."""
    rows = declared.select("file_key", "declared_key", name, pattern=pattern)
    return {file: Names(names) for file, names in rows.rows_by_key("file_key").items()}


def _fitting(rows: pl.DataFrame, runs: pl.DataFrame, names: dict[int, Names]) -> pl.DataFrame:
    """Each row once for each `declared_key` that fits its `name` in its run's file."""
    rows = rows.drop_nulls().join(runs, on="run_key")
    distinct = rows.select("file_key", "name").unique()
    keys = [names[file].fitting(name) if file in names else [] for file, name in distinct.rows()]
    fits = distinct.with_columns(declared_key=pl.Series(keys, dtype=pl.List(KEY)))
    fits = fits.explode("declared_key").drop_nulls().unique()
    return rows.join(fits, on=distinct.columns).drop(distinct.columns)


def _notes(
    tables: Tables, declared: pl.DataFrame, runs: pl.DataFrame, options: pl.DataFrame
) -> Iterator[dict[str, object]]:
    """What a workflow file leaves open, and what could not be joined to it."""
    caveats = (
        declared.drop_nulls("caveat")
        .group_by("file_key", "caveat")
        .agg(pl.col("job_id").unique(maintain_order=True))
        .join(runs, on="file_key", how="left")
        # A source that lists every job of a run settles them.
        .join(tables.runs.filter("all_jobs"), on="run_key", how="anti")
    )
    for _, caveat, job_ids, run_key in caveats.rows():
        yield {"run_key": run_key, "note": f"In {_quoted(job_ids)}, {caveat}"}
    jobs = tables.jobs.select("run_key", "job_key", "job", "state").join(runs, on="run_key")
    untold = jobs.join(options.filter(pl.col("job_key").is_duplicated()), "job_key", "semi")
    undeclared = jobs.remove(state="skipped").join(options, "job_key", "anti")
    for rows, wording in ((untold, _UNTOLD), (undeclared, _UNDECLARED)):
        for run_key, names in rows.group_by("run_key").agg(pl.col("job").unique().sort()).rows():
            yield {"run_key": run_key, "note": wording.format(_quoted(names))}


def _quoted(names: list[str]) -> str:
    return words.listing((f"`{name}`" for name in names), 3)


def _with_axes(
    rows: pl.DataFrame, key: str, options: pl.DataFrame, declared: pl.DataFrame
) -> pl.DataFrame:
    """`rows` with the axes on which all their possible declared jobs agree.

    A matrix outranks a name, unless its one cell stands for several rows: a job can upload an
    artifact for each Python.
    """
    cell = ~pl.col("dynamic") & (pl.col("values") != "{}")
    known = options.select(key, "declared_key", sole=pl.len().over("run_key", "declared_key") == 1)
    known = known.join(declared.select("declared_key", *AXES, cell=cell), on="declared_key")
    single = pl.col(key).is_unique()
    agreed = (
        known.filter(~single)
        .group_by(key)
        .agg(pl.when(pl.col(a).n_unique() == 1).then(pl.col(a).first()) for a in AXES)
    )
    both = rows.join(
        pl.concat([known.filter(single), agreed], how="diagonal").drop("declared_key"),
        on=key,
        how="left",
        suffix="_declared",
        maintain_order="left",
    )

    def best(axis: str) -> pl.Expr:
        own, given = pl.col(axis), pl.col(f"{axis}_declared")
        # Two sources are not mixed for a variant, nor for the versions of two accelerators.
        clash = pl.lit(axis == "variant")
        if axis.startswith("accelerator_"):
            clash = (pl.col("accelerator") != pl.col("accelerator_declared")).fill_null(False)
        return (
            pl.when(pl.col("cell") & pl.col("sole"))
            .then(pl.coalesce(given, pl.when(~clash).then(own)))
            .otherwise(pl.coalesce(own, pl.when(~clash).then(given)))
        )

    return both.with_columns(best(axis).alias(axis) for axis in AXES)


def _without_called(declared: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """A called workflow that was loaded beside its caller already stands in the caller's rows."""
    called = declared.select("repo", "sha", workflow_file="calls").explode("workflow_file")
    repeats = declared.join(
        called.drop_nulls("workflow_file").unique(),
        on=["repo", "sha", "workflow_file"],
        how="semi",
        nulls_equal=True,
    ).join(runs, on="file_key", how="anti")
    return declared.join(repeats, on="declared_key", how="anti", maintain_order="left")
