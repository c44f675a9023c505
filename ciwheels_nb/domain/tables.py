"""`Tables`: what every loader leaves and every analysis reads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Self

import polars as pl

from . import schema
from .masking import mask_frames

Rows = pl.DataFrame | Iterable[Mapping[str, Any]]
STATES = ("passed", "failed", "cancelled", "skipped", "running", "unknown")  # of a job

# What a selection keeps of the answers that were worked out on all the rows.
ANSWERS = ("tolls", "releases", "served", "moves", "holes", "growth", "usage", "outliers")


@dataclass(frozen=True, kw_only=True, eq=False)
class Tables:
    """One frame for each schema, empty where no source fills it."""

    sources: pl.DataFrame
    notes: pl.DataFrame
    runs: pl.DataFrame
    jobs: pl.DataFrame
    causes: pl.DataFrame
    steps: pl.DataFrame
    matrices: pl.DataFrame
    annotations: pl.DataFrame
    artifacts: pl.DataFrame
    pulls: pl.DataFrame
    findings: pl.DataFrame
    built: pl.DataFrame
    tools: pl.DataFrame
    declared: pl.DataFrame
    plans: pl.DataFrame
    planned: pl.DataFrame
    doubts: pl.DataFrame
    wheels: pl.DataFrame
    sdists: pl.DataFrame
    inspected: pl.DataFrame
    members: pl.DataFrame
    gpu_code: pl.DataFrame
    selections: pl.DataFrame
    tolls: pl.DataFrame
    releases: pl.DataFrame
    served: pl.DataFrame
    moves: pl.DataFrame
    holes: pl.DataFrame
    growth: pl.DataFrame
    usage: pl.DataFrame
    outliers: pl.DataFrame
    # Where `select` left rows out of a run or a project: the tables before that, and its keywords.
    whole: "Tables | None" = None
    selection: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, **rows: Rows) -> Self:
        """Tables from dicts or frames. Columns that are left out are null.

        All text from outside enters here, so this is where its secrets are masked.
        """
        frames = {name: _conform(name, given) for name, given in rows.items()}
        masked = mask_frames({name: frame for name, frame in frames.items() if frame.height})
        return cls(whole=None, selection={}, **{name: _empty(name) for name in SCHEMAS} | masked)

    def having(self, **rows: Rows) -> Self:
        """A copy with the named tables replaced. Frames must come from tables, masked already."""
        fresh = Tables.of(**{n: r for n, r in rows.items() if not isinstance(r, pl.DataFrame)})
        frames: dict[str, Any] = {
            name: _conform(name, given) if isinstance(given, pl.DataFrame) else getattr(fresh, name)
            for name, given in rows.items()
        }
        return replace(self, **frames)

    def is_selected(self, *columns: str) -> pl.Expr:
        """Whether a selection cut into a row's `run_key` or `project`, of these columns."""
        owners = (name for name in ("run_key", "project") if name in columns)
        cut = (pl.col(name).is_in(self.selections[name].implode()) for name in owners)
        return pl.any_horizontal(cut).fill_null(False)

    def answer(self, name: str, fresh: pl.DataFrame) -> pl.DataFrame:
        """One of `ANSWERS`: `fresh`, but for the runs and projects that came from a selection."""
        fresh = _conform(name, fresh)
        return pl.concat([getattr(self, name), fresh.remove(self.is_selected(*fresh.columns))])

    def items(self) -> Iterator[tuple[str, pl.DataFrame]]:
        return ((name, getattr(self, name)) for name in SCHEMAS)


SCHEMAS: dict[str, schema.Schema] = {
    table.name: getattr(schema, table.name.upper())
    for table in fields(Tables)
    if table.type is pl.DataFrame
}


@cache
def _empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMAS[name])


def _conform(name: str, rows: Rows) -> pl.DataFrame:
    empty = _empty(name)
    if not isinstance(rows, pl.DataFrame):
        dicts = list(rows)
        return pl.from_dicts(dicts, schema=SCHEMAS[name]) if dicts else empty
    if rows.schema == empty.schema:
        return rows
    given = {column: dtype for column, dtype in SCHEMAS[name].items() if column in rows.columns}
    return pl.concat([empty, rows.select(given.keys()).cast(pl.Schema(given))], how="diagonal")
