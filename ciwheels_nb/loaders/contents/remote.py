"""A wheel on a server, read like a file through ranged requests."""

import io
import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import Any

import requests
from urllib3.exceptions import HTTPError

from ...domain import limits
from .. import http, installers

TAIL_BYTES = 1 << 17  # more than the longest zip comment, and the whole directory of most wheels
GAP_BYTES = 1 << 18  # reading past this much is quicker than another request
RANGE_REFUSED = (400, 416, 501)


def open_url(url: str, size: int | None, stack: ExitStack) -> Any:
    """A file that lasts until `stack` closes.

    It costs one request for the wheel's tail, after one to learn its `size` if that is not known.
    Ranges are absolute, since some hosts refuse one counted from the end. A server that ignores
    them sends the whole wheel, which goes to a temporary file.
    """
    wanted = range(max(0, size - TAIL_BYTES), size) if size else range(1)
    response = stack.enter_context(_get(url, wanted))
    if total := _total_size(response, wanted):
        return stack.enter_context(RemoteFile(url, total, response, wanted))
    if response.status_code != 200:
        response = stack.enter_context(installers.get(url, {}))
    file = stack.enter_context(TemporaryFile())  # noqa: SIM115
    http.download(response, file, limits.WHEEL_UNPACKED_BYTES)
    return file


class RemoteFile(io.RawIOBase):
    """Keeps the wheel's tail, which `zipfile` reads many times, and streams everything else."""

    def __init__(self, url: str, size: int, response: requests.Response, sent: range) -> None:
        self.url, self.size, self.position = url, size, 0
        self.response, self.unread = response, sent  # and what it has yet to give
        self.planned: list[range] = []
        self.tail_start = max(0, size - TAIL_BYTES)
        self.tail = self._fetch(self.tail_start, size)

    def plan(self, spans: Iterable[tuple[int, int]]) -> None:
        """Give each coming read's start and size, in order, so that neighbours share a request."""
        for start, size in spans:
            end = start + size
            if self.planned and start - self.planned[-1].stop <= GAP_BYTES:
                start = self.planned.pop().start
            self.planned.append(range(start, end))

    def seek(self, offset: int, whence: int = 0) -> int:
        position = (0, self.position, self.size)[whence] + offset
        if position < 0:
            raise OSError("before the start")  # how `zipfile` expects to learn of a short file
        self.position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start = self.position
        end = self.size if size < 0 else start + size
        data = self._fetch(start, min(end, self.tail_start)) if start < self.tail_start else b""
        data += self.tail[max(0, start - self.tail_start) : max(0, end - self.tail_start)]
        self.position += len(data)
        return data

    def close(self) -> None:
        self.response.close()
        super().close()

    def _fetch(self, start: int, end: int) -> bytes:
        """From the open response if it gets there soon; else, or if it broke off, a new one."""
        is_near = start in self.unread[: GAP_BYTES + 1] and end <= self.unread.stop
        if is_near and (data := self._take(start, end)) is not None:
            return data
        planned_end = next((span.stop for span in self.planned if start in span), end)
        self.unread = range(start, max(end, min(planned_end, self.tail_start)))
        self.response.close()
        self.response = _get(self.url, self.unread)
        if _total_size(self.response, self.unread) != self.size:
            raise http.error(self.url, "it changed while it was read. Try again.")
        if (data := self._take(start, end)) is None:
            raise http.error(self.url, http.BROKE_OFF)
        return data

    def _take(self, start: int, end: int) -> bytes | None:
        skipped = start - self.unread.start
        self.unread = range(end, self.unread.stop)
        with suppress(HTTPError, OSError):
            data: bytes = self.response.raw.read(skipped + end - start)[skipped:]
            return data if len(data) == end - start else None
        return None


def _get(url: str, span: range) -> requests.Response:
    headers = {"Accept-Encoding": "identity", "Range": f"bytes={span.start}-{span.stop - 1}"}
    return installers.get(url, headers, allowed=RANGE_REFUSED)


def _total_size(response: requests.Response, span: range) -> int | None:
    """The size of the whole file, if the server sent exactly the range that was asked for."""
    stated = response.headers.get("Content-Range", "")
    found = re.fullmatch(rf"bytes {span.start}-{span.stop - 1}/([0-9]{{1,15}})", stated)
    return int(found[1]) if found else None
