"""What releases lost and gained, with the moves that are alike folded into one sentence."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..domain import systems
from ..domain.labels import BUILD, DIMENSIONS, PYTHON, cell_label, cell_labels, value_label
from ..domain.schema import AXES, Schema
from ..domain.words import listing, natural

Move = dict[str, Any]
_CHANGES: Schema = {
    **dict.fromkeys(["project", "version", "previous", "change", "text"], pl.String),
    "cells": pl.Int64,
    "intended": pl.Boolean,  # Requires-Python says so
    **AXES,  # null where its cells differ
}
_MOST_RELEASES = 16
LOSSES = ["lost", "narrowed"]
_MOVES = [*LOSSES, "risked", "uncompiled", "missing", "gained", "widened"]


def changes(moves: pl.DataFrame) -> pl.DataFrame:
    """A row for each sentence. Releases stay in their order, and in each the losses come first."""
    rows = []
    for text, own in sentences(moves):
        first = own[0]
        shared = {axis: first[axis] for axis in AXES if all(m[axis] == first[axis] for m in own)}
        rows.append({
            "project": first["project"],
            "version": first["version"],
            "previous": first["before"],
            "change": "lost" if first["move"] in LOSSES else "gained",
            "text": text,
            "cells": len(own),
            "intended": first["requires_python"] is not None,
            **shared,
        })  # fmt: skip
    return pl.DataFrame(rows, _CHANGES)


def release_squares(
    changed: pl.DataFrame, served: pl.DataFrame, moves: pl.DataFrame
) -> pl.DataFrame:
    """A grid's marks: how many cells each of the last releases serves on each platform."""
    changed = changed.tail(_MOST_RELEASES)
    versions = list(dict.fromkeys([changed["before"][0], *changed["version"]]))
    # A Python that comes or goes on every platform is routine, and is not marked.
    marked = moves.filter(pl.col("extent") != list(PYTHON), pl.col("move") != "widened")
    rows = pl.concat([served, marked], how="diagonal").filter(
        pl.col("version").is_in(versions), project=changed["project"][0]
    )
    down = "accelerator" if rows["accelerator_version"].n_unique() > 2 else "platform"
    worst = pl.col("move").cast(pl.Enum(_MOVES)).min().cast(str)
    return (
        rows.group_by("version", y=cell_labels(rows, DIMENSIONS[down], "plain"))
        .agg(state=worst.fill_null("kept"), text=pl.col("filename").count().cast(str))
        .with_columns(
            x=pl.col("version").cast(pl.Enum(versions)),
            tip=pl.format("{} in {}", "y", "version"),
            frame=pl.lit("changes"),
        )
        .sort("x", "y")
    )


def sentences(moves: pl.DataFrame) -> Iterator[tuple[str, list[Move]]]:
    """Each sentence, with the moves that it tells of."""
    for clause, own in clauses(moves):
        yield f"{clause[0].upper()}{clause[1:]}.", own


def clauses(moves: pl.DataFrame) -> Iterator[tuple[str, list[Move]]]:
    """The same, without the capital letter and the full stop."""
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
        kind = (move["move"], floor, move["requires_python"], _is_pure_wheel(move), *move["extent"])
        groups[move["project"], move["version"], kind].append(move)
    for group in groups.values():
        yield from _by_pythons(group)


def _is_pure_wheel(move: Move) -> bool:
    """Whether the move is that a pure wheel came or went, while the compiled ones did not."""
    return move["os"] == "any" and "os" in move["extent"]


def _by_pythons(moves: list[Move]) -> Iterator[tuple[str, list[Move]]]:
    """The platforms and builds that moved for the same Pythons share a clause."""
    extent = moves[0]["extent"]
    places = defaultdict(list)
    for move in moves:
        places[_place(move)].append(move)
    alike: dict[str, list[str]] = defaultdict(list)
    for place, own in places.items():
        alike[pythons(own) if "python" in extent else ""].append(place)
    for whose, names in alike.items():
        where = listing(sorted((name for name in names if name), key=natural), 8)
        own = [move for name in names for move in places[name]]
        yield _clause(" on ".join(filter(None, [whose, where])), own), own


def _place(move: Move) -> str:
    """'Intel macOS', 'Linux musl with CUDA 11.8': whom a move affects, apart from the Python."""
    named = {axis: move[axis] for axis in move["extent"]}
    system = named.get("platform") or cell_label({a: named.get(a) for a in ("os", "libc")})
    build = cell_label({axis: named.get(axis) for axis in BUILD})
    if "accelerator" in named and not build:
        build = "no accelerator"
    if list(named) == ["variant"]:
        build = f"the variant {build}"
    return " with ".join(filter(None, [system, build]))


def pythons(moves: list[Move]) -> str:
    """'Python 3.8 to 3.11 and PyPy 3.10'."""
    kinds = defaultdict(set)
    for move in moves:
        major, minor = move["python"].removesuffix("t").split(".")
        flag = "t" if move["python"].endswith("t") else ""
        kinds[move["implementation"], major, flag].add(int(minor))
    said = []
    for (implementation, major, flag), minors in sorted(kinds.items()):
        numbers = [f"{major}.{minor}{flag}" for minor in sorted(minors)]
        consecutive = max(minors) - min(minors) + 1 == len(minors)
        if consecutive and len(minors) > 2:
            numbers = [f"{numbers[0]} to {numbers[-1]}"]
        name = value_label("implementation", implementation).replace("CPython", "Python")
        named_already = flag and (implementation, major, "") in kinds
        said += numbers if named_already else [f"{name} {numbers[0]}", *numbers[1:]]
    return listing(said, 12)


def _clause(who: str, moves: list[Move]) -> str:
    first = moves[0]
    if first["move"] in ("narrowed", "risked", "widened"):
        wheels = f"the wheels for {who}" if who else "the wheels"
        before = sorted({move["floor_before"] for move in moves}, key=natural)
        hurt = systems.left_out(before[0], first["floor"])
        verb, then = ("may", "and then") if first["move"] == "risked" else ("now", "so")
        said = f"{wheels} {verb} need {first['floor']}, not {listing(before)}"
        return f"{said}, {then} {hurt}" if hurt else said
    if _is_pure_wheel(first):
        whose = f" for {pythons(moves)}" if "python" in first["extent"] else ""
        fate = "gone, so no other platform gets a wheel" if first["move"] == "lost" else "new"
        return f"the pure-Python fallback wheel{whose} is {fate}"
    if first["move"] == "missing":
        return f"there is no wheel for {who}, though there is for the Python before"
    if first["move"] == "gained":
        return f"there are now wheels for {who}"
    if specifier := first["requires_python"]:
        return f"Requires-Python is now {specifier}, which leaves out {pythons(moves)}"
    if first["move"] == "uncompiled":
        return f"only the pure-Python wheel is left for {who or 'everyone'}"
    return f"there is no longer a wheel for {who}" if who else "there are no wheels any more"
