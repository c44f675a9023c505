"""`Tables`: what every loader leaves and every analysis reads."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import polars as pl

from .masking import mask_frames
from .schema import contents, declared, logs, runs, wheels
from .schema.common import Schema

Rows = pl.DataFrame | Iterable[Mapping[str, Any]]
STATES = ("passed", "failed", "cancelled", "skipped", "running", "unknown")  # of a job

SCHEMAS: dict[str, Schema] = {
    "sources": runs.SOURCES,
    "notes": runs.NOTES,
    "runs": runs.RUNS,
    "jobs": runs.JOBS,
    "causes": runs.CAUSES,
    "steps": runs.STEPS,
    "matrices": runs.MATRICES,
    "annotations": runs.ANNOTATIONS,
    "artifacts": runs.ARTIFACTS,
    "pulls": runs.PULLS,
    "findings": logs.FINDINGS,
    "built": logs.BUILT,
    "tools": logs.TOOLS,
    "declared": declared.DECLARED,
    "plans": declared.PLANS,
    "wheels": wheels.WHEELS,
    "sdists": wheels.SDISTS,
    "inspected": contents.INSPECTED,
    "members": contents.MEMBERS,
    "gpu_code": contents.GPU_CODE,
}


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
    wheels: pl.DataFrame
    sdists: pl.DataFrame
    inspected: pl.DataFrame
    members: pl.DataFrame
    gpu_code: pl.DataFrame
    whole: "Tables | None" = None  # what a selection was made from

    @classmethod
    def of(cls, **rows: Rows) -> Self:
        """Tables from dicts or frames. Columns that are left out are null.

        All text from outside enters here, so this is where its secrets are masked.
        """
        frames = {name: _conform(name, given) for name, given in rows.items()}
        masked = mask_frames({name: frame for name, frame in frames.items() if frame.height})
        return cls(whole=None, **{name: _empty(name) for name in SCHEMAS} | masked)

    def having(self, **rows: Rows) -> Self:
        """A copy with the named tables replaced. Frames must come from tables, masked already."""
        fresh = Tables.of(**{n: r for n, r in rows.items() if not isinstance(r, pl.DataFrame)})
        frames: dict[str, Any] = {
            name: _conform(name, given) if isinstance(given, pl.DataFrame) else getattr(fresh, name)
            for name, given in rows.items()
        }
        return replace(self, **frames)

    def items(self) -> Iterator[tuple[str, pl.DataFrame]]:
        return ((name, getattr(self, name)) for name in SCHEMAS)


@cache
def _empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMAS[name])


def _conform(name: str, rows: Rows) -> pl.DataFrame:
    schema = SCHEMAS[name]
    if not isinstance(rows, pl.DataFrame):
        dicts = list(rows)
        return pl.from_dicts(dicts, schema=schema) if dicts else _empty(name)
    if rows.is_empty():
        return _empty(name)
    if rows.schema == _empty(name).schema:
        return rows
    present = set(rows.columns)
    return (
        rows.with_columns(
            pl.lit(None, dtype).alias(column)
            for column, dtype in schema.items()
            if column not in present
        )
        .select(schema.keys())
        .cast(_empty(name).schema)
    )
