"""The axes of declared jobs. A matrix key says what its value is, as a name often does not."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from ...domain import knowledge
from ...domain.axes import parse_axes
from ...domain.schema import AXES
from ..expression.values import leaves, shape
from .jobs import Job, machine

Axes = dict[str, str | None]
Keys = tuple[Any, ...]  # those that lead to one value inside a matrix's entry
Siblings = list[tuple[Job, Axes]]  # the jobs of one matrix

_KEYS = knowledge.read("workflows")["keys"]
_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+)*t?(?:-dev|\.x)?")
# Several Pythons in one value give no axis: "cp3{12,13}", "3.12 3.13".
_SEVERAL = re.compile(r"\w*\{[^{}]*\}|(?:[a-z]*3\.[0-9]+t?[ ,]+)+[a-z]*3\.[0-9]+t?")
_PYTHON = re.compile(r"[a-z]*-?3\.[0-9]|[cpg]p3[0-9{*?]")
# A phrase's CUDA version counts only if its accelerator is the job's, and its libc likewise.
_PARENTS = {
    "accelerator_version": "accelerator",
    "accelerator_full_version": "accelerator",
    "libc": "os",
}
_HOSTED = re.compile(r"(?i)(ubuntu|windows|macos)-(latest|slim|[0-9.]+)(-[a-z0-9-]+)?")  # a runner
_PLAIN = re.compile(r"[\w.+-]{0,30}")
_LONGEST = 100  # a longer value is a script, and names no axis


def axes_of(jobs: Sequence[Job]) -> list[Axes]:
    phrases = list(map(_phrases, jobs))
    names = sorted(set(chain(*phrases)))
    parsed = {row["name"]: row for row in parse_axes(names).to_dicts()}
    with_axes = {name for name in names if any(_combined([parsed[name]]).values())}
    found = [_combined([parsed[phrase] for phrase in own]) for own in phrases]
    matrices = defaultdict(list)
    for job, axes in zip(jobs, found, strict=True):
        matrices[job.ids].append((job, axes))
    for siblings in matrices.values():
        # A variant that all its jobs name tells them from another matrix's: "Build AVX2".
        first = siblings[0][0]
        shared = first.values and _known_variant(first.name)
        if shared and all(shared in job.name for job, _ in siblings):
            for _, axes in siblings:
                axes["variant"] = shared
        _add_platforms(siblings)
        _add_variants(siblings, with_axes)
    return found


def _texts(values: dict[str, Any]) -> dict[Keys, str]:
    return {keys: shape(value) for keys, value in leaves(values)}


def _words(keys: Keys) -> list[str]:
    names = " ".join(key[:_LONGEST] for key in keys if isinstance(key, str))
    return re.findall(r"[a-z0-9]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", names).lower())


def _is_runner(value: str, job: Job) -> bool:
    return value in job.labels or bool(_HOSTED.fullmatch(value))


def _phrase(keys: Keys, value: str) -> str | None:
    """A value in words that `parse_axes` reads: `cuda-version: 12.2` is "cuda 12.2"."""
    words = _words(keys)
    if len(value) > _LONGEST or any(word in _KEYS["ignored"] for word in words):
        return None
    if not _VERSION.fullmatch(value):
        return _SEVERAL.sub("", value)
    last = next((word for word in reversed(words) if word not in _KEYS["filler"]), None)
    name = _KEYS["versions"].get(last)
    if name in _KEYS["prefixes"] and re.fullmatch(r"3[0-9]+t?|[0-9]{3}", value):
        return f"{_KEYS['prefixes'][name]}{value}"
    return f"{name} {value}" if name else None


def _phrases(job: Job) -> list[str]:
    """What may give a job's axes, the surest first. Its runner is left to `_add_platforms`."""
    values, inputs = _texts(job.values).items(), _texts(job.inputs).items()
    versions = [(keys, value) for keys, value in (*values, *inputs) if _VERSION.fullmatch(value)]
    of_the_build = {*_KEYS["platform"], *_KEYS["versions"]}
    chosen = [(keys, value) for keys, value in inputs if of_the_build & {*_words(keys)[-2:]}]
    phrases = [
        _phrase(keys, value)
        for keys, value in (*versions, *values, *chosen)
        if not _is_runner(value, job)
    ]
    title = _SEVERAL.sub("", job.title[: 2 * _LONGEST]).split()
    return [*filter(None, phrases), " ".join(word for word in title if word not in job.labels)]


def _combined(readings: list[dict[str, Any]]) -> Axes:
    """Each axis from the first reading that gives it and fits what is known so far."""
    axes: Axes = dict.fromkeys(AXES)
    for reading in readings:
        for axis in AXES:
            parent = _PARENTS.get(axis)
            fits = parent is None or axes[parent] == reading[parent]
            if axis != "variant" and not axes[axis] and fits:
                axes[axis] = reading[axis]
    return axes


def _add_platforms(siblings: Siblings) -> None:
    """A runner gives the system of a job that builds something, unless the job names another.

    Builds cross-compile, so it gives the architecture only where the matrix has chosen its
    processors: with an Arm runner for Linux or Windows, or with both kinds of Mac.
    """
    # The runner of a called workflow that was not read may be among what its caller passes.
    labels = [
        job.runner or " ".join(filter(_HOSTED.fullmatch, _texts(job.values | job.inputs).values()))
        for job, _ in siblings
    ]
    machines = list(map(machine, labels))
    both_macs = {("macos", "x86_64"), ("macos", "aarch64")} <= set(machines)
    any_arm = any(arch == "aarch64" and system != "macos" for system, arch in machines)
    for (job, axes), (system, arch) in zip(siblings, machines, strict=True):
        if job.values or axes["python"] or (job.uploads and any(axes.values())):
            axes["os"] = axes["os"] or system
        if axes["os"] == system and (both_macs if system == "macos" else any_arm):
            axes["arch"] = axes["arch"] or arch


def _add_variants(siblings: Siblings, with_axes: set[str]) -> None:
    """Name what tells apart the jobs of one matrix that agree on every other axis."""
    # Two runners, or two lists of Pythons, for one platform do not make two builds of a wheel.
    values = [
        {
            keys: value
            for keys, value in _texts(job.values).items()
            if not _is_runner(value, job) and not _is_pythons(value)
        }
        for job, _ in siblings
    ]
    pairs = [pair for own in values for pair in own.items()]
    gave_axes = {keys for keys, value in pairs if _phrase(keys, value) in with_axes}
    unwieldy = {keys for keys, value in pairs if not _PLAIN.fullmatch(value)}
    cells: list[tuple[str | None, ...]] = [tuple(axes.values()) for _, axes in siblings]
    # The best label is a plain word that gave no axis.
    for keys in sorted(dict(pairs), key=lambda keys: (keys in unwieldy, keys in gave_axes))[:100]:
        column = [own.get(keys, "") for own in values]
        in_cell = defaultdict(set)
        for cell, value in zip(cells, column, strict=True):
            in_cell[cell].add(value)
        if max(map(len, in_cell.values())) == 1:
            continue
        for (_, axes), cell, value in zip(siblings, cells, column, strict=True):
            if value and (keys not in gave_axes or len(in_cell[cell]) > 1):
                axes["variant"] = f"{axes['variant'] or ''} {_label(keys, value[:40])}".lstrip()
        cells = [(*cell, value) for cell, value in zip(cells, column, strict=True)]


def _is_pythons(value: str) -> bool:
    """'3.12 3.13t pypy3.11', or 'cp312-* cp313-*'."""
    names = value.replace(",", " ").split()
    return len(names) > 1 and all(map(_PYTHON.match, names))


def _label(keys: Keys, value: str) -> str:
    """'AVX2', but 'lto=true' where the value says nothing alone."""
    if not re.fullmatch(r"(?i)true|false|on|off|yes|no|y|n|[0-9.]+", value):
        return value
    key = next(key for key in reversed(keys) if isinstance(key, str))[:40]
    as_in_wheels = key.replace("_", "") + value  # cxx11abiTRUE
    return as_in_wheels if _known_variant(as_in_wheels) else f"{key}={value}"


@lru_cache(maxsize=256)
def _known_variant(name: str) -> Any:
    return parse_axes([name])["variant"].item()
