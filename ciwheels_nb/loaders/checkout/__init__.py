"""A repository's checkout, as the wheels that its release workflow will build."""

import os
from pathlib import Path

from ...domain.errors import CiwheelsError
from ...domain.tables import Tables
from .. import workflow as workflows
from ..source import Source


def read(
    folder: str | os.PathLike[str],
    *,
    workflow: str | None = None,
    cibuildwheel: str | None = None,
    revision: str | None = None,
) -> Tables:
    """The `declared`, `planned` and `doubts` tables of a release. Nothing of the project is run."""
    for path in sorted(Path(folder, ".github/workflows").glob(workflow or "*.y*ml")):
        if "cibuildwheel" in (source := Source(path.name, path)).text():
            return workflows.read(source)
    raise CiwheelsError(f"{folder}: no workflow builds wheels. Name a repository's checkout.")
