"""From a URL to tables."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from urllib.parse import quote

import polars as pl

from ...domain import words
from ...domain.errors import CiwheelsError
from ...domain.rules import Rules
from ...domain.tables import Tables
from .. import http
from ..source import Source
from . import artifact, attempts, declared, fields, listing, logs, timeouts
from .address import Address, parse
from .attempts import Attempt
from .client import Client
from .fields import Json
from .pace import Refusal
from .records import Records

_LAG = "GitHub's search for runs can lag, so a later load may find some."


def fetch(url: str, most: int, rules: Rules | None) -> Tables:
    with _naming(url) as address:
        if most < 1:
            raise Refusal(f"it cannot load {most} runs. Ask for one or more.")
        if address.kind == "artifact":
            return artifact.wheels(download_artifact(url))
        load = _Load(Client(address), address)
        if address.kind in ("run", "job"):
            load.run()
        elif address.kind == "pull":
            load.pull()
        elif address.kind == "workflow":
            load.workflow(most)
        else:
            load.releases()
        return load.tables(rules)


def download_artifact(url: str) -> Source:
    with _naming(url) as address:
        if address.kind != "artifact":
            raise Refusal("it is no artifact. Copy an artifact's link from the page of its run.")
        return artifact.download(Client(address), address.name, http.public(url))


@contextmanager
def _naming(url: str) -> Iterator[Address]:
    try:
        address = parse(url)
        if not address or address.kind == "other":
            raise Refusal(
                "it is not the address of a run, job, pull request, workflow, release or artifact. "
                "Copy one from the repository's Actions tab, or download the file and load that."
            )
        yield address
    except Refusal as refusal:
        raise CiwheelsError(f"{http.public(url)}: {refusal}") from None


class _Load:
    def __init__(self, client: Client, address: Address) -> None:
        self.client, self.address = client, address
        self.records = Records()
        self.attempts: list[Attempt] = []
        self.declared: list[pl.DataFrame] = []
        self.asked_job: int | None = None

    def run(self) -> None:
        client, run_id, wanted = self.client, self.address.name, self.address.attempt
        if self.address.kind == "job":
            job = client.record(f"actions/jobs/{self.address.name}")
            self.asked_job = int(self.address.name)
            run_id, wanted = str(fields.number(job.get("run_id"))), attempts.number(job)
        latest = client.run(run_id)
        run = attempts.record(client, latest, wanted or attempts.number(latest))
        client.together(
            partial(self._attempts, latest, [run], brief=False),
            partial(self._declare, run),
            description="Loading the run",
        )
        if attempts.number(latest) > 1:
            self.records.note(
                f"This is attempt {attempts.number(run)} of {attempts.number(latest)}. To see "
                "another, or to find flaky jobs, also load the run's URL with /attempts/N added.",
                run,
            )

    def pull(self) -> None:
        pull = self.client.record(f"pulls/{self.address.name}")
        self.records.add(pull)
        sha = fields.at(pull, "head", "sha")
        heads = listing.at_commit(self.client, sha)
        if not heads:
            self.records.note(
                f"GitHub lists no runs on the last commit of pull request {self.address.name}. "
                f"They may be waiting for a maintainer's approval, or may have expired. {_LAG}"
            )
        # Red runs first, in case the rate limit ends the load.
        heads.sort(key=lambda run: fields.state(run) == "passed")
        self._runs(heads, in_full=len(heads) if self.client.server.token else 0)
        red = {a.run["id"] for a in self.attempts if logs.broken(a)}
        found = self.client.each(
            partial(self._bases, pull), [run for run in heads if run["id"] in red]
        )
        bases = {base["id"]: base for some in found for base in some if base.get("head_sha") != sha}
        self._runs(list(bases.values()), in_full=0)

    def workflow(self, most: int) -> None:
        runs: list[Json] = []
        # A run is judged against the one before it, so none may be left out of a branch.
        filters = {k: v for k, v in self.address.filters.items() if k in ("branch", "event")}
        if ignored := [f"`{key}:`" for key in self.address.filters if key not in filters]:
            self.records.note(
                f"The URL's filter by {words.listing(ignored)} is not applied, "
                "since verdicts need the runs that it leaves out."
            )
        listed = listing.runs(self.client, self.address.name, per_page=min(most, 100), **filters)
        try:
            with http.progress("Listing runs", most, "run") as bar:
                for run in islice(listed, most):
                    runs.append(run)
                    bar.update()
        except Refusal as refusal:
            if not runs:
                raise
            self.records.note(f"Runs before the last {len(runs):,} are missing: {refusal}")
        if not runs:
            raise Refusal(
                f"GitHub lists no runs for it. Check the workflow's name and the filters. {_LAG}"
            )
        self._runs(runs, in_full=1 if self.client.server.token else 0)

    def releases(self) -> None:
        if self.address.kind == "releases":
            if not self.records.add(list(self.client.pages("releases"))):
                raise Refusal("this repository has no releases. Try `pypi:PROJECT`.")
            return
        tag = quote(self.address.name, safe="")
        release = self.client.record(f"releases/tags/{tag}" if tag else "releases/latest")
        if len(fields.objects(release.get("assets"))) >= 30:  # a page's worth: there may be more
            path = f"releases/{fields.number(release.get('id'))}/assets"
            release["assets"] = list(self.client.pages(path))
        self.records.add(release)

    def tables(self, rules: Rules | None) -> Tables:
        self.attempts.sort(key=lambda a: (a.run["id"], attempts.number(a.run)))
        found = logs.load(self.client, self.attempts, self.asked_job, rules)
        for attempt in self.attempts:
            self._record(attempt)
        self._say_what_is_missing()
        tables = logs.attach(self.records.tables(rules), found)
        if not self.declared:
            return tables
        rows = pl.concat(self.declared).sort("workflow_file", "sha", maintain_order=True)
        return tables.having(declared=rows.with_columns(declared_key=pl.int_range(pl.len())))

    def _runs(self, runs: list[Json], *, in_full: int) -> None:
        """Every attempt of each run. Only the first `in_full` get warnings and a workflow file."""

        def load(run: Json) -> None:
            known = []
            for number in range(1, attempts.number(run) + 1):
                try:
                    known.append(attempts.record(self.client, run, number))
                except Refusal as refusal:
                    lost = {"run_attempt": number, "status": None, "conclusion": None}
                    lost |= {"run_started_at": None, "updated_at": None}
                    self.attempts.append(gap := Attempt(run | lost))
                    gap.missing["Jobs", str(refusal)] = 0
            self._attempts(run, known, brief=run["id"] not in full)
            if run["id"] in files:
                self._declare(run)

        full = {run["id"] for run in runs[:in_full]}
        # One run for each file and commit, or the file's jobs would be declared twice.
        files = {(r.get("path"), r.get("head_sha")): r["id"] for r in runs[:in_full]}.values()
        self.client.together(*(partial(load, run) for run in runs), description="Loading runs")

    def _attempts(self, latest: Json, runs: list[Json], *, brief: bool) -> None:
        for attempt in attempts.load(self.client, latest, runs, brief=brief):
            timeouts.infer(self.client, attempt)
            self.attempts.append(attempt)

    def _declare(self, run: Json) -> None:
        try:
            if (rows := declared.load(self.client, run)) is not None:
                self.declared.append(rows)
                self.records.workflows.update(rows.select("workflow_file", "workflow").rows())
        except CiwheelsError as error:
            self.records.note(f"The workflow file is missing: {error}", run)

    def _bases(self, pull: Json, run: Json) -> list[Json]:
        try:
            if found := listing.bases(self.client, pull, run):
                return found
            why = f"GitHub lists none. {_LAG}"
        except Refusal as refusal:
            why = str(refusal)
        self.records.note(f"The base's run is missing: {why}", run)
        return []

    def _record(self, attempt: Attempt) -> None:
        run, records = attempt.run, self.records
        running = fields.state(run) == "running"
        records.runs.append(
            fields.run(run)
            | {"all_jobs": attempt.listed, "partial": running or bool(attempt.missing)}
        )
        records.jobs += map(fields.job, attempt.jobs)
        records.artifacts += map(fields.artifact, attempt.artifacts)
        for job in (str(job["id"]) for job in attempt.jobs):
            if found := attempt.annotations.get(job):
                records.annotations.append((job, [fields.annotation(a) for a in found]))
        if running:
            records.note("This run is still in progress. Load it again once it has finished.", run)
        elif fields.state(run) == "failed" and attempt.listed and not attempt.jobs:
            records.note(
                "This run failed before any job started, as when its workflow file is invalid. "
                "The API does not say why: paste the text of the run's page.",
                run,
            )

    def _say_what_is_missing(self) -> None:
        """One note for each gap, unless many runs share it."""
        sharing = defaultdict(list)
        for attempt in self.attempts:
            for gap in attempt.missing:
                sharing[gap].append(attempt)
        for (what, why), found in sharing.items():
            for some in [found] if len(found) > 3 else [[attempt] for attempt in found]:
                jobs = sum(attempt.missing[what, why] for attempt in some)
                whose = f" for {words.count(jobs, 'job')}" if jobs else ""
                where = f" in {words.count(len(some), 'run')}" if len(some) > 1 else ""
                run = None if where else some[0].run
                self.records.note(f"{what} are missing{whose}{where}: {why}", run)
