"""Open a wheel wherever it is, and list its files."""

import re
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import IO

from ...domain import limits
from ...domain.errors import CiwheelsError
from ..packed import check_size
from ..source import DAMAGE, Source

ARTIFACT = re.compile(r"(?i)https?://\S+/artifacts/\d+(/zip)?/?(?=$|!/)")
_DOWNLOADING = threading.Lock()  # so that the wheels of one artifact share its download


def is_remote(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


@lru_cache(4)
def artifact_at(url: str) -> Source:
    """The downloaded zip. Its temporary file lasts only while this cache holds it."""
    from ..github import download_artifact

    return download_artifact(url)


@contextmanager
def opened(url: str, size: int | None) -> Iterator[IO[bytes]]:
    if found := ARTIFACT.match(url):
        with _DOWNLOADING:
            download = artifact_at(found[0])
        url = f"{download.path}{url[found.end() :]}"
    outer, is_inside, member = url.rpartition("!/")
    with ExitStack() as stack:
        if is_remote(url):
            from .remote import open_url

            yield open_url(url, size, stack)
        elif not is_inside or Path(url).exists():
            yield stack.enter_context(Path(url).open("rb"))
        else:  # a zip is read out of order, which is slow inside another zip
            copy = stack.enter_context(tempfile.TemporaryFile())
            with Source(url, Path(outer)).unpacking(), zipfile.ZipFile(outer) as artifact:
                check_size(url, artifact.infolist())
                if member in artifact.namelist():  # else the empty copy is refused as damaged
                    shutil.copyfileobj(artifact.open(member), copy)
            yield copy


def directory(file: IO[bytes], size: int, name: str) -> list[zipfile.ZipInfo]:
    """The wheel's files, in the order in which they lie in it."""
    try:
        infos = sorted(zipfile.ZipFile(file).infolist(), key=lambda info: info.header_offset)
    except CiwheelsError:  # of a download
        raise
    except DAMAGE:
        infos = []
    # Members that overlap would let a small file be inflated over and over.
    spans = [(info.header_offset, info.header_offset + info.compress_size) for info in infos]
    overlap = any(end > start for (_, end), (start, _) in pairwise([(0, 0), *spans, (size, size)]))
    check_size(name, infos, limits.WHEEL_UNPACKED_BYTES)
    if overlap or not infos:
        raise CiwheelsError(
            f"{name}: it is cut off, or not a wheel: its zip directory is missing or damaged. "
            "Download or build it again."
        )
    return [info for info in infos if not info.filename.endswith("/")]
