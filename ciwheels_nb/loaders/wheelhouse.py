"""Wheels that are built and not yet published: files, and the artifact zips that hold them."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.parser import HeaderParser
from pathlib import PurePosixPath
from typing import IO, Any

from ..domain.tables import Tables
from .files import is_distribution
from .packed import check_size
from .source import DAMAGE, Source, decode

_METADATA_BYTES = 1 << 20  # room for a License field that quotes every bundled library's licence


def recognises(source: Source) -> bool:
    if is_distribution(source.place.name):
        return True
    if source.head.startswith("PK"):
        with suppress(*DAMAGE), source.open() as stream, zipfile.ZipFile(stream) as archive:
            return any(map(is_distribution, archive.namelist()))
    return False


def read_all(sources: Iterable[Source]) -> Tables:
    from ..domain.wheels import wheel_rows

    return wheel_rows(file for source in sources for file in _files(source))


def _files(source: Source) -> Iterator[dict[str, Any]]:
    path, name = source.path and source.place, source.place.name
    with source.unpacking(), source.open() as stream:
        if is_distribution(name):
            where = {"location": path.parent.as_posix(), "url": str(path)} if path else {}
            yield _file(name, source.size, stream) | where
            return
        archive = zipfile.ZipFile(stream)
        check_size(source.name, archive.infolist())
        for member in archive.infolist():
            if is_distribution(member.filename):
                inner = PurePosixPath(path or name, member.filename)
                with archive.open(member) as packed:
                    yield _file(inner.name, member.file_size, packed) | {
                        "location": str(inner.parent),
                        "url": path and f"{path}!/{member.filename}",
                    }


def _file(name: str, size: int, stream: IO[bytes]) -> dict[str, Any]:
    return {
        "filename": name,
        "bytes": size,
        "stage": "built",
        "host": "local",
        "yanked": False,
        "requires_python": _requires_python(stream) if name.endswith(".whl") else None,
    }


def _requires_python(stream: IO[bytes]) -> str | None:
    wheel = zipfile.ZipFile(stream)
    for name in wheel.namelist():
        if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
            with wheel.open(name) as metadata:
                headers = HeaderParser().parsestr(decode(metadata.read(_METADATA_BYTES)))
            return " ".join(headers.get("Requires-Python", "").split()) or None
    return None
