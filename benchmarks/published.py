"""Coverage of numpy's whole history, beside asking pip about one release on ten targets.

The page comes from the package index once. pip takes the saved copy from loopback with stand-in
wheels, so neither side waits for the network.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pypi_simple import PYPI_SIMPLE_ENDPOINT

import ciwheels_nb as cw
from ciwheels_nb.loaders import http

JSON = "application/vnd.pypi.simple.v1+json"
RELEASE = "2.1.1"
TARGETS = [
    (python, platform)
    for python in ("3.11", "3.12")
    for platform in (
        "manylinux2014_x86_64",
        "manylinux2014_aarch64",
        "macosx_11_0_arm64",
        "macosx_14_0_x86_64",
        "win_amd64",
    )
]


def cases() -> Iterator[tuple[str, Callable[[], object], str, Callable[[], object], float]]:
    index = os.environ.get("PIP_INDEX_URL", PYPI_SIMPLE_ENDPOINT).rstrip("/")
    saved = http.request("GET", f"{index}/numpy/", headers={"Accept": JSON}).content
    with tempfile.TemporaryDirectory() as folder, _mirror(saved) as server:
        page = Path(folder, "numpy.json")
        page.write_bytes(saved)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ours() -> object:
            coverage = cw.load(page).coverage()
            return coverage.headline, coverage.changes

        def pip() -> None:
            for python, platform in TARGETS:
                command = (
                    f"-m pip install numpy=={RELEASE} --dry-run --quiet --isolated --no-deps "
                    "--no-cache-dir --disable-pip-version-check --root-user-action ignore "
                    f"--only-binary :all: --python-version {python} --platform {platform} "
                    f"--index-url http://127.0.0.1:{server.server_port}/"
                )
                subprocess.run(
                    [sys.executable, *command.split(), "--target", folder],
                    env=os.environ | {"PIP_CONFIG_FILE": os.devnull},
                    check=True,
                )

        try:
            yield "coverage of numpy's history", ours, "pip install --dry-run, 10 targets", pip, 0.1
        finally:
            server.shutdown()


def _mirror(saved: bytes) -> ThreadingHTTPServer:
    document = json.loads(saved)
    for file in document["files"]:
        file.update({"url": file["filename"], "hashes": {}, "core-metadata": False})
        file.pop("data-dist-info-metadata", None)
    page, wheel = json.dumps(document).encode(), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        info = f"numpy-{RELEASE}.dist-info"
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: numpy\nVersion: {RELEASE}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", JSON)
            self.end_headers()
            self.wfile.write(wheel.getvalue() if self.path.endswith(".whl") else page)

        def log_message(self, *arguments: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
