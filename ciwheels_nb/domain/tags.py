"""Wheel tags read as pip reads them: which Pythons and which machines accept a wheel."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from . import knowledge
from .labels import value_label

_DATA = knowledge.read("tags")
_ALIASES = {name: tuple(glibc) for name, glibc in _DATA["manylinux"].items()}
_PREFIXES = {"cpython": "cp", "pypy": "pp", "graalpy": "graalpy"}
_VERSIONED = re.compile(r"(manylinux|musllinux|macosx|ios)_(\d{1,2})_(\d{1,2})_(\w+)")

Floor = tuple[int, ...]  # the oldest libc or system that a wheel accepts; () where it names none


class Python(NamedTuple):
    implementation: str
    version: tuple[int, int]
    free_threaded: bool = False

    @property
    def number(self) -> str:
        """As the `python` axis has it: '3.13t'."""
        return "{}.{}".format(*self.version) + self.abi_flag

    @property
    def abi_flag(self) -> str:
        return "t" if self.free_threaded else ""


class Platform(NamedTuple):
    os: str
    arch: str = ""
    libc: str = ""
    simulator: bool = False

    @property
    def system(self) -> str:
        """What its floor is a version of: 'glibc', 'macOS'."""
        return "Android API" if self.os == "android" else self.libc or self._os_name

    @property
    def label(self) -> str:
        name = "musl Linux" if self.libc == "musl" else self._os_name
        if self.simulator:
            name += " simulator"
        plain = f"{name} {self.arch}".strip()
        return str(_DATA["platforms"].get(f"{self.os} {self.arch}", plain))

    @property
    def first_python(self) -> tuple[int, ...]:
        """The oldest Python that was ever made for it, or () if there is no such bound."""
        first = _DATA["first"]
        return tuple(first.get(f"{self.os} {self.arch}") or first.get(self.os, ()))

    @property
    def _os_name(self) -> str:
        """A tag that is not understood stays as it is written."""
        return self.os if "_" in self.os else value_label("os", self.os)


def parse_python(text: str, implementation: str = "cpython") -> Python | None:
    """'3.13t', '3.9.2' or 'pypy3.11'."""
    found = re.fullmatch(r"(pypy|graalpy)? ?([23])\.(\d{1,2})(?:\.\d+)?(t?)", text.lower())
    if not found or implementation not in _PREFIXES:
        return None
    return Python(found[1] or implementation, (int(found[2]), int(found[3])), bool(found[4]))


# Each CPython with the first and the last day of its support.
LIFETIMES: dict[Python, list[date]] = {
    python: days for name, days in _DATA["pythons"].items() if (python := parse_python(name))
}


def floor_number(floor: Floor) -> int:
    """2017 for (2, 17), so that a frame can compare floors."""
    major, minor = (*floor, 0, 0)[:2]
    return 1000 * major + minor


def parse_floor(text: str) -> tuple[str, int]:
    """('glibc', 2017) for 'glibc 2.17'."""
    system, _, number = text.lower().rpartition(" ")
    return system, floor_number(tuple(map(int, number.split("."))))


def own_floor(python: Python, platform: Platform) -> Floor:
    """The oldest version of a system that this Python itself runs on, where that is known."""
    if platform.os != "macos":
        return ()
    floors = [
        tuple(floor)
        for name, floor in _DATA["oldest_macos"].items()
        if python.version >= tuple(map(int, name.split(".")))
    ]
    return max(floors, default=())


@cache
def named_python(interpreter: str, abi: str) -> Python | None:
    """The Python that a tag names: for abi3 the oldest, and for py3 none."""
    found = re.fullmatch(r"(cp|pp|graalpy)([23])(\d{1,2})", interpreter)
    # Until 7.3, PyPy put its own version where Python's belongs: pp370 is no Python 3.70.
    if not found or (found[1] == "pp" and not re.match(rf"pypy{found[2]}{found[3]}_|none", abi)):
        return None
    implementation = next(name for name, prefix in _PREFIXES.items() if prefix == found[1])
    threaded = implementation == "cpython" and abi.endswith("t")
    return Python(implementation, (int(found[2]), int(found[3])), threaded)


@cache
def python_rank(python: Python, interpreter: str, abi: str) -> int | None:
    """How much `python` prefers this pair of tags: 0 is best, and None is a refusal."""
    if python.implementation != "cpython" and abi.startswith(python.implementation):
        return 0 if named_python(interpreter, abi) == python else None
    return _python_ranks(python).get((interpreter, abi))


@cache
def _python_ranks(python: Python) -> dict[tuple[str, str], int]:
    short = _PREFIXES[python.implementation] + "{}{}".format(*python.version)
    if python.implementation == "cpython":
        flags = [""] if python.version >= (3, 8) else ["m", "mu"]
        abis = [short + python.abi_flag + flag for flag in flags]
        own = tags.cpython_tags(python.version, abis, ["any"])
    else:
        own = tags.generic_tags(short, ["none"], ["any"])
    pairs = [
        (t.interpreter, t.abi) for t in (*own, *tags.compatible_tags(python.version, None, []))
    ]
    return {pair: rank for rank, pair in enumerate(dict.fromkeys(pairs), 1)}


@cache
def allows(requires_python: str | None, version: tuple[int, ...]) -> bool:
    """Whether Requires-Python admits a version. Without a patch number it is the latest patch."""
    try:
        return ".".join(map(str, (*version, 99)[:3])) in SpecifierSet(requires_python or "")
    except InvalidSpecifier:
        return True  # pip ignores one that it cannot read


@cache
def machines(tag: str) -> dict[Platform, Floor]:
    """The platforms that accept a platform tag, each with the oldest version that does.

    >>> [(p.label, floor) for p, floor in machines("macosx_10_9_universal2").items()]
    [('Apple silicon', (11, 0)), ('Intel macOS', (10, 9))]
    """
    tag = _unaliased(tag)
    head, _, rest = tag.partition("_")
    if found := _VERSIONED.fullmatch(tag):
        floor, arch = (int(found[2]), int(found[3])), found[4]
        if head == "macosx":
            return _macs(tag, floor)
        if head == "ios":
            cpu, _, sdk = arch.partition("_iphone")
            return {Platform("ios", _arch(cpu), simulator=sdk == "simulator"): floor}
        return {Platform("linux", arch, "glibc" if head == "manylinux" else "musl"): floor}
    if found := re.fullmatch(r"android_(\d{1,2})_(\w+)", tag):
        return {Platform("android", _arch(found[2])): (int(found[1]),)}
    if head in ("win", "win32"):
        return {Platform("windows", _arch(rest or "x86")): ()}
    if head == "linux":  # not repaired by auditwheel, so the tag does not say which glibc it needs
        return {Platform("linux", rest, "glibc"): ()}
    if rest.endswith("wasm32") and head != "wasi":
        return {Platform("pyodide", "wasm32"): ()}
    malformed = head.startswith(("manylinux", "musllinux", "macosx"))
    return {} if malformed else {Platform(tag): ()}


def _macs(tag: str, floor: tuple[int, int]) -> dict[Platform, Floor]:
    """No Mac accepts macosx_14_0_aarch64 or macosx_11_3_arm64, though indexes hold them."""
    # Apple silicon began with macOS 11.0, which older tools report as 10.16.
    oldest = {"arm64": max(floor, (11, 0)), "x86_64": (11, 0) if floor == (10, 16) else floor}
    return {
        Platform("macos", _arch(arch)): version
        for arch, version in oldest.items()
        if tag in tags.mac_platforms(version, arch)
    }


def platform_tags(machine: str) -> list[str]:
    """The platform tags that a machine accepts, best first, given the newest of them."""
    machine = _unaliased(re.sub(r"[-.]", "_", machine.lower()))
    if found := re.fullmatch(r"android_(\d{1,2})_(\w+)", machine):
        return list(tags.android_platforms(int(found[1]), found[2]))
    if not (found := _VERSIONED.fullmatch(machine)):
        return [machine] if re.fullmatch(r"win32|(?!many|musl|macos)[a-z]+_\w+", machine) else []
    version, arch = (int(found[2]), int(found[3])), found[4]
    if found[1] == "macosx":
        return list(tags.mac_platforms(version, arch.replace("aarch64", "arm64")))
    if found[1] == "ios":
        return list(tags.ios_platforms(version, arch))
    return [*_linux_tags(found[1], version, arch), f"linux_{arch}"]


def _linux_tags(family: str, version: tuple[int, int], arch: str) -> Iterator[str]:
    """packaging lists these only for the machine that it runs on."""
    for minor in range(version[1], -1, -1):
        yield f"{family}_{version[0]}_{minor}_{arch}"
        if family == "manylinux":
            yield from (f"{a}_{arch}" for a, v in _ALIASES.items() if v == (version[0], minor))


def _unaliased(tag: str) -> str:
    """manylinux2014_x86_64 in PEP 600's spelling: manylinux_2_17_x86_64."""
    head, _, arch = tag.partition("_")
    return "manylinux_{}_{}_{}".format(*_ALIASES[head], arch) if head in _ALIASES else tag


def _arch(spelling: str) -> str:
    return str(_DATA["arches"].get(spelling, spelling))
