"""What all charts share: the palette, the theme and the way to pick a mark."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import altair as alt
import polars as pl

from ..domain.words import natural

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, SKY, GREEN, YELLOW = "#0072b2", "#56b4e9", "#009e73", "#f0e442"
ORANGE, RED, PINK = "#e69f00", "#d55e00", "#cc79a7"
GREY, PALE, INK = "#8c8c8c", "#e8e8e8", "#1f2328"
SERIES = [BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY]
STATES = {
    "passed": BLUE,
    "failed": RED,
    "cancelled": "#f5d58a",
    "running": SKY,
    "skipped": GREY,
    "unknown": PALE,
}
_LABEL = 50  # characters on a line


def colours(field: str, palette: Mapping[str, str], present: Iterable[str], title: str) -> Any:
    """A colour channel whose legend lists only the values that occur."""
    found = set(present)
    domain = [value for value in palette if value in found]
    scale = alt.Scale(domain=domain, range=[palette[value] for value in domain])
    return alt.Color(f"{field}:N", scale=scale, title=title)


def order(values: pl.Series) -> list[str]:
    """The distinct values, with 3.9 before 3.10."""
    return sorted(values.drop_nulls().unique(), key=natural)


def row_names(names: Iterable[str]) -> pl.Series:
    """Names for `rows_axis`: long ones on two lines, and twins numbered so that they stay apart."""
    seen = Counter[str]()
    wrapped = []
    for name in names:
        lines = textwrap.wrap(name, _LABEL) or [""]
        if len(lines) > 2:  # the end of a name is what tells it from its neighbours
            lines = [lines[0], "…" + name[1 - _LABEL :]]
        label = "\n".join(lines)
        if label == "constructor":  # Vega takes it for a part of a JavaScript object, and fails
            label += " "
        seen[label] += 1
        wrapped.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return pl.Series(wrapped, dtype=pl.String)


def rows_axis(field: str, names: pl.Series) -> tuple[Any, Any]:
    """The y channel for `row_names`, in their order, and the height that they need."""
    tall = names.str.contains("\n").any()
    axis = alt.Axis(
        ticks=False,
        domain=False,
        labelPadding=6,
        labelExpr="split(datum.label, '\\n')",
        labelOffset=alt.ExprRef("indexof(datum.label, '\\n') < 0 ? 0 : -6"),
    )
    order = names.unique(maintain_order=True).to_list()
    return alt.Y(f"{field}:N", sort=order, title=None, axis=axis), alt.Step(30 if tall else 22)


def pick(*fields: str) -> Any:
    """A click selection. The explorer hands these fields of the mark to `View.detail`."""
    return alt.selection_point(name="pick", fields=list(fields), toggle=False)


def caption(text: str) -> Any:
    """A picture of words alone."""
    lines = pl.DataFrame({"line": textwrap.wrap(text, 90)}).with_row_index()
    y = alt.Y("index:O", axis=None)
    marks = alt.Chart(lines).mark_text(align="left", color=INK, fontSize=13)
    return themed(marks.encode(x=alt.value(0), y=y, text="line:N"))


def themed(chart: Any) -> Any:
    """A chart carries its own background, so that its PNG reads in light and dark themes."""
    text = {"labelColor": INK, "titleColor": INK, "labelFontSize": 11, "titleFontSize": 12}
    return chart.configure(
        background="white",
        padding=12,
        font="Liberation Sans, Arial, Helvetica, sans-serif",
        view={"stroke": None},
        axis={**text, "labelLimit": 420, "gridColor": PALE, "domainColor": GREY, "tickColor": GREY},
        legend={**text, "labelLimit": 320, "orient": "top"},
        header={**text, "labelLimit": 420, "labelFontSize": 12},
        title={"color": INK, "anchor": "start", "fontSize": 13, "subtitleColor": INK},
        range={"category": SERIES},
    )
