"""What manylinux tags and the stable ABI allow, from auditwheel's and abi3info's data."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from .tags import Floor


def glibc_for(symbol_version: str, arch: str) -> Floor:
    """The glibc of the oldest manylinux that has this version of a system library's symbols.

    >>> glibc_for("GLIBC_2.34", "x86_64"), glibc_for("GLIBCXX_3.4.22", "x86_64")
    ((2, 34), (2, 24))
    """
    if found := re.match(r"GLIBC_(\d{1,3})\.(\d{1,3})", symbol_version):
        return int(found[1]), int(found[2])
    family, _, version = symbol_version.partition("_")
    newest: Floor = ()
    for floor, allowed in _manylinux():
        versions = allowed.get(arch, {}).get(family, [])
        if version in versions:
            return floor
        newest = floor if versions else newest
    # A number that no policy has yet takes at least the newest of them.
    return newest if version[:1].isdigit() else ()


@cache
def _manylinux() -> list[tuple[Floor, dict[str, dict[str, list[str]]]]]:
    """Oldest first."""
    return sorted(
        (tuple(map(int, policy["name"].split("_")[1:])), policy["symbol_versions"])
        for policy in _policies()
    )


@cache
def allowed_libraries() -> set[str]:
    """Those that manylinux may expect of a system, and NVIDIA's driver, which no wheel holds."""
    return {"libcuda.so.1"}.union(*(policy["lib_whitelist"] for policy in _policies()))


@cache
def _policies() -> Any:
    """The file is found by its path, since `auditwheel.policy` is slow to import."""
    return json.loads((files("auditwheel") / "policy/manylinux-policy.json").read_bytes())


@cache
def stable_abi() -> dict[str, tuple[int, int]]:
    """Each symbol of the stable ABI, with the Python that added it."""
    import abi3info

    return {
        symbol.name: (member.added.major, member.added.minor)
        for members in (abi3info.FUNCTIONS, abi3info.DATAS)
        for symbol, member in members.items()
    }
