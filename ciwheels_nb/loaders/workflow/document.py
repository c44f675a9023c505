"""YAML as GitHub reads it: the 1.2 core schema, with anchors and without merge keys.

The library only parses. Its own loaders would make True of `on`, and 8 of `010`.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...domain import limits, words
from ...domain.masking import mask
from ..expression.values import TOO_DEEP, InvalidError, leaves, number, text
from ..source import Source

# The core schema takes each in three spellings: true, True and TRUE.
_WORDS = {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_REFERENCE = re.compile(r"\$\{\{ *[A-Za-z]+(\.[\w-]+)+ *\}\}")  # names a value, and holds none
_NOT_FINITE = re.compile(r"[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


def read(source: Source) -> dict[str, Any]:
    """A workflow file as plain values."""
    # A copy from a web page has no-break spaces, and one from a chat has a code fence.
    written = source.text(limits.WORKFLOW_BYTES).replace("\xa0", " ")
    match parse(re.sub(r"(?m)^```.*", "", written)):
        case {"jobs": dict(jobs)} as workflow if jobs:
            return dict(workflow)
    raise InvalidError("it has no jobs")


def parse(source: str) -> Any:
    """The first document of `source`.

    >>> parse("on: [3.10, '3.10', yes, 010]")
    {'on': [3.1, '3.10', 'yes', 10.0]}
    """
    events = yaml.parse(source, yaml.CSafeLoader)
    try:
        root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        document = root and _Composer(events).value(root)
        list(leaves(document))  # refuses deep nesting
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidError(f"its YAML is not valid{where}: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InvalidError("it holds a character that YAML does not allow") from None
    except RecursionError:
        raise InvalidError(TOO_DEEP) from None
    return document


class _Composer:
    """PyYAML's composer refuses an anchor that is defined again, and counts no nodes."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str | None, tuple[Any, int]] = {}  # each one's value and its nodes
        self.nodes = 0  # as if each alias were written out

    def value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _fault(event, f"`*{event.anchor}` has no anchor before it")
            value, nodes = self.anchors[event.anchor]
            self.nodes += nodes
        else:
            before = self.nodes
            self.nodes += 1
            if isinstance(event, yaml.ScalarEvent):
                value = _scalar(event)
            elif isinstance(event, yaml.SequenceStartEvent):
                value = list(map(self.value, self.items()))
            else:
                value = self.mapping()
            self.anchors[event.anchor] = value, self.nodes - before
        if self.nodes > limits.YAML_NODES:
            raise _fault(event, f"the YAML passes the limit of {limits.YAML_NODES:,} values")
        return value

    def items(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self) -> dict[str, Any]:
        pairs = {}
        for event in self.items():
            key = text(self.value(event))
            if key in pairs:
                raise _fault(event, f"`{words.shorten(key, 40)}` is defined twice")
            value = self.value(next(self.events))
            pairs[key] = _masked(key, value) if key in ("matrix", "with") else value
        return pairs


def _masked(key: str, value: Any) -> Any:
    """A secret is known by its key, which jobs' names and ids leave out. So it is masked here."""
    if isinstance(value, dict):
        return {name: _masked(name, inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(key, inner) for inner in value]
    if not isinstance(value, str) or _REFERENCE.fullmatch(value):
        return value
    return mask(f"{key}: {mask(value)}")[len(key) + 2 :]


def _scalar(event: Any) -> Any:
    if not event.implicit[0] and not str(event.tag).endswith((":int", ":float", ":bool", ":null")):
        return event.value
    if event.value in _WORDS:
        return _WORDS[event.value]
    if _NOT_FINITE.fullmatch(event.value):
        return float(event.value.replace(".", ""))
    figure = number(event.value)
    return figure if math.isfinite(figure) and event.value.strip() else event.value


def _fault(event: Any, fault: str) -> InvalidError:
    return InvalidError(f"at line {event.start_mark.line + 1}, {fault}")
