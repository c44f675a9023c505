"""The files of one run or release side by side: totals, outliers and suspiciously equal sizes.

Each function takes one kind of file, since an artifact's size is not a wheel's. A frame of files
has `batch` (its run or release), `name`, `bytes` and the axes.
"""

import polars as pl

from ...domain import words
from ...domain.schema import AXES
from ...domain.tables import Tables

PEERS = 3  # the fewest files that have a usual size
OUTLIER_BYTES = 10_000
PYTHON_RATIO = 2  # against builds that differ only in their Python
FAMILY_RATIO = 5  # against builds that differ in any version, such as CUDA's
EQUAL_SHARE = 0.002  # a page rounds to three digits, and a zip holds its files' names
EQUAL_BYTES = 1024  # compiled wheels for different Pythons are further apart

_PLATFORM = [axis for axis in AXES if axis != "python"]
_PREFERRED = ["accelerator_version", "accelerator", "os", "arch", "variant", "torch", "python"]
_NO_WHEEL = r"(?i)(^|[^a-z])(sdist|logs?|coverage|reports?|results?|docs?|junit|stats)($|[^a-z])"


def artifacts(tables: Tables) -> pl.DataFrame:
    """With `family`, which names that differ only in numbers share. Logs and the like have none."""
    name = pl.col("artifact")
    families = tables.artifacts.select(name.unique()).with_columns(
        family=pl.when(~name.str.contains(_NO_WHEEL)).then(name.str.replace_all(r"[\d.]+t?", ""))
    )
    return tables.artifacts.join(families, on="artifact", how="left", maintain_order="left").select(
        "bytes",
        *AXES,
        "family",
        batch="run_key",
        name="artifact",
        exact=pl.col("github_id").is_not_null(),
    )


def built(tables: Tables) -> pl.DataFrame:
    """The wheels whose size a log gives. An identifier does not say which CUDA its job used."""
    sized = tables.built.drop_nulls("bytes")
    jobs = tables.jobs.select("job_key", "run_key", *AXES)
    joined = sized.join(jobs, on="job_key", suffix="_job", maintain_order="left")
    return wheels(
        joined.with_columns(
            *(pl.coalesce(axis, f"{axis}_job") for axis in AXES),
            filename=pl.coalesce("filename", "identifier"),
        ),
        "run_key",
    )


def wheels(rows: pl.DataFrame, batch: str) -> pl.DataFrame:
    """A wheel's family is its platform tag."""
    family = pl.col("filename").str.extract(r"([^-]*)$")
    return rows.select("bytes", *AXES, family=family, batch=batch, name="filename")


def totals(files: pl.DataFrame, by: str) -> pl.DataFrame:
    size = pl.col("bytes")
    return files.group_by(by, maintain_order=True).agg(
        files=pl.len(),
        total_bytes=pl.when(size.count() > 0).then(size.sum()),
        smallest_bytes=size.min(),
        largest_bytes=size.max(),
    )


def by_axis(files: pl.DataFrame, axis: str) -> pl.DataFrame:
    """`totals` for each value of an axis, with 3.9 before 3.10."""
    values = sorted(files[axis].drop_nulls().unique().sort(), key=words.natural)
    return totals(files, axis).sort(pl.col(axis).cast(pl.Enum(values)), nulls_last=True)


def largest_first(files: pl.DataFrame) -> pl.DataFrame:
    names = pl.Enum(sorted(files["name"].unique().sort(), key=words.natural))
    return files.sort(-pl.col("bytes"), pl.col("name").cast(names), nulls_last=True)


def telling_axis(files: pl.DataFrame) -> str | None:
    """Of the axes that vary, the one that sizes most often go by."""
    return next((axis for axis in _PREFERRED if files[axis].drop_nulls().n_unique() > 1), None)


def outliers(files: pl.DataFrame) -> pl.DataFrame:
    """The files far from the `usual_bytes` of their like, the furthest first."""
    size = pl.col("bytes")

    def odd(ratio: int, *like: str) -> pl.Expr:
        """The median of the file's like, where the file is `ratio` times away from it."""
        group = pl.struct("batch", "family", *like).hash()
        usual = pl.when(pl.len() >= PEERS).then(size.median()).over(group)
        far = (size >= usual * ratio) | (size * ratio <= usual)
        return pl.when(far & ((size - usual).abs() >= OUTLIER_BYTES)).then(usual)

    usual = pl.coalesce(
        pl.when(pl.col("python").is_not_null()).then(odd(PYTHON_RATIO, *_PLATFORM)),
        odd(FAMILY_RATIO, "os", "arch", "accelerator", "variant"),
    )
    return (
        files.lazy()
        .drop_nulls(["bytes", "family"])
        .with_columns(usual_bytes=usual.round().cast(pl.Int64))
        .drop_nulls("usual_bytes")
        .sort(-((size + 1) / (pl.col("usual_bytes") + 1)).log().abs(), "batch", "name")
        .collect()
    )


def repeats(files: pl.DataFrame) -> pl.DataFrame:
    """Sets of artifacts so alike in size that they probably hold the same wheel.

    It is `pure` if no build of the run differs. Otherwise only the Python makes no difference.
    """
    size = pl.col("bytes")
    builds = files.drop_nulls(["bytes", "family"]).filter(
        pl.any_horizontal(pl.col("python", "os", "arch").is_not_null())
    )
    apart = size.max() - size.min()
    # From a megabyte up, the sizes on a page are too coarse to tell compiled wheels apart.
    precise = (apart <= EQUAL_BYTES) & (pl.col("exact").all() | (size.max() < 1024 * EQUAL_BYTES))

    def equal(rows: pl.DataFrame, *group: str, pure: bool) -> pl.DataFrame:
        # Counting distinct values is the dear part, so it waits for the few sets that are close.
        key = pl.struct("batch", *group).hash().alias("set")
        close = rows.with_columns(key).filter((apart <= size.max() * EQUAL_SHARE).over("set"))
        systems, pythons = (pl.col(a).drop_nulls().n_unique() for a in ("os", "python"))
        return (
            close.group_by("set", maintain_order=True)
            .agg(
                pl.first("batch"),
                names=pl.col("name").sort(),
                bytes=size.max(),
                pythons=pl.col("python").drop_nulls().unique().sort(),
                accelerators=pl.col("accelerator").unique().sort(),
                sure=(systems > 1) | (precise & (pythons >= PEERS)),
            )
            .filter("sure")
            .select("batch", "names", "bytes", "pythons", "accelerators", pure=pl.lit(pure))
        )

    whole = equal(builds, pure=True)
    rest = builds.join(whole, on="batch", how="anti", maintain_order="left")
    return pl.concat([whole, equal(rest, "family", *_PLATFORM, pure=False)])
