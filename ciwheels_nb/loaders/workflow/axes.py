"""The axes of declared jobs. A matrix key says what its value is, as a name often does not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from ...domain.axes import parse_axes
from ...domain.schema import AXES
from ..expression.values import leaves, shape
from . import runners
from .jobs import Job

Axes = dict[str, str | None]
Path = tuple[Any, ...]

_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+)*t?(?:-dev|\.x)?")
_FILLER = {"version", "versions", "ver", "v", "short", "full", "tag", "toolkit", "name", "build"}
_SUBJECTS = {
    **dict.fromkeys(["python", "py", "pyver", "cpython", "cp", "interpreter"], "python"),
    **dict.fromkeys(["cuda", "cu", "cudaver", "cudatoolkit", "ctk"], "cuda"),
    **dict.fromkeys(["rocm", "rocmver", "hip"], "rocm"),
    **dict.fromkeys(["torch", "pytorch", "torchver"], "torch"),
    "pypy": "pypy",
}
_PACKED = {"python": "cp", "pypy": "pp", "cuda": "cu"}  # how 311 and 118 are spelt
# These keys hold commands and selectors, which name what is left out as often as what is built.
_ASIDE = {"skip", "exclude", "before", "after", "args", "flags", "cmd", "command", "url", "path"}
_SEVERAL = re.compile(r"\w*\{[^{}]*\}|(?:[a-z]*3\.[0-9]+t?[ ,]+)+[a-z]*3\.[0-9]+t?")  # Pythons
# A reading's CUDA version counts only if it is of the same accelerator.
_PARENTS = {
    "accelerator_version": "accelerator",
    "accelerator_full_version": "accelerator",
    "libc": "os",
}
_PLAIN = re.compile(r"[\w.+-]{0,30}")
_PYTHON = re.compile(r"[a-z]*-?3\.[0-9]|[cpg]p3[0-9{*?]")
_LONGEST = 100


def axes_of(jobs: Sequence[Job]) -> list[Axes]:
    phrases = [list(_phrases(job)) for job in jobs]
    parsed = _parsed(chain(*phrases, map(_runner, jobs)))
    meaningful = {phrase for phrase, row in parsed.items() if any(_first([row]).values())}
    found = [_first([parsed[phrase] for phrase in some]) for some in phrases]
    families = defaultdict(list)
    for job, axes in zip(jobs, found, strict=True):
        families[job.ids].append((job, axes))
    for family in families.values():
        # A variant that all its jobs name tells them from another matrix's: "Build AVX2".
        shared = _known_variant(family[0][0].name) if family[0][0].values else None
        if shared and all(shared in job.name for job, _ in family):
            for _, axes in family:
                axes["variant"] = shared
        _from_runners(family, parsed)
        _variants(family, meaningful)
    return found


def _parsed(phrases: Iterable[str]) -> dict[str, dict[str, Any]]:
    return {row["name"]: row for row in parse_axes(sorted(set(phrases))).iter_rows(named=True)}


def _runner(job: Job) -> str:
    return " ".join(job.labels)[:_LONGEST]


def _words(path: Path) -> list[str]:
    keys = " ".join(key[:_LONGEST] for key in path if isinstance(key, str))
    return re.findall(r"[a-z0-9]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", keys).lower())


def _phrase(path: Path, value: str) -> str | None:
    """A value in words that `parse_axes` reads: `cuda-version: 12.2` is "cuda 12.2"."""
    words = _words(path)
    if not value or len(value) > _LONGEST or _ASIDE.intersection(words):
        return None
    if not _VERSION.fullmatch(value):
        return _SEVERAL.sub("", value)
    subject = [word for word in words if word not in _FILLER and word != "cibw"][-1:]
    if not subject:  # a list's item, or a key such as `version`
        return f"python {value}" if re.match(r"3\.[0-9]+", value) and not words else None
    name = _SUBJECTS.get(subject[0])
    if name in _PACKED and re.fullmatch(r"3[0-9]+t?|[0-9]{3}", value):
        return _PACKED[name] + value
    return name and f"{name} {value}"


def _phrases(job: Job) -> Iterator[str]:
    """What may give a job's axes, the surest first."""
    values = [(path, shape(value)) for path, value in leaves(job.values)]
    keyed = [*values, *((path, shape(value)) for path, value in leaves(job.inputs))]
    yield from filter(None, (_phrase(p, v) for p, v in keyed if _VERSION.fullmatch(v)))
    # Of a called workflow's inputs, only a few describe the build.
    telling = {"arch", "platform", "os", "target", *_SUBJECTS}
    values += [(p, v) for p, v in keyed[len(values) :] if telling.intersection(_words(p)[-2:])]
    plain = [(p, v) for p, v in values if v not in job.labels and not runners.hosted(v)]
    yield from filter(None, (_phrase(p, v) for p, v in plain))
    # A runner's label is left for last: Linux runners build for Android too.
    title = _SEVERAL.sub("", job.title[: 2 * _LONGEST])
    yield " ".join(word for word in title.split() if word not in job.labels)


def _first(readings: list[dict[str, Any]]) -> Axes:
    """Each axis from the first reading that gives it and fits what is known so far."""
    axes: Axes = dict.fromkeys(AXES)
    for reading in readings:
        for axis in AXES:
            parent = _PARENTS.get(axis)
            fits = parent is None or axes[parent] == reading[parent]
            if axis != "variant" and not axes[axis] and fits:
                axes[axis] = reading[axis]
    return axes


def _from_runners(family: list[tuple[Job, Axes]], parsed: dict[str, dict[str, Any]]) -> None:
    """A runner gives the system of a job that builds something.

    Builds cross-compile, so it gives the architecture only where the matrix has both kinds.
    """
    labels = [
        job.labels or [shape(value) for _, value in leaves([job.values, job.inputs])]
        for job, _ in family
    ]
    machines = list(map(runners.context, labels))
    native = any(machine["arch"] == "ARM64" for machine in machines)
    intel = [any(map(runners.intel_mac, own)) for own in labels]
    macs = {on_intel for on_intel, m in zip(intel, machines, strict=True) if m["os"] == "macOS"}
    for (job, axes), machine, on_intel in zip(family, machines, intel, strict=True):
        system = (machine["os"] or "").lower() or parsed[_runner(job)]["os"]
        if job.values or axes["python"] or (job.uploads and any(axes.values())):
            axes["os"] = axes["os"] or system
        if axes["arch"] or axes["os"] != system:
            continue
        if machine["os"] == "macOS" and len(macs) == 2:
            axes["arch"] = "x86_64" if on_intel else "aarch64"
        elif native and machine["arch"]:
            axes["arch"] = "aarch64" if machine["arch"] == "ARM64" else "x86_64"


def _variants(family: list[tuple[Job, Axes]], meaningful: set[str]) -> None:
    """Name what tells apart the jobs of one matrix that agree on every other axis."""
    # Two lists of Pythons for one platform are shares of one build, not variants of it.
    values = [
        {path: shape(v) for path, v in leaves(job.values) if not _is_pythons(shape(v))}
        for job, _ in family
    ]
    cells: list[tuple[str | None, ...]] = [tuple(axes.values()) for _, axes in family]
    paths = dict.fromkeys(path for own in values for path in own)
    spent = {p for own in values for p, value in own.items() if _phrase(p, value) in meaningful}
    clumsy = {p for own in values for p, value in own.items() if not _PLAIN.fullmatch(value)}
    # The best label is a plain word that gave no axis.
    for path in sorted(paths, key=lambda p: (p in clumsy, p in spent))[:_LONGEST]:
        seen = defaultdict(set)
        for cell, own in zip(cells, values, strict=True):
            seen[cell].add(own.get(path, ""))
        if all(len(some) == 1 for some in seen.values()):
            continue
        for (_, axes), cell, own in zip(family, cells, values, strict=True):
            if own.get(path) and (path not in spent or len(seen[cell]) > 1):
                label = _label(path, own[path])
                axes["variant"] = f"{axes['variant']} {label}" if axes["variant"] else label
        cells = [(*cell, own.get(path, "")) for cell, own in zip(cells, values, strict=True)]


def _is_pythons(value: str) -> bool:
    """'3.12 3.13t pypy3.11', or 'cp312-* cp313-*'."""
    names = value.replace(",", " ").split()
    return len(names) > 1 and all(_PYTHON.match(name) for name in names)


def _label(path: Path, value: str) -> str:
    """'AVX2', but 'lto=true' where the value says nothing alone."""
    if not re.fullmatch(r"true|false|on|off|yes|no|y|n|[0-9.]+", value, re.IGNORECASE):
        return value[:40]
    key = next(key for key in reversed(path) if isinstance(key, str))[:40]
    as_in_wheels = key.replace("_", "") + value[:40]  # cxx11abiTRUE
    return as_in_wheels if _known_variant(as_in_wheels) else f"{key}={value[:40]}"


@lru_cache(maxsize=256)
def _known_variant(name: str) -> str | None:
    variant: str | None = parse_axes([name])["variant"].item()
    return variant
