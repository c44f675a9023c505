"""Whether a set of files is one new release, which its host will take."""

import re
from collections.abc import Iterator
from datetime import timedelta

import polars as pl
from packaging.utils import parse_wheel_filename

from ...domain import knowledge, tags
from ...domain.settings import Settings
from ...domain.wheels import ordered
from .. import headroom
from ..releases import Releases
from .findings import Finding, Row, loss

_PYPI = knowledge.read("hosts")["pypi"]
_LOCAL = pl.col("local")


def several_versions(files: pl.DataFrame) -> list[str]:
    """The versions that would be uploaded together. With no index, folders are compared instead."""
    local = files.filter(_LOCAL)
    in_one_folder = local.filter("wheel").select(pl.n_unique("order").over("location"))
    stray_sdist = local.filter(~pl.col("order").is_in(pl.col("order").filter("wheel").implode()))
    mixed = local.height < files.height or stray_sdist.height or (in_one_folder["order"] > 1).any()
    return ordered(local["version"]) if mixed and local["order"].n_unique() > 1 else []


def is_back_port(version: str, settings: Settings) -> bool:
    return any(f"{version}.".startswith(f"{series}.") for series in settings.back_ports)


def of_the_set(files: pl.DataFrame, release: Row, settings: Settings) -> Iterator[Finding]:
    """`files` are all that the project has, local and published."""
    version = release["version"]
    own = files.filter(_LOCAL | ~_LOCAL.any(), version=version)
    if own["local"].any() and not is_back_port(version, settings):
        final = ~pl.col("early") & ~pl.col("yanked")
        same = pl.col("version") == version
        above = files.filter(~_LOCAL, same | (final & (pl.col("order") > own["order"][0])))
        if above.height:
            newest = above.sort("order")["version"][-1]
            yield Finding("old version", {"version": version, "published": newest})
    had_sdist = files.filter(~pl.col("wheel"), version=release["before"] or "").height
    if had_sdist and files.filter(~pl.col("wheel"), version=version).is_empty():
        yield loss("no sdist", "file", ["sdist"], {}, settings)
    for name, specifier in own.filter("wheel").select("filename", "requires_python").rows():
        if not _admits_its_python(name, specifier):
            yield Finding("shut out", {"filename": name, "specifier": specifier})


def _admits_its_python(filename: str, specifier: str | None) -> bool:
    """An abi3 or a pure wheel is for many Pythons, and it is enough that one is left."""
    pairs = {(tag.interpreter, tag.abi) for tag in parse_wheel_filename(filename)[3]}
    pythons = {*tags.LIFETIMES, *filter(None, (tags.named_python(*pair) for pair in pairs))}
    fitting = [p for p in pythons for pair in pairs if tags.python_rank(p, *pair) is not None]
    return not fitting or any(tags.allows(specifier, python.version) for python in fitting)


def refused_by_pypi(
    releases: Releases, project: str, version: str, settings: Settings
) -> Iterator[Finding]:
    """By the rules of PyPI's `forklift/legacy.py`, for the local files that are bound for it."""
    files = releases.files.filter(project=project)
    published = files.filter(host="pypi")
    local = headroom.with_hosts(files, settings.host).filter(_LOCAL, version=version)
    # With nowhere else to go, a local version is a mistake, and not a sign of another host.
    elsewhere = settings.host or files["host"].is_in(["github", "index"]).any()
    bound = local.filter(host="pypi") if elsewhere else local
    for status in published["project_status"].drop_nulls().head(min(bound.height, 1)):
        yield Finding("closed", {"status": status})
    now = releases.tables.sources["loaded_at"].max()
    first_day = published.join(bound, on="version", how="semi")["uploaded_at"].min()
    if now and first_day and now - first_day > timedelta(days=_PYPI["open_days"]):  # type: ignore[operator]
        yield Finding("too late", {"days": _PYPI["open_days"]})
    if bound.filter(~pl.col("wheel")).height > 1:
        yield Finding("two sdists", {})
    for name, is_wheel in bound.select("filename", "wheel").rows():
        named = {"filename": name}
        if "+" in name:
            yield Finding("local version", named)
        if name in published["filename"]:
            yield Finding("name taken", named)
        if not name.startswith(f"{project.replace('-', '_')}-"):
            yield Finding("name not normal", named)
        for platform in name.removesuffix(".whl").rpartition("-")[2].split(".") if is_wheel else ():
            if not any(re.fullmatch(allowed, platform) for allowed in _PYPI["platforms"]):
                code = "unrepaired" if platform.startswith("linux_") else "odd platform"
                yield Finding(code, named | {"platform": platform})


def over_limits(releases: Releases, release: Row, settings: Settings) -> Iterator[Finding]:
    project = release["project"]
    files = releases.files.filter(project=project, version=release["version"])
    if files["bytes"].has_nulls():
        yield Finding("no sizes", {})
        return
    limits = headroom.headroom(releases, settings).filter(project=project)
    over = headroom.over_limit(releases, files, limits, settings.host)
    yield from (Finding("file too large", row) for row in over.to_dicts())
    for row in limits.to_dicts() if release["local"] else ():
        if row["basis"] == "raised" and row["used_bytes"] > row["accepted_bytes"]:
            yield Finding("raised limit", row)
        elif row["limit"] == "project" and (row["used_share"] or 0) > 1:
            yield Finding("project too large", row)
