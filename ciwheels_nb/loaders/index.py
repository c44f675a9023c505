"""An index's project page, in HTML (PEP 503) or JSON (PEP 691), saved or live."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote, urljoin

from ..domain import limits, words
from ..domain.errors import CiwheelsError
from ..domain.tables import Tables
from .source import Source, utc

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, */*;q=0.1"
)
_FILE = r"\.(?:whl|tar\.gz|tar\.bz2|zip)"
_SPEC = re.compile(r"pypi:\s*([A-Za-z0-9][\w.-]*)\s*(?:==\s*([\w.!+-]+))?\s*", re.A | re.I)
_ADVICE = {
    401: "Put your login in the URL or in ~/.netrc.",
    403: "Check the project's name, and your login if the index is private.",
}
_FROM_PYPI = (
    "{name} was read from PyPI, since there is nothing at {asked}. "
    "If your project is private, this one is somebody else's."
)

File = dict[str, Any]


def recognises(source: Source) -> bool:
    head = source.head.lstrip()
    if head.startswith("{"):
        return '"files"' in head and ('"hashes"' in head or '"api-version"' in head)
    link = re.search(rf"""(?i)\shref\s?=\s?["']?[^\s"'<>]*?{_FILE}["'#?>\s]""", head)
    return head.startswith("<") and bool(link or "<title>Links for " in head)


def read_all(sources: Iterable[Source]) -> Tables:
    """Saved pages, read together so that the names of their folders can tell builds apart."""
    from ..domain.wheels import wheel_rows

    files: list[File] = []
    for source in sources:
        location = source.path.absolute().as_posix() if source.path else source.name
        files += _files(source, source.text(), location=location)
    return wheel_rows(files)


def fetch(spec: str) -> Tables:
    """The files of `pypi:PROJECT`, `pypi:PROJECT==VERSION` or a project page's URL."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    from ..domain.wheels import wheel_rows
    from . import http

    site = urljoin(PYPI_SIMPLE_ENDPOINT, "/")
    if found := re.match(re.escape(site) + r"project/([\w.-]+)", spec):
        spec = f"pypi:{found[1]}"
    name, groups, version = http.public(spec), [[spec]], None
    if spec.lower().startswith("pypi:"):
        if not (found := _SPEC.fullmatch(spec)):
            raise CiwheelsError(f"{name}: write pypi:PROJECT or pypi:PROJECT==VERSION.")
        groups, version = _pages(name, found[1], PYPI_SIMPLE_ENDPOINT), found[2]
    url, source, base = _first(name, groups)
    files = _files(source, source.text(limits.TEXT_BYTES), location=http.public(url), base=base)
    notes = []
    if url.startswith(site):
        files = [file | {"host": "pypi"} for file in files]
        if asked := [http.public(page) for group in groups[:-1] for page in group]:
            notes = [{"note": _FROM_PYPI.format(name=name, asked=words.listing(asked))}]
    tables = wheel_rows(files)
    tables = tables.having(notes=[*tables.notes.iter_rows(named=True), *notes])
    return _only(tables, version, name) if version else tables


def _pages(name: str, project: str, public: str) -> list[list[str]]:
    from packaging.utils import canonicalize_name

    from . import installers

    project = canonicalize_name(project)
    try:
        groups = installers.indexes_for(project, public)
    except CiwheelsError as error:
        raise CiwheelsError(f"{name}: {error}") from None
    return [[f"{index.rstrip('/')}/{project}/" for index in group] for group in groups]


def _first(name: str, groups: list[list[str]]) -> tuple[str, Source, str]:
    """The one page that exists in the first group that has any. Only a 404 leads on to the next."""
    from . import http
    from .installers import GIVE_PAGE

    for group in groups:
        found = [(url, *page) for url in group if (page := _download(name, url))]
        if len(found) > 1:
            pages = words.listing([http.public(url) for url, _, _ in found])
            raise CiwheelsError(f"{name}: {pages} all exist, and may be unrelated. {GIVE_PAGE}")
        if found:
            return found[0]
    asked = words.listing([http.public(url) for group in groups for url in group])
    cause = f"{asked} answered 404" if asked else "uv's settings leave no index for it"
    raise CiwheelsError(f"{name}: {cause}. Check the project's name, and pip's and uv's indexes.")


def _download(name: str, url: str) -> tuple[Source, str] | None:
    """The page and its address after redirects. requests sends a URL's login to its host alone."""
    from . import http, installers

    if "@" in http.public(url):  # the password is still there, so the address cannot be quoted
        raise CiwheelsError("An index's address has a / in its login. Write that as %2F.")
    if not installers.is_web(url):
        raise CiwheelsError(
            f"{name}: {http.public(url)} is not a web address. {installers.GIVE_PAGE}"
        )
    body, cause = bytearray(), None
    with installers.get(url, {"Accept": _ACCEPT}) as response:
        if (status := response.status_code) == 404:
            return None
        if status != 200:
            advice = _ADVICE.get(status, "Try again later.")
            raise CiwheelsError(f"{name}: {http.public(url)} answered {status}. {advice}")
        try:
            for chunk in response.iter_content(1 << 20):
                body += chunk
                if len(body) > limits.TEXT_BYTES:
                    break
        except OSError:
            cause = "the connection broke off. Try again."
    source = Source(name, bytes(body))
    if cause or not recognises(source):
        raise source.error(cause or "it lists no wheels. Give one project's page: INDEX/PROJECT/.")
    return source, http.public(response.url)


def _only(tables: Tables, version: str, name: str) -> Tables:
    from ..domain.wheels import of_version, ordered

    wheels, sdists = of_version(tables.wheels, version), of_version(tables.sdists, version)
    if wheels.is_empty() and sdists.is_empty():
        newest = ordered([*tables.wheels["version"], *tables.sdists["version"]])[:-4:-1]
        raise CiwheelsError(f"{name}: there is no such release. Try {words.listing(newest)}.")
    return tables.having(wheels=wheels, sdists=sdists)


def _files(source: Source, text: str, *, location: str, base: str = "") -> list[File]:
    try:
        listed = _json_files(text) if text.lstrip().startswith("{") else _html_files(text, base)
        # Only PyPI and its mirrors number their pages.
        host = "pypi" if '"_last-serial"' in text or "<!--SERIAL " in text else "index"
        common = {"stage": "published", "host": host, "location": location}
        return [file | common | {"url": _url(file["url"], base)} for file in listed]
    # HTMLParser asserts on a malformed declaration.
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, AssertionError):
        raise source.error("it is cut off, or not an index's page. Save it again.") from None


def _url(href: str, base: str) -> str | None:
    """Only a web address, without a login: a page must not point at this machine's files."""
    url = href.partition("#")[0]
    if base and url and not url.startswith(("http://", "https://")):
        url = urljoin(base, url)
    found = re.match(r"(https?://)(?:[^/]*@)?(.*)", url)
    return found[1] + found[2] if found else None


def _json_files(text: str) -> Iterator[File]:
    for file in json.loads(text)["files"]:
        size = re.fullmatch(r"([0-9]{1,15})(\.0)?", str(file.get("size")))
        yield {
            "filename": _text(file["filename"]) or "",
            "url": _text(file.get("url")) or "",
            "bytes": size and int(size[1]),
            "sha256": _text((file.get("hashes") or {}).get("sha256")),
            "uploaded_at": utc(file.get("upload-time")),
            "yanked": bool(file.get("yanked")),
            "requires_python": _text(file.get("requires-python")),
        }


def _html_files(text: str, base: str) -> Iterator[File]:
    # Importing it takes 0.1 s, which a saved JSON page is spared.
    from pypi_simple import UnsupportedRepoVersionError, parse_links_stream

    if _is_cut_off(text):
        raise ValueError
    try:
        with warnings.catch_warnings(action="ignore"):  # of a newer minor version of the format
            links = list(parse_links_stream([text], base or None))
    except UnsupportedRepoVersionError:
        raise ValueError from None
    for found in links:
        href, link = found.url, found.attrs
        # pip, too, goes by the address and not by the link's text.
        filename = unquote(re.split(r"[#?]", href)[0].rpartition("/")[2])
        digest = re.search(r"#sha256=([0-9a-f]{64})", href)
        yield {
            "filename": _text(filename) or "",
            "url": href,
            "sha256": digest and digest[1],
            "uploaded_at": utc(link.get("data-upload-time")),
            "yanked": "data-yanked" in link,
            "requires_python": _text(link.get("data-requires-python")),
        }


def _is_cut_off(html: str) -> bool:
    """Parsers accept any part of a page, so look for a tag, a link or a page that never ends."""
    html = html.lower()
    return (
        html.rfind("<") > html.rfind(">")
        or len(re.findall(r"<a[\s>]", html)) > len(re.findall(r"</a\s*>", html))
        or bool(re.search(r"<(html|body)", html) and not re.search(r"</(html|body)", html))
    )


def _text(value: object) -> str | None:
    if not value or not isinstance(value, str):
        return None
    return value[: limits.LINE_CHARACTERS].encode(errors="replace").decode()  # lone surrogates
