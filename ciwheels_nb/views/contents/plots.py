"""The pictures of one wheel's contents, and of a change between two."""

from typing import Any

import altair as alt
import polars as pl

from ...analysis.contents.compare import target_name
from ...domain import words
from ...domain.gpus import LEVELS
from .. import old_charts as charts

WIDTH, ROW = 440, 20
BARE: dict[str, Any] = {"ticks": False, "domain": False, "labelPadding": 6}
PICKED = ("part", "path", "kind", "arch")
SUPPORT = {
    "native": charts.BLUE,
    "PTX": charts.SKY,
    "in part": charts.ORANGE,
    "no": charts.PALE,
}


def overview(parts: pl.DataFrame, architectures: pl.DataFrame, title: str) -> Any:
    """Bars for the parts of the download, then for the CUDA architectures within them."""
    cuda = _labelled(architectures.filter(pl.col("kind") != "hip"))
    panels = {title: parts.with_columns(label="part"), "CUDA code by architecture": cuda}
    return _panels(panels, "download_bytes")


def change(parts: pl.DataFrame, movers: pl.DataFrame, architectures: pl.DataFrame) -> Any:
    moved = pl.col("download_delta") != 0
    panels = {
        "Change by part": parts.filter(moved).with_columns(label="part"),
        "Change by member": movers.head(8).with_columns(label="path"),
        "Change by CUDA architecture": _labelled(
            architectures.filter(moved, pl.col("kind") != "hip")
        ),
    }
    return _panels(panels, "download_delta")


def support(gpus: pl.DataFrame) -> Any:
    """A grid of GPUs by alternative build."""
    frame = gpus.with_columns(
        pl.col("build").fill_null("").str.strip_prefix("CUDA "),
        runs=pl.col("support").replace(dict(zip(LEVELS, SUPPORT, strict=True))),
        label=pl.format("{} ({})", "gpu", "capability"),
    )
    builds = frame["build"].n_unique()
    top = alt.Axis(title="Library for CUDA", orient="top", labelAngle=0, **BARE)
    base = alt.Chart(frame).encode(
        alt.X("build:N", sort=None, axis=top if builds > 1 else None),
        alt.Y("label:N", sort=None, title=None).axis(**BARE),
        tooltip=["gpu", "runs", alt.Tooltip("limited_by", title="limited by")],
    )
    cells = base.mark_rect(stroke="white", strokeWidth=2).encode(
        charts.colours("runs", SUPPORT, frame["runs"], "Support")
    )
    ink = alt.condition(alt.datum.runs == "native", alt.value("white"), alt.value(charts.INK))
    marks = base.mark_text(fontSize=10).encode(text="runs:N", color=ink)
    step = max(36, min(110, 500 // builds))
    return charts.themed((cells + marks).properties(width=alt.Step(step), height=alt.Step(ROW)))


def _labelled(code: pl.DataFrame) -> pl.DataFrame:
    labels = [target_name(*row) for row in code.select("kind", "arch").rows()]
    return code.with_columns(label=pl.Series(labels, dtype=pl.String)).head(40)


def _panels(panels: dict[str, pl.DataFrame], value: str) -> Any:
    """Panels on one scale, whose bars all answer a click."""
    sizes = [0, *(size for frame in panels.values() for size in frame[value])]
    room = (max(sizes) - min(sizes)) * 0.18  # for the longest bar's label
    scale = alt.Scale(domain=[min(sizes), max(sizes) + room], nice=False)
    # A long path keeps its end, where its name is.
    names = alt.Axis(labelExpr="truncate(datum.label, 42, 'left')", **BARE)
    pick = charts.pick(*PICKED)
    drawn = []
    for title, frame in panels.items():
        rows = [_bar(row, value) for row in frame.to_dicts()]
        base = alt.Chart({"values": rows}).encode(
            alt.Y("label:N", sort=None, title=None, axis=names)
        )
        bars = base.mark_bar().encode(
            alt.X("x:Q", scale=scale, axis=None),
            alt.Color("colour:N", scale=None),
            tooltip=["label:N", "size:N"],
        )
        text = base.mark_text(align="left", dx=4, color=charts.INK).encode(x="end:Q", text="size:N")
        if rows:
            layers = bars.add_params(pick) + text
            heading = alt.Title(title, frame="group")
            drawn.append(layers.properties(title=heading, width=WIDTH, height=alt.Step(ROW)))
    return charts.themed(alt.vconcat(*drawn))


def _bar(row: dict[str, Any], value: str) -> dict[str, Any]:
    size, signed = row[value], value.endswith("delta")
    return {key: row.get(key) or "" for key in ("label", *PICKED)} | {
        "x": size,
        "end": max(0, size),
        "size": words.size(size, signed=signed),
        "colour": charts.RED if signed and size > 0 else charts.BLUE,
    }
