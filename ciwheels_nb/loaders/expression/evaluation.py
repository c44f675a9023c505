"""An expression's tree to its value. Nothing here reaches a file, a process or the network."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any

from ...domain import limits, words
from . import syntax
from .syntax import Node
from .values import (
    HOLE,
    InvalidError,
    Open,
    comparable,
    derived,
    equal,
    fold,
    joined,
    leaves,
    member,
    members,
    plain,
    reads_of,
    settled,
    text,
    truthy,
    weight,
)

Contexts = dict[str, Any]


class Evaluator:
    """Evaluates one workflow's expressions, and counts the work, which a few lines can inflate.

    >>> Evaluator().render("cp${{ matrix.python }}", {"matrix": {"python": 311.0}})
    'cp311'
    """

    def __init__(self) -> None:
        self.steps = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > (most := limits.EXPRESSION_STEPS):
            raise InvalidError(f"its matrices and expressions take over {most:,} steps to expand")

    def render(self, value: Any, contexts: Contexts) -> Any:
        """A piece of a workflow, with the expressions in its strings evaluated."""
        if isinstance(value, dict):
            self.spend(len(value))
            return {key: self.render(inner, contexts) for key, inner in value.items()}
        if isinstance(value, list):
            self.spend(len(value))
            items = []
            for item in value:
                result = self.render(item, contexts)
                # An expression that gives a list is spliced into the list around it.
                items += result if isinstance(item, str) and isinstance(result, list) else [result]
            return items
        if isinstance(value, str) and "${{" in value:
            parts = [self.evaluate(part, contexts) for part in syntax.template(value)]
            value = parts[0] if len(parts) == 1 else joined(parts)
        self.spend(weight(value))
        return value

    def evaluate(self, node: Node, contexts: Contexts) -> Any:
        self.spend(1)
        match node.kind:
            case "literal":
                return node.value
            case "context" if node.value in contexts:
                return contexts[node.value]
            case "context":
                raise InvalidError(f"`{words.shorten(node.value, 30)}` is no context")
            case "&&" | "||":
                return self.logical(node, contexts)
            case "case":
                return self.case(node, contexts)
            case "hashfiles":
                return Open(frozenset({"hashFiles"}))
        operands = [self.evaluate(operand, contexts) for operand in node.operands]
        is_lookup = node.kind == "index" and isinstance(operands[0], dict)
        self.spend(len(operands[0]) // 16 if is_lookup else weight(operands))
        return _apply(node.kind, operands)

    def logical(self, node: Node, contexts: Contexts) -> Any:
        passed_over = []  # if one of these is open, a run may stop at it instead
        for operand in node.operands:
            value = self.evaluate(operand, contexts)
            if truthy(settled(value)) == (node.kind == "||") or operand is node.operands[-1]:
                break
            # Text with a known part is true whatever fills its holes.
            if not (isinstance(value, Open) and value.shape.strip(HOLE)):
                passed_over.append(value)
        return derived(value, *passed_over)

    def case(self, node: Node, contexts: Contexts) -> Any:
        tests = []
        for test, result in zip(node.operands[:-1:2], node.operands[1::2], strict=True):
            tests.append(self.evaluate(test, contexts))
            if not isinstance(tests[-1], bool | Open):
                raise InvalidError("a condition of `case` is neither true nor false")
            if settled(tests[-1]) is True:
                return derived(self.evaluate(result, contexts), *tests)
        return derived(self.evaluate(node.operands[-1], contexts), *tests)


class _Filtered(list[Any]):
    """What `*` gives: a lookup in it looks in each of its items."""


def _apply(kind: str, operands: list[Any]) -> Any:
    if kind == "format" and not isinstance(operands[0], Open):
        return _format(*operands)
    sources = operands if kind == "index" else [leaf for _, leaf in leaves(operands)]
    try:
        value = _OPERATIONS[kind](*map(settled, operands))
    except InvalidError:
        if not reads_of(sources):
            raise
        value = None  # such as fromJSON of an output that is not there yet
    return derived(value, *sources)


def _index(container: Any, key: Any) -> Any:
    if isinstance(container, _Filtered):
        return _Filtered(found for item in container for found in members(item, key))
    return member(container, key)


def _star(container: Any) -> _Filtered:
    found = _Filtered()
    for item in container if isinstance(container, _Filtered) else [container]:
        if isinstance(item, dict | list):
            found += item.values() if isinstance(item, dict) else item
    return found


def _on_text(test: Callable[[str, str], bool]) -> Callable[[Any, Any], bool]:
    def apply(whole: Any, part: Any) -> bool:
        scalars = not isinstance(whole, dict | list) and not isinstance(part, dict | list)
        return scalars and test(fold(text(whole)), fold(text(part)))

    return apply


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(equal(settled(item), part) for item in whole)
    return _on_text(operator.contains)(whole, part)


def _format(pattern: Any, *arguments: Any) -> Any:
    parts: list[Any] = []
    for piece in re.findall(r"\{\{|\}\}|\{[0-9]{1,3}\}|[{}]|[^{}]+", text(pattern)):
        if piece in ("{{", "}}"):
            parts.append(piece[0])
        elif piece[0] not in "{}":
            parts.append(piece)
        elif len(piece) > 1 and int(piece[1:-1]) < len(arguments):
            parts.append(arguments[int(piece[1:-1])])
        else:
            raise InvalidError(f"`{words.shorten(text(pattern), 60)}` is no valid format here")
    return joined(parts)


def _join(items: Any, separator: Any = ",") -> Any:
    if not isinstance(items, list):
        return "" if isinstance(items, dict) else text(items)
    between = "," if isinstance(separator, dict | list) else separator
    return joined([part for item in items for part in (between, item)][1:])


def _from_json(source: Any) -> Any:
    try:
        value = json.loads(text(source), parse_int=float)
        # JSON can spell half of a surrogate pair, which is no text.
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise InvalidError(f"`{words.shorten(text(source), 60)}` is not JSON") from None
    list(leaves(value))  # refuses deep nesting
    return value


def _ordered(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda left, right: test(*comparable(left, right))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "index": _index,
    "star": _star,
    "!": lambda value: not truthy(value),
    "==": equal,
    "!=": lambda left, right: not equal(left, right),
    "<": _ordered(operator.lt),
    ">": _ordered(operator.gt),
    "<=": lambda left, right: equal(left, right) or _ordered(operator.lt)(left, right),
    ">=": lambda left, right: equal(left, right) or _ordered(operator.gt)(left, right),
    "contains": _contains,
    "startswith": _on_text(str.startswith),
    "endswith": _on_text(str.endswith),
    "format": _format,
    "join": _join,
    "fromjson": _from_json,
    "tojson": lambda value: json.dumps(plain(value), indent=2, ensure_ascii=False),
}
