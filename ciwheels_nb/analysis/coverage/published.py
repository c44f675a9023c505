"""What a release's wheels say about cells: who gets one, and who did in the release before."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from ...domain.schema import AXES, Schema
from ...domain.tables import Tables
from ...domain.wheels import BUILD, of_version, ordered
from .. import releases
from ..releases.cells import Release, baseline, histories
from ..releases.sentences import axes_of
from .cells import facts
from .holes import holes

_MOVED: Schema = {"version": pl.String, **AXES, "state": pl.String, "reason": pl.String}


class Project:
    """One project's files, seen from one of its releases."""

    def __init__(self, tables: Tables, name: str, version: str, subject: int) -> None:
        self.name, self.version, self.subject = name, version, subject
        self.label = f"{name} {version}"
        self._files = tables.wheels.filter(project=name)
        self._sdists = tables.sdists.filter(project=name)
        self.wheels = of_version(self._files, version)

    @cached_property
    def _pairs(self) -> dict[str, tuple[Release, Release]]:
        """Each release that has one before it, with that one first."""
        history = histories(self._files, self._sdists).get(self.name, [])
        before = (baseline(new, reversed(history[:n])) for n, new in enumerate(history))
        return {new.version: (old, new) for old, new in zip(before, history, strict=True) if old}

    @property
    def previous(self) -> str | None:
        pair = self._pairs.get(self.version)
        return pair[0].version if pair else None

    @cached_property
    def changes(self) -> pl.DataFrame:
        """What this release and the older ones lost and gained, newest first."""
        every = releases.changes(self._files, self._sdists)
        versions = ordered([*every["version"], self.version])
        older = every.filter(pl.col("version").is_in(versions[: versions.index(self.version)]))
        return pl.concat([self.news, older])

    @cached_property
    def news(self) -> pl.DataFrame:
        """What this release lost and gained."""
        return releases.changes(self._files, self._sdists, version=self.version)

    def inspected(self, hashes: pl.Series) -> pl.DataFrame:
        """The wheels with these hashes: this release's, or else the newest one's with any."""
        files = self._files.filter(pl.col("sha256").is_in(hashes.implode()))
        newest = ordered(files["version"])[-1:]
        own = of_version(files, self.version)
        return own if own.height else files.filter(pl.col("version").is_in(newest))

    def facts(self) -> pl.DataFrame:
        published = self.wheels.filter(stage="published")
        # A local copy of a published abi3 wheel would count for Pythons that came out since.
        built = self.wheels.filter(stage="built").join(
            published, on=["filename", *BUILD], how="anti", nulls_equal=True
        )
        served = [
            releases.served(built).with_columns(state=pl.lit("built")),
            releases.served(published).with_columns(state=pl.lit("published")),
        ]
        lost = pl.DataFrame(list(self._moves(self.version)), _MOVED).filter(
            pl.col("state") != "gained"
        )
        rows = _unsaid(pl.concat([*served, lost], how="diagonal"))
        files = rows.drop_nulls("filename").with_columns(file="filename", stage="state")
        wheels = facts(files, source="wheel", subject=self.subject)
        changed = facts(rows.drop_nulls("reason"), source="change", subject=self.subject)
        return pl.concat([wheels, changed, holes(wheels)])

    def across(self, most: int) -> pl.DataFrame:
        """The cells that the last few releases with any change serve, lost, narrowed or gained."""
        shown = ordered([*self.changes["version"], self.version, self.previous])[-(most - 1) :]
        if first := self._pairs.get(shown[0]):
            shown = ordered([first[0].version, *shown])
        served = [
            releases.served(of_version(self._files, version)).select(
                *AXES, version=pl.lit(version), state=pl.lit("served")
            )
            for version in shown
        ]
        moves = pl.DataFrame([row for v in shown[1:] for row in self._moves(v)], _MOVED)
        rows = _unsaid(pl.concat([moves, *served], how="diagonal"))
        return rows.with_columns(pl.col("version").cast(pl.Enum(shown)))

    def _moves(self, version: str) -> Iterator[dict[str, Any]]:
        """A Python that comes or goes on every platform is routine, and left to `changes`."""
        if version not in self._pairs:
            return
        old, new = self._pairs[version]
        for change, intended, sentence in releases.differences(old, new):
            if intended or set(sentence.axes) == {"implementation", "python"}:
                continue
            reason = f"Since {old.version}: {sentence.text}"
            for loss in sentence.losses:
                state = "narrowed" if change == "lost" and loss.raised_to else change
                yield axes_of(loss.cell) | {"version": version, "state": state, "reason": reason}


def _unsaid(rows: pl.DataFrame) -> pl.DataFrame:
    """Beside compiled wheels a pure one is a fallback, and beside CUDA builds a plain one is too.

    A value says so, since a null would fit every job.
    """
    os, accelerator = pl.col("os"), pl.col("accelerator")
    return rows.with_columns(
        os.fill_null(pl.when(os.is_not_null().any()).then(pl.lit("any"))),
        accelerator.fill_null(pl.when((accelerator != "cpu").any()).then(pl.lit("plain"))),
    )
