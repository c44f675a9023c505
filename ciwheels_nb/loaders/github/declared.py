"""The workflow file that a run ran, and the local workflows that it calls."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlencode

import polars as pl

from ...domain import limits
from ...domain.errors import CiwheelsError
from .. import cache, workflow
from ..source import Source
from . import fields
from .client import Client
from .fields import Json
from .pace import Refusal

_RAW = {"Accept": "application/vnd.github.raw+json"}
_LOCAL = re.compile(r"\.github/workflows/[^/]+\.ya?ml")


def load(client: Client, run: Json) -> pl.DataFrame | None:
    """The `declared` rows. None for a workflow that GitHub makes up, or whose commit is unknown."""
    if not (found := _workflow(client, run)):
        return None
    row, declared = fields.run(run), workflow.read(found[0], fetch=found[1].source).declared
    known = ("repo", "sha", "workflow_file")
    return declared.with_columns(pl.lit(row[name], pl.String).alias(name) for name in known)


def time_limits(client: Client, run: Json) -> list[tuple[str, float]]:
    """`workflow.time_limits` of the run's file. Nothing, if that cannot be read."""
    with suppress(CiwheelsError):
        if found := _workflow(client, run):
            return workflow.time_limits(found[0], found[1].source)
    return []


def _workflow(client: Client, run: Json) -> "tuple[Source, _Files] | None":
    path, commit = fields.workflow_path(run), _commit(run)
    if not commit or not _LOCAL.fullmatch(path):
        return None

    files = _Files(client, run, commit)
    # The run lists what it called, so these need not wait for one another.
    files.prefetch(list(dict.fromkeys([path, *_called(run)])))
    if not (source := files.source(path)):
        raise Refusal(
            f"GitHub has no {path} at commit {commit[:7]}. Load the file beside this run."
        )
    return source, files


class _Files:
    """A repository's files at one commit, through the cache."""

    def __init__(self, client: Client, run: Json, commit: str) -> None:
        self._client, self._run, self._commit = client, run, commit
        self._texts: dict[str, bytes | None] = {}  # None for a file that is not there

    def source(self, path: str) -> Source | None:
        if not self._is_known(path):
            self._through_rest(path)
        text = self._texts[path]
        return None if text is None else Source(path.rpartition("/")[2], text)

    def prefetch(self, paths: list[str]) -> None:
        if len(unknown := [path for path in paths if not self._is_known(path)]) > 1:
            with suppress(Refusal):
                self._through_graphql(unknown)
        self._client.together(*(partial(self.source, path) for path in paths))

    def _is_known(self, path: str) -> bool:
        if path not in self._texts and (text := cache.read(self._key(path))):
            self._texts[path] = text
        return path in self._texts

    def _through_graphql(self, paths: list[str]) -> None:
        """One request for all. What it leaves out, or cuts short, is left to REST."""
        owner, name = self._client.repo.split("/")
        wanted = {f"f{n}": f"{self._commit}:{path}" for n, path in enumerate(paths)}
        data = self._client.graphql(query(wanted), owner=owner, name=name, **wanted)
        for alias, path in zip(wanted, paths, strict=True):
            text = fields.at(data, "repository", alias, "text")
            if isinstance(text, str) and not fields.at(data, "repository", alias, "isTruncated"):
                self._keep(path, text.encode(errors="replace"))

    def _through_rest(self, path: str) -> None:
        url = f"contents/{quote(path)}?{urlencode({'ref': self._commit})}"
        try:
            self._keep(path, self._client.content(url, limits.WORKFLOW_BYTES, headers=_RAW))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            self._keep(path, None)

    def _keep(self, path: str, text: bytes | None) -> None:
        self._texts[path] = text
        # A 404 may only mean that the token lacks a permission, and other text may be a proxy's.
        if text and workflow.recognises(Source(path, text)):
            cache.write(self._key(path), text)

    def _key(self, path: str) -> str:
        return self._client.key(self._run, f"file {self._commit} {path}")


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


def _called(run: Json) -> dict[str, Json]:
    """The workflows of its own repository that the run called, by path."""
    home = f"{fields.at(run, 'repository', 'full_name')}/"
    called = fields.objects(run.get("referenced_workflows"))
    paths = ((fields.workflow_path(each).removeprefix(home), each) for each in called)
    return {path: each for path, each in paths if _LOCAL.fullmatch(path)}


def _commit(run: Json) -> str | None:
    """A pull request runs the workflow as merged, which only the workflows that it calls reveal."""
    for called in _called(run).values():
        if str(called.get("ref")).startswith("refs/pull/"):
            return fields.text(called.get("sha"))
    # `pull_request_target` runs the base's workflow, not that of the commit which it names.
    return None if run.get("event") == "pull_request_target" else fields.text(run.get("head_sha"))
