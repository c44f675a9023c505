"""What a workflow declares, joined to what its runs did."""

import polars as pl

from ...domain.schema import AXES, KEY
from ...domain.tables import Tables
from . import notes, twins
from .names import Names
from .workflows import WORKFLOW, chosen, numbered


def link(tables: Tables) -> Tables:
    """Fill `plans`, tie jobs to declared jobs and artifacts to jobs, and pass the axes on.

    A row of `plans` that no job points to never ran, or is not shown by its run's source.

    >>> cells = [{"declared_key": n, "job": "build", "python": f"3.1{n}"} for n in (2, 3)]
    >>> jobs = [{"run_key": 0, "job_key": n, "job": "build", "state": "passed"} for n in (0, 1)]
    >>> link(Tables.of(declared=cells, runs=[{"run_key": 0}], jobs=jobs)).jobs["python"].to_list()
    ['3.12', '3.13']
    """
    if tables.declared.is_empty():
        return tables
    declared = numbered(tables.declared)
    runs, fits = chosen(tables, declared)
    places = declared.select(WORKFLOW, "place", "declared_key", "assumed")
    planned = runs.join(places, on=WORKFLOW)
    options = fits.join(places, on=[WORKFLOW, "place"])
    uploads = _uploads(tables.artifacts, runs, declared)
    pairs, unsure = twins.assign(tables, options, uploads)
    # A cell that may be one of the jobs, or may not be part of this run, is not one that never ran.
    doubts = pl.concat(
        frame.select("run_key", "declared_key") for frame in (unsure, planned.filter("assumed"))
    ).join(pairs, on=["run_key", "declared_key"], how="anti")
    plans = planned.join(doubts, on=["run_key", "declared_key"], how="anti")
    declared = _without_called(declared, runs)
    jobs = _with_axes(
        tables.jobs.drop("declared_key").join(
            pairs.drop("run_key"), on="job_key", how="left", maintain_order="left"
        ),
        "job_key",
        pl.concat([pairs, unsure]),
        declared,
    )
    artifacts = _tied(tables.artifacts, uploads, pairs, declared)
    said = pl.concat(
        [tables.notes, notes.of_links(tables, declared, runs, fits, unsure)], how="diagonal"
    )
    return tables.having(
        declared=declared,
        plans=plans.sort("run_key", WORKFLOW, "place"),
        jobs=jobs,
        artifacts=artifacts,
        notes=said.unique(maintain_order=True),
    )


def _uploads(artifacts: pl.DataFrame, runs: pl.DataFrame, declared: pl.DataFrame) -> pl.DataFrame:
    """The declared jobs that may have uploaded each artifact, which goes by its `row`."""
    made = artifacts.select("run_key", name="artifact").with_row_index("row").join(runs, "run_key")
    named = declared.select(WORKFLOW, "declared_key", "uploads").explode("uploads").drop_nulls()
    index = {
        workflow: (Names([(n, n if "*" in n else None) for n in rows["uploads"]]), rows)
        for (workflow,), rows in named.group_by(WORKFLOW)
    }
    found = [
        (workflow, name, index[workflow][1]["declared_key"][place])
        for workflow, name in made.select(WORKFLOW, "name").drop_nulls().unique().rows()
        if workflow in index
        for place in index[workflow][0].fitting(name)
    ]
    schema = {WORKFLOW: KEY, "name": pl.String, "declared_key": KEY}
    fits = pl.DataFrame(found, schema=schema, orient="row").unique()
    return made.join(fits, on=[WORKFLOW, "name"]).select("run_key", "row", "declared_key")


def _tied(
    artifacts: pl.DataFrame, uploads: pl.DataFrame, pairs: pl.DataFrame, declared: pl.DataFrame
) -> pl.DataFrame:
    """Artifacts with their job, where only one can have made them."""
    makers = (
        uploads.filter(pl.len().over("row") == 1)
        .join(pairs, on=["run_key", "declared_key"])
        .join(declared.filter(~pl.col("dynamic").fill_null(False)), on="declared_key", how="semi")
        .unique("row", keep="none")
        .select("row", maker="job_key")
    )
    tied = artifacts.with_row_index("row").join(makers, on="row", how="left", maintain_order="left")
    tied = tied.with_columns(job_key=pl.coalesce("job_key", "maker"))
    return _with_axes(tied, "row", uploads, declared)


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
        # The matrix accounts for the words that a name leaves over, and a version is its maker's.
        clash = pl.lit(axis == "variant")
        if axis.startswith("accelerator_"):
            clash = (pl.col("accelerator") != pl.col("accelerator_declared")).fill_null(False)
        return (
            pl.when(pl.col("cell") & pl.col("sole"))
            .then(pl.coalesce(given, pl.when(~clash).then(own)))
            .otherwise(pl.coalesce(own, pl.when(~clash).then(given)))
        )

    return both.with_columns(best(axis).alias(axis) for axis in AXES).select(rows.columns)


def _without_called(declared: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """A called workflow that was loaded beside its caller already stands in the caller's rows."""
    called = declared.select("repo", "sha", workflow_file="calls").explode("workflow_file")
    repeats = declared.join(
        called.drop_nulls("workflow_file").unique(),
        on=["repo", "sha", "workflow_file"],
        how="semi",
        nulls_equal=True,
    ).join(runs, on=WORKFLOW, how="anti")
    return declared.join(repeats, on="declared_key", how="anti", maintain_order="left")
