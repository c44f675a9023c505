"""What a workflow file leaves open, and what could not be joined to it."""

from collections.abc import Iterable

import polars as pl

from ...domain import words
from ...domain.schema import KEY
from ...domain.tables import Tables
from .workflows import WORKFLOW

_TWINS = "Several declared jobs fit {}, and nothing tells which is which."
_STRAYS = "The workflow file does not declare {}. It may have changed since this run."


def of_links(
    tables: Tables,
    declared: pl.DataFrame,
    runs: pl.DataFrame,
    fits: pl.DataFrame,
    unsure: pl.DataFrame,
) -> pl.DataFrame:
    open_ends = (
        declared.drop_nulls("caveat")
        .group_by(WORKFLOW, "caveat", maintain_order=True)
        .agg(pl.col("job_id").unique(maintain_order=True))
    )
    worded = [f"In {_quoted(ids)}, {caveat}" for _, caveat, ids in open_ends.rows()]
    caveats = (
        open_ends.with_columns(note=pl.Series(worded, dtype=pl.String))
        .join(runs, on=WORKFLOW, how="left", maintain_order="left")
        # A source that lists every job of a run settles them.
        .join(tables.runs.filter("all_jobs"), on="run_key", how="anti", maintain_order="left")
    )
    jobs = tables.jobs.select("run_key", "job_key", "job", "state")
    strays = (
        jobs.filter(pl.col("state") != "skipped")
        .join(runs, on="run_key", how="semi")
        .join(fits, on="job_key", how="anti")
    )
    found = sorted(
        (run_key, wording.format(_quoted(names)))
        for rows, wording in ((jobs.join(unsure, "job_key", how="semi"), _TWINS), (strays, _STRAYS))
        for run_key, names in rows.group_by("run_key").agg(pl.col("job").unique().sort()).rows()
    )
    unjoined = pl.DataFrame(found, schema={"run_key": KEY, "note": pl.String}, orient="row")
    notes = pl.concat([caveats.select("run_key", "note"), unjoined])
    return notes.sort("run_key", maintain_order=True)


def _quoted(names: Iterable[str]) -> str:
    return words.listing((f"`{name}`" for name in names), 3)
