"""Jobs' annotations: a hundred jobs a request through GraphQL, or else one through REST."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from . import fields
from .client import MOST_PAGES, Client, keep, remembered
from .fields import Row
from .pace import Refusal
from .rows import Attempt

QUERY = """
query($suite: ID!, $after: String, $size: Int = 100) {
  node(id: $suite) {
    ... on CheckSuite {
      checkRuns(first: $size, after: $after, filterBy: {checkType: LATEST}) {
        pageInfo { hasNextPage endCursor }
        nodes {
          databaseId
          annotations(first: 50) {
            pageInfo { hasNextPage }
            nodes { annotationLevel title message path location { start { line } } }
          }
        }
      }
    }
  }
}
"""
QUERY_ALL_ATTEMPTS = QUERY.replace("LATEST", "ALL")

# How many jobs of an attempt may have their annotations fetched one by one: in a full load, and in
# a brief one. An address has 60 requests an hour without a token.
_WITH_TOKEN, _WITHOUT_TOKEN = (300, 20), (40, 10)

ByJob = dict[str, list[Row]]  # by the job's id, which the cache's JSON makes a string


def fill(
    client: Client, attempt: Attempt, known: ByJob, suite: Callable[[], ByJob], *, brief: bool
) -> None:
    """Give each job its `annotations`, or None. `known` are cached, and `suite` asks GraphQL."""
    key = client.attempt_key(attempt.run, "annotations")
    states = ("failed", "cancelled") if brief else ("failed", "cancelled", "passed")
    relevant = [job for job in attempt.jobs if job["state"] in states]

    def unknown() -> list[Row]:
        return [job for job in relevant if str(job["github_id"]) not in known]

    if unknown():
        finished = {str(job["github_id"]) for job in attempt.jobs if job["status"] == "completed"}
        known |= {job: found for job, found in suite().items() if job in finished}
    if len(unknown()) > 5 and not brief:
        with suppress(Refusal):
            known |= remembered(key and f"{key} silent", partial(_silent_jobs, client, attempt.run))
    in_full, in_brief = _WITH_TOKEN if client.server.token else _WITHOUT_TOKEN
    failed = sum(job["state"] == "failed" for job in unknown())
    allowed = sorted(unknown(), key=_urgency)[: in_brief if brief else max(in_full, failed)]
    refusal = _through_rest(client, allowed, key, known)
    if left := unknown():
        saving = (
            f"they take a request each without a token. To get them all, {client.server.sign_in}."
        )
        failing = (
            "GitHub's GraphQL API did not give them. Load the run's own URL, or try again later."
        )
        why = refusal or (failing if client.server.token else saving)
        attempt.missing["Annotations", str(why)] = len(left)
    elif attempt.run.get("all_jobs"):
        keep(key, known)
    for job in attempt.jobs:
        job["annotations"] = known.get(str(job["github_id"]))


def _urgency(job: Row) -> tuple[bool, bool, bool, float]:
    """Failed jobs first; then cancelled ones, the longest first, as one may have timed out."""
    state = job["state"]
    return state != "failed", state != "cancelled", not job["failed_step"], -(job["seconds"] or 0)


def through_graphql(client: Client, run: Row, *, only_latest: bool) -> ByJob:
    """As many as GraphQL gives. A job that it leaves out, or gives in part, is absent."""
    found: ByJob = {}
    suite, after = run["suite_node_id"], None
    query = QUERY if only_latest else QUERY_ALL_ATTEMPTS
    for _ in range(MOST_PAGES if suite else 0):
        size = client.page_sizes["graphql"]
        try:
            data = client.graphql(query, suite=suite, after=after, size=size)
        except Refusal as refusal:
            if client.shrink_pages("graphql", size, refusal):
                continue
            data = None
        if not data:  # so that every other run of a history does not try in vain
            client.graphql_works = False
        page = fields.at(data, "node.checkRuns")
        for job in fields.objects(fields.at(page, "nodes")):
            nodes = fields.at(job, "annotations.nodes")
            more = fields.at(job, "annotations.pageInfo.hasNextPage")
            if nodes == fields.objects(nodes) and not more:
                found[str(job.get("databaseId"))] = list(map(fields.annotation, nodes))
        previous, after = after, fields.at(page, "pageInfo.endCursor")
        if not fields.at(page, "pageInfo.hasNextPage") or after == previous:
            break
    return found


def _through_rest(client: Client, jobs: list[Row], key: str | None, found: ByJob) -> Refusal | None:
    """Add those of `jobs` to `found`, in their order, until GitHub refuses."""
    refusals: list[Refusal] = []

    def fetch(job: Row) -> None:
        if any(refusal.is_about_access for refusal in refusals):
            return
        job_id = str(job["github_id"])
        listed = map(fields.annotation, client.pages(f"check-runs/{job_id}/annotations"))
        try:
            found[job_id] = remembered(key and f"{key} {job_id}", partial(list, listed))
        except Refusal as refusal:
            refusals.append(refusal)

    list(client.each(fetch, jobs))
    return next(iter(refusals), None)


def _silent_jobs(client: Client, run: Row) -> ByJob:
    """The jobs that have no annotations, and so need no request."""
    checks = client.pages(f"check-suites/{run['suite_id']}/check-runs", "check_runs", filter="all")
    return {str(c.get("id")): [] for c in checks if fields.at(c, "output.annotations_count") == 0}
