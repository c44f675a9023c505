"""`[tool.ciwheels]` in a project's pyproject.toml."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..domain.errors import CiwheelsError
from ..domain.settings import DROP_KEYS, Settings
from .source import Source

_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def read(path: str | os.PathLike[str] | None = None, **limits: int | None) -> Settings:
    """The settings in `path`, or else in ./pyproject.toml if there is one. `limits` come first."""
    file = Path(path or "pyproject.toml")
    found = _in_file(file) if path or file.is_file() else Settings()
    given: dict[str, Any] = {key: limit for key, limit in limits.items() if limit is not None}
    for limit in given.values():
        if not (isinstance(limit, int | float) and 1 <= limit < 2**62):
            raise CiwheelsError(f"{limit!r} is no limit. Give bytes, such as 500_000_000.")
    return replace(found, **given)


def _in_file(path: Path) -> Settings:
    try:
        document = tomllib.loads(Source(str(path), path).text())
    except OSError as error:
        raise CiwheelsError(f"{path}: {error.strerror}. Give a pyproject.toml.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CiwheelsError(f"{path}: it is not valid TOML: {error}. Correct that.") from None
    try:
        table = _table(_table(document.get("tool", {})).get("ciwheels", {}))
        given = {key.replace("-", "_"): value for key, value in table.items()}
        _refuse_unknown(given, _READERS)
        return Settings(**{key: _READERS[key](key, value) for key, value in given.items()})
    except ValueError as error:
        raise CiwheelsError(f"{path}: in [tool.ciwheels], {error}") from None


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f'{value!r} should be a table, such as {{ os = "windows" }}.')
    return value


def _refuse_unknown(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            close = "".join(f"Did you mean {name}? " for name in get_close_matches(key, known, 1))
            raise ValueError(f"{key!r} is not a key. {close}The keys are {', '.join(known)}.")


def _drops(key: str, value: object) -> tuple[Mapping[str, str], ...]:
    if not isinstance(value, list) or {} in value:
        raise ValueError(f'{key} should be a list such as [{{ python = "3.13t" }}].')
    for entry in map(_table, value):
        _refuse_unknown(entry, DROP_KEYS)
        for name, word in entry.items():
            if not isinstance(word, str):  # TOML reads 3.10 as 3.1
                raise ValueError(f"{name} = {word!r} should be one value in quotation marks.")
        # There are more systems than these, so only a near miss is taken for a typo.
        for system in get_close_matches(
            entry.get("os", ""), ("linux", "macos", "windows"), 1, 0.75
        ):
            if system != entry["os"].lower():
                raise ValueError(f"os = {entry['os']!r} is no system. Did you mean {system}?")
        if not re.fullmatch(r"[A-Za-z ]+ \d{1,4}(\.\d{1,4})?", entry.get("floor", "glibc 2")):
            raise ValueError(f'floor = {entry["floor"]!r} should be like "glibc 2.28".')
    return tuple(value)


def _size(key: str, value: object) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmg]i?b)?", str(value).lower())
    if not found or (size := round(float(found[1]) * _UNITS.get(found[2], 1))) < 1000:
        raise ValueError(f'{key} = {value!r} should be a size with its unit, such as "200 MiB".')
    return size


def _share(key: str, value: object) -> float:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?%", str(value))):
        raise ValueError(f'{key} = {value!r} should be a percentage, such as "25%".')
    return float(found[1]) / 100


def _series(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f'{key} should be a list such as ["1.9"].')
    return tuple(value)


def _host(key: str, value: object) -> str:
    if value not in ("pypi", "github", "index"):
        raise ValueError(
            f'{key} = {value!r} should be "pypi", "github" or, for any other, "index".'
        )
    return value


_READERS: dict[str, Callable[[str, object], Any]] = {
    "drop": _drops,
    "back_ports": _series,
    "host": _host,
    "file_limit": _size,
    "project_limit": _size,
    "max_growth": _share,
}
