"""What a paste says about one run, as it is worked out. Fields are named as the tables' columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ...domain import knowledge
from ...domain import rules as rulebook
from ...domain.rules import Match, Rules, builtin

Row = dict[str, Any]
Matcher = Callable[..., Match | None]

RULES = knowledge.read("pages")["annotations"]
CLOSING = RULES["closing"]

_SOURCE = re.compile(r"\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|m|mm|rs|pyx|pxd|f90|pyi?)$")
_TEST = re.compile(r"test[^/]*\.py$")


def matcher(rules: Rules | None = None) -> Matcher:
    """The first rule to match any of some texts. It remembers, as a matrix repeats its messages."""
    ordered = rules or builtin()

    @cache
    def match(*texts: str) -> Match | None:
        found = filter(None, (rulebook.match(text, ordered) for text in texts))
        return min(found, key=lambda matched: ordered.index(matched[0]), default=None)

    return match


@dataclass(eq=False)
class Annotation:
    title: str
    message: str
    level: str | None = None
    path: str | None = None
    line: int | None = None
    matched: Match | None = None
    rule: str = ""
    role: str | None = None

    def place(self, path: str, line: str) -> None:
        if path != ".github":  # GitHub's word for nowhere
            self.path, self.line = path, int(line)

    def explain(self, match: Matcher) -> None:
        self.matched = match(*self._readings())
        if self.matched:
            self.rule, self.role = self.matched[0].id, self.matched[0].role
        # Only a problem matcher points at a line of the project's own files.
        if self.path and self.role == "cause" and self.rule != "workflow-invalid":
            self.role = "lifted"

    def _readings(self) -> list[str]:
        """The message, without the breaks that wrapping made, and as its tool first printed it."""
        text, path = self.message, self.path if self.path and self.level == "error" else ""
        readings = [text, text.replace("\n", " ")] if "\n" in text else [text]
        if _TEST.search(path) and text.lower().startswith("test"):
            readings.append(f"FAILED {path}::{text}")
        elif _SOURCE.search(path):  # as gcc or mypy prints it
            readings.append(f"{path}:{self.line}:1: error: {text}")
        return readings


@dataclass(eq=False)
class Job:
    name: str
    state: str = "unknown"
    inferred: bool = False
    seconds: float | None = None
    github_id: int | None = None
    steps: list[Row] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    facts: Row = field(default_factory=dict)  # columns of the runs table
    jobs: list[Job] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)  # all of them, in page order
    matrices: list[Row] = field(default_factory=list)
    artifacts: list[Row] = field(default_factory=list)
    notes: list[Row] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append({"note": text})

    def cut_off(self, what: str) -> None:
        self.facts["partial"] = True
        self.note(f"The paste is partial: {what}. Copy all of it, or load the run's URL.")
