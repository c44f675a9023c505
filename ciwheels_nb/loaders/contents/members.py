"""The rows of `members` and `gpu_code` for one open wheel."""

import mmap
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from typing import IO, Any
from zipfile import ZipInfo

from ...domain import knowledge, limits, words
from ...domain.errors import CiwheelsError
from . import binary, dist_info, linkage, sections
from .binary import Row
from .image import DamagedError, Image, MalformedError, inflate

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
_WEBASSEMBLY = re.compile(rb"\0asm")


class Depth(IntEnum):
    LISTED = 0  # the zip directory
    BINARIES = 1  # also the binaries, METADATA and WHEEL
    VERIFIED = 2  # every member


def describe(wheel: IO[bytes], infos: list[ZipInfo], name: str, depth: Depth) -> Row:
    """The wheel's `members` and `gpu_code`, and its columns of `inspected`."""
    members = {
        info: {
            "path": info.filename,
            "kind": kind,
            "bytes": info.file_size,
            "download_bytes": info.compress_size,
            "crc": info.CRC,
        }
        for info, kind in zip(infos, _kinds(infos), strict=True)
    }
    contents: Row = {"members": list(members.values()), "gpu_code": [], "problems": []}
    binaries = {info for info, member in members.items() if _may_be_binary(member)}
    if depth == Depth.LISTED:
        return contents | {"problems": [NOT_READ] if binaries else []}
    verify = depth == Depth.VERIFIED
    reading = partial(_reading, name if verify else None, contents["problems"])
    texts: dict[str, str] = {}
    recorded: dict[str, str] = {}
    for info in infos:
        if (found := dist_info.FILE.fullmatch(info.filename)) and (verify or found[1] != "RECORD"):
            with reading(members[info]), inflate(wheel, info, int, costs=False) as image:
                data = sections.table(image, 0, image.size, limits.TEXT_BYTES)
                texts[found[1]] = data.decode(errors="replace")
                recorded = dist_info.hashes(texts["RECORD"]) if found[1] == "RECORD" else recorded
    if verify:
        paths = [info.filename for info in infos]
        contents |= dist_info.disagreements(paths, recorded) | {"altered": []}

    wanted = [info for info in infos if verify or info in binaries]
    if plan := getattr(wheel, "plan", None):
        plan((info.header_offset, info.compress_size + HEADER_BYTES) for info in wanted)
    total = sum(info.compress_size for info in wanted)
    quiet = not (plan and total) and total < QUIET_BYTES
    code: dict[ZipInfo, list[Row]] = {}

    def look(info: ZipInfo, file: Any) -> None:
        is_binary, digest = info in binaries, recorded.get(info.filename)
        costs = is_binary and not verify
        with reading(members[info]), inflate(file, info, advance, costs=costs) as image:
            if digest and not dist_info.has_hash(image, digest):
                contents["altered"].append(info.filename)
            code[info] = _look_inside(image, members[info]) if is_binary else []

    with _progress(name, total, quiet=quiet) as advance, _second_thread(wheel, look) as start:
        # Inflating and hashing release the GIL, so the largest member can go beside the others.
        largest = max(wanted, key=lambda info: info.compress_size) if verify and not plan else None
        if largest:
            start(largest)
        for info in wanted:
            if info is not largest:
                look(info, wheel)
    contents["gpu_code"] = [row for info in wanted for row in code.get(info, ())]
    for paths in (contents["problems"], contents.get("altered", [])):
        paths.sort()  # whichever thread came first
    return contents | dist_info.stated(texts)


@contextmanager
def _second_thread(
    wheel: IO[bytes], work: Callable[[ZipInfo, Any], None]
) -> Iterator[Callable[[ZipInfo], None]]:
    """Gives a function that starts `work` on a member, with a view of the file to itself."""

    def mapped(info: ZipInfo) -> None:
        with mmap.mmap(wheel.fileno(), 0, access=mmap.ACCESS_READ) as file:
            work(info, file)

    started: list[Future[None]] = []
    with ThreadPoolExecutor(1) as pool:
        yield lambda info: started.append(pool.submit(mapped, info))
    for future in started:
        future.result()


@contextmanager
def _reading(verified: str | None, problems: list[str], member: Row) -> Iterator[None]:
    """A malformed member is a problem; or an error, in the wheel that is being `verified`."""
    try:
        yield
    except MalformedError as error:
        if verified and _is_fatal(member, error):
            raise CiwheelsError(
                f"{verified}: {words.shorten(member['path'], 200)} cannot be read: {error}. "
                "Build or download the wheel again."
            ) from None
        problems.append(f"{member['path']} was not read: {error}.")


def _is_fatal(member: Row, error: MalformedError) -> bool:
    """Data and tests may hold anything, so long as they come out of the zip whole."""
    if ".data/scripts/" in member["path"]:
        return not isinstance(error, sections.NoSectionsError)
    return isinstance(error, DamagedError) or member["kind"] not in ("data", "tests", "gpu")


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


def _look_inside(image: Image, member: Row) -> list[Row]:
    """Fill in the columns of `member` that only a binary has, and give its rows of `gpu_code`."""
    head = image.read(0, min(image.size, 256))
    if binary_format := sections.format_of(head):
        member.update(linkage.describe(image, binary_format))
        columns, code = binary.describe(image, binary_format)
        member |= columns
        if member["kind"] == "data":
            member["kind"] = "library"
        return [row | {"path": member["path"]} for row in code]
    excuse = _WEBASSEMBLY if member["kind"] == "extension" else _NOT_NATIVE
    if member["kind"] in ("data", "tests") or excuse.match(head):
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
