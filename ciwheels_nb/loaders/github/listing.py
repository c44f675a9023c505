"""Which runs a workflow's or a pull request's URL stands for."""

from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote

from . import fields
from .client import Client
from .fields import Json

SEARCH_CAP = 1000  # GitHub ends a filtered list here


def runs(client: Client, workflow: object = "", **filters: object) -> Iterator[Json]:
    """Newest first, and past the cap."""
    path = f"actions/workflows/{quote(str(workflow), safe='')}/runs" if workflow else "actions/runs"
    seen: set[int] = set()
    while True:
        listed, before = 0, len(seen)
        for run in client.pages(path, "workflow_runs", **filters):
            listed += 1
            # A run that starts meanwhile pushes others on to the next page.
            if (run_id := fields.number(run.get("id"))) and run_id not in seen:
                seen.add(run_id)
                yield run | {"id": run_id}
        if listed < SEARCH_CAP or len(seen) == before or not filters.keys() - {"per_page"}:
            return
        filters["created"] = f"<={run.get('created_at')}"


def at_commit(client: Client, sha: object, workflow: object = "") -> list[Json]:
    """A server that ignores the filter would list every run that there has ever been."""
    listed = islice(runs(client, workflow, head_sha=sha), SEARCH_CAP)
    return [run for run in listed if run.get("head_sha") == sha]


def bases(client: Client, pull: Json, run: Json) -> list[Json]:
    """What a red run of a pull request is judged against.

    That is the run of the base commit. GitHub reports where the base is now, so if that run is
    missing or came later, the one before on the base branch is added. A push is judged against
    the run before it on its own branch too.

    None of this is cached: GitHub's search for runs lags, and the base's run may be re-run.
    """
    sha, branch = fields.at(pull, "base", "sha"), fields.at(pull, "base", "ref")
    found = [base for base in at_commit(client, sha, run.get("workflow_id")) if _pushed(base)]
    found = sorted(found, key=lambda base: base.get("head_branch") != branch)[:1]
    if not found or not _before(found[0], run):
        found += _previous(client, run, branch)
    if _pushed(run):
        found += _previous(client, run, run.get("head_branch"))
    return found


def _previous(client: Client, run: Json, branch: object) -> list[Json]:
    until = f"<={run.get('created_at')}"
    listed = runs(client, run.get("workflow_id"), branch=branch, created=until, per_page=30)
    # The filter also matches pull requests from a fork's branch of the same name.
    own = (r for r in islice(listed, 90) if _pushed(r) and r.get("head_branch") == branch)
    return list(islice((r for r in own if _before(r, run)), 1))


def _pushed(run: Json) -> bool:
    return not fields.proposed(run)


def _before(one: Json, other: Json) -> bool:
    return (str(one.get("created_at")), one["id"]) < (str(other.get("created_at")), other["id"])
