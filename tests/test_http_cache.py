"""The HTTP client and the disk cache that the loaders share."""

import contextlib
import os
import signal
import socketserver
import subprocess
import sys
import threading
import time

import pytest
from published_files import json_page
from standin import Answer, error

import ciwheels_nb as cw
from ciwheels_nb.domain import limits
from ciwheels_nb.loaders import cache, http


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (error(404, "Not Found"), 1),
        (error(503, "Unavailable"), 4),
        (error(429, "Slow down", retry_after=0), 4),
        (error(503, "Unavailable", retry_after=600), 1),
    ],
)
def test_any_status_is_returned_after_the_retries_that_may_help(github, answer, requests):
    github.fail("", answer)
    assert (http.request("GET", github.api).status_code, len(github.requests)) == (
        answer.status,
        requests,
    )
    assert github.requests[0].authorization is None


def test_an_error_shows_no_credentials(github):
    github.fail("", Answer(drop="before"))
    with pytest.raises(cw.CiwheelsError) as caught:
        http.request("GET", f"{github.storage.replace('//', '//me:secret@')}/log/1?key=secret")
    assert str(caught.value).startswith(f"{github.storage}/log/1: the connection failed")
    assert caught.value.__context__ is None


@pytest.mark.parametrize("url", ["http://me:secret@", "http://me:secret@[/", "me:secret@/a"])
def test_an_invalid_url_is_refused(url):
    with pytest.raises(cw.CiwheelsError, match="not a valid web address") as caught:
        http.request("GET", url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        *(
            (f"https://me:{password}@example.org/a?sig=b@c", "https://***@example.org/a")
            for password in ("se/cret", "/secret/", "12/secret", "s@e/cret", "s/e?cret", "s#e/cret")
        ),
        ("https://me:s@e?cret@example.org/a", "https://example.org/a"),
        ("https://example.org/@scope/a", "https://example.org/@scope/a"),
        ("https://example.org:8443/a?user=b@c&sig=secret", "https://example.org:8443/a"),
        ("pypi:demo==1.0", "pypi:demo==1.0"),
    ],
)
def test_a_public_url_has_no_part_of_a_password(url, shown):
    assert http.public(url) == shown


@contextlib.contextmanager
def sending(at_once, slowly, step):
    """A server that answers everything alike: some bytes at once, then `step` every 20 ms."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.request.recv(1 << 16)
                self.request.sendall(at_once)
                for start in range(0, len(slowly), step):
                    time.sleep(0.02)
                    self.request.sendall(slowly[start : start + step])

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    "start",
    [
        OK + b"Server: ",
        OK + b"Content-Length: 9999\r\n\r\n",
        OK + b"Transfer-Encoding: chunked\r\n\r\n",
    ],
    ids=["headers", "body", "chunk size"],
)
@pytest.mark.parametrize(
    ("ask", "path"),
    [
        (cw.load, "/octo/demo/actions/runs/1"),
        (cw.load, "/simple/demo/"),
        (cw.inspect, "/demo-1.0-py3-none-any.whl"),
    ],
    ids=["github", "index", "wheel"],
)
def test_a_server_that_drips_bytes_is_given_up(monkeypatch, start, ask, path):
    monkeypatch.setattr(http, "TIMEOUT", (5, 0.3))
    with sending(start, b"0" * 500, step=1) as address:  # for ten seconds
        if "/actions/" in path:
            monkeypatch.setenv("GITHUB_SERVER_URL", address)
            monkeypatch.setenv("GITHUB_API_URL", f"{address}/api/v3")
        began = time.monotonic()
        with pytest.raises(cw.CiwheelsError, match=r"did not answer in time|broke off"):
            ask(address + path)
    assert time.monotonic() - began < 8


def test_a_steady_download_may_take_longer_than_the_timeout(monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", (5, 1))
    page = json_page([f"demo-{n}-py3-none-any.whl" for n in range(500)]).encode()
    with sending(OK + b"\r\n", page, step=len(page) // 100) as address:  # for two seconds
        assert cw.load(f"{address}/simple/demo/").wheels.height == 500


def test_parallel_results_keep_their_order_though_the_last_ends_first():
    ended = [threading.Event() for _ in range(3)]

    def work(n):
        assert n == 2 or ended[n + 1].wait(10)
        ended[n].set()
        return n

    assert list(http.in_parallel(work, range(3), 3)) == [0, 1, 2]


def test_parallel_work_stops_at_an_error():
    started = []
    results = http.in_parallel(lambda n: started.append(n) or "ab"[n], range(9), 1)
    assert (next(results), next(results)) == ("a", "b")
    with pytest.raises(IndexError):
        next(results)
    assert started == [0, 1, 2]


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_leaves_parallel_work_and_the_interpreter_at_once():
    code = (
        "import os, signal, time; from ciwheels_nb.loaders import http\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "list(http.in_parallel(lambda _: (os.write(1, b'.'), time.sleep(600)), range(9), 2))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(2) == b".."
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == -signal.SIGINT
        finally:
            process.kill()


def test_an_entry_is_kept_for_its_owner_alone(folder):
    cache.write("../key", b"data")
    assert (cache.read("../key"), cache.read("other")) == (b"data", None)
    if os.name == "posix":
        assert [path.stat().st_mode & 0o077 for path in folder.rglob("*")] == [0, 0]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda d: d[:-3], lambda d: d[:9] + b"?" + d[10:]]
)
def test_a_damaged_entry_is_absent(folder, damage):
    cache.write("key", bytes(range(256)))
    (path,) = folder.glob("*/*")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read("key") is None


def test_a_cache_that_cannot_be_written_is_only_empty(folder, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(folder / "file"))
    cache.write("key", b"data")
    assert cache.read("key") is None


def test_the_least_recently_used_go_first_and_the_users_files_stay(folder, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 20_000)
    (folder / "mine.txt").write_bytes(b"x" * 30_000)
    for number in range(60):
        cache.write(str(number), os.urandom(1000))
        for path in folder.glob("*/*"):  # a file system's clock is too coarse to order these
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert cache.read("0")
        assert sum(path.stat().st_size for path in folder.glob("*/*")) <= 20_000
    assert (cache.read("1"), bool(cache.read("59")), (folder / "mine.txt").exists()) == (
        None,
        True,
        True,
    )


def test_two_writers_and_their_deaths_never_leave_half_an_entry():
    code = (
        "import sys; from ciwheels_nb.loaders import cache\n"
        "while True: cache.write('key', sys.argv[1].encode() * 500_000)"
    )
    whole = {b"a" * 500_000, b"b" * 500_000}
    writers = [subprocess.Popen([sys.executable, "-c", code, letter]) for letter in "ab"]
    seen = set()
    try:
        while seen != whole and all(writer.poll() is None for writer in writers):
            data = cache.read("key")
            assert data in whole if seen else data in {None, *whole}
            seen |= {data} - {None}
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
    assert seen == whole
    assert cache.read("key") in whole
