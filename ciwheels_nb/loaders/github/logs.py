"""The logs worth reading: of the jobs that broke, and of their last green runs."""

import hashlib
import re
from functools import partial
from importlib.metadata import version
from itertools import zip_longest

import polars as pl

from ...domain import limits
from ...domain.errors import CiwheelsError
from ...domain.rules import Rules, builtin, explain
from ...domain.tables import Tables
from .. import cache, log
from ..source import STAMP, Source
from . import attempts, fields, timeouts
from .attempts import Attempt
from .client import PROXY_ADVICE, Client, keep, recall
from .fields import Json
from .pace import Refusal

RED_LOGS = 100  # in one load, or two for each attempt if that is more
GREEN_LOGS = 30
_TABLES = ("annotations", "findings", "built", "tools")  # what a log adds to its job

Job = tuple[Attempt, Json]


def broken(attempt: Attempt, rules: Rules | None = None) -> list[Json]:
    """The jobs that failed, and those that GitHub calls cancelled because they timed out."""
    errors = [
        (job["id"], fields.text(annotation.get("message")) or "")
        for job in attempt.jobs
        if fields.state(job) == "cancelled"
        for annotation in attempt.annotations.get(str(job["id"]), [])
        if fields.annotation(annotation)["level"] == "error"
    ]
    categories = explain((text for _, text in errors), rules)["category"]
    late = {
        job for (job, _), category in zip(errors, categories, strict=True) if category == "timeout"
    }
    return [job for job in attempt.jobs if fields.state(job) == "failed" or job["id"] in late]


def _telling(client: Client, attempt: Attempt, rules: Rules | None) -> list[Json]:
    """The broken jobs, and the longest that stopped for no known reason: it may have timed out."""
    return broken(attempt, rules) + timeouts.unexplained(client, attempt)[:1]


def load(
    client: Client, loaded: list[Attempt], asked: int | None, rules: Rules | None
) -> dict[int, Tables]:
    """What each log says, by job id. `loaded` is oldest first, and is told what is missing."""
    red = [
        [(a, job) for job in _telling(client, a, rules) if not fields.never_ran(job)]
        for a in reversed(loaded)
    ]
    # Every attempt gets its first log before any gets a second.
    turns = [job for turn in zip_longest(*red) for job in turn if job]
    budget = max(RED_LOGS, 2 * len(loaded))
    named = [
        (a, job) for a in loaded for job in a.jobs if job["id"] == asked and attempts.finished(job)
    ]
    chosen = [*named, *turns[:budget], *_last_green(loaded, turns[:budget])[:GREEN_LOGS]]
    wanted = list({job["id"]: (attempt, job) for attempt, job in chosen}.values())
    refusals: list[Refusal] = []

    # Another release, or other rules, may find something else in the same log.
    reader = hashlib.sha256(repr((version("ciwheels-nb"), rules or builtin())).encode()).hexdigest()

    def read(attempt: Attempt, job: Json) -> Tables | str:
        """The cache gets what was found, which is masked, and never the log itself."""
        # A finished job's log never changes, even in a run that goes on.
        key = client.key(attempt.run, f"log {job['id']} {reader}")
        try:
            if (found := recall(key)) is None:
                text = _text(client, attempt, job, refusals)
                tables = log.read_all([Source(f"{job['id']}.log", text)], rules)
                found = {name: rows.to_dicts() for name, rows in tables.items() if name in _TABLES}
                if text.endswith(b"\n"):  # or it was cut off on its way
                    keep(key, found)
            return Tables.of(**found)
        except Refusal as refusal:
            return str(refusal)
        except CiwheelsError:
            return "what GitHub gave is unreadable. Open the job's page."

    results = client.together(*(partial(read, *job) for job in wanted), description="Reading logs")
    over = "one load reads only so many. Load the URL of a run or of a job for its logs."
    outcomes = {job["id"]: result for (_, job), result in zip(wanted, results, strict=True)}
    for attempt in loaded:
        needed = {job["id"] for a, job in named + turns if a is attempt}
        reasons = (outcomes.get(job, over) for job in needed)
        attempt.missing.update(("Logs", why) for why in reasons if isinstance(why, str))
    return {job: result for job, result in outcomes.items() if isinstance(result, Tables)}


def attach(tables: Tables, logs: dict[int, Tables]) -> Tables:
    """Give each log's rows to the job that it was fetched for."""
    if not logs:
        return tables
    owners = tables.jobs.select("run_key", "job_key", "github_id")

    def owned(name: str) -> pl.DataFrame:
        rows: pl.DataFrame = pl.concat(
            getattr(found, name).with_columns(github_id=pl.lit(job, pl.Int64))
            for job, found in logs.items()
        )
        return rows.drop("run_key", "job_key", strict=False).join(
            owners, on="github_id", maintain_order="left"
        )

    # A log repeats its job's annotations, so it only stands in for those that could not be fetched.
    timed_out = (
        owned("findings")
        .filter(rule="job-timeout")
        .with_columns(message="text", level=pl.lit("error"), role=pl.lit("cause"), line=None)
    )
    repeated = pl.concat([owned("annotations"), timed_out], how="diagonal_relaxed").join(
        tables.annotations, on="job_key", how="anti", maintain_order="left"
    )
    read = pl.col("github_id").is_in(list(logs))
    return tables.having(
        jobs=tables.jobs.with_columns(log=pl.when(read).then(pl.format("{}.log", "github_id"))),
        annotations=pl.concat([tables.annotations, repeated.select(tables.annotations.columns)]),
        **{name: owned(name) for name in ("findings", "built", "tools")},
    )


def _text(client: Client, attempt: Attempt, job: Json, refusals: list[Refusal]) -> bytes:
    """An expired log does not come back, and a refusal of access holds for all the others."""
    gone = client.key(attempt.run, f"log {job['id']} expired")
    if why := cache.read(gone):
        raise Refusal(why.decode())
    if refusals:
        raise Refusal(str(refusals[0]))
    try:
        text = client.content(f"actions/jobs/{job['id']}/logs", limits.LOG_BYTES)
    except Refusal as refusal:
        if refusal.status in (401, 403, 429):
            refusals.append(refusal)
        if refusal.status == 410:
            cache.write(gone, str(refusal).encode())
        if refusal.status == 404:  # from the API if deleted, from the storage if never written
            raise Refusal(
                "it was deleted, or its runner has not uploaded it. If the job ended more than a "
                "few minutes ago, re-run it for a new log."
            ) from None
        raise
    # GitHub starts each line of a log with its time, and the whole with a byte order mark.
    if not re.match(f"(?:\ufeff)?{STAMP}".encode(), text):
        raise Refusal(f"what came is {'no log' if text else 'empty'}. {PROXY_ADVICE}")
    return text


def _last_green(loaded: list[Attempt], red: list[Job]) -> list[Job]:
    """For each job that broke after passing, that pass, newest first. Its log shows drift."""
    broke = {job["id"] for _, job in red}
    names = {job.get("name") for _, job in red}
    last: dict[object, Job | None] = {}
    greens = []
    for attempt in loaded:
        run = fields.run(attempt.run)
        proposed = fields.proposed(run)
        for job in (job for job in attempt.jobs if job.get("name") in names):
            trunk = (run["workflow_file"], job.get("name"))
            line = (*trunk, proposed, run["head_repo"], run["branch"])
            if job["id"] in broke:
                greens.append(last.get(line, last.get(trunk)))  # a new branch starts from the trunk
                last[line] = None
            elif fields.state(job) == "passed" and not fields.copied(fields.job(job), run):
                last |= dict.fromkeys([line] if proposed else [line, trunk], (attempt, job))
    return [green for green in reversed(greens) if green]
