"""Where a wheel's download goes, and what would make it smaller."""

import polars as pl

from ...domain import gpus, knowledge, words
from ...domain.schema import Schema
from ...domain.tables import Tables

DOWNLOAD = pl.col("download_bytes")
DUPLICATE_BYTES = 1024  # smaller copies, such as empty __init__.py files, are no waste
WORTH_SAVING = 0.005  # of the download

_PARTS = knowledge.read("contents")["parts"]
_ADVICE = knowledge.read("contents")["savings"]
_SAVINGS: Schema = {
    "saving": pl.String,
    "download_bytes": pl.Int64,
    "share": pl.Float64,
    "slower": pl.Boolean,
    "how": pl.String,
    "paths": pl.List(pl.String),
}


def of_wheel(tables: Tables, sha256: str) -> Tables:
    """The three tables of contents, for one wheel."""
    names = ("inspected", "members", "gpu_code")
    return Tables.of().having(
        **{name: getattr(tables, name).filter(sha256=sha256) for name in names}
    )


def problems(wheel: Tables) -> pl.DataFrame:
    return (
        wheel.inspected.select("filename", problem="problems")
        .explode("problem")
        .drop_nulls("problem")
    )


def largest_first(frame: pl.DataFrame, name: str = "path") -> pl.DataFrame:
    return frame.sort(-DOWNLOAD, name)


def by_member(members: pl.DataFrame) -> pl.DataFrame:
    """One wheel's members, split into a row for each `part` that they hold."""
    sections = ["gpu", "debug", "symbol"]
    is_copy = (
        (pl.col("bytes") >= DUPLICATE_BYTES)
        & pl.col("crc").is_not_null()
        & ~pl.struct("crc", "bytes").is_first_distinct()
        & (pl.col("kind") != "metadata")
    )
    files = members.sort("path").with_columns(
        kind=pl.when(is_copy).then(pl.lit("duplicate")).otherwise("kind")
    )
    # A copy, or a file that is all GPU code or debug data, is not split further.
    is_split = ~pl.col("kind").is_in(["duplicate", *sections])
    inside = {name: pl.col(f"{name}_bytes").fill_null(0) * is_split for name in sections}
    rest = DOWNLOAD - pl.sum_horizontal(inside.values())
    rows = pl.concat(
        [
            files.select("path", part="kind", download_bytes=rest),
            *(files.select("path", part=pl.lit(n), download_bytes=b) for n, b in inside.items()),
        ]
    )
    return largest_first(rows.filter(DOWNLOAD > 0).with_columns(pl.col("part").replace(_PARTS)))


def breakdown(wheel: Tables) -> pl.DataFrame:
    """A row for each part, largest first. They add up to the size of the file."""
    total = wheel.inspected["bytes"][0]
    found = by_member(wheel.members).group_by("part").agg(DOWNLOAD.sum(), files=pl.len())
    headers = found.select(part=pl.lit("zip headers"), download_bytes=total - DOWNLOAD.sum())
    rows = pl.concat([found, headers], how="diagonal").filter(DOWNLOAD > 0)
    return largest_first(rows, "part").insert_column(2, (DOWNLOAD / total).alias("share"))


def architectures(wheel: Tables) -> pl.DataFrame:
    """Each architecture's share of the download, which is what dropping it would save."""
    names = {str(gpu.number): gpu.names for gpu in gpus.KNOWN}
    found = wheel.gpu_code.group_by("kind", "arch").agg(DOWNLOAD.sum(), libraries=pl.len())
    made_for = pl.col("arch").str.extract(r"^sm_(\d+)").replace_strict(names, default=None)
    return by_architecture(found).select(
        "kind",
        "arch",
        made_for.cast(pl.String).alias("gpu"),
        "libraries",
        DOWNLOAD,
        share=DOWNLOAD / wheel.inspected["bytes"][0],
    )


def by_architecture(frame: pl.DataFrame, *first: str) -> pl.DataFrame:
    """SASS before PTX, and sm_90 before sm_100."""
    kind = pl.col("kind").cast(pl.Enum(["sass", "ptx", "lto", "hip"]))
    suffix = pl.col("arch").str.contains(r"^sm_\d+[af]$").cast(pl.UInt32)
    return frame.sort(*first, kind, pl.col("arch").str.len_chars() - suffix, "arch")


def savings(wheel: Tables) -> pl.DataFrame:
    """What would shrink the download, largest first. Two savings may count the same bytes."""
    total = wheel.inspected["bytes"][0]
    split, vendored = by_member(wheel.members), wheel.members.filter(kind="vendored")
    # By each saving's key in contents.toml, the `download_bytes` that it takes from each `path`.
    costs = {
        **{p: split.filter(part=_PARTS[p]) for p in ("debug", "symbol", "tests", "duplicate")},
        "nvidia": vendored.filter(pl.col("path").str.contains(_ADVICE["nvidia"]["libraries"])),
        **_gpu_savings(wheel),
    }
    rows = []
    for key, found in costs.items():
        files = largest_first(found.group_by("path").agg(DOWNLOAD.sum()).filter(DOWNLOAD > 0))
        if (saved := files["download_bytes"].sum()) >= total * WORTH_SAVING:
            advice, paths = _ADVICE[key], files["path"].to_list()
            names = sorted(set(found.get_column("arch", default=[])), key=words.natural)
            saving = advice["saving"].format(architectures=words.listing(names, 8))
            more = advice.get("vendored", "") if vendored["path"].is_in(paths).any() else ""
            rows.append(
                (saving, saved, saved / total, "slower" in advice, advice["how"] + more, paths)
            )
    return largest_first(pl.DataFrame(rows, _SAVINGS, orient="row"), "saving")


def _gpu_savings(wheel: Tables) -> dict[str, pl.DataFrame]:
    """Only in the project's own libraries: it cannot rebuild the others."""
    own = wheel.members.filter(~pl.col("kind").is_in(["vendored", "gpu"]))
    # Of relocatable code, only the SASS is there twice. The linker does not copy the PTX.
    ptx = wheel.gpu_code.filter(pl.col("kind") != "sass").group_by("path").agg(ptx=DOWNLOAD.sum())
    unlinked = pl.col("relocatable_bytes") - pl.col("ptx").fill_null(0)
    linked = pl.col("gpu_bytes") - pl.col("relocatable_bytes")
    twice = own.join(ptx, on="path", how="left").with_columns(
        download_bytes=pl.min_horizontal(unlinked, linked)
    )
    number = pl.col("arch").str.extract(r"^sm_(\d+)$").cast(pl.Int64)
    sass = wheel.gpu_code.join(own, on="path", how="semi").filter(kind="sass")
    is_tegra = number.is_in(gpus.TEGRA)
    # An architecture can go where an earlier one of its major version has all of its kernels.
    plain = sass.filter(~is_tegra).with_columns(
        pl.col("groups").fill_null([0]), number=number, major=number // 10
    )
    covered = plain.join(plain, on=["path", "major"], suffix="_earlier").filter(
        pl.col("number_earlier") < pl.col("number"),
        pl.col("groups").list.set_difference("groups_earlier").list.len() == 0,
    )
    return {
        "relocatable": twice,
        "tegra": sass.filter(is_tegra, not gpus.for_jetson(wheel.inspected["filename"][0])),
        "minor": covered.unique(["path", "arch"]),
    }
