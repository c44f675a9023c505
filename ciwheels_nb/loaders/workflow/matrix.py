"""A matrix to its configurations, by the rules of actions/runner's MatrixBuilder and IdBuilder."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from ...domain import limits, words
from ..expression.values import (
    InvalidError,
    equal,
    fold,
    leaves,
    member,
    members,
    reads_of,
    settled,
    shape,
    text,
    weight,
)

ID_LENGTH = 25
NO_MATRIX = "__default"

Values = dict[str, Any]


class Configuration(NamedTuple):
    values: Values
    named: list[Any]  # the scalars that its default name and its id are made of
    id: str


_ONE_JOB = Configuration({}, [], NO_MATRIX)


def expand(matrix: Any, spend: Callable[[int], None]) -> list[Configuration]:
    """The jobs of an evaluated matrix, in GitHub's order.

    >>> [job.id for job in expand({"python": ["3.12", "3.13"], "os": ["linux"]}, lambda _: None)]
    ['_3_12_linux', '_3_13_linux']
    """
    if matrix is None:
        return [_ONE_JOB]
    if not isinstance(matrix := settled(matrix), dict):
        raise InvalidError("its matrix is not a mapping")
    axes = {key: _axis(key, matrix[key]) for key in matrix if key not in ("include", "exclude")}
    include, exclude = _entries(matrix, "include"), _entries(matrix, "exclude")
    if not axes and not include:
        raise InvalidError("its matrix has no axis and includes no job")
    for key in (key for entry in exclude for key in entry if not members(axes, key)):
        raise InvalidError(f"`exclude` names `{words.shorten(key, 40)}`, which is no axis")
    size = math.prod(map(len, axes.values())) if axes else 0
    if size > limits.MATRIX_COMBINATIONS:
        raise InvalidError(f"its matrix has over {limits.MATRIX_COMBINATIONS:,} combinations")
    # Each combination is held against each entry.
    spend((size + len(axes)) * (len(axes) + weight(include + exclude)) // 4)
    kept = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values()) if row]
    for entry in exclude:
        kept = list(itertools.filterfalse(_filter(entry), kept))
    jobs = _included(axes, kept, include)
    if len(jobs) > limits.MATRIX_JOBS:
        raise InvalidError(
            f"its matrix makes {len(jobs):,} jobs, over GitHub's limit of {limits.MATRIX_JOBS}"
        )
    taken: set[str] = set()
    configurations = []
    for own, extra in jobs:
        named = [leaf for _, leaf in leaves(own) if shape(leaf)]
        configurations.append(Configuration(own | extra, named, _id(named, taken)))
    return configurations or [_ONE_JOB]


def depends_on(matrix: Any) -> frozenset[str]:
    """The open contexts that decide which jobs there are, and not only what one job is given."""
    return reads_of(_deciding(matrix))


def _deciding(matrix: Any) -> Iterator[Any]:
    yield matrix
    if not isinstance(matrix, dict):
        return
    yield from matrix.values()
    yield from (leaf for _, leaf in leaves(matrix.get("exclude")))
    for entry in matrix["include"] if isinstance(matrix.get("include"), list) else []:
        yield entry
        if isinstance(entry, dict):
            yield from (leaf for path, leaf in leaves(entry) if path[0] in matrix)


def _axis(key: str, values: Any) -> list[Any]:
    if not isinstance(values := settled(values), list) or not values:
        raise InvalidError(f"the matrix axis `{words.shorten(key, 40)}` is not a list of values")
    return values


def _entries(matrix: Values, key: str) -> list[Values]:
    entries = settled(matrix.get(key, []))
    if isinstance(entries, list):
        entries = list(map(settled, entries))
        if all(entry and isinstance(entry, dict) for entry in entries):
            return entries
    raise InvalidError(f"`{key}` is not a list of mappings with values")


def _filter(entry: Values) -> Callable[[Values], bool]:
    """Whether a combination has every leaf that `entry` names."""
    wanted = [(path, settled(leaf)) for path, leaf in leaves(entry)]
    return lambda values: all(
        equal(reduce(lambda inner, key: settled(member(inner, key)), path, values), leaf)
        for path, leaf in wanted
    )


def _included(
    axes: Values, kept: list[Values], include: list[Values]
) -> list[tuple[Values, Values]]:
    """Each job's own values, and those that `include` adds to it."""
    jobs: list[tuple[Values, Values]] = [(values, {}) for values in kept]
    added: list[tuple[Values, Values]] = []
    spelled: dict[str, str] = {}  # keys ignore case, so `Arch` overwrites an earlier `arch`
    for entry in include:
        wanted = {key: value for key, value in entry.items() if members(axes, key)}
        extra = {spelled.setdefault(fold(k), k): v for k, v in entry.items() if k not in wanted}
        passes = _filter(wanted)
        matched = [extras for values, extras in jobs if passes(values)]
        for extras in matched:
            extras.update(extra)
        if not matched:
            added.append((wanted | extra, {}))
    return jobs + added


def _id(named: list[Any], taken: set[str]) -> str:
    stem = "_".join(filter(None, map(text, named)))
    # GitHub replaces UTF-16 units, of which an emoji has two.
    stem = re.sub(r"[^A-Za-z0-9_-]", lambda c: "_" * (len(c[0].encode("utf-16-le")) // 2), stem)
    stem = re.sub(r"^(?:_+|(?=[0-9-]))", "_", stem) or "job"
    joint = "" if stem == "_" else "_"  # ids that begin with two underscores are reserved
    suffixes = itertools.chain([""], (f"{joint}{n}" for n in itertools.count(2)))
    candidates = (stem[: ID_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    chosen = next(candidate for candidate in candidates if candidate.lower() not in taken)
    taken.add(chosen.lower())
    return chosen
