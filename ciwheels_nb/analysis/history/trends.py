"""Pass rates, queue and build times, artifact sizes, and the lasting changes in them."""

import polars as pl

from ...domain.tables import Tables
from .attempts import RUN, SHORT_LABEL, is_among, of_workflows
from .verdicts import VERDICTS

WINDOW = 100  # the last runs of a branch in which a slowdown is looked for
SIDE = 5  # the fewest measurements before a slowdown, and since
FEWEST = 16  # with fewer in all, not even a perfect split is certain enough
# The standard deviations that the rank test must reach: the first is enough where the times before
# and since hardly overlap.
LIKELY, CERTAIN = 3.3, 4.5
# The least factor, and the fewest seconds, that are worth a maintainer's attention.
NOTABLE = {"build": (1.25, 60), "queue": (2.0, 120)}
# A size jumps by this factor and by these bytes, from sizes that were within the last factor.
GROWTH, GROWTH_BYTES, STEADY = 1.1, 100_000, 1.05
_PASS_RATE = (pl.col("passed") / (pl.col("passed") + pl.col("failed"))).fill_nan(None)


def workflows(
    tables: Tables, runs: pl.DataFrame, failed: pl.DataFrame, costs: pl.DataFrame
) -> pl.DataFrame:
    """A row for each workflow. A run counts once, and minutes only if every job is timed.

    Logs do not say how many runs or workflows they are of, so they have no row.
    """
    state = pl.col("state")
    untimed = tables.jobs["run_key", "state", "seconds"].filter(
        state.is_in(["passed", "failed"]), pl.col("seconds").is_null()
    )
    listed = pl.col("all_jobs").fill_null(False) | state.eq_missing("running")
    ended = state.filter("latest")
    overview = (
        runs.remove(origin="log")
        .group_by("workflow_key")
        .agg(
            runs=ended.len(),
            passed=(ended == "passed").sum(),
            failed=(ended == "failed").sum(),
            latest=state.last(),
            timed=(listed & ~is_among("run_key", untimed)).all(),
        )
    )
    verdicts = failed.group_by("workflow_key").agg(_counts("verdict", *VERDICTS))
    return (
        of_workflows(overview, runs)
        .join(verdicts, on="workflow_key", how="left")
        .join(costs.group_by("workflow_key").agg(pl.sum("minutes")), on="workflow_key", how="left")
        .with_columns(
            pl.col(VERDICTS).fill_null(0), pl.when("timed").then("minutes"), pass_rate=_PASS_RATE
        )
        .drop("timed")
        .sort("workflow_key")
    )


def pass_rates(tables: Tables, runs: pl.DataFrame) -> pl.DataFrame:
    """How often each job passed, of the times that it ran to an end. The worst comes first."""
    return (
        tables.jobs.lazy()
        .remove("copied")
        .join(runs.lazy().select("run_key", "workflow_key"), on="run_key")
        .group_by("workflow_key", "job")
        .agg(*_counts("state", "passed", "failed", "cancelled"), *_counts("verdict", "flaky"))
        .with_columns(pass_rate=_PASS_RATE)
        .sort("workflow_key", "pass_rate", "job", nulls_last=True)
        .collect()
        .pipe(of_workflows, runs)
    )


def _counts(column: str, *values: str) -> list[pl.Expr]:
    return [(pl.col(column) == value).sum().alias(value) for value in values]


def timeline(tables: Tables, runs: pl.DataFrame, *of_runs: str) -> pl.DataFrame:
    """The jobs of the attempts `runs`, with their queue and build times. A copy has neither.

    `of_runs` names the columns of `runs` to add.
    """
    queued = (pl.col("started_at") - pl.col("created_at")).dt.total_seconds(fractional=True)
    ran = pl.col("copied").ne_missing(True) & (pl.col("state") != "skipped")
    return (
        tables.jobs.lazy()
        .filter(is_among("run_key", runs))
        .select(
            "run_key", "job_key", "job", "state", "copied", "runner", "cause_key",
            verdict=pl.when(state="failed").then(pl.col("verdict").fill_null("unknown")),
            queue_seconds=pl.when(ran, queued >= 0).then(queued),
            build_seconds=pl.when(ran).then("seconds"),
        )
        .join(runs.lazy().select(*of_runs, "run_key", "position"), on="run_key")
        .collect()
    )  # fmt: skip


def regressions(tables: Tables, runs: pl.DataFrame) -> pl.DataFrame:
    """The jobs that became slower to build, and the runners slower to start, and still are."""
    jobs = timeline(tables, _recent(runs, FEWEST), "branch_key", RUN)
    # A failed job stops early, and the jobs of one run wait in the same queue.
    builds = jobs.filter(state="passed").with_columns(what="job", seconds="build_seconds")
    queues = jobs.with_columns(
        what=pl.col("runner").fill_null("any runner"), seconds="queue_seconds"
    )
    steps = pl.concat([_steps(builds, "build"), _steps(queues, "queue")])
    rise = pl.col("after_seconds") - pl.col("before_seconds")
    return _dated(steps, runs).sort("workflow_key", "measure", -rise, "what", "position")


def _steps(points: pl.DataFrame, measure: str) -> pl.DataFrame:
    """The series that rose by a notable step, which noise cannot explain and which lasts."""
    value, since = pl.col("seconds"), pl.col("since")
    factor, seconds = NOTABLE[measure]

    def notable(before: pl.Expr, after: pl.Expr) -> pl.Expr:
        return (after >= factor * before) & (after >= before + seconds)

    series = (
        points.drop_nulls("seconds")
        .group_by("branch_key", "what", RUN)
        .agg(value.median(), pl.min("position"))
        .sort("position")
        .group_by("branch_key", "what")
        .agg("position", "seconds", now=value.tail(3).median(), low=value.quantile(0.1))
        .filter(notable(pl.col("low"), pl.col("now")))  # most series need no closer look
        .explode("position", "seconds")
    )
    old, new = value.filter(~since), value.filter(since)
    # Mann and Whitney's test: in standard deviations, how far the later ranks lie above chance.
    excess = value.rank().filter(since).sum() - new.len() * (pl.len() + 1) / 2
    certainty = excess / (old.len() * new.len() * (pl.len() + 1) / 12).sqrt()
    usual = 1.05 * old.quantile(0.9, "higher")
    apart = new.quantile(0.1, "lower") > usual
    return (
        series.with_columns(since=_since(value).over("branch_key", "what"))
        .group_by("branch_key", "what")
        .agg(
            position=pl.col("position").filter(since).min(),
            before_seconds=old.median(),
            after_seconds=new.median(),
            clear=(certainty >= pl.when(apart).then(LIKELY).otherwise(CERTAIN))
            & (pl.col("now").first() > usual)
            & (pl.min_horizontal(old.len(), new.len()) >= SIDE),
        )
        .filter("clear", notable(pl.col("before_seconds"), pl.col("after_seconds")))
        .select(
            "position", pl.lit(measure).alias("measure"), "what", "before_seconds", "after_seconds"
        )
    )


def _since(value: pl.Expr) -> pl.Expr:
    """Whether each point follows the step up that best fits the series, less its outliers."""
    tame = value.clip(value.bottom_k(SIDE).max(), value.top_k(SIDE).min()).log1p()
    above, index = tame - tame.mean(), pl.int_range(pl.len())
    fit = above.cum_sum(reverse=True) / (index * (pl.len() - index)).sqrt()
    return index >= pl.when(index > 0).then(fit).arg_max()


def sizes(tables: Tables, runs: pl.DataFrame, *of_runs: str) -> pl.DataFrame:
    """The artifacts of the attempts `runs`. `series` is the name without its commit or run id."""
    rows = tables.artifacts["run_key", "artifact", "bytes"].drop_nulls()
    rows = rows.join(runs.select(*of_runs, "run_key", "position"), on="run_key")
    names = rows.select(pl.col("artifact").unique()).with_columns(
        series=pl.col("artifact").str.replace_all(r"(?-u:\b|_)g?[0-9a-f]{7,40}(?-u:\b)", "*")
    )
    return rows.join(names, on="artifact")


def size_jumps(tables: Tables, runs: pl.DataFrame) -> pl.DataFrame:
    """The artifacts whose size was steady, rose by a tenth or more, and has not come back."""
    size, before, series = pl.col("bytes"), pl.col("before_bytes"), ["branch_key", "series"]
    lowest_since = size.cum_min(reverse=True).over(series)
    jumps = (
        sizes(tables, _recent(runs, 3), "branch_key", RUN)
        .filter((size.max() >= GROWTH * size.min()).over(series))  # most need no closer look
        .sort("position", "artifact", "bytes")
        .unique([RUN, "series"], keep="last", maintain_order=True)
        .with_columns(before_bytes=size.shift().rolling_max(SIDE, min_samples=2).over(series))
        .filter(
            lowest_since >= pl.max_horizontal(GROWTH * before, GROWTH_BYTES + before),
            before <= STEADY * size.shift().rolling_min(SIDE, min_samples=2).over(series),
        )
        .select(
            "position",
            pl.col("series").alias("artifact"),
            before,
            after_bytes=size,
            delta=size - before,
        )
    )
    return _dated(jumps, runs).sort("workflow_key", -pl.col("delta"), "artifact", "position")


def _recent(runs: pl.DataFrame, fewest: int) -> pl.DataFrame:
    """The attempts of each branch's last runs, if it has had enough."""
    latest = runs["branch_key", RUN, "latest"].filter("latest")
    recent = (
        latest.filter(pl.len().over("branch_key") >= fewest).group_by("branch_key").tail(WINDOW)
    )
    return runs.filter(is_among(RUN, recent))


def _dated(changes: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    first = runs.filter(is_among("position", changes)).select(
        "position", "workflow_key", "repo", "workflow", "sha", branch="place", since=SHORT_LABEL
    )
    return first.join(changes, on="position")
