"""A snapshot: one zip of Parquet tables, with a manifest that gives the format's version."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import polars as pl

from ..domain import limits, words
from ..domain.errors import CiwheelsError
from ..domain.identity import labelled
from ..domain.tables import STATES, Tables
from .files import write_atomically
from .source import Source

FORMAT = 2
SUFFIX = ".ciwheels"
_MANIFEST = "ciwheels-manifest.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(LookupError, TypeError, ValueError, pl.exceptions.PolarsError),
)


def recognises(source: Source) -> bool:
    # The manifest is the first member, so even a file that is cut off shows what it was.
    return source.name.endswith(SUFFIX) or (
        source.head.startswith("PK") and _MANIFEST in source.head[:80]
    )


def write(tables: Tables, path: Path) -> None:
    tables = _moved(tables, Path.home().as_posix(), "~")
    filled = {name: frame for name, frame in tables.items() if frame.height}
    manifest = {"format": FORMAT, "rows": {name: frame.height for name, frame in filled.items()}}
    with write_atomically(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same tables give the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name, frame in filled.items():
            parquet = io.BytesIO()
            frame.rechunk().write_parquet(parquet)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), parquet.getvalue())


def read(source: Source) -> Tables:
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
                raise source.error(
                    f"it unpacks to over {words.size(limits.UNPACKED_BYTES)}. Save a smaller part."
                )
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise source.error(
                    f"it is a snapshot of format {manifest['format']}, and this release reads up "
                    f"to format {FORMAT}. Upgrade ciwheels-nb."
                )
            rows = manifest["rows"]
            frames = {name: pl.read_parquet(archive.read(f"{name}.parquet")) for name in rows}
            tables = Tables.of(**frames)
            if {name: frame.height for name, frame in frames.items()} != rows or not _sound(tables):
                raise source.error("this snapshot's tables were changed. Save it again.")
            if tables.runs["workflow_key"].has_nulls():  # as in format 1
                tables = tables.having(runs=labelled(tables.runs, tables.jobs))
            return _moved(tables, "~", Path.home().as_posix())
    except _DAMAGE as error:
        if isinstance(error, CiwheelsError):
            raise
        raise source.error("this snapshot is damaged or cut off. Copy or save it again.") from error


def _sound(tables: Tables) -> bool:
    """What every view relies on, and an edit by hand could break."""
    runs, jobs = tables.runs["run_key"], tables.jobs["job_key"]
    return (
        all(keys.drop_nulls().n_unique() == len(keys) for keys in (runs, jobs))
        and set(tables.jobs["run_key"].unique()) <= set(runs)
        and set(tables.jobs["state"].drop_nulls().unique()) <= set(STATES)
    )


def _moved(tables: Tables, old: str, new: str) -> Tables:
    """Snapshots are shared, so the paths of local wheels must not name the user's home folder."""
    # Windows takes either slash and any case.
    folder = r"[/\\]".join(map(pl.escape_regex, old.split("/")))
    start = rf"(?{'i' if ':' in old else '-i'})^{folder}([/\\]|$)"
    moved = pl.col("url", "location").str.replace(start, new.replace("$", "$$") + "${1}")
    return tables.having(wheels=tables.wheels.with_columns(moved))
