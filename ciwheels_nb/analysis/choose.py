"""The one wheel that a user means, among those of a release, a folder or an artifact."""

from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from ..domain import words
from ..domain.errors import CiwheelsError
from ..domain.labels import BUILD, PLATFORM, PYTHON
from ..domain.schema import AXES
from ..domain.tables import Tables
from . import select
from .installs import preferring
from .releases import newest

Choices = Mapping[str, select.Choice | None]


def one_wheel(
    wheels: pl.DataFrame, choices: Choices, like: pl.DataFrame | None = None
) -> pl.DataFrame:
    """Axes, `version` and a part of the `filename` choose. So does being `like` a single wheel."""
    if like is not None and like.height == 1:
        with suppress(CiwheelsError):  # it has no counterpart, so the keywords alone must choose
            return one_wheel(wheels, {**like.select(*AXES).row(0, named=True), **choices})
    asked = {keyword: value for keyword, value in choices.items() if value is not None}
    if "version" not in asked and "published" in wheels["stage"] and wheels.height > 1:
        wheels = newest(wheels)
    if part := asked.pop("filename", None):
        wheels = wheels.filter(
            pl.col("filename").str.contains_any(part if isinstance(part, list) else [str(part)])
        )
    if wheels.height == 1:  # it is refused only for what its name does say
        asked = {k: v for k, v in asked.items() if k not in AXES or wheels[k][0] is not None}
    tables = select.select(Tables.of().having(wheels=wheels), asked)
    chosen = _closest(tables) if tables.wheels.height > 1 else tables.wheels
    if chosen.height == 1:
        return chosen
    options = tables.having(wheels=chosen if chosen.height else wheels)
    values = {keyword: select.values_of(options, keyword) for keyword in ("version", *AXES)}
    open_choices = [f"{k} ({words.listing(v, 12)})" for k, v in values.items() if len(v) > 1]
    hint = "; ".join(open_choices) or f"filename ({words.listing(options.wheels['filename'])})"
    raise CiwheelsError(f"{words.count(chosen.height, 'wheel')} match. Choose by {hint}.")


def _closest(tables: Tables) -> pl.DataFrame:
    """Those that pip would take on the usual machine, which has CPython and, on Linux, glibc."""
    wheels = tables.wheels.with_row_index()
    found = select.selected_installs(wheels, tables.selection)
    found = preferring(found, pl.col("implementation") == "cpython")
    if "libc" not in tables.selection:
        found = preferring(found, pl.col("libc").ne_missing("musl"))
    if tables.selection.keys() & PLATFORM:
        found = preferring(found, pl.col("os") != "any")
    rank = 2 * pl.col("rank") + pl.col("wheel_arch").eq_missing("universal2")
    best = found.filter(rank == rank.min().over("project", "version", *PYTHON, *PLATFORM, *BUILD))
    return select.among(wheels, "index", best).drop("index")
