"""A file or a paste, before anyone knows what it holds."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from lzma import LZMAError
from pathlib import Path, PurePath
from typing import IO, Any, BinaryIO

import webencodings

from ..domain import limits, words
from ..domain.errors import CiwheelsError

HEAD_BYTES = 1 << 16
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z"
# What starts a line of GitHub's logs: gh's job and step; a byte order mark, which PowerShell may
# garble; and the time.
PREFIX = rf"(?:(?:[^\t\n]{{1,400}}+\t[^\t\n]{{0,400}}+\t)??[^\x00-\x7f]{{0,3}}\[?{STAMP}\]? ?+)"
CODE_PAGE = (
    "its encoding is a Windows code page (such as 437, 1252 or GBK), not UTF-8. "
    "Save it again as UTF-8; in PowerShell, first run "
    "`[Console]::OutputEncoding = [Text.Encoding]::UTF8`."
)
# What a damaged, encrypted or oddly packed zip or gzip file raises.
DAMAGE = (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError, ValueError)

# `curl -i` prints headers above a server's answer. A compiler's `<stdin>:1:` is not a tag.
_FORMAT = re.compile(
    r"\s*+(?:HTTP/[\d.]+ \d{3}.*\n(?:[\w-]+:.*\n)*+\s*+)*+"
    r"(?:(?P<HTML>(?i:<!doctype html|<html|<!--))|(?P<XML><[!?]|<[A-Za-z][^<>]*>(?![:(]))"
    r"|(?P<MHTML>(?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*+)*?Content-Type: multipart/related)"
    r'|(?P<JSON>(?:\[\s*)?\{\s*")|(?P<RTF>\{\\rtf)|(?P<PDF>%PDF-))'
)


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, or what a byte order mark says."""
    text: str = webencodings.decode(data, webencodings.UTF8, errors)[0]
    return text


def piped(name: str, stream: BinaryIO) -> "Source":
    """A pipe can be read only once, so it is held in memory; and it may never end."""
    held = io.BytesIO()
    while held.tell() <= limits.LOG_BYTES and (chunk := stream.read(1 << 20)):
        held.write(chunk)
    source = Source(name, held.getvalue())
    source.within(limits.LOG_BYTES)
    return source


def utc(value: Any) -> datetime | None:
    """An ISO 8601 time, which is in UTC unless it says otherwise; None for anything else."""
    try:
        time = datetime.fromisoformat(value)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        return None


@dataclass(frozen=True)
class Packed:
    """A file inside a zip or a gzip file."""

    place: PurePath
    size: int | None  # gzip does not reliably state it
    open: Callable[[], AbstractContextManager[IO[bytes]]] = field(compare=False)


@dataclass(frozen=True)
class Source:
    name: str  # for messages and the report
    content: Path | bytes | Packed

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @cached_property
    def place(self) -> PurePath:
        """Where it is, as if each zip were a folder. A paste has a folder to itself."""
        if isinstance(self.content, bytes):
            return PurePath(str(zlib.crc32(self.content)), PurePath(self.name).name)
        return self.content.absolute() if isinstance(self.content, Path) else self.content.place

    @cached_property
    def size(self) -> int:
        if isinstance(self.content, bytes):
            return len(self.content)
        if isinstance(self.content, Path):
            return self.content.stat().st_size
        if self.content.size is not None:
            return self.content.size
        with self.open() as stream:
            return stream.seek(limits.LOG_BYTES + 1)  # stops at the end, if that comes first

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if isinstance(self.content, Packed):
            with self.unpacking(), self.content.open() as stream:
                yield stream
        else:
            content = self.content
            with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
                yield stream

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        """Turn the many faults of a damaged zip or gzip file into one error."""
        try:
            yield
        except CiwheelsError:
            raise
        except DAMAGE as error:
            cause = words.shorten(str(error), 120).rstrip(".")
            raise self.error(
                f"it cannot be unpacked: {cause}. Download it again, or make it again."
            ) from None

    @cached_property
    def head(self) -> str:
        """Enough of the start to tell what it is."""
        with self.open() as stream:
            return decode(stream.read(HEAD_BYTES))

    @cached_property
    def format(self) -> str | None:
        """HTML, JSON or the like. Such a file may quote a log or a page, but is neither."""
        found = _FORMAT.match(self.head)
        return found.lastgroup if found else None

    def text(self, limit: int | None = None) -> str:
        self.within(limit or limits.TEXT_BYTES)
        with self.open() as stream:
            data = stream.read()
        try:  # an index page may be in any encoding, since the names of its files are ASCII
            return decode(data, "replace" if self.format in ("HTML", "XML") else "strict")
        except UnicodeError:
            raise self.error(CODE_PAGE) from None

    def within(self, limit: int) -> None:
        if self.size > limit:
            raise self.error(f"it is over the limit of {words.size(limit)}. Load a smaller part.")

    def error(self, cause_and_next_step: str) -> CiwheelsError:
        return CiwheelsError(f"{self.name}: {cause_and_next_step}")
