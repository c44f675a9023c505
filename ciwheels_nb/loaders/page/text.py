"""Copied text as plain lines, whichever browser, scraper or terminal it came through."""

import re

from ...domain import knowledge, limits

STATES = {word: state for state, own in knowledge.read("pages")["states"].items() for word in own}
DURATION = r"(?:\d{1,6}(?:\.\d{1,3})?(?:ms|[dhms]) ?){1,4}"
WHEN = r"(?:[\w ]{1,20} ago|yesterday|now|last \w+|(?:on )?[A-Z][a-z]+ \d\d?(?:, \d{4})?)"
RUN_URL = re.compile(
    r"(?P<url>https?://[\w.:-]+/(?P<repo>[\w.-]+/[\w.-]+)/actions/runs/(?P<run_id>\d{1,18}))"
    r"(?:/attempts/(?P<attempt>\d{1,4}))?(?:/jobs?/(?P<job_id>\d{1,18})(?![\d.…]))?(?!\d|\.\.|…)"
)
# The messages with which GitHub itself ends a step or a job.
NOTICE = re.compile(
    r"Process completed with exit code \d+\.|The operation was canceled\.|Canceling since a .*"
    r"|The (?:job|strategy configuration|run) was canceled b.*"
)

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_ESCAPES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\u200b\u200e\u200f\ufeff]")
_LINK = re.compile(r"(!?)\[((?:[^\[\]]|\[[^\[\]]*\]){0,400})\]\((?:https?:|/|#)[^()]*\)")
_LEAD = re.compile(r"(\[?\*\*.+?\*\*(?:\]\([^()]*\))?|\[.+?\]\([^()]*\)(?= \w))(.*)")
_MARKDOWN = re.compile(r"\]\((?:https?:|/|#)|^#{1,4} (?:Annotations|Artifacts)|\*\*Annot", re.M)
_RULE = re.compile(r"[-|:= ]*|```\w*|\[?(?:\.\.\.|…)\]?")
_BUTTONS = re.compile(
    r"(?:Show (?:more|less) ?)+|Loading|Explain error|Uh oh!|There was an error while loading\..*"
)


class Line(str):
    gap = False  # a blank line or a table's edge comes before it


def raw_lines(text: str) -> list[str]:
    """Lines with their indentation and tabs, without colours or a reply's quoting."""
    lines = _ESCAPES.sub("", text).replace("\xa0", " ").splitlines()
    filled = [line for line in lines if line.strip()]
    if 2 * sum(line.startswith(">") for line in filled) > len(filled):
        lines = [re.sub(r"^(?:> ?)+", "", line) for line in lines]
    return [line[: limits.LINE_CHARACTERS] for line in lines]


def plain_lines(raw: list[str]) -> list[Line]:
    """The lines that say something, without markup, table edges or buttons."""
    if _MARKDOWN.search("\n".join(raw)):
        raw = [piece for line in raw for piece in _unmarked(line)]
    lines, gap = [], False
    for line in raw:
        text = " ".join(line.split())
        if _RULE.fullmatch(text):
            gap = True
        elif not _BUTTONS.fullmatch(text):
            lines.append(Line(text.strip("| ")))
            lines[-1].gap, gap = gap or text[0] == "|", text[-1] == "|"
    return lines


def seconds(text: str | None) -> float | None:
    """'1h 2m 3s' and '1h2m3s' are 3723."""
    parts = re.findall(r"(\d{1,6}(?:\.\d{1,3})?)(ms|[dhms])", text or "")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) if parts else None


def _unmarked(line: str) -> list[str]:
    """A line of Markdown as a browser would copy it: a row's bold or linked lead on its own."""
    pieces = []
    for part in re.split(r"<br ?/?>", line):
        if part.lstrip().startswith("|"):  # a table's edge is a gap
            pieces.append("")
        part = re.sub(r"^[\s|]*(?:#{1,6} |[-*+] )?", "", part)
        lead = _LEAD.fullmatch(part)
        pieces += filter(str.strip, lead.groups()) if lead else [part]
    return [_inline(piece) for piece in pieces]


def _inline(text: str) -> str:
    for _ in range(2):  # an avatar is an image inside a link
        text = _LINK.sub(lambda link: "" if link[1] else link[2], text)
    text = re.sub(r"\*\*([^*]+)\*\*|(?: Show (?:more|less))+", r"\1", text)
    return re.sub(r"\\([_*\[\]()#|.-])", r"\1", text)
