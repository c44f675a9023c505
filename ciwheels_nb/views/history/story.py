"""What the history view shows under its headline."""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import polars as pl

from ...analysis.history import causes, trends
from ...analysis.history.lineage import place
from ...analysis.history.record import Record
from ...domain.words import count, listing, shorten
from ..blocks import Block, Bullets, Code, Excerpt, Heading, Note, Table, Text
from ..blocks import Drawn as Chart
from .headline import WORKFLOW_URL, named, simulated

MOST = 5  # causes, commands or notes that are spelled out
TREND = 3  # the fewest runs that show one
COLUMNS = 42  # attempts in the timeline


def blocks(record: Record) -> list[Block]:
    if record.attempts.is_empty():
        return [Note('`cw.example("history")` is a simulated history to try this on.')]
    if record.workflows.height > 1:
        body = [*_overview(record), *_verdicts(record), *_reruns(record)]
    else:
        body = [*_timeline(record), *_verdicts(record), *_reruns(record), *_causes(record)]
        body += [*_times(record), *_sizes(record), *_costs(record)]
    return [*body, *map(Note, _notes(record))]


def detail(record: Record, jobs: pl.DataFrame) -> list[Block]:
    """The verdict and the cause of the first of `jobs`."""
    if jobs.is_empty():
        return []
    job = jobs.row(0, named=True)
    run = " on ".join(filter(None, [job["label"], job["place"]]))
    said: list[Block] = [Heading(f"{job['job']} in {run}")]
    failure = record.judged.filter(pl.col("job_key") == job["job_key"])
    if failure.height:
        job["cause_key"] = failure["cause_key"][0]
        said.append(Text(f"Verdict: {job['verdict']}. {job['evidence']}"))
    else:
        why = f" ({job['role']})" if job["role"] not in (None, job["state"]) else ""
        said.append(Text(f"State: {job['state']}{why}."))
    for cause in record.tables.causes.filter(
        pl.col("cause_key").eq_missing(job["cause_key"])
    ).to_dicts():
        caption = f"{'Cause' if failure.height else 'Taken down by'}: {cause['category']}"
        said.append(Excerpt(cause["evidence"].splitlines()[:10], caption=caption))
        if cause["advice"]:
            said.append(Text(cause["advice"]))
    if job["copied"]:
        said.append(Note("It did not run again: the re-run carried its result over."))
    return said


def _chart(record: Record, description: str, build: Callable[[], Any]) -> Chart:
    return Chart(build, f"{simulated(record)} {description}".strip())


def _plots() -> ModuleType:
    """Imported only when a chart is drawn, since altair is slow to import."""
    from . import plots

    return plots


def _overview(record: Record) -> Iterator[Block]:
    if record.attempts.height > record.workflows.height or record.with_jobs.is_empty():
        description = "The last runs of each workflow, by their worst verdict."
        yield _chart(record, description, lambda: _plots().workflows(record))
    else:
        description = "The jobs of each workflow's one run, by their verdict."
        yield _chart(record, description, lambda: _plots().single_runs(record))
    yield Table(record.workflows.drop("flow", "passed", "failed"), "Workflows", most=40)
    yield Note(
        "For one workflow's causes, times, sizes and costs, narrow the builds first: "
        "`builds.select(repo=..., workflow=...).history()`."
    )


def _timeline(record: Record) -> Iterator[Block]:
    if record.tables.jobs.height:
        description = "Each job in each of the last runs, with its verdict."
        yield _chart(record, description, lambda: _plots().timeline(record))
    if record.attempts.height > min(COLUMNS, record.with_jobs.height):
        description = "How all the runs ended, from first to last."
        yield _chart(record, description, lambda: _plots().outcomes(record))


def _verdicts(record: Record) -> Iterator[Block]:
    now = record.unresolved
    earlier = record.judged.join(now, on="job_key", how="anti", maintain_order="left").sort(
        "created_at", "order", descending=True, nulls_last=True, maintain_order=True
    )
    if now.height:
        yield Table(_grouped(record, now), "Failing now", most=12)
    if earlier.height:
        yield Table(_grouped(record, earlier), "Other failures", most=8)


def _grouped(record: Record, failed: pl.DataFrame) -> pl.DataFrame:
    """Jobs that share a run, a verdict and a cause take one row."""
    job, more = pl.col("job").first(), pl.len() - 1
    return (
        named(record, failed)
        .group_by("order", "verdict", "category", "evidence", maintain_order=True)
        .agg(
            pl.col("repo", "workflow").first(),
            run=pl.concat_str("label", place(), separator=" on ", ignore_nulls=True).first(),
            jobs=pl.when(more > 0).then(pl.format("{} and {} more", job, more)).otherwise(job),
        )
        .select("repo", "workflow", "run", "jobs", "verdict", "category", "evidence")
    )


def _reruns(record: Record) -> Iterator[Block]:
    if record.reruns.is_empty():
        return
    yield Heading("Worth a re-run")
    for run in record.reruns.head(MOST).to_dicts():
        name = " ".join(filter(None, [run["workflow"], run["run"]]))
        said = f"In {name}, a re-run may fix {listing(run['jobs'], 4)}."
        if run["others"]:
            said += f" It leaves out {count(run['others'], 'other failed job')}."
        yield Text(said)
        yield Code(run["command"], "sh")
    if record.reruns.height > MOST:
        yield Note(f"`.reruns` has the commands for all {record.reruns.height:,} runs.")


def _causes(record: Record) -> Iterator[Block]:
    if record.attempts.height == 1 or record.causes.is_empty():
        return
    yield Heading("Causes across runs")
    seen = record.causes.select(
        "category", _first_line("evidence").alias("cause"), "failing_on", "runs",
        pl.col("first_seen").dt.date(), pl.col("last_seen").dt.date(),
        pl.col("last_green", "first_red").str.head(7),
    )  # fmt: skip
    yield Table(seen, most=10)
    began = record.causes.drop_nulls("green_run").head(MOST)
    drift = causes.drifted(record.tables, began).rows_by_key("signature", named=True)
    changed = [
        f"{shorten(cause['evidence'], 80)}: "
        f"between {cause['green_run']} and {cause['red_run']}, "
        + listing(_change(c) for c in changes)
        + "."
        for cause in began.to_dicts()
        if (changes := drift.get(cause["signature"]))
    ]
    if changed:
        yield Text("What drifted between the last green log and the first red one:")
        yield Bullets(changed)
    if record.attempts.height >= TREND:
        rates = record.pass_rates.filter(pl.col("failed") > 0).drop("flow")
        yield Table(rates, "Lowest pass rates", most=6)


def _first_line(column: str) -> pl.Expr:
    return pl.col(column).str.extract(r"^\s*(.*)").str.replace(r"^(.{139})..+", "$1…")


def _change(tool: dict[str, Any]) -> str:
    return f"{tool['tool']} went from {tool['before'] or 'absent'} to {tool['after'] or 'absent'}"


def _times(record: Record) -> Iterator[Block]:
    if record.workflows["runs"][0] < TREND or record.tables.jobs["seconds"].count() == 0:
        return
    yield Heading("Build and queue times")
    description = "The median build and queue time of each run, by runner."
    yield _chart(record, description, lambda: _plots().times(record))
    if record.regressions.height:
        columns = ("measure", "what", "branch", "since", "before_seconds", "after_seconds")
        yield Table(record.regressions.select(columns), "Lasting slowdowns", most=8)
    else:
        yield Text(
            "No lasting slowdown was found. To tell one from noise takes at least "
            f"{trends.FEWEST} runs of a branch."
        )


def _sizes(record: Record) -> Iterator[Block]:
    if record.with_sizes.height < TREND:
        return
    yield Heading("Artifact sizes")
    description = "The size of the artifacts that grew, and of the largest."
    yield _chart(record, description, lambda: _plots().sizes(record))
    columns = ("artifact", "branch", "since", "before_bytes", "after_bytes", "delta")
    if record.size_jumps.height:
        yield Table(record.size_jumps.select(columns), "Lasting jumps", most=8)
    else:
        yield Text("No lasting jump in an artifact's size was found.")


def _costs(record: Record) -> Iterator[Block]:
    spending = record.spending
    if spending.is_empty():
        return
    yield Heading("Runner minutes")
    yield Text(_minutes(record))
    what = pl.format("{}: {}", "category", _first_line("cause"))
    columns = ("jobs", "minutes", "list_usd", "billed_usd")
    yield Table(spending.select(pl.coalesce(what, "spent_on").alias("spent_on"), *columns), most=10)
    unpriced = record.charges.filter(pl.col("rate").is_null())
    if unpriced.height < record.charges.height:
        yield Note(
            "Each job is rounded up to a whole minute. Standard runners are free on public "
            "repositories, where the list price is not billed."
        )
    if runners := sorted(unpriced["runner"].drop_nulls().unique()):
        yield Note(
            f"No price is known for {listing(runners, 4)}. "
            "Give one with `history(prices={LABEL: DOLLARS})`."
        )
    if unpriced["runner"].null_count():
        yield Note("Jobs whose source names no runner have no price. A run's URL names them.")


def _minutes(record: Record) -> str:
    spending = record.spending
    jobs, total = (int(spending[name].sum()) for name in ("jobs", "minutes"))
    names = {"failure": "failures (victims included)", "superseded runs": "superseded runs"}
    lost = [
        f"{minutes:,} went to {name}"
        for what, name in names.items()
        if (minutes := spending.filter(spent_on=what)["minutes"].sum())
    ]
    said = f"{count(jobs, 'timed job')} took {count(total, 'minute')}"
    said += f"; {listing(lost)}." if lost else "."
    if runs := record.partly_timed["run"].n_unique():
        said += (
            f" That is not the total: the sources leave out jobs or times of {count(runs, 'run')}."
            " A run's URL gives them all."
        )
    return said


def _notes(record: Record) -> Iterator[str]:
    runs = record.tables.runs
    if simulated(record):
        names = sorted(runs.filter("simulated")["repo"].drop_nulls().unique())
        yield f"The runs of {listing(names)} are simulated: no commit or figure in them is real."
    # A run that was loaded as another's base needs no base of its own.
    is_base = pl.col("run").is_in(record.attempts["base"].drop_nulls().implode())
    unknown = record.unresolved.filter(pl.col("verdict") == "unknown", ~is_base)
    alone = record.attempts.height == 1 and record.judged.is_empty()
    if alone or unknown.filter(pl.col("base").is_null() | pl.col("stand_in")).height:
        yield (
            "A verdict needs another attempt, or the base's run, to compare with. "
            f"Load the pull request's URL, or {WORKFLOW_URL}."
        )
    told = pl.concat([record.tables.jobs["run_key"], record.tables.causes["run_key"]])
    red = runs.filter(pl.col("state") == "failed", ~pl.col("run_key").is_in(told.implode()))
    if red.height:
        yield (
            f"No jobs are loaded for {count(red.height, 'failed run')}, so there is no verdict. "
            "Load a run's URL, or the output of `gh run view ID --json databaseId,attempt,jobs`."
        )
    notes = record.tables.notes.filter(pl.col("project").is_null())["note"].unique(
        maintain_order=True
    )
    yield from notes.head(MOST)
    if notes.len() > MOST:
        yield f"`builds.tables.notes` has {count(notes.len() - MOST, 'more note')}."
