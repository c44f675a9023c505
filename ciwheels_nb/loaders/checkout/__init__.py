"""A repository's checkout, as the wheels that its release workflow will build."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ...domain import words
from ...domain.axes import parse_axes
from ...domain.cibuildwheel import Doubt
from ...domain.errors import CiwheelsError
from ...domain.tables import Tables
from .. import files
from ..expression.values import Open
from ..source import Source
from ..workflow import document
from ..workflow.declared import refusing, rows_of
from . import events, repository
from .project import Repository, at
from .repository import Files
from .run import Run
from .shell import UNKNOWN, says
from .steps import ON_PYPI
from .tools import Batch

_BUILD = ("accelerator", "accelerator_version", "accelerator_full_version", "torch")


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
    runs, faults = [], []
    for source in sources:
        try:
            if says("may_build", checkout.text(source.name)) or _name(source) == workflow:
                runs += _as_a_release(checkout, source, cibuildwheel, _name(source) == workflow)
        except CiwheelsError as error:
            if says("tool", checkout.text(source.name)) or _name(source) == workflow:
                faults.append(error)
    runs.sort(key=_rank, reverse=True)
    named = [run for run in runs if _name(run.source) == PurePosixPath(workflow or "").name]
    chosen = named if workflow else _release(runs)
    if faults and not named and (workflow or not chosen or chosen[0].reach < ON_PYPI):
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
    return _tables(chosen, [Doubt("assumed", "other-workflow", name) for name in others])


def of_run(source: Source, found: Files, run: dict[str, Any]) -> Tables | None:
    """The same tables for a run that has started, with every wheel that it builds."""
    checkout = Repository(found)
    source = replace(source, name=run["path"])
    if not says("may_build", checkout.text(source.name)):
        return None
    name, branch = run["event"], run["branch"] or ""
    ref = None
    # GitHub does not say whether a run's `head_branch` is a tag.
    if name == "release" or re.fullmatch(r"v?\d+(\.\d+)+([a-w]+\d*)?", branch):
        ref = f"refs/tags/{branch}"
    elif str(name).startswith("pull_request"):
        ref = "refs/pull/0/merge"
    elif not re.search(r"\d", branch):
        ref = f"refs/heads/{branch}"
    given: Any = Open(frozenset({"inputs"})) if name == "workflow_dispatch" else {}
    with refusing(source):
        started = Run(checkout, source, events.contexts(name, ref, run["repo"], given, {}), None)
        started.reach = 0
        return _tables([started], []) if len(started.batches) > len(started.unread) else None


def _name(source: Source) -> str:
    return PurePosixPath(source.name).name


def _as_a_release(checkout: Repository, source: Source, pin: str | None, asked: bool) -> list[Run]:
    """The workflow under the event that takes its wheels furthest, if it builds any."""
    runs = []
    with refusing(source):
        workflow = document.read(source)
        on = events.triggers(workflow)
        for contexts in events.of_a_release(workflow, checkout.text(source.name)):
            github = contexts["github"]
            name = github["event_name"]
            if name == "workflow_call" and not asked:
                continue
            run = Run(checkout, source, contexts, pin)
            if (ticked := events.inputs(on.get(name), ticked=True)) != contexts["inputs"]:
                repo = github.get("repository")
                other = Run(
                    checkout, source, events.contexts(name, github["ref"], repo, ticked, on), pin
                )
                differ = _identifiers(run) and _identifiers(run) != _identifiers(other)
                run = max(run, other, key=_rank)
                for batch in _kept(run)[:1] if differ else []:
                    batch.unknown("inputs", words.listing(ticked))
            run.tagged = name == "release" or (
                github.get("ref_type") == "tag" and bool(at(on, name, "tags"))
            )
            if len(run.batches) > len(run.unread) or any(
                says("remote_builds", b.doubts[0].detail) for b in run.unread
            ):
                runs.append(run)
                if run.reach == ON_PYPI:
                    break
    return sorted(runs, key=lambda run: _rank(run)[:2], reverse=True)[:1]


def _kept(run: Run) -> list[Batch]:
    """The batches that get as far as any does."""
    return [batch for batch in run.batches if batch.reach >= run.reach or batch in run.unread]


def _identifiers(run: Run) -> set[str]:
    return {wheel["identifier"] for batch in _kept(run) for wheel in batch.wheels}


def _rank(run: Run) -> tuple[int, ...]:
    """Higher for a likelier release."""
    return run.reach == ON_PYPI, run.reach > 0, run.tagged, len(_identifiers(run))


def _release(runs: list[Run]) -> list[Run]:
    """The best of the ranked runs, and any as good that has another part of the release."""
    chosen: list[Run] = []
    taken: set[str] = set()
    for run in runs:
        own = _identifiers(run)
        adds = own.isdisjoint(taken) and (bool(own) or run.reach > 1)
        if not chosen or (_rank(run)[:3] == _rank(runs[0])[:3] and run.reach and adds):
            chosen.append(run)
            taken |= own
    return chosen


def _tables(runs: list[Run], general: list[Doubt]) -> Tables:
    declared: list[dict[str, Any]] = []
    planned: dict[Any, dict[str, Any]] = {}
    doubts = [(0, doubt) for doubt in general]
    for run in runs:
        kept = set(_kept(run))
        with refusing(run.source):
            rows = rows_of(run.source, run.workflow, run.started)
        for job, row in zip(run.started, rows, strict=True):
            key = len(declared)
            declared.append(row | {"declared_key": key})
            batches = job.batches
            of_the_job = {
                axis: row[axis]
                for axis in (
                    *_BUILD,
                    "variant",
                )
            } | {"declared_key": key}
            for batch in filter(kept.__contains__, batches):
                doubts += [(key, doubt) for doubt in batch.doubts]
                planned |= {
                    (key, w["project"], w["identifier"]): w | of_the_job for w in batch.wheels
                }
            if kept.isdisjoint(batches) and any(batch.wheels for batch in batches):
                doubts.append((key, Doubt("assumed", "unpublished", job.ids[-1])))
    wheels = list(planned.values())
    # Jobs are told apart by whatever they are given, but a variant tells apart only equal wheels.
    cells = [tuple(wheel[name] for name in ("project", "identifier", *_BUILD)) for wheel in wheels]
    counts = Counter(cells)
    named = parse_axes(wheel["identifier"] for wheel in wheels).select(
        "python", "implementation", "os", "libc", "arch"
    )
    for wheel, cell, axes in zip(wheels, cells, named.to_dicts(), strict=True):
        wheel |= axes | ({} if counts[cell] > 1 else {"variant": None})
    return Tables.of(
        declared=declared,
        planned=wheels,
        doubts=[
            {
                "declared_key": key,
                "kind": kind,
                "code": code,
                "detail": detail.replace(UNKNOWN, "*"),
            }
            for key, (kind, code, detail) in dict.fromkeys(doubts)
        ],
    )
