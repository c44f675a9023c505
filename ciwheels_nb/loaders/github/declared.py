"""The workflow file that a run ran, and the local workflows that it calls."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache as memoize
from functools import partial
from urllib.parse import quote, urlencode

import polars as pl

from ...domain import limits
from ...domain.errors import CiwheelsError
from ...domain.tables import Tables
from .. import cache, checkout, workflow
from ..checkout.repository import Files
from ..source import Source
from . import fields
from .client import Client
from .fields import Row
from .pace import Refusal

_RAW = {"Accept": "application/vnd.github.raw+json"}
_LOCAL = re.compile(r"\.github/workflows/[^/]+\.ya?ml")


def load(client: Client, run: Row) -> Tables | None:
    """The declared jobs of the run's workflow, with their wheels where those can be planned."""
    if not (found := files(client, run)):
        return None
    known = {name: pl.lit(run[name], pl.String) for name in ("repo", "sha", "workflow_file")}
    tables = None
    with suppress(CiwheelsError):  # such as a rate limit, met while asking for pyproject.toml
        tables = checkout.of_run(*found, run)
    tables = tables or workflow.read(found[0], fetch=found[1])
    return tables.having(declared=tables.declared.with_columns(**known))


def files(client: Client, run: Row) -> tuple[Source, Files] | None:
    """The run's workflow, and the other files of its commit.

    None for a workflow that GitHub makes up, or whose commit is unknown.
    """
    # `pull_request_target` runs the base's workflow, not that of the commit which it names.
    commit = None if run["event"] == "pull_request_target" else run["sha"]
    paths = {run["path"]}
    for called in run["called"]:
        path = str(called["path"]).partition("@")[0].removeprefix(f"{run['repo']}/")
        if _LOCAL.fullmatch(path):
            paths.add(path)
            # A pull request runs the workflow as merged, a commit that only this list reveals.
            if str(called["ref"]).startswith("refs/pull/"):
                commit = called["sha"]
    if not commit or not _LOCAL.fullmatch(run["path"]):
        return None
    key = client.key(run, f"file {commit} ")
    unknown = sorted(path for path in paths if not cache.read(key + path))
    texts = _through_graphql(client, commit, unknown) if len(unknown) > 1 else {}

    @memoize
    def file(path: str) -> Source | None:
        name = path.rpartition("/")[2]
        if text := cache.read(key + path):
            return Source(name, text)
        url = f"contents/{quote(path)}?{urlencode({'ref': commit})}"
        try:
            text = texts.get(path) or client.content(url, limits.WORKFLOW_BYTES, headers=_RAW)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return None  # not cached: it may only mean that the token lacks a permission
        found = Source(name, text)
        # It may be a proxy's page.
        if workflow.recognises(found) if _LOCAL.fullmatch(path) else not found.format:
            cache.write(key + path, text)
        return found

    client.together(*(partial(file, path) for path in unknown))
    if not (source := file(run["path"])):
        raise Refusal(
            f"GitHub has no {run['path']} at commit {commit[:7]}. Load the file beside this run."
        )
    return source, file


def _through_graphql(client: Client, commit: str, paths: list[str]) -> dict[str, bytes]:
    """One request for all. What it leaves out, or cuts short, is left to REST."""
    owner, name = client.repo.split("/")
    wanted = {f"f{n}": f"{commit}:{path}" for n, path in enumerate(paths)}
    texts = {}
    with suppress(Refusal):
        data = client.graphql(query(wanted), owner=owner, name=name, **wanted)
        for alias, path in zip(wanted, paths, strict=True):
            match fields.at(data, f"repository.{alias}"):
                case {"text": str(text), "isTruncated": False}:
                    texts[path] = text.encode(errors="replace")
    return texts


def query(aliases: Collection[str]) -> str:
    """The text of some files. Each alias is also a variable, which holds COMMIT:PATH."""
    variables = "".join(f", ${alias}: String!" for alias in aliases)
    files = " ".join(
        f"{alias}: object(expression: ${alias}) {{ ... on Blob {{ text isTruncated }} }}"
        for alias in aliases
    )
    return (
        f"query($owner: String!, $name: String!{variables}) "
        f"{{ repository(owner: $owner, name: $name) {{ {files} }} }}"
    )
