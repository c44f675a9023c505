"""File names turned into rows, wherever they were listed."""

import re
from collections import defaultdict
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
from .labels import BUILD
from .schema import AXES
from .tables import Tables

_FLAT = ("pypi", "github")  # hosts with no folders


def wheel_rows(files: Iterable[Mapping[str, Any]]) -> Tables:
    """Wheels and sdists from each file's `filename` and any other columns that are known.

    >>> name = "Demo-1.0+cu118-cp312-cp312-win_amd64.whl"
    >>> wheel_rows([{"filename": name}]).wheels.select("version", "accelerator_version").row(0)
    ('1.0', '11.8')
    """
    wheels, sdists, odd, shapes = [], [], set(), []
    for file in files:
        name = unquote(file["filename"])
        row = {"stage": "published", **file, "filename": name}
        try:
            # A browser adds " (1)" to a name, and each dot multiplies the tags that it stands for.
            if " " in name or name.count(".") > 40:
                odd.add(name)
            elif name.endswith(".whl"):
                project, version, _, _ = parse_wheel_filename(name)
                wheels.append(row | {"project": project, "version": version.public})
                # Releases repeat their names but for the version, so few need reading.
                shapes.append(name if version.local else re.sub("-[^-]+", "-0", name, count=1))
            else:
                project, version = _parse_sdist(name)
                sdists.append(row | {"project": project, "version": version.public})
        except ValueError:
            odd.add(name)
    tables = Tables.of(wheels=wheels, sdists=sdists)
    notes = _odd_note(sorted(name for name in odd if name.endswith(".whl")))
    if not wheels:
        return tables.having(notes=notes)
    named = pl.DataFrame({"name": shapes})
    axes = named.join(parse_axes(sorted(set(shapes))), on="name", maintain_order="left")
    rows = _with_folders(tables.wheels.with_columns(axes.select(*AXES)))
    return tables.having(wheels=rows, notes=notes)


def _parse_sdist(name: str) -> tuple[NormalizedName, Version]:
    """An old sdist's version may hold a dash: cffi-1.0.2-2.tar.gz is of no project `cffi-1.0.2`."""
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


def _odd_note(names: list[str]) -> list[dict[str, str]]:
    listed = words.listing((words.shorten(name, 120) for name in names), 3)
    note = f"Left out {words.count(len(names), 'file')} whose name is no wheel's: {listed}."
    return [{"note": note}] if names else []


def _with_folders(wheels: pl.DataFrame) -> pl.DataFrame:
    """Fill in the build from the path, as in AVX2/cu117/demo/. A file's own name comes first."""
    place = ["project", "stage", "location"]
    file = pl.coalesce("sha256", pl.col("bytes").cast(pl.String), "url", "location")
    places = (
        wheels.with_columns(clash=file.n_unique().over("filename", "stage") > 1)
        .filter(pl.col("location").is_not_null(), ~pl.col("host").fill_null("").is_in(_FLAT))
        .group_by(place)
        .agg(pl.col("clash").any())
    )
    siblings = defaultdict(list)
    for project, stage, location, clash in places.sort(place).iter_rows():
        siblings[project, stage].append((location, clash))
    rows = [
        (*key, location, *build)
        for key, found in siblings.items()
        for location, build in _builds(*key, dict(found)).items()
    ]
    if not rows:
        return wheels
    schema = dict.fromkeys([*place, *BUILD], pl.String)
    folders = pl.DataFrame(rows, schema, orient="row")
    # An index of CUDA builds lists the one macOS wheel in every folder.
    unsaid = pl.col("accelerator").is_null() & pl.col("os").ne_missing("macos")
    return wheels.join(folders, on=place, how="left", maintain_order="left").with_columns(
        *(pl.when(unsaid).then(f"{axis}_right").otherwise(axis).alias(axis) for axis in BUILD[:3]),
        torch=pl.coalesce("torch", "torch_right"),
        variant=pl.coalesce("variant_right", "variant"),
    )


def _builds(project: str, stage: str, clashes: dict[str, bool]) -> dict[str, list[str | None]]:
    """What each location's folders say.

    Any folder may happen to be called `cuda-tests`. So one counts only where it tells apart
    different files of one name, or is a single word just above a project's page.
    """
    paths = {location: location.split("/") for location in clashes}
    shared = set.intersection(*map(set, paths.values()))
    # In an index the folders mean the same for every file. Artifacts' folders need not.
    index = stage == "published" and any(clashes.values())
    telling = {}
    for location, path in paths.items():
        own = [n for n, folder in enumerate(path) if canonicalize_name(folder) == project]
        page = stage == "published" and own and own[-1] >= len(path) - 2
        above = path[: own[-1]][-2:] if page else []
        telling[location] = [
            folder
            for folder in path
            if ((index or clashes[location]) and folder not in shared)
            or (folder in above and re.fullmatch(r"[A-Za-z]+[\d.]*", folder))
        ]
    said = {
        folder: parse_axes([folder]).select(BUILD).row(0)
        for folder in {folder for folders in telling.values() for folder in folders}
    }
    builds = {}
    for location, folders in telling.items():
        known = [said[folder] for folder in reversed(folders)]
        build = [next((row[n] for row in known if row[n]), None) for n in range(len(BUILD))]
        if index:
            names = [f for f in folders if f not in shared and not any(said[f][:-1])]
            build[-1] = re.sub(r"\.(html?|json)$", "", " ".join(names)) or build[-1]
        if any(build):
            builds[location] = build
    return builds
