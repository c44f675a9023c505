"""What a check found, and whether `[tool.ciwheels]` says that it is meant."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import polars as pl

from ...domain import tags
from ...domain.labels import PLATFORM
from ...domain.schema import AXES
from ...domain.settings import Settings
from ...domain.tables import Tables

_SCOPES = [(), ("os",), PLATFORM, (*PLATFORM, "python")]  # of an entry, the widest first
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


def without_dropped(contents: Tables, settings: Settings) -> tuple[Tables, list[str]]:
    """The contents, with no claim made for the binaries that `member` entries name; and those."""
    named = [entry["member"] for entry in settings.drop if "member" in entry]
    # A fault names a module without its Python's suffix.
    patterns = [*named, *(".*.".join(path.rsplit(".", 1)) for path in named)]
    paths = contents.members.drop_nulls("format")["path"].unique().sort()
    dropped = [path for path in paths if any(fnmatchcase(path, pattern) for pattern in patterns)]
    arches = pl.when(~pl.col("path").is_in(dropped)).then("arches")
    return contents.having(members=contents.members.with_columns(arches)), dropped


def narrowed(found: list[Finding], wheels: pl.DataFrame) -> Iterator[Finding]:
    """Each loss with an entry that allows it in no wheel that still has the thing."""
    by_name = {wheel["filename"]: wheel for wheel in wheels.to_dicts()}
    hit = {(finding.values["name"], finding.values["filename"]) for finding in found}
    for finding in found:
        name, own = finding.values["name"], by_name[finding.values["filename"]]
        spared = [wheel for filename, wheel in by_name.items() if (name, filename) not in hit]
        scopes = [{axis: own[axis] for axis in axes if own[axis]} for axes in _SCOPES]
        scope = next((s for s in scopes if not any(_matches(s, w) for w in spared)), scopes[-1])
        yield (
            finding
            if finding.allowed
            else finding._replace(entry={**(finding.entry or {}), **scope})
        )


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
    floor = {"floor": move["floor"]} if move["move"] == "narrowed" else {}
    if floor and set(move["extent"]) <= {"os", "libc"}:  # which the floor names already
        return floor
    # A null that only follows from another axis, as Windows' libc does, goes without saying.
    implied = ("libc", "arch", "accelerator_version")
    axes = [axis for axis in move["extent"] or ["os"] if axis in AXES]
    return {
        axis: move[axis] or "none" for axis in axes if move[axis] or axis not in implied
    } | floor
