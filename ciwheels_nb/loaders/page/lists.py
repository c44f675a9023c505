"""The lists on a run's page: the jobs of its graph and its sidebar, and its artifacts."""

import re
from collections.abc import Sequence
from itertools import pairwise

from . import states
from .model import Job, Row, Run
from .text import DURATION, NOTICE, seconds

_TIMED = re.compile(rf"(?:(?P<name>.*?[^\d ]|.*?\d) )??(?P<time>{DURATION})")
_GRAPH_END = re.compile(
    rf"^(?:Fit to window|Zoom (?:in|out)|Deployment protection rules|.* summary$(?!\n{DURATION}$))",
    re.MULTILINE,
)
_ARTIFACT = re.compile(
    r"(?P<name>.*?)[ |]*(?P<expired>\bExpired)?[ |]*"
    r"(?:(?<![^ |])(?P<size>\d{1,6}(?:[.,]\d{3})?(?:[.,]\d\d?)?) ?(?P<unit>Bytes?|[KMG]?B))?[ |]*"
    r"(?P<digest>sha256:[0-9a-f]*)?"
)
_HEADING = re.compile(r"Artifacts|(?:Artifacts )?Produced during runtime|Name[ |]*Size.*")
_BELOW_A_NAME = re.compile(rf"{DURATION}|Expired|[\d.,]+ (?:Bytes?|[KMG]B).*|{NOTICE.pattern}")
_DIGEST_CHARACTERS = 71
_UNITS = {"B": 1, "K": 2**10, "M": 2**20, "G": 2**30}  # GitHub's are binary, whatever they say


def heads_a_summary(text: str, following: str) -> bool:
    """A job or an artifact can be called "test summary" too."""
    return text.endswith(" summary") and not _BELOW_A_NAME.fullmatch(following)


def read_graph(run: Run, texts: Sequence[str]) -> None:
    """A job is a name and a time. A matrix shows only its key."""
    graph = _GRAPH_END.split("\n".join(texts), maxsplit=1)[0]
    texts = re.sub(r"\n/[\n ]| /\n", " / ", graph).split("\n")
    for before, text, after in zip(["", *texts], texts, [*texts[1:], ""], strict=False):
        if text.startswith("Matrix: "):
            started = not after.startswith("Waiting for pending jobs")
            run.matrices.append({"matrix": text.removeprefix("Matrix: "), "started": started})
        elif len(text) < 400 and (timed := _TIMED.fullmatch(text)):
            name = timed["name"] or before
            stem, dots, _ = name.partition("...")
            if dots and after.startswith(stem):  # the tooltip has the whole name
                name = after
            if name and not re.match(rf"Matrix: |on: |{DURATION}$", name):
                run.jobs.append(Job(name, seconds=seconds(timed["time"])))


def read_sidebar(texts: Sequence[str]) -> list[str]:
    starts = [i for i, text in enumerate(texts) if text in ("Jobs", "All jobs")]
    below = texts[starts[-1] + 1 :] if starts else []
    names = below[: below.index("Run details")] if "Run details" in below else []
    return [name for name in names if not name.startswith("Filter ")]


def add_sidebar(run: Run, sidebar: list[str]) -> list[Job]:
    """Add the jobs that only the sidebar lists. Returns those of which nothing can be inferred.

    A job outside a matrix is in the graph if it ran, so one that is not may have been skipped.
    """
    known = {job.name for job in run.jobs}
    callers = {name.partition(" / ")[0] for name in known if " / " in name}
    names, caller = [], ""
    for entry in sidebar:  # the jobs of a called workflow are listed under their caller
        if entry in callers:
            caller = f"{entry} / "
            continue
        caller = "" if entry in known or entry.startswith(caller) else caller
        names.append(caller + entry)
    run.facts["all_jobs"] = bool(names) and known <= set(names)
    added = [Job(name) for name in names if name not in known]
    expanded = states.with_axes([job.name for job in added])
    run.jobs += added
    for job in added:
        if "${{" in job.name:  # a matrix that is skipped is never expanded
            job.seconds = 0
    return [j for j in added if j.name not in expanded and "(" not in j.name and j.seconds != 0]


def read_artifacts(texts: Sequence[str], stated: int | None) -> list[Row]:
    rows: list[Row] = []
    for text, following in pairwise([*texts, ""]):
        if heads_a_summary(text, following):
            break
        found = _ARTIFACT.fullmatch(text[:600])
        if not found or (not rows and _HEADING.fullmatch(text)):
            continue
        if found["name"]:
            rows.append({"artifact": found["name"], "expired": False})
        if not rows:
            continue
        if found["expired"]:
            rows[-1]["expired"] = True
        if found["size"]:
            # A size has two decimals at most, so `1,020` is a thousand and `29,3` is not.
            number = re.sub(r"[.,](?=\d{3})", "", found["size"]).replace(",", ".")
            size = float(number) * _UNITS[found["unit"][0]]
            rows[-1]["bytes"] = round(size)
        if len(found["digest"] or "") == _DIGEST_CHARACTERS:
            rows[-1]["digest"] = found["digest"]
    # Below the last size comes a row that was cut off, half of a size or digest, or other text.
    whole = [row for row in rows if "bytes" in row]
    below = rows[rows.index(whole[-1]) + 1 :] if whole else rows
    if not below:
        return whole
    name = below[0]["artifact"]
    wanted = len(whole) < stated if stated else " " not in name
    scrap = "sha256:".startswith(name) or "Name | Size".startswith(name)
    return whole + below[:1] if wanted and not scrap else whole
