"""Holes: the cells that a grid lacks, though the cells around them say that it should not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from ...domain.schema import AXES, KEY, Schema
from ...domain.words import natural
from .cells import facts

Cell = dict[str, Any]
Line = dict[str, Cell]  # cells that differ in one axis only, by its value

_FOUND: Schema = {"subject": KEY, **AXES, "state": pl.String, "reason": pl.String}
_SPARSE = 0.25  # a grid with more gaps than this for each cell was meant to have them
_COMMON_ARCHES = (None, "x86_64", "aarch64", "arm64")


def holes(rows: pl.DataFrame) -> pl.DataFrame:
    """A fact for each hole among these facts."""
    return _search(rows, _holes)


def unlisted(rows: pl.DataFrame) -> pl.DataFrame:
    """The rest of a mostly listed grid, for a source that leaves out jobs that pass silently."""
    return _search(rows, _unlisted)


def _search(rows: pl.DataFrame, find: Callable[[list[Cell]], Iterator[Cell]]) -> pl.DataFrame:
    """A workflow's runs repeat one matrix, so each set of cells is searched once."""
    sets = rows.group_by("subject").agg(cells=pl.struct("cell", "floor").hash().unique().sum())
    twins = sets.select(twin="subject", subject=pl.min("subject").over("cells"))
    first = rows.filter(pl.col("subject").is_in(twins["subject"].unique().implode()))
    cells = first.select("subject", *AXES, "floor", "source").unique().sort(pl.all()).to_dicts()
    found = pl.DataFrame(list(find(cells)), _FOUND).unique(["subject", *AXES], keep="first")
    return facts(found.join(twins, on="subject").with_columns(subject="twin"), source="hole")


def _holes(cells: list[Cell]) -> Iterator[Cell]:
    for lines in _grids(cells, "python"):
        yield from (*_between(lines, "python", "Python"), *_newest(lines), *_floors(lines))
    for lines in _grids(cells, "accelerator_version"):
        yield from _between(lines, "accelerator_version", "version")


def _unlisted(cells: list[Cell]) -> Iterator[Cell]:
    reason = "Not listed: its job passed without a message, or there is no such job."
    for lines in _grids(cells, "python"):
        pythons = _values(lines)
        if 2 * sum(map(len, lines)) > len(lines) * len(pythons):
            yield from (
                next(iter(line.values())) | {"python": python, "state": "unknown", "reason": reason}
                for line in lines
                for python in pythons
                if python not in line
            )


def _grids(cells: list[Cell], axis: str) -> list[list[Line]]:
    """The lines along `axis`, grouped with those that can be expected to have the same values.

    Python 2, free-threaded Python and PyPy go their own ways, and each torch has its own CUDAs.
    """
    others = [a for a in AXES if a not in (axis, "accelerator_full_version")]
    grids: dict[object, dict[object, Line]] = defaultdict(lambda: defaultdict(dict))
    for cell in cells:
        if value := cell[axis]:
            kind = [cell["accelerator"], cell["torch"]]
            if axis == "python":
                kind = [cell["implementation"], value[0], value.endswith("t")]
            grids[cell["subject"], *kind][tuple(map(cell.get, others))][value] = cell
    return [list(lines.values()) for lines in grids.values()]


def _values(lines: list[Line]) -> list[str]:
    return sorted({value for line in lines for value in line}, key=natural)


def _between(lines: list[Line], axis: str, noun: str) -> Iterator[Cell]:
    """A value that a line skips, and most others have. A line may begin late or end early."""
    values = _values(lines)
    spans = [[n for n, value in enumerate(values) if value in line] for line in lines]
    gaps = [
        [value for value in values[span[0] : span[-1]] if value not in line]
        for line, span in zip(lines, spans, strict=True)
    ]
    lacking = Counter(value for skipped in gaps for value in skipped)
    if lacking.total() > _SPARSE * sum(map(len, lines)):
        return
    peers = {v: [line[v] for line in lines if v in line and len(line) > 1] for v in lacking}
    for line, skipped in zip(lines, gaps, strict=True):
        # To test only the oldest and the newest saves machine time, but to release so is a gap.
        thrifty = len(line) == 2 and next(iter(line.values()))["source"] != "wheel"
        for value in () if thrifty else skipped:
            if len(peers[value]) >= lacking[value]:
                taken = [axis] if axis == "python" else [axis, "accelerator_full_version"]
                yield (
                    next(iter(line.values()))
                    | {a: peers[value][0][a] for a in taken}
                    | {
                        "state": "missing",
                        "reason": f"A hole: an older and a newer {noun} are both covered here.",
                    }
                )


def _newest(lines: list[Line]) -> Iterator[Cell]:
    """One common platform that alone stops short of the newest Python."""
    values = _values(lines)
    short = [line for line in lines if values[-1] not in line]
    if len(lines) < 4 or len(values) < 3 or len(short) != 1 or len(short[0]) < len(values) - 1:
        return
    cell = short[0][values[-2]]
    special = cell["torch"] or cell["accelerator_version"] or cell["libc"] == "musl"
    common = cell["arch"] in _COMMON_ARCHES and cell["implementation"] == "cpython"
    if common and not special and not values[-1].endswith("t"):
        reason = "A hole: every other platform has this Python."
        yield cell | {"python": values[-1], "state": "missing", "reason": reason}


def _floors(lines: list[Line]) -> Iterator[Cell]:
    """A wheel that needs a newer system than the Pythons on both sides of it do."""
    for line in lines:
        cells = [line[python] for python in _values([line]) if line[python]["floor"]]
        for before, cell, after in zip(cells, cells[1:], cells[2:], strict=False):
            usual = max(before["floor"], after["floor"], key=natural)
            if natural(cell["floor"]) > natural(usual):
                reason = f"A hole: it needs {cell['floor']}, and the Pythons beside it {usual}."
                yield cell | {"state": "narrowed", "reason": reason}
