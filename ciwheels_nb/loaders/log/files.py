"""The jobs' logs in a file: one log, gh's output for many, or a run's archive."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import webencodings

from ...domain import limits, words
from ..source import HEAD_BYTES, Source
from .lines import STAMP, Log

_NUMBERED = re.compile(r"-?\d+_(.*)\.txt")
_GH_LINE = re.compile(
    rf"([^\t\n\x1b]{{1,400}})\t[^\t\n]{{0,400}}\t[^\t\n\d]{{0,9}}{STAMP}".encode()
)
_RUNNER = b"Current runner version: "
# The marks of cibuildwheel, pip and uv as PowerShell saves them, taking each byte for a character.
_MARKS = {
    mark.encode().decode(code_page): mark
    for mark in ("✓", "✕", "×", "╰─")
    for code_page in ("cp437", "cp850", "cp1252")
}


@dataclass(frozen=True)
class Archive(Source):
    """A run's log archive, zipped or not: `0_job.txt`, and the same again as `job/1_step.txt`."""

    jobs: tuple[Source, ...]
    steps: tuple[Source, ...]


def gather(sources: Iterable[Source]) -> dict[Source, Source]:
    """The archive of each file that is a part of one."""
    ordered = sorted(dict.fromkeys(sources), key=lambda s: (words.natural(s.name), s.place))
    numbered = [source for source in ordered if _NUMBERED.fullmatch(source.place.name)]
    # An archive numbers jobs and steps alike, but a job's folder shows what it is.
    folders = {s.place.parent / _title(s) for s in numbered}
    folders |= {s.place.parent for s in numbered if _title(s) == "Set up job"}
    parts: defaultdict[PurePath, tuple[list[Source], list[Source]]] = defaultdict(lambda: ([], []))
    for source in numbered:
        if source.place.parent in folders:
            parts[source.place.parent.parent][1].append(source)
        elif re.match(rf"\W?{STAMP}", source.head):
            parts[source.place.parent][0].append(source)
    archives: dict[PurePath, Source] = {}
    found: dict[Source, Source] = {}
    for root, (jobs, steps) in parts.items():
        # The other files are GitHub's notes on queueing jobs and expanding matrices.
        ran = [s for s in jobs if re.search(r"Current runner version: |##\[(group|error)", s.head)]
        if ran or steps:
            first = (ran or steps)[0]
            name = first.name.rsplit("/", 1 if ran else 2)[0]
            archives[root] = Archive(name, b"", tuple(ran), tuple(steps))
            found |= dict.fromkeys([*jobs, *steps], archives[root])
    for source in ordered:  # the runner's own records
        place = source.place
        own = place.name == "system.txt" or "runner-diagnostic-logs" in place.parts
        if own and (root_of := next((p for p in place.parents if p in archives), None)):
            found[source] = archives[root_of]
    return found


def logs_in(source: Source) -> Iterator[Log]:
    if isinstance(source, Archive):
        yield from _archived(source)
    elif source.format:
        raise source.error(
            f"it is {source.format}, such as a server's error page, and not a log. "
            "Download the log again, or save it as plain text."
        )
    else:
        yield from _by_job(_log(source, _utf8(source)))


def _utf8(source: Source) -> bytes:
    """Decoded a piece at a time, so that the text is never held twice."""
    source.within(limits.LOG_BYTES)
    whole = io.BytesIO()
    suspected: set[str] = set()  # a search for one character is far quicker than for several
    with source.open() as stream:
        pieces = iter(lambda: stream.read(HEAD_BYTES), b"")
        for text in webencodings.iter_decode(pieces, "utf-8")[0]:
            whole.write(text.encode())
            suspected.update(garbled for garbled in _MARKS if garbled[0] in text)
    data = whole.getvalue()
    for garbled in suspected:
        data = data.replace(garbled.encode(), _MARKS[garbled].encode())
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def _log(source: Source, data: bytes, job: str | None = None) -> Log:
    return Log(name=source.name, source=source, data=data, start=0, end=len(data), job=job)


def _by_job(log: Log) -> Iterator[Log]:
    """gh starts each line with its job's name. Neighbours of one name each name their runner."""
    # A title or a pasted command may stand above the first line.
    first = re.compile(b"(?m)^" + _GH_LINE.pattern).search(log.data, 0, 2000)
    if not first:
        yield log
    while first:
        job = first[1]
        stranger = re.compile(b"\n(?!" + re.escape(job) + b"\t)(?=" + _GH_LINE.pattern + b")")
        other = stranger.search(log.data, first.end())
        end = other.end() if other else log.end
        starts = [log.start, *list(log.places(_RUNNER, end=end))[1:]]
        for start, stop in zip(starts, [*starts[1:], end], strict=True):
            yield replace(log, end=stop, job=job.decode(errors="ignore"))
            lines = log.data.count(b"\n", start, stop) if stop < log.end else 0
            log = replace(log, start=stop, first_line=log.first_line + lines)
        first = _GH_LINE.match(log.data, end)


def _archived(archive: Archive) -> Iterator[Log]:
    steps: defaultdict[str, list[Source]] = defaultdict(list)
    for step in archive.steps:
        steps[step.place.parent.name].append(step)
    whole = set()
    for source in archive.jobs:
        title = _title(source)
        whole.add(job := title if title in steps else re.sub(r" \(\d+\)$", "", title))
        yield _with_step_names(_log(source, _utf8(source), title), steps.get(job, []))
    for job in sorted(steps.keys() - whole):
        data = b"".join(_utf8(step).removesuffix(b"\n") + b"\n" for step in steps[job])
        log = replace(_log(steps[job][0], data, job), name=f"{archive.name}/{job}")
        yield _with_step_names(log, steps[job])


def _with_step_names(log: Log, steps: list[Source]) -> Log:
    starts = ((_log(step, step.head[:100].encode()).time(0), _title(step)) for step in steps)
    return replace(log, step_names=tuple(sorted((time, name) for time, name in starts if time)))


def _title(source: Source) -> str:
    return source.place.stem.partition("_")[2]
