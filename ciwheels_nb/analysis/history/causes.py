"""Each cause across the runs of a workflow: when it was seen, where it began, and what it cost."""

import polars as pl

from ...domain.tables import Tables
from .. import drift
from .attempts import RUN, SHORT_LABEL, is_among
from .verdicts import failing_now

_CAUSE = ["workflow_key", "signature"]


def across_runs(
    tables: Tables, runs: pl.DataFrame, failed: pl.DataFrame, costs: pl.DataFrame
) -> pl.DataFrame:
    """A row for each cause of each workflow: those that still stand first, then the latest."""
    hits = failed.remove("gate")
    ran = ~pl.col("copied").fill_null(False)
    victims = tables.jobs["cause_key", "state", "copied"].filter(ran, state="cancelled")
    time = pl.coalesce("started_at", "created_at")
    seen = (
        # The cause of a copied failure is left out where its original's took its place.
        tables.causes.filter(
            is_among("cause_key", hits) | ~is_among("run_key", hits.filter("copied"))
        )
        .join(victims.group_by("cause_key").len(), on="cause_key", how="left")
        .join(runs, on="run_key")
        .sort("position", "cause_key")
        .with_columns(name=SHORT_LABEL)
        .group_by(_CAUSE)
        .agg(
            pl.last("repo", "workflow", "category", "evidence", "advice", "position"),
            runs=pl.n_unique(RUN),
            cancelled=pl.sum("len"),
            first_run=pl.first("name"),
            last_run=pl.last("name"),
            first_seen=time.min(),
            last_seen=time.max(),
        )
    )
    more = (
        hits.group_by(_CAUSE).agg(
            failed=ran.sum(), flaky=(ran & (pl.col("verdict") == "flaky")).sum()
        ),
        failing_now(hits, runs)
        .group_by(_CAUSE)
        .agg(failing_on=pl.col("place").drop_nulls().unique().sort()),
        _onsets(tables.jobs, runs, hits),
        costs[*_CAUSE, "minutes", "list_usd", "billed_usd"],
    )
    for columns in more:
        seen = seen.join(columns, on=_CAUSE, how="left")
    return (
        seen.with_columns(pl.col("failed", "flaky").fill_null(0))
        .sort(
            "workflow_key",
            pl.col("failing_on").is_null(),
            -pl.col("position").cast(int),
            "signature",
        )
        .drop("position")
    )


def _onsets(jobs: pl.DataFrame, runs: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """The failure with which each cause last began, and the same job's last pass before it.

    A branch's own history comes before that of a pull request, which may only have inherited it.
    """
    verdict, position = pl.col("verdict"), pl.col("position")
    pushed = pl.col("proposed").ne_missing(True)
    inherited = (verdict == "broken-on-base").any().over("run_key", "signature")
    began_at = pl.when(pushed, verdict == "new", ~inherited).then(-position.cast(int))
    red = (
        hits.filter("telling")
        .sort(~pushed, began_at, position, ~pl.col("logged"), "job_key", nulls_last=True)
        .unique(_CAUSE, keep="first")
        .select(
            *_CAUSE, "job", "job_key", "branch_key", "base_key", red_at=position, first_red="sha"
        )
    )
    passes = (
        jobs.lazy()
        .filter(is_among("job", red), pl.col("copied").ne_missing(True))
        .group_by("run_key", "job")
        .agg(passed=(pl.col("state") == "passed").all(), job_key_passed=pl.min("job_key"))
        .filter("passed")
        .join(
            runs["run_key", "workflow_key", "branch_key", RUN, "position", "sha"].lazy(),
            on="run_key",
        )
    )
    on_its_branch = pl.col("branch_key").eq(pl.col("branch_key_right")) & (
        position < pl.col("red_at")
    )
    green = (
        red.lazy()
        .join(passes, on=["workflow_key", "job"])
        .filter(on_its_branch | (pl.col(RUN) == pl.col("base_key")))
        .group_by(_CAUSE)
        .agg(pl.col("job_key_passed", "sha").sort_by(on_its_branch, position).last())
        .rename({"sha": "last_green"})
    )
    return red[*_CAUSE, "job_key", "first_red"].join(green.collect(), on=_CAUSE, how="left")


def drifted(tables: Tables, causes: pl.DataFrame) -> pl.DataFrame:
    """What changed between each cause's last green and first red log, where both were read."""
    pairs = causes.filter(is_among("job_key_passed", tables.tools, "job_key"))
    changes = drift.differences(tables.tools, pairs)
    return changes.select("repo", "workflow", "signature", *drift.COLUMNS, "evidence")
