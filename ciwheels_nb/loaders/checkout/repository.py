"""The files of a checkout or of one of its revisions. Nothing outside the repository is read."""

import os
import posixpath
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ...domain.errors import CiwheelsError
from ..source import Source

WORKFLOWS = ".github/workflows"

Files = Callable[[str], Source | None]  # a file by its path in the repository, if it is there

# A partial clone would fetch the files that it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_TERMINAL_PROMPT": "0"}


def join(*parts: str) -> str:
    """A path as a workflow may spell it, from the repository's root."""
    return posixpath.normpath(posixpath.join(*parts).replace("\\", "/"))


def on_disk(folder: Path) -> tuple[list[str], Files]:
    """The paths in its folder of workflows, and its files."""
    root = folder.resolve()

    @cache
    def file(path: str) -> Source | None:
        found = Path(os.path.realpath(root / path))
        # Unlike Path's, these tests do not raise on a name that is too long.
        readable = os.path.isfile(found) and os.access(found, os.R_OK)  # noqa: PTH113
        return Source(path, found) if readable and found.is_relative_to(root) else None

    return sorted(f"{WORKFLOWS}/{path.name}" for path in (root / WORKFLOWS).glob("*")), file


def at_revision(folder: Path, revision: str) -> tuple[list[str], Files]:
    """The same of a revision. These two commands of git's run no hook and no filter."""

    def git(*arguments: str, given: str = "") -> bytes:
        try:
            return subprocess.run(
                ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments],
                input=given.encode(),
                env=os.environ | _OFFLINE | {"LC_ALL": "C"},  # for messages in English
                capture_output=True,
                check=True,
            ).stdout
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            if b"not a git repository" in getattr(error, "stderr", b""):
                raise CiwheelsError(
                    f"{revision}: the checkout is not a git repository, so it has no revisions. "
                    "Name a clone, or leave the base out."
                ) from None
            raise CiwheelsError(
                f"{revision}: git cannot read this revision of the checkout. Check its name, or "
                "fetch it: actions/checkout needs `fetch-depth: 0`."
            ) from None

    listed = git("ls-tree", "-r", "-z", "--name-only", "--end-of-options", revision)
    paths = set(listed.decode(errors="replace").split("\0"))

    @cache
    def file(path: str) -> Source | None:
        if path not in paths:
            return None
        answer = git("cat-file", "--batch", "--follow-symlinks", given=f"{revision}:./{path}\n")
        header, _, content = answer.partition(b"\n")
        return Source(path, content[:-1]) if b" blob " in header else None

    return sorted(path for path in paths if posixpath.dirname(path) == WORKFLOWS), file
