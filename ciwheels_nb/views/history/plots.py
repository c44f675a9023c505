"""The history view's pictures."""

from itertools import takewhile
from typing import Any

import altair as alt
import polars as pl

from ...analysis.history import trends
from ...analysis.history.lineage import place
from ...analysis.history.record import Record
from ...domain.words import count, natural
from .. import old_charts as charts
from .headline import simulated
from .story import COLUMNS

ROWS, POINTS, LINES, BARS = 36, 200, 6, 50  # the most jobs, runs, series and bars in one picture
WIDTH = 730
PALETTE = {
    "new": charts.RED,
    "broken-on-base": charts.PINK,
    "flaky": charts.YELLOW,
    "unknown": charts.INK,
    "failed": charts.RED,
    "cancelled": "#c4c4c4",
    "running": charts.GREEN,
    "passed": "#bcdcf0",
    "skipped": charts.PALE,
    "no result": "#f4f4f4",
}
MARKS = {"new": "N", "broken-on-base": "B", "flaky": "F", "unknown": "?", "failed": "✕"}
_SHORT = pl.col("label").str.replace(" attempt ", "/")


def timeline(record: Record) -> Any:
    """Jobs by attempts. Of a large matrix, only the jobs that failed last get a row each."""
    recent = record.with_jobs.tail(COLUMNS)
    jobs = record.timeline(recent)
    ranked = (
        jobs.group_by("job")
        .agg(
            failures=pl.col("verdict").count(),
            last=pl.col("order").filter(pl.col("verdict").is_not_null()).max(),
        )
        .sort("last", "failures", "job", descending=[True, True, False], nulls_last=True)
    )
    failing = ranked.filter(pl.col("failures") > 0).head(ROWS - 1)
    names = sorted((ranked if ranked.height <= ROWS else failing)["job"], key=natural)
    rows = dict(zip(names, _unprefixed(names), strict=True))
    # Long names stay whole, at the price of fewer attempts.
    room = (WIDTH - 6 * max(map(len, rows.values()), default=0)) // 11
    recent = recent.tail(max(room, 12))
    rest = f"the worst of {count(ranked.height - len(names), 'other job' if names else 'job')}"
    job = pl.when(pl.col("job").is_in(names)).then("job").otherwise(pl.lit(""))
    column = pl.when("proposed").then(pl.format("{} PR", _SHORT)).otherwise(_SHORT)
    cells = (
        jobs.group_by("order", job)
        .agg(pl.col("outcome").min())
        .join(recent.select("order", column=column, run="label", branch=place()), on="order")
        .with_columns(row=pl.col("job").replace({**rows, "": rest}))
        .sort("order", "job")
    )
    scope = (
        f"the last {recent.height} attempts"
        if record.attempts.height > recent.height
        else "each attempt"
    )
    x = _field("column", sort=cells["column"].unique(maintain_order=True).to_list(), title=None)
    return _titled(record, _grid(cells, x, [*rows.values(), rest]), f"Jobs in {scope}")


def workflows(record: Record) -> Any:
    """Workflows by their last attempts."""
    flows = _workflow_rows(record)
    recent = (
        record.attempts.with_columns(ago=pl.col("order").max().over("flow") - pl.col("order"))
        .filter(pl.col("ago") < 30)
        .join(flows, on="flow", maintain_order="left")
    )
    cells = record.outcomes(recent).select(
        "order", "row", "outcome", column="ago", job=pl.lit(""), run="label", branch=place()
    )
    axis = {"labelAngle": 0, "values": list(range(0, 30, 5))}
    x = _field("column", "ordinal", sort="descending", title="attempts ago", axis=axis)
    title = f"The last attempts of {_some_workflows(record)}"
    return _titled(record, _grid(cells, x, flows["row"].to_list()), title)


def single_runs(record: Record) -> Any:
    """Workflows that have one attempt each have no course to draw, so their jobs are drawn."""
    flows = _workflow_rows(record)
    flows = flows.with_columns(row=charts.row_names(flows["row"]))
    bars = (
        record.timeline(record.attempts.join(flows, on="flow", how="semi"))
        .group_by("flow", "order", "outcome")
        .agg(jobs=pl.len())
        .join(flows, on="flow")
        .sort("order", "outcome")
        .with_columns(job=pl.lit(""))
    )
    y, height = charts.rows_axis("row", flows["row"])
    chart = _stacked(bars, width=380, height=height).encode(
        x=alt.X("jobs:Q", title="jobs that the source names", axis={"tickMinStep": 1}),
        y=y,
        tooltip=[alt.Tooltip("row:N", title="name"), "outcome:N", "jobs:Q"],
    )
    title = f"The jobs of {_some_workflows(record)}"
    return _titled(record, chart.add_params(charts.pick("order", "job")), title)


def _workflow_rows(record: Record) -> pl.DataFrame:
    """A name for each workflow that is drawn, those that fail now first."""
    failing = pl.col("flow").is_in(record.unresolved["flow"].implode())
    repo = pl.when(pl.col("repo").n_unique() > 1).then("repo")
    name = pl.concat_str(
        repo, pl.col("workflow").fill_null("unnamed"), separator=" ", ignore_nulls=True
    )
    flows = record.workflows.sort(~failing, "flow").select("flow", row=name).head(ROWS)
    nth = pl.int_range(1, pl.len() + 1).over("row")
    return flows.with_columns(
        row=pl.when(nth > 1).then(pl.format("{} ({})", "row", nth)).otherwise("row")
    )


def _some_workflows(record: Record) -> str:
    total = record.workflows.height
    return f"{ROWS} of {total:,} workflows" if total > ROWS else "each workflow"


def _colour(marks: pl.DataFrame) -> Any:
    colour = charts.colours("outcome", PALETTE, marks["outcome"].unique(), "")
    # Beside "passed" and "cancelled", a bare "unknown" would not read as a failure.
    colour["legend"] = {
        "labelExpr": "datum.label == 'unknown' ? 'failed, no verdict' : datum.label"
    }
    return colour


def _stacked(bars: pl.DataFrame, **size: Any) -> Any:
    """Bars by outcome, the most pressing at their foot."""
    outcome = pl.col("outcome")
    bars = bars.with_columns(outcome.cast(pl.String), rank=outcome.cat.physical())
    return alt.Chart(bars, mark="bar", **size).encode(color=_colour(bars), order="rank:Q")


def outcomes(record: Record) -> Any:
    """Every attempt, in at most BARS equal groups."""
    size = -(-record.attempts.height // BARS)
    bars = (
        record.outcomes(record.attempts)
        .with_columns(bar=pl.col("order") // size)
        .with_columns(start=_SHORT.first().over("bar"))
        .group_by("bar", "start", "outcome")
        .agg(attempts=pl.len())
        .sort("bar", "outcome")
    )
    starts = bars["start"].unique(maintain_order=True).to_list()
    chart = _stacked(bars, width=min(640, 28 * len(starts)), height=110).encode(
        x=alt.X("start:N", sort=starts, title=None),
        y=alt.Y("attempts:Q", axis={"tickMinStep": 1}),
        tooltip=["start:N", "outcome:N", "attempts:Q"],
    )
    return _titled(record, chart, "Every attempt, by its worst verdict")


def times(record: Record) -> Any:
    """Runners whose jobs became slower come first, then the busiest."""
    recent = record.attempts.tail(POINTS)
    jobs = trends.timeline(record.tables, recent).with_columns(
        series=pl.col("runner").fill_null("any runner")
    )
    slower = record.regressions["what"].implode()
    flagged = pl.col("job").is_in(slower) | pl.col("series").is_in(slower)
    names = _ranked(jobs, flagged, pl.len()).head(LINES)
    built = pl.when(pl.col("state") == "passed").then("build_seconds")
    points = (
        jobs.with_columns(build=built / 60, queue=pl.col("queue_seconds") / 60)
        .group_by("run", "series")
        .agg(pl.col("build", "queue").median())
        .unpivot(index=["run", "series"], variable_name="time", value_name="minutes")
        .drop_nulls("minutes")
    )
    chart = _lines(points, names, recent, "minutes", height=120, row=_field("time", title=None))
    chart.resolve = {"scale": {"y": "independent"}}
    return _titled(record, chart, "Median times of each run, by runner")


def sizes(record: Record) -> Any:
    """Artifacts that grew come first, then the largest."""
    recent = record.with_sizes.tail(POINTS)
    rows = trends.sizes(record.tables, recent)
    grew = pl.col("series").is_in(record.size_jumps["artifact"].implode())
    every = _ranked(rows, grew, pl.col("bytes").max())
    names = every.head(LINES)
    drawn = trends.last_sizes(rows.filter(pl.col("series").is_in(names.implode())))
    points = drawn.select("run", "series", MB=pl.col("bytes") / 1e6)
    chart = _lines(points, names, recent, "MB", height=170)
    some = f"{LINES} of {every.len():,} artifacts: those that grew, then the largest"
    return _titled(record, chart, some if every.len() > LINES else "Artifact sizes")


def _ranked(rows: pl.DataFrame, flagged: pl.Expr, weight: pl.Expr) -> pl.Series:
    """Each series' name: those with a flagged row first, and then the weightiest."""
    ranks = (
        rows.with_columns(flagged=flagged)
        .group_by("series")
        .agg(pl.col("flagged").any(), weight=weight)
    )
    return ranks.sort("flagged", "weight", "series", descending=[True, True, False])["series"]


def _lines(
    points: pl.DataFrame, names: pl.Series, attempts: pl.DataFrame, y: str, height: int, **more: Any
) -> Any:
    """A line for each series that is named. `more` are further channels."""
    numbered = attempts["number"].null_count() == 0
    runs = attempts.filter("latest").select(
        "run", x=pl.col("number") if numbered else pl.col("run").rank("dense")
    )
    data = points.filter(pl.col("series").is_in(names.implode())).join(runs, on="run")
    x = _field(
        "x",
        "quantitative",
        title="run number" if numbered else "runs, in order",
        scale={"zero": False, "nice": False},
        axis={"format": "d", "tickMinStep": 1, "grid": False},
    )
    legend = {"columns": 3, "labelLimit": 210, "symbolSize": 80}
    encoding: Any = {
        "x": x,
        "y": _field(y, "quantitative"),
        "color": _field("series", sort=names.to_list(), title=None, legend=legend),
        "tooltip": [
            _field("series"),
            _field("x", "quantitative", title="run"),
            _field(y, "quantitative", format=".2f"),
        ],
        **more,
    }
    mark: Any = {
        "type": "line",
        "strokeWidth": 1.5,
        "point": {"size": 14 if runs.height <= 100 else 2},
    }
    data = data.sort(data.columns).drop("run")
    return alt.Chart(data, alt.FacetedEncoding(**encoding), mark, width=620, height=height)


def _field(name: str, kind: str = "nominal", **options: Any) -> dict[str, Any]:
    """A channel as plain Vega-Lite. Altair validates each of its own objects, which adds up."""
    return {"field": name, "type": kind, **options}


def _grid(cells: pl.DataFrame, x: Any, rows: list[str]) -> Any:
    """A letter repeats each verdict's colour."""
    cells = cells.with_columns(pl.col("outcome").cast(pl.String))
    columns = cells["column"].n_unique()
    step = max(11, min(22, (WIDTH - 6 * max(map(len, rows))) // columns))
    marked = cells.with_columns(mark=pl.col("outcome").replace_strict(MARKS, default=""))
    axis = {
        "labelLimit": WIDTH - step * columns,
        "ticks": False,
        "domain": False,
        "labelPadding": 4,
    }
    ink = {"condition": {"test": "datum.outcome == 'flaky'", "value": charts.INK}, "value": "white"}
    tile: Any = {"type": "rect", "stroke": "white", "strokeWidth": 1}
    letter: Any = {"type": "text", "fontSize": 9, "fontWeight": "bold"}
    coloured = alt.FacetedEncoding(color=_colour(cells))
    lettered = alt.FacetedEncoding(text=_field("mark"), color=ink)
    tiles = alt.Chart(mark=tile, encoding=coloured).add_params(charts.pick("order", "job"))
    encoding: Any = {
        "x": x,
        "y": _field("row", sort=rows, title=None, axis=axis),
        "tooltip": [_field("row", title="name"), *map(_field, ["run", "branch", "outcome"])],
    }
    return alt.layer(
        tiles,
        alt.Chart(mark=letter, encoding=lettered),
        data=marked,
        encoding=alt.SharedEncoding(**encoding),
        width={"step": step},
        height={"step": 16},
    )


def _unprefixed(names: list[str]) -> list[str]:
    """Names without the words that they all begin with, since their ends tell them apart."""
    columns = zip(*(name.split(" ")[:-1] for name in names), strict=False)
    shared = sum(1 for _ in takewhile(lambda words: len(set(words)) == 1 < len(words), columns))
    return [name.split(" ", shared)[-1] for name in names]


def _titled(record: Record, chart: Any, title: str) -> Any:
    # Set in place: `properties` would copy and validate the whole chart once more.
    chart.title = alt.Title(title, subtitle=simulated(record) or alt.Undefined)
    return charts.themed(chart)
