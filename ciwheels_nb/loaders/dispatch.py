"""Tell sources apart by their content, and hand each to its loader."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from ..domain import masking, words
from ..domain.errors import CiwheelsError
from ..domain.rules import Rules, builtin, parse
from ..domain.tables import Tables
from . import files, packed
from .source import PREFIX, Source, piped

Given = str | bytes | os.PathLike[str] | Source

# The loaders' modules, in the order in which they are asked, with what each one reads.
_KINDS = {
    "snapshot": "snapshot",
    "wheelhouse": "wheels",
    "index": "index page",
    "github_json": "GitHub JSON",
    "workflow": "workflow",
    "page": "page",
    "log": "log",
}
_NAMES_ITS_JOB = re.compile("Complete job name: |Search logs")
_ADDRESS = re.compile(r"(?:https?://|pypi:)\S+", re.IGNORECASE)
_OUR_REPORT = '<meta name="generator" content="ciwheels_nb">'
# What a search finds is taken for a log or a page only if it does not look like documentation.
_PLAIN_NAME = re.compile(r"\.(?:te?xt|(?:std)?(?:out|err)|output)$|^(?!.*\.[a-z]+$)")
_DOCUMENT = re.compile(
    r"(?m)\A#!|^(?:```|>>> |\.\. [\w-]+::|Metadata-Version: )"
    # Near the top, a sentence and then the block that it quotes.
    r"|\A(?:.*\n){0,20}?[A-Z][a-z]*(?: [a-z,']+){3}.*[.:]\r?\n\r?\n(?:  |Traceback)"
)
_EXPECTED = (
    "Give a copied run page, a job log, GitHub's JSON, a workflow, an index page, a wheel "
    "or a snapshot."
)


@dataclass
class _Found:
    addresses: set[str] = field(default_factory=set)
    sources: defaultdict[str, list[Source]] = field(default_factory=lambda: defaultdict(list))
    skipped: set[str] = field(default_factory=set)


def load(given: Iterable[Given], rules: Rules | None = None, runs: int = 100) -> list[Tables]:
    """The tables of each source. Their order does not depend on the order of `given`."""
    parts: list[Tables] = []
    listed = []
    with ExitStack() as opened:
        found = _find(given, opened)
        for loader, kind in _KINDS.items():
            if sources := _distinct(loader, found.sources[loader]):
                parts += _read(loader, sources, rules)
                listed += [(source.name, kind) for source in sources if loader != "snapshot"]
    for address in sorted(found.addresses):
        kind, tables = _fetch(address, rules, runs)
        parts.append(tables)
        listed.append((public(address), kind))
    now = datetime.now(UTC).replace(microsecond=0)
    rows = [{"source": name, "kind": kind, "loaded_at": now} for name, kind in listed]
    skipped = words.listing(sorted(found.skipped), 4)
    notes = [{"note": f"Skipped, as of no known kind: {skipped}."}] if skipped else []
    return [*parts, Tables.of(sources=rows, notes=notes)] if rows or notes else parts


def _fetch(address: str, rules: Rules | None, runs: int) -> tuple[str, Tables]:
    github = _loader("github")
    if github.recognises_url(address):
        return "GitHub", github.fetch(address, runs=runs, rules=rules)
    return "index", _loader("index").fetch(address)


def kind_of(source: Source) -> str | None:
    """The loader that would read it."""
    if _OUR_REPORT in source.head[:200]:  # it quotes logs, and would be read as one
        return None
    if re.match(PREFIX, source.head):  # the commonest source need not wait for the other loaders
        return "log"
    return next((name for name in _KINDS if _loader(name).recognises(source)), None)


def public(address: str) -> str:
    """Without the login and the query, either of which may be a secret of any shape."""
    return masking.mask(_loader("http").public(address))


def one(given: Given) -> Source:
    """A single file or paste."""
    if isinstance(given, Source):
        return given
    if isinstance(given, bytes):
        return Source("pasted text", given)
    if isinstance(given, str) and _is_paste(given):
        return Source("pasted text", given.encode(errors="replace"))
    if not isinstance(given, str | os.PathLike):
        raise CiwheelsError(f"{given!r:.60} is no source. Give a path, a URL or the text itself.")
    path = os.path.expanduser(given)  # noqa: PTH111 - Path raises on an unknown user or a long name
    name = words.shorten(files.shown(given), 300)
    if os.path.isdir(path):  # noqa: PTH112
        raise CiwheelsError(f"{name}: it is a folder. Name one file, or use `cw.load`.")
    if not os.path.exists(path):  # noqa: PTH110
        raise CiwheelsError(
            f"{name}: there is no such file. Check the path, or paste the whole text."
        )
    try:
        with Path(path).open("rb") as stream:
            if Path(path).is_fifo():  # as in `<(gh run view)`
                return piped(name, stream)
    except OSError as error:
        raise CiwheelsError(
            f"{name}: it cannot be read: {error.strerror}. Check its permissions."
        ) from None
    return Source(files.shown(_short(Path(path))), Path(path))


def is_address(given: object) -> bool:
    return isinstance(given, str) and bool(_ADDRESS.fullmatch(given))


def read_rules(path: Given | None) -> Rules | None:
    """A user's rules, which outrank the built-in ones."""
    if path is None:
        return None
    source = one(path)
    return parse(source.text(), source.name) + builtin()


def _is_paste(text: str) -> bool:
    """Blank, of several lines or columns, or one line of JSON or HTML: anything but a path."""
    return bool(re.search(r'[\n\r\t\0]|^\s*(?:$|<|\[?\s*\{\s*")', text))


def _short(path: Path) -> str:
    """A name for reports and snapshots, which should not give away the user's home folder."""
    if not path.is_absolute():
        return path.as_posix()
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd()).as_posix()
    if path.parent == Path.home():
        return path.name
    return Path(path.parent.name, path.name).as_posix()


def logs(given: Given, opened: ExitStack) -> list[Source]:
    """The logs in a zip; or else the one file, if it is any kind of text."""
    source = one(given)
    inside = packed.unpack(source, opened, _is_whole)
    if [file.name for file in inside] != [source.name]:
        inside = _distinct("log", _find([source], opened).sources["log"])
        if not inside:
            raise source.error("it holds no log. Read it with `cw.load`.")
    elif not inside[0].head.strip() or "\0" in inside[0].head[:1000]:
        raise not_a_log(inside[0])
    return inside


def not_a_log(source: Source) -> CiwheelsError:
    if kind_of(source):
        return source.error("it is not a log. Give a job's log, or read it with `cw.load`.")
    return source.error(f"{_why_not(source)}. Give a job's log.")


def _find(given: Iterable[Given], opened: ExitStack) -> _Found:
    found = _Found()
    groups = []
    for item in given:
        pieces = item.split(maxsplit=100) if isinstance(item, str) else []
        if pieces and all(map(is_address, pieces)):
            found.addresses.update(pieces)
            continue
        paths = _paths(item)
        outer = [one(item)] if paths is None else [one(path) for path in paths]
        name = outer[0].name if paths is None else files.shown(str(item))
        groups.append(
            (name, [file for source in outer for file in packed.unpack(source, opened, _is_whole)])
        )
    # A shell's `logs/*` gives the parts of one archive separately.
    every = [source for _, sources in groups for source in sources]
    numbered = any(re.match(r"-?\d+_", source.place.name) for source in every)
    archives = _loader("log.files").gather(every) if numbered else {}
    found.sources["log"] += {id(archive): archive for archive in archives.values()}.values()
    for name, sources in groups:
        loose = [source for source in sources if source not in archives]
        unknown = [s for s in loose if not _sort(s, found, searched=s.name != name)]
        if [source.name for source in unknown] == [name]:
            raise unknown[0].error(f"{_why_not(unknown[0])}. {_EXPECTED}")
        if len(unknown) == len(sources):
            held = words.count(len(sources), "file")
            cause = f"none of its {held} is a source" if sources else "no file is there"
            raise CiwheelsError(f"{name}: {cause}. {_EXPECTED}")
        found.skipped.update(source.name for source in unknown)
    return found


def _is_whole(source: Source) -> bool:
    return files.is_distribution(source.place.name) or _loader("snapshot").recognises(source)


def _paths(given: Given) -> list[Path] | None:
    """The files of a folder or a glob; None for anything else."""
    if not isinstance(given, str | os.PathLike) or _is_paste(os.fspath(given)):
        return None
    path = os.path.expanduser(given)  # noqa: PTH111
    globbed = re.search(r"[*?[]", path) and not os.path.exists(path)  # noqa: PTH110
    return files.under(path) if globbed or os.path.isdir(path) else None  # noqa: PTH112


def _sort(source: Source, found: _Found, *, searched: bool) -> bool:
    """File it under its loader; False if it has none."""
    loader = kind_of(source)
    if searched and loader in ("page", "log") and _only_quotes(source, loader):
        return False
    if loader:
        found.sources[loader].append(source)
    if loader == "page" and "Search logs" in source.head:  # a job's page holds its log too
        found.sources["log"].append(source)
    return loader is not None


def _only_quotes(source: Source, loader: str) -> bool:
    """Whether it is documentation or code, which may quote a failure that never happened here."""
    name = source.place.name.lower()
    if re.search(r"\.log\b", name) or re.match(PREFIX, source.head):
        return False
    if loader == "page":  # which scrapers save as Markdown
        return not (_PLAIN_NAME.search(name) or name.endswith(".md"))
    return not _PLAIN_NAME.search(name) or bool(_DOCUMENT.search(source.head))


def _why_not(source: Source) -> str:
    if _OUR_REPORT in source.head:
        return "it is a report, which cannot be read back"
    if not source.head.strip():
        return "it is empty"
    if source.format:
        return (
            f"it is {source.format} of no known kind, such as a saved web page or a server's "
            "error. For a run's page, select all in the browser and copy it"
        )
    if "\0" in source.head or source.head.count("�") > len(source.head) / 20:
        return "it is binary, or in an encoding other than UTF-8 and UTF-16 with a byte order mark"
    start = words.shorten(masking.mask(source.head), 40)
    return f"its text, which starts {start!r}, is of no known kind"


def _distinct(loader: str, sources: list[Source]) -> list[Source]:
    """A copy counts once, unless its name is all that says which job or build it is of."""
    sizes = Counter(source.size for source in sources)

    def identity(source: Source) -> object:
        told = loader == "page" or (loader == "log" and _NAMES_ITS_JOB.search(source.head))
        if told and sizes[source.size] > 1:
            with source.open() as stream:
                return hashlib.file_digest(stream, "sha256").digest()  # type: ignore[call-overload]
        return source.path.resolve() if source.path else source

    ordered = sorted(sources, key=lambda s: (s.name, _pasted(s), str(s.place)))
    firsts: dict[object, Source] = {}
    for source in ordered:
        firsts.setdefault(identity(source), source)
    return list(firsts.values())


def _pasted(source: Source) -> bytes:
    return source.content if isinstance(source.content, bytes) else b""


def _read(name: str, sources: list[Source], rules: Rules | None) -> Iterator[Tables]:
    loader = _loader(name)
    options = {"rules": rules} if name in ("github_json", "page", "log") else {}
    if hasattr(loader, "read_all"):  # its sources shed light on each other
        yield loader.read_all(sources, **options)
    else:
        for source in sources:
            tables = loader.read(source, **options)
            if name == "page":  # a run that it does not name goes by the page's own name
                named = tables.runs.with_columns(label=pl.lit(masking.mask(source.name)))
                tables = tables.having(runs=named)
            yield tables


def _loader(name: str) -> Any:
    """Importing a loader only when it is asked keeps a command's start quick."""
    return import_module(f".{name}", __package__)
