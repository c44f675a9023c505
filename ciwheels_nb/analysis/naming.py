"""What names tell: a row's axes, and whether a job builds for some machine."""

import polars as pl

from ..domain.axes import parse_axes
from ..domain.schema import AXES
from ..domain.tables import Tables

HAS_AXES = pl.any_horizontal(
    pl.col("python", "os", "libc", "arch", "accelerator", "torch").is_not_null()
)
WHEEL = r"(?i)wheel|whl"
# These can name a runner or a CUDA version too, but are for no machine.
OTHER_JOB = (
    r"sdist|source|lint\w*|docs?|docker|mypy|pre-commit|validate|publish|deploy|matrix|determine"
)


def is_cell(jobs: pl.DataFrame) -> pl.Expr:
    """Whether a job builds for some machine, as a gate or the sdist's job does not."""
    return HAS_AXES & ~named(jobs["job"], OTHER_JOB)


def named(names: pl.Series, others: str) -> pl.Expr:
    """Whether a name has one of these words, and is not of wheels. Runs repeat their names."""
    distinct = names.unique().drop_nulls()
    own = distinct.str.split(" / ").list.last().str.replace(r"\(.*", "")
    wheels = own.str.replace("(?i)source[-_ ]wheel", "source").str.contains(WHEEL)
    found = distinct.filter(own.str.contains(f"(?i)(^|[^a-z])({others})($|[^a-z])") & ~wheels)
    return pl.col(names.name).is_in(found.implode()).fill_null(False)


def name_axes(tables: Tables) -> Tables:
    return tables.having(
        jobs=_filled(tables.jobs, "job", "run_key"),
        artifacts=_filled(tables.artifacts, "artifact", "run_key"),
        built=_filled(tables.built, "identifier", "job_key"),
        pulls=_filled(tables.pulls, "title", "number"),
    )


def _filled(frame: pl.DataFrame, name: str, siblings: str) -> pl.DataFrame:
    """Siblings shape each other's axes, and a workflow's runs mostly repeat one set of names."""
    if frame[name].null_count() == frame.height:
        return frame
    frame = frame.with_columns(family=pl.col(name).hash().sum().over(siblings))
    families = frame.group_by("family").agg(pl.col(name).drop_nulls().unique(maintain_order=True))
    parsed = pl.concat(
        parse_axes(names).with_columns(family=pl.lit(family, pl.UInt64))
        for family, names in families.rows()
    )
    return frame.join(
        parsed,
        left_on=["family", name],
        right_on=["family", "name"],
        how="left",
        maintain_order="left",
    ).with_columns(pl.coalesce(axis, f"{axis}_right") for axis in AXES)
