"""Holes: the cells that a grid lacks, though the cells around them say that it should not."""

import polars as pl

from ..domain.labels import ACCELERATOR, naturally
from ..domain.schema import AXES

_GRID = ("run_key", "project", "version", "workflow")
_SPARSE = 0.25  # a grid with more gaps than this for each cell was meant to have them
_COMMON_ARCHES = ["x86_64", "aarch64"]
_HAS, _PLACE = pl.col("has"), pl.col("place")


def holes(cells: pl.DataFrame) -> pl.DataFrame:
    """A row for each hole among `cells`, with `why` it is one.

    Cells have the axes, their floor, the columns of `_GRID`, and `complete`: whether their source
    lists them all. Where it does not, as on a run's page, the rest of the grid is only `unlisted`.
    """
    python = pl.col("python")
    # Python 2, free-threaded Python and PyPy are each judged alone, as are each torch's CUDAs.
    family = pl.concat_str("implementation", python.str.head(1), python.str.ends_with("t"))
    pythons = _filled_out(cells, ("python",), family)
    family = pl.concat_str("accelerator", "torch", ignore_nulls=True)
    cudas = _filled_out(cells, ACCELERATOR[1:], family)
    mostly_listed = 2 * _HAS.sum().over("group") > pl.len().over("group")
    unlisted = pythons.filter(~pl.col("complete"), ~_HAS, mostly_listed)
    pythons, cudas = pythons.filter("complete"), cudas.filter("complete")
    found = {
        "skipped": pl.concat([_skipped(pythons), _skipped(cudas)], how="diagonal"),
        "newest": _short_of_newest(pythons),
        "floor": _higher_floors(pythons),
        "unlisted": unlisted,
    }
    labelled = [rows.with_columns(why=pl.lit(why)) for why, rows in found.items()]
    return pl.concat(labelled, how="diagonal").unique([*_GRID, *AXES], keep="first")


def _filled_out(cells: pl.DataFrame, axes: tuple[str, ...], family: pl.Expr) -> pl.DataFrame:
    """The full grid along one axis: the cells that there are (`has`) and those that might be.

    A `group` is the cells of one grid and one family. A `line` is those of a group that differ only
    in the axis, such as Windows for each Python; its `length` is how many cells it has. Each line
    gets a row for every value in its group, and `place` numbers those values from 1.
    """
    axis, others = axes[0], [a for a in AXES if a not in (*axes, "accelerator_full_version")]
    cells = (
        cells.drop_nulls(axis)
        .with_columns(group=pl.struct(*_GRID, family.alias("family")).rank("dense"), has=True)
        .with_columns(line=pl.struct("group", *others).rank("dense"))
        .sort("floor_number", *AXES)
    )
    values = cells.unique(["group", axis], keep="first").select("group", *axes)
    values = values.with_columns(place=naturally(values[axis]))
    values = values.with_columns(_PLACE.rank("dense").over("group"))
    facts = ("floor", "floor_number", "floor_matters", "has")
    own = cells.select("line", axis, *facts).unique(["line", axis], keep="first")
    return (
        cells.unique("line", keep="first")
        .drop(*axes, *facts)
        .join(values, on="group")
        .join(own, on=["line", axis], how="left")
        .with_columns(_HAS.fill_null(False))
        .with_columns(length=_HAS.sum().over("line"))
        .sort("line", "place")
    )


def _skipped(rows: pl.DataFrame) -> pl.DataFrame:
    """A value that a line skips, and most others have. A line may begin late or end early."""
    had = pl.when(_HAS).then(_PLACE)
    rows = rows.with_columns(
        gap=~_HAS & _PLACE.is_between(had.min().over("line"), had.max().over("line"))
    )
    gaps, length = pl.sum("gap"), pl.col("length")
    lines_with_it = (_HAS & (length > 1)).sum().over("group", "place")
    return rows.filter(
        "gap",
        gaps.over("group") <= _SPARSE * _HAS.sum().over("group"),
        lines_with_it >= gaps.over("group", "place"),
        # A run may try only the oldest and the newest, to save time. A release may not.
        (length > 2) | pl.col("version").is_not_null(),
    )


def _short_of_newest(rows: pl.DataFrame) -> pl.DataFrame:
    """One common platform of four or more that alone stops short of the newest Python."""
    newest = _PLACE.max().over("group")
    return rows.filter(
        ~_HAS,
        newest == _PLACE,
        newest >= 3,
        pl.col("length") == newest - 1,
        pl.len().over("group", "place") >= 4,
        (~_HAS).sum().over("group", "place") == 1,
        pl.all_horizontal(pl.col("torch", "accelerator_version").is_null()),
        pl.col("libc").ne_missing("musl"),
        pl.col("arch").is_in(_COMMON_ARCHES).fill_null(True),
        ~pl.col("python").str.ends_with("t"),
        implementation="cpython",
    )


def _higher_floors(rows: pl.DataFrame) -> pl.DataFrame:
    """A wheel that needs a newer system than the Pythons beside it do."""
    number, floor = pl.col("floor_number"), pl.col("floor")
    older, newer = (number.shift(by).over("line") for by in (1, -1))
    older_floor, newer_floor = (floor.shift(by).over("line") for by in (1, -1))
    usual = pl.when(older < newer).then(newer_floor).otherwise(older_floor.fill_null(newer_floor))
    highest = number > pl.max_horizontal(older, newer)
    return (
        rows.filter(number > 0)
        .with_columns(usual_floor=usual)
        .filter(highest, pl.len().over("line") >= 3, "floor_matters")
    )
