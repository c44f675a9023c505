"""The release gate's verdict."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from ..analysis import gate, headroom, sizes
from ..analysis.releases import RELEASE, Releases, current
from ..domain.errors import CiwheelsError
from ..domain.labels import cell_label
from ..domain.settings import Settings
from ..domain.tables import Tables
from ..domain.words import count, listing, natural, size
from .blocks import Block, Bullets, Code, Heading, Note, Text
from .changes import sentences
from .view import View, notes

Row = dict[str, Any]
_SECTIONS = {"fault": "Faults", "intended": "Intended", "gained": "Gained", "passed": "Passed"}
_FINDINGS = {
    **dict.fromkeys(["project", "version", "previous", "check", "status", "text"], pl.String()),
    "drop": pl.List(pl.String),
}


class Finding(NamedTuple):
    check: str  # wheels, upload, growth, gpus or sources
    status: str  # one of `_SECTIONS`, or "not checked"
    text: str
    drop: Sequence[str] = ()  # the entries of `drop` that would make it intended


class Check(View):
    """Whether a release can go out: `ok`, the `faults`, and all `findings`.

    `unreached` says why any source could not be read.
    """

    title = "Release check"
    frame_names = ("faults", "findings")

    def __init__(
        self,
        tables: Tables,
        fetch: gate.Fetch,
        settings: Settings,
        version: str | None = None,
        unreached: Sequence[str] = (),
    ) -> None:
        if tables.wheels.is_empty() and tables.sdists.is_empty():
            raise CiwheelsError(
                "check: the sources hold no wheels. Give a folder of wheels and pypi:PROJECT."
            )
        self._tables, self._fetch, self._settings = tables, fetch, settings
        self._all = Releases(gate.as_uploaded(tables, version))
        shown = current(self._all.releases, version)
        self._checked = shown.filter(pl.col("local") | ~pl.col("local").any())
        rows: list[tuple[object, ...]] = [
            (release["project"], release["version"], release["before"], *finding)
            for release in self._checked.to_dicts()
            for finding in self._findings(release)
        ]
        releases = self._all.releases
        unchecked = releases.filter(
            pl.col("local") | ~pl.col("project").is_in(self._checked["project"].implode())
        )
        others = unchecked.join(self._checked, on=RELEASE, how="anti").unique(
            "project", keep="last"
        )
        missed = [
            *unreached,
            *(
                f"{p} {v}, which is not the release at hand."
                for p, v in sorted(others.select(RELEASE).rows())
            ),
        ]
        rows += [(None, None, None, *Finding("sources", "not checked", text)) for text in missed]
        self.findings = pl.DataFrame(rows, _FINDINGS, orient="row")
        self.faults = self.findings.filter(status="fault").drop("status")
        self.ok = self.faults.is_empty()

    def _findings(self, release: Row) -> Iterator[Finding]:
        own = {name: release[name] for name in RELEASE}
        wheels = sizes.distinct_wheels(self._all).filter(**own)
        if release["before"]:
            yield from self._of_moves(self._all.moves.filter(**own), release["before"])
        else:
            text = "what is lost, since no earlier release with wheels is loaded."
            yield Finding("wheels", "not checked", f"{text} `pypi:{own['project']}` lists any.")
        if wheels["bytes"].has_nulls():
            yield Finding("upload", "not checked", "file sizes, which this index does not give.")
        elif wheels.height:
            yield from self._of_upload(wheels)
            if release["before"]:
                yield self._of_growth(sizes.trend(self._all).filter(**own))
        yield from self._of_gpus(wheels)

    def _of_moves(self, moves: pl.DataFrame, before: str) -> Iterator[Finding]:
        lost = pl.col("move").is_in(["lost", "narrowed"])
        entries = [_toml(gate.allowing(move, self._settings) or {}) for move in moves.to_dicts()]
        allowed = pl.when(lost, pl.col("requires_python").is_null()).then(
            pl.Series(entries, dtype=pl.String).replace(_toml({}), None)
        )
        moves = moves.with_columns(allowed=allowed)
        for entry, number in sorted(Counter(moves["allowed"].drop_nulls()).items()):
            yield Finding(
                "wheels", "intended", f"`{entry}` allows the loss of {count(number, 'cell')}."
            )
        faulty = False
        for text, own in sentences(moves.filter(pl.col("allowed").is_null())):
            if own[0]["move"] in ("gained", "widened"):
                yield Finding("wheels", "gained", text)
            elif own[0]["requires_python"]:
                yield Finding("wheels", "intended", text)
            else:
                faulty = True
                drop = sorted({_toml(gate.entry_for(move)) for move in own}, key=natural)
                yield Finding("wheels", "fault", text, drop)
        if not faulty:
            who = "Everyone else" if moves.filter(lost).height else "Everyone"
            yield Finding("wheels", "passed", f"{who} whom {before} served gets a wheel.")

    def _of_upload(self, wheels: pl.DataFrame) -> Iterator[Finding]:
        limits = headroom.headroom(self._all, self._settings)
        over = headroom.over_limit(self._all, wheels, limits)
        for row in over.to_dicts():
            actual, limit = size(row["bytes"]), size(row["limit_bytes"])
            text = f"`{row['filename']}` is {actual}, over the limit of {limit}."
            yield Finding("upload", "fault", text)
        if over.is_empty():
            yield Finding(
                "upload",
                "passed",
                f"No file is over a limit; the largest is {size(max(wheels['bytes']))}.",
            )
        names = [f"`{name}`" for name in gate.unrepaired(wheels)["filename"]]
        if names and "pypi" in self._tables.wheels.filter(project=wheels["project"][0])["host"]:
            yield Finding(
                "upload",
                "fault",
                f"PyPI refuses plain Linux tags: {listing(names, 3)}. Run `auditwheel repair`.",
            )

    def _of_growth(self, trend: pl.DataFrame) -> Finding:
        share, most = pl.col("growth_share"), self._settings.max_growth
        grown = trend.filter(share > most, pl.col("delta") >= sizes.JUMP_BYTES).sort(
            -share, "filename"
        )
        if not trend["delta"].count():
            return Finding(
                "growth", "not checked", "growth, for want of like wheels with known sizes."
            )
        if grown.is_empty():
            return Finding("growth", "passed", f"No wheel grew by more than {most * 100:g}%.")
        worst = grown.row(0, named=True)
        others = f" So did {count(grown.height - 1, 'other wheel')}." if grown.height > 1 else ""
        text = (
            f"`{worst['filename']}` grew by {worst['growth_share']:.0%}, "
            f"from {size(worst['before_bytes'])} in {worst['before_version']} "
            f"to {size(worst['bytes'])}, past the threshold of {most * 100:g}%."
        )
        return Finding("growth", "fault", text + others)

    def _of_gpus(self, wheels: pl.DataFrame) -> Iterator[Finding]:
        results = list(gate.lost_gpus(self._all, wheels, self._settings, self._fetch))
        problems = dict.fromkeys(row["problem"] for row in results if "problem" in row)
        yield from (Finding("gpus", "not checked", f"GPUs. {problem}") for problem in problems)
        places = defaultdict(set)
        for row in results:
            for status, key in (("fault", "lost"), ("intended", "dropped")):
                if row.get(key):
                    places[status, *row[key]].add(
                        cell_label(row | {"python": None, "implementation": None})
                    )
        for (status, *groups), where in sorted(places.items()):
            names, cells = ", ".join(groups), listing(sorted(where))
            text = f"GPU code for {names} is gone from the wheels for {cells}."
            drop = [_toml({"gpu": group.split(", ")[0]}) for group in groups if status == "fault"]
            yield Finding("gpus", status, text, drop)
        if results and not problems and not any(row["lost"] for row in results):
            yield Finding("gpus", "passed", f"No {'other ' * bool(places)}GPU is lost.")

    def sentences(self) -> Iterator[str]:
        releases = [
            f"{project} {version} "
            + (f"against {before}" if before else "(with no release to compare)")
            for project, version, before in self._checked.select(*RELEASE, "before").rows()
        ]
        verdict = (
            "Passed: no faults" if self.ok else f"Failed: {count(self.faults.height, 'fault')}"
        )
        yield f"{verdict} in {listing(releases, 4)}."
        if missed := self.findings.filter(status="not checked").height:
            yield f"{count(missed, 'check')} could not be made."

    def blocks(self) -> Iterator[Block]:
        for status, heading in _SECTIONS.items():
            if items := self._texts(status):
                yield from (Heading(heading), Bullets(items))
        if drops := dict.fromkeys(drop for row in self.faults["drop"] for drop in row):
            entries = "".join(f"  {drop},\n" for drop in drops)
            yield Text("If you mean to drop what is lost, say so in `pyproject.toml`:")
            yield Code(f"[tool.ciwheels]\ndrop = [\n{entries}]", "toml")
        if "growth" in self.faults["check"]:
            yield Text("`ciwheels compare OLD NEW` says why a wheel grew; `max_growth` allows it.")
        yield from (Note(f"Not checked: {text}") for text in self._texts("not checked"))
        yield from notes(self._tables, pl.col("run_key").is_null())

    def _texts(self, status: str) -> list[str]:
        several = self._checked.height > 1
        rows = self.findings.filter(status=status).select("project", "text").rows()
        return [f"{project}: {text}" if several and project else text for project, text in rows]


def _toml(entry: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in entry.items()) + " }"
