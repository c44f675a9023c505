"""A run page's Annotations: where each one starts, and its level. Copied text marks neither."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from ...domain import limits
from ...domain.rules import CANCELLATIONS, Rules, builtin, match
from .model import Annotation, explain_all
from .text import NOTICE, Line

LEVELS = ("error", "warning", "notice")
COUNTS = r"(?:\d[\d,]{0,6} (?:error|warning|notice)s?(?:,? and |, | )?){1,3}"
# The rules for what ends a step or a job. It is always an error, under the job's name.
CLOSING = (*CANCELLATIONS, "exit-code", "cibuildwheel-exit")

_PLACE = re.compile(r"(?:(?P<title>.*): )?(?P<path>[^:#]+)#L(?P<line>\d{1,9})(?:-L\d+)?")
_RUN_TITLE = re.compile(r"Invalid workflow file|Deprecation notice")
_PROSE = re.compile(r"(?<!\.\.)[.:;,!?{]$|://|^(?:at |File \"|E |[-+>^~=}#]|\d+ \|)|.{160}|[`\"]")
_SURE = 6  # the score of a line that is a title beyond doubt


def stated_counts(text: str) -> dict[str, int]:
    """'3 errors and 1 notice' as a count for each level."""
    found = {level: int(n.replace(",", "")) for n, level in re.findall(r"(\d[\d,]*) (\w)", text)}
    return {level: found.get(level[0], 0) for level in LEVELS}


def first_word(title: str) -> str:
    """What the jobs of one matrix have in common."""
    return re.split(r"[ (\d-]", title, maxsplit=1)[0]


def read_annotations(
    lines: list[Line],
    counts: dict[str, int] | None,
    jobs: Collection[str],
    rules: Rules | None,
    *,
    closed: bool,
) -> list[Annotation]:
    """`closed` says that the page goes on past them. If not, the last may be cut short."""
    stated = sum(counts.values()) if counts else None
    starts = _starts(lines, stated, jobs, rules, closed=closed)
    blocks = [lines[a:b] for a, b in zip(starts, [*starts[1:], len(lines)], strict=False)]
    if blocks and not closed:  # what follows a blank line is no longer the page
        last = blocks[-1]
        del last[next((i for i in range(2, len(last)) if last[i].gap), len(last)) :]
    annotations = [_annotation(block) for block in blocks]
    explain_all(annotations, rules)
    if annotations and not closed and _is_cut(annotations, stated):
        annotations[-1].message, annotations[-1].explanation = "", {}
    _set_levels(annotations, counts)
    if at_lines := [annotation for annotation in annotations if annotation.path]:
        explain_all(at_lines, rules)  # their levels, which took the rules to find, say more
    return annotations


def _starts(
    lines: list[Line],
    stated: int | None,
    jobs: Collection[str],
    rules: Rules | None,
    *,
    closed: bool,
) -> list[int]:
    """The likeliest titles, no two adjacent, and no more than the page states."""
    if not lines:
        return []
    texts = [line.text for line in lines]
    matched = _matched(texts, rules or builtin())
    scores = _title_scores(texts, matched, jobs)
    sure = [i for i, score in enumerate(scores) if i and score >= _SURE]
    # Where gaps come before titles, and not before messages, nothing else can be a title.
    ruled = (
        all(lines[i].gap for i in sure)
        and any(line.gap for line in lines[2:])
        and not lines[1].gap
        and (bool(sure) or sum(line.gap for line in lines[1:]) + 1 >= (stated or 0))
    )
    end = len(lines) - 1 if closed else len(lines)  # only a cut paste can end on a title
    ranked = sorted(range(1, end), key=lambda i: -scores[i])
    ranked = [i for i in ranked if lines[i].gap or not ruled]
    # A paste that starts below the heading can start inside an annotation.
    first = [0] if stated or scores[0] >= 0 else []
    # Doubtful lines are taken only where they make up the stated count.
    doubtful = -9 if closed or ruled else 0
    starts = _spaced(first + [i for i in ranked if scores[i] >= doubtful], stated)
    alternating = starts == list(range(0, len(lines) - 1, 2))
    whole = closed or alternating or matched[texts[-1]] or texts[-1][-1] in ".!)"
    if ruled or (len(starts) == stated and whole):
        return starts
    return _spaced(first + [i for i in ranked if scores[i] > 0], stated)


def _spaced(ranked: list[int], most: int | None) -> list[int]:
    chosen: set[int] = set()
    for i in ranked:
        if len(chosen) != most and not chosen & {i - 1, i + 1}:
            chosen.add(i)
    return sorted(chosen)


def _matched(texts: list[str], rules: Rules) -> dict[str, str | None]:
    """The rule of each line. One that comes before a cancellation is a title, and needs none."""
    matched: dict[str, str | None] = {}
    following = None
    for text in reversed(texts):
        if text not in matched:
            found = None if following in CANCELLATIONS else match(text, rules)
            matched[text] = found[0].id if found else None
        following = matched[text]
    return matched


def _title_scores(
    texts: list[str], matched: dict[str, str | None], jobs: Collection[str]
) -> list[int]:
    """How much each line looks like a title, by itself and by its neighbours."""
    looks = {text: _looks(text, rule, jobs) for text, rule in matched.items()}
    following = [matched[text] for text in texts[1:]] + [None]
    proven = {t for t, rule in zip(texts, following, strict=True) if rule in CLOSING}
    proven |= {text for above, text in pairwise(texts) if NOTICE.fullmatch(above)}
    proven = {text for text in proven if looks[text] > -4} | {texts[0]}
    # GitHub's own notices are whole messages, so even a sentence above one is a title.
    proven |= {t for t, below in pairwise(texts) if not matched[t] and NOTICE.fullmatch(below)}
    families = set(map(first_word, proven))
    scores, after_an_end = [], True
    for text, next_rule in zip(texts, following, strict=True):
        score = looks[text]
        if text in proven:
            score += 8
        elif first_word(text) in families:
            score += 2
        if next_rule:
            score += 2
        scores.append(score + 1 if after_an_end else score)
        after_an_end = bool(matched[text]) or text.endswith((".", "!"))
    return scores


def _looks(text: str, rule: str | None, jobs: Collection[str]) -> int:
    """How much a line looks like a title by itself."""
    if text in jobs or _RUN_TITLE.match(text) or ("#L" in text and _PLACE.fullmatch(text)):
        return 8
    if rule in CLOSING:
        return -10
    doubts = ((4, rule), (4, _PROSE.search(text)), (1, text.count(" ") > 12))
    return -sum(points for points, found in doubts if found)


def _annotation(block: list[Line]) -> Annotation:
    title = block[0].text
    message = "\n".join(line.text for line in block[1:])[: limits.LINE_CHARACTERS]
    place = _PLACE.fullmatch(title) if "#L" in title else None
    if not place:
        return Annotation(title, message)
    title = place["title"] or ""
    if _RUN_TITLE.match(title):  # its message alone may be only "Unexpected value"
        message = f"{title}: {message}"
    return placed(Annotation(title, message), place["path"], place["line"])


def placed(annotation: Annotation, path: str, line: str) -> Annotation:
    if path != ".github":  # GitHub's word for nowhere
        annotation.path, annotation.line = path, int(line)
    return annotation


def _is_cut(annotations: list[Annotation], stated: int | None) -> bool:
    """Half of a cancellation notice must not pass for an error of the job's own."""
    *others, last = annotations
    if last.rule:
        return False
    examples = (line for rule in builtin() for line in rule.example.splitlines())
    whole = [*(other.message for other in others), *examples]
    return len(annotations) < (stated or 0) or any(
        text != last.message and text.startswith(last.message) for text in whole
    )


def _set_levels(annotations: list[Annotation], counts: dict[str, int] | None) -> None:
    """Errors come first, so the stated counts give the split. Without them the rules do."""
    if counts is None:
        warned = False
        for annotation in annotations:
            harmless = annotation.role == "warning" or annotation.rule == "artifact-empty"
            warned = (warned or harmless) and annotation.rule not in CLOSING
            annotation.level = "warning" if warned else "error"
        return
    if any(annotation.rule in CLOSING for annotation in annotations[counts["error"] :]):
        annotations = sorted(
            annotations, key=lambda a: (a.rule not in CLOSING, a.role == "warning")
        )
    complete = len(annotations) >= sum(counts.values())
    for annotation, level in zip(annotations, Counter(counts).elements(), strict=False):
        early = level == "error" and annotation.role == "warning" and not complete
        annotation.level = "warning" if early else level
