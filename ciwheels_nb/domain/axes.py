"""Names of jobs, artifacts and wheels, read as the axes of a matrix."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from . import knowledge, limits
from .schema import AXES

_EDGE = r"(?!(?<=[a-z])[a-z]|(?<=[0-9])[0-9])"
_JOINED = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z])|(?<=cpu)(?=avx|basic|noavx)")
_WORD = re.compile(r"[^\W_]+(?:\.[0-9]+)*")
_BUILD_ID = re.compile(r"(?:g|git|d|dev|post)?(?=[a-f]*[0-9])[0-9a-f]{6,}(?:\.[0-9]+)*")
# A project, its public and local versions, any build number, and the three parts of a tag.
_WHEEL = re.compile(r"([^-]*)-([^-+]*)(?:\+([^-]*))?(?:-[^-]*)??-([^-]*)-([^-]*)-([^-]*)\.whl")
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}  # str.lower can change a length
_SETTINGS = ("text", "rank", "keep", "version")
_FULL = "accelerator_full_version"
_SPELLED = ("python", "implementation", "os", "libc", "arch", "runner_arch", "accelerator")


class _Reading(NamedTuple):
    """What one name says by itself."""

    axes: dict[str, str]
    family: str  # what siblings share: the words before the first axis
    rest: tuple[str, ...]  # the words after it that no axis claims


def parse_axes(names: Iterable[str]) -> pl.DataFrame:
    """A row for each name: its Python, platform, accelerator and variant. Null where it is silent.

    Names given together are siblings: a word that alone tells two of them apart is their variant,
    and runners of both architectures give each name its runner's.

    >>> frame = parse_axes(["cp312-win_amd64-cu124-fast", "cp312-win_amd64-cu124-safe"])
    >>> frame.select("python", "os", "accelerator_version", "variant").rows()
    [('3.12', 'windows', '12.4', 'fast'), ('3.12', 'windows', '12.4', 'safe')]
    """
    given = pl.Series("name", [names] if isinstance(names, str) else list(names), pl.String)
    distinct = given.drop_nulls().unique(maintain_order=True)
    readings = _with_runners(_with_cuda_siblings([_read(name) for name in distinct.to_list()]))
    columns = {axis: [reading.axes.get(axis) for reading in readings] for axis in AXES}
    known = pl.DataFrame(columns | {"variant": _variants(readings)}, schema=AXES)
    return given.to_frame().join(
        known.with_columns(distinct), on="name", how="left", maintain_order="left"
    )


def respelled(axis: str, value: str) -> str | None:
    """'macos' for macOS, 'x86_64' for AMD64, '3.12' for cp312; None for an unknown word."""
    return _read(value).axes.get(axis) if axis in _SPELLED else None


def _known(key: str) -> Any:
    return knowledge.read("axes")[key]


@cache
def _scanner() -> re.Pattern[str]:
    # The group that says which spelling matched comes last, where it costs the least.
    choices = "|".join(f"(?:{spelling['text']}){_EDGE}()" for spelling in _known("spellings"))
    return re.compile(f"(?=[a-z0-9#]){_EDGE}(?:{choices})", re.ASCII)


def _read(name: str) -> _Reading:
    name = name[: limits.LINE_CHARACTERS].strip()
    wheel = " " not in name and _WHEEL.fullmatch(unquote(name.rpartition("/")[2]))
    if not wheel:
        return _read_text(name)
    project, public, local, *tag = wheel.groups("")
    build, rest = _build_axes(project, local)
    return _Reading(build | _tag_axes(*tag), f"{project}-{public}.whl", rest)


@lru_cache(maxsize=4096)
def _tag_axes(python: str, abi: str, platform: str) -> dict[str, str]:
    threading = " nogil" if abi.split("_")[0].endswith("t") and "." not in abi else ""
    return _read_text(f"{python.split('.')[0]}{threading} {platform}").axes


@lru_cache(maxsize=4096)
def _build_axes(project: str, local: str) -> tuple[dict[str, str], tuple[str, ...]]:
    """A local version outranks the project's name, and neither speaks for the platform."""
    label = _read_text(f"({local})")
    axes = label.axes if "accelerator" in label.axes else _read_text(project).axes | label.axes
    return {k: v for k, v in axes.items() if k.startswith(("accelerator", "torch"))}, label.rest


def _read_text(name: str) -> _Reading:
    name = _JOINED.sub(" ", name)
    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    words: list[str] = []
    start = position = _kind_ends(name)
    for found in _scanner().finditer(name.translate(_ASCII_LOWER)):
        spelling = _known("spellings")[(found.lastindex or 0) - 1]
        for axis, claim in _values(spelling, found[0]):
            claims[axis].append((spelling.get("rank", 0), claim))
        start = min(start, found.start())
        words += _WORD.findall(name, position, found.start())
        if spelling.get("keep"):
            words.append(name[found.start() : found.end()])
        position = found.end()
    words += _WORD.findall(name, position)
    axes = {axis: value for axis, ranked in claims.items() if (value := _best(axis, ranked))}
    if axes.pop("free_threaded", None) and "python" in axes:
        axes["python"] = axes["python"].removesuffix("t") + "t"
    rest = tuple(
        word
        for word in words
        if word.lower() not in _known("kinds") and not _BUILD_ID.fullmatch(word)
    )
    hint = axes.pop("maybe", None)
    return _with_loose_version(_Reading(axes, name[:start], rest), axes.get("accelerator", hint))


def _kind_ends(name: str) -> int:
    """Where the words that say what kind of job it is end, unless an axis comes sooner."""
    if "(" in name:
        return name.index("(")
    if ("/" in name and " " not in name) or "," in name.partition(" ")[0]:
        return 0  # a path or a list of values
    known = re.search(_known("variants"), name)
    return known.start() if known else len(name)


def _values(spelling: dict[str, Any], text: str) -> Iterator[tuple[str, str]]:
    """Each axis that a spelling gives, with its value."""
    yield from ((axis, value) for axis, value in spelling.items() if axis not in _SETTINGS)
    if axis := spelling.get("version"):
        first, *others = re.findall("[0-9]+", text)
        if axis == "python":  # cp313 is 3.13
            threading = "t" if text.endswith("t") else ""
            yield axis, f"{first[0]}.{first[1:] or others[0]}{threading}"
        elif axis == "torch":  # pt113 is 1.13
            yield axis, ".".join([first, *others] if others else [first[0], first[1:]])
        else:  # cu118 is 11.8, cu92 is 9.2, cu12 is 12, rocm62 is 6.2
            major = 2 if first[0] == "1" else 1
            yield axis, ".".join([first[:major], *first[major:], *others])


def _best(axis: str, ranked: list[tuple[int, str]]) -> str | None:
    """The value of the highest rank. 12.1.1 refines 12.1; values that disagree give none."""
    top = max(ranked)[0]
    values = [value for rank, value in ranked if rank == top]
    longest = max(values, key=len)
    if all(longest in (value, value + "t") or longest.startswith(value + ".") for value in values):
        return longest
    return values[-1] if axis == "accelerator" else None  # the first is often a caller's name


def _with_loose_version(reading: _Reading, accelerator: str | None) -> _Reading:
    """A version that stands alone, as in "CUDA wheel (3.12, 12.4.1)", is the accelerator's."""
    axes, family, rest = reading
    form = _known("loose_versions").get(accelerator)
    full = axes.get(_FULL)
    if form and not full and axes.get("os") != "macos":
        full = next((word for word in rest if re.fullmatch(form, word)), None)
    if not (full and accelerator):
        return reading
    short = ".".join(full.split(".")[:2])
    versions = {"accelerator": accelerator, "accelerator_version": short, _FULL: full}
    return _Reading(axes | versions, family, tuple(word for word in rest if word != full))


def _with_cuda_siblings(readings: list[_Reading]) -> list[_Reading]:
    """Siblings that run through CUDA's releases, such as 11.8.0 and 12.4.1, need not name it."""
    seen: dict[str, set[str]] = defaultdict(set)
    for axes, family, rest in readings:
        if rest and "python" in axes and "accelerator" not in axes and axes.get("os") != "macos":
            seen[family].update(filter(re.compile(_known("cuda_release")).fullmatch, rest))
    # Other projects are at 11.0.0 and 12.1.0 too, but few reach a high minor version.
    cuda = {
        family
        for family, versions in seen.items()
        if len(versions) > 1 and any(re.search(r"\.[3-9]\.", version) for version in versions)
    }
    return [
        _with_loose_version(r, "cuda") if r.family in cuda and "accelerator" not in r.axes else r
        for r in readings
    ]


def _with_runners(readings: list[_Reading]) -> list[_Reading]:
    """A matrix with runners of both architectures builds natively, so a runner gives its own.

    Macs are counted apart: `macos-latest` is Arm even in a matrix that cross-compiles.
    """
    groups = defaultdict(list)
    for axes, family, _ in readings:
        if "runner_arch" in axes and axes.get("os") in ("linux", "windows", "macos"):
            groups[family, axes["os"] == "macos"].append((axes, axes.pop("runner_arch")))
    for group in groups.values():
        if len({arch for _, arch in group}) > 1:
            for axes, arch in group:
                axes.setdefault("arch", arch)
    return readings


def _variants(readings: list[_Reading]) -> list[str | None]:
    """The words that differ between siblings whose known axes are all equal."""
    families = {reading.family for reading in readings if reading.rest}
    cells = defaultdict(set)
    for axes, family, rest in readings:
        if axes and family in families:
            cells[family, frozenset(axes.items())].add(frozenset(rest))
    telling: dict[str, set[str]] = defaultdict(set)
    for (family, _), rests in cells.items():
        telling[family] |= frozenset.union(*rests) - frozenset.intersection(*rests)
    known = re.compile(_known("variants")).fullmatch
    return [
        " ".join(word for word in rest if word in telling[family] or known(word)) or None
        for _, family, rest in readings
    ]
