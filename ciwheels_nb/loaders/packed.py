"""Zips and gzipped files, as the files that they hold. Nothing is unpacked until it is read."""

import gzip
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from ..domain import limits, words
from ..domain.errors import CiwheelsError
from . import files
from .source import Packed, Source, decode

_GZIP, _ZIP = decode(b"\x1f\x8b\x08"), "PK\x03\x04"
_LEVELS = 3  # such as a zip of artifacts' zips of gzipped logs; a zip can even hold itself


def check_size(name: str, members: Sequence[zipfile.ZipInfo], limit: int | None = None) -> None:
    """Refuse a zip with too many members, or that unpacks to more than `limit` bytes.

    `zipfile` never unpacks more than the directory states, so the directory is enough to tell.
    """
    size, limit = sum(member.file_size for member in members), limit or limits.UNPACKED_BYTES
    if size > limit:
        excess = f"unpacks to {words.size(size)}, over the limit of {words.size(limit)}"
    elif len(members) > limits.ARCHIVE_MEMBERS:
        excess = f"holds {len(members):,} files, over the limit of {limits.ARCHIVE_MEMBERS:,}"
    else:
        return
    raise CiwheelsError(f"{name}: it {excess}. Load a smaller one.")


def unpack(source: Source, opened: ExitStack, is_whole: Callable[[Source], bool]) -> list[Source]:
    """The files in it, which can be read until `opened` closes. Any other file gives itself.

    `is_whole` tells the zips that are a format of their own, and so stay packed.
    """
    members: list[zipfile.ZipInfo] = []  # of all its zips, which share one limit

    def inside(file: Source, levels: int) -> Iterator[Source]:
        start = file.head if levels and not is_whole(file) else ""
        if start.startswith(_GZIP):
            yield from inside(_gunzipped(file), levels - 1)
        elif start.startswith(_ZIP):
            archive = _zip(file, opened)
            members.extend(archive.infolist())
            check_size(source.name, members)
            if any(map(files.is_distribution, archive.namelist())):
                yield file  # a wheel is later opened through its zip, so its loader needs the zip
            for member in _members(file, archive):
                yield from inside(member, levels - 1)
        else:
            yield file

    return list(inside(source, _LEVELS))


def _gunzipped(source: Source) -> Source:
    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with source.open() as stream, gzip.open(stream) as inner:
            yield inner  # type: ignore[misc]

    place = source.place.with_name(source.place.name.removesuffix(".gz") or "log")
    return Source(source.name, Packed(place, None, opener))


def _zip(source: Source, opened: ExitStack) -> zipfile.ZipFile:
    with source.unpacking():
        stream = opened.enter_context(source.open())
        if isinstance(source.content, Packed):  # a zip is read out of order, which is slow there
            source.within(limits.UNPACKED_BYTES)
            copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
            stream = copy
        return zipfile.ZipFile(stream)


def _members(source: Source, archive: zipfile.ZipFile) -> Iterator[Source]:
    """Those that a search of the unpacked folder would find, apart from wheels."""
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))  # PowerShell 5 zips backslashes
        is_file = not member.filename.endswith(("/", "\\"))
        wanted = all(map(files.is_searched, path.parts)) and not files.is_distribution(path.name)
        if is_file and wanted:
            packed = Packed(source.place / path, member.file_size, partial(archive.open, member))
            yield Source(f"{source.name}/{files.shown(path)}", packed)
