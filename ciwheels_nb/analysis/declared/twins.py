"""Which job is which, where several of a run go by one name."""

import re
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from ...domain.schema import KEY
from ...domain.tables import Tables

_PAIR = {"run_key": KEY, "job_key": KEY, "declared_key": KEY}
# What a log's wheels can say of their job.
_BUILT = ["python", "os", "libc", "arch", "accelerator", "accelerator_version", "torch"]

Row = dict[str, Any]


def assign(
    tables: Tables, options: pl.DataFrame, uploads: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each job's declared job; and, for the jobs that nothing tells apart, all that they may be."""
    alone = pl.col("job_key").is_unique()
    pairs = options.filter(alone).select(*_PAIR)
    twins = options.filter(~alone)
    if twins.is_empty():
        return pairs, pairs.clear()
    uploaded = uploads.filter(pl.col("row").is_unique()).select("run_key", "declared_key").unique()
    cells = (
        twins.unique(["run_key", "declared_key"])
        .join(tables.declared, on="declared_key")
        .join(uploaded.with_columns(uploaded=True), on=["run_key", "declared_key"], how="left")
        .select("run_key", "declared_key", "runner", "uploaded", "config_id", *_BUILT)
    )
    known = {(cell["run_key"], cell["declared_key"]): cell for cell in cells.to_dicts()}
    groups = defaultdict(list)
    for job in _evidence(tables, twins).to_dicts():
        groups[job["run_key"], *job["options"]].append(job)
    sure: list[tuple[int, int, int]] = []
    unsure: list[tuple[int, int, int]] = []
    for (run_key, *keys), jobs in groups.items():
        for job, fits in zip(jobs, _sort_out(jobs, [known[run_key, k] for k in keys]), strict=True):
            found = [(run_key, job["job_key"], cell["declared_key"]) for cell in fits]
            (sure if len(found) == 1 else unsure).extend(found)
    return (
        pl.concat([pairs, pl.DataFrame(sure, schema=_PAIR, orient="row")]),
        pl.DataFrame(unsure, schema=_PAIR, orient="row"),
    )


def _evidence(tables: Tables, twins: pl.DataFrame) -> pl.DataFrame:
    """What the sources say of each twin."""
    options = twins.sort("place").group_by("job_key").agg(options="declared_key")
    jobs = tables.jobs.select("run_key", "job_key", "state", "runner", "failed_step")
    jobs = jobs.join(options, on="job_key", maintain_order="left")
    errors = tables.annotations.filter(pl.col("level") == "error").join(jobs, "job_key", how="semi")
    said = pl.concat(
        [
            errors.select("job_key", "message"),
            tables.findings.filter(rank=1).select("job_key", message="text"),
        ]
    )
    built = (
        tables.built.join(jobs, on="job_key", how="semi")
        .group_by("job_key")
        .agg(pl.col(_BUILT).drop_nulls().unique())
    )
    return jobs.join(
        said.group_by("job_key").agg(said=pl.col("message").unique().sort().str.join("\n")),
        on="job_key",
        how="left",
        maintain_order="left",
    ).join(built, on="job_key", how="left", maintain_order="left")


def _sort_out(jobs: list[Row], cells: list[Row]) -> list[list[Row]]:
    """The cells that each of these same-named jobs may be."""
    fits = [[cell for cell in cells if _may_be(job, cell)] or cells for job in jobs]
    # A fail-fast notice on one of them quotes the id of the one that failed.
    quoted = re.findall(r'([\w-]{1,100})" failed', "\n".join(job["said"] or "" for job in jobs))
    blamed = [cell for cell in cells if cell["config_id"] in quoted]
    failed = [place for place, job in enumerate(jobs) if job["state"] == "failed"]
    if len(blamed) == len(failed) == 1:
        fits[failed[0]] = blamed
    # If as many jobs passed as cells have their artifact, and no others ran, those are the ones.
    made = [cell for cell in cells if cell["uploaded"]]
    if len(jobs) == len(cells) and len(made) == sum(job["state"] == "passed" for job in jobs):
        fits = [
            [cell for cell in some if bool(cell["uploaded"]) == (job["state"] == "passed")] or some
            for job, some in zip(jobs, fits, strict=True)
        ]
    claims = Counter(some[0]["declared_key"] for some in fits if len(some) == 1)
    # Evidence that gives two jobs one cell is misleading, as an abi3 wheel's Python is.
    fits = [cells if len(s) == 1 and claims[s[0]["declared_key"]] > 1 else s for s in fits]
    taken = {key for key, times in claims.items() if times == 1}
    alike = defaultdict(list)
    for place, some in enumerate(fits):
        if len(some) > 1:
            fits[place] = [cell for cell in some if cell["declared_key"] not in taken] or some
            alike[tuple(cell["declared_key"] for cell in fits[place])].append(place)
    for keys, places in alike.items():
        # Where all the cells ran and ended alike, it is all one which job stands for which.
        fates = {(jobs[p]["state"], jobs[p]["failed_step"], jobs[p]["said"]) for p in places}
        if len(places) == len(keys) and len(fates) == 1:
            for place, cell in zip(places, fits[places[0]], strict=True):
                fits[place] = [cell]
    return fits


def _may_be(job: Row, cell: Row) -> bool:
    ran_on, meant = (set((row["runner"] or "*").lower().split(", ")) for row in (job, cell))
    if ran_on != meant and not any("*" in label for label in ran_on | meant):
        return False
    return all(not (job[axis] and cell[axis]) or cell[axis] in job[axis] for axis in _BUILT)
