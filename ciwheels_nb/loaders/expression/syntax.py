"""An expression's text to its tree."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...domain import knowledge, limits, words
from .values import TOO_DEEP, InvalidError, number

ARITY = knowledge.read("workflows")["functions"]
_KEYWORDS = {"null": None, "true": True, "false": False, "NaN": math.nan, "Infinity": math.inf}
_LEVELS = [("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">=")]  # the loosest first

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_TOKEN = re.compile(
    rf"""'(?:[^']|'')*+' | {_NAME.pattern} | (?:[-+0-9]|\.[0-9])[\w.+-]*
    | [=!<>]= | && | \|\| | \S""",
    re.VERBOSE,
)
# Plain text, or an expression and its closing braces. Braces in a quoted string close nothing.
_PART = re.compile(r"((?:[^$]|\$(?!\{\{))++)|\$\{\{((?:'[^']*+'|[^'}]|\}(?!\}))*+)(\}\})?")


@dataclass(frozen=True)
class Node:
    kind: str  # literal, context, index, star, an operator or a function
    operands: tuple["Node", ...] = ()
    value: Any = None
    depth: int = 1


def parse(source: str) -> Node:
    parser = _Parser(source)
    if not parser.tokens:
        return Node("literal")
    tree = parser.binary(0)
    if parser.tokens:
        raise parser.unexpected()
    return tree


@lru_cache(1024)
def template(source: str) -> list[Node]:
    """The literal and the `${{ }}` parts of a string."""
    parts = []
    for literal, expression, closing in _PART.findall(source):
        if not literal and not closing:
            raise InvalidError(f"`${{{{{words.shorten(expression, 60)}` is not closed")
        parts.append(Node("literal", value=literal) if literal else parse(expression))
    return parts


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens: list[str] = _TOKEN.findall(source)[::-1]
        self.depth = 0

    def error(self, fault: str) -> InvalidError:
        quoted = words.shorten(" ".join(self.source.split()), 80)
        return InvalidError(f"the expression `{quoted}` {fault}")

    def unexpected(self) -> InvalidError:
        if not self.tokens:
            return self.error("ends too soon")
        return self.error(f"has an unexpected `{words.shorten(self.tokens[-1], 30)}`")

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            raise self.unexpected()

    def name(self) -> str:
        if not (self.tokens and _NAME.fullmatch(self.tokens[-1])):
            raise self.unexpected()
        return self.tokens.pop()

    def checked(self, depth: int) -> int:
        if depth > limits.NESTING:
            raise InvalidError(TOO_DEEP)
        return depth

    def node(self, kind: str, *operands: Node) -> Node:
        return Node(kind, operands, depth=self.checked(1 + max(o.depth for o in operands)))

    def binary(self, level: int) -> Node:
        if level == len(_LEVELS):
            return self.unary()
        run = [self.binary(level + 1)]
        while operator := self.take(*_LEVELS[level]):
            run.append(self.binary(level + 1))
            if operator not in ("&&", "||"):  # these two take any number of operands
                run = [self.node(operator, *run)]
        return run[0] if len(run) == 1 else self.node(_LEVELS[level][0], *run)

    def unary(self) -> Node:
        self.depth = self.checked(self.depth + 1)
        tree = self.node("!", self.unary()) if self.take("!") else self.lookups(self.primary())
        self.depth -= 1
        return tree

    def lookups(self, tree: Node) -> Node:
        while opener := self.take(".", "["):
            if self.take("*"):
                tree = self.node("star", tree)
            else:
                key = Node("literal", value=self.name()) if opener == "." else self.binary(0)
                tree = self.node("index", tree, key)
            if opener == "[":
                self.expect("]")
        return tree

    def primary(self) -> Node:
        if self.take("("):
            tree = self.binary(0)
            self.expect(")")
            return tree
        token = self.tokens[-1] if self.tokens else "?"
        if token in _KEYWORDS:
            return Node("literal", value=_KEYWORDS[self.tokens.pop()])
        if token[0] == "'" and len(token) > 1:
            return Node("literal", value=self.tokens.pop()[1:-1].replace("''", "'"))
        if not math.isnan(number(token)):
            return Node("literal", value=number(self.tokens.pop()))
        name = self.name().lower()
        return self.call(name) if self.take("(") else Node("context", value=name)

    def call(self, name: str) -> Node:
        if name not in ARITY:
            raise self.error(f"calls `{words.shorten(name, 30)}`, which is no function here")
        arguments = [self.binary(0)]
        while self.take(","):
            arguments.append(self.binary(0))
        self.expect(")")
        fewest, most = ARITY[name]
        if not fewest <= len(arguments) <= most or (name == "case" and len(arguments) % 2 == 0):
            raise self.error(f"gives `{name}` {words.count(len(arguments), 'argument')}")
        return self.node(name, *arguments)
