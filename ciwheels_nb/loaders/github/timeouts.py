"""Time-outs that only a job's times reveal.

GitHub calls a job that timed out cancelled, and gives the reason in an annotation. A fine-grained
token cannot read annotations, and the log may say only "The operation was canceled."
"""

from fnmatch import fnmatchcase

from ...domain import words
from ..workflow import DEFAULT_MINUTES
from . import declared, fields
from .attempts import Attempt
from .client import Client
from .fields import Json

_MINUTES_TO_STOP = 6  # GitHub kills a job that has not stopped five minutes after it was cancelled


def unexplained(client: Client, attempt: Attempt) -> list[Json]:
    """The jobs that GitHub stopped and whose annotations could not be read, the longest first.

    Without a token there are none: logs are refused, and the few requests are better spent.
    """
    jobs = [
        job
        for job in (attempt.jobs if client.server.token else [])
        if job.get("conclusion") in ("cancelled", "timed_out")
        and str(job["id"]) not in attempt.annotations
    ]
    return sorted(filter(_seconds, jobs), key=_seconds, reverse=True)


def infer(client: Client, attempt: Attempt) -> None:
    """Give an annotation to each such job that was stopped at its time limit."""
    jobs = unexplained(client, attempt)
    limits = declared.time_limits(client, attempt.run) if jobs else []
    for job in jobs:
        name, seconds = str(job.get("name")), _seconds(job)
        fitting = [limit for like, limit in limits if fnmatchcase(name, like)] or [DEFAULT_MINUTES]
        reached = all(0 <= seconds / 60 - limit <= _MINUTES_TO_STOP for limit in fitting)
        if reached or job["conclusion"] == "timed_out":
            # In GitHub's words, so that the rule for its own annotation explains this one.
            message = (
                "The job has exceeded the maximum execution time "
                f"(inferred: it was stopped at its limit, after {words.duration(seconds)})"
            )
            attempt.annotations[str(job["id"])] = [
                {"annotation_level": "failure", "message": message}
            ]


def _seconds(job: Json) -> float:
    return float(fields.job(job)["seconds"] or 0)
