"""HTTP for every loader: one pool of connections, retries, and errors that hide credentials."""

import io
import os
import re
import ssl
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache, cached_property
from http.client import HTTPResponse
from pathlib import Path
from typing import IO, Any, TypeVar

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ReadTimeoutError
from urllib3.util import create_urllib3_context

from ..domain import words
from ..domain.errors import CiwheelsError

PAUSES = (0.0, 0.5, 2.0)  # seconds before each retry
TIMEOUT = (10, 30)  # seconds to connect, and between two bytes
SLOWEST = 1000  # bytes a second: an answer times out once it falls 30 seconds behind this rate
PROGRESS_DELAY = 1.0
BROKE_OFF = "the download broke off. Try again."
PASSING = (429, 500, 502, 503, 504)  # statuses that may pass, so another try is worth it
# A login whose password holds a "/". "host:8080/path" looks the same, so after a number the "@"
# counts only if it comes before the query.
_SLASHED_LOGIN = re.compile(r"^([a-zA-Z]+://)?+[^/:\[]*:(?:[^/]*/[^?#]*|(?!\d+/)[^/@]*/[^@]*)@")
_CAUSES: dict[Any, str] = {
    requests.exceptions.SSLError: "its certificate was not accepted. If the host has a private "
    "authority, set SSL_CERT_FILE to its certificate.",
    requests.exceptions.ProxyError: "the proxy did not answer. Check HTTPS_PROXY.",
    (requests.Timeout, ReadTimeoutError): "it did not answer in time. Try again later.",
    requests.TooManyRedirects: "it redirects without end. Check the address.",
    requests.exceptions.ContentDecodingError: "its answer was damaged. Try again.",
    ValueError: "it is not a valid web address. Check its spelling, and write a / in a password "
    "as %2F.",
    Exception: "the connection failed. Check the address and your network, then try again.",
}

Item = TypeVar("Item")
Result = TypeVar("Result")


def request(
    method: str,
    url: str,
    consume: Callable[[requests.Response], None] | None = None,
    trust: str | None = None,
    **options: Any,
) -> requests.Response:
    """`requests.request`, tried again after a 5xx, a brief 429 or a dropped connection.

    urllib3's `Retry` stops at the headers, so it would miss a body that is cut off. `consume`
    reads a streamed body, and is called again if that happens. `trust` names certificates to
    accept beside SSL_CERT_FILE's and those that requests accepts.
    """
    session = _session(trust, os.environ.get("SSL_CERT_FILE"))
    for pause in (*PAUSES, None):
        try:
            response = session.request(method, url, timeout=TIMEOUT, **options)
            if consume:
                with response:
                    consume(response)
        except CiwheelsError:
            raise
        except (requests.RequestException, ValueError) as raised:
            # requests wraps a timeout in the body in a ConnectionError.
            stalled = [inner for inner in raised.args if isinstance(inner, ReadTimeoutError)]
            fault = stalled[0] if stalled else raised
            cause = next(text for kind, text in _CAUSES.items() if isinstance(fault, kind))
            if pause is None or cause != _CAUSES[Exception]:
                break
        else:
            if pause is None or (pause := _pause_after(response, pause)) is None:
                return response
            response.close()
        time.sleep(pause)
    # Raised out here, so that it has no context: requests' own errors quote URLs and headers.
    raise error(url, cause)


def download(response: requests.Response, file: IO[bytes], limit: int) -> None:
    """Write a streamed body to `file`."""
    with progress("Downloading", response.raw.length_remaining, "B") as bar:
        try:
            for chunk in response.iter_content(1 << 18):
                bar.update(file.write(chunk))
                if file.tell() > limit:
                    raise error(response.url, f"it is over the limit of {words.size(limit)}.")
        except requests.RequestException:
            raise error(response.url, BROKE_OFF) from None


def error(url: str, cause_and_next_step: str) -> CiwheelsError:
    return CiwheelsError(f"{public(url)}: {cause_and_next_step}")


def _pause_after(response: requests.Response, usual: float) -> float | None:
    """None if there is no use in asking again, or none without a long wait."""
    if response.status_code not in PASSING:
        return None
    if response.elapsed.total_seconds() > 5:  # the server ran out of time, and would again
        return None
    asked = response.headers.get("Retry-After")
    if asked is None:
        return None if response.status_code == 429 else usual
    return float(asked) if re.fullmatch(r"[0-3]", asked) else None


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result, None, None]:
    """`map` on several threads. After an error or Ctrl-C, no item is started and none waited for.

    ThreadPoolExecutor waits for its threads, also at exit, so a stalled download would hold Ctrl-C.

    >>> list(in_parallel(abs, [-1, -2, -3], workers=2))
    [1, 2, 3]
    """
    waiting = deque((item, Future[Result]()) for item in items)
    futures = deque(future for _, future in waiting)

    def work() -> None:
        with suppress(IndexError):  # no item is left
            while True:
                item, future = waiting.popleft()
                try:
                    future.set_result(function(item))
                except BaseException as raised:
                    waiting.clear()
                    future.set_exception(raised)

    try:
        for _ in range(min(workers, len(futures))):
            threading.Thread(target=work, daemon=True).start()
        while futures:
            # On Windows, Ctrl-C does not end a wait that has no timeout.
            if wait([futures[0]], timeout=0.1).done:
                yield futures.popleft().result()
    finally:
        waiting.clear()


def public(url: str) -> str:
    """A URL without its user, password, query and fragment, any of which may be a secret.

    >>> public("https://me:secret@example.org/simple/?sig=secret")
    'https://example.org/simple/'

    A "/" in a password leaves it unclear where the host begins, so the cut is shown:

    >>> public("https://me:sec/ret@example.org/simple/")
    'https://***@example.org/simple/'
    """
    if _SLASHED_LOGIN.match(url):
        url = _SLASHED_LOGIN.sub(r"\1***@", url)
    else:
        url = re.sub(r"^([a-zA-Z]+://)?[^/]*@", r"\1", url)
    return re.sub(r"(?s)[?#].*", "", url)


def progress(description: str, total: float | None, unit: str) -> Any:
    """A tqdm bar for the notebook or the terminal. It shows only if the work takes a while."""
    with warnings.catch_warnings(action="ignore"):  # tqdm warns of kernels without widgets
        from tqdm.auto import tqdm

    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        delay=PROGRESS_DELAY,
        leave=False,
        disable=None,  # not into a pipe
    )


@cache
def _session(*certificates: str | None) -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = "ciwheels-nb"
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(certificates))
    return session


class _Adapter(HTTPAdapter):
    def __init__(self, certificates: Iterable[str | None]) -> None:
        super().__init__(pool_maxsize=32)
        self.certificates = [os.path.expanduser(path) for path in certificates if path]  # noqa: PTH111

    @cached_property
    def context(self) -> ssl.SSLContext:
        """urllib3 adds requests' own authorities to it, so public hosts still work."""
        context = create_urllib3_context()
        for path in self.certificates:
            with suppress(OSError):  # if it was needed, the request's error says so
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
        return context

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _with_rate_check(type(pool).ConnectionCls)
        if self.certificates and pool.scheme == "https":
            pool.conn_kw["ssl_context"] = self.context
        return pool


@cache
def _with_rate_check(connection: type) -> type:
    """There is a class of connection for HTTP, for HTTPS and for each kind of proxy."""
    return type(connection.__name__, (connection,), {"response_class": _Response})


class _Response(HTTPResponse):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fp = io.BufferedReader(_RateCheck(self.fp.detach()))


class _RateCheck(io.RawIOBase):
    """The socket under a response's headers and body, which times out if they come too slowly.

    A socket's own timeout starts again with every byte, so a trickle would never reach it.
    """

    def __init__(self, socket: Any) -> None:
        self.socket, self.seconds_behind = socket, 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = time.monotonic()
        size: int = self.socket.readinto(buffer)
        late = time.monotonic() - start - size / SLOWEST
        self.seconds_behind = max(0.0, self.seconds_behind + late)
        if self.seconds_behind > TIMEOUT[1]:
            raise TimeoutError("the answer comes too slowly")
        return size

    def close(self) -> None:
        self.socket.close()
        super().close()
