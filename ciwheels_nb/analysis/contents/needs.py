"""What a wheel offers to import, and what it needs in order to run."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename

from ...domain import knowledge, policies, tags, words
from ...domain.schema import Schema
from ...domain.tables import Tables
from ...domain.tags import Floor, Platform
from . import gpus

Binary = dict[str, Any]  # a row of `members`

KNOWN = knowledge.read("binaries")
# Only reading it shows that such a file is a program, and a list of members must give the same.
_IS_UNNAMED_PROGRAM = ~pl.col("path").str.contains(r"(?i)\.data/scripts/|\.(so|dll|dylib|exe)\b")
NEEDS = ("system", "cuda", "library", "python", "package")
_ROCM = re.compile(r"(?i)(?<![a-z])rocm[-_]?(\d)[._]?(\d\d?)(?!\d)")


def importables(tables: Tables) -> pl.DataFrame:
    """Each wheel's extension modules, packages and top-level modules, from its list of members.

    `kind` is extension, package or module, and `name` is what follows `import`. Its own libraries
    and programs are listed too, as `library`, by their names alone.
    """
    path = pl.col("path").str.replace(r"^[^/]+\.data/(purelib|platlib)/", "")
    files = tables.members.filter(pl.col("kind").is_in(["extension", "python"]))
    names = {
        "extension": pl.when(kind="extension").then(path.str.extract(r"^([^.]+)\.[^/]+$")),
        "package": path.str.extract(r"^([^.]+)/__init__\.([^/]+\.)?(pyc?|so|pyd)$"),
        "module": path.str.extract(r"^([^./]+)\.pyc?$"),
    }
    # One that is named for CUDA or ROCm is one of `builds`.
    own = tables.members.filter(
        (pl.col("kind") == "library") | path.str.contains(r"\.data/scripts/"),
        ~path.str.contains(r"(?i)(cu(da)?|rocm)[-_]?\d"),
    )
    stem = path.str.extract("[^/]*$", 0).str.extract(r"^[A-Za-z_]+(-[A-Za-z_]+\b)*", 0)
    found = pl.concat([
        *(files.select("sha256", kind=pl.lit(kind), name=name) for kind, name in names.items()),
        own.filter(~_IS_UNNAMED_PROGRAM).select("sha256", kind=pl.lit("library"), name=stem),
    ])  # fmt: skip
    # mypyc names its shared library after a hash of the modules in it.
    name = pl.col("name").str.replace_all("/", ".").str.replace("[0-9a-f]{20}__mypyc", "*__mypyc")
    return found.with_columns(name).drop_nulls().unique().sort(pl.all())


def builds(tables: Tables) -> pl.DataFrame:
    """The CUDA and ROCm builds that each wheel's libraries are named for, or else its CUDA."""
    rows = []
    libraries = tables.members.filter(pl.col("kind").is_in(["extension", "library"]))
    for (sha256,), own in libraries.group_by("sha256"):
        paths = own["path"]
        cuda = set(filter(None, map(gpus.cuda_version, paths))) or _cuda(binaries(own))
        rocm = {"ROCm {}.{}".format(*found) for path in paths for found in _ROCM.findall(path)}
        rows += [(sha256, build) for build in sorted(cuda | rocm, key=words.natural)]
    found = pl.DataFrame(rows, dict.fromkeys(["sha256", "build"], pl.String), orient="row")
    return found.sort("sha256", maintain_order=True)


def of_wheel(wheel: Tables) -> pl.DataFrame:
    """A row for each thing that one wheel needs: which of `NEEDS` it is, and its `value`."""
    stated, every = wheel.inspected.row(0, named=True), binaries(wheel.members)
    held, machines = file_names(wheel.members), platforms(tags_of(stated["filename"]))
    # Helpers for other machines are never loaded. A wheel for any machine has no such bound.
    used = [b for b in every if any(runs_on(b, platform) for platform in machines)]
    newest = [
        (max(floor for floor, _, _ in found), platform.system)
        for platform in machines
        if (found := list(floors(used, platform, held)))
    ]
    values = {
        "system": [floor_text(system, floor) for floor, system in sorted(newest)[:1]],
        "cuda": sorted(_cuda(every)),
        "library": sorted({library for binary in used for library in outside(binary, held)}),
        "python": filter(None, [stated["requires_python"]]),
        "package": stated["requires_dist"] or [],
    }
    rows = [(need, value) for need in NEEDS for value in values[need]]
    return pl.DataFrame(rows, dict.fromkeys(["need", "value"], pl.String), orient="row")


def changes(old: Tables, new: Tables) -> pl.DataFrame:
    """A row for each `need` that differs, with the values that it had `before` and has `after`.

    Values that both wheels have are left out, but for the CUDA versions. A wheel that was read
    only in part gives no rows.
    """
    both = pl.concat([old.inspected, new.inspected])
    is_whole = not (both["problems"].list.len().sum() or both["requires_dist"].has_nulls())
    was, now = of_wheel(old), of_wheel(new)
    rows = []
    for need in NEEDS if is_whole else ():
        before, after = (set(side.filter(need=need)["value"]) for side in (was, now))
        kept = set() if need == "cuda" else before & after
        if before != after:
            rows.append((need, sorted(before - kept), sorted(after - kept)))
    schema: Schema = {"need": pl.String, "before": pl.List(pl.String), "after": pl.List(pl.String)}
    return pl.DataFrame(rows, schema, orient="row")


def tags_of(filename: str) -> list[Tag]:
    """None for a file that was renamed."""
    try:
        return (
            sorted(parse_wheel_filename(filename)[3], key=str) if filename.count(".") < 40 else []
        )
    except ValueError:
        return []


def platforms(wheel_tags: Iterable[Tag]) -> dict[Platform, Floor]:
    """Those whose binaries can be read, each with the oldest version that a tag claims."""
    claims = [pair for tag in wheel_tags for pair in tags.machines(tag.platform).items()]
    # A plain `linux` tag claims no version, and so does not lower another tag's.
    claims.sort(key=lambda pair: (not pair[1], pair[1]), reverse=True)
    return {
        platform: floor
        for platform, floor in claims
        if platform.os in KNOWN["systems"] and platform.arch in KNOWN["machines"].values()
    }


def binaries(members: pl.DataFrame) -> list[Binary]:
    """Those that are not test data, each with its file's `name`."""
    found = members.filter(pl.col("arches").list.len() > 0, pl.col("kind") != "tests")
    name = pl.col("path").str.extract("[^/]*$", 0)
    lists = pl.col(pl.List(pl.String)).fill_null([])
    return found.sort("path").with_columns(lists, name=name).to_dicts()


def file_names(members: pl.DataFrame) -> set[str]:
    return set(map(_file_name, members["path"]))


def runs_on(binary: Binary, platform: Platform) -> bool:
    return binary["os"] == KNOWN["systems"][platform.os] and platform.arch in binary["arches"]


def outside(binary: Binary, held: set[str]) -> list[str]:
    """The libraries that it needs, and that neither the wheel nor every system has."""
    return [
        library
        for library in binary["libraries"]
        if _file_name(library) not in held
        and not re.search(KNOWN["libraries"]["everywhere"], library)
    ]


def floors(
    every: list[Binary], platform: Platform, held: set[str]
) -> Iterator[tuple[Floor, str, str]]:
    """Each version of the system that a binary needs, with its path and the symbols' version."""
    for binary in every:
        if not runs_on(binary, platform):
            continue
        if binary["oldest_os"]:
            major, minor = binary["oldest_os"][binary["arches"].index(platform.arch)].split(".")
            # From macOS 11 on, a tag can name only the major version.
            is_coarse = platform.os == "macos" and int(major) >= 11
            needed_os = int(major), 0 if is_coarse else int(minor)
            # The linker raises any lower target to the first iOS that had a simulator for Arm.
            if not (platform.simulator and platform.arch == "aarch64" and needed_os == (14, 0)):
                yield needed_os, binary["path"], ""
        for needed in binary["symbol_versions"] if platform.libc == "glibc" else []:
            version, _, library = needed.partition("@")
            floor = policies.glibc_for(version, platform.arch)
            if floor and _file_name(library) not in held:
                yield floor, binary["path"], version


def floor_text(system: str, floor: Floor) -> str:
    return f"{system} {'.'.join(map(str, floor))}"


def _file_name(path: str) -> str:
    """In lower case, as Windows and macOS find it."""
    return path.rpartition("/")[2].lower()


def _cuda(every: list[Binary]) -> set[str]:
    """The major versions, from NVIDIA's libraries; or else, less surely, from the newest PTX."""
    libraries = " ".join(library for binary in every for library in binary["libraries"])
    ptx = max((binary["ptx_version"] or 0 for binary in every), default=0)
    majors = re.findall(KNOWN["libraries"]["cuda"], libraries) or [KNOWN["ptx"].get(str(ptx))]
    return {f"CUDA {major}" for major in majors if major}
