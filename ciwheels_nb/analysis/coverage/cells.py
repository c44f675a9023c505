"""Facts about jobs, artifacts and wheels, and the cells of a matrix that they fall in.

A fact is one source's word on one cell of one subject (a run, a workflow or a release). Sources
know different axes, so `place` lays them over each other, and `decide` picks each cell's state.
"""

import polars as pl

from ...domain.schema import AXES, KEY, Schema

# Of a cell's facts, the first of these decides. So no file hides a failure.
STATES = [
    *("failed", "cancelled", "not reached", "running", "narrowed", "published", "built"),
    *("passed", "never ran", "declared", "lost", "missing", "unknown"),
]
UNTESTED = ["cancelled", "not reached", "never ran"]
STAGES = ["declared", "built", "published"]
CELL = ["subject", "cell"]

FACTS: Schema = {
    "subject": KEY,
    "cell": pl.UInt64,  # a hash of the axes
    **AXES,
    "source": pl.Enum(["job", "log", "declared", "artifact", "wheel", "hole", "change"]),
    "state": pl.Enum(STATES),
    "stage": pl.Enum(STAGES),
    "inferred": pl.Boolean,
    "spread": pl.Boolean,  # it names too few axes to tell which of several cells it means
    "job": pl.String,
    "file": pl.String,
    "floor": pl.String,
    "reason": pl.String,
    "job_key": KEY,
    "declared_key": KEY,
}
_VERSIONS = ("accelerator_version", "accelerator_full_version", "torch")


def facts(rows: pl.DataFrame, **constants: object) -> pl.DataFrame:
    """`rows` as facts. Columns that are left out are null, or else given as constants."""
    known = {"inferred": False, "spread": False} | constants
    columns = [
        (
            pl.col(name)
            if name in rows.columns and name not in constants
            else pl.lit(known.get(name))
        )
        .cast(dtype)
        .alias(name)
        for name, dtype in FACTS.items()
    ]
    # A Python that names no implementation is CPython, and CPython alone says nothing.
    other = pl.when(pl.col("implementation") != "cpython").then("implementation")
    cpython = pl.when(pl.col("python").is_not_null()).then(pl.lit("cpython"))
    return (
        rows.lazy()
        .with_columns(columns)
        .select(FACTS.keys())
        .with_columns(implementation=pl.coalesce(other, cpython))
        .with_columns(cell=pl.struct(*AXES).hash())
        .collect()
    )


def place(base: pl.DataFrame, extra: pl.DataFrame) -> pl.DataFrame:
    """Both sets of facts, each of `extra` in the cells of `base` that it fits best.

    A cell then has the axes that either side knows: a job for Linux becomes a cell for each of
    the Linux wheels.
    """
    if base.is_empty() or extra.is_empty():
        return pl.concat([base, extra])
    loose = extra.join(base.select(CELL), on=CELL, how="anti")
    if loose.is_empty():
        return pl.concat([base, extra])
    near = base.filter(pl.col("subject").is_in(loose["subject"].unique().implode()))
    pairs = (
        loose.select("subject", other="cell")
        .unique()
        .join(_fits(near.unique("cell"), loose.unique("cell")), on="other")
        .join(near.select(CELL), on=CELL, how="semi")
        .filter(pl.col("fit") == pl.col("fit").max().over("subject", "other"))
    )
    theirs = pairs.drop("cell").rename({"other": "cell"})
    theirs = pl.concat([theirs, _followers(loose, theirs)], how="diagonal")
    return pl.concat([_moved(base, pairs), _moved(extra, theirs)])


def fitting(base: pl.DataFrame, extra: pl.DataFrame) -> pl.Series:
    """The cells of `base` that any of `extra` agrees with, even if it fits another cell better."""
    return _fits(base.unique("cell"), extra.unique("cell"))["cell"].unique()


def _followers(loose: pl.DataFrame, placed: pl.DataFrame) -> pl.DataFrame:
    """A wheel for a Python that no job names stands beside those for the other Pythons."""
    own = ["python", "implementation"]
    line = pl.struct(axis for axis in AXES if axis not in own).hash()
    cells = loose.drop_nulls("python").select(*CELL, *own, line=line).unique(CELL)
    lines = placed.drop(own).join(cells, on=CELL).drop("cell", "merged", "fit", *own).unique()
    rest = cells.join(placed, on=CELL, how="anti").join(lines, on=["subject", "line"])
    return rest.with_columns(merged=pl.struct(*AXES).hash())


def _fits(base: pl.DataFrame, extra: pl.DataFrame) -> pl.DataFrame:
    """The pairs of cells that agree on every axis that both know, with their axes merged."""
    variants = [set(side["variant"].drop_nulls().str.to_lowercase()) for side in (base, extra)]
    # Each source spells variants its own way, so they count only where the spellings meet.
    compared = [axis for axis in AXES if axis != "variant" or set.intersection(*variants)]
    agree = [_agree(axis) for axis in compared]
    both = pl.sum_horizontal(same.is_not_null() for same in agree)
    ours = pl.sum_horizontal(pl.col(axis).is_not_null() for axis in AXES)
    fit = both.cast(pl.Int32) * 100 - ours  # the most axes in common, then the fewest left over
    return (
        base.lazy()
        .select("cell", *AXES)
        .join(extra.lazy().select(*AXES, other="cell"), how="cross")
        .filter(pl.all_horizontal(same.fill_null(True) for same in agree), both > 0)
        .select("cell", "other", *map(_merged, AXES), fit=fit)
        .with_columns(merged=pl.struct(*AXES).hash())
        .collect()
    )


def _agree(axis: str) -> pl.Expr:
    """Null unless both sides know the axis."""
    ours, theirs = pl.col(axis), pl.col(f"{axis}_right")
    if axis in _VERSIONS:
        return (ours + ".").str.starts_with(theirs + ".") | theirs.str.starts_with(ours + ".")
    if axis == "variant":
        return ours.str.to_lowercase() == theirs.str.to_lowercase()
    if axis == "arch":
        return (ours == theirs) | ((ours == "universal2") & theirs.is_not_null())
    if axis == "accelerator":
        return (ours == theirs) | ((ours == "cpu") & (theirs == "plain"))
    return ours == theirs


def _merged(axis: str) -> pl.Expr:
    ours, theirs = pl.col(axis), pl.col(f"{axis}_right")
    finer = theirs.str.starts_with(ours + ".") | ((ours == "universal2") & theirs.is_not_null())
    return pl.when(finer).then(theirs).otherwise(pl.coalesce(ours, theirs)).alias(axis)


def _moved(rows: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    moves = (
        pairs.select(*CELL, "merged", *AXES)
        .unique([*CELL, "merged"])
        .with_columns(several=pl.len().over(CELL) > 1)
    )
    moved = rows.drop(*AXES).join(moves, on=CELL)
    moved = moved.with_columns(cell="merged", spread=pl.col("spread") | pl.col("several"))
    return pl.concat([rows.join(moves, on=CELL, how="anti"), moved.select(FACTS.keys())])


def _weight() -> pl.Expr:
    """A fact's rank, with whether it is inferred as its last bit. The lowest decides a cell."""
    rank = pl.col("state").to_physical().cast(pl.Int32)
    # A job that passed for "Linux" need not have built this wheel, so it comes after every state.
    weak = pl.col("spread") & pl.col("state").is_in(["passed", "built", "declared"])
    rank = pl.when(weak).then(rank + len(STATES)).otherwise(rank)
    return rank * 2 + (pl.col("inferred") | pl.col("spread"))


def _verdict(lowest: pl.Expr) -> dict[str, pl.Expr]:
    """The state that a `weight` stands for."""
    state = pl.lit(pl.Series(STATES)).gather(lowest // 2 % len(STATES))
    return {"state": state, "inferred": lowest % 2 == 1}


def tally(rows: pl.DataFrame) -> pl.DataFrame:
    """How many cells each subject has in each state."""
    return (
        rows.lazy()
        .select(*CELL, weight=_weight())
        .group_by(CELL)
        .agg(pl.min("weight"))
        .group_by("subject", "weight")
        .agg(cells=pl.len())
        .collect()
        .with_columns(**_verdict(pl.col("weight")))
        .sort("subject", "weight")
        .drop("weight")
    )


def decide(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell, with its state and the facts behind it."""
    source, exact = pl.col("source"), ~pl.col("spread")
    # One matrix's jobs differ only in their values, unlike a build and its test.
    family = pl.col("job").str.replace_all(r"\(.*|[\d.]+|latest", "")
    builders = exact & source.is_in(["job", "log", "declared"])
    twice = (family.filter(builders).is_duplicated().any()) | (
        (exact & (source == "artifact")).sum() > 1
    )
    return (
        rows.with_columns(weight=_weight())
        .sort("weight", "job", "file", "reason", nulls_last=True)
        .group_by(CELL)
        .agg(
            pl.first(*AXES, "weight", "reason"),
            stage=pl.col("stage").filter(exact | (source == "wheel")).max().cast(pl.String),
            floor=pl.col("floor").drop_nulls().first(),
            jobs=pl.col("job").drop_nulls(),
            files=pl.col("file").drop_nulls().unique().sort(),
            doubled=twice & pl.first("python").is_not_null(),
            hole=((source == "hole") & (pl.col("state") != "unknown")).any(),
        )
        .with_columns(**_verdict(pl.col("weight")))
        .drop("weight")
    )
