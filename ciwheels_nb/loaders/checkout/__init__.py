"""A repository's checkout, as the wheels that its release workflow will build."""

import os
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ...domain import words
from ...domain.cibuildwheel import Doubt
from ...domain.errors import CiwheelsError
from ...domain.tables import Tables
from .. import files
from ..source import Source
from ..workflow.declared import refusing
from . import events, release, repository, rows
from .project import Repository
from .repository import Files
from .run import Run
from .shell import says
from .steps import ON_PYPI


class NoWheelsError(CiwheelsError):
    """No workflow of a checkout builds compiled wheels."""


def read(
    folder: str | os.PathLike[str],
    *,
    workflow: str | None = None,
    cibuildwheel: str | None = None,
    revision: str | None = None,
) -> Tables:
    """The `declared`, `planned` and `doubts` tables of a release. Nothing of the project is run.

    `workflow` is the name of a file, `cibuildwheel` a version that overrides every pin, and
    `revision` a revision of git's to read in place of the working tree.
    """
    root, shown = files.expanded(folder), files.shown(folder)
    paths, found = repository.at_revision(root, revision) if revision else repository.on_disk(root)
    checkout = Repository(found)
    sources = [s for path in paths if path.endswith((".yml", ".yaml")) and (s := found(path))]
    if not sources:
        raise NoWheelsError(
            f"{shown}: it has no {repository.WORKFLOWS}. Name the root of a repository's checkout."
        )
    wanted = PurePosixPath(workflow or "").name
    runs, faults = [], []
    for source in sources:
        asked, written = _name(source) == wanted, checkout.text(source.name)
        try:
            if asked or says("may_build", written):
                with refusing(source):
                    runs += release.as_a_release(checkout, source, cibuildwheel, asked)
        except CiwheelsError as error:
            if asked or (not wanted and says("tool", written)):
                faults.append(error)
    runs.sort(key=release.rank, reverse=True)
    chosen = [run for run in runs if _name(run.source) == wanted] if wanted else release.parts(runs)
    # A workflow that cannot be read may be the release's, unless another surely is.
    if faults and not (chosen and chosen[0].reach == ON_PYPI):
        raise faults[0]
    if not chosen:
        known = words.listing([_name(run.source) for run in runs] or map(_name, sources), 12)
        if workflow:
            raise CiwheelsError(
                f"{shown}: no workflow named {workflow} builds wheels. Choose among {known}."
            )
        raise NoWheelsError(
            f"{shown}: no workflow builds compiled wheels. It has {known}. "
            "A plan needs one that runs cibuildwheel or maturin."
        )
    others = [_name(run.source) for run in runs if run not in chosen]
    return rows.tables(chosen, [Doubt("assumed", "other-workflow", name) for name in others])


def of_run(source: Source, found: Files, run: dict[str, Any]) -> Tables | None:
    """The same tables for a run that has started, with every wheel that it builds."""
    checkout = Repository(found)
    source = replace(source, name=run["path"])
    if not says("may_build", checkout.text(source.name)):
        return None
    with refusing(source):
        started = Run(checkout, source, events.of_run(run).contexts, None)
    started.reach = 0  # a run has its wheels whether or not it publishes them
    return rows.tables([started], []) if len(started.batches) > len(started.unread) else None


def _name(source: Source) -> str:
    return PurePosixPath(source.name).name
