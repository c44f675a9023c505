"""The sizes of artifacts and wheels: side by side, and from release to release."""

import polars as pl

from ..domain.schema import AXES
from ..domain.tables import Tables
from .naming import holds_wheels, with_job_axes
from .releases import RELEASE, Releases

JUMP_SHARE = 0.15
JUMP_BYTES = 100_000  # a small wheel doubles with one added file, and nobody minds
_PEERS = 3  # it takes this many like files to say what size is usual
_OUTLIER_BYTES = 10_000
_PYTHON_RATIO = 2  # against builds that differ only in their Python
_FAMILY_RATIO = 5  # against builds that differ in any version, such as CUDA's
# Artifacts of one wheel differ a little: a page rounds to three digits, and a zip holds names.
_EQUAL_SHARE = 0.002
_EQUAL_BYTES = 1024  # compiled wheels for different Pythons are further apart

_BYTES = pl.col("bytes")
_BUT_PYTHON = [axis for axis in AXES if axis != "python"]
_BATCH = ("kind", "run_key", *RELEASE)  # files are compared only within one of these


def files(tables: Tables, wheels: pl.DataFrame) -> pl.DataFrame:
    """The artifacts, the wheels whose size a log gives, and `wheels`, each with its `kind`.

    Like files share a `family`: a wheel's platform tag, or an artifact's name without its numbers.
    Logs, reports and source archives have none. An `exact` size is the API's, not a page's.
    """
    names = tables.artifacts["artifact"].unique()  # runs repeat their names
    family = pl.col("artifact").replace(names, names.str.replace_all(r"[\d.]+t?", ""))
    artifacts = tables.artifacts.with_columns(
        kind=pl.lit("artifact"),
        name="artifact",
        family=pl.when(holds_wheels(tables.artifacts, tables.declared)).then(family),
        exact=pl.col("github_id").is_not_null(),
    )
    built = with_job_axes(tables.built.drop_nulls("bytes"), tables.jobs).join(
        tables.jobs.select("job_key", "run_key"), on="job_key", maintain_order="left"
    )
    named = [
        built.with_columns(kind=pl.lit("built"), name=pl.coalesce("filename", "identifier")),
        wheels.with_columns(kind=pl.lit("wheel"), name="filename"),
    ]
    platform_tag = pl.col("name").str.extract("[^-]*$", 0)
    rows = [artifacts, *(frame.with_columns(family=platform_tag) for frame in named)]
    return pl.concat(rows, how="diagonal").select(
        *_BATCH, "name", "bytes", "family", "exact", *AXES
    )


def distinct_wheels(releases: Releases) -> pl.DataFrame:
    """Each wheel once. A release that has local wheels is judged by those alone."""
    # The same file can be on two hosts, but one name in two folders of an index is two files.
    return (
        releases.files.filter("wheel", pl.col("local") | ~pl.col("local").any().over(RELEASE))
        .sort("project", "order", "filename", "location", "bytes", nulls_last=True)
        .unique(["filename", *AXES], keep="first", maintain_order=True)
    )


def trend(releases: Releases) -> pl.DataFrame:
    """Each wheel of known size, with its change since the last wheel that served its users."""
    # Pre-releases and yanked releases are of no interest once a later release is out.
    last = (pl.col("order") == pl.max("order").over("project")) & ~pl.col("yanked")
    compared = pl.col("version").is_in(pl.col("before").implode()).over("project")
    shown = releases.releases.filter(pl.any_horizontal("final", "local", last, compared))
    growth = releases.growth.drop(RELEASE)
    delta = _BYTES - pl.col("before_bytes")
    share = delta / pl.col("before_bytes")
    return (
        distinct_wheels(releases)
        .filter(_BYTES > 0)
        .join(shown, on=RELEASE, how="semi", maintain_order="left")
        .join(
            growth, on=["filename", "location"], how="left", nulls_equal=True, maintain_order="left"
        )
        .with_columns(
            delta=delta,
            growth_share=share,
            jump=((share.abs() >= JUMP_SHARE) & (delta.abs() >= JUMP_BYTES)).fill_null(False),
        )
    )


def outliers(releases: Releases) -> pl.DataFrame:
    """The files far from the `usual_bytes` of their like, the furthest first."""

    def far_from_usual(ratio: int, *like: str) -> pl.Expr:
        usual = pl.when(pl.len() >= _PEERS).then(_BYTES.median()).over(*_BATCH, "family", *like)
        far = (usual * ratio <= _BYTES) | (usual >= _BYTES * ratio)
        return pl.when(far, (_BYTES - usual).abs() >= _OUTLIER_BYTES).then(usual)

    usual = pl.coalesce(
        pl.when(pl.col("python").is_not_null()).then(far_from_usual(_PYTHON_RATIO, *_BUT_PYTHON)),
        far_from_usual(_FAMILY_RATIO, "os", "arch", "accelerator", "variant"),
    )
    rows = files(releases.tables, distinct_wheels(releases)).drop_nulls(["bytes", "family"])
    found = rows.with_columns(usual_bytes=usual.round()).drop_nulls("usual_bytes")
    distance = ((_BYTES + 1) / (pl.col("usual_bytes") + 1)).log().abs()
    return releases.tables.answer("outliers", found).sort(-distance, "name")


def repeats(artifacts: pl.DataFrame) -> pl.DataFrame:
    """The sets of one run's artifacts so alike in size that they probably hold the same wheel.

    A set is `pure` if it is all of the run's builds. Otherwise it is one platform's Pythons.
    """
    builds = artifacts.drop_nulls(["bytes", "family"]).filter(
        pl.any_horizontal(pl.col("python", "os", "arch").is_not_null())
    )
    apart = _BYTES.max() - _BYTES.min()
    # From a megabyte up, the sizes on a page are too coarse to tell compiled wheels apart.
    precise = (apart <= _EQUAL_BYTES) & (pl.all("exact") | (_BYTES.max() < 1024 * _EQUAL_BYTES))
    systems, pythons = (pl.col(axis).drop_nulls().n_unique() for axis in ("os", "python"))
    alike = (apart <= _BYTES.max() * _EQUAL_SHARE) & (
        (systems > 1) | (precise & (pythons >= _PEERS))
    )

    def sets(*shared: str) -> pl.DataFrame:
        groups = builds.group_by("run_key", *shared, maintain_order=True)
        found = groups.agg(pl.col("name").sort(), _BYTES.max(), alike=alike)
        return found.filter("alike").with_columns(pure=not shared)

    pure = sets()
    return pure if pure.height else sets("family", *_BUT_PYTHON)
