"""What a check found, and whether `[tool.ciwheels]` says that it is meant."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import polars as pl

from ...domain import tags
from ...domain.schema import AXES
from ...domain.settings import Settings
from ...domain.tables import Tables

Row = dict[str, Any]
Entry = Mapping[str, str]  # of `drop`


class Finding(NamedTuple):
    code: str  # a key of views/check.toml
    values: Row
    entry: Entry | None = None  # that would allow it, or that does
    allowed: bool = False


def loss(code: str, kind: str, names: list[str], where: Row, settings: Settings) -> Finding:
    """The loss of a `kind` of thing, such as a gpu. It goes by any of its `names`."""
    values = {"name": names[0], "filename": where.get("filename", "")}
    spellings = {name.lower() for name in names}
    for entry in settings.drop:
        if entry.get(kind, "").lower() in spellings and _matches(entry, where):
            return Finding(code, values, entry, allowed=True)
    return Finding(code, values, {kind: names[-1]})


def without_dropped(contents: Tables, settings: Settings) -> Tables:
    """The contents, with no claim made for the binaries that a `member` entry names."""
    patterns = [entry["member"] for entry in settings.drop if "member" in entry]
    paths = contents.members.drop_nulls("format")["path"].unique()
    dropped = [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]
    arches = pl.when(~pl.col("path").is_in(dropped)).then("arches")
    return contents.having(members=contents.members.with_columns(arches))


def allowing(move: Row, settings: Settings) -> Entry | None:
    """The entry that allows a cell to be lost or narrowed."""
    for entry in settings.drop:
        of_cells = entry.keys() <= {*AXES, "floor"}
        if of_cells and _matches(entry, move) and _within(move, entry.get("floor")):
            return entry
    return None


def _matches(entry: Entry, axes: Row) -> bool:
    """`none` stands for an axis with no value."""
    return all(
        value.lower() == (axes.get(key) or "none").lower()
        or (key == "accelerator_version" and value == axes.get("accelerator_full_version"))
        for key, value in entry.items()
        if key in AXES
    )


def _within(move: Row, allowed: str | None) -> bool:
    """An intended floor excuses a rise to it, and neither a higher one nor a missing wheel."""
    if allowed is None or move["floor"] is None:
        return allowed is None
    (system, most), (its_system, number) = map(tags.parse_floor, (allowed, move["floor"]))
    return system == its_system and number <= most


def entries_for(moves: list[Row]) -> list[Entry]:
    """The fewest entries that allow these moves, and no loss of a cell that stayed."""
    widest_first = sorted(moves, key=lambda move: len(move["extent"]))
    entries: list[Entry] = []
    for move in widest_first:
        if not allowing(move, Settings(drop=tuple(entries))):
            entries.append(_entry_for(move))
    return entries


def _entry_for(move: Row) -> Entry:
    if move["move"] == "narrowed":
        return {"floor": move["floor"]}
    # A null that only follows from another axis, as Windows' libc does, goes without saying.
    implied = ("libc", "arch", "accelerator_version")
    axes = [axis for axis in move["extent"] or ["os"] if axis in AXES]
    return {axis: move[axis] or "none" for axis in axes if move[axis] or axis not in implied}
