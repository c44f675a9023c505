"""Jobs' annotations: a hundred jobs a request through GraphQL, or else one through REST."""

from ...domain.masking import mask
from . import fields
from .client import MOST_PAGES, Client, remembered
from .fields import Json
from .pace import Refusal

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

ByJob = dict[str, list[Json]]  # by the job's id, which is a string once it has been cached


def through_graphql(client: Client, run: Json, *, all_attempts: bool) -> ByJob:
    """As many as GraphQL gives. A job that it leaves out, or gives in part, is absent."""
    found: ByJob = {}
    suite, after = run.get("check_suite_node_id"), None
    query = QUERY_ALL_ATTEMPTS if all_attempts else QUERY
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
        page = fields.at(data, "node", "checkRuns")
        for job in fields.objects(fields.at(page, "nodes")):
            nodes = fields.at(job, "annotations", "nodes")
            more = fields.at(job, "annotations", "pageInfo", "hasNextPage")
            if nodes == fields.objects(nodes) and not more:
                found[str(job.get("databaseId"))] = [_masked(_as_rest(node)) for node in nodes]
        previous, after = after, fields.at(page, "pageInfo", "endCursor")
        if not fields.at(page, "pageInfo", "hasNextPage") or after == previous:
            break
    return found


def through_rest(client: Client, jobs: list[Json], key: str | None) -> tuple[ByJob, Refusal | None]:
    """Those of `jobs`, in their order, until GitHub refuses."""
    found: ByJob = {}
    refusals: list[Refusal] = []

    def fetch(job: Json) -> None:
        if any(refusal.status in (401, 403, 429) for refusal in refusals):
            return
        try:
            found[str(job["id"])] = remembered(
                key and f"{key} {job['id']}",
                lambda: [_masked(a) for a in client.pages(f"check-runs/{job['id']}/annotations")],
            )
        except Refusal as refusal:
            refusals.append(refusal)

    list(client.each(fetch, jobs))
    return found, next(iter(refusals), None)


def silent_jobs(client: Client, run: Json) -> ByJob:
    """The jobs that have no annotations, and so need no request."""
    path = f"check-suites/{fields.number(run.get('check_suite_id'))}/check-runs"
    checks = client.pages(path, "check_runs", filter="all")
    return {
        str(c.get("id")): [] for c in checks if fields.at(c, "output", "annotations_count") == 0
    }


def most_telling_first(jobs: list[Json]) -> list[Json]:
    """Failed jobs; then cancelled ones, the longest first, as one may have timed out."""

    def rank(job: Json) -> tuple[bool, bool, bool, float]:
        row = fields.job(job)
        failed, cancelled = row["state"] == "failed", row["state"] == "cancelled"
        return not failed, not cancelled, not row["failed_step"], -(row["seconds"] or 0)

    return sorted(jobs, key=rank)


def _masked(annotation: Json) -> Json:
    """As the cache may hold it."""
    texts = {name: mask(fields.text(annotation.get(name)) or "") for name in ("title", "message")}
    return annotation | texts | {"raw_details": None}


def _as_rest(node: Json) -> Json:
    return {
        "annotation_level": node.get("annotationLevel"),
        "start_line": fields.at(node, "location", "start", "line"),
        **{name: node.get(name) for name in ("title", "message", "path")},
    }
