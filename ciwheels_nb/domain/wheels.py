"""File names turned into rows, wherever they were listed."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import polars as pl
from packaging.utils import (
    NormalizedName,
    canonicalize_name,
    parse_sdist_filename,
    parse_wheel_filename,
)
from packaging.version import Version

from . import words
from .axes import parse_axes
from .labels import ACCELERATOR, BUILD
from .schema import AXES
from .tables import Tables

_HOSTS_WITHOUT_FOLDERS = ("pypi", "github")


def wheel_rows(files: Iterable[Mapping[str, Any]]) -> Tables:
    """Wheels and sdists from each file's `filename` and any other columns that are known.

    >>> name = "Demo-1.0+cu118-cp312-cp312-win_amd64.whl"
    >>> wheel_rows([{"filename": name}]).wheels.select("version", "accelerator_version").row(0)
    ('1.0', '11.8')
    """
    wheels, sdists, malformed, versionless = [], [], set(), []
    for file in files:
        name = unquote(file["filename"])
        row = {"stage": "published", **file, "filename": name}
        try:
            # A space comes from a browser's " (1)". Dots separate a wheel's tags, and packaging
            # expands every combination of them, which takes too long where there are dozens.
            if " " in name or name.count(".") > 40:
                malformed.add(name)
            elif name.endswith(".whl"):
                project, version, _, _ = parse_wheel_filename(name)
                wheels.append(row | {"project": project, "version": version.public})
                # Without its version, a name recurs in every release, and is parsed only once.
                bare = re.sub("-[^-]+", "-0", name, count=1)
                versionless.append(name if version.local else bare)
            else:
                project, version = _parse_sdist(name)
                sdists.append(row | {"project": project, "version": version.public})
        except ValueError:
            malformed.add(name)
    notes = _left_out(sorted(name for name in malformed if name.endswith(".whl")))
    tables = Tables.of(wheels=wheels, sdists=sdists, notes=notes)
    if not wheels:
        return tables
    names = pl.DataFrame({"name": versionless})
    axes = names.join(parse_axes(sorted(set(versionless))), on="name", maintain_order="left")
    return tables.having(wheels=_with_folders(tables.wheels.with_columns(axes.select(*AXES))))


def _parse_sdist(name: str) -> tuple[NormalizedName, Version]:
    """packaging splits at the last dash, and so misreads an old name like cffi-1.0.2-2.tar.gz."""
    if found := re.fullmatch(r"(.+?)-([0-9]+\.[0-9].*)\.(?:tar\.gz|zip)", name):
        return canonicalize_name(found[1]), Version(found[2])
    return parse_sdist_filename(name)


@lru_cache(1 << 16)
def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except ValueError:
        return None


def ordered(versions: Iterable[str | None]) -> list[str]:
    """The distinct versions, oldest first. Any that cannot be read come before the rest.

    >>> ordered(["1.10", "1.9", "1.10rc1", "1.9"])
    ['1.9', '1.10rc1', '1.10']
    """
    texts = sorted({text for text in versions if text is not None})
    return sorted(texts, key=lambda text: [v] if (v := parse_version(text)) else [])


def of_version(files: pl.DataFrame, version: str) -> pl.DataFrame:
    """The rows of one release, however it is spelled: v1.0, 1.0.0 or 1.0+cu118."""
    wanted = parse_version(version.partition("+")[0])
    same = [v for v in files["version"].drop_nulls().unique() if parse_version(v) == wanted]
    return files.filter(pl.col("version").is_in(same))


def _left_out(names: list[str]) -> list[dict[str, str]]:
    listed = words.listing((words.shorten(name, 120) for name in names), 3)
    note = f"Left out {words.count(len(names), 'file')} whose name is no wheel's: {listed}."
    return [{"note": note}] if names else []


def _with_folders(wheels: pl.DataFrame) -> pl.DataFrame:
    """Fill in the build from the path, as in AVX2/cu117/demo/. A file's own name comes first."""
    place = ["project", "stage", "location"]
    content = pl.coalesce("sha256", pl.col("bytes").cast(pl.String), "url", "location")
    places = (
        wheels.with_columns(clash=content.n_unique().over("filename", "stage") > 1)
        .drop_nulls("location")
        .remove(pl.col("host").is_in(_HOSTS_WITHOUT_FOLDERS))
        .group_by(place)
        .agg(pl.any("clash"))
        .sort(place)
    )
    rows = [
        (project, stage, location, *build)
        for (project, stage), clashes in places.rows_by_key(["project", "stage"]).items()
        for location, build in _builds(project, stage, dict(clashes)).items()
    ]
    if not rows:
        return wheels
    folders = pl.DataFrame(rows, dict.fromkeys([*place, *BUILD], pl.String), orient="row")
    # An index of CUDA builds lists the one macOS wheel in every folder.
    by_folder = pl.col("accelerator").is_null() & pl.col("os").ne_missing("macos")
    return wheels.join(folders, on=place, how="left", maintain_order="left").with_columns(
        **{axis: pl.when(by_folder).then(f"{axis}_right").otherwise(axis) for axis in ACCELERATOR},
        torch=pl.coalesce("torch", "torch_right"),
        variant=pl.coalesce("variant_right", "variant"),
    )


def _builds(project: str, stage: str, clashes: dict[str, bool]) -> dict[str, list[str | None]]:
    """The values of `BUILD` that each location's folders name.

    `clashes` says of each location whether another has a different file of the same name. A folder
    may be called `cuda-tests` by chance, so it counts only where it tells such files apart, or is
    a single word just above a project's page on an index.
    """
    paths = {location: location.split("/") for location in clashes}
    shared = set.intersection(*map(set, paths.values()))
    published = stage == "published"
    # In an index the folders mean the same for every file. Artifacts' folders need not.
    index_of_builds = published and any(clashes.values())
    builds = {}
    for location, path in paths.items():
        distinguishing = set(path) - shared if index_of_builds or clashes[location] else set()
        above = _words_above_page(path, project) if published else []
        folders = [folder for folder in path if folder in distinguishing or folder in above]
        innermost_first = [_build_of(folder) for folder in reversed(folders)]
        build = {
            axis: next((named[axis] for named in innermost_first if named[axis]), None)
            for axis in BUILD
        }
        if index_of_builds:  # a folder that names no accelerator and no torch is a variant
            variant = " ".join(
                folder
                for folder in folders
                if folder not in shared
                and not any(_build_of(folder)[axis] for axis in (*ACCELERATOR, "torch"))
            )
            build["variant"] = re.sub(r"\.(html?|json)$", "", variant) or build["variant"]
        if any(build.values()):
            builds[location] = list(build.values())
    return builds


def _words_above_page(path: list[str], project: str) -> list[str]:
    """['AVX2', 'cu117'] for whl/AVX2/cu117/PROJECT/index.html."""
    own = [n for n, folder in enumerate(path) if canonicalize_name(folder) == project]
    if not own or own[-1] < len(path) - 2:
        return []
    return [folder for folder in path[: own[-1]][-2:] if re.fullmatch(r"[A-Za-z]+[\d.]*", folder)]


@lru_cache
def _build_of(folder: str) -> dict[str, str | None]:
    return parse_axes([folder]).row(0, named=True)
