"""The sources of the release gate, read so that nothing which is missing can pass for fine."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from packaging.utils import canonicalize_name

from ..domain.errors import CiwheelsError, NotFoundError
from ..domain.tables import Tables
from ..domain.words import listing
from . import dispatch
from .files import is_checkout

_IS_LOCAL = pl.col("host") == "local"


def read(
    sources: Sequence[dispatch.Given], only: Sequence[str] | None, *, first: bool
) -> list[Tables]:
    """The files on disk, and what they are held against. `only` names the projects to check."""
    addresses = [source for source in sources if dispatch.is_address(source)]
    paths = [source for source in sources if source not in addresses]
    # Beside the wheels, a checkout is its plan. One without a plan is not searched for more wheels.
    checkouts = [
        p for p in paths if len(paths) > 1 and isinstance(p, str | Path) and is_checkout(p)
    ]
    paths = [path for path in paths if path not in checkouts] or paths
    parts = dispatch.load(paths) if paths else []
    # Of the parts that hold files, only a snapshot's lists its own sources.
    on_disk = next(
        (p for p in parts if p.sources.is_empty() and _is_of_local_files(p)), Tables.of()
    )
    for note in on_disk.notes["note"]:
        raise CiwheelsError(f"{note} Rename or remove it.")
    # These mean that wheels were expected: the check must not fall back on the published release.
    folder = len(sources) > 1 and any(isinstance(p, str) and Path(p).is_dir() for p in paths)
    runs = any(part.runs.height and part.wheels.is_empty() for part in parts)
    if on_disk.wheels.is_empty() and (on_disk.sdists.height or folder or runs):
        raise CiwheelsError(f"{paths[0]!s}: it holds no wheel. Name the folder of the wheels.")
    others = [_as_listed(part, on_disk) for part in parts if part is not on_disk]
    if checkouts:
        from . import checkout  # which takes longer to import than a small wheel to check

        others += map(checkout.read, checkouts)
    projects = set(on_disk.wheels["project"]) & {
        *map(canonicalize_name, only or on_disk.wheels["project"])
    }
    if on_disk.wheels.height and not projects:
        raise CiwheelsError(f"{paths[0]!s}: it holds no wheel of {listing(only or ())}.")
    for address in addresses:
        try:
            index, *rest = dispatch.load([address])
        except NotFoundError as error:
            if not first:
                raise CiwheelsError(f"{error} For a first release, add --first-release.") from None
            continue
        theirs = set(index.wheels["project"])
        if projects and theirs and not only and projects.isdisjoint(theirs):
            name = dispatch.public(str(address))
            raise CiwheelsError(f"{name}: none of the wheels here is of {listing(sorted(theirs))}.")
        others += [index, *rest]
    _refuse_gaps(on_disk, others, projects, asked=bool(addresses) and not first)
    return [on_disk, *others]


def _is_of_local_files(part: Tables) -> bool:
    hosts = {*part.wheels["host"], *part.sdists["host"]}
    return "local" in hosts or (not hosts and part.notes.height > 0 and part.runs.is_empty())


def _as_listed(part: Tables, on_disk: Tables) -> Tables:
    """A snapshot's memory of local files is only a list, and gives way to the files themselves."""
    if part.selections["project"].count():
        raise CiwheelsError("A snapshot of a selection would hide losses. Name the whole one.")

    def listed(files: pl.DataFrame) -> pl.DataFrame:
        outdone = pl.struct("project", "version").is_in(
            on_disk.wheels.select(pl.struct("project", "version")).to_series().implode()
        )
        return files.remove(_IS_LOCAL, outdone).with_columns(
            pl.col("host").replace("local", "snapshot")
        )

    wheels = listed(part.wheels).with_columns(pl.when(pl.col("host") != "snapshot").then("url"))
    return part.having(wheels=wheels, sdists=listed(part.sdists))


def _refuse_gaps(on_disk: Tables, others: list[Tables], projects: set[str], *, asked: bool) -> None:
    """A misspelt or a foreign index would leave nothing to compare, and pass for ever."""
    listed = {
        name for part in others for files in (part.wheels, part.sdists) for name in files["project"]
    }
    if not listed and on_disk.wheels.is_empty():
        raise CiwheelsError("The sources hold no wheels. Give a folder of wheels and pypi:NAME.")
    if (asked or (listed and projects.isdisjoint(listed))) and (unlisted := projects - listed):
        raise CiwheelsError(
            f"No source lists a release of {listing(sorted(unlisted))}. Name its index, choose "
            "another with --project, or add --first-release."
        )
