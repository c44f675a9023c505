"""The jobs, artifacts and annotations of one run's attempts. Finished attempts are cached."""

from datetime import UTC, datetime
from functools import cache, partial

from . import annotations, fields, timeouts
from .client import Client, keep, recall, remembered
from .fields import Json, Row
from .pace import Refusal
from .rows import Attempt, under_way


def attempt(client: Client, latest: Row, number: int) -> Attempt:
    """One attempt of a run, as yet without its jobs."""
    if number == latest["attempt"]:
        return Attempt(latest)
    earlier = latest | {"attempt": number, "status": "completed"}
    record = remembered(
        client.attempt_key(earlier, "run") if number < latest["attempt"] else None,
        partial(client.record, f"actions/runs/{latest['run_id']}/attempts/{number}"),
    )
    return Attempt(fields.run(record) | {"run_id": latest["run_id"], "attempt": number})


def fill(client: Client, latest: Row, attempts: list[Attempt], *, brief: bool) -> None:
    """Fetch all but the logs. A `brief` load leaves out the annotations of what passed."""
    # LATEST keeps one job of each name, so it is only worth using to pass over earlier attempts.
    only_latest = attempts[0].run["attempt"] == latest["attempt"] > 1
    suite = cache(partial(annotations.through_graphql, client, latest, only_latest=only_latest))
    annotated = [a for a in attempts if not brief or a.run["state"] not in ("passed", "skipped")]
    stored = [recall(client.attempt_key(a.run, "annotations")) for a in annotated]
    client.together(
        *(partial(_jobs, client, attempt) for attempt in attempts),
        partial(_artifacts, client, latest, attempts),
        *([suite] if None in stored else []),
    )
    for attempt, known in zip(annotated, stored, strict=True):
        annotations.fill(client, attempt, known or {}, suite, brief=brief)
        timeouts.infer(client, attempt)


def _jobs(client: Client, attempt: Attempt) -> None:
    run = attempt.run
    key = client.attempt_key(run, "jobs")
    stored = recall(key)
    records: list[Json] = stored or []
    try:
        if stored is None:
            # If a later page fails, the jobs of the earlier ones are kept.
            records += client.pages(
                f"actions/runs/{run['run_id']}/attempts/{run['attempt']}/jobs", "jobs"
            )
            if all(job.get("status") == "completed" for job in records):
                keep(key, records)
        run["all_jobs"] = True
    except Refusal as refusal:
        attempt.missing["Jobs", str(refusal)] = 0
    attempt.jobs = [job for job in map(fields.job, records) if job["github_id"]]


def _artifacts(client: Client, latest: Row, attempts: list[Attempt]) -> None:
    now = datetime.now(UTC)

    def lapsed(artifact: Row) -> bool:
        return bool((artifact["expires_at"] or now) < now)

    def fetch() -> list[Json]:
        """What GitHub says now outranks the date, which then counts only as the cache ages."""
        listed = client.pages(f"actions/runs/{latest['run_id']}/artifacts", "artifacts")
        return [a | {"expires_at": None} if lapsed(fields.artifact(a)) else a for a in listed]

    last = attempts[-1]
    # The list is the whole run's, so it includes the artifacts of later attempts.
    end = None if last.run is latest else last.run["ended_at"]
    try:
        for row in map(fields.artifact, remembered(client.attempt_key(latest, "artifacts"), fetch)):
            row["expired"] |= lapsed(row)
            if not end or (row["created_at"] or end) <= end:
                under_way(attempts, row["created_at"]).artifacts.append(row)
    except Refusal as refusal:
        last.missing["Artifacts", str(refusal)] = 0
