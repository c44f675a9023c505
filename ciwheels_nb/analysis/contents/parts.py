"""Where a wheel's download goes, and what would make it smaller."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from ...domain import gpus, words
from ...domain.schema import Schema
from ...domain.tables import Tables

DOWNLOAD = pl.col("download_bytes")
PARTS = {
    "extension": "extension modules",
    "library": "libraries and programs",
    "vendored": "vendored libraries",
    "static": "static libraries",
    "gpu": "GPU code",
    "debug": "debug data",
    "symbol": "symbols",
    "python": "Python",
    "source": "headers and sources",
    "tests": "tests",
    "data": "data",
    "duplicate": "duplicates",
    "metadata": "metadata",
}
HEADERS = "zip headers"
DUPLICATE_BYTES = 1024  # smaller twins, such as empty __init__.py files, are no waste
WORTH_SAVING = 0.005  # of the download
_NVIDIA = r"(?i)/(lib)?(cu(blas|dart|dnn|fft|file|pti|rand|solver|sparse|tensor)|nccl|npp|nv(jpeg|jitlink|rtc))"  # noqa: E501

SAVINGS: Schema = {
    "saving": pl.String,
    "download_bytes": pl.Int64,
    "share": pl.Float64,
    "slower": pl.Boolean,
    "how": pl.String,
    "paths": pl.List(pl.String),
}


class Saving(NamedTuple):
    name: str
    costs: pl.DataFrame  # `download_bytes` by `path`
    how: str
    slower: bool = False  # the wheel may run slower for it


def of_wheel(tables: Tables, sha256: str) -> Tables:
    """The three tables of contents, for one wheel."""
    names = ("inspected", "members", "gpu_code")
    return Tables.of().having(
        **{name: getattr(tables, name).filter(sha256=sha256) for name in names}
    )


def parts(members: pl.DataFrame) -> pl.DataFrame:
    """One wheel's members, split into a row for each `part` that they hold."""
    inner = ["gpu", "debug", "symbol"]
    twin = (pl.col("bytes") >= DUPLICATE_BYTES) & pl.col("crc").is_not_null()
    twin &= ~pl.struct("crc", "bytes").is_first_distinct() & (pl.col("kind") != "metadata")
    # A duplicate, or a file that is all GPU code or debug data, is not split further.
    whole = twin | pl.col("kind").is_in(inner)
    split = members.sort("path").select(
        "path",
        *(pl.when(whole).then(0).otherwise(f"{p}_bytes").fill_null(0).alias(p) for p in inner),
        DOWNLOAD,
        kind=pl.when(twin).then(pl.lit("duplicate")).otherwise("kind").replace(PARTS),
    )
    pieces = [split.select("path", part="kind", download_bytes=DOWNLOAD - pl.sum_horizontal(inner))]
    pieces += [split.select("path", part=pl.lit(PARTS[p]), download_bytes=p) for p in inner]
    held = pl.concat(piece.filter(DOWNLOAD > 0) for piece in pieces)
    return held.sort("download_bytes", descending=True, maintain_order=True)


def breakdown(wheel: Tables) -> pl.DataFrame:
    """A row for each part, largest first. They add up to the size of the file."""
    total = wheel.inspected["bytes"][0]
    found = parts(wheel.members).group_by("part").agg(DOWNLOAD.sum(), files=pl.len())
    rest = {"part": HEADERS, "download_bytes": total - found["download_bytes"].sum(), "files": None}
    return (
        pl.concat([found, pl.DataFrame([rest], schema=found.schema)])
        .filter(DOWNLOAD > 0)
        .select("part", DOWNLOAD, share=DOWNLOAD / total, files="files")
        .sort("download_bytes", "part", descending=[True, False])
    )


def architectures(wheel: Tables) -> pl.DataFrame:
    """Each architecture's share of the download, which is what dropping it would save."""
    names = {str(gpu.number): gpu.names for gpu in gpus.known()}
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
    rows = []
    for name, costs, how, slower in (*_general_savings(wheel.members), *_gpu_savings(wheel)):
        paths = costs.group_by("path").agg(DOWNLOAD.sum()).filter(DOWNLOAD > 0)
        paths = paths.sort("download_bytes", "path", descending=[True, False])
        if (saved := paths["download_bytes"].sum()) >= total * WORTH_SAVING:
            rows.append((name, saved, saved / total, slower, how, paths["path"].to_list()))
    frame = pl.DataFrame(rows, SAVINGS, orient="row")
    return frame.sort("download_bytes", "saving", descending=[True, False])


def _general_savings(members: pl.DataFrame) -> Iterator[Saving]:
    split = parts(members)
    vendored = pl.col("path").is_in(members.filter(kind="vendored")["path"].implode())
    macos = "macho" in members["format"]
    debug, symbols = split.filter(part=PARTS["debug"]), split.filter(part=PARTS["symbol"])

    def theirs(costs: pl.DataFrame) -> str:
        """The repair tool copies libraries in, so no option of the build reaches them."""
        if not (size := int(costs.filter(vendored)["download_bytes"].sum())):
            return ""
        how = "with `auditwheel repair --strip`" if "elf" in members["format"] else "first"
        return f" Of this, {words.size(size)} is in vendored libraries: strip those {how}."

    yield Saving(
        "stripping debug data",
        debug,
        "Build without `-g`, or run `strip -S` on the binaries before the wheel is repaired, and "
        f"leave out separate debug files.{theirs(debug)}",
    )
    yield Saving(
        "stripping symbol tables",
        symbols,
        f"Run `strip {'-x' if macos else '--strip-unneeded'}` before the wheel is repaired. "
        f"Native backtraces lose their names.{theirs(symbols)}",
    )
    yield Saving(
        "leaving out the tests",
        split.filter(part=PARTS["tests"]),
        "Exclude them in the build backend's settings, unless users run them after installing.",
    )
    yield Saving(
        "shipping each file once",
        split.filter(part=PARTS["duplicate"]),
        "A wheel holds no links, so each name of a file is a full copy. Of a versioned library, "
        "install only the name that others link to.",
    )
    yield Saving(
        "depending on NVIDIA's wheels",
        members.filter(pl.col("path").str.contains(_NVIDIA), kind="vendored"),
        "Pass `--exclude` to the repair tool for NVIDIA's libraries, and require the `nvidia-*` "
        "packages that hold them. Users download those once, for all their packages.",
    )


def _gpu_savings(wheel: Tables) -> Iterator[Saving]:
    """Only in the project's own libraries: it cannot rebuild the others."""
    own = wheel.members.filter(~pl.col("kind").is_in(["vendored", "gpu"]))
    # Only the SASS is there twice. The PTX, which the linker does not copy, would stay.
    ptx = wheel.gpu_code.filter(pl.col("kind") != "sass").group_by("path").agg(ptx=DOWNLOAD.sum())
    unlinked = pl.col("relocatable_bytes") - pl.col("ptx").fill_null(0)
    linked = pl.col("gpu_bytes") - pl.col("relocatable_bytes")
    yield Saving(
        "removing relocatable device code",
        own.join(ptx, on="path", how="left").select(
            "path", download_bytes=pl.min_horizontal(unlinked, linked)
        ),
        "Build without `-rdc=true` (CMake's `CUDA_SEPARABLE_COMPILATION`) if no kernel calls into "
        "another file. Otherwise each kernel ships twice, before and after linking.",
    )
    sass = wheel.gpu_code.join(own, on="path", how="semi").filter(kind="sass")
    sass = sass.with_columns(number=pl.col("arch").str.extract(r"^sm_(\d+)$").cast(pl.Int64))
    tegra = pl.col("number").is_in(gpus.tegra())
    if not gpus.for_jetson(wheel.inspected["filename"][0]):
        yield Saving(
            f"dropping {_names(sass.filter(tegra))}",
            sass.filter(tegra),
            "This code is for Jetson and Drive boards, which cannot install a wheel for this "
            "platform. Remove it from the list of CUDA architectures.",
        )
    # An architecture can go where an earlier one of its major version has all of its kernels.
    plain = sass.filter(~tegra).with_columns(
        pl.col("groups").fill_null([0]), major=pl.col("number") // 10
    )
    covered = plain.join(plain, on=["path", "major"], suffix="_earlier").filter(
        pl.col("number_earlier") < pl.col("number"),
        pl.col("groups").list.set_difference("groups_earlier").list.len() == 0,
    )
    yield Saving(
        f"dropping {_names(covered)}",
        covered.unique(["path", "arch"]),
        "These GPUs also run the SASS of an earlier minor version, which is there. Check first "
        "that no kernel needs the later one, as FP8 needs sm_89, or is slower without it.",
        slower=True,
    )


def _names(code: pl.DataFrame) -> str:
    names: list[str] = sorted(set(code["arch"]), key=words.natural)
    return words.listing(names, 8)
