"""The cells that releases lost and gained, in as few sentences as say exactly who they are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..domain.labels import BUILD, cell_label, value_label
from ..domain.schema import AXES, Schema
from ..domain.words import listing, natural

Move = dict[str, Any]
_CHANGES: Schema = {
    **dict.fromkeys(["project", "version", "previous", "change", "text"], pl.String),
    "cells": pl.Int64,
    "intended": pl.Boolean,  # Requires-Python says so
    **AXES,  # each one that all its cells share
}
_MOVES = ["lost", "narrowed", "gained", "widened"]


def changes(moves: pl.DataFrame) -> pl.DataFrame:
    """A row for each sentence. Releases stay in their order, and in each the losses come first."""
    rows = []
    for text, own in sentences(moves):
        first = own[0]
        shared = {axis: first[axis] for axis in AXES if all(m[axis] == first[axis] for m in own)}
        rows.append({
            **{name: first[name] for name in ("project", "version")},
            "previous": first["before"],
            "change": "lost" if first["move"] in _MOVES[:2] else "gained",
            "text": text,
            "cells": len(own),
            "intended": first["requires_python"] is not None,
            **shared,
        })  # fmt: skip
    return pl.DataFrame(rows, _CHANGES)


def sentences(moves: pl.DataFrame) -> Iterator[tuple[str, list[Move]]]:
    """Each sentence, with the moves that it tells of."""
    ordered = moves.sort(
        pl.struct("project", "version").rle_id(),
        pl.col("requires_python").is_not_null() & (pl.col("move") == "lost"),
        pl.col("move").cast(pl.Enum(_MOVES)),
        pl.col("extent").list.len(),
        pl.all().exclude("extent"),
    )
    groups = defaultdict(list)
    for move in ordered.to_dicts():
        floor = move["floor"] if move["floor_before"] else None
        # A pure wheel's going is news of another kind than a platform's.
        how = (*move["extent"], move["os"] == "any" and "os" in move["extent"])
        groups[
            move["project"], move["version"], move["move"], floor, move["requires_python"], how
        ].append(move)
    for group in groups.values():
        yield from _by_pythons(group)


def _by_pythons(moves: list[Move]) -> Iterator[tuple[str, list[Move]]]:
    """The platforms and builds that moved for the same Pythons share a sentence."""
    extent = moves[0]["extent"]
    places = defaultdict(list)
    for move in moves:
        places[_place(move)].append(move)
    alike: dict[str, list[str]] = defaultdict(list)
    for place, own in places.items():
        alike[_pythons(own) if "python" in extent else ""].append(place)
    for pythons, names in alike.items():
        where = listing(sorted((name for name in names if name), key=natural), 8)
        own = [move for name in names for move in places[name]]
        yield _sentence(" on ".join(filter(None, [pythons, where])), own), own


def _place(move: Move) -> str:
    """'Intel macOS', 'Linux musl with CUDA 11.8': the move's extent, apart from its Python."""
    named = {axis: move[axis] for axis in move["extent"]}
    system = named.get("platform") or cell_label({a: named.get(a) for a in ("os", "libc")})
    build = cell_label({axis: named.get(axis) for axis in BUILD})
    if "accelerator" in named and not build:
        build = "no accelerator"
    if list(named) == ["variant"]:
        build = f"the variant {build}"
    return " with ".join(filter(None, [system, build]))


def _pythons(moves: list[Move]) -> str:
    """'Python 3.8 to 3.11 and PyPy 3.10'."""
    kinds = defaultdict(set)
    for move in moves:
        major, minor = move["python"].removesuffix("t").split(".")
        kinds[move["implementation"], major, move["python"][-1] == "t"].add(int(minor))
    said = []
    for (implementation, major, threaded), minors in sorted(kinds.items()):
        numbers = [f"{major}.{minor}{'t' * threaded}" for minor in sorted(minors)]
        if max(minors) - min(minors) + 1 == len(minors) > 2:
            numbers = [f"{numbers[0]} to {numbers[-1]}"]
        name = value_label("implementation", implementation).replace("CPython", "Python")
        said += [f"{name} {numbers[0]}", *numbers[1:]]
    return listing(said, 12)


def _sentence(who: str, moves: list[Move]) -> str:
    first = moves[0]
    if first["move"] in ("narrowed", "widened"):
        before = listing(sorted({move["floor_before"] for move in moves}, key=natural))
        return f"The wheels{' for ' * bool(who)}{who} now need {first['floor']}, not {before}."
    if first["os"] == "any" and "os" in first["extent"]:
        whose = f" for {_pythons(moves)}" if "python" in first["extent"] else ""
        fate = "gone, so no other platform gets a wheel" if first["move"] == "lost" else "new"
        return f"The pure-Python fallback wheel{whose} is {fate}."
    if first["move"] == "gained":
        return f"There are now wheels for {who}."
    if first["requires_python"]:
        specifier = first["requires_python"]
        return f"Requires-Python is now {specifier}, which leaves out {_pythons(moves)}."
    return f"There is no longer a wheel for {who}." if who else "There are no wheels any more."
