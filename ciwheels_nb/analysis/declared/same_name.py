"""Which job is which, where several of a run go by one name."""

import re
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from ...domain.tables import Tables

# What a log's wheels can say of their job.
_BUILT = ["python", "os", "libc", "arch", "accelerator", "accelerator_version", "torch"]

Row = dict[str, Any]


def narrowed(tables: Tables, options: pl.DataFrame, uploads: pl.DataFrame) -> pl.DataFrame:
    """Of the declared jobs that fit each job's name, those that the rest of the evidence allows."""
    several = pl.col("job_key").is_duplicated()
    choices = options.filter(several).group_by("job_key").agg(pl.col("declared_key").sort())
    if choices.is_empty():
        return options
    messages = pl.concat(
        [
            tables.annotations.filter(level="error").select("job_key", "message"),
            tables.findings.filter(rank=1).select("job_key", message="text"),
        ]
    )
    said = messages.group_by("job_key").agg(said=pl.col("message").unique().sort().str.join("\n"))
    built = tables.built.group_by("job_key").agg(pl.col(_BUILT).drop_nulls().unique())
    jobs = (
        tables.jobs.select("run_key", "job_key", "state", "runner", "failed_step")
        .join(choices, on="job_key")
        .join(said, on="job_key", how="left")
        .join(built, on="job_key", how="left")
        .sort("job_key")
    )
    cells = {cell["declared_key"]: cell for cell in tables.declared.to_dicts()}
    uploaded = set(uploads.unique("row", keep="none").select("run_key", "declared_key").rows())
    found = []
    for (run_key, keys), group in jobs.group_by("run_key", "declared_key"):
        rows = group.to_dicts()
        its = [cells[key] | {"uploaded": (run_key, key) in uploaded} for key in keys]
        for job, fits in zip(rows, _sort_out(rows, its), strict=True):
            found += [job | {"declared_key": cell["declared_key"]} for cell in fits]
    return options.remove(several).vstack(pl.DataFrame(found, options.schema))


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
            [cell for cell in some if cell["uploaded"] == (job["state"] == "passed")] or some
            for job, some in zip(jobs, fits, strict=True)
        ]
    claims = Counter(some[0]["declared_key"] for some in fits if len(some) == 1)
    # Evidence that gives two jobs one cell is ignored: an abi3 wheel names another job's Python.
    fits = [cells if len(s) == 1 and claims[s[0]["declared_key"]] > 1 else s for s in fits]
    taken = {key for key, times in claims.items() if times == 1}
    alike = defaultdict(list)
    for place, some in enumerate(fits):
        if len(some) > 1:
            fits[place] = [cell for cell in some if cell["declared_key"] not in taken] or some
            alike[tuple(cell["declared_key"] for cell in fits[place])].append(place)
    for keys, places in alike.items():
        # Where all the cells ran and ended alike, it does not matter which job takes which.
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
