"""Who gets a wheel, by pip's rules, and how that changes from release to release."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

import polars as pl
from packaging.utils import canonicalize_name

from ...domain import tags, words
from ...domain.errors import CiwheelsError
from ...domain.schema import AXES, Schema
from ...domain.wheels import BUILD, of_version, ordered, parse_version
from .cells import Loss, Release, baseline, build_tag, histories, lacking, pythons_of, wheel_tags
from .sentences import Sentence, axes_of, floor_text, fold, pythons_text

SERVED: Schema = {**AXES, "floor": pl.String, "filename": pl.String}
CHANGES: Schema = {
    "project": pl.String,
    "version": pl.String,
    "previous": pl.String,
    "change": pl.String,  # lost or gained
    "text": pl.String,
    "cells": pl.Int64,
    "intended": pl.Boolean,  # Requires-Python says so
    **AXES,  # each one that all its cells share
}


def served(wheels: pl.DataFrame) -> pl.DataFrame:
    """A row for each Python, platform and build that one release's wheels serve.

    A pure wheel's rows have no `os`. Where a cell has several wheels, its row is for the one
    that reaches the oldest systems.
    """
    rows: dict[tuple[str | None, ...], dict[str, str | None]] = {}
    for history in histories(wheels).values():
        for release in history:
            cells = release.cells(pythons_of(release))
            for cell in sorted(cells, key=lambda c: (c.python, c.platform, str(c.build))):
                floor, filename = cells[cell]
                row = axes_of(cell)
                if cell.platform.libc and not floor:  # linux_x86_64 names no libc
                    row["libc"] = None
                row |= {"floor": floor_text(cell.platform, floor), "filename": filename}
                key = (release.project, release.version, *map(row.get, AXES))
                rows.setdefault(key, row)  # an iPhone's wheel before its simulator's
    return pl.DataFrame(list(rows.values()), SERVED)


def changes(
    wheels: pl.DataFrame, sdists: pl.DataFrame, last: int | None = None, version: str | None = None
) -> pl.DataFrame:
    """What each release lost and gained, newest first, or only the `last` few or one `version`.

    Pre-releases and yanked releases are left out, unless they are local or asked for.
    """
    wanted = parse_version(version or "")
    rows: list[dict[str, Any]] = []
    for history in histories(wheels, sdists).values():
        shown = [
            index
            for index, this in enumerate(history)
            if (this.number == wanted if version else _is_news(this))
        ]
        for index in shown[::-1][:last]:
            new = history[index]
            if old := baseline(new, (history[n] for n in reversed(range(index)))):
                rows += _change_rows(old, new)
    return pl.DataFrame(rows, CHANGES)


def _is_news(release: Release) -> bool:
    return release.local or not (release.number.is_prerelease or release.yanked)


def _change_rows(old: Release, new: Release) -> Iterator[dict[str, Any]]:
    release = {"project": new.project, "version": new.version, "previous": old.version}
    for change, intended, sentence in differences(old, new):
        values = [axes_of(cell) for cell in {loss.cell for loss in sentence.losses}]
        shared = {a: v for a, v in values[0].items() if all(row[a] == v for row in values)}
        facts = {"change": change, "text": sentence.text, "intended": intended}
        yield release | facts | {"cells": len(values)} | shared


def differences(
    old: Release, new: Release, excused: Callable[[Loss], bool] = lambda loss: False
) -> Iterator[tuple[str, bool, Sentence]]:
    """Sentences, each with `lost` or `gained`, and whether the project meant it."""
    # One release's assets on GitHub say nothing of another release that was read from an index.
    hosts = {wheel.host for wheel in old.wheels} & {wheel.host for wheel in new.wheels}
    if hosts and not new.local:
        old, new = old.on(hosts), new.on(hosts)
    pythons = pythons_of(new, old)
    had, has = old.cells(pythons), new.cells(pythons)
    refused = {python for python in pythons if new.wheels and not new.admits(python)}
    losses = list(lacking(had, has))
    left = [cell for cell in had if cell.python not in refused]
    rest = [loss for loss in losses if loss.cell.python not in refused]
    for intended in (False, True):
        chosen = [loss for loss in rest if excused(loss) == intended]
        yield from (("lost", intended, sentence) for sentence in fold(chosen, left, has, lost=True))
    if dropped := [loss for loss in losses if loss.cell.python in refused]:
        who = pythons_text(loss.cell.python for loss in dropped)
        text = f"Requires-Python is now {new.wheels[0].requires_python}, which leaves out {who}."
        yield "lost", True, Sentence(text, dropped, ())
    yield from (("gained", False, s) for s in fold(list(lacking(has, had)), has, had, lost=False))


def pick(
    wheels: pl.DataFrame,
    version: str,
    *,
    python: str,
    platform: str,
    project: str | None = None,
    sdists: pl.DataFrame | None = None,
    **axes: str | None,
) -> str | None:
    """The file that `pip install PROJECT==VERSION` would take on one machine, or None.

    `platform` is the newest tag that the machine accepts. Axis keywords, and `local` for the
    label after the `+`, choose among builds; a choice that stays open raises. So does an unknown
    version, and `sdists` tells that from a release with no wheels.
    """
    if not isinstance(python, str):  # as a number, 3.10 would be 3.1
        raise CiwheelsError(f'python={python!r} is not text. Write it like "3.10".')
    interpreter = tags.parse_python(python, axes.pop("implementation", None) or "cpython")
    places = {tag: n for n, tag in enumerate(tags.platform_tags(platform))}
    if interpreter is None or not places:
        raise CiwheelsError(
            f"python={python!r}, platform={platform!r} names no machine. Write them like "
            '"3.13t" or "pypy3.11", and "manylinux_2_28_x86_64" or "macosx_14_0_arm64".'
        )
    patch = [int(part) for part in python.removesuffix("t").split(".")[2:]]
    if "+" in version:
        axes["local"] = version.partition("+")[2]
    files = wheels if sdists is None else pl.concat([wheels, sdists], how="diagonal")
    offers = []
    for row in _chosen(_release(files, version, project), axes).iter_rows(named=True):
        ranks = [
            (tag.platform == "any", rank, places.get(tag.platform))
            for tag in wheel_tags(row["filename"])
            if (tag.platform in places or (tag.platform, tag.abi) == ("any", "none"))
            and (rank := tags.python_rank(interpreter, tag.interpreter, tag.abi)) is not None
        ]
        if ranks and tags.allows(row["requires_python"], (*interpreter.version, *patch)):
            offers.append((min(ranks), row))
    offers = [offer for offer in offers if not offer[1]["yanked"]] or offers
    _settled(version, [row for _, row in offers])
    best = min((rank for rank, _ in offers), default=None)
    names = sorted(row["filename"] for rank, row in offers if rank == best)
    return max(names, key=build_tag, default=None)


def _release(wheels: pl.DataFrame, version: str, project: str | None) -> pl.DataFrame:
    files = wheels.filter(pl.col("project") == canonicalize_name(project)) if project else wheels
    rows = of_version(files, version)
    if rows.is_empty():
        known = ordered(files["version"])
        near = words.listing(get_close_matches(version, known) or known[:-4:-1])
        hint = f"Try {near}." if near else "Load pypi:PROJECT, or check the project's name."
        raise CiwheelsError(f"{project or 'Release'} {version}: none of its wheels is here. {hint}")
    rows = rows.filter(pl.col("filename").str.ends_with(".whl"))
    if len(projects := sorted(set(rows["project"]))) > 1:
        raise CiwheelsError(f"{words.listing(projects)} each have a {version}. Give project=.")
    return rows.with_columns(local=pl.col("filename").str.extract(r"\+([^-]+)"))


def _chosen(rows: pl.DataFrame, axes: dict[str, str | None]) -> pl.DataFrame:
    for axis, value in axes.items():
        if axis not in (*BUILD, "local"):
            raise CiwheelsError(f"{axis}= chooses no build. Use {', '.join(BUILD)} or local.")
        columns = [axis, "accelerator_full_version"] if axis == "accelerator_version" else [axis]
        wanted = None if value is None else str(value).lower()
        same = [pl.col(column).str.to_lowercase().eq_missing(wanted) for column in columns]
        if (axis, wanted) == ("accelerator", "cpu"):
            same.append(pl.col(axis).is_null())
        rows = rows.filter(pl.any_horizontal(same))
    return rows


def _settled(version: str, rows: list[dict[str, Any]]) -> None:
    """Raise unless the rows are all of one build."""
    values = {axis: {row[axis] for row in rows} for axis in (*BUILD, "local")}
    open_axes = [axis for axis, found in values.items() if len(found) > 1]
    plain = [axis for axis in open_axes if axis not in ("accelerator_full_version", "local")]
    choices = [
        f"{axis}= ({', '.join(sorted(map(repr, values[axis]), key=words.natural))})"
        for axis in plain or open_axes[:1]
    ]
    if choices:
        raise CiwheelsError(
            f"Several builds of {version} fit this machine. Choose with {words.listing(choices)}."
        )
