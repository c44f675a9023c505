"""What the steps of all the jobs of one run share, and how their text and conditions are read."""

import re
from functools import lru_cache
from typing import Any

from ..expression import syntax
from ..expression.evaluation import Contexts, Evaluator
from ..expression.values import Open, text, truthy, weight
from ..workflow import document
from ..workflow.jobs import Spec, mapping
from .project import Repository
from .shell import UNKNOWN
from .tools import Batch

COMPUTED = Open(frozenset({"needs"}))  # what a script works out

_parse = lru_cache(32)(document.parse)
_GOES_ON = re.compile(r"(?i)\b(?:always|success)\(\s*\)")
_STOPS = re.compile(r"(?i)\b(?:failure|cancelled)\(\s*\)")


def opened(values: dict[str, str]) -> dict[str, Any]:
    """Text, as expressions read it."""
    return {name: COMPUTED if UNKNOWN in value else value for name, value in values.items()}


class Scope(Evaluator):
    def __init__(self, repository: Repository, cibuildwheel: str | None) -> None:
        super().__init__()
        self.repository = repository
        self.cibuildwheel = cibuildwheel  # the version that overrides every pin
        self.artifacts: list[tuple[str, Batch]] = []  # by name
        self.publishes = False  # whether a step sends anything to PyPI
        self.paths: set[str] = set()  # of the workflows and actions that were read

    def document(self, path: str) -> Spec:
        self.paths.add(path)
        return mapping(_parse(self.repository.text(path)))

    @property
    def written(self) -> str:
        return "\n".join(map(self.repository.text, sorted(self.paths)))

    def version(self, ref: str) -> str:
        """An action that is pinned by its commit has its version in a comment."""
        if len(ref) < 40:
            return ref
        comment = re.search(rf"(?i)@{re.escape(ref)}\W*? #.*?(\d+(?:\.\d+)+)", self.written)
        return comment[1] if comment else ""

    def fill(self, written: Any, contexts: Contexts) -> str:
        """Its text, with UNKNOWN for each part that only a run settles."""
        parts = [self.evaluate(part, contexts) for part in syntax.template(text(written))]
        self.spend(weight(parts))
        return "".join(UNKNOWN if isinstance(part, Open) else text(part) for part in parts)

    def fill_all(self, table: Any, contexts: Contexts) -> dict[str, str]:
        if isinstance(table, str):  # one expression for the whole table
            table = self.render(table, contexts)
        return {name: self.fill(value, contexts) for name, value in mapping(table).items()}

    def holds(self, condition: Any, contexts: Contexts) -> bool | None:
        """Whether an `if` is true in a run where nothing fails. None if only the run can tell."""
        written = _STOPS.sub("false", _GOES_ON.sub("true", text(condition).strip())) or "true"
        first, *others = syntax.template(written if "${{" in written else "${{" + written + "}}")
        # Text around an expression makes a string, which is true.
        return True if others else self._decide(first, contexts)

    def _decide(self, node: syntax.Node, contexts: Contexts) -> bool | None:
        if node.kind not in ("!", "&&", "||"):
            value = self.evaluate(node, contexts)
            return None if isinstance(value, Open) else truthy(value)
        answers = [self._decide(operand, contexts) for operand in node.operands]
        if node.kind == "!":
            return None if None in answers else not answers[0]
        decisive = node.kind == "||"
        return decisive if decisive in answers else None if None in answers else not decisive
