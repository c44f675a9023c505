"""A pull request's list of checks, from its page or from `gh pr checks`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...domain import words
from .model import Job, Row, Run
from .text import DURATION, RUN_URL, STATES, WHEN, seconds

_Check = tuple[Job, Row]  # with what it says of its run

_EVENT = (
    r" \((?P<event>push|pull_request\w*|merge_group|workflow_\w+|schedule|release|dynamic|create)\)"
)
_HEADLINE = re.compile(
    r"All checks (?:have passed|have failed|were successful)|Some checks (?:w|are|have).{1,30}"
)
_TALLY = re.compile(r"(?:(?:and )?\d{1,5} [a-z ]{6,15}?,? )+checks?")
_PIPED = re.compile(
    rf"(?P<name>.+?) (?P<word>pass|fail|skipping|pending|cancel) (?P<time>0|{DURATION}) ?"
    r"(?P<url>https?://\S+)(?: .*)?"
)
_TERMINAL = re.compile(
    rf"(?P<mark>[✓X*-]) +(?P<name>\S.*?)(?:  .*?)??"
    rf"(?:  ?(?P<time>{DURATION}))? *(?P<url>https?:\S+)"
)
_STATE = re.compile(
    "Successful|Failing|Failed|Timed out|Cancelled|Canceled|Skipped"
    "|Pending|In progress|Queued|Started|Waiting|Expected"
)
_PAGE = re.compile(
    rf"(?P<name>.*?) ?(?P<word>{_STATE.pattern})"
    rf"(?: (?:in|after) (?P<time>{DURATION})| {WHEN})?"
    r"(?: ?[—–] .*| ?Waiting .*| ?This check .*)?(?: ?Required)?(?: ?Details)?"
)
_ON_A_PAGE = re.compile(r"(?P<workflow>.+?) / (?P<job>.+)")
_IN_A_TERMINAL = re.compile(r"(?P<workflow>CI/CD|[^/(]*[^/( ])/(?P<job>\S.*)")


def read_checks(raw: list[str], texts: Sequence[str]) -> list[Run]:
    """A run for each workflow, and one for the checks of other services. Other text has none."""
    tally = _tally(texts)
    checks = [*_from_gh(raw, tally), *_from_page(texts, tally)]
    if not (tally or any("event" in facts or _is_job(job) for job, facts in checks)):
        return []
    # gh cuts long rows, so a run's id is taken from whichever of its rows kept it.
    ids = {facts.get("workflow"): facts["run_id"] for _, facts in checks if "run_id" in facts}
    partial = len(checks) < tally.total()
    runs: dict[object, Run] = {}
    for job, facts in checks:
        workflow = facts.get("workflow")
        run_id = facts.get("run_id") or (workflow and ids.get(workflow))
        run = runs.setdefault(run_id or (workflow, facts.get("event")), Run())
        run.facts |= facts | {"all_jobs": not partial, "partial": partial}
        run.jobs.append(job)
    tallied = {STATES.get(word) for word in +tally}
    state = next(
        (s for s in ("running", "failed", "cancelled", "passed") if s in tallied), "unknown"
    )
    found = list(runs.values()) or [Run({"state": state})]
    if partial:
        stated = words.count(tally.total(), "check")
        found[0].cut_off(f"it has {len(checks):,} of the list's {stated}")
    for run in found if any(map(_PIPED.fullmatch, texts)) else ():
        _doubt_failures(run)
    return found


def _is_job(job: Job) -> bool:
    """Whether it is a check, and not an item of some other list that links to a job."""
    return job.github_id is not None and (job.seconds is not None or job.state == "passed")


def _doubt_failures(run: Run) -> None:
    failed = [job for job in run.jobs if job.state == "failed"]
    if len(failed) > 1:
        for job in failed:
            job.inferred = True
        run.note(
            "Piped, `gh pr checks` prints a cancelled job as `fail`, so some of these may not "
            "have failed. Load the output of `gh run view` to tell them apart."
        )


def _tally(texts: Sequence[str]) -> Counter[str]:
    """The counts under the list's headline: '2 failing, 4 cancelled and 1 skipped checks'."""
    for before, text in pairwise(texts):
        if _HEADLINE.fullmatch(before) and len(text) < 200 and _TALLY.fullmatch(text):
            found = re.findall(r"(\d+) (in progress|\w+)", text)
            return Counter({word: int(number) for number, word in found})
    return Counter()


def _from_gh(raw: list[str], tally: Counter[str]) -> Iterator[_Check]:
    for line in (line for line in raw if "http" in line and len(line) < 600):
        facts: Row = {}
        if row := _PIPED.fullmatch(" ".join(line.split())):
            job = Job(row["name"], STATES[row["word"]], seconds=seconds(row["time"]))
        elif row := _TERMINAL.fullmatch(re.sub(r"\s\s+", "  ", line.strip())):
            job = Job(row["name"], STATES[row["mark"]], seconds=seconds(row["time"]))
            # One mark serves for skipped and cancelled. A skipped job takes no time.
            if job.state == "skipped" and (tally["cancelled"] or not tally):
                job.inferred = not tally or bool(tally["skipped"])
                if not job.inferred or (job.seconds or 0) > 1:
                    job.state = "cancelled"
            if "/actions/runs/" in row["url"] or re.search(_EVENT, job.name):
                facts = _split_name(job, _IN_A_TERMINAL)
        else:
            continue
        if link := RUN_URL.match(row["url"]):
            facts.update(url=link["url"], repo=link["repo"], run_id=int(link["run_id"]))
            job.github_id = int(link["job_id"]) if link["job_id"] else None
        yield job, facts


def _from_page(texts: Sequence[str], tally: Counter[str]) -> Iterator[_Check]:
    for before, text in pairwise(["", *texts]):
        if len(text) < 600 and _STATE.search(text) and (row := _PAGE.fullmatch(text)):
            job = Job(row["name"] or before, STATES[row["word"].lower()])
            job.seconds, facts = seconds(row["time"]), _split_name(job, _ON_A_PAGE)
            if "event" in facts or (tally and row["time"]):
                yield job, facts
        elif text in ("Details", "Required") and " — " in before and not _STATE.search(before):
            # Another service's status. Only its icon, which is not copied, gives its state.
            yield Job(before.partition(" — ")[0]), {}


def _split_name(job: Job, form: re.Pattern[str]) -> Row:
    """Take the workflow and the event off the job's name."""
    facts: Row = {}
    if event := re.search(rf"{_EVENT}$", job.name):
        facts["event"], job.name = event["event"], job.name[: event.start()]
    if parts := form.fullmatch(job.name):
        facts["workflow"], job.name = parts["workflow"], parts["job"]
    return facts
