"""A wheel on a server, read like a file through ranged requests."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, cast

import requests
import urllib3

from ...domain import limits, words
from ...domain.errors import CiwheelsError
from .. import http, installers

TAIL_BYTES = 1 << 17  # more than the longest zip comment, and the whole directory of most wheels
GAP_BYTES = 1 << 18  # reading past this much is quicker than another request
CHUNK = 1 << 18


@contextmanager
def open_url(url: str, size: int | None = None) -> Iterator[IO[bytes]]:
    """Costs one request for the file's tail, after one to learn its `size` if that is not known.

    Ranges are absolute, since some hosts refuse one counted from the end. A server that ignores
    them sends the whole file, which is kept on disk meanwhile.
    """
    start, end = (max(0, size - TAIL_BYTES), size) if size else (0, 1)
    with _get(url, start, end) as first:
        sent = first.headers.get("Content-Range", "")
        total = re.fullmatch(rf"bytes {start}-{end - 1}/([0-9]{{1,15}})", sent)
        if first.status_code == 206 and total:
            data = _read(url, first, end - start)
            with RemoteFile(url, int(total[1]), data if end == int(total[1]) else b"") as remote:
                yield cast(IO[bytes], remote)
        else:
            with first if first.status_code == 200 else _get(url) as whole, TemporaryFile() as file:
                _download(url, whole, file)
                yield file


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str, size: int, tail: bytes) -> None:
        self.url, self.size, self.position = url, size, 0
        self.response: requests.Response | None = None
        self.unread = range(0)  # what `response` has yet to give
        self.planned: list[range] = []
        self.tail_start = max(0, size - TAIL_BYTES)
        self.tail = tail or self._fetch(self.tail_start, size)

    def plan(self, spans: Iterable[tuple[int, int]]) -> None:
        """Give each coming read's start and size, in order, so that neighbours share a request."""
        for start, size in spans:
            end = start + size
            if self.planned and start - self.planned[-1].stop <= GAP_BYTES:
                start = self.planned.pop().start
            self.planned.append(range(start, end))

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = (0, self.position, self.size)[whence] + offset
        if position < 0:
            raise OSError("before the start")  # how `zipfile` expects to learn of a short file
        self.position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start = self.position
        end = self.size if size < 0 else min(start + size, self.size)
        split = max(start, min(end, self.tail_start))
        data = self._fetch(start, split) if start < split else b""
        if split < end:
            data += self.tail[split - self.tail_start : end - self.tail_start]
        self.position += len(data)
        return data

    def close(self) -> None:
        if self.response is not None:
            self.response.close()
        super().close()

    def _fetch(self, start: int, end: int) -> bytes:
        near = start in self.unread[: GAP_BYTES + 1] and end <= self.unread.stop
        if self.response is not None and near:
            with suppress(CiwheelsError):  # a download that broke off goes on from here
                return self._take(self.response, start, end)
        stop = next((span.stop for span in self.planned if start in span), end)
        self.response = self._request(start, max(end, min(stop, self.tail_start)))
        return self._take(self.response, start, end)

    def _take(self, response: requests.Response, start: int, end: int) -> bytes:
        _read(self.url, response, start - self.unread.start)
        self.unread = range(end, self.unread.stop)
        return _read(self.url, response, end - start)

    def _request(self, start: int, end: int) -> requests.Response:
        if self.response is not None:
            self.response.close()
        response = _get(self.url, start, end)
        if response.headers.get("Content-Range") != f"bytes {start}-{end - 1}/{self.size}":
            response.close()
            raise _error(self.url, "it changed while it was read, or the server mistook a range")
        self.unread = range(start, end)
        return response


def _get(url: str, start: int = 0, end: int | None = None) -> requests.Response:
    headers = {"Accept-Encoding": "identity"}
    if end is not None:
        headers["Range"] = f"bytes={start}-{end - 1}"
    response = installers.get(url, headers)
    refused_range = end is not None and response.status_code in (400, 416, 501)
    if response.status_code not in (200, 206) and not refused_range:
        response.close()
        raise CiwheelsError(
            f"{http.public(url)}: the server answered {response.status_code}. "
            "Check the address, or download the wheel and give its path."
        )
    return response


def _read(url: str, response: requests.Response, size: int) -> bytes:
    try:
        data: bytes = response.raw.read(size) if size else b""
    except (urllib3.exceptions.HTTPError, OSError):
        data = b""
    if len(data) < size:
        raise _error(url, "the download broke off")
    return data


def _download(url: str, response: requests.Response, file: IO[bytes]) -> None:
    length = response.headers.get("Content-Length", "")
    total = int(length) if re.fullmatch(r"[0-9]{1,15}", length) else None
    most = limits.WHEEL_UNPACKED_BYTES
    with http.progress("Downloading", total, "B") as bar:
        try:
            for chunk in response.iter_content(CHUNK):
                bar.update(file.write(chunk))
                if max(file.tell(), total or 0) > most:
                    raise _error(url, f"it is over the limit of {words.size(most)}")
        except requests.RequestException:
            raise _error(url, "the download broke off") from None


def _error(url: str, cause: str) -> CiwheelsError:
    return CiwheelsError(
        f"{http.public(url)}: {cause}. Try again, or download the wheel and give its path."
    )
