"""Which axes a heatmap's columns, rows and panels show."""

from collections.abc import Iterable

import polars as pl

from ..domain.errors import CiwheelsError
from ..domain.labels import DIMENSIONS, cell_labels
from ..domain.words import listing, natural

_CHOICES = DIMENSIONS | {axis: (axis,) for axis in ("os", "libc", "arch", "implementation")}
_ALIASES = {"cuda": "accelerator", "accelerator_version": "accelerator"}
_UNNAMED = "not named"
_MOST_ROWS = 40


def axes_of(choice: str | None) -> tuple[str, ...]:
    """The axes that a choice for `x` or `y` stands for."""
    name = _ALIASES.get(choice or "", choice)
    if name is not None and name not in _CHOICES:
        raise CiwheelsError(f"There is no axis {name!r}. Use {listing(_CHOICES, 20)}.")
    return _CHOICES.get(name or "", ())


def varying(cells: pl.DataFrame) -> list[str]:
    """The dimensions in which the cells differ."""
    return [name for name, axes in DIMENSIONS.items() if cells.select(axes).n_unique() > 1]


def squares(cells: pl.DataFrame, x: str | None, y: str | None) -> pl.DataFrame:
    """The cells with their `x`, `y` and `panel`.

    By default the columns are Pythons, and the rows CUDA versions or, without any, platforms.
    """
    has_gpu = "cuda" in cells["accelerator"] or cells["accelerator_version"].count() > 0
    for_rows = [*varying(cells), "platform", "os", "python"]
    for_columns = "arch"
    if has_gpu:
        for_rows, for_columns = ["accelerator", *for_rows], "platform"
    if cells["python"].count():
        for_columns = "python"
    across = axes_of(x) or _first_free([for_columns, "python", *for_rows], axes_of(y))
    if across == ("arch",) and not has_gpu:
        for_rows = ["os"]
    down = axes_of(y) or _first_free(for_rows, across)
    panels: list[str] = []
    for axes in DIMENSIONS.values():
        rest = [axis for axis in axes if axis not in (*across, *down)]
        if not rest or cells.select(rest).n_unique() == 1:
            continue
        if not y and _fits_in_rows(cells, down, rest):
            down = (*down, *rest)
        else:
            panels += rest
    return cells.with_columns(
        x=_in_order(cell_labels(cells, across, _UNNAMED).str.strip_prefix("Python ")),
        y=_in_order(cell_labels(cells, down, _UNNAMED)),
        panel=cell_labels(cells, panels, _UNNAMED) if panels else pl.lit(""),
    )


def _fits_in_rows(cells: pl.DataFrame, down: tuple[str, ...], rest: list[str]) -> bool:
    """Whether more axes should join the row labels, since their panels would be nearly empty."""
    rows, panels, together = (cells.select(a).n_unique() for a in (down, rest, [*down, *rest]))
    return together <= _MOST_ROWS and (together <= 2 * panels or together < 1.5 * rows)


def _first_free(choices: Iterable[str], taken: tuple[str, ...]) -> tuple[str, ...]:
    """The axes of the first choice that uses none of those taken."""
    return next(_CHOICES[name] for name in choices if not set(_CHOICES[name]) & set(taken))


def _in_order(labels: pl.Series) -> pl.Series:
    """In natural order, but with "Any platform" and "not named" last."""
    order = sorted(
        set(labels), key=lambda label: (label.startswith((_UNNAMED, "Any ")), natural(label))
    )
    return labels.cast(pl.Enum(order))
