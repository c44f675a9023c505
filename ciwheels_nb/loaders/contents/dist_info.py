"""What a wheel says of itself, in METADATA, WHEEL and RECORD."""

import base64
import csv
import hashlib
import re
from collections import Counter
from email.parser import HeaderParser

from .binary import Row
from .image import Image, MalformedError

FILE = re.compile(r"[^/]+\.dist-info/(METADATA|WHEEL|RECORD)")
_UNLISTED = re.compile(r"[^/]+\.dist-info/RECORD(\.jws|\.p7s)?")  # nothing can hold their hashes
# The wheel specification asks for sha256 or better.
_ALGORITHMS = re.compile(r"sha(256|384|512)|sha3_(256|384|512)|blake2[bs]")


def stated(texts: dict[str, str]) -> Row:
    """Columns of `inspected`, from each file's text by its name."""
    metadata, wheel = (HeaderParser().parsestr(texts.get(n, "")) for n in ("METADATA", "WHEEL"))
    return {
        "stated_name": metadata["Name"],
        "stated_version": metadata["Version"],
        "stated_tags": [tag.strip() for tag in wheel.get_all("Tag", [])],
        "requires_python": metadata["Requires-Python"],
        "requires_dist": metadata.get_all("Requires-Dist", []),
    }


def hashes(record: str) -> dict[str, str]:
    """Each path in RECORD, with its hash as "sha256=…", or "" if it states none."""
    try:
        rows = [[*row, ""] for row in csv.reader(record.splitlines()) if row]
    except csv.Error:
        raise MalformedError("it is not CSV") from None
    return {path.replace("\\", "/"): digest for path, digest, *_ in rows if path[-1:] != "/"}


def has_hash(image: Image, recorded: str) -> bool:
    algorithm, _, expected = recorded.partition("=")
    if not _ALGORITHMS.fullmatch(algorithm):
        return False
    image.file.seek(0)
    digest = hashlib.file_digest(image.file, algorithm).digest()  # type: ignore[call-overload]
    return base64.urlsafe_b64encode(digest).decode().rstrip("=") == expected.rstrip("=")


def disagreements(paths: list[str], recorded: dict[str, str]) -> Row:
    """Columns of `inspected`."""
    return {
        "unrecorded": [p for p in paths if p not in recorded and not _UNLISTED.fullmatch(p)],
        "absent": sorted(recorded.keys() - paths),
        "repeated": [path for path, count in Counter(paths).items() if count > 1],
    }
