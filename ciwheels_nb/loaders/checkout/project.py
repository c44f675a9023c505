"""What a package's own files state of it. `setup.py` is parsed, never run."""

import ast
import configparser
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from packaging.utils import canonicalize_name

from ...domain import limits
from ...domain.errors import CiwheelsError
from ..expression.values import leaves
from .repository import Files, join


class Repository:
    """A repository's files, each read and parsed once. One that is not there is empty."""

    def __init__(self, files: Files, *, is_remote: bool = False) -> None:
        self.is_remote = is_remote  # so that each file costs a request
        self.files = files
        self.text: Callable[[str], str] = cache(self._text)
        self.toml: Callable[[str], dict[str, Any]] = cache(self._toml)
        self.project: Callable[[str], Project] = cache(lambda folder: Project(self, folder))

    def _text(self, path: str) -> str:
        outside = path.startswith(("/", "../")) or "\0" in path
        if outside or not (source := self.files(path)) or source.size > limits.WORKFLOW_BYTES:
            return ""
        with source.open() as stream:
            return stream.read().decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise CiwheelsError(f"{path}: it is not valid TOML: {error}. Correct that.") from None


def at(table: Any, *keys: str) -> Any:
    """A value in nested tables; an empty table if there is none."""
    for key in keys:
        table = table.get(key, {}) if isinstance(table, dict) else {}
    return table


def strings(table: Any, *keys: str) -> list[str]:
    return [leaf for _, leaf in leaves(at(table, *keys)) if isinstance(leaf, str)]


class Project:
    def __init__(self, repository: Repository, folder: str) -> None:
        self.folder, self.is_remote = folder, repository.is_remote
        self.text: Callable[[str], str] = lambda name: repository.text(join(folder, name))
        self.pyproject = repository.toml(join(folder, "pyproject.toml"))

    @property
    def exists(self) -> bool:
        return bool(self.pyproject or self.text("setup.py") or self.text("setup.cfg"))

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The columns of `planned` that are the same for all its wheels."""
        name = self._stated("name", "metadata", "name")
        return {
            "project": name and canonicalize_name(name),
            "requires_python": self._stated("requires-python", "options", "python_requires"),
            "build_requires": strings(self.pyproject, "build-system", "requires"),
            "run_requires": strings(self.pyproject, "project", "dependencies"),
        }

    @cached_property
    def wheel_settings(self) -> str:
        """The text in which its build backend may be asked for the stable ABI."""
        tables = [at(self.pyproject, "tool", tool) for tool in ("scikit-build", "distutils")]
        names = () if self.is_remote else ("setup.cfg", "setup.py")
        files = re.sub("#.*", "", "\n".join(map(self.text, names)))
        return f"{tables} {files}"

    def requirements(self, extras: Iterable[str], groups: Iterable[str]) -> list[str]:
        found = [
            requirement
            for extra in extras
            for requirement in strings(self.pyproject, "project", "optional-dependencies", extra)
        ]
        wanted = list(groups)
        for group in wanted:  # which grows, as groups include others (PEP 735)
            for keys, item in leaves(at(self.pyproject, "dependency-groups", group)):
                if "include-group" not in keys:
                    found.append(str(item))
                elif item not in wanted:
                    wanted.append(item)
        return found

    def _stated(self, key: str, section: str, option: str) -> str | None:
        """From where cibuildwheel looks: pyproject.toml, setup.cfg, then a literal in setup.py."""
        if stated := strings(self.pyproject, "project", key):
            return stated[0]
        with suppress(configparser.Error):
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(self.text("setup.cfg"))
            return parser.get(section, option)
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):  # of escapes in the project's strings
                statements = ast.parse(self.text("setup.py")).body
            for statement in statements:
                match statement:
                    case ast.If(test=test) if "__main__" in ast.unparse(test):
                        statements += statement.body
                    case ast.Expr(ast.Call(keywords=keywords)):
                        for keyword in keywords:
                            if keyword.arg == option:
                                return str(ast.literal_eval(keyword.value))
        return None
