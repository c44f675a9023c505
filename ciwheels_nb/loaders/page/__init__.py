"""Text copied from GitHub: the page of a run, job or pull request, and gh's summaries of them."""

import re
from collections import Counter, defaultdict

from ...domain import limits
from ...domain.masking import mask
from ...domain.rules import Rules
from ...domain.tables import Tables
from ..source import CODE_PAGE, Source
from .checks import is_check_list, read_checks
from .gh import is_run_view, read_run_view
from .header import is_translated
from .model import Annotation, Row, Run
from .pull import read_pull
from .run import is_run_page, read_runs
from .text import RUN_URL, plain_lines, raw_lines

# JSON, markup and logs can quote a page.
_OTHER = re.compile(r"\s*(?:\{|\[\s*[{\[\"]|<[!a-z?]|(?:[^\n]{0,400}\t)?\W?\d{4}-\d\d-\d\dT\d\d:)")
# gh's ✓ before a job or a check, after a Windows code page made it `Γ£ô`, `âœ“` or `?`.
_GARBLED_TICK = re.compile(
    r"\s*(?:\?{1,3}|[^\x00-\x7f][^\x00->@-\x7f]{1,2})(?<!\ufe0f)"  # but not an emoji
    r"(?:.*\(ID \d+\)| *\S+/.*  \S+/actions/runs/\S+)\s*$"
)


def recognises(source: Source) -> bool:
    if source.format or _OTHER.match(source.head):
        return False
    raw = raw_lines(source.head)
    lines = plain_lines(raw)
    texts = [line.text for line in lines]
    return (
        is_run_view(raw)
        or is_run_page(lines)
        or is_check_list(raw, texts)
        or bool(read_pull(texts))
        or is_translated(texts)
        or any(map(_GARBLED_TICK.match, raw))
    )


def read(source: Source, rules: Rules | None = None) -> Tables:
    """The runs, jobs, annotations, artifacts and pull request that a paste shows.

    >>> text = b"Annotations\\n1 error\\nbuild (cp312)\\nProcess completed with exit code 1."
    >>> read(Source("paste", text)).jobs.select("job", "state").rows()
    [('build (cp312)', 'failed')]
    """
    raw = raw_lines(source.text(limits.PAGE_BYTES))
    lines = plain_lines(raw)
    texts = [line.text for line in lines]
    if any(map(_GARBLED_TICK.match, raw)):
        raise source.error(CODE_PAGE)
    if is_translated(texts):
        raise source.error(
            "the browser has translated this page, and only GitHub's English can be read. "
            "Show the original page, and copy it again."
        )
    if is_run_view(raw):
        return _tables(_linked([read_run_view(raw, rules)], raw))
    pull = read_pull(texts)
    if is_check_list(raw, texts):
        runs = read_checks(raw, texts)
        about = {"repo": pull["repo"], "pull": pull["number"]} if pull else {}
        for run in runs:
            run.facts = about | run.facts
        return _tables(runs, pull)
    if pull:
        return _tables([], pull)
    if is_run_page(lines):
        return _tables(_linked(list(read_runs(lines, rules)), raw))
    raise source.error(
        "it is not the text of a run, job or pull request. Open the run's Summary page, select "
        "all and copy it, or save the output of `gh run view`."
    )


def _linked(runs: list[Run], raw: list[str]) -> list[Run]:
    """Take a run's address from the paste's links, other than those inside messages."""
    quoted = "\n".join(annotation.message for annotation in runs[0].annotations)
    links = [link for line in raw if "/actions/runs/" in line for link in RUN_URL.finditer(line)]
    counts = Counter(link["url"] for link in links)
    counts.subtract(link["url"] for link in RUN_URL.finditer(quoted))
    if len(runs) == 1 and len(own := +counts) == 1:
        link = next(link for link in links if link["url"] in own)
        runs[0].facts |= {"url": link["url"], "repo": link["repo"], "run_id": int(link["run_id"])}
    return runs


def _tables(runs: list[Run], pull: Row | None = None) -> Tables:
    rows: dict[str, list[Row]] = defaultdict(list)
    for run_key, run in enumerate(runs):
        key = {"run_key": run_key}
        usual = {"origin": "page", "partial": False, "all_jobs": False, "state": _state(run)}
        rows["runs"].append(key | usual | run.facts)
        rows["notes"] += [key | {"note": note} for note in run.notes]
        rows["matrices"] += [key | row for row in run.matrices]
        rows["artifacts"] += [key | row for row in run.artifacts]
        _add_jobs(rows, run, key)
    return Tables.of(**rows, pulls=[pull] if pull else [])


def _add_jobs(rows: dict[str, list[Row]], run: Run, key: Row) -> None:
    owners: dict[Annotation, tuple[int, str]] = {}
    for job_key, job in enumerate(run.jobs, len(rows["jobs"])):
        failed = [name for name, state in job.steps if state == job.state == "failed"]
        rows["jobs"].append(
            key
            | {"job_key": job_key, "job": job.name, "state": job.state, "inferred": job.inferred}
            | {"seconds": job.seconds, "github_id": job.github_id}
            | {"failed_step": next(iter(failed), None)}
        )
        rows["steps"] += [
            {"job_key": job_key, "number": number, "step": name, "state": state}
            for number, (name, state) in enumerate(job.steps, 1)
        ]
        owners |= dict.fromkeys(job.annotations, (job_key, job.name))
    for a in run.annotations:
        owner, name = owners.get(a, (None, None))
        if a.message:
            rows["annotations"].append(
                key
                | {"job_key": owner, "title": None if a.title in (name, "") else mask(a.title)}
                | {"level": a.level, "message": a.message, "path": a.path, "line": a.line}
                | a.explanation
            )


def _state(run: Run) -> str:
    """For a paste with no status: a failure shows, but success only where every job is listed."""
    states = {job.state for job in run.jobs}
    complete = run.facts.get("all_jobs") and "unknown" not in states
    order = ("running", "failed", "cancelled", *(("passed", "skipped") if complete else ()))
    return next((state for state in order if state in states), "unknown")
