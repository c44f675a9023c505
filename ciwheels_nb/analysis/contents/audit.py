"""Whether a wheel's contents agree with its name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl
from packaging.requirements import InvalidRequirement, Requirement
from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, canonicalize_version

from ...domain import policies, tags
from ...domain.tables import Tables
from ...domain.tags import Floor, Platform
from . import needs
from .needs import KNOWN, Binary

_INITIALISER = re.compile(r"Py(Init|ModExport)U?_")


class Fault(NamedTuple):
    """`code` is a key of `views.audit.CLAUSES`, which shows what the other fields hold."""

    code: str
    paths: Sequence[str] = ()
    found: Sequence[str] = ()
    claimed: str = ""
    symbols: str = ""  # the version of a library other than glibc that sets a floor


def faults(tables: Tables) -> Iterator[tuple[str, Fault]]:
    """Each verified wheel's file name, with a fault of each kind that it has."""
    members = tables.members.partition_by("sha256", as_dict=True)
    verified = tables.inspected.drop("filename").drop_nulls("altered")
    # A copy of a wheel under another name has the same hash.
    names = pl.concat(t.select("filename", "sha256") for t in (tables.wheels, tables.inspected))
    for wheel in names.unique().join(verified, on="sha256").sort("filename").to_dicts():
        own = members.get((wheel["sha256"],), tables.members.clear())
        by_code: dict[str, Fault] = {}
        if wheel_tags := needs.tags_of(wheel["filename"]):
            for fault in (
                *_of_metadata(wheel, own, wheel_tags),
                *_of_binaries(wheel, own, wheel_tags),
            ):
                by_code.setdefault(fault.code, fault)
        yield from ((wheel["filename"], fault) for fault in by_code.values())


def _of_metadata(
    wheel: dict[str, Any], members: pl.DataFrame, wheel_tags: list[Tag]
) -> Iterator[Fault]:
    name, version, *_ = wheel["filename"].split("-")
    folders = members["path"].str.extract(r"^([^/]+)\.dist-info/").drop_nulls().unique().sort()
    if len(folders) != 1:
        yield Fault("folders", found=[str(len(folders))])
        return
    folder = f"{folders[0]}.dist-info"
    if _release(*folders[0].rpartition("-")[::2]) != _release(name, version):
        yield Fault("folder", [folder])
    required = [f"{folder}/{file}" for file in ("METADATA", "WHEEL", "RECORD")]
    if lacking := [path for path in required if path not in members["path"]]:
        yield Fault("lacking", lacking)
        return
    stated = [wheel["stated_name"] or "no name", wheel["stated_version"] or "no version"]
    if _release(*stated) != _release(name, version):
        yield Fault("release", found=[" ".join(stated)], claimed=f"{name} {version}")
    if _expanded(wheel["stated_tags"]) != set(wheel_tags):
        yield Fault("tags", found=wheel["stated_tags"] or ["none"])
    stated = [f"python {wheel['requires_python'] or ''}", *(wheel["requires_dist"] or ())]
    if invalid := [f"`{text}`" for text in stated if not _is_requirement(text)]:
        yield Fault("requirement", found=invalid)
    for code in ("repeated", "unrecorded", "absent", "altered"):
        if wheel[code]:
            yield Fault(code, wheel[code])


def _release(name: str, version: str) -> tuple[str, str]:
    return canonicalize_name(name.strip()), canonicalize_version(version)


def _is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True


def _expanded(stated: list[str]) -> set[Tag]:
    """maturin writes several tags in one line, as a file's name does."""
    try:
        return {tag for text in stated for tag in parse_tag(text, limit=1000)}
    except ValueError:
        return set()


def _of_binaries(
    wheel: dict[str, Any], members: pl.DataFrame, wheel_tags: list[Tag]
) -> Iterator[Fault]:
    every, held = needs.binaries(members), needs.file_names(members)
    modules = list(filter(_is_module, every))
    # A wheel that has libraries for several systems is meant to travel, and its modules are extras.
    systems = {binary["os"] for binary in every if not binary["name"].endswith(".exe")}
    is_single = len(systems) == len({tuple(module["arches"]) for module in modules}) == 1
    if is_single and any(tag.platform == "any" for tag in wheel_tags):
        yield Fault("any", [module["path"] for module in modules], list(systems))
    yield from _misnamed(modules)
    machines = needs.platforms(wheel_tags)
    # A requirement may bring libraries, as NVIDIA's wheels do. Without any, nothing can.
    alone = all("extra" in text.partition(";")[2] for text in wheel["requires_dist"] or ())
    for platform, floor in machines.items():
        used = [binary for binary in every if needs.runs_on(binary, platform)]
        groups = _essential(every, platform, list(machines))
        claimed = platform if floor else platform._replace(libc="")  # `linux` names no libc
        for tag in wheel_tags:
            yield from _misfits(groups, claimed, tag)
        yield from _too_new(used, platform, floor, held)
        yield from _unshipped(used, held, strict=alone and platform.libc == "glibc" and bool(floor))
        yield from _unstable(used, wheel_tags, held)


def _is_module(binary: Binary) -> bool:
    is_importable = binary["kind"] != "vendored" and binary["name"].endswith((".so", ".pyd"))
    return is_importable and any(map(_INITIALISER.match, binary["python_exports"]))


def _essential(
    every: list[Binary], platform: Platform, machines: list[Platform]
) -> list[list[Binary]]:
    """Groups of binaries, in each of which one must fit: the variants of a module or a program.

    Others may be helpers for other machines, as a debugger has, so long as some binary fits.
    """
    variants = defaultdict(list)
    for binary in every:
        # Each half of a universal2 wheel may bring libraries that the other does not need.
        is_vendored = binary["kind"] == "vendored" and (
            needs.runs_on(binary, platform) or not any(needs.runs_on(binary, m) for m in machines)
        )
        if _is_module(binary):
            variants[binary["name"].partition(".")[0]].append(binary)
        elif is_vendored or ".data/scripts/" in binary["path"]:
            variants[binary["path"]].append(binary)
    return [*variants.values()] or ([every] if every else [])


def _misfits(groups: list[list[Binary]], platform: Platform, tag: Tag) -> Iterator[Fault]:
    """A fault for each way in which groups have no binary for this platform and Python."""
    paths = defaultdict(list)
    for group in groups:
        # A wheel for several Pythons may hold a module for each.
        has_each = len({frozenset(_bound_to(binary, "pythons")) for binary in group}) > 1
        reasons = [_misfit(binary, platform, tag, has_each=has_each) for binary in group]
        if all(reasons):
            paths[reasons[0]].append(group[0]["path"])
    for (code, found, claimed), misfits in paths.items():
        yield Fault(code, misfits, [found], claimed)


def _misfit(binary: Binary, platform: Platform, tag: Tag, *, has_each: bool) -> tuple[str, ...]:
    """A fault's code, what the binary is for, and what the tag says; or () if it fits."""
    if binary["os"] != KNOWN["systems"][platform.os]:
        return "os", binary["os"], platform.os
    if platform.arch not in binary["arches"]:
        is_half = "universal" in tag.platform
        return "half" if is_half else "arch", binary["arches"][0], platform.arch
    if platform.libc and (libcs := _bound_to(binary, "libcs") - {platform.libc}):
        return "libc", libcs.pop(), platform.libc
    if not _is_module(binary):
        return ()
    if arches := _bound_to(binary, "suffixes") - {platform.arch}:
        return "suffix", arches.pop(), platform.arch
    is_threaded = tag.abi.endswith("t")
    is_for_many = tag.abi.startswith("abi3") or tag.interpreter.startswith("py")
    claimed = tag.abi if tag.abi.startswith("abi3") else tag.interpreter + "t" * is_threaded
    pythons = _bound_to(binary, "pythons") - {claimed, "" if is_threaded else "abi3"}
    return ("python", min(pythons), claimed) if pythons and not (is_for_many and has_each) else ()


def _bound_to(binary: Binary, table: str) -> set[str]:
    """What a table of binaries.toml reads from the binary's name and its libraries'."""
    return {
        found.expand(meaning)
        for pattern, meaning in KNOWN[table].items()
        for name in (binary["name"], *binary["libraries"])
        if (found := re.search(pattern, name))
    }


def _too_new(
    used: list[Binary], platform: Platform, floor: Floor, held: set[str]
) -> Iterator[Fault]:
    newer = [need for need in needs.floors(used, platform, held) if need[0] > floor]
    if floor and newer:
        # Of equal needs, glibc's own is the one that people know.
        needed, _, symbols = max(newer, key=lambda n: (n[0], n[2].startswith("GLIBC_"), n[2]))
        paths = sorted({path for version, path, _ in newer if version == needed})
        found, claimed = (needs.floor_text(platform.system, f) for f in (needed, floor))
        is_own = re.fullmatch(r"(GLIBC_\d.*)?", symbols)
        yield Fault("floor" if is_own else "symbols", paths, [found], claimed, symbols)


def _misnamed(modules: list[Binary]) -> Iterator[Fault]:
    """Python calls the function that is named after the file, or after a package's folder."""
    pairs = []
    for module in modules:
        stem = module["path"].replace("/__init__.", ".").rpartition("/")[2].partition(".")[0]
        offered = [name for name in module["python_exports"] if _INITIALISER.match(name)]
        is_tagged = bool(_bound_to(module | {"libraries": []}, "pythons"))
        if is_tagged and stem.isascii() and not any(name.endswith(f"_{stem}") for name in offered):
            pairs.append((module["path"], offered[0]))
    yield from _gathered("initialiser", pairs)


def _unshipped(used: list[Binary], held: set[str], *, strict: bool) -> Iterator[Fault]:
    """If `strict`, a module may need no library but those that manylinux allows."""
    pairs = [
        (binary["path"], library)
        for binary in used
        for library in needs.outside(binary, held)
        if re.search(KNOWN["libraries"]["private"], library)
        or (strict and _is_module(binary) and library not in policies.allowed_libraries())
    ]
    yield from _gathered("library", pairs)


def _unstable(used: list[Binary], wheel_tags: list[Tag], held: set[str]) -> Iterator[Fault]:
    pythons = [tags.named_python(t.interpreter, t.abi) for t in wheel_tags if "abi3" in t.abi]
    if not (oldest := min(filter(None, pythons), default=None)):
        return
    stable = policies.stable_abi()
    own = {symbol for binary in used for symbol in binary["python_exports"]}
    pairs = []
    for module in filter(_is_module, used):
        # A symbol that is in no stable ABI may be that of a library from another wheel.
        unknown = (0, 0) if module["os"] != "windows" and needs.outside(module, held) else (99, 0)
        pairs += [
            (module["path"], symbol)
            for symbol in module["python_imports"]
            if symbol not in own and stable.get(symbol, unknown) > oldest.version
        ]
    yield from _gathered("abi3", pairs, "{}.{}".format(*oldest.version))


def _gathered(code: str, pairs: list[tuple[str, str]], claimed: str = "") -> Iterator[Fault]:
    """One fault for all the pairs of a path and what was found in it."""
    if pairs:
        paths, found = (sorted(set(column)) for column in zip(*pairs, strict=True))
        yield Fault(code, paths, found, claimed)
