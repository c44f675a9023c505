"""Who is left without a wheel, in the ways that only matter just before an upload."""

import polars as pl

from ...domain.labels import BUILD, PYTHON
from ...domain.tables import Tables
from ..releases import RELEASE, Releases, current


def as_uploaded(releases: Releases, version: str | None, *, adding: bool) -> Tables:
    """The tables in which only the local files make up their release, unless `adding` to it."""
    chosen = current(releases.releases, version).filter("local").select(*RELEASE, chosen=True)
    files = releases.files.join(chosen, on=RELEASE, how="left")
    files = files.filter(pl.col("local") | pl.col("chosen").is_null() | adding)
    # A local wheel takes the build that only the index's folder names, where there is just one.
    label = pl.col("filename").str.extract(r"\+([^-]+)").alias("label")
    alike = ["project", "label", "os"]
    files = files.with_columns(label)
    published = files.filter(~pl.col("local"))
    builds = published.select(*alike, *BUILD).unique().unique(alike, keep="none")
    files = files.join(builds, on=alike, how="left", nulls_equal=True).with_columns(
        pl.coalesce(axis, pl.when("local").then(f"{axis}_right")) for axis in BUILD
    )
    return releases.tables.having(
        wheels=files.filter("wheel"), sdists=files.filter(~pl.col("wheel"))
    )


def moves(releases: Releases, project: str, version: str) -> pl.DataFrame:
    """The release's moves, with two more kinds.

    A cell is `uncompiled` where a pure wheel took over from a compiled one. It is `missing` where a
    new Python has no wheel, though the Python before it has.
    """
    own = {"project": project, "version": version}
    cells = releases.compared.filter(**own)
    compiled = pl.col("os") != "any"
    fell_back = compiled & pl.col("now").is_null() & pl.col("move").is_null()
    cells = cells.with_columns(move=pl.when(fell_back).then(pl.lit("uncompiled")).otherwise("move"))
    if cells.is_empty():  # a first release, all of whose Pythons are new
        cells = releases.installs.filter(**own).with_columns(now=0, then=None, both=False)
        cells = pl.concat([releases.compared.clear(), cells], how="diagonal_relaxed")
    rows = pl.concat([cells, _missing(cells.filter(compiled), releases)], how="diagonal")
    return releases.explained(rows)


def _missing(cells: pl.DataFrame, releases: Releases) -> pl.DataFrame:
    python = pl.col("python")
    family = pl.struct("implementation", python.str.head(1), threaded=python.str.ends_with("t"))
    minor = python.str.extract(r"\.(\d+)").cast(int)
    served = cells.filter(pl.col("now").is_not_null())
    named = releases.installs.filter("named").join(served, on=RELEASE, how="semi")
    new = (
        served.select(PYTHON)
        .unique()
        .sort(minor)
        .with_columns(neighbour=python.shift().over(family))
        .join(cells.drop_nulls("then"), on=PYTHON, how="anti")
        .join(named, on=PYTHON, how="semi")
    )
    expected = served.rename({"python": "neighbour"}).join(new, on=["implementation", "neighbour"])
    place = [*PYTHON, "platform", "gpu", "accelerator_version", "torch", "variant"]
    return (
        expected.join(cells, on=place, how="anti", nulls_equal=True)
        .drop("neighbour", "now", "then", "floor", "floor_before")
        .with_columns(move=pl.lit("missing"), both=False)
    )
