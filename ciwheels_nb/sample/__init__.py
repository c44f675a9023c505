"""The data that ships in the package. README.md credits it."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ..domain.errors import CiwheelsError
from ..domain.tables import Tables
from ..loaders import dispatch, snapshot
from ..loaders.source import Source

_HERE = Path(__file__).parent
_COLLECTED = datetime(2027, 1, 2, tzinfo=UTC)
# A run's page does not say which package it builds.
_PROJECTS = {
    "awslabs/s3-connector-for-pytorch": "s3torchconnectorclient",
    "deepmodeling/deepmd-kit": "deepmd-kit",
    "jllllll/llama-cpp-python-cuBLAS-wheels": "llama-cpp-python",
    "pytorch/data": "torchdata",
}


def parts(name: str) -> list[Tables]:
    if name == "runs":
        return [*_load("pages/*.txt", "published/*.json"), saved("contents")]
    if name == "logs":
        return _load("logs/*.log")
    if name == "history":
        return [saved("history")]
    if name == "checkout":
        return [
            part.having(sources=part.sources.with_columns(loaded_at=_COLLECTED))
            for part in dispatch.load([_HERE / "checkout"])
        ]
    raise CiwheelsError(f"There is no example {name!r}. Use runs, logs, history or checkout.")


def saved(name: str) -> Tables:
    """One of the snapshots that docs/refresh.py writes: "contents" or "history"."""
    return snapshot.read(Source(f"example/{name}", _HERE / f"{name}{snapshot.SUFFIX}"))


def _load(*patterns: str) -> list[Tables]:
    paths = [path for pattern in patterns for path in _HERE.glob(pattern)]
    return [
        part.having(
            sources=part.sources.with_columns(loaded_at=_COLLECTED),
            runs=part.runs.with_columns(
                project=pl.col("repo").replace_strict(_PROJECTS, default=None)
            ),
        )
        for part in dispatch.load(
            Source(f"example/{path.name}", path.read_bytes()) for path in paths
        )
    ]
