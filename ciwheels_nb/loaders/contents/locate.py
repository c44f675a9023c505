"""From what a user names to the one wheel that they mean."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from ...domain import words
from ...domain.axes import respelled
from ...domain.errors import CiwheelsError
from ...domain.schema import AXES
from ...domain.tables import Tables
from ...domain.wheels import latest, of_version, serves, wheel_rows
from .. import index, snapshot, wheelhouse
from ..source import Source
from .archive import ARTIFACT, artifact_at, is_remote

KEYWORDS = ("version", *AXES, "filename")

Spec = str | os.PathLike[str]
Choices = Mapping[str, str | None]


def locate(spec: Spec, **axes: str | None) -> pl.DataFrame:
    """The row of `wheels` for a path, a URL, an artifact or `pypi:PROJECT==VERSION`.

    Keywords choose among several: any axis, `version`, or `filename` for a part of the name.
    Of an index's releases, the latest is meant unless one is named.
    """
    return _one(*_listed(spec, axes), axes)


def locate_pair(old: Spec, new: Spec, **axes: str | None) -> list[pl.DataFrame]:
    """`locate` for both. Where one names a single wheel, the other means its counterpart."""
    before, after = _listed(old, axes), _listed(new, axes)
    return [_counterpart(*before, after[1], axes), _counterpart(*after, before[1], axes)]


def _counterpart(
    name: str, wheels: pl.DataFrame, others: pl.DataFrame, axes: Choices
) -> pl.DataFrame:
    if others.height == 1:
        with suppress(CiwheelsError):  # it has none, so the keywords alone must choose
            return _one(name, wheels, {**others.select(*AXES).row(0, named=True), **axes})
    return _one(name, wheels, axes)


def _listed(spec: Spec, axes: Choices) -> tuple[str, pl.DataFrame]:
    """What to call `spec` in an error, and the wheels that it may mean."""
    name = spec = os.fspath(spec).strip()
    if is_remote(spec):
        from ..http import public

        name = public(spec)
    wheels = _candidates(spec, name)
    if wheels.is_empty():
        raise CiwheelsError(f"{name}: it has no wheels. Name a wheel, or a release that has some.")
    if not axes.get("version") and "published" in wheels["stage"]:
        wheels = wheels.filter(pl.col("version").eq_missing(latest(wheels)))
    return name, wheels


def _one(name: str, wheels: pl.DataFrame, axes: Choices) -> pl.DataFrame:
    if unknown := [keyword for keyword in axes if keyword not in KEYWORDS]:
        raise CiwheelsError(f"Cannot choose by {unknown[0]!r}. Use {words.listing(KEYWORDS, 20)}.")
    asked = {
        k: respelled(k, str(value)) or str(value) for k, value in axes.items() if value is not None
    }
    alone = wheels.height == 1
    for keyword, value in asked.items():
        # A lone wheel is refused only for what its name does say.
        if alone and wheels[keyword][0] is None:
            continue
        chosen = _serving(wheels, keyword, value)
        if chosen.is_empty():
            hint = _choices(wheels, [keyword])
            raise CiwheelsError(f"{name}: no wheel has {keyword}={axes[keyword]!r}. {hint}")
        wheels = chosen
    wheels = _closest(wheels, asked)
    if wheels.height > 1:
        varying = [k for k in KEYWORDS[:-1] if wheels[k].drop_nulls().n_unique() > 1]
        hint = _choices(wheels, varying or ["filename"])
        raise CiwheelsError(f"{name}: {wheels.height:,} wheels match. {hint}")
    return wheels


def _candidates(spec: str, name: str) -> pl.DataFrame:
    if is_remote(spec) and name.lower().endswith(".whl"):
        digest = re.search(r"#sha256=([0-9a-f]{64})", spec)
        file = {"url": spec.partition("#")[0], "sha256": digest and digest[1]}
        return _row(unquote(name.rpartition("/")[2]), file | {"stage": "published"})
    if ARTIFACT.fullmatch(name):
        return wheelhouse.read_all([artifact_at(spec)]).wheels
    if is_remote(spec) or spec.lower().startswith("pypi:"):
        return index.fetch(spec).wheels
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 - `Path` raises on an unknown user
    if spec and os.path.isdir(path):  # noqa: PTH112 - and on a name that is too long
        return wheelhouse.read_all(Source(str(p), p) for p in sorted(path.glob("*.whl"))).wheels
    if not os.path.isfile(path):  # noqa: PTH113
        raise CiwheelsError(
            f"{words.shorten(spec, 200)}: there is no such file. "
            "Give a wheel's path or URL, an artifact, or pypi:PROJECT==VERSION."
        )
    source = Source(spec, path)
    if path.suffix != ".whl" and wheelhouse.recognises(source):
        return wheelhouse.read_all([source]).wheels
    if path.suffix != ".whl" and snapshot.recognises(source):
        raise source.error("it is a snapshot, not a wheel. Open it with `cw.load`.")
    return _row(path.name, {"url": str(path.absolute()), "stage": "built", "host": "local"})


def _row(filename: str, file: dict[str, str | None]) -> pl.DataFrame:
    """A wheel that was renamed has no axes, but can still be looked into."""
    file = file | {"filename": filename}
    wheels = wheel_rows([file]).wheels
    return wheels if wheels.height else Tables.of(wheels=[file]).wheels


def _serving(wheels: pl.DataFrame, keyword: str, value: str) -> pl.DataFrame:
    """The wheels that were built for this value, or that serve it among others."""
    if keyword == "version":
        return of_version(wheels, value)
    if keyword == "filename":
        return wheels.filter(pl.col("filename").str.contains(value, literal=True))
    return wheels.filter(serves(keyword, value))


def _closest(wheels: pl.DataFrame, asked: Mapping[str, str]) -> pl.DataFrame:
    """Narrow as pip would on the usual machine, which has CPython and, on Linux, glibc."""

    def prefer(wheels: pl.DataFrame, liked: pl.Expr, *within: str) -> pl.DataFrame:
        liked = liked.fill_null(False)
        return wheels.filter(liked | ~(liked.any().over(within) if within else liked.any()))

    if "implementation" not in asked:
        wheels = prefer(wheels, pl.col("implementation").fill_null("cpython") == "cpython")
    if "libc" not in asked:
        wheels = prefer(wheels, pl.col("libc").ne_missing("musl"))
    if asked.keys() & {"os", "libc", "arch"}:
        wheels = prefer(wheels, pl.col("os").is_not_null())
    if "arch" in asked:
        wheels = prefer(wheels, pl.col("arch") == asked["arch"], "os")
    if "python" in asked:
        wheels = prefer(wheels, pl.col("python") == asked["python"], "os", "libc", "arch")
    return wheels


def _choices(wheels: pl.DataFrame, keywords: list[str]) -> str:
    if wheels.height == 1:
        return f"The only choice is {wheels['filename'][0]}."
    found = {k: sorted(wheels[k].drop_nulls().unique(), key=words.natural) for k in keywords}
    lists = [f"{k} ({words.listing(values, 12)})" for k, values in found.items() if values]
    return f"Choose by {'; '.join(lists)}." if lists else "Leave that keyword out."
