"""What the top of a page says of its run or its pull request."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from .model import Row
from .text import DURATION, STATES, seconds

TRIGGER = r"Triggered via [a-z]|Manually triggered|Re-run triggered"
TITLE = re.compile(
    r"(?!(?:Latest|Attempt|Back to pull request) #)(?P<title>.+?) ?#(?P<number>\d{1,9})"
)

_STATUS = (
    "success|failure|startup failure|timed out|cancell?ed|skipped"
    "|in progress|queued|pending|waiting|action required"
)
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
    "state": rf"(?i)\bStatus{_GAP}({_STATUS})",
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

_PULL_STATE = re.compile(
    r"(?:Status: )?(Open|Closed|Merged|Draft)(?: \S+ (?:wants to merge|merged) .*)?"
)
_MERGE = re.compile(r"(?:wants to merge|merged)\s\d+\scommits?\sinto\s(?:[\w.-]+:)?(\S+)")
_TABS = re.compile(r"^(?:Conversation|Files changed)(?: ?\(?\d+\)?.*)?$", re.MULTILINE)
_FORCED = re.compile(r"used the force \(-f\) flag|bypassing any CI checks|(Merge failed)")
_REPORT = re.compile(r"([^\n]{0,200}?)\s?As of commit ([0-9a-f]{7,40})")
_FAILURES = re.compile(r"(\d{1,6}) (?:New )?Failures?")


def is_translated(texts: Sequence[str]) -> bool:
    """A title, a header and a workflow's file show a run's page, but its labels are not English."""
    text = _joined(texts[:400])
    graph = _GRAPH.search(text) if ".y" in text else None
    above = text[: graph.start()].split("\n") if graph else []
    return any(map(TITLE.fullmatch, above[:-5])) and not _LABELS.search("\n".join(above))


def _repository(text: str) -> str | None:
    found = _REPO.search(text)
    return "/".join(filter(None, found.groups())) if found else None


def _joined(texts: Sequence[str]) -> str:
    """Some browsers put a title's number on a line of its own."""
    return re.sub(r"(?m)\n(#\d+)$", r" \1", "\n".join(texts))


def read_header(texts: Sequence[str]) -> Row:
    """Columns of the runs table, and `artifacts`: how many the page states."""
    text = _joined(texts)
    facts: Row = {
        key: found[1]
        for key, pattern in _FIELDS.items()
        if (found := re.search(pattern, text, re.MULTILINE))
    }
    by_hand = re.search("(?m)^Manually triggered", text) and "workflow_dispatch"
    if via := facts.pop("via", by_hand):  # a re-run says "Re-run triggered" instead
        facts = {"event": via.replace(" ", "_"), "attempt": 1} | facts
    readers: Row = {
        "artifacts": int,
        "attempt": int,
        "pull": int,
        "state": lambda word: STATES.get(word.lower(), "unknown"),
        "seconds": seconds,
        "created_at": _date,
    }
    facts |= {key: read(facts[key]) for key, read in readers.items() if key in facts}
    # One scraper drops the header and joins the actor's name to the file's.
    if "state" not in facts and not _USUAL_FILE.match(facts.get("workflow_file", "")):
        facts.pop("workflow_file", None)
    facts["repo"] = _repository(text)
    return facts | _title(text.split("\n"), facts["repo"])


def _title(texts: Sequence[str], repo: str | None) -> Row:
    for before, text in pairwise(["", *texts]):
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


def read_pull(texts: Sequence[str]) -> Row | None:
    """A row of the pulls table. An issue has a title and a state too, but no commits."""
    text = _joined(texts)
    texts = text.split("\n")
    merge = _MERGE.search(text)
    if not merge and not _TABS.search(text):
        return None
    for i, line in enumerate(texts):
        title = TITLE.fullmatch(line)
        state = title and next(filter(None, map(_PULL_STATE.fullmatch, texts[i + 1 : i + 7])), None)
        if title and state:
            cited = re.search(rf"(?<![\w./-])([\w.-]+/[\w.-]+)#{title['number']}\b", text)
            return {
                "repo": _repository("\n".join(texts[:i])) or (cited[1] if cited else None),
                "number": int(title["number"]),
                "title": title["title"],
                "state": state[1].lower(),
                "base_branch": merge[1] if merge else None,
            } | _bots(text, state[1])
    return None


def _bots(text: str, state: str) -> Row:
    """PyTorch's bots: one sums up the checks, and one merges, which leaves the state Closed."""
    facts: Row = {}
    merges = _FORCED.findall(text)
    if merges and not merges[-1] and state in ("Closed", "Merged"):
        facts["forced"] = True
    if "Dr. CI" in text and (report := _REPORT.search(text)):
        failures = [int(number) for number in _FAILURES.findall(report[1])]
        clean = re.search("No Failures|You can merge normally", report[1])
        facts |= {"reporter": "Dr. CI", "reported_sha": report[2]}
        facts["reported_failures"] = sum(failures) if failures or clean else None
    return facts
