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
    command = [sys.executable, "-m", "jupyterlab", _TOUR]
    if os.name == "nt":  # Windows cannot replace a running process
        return subprocess.call(command, cwd=folder)
    if os.geteuid() == 0:  # as in most containers
        command.append("--ServerApp.allow_root=True")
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
    if builds and len(named) < len(sources):  # the notebooks open a snapshot instead
        snapshots = (folder / f"loaded-{number}.ciwheels" for number in count(1))
        unused = next(path for path in snapshots if not path.exists())
        named = [str(builds.save(unused).absolute())]
    installed = _PACKAGE / "notebooks"
    shipped = installed if installed.is_dir() else _PACKAGE.parent / "notebooks"
    for original in sorted(shipped.glob("*.ipynb")):
        _copy(original, folder / original.name, named)


def _name(source: str | Source) -> str | None:
    """The source as a notebook can name it.

    None for piped text, which cannot be read again, and for a name that may hold a password.
    """
    if not isinstance(source, str):
        return None
    if dispatch.is_address(source):
        return source if dispatch.public(source) == source else None
    return str(Path(source).expanduser().absolute()) if files.shown(source) == source else None


def _copy(original: Path, copy: Path, sources: list[str]) -> None:
    """Copy a notebook, or change only SOURCES in an earlier copy, so that the user's edits stay."""
    fresh = not copy.exists()
    if not fresh and not sources:
        return
    try:
        notebook: Any = nbformat.read(original if fresh else copy, as_version=4)
        changed = sources and _set_sources(notebook, sources)
    except (ValueError, SyntaxError, nbformat.ValidationError):
        raise CiwheelsError(
            f"{copy}: its SOURCES cannot be read. Mend it, or choose another --dir."
        ) from None
    if fresh or changed:
        files.write_text(copy, nbformat.writes(notebook))
    if fresh:  # JupyterLab strips the styles from outputs that it does not trust
        notary = NotebookNotary()
        notary.sign(notebook)
        notary.store.close()


def _set_sources(notebook: Any, sources: list[str]) -> bool:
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
