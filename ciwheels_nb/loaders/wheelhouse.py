"""Wheels that are built and not yet published: files, and the artifact zips that hold them."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from email.parser import HeaderParser
from pathlib import PurePosixPath
from typing import IO, Any

from ..domain import limits, words
from ..domain.errors import CiwheelsError
from ..domain.tables import Tables
from .source import DAMAGE, HEAD_BYTES, Source, decode

_SDIST = re.compile(r"[\w.-]+-\d[\w.!+]*\.tar\.gz")


def recognises(source: Source) -> bool:
    if is_distribution(source.place.name):
        return True
    if not source.head.startswith("PK"):
        return False
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            return any(is_distribution(PurePosixPath(n).name) for n in archive.namelist())
    except DAMAGE:
        return False


def read_all(sources: Iterable[Source]) -> Tables:
    from ..domain.wheels import wheel_rows

    files: list[dict[str, Any]] = []
    for source in sources:
        try:
            files += _files(source)
        except CiwheelsError:
            raise
        except DAMAGE as error:
            cause = words.shorten(str(error), 120).rstrip(".")
            raise source.error(f"it cannot be read: {cause}. Download or build it again.") from None
    return wheel_rows(file | {"stage": "built", "host": "local"} for file in files)


def _files(source: Source) -> Iterator[dict[str, Any]]:
    path = source.path.absolute() if source.path else None
    with source.open() as stream:
        if is_distribution(name := source.place.name):
            where = {"location": path.parent.as_posix(), "url": str(path)} if path else {}
            yield _file(name, source.size, stream) | where
            return
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            unpacked = sum(member.file_size for member in members)
            if unpacked > limits.UNPACKED_BYTES or len(members) > limits.ARCHIVE_MEMBERS:
                raise ValueError("it unpacks to more than the limit for an artifact")
            for member in members:
                inner = PurePosixPath(member.filename)
                if is_distribution(inner.name):
                    with archive.open(member) as packed:
                        yield _file(inner.name, member.file_size, packed) | {
                            "location": (PurePosixPath(path or name) / inner.parent).as_posix(),
                            "url": path and f"{path}!/{member.filename}",
                        }


def _file(name: str, size: int, stream: IO[bytes]) -> dict[str, Any]:
    requires = _requires_python(stream) if name.endswith(".whl") else None
    return {"filename": name, "bytes": size, "yanked": False, "requires_python": requires}


def _requires_python(stream: IO[bytes]) -> str | None:
    with zipfile.ZipFile(stream) as wheel:
        for name in wheel.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                with wheel.open(name) as metadata:
                    # Room for a License field that quotes every bundled library's licence.
                    headers = HeaderParser().parsestr(decode(metadata.read(16 * HEAD_BYTES)))
                return " ".join(headers.get("Requires-Python", "").split()) or None
    return None


def is_distribution(name: str) -> bool:
    """macOS adds a `._` twin to each file that it zips."""
    return not name.startswith("._") and (name.endswith(".whl") or bool(_SDIST.fullmatch(name)))
