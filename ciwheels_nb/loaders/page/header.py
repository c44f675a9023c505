"""What the top of a page says of its run: repository, title, trigger and status."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from .model import Row
from .text import DURATION, seconds

TRIGGER = r"Triggered via [a-z]|Manually triggered|Re-run triggered"
TITLE = re.compile(
    r"(?!(?:Latest|Attempt|Back to pull request) #)(?P<title>.+?) ?#(?P<number>\d{1,9})"
)

_STATES = {
    "success": "passed",
    **dict.fromkeys(("failure", "startup failure", "timed out"), "failed"),
    **dict.fromkeys(("cancelled", "canceled"), "cancelled"),
    **dict.fromkeys(("in progress", "queued", "pending", "waiting", "action required"), "running"),
    "skipped": "skipped",
}
_NAME = r"[\w.-]{1,100}"
_REPO = re.compile(
    rf"\A({_NAME})/({_NAME})$|^({_NAME})\s/\s({_NAME})\sPublic"
    rf"|^({_NAME})\n(?:/\n)?({_NAME})\n(?:Repository navigation|Type / to search)"
    rf"|· ({_NAME})/({_NAME})(?:@[0-9a-f]+)?(?: · GitHub)?$",
    re.MULTILINE,
)
_CHROME = re.compile(
    r"Skip to content|Settings|Insights|Sign in.*|Dismiss alert|Back to .*|\d+|https?:.*|.*[?:.]"
)
_GAP = r"[\s_]{0,4}"  # a label and its value are joined by a space, a line feed, or nothing
# Only a push has a verb before its commit. A run started by hand or by a schedule has none.
_COMMIT = rf"(?:\bpushed{_GAP}|(?<![^\s_])(?=[0-9a-f]{{7}}(?:[\s_]+\S+)?\sStatus))"
_FIELDS = {
    "state": rf"(?i)\bStatus{_GAP}({'|'.join(_STATES)})",
    "seconds": rf"Total duration{_GAP}({DURATION})",
    "artifacts": rf"\bArtifacts{_GAP}(\d{{1,6}})(?![^\s_])",
    "event": r"(?:^|\.ya?ml )on: ([a-z_]+)$",
    "via": r"^Triggered via ((?:(?:pull|workflow|merge|repository)[ _])?[a-z]+(?:[ _]target)?)",
    "created_at": rf"^(?:{TRIGGER})[a-z ]*\s([A-Z][a-z]+ \d\d?, \d{{4}} \d\d:\d\d)",
    "attempt": r"^(?:Latest|Attempt|Latest attempt) #(\d{1,4})$",
    "sha": rf"{_COMMIT}([0-9a-f]{{7}})(?![^\s_])",
    "branch": rf"(?:{_COMMIT}[0-9a-f]{{7}}{_GAP}|#\d+\s[\w-]+:)(\S+)\sStatus",
    "pull": r"(?:^(?:@\S+ )?(?:synchronize|\w+ed|ready_for_review)|to pull request)\s#(\d{1,9})",
    "workflow_file": r"([\w.-]{1,100}\.ya?ml)\son: ",
}
_USUAL_FILE = re.compile(r"build|wheel|release|publish|package|python|dist|deploy|test|main|ci")
_GRAPH = re.compile(r"^[\w.-]{1,100}\.ya?ml\s\S{1,12} ?[:：] ?.{1,30}$", re.MULTILINE)
_LABELS = re.compile(rf"{TRIGGER}|Total duration|{_FIELDS['state'][4:]}|Run details|Summary", re.I)


def is_translated(texts: list[str]) -> bool:
    """A title, a header and a workflow's file show a run's page, but its labels are not English."""
    text = "\n".join(joined(texts[:400]))
    graph = _GRAPH.search(text) if ".y" in text else None
    above = text[: graph.start()].split("\n") if graph else []
    return any(map(TITLE.fullmatch, above[:-5])) and not _LABELS.search("\n".join(above))


def repository(text: str) -> str | None:
    found = _REPO.search(text)
    return "/".join(filter(None, found.groups())) if found else None


def joined(texts: list[str]) -> list[str]:
    """Some browsers put a title's number on a line of its own."""
    return re.sub(r"\n(#\d+)$", r" \1", "\n".join(texts), flags=re.MULTILINE).split("\n")


def read_header(texts: list[str]) -> Row:
    """Columns of the runs table, and `artifacts`: how many the page states."""
    texts = joined(texts)
    text = "\n".join(texts)
    matches = {key: re.search(pattern, text, re.MULTILINE) for key, pattern in _FIELDS.items()}
    facts: Row = {key: found[1] for key, found in matches.items() if found}
    by_hand = re.search("(?m)^Manually triggered", text) and "workflow_dispatch"
    if via := facts.pop("via", by_hand):  # a re-run says "Re-run triggered" instead
        facts = {"event": via.replace(" ", "_"), "attempt": 1} | facts
    readers = {
        **dict.fromkeys(("artifacts", "attempt", "pull"), int),
        "state": lambda word: _STATES.get(word.lower(), "unknown"),
        "seconds": seconds,
        "created_at": _date,
    }
    facts |= {key: read(facts[key]) for key, read in readers.items() if key in facts}
    # One scraper drops the header and joins the actor's name to the file's.
    if "state" not in facts and not _USUAL_FILE.match(facts.get("workflow_file", "")):
        facts.pop("workflow_file", None)
    facts["repo"] = repository(text)
    return facts | _title(texts, facts["repo"])


def _title(texts: list[str], repo: str | None) -> Row:
    for before, text in zip(["", *texts], texts, strict=False):
        if re.match(TRIGGER, text):
            break
        if found := TITLE.fullmatch(text):
            named = before and before != repo and not _CHROME.fullmatch(before)
            workflow = {"workflow": before} if named and before != found["title"] else {}
            return {"title": found["title"], "number": int(found["number"])} | workflow
    return {}


def _date(text: str) -> datetime | None:
    """A page gives the full date only as the server wrote it, in UTC."""
    with suppress(ValueError):
        return datetime.strptime(text, "%B %d, %Y %H:%M").replace(tzinfo=UTC)
    return None
