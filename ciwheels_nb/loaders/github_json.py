"""JSON saved from `gh` or from GitHub's REST API."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..domain import knowledge, words
from ..domain.errors import CiwheelsError
from ..domain.rules import Rules
from ..domain.tables import Tables
from .github import fields, rows
from .github.fields import Json, Row
from .github.rows import Attempt
from .source import Source

_LISTS = ("workflow_runs", "jobs", "check_runs", "artifacts")
# Around the JSON there may be the headers of `gh api --include`, a fence, a comment or the command.
_HEADERS = r"HTTP/[\d.]+ \d{3}.*\n(?:[\w-]+:.*\n)*"
_GAP = re.compile(rf"(?:[\s\ufeff]+|{_HEADERS}|(?:```|//|[#$] ).*)*+")
_OPENING = re.compile(r'(?:\[\s*){0,2}\{\s*"')
_OUR_KEYS = re.compile(
    r'"(?:workflow_runs|check_runs|total_count|node_id|run_id|databaseId|workflowName|conclusion'
    r"|annotation_level|size_in_bytes|browser_download_url|apiUrl|tagName|headRefOid|bucket"
    r'|statusCheckRollup|documentation_url|billable)"\s*:'
)


def recognises(source: Source) -> bool:
    text = source.head[_skip(source.head, 0) :]
    return text.strip() == "[]" or bool(_OPENING.match(text) and _OUR_KEYS.search(text))


def read_all(sources: Iterable[Source], rules: Rules | None = None) -> Tables:
    """The records of all the files, joined: a run's jobs may be in one and the run in another.

    >>> run = b'[{"databaseId": 7, "workflowName": "Wheels", "conclusion": "failure"}]'
    >>> read_all([Source("runs.json", run)]).runs.select("run_id", "workflow", "state").rows()
    [(7, 'Wheels', 'failed')]
    """
    saved, errors = _Saved(), []
    for source in (sources := list(dict.fromkeys(sources))):
        try:
            for document in _documents(source):
                _read(document, source, saved)
        except CiwheelsError as error:
            errors.append(error)
    if not saved.records:
        empty = "its list is empty. Check the filters of the request that made it."
        raise errors[0] if errors else sources[0].error(empty)
    saved.notes += map(str, errors)
    pulls = _distinct(saved.pulls, "url")
    return rows.tables(saved.attempts(), pulls, saved.releases, saved.notes, rules)


def _read(document: Any, source: Source, saved: "_Saved") -> None:
    if isinstance(document, dict) and {"message", "documentation_url"} <= document.keys():
        said = words.shorten(fields.text(document["message"]) or "", 200)
        raise source.error(
            f'it holds an error from GitHub, not data: "{said}". '
            "Check the address and `gh auth status`, then save it again."
        )
    before = saved.records
    # `gh api --slurp` wraps its pages in one more list.
    for page in document if isinstance(document, list) else [document]:
        for record in fields.objects(page if isinstance(page, list) else [page]):
            saved.add(record, source.name)
    if document != [] and saved.records == before:
        raise source.error(
            "this JSON holds no runs, jobs, annotations, artifacts, pull requests or releases. "
            "Save `gh run view RUN --json databaseId,url,jobs`, or load the run's URL."
        )


class _Saved:
    """The records of one load's files, which name each other by GitHub's ids."""

    def __init__(self) -> None:
        self.records = 0
        # What a record says of its run; the time that tells its attempt; its jobs; its artifacts.
        self.mentions: list[tuple[Row, Any, list[Row], list[Row]]] = []
        self.annotations: defaultdict[str, list[Row]] = defaultdict(list)  # by their file's name
        self.pulls: list[Row] = []
        self.releases: list[Json] = []
        self.notes: list[str] = []
        self.stated_jobs: dict[int | None, int] = {}  # by run id
        self.stated_artifacts = 0

    def add(self, record: Json, name: str) -> None:
        kinds = knowledge.read("github")["kinds"]
        match next((kind for kind, keys in kinds.items() if record.keys() & keys), None):
            case "annotation":
                self.annotations[name].append(fields.annotation(record))
            case "artifact":
                row = fields.artifact(record)
                run = fields.read("run_of_artifact", record)
                self.mentions.append((run, row["created_at"], [], [row]))
            case "release":
                self.releases.append(record)
            case "pull":
                self.pulls.append(pull := fields.pull(record))
                commit = {"repo": pull["repo"], "sha": pull["sha"]}
                self._add_jobs(record.get("statusCheckRollup"), commit)
            case "page" if key := next((key for key in _LISTS if key in record), None):
                self._add_page(record, key, name)
            case "job":
                self._add_jobs([record], {})
            case "run":
                run = fields.run(record) | {"label": name}  # which counts only if it has no name
                if not (run["run_id"] or run["number"]):  # saved without any field that names it
                    run["nth"] = self.records
                if fields.objects(record.get("jobs")):  # `gh run view --json jobs` gives them all
                    self._add_jobs(record["jobs"], run | {"all_jobs": True})
                else:
                    self.mentions.append((run, None, [], []))
            case _:
                return
        self.records += 1

    def _add_page(self, page: Json, key: str, name: str) -> None:
        records, total = fields.objects(page[key]), fields.number(page["total_count"]) or 0
        if not records:
            self.notes.append(f"{name} lists no {key.replace('_', ' ')}.")
        elif key == "jobs":
            self.stated_jobs[fields.number(records[0].get("run_id"))] = total
            self._add_jobs(records, {})
            return
        elif key == "artifacts":
            self.stated_artifacts = max(self.stated_artifacts, total)
        for record in records:
            self.add(record, name)

    def _add_jobs(self, listed: Any, run: Row) -> None:
        """Jobs that name no attempt are of the one in which the last of their list started."""
        records = fields.objects(listed)
        jobs = list(map(fields.job, records))
        last = max(filter(None, (job["started_at"] for job in jobs)), default=None)
        for record, job in zip(records, jobs, strict=True):
            its = fields.read("run_of_job", record)
            if not its["run_id"]:  # the check of another service than Actions
                its["workflow"] = its["workflow"] or job["app"]
            elif f"/runs/{its['run_id']}/job" in str(job["url"]):
                its["url"] = job["url"].partition("/job")[0]
            self.mentions.append((_combined([run, its]), last, [job], []))

    def attempts(self) -> list[Attempt]:
        """Each attempt that a record names, with its jobs, artifacts and annotations."""
        runs: defaultdict[object, list[Attempt]] = defaultdict(list)
        # In the order of their attempts, and then those that name none.
        self.mentions.sort(key=lambda mention: mention[0].get("attempt") or math.inf)
        for run, when, jobs, artifacts in self.mentions:
            named = tuple(map(run.get, ("repo", "workflow", "number", "sha", "nth")))
            known, number = runs[run["run_id"] or named], run.get("attempt")
            if not known or (number and number != known[-1].run["attempt"]):
                known.append(Attempt(run))
            attempt = known[-1] if number else rows.under_way(known, when)
            attempt.run = _combined([attempt.run, run])
            attempt.jobs += jobs
            attempt.artifacts += artifacts
        in_order = sorted(runs, key=lambda key: words.natural(str(key)))
        attempts = [attempt for key in in_order for attempt in runs[key]]
        for attempt in attempts:
            attempt.jobs = _distinct(attempt.jobs, "github_id")
            attempt.artifacts = _distinct(attempt.artifacts, "github_id")
        self._give_annotations(attempts)
        self._say_what_is_missing(attempts)
        return attempts

    def _give_annotations(self, attempts: list[Attempt]) -> None:
        """GitHub's list of annotations does not say whose they are; the name of its file may."""
        for name, found in sorted(self.annotations.items()):
            ids, sha = re.findall(r"\d+", name), found[0]["sha"]
            owners = [job for a in attempts for job in a.jobs if str(job["github_id"]) in ids]
            at_commit = [a for a in attempts if a.run.get("sha") in (sha, None)]
            jobs = [job for attempt in at_commit for job in attempt.jobs]
            if not owners and len(jobs) == 1 and (sha or len(self.annotations) == 1):
                owners = jobs
            if not owners:
                if len(at_commit) != 1:
                    attempts.append(Attempt({"repo": found[0]["repo"], "sha": sha, "label": name}))
                owners = [(at_commit[0] if len(at_commit) == 1 else attempts[-1]).run]
                self.notes.append(
                    f"{name} does not say which job its annotations are about. "
                    "Put the job's id in its name, and load the run's jobs beside it."
                )
            for owner in owners:
                known = owner.setdefault("annotations", [])
                known += [row for row in found if row not in known]

    def _say_what_is_missing(self, attempts: list[Attempt]) -> None:
        cut_short = "The JSON has {:,} of {:,} {}. Save them all with `gh api --paginate`."
        if (artifacts := sum(len(a.artifacts) for a in attempts)) < self.stated_artifacts:
            self.notes.append(cut_short.format(artifacts, self.stated_artifacts, "artifacts"))
        listed = Counter(attempt.run["run_id"] for attempt in attempts for _ in attempt.jobs)
        for attempt in (attempt for attempt in attempts if attempt.jobs):
            run = attempt.run
            jobs, stated = listed[run["run_id"]], self.stated_jobs.get(run["run_id"])
            if stated and not run.setdefault("all_jobs", jobs >= stated):
                run["partial"] = True
                attempt.notes.append(cut_short.format(jobs, stated, "jobs"))
        bare = sum(a.run.get("state") == "failed" and not a.jobs for a in attempts)
        if bare and not self.notes:
            self.notes.append(
                f"The JSON has no jobs for {words.count(bare, 'failed run')}. "
                "Load a run's URL, or save `gh run view RUN --json databaseId,url,jobs`."
            )


def _distinct(records: list[Row], key: str) -> list[Row]:
    """One row for each id. Rows that have none stay apart."""
    copies = defaultdict(list)
    for place, row in enumerate(records):
        copies[row[key] or -place].append(row)
    return list(map(_combined, copies.values()))


def _combined(copies: list[Row]) -> Row:
    """What several records say of one thing. The finished one wins, and then the fuller one."""

    def weight(row: Row) -> tuple[bool, int]:
        finished = row.get("state") not in (None, "unknown", "running")
        return finished, sum(value is not None for value in row.values())

    combined: Row = {}
    for row in sorted(copies, key=weight):
        combined = row | combined | {key: value for key, value in row.items() if value is not None}
    return combined


def _documents(source: Source) -> Iterator[Any]:
    """`gh api --paginate` writes its pages one after another, and `--jq` a record a line."""
    text = source.text()
    decoder = json.JSONDecoder()
    position = _skip(text, 0)
    while position < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise source.error(
                f"the JSON is cut off or damaged{where}. Save it again, straight to a file."
            ) from None
        yield document
        position = _skip(text, position)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position
