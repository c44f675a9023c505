"""The indexes, logins and certificates that the user has given to pip and uv.

The files and their order are those of "Configuration" in pip's manual, and of "Configuration
files" and "Package indexes" in uv's.
"""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import platformdirs
import requests
from packaging.utils import canonicalize_name

from ..domain import words
from ..domain.errors import CiwheelsError
from . import http

ETC = Path("/etc")
GIVE_PAGE = "Give the address of the project's page instead: INDEX/PROJECT/."
_TRUE = ("1", "true", "t", "yes", "y", "on")
_NO_INDEX = {"url": ""}  # stands among uv's indexes for its option `no-index`
_ADVICE = {
    401: "Put your login in the URL or in ~/.netrc.",
    403: "Check the address, and your login if the index is private.",
    404: "Check the address.",
}

Table = dict[str, Any]


def pages_for(project: str, pypi: str) -> list[list[str]]:
    """The project's pages, in groups to ask in turn until one has it."""
    project = canonicalize_name(project)
    groups = _indexes_for(project, pypi)
    return [[f"{index.rstrip('/')}/{project}/" for index in group] for group in groups]


def _indexes_for(project: str, pypi: str) -> list[list[str]]:
    """Anyone can take a name on PyPI, so it comes last, and only if pip and uv would both ask it.

    pip ranks no index above another, so its indexes share a group.
    """

    def is_pypi(url: str) -> bool:
        return _address(url).startswith(urljoin(pypi, "/"))

    def private(urls: Iterable[str]) -> list[str]:
        return list({_address(url): url for url in urls if url and not is_pypi(url)}.values())

    pip, (uv, pinned) = _pip_options(), _uv_indexes(project)
    if pip.get("no-index", "").lower() in _TRUE or _NO_INDEX in uv:
        raise CiwheelsError(f"no-index is set for pip or uv, so no index was asked. {GIVE_PAGE}")
    if pinned:
        return [pinned]

    pip_all = _pip_indexes(pip, pypi)
    default = next((index for index in uv if index.get("default")), {"url": pypi})
    uv_default = "" if default.get("explicit") else default["url"]
    uv_extra = [index for index in uv if not index.get("default") and not index.get("explicit")]
    uv_first = [index["url"] for index in uv_extra]

    defaults = private([pip_all[0], uv_default])
    if len(defaults) > 1 and _address(uv_default) not in map(_address, pip_all):
        both = words.listing(map(http.public, defaults))
        raise CiwheelsError(f"pip and uv use different indexes, {both}. {GIVE_PAGE}")
    groups = [*([url] for url in private(uv_first)), private([*pip_all, uv_default])]
    # A flat index has no project pages, so a 404 does not show that the project is not there.
    flat = any(index.get("format") == "flat" for index in uv_extra)
    if not flat and any(map(is_pypi, pip_all)) and any(map(is_pypi, [*uv_first, uv_default])):
        groups.append([pypi])
    return groups


def get(url: str, headers: Mapping[str, str], allowed: Container[int] = ()) -> requests.Response:
    """A page or a wheel, streamed, with pip's certificate and the login of its index.

    A status other than success is an error, unless it is `allowed`.
    """
    certificate = None
    with suppress(CiwheelsError):  # an address that is given in full needs no settings
        pip = _pip_options()
        certificate = pip.get("cert")
        url = _with_login(url, [*_pip_indexes(pip, ""), *(i["url"] for i in _uv_indexes("")[0])])
    response = http.request("GET", url, headers=headers, stream=True, trust=certificate)
    if (status := response.status_code) in (200, 206) or status in allowed:
        return response
    response.close()
    raise http.error(url, f"it answered {status}. {_ADVICE.get(status, 'Try again later.')}")


def _with_login(url: str, indexes: list[str]) -> str:
    """The tables keep no login, so a file gets that of the closest index on the same server."""
    indexes.sort(key=lambda index: -len(os.path.commonprefix([_address(index), url])))  # noqa: RUF071
    for index in indexes:
        login = re.match(r"(https?://)[^/]*@([^/]+/)", index + "/")
        if login and url.startswith(origin := login[1] + login[2]):
            return login[0] + url.removeprefix(origin)
    return url


def _address(url: str) -> str:
    """One spelling for an index: without its login, and with a closing slash."""
    return re.sub(r"(?<=://)[^/]*@", "", url).rstrip("/") + "/"


def _pip_indexes(options: dict[str, str], pypi: str) -> list[str]:
    """The default one comes first. An extra one in a folder is only a store of downloads."""
    extra = re.findall(r"(?i)https?://\S+", options.get("extra-index-url", ""))
    return [options.get("index-url", pypi), *extra]


def _pip_options() -> dict[str, str]:
    """The options of `pip install`. Its section outranks [global], and variables outrank both."""
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = _option  # type: ignore[assignment, method-assign]
    parser.read_dict({"global": {}, "install": {}})
    for path in _pip_files():
        try:
            parser.read(path, encoding="locale")
        except (configparser.Error, UnicodeError):
            raise _unreadable(path) from None
    variables = [(_option(key[4:]), v) for key, v in os.environ.items() if key.startswith("PIP_")]
    options = [*parser.items("global"), *parser.items("install"), *variables]
    return {key: value for key, value in options if value}


def _option(name: str) -> str:
    return name.lower().replace("_", "-").removeprefix("--")


def _pip_files() -> list[Path]:
    """A later file overrides an earlier one. PIP_CONFIG_FILE replaces the user's own files."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    windows, home = os.name == "nt", Path(os.path.expanduser("~"))  # noqa: PTH111 - never raises
    folders = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    system, user = folders.site_config_dir, folders.user_config_path
    if sys.platform == "darwin":
        system = folders.site_data_dir
        user = folders.user_data_path if folders.user_data_path.is_dir() else home / ".config/pip"
    places = [Path(folder) for folder in system.split(os.pathsep)]
    if not windows and sys.platform != "darwin":
        places.append(ETC)
    if not os.path.exists(named):  # noqa: PTH110 - `Path("")` exists
        places += [home / ("pip" if windows else ".pip"), user]
    files = [
        place / ("pip.ini" if windows else "pip.conf") for place in (*places, Path(sys.prefix))
    ]
    return [*files, Path(named)] if named else files


def _uv_indexes(project: str) -> tuple[list[Table], list[str]]:
    """uv's indexes by rank, as `[[index]]` tables, and those that `sources` ties `project` to."""
    variable = os.environ.get
    variables = {
        "index": [
            {"name": name, "url": url, "default": key == "UV_DEFAULT_INDEX"}
            for key in ("UV_DEFAULT_INDEX", "UV_INDEX")
            # Each is URL or NAME=URL.
            for name, url in re.findall(r"(?:([\w.-]+)=)?(\S+)", variable(key, ""))
        ],
        "extra-index-url": variable("UV_EXTRA_INDEX_URL", "").split(),
        "index-url": variable("UV_INDEX_URL"),
    }
    indexes, pip_style, pins = [*_named_indexes(variables), *_pip_style_indexes(variables)], [], []
    for path in _uv_files():
        try:
            table = tomllib.loads(path.read_text("utf-8-sig"))
            if path.name == "pyproject.toml":
                table = table.get("tool", {}).get("uv", {})
            for options in (table.get("pip", {}), table):
                indexes += _named_indexes(options)
                pip_style += _pip_style_indexes(options)
            for name, sources in table.get("sources", {}).items():
                if canonicalize_name(name) == project:
                    sources = sources if isinstance(sources, list) else [sources]
                    pins += [str(source["index"]) for source in sources if "index" in source]
        except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise _unreadable(path) from None
    by_name = {index.get("name"): index["url"] for index in reversed(indexes)}
    if unknown := [pin for pin in pins if pin not in by_name]:
        raise CiwheelsError(f"[tool.uv.sources] names an index {unknown[0]!r}. Define that index.")
    return [*indexes, *pip_style], [by_name[pin] for pin in dict.fromkeys(pins)]


def _named_indexes(options: Table) -> list[Table]:
    """Its `index` tables, each with the login that UV_INDEX_NAME_USERNAME and _PASSWORD give."""
    indexes = []
    for index in options.get("index", []):
        name = re.sub(r"[^A-Z0-9]", "_", index.get("name", "").upper())
        parts = [os.environ.get(f"UV_INDEX_{name}_{part}", "") for part in ("USERNAME", "PASSWORD")]
        url = index["url"].strip()
        if any(parts):
            login = ":".join(quote(part, safe="") for part in parts)
            url = _address(url).replace("://", f"://{login}@", 1)
        indexes.append(index | {"url": url})
    return indexes


def _pip_style_indexes(options: Table) -> list[Table]:
    """The options that uv took over from pip, in the same form. They rank below `index`."""
    indexes: list[Table] = [{"url": url.strip()} for url in options.get("extra-index-url", [])]
    if url := options.get("index-url"):
        indexes.append({"url": url.strip(), "default": True})
    return [*indexes, _NO_INDEX] if options.get("no-index") else indexes


def _uv_files() -> list[Path]:
    """An earlier file overrides a later one. Any folder above may be the workspace's root."""
    variable = os.environ.get
    if named := variable("UV_CONFIG_FILE"):
        return [Path(named)]
    if variable("UV_NO_CONFIG", "").lower() in _TRUE:
        return []
    if os.name == "nt":
        user, system = variable("APPDATA", ""), [variable("PROGRAMDATA", "")]
    else:
        user = variable("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
        system = [*(variable("XDG_CONFIG_DIRS") or str(ETC / "xdg")).split(":"), str(ETC)]
    folders = [Path.cwd(), *Path.cwd().parents]
    files = [folder / name for folder in folders for name in ("uv.toml", "pyproject.toml")]
    files += [Path(folder, "uv/uv.toml") for folder in (user, *system)]
    return list(filter(os.path.isfile, files))


def _unreadable(path: Path) -> CiwheelsError:
    # The parser's own message may quote a line that holds a password.
    return CiwheelsError(f"{path} cannot be read, and may name a private index. Correct that file.")
