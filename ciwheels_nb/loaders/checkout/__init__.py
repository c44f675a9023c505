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
from .steps import ON_PYPI, RELEASED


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
    return rows.tables(*_release(folder, workflow, cibuildwheel, revision))


def with_base(
    folder: str | os.PathLike[str], base: str, *, workflow: str | None, cibuildwheel: str | None
) -> tuple[Tables, Tables]:
    """The tables of the working tree, which may have lost its release, and those of `base`."""
    before, passed_over = _release(folder, workflow, None, base)
    earlier = rows.tables(before, passed_over)
    try:
        now, doubts = _release(folder, workflow, cibuildwheel, None)
    except NoWheelsError:
        now, doubts = [], []
    if now and release.standing(now[0]) < release.standing(before[0]):
        name = _name(now[0].source)
        if release.standing(now[0]) and Doubt("assumed", "other-workflow", name) not in passed_over:
            doubts.append(Doubt("unknown", "stand-in", name))
        else:
            now = []
    if now:
        return rows.tables(now, doubts), earlier
    gone = {"declared_key": 0, "kind": "assumed", "code": "no-release", "detail": base}
    return Tables.of(doubts=[gone]).having(declared=earlier.declared), earlier


def _release(
    folder: str | os.PathLike[str],
    workflow: str | None,
    cibuildwheel: str | None,
    revision: str | None,
) -> tuple[list[Run], list[Doubt]]:
    """The runs that make a release, and the doubts about that choice."""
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
    read = {path for run in runs for path in run.scope.paths}
    idle = [s for s in sources if s.name not in read and says("tool", checkout.text(s.name))]
    if not chosen:
        known = words.listing([_name(run.source) for run in runs] or map(_name, sources), 12)
        if workflow:
            raise NoWheelsError(
                f"{shown}: no workflow named {workflow} builds wheels. Choose among {known}."
            )
        if idle:
            raise NoWheelsError(
                f"{shown}: no workflow builds compiled wheels for a release. Check the `on`, `if` "
                f"and `needs` that lead to the build in {words.listing(map(_name, idle))}."
            )
        raise NoWheelsError(
            f"{shown}: no workflow builds compiled wheels. It has {known}. "
            "A plan needs one that runs cibuildwheel or maturin."
        )
    others = [_name(run.source) for run in runs if run not in chosen]
    doubts = [Doubt("assumed", "other-workflow", name) for name in others]
    best = chosen[0]
    is_off = any(says("to_pypi", checkout.text(source.name)) for source in idle)
    if not wanted and (is_off or not best.may_release) and release.standing(best) < RELEASED:
        doubts.append(Doubt("unknown", "stand-in", _name(best.source)))
    return chosen, doubts


def of_run(source: Source, found: Files, run: dict[str, Any]) -> Tables | None:
    """The same tables for a run that has started, with every wheel that it builds."""
    checkout = Repository(found, is_remote=True)
    source = replace(source, name=run["path"])
    if not says("may_build", checkout.text(source.name)):
        return None
    with refusing(source):
        started = Run(checkout, source, events.of_run(run).contexts, None)
    started.reach = 0  # a run has its wheels whether or not it publishes them
    return rows.tables([started], []) if len(started.batches) > len(started.unread) else None


def _name(source: Source) -> str:
    return PurePosixPath(source.name).name
