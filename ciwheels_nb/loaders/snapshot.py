"""A snapshot: one zip of Parquet tables, with a manifest that gives the format's version."""

import io
import json
import zipfile
from pathlib import Path

import polars as pl

from ..domain.errors import CiwheelsError
from ..domain.identity import labelled
from ..domain.tables import STATES, Tables
from .files import write_atomically
from .packed import check_size
from .source import DAMAGE, Source

FORMAT = 2
SUFFIX = ".ciwheels"
_MANIFEST = "ciwheels-manifest.json"


def recognises(source: Source) -> bool:
    # The manifest is the first member, so even a file that is cut off shows what it was.
    return source.name.endswith(SUFFIX) or (
        source.head.startswith("PK") and _MANIFEST in source.head[:80]
    )


def write(tables: Tables, path: Path) -> None:
    tables = _moved(tables, Path.home().as_posix(), "~")
    manifest = {"format": FORMAT, "rows": (rows := _row_counts(tables))}
    with write_atomically(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same tables give the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name in rows:
            parquet = io.BytesIO()
            getattr(tables, name).rechunk().write_parquet(parquet)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), parquet.getvalue())


def read(source: Source) -> Tables:
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            check_size(source.name, archive.infolist())
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise source.error(
                    f"it is a snapshot of format {manifest['format']}, and this release reads up "
                    f"to format {FORMAT}. Upgrade ciwheels-nb."
                )
            frames = {n: pl.read_parquet(archive.read(f"{n}.parquet")) for n in manifest["rows"]}
        tables = Tables.of(**frames)
    except CiwheelsError:
        raise
    except (*DAMAGE, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise source.error("this snapshot is damaged or cut off. Copy or save it again.") from error
    if _row_counts(tables) != manifest["rows"] or not _sound(tables):
        raise source.error("this snapshot's tables were changed. Save it again.")
    if tables.runs["workflow_key"].has_nulls():  # as in format 1
        tables = tables.having(runs=labelled(tables.runs, tables.jobs))
    return _moved(tables, "~", Path.home().as_posix())


def _row_counts(tables: Tables) -> dict[str, int]:
    return {name: frame.height for name, frame in tables.items() if frame.height}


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
