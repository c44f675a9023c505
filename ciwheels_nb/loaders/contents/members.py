"""The rows of `members` and `gpu_code` for one open wheel."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZipInfo

from ...domain import knowledge, words
from . import binary, sections
from .binary import Row
from .image import MalformedError, inflate

NOT_READ = "Only the list of members was read, so GPU code, debug data and symbols are unknown."
QUIET_BYTES = 50 * 10**6  # a local wheel this small is read before a progress bar could load
HEADER_BYTES = 1024  # enough for the name and fields that come before a member's data
PROGRAM_BYTES = 4096  # no smaller file without a suffix is a program

_KINDS = {kind: re.compile(text) for kind, text in knowledge.read("contents")["kinds"].items()}
_TEST_FOLDER = re.compile(r"(.*?/)??test/")
_NO_SUFFIX = re.compile(r"(.*/)?[^./]+(\.\d+)*")
# A file that is named like a library may be WebAssembly, an archive, a linker script or a link
# that was flattened to text.
_NOT_NATIVE = re.compile(rb"\0asm|!<arch>|[ -~\s]+\Z")


def describe(wheel: IO[bytes], infos: list[ZipInfo], name: str, *, binaries: bool) -> Row:
    """The wheel's `members`, `gpu_code` and `problems`. Only its binaries are inflated."""
    members = [
        {
            "path": info.filename,
            "kind": kind,
            "bytes": info.file_size,
            "download_bytes": info.compress_size,
            "crc": info.CRC,
        }
        for info, kind in zip(infos, _kinds(infos), strict=True)
    ]
    contents: Row = {"members": members, "gpu_code": [], "problems": []}
    wanted = {info: row for info, row in zip(infos, members, strict=True) if _may_be_binary(row)}
    if wanted and not binaries:
        return contents | {"problems": [NOT_READ]}
    if plan := getattr(wheel, "plan", None):
        plan((info.header_offset, info.compress_size + HEADER_BYTES) for info in wanted)
    total = sum(info.compress_size for info in wanted)
    with _progress(name, total, quiet=not plan and total < QUIET_BYTES) as advance:
        for info, member in wanted.items():
            try:
                contents["gpu_code"] += _look_inside(wheel, info, member, advance)
            except MalformedError as error:
                contents["problems"].append(f"{info.filename} was not read: {error}.")
    return contents


def _kinds(infos: list[ZipInfo]) -> list[str]:
    kinds = [
        next((kind for kind, pattern in _KINDS.items() if pattern.search(info.filename)), "data")
        for info in infos
    ]
    # A folder named `test` may be public, as Django's is. It counts only if it holds tests.
    test_folders = tuple(
        {
            folder[0]
            for info, kind in zip(infos, kinds, strict=True)
            if kind == "tests" and (folder := _TEST_FOLDER.match(info.filename))
        }
    )
    return [
        "tests" if info.filename.startswith(test_folders) else kind
        for info, kind in zip(infos, kinds, strict=True)
    ]


def _may_be_binary(member: Row) -> bool:
    path = member["path"]
    return member["kind"] not in ("metadata", "debug") and bool(
        _KINDS["library"].search(path)
        or path.endswith((".cubin", ".fatbin", ".node"))
        or (member["bytes"] >= PROGRAM_BYTES and _NO_SUFFIX.fullmatch(path))
    )


def _look_inside(
    wheel: IO[bytes], info: ZipInfo, member: Row, advance: Callable[[int], object]
) -> list[Row]:
    """Fill in the columns of `member` that only a binary has, and give its rows of `gpu_code`."""
    with inflate(wheel, info, advance) as image:
        head = image.read(0, min(image.size, 256))
        if binary_format := sections.format_of(head):
            columns, code = binary.describe(image, binary_format)
            member |= columns
            if member["kind"] == "data":
                member["kind"] = "library"
            return [row | {"path": info.filename} for row in code]
    if member["kind"] in ("data", "tests") or _NOT_NATIVE.match(head):
        return []
    raise MalformedError("it is not ELF, Mach-O or PE")


@contextmanager
def _progress(name: str, total: int, *, quiet: bool) -> Iterator[Callable[[int], object]]:
    if quiet:
        yield lambda _: None
        return
    from ..http import progress

    with progress(words.shorten(name, 40), total, "B") as bar:
        yield bar.update
