"""From rows of `wheels` to the tables of their contents, through the cache."""

import hashlib
import json
import re
from typing import Any
from zipfile import ZipInfo

import polars as pl

from ...domain.errors import CiwheelsError
from ...domain.masking import MASK, unmasked
from ...domain.tables import Tables
from .. import cache
from . import archive, members
from .binary import Row
from .members import NOT_READ

READER = 3  # part of the cache key: raise it when the same wheel gives other rows


def read(wheels: pl.DataFrame, *, binaries: bool | None = True) -> Tables:
    """`inspected`, `members` and `gpu_code`, and these `wheels` rows with hash and size filled in.

    A row's `url` is http(s), a path, or "ARTIFACT.zip!/NAME.whl". With `binaries=False` only each
    wheel's directory is read. With None, binaries are read if that needs no further download.
    """
    rows = [wheel | _contents(wheel, binaries) for wheel in wheels.to_dicts()]
    distinct = {row["sha256"]: row for row in rows}
    inner = {
        table: [row | {"sha256": key} for key, wheel in distinct.items() for row in wheel[table]]
        for table in ("members", "gpu_code")
    }
    return Tables.of(wheels=rows, inspected=distinct.values(), **inner)


def _contents(wheel: Row, binaries: bool | None) -> Row:
    """The wheel's `sha256`, `bytes`, `members`, `gpu_code` and `problems`."""
    url, name = unmasked(wheel["url"]), wheel["filename"]
    if not url or MASK in url:  # a snapshot keeps no link's signature
        raise CiwheelsError(f"{name}: its address is unknown. Load it from an index, or a file.")
    # Ranged reads cannot check a stated hash. So that one server cannot plant contents under the
    # hash of another's wheel, the host is part of the cache key.
    host = re.match(r"(?i)https?://(?:[^/]*@)?([^/]*)", url)
    prefix = f"contents {READER} {host and host[1]} "
    stated = wheel["sha256"] if host and len(wheel["sha256"] or "") == 64 else None
    if stated and (known := _cached(prefix + stated, binaries)):
        return known
    try:
        with archive.opened(url, wheel["bytes"]) as file:
            size = file.seek(0, 2)
            infos = archive.directory(file, size, name)
            is_local = not hasattr(file, "plan")
            sha256 = _hash(file) if is_local else stated or _hash_of_directory(infos)
            if stated not in (None, sha256):
                raise CiwheelsError(f"{name}: its hash is not the one stated. Check its address.")
            binaries = is_local if binaries is None else binaries
            if known := _cached(prefix + sha256, binaries):
                return known
            contents = members.describe(file, infos, name, binaries=binaries)
    except OSError as error:
        raise CiwheelsError(
            f"{name}: it could not be read ({error.strerror or error}). Check the path, and that "
            "the temporary folder has room for the wheel's largest member."
        ) from None
    contents |= {"sha256": sha256, "bytes": size}
    cache.write(prefix + sha256, json.dumps(contents).encode())
    return contents


def _cached(key: str, binaries: bool | None) -> Row:
    """The contents, if the cache has as much of them as is asked for."""
    contents: Row = json.loads(cache.read(key) or "{}")
    return {} if binaries and contents.get("problems") == [NOT_READ] else contents


def _hash(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_of_directory(infos: list[ZipInfo]) -> str:
    listing = [(info.filename, info.file_size, info.compress_size, info.CRC) for info in infos]
    return "directory:" + hashlib.sha256(json.dumps(listing).encode()).hexdigest()
