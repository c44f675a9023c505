"""What is inside one wheel."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby
from typing import Any

import polars as pl

from ...analysis.contents import gpus
from ...analysis.contents import parts as contents
from ...domain import words
from ...domain.errors import CiwheelsError
from ...domain.tables import Tables
from ..blocks import Block, Bullets, Heading, Note, Table, Text
from ..blocks import Drawn as Chart
from ..view import OldView as View
from ..view import Point

NOTABLE = 0.05  # a smaller share of the download stays out of a headline
LEVEL_WORDS = {"native": "natively", "ptx": "through PTX", "partial": "in part", "none": "no"}
_LISTED = ("path", "kind", "bytes", "download_bytes")
_INSIDE = ("gpu_bytes", "debug_bytes", "symbol_bytes")
_MEANINGS = {
    "ptx": "Through PTX, the driver compiles the kernels at first use, and must be as new as the "
    "toolkit that built them.",
    "partial": "In part, some kernels have no code for that GPU, which matters only if they are "
    "called there.",
}


class Inspect(View):
    """Where a wheel's bytes go, what would save some, and which GPUs it runs on.

    >>> from ciwheels_nb import sample
    >>> tables = sample.saved("contents")
    >>> view = Inspect(tables, tables.inspected["sha256"][-1])
    >>> view.gpus.filter(capability="12.0").select("gpu", "support").row(0)
    ('RTX 50, RTX PRO Blackwell', 'ptx')
    """

    title = "Inside the wheel"

    def __init__(
        self,
        tables: Tables,
        sha256: str | None = None,
        *,
        read_rest: Callable[[], Tables] | None = None,
    ) -> None:
        """With `read_rest`, the tables only list the members, and it fetches the binaries."""
        self._listed, self._read_rest = one_wheel(tables, sha256), read_rest
        self.filename: str = self._listed.inspected["filename"][0]
        self.bytes: int = self._listed.inspected["bytes"][0]

    @cached_property
    def _wheel(self) -> Tables:
        return self._read_rest() if self._read_rest else self._listed

    @property
    def problems(self) -> list[str]:
        """What was not read. With any, the answer is partial."""
        return problems(self._wheel)

    @cached_property
    def members(self) -> pl.DataFrame:
        """A row for each file, largest download first."""
        return _largest_first(self._listed.members.select(_LISTED))

    @cached_property
    def binaries(self) -> pl.DataFrame:
        """A row for each binary, with how much of its download is GPU code, debug data, symbols."""
        return _largest_first(self._wheel.members.drop("sha256", "crc").drop_nulls("format"))

    @cached_property
    def parts(self) -> pl.DataFrame:
        """Where the download's bytes go."""
        return contents.breakdown(self._wheel)

    @cached_property
    def savings(self) -> pl.DataFrame:
        """What would shrink the download, and how to get it."""
        return contents.savings(self._wheel)

    @cached_property
    def gpu_code(self) -> pl.DataFrame:
        """A row for each library, kind of code and architecture."""
        return contents.by_architecture(self._wheel.gpu_code.drop("sha256", "groups"), "path")

    @cached_property
    def architectures(self) -> pl.DataFrame:
        """What dropping each architecture would save."""
        return contents.architectures(self._wheel)

    @cached_property
    def gpus(self) -> pl.DataFrame:
        """How each of the wheel's builds runs on each NVIDIA GPU."""
        return gpus.support(self._wheel).drop("sha256")

    @property
    def headline(self) -> str:
        large = self.parts.filter(pl.col("share") >= NOTABLE).head(3).select("share", "part").rows()
        shares = words.listing(f"{share:.0%} {part}" for share, part in large)
        sentences = [
            f"{release(self.filename)} is {words.size(self.bytes)}: {shares}.",
            self._runs_on(),
            top_saving(self.savings),
            "This is a partial answer: not all of it was read." if self.problems else "",
        ]
        return " ".join(filter(None, sentences))

    def blocks(self) -> list[Block]:
        title = f"Where the {words.size(self.bytes)} go"
        blocks: list[Block] = [
            *map(Note, self.problems[:10]),
            Chart(lambda: _plots().overview(self.parts, self.architectures, title), title),
            Text(f"`{self.filename}`"),
            Table(self.parts, title),
        ]
        if self.savings.height:
            advice = self.savings.select("download_bytes", "saving", "how").rows()
            blocks += [
                Heading("What would make it smaller"),
                Bullets([f"{words.size(size)} by {what}. {how}" for size, what, how in advice]),
            ]
        largest = _largest_first(self._wheel.members).select(
            *_LISTED, pl.col(_INSIDE).replace(0, None)
        )
        return [*blocks, *self._gpu_blocks(), Heading("Largest members"), Table(largest, most=10)]

    def frames(self) -> dict[str, pl.DataFrame]:
        return {
            "members": self.members,
            "binaries": self.binaries,
            "parts": self.parts,
            "savings": self.savings,
            "gpu_code": self.gpu_code,
            "architectures": self.architectures,
            "gpus": self.gpus,
            "problems": pl.DataFrame({"problem": self.problems}, {"problem": pl.String}),
        }

    def rows(self, point: Point) -> pl.DataFrame:
        if point.get("arch"):
            return self.gpu_code.filter(kind=point.get("kind"), arch=point["arch"])
        return contents.parts(self._wheel.members).filter(
            pl.col("part") == (point.get("part") or "")
        )

    def detail(self, point: Point) -> list[Block]:
        return [Table(self.rows(point))]

    def _runs_on(self) -> str:
        if self.gpus.is_empty():
            targets = self.architectures.filter(kind="hip")["arch"]
            return f"It has ROCm code for {words.listing(targets)}." if len(targets) else ""
        best = gpus.best(gpus.support(self._wheel))
        # For each level, its GPUs, with a run of neighbours as "T4 to H100".
        spans: dict[str, list[str]] = {level: [] for level in LEVEL_WORDS}
        for level, rows in groupby(best.select("support", "gpu").rows(), key=lambda row: row[0]):
            names = [gpu.partition(",")[0] for _, gpu in rows]
            spans[level] += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
        missing = spans.pop("none")
        ways = [f"{LEVEL_WORDS[k]} on {words.listing(v)}" for k, v in spans.items() if v]
        if spans["partial"]:
            limits = sorted(set(best.filter(support="partial")["limited_by"]))
            ways[-1] += f", limited by {words.listing((f'`{path}`' for path in limits), 2)}"
        builds = self.gpus["build"].n_unique()
        subject = (
            f"Between them, its {builds} CUDA builds run" if builds > 1 else "Its CUDA code runs"
        )
        if not ways:
            return "Its CUDA code is for none of the GPUs that are listed here."
        if missing:
            ways.append(f"not on {' or '.join(missing)}")
        return f"{subject} {'; '.join(ways)}."

    def _gpu_blocks(self) -> list[Block]:
        unseen = Note(
            "Kernels that are compiled at run time (NVRTC, Triton), kept as data, or in another "
            "package cannot be seen."
        )
        if self.gpu_code.is_empty():
            compiles = self.members["path"].str.contains(r"\.cuh?$|nvrtc").any()
            return [unseen] if compiles else []
        blocks: list[Block] = [Heading("GPU code")]
        if self.gpus.height:
            blocks += [
                Chart(lambda: _plots().support(self.gpus), "Which GPUs the wheel runs on"),
                Table(self._support_table(), "Which GPUs it runs on", most=30),
            ]
        blocks += [Text(said) for level, said in _MEANINGS.items() if level in self.gpus["support"]]
        cuda = self.architectures.filter(pl.col("kind") != "hip")
        return [
            *blocks,
            Table(cuda, "What dropping each CUDA architecture would save", most=30),
            Table(self._library_table(), "By library"),
            unseen,
        ]

    def _support_table(self) -> pl.DataFrame:
        """One row a GPU: the builds that serve it in each way, or the one verdict."""
        if self.gpus["build"].null_count():
            runs = pl.col("support").replace(LEVEL_WORDS).alias("runs")
            # Naming a library helps only where others would have done better.
            libraries = self.gpu_code["path"].n_unique()
            telling = (pl.col("support") != "none") & (libraries > 1)
            return self.gpus.select("gpu", "capability", runs, pl.when(telling).then("limited_by"))
        version = pl.col("build").str.strip_prefix("CUDA ")
        columns = []
        for level, name in (LEVEL_WORDS | {"none": "not with"}).items():
            at = pl.col("support") == level
            builds = version.filter(at).str.join(" ")
            columns.append(
                pl.when(at.all()).then(pl.lit("all")).when(at.any()).then(builds).alias(name)
            )
        return self.gpus.group_by("gpu", "capability", maintain_order=True).agg(columns)

    def _library_table(self) -> pl.DataFrame:
        names = {"sass": "SASS", "ptx": "PTX", "lto": "LTO", "hip": "ROCm"}
        arch = pl.col("arch").str.strip_prefix("sm_")
        lists = (
            arch.filter(pl.col("kind") == kind).str.join(" ").replace("", None).alias(name)
            for kind, name in names.items()
        )
        libraries = self.gpu_code.group_by("path").agg(*lists, contents.DOWNLOAD.sum())
        return _largest_first(libraries)


def _largest_first(files: pl.DataFrame) -> pl.DataFrame:
    return files.sort("download_bytes", "path", descending=[True, False])


def one_wheel(tables: Tables, sha256: str | None) -> Tables:
    found = tables.inspected if sha256 is None else tables.inspected.filter(sha256=sha256)
    if found.height != 1:
        raise CiwheelsError(
            f"The contents of {words.count(found.height, 'such wheel')} are loaded. "
            "Name one wheel, as in `cw.inspect('pypi:PROJECT==VERSION', os='linux')`."
        )
    return contents.of_wheel(tables, found["sha256"][0])


def problems(wheel: Tables) -> list[str]:
    return list(wheel.inspected["problems"].to_list()[0] or [])


def release(filename: str) -> str:
    """'demo 1.0' for demo-1.0-py3-none-any.whl."""
    fields = filename.split("-")
    return f"{fields[0].replace('_', '-')} {fields[1]}" if len(fields) >= 5 else filename


def top_saving(savings: pl.DataFrame) -> str:
    notable = savings.filter(pl.col("share") >= NOTABLE, slower=False)
    if notable.is_empty():
        return ""
    saving, size = notable.select("saving", "download_bytes").row(0)
    return f"{saving[0].upper()}{saving[1:]} would save {words.size(size)}."


def _plots() -> Any:
    from . import plots

    return plots
