"""An index's project page, in HTML (PEP 503) or JSON (PEP 691), saved or live."""

import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote, urljoin

import polars as pl

from ..domain import limits, words
from ..domain.errors import CiwheelsError, NotFoundError
from ..domain.tables import Tables
from .source import Source, utc

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, */*;q=0.1"
)
_SPEC = re.compile(r"pypi:\s*([A-Za-z0-9][\w.-]*)\s*(?:==\s*([\w.!+-]+))?\s*", re.A | re.I)
_JSON = re.compile(r"\s*(?:```\w*\s+)?(?=\{)")  # a copy from a chat or an issue has a code fence
_LINK = re.compile(
    r"""(?i:\shref\s?=\s?["']?[^\s"'<>]*?\.(?:whl|tar\.gz|tar\.bz2|zip)["'#?>\s])"""
    r"|<title>Links for "
)
_STATUS = re.compile(r'project-status"[^\[\]<>]{0,300}?"(archived|quarantined)"')  # PEP 792

File = dict[str, Any]


def recognises(source: Source) -> bool:
    head = source.head.lstrip()
    if _JSON.match(head):
        return '"files"' in head and ('"hashes"' in head or '"api-version"' in head)
    return head.startswith("<") and bool(_LINK.search(head))


def read_all(sources: Iterable[Source]) -> Tables:
    """Saved pages, read together so that the names of their folders can tell builds apart."""
    from ..domain.wheels import wheel_rows

    return wheel_rows(
        file
        for source in sources
        for file in _files(source, source.place.as_posix() if source.path else source.name)
    )


def fetch(spec: str) -> Tables:
    """The files of `pypi:PROJECT`, `pypi:PROJECT==VERSION` or a project page's URL."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    from ..domain.wheels import wheel_rows
    from . import http, installers

    pypi = urljoin(PYPI_SIMPLE_ENDPOINT, "/")
    if for_browsers := re.match(re.escape(pypi) + r"project/([\w.-]+)", spec):
        spec = f"pypi:{for_browsers[1]}"
    name, named = http.public(spec), _SPEC.fullmatch(spec)
    if spec.lower().startswith("pypi:") and not named:
        raise CiwheelsError(f"{name}: write pypi:PROJECT or pypi:PROJECT==VERSION.")
    try:
        groups = installers.pages_for(named[1], PYPI_SIMPLE_ENDPOINT) if named else [[spec]]
        url, files = _first_page(groups)
    except CiwheelsError as error:
        raise type(error)(f"{name}: {error}" if named else str(error)) from None
    from_pypi = url.startswith(pypi)
    tables = wheel_rows(file | {"host": "pypi"} if from_pypi else file for file in files)
    if named:  # a mirror stands for PyPI, though only the mirror's folders can name a build
        wheels, sdists = (
            t.with_columns(host=pl.lit("pypi")) for t in (tables.wheels, tables.sdists)
        )
        tables = tables.having(wheels=wheels, sdists=sdists)
    if from_pypi and (asked := _listed(groups[:-1])):
        note = (
            f"{name} was read from PyPI, since there is nothing at {asked}. "
            "If your project is private, this one is somebody else's."
        )
        tables = tables.having(notes=[*tables.notes.to_dicts(), {"note": note}])
    return _only(tables, named[2], name) if named and named[2] else tables


def fetch_each(projects: Iterable[str]) -> list[Tables]:
    """The files of several projects. One that cannot be read leaves only a note."""
    from .http import in_parallel

    def fetched(project: str) -> Tables:
        try:
            return fetch(f"pypi:{project}")
        except CiwheelsError as error:
            return Tables.of(notes=[{"note": str(error)}])

    return list(in_parallel(fetched, projects, workers=8))


def _first_page(groups: list[list[str]]) -> tuple[str, list[File]]:
    """The one page that exists in the first group that has any. Only a 404 leads on to the next."""
    from .installers import GIVE_PAGE

    for group in groups:
        found = {url: files for url in group if (files := _download(url)) is not None}
        if len(found) > 1:
            raise CiwheelsError(f"{_listed([found])} all exist, and may be unrelated. {GIVE_PAGE}")
        if found:
            return found.popitem()
    asked = _listed(groups)
    cause = f"{asked} answered 404" if asked else "uv's settings leave no index for it"
    raise NotFoundError(f"{cause}. Check the project's name, and pip's and uv's indexes.")


def _listed(groups: Iterable[Iterable[str]]) -> str:
    from . import http

    return words.listing(http.public(url) for group in groups for url in group)


def _download(url: str) -> list[File] | None:
    from . import http, installers

    if "@" in http.public(url):  # the password may still be there, so the address is not quoted
        raise CiwheelsError("An index's address has a / in its login. Write that as %2F.")
    body = io.BytesIO()
    with installers.get(url, {"Accept": _ACCEPT}, allowed=[404]) as response:
        if response.status_code == 404:
            return None
        http.download(response, body, limits.TEXT_BYTES)
    source = Source(http.public(url), body.getvalue())
    if not recognises(source):
        raise source.error(
            "it lists no wheels. Give one project's page, INDEX/PROJECT/, and any login."
        )
    return _files(source, source.name, base=http.public(response.url))


def _only(tables: Tables, version: str, name: str) -> Tables:
    from ..domain.wheels import of_version, ordered

    wheels, sdists = of_version(tables.wheels, version), of_version(tables.sdists, version)
    if wheels.is_empty() and sdists.is_empty():
        newest = ordered([*tables.wheels["version"], *tables.sdists["version"]])[:-4:-1]
        raise CiwheelsError(f"{name}: there is no such release. Try {words.listing(newest)}.")
    return tables.having(wheels=wheels, sdists=sdists)


def _files(source: Source, location: str, base: str = "") -> list[File]:
    text = source.text()
    # Only PyPI and its mirrors number their pages.
    host = "pypi" if '"_last-serial"' in text or "<!--SERIAL " in text else "index"
    status = next(iter(_STATUS.findall(text)), None)
    common = {"host": host, "location": location, "project_status": status}
    try:
        if start := _JSON.match(text):
            entries = json.JSONDecoder().raw_decode(text, start.end())[0]["files"]
        else:
            entries = _links(text, base)
        found = [_file(entry, base) | common for entry in entries]
    # HTMLParser asserts on a malformed declaration.
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, AssertionError):
        raise source.error(
            "it is cut off, or not an index's page. Fetch or save it again."
        ) from None
    if status == "quarantined" and not found:
        raise source.error("the project is quarantined, so its files are hidden. Ask its index.")
    return found


def _file(entry: dict[str, Any], base: str) -> File:
    """An entry of PEP 691 as the columns of `wheels`."""
    url = (_text(entry.get("url")) or "").partition("#")[0]
    # Only a web address is kept, without its login: a page must not point at this machine's files.
    web = re.match(r"(https?://)(?:[^/]*@)?(.*)", url if "://" in url else urljoin(base, url))
    size = re.fullmatch(r"([0-9]{1,15})(\.0)?", str(entry.get("size")))
    return {
        "filename": _text(entry["filename"]) or "",
        "url": web[1] + web[2] if url and web else None,
        "bytes": size and int(size[1]),
        "sha256": _text((entry.get("hashes") or {}).get("sha256")),
        "uploaded_at": utc(entry.get("upload-time")),
        "yanked": bool(entry.get("yanked")),
        "requires_python": _text(entry.get("requires-python")),
    }


def _links(html: str, base: str) -> Iterator[dict[str, Any]]:
    """The links of PEP 503 as entries of PEP 691, whose keys are their `data-` attributes."""
    # Importing it takes 0.1 s, which a saved JSON page is spared.
    from pypi_simple import UnsupportedRepoVersionError, parse_links_stream

    if _is_cut_off(html.lower()):
        raise ValueError
    try:
        with warnings.catch_warnings(action="ignore"):  # of a newer minor version of the format
            links = list(parse_links_stream([html], base or None))
    except UnsupportedRepoVersionError:
        raise ValueError from None
    for link in links:
        digest = re.search(r"#sha256=(?P<sha256>[0-9a-f]{64})", link.url)
        yield {key.removeprefix("data-"): value for key, value in link.attrs.items()} | {
            # pip, too, goes by the address and not by the link's text.
            "filename": unquote(re.split(r"[#?]", link.url)[0].rpartition("/")[2]),
            "url": link.url,
            "hashes": digest and digest.groupdict(),
            "yanked": "data-yanked" in link.attrs,
        }


def _is_cut_off(html: str) -> bool:
    """Parsers accept any part of a page, so look for a tag, a link or a page that never ends."""
    return (
        html.rfind("<") > html.rfind(">")
        or len(re.findall(r"<a[\s>]", html)) > len(re.findall(r"</a\s*>", html))
        or bool(re.search(r"<(html|body)", html) and not re.search(r"</(html|body)", html))
    )


def _text(value: object) -> str | None:
    if not value or not isinstance(value, str):
        return None
    return value[: limits.LINE_CHARACTERS].encode(errors="replace").decode()  # lone surrogates
