"""`ciwheels lab`: JupyterLab, on a working copy of the notebooks."""

import ast
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
from nbformat.sign import NotebookNotary

from .builds import load
from .domain.errors import CiwheelsError
from .loaders import dispatch, files
from .loaders.source import Source

_PACKAGE = Path(__file__).parent
_TOUR = "0-tour.ipynb"


def launch(folder: Path, sources: Sequence[str | Source]) -> int:
    prepare(folder, sources)
    root = ["--ServerApp.allow_root=True"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [sys.executable, "-m", "jupyterlab", _TOUR, *root]
    if os.name == "nt":
        return subprocess.call(command, cwd=folder)
    os.chdir(folder)
    return os.execv(sys.executable, command)  # so that Ctrl-C reaches JupyterLab alone


def prepare(folder: Path, sources: Sequence[str | Source]) -> None:
    """Copy the notebooks that are not there yet, and point them all at `sources`."""
    builds = load(*sources) if sources else None
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CiwheelsError(
            f"{folder}: it cannot be made: {error.strerror}. Choose another --dir."
        ) from None
    named = [name for source in sources if (name := _name(source))]
    if builds and len(named) < len(sources):
        snapshots = (folder / f"loaded-{number}.ciwheels" for number in count(1))
        unused = next(path for path in snapshots if not path.exists())
        named = [str(builds.save(unused).absolute())]
    installed = _PACKAGE / "notebooks"
    shipped = installed if installed.is_dir() else _PACKAGE.parent / "notebooks"
    for original in sorted(shipped.glob("*.ipynb")):
        _copy(original, folder / original.name, named)


def _name(source: str | Source) -> str | None:
    """None for piped text, which cannot be read again, and for what may hold a password."""
    if not isinstance(source, str):
        return None
    if dispatch.is_address(source):
        return source if dispatch.public(source) == source else None
    return str(Path(source).expanduser().absolute()) if files.shown(source) == source else None


def _copy(original: Path, copy: Path, sources: list[str]) -> None:
    """The user's edits to an earlier copy stay."""
    fresh = not copy.exists()
    if not fresh and not sources:
        return
    try:
        notebook: Any = nbformat.read(original if fresh else copy, as_version=4)
        pointed = sources and _point(notebook, sources)
    except (ValueError, SyntaxError, nbformat.ValidationError):
        raise CiwheelsError(
            f"{copy}: its SOURCES cannot be read. Mend it, or choose another --dir."
        ) from None
    if fresh or pointed:
        files.write_text(copy, nbformat.writes(notebook))
    if fresh:  # JupyterLab strips the styles from outputs that it does not trust
        notary = NotebookNotary()
        notary.sign(notebook)
        notary.store.close()


def _point(notebook: Any, sources: list[str]) -> bool:
    """Set SOURCES, and clear the outputs: a file of the same name may now hold another run.

    False if the user has taken SOURCES out.
    """
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    settings = [
        (cell, text)
        for cell in code
        if "parameters" in cell.metadata.get("tags", ())
        for statement in ast.parse(cell.source).body
        if re.match(r"SOURCES *=", text := ast.get_source_segment(cell.source, statement) or "")
    ]
    if not settings:
        return False
    cell, text = settings[0]
    cell.source = cell.source.replace(text, f"SOURCES = {sources!r}")
    for cell in code:
        cell.outputs, cell.execution_count = [], None
    return True
