"""Zips and gzipped files, as the files that they hold. Nothing is unpacked until it is read."""

import gzip
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from ..domain import limits, words
from . import files, snapshot, wheelhouse
from .source import Packed, Source, decode

_GZIP, _ZIP = decode(b"\x1f\x8b\x08"), "PK\x03\x04"
_LEVELS = 3  # such as a zip of artifacts' zips of gzipped logs; a zip can even hold itself


def unpack(source: Source, opened: ExitStack) -> list[Source]:
    """The files in it, which can be read until `opened` closes. Any other file gives itself."""
    found, waiting, count, size = [], [(source, 0)], 0, 0
    while waiting:
        outer, level = waiting.pop()
        start = "" if level == _LEVELS or _is_read_whole(outer) else outer.head
        if start.startswith(_GZIP):
            waiting.append((_gunzipped(outer), level + 1))
        elif start.startswith(_ZIP):
            archive = _zip(outer, opened)
            count += len(archive.infolist())
            size += sum(member.file_size for member in archive.infolist())
            _refuse_if_huge(source, count, size)
            waiting += [(member, level + 1) for member in _members(outer, archive)]
            # A wheel is later opened through its zip, so its loader is given the zip.
            found += [outer] if wheelhouse.recognises(outer) else []
        else:
            found.append(outer)
    return found


def _is_read_whole(source: Source) -> bool:
    return wheelhouse.is_distribution(source.place.name) or snapshot.recognises(source)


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
        *folders, name = member.filename.replace("\\", "/").split("/")  # as PowerShell 5 zips
        skipped = any(f.startswith(".") and f not in (".", ".github") for f in (*folders, name))
        if name and not skipped and not wheelhouse.is_distribution(name):
            path = PurePosixPath(*folders, name)
            packed = Packed(source.place / path, member.file_size, partial(archive.open, member))
            yield Source(f"{source.name}/{files.shown(path)}", packed)


def _refuse_if_huge(source: Source, count: int, size: int) -> None:
    """zipfile never unpacks more than the directory states, so the directory is enough."""
    if size > limits.UNPACKED_BYTES:
        most = words.size(limits.UNPACKED_BYTES)
        raise source.error(
            f"it unpacks to {words.size(size)}, over the limit of {most}. Load a smaller part."
        )
    if count > limits.ARCHIVE_MEMBERS:
        raise source.error(
            f"it holds {count:,} files, over the limit of {limits.ARCHIVE_MEMBERS:,}. "
            "Load a smaller part."
        )
