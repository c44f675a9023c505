"""An artifact's download, and the wheels in it."""

import re
import shutil
import tempfile
import weakref
import zipfile
from contextlib import suppress
from pathlib import Path

import polars as pl

from ...domain import limits
from ...domain.tables import Tables
from .. import http, wheelhouse
from ..source import Source
from .client import Client
from .pace import Refusal


def download(client: Client, number: str, url: str) -> Source:
    folder = Path(tempfile.mkdtemp(prefix="ciwheels-artifact-"))
    path = folder / "artifact.zip"
    try:
        with path.open("wb") as sink, http.progress("Downloading", None, "B") as bar:
            client.download(f"actions/artifacts/{number}/zip", sink, limits.UNPACKED_BYTES, bar)
        if _is_a_wheel(path):  # uploaded without an archive, and so named after its file
            name = str(client.record(f"actions/artifacts/{number}").get("name"))
            if re.fullmatch(r"[\w.+!-]{1,240}\.whl", name):
                path = path.rename(folder / name)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    source = Source(url, path)
    weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    return source


def wheels(source: Source) -> Tables:
    """Its wheels, located by the artifact's URL, since the downloaded file is temporary."""
    if not wheelhouse.recognises(source):
        raise Refusal("this artifact holds no wheel. Choose another, or load its run's URL.")
    tables = wheelhouse.read_all([source])
    member = pl.col("url").str.extract("(!/.*)").fill_null("")
    url = pl.lit(source.name)
    return tables.having(wheels=tables.wheels.with_columns(location=url, url=url + member))


def _is_a_wheel(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, ValueError), zipfile.ZipFile(path) as archive:
        return any(re.fullmatch(r"[^/]+\.dist-info/WHEEL", name) for name in archive.namelist())
    return False
