"""A workflow file to the rows of `declared`."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from ...domain import limits, words
from ..expression.values import InvalidError, plain, text
from ..source import Source
from . import document
from .axes import axes_of
from .jobs import Job, Spec, jobs_of


def declared_rows(
    source: Source, fetch: Callable[[str], Source | None] | None
) -> list[dict[str, Any]]:
    with refusing(source):
        workflow = document.read(source)
        return rows_of(source, workflow, jobs_of(workflow, fetch or partial(_beside, source)))


@contextmanager
def refusing(source: Source) -> Iterator[None]:
    """Turn what GitHub would refuse into an error that names the file."""
    try:
        yield
    except InvalidError as error:
        raise source.error(
            f"{error}. Correct it, or load the whole file as it is in .github/workflows."
        ) from None


def rows_of(source: Source, workflow: Spec, jobs: list[Job]) -> list[dict[str, Any]]:
    rows = list(map(_row, jobs))
    file = source.path.name if source.path else PurePosixPath(source.name).name
    shared = {
        "workflow": words.shorten(text(workflow.get("name")), limits.LINE_CHARACTERS) or None,
        "workflow_file": file if file.lower().endswith((".yml", ".yaml")) else None,
        "digest": hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16],
    }
    return [
        {"declared_key": key, **shared, **row, **axes}
        for key, (row, axes) in enumerate(zip(rows, axes_of(jobs), strict=True))
    ]


def _row(job: Job) -> dict[str, Any]:
    return {
        "job_id": job.ids[0],
        "job": job.name,
        "pattern": job.pattern if job.pattern != job.name else None,
        "config_id": job.config_id,
        "values": json.dumps(plain(job.values), ensure_ascii=False),
        "dynamic": job.dynamic,
        "assumed": job.assumed,
        "caveat": job.caveat,
        "needs": job.needs,
        "calls": job.calls,
        "runner": job.runner or None,
        "uploads": job.uploads,
    }


def _beside(source: Source, path: str) -> Source | None:
    """GitHub keeps all workflows in one folder, so nothing outside the file's own is read."""
    if source.path is None:
        return None
    folder = source.path.resolve().parent
    found = folder / PurePosixPath(path).name
    # Unlike Path's, these tests do not raise on a name that is too long.
    readable = os.path.isfile(found) and os.access(found, os.R_OK)  # noqa: PTH113
    inside = readable and found.resolve().parent == folder
    return Source(str(found), found) if inside else None
