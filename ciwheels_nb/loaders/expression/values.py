"""The language's values, and how they convert and compare.

A value is None, a bool, a float, a str, a list, a dict, or `Open`.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...domain import limits

HOLE = "*"
TOO_DEEP = f"a value or an expression is nested more than {limits.NESTING} levels deep"

_DECIMAL = re.compile(r"[+-]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity)")
_RADIX = re.compile(r"0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}")


class InvalidError(ValueError):
    """What GitHub would refuse too."""


@dataclass(frozen=True)
class Open:
    """A value that only a run can settle, since it reads a context such as `needs` or `github`."""

    reads: frozenset[str]
    value: Any = None  # what it comes to if those contexts are empty
    shape: str = HOLE  # its text, with a hole for each part that is not known


class Partial(dict[str, Any]):
    """An object of which only some members are known. Any other is `rest`."""

    def __init__(self, known: dict[str, Any], rest: Open) -> None:
        super().__init__(known)
        self.rest = rest


def settled(value: Any) -> Any:
    return value.value if isinstance(value, Open) else value


def derived(value: Any, *sources: Any, shape: str = HOLE) -> Any:
    """`value`, made open if any of what it was worked out from is."""
    if not (reads := reads_of(sources)):
        return value
    return Open(reads | reads_of([value]), settled(value), shape)


def reads_of(values: Iterable[Any]) -> frozenset[str]:
    """The contexts that leave any of `values` open."""
    return frozenset(name for value in values if isinstance(value, Open) for name in value.reads)


def text(value: Any) -> str:
    match settled(value):
        case None:
            return ""
        case str(string):
            return string
        case bool(flag):
            return "true" if flag else "false"
        case list():
            return "Array"
        case dict():
            return "Object"
        case figure if math.isfinite(figure):
            return f"{figure + 0.0:.15G}"  # adding zero drops the sign of -0
        case figure:
            return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}[str(figure)]


def shape(value: Any) -> str:
    return value.shape if isinstance(value, Open) else text(value)


def joined(parts: list[Any]) -> Any:
    """The parts as one string, which keeps its known parts if some are open."""
    texts = [text(part) for part in parts]
    shapes = [shape(part) for part in parts]
    if max(sum(map(len, texts)), sum(map(len, shapes))) > limits.WORKFLOW_BYTES:
        raise InvalidError("an expression makes a string longer than a workflow may be")
    return derived("".join(texts), *parts, shape="".join(shapes))


def number(value: Any) -> float:
    if isinstance(value, list | dict):
        return math.nan
    if not isinstance(value, str):
        return float(value or 0)
    digits = value.strip() or "0"
    if _RADIX.fullmatch(digits):
        return float(int(digits, 0))
    return float(digits) if _DECIMAL.fullmatch(digits) else math.nan


def truthy(value: Any) -> bool:
    if isinstance(value, float):
        return not (value == 0 or math.isnan(value))
    return isinstance(value, list | dict) or bool(value)


def fold(string: str) -> str:
    """Upper case as .NET's ordinal comparison has it: a letter for a letter, dotless i apart."""
    if string.isascii():
        return string.upper()
    return "".join(c if c == "ı" or len(c.upper()) > 1 else c.upper() for c in string)


def comparable(left: Any, right: Any) -> tuple[Any, Any]:
    if isinstance(left, str) and isinstance(right, str):
        return fold(left), fold(right)
    return number(left), number(right)


def equal(left: Any, right: Any) -> bool:
    if isinstance(left, list | dict):
        return left is right
    first, second = comparable(left, right)
    return bool(first == second)


def members(container: Any, key: Any) -> list[Any]:
    """What `container` holds under `key`: one value, or none."""
    if isinstance(container, list):
        place = number(key)
        return [container[int(place)]] if 0 <= place < len(container) else []
    if not isinstance(container, dict) or isinstance(key, list | dict):
        return []
    name = text(key)
    if name in container:
        return [container[name]]
    folded = fold(name)
    found = [value for other, value in container.items() if fold(other) == folded][:1]
    return found or ([container.rest] if isinstance(container, Partial) else [])


def member(container: Any, key: Any) -> Any:
    return next(iter(members(container, key)), None)


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each scalar or open value inside `value`, depth first, with the keys that lead to it."""
    if len(path) > limits.NESTING:
        raise InvalidError(TOO_DEEP)
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def weight(value: Any) -> int:
    """The work of going through `value`: one step for each value in it, or 64 characters."""
    if isinstance(value := settled(value), dict):
        value = list(value.values())
    return 1 + (sum(map(weight, value)) if isinstance(value, list) else len(text(value)) // 64)


def plain(value: Any) -> Any:
    """`value` as `json.dumps` should see it."""
    match settled(value):
        case dict(pairs):
            return {key: plain(inner) for key, inner in pairs.items()}
        case list(items):
            return [plain(item) for item in items]
        case float(figure) if not math.isfinite(figure):
            return text(figure)
        case float(figure) if figure.is_integer():
            return int(figure)
        case other:
            return other
