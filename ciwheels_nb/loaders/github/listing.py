"""Which runs a workflow's or a pull request's URL stands for."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from . import fields
from .client import Client
from .fields import Row

SEARCH_CAP = 1000  # GitHub ends a filtered list here


def runs(client: Client, workflow: object = "", **filters: object) -> Iterator[Row]:
    """Newest first, and past the cap."""
    path = f"actions/workflows/{quote(str(workflow), safe='')}/runs" if workflow else "actions/runs"
    seen: set[int] = set()
    while True:
        listed, before = 0, len(seen)
        for run in map(fields.live_run, client.pages(path, "workflow_runs", **filters)):
            listed += 1
            # A run that starts meanwhile pushes others on to the next page.
            if run["run_id"] and run["run_id"] not in seen:
                seen.add(run["run_id"])
                yield run
        if listed < SEARCH_CAP or len(seen) == before or not filters.keys() - {"per_page"}:
            return
        filters["created"] = f"<={run['created']}"


def at_commit(client: Client, sha: object, workflow: object = "") -> list[Row]:
    """The search is cut off, since a server that ignores the filter would list every run."""
    listed = islice(runs(client, workflow, head_sha=sha), SEARCH_CAP)
    return [run for run in listed if run["sha"] == sha]


def bases(client: Client, pull: Row, run: Row) -> list[Row]:
    """What a red run of a pull request is judged against.

    That is the run of the base commit. GitHub reports where the base is now, so if that run is
    missing or came later, the one before on the base branch is added. A push is judged against
    the run before it on its own branch too.

    None of this is cached: GitHub's search for runs lags, and the base's run may be re-run.
    """
    pushes = [
        r for r in at_commit(client, pull["base_sha"], run["workflow_id"]) if not r["proposed"]
    ]
    found = sorted(pushes, key=lambda base: base["branch"] != pull["base_branch"])[:1]
    if not found or not _before(found[0], run):
        found += _previous(client, run, pull["base_branch"])
    if not run["proposed"]:
        found += _previous(client, run, run["branch"])
    return found


def _previous(client: Client, run: Row, branch: object) -> list[Row]:
    until = f"<={run['created']}"
    listed = runs(client, run["workflow_id"], branch=branch, created=until, per_page=30)
    for other in islice(listed, 90):
        # The filter also matches pull requests from a fork's branch of the same name.
        if not other["proposed"] and other["branch"] == branch and _before(other, run):
            return [other]
    return []


def _before(one: Row, other: Row) -> bool:
    return (str(one["created"]), one["run_id"]) < (str(other["created"]), other["run_id"])
