"""YAML as GitHub reads it: the 1.2 core schema, with anchors and without merge keys.

The library only parses. Its own loaders would make True of `on`, and 8 of `010`.
"""

import math
from collections.abc import Iterator
from typing import Any

import yaml

from ...domain import limits, words
from ...domain.masking import mask
from ..expression.values import InvalidError, number, text

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **{s + w: float(s + "inf") for s in ("", "+", "-") for w in (".inf", ".Inf", ".INF")},
}


def parse(source: str) -> Any:
    """The first document of `source`.

    >>> parse("on: [3.10, '3.10', yes, 010]")
    {'on': [3.1, '3.10', 'yes', 10.0]}
    """
    events = yaml.parse(source, yaml.CSafeLoader)
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                return _Composer(events).value(event, 1)
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidError(f"its YAML is not valid{where}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InvalidError("it holds a character that YAML does not allow") from None
    return None


class _Composer:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its nodes and its levels
        self.nodes = 0
        self.deepest = 0

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _fault(event, f"`*{event.anchor}` has no anchor before it")
            value, nodes, levels = self.anchors[event.anchor]
            self.count(event, nodes, depth + levels)
            return value
        before, outer, self.deepest = self.nodes, self.deepest, depth
        self.count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self.items()]
        else:
            value = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before, self.deepest - depth
        self.deepest = max(outer, self.deepest)
        return value

    def items(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, depth: int) -> dict[str, Any]:
        pairs = {}
        for event in self.items():
            key = text(self.value(event, depth))
            if key in pairs:
                raise _fault(event, f"`{words.shorten(key, 40)}` is defined twice")
            value = self.value(next(self.events), depth)
            pairs[key] = _masked(key, value) if key in ("matrix", "with") else value
        return pairs

    def count(self, event: Any, nodes: int, depth: int) -> None:
        self.nodes += nodes
        self.deepest = max(self.deepest, depth)
        if self.nodes > limits.YAML_NODES:
            raise _fault(event, f"the YAML passes the limit of {limits.YAML_NODES:,} values")
        if depth > limits.NESTING:
            raise _fault(event, f"the YAML is nested more than {limits.NESTING} levels deep")


def _masked(key: str, value: Any) -> Any:
    """Jobs' names and ids are made from these values, without the key that marks a secret."""
    if isinstance(value, dict):
        return {name: _masked(name, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(key, inner) for inner in value]
    return mask(f"{key}: {mask(value)}")[len(key) + 2 :] if isinstance(value, str) else value


def _scalar(event: Any) -> Any:
    if not event.implicit[0] and not str(event.tag).endswith((":int", ":float", ":bool", ":null")):
        return event.value
    if event.value in _WORDS:
        return _WORDS[event.value]
    figure = number(event.value)
    return figure if math.isfinite(figure) and event.value.strip() else event.value


def _fault(event: Any, fault: str) -> InvalidError:
    return InvalidError(f"at line {event.start_mark.line + 1}, {fault}")
