"""GitHub's records, gathered from files or from requests in any order, and joined into tables."""

import re
from collections import Counter, defaultdict
from typing import Any

from ...domain import words
from ...domain.rules import Rules, explain
from ...domain.tables import Tables
from . import fields
from .fields import Json, Row
from .joining import Runs, combine, distinct

_LISTS = ("workflow_runs", "jobs", "check_runs", "artifacts")
_RUN_KEYS = {"run_number", "workflow_id", "workflowName", "displayTitle", "headSha", "attempt"}
_JOB_KEYS = {"steps", "run_id", "check_suite", "completedAt", "completed_at", "bucket"}
_PULL_KEYS = {"head", "headRefOid", "baseRefName", "statusCheckRollup"}


class Records:
    def __init__(self) -> None:
        self.runs: list[Row] = []
        self.jobs: list[Row] = []
        self.artifacts: list[Row] = []
        self.pulls: list[Row] = []
        self.assets: list[Row] = []
        # Each job's annotations, with the name of their file or the job's id.
        self.annotations: list[tuple[str, list[Row]]] = []
        self.notes: list[tuple[str, Row | None]] = []
        self.workflows: dict[str, str | None] = {}  # the name that each workflow file states
        self._stated_jobs: dict[int | None, int] = {}  # by run id
        self._stated_artifacts = 0

    def is_empty(self) -> bool:
        found = (self.runs, self.jobs, self.artifacts, self.pulls, self.assets, self.annotations)
        return not any(found) and not self.notes

    def note(self, text: str, run: Json | None = None) -> None:
        self.notes.append((text, run and fields.run(run)))

    def add(self, document: Any, name: str = "") -> bool:
        """Take a record, a list or a page of either. False if it is none that we know."""
        if isinstance(document, dict):
            return self._add(document, name)
        items = document if isinstance(document, list) else []
        # `gh api --slurp` wraps its pages in one more list.
        records = [r for i in items for r in fields.objects(i if isinstance(i, list) else [i])]
        return sum(self._add(record, name) for record in records) > 0

    def _add(self, record: Json, name: str) -> bool:
        if "annotation_level" in record:
            if not self.annotations or self.annotations[-1][0] != name:
                self.annotations.append((name, []))
            self.annotations[-1][1].append(fields.annotation(record))
        elif "size_in_bytes" in record:
            self.artifacts.append(fields.artifact(record))
        elif record.keys() & {"assets", "browser_download_url", "apiUrl"}:
            self._add_release(record)
        elif record.keys() & _PULL_KEYS:
            self.pulls.append(pull := fields.pull(record))
            checks = record.get("statusCheckRollup")
            self._add_jobs(checks, {"repo": pull["repo"], "sha": pull["sha"]})
        elif "total_count" in record and (key := next((k for k in _LISTS if k in record), None)):
            self._add_page(record, key, name)
        elif record.keys() & _JOB_KEYS:
            self.jobs.append(fields.job(record))
        elif record.keys() & (_RUN_KEYS | {"jobs", "conclusion", "databaseId"}):
            self._add_run(record)
        else:
            return False
        return True

    def _add_page(self, page: Json, key: str, name: str) -> None:
        records = fields.objects(page[key])
        if key == "jobs":
            self._add_jobs(records, {})
        else:
            self.add(records, name)
        if not records:
            self.note(f"{name} lists no {key.replace('_', ' ')}.")
        elif key == "jobs" and (total := fields.number(page["total_count"])):
            self._stated_jobs[fields.number(records[0].get("run_id"))] = total
        elif key == "artifacts":
            total = fields.number(page["total_count"]) or 0
            self._stated_artifacts = max(self._stated_artifacts, total)

    def _add_run(self, record: Json) -> None:
        run = fields.run(record)
        if not (run["run_id"] or run["number"]):  # saved without any field that names it
            run["nth"] = len(self.runs)
        if jobs := fields.objects(record.get("jobs")):  # `gh run view --json jobs` gives them all
            run = combine([run, *(fields.job(job)["run"] for job in jobs)]) | {"all_jobs": True}
            self._add_jobs(jobs, run)
        self.runs.append(run)

    def _add_jobs(self, records: Any, run: Row) -> None:
        """Jobs that name no attempt are of the one in which the last of their list started."""
        jobs = [fields.job(record) for record in fields.objects(records)]
        last = max((job["started_at"] for job in jobs if job["started_at"]), default=None)
        self.jobs += [job | {"run": combine([run, job["run"]]), "listed_at": last} for job in jobs]

    def _add_release(self, record: Json) -> None:
        tag = fields.text(record.get("tag_name") or record.get("tagName") or record.get("name"))
        if record.get("draft") or record.get("isDraft"):
            self.note(f"The release {tag} is a draft, so its files are left out.")
            return
        assets = fields.objects(record["assets"]) if "assets" in record else [record]
        self.assets += [fields.asset(a) for a in assets if a.get("state", "uploaded") == "uploaded"]
        if not assets:
            self.assets.append(fields.asset({}))  # so that the release is not taken for nothing

    def tables(self, rules: Rules | None) -> Tables:
        runs = Runs([*self.runs, *(row["run"] for row in self.jobs + self.artifacts)])
        jobs = self._jobs(runs)
        artifacts = [
            _artifact(row, runs.find(row["run"], row.get("created_at")))
            for row in distinct(self.artifacts, "github_id")
        ]
        if len(artifacts) < self._stated_artifacts:
            self.note(_cut_short(len(artifacts), self._stated_artifacts, "artifacts"))
        annotations = self._annotations(runs, jobs)
        self._complete(runs.rows, jobs)
        tables = self._wheels()
        notes = [(text, run and runs.find(run)["run_key"]) for text, run in self.notes]
        tables = tables.having(
            runs=runs.rows,
            jobs=jobs,
            steps=[s | {"job_key": job["job_key"]} for job in jobs for s in job.get("steps", [])],
            annotations=annotations,
            artifacts=artifacts,
            pulls=distinct(self.pulls, "url"),
            notes=[
                *tables.notes.to_dicts(),
                *({"note": text, "run_key": key} for text, key in sorted(set(notes), key=str)),
            ],
        )
        explained = explain(tables.annotations["message"], rules)
        return tables.having(annotations=tables.annotations.with_columns(explained))

    def _jobs(self, runs: Runs) -> list[Row]:
        placed = [job | {"run": runs.find(job["run"], job.get("listed_at"))} for job in self.jobs]
        keyed = [job | {"run_key": job["run"]["run_key"]} for job in placed]
        jobs = sorted(distinct(keyed, "run_key", "github_id"), key=_order)
        for key, job in enumerate(jobs):
            job.update(job_key=key, copied=fields.copied(job, job["run"]))
        return jobs

    def _annotations(self, runs: Runs, jobs: list[Row]) -> list[Row]:
        """GitHub's list of annotations does not say whose they are; the name of its file may."""
        by_id = defaultdict(list)
        for job in jobs:
            by_id[str(job.get("github_id"))].append(job)
        rows, seen = [], set()
        for name, found in sorted(self.annotations, key=lambda pair: pair[0]):
            ids = [digits for digits in re.findall(r"\d+", name) if digits in by_id]
            commit = found[0]["run"]
            owners = by_id[ids[-1]] if ids else _only(jobs, commit["sha"], len(self.annotations))
            keys = [{"run_key": job["run_key"], "job_key": job["job_key"]} for job in owners]
            if not keys:
                keys = [{"run_key": runs.at_commit(commit)["run_key"]}]
                self.note(
                    f"{name} does not say which job its annotations are about. "
                    "Put the job's id in its name, and load the run's jobs beside it."
                )
            if (content := repr((keys, found))) not in seen:
                seen.add(content)
                rows += [row | key for key in keys for row in found]
        return rows

    def _complete(self, runs: list[Row], jobs: list[Row]) -> None:
        listed = Counter(job["run"].get("run_id") for job in jobs)
        with_jobs = {job["run_key"] for job in jobs}
        pulls = {pull["sha"]: pull for pull in self.pulls if pull["sha"]}
        for run in runs:
            stated, have = self._stated_jobs.get(run.get("run_id")), listed[run.get("run_id")]
            if stated and run["run_key"] in with_jobs:
                run.setdefault("all_jobs", have >= stated)
                if not run["all_jobs"]:
                    run["partial"] = True
                    self.notes.append((_cut_short(have, stated, "jobs"), run))
            # Jobs that wait for others are not listed yet.
            run["all_jobs"] = run.get("all_jobs", False) and run["state"] != "running"
            run["partial"] = run.get("partial", False)
            if (file := run.get("workflow_file")) and run.get("workflow") == run.get("title"):
                # With `run-name`, REST gives a run's title as its workflow's name. Without it,
                # the two are alike only in a run that has no commit or pull request as its title.
                surely_a_title = run.get("event") == "push" or fields.proposed(run)
                run["workflow"] = self.workflows.get(
                    file, None if surely_a_title else run.get("title")
                )
            pull = pulls.get(run.get("sha"))
            if pull and (fields.proposed(run) or run.get("branch") != pull["base_branch"]):
                run.update(pull=pull["number"], **{k: pull[k] for k in ("base_branch", "base_sha")})
        bare = [r for r in runs if r["state"] == "failed" and r["run_key"] not in with_jobs]
        if bare and not self.notes:
            self.note(
                f"The JSON has no jobs for {words.count(len(bare), 'failed run')}. "
                "Load a run's URL, or save `gh run view RUN --json databaseId,url,jobs`."
            )

    def _wheels(self) -> Tables:
        if not self.assets:
            return Tables.of()
        from ...domain.wheels import wheel_rows

        tables = wheel_rows(a for a in distinct(self.assets, "url") if a.get("filename"))
        if tables.wheels.is_empty():
            self.note("No file of the GitHub release is a wheel. Try `pypi:PROJECT`.")
        return tables


def _cut_short(have: int, stated: int, things: str) -> str:
    return f"The JSON has {have:,} of {stated:,} {things}. Save them all with `gh api --paginate`."


def _order(job: Row) -> tuple[int, int]:
    return job["run_key"], job.get("github_id", 0)


def _only(jobs: list[Row], sha: str | None, lists: int) -> list[Row]:
    candidates = [job for job in jobs if job["run"].get("sha") in (sha, None)]
    return candidates if len(candidates) == 1 and (sha or lists == 1) else []


def _artifact(row: Row, run: Row) -> Row:
    page = run.get("url", "").partition("/attempts/")[0]
    url = f"{page}/artifacts/{row.get('github_id')}" if "/actions/runs/" in page else row.get("url")
    return row | {"run_key": run["run_key"], "url": url}
