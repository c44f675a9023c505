"""The Linux distributions that a floor leaves out."""

from . import knowledge
from .tags import parse_floor
from .words import listing


def between(low: str, high: str) -> list[str]:
    """Of each family, the newest system that meets the floor `low`, but not `high`.

    >>> between("glibc 2.17", "glibc 2.39")
    ['Ubuntu 22.04', 'Debian 12', 'RHEL 9']
    """
    (libc, least), (_, needed) = parse_floor(low), parse_floor(high)
    newest = {
        family: f"{family} {release}"
        for family, releases in knowledge.read("systems").get(libc, {}).items()
        for release, version in releases.items()
        if least <= parse_floor(version)[1] < needed
    }
    return list(newest.values())


def left_out(low: str, high: str) -> str:
    """A clause that names them, or nothing.

    >>> left_out("musl 1.1", "musl 1.2")
    'Alpine 3.12 gets no wheel'
    """
    names = between(low, high)
    return f"{listing(names)} {'get' if len(names) > 1 else 'gets'} no wheel" if names else ""
