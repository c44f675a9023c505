"""A job's best suspects as rows: where each was printed, what it means and how it groups."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...domain import rules as rulebook
from ...domain.masking import mask
from ...domain.signatures import normalise
from . import steps, topics, wheels
from .lines import Log
from .suspects import HOLLOW, LAST, Suspect

_MOST_FINDINGS = 5
_CONTEXT = 6  # lines on each side
_CONTEXT_CHARACTERS = 500
_UNNAMED = (
    "No rule knows this message. Read the lines around it, and compare with a run that passed."
)
_INFERRED = "No rule knows this message, so its category is inferred. Read the lines around it."
_GUESS = "No line reads as an error. This is only the last thing that the step said."
_SILENT = "The log gives no reason. Make the failing command verbose, and run it again."
_OF_A_BUILD = ("toolchain", "compile", "link", "test", "config")
_BUILD_FROM_SOURCE = (
    "A build requirement has no wheel here, and failed to build from source. Use a newer image "
    "or another version of it, or set PIP_ONLY_BINARY."
)
_BUILD_CRASH = (
    "A program crashed during the build, probably the compiler. Under QEMU use a native runner; "
    "otherwise try another compiler version."
)
_TEST_FROM_SOURCE = (
    "A test dependency has no wheel here, and failed to build from source. Skip the tests on "
    "this platform (test-skip), or set PIP_ONLY_BINARY."
)
_IN_THE_WHEEL = (
    "An installed package lacks this. If it is the one under test, see that the wheel holds it, "
    "and that the tests do not import the source folder in its place."
)
# A package was found, and a part of it was not.
_OWN_FAULT = re.compile(
    r"No module named '(?!numpy\.|setuptools\.|distutils\.|wheel\.)\w+\.[a-z]"
    r"|module '[\w.]+\._\w+' has no|No such file or directory: '\S+site-packages"
)


def rows(log: Log, suspects: list[Suspect]) -> Iterator[dict[str, Any]]:
    """Rows of FINDINGS."""
    chosen = _chosen(suspects)
    if not chosen:
        return
    numbers = log.numbers([suspect.at for suspect in chosen])
    first_step = min(suspect.step_at for suspect in chosen)
    began = wheels.starts(replace(log, start=first_step, end=log.next_line(max(numbers))))
    for rank, suspect in enumerate(chosen, 1):
        identifier, phase = wheels.stage(log, began, suspect.at)
        above, below = _context(log, suspect.at)
        # Masked before it is cut, since a cut may remove what shows a secret to be one.
        context = mask("\n".join(above + below)).split("\n")
        step = steps.name(log, suspect.step_at, suspect.at)
        row = _explained(log, suspect, phase)
        if detail := _detail(log, suspect, above, below[1:]):
            row["signature"] = f"{normalise(mask(detail))}: {row['signature']}"
        yield row | {
            "rank": rank,
            "line": numbers[suspect.at],
            "step": step and mask(step),
            "identifier": identifier,
            "phase": phase,
            "context": [line[:_CONTEXT_CHARACTERS] for line in context],
            "context_line": numbers[suspect.at] - len(above),
        }


def _chosen(suspects: list[Suspect]) -> list[Suspect]:
    """Distinct messages. A rule's third line says less than the first of another kind."""
    counts: Counter[str | None] = Counter()
    leading, trailing = [], []
    for suspect in suspects:
        counts[suspect.rule_id] += 1
        repeats = suspect.rule_id is not None and counts[suspect.rule_id] > 2
        if suspect.score >= HOLLOW and not repeats:
            leading.append(suspect)
        elif suspect.score >= LAST:
            trailing.append(suspect)
    distinct: dict[str, Suspect] = {}
    for suspect in (leading + trailing or suspects[:1])[: 4 * _MOST_FINDINGS]:
        distinct.setdefault(re.sub(r"\d+", "", suspect.text), suspect)
    return list(distinct.values())[:_MOST_FINDINGS]


def _explained(log: Log, suspect: Suspect, phase: str | None) -> dict[str, Any]:
    text, matched = mask(suspect.text), suspect.matched
    row = {"text": text, "rule": None} | rulebook.explanation(text, matched)
    if matched and matched[0].vague and suspect.text not in matched[1].string:
        row["signature"] = normalise(text)  # the rule knows only the heading above it
    if suspect.gives_up:
        return row | {"advice": row.get("advice") or _SILENT}
    row |= _inferred(log, suspect, phase)
    if row["category"] in _OF_A_BUILD and (note := _from_source(log, suspect, phase)):
        advice = row.get("advice") if matched else None
        row |= {"category": "dependency", "advice": f"{note} {advice or ''}".strip()}
    return row | {"advice": row.get("advice") or (_UNNAMED if suspect.score > LAST else _GUESS)}


def _inferred(log: Log, suspect: Suspect, phase: str | None) -> dict[str, str]:
    """A category for a line that no rule knows, or that one knows only by its form."""
    if suspect.rule_id == "build-script" and phase not in ("repair", "test"):
        category = topics.by_words(suspect.text)  # what a build script depends on is no package
        return {"category": "toolchain" if category == "dependency" else category or "config"}
    if phase == "test" and _OWN_FAULT.search(suspect.text):
        return {"category": "test", "advice": _IN_THE_WHEEL}
    if phase == "test" and suspect.text.startswith("SyntaxError"):  # often the command's quoting
        return {"category": "test"}
    if suspect.rule_id not in (None, "assertion", "build-script", "crash"):
        return {}
    if phase in ("repair", "test"):
        return {"category": phase}
    after = log.text(suspect.at, suspect.at + 5000).partition("##[group]")[0]
    category = topics.by_tool(after) or topics.by_tool(log.text(suspect.at - 300, suspect.at))
    if suspect.rule_id == "crash":
        return {"category": "toolchain", "advice": _BUILD_CRASH} if category == "compile" else {}
    if category == "config" and suspect.text.startswith(("AttributeError", "TypeError")):
        return {"category": "dependency", "advice": _INFERRED}  # the build's packages do not fit
    if suspect.rule_id is not None:
        return {"category": category} if category == "config" else {}
    category = topics.by_words(suspect.text) or category
    if category in (None, "config"):  # the weakest guess
        category = _by_command(log, suspect) or category
    return {"category": category, "advice": _INFERRED} if category and suspect.score > LAST else {}


def _by_command(log: Log, suspect: Suspect) -> str | None:
    """The last command to be echoed in the step, or else the step's own."""
    output = replace(log, start=max(suspect.step_at, suspect.at - 50_000))
    echoed = output.last(b"+ ", r"^\++ (.*)", suspect.at)
    command = echoed[1] if echoed else steps.name(log, suspect.step_at, suspect.at)
    return topics.by_command(command or "")


def _from_source(log: Log, suspect: Suspect, phase: str | None) -> str | None:
    """Advice, if what failed to build is another package than the project."""
    if phase == "test":  # the wheel is built by then
        ending = r"originates from a subprocess|Failed (?:building wheel|to build)"
        built = re.search(ending, log.text(suspect.at, suspect.at + 50_000))
        return _TEST_FROM_SOURCE if built else None
    # pip quotes one failure inside the other.
    above = log.text(max(suspect.step_at, suspect.at - 50_000), suspect.at)
    nested = re.search(r"build dependencies (?:for \S+ )?did not run", above)
    inside = nested and "did not run successfully" in above[nested.end() :]
    return _BUILD_FROM_SOURCE if inside else None


def _detail(log: Log, suspect: Suspect, above: list[str], below: list[str]) -> str | None:
    """What tells apart two errors whose own lines read alike."""
    text = suspect.text
    below = [line.strip() for line in below if line.strip()]
    if suspect.is_pytests and suspect.rule_id in ("test-failed", None):
        test = log.last(b"__ ", r"^_+ (.+) _+$", suspect.at)
        return test[1] if test else None
    if below and below[0].startswith("--> ") and suspect.category in ("compile", "lint"):
        return below[0][4:]
    if text.endswith(":") and below and suspect.rule_id in ("build-script", None):
        return below[0]
    if above and (panic := re.search(r"panicked at (\S+):$", above[-1])):
        return panic[1] if text.startswith("assertion") else None
    if text == "AssertionError" or text.startswith(("SyntaxError", "IndentationError")):
        frames = re.findall(r'File "(.+)", line', "\n".join(above))
        return frames[-1] if frames else None
    return None


def _context(log: Log, at: int) -> tuple[list[str], list[str]]:
    """The lines above the one at `at`; and it, with those below."""
    above, below = [at], [at]
    while len(above) <= _CONTEXT and above[-1] > log.start:
        above.append(log.line_start(above[-1] - 1))
    while len(below) <= _CONTEXT and (following := log.next_line(below[-1])) < log.end:
        below.append(following)
    return [log.line(place) for place in reversed(above[1:])], [log.line(place) for place in below]
