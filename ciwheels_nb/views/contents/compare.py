"""What changed between two wheels."""

from functools import cached_property
from typing import Any

import polars as pl

from ...analysis.contents import compare, gpus
from ...analysis.contents import parts as contents
from ...domain import words
from ...domain.tables import Tables
from ..blocks import Block, Heading, Note, Table, Text
from ..blocks import Drawn as Chart
from ..view import OldView as View
from ..view import Point
from .inspect import LEVEL_WORDS, one_wheel, problems, release, top_saving

EXPLAINS = 0.1  # of the largest change: a smaller one stays out of the headline
_HEADERS = {
    "old_download_bytes": "old_bytes",
    "download_bytes": "new_bytes",
    "download_delta": "delta",
}


class Compare(View):
    """Why a wheel grew or shrank, and which GPUs it gained or lost.

    >>> from ciwheels_nb import sample
    >>> tables = sample.saved("contents")
    >>> Compare(tables, *tables.inspected["sha256"]).parts["part"][0]
    'vendored libraries'
    """

    title = "What changed"

    def __init__(self, tables: Tables, old_sha256: str, new_sha256: str) -> None:
        self._tables, self._hashes = tables, (old_sha256, new_sha256)
        self._wheels = one_wheel(tables, old_sha256), one_wheel(tables, new_sha256)
        self._names = [wheel.inspected["filename"][0] for wheel in self._wheels]
        self.problems = [
            f"{name}: {problem}"
            for name, wheel in zip(self._names, self._wheels, strict=True)
            for problem in problems(wheel)
        ]

    @cached_property
    def members(self) -> pl.DataFrame:
        """A row for each file of either wheel, largest change first."""
        return compare.members(*self._wheels)

    @cached_property
    def parts(self) -> pl.DataFrame:
        """The change in each part of the download."""
        return compare.parts(*self._wheels)

    @cached_property
    def architectures(self) -> pl.DataFrame:
        """The change in each architecture's code. Empty if either wheel was read in part."""
        frame = compare.architectures(*self._wheels)
        return frame.clear() if self.problems else frame

    @cached_property
    def gpus(self) -> pl.DataFrame:
        """The GPUs that were gained or lost, or that run in another way."""
        return gpus.changes(self._tables, *self._hashes)

    @property
    def headline(self) -> str:
        if self._hashes[0] == self._hashes[1]:
            return "The two wheels are the same, byte for byte."
        old, new = (wheel.inspected["bytes"][0] for wheel in self._wheels)
        before, after = map(release, self._names)
        if before == after:
            before, after = self._names
        elif before.split()[0] == after.split()[0]:
            before = before.split()[-1]
        change = f"{words.size(abs(new - old))} {'larger' if new > old else 'smaller'} than"
        sentences = [
            f"{after} is {'the same size as' if old == new else change} {before} "
            f"({words.size(old)} to {words.size(new)}){self._by_part()}.",
            self._by_member(grew=new > old),
            self._by_gpu(),
            top_saving(contents.savings(self._wheels[1])) if new > old else "",
            "This is a partial answer, and GPUs were not compared." if self.problems else "",
        ]
        return " ".join(filter(None, sentences))

    def blocks(self) -> list[Block]:
        notes = [Note(problem) for problem in self.problems[:10]]
        names = Text(f"From `{self._names[0]}` to `{self._names[1]}`.")
        if self._hashes[0] == self._hashes[1]:
            return [*notes, names]
        blocks: list[Block] = [*notes]
        if (self.parts["download_delta"] != 0).any():
            blocks.append(Chart(self._chart, "The change in size by part, member and architecture"))
        blocks += [names, *self.tables()]
        # A ROCm target's cost is only an estimate, so it is listed only if it came or went.
        listed = self.architectures.filter(
            (pl.col("kind") != "hip") | pl.col("change").is_not_null()
        )
        if listed.height:
            worded = pl.col("before", "after").replace(LEVEL_WORDS)
            blocks += [
                Heading("GPU code"),
                Table(self.gpus.with_columns(worded), "GPUs that run it differently"),
                Table(listed.rename(_HEADERS), "By architecture", most=30),
            ]
        return blocks

    def tables(self, most: int = 10) -> list[Block]:
        """What moved, by part and by member."""
        moved = pl.col("download_delta") != 0
        code = pl.col("architectures").replace("same", "same architectures")
        members = self.members.filter(moved | (pl.col("change") != "same")).select(
            "path", pl.concat_str("change", code, separator=", ", ignore_nulls=True), *_HEADERS
        )
        return [
            Table(self.parts.filter(moved).rename(_HEADERS), "By part", most),
            Table(members.rename(_HEADERS), "By member", most),
        ]

    def frames(self) -> dict[str, pl.DataFrame]:
        return {
            "members": self.members,
            "parts": self.parts,
            "architectures": self.architectures,
            "gpus": self.gpus,
        }

    def rows(self, point: Point) -> pl.DataFrame:
        """The members behind a bar."""
        if path := point.get("path"):
            if path.endswith("/"):  # a folder of vendored libraries
                return self.members.filter(pl.col("path").str.starts_with(path))
            return self.members.filter(path=path)
        if point.get("arch"):
            sides = (
                w.gpu_code.filter(kind=point.get("kind"), arch=point["arch"]) for w in self._wheels
            )
        else:
            part = pl.col("part") == (point.get("part") or "")
            sides = (contents.parts(wheel.members).filter(part) for wheel in self._wheels)
        return compare.within(self.members, *sides)

    def detail(self, point: Point) -> list[Block]:
        return [Table(self.rows(point).select("path", *_HEADERS).rename(_HEADERS))]

    def _chart(self) -> Any:
        from . import plots

        return plots.change(self.parts, compare.movers(self.members), self.architectures)

    def _by_part(self) -> str:
        delta = pl.col("download_delta").abs()
        large = (
            self.parts.filter(delta > delta.max() * EXPLAINS)
            .head(3)
            .select("part", "download_delta")
        )
        parts = [f"{part} {words.size(size, signed=True)}" for part, size in large.rows()]
        return f": {', '.join(parts)}" if parts else ""

    def _by_member(self, grew: bool) -> str:
        movers = compare.movers(self.members).filter((pl.col("download_delta") > 0) == grew)
        if movers.is_empty():
            return ""
        row = movers.row(0, named=True)
        name, size = f"`{row['path']}`", words.size(abs(row["download_delta"]))
        moved = f"{name} {'adds' if grew else 'sheds'} {size}"
        if row["files"] > 1:
            return f"{moved} in {row['files']:,} vendored libraries."
        if row["change"] in ("added", "removed"):
            return f"{name} ({size}) is {'new' if grew else 'gone'}."
        if row["architectures"] == "same":
            return f"{moved} with the same architectures."
        return f"{moved}: it {row['architectures']}." if row["architectures"] else f"{moved}."

    def _by_gpu(self) -> str:
        first_name = pl.col("gpu").str.split(",").list.first()
        named = pl.concat_str(
            first_name, "with " + pl.col("build"), separator=" ", ignore_nulls=True
        )
        changes = self.gpus.group_by("change").agg(named).rows()
        order = ["lost", "gained", "now through PTX", "now native"]
        sentences = [
            f"GPUs {change}: {words.listing(names)}."
            for change, names in sorted(changes, key=lambda row: order.index(row[0]))
        ]
        if not sentences and self.architectures.filter(pl.col("kind") != "hip").height:
            sentences = ["No NVIDIA GPU is gained or lost."]
        rocm = self.architectures.filter(kind="hip")
        for change in ("removed", "added"):
            if len(targets := rocm.filter(change=change)["arch"]):
                sentences.append(f"ROCm targets {change}: {words.listing(targets)}.")
        return " ".join(sentences)
