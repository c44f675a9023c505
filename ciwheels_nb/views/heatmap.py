"""Which axes a heatmap's columns, rows and panels show."""

from collections.abc import Iterable

import polars as pl

from ..domain.errors import CiwheelsError
from ..domain.labels import DIMENSIONS, cell_labels
from ..domain.words import listing, natural

_CHOICES = DIMENSIONS | {axis: (axis,) for axis in ("os", "libc", "arch", "implementation")}
_ALIASES = {"cuda": "accelerator", "accelerator_version": "accelerator"}
_UNSAID = "not named"


def axes_of(choice: str | None) -> tuple[str, ...]:
    """The axes that a choice for `x` or `y` stands for."""
    name = _ALIASES.get(choice or "", choice)
    if name is not None and name not in _CHOICES:
        raise CiwheelsError(f"There is no axis {name!r}. Use {listing(_CHOICES, 20)}.")
    return _CHOICES.get(name or "", ())


def varying(cells: pl.DataFrame) -> list[str]:
    return [name for name, axes in DIMENSIONS.items() if cells.select(axes).n_unique() > 1]


def squares(cells: pl.DataFrame, x: str | None, y: str | None) -> pl.DataFrame:
    """The cells with their `x`, `y` and `panel`.

    Python runs across. Down runs CUDA wherever there is CUDA, and otherwise the platform.
    """
    gpu = "cuda" in cells["accelerator"] or cells["accelerator_version"].count() > 0
    liked = ["accelerator"] * gpu + [*varying(cells), "platform", "os", "python"]
    first = "python" if cells["python"].count() else "platform" if gpu else "arch"
    across = axes_of(x) or _apart([first, "python", *liked], axes_of(y))
    down = axes_of(y) or _apart(["os"] * (across == ("arch",) and not gpu) + liked, across)
    panels: list[str] = []
    for axes in DIMENSIONS.values():
        rest = [axis for axis in axes if axis not in (*across, *down)]
        if not rest or cells.select(rest).n_unique() == 1:
            continue
        # A few longer rows say what panels of one or two rows each would.
        rows, more, together = (cells.select(a).n_unique() for a in (down, rest, [*down, *rest]))
        if not y and together <= 40 and (together <= 2 * more or together < 1.5 * rows):
            down = (*down, *rest)
        else:
            panels += rest
    return cells.with_columns(
        x=_in_order(cell_labels(cells, across, _UNSAID).str.strip_prefix("Python ")),
        y=_in_order(cell_labels(cells, down, _UNSAID)),
        panel=cell_labels(cells, panels, _UNSAID) if panels else pl.lit(""),
    )


def _apart(choices: Iterable[str], taken: tuple[str, ...]) -> tuple[str, ...]:
    return next(_CHOICES[name] for name in choices if not set(_CHOICES[name]) & set(taken))


def _in_order(labels: pl.Series) -> pl.Series:
    """The catch-alls come last."""
    order = sorted(
        set(labels), key=lambda label: (label.startswith((_UNSAID, "Any ")), natural(label))
    )
    return labels.cast(pl.Enum(order))
