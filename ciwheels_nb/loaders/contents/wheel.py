"""From rows of `wheels` to the tables of their contents, through the cache."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from zipfile import ZipInfo

import polars as pl

from ...domain.errors import CiwheelsError
from ...domain.masking import MASK, unmasked
from ...domain.tables import Tables
from .. import cache
from . import archive, members
from .binary import Row
from .members import Depth

READER = 4  # part of the cache key: raise it when the same wheel gives other rows
WORKERS = 8


def read(wheels: pl.DataFrame, *, binaries: bool | None = True, verify: bool = False) -> Tables:
    """`inspected`, `members` and `gpu_code`, and these `wheels` rows with hash and size filled in.

    A row's `url` is http(s), a path, or "ARTIFACT.zip!/NAME.whl". With `binaries=False` only each
    wheel's directory is read. With None, binaries are read if that needs no further download.
    With `verify`, every member is held to RECORD, and one that cannot be read is an error.
    """
    given = wheels.to_dicts()
    depth = Depth.VERIFIED if verify else None if binaries is None else Depth(binaries)
    contents = partial(_contents, depth=depth)
    found: Iterable[Row] = map(contents, given)
    if len(given) > 1:
        from ..http import in_parallel  # its imports take longer than most wheels do

        found = in_parallel(contents, given, WORKERS)
    rows = [wheel | inside for wheel, inside in zip(given, found, strict=True)]
    distinct = {row["sha256"]: row for row in rows}
    inner = {
        table: [row | {"sha256": key} for key, wheel in distinct.items() for row in wheel[table]]
        for table in ("members", "gpu_code")
    }
    # A listing's Requires-Python is what pip goes by, so METADATA's does not replace it.
    files = [
        row | {"requires_python": wheel["requires_python"]}
        for wheel, row in zip(given, rows, strict=True)
    ]
    return Tables.of(wheels=files, inspected=distinct.values(), **inner)


def _contents(wheel: Row, depth: Depth | None) -> Row:
    """The wheel's `sha256`, `bytes`, `members`, `gpu_code` and columns of `inspected`."""
    url, name = unmasked(wheel["url"]), wheel["filename"]
    if not url or MASK in url:  # a snapshot keeps no link's signature
        raise CiwheelsError(f"{name}: its address is unknown. Load it from an index, or a file.")
    # Ranged reads cannot check a stated hash. So that one server cannot plant contents under the
    # hash of another's wheel, the host is part of the cache key.
    host = re.match(r"(?i)https?://(?:[^/]*@)?([^/]*)", url)
    prefix = f"contents {READER} {host and host[1]} "
    stated = wheel["sha256"] if host and len(wheel["sha256"] or "") == 64 else None
    if stated and (known := _cached(prefix + stated, depth)):
        return known
    try:
        with archive.opened(url, wheel["bytes"]) as file:
            size = file.seek(0, 2)
            infos = archive.directory(file, size, name)
            is_local = not hasattr(file, "plan")
            sha256 = _hash(file) if is_local else stated or _hash_of_directory(infos)
            if stated not in (None, sha256):
                raise CiwheelsError(f"{name}: its hash is not the one stated. Check its address.")
            depth = Depth(is_local) if depth is None else depth
            if known := _cached(prefix + sha256, depth):
                return known
            contents = members.describe(file, infos, name, depth)
    except OSError as error:
        raise CiwheelsError(
            f"{name}: it could not be read ({error.strerror or error}). Check the path, and that "
            "the temporary folder has room for the wheel's largest member."
        ) from None
    contents |= {"sha256": sha256, "bytes": size, "depth": depth}
    cache.write(prefix + sha256, json.dumps(contents).encode())
    return contents


def _cached(key: str, depth: Depth | None) -> Row:
    """The contents, if the cache has as much of them as is asked for."""
    contents: Row = json.loads(cache.read(key) or "{}")
    # Verifying does not stop to measure what each part of a binary costs.
    return contents if depth in (None, Depth.LISTED, contents.get("depth")) else {}


def _hash(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_of_directory(infos: list[ZipInfo]) -> str:
    listing = [(info.filename, info.file_size, info.compress_size, info.CRC) for info in infos]
    return "directory:" + hashlib.sha256(json.dumps(listing).encode()).hexdigest()
