"""Which of the loaded workflow files each run is a run of."""

from typing import Any

import polars as pl

from ...domain.schema import KEY
from ...domain.tables import Tables
from .names import Names

Row = dict[str, Any]
_OF_A_RUN = ["repo", "sha", "workflow_file", "workflow"]
# The same for the rows of `declared` that came from one file at one commit.
FILE_KEY = pl.min("declared_key").over(*_OF_A_RUN, "digest")


def files_of_runs(tables: Tables, declared: pl.DataFrame, names: dict[int, Names]) -> pl.DataFrame:
    """The `file_key` of each run that one file fits best. `names` holds each file's jobs."""
    files = declared.unique("file_key", keep="first", maintain_order=True).to_dicts()
    started = tables.jobs.filter(pl.col("state") != "skipped").drop_nulls("job")
    jobs = dict(started.group_by("run_key").agg("job").rows())
    chosen = []
    for run in tables.runs.select("run_key", *_OF_A_RUN).to_dicts():
        shown = jobs.get(run["run_key"], [])
        ranks = [_rank(run, shown, file, names[file["file_key"]]) for file in files]
        top = max(ranks)
        best = [file for file, rank in zip(files, ranks, strict=True) if top and rank == top]
        # Copies of one file from several commits count as one.
        if len({file["digest"] or file["file_key"] for file in best}) == 1:
            chosen.append((run["run_key"], best[0]["file_key"]))
    return pl.DataFrame(chosen, schema={"run_key": KEY, "file_key": KEY}, orient="row")


def _rank(run: Row, jobs: list[str], file: Row, names: Names) -> tuple[int, ...]:
    """Higher for a better fit, and empty for none."""

    def same(column: str, letters: int | None = None) -> int:
        """1 for the same, -1 for different, 0 for unknown."""
        if not (run[column] and file[column]):
            return 0
        return 1 if run[column][:letters].lower() == file[column][:letters].lower() else -1

    if (commit := same("sha", 7)) < 0 or same("repo") < 0:
        return ()
    # A saved file may have any name, and a run's title may stand in for the workflow's.
    labels = same("workflow_file"), same("workflow")
    alike = 1 in labels
    if labels[0] < 0 and (file["sha"] or not alike):
        return ()
    certain = bool(commit and alike)
    known = sum(1 for job in jobs if names.fitting(job))
    # Many projects have a wheels.yml with a job called "Build sdist", so half the jobs must fit.
    return (certain, known, *labels) if certain or 2 * known + alike > len(jobs) else ()
