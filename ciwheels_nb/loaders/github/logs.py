"""The logs worth reading: of the jobs that broke, and of their last green runs."""

import hashlib
import re
from functools import partial
from importlib.metadata import version
from itertools import zip_longest

from ...domain import limits
from ...domain.errors import CiwheelsError
from ...domain.rules import Rules, builtin, explain
from .. import cache, log
from ..source import STAMP, Source
from . import timeouts
from .client import PROXY_ADVICE, Client, keep, recall
from .fields import Row
from .pace import Refusal
from .rows import Attempt, copied

RED_LOGS = 100  # in one load, or two for each attempt if that is more
GREEN_LOGS = 30
_TABLES = ("annotations", "findings", "built", "tools")  # what a log adds to its job

Job = tuple[Attempt, Row]


def broken(attempt: Attempt, rules: Rules | None = None) -> list[Row]:
    """The jobs that failed, and those that GitHub calls cancelled because they timed out."""
    errors = [
        (job["github_id"], annotation["message"])
        for job in attempt.jobs
        for annotation in job.get("annotations") or []
        if job["state"] == "cancelled" and annotation["level"] == "error"
    ]
    categories = explain((message for _, message in errors), rules)["category"]
    late = {job for (job, _), kind in zip(errors, categories, strict=True) if kind == "timeout"}
    return [job for job in attempt.jobs if job["state"] == "failed" or job["github_id"] in late]


def fill(client: Client, attempts: list[Attempt], asked: int | None, rules: Rules | None) -> None:
    """Add to jobs what their logs say. `attempts` is oldest first, and `asked` is a job's id."""
    # The longest job that stopped for no known reason may have timed out, so its log is read too.
    red = [
        [
            (a, job)
            for job in broken(a, rules) + timeouts.unexplained(client, a)[:1]
            if not job["never_ran"]
        ]
        for a in reversed(attempts)
    ]
    # Every attempt gets its first log before any gets a second.
    turns = [job for turn in zip_longest(*red) for job in turn if job]
    budget = max(RED_LOGS, 2 * len(attempts))
    for attempt, _ in turns[budget:]:
        why = "one load reads only so many. Load the URL of a run or of a job for its logs."
        attempt.missing["Logs", why] += 1
    del turns[budget:]
    needed = {
        job["github_id"]: (a, job)
        for a in attempts
        for job in a.jobs
        if job["github_id"] == asked and job["status"] == "completed"
    } | {job["github_id"]: (a, job) for a, job in turns}
    green = {job["github_id"]: (a, job) for a, job in _last_green(attempts, turns)[:GREEN_LOGS]}
    refusals: list[Refusal] = []
    # Another release, or other rules, may find something else in the same log.
    reader = hashlib.sha256(repr((version("ciwheels-nb"), rules or builtin())).encode()).hexdigest()

    def read(attempt: Attempt, job: Row) -> None:
        """The cache gets what was found, which is masked, and never the log itself."""
        # A finished job's log never changes, even in a run that goes on.
        key = client.key(attempt.run, f"log {job['github_id']} {reader}")
        name = f"{job['github_id']}.log"
        try:
            if (found := recall(key)) is None:
                text = _text(client, attempt, job, refusals)
                tables = log.read_all([Source(name, text)], rules)
                found = {table: getattr(tables, table).to_dicts() for table in _TABLES}
                if text.endswith(b"\n"):  # or it was cut off on its way
                    keep(key, found)
        except CiwheelsError as error:
            unreadable = "what GitHub gave is unreadable. Open the job's page."
            job["no_log"] = str(error) if isinstance(error, Refusal) else unreadable
            return
        # A log repeats its job's annotations, so it counts only where they could not be fetched.
        timed_out = [
            {"level": "error", "message": finding["text"]}
            for finding in found["findings"]
            if finding["rule"] == "job-timeout"
        ]
        annotations = job.get("annotations") or found["annotations"] + timed_out
        job.update(found, log=name, annotations=annotations)

    wanted = (needed | green).values()
    client.together(*(partial(read, *job) for job in wanted), description="Reading logs")
    for attempt, job in needed.values():
        if "no_log" in job:
            attempt.missing["Logs", job["no_log"]] += 1


def _text(client: Client, attempt: Attempt, job: Row, refusals: list[Refusal]) -> bytes:
    """An expired log does not come back, and a refusal of access holds for all the others."""
    gone = client.key(attempt.run, f"log {job['github_id']} expired")
    if why := cache.read(gone):
        raise Refusal(why.decode())
    if refusals:
        raise Refusal(str(refusals[0]))
    try:
        text = client.content(f"actions/jobs/{job['github_id']}/logs", limits.LOG_BYTES)
    except Refusal as refusal:
        if refusal.is_about_access:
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


def _last_green(attempts: list[Attempt], red: list[Job]) -> list[Job]:
    """For each job that broke after passing, that pass, newest first. Its log shows drift."""
    broke = {job["github_id"] for _, job in red}
    last: dict[object, Job | None] = {}
    greens = []
    for attempt in attempts:
        run = attempt.run
        for job in attempt.jobs:
            pushed = run["workflow_file"], job["job"]
            on_branch = pushed, run["proposed"], run["head_repo"], run["branch"]
            if job["github_id"] in broke:
                # A new branch has no pass of its own, so it takes that of the last push.
                greens.append(last.get(on_branch, last.get(pushed)))
                last[on_branch] = None
            elif job["state"] == "passed" and not copied(job, run):
                last[on_branch] = attempt, job
                if not run["proposed"]:
                    last[pushed] = attempt, job
    return [green for green in reversed(greens) if green]
