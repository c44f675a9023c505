"""The three kinds of picture. altair takes over a second to import, so import this only to draw."""

import textwrap
from itertools import cycle
from math import ceil
from typing import Any

import altair as alt
import polars as pl

from ..domain import knowledge
from ..domain.words import natural
from .blocks import Bars, Chart, Grid, Lines
from .render.cells import number
from .render.text import printable

_PALETTE = knowledge.read("palette", __package__)
_INK, _GREY, _BLANK = "#1f2328", "#8c8c8c", "#f6f6f6"
_WIDTH = 760  # pixels, which a notebook's output has room for
_LETTER = 6.2  # about how many pixels a letter takes
_BARE: dict[str, Any] = {"title": None, "ticks": False, "domain": False, "labelPadding": 5}
_DEFAULTS = {"panel": "", "text": "", "tip": "", "inferred": False, "limit": None}
_SCALES = {"bytes": (1e6, "MB"), "seconds": (60, "minutes")}


def draw(block: Chart) -> Any:
    """The block as an altair chart, in which a click selects a mark's `row` as `pick`."""
    builder = {Grid: _grid, Bars: _bars, Lines: _lines}[type(block)]
    pick = alt.selection_point(name="pick", fields=["row"], toggle=False)
    marks = block.marks().with_row_index("row")
    defaults = {name: pl.lit(value) for name, value in _DEFAULTS.items() if name not in marks}
    chart = builder(block, marks.with_columns(**defaults), pick)
    title = alt.Title(textwrap.wrap(printable(block.title), 100), subtitle=block.subtitle)
    text = {"labelColor": _INK, "titleColor": _INK, "labelFontSize": 11, "labelLimit": 420}
    # A chart carries its own background, so that its PNG reads in light and dark themes.
    return chart.properties(title=title).configure(
        background="white",
        padding=12,
        font="Liberation Sans, Arial, Helvetica, sans-serif",
        view={"stroke": None},
        axis={**text, "gridColor": "#e8e8e8"},
        legend={**text, "orient": "top", "columns": 4, "title": None},
        header={**text, "title": None, "labelAnchor": "start", "labelFontWeight": "bold"},
        title={"color": _INK, "anchor": "start", "fontSize": 13, "subtitleColor": _INK},
    )


def _grid(block: Chart, marks: pl.DataFrame, pick: Any) -> Any:
    xs, ys, panels = (_in_order(marks[name]) for name in ("x", "y", "panel"))
    marks, colour = _painted(marks, counted=block.unit == "cells")
    margin = _LETTER * max(map(len, ys)) + 10
    label_width = _LETTER * max(len(word) for x in xs for word in x.split(" ")) + 8
    step = max(11, min(max(label_width, 36), (_WIDTH - margin) // len(xs)))
    # Each word of a label gets a line. Vega adds lines downwards, so the padding makes room.
    above: dict[str, Any] = _BARE | {"labelPadding": 5 + 13 * max(x.count(" ") for x in xs)}
    x_axis = alt.Axis(orient="top", labelAngle=0, labelExpr="split(datum.label, ' ')", **above)
    if step < label_width:
        x_axis = alt.Axis(orient="top", labelAngle=-55, **_BARE)
    # Fixed domains give every panel all the rows and columns, so that its gaps show.
    base = alt.Chart().encode(
        alt.X("x:N", scale=alt.Scale(domain=xs), axis=x_axis),
        alt.Y("y:N", scale=alt.Scale(domain=ys), axis=alt.Axis(**_BARE)),
    )
    squares = base.mark_rect(stroke="white", strokeWidth=2, cornerRadius=4).encode(fill=colour)
    # A square with both a shape and a text shows them side by side.
    shapes = base.transform_filter("datum.mark").mark_point(
        size=min(80, step * 3), strokeWidth=1.7, strokeCap="round", opacity=1, aria=False,
        xOffset=alt.ExprRef("datum.text ? -7 : 0"),
    )  # fmt: skip
    texts = base.mark_text(fontSize=10, aria=False, dx=alt.ExprRef("datum.mark ? 7 : 0"))
    # On top, so that a click on a square's shape is a click on the square.
    targets = base.mark_rect(fill="transparent", stroke=_INK, cursor="pointer", aria=False).encode(
        strokeWidth=alt.when(pick, empty=False).then(alt.value(2)).otherwise(alt.value(0)),
        tooltip="tip:N",
    )
    layers = alt.layer(
        squares.encode(description="tip:N"),
        shapes.encode(alt.Shape("mark:N", scale=None), alt.Stroke("ink:N", scale=None)),
        texts.encode(alt.Color("ink:N", scale=None), text="text:N"),
        targets.add_params(pick),
        data=_plain(marks.select("row", "x", "y", "panel", "says", "mark", "ink", "text", "tip")),
        width=alt.Step(step),
        height=alt.Step(min(24, max(step, 16))),
        view=alt.ViewBackground(fill=_BLANK),
    )
    panel_width = max(step * len(xs), _LETTER * max(map(len, panels))) + 16
    return _in_panels(layers, panels, int((_WIDTH - margin) // panel_width))


def _bars(block: Chart, marks: pl.DataFrame, pick: Any) -> Any:
    if "state" not in marks:
        marks = marks.with_columns(state=pl.lit("usual"))
    marks, colour = _painted(marks)
    total = pl.sum("value").over("label")
    marks = marks.with_columns(
        pl.col("label").map_elements(_wrapped, pl.String), total=total, end=total.clip(0)
    )
    marks = marks.with_columns(text=pl.Series([number(block.unit, n) for n in marks["total"]]))
    tall = marks["label"].str.contains("\n").any()
    centred = alt.ExprRef("indexof(datum.label, '\\n') < 0 ? 0 : -6")
    axis = alt.Axis(labelExpr="split(datum.label, '\\n')", labelOffset=centred, **_BARE)
    y = alt.Y("label:N", sort=marks["label"].unique(maintain_order=True).to_list(), axis=axis)
    bars = (
        alt.Chart()
        .mark_bar(cursor="pointer")
        .encode(alt.X("value:Q", axis=None), y, fill=colour, order="place:Q", tooltip="tip:N")
    )
    totals = (
        alt.Chart()
        .mark_text(align="left", dx=4, color=_INK)
        .encode(alt.X("mean(end):Q", axis=None), y, text="text:N")
    )
    data = _plain(marks.select("row", "label", "value", "says", "place", "end", "text", "tip"))
    return alt.layer(
        bars.add_params(pick), totals, data=data, width=340, height=alt.Step(30 if tall else 22)
    )


def _lines(block: Chart, marks: pl.DataFrame, pick: Any) -> Any:
    """Colour goes by `state` where the marks have one, and otherwise by series."""
    by_state = "state" in marks
    if not by_state:
        marks = marks.with_columns(state="series")
    panels, xs = _in_order(marks["panel"]), _in_order(marks["x"])
    marks, colour = _painted(marks)
    divisor, unit = _SCALES.get(block.unit, (1, block.unit))
    marks = marks.with_columns(pl.col("value", "limit").cast(float) / divisor)
    width = 640 if len(panels) == 1 else 320
    every = len(xs) * 16 // width + 1  # a label needs 16 pixels
    labels = xs[(len(xs) - 1) % every :: every]  # the newest always has one
    x_axis = alt.Axis(values=labels, labelAngle=-55, labelLimit=90, title=None)
    base = alt.Chart().encode(
        alt.X("x:O", scale=alt.Scale(domain=xs, type="point"), axis=x_axis),
        alt.Y("value:Q", title=unit, axis=alt.Axis(tickCount=4, minExtent=30)),
    )
    stroke = alt.value(_GREY) if by_state else alt.Stroke("fill:N", scale=None)
    usual = "datum.says == 'usual'" if by_state else "true"
    points = base.mark_point(strokeWidth=0, opacity=0.9, cursor="pointer").encode(
        fill=colour, size=alt.condition(usual, alt.value(22), alt.value(90)), tooltip="tip:N"
    )
    limit = alt.Chart().transform_filter("datum.limit").encode(y="max(limit):Q")
    layers = alt.layer(
        limit.mark_rule(strokeDash=[5, 3]),
        limit.mark_text(text="limit", x=2, dy=-6, align="left", color=_INK),
        base.mark_line(strokeWidth=1.2).encode(detail="series:N", stroke=stroke),
        points.add_params(pick),
        data=_plain(
            marks.select("row", "x", "value", "series", "panel", "says", "fill", "limit", "tip")
        ),
        width=width,
        height=180 if len(panels) <= 2 else 105,
    )
    if panels == [""]:
        return layers
    return _in_panels(layers, panels, 2).resolve_scale(y="independent")


def _in_panels(layers: Any, panels: list[str], room: int) -> Any:
    """The panels side by side, at most `room` to a row, and the rows equally full."""
    if panels == [""]:
        return layers
    rows = ceil(len(panels) / max(room, 1))
    facet = alt.Facet("panel:N", sort=panels, header=alt.Header(labelPadding=3))
    chart = layers.facet(facet, columns=ceil(len(panels) / rows), spacing=14)
    return chart.resolve_axis(x="independent")


def _painted(marks: pl.DataFrame, *, counted: bool = False) -> tuple[pl.DataFrame, Any]:
    """The marks with their legend's words (`says`), `mark` and `ink`; and the colour channel."""
    marks = marks.with_columns(pl.col("state").cast(str))
    states = _PALETTE["states"]
    others = sorted(set(marks["state"]) - states.keys(), key=natural)
    styles = states | {
        name: {"fill": fill} for name, fill in zip(others, cycle(_PALETTE["series"]))
    }
    rows = []
    for state, inferred, count in marks.group_by("state", "inferred").len().rows():
        style = styles[state]
        says, fill, ink = style.get("says", state), style["fill"], "white"
        if inferred:  # pale, by a fill that is mostly transparent
            says, fill, ink = f"{says} (inferred)", f"{fill}44", fill
        rows.append({
            "state": state,
            "inferred": inferred,
            "place": 2 * list(styles).index(state) + inferred,
            "says": f"{count:,} {says}" if counted else says,
            "fill": fill,
            "ink": ink if style.get("dark") else _INK,
            "mark": _PALETTE["marks"].get(style.get("mark"), ""),
        })  # fmt: skip
    legend = _plain(pl.DataFrame(rows)).sort("place")
    scale = alt.Scale(domain=legend["says"].to_list(), range=legend["fill"].to_list())
    key = alt.Legend(symbolType="square", symbolSize=160, symbolStrokeWidth=0)
    shown = None if set(legend["state"]) == {"usual"} else key
    painted = _plain(marks).join(legend, on=["state", "inferred"], maintain_order="left")
    return painted, alt.Fill("says:N", scale=scale, legend=shown)


def _in_order(labels: pl.Series) -> list[str]:
    """The distinct labels: text in natural order, and an Enum or numbers in their own."""
    distinct = labels.unique().sort()
    texts = _plain(distinct.to_frame()).to_series().to_list()
    return sorted(texts, key=natural) if labels.dtype == pl.String else texts


def _plain(marks: pl.DataFrame) -> pl.DataFrame:
    """Labels as text. Vega fails on the label "constructor", which every JavaScript object has."""
    marks = marks.with_columns(pl.selectors.matches("^(x|y|panel)$").cast(str))
    return marks.with_columns(
        pl.col(pl.String).str.replace("^constructor$", "constructor\N{NO-BREAK SPACE}")
    )


def _wrapped(label: str) -> str:
    """On at most two lines. A longer name keeps its end, where names usually differ."""
    lines = textwrap.wrap(label, 52)
    return "\n".join(lines if len(lines) <= 2 else [lines[0], "…" + label[-51:]])
