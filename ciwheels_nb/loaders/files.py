"""Finding the user's files, and writing ours."""

import glob
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ..domain import limits, masking
from ..domain.errors import CiwheelsError

_NOT_SEARCHED = re.compile(r"\.(?!github$).*|node_modules|__pycache__|site-packages")
# macOS adds a `._NAME` beside each file that it zips.
_DISTRIBUTION = re.compile(r"(?:^|/)(?!\._)(?:[^/]*\.whl|[\w.-]+-\d[\w.!+]*\.tar\.gz)$")


def shown(path: str | os.PathLike[str]) -> str:
    """A path for messages and tables: without secrets, and valid text whatever its bytes."""
    return masking.mask(os.fspath(path).encode(errors="replace").decode())


def is_distribution(path: str) -> bool:
    """Whether it is named as a wheel or a source archive."""
    return bool(_DISTRIBUTION.search(path))


def is_searched(name: str) -> bool:
    """Whether a search looks at a file or folder of this name, on disk or in a zip."""
    return not _NOT_SEARCHED.fullmatch(name)


def expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own raises on an unknown user


def is_checkout(folder: str | os.PathLike[str]) -> bool:
    return bool(folder) and os.path.isdir(expanded(folder) / ".github/workflows")  # noqa: PTH112


def under(pattern: str | os.PathLike[str]) -> list[Path] | None:
    """The files in a folder, or those that a glob matches. None if it is neither."""
    # Unlike Path's, these functions do not raise on a name that is too long.
    text = str(expanded(pattern))
    if os.path.isdir(text):  # noqa: PTH112
        roots: Iterable[str] = [text]
    elif re.search(r"[*?[]", text) and not os.path.exists(text):  # noqa: PTH110
        roots = glob.iglob(text, recursive=True)  # noqa: PTH207
    else:
        return None
    found = list(
        islice((path for root in roots for path in _walk(Path(root))), limits.FOLDER_FILES + 1)
    )
    if len(found) > limits.FOLDER_FILES:
        raise CiwheelsError(
            f"{shown(pattern)}: it holds over {limits.FOLDER_FILES:,} files. Name a smaller folder."
        )
    return sorted(path for path in set(found) if path.is_file())


def _walk(root: Path) -> Iterator[Path]:
    yield root
    for folder, folders, names in os.walk(root):
        folders[:] = filter(is_searched, folders)
        yield from (Path(folder, name) for name in names if is_searched(name))


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as stream:
        stream.write(text.encode())


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A kill leaves the old file or the new one, never half of either."""
    target = Path(os.path.realpath(expanded(path)))
    draft = target.parent / f".ciwheels-{secrets.token_hex(4)}.tmp"
    try:
        if target.exists() and not target.is_file():
            raise CiwheelsError(f"{path}: it is a folder or a device. Give a file's name.")
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise CiwheelsError(
            f"{path}: it cannot be written: {error.strerror}. Choose another place."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
