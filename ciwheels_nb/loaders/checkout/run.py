"""A workflow as one event would run it: the jobs that start, and the wheels of each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ...domain.cibuildwheel import Doubt
from ..expression.evaluation import Contexts
from ..expression.values import InvalidError, text
from ..source import Source
from ..workflow import document
from ..workflow.jobs import Expander, Job, Spec, mapping
from .project import Repository, strings
from .repository import WORKFLOWS
from .scope import COMPUTED, Scope, opened
from .shell import UNKNOWN, says
from .steps import UPLOADED, Steps
from .tools import Batch

_DESPITE_SKIPS = re.compile(r"(?i)\b(always|cancelled|failure)\(")


class Run(Expander):
    def __init__(
        self, repository: Repository, source: Source, contexts: Contexts, cibuildwheel: str | None
    ) -> None:
        super().__init__(repository.files)
        self.source = source
        self.tagged = False  # whether the workflow asks to start for tags or releases
        self.may_release = True  # whether its event is a usual one for a release
        self.scope = Scope(repository, cibuildwheel)
        self.scope.paths.add(source.name)
        self.workflow = document.read(source)
        self.outputs: dict[tuple[str, ...], Any] = {}  # by each job's `ids`
        self.unread: list[Batch] = []  # those of other repositories' workflows
        self.started = self.expand(self.workflow, contexts)
        self.batches = [batch for job in self.started for batch in job.batches]
        self.reach = max((batch.reach for batch in self.batches), default=0)

    @property
    def kept(self) -> list[Batch]:
        """The batches that get as far as any does."""
        return [b for b in self.batches if b.reach >= self.reach or b in self.unread]

    @property
    def identifiers(self) -> set[str]:
        return {wheel["identifier"] for batch in self.kept for wheel in batch.wheels}

    def jobs(self, workflow: Spec, caller: Job) -> Iterator[Job]:
        """Each job is taken after those that it needs, and listed where the file has it."""
        specs = {key: mapping(spec) for key, spec in workflow["jobs"].items()}
        needs = {key: strings(spec, "needs") for key, spec in specs.items()}
        env = self.scope.fill_all(workflow.get("env"), caller.contexts)
        started: dict[str, list[Job]] = {}
        results: dict[str, Any] = {}
        try:
            order = [key for key in TopologicalSorter(needs).static_order() if key in specs]
        except CycleError:
            raise InvalidError("its jobs need each other") from None
        for key in order:
            spec = {"defaults": workflow.get("defaults")} | specs[key] | {"inherited": env}
            needed = {need: results.get(need) for need in needs[key]}
            contexts = caller.contexts | {"needs": needed}
            condition = text(spec.get("if"))
            runs = self.scope.holds(condition, contexts)
            is_ready = all(map(started.get, needs[key])) or _DESPITE_SKIPS.search(condition)
            if runs is False or not is_ready:
                results[key] = {"result": "skipped"}
                continue
            jobs = self.job(key, spec, replace(caller, contexts=contexts))
            started[key] = [job if runs else _taken_to_start(job, condition) for job in jobs]
            outputs = self.outputs.get((*caller.ids, key), COMPUTED)
            results[key] = {"result": "success", "outputs": outputs}
        return (job for key in specs for job in started.get(key, []))

    def run(self, spec: Spec, job: Job) -> Job:
        job = super().run(spec, job)
        steps = Steps(self.scope, job, spec)
        after = steps.walk(spec.get("steps"), steps.contexts, {})
        outputs = opened(self.scope.fill_all(spec.get("outputs"), after))
        self.outputs[job.ids] = COMPUTED if job.values else outputs
        for batch in steps.built if job.dynamic or job.assumed else []:
            batch.unknown("matrix", job.ids[-1])
        for batch, left in steps.left_behind.items():
            batch.wheels = [wheel for wheel in batch.wheels if wheel["identifier"] not in left]
        return replace(job, batches=tuple(steps.built))

    def call(self, spec: Spec, job: Job) -> Iterator[Job]:
        uses = text(spec["uses"]).strip()
        repo, _, path = uses.partition("@")[0].partition(f"/{WORKFLOWS}/")
        path = f"{WORKFLOWS}/{path}"
        repository = self.scope.repository
        # A workflow may call its neighbour by the repository's name, to take it from a branch.
        own = ("pyproject.toml", "setup.py", "setup.cfg", "README.md", "README.rst")
        if (
            "@" in uses
            and "workflow_call" in repository.text(path)
            and any(f"github.com/{repo}".lower() in repository.text(name).lower() for name in own)
        ):
            spec = spec | {"uses": f"./{path}"}
        self.scope.paths.add(path)
        for called in super().call(spec, job):
            if called.ids == job.ids and not says("remote_builds_nothing", uses):
                batch = Batch(reach=UPLOADED).unknown("remote", uses)
                self.scope.artifacts.append((UNKNOWN, batch))
                self.unread.append(batch)
                yield replace(called, batches=(batch,))
            else:
                yield called


def _taken_to_start(job: Job, condition: str) -> Job:
    """What another job works out lets a release through, but a setting may be off for good."""
    kind = "unknown" if re.search(r"\b(vars|secrets)\.", condition) else "assumed"
    for batch in job.batches:
        batch.doubts.append(Doubt(kind, "runs", job.ids[0]))
    return replace(job, assumed=True)
