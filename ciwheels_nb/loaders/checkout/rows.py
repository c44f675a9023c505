"""Runs to the rows of `declared`, `planned` and `doubts`."""

from collections import Counter
from typing import Any

from ...domain.axes import parse_axes
from ...domain.cibuildwheel import Doubt
from ...domain.tables import Tables
from ..workflow.declared import refusing, rows_of
from .run import Run
from .shell import UNKNOWN

_BUILD = ("accelerator", "accelerator_version", "accelerator_full_version", "torch")


def tables(runs: list[Run], general: list[Doubt]) -> Tables:
    """The `general` doubts are about no one job, and go with the first."""
    declared: list[dict[str, Any]] = []
    planned: dict[Any, dict[str, Any]] = {}
    doubts = [(0, doubt) for doubt in general]
    for run in runs:
        kept = set(run.kept)
        with refusing(run.source):
            rows = rows_of(run.source, run.workflow, run.started)
        for job, row in zip(run.started, rows, strict=True):
            key = len(declared)
            declared.append(row | {"declared_key": key})
            of_the_job = {axis: row[axis] for axis in (*_BUILD, "variant")} | {"declared_key": key}
            for batch in (batch for batch in job.batches if batch in kept):
                doubts += [(key, doubt) for doubt in batch.doubts]
                for wheel in batch.wheels:
                    planned[key, wheel["project"], wheel["identifier"]] = wheel | of_the_job
            if kept.isdisjoint(job.batches) and any(batch.wheels for batch in job.batches):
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
