"""Each cell's size from release to release."""

import polars as pl

from ...domain.schema import AXES
from ...domain.wheels import ordered, parse_version

JUMP_SHARE = 0.15
JUMP_BYTES = 100_000  # a small wheel doubles with one added file, and nobody minds

# A cell outlives a raised glibc or macOS floor, a patch release of CUDA and abi3's lowest Python.
_PLATFORM = [
    "project",
    *(a for a in AXES if a not in ("python", "implementation", "accelerator_full_version")),
]
_CELL = [*_PLATFORM, "implementation", "_python"]  # `_python` is null where it serves many
_BEFORE = ["filename", "version", "bytes", "sha256", "url"]


def growth(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """Two releases' wheels matched cell by cell, the greatest growth first.

    A wheel with no counterpart, or of unknown size, is left out.

    >>> from ciwheels_nb.domain.tables import Tables
    >>> def release(version, size):
    ...     name = f"demo-{version}-py3-none-any.whl"
    ...     return Tables.of(wheels=[{"filename": name, "bytes": size}]).wheels
    >>> growth(release("1.0", 200), release("1.1", 300))["growth_share"].item()
    0.5
    """
    old, new = (_cells(side).with_columns(_step=0, _platform_step=0) for side in (before, after))
    return (
        _pair(old, new)
        .drop_nulls("growth_share")
        .select("filename", "before_filename", "bytes", "before_bytes", "growth_share")
        .sort("growth_share", "filename", descending=[True, False], maintain_order=True)
    )


def history(wheels: pl.DataFrame) -> pl.DataFrame:
    """Every wheel of known size beside its cell's wheel in the release before, oldest first.

    Pre-releases and yanked releases are no baseline, so they show only after the last release.
    """
    cells = _cells(wheels).join(shown(wheels), on=["project", "version"])
    new = cells
    for name, keys in (("_step", _CELL), ("_platform_step", _PLATFORM)):
        releases = cells.select(*keys, "order", "_baseline").unique().sort("order")
        before = pl.when("_baseline").then("order").forward_fill().shift().over(keys)
        steps = releases.select(*keys, "order", before.alias(name))
        new = new.join(steps, on=[*keys, "order"], nulls_equal=True)
    paired = _pair(cells.with_columns(_step="order"), new)
    jump = (pl.col("growth_share").abs() >= JUMP_SHARE) & (pl.col("delta").abs() >= JUMP_BYTES)
    return (
        paired.with_columns(jump=jump.fill_null(False))
        .sort("project", "order", "filename", *AXES)
        .drop(pl.selectors.starts_with("_"))
    )


def in_order(files: pl.DataFrame) -> pl.DataFrame:
    """The project, version, `order` and `final` of each release whose version can be read."""
    parsed = [(text, parse_version(text)) for text in ordered(files["version"].unique())]
    versions = pl.DataFrame(
        [(text, order, not v.is_prerelease) for order, (text, v) in enumerate(parsed) if v],
        schema={"version": pl.String, "order": pl.Int64, "final": pl.Boolean},
        orient="row",
    )
    releases = files.select("project", "version").unique()
    return releases.join(versions, on="version").sort("project", "order")


def shown(wheels: pl.DataFrame) -> pl.DataFrame:
    """The releases that a trend runs through."""
    facts = wheels.group_by("project", "version").agg(
        kept=~pl.col("yanked").fill_null(False).all(), local=(pl.col("stage") == "built").any()
    )
    sound = pl.col("final") & pl.col("kept")
    last = pl.col("order") == pl.col("order").max().over("project")
    return (
        in_order(wheels)
        .join(facts, on=["project", "version"])
        .with_columns(_baseline=sound | ~sound.any().over("project"))
        .filter(pl.col("_baseline") | pl.col("local") | (last & pl.col("kept")))
        .select("project", "version", "order", "_baseline")
    )


def _cells(wheels: pl.DataFrame) -> pl.DataFrame:
    """One row for each file, though it may be both local and published, or on two hosts."""
    name = pl.col("filename")
    tags = name.str.extract(r"([^-]+-[^-]+-[^-]+)\.whl$")
    floor = name.str.extract_groups(r"-[a-z]+_(\d{1,4})_(\d{1,4})_[^-]*$")
    return (
        wheels.filter(pl.col("bytes") > 0)
        .with_columns(
            _python=pl.when(tags.str.contains("abi3t"))
            .then(pl.lit("abi3t"))
            .when(~tags.str.contains("^py|-abi3"))
            .then("python"),
            _tags=pl.concat_str(name.str.extract(r"(\+[^-]*)"), tags, ignore_nulls=True),
            _floor=floor.struct[0].cast(pl.Int32) * 1000 + floor.struct[1].cast(pl.Int32),
        )
        .sort(pl.col("stage") == "built", "_floor", "filename", "location", "bytes")
        .unique([*_CELL, "version", "_tags"], keep="first", maintain_order=True)
    )


def _pair(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """`new` with the `old` wheel of the same `_step` and cell.

    A cell can hold several wheels, such as one for macOS 11 and a smaller one for macOS 14. Equal
    tags pair first. The rest pair in the order of their floors, if as many are left on each side.
    What is still alone may have moved to or from abi3.
    """
    old, new = old.with_row_index("_old"), new.with_row_index("_new")
    cell = [*_CELL, "_step"]

    def matches(left: pl.DataFrame, right: pl.DataFrame, *on: str) -> pl.DataFrame:
        pairs = left.join(right.select(*cell, *on, "_old"), on=[*cell, *on], nulls_equal=True)
        return pairs.select("_new", "_old")

    def placed(rest: pl.DataFrame, *group: str) -> pl.DataFrame:
        return rest.with_columns(
            _place=pl.int_range(pl.len()).over(*cell, *group), _of=pl.len().over(*cell, *group)
        )

    exact = matches(new, old, "_tags")
    rest = matches(
        placed(new.join(exact, on="_new", how="anti", maintain_order="left"), "version"),
        placed(old.join(exact, on="_old", how="anti", maintain_order="left")),
        "_place",
        "_of",
    )
    pairs = pl.concat([exact, rest])
    moved = _across_abi3(old, new.join(pairs, on="_new", how="anti"))
    before = old.select("_old", pl.col(_BEFORE).name.prefix("before_"))
    delta = pl.col("bytes") - pl.col("before_bytes")
    return (
        new.join(pl.concat([pairs, moved]), on="_new", how="left")
        .join(before, on="_old", how="left")
        .with_columns(delta=delta, growth_share=delta / pl.col("before_bytes"))
    )


def _across_abi3(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Pair a wheel for many Pythons with one for a single Python that it serves, the nearest."""

    def side(wheels: pl.DataFrame, row: str, step: str) -> pl.DataFrame:
        cpython = pl.col("implementation").fill_null("cpython") == "cpython"
        free_threaded = pl.col("_python").fill_null("").str.ends_with("t")
        minor = pl.col("python").str.extract(r"^3\.(\d{1,3})$").cast(pl.Int32).fill_null(0)
        return wheels.filter(cpython, ~free_threaded).select(
            *_PLATFORM, row, "_floor", step=step, minor=minor, many=pl.col("_python").is_null()
        )

    both = side(new, "_new", "_platform_step").join(
        side(old, "_old", "_step"), on=[*_PLATFORM, "step"], suffix="_old", nulls_equal=True
    )
    later = pl.col("minor") - pl.col("minor_old")
    served = pl.when("many").then(later <= 0).otherwise(later >= 0)
    return (
        both.filter(pl.col("many") != pl.col("many_old"), served)
        .sort(later.abs(), (pl.col("_floor") - pl.col("_floor_old")).abs(), "_old")
        .unique("_new", keep="first")
        .select("_new", "_old")
    )
