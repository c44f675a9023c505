"""From rows of `wheels` to the tables of their contents."""

import hashlib
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import polars as pl

from ...domain import words
from ...domain.errors import CiwheelsError
from ...domain.masking import MASK, unmasked
from ...domain.tables import Tables
from .. import cache
from . import binary, kinds, sections
from .archive import directory, is_remote, opened
from .binary import Row
from .image import MalformedError, inflated

READER = 2  # part of the cache key: raise it when the same wheel gives other rows
QUIET_BYTES = 50 * 10**6  # a local wheel this small is read before a progress bar could load
HEADER_BYTES = 1024  # enough for the name and fields that come before a member's data
NOT_READ = "Only the list of members was read, so GPU code, debug data and symbols are unknown."

Contents = dict[str, Any]  # `members` by column, the rows of `gpu_code`, and `problems`


def read(wheels: pl.DataFrame, *, binaries: bool | None = True) -> Tables:
    """`inspected`, `members` and `gpu_code`, and these `wheels` rows with hash and size filled in.

    A row's `url` is http(s), a path, or "ARTIFACT.zip!/NAME.whl". With `binaries=False` only each
    wheel's directory is read; with None, so are the binaries that need no further download.
    """
    rows = wheels.to_dicts()
    found: dict[str, Tables] = {}
    for row in rows:
        row["sha256"], row["bytes"], contents = _read_one(row, binaries)
        key = {"sha256": row["sha256"]}
        members = pl.DataFrame(contents["members"]).with_columns(sha256=pl.lit(row["sha256"]))
        found[row["sha256"]] = Tables.of(
            inspected=[row | {"problems": contents["problems"]}],
            members=members,
            gpu_code=[code | key for code in contents["gpu_code"]],
        )
    parts = [Tables.of(), *found.values()]
    names = ("inspected", "members", "gpu_code")
    return Tables.of(wheels=rows, **{n: pl.concat(getattr(p, n) for p in parts) for n in names})


def _read_one(row: Row, binaries: bool | None) -> tuple[str, int, Contents]:
    url, name = unmasked(row["url"]), row["filename"]
    if not url or MASK in url:  # a snapshot keeps no link's signature
        raise CiwheelsError(f"{name}: its address is unknown. Load it from an index, or a file.")
    # Ranged reads cannot check a stated hash, so it is believed only of the wheel's own host.
    host = url.partition("//")[2].partition("/")[0].rpartition("@")[2] if is_remote(url) else ""
    stated = row["sha256"] if host and re.fullmatch(r"[0-9a-f]{64}", row["sha256"] or "") else None
    if stated and (known := _recall(host, stated, binaries)):
        return stated, known[0], known[1]
    try:
        with opened(url, row["bytes"]) as file:
            size = file.seek(0, 2)
            infos = directory(file, size, name)
            at_hand = not hasattr(file, "plan")
            sha256 = _hash(file) if at_hand else stated or _outline(infos)
            if stated not in (None, sha256):
                raise CiwheelsError(f"{name}: its hash is not the one stated. Check its address.")
            binaries = at_hand if binaries is None else binaries
            if known := _recall(host, sha256, binaries):
                return sha256, size, known[1]
            contents = _contents(file, infos, name, binaries)
    except OSError as error:
        raise CiwheelsError(
            f"{name}: it could not be read ({error.strerror or error}). Check the path, and that "
            "the temporary folder has room for the wheel's largest member."
        ) from None
    cache.write(_key(host, sha256), json.dumps([size, contents]).encode())
    return sha256, size, contents


def _key(host: str, sha256: str) -> str:
    return f"contents {READER} {host} {sha256}"


def _recall(host: str, sha256: str, binaries: bool | None) -> tuple[int, Contents] | None:
    """The wheel's size and contents, if the cache has as much of them as is asked for."""
    if not (kept := cache.read(_key(host, sha256))):
        return None
    size, contents = json.loads(kept)
    return None if binaries and contents["problems"] == [NOT_READ] else (size, contents)


def _hash(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _outline(infos: list[zipfile.ZipInfo]) -> str:
    listing = [(i.filename, i.file_size, i.compress_size, i.CRC) for i in infos]
    return "directory:" + hashlib.sha256(json.dumps(listing).encode()).hexdigest()


@contextmanager
def _progress(name: str, total: int, *, quiet: bool) -> Iterator[Callable[[int], object]]:
    if quiet:
        yield lambda _: None
        return
    from ..http import progress

    with progress(words.shorten(name, 40), total, "B") as bar:
        yield bar.update


def _contents(file: IO[bytes], infos: list[zipfile.ZipInfo], name: str, binaries: bool) -> Contents:
    members: dict[str, list[Any]] = defaultdict(lambda: [None] * len(infos))
    members["path"] = [info.filename for info in infos]
    members["bytes"] = [info.file_size for info in infos]
    members["download_bytes"] = [info.compress_size for info in infos]
    members["crc"] = [info.CRC for info in infos]
    kind = members["kind"] = kinds.kinds(members["path"])
    wanted = {
        n: i for n, i in enumerate(infos) if kinds.may_be_binary(i.filename, kind[n], i.file_size)
    }
    contents: Contents = {"members": members, "gpu_code": [], "problems": []}
    if wanted and not binaries:
        return contents | {"problems": [NOT_READ]}
    if plan := getattr(file, "plan", None):
        plan((info.header_offset, info.compress_size + HEADER_BYTES) for info in wanted.values())
    total = sum(info.compress_size for info in wanted.values())
    with _progress(name, total, quiet=not plan and total < QUIET_BYTES) as advance:
        for n, info in wanted.items():
            try:
                columns, code = _look_inside(file, info, kind[n], advance)
            except MalformedError as error:
                contents["problems"].append(f"{info.filename} was not read: {error}.")
                continue
            contents["gpu_code"] += [row | {"path": info.filename} for row in code]
            for column, value in columns.items():
                members[column][n] = value
    return contents


def _look_inside(
    file: IO[bytes], info: zipfile.ZipInfo, kind: str, advance: Callable[[int], object]
) -> tuple[Row, list[Row]]:
    def is_binary(head: bytes) -> bool:
        # A library's name may also be on WebAssembly, a linker script or a flattened link.
        other = kind in ("data", "tests") or re.match(rb"\0asm|!<arch>|[ -~\s]+\Z", head[:256])
        if not sections.format_of(head) and not other:
            raise MalformedError("it is not ELF, Mach-O or PE")
        return bool(sections.format_of(head))

    with inflated(file, info, is_binary, advance) as image:
        if image is None:
            return {}, []
        columns, code = binary.describe(image)
    return columns | {"kind": "library" if kind == "data" else kind}, code
