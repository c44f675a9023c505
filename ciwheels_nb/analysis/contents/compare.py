"""What changed between two wheels, by member, part and architecture."""

from typing import Any

import polars as pl

from ...domain import knowledge
from ...domain.tables import Tables
from . import parts as contents
from .parts import DOWNLOAD

DELTA = pl.col("download_delta")


def members(old: Tables, new: Tables) -> pl.DataFrame:
    """A row for each member of either wheel, largest change first.

    `change` is added, removed, changed or same. `added_code` and `dropped_code` list the GPU
    targets that a library gained and lost, where it has GPU code and was read in both wheels.
    """
    before = _keyed(old, new).rename(lambda name: name if name == "key" else f"old_{name}")
    both = _keyed(new, old).join(before, on="key", how="full", coalesce=True)
    is_same = (pl.col("crc") == pl.col("old_crc")) & (pl.col("bytes") == pl.col("old_bytes"))
    was, now = pl.col("old_targets"), pl.col("targets")
    with_code = pl.when(was.list.len() + now.list.len() > 0)
    frame = both.select(
        pl.coalesce("path", "old_path"),
        pl.coalesce("kind", "old_kind"),
        _added_or_removed("old_path", "path")
        .when(is_same)
        .then(pl.lit("same"))
        .otherwise(pl.lit("changed"))
        .alias("change"),
        pl.col("bytes", "old_download_bytes", "download_bytes").fill_null(0),
        added_code=with_code.then(now.list.set_difference(was)),
        dropped_code=with_code.then(was.list.set_difference(now)),
        old_path="old_path",
    )
    return _largest_first(_with_delta(frame), "path", "change")


def parts(old: Tables, new: Tables) -> pl.DataFrame:
    """The changes add up to the change in the size of the file."""
    both = _side_by_side(contents.breakdown(old), contents.breakdown(new), "part")
    return _largest_first(_with_delta(both), "part")


def architectures(old: Tables, new: Tables) -> pl.DataFrame:
    both = _side_by_side(contents.architectures(old), contents.architectures(new), "kind", "arch")
    change = both.select(change=_added_or_removed("old_download_bytes", "download_bytes"))
    return contents.by_architecture(_with_delta(both).hstack(change))


def within_part(old: Tables, new: Tables, part: str) -> pl.DataFrame:
    """The change in one part of the download, by member."""
    before, after = (
        contents.by_member(wheel.members).filter(part=part).join(_keyed(wheel, other), on="path")
        for wheel, other in ((old, new), (new, old))
    )
    paths = pl.concat([before, after]).unique("key", keep="last").select("path", "key")
    both = paths.join(_side_by_side(before, after, "key"), on="key").drop("key")
    return _largest_first(_with_delta(both), "path")


def by_place(members: pl.DataFrame) -> pl.DataFrame:
    """Of `members(...)`, those that moved the size. A vendored folder counts as one."""
    folder = pl.col("path").str.extract(r"^(.*\.(?:dy)?libs/)")
    places = (
        members.filter(DELTA != 0)
        .group_by(place=pl.coalesce(folder, "path"))
        .agg(DELTA.sum(), pl.exclude("download_delta").first(), files=pl.len())
    )
    return _largest_first(places, "place")


def _keyed(wheel: Tables, other: Tables) -> pl.DataFrame:
    """Members with a `key` to match by: their path, or else the part that outlasts a release.

    `targets` is null for a member that was not read as a binary.
    """
    path = lasting = pl.col("path")
    for pattern, replacement in knowledge.read("contents")["renames"].items():
        lasting = lasting.str.replace(pattern, replacement)
    name = pl.when(path.is_in(other.members["path"].implode())).then(path).otherwise("~" + lasting)
    suffix = pl.col("kind").replace_strict({"ptx": " PTX", "lto": " LTO"}, default="")
    code = contents.by_architecture(wheel.gpu_code)
    targets = code.group_by("path").agg(targets=pl.col("arch") + suffix)
    return (
        wheel.members.join(targets, on="path", how="left")
        .sort("path", "bytes")
        .with_columns(
            key=pl.format("{}:{}", pl.int_range(pl.len()).over(name), name),
            targets=pl.when(pl.col("format").is_not_null()).then(pl.col("targets").fill_null([])),
        )
    )


def _added_or_removed(old: str, new: str) -> Any:
    added = pl.when(pl.col(old).is_null()).then(pl.lit("added"))
    return added.when(pl.col(new).is_null()).then(pl.lit("removed"))


def _side_by_side(old: pl.DataFrame, new: pl.DataFrame, *on: str) -> pl.DataFrame:
    before = old.select(*on, old_download_bytes=DOWNLOAD)
    return before.join(new.select(*on, DOWNLOAD), on=on, how="full", coalesce=True)


def _with_delta(frame: pl.DataFrame) -> pl.DataFrame:
    sizes = frame.with_columns(pl.col("old_download_bytes", "download_bytes").fill_null(0))
    return sizes.with_columns(download_delta=DOWNLOAD - pl.col("old_download_bytes"))


def _largest_first(frame: pl.DataFrame, *then: str) -> pl.DataFrame:
    return frame.sort(-DELTA.abs(), *then)
