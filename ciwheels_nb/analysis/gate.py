"""The release gate: one release of each project, held against the release before it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from ..domain import tags
from ..domain.errors import CiwheelsError
from ..domain.labels import BUILD, PLATFORM
from ..domain.settings import Settings
from ..domain.tables import Tables
from .contents import gpus
from .releases import RELEASE, Releases, current

Row = dict[str, Any]
Fetch = Callable[[pl.DataFrame], Tables]  # looks inside wheels
_SHRUNK = 0.98  # a wheel with no GPU code may have lost it all, but then it has shrunk


def as_uploaded(tables: Tables, version: str | None) -> Tables:
    """The tables as they would be if only the local files made up their release."""
    releases = Releases(tables)
    chosen = current(releases.releases, version).filter("local").select(*RELEASE, chosen=True)
    files = releases.files.join(chosen, on=RELEASE, how="left")
    files = files.filter(pl.col("local") | pl.col("chosen").is_null())
    # A local wheel takes the build that only the index's folder names, where there is just one.
    label = pl.col("filename").str.extract(r"\+([^-]+)").alias("label")
    alike = ["project", "label", "os"]
    files = files.with_columns(label)
    builds = (
        files.filter(~pl.col("local")).select(*alike, *BUILD).unique().unique(alike, keep="none")
    )
    files = files.join(builds, on=alike, how="left", nulls_equal=True).with_columns(
        pl.coalesce(axis, pl.when("local").then(f"{axis}_right")) for axis in BUILD
    )
    return tables.having(wheels=files.filter("wheel"), sdists=files.filter(~pl.col("wheel")))


def allowing(move: Row, settings: Settings) -> Mapping[str, str] | None:
    """The entry of `drop` that allows a lost or a narrowed cell."""
    for entry in settings.drop:
        if "gpu" not in entry and _matches(entry, move) and _within(move, entry.get("floor")):
            return entry
    return None


def _matches(entry: Mapping[str, str], axes: Row) -> bool:
    """`none` stands for an axis with no value."""
    return all(
        value.lower() == (axes[key] or "none").lower()
        or (key == "accelerator_version" and value == axes["accelerator_full_version"])
        for key, value in entry.items()
        if key not in ("floor", "gpu")
    )


def _within(move: Row, allowed: str | None) -> bool:
    """An intended floor excuses a rise to it, and neither a higher one nor a missing wheel."""
    if allowed is None or move["floor"] is None:
        return allowed is None
    (system, most), (its_system, number) = map(tags.parse_floor, (allowed, move["floor"]))
    return system == its_system and number <= most


def entry_for(move: Row) -> dict[str, str]:
    """The widest entry of `drop` that names a move, and no cell that stayed."""
    if move["move"] == "narrowed":
        return {"floor": move["floor"]}
    # A null that only follows from another axis, as Windows' libc does, goes without saying.
    implied = ("libc", "arch", "accelerator_version")
    axes = [
        a for a in move["extent"] or ["os"] if a != "platform" and (move[a] or a not in implied)
    ]
    return {axis: move[axis] or "none" for axis in axes}


def unrepaired(wheels: pl.DataFrame) -> pl.DataFrame:
    """pip installs a linux_x86_64 wheel, so no one seems to lose, until PyPI turns it away."""
    name = pl.col("filename")
    return wheels.filter(
        "local", name.str.contains("^[^+]*-linux_[^-]*$"), ~name.str.contains("linux_armv[67]l")
    )


def lost_gpus(
    releases: Releases, wheels: pl.DataFrame, settings: Settings, fetch: Fetch
) -> Iterator[Row]:
    """For each local wheel that is worth comparing: its `lost` and `dropped` GPUs, or a `problem`.

    The Pythons of one platform nearly always share their GPU code, so one download serves them all.
    """
    able = pl.col("os").is_in(["linux", "windows"]) | (pl.col("accelerator") == "cuda")
    file = ["filename", "location"]
    pairs = wheels.filter("local", able).join(releases.growth, on=file, nulls_equal=True)
    seen = set()
    for wheel in pairs.sort(file).to_dicts():
        new, old = (
            releases.tables.wheels.filter(pl.col(c).eq_missing(wheel[side + c]) for c in file)
            for side in ("", "before_")
        )
        shrank = wheel["before_bytes"] is None or wheel["bytes"] < wheel["before_bytes"] * _SHRUNK
        try:
            after = _opened(new, fetch)
            code = frozenset(after.gpu_code.select("kind", "arch").rows())
            kind = (code, *(wheel[axis] for axis in (*PLATFORM, *BUILD)))
            if kind in seen or not (code or shrank or wheel["accelerator"] == "cuda"):
                continue
            seen.add(kind)
            before = _opened(old, fetch)
        except CiwheelsError as error:
            yield wheel | {"problem": str(error)}
            continue
        if before.gpu_code.height:
            yield wheel | _compared(before, after, wheel, settings)


def _opened(wheel: pl.DataFrame, fetch: Fetch) -> Tables:
    tables = fetch(wheel.head(1))
    if problems := tables.inspected["problems"].explode().drop_nulls().to_list():
        raise CiwheelsError(f"{wheel['filename'][0]} was read only in part: {problems[0]}")
    return tables


def _compared(before: Tables, after: Tables, wheel: Row, settings: Settings) -> Row:
    names = ("inspected", "members", "gpu_code")
    both = after.having(**{n: pl.concat([getattr(before, n), getattr(after, n)]) for n in names})
    allowed = {e["gpu"].lower() for e in settings.drop if "gpu" in e and _matches(e, wheel)}
    found: Row = {"lost": [], "dropped": []}
    changes = gpus.changes(both, *both.inspected["sha256"]).filter(change="lost")
    for gpu, capability in changes.select("gpu", "capability").rows():
        spellings = {*gpu.lower().split(", "), capability, f"sm_{capability.replace('.', '')}"}
        found["dropped" if allowed & spellings else "lost"].append(gpu)
    return found
