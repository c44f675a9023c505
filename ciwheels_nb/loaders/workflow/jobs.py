"""A workflow's jobs, each configuration apart, through the local workflows that it calls."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from ...domain import limits, words
from ..expression.evaluation import Contexts, Evaluator, TooMuchError
from ..expression.values import (
    HOLE,
    InvalidError,
    Open,
    derived,
    joined,
    leaves,
    member,
    settled,
    shape,
    text,
)
from ..source import Source
from . import document, matrix, runners
from .matrix import Configuration

NAME_LENGTH = 100

_CONTEXTS = "github inputs vars needs matrix strategy env job steps runner secrets"
_UNKNOWN = {name: Open(frozenset({name})) for name in _CONTEXTS.split()}
_UNSET = {"boolean": False, "number": 0.0}


@dataclass(frozen=True, kw_only=True)
class Job:
    """One job of a run or, where `dynamic`, all those of one matrix."""

    ids: tuple[str, ...] = ()  # its key in each file on the way to it
    needs: tuple[str, ...] | None = ()  # None where they are jobs of a called workflow
    calls: tuple[str, ...] = ()
    name: str = ""
    pattern: str | None = None
    title: str = ""  # its name without the matrix values that GitHub appends
    config_id: str | None = matrix.NO_MATRIX
    values: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)
    dynamic: bool = False
    assumed: bool = False
    caveat: str | None = None
    labels: tuple[str, ...] = ()
    uploads: tuple[str, ...] = ()
    minutes: float | None = None  # its `timeout-minutes`, where the file settles that


def workflow_of(source: Source) -> dict[str, Any]:
    # A copy from a web page has no-break spaces, and one from a chat has a code fence.
    written = source.text(limits.WORKFLOW_BYTES).replace("\xa0", " ")
    workflow = document.parse(re.sub(r"(?m)^```.*", "", written))
    if not _mapping(_mapping(workflow).get("jobs")):
        raise InvalidError("it has no jobs")
    return _mapping(workflow)


class Expander:
    def __init__(self, fetch: Callable[[str], Source | None]) -> None:
        self.evaluator = Evaluator()
        self.called = cache(lambda path: (found := fetch(path)) and workflow_of(found))

    def jobs(self, workflow: dict[str, Any], caller: Job, inputs: Any = None) -> Iterator[Job]:
        contexts = _UNKNOWN if inputs is None else _UNKNOWN | {"inputs": inputs}
        for job_id, spec in workflow["jobs"].items():
            try:
                if not isinstance(spec, dict):
                    raise InvalidError("it is not a mapping")
                needs = [text(need) for _, need in leaves(spec.get("needs", []))]
                self.evaluator.spend(len(needs))
                base = replace(
                    caller,
                    ids=(*caller.ids, words.shorten(job_id, limits.LINE_CHARACTERS)),
                    needs=(None if needs else caller.needs) if caller.ids else tuple(needs),
                )
                for job, known in self.configured(spec, base, contexts):
                    self.evaluator.spend(50 + len(job.values) + len(job.inputs))
                    finish = self.calling if "uses" in spec else self.running
                    yield from finish(spec, self.named(spec, job, known), known.contexts)
            except InvalidError as error:
                raise type(error)(f"in job `{words.shorten(job_id, 60)}`, {error}") from None

    def configured(
        self, spec: dict[str, Any], job: Job, contexts: Contexts
    ) -> Iterator[tuple[Job, "_Known"]]:
        strategy = self.evaluator.render(spec.get("strategy"), contexts)
        given = derived(member(settled(strategy), "matrix"), strategy)
        reads = matrix.depends_on(given)
        configurations = self.configurations(given, reads)
        sources = words.listing(f"`{name}`" for name in sorted(reads))
        if not configurations:
            caveat = f"the matrix is computed from {sources} in the run, so its cells are unknown."
            yield replace(job, dynamic=True, caveat=caveat, config_id=None), _Known(contexts, None)
        elif reads:
            caveat = f"the matrix depends on {sources}, taken as empty. A run's cells may differ."
            job = replace(job, assumed=True, caveat=job.caveat or caveat)
        for index, configuration in enumerate(configurations):
            place = {"job-index": float(index), "job-total": float(len(configurations))}
            whole = {"fail-fast": True} | _mapping(strategy) | place
            known = {"matrix": configuration.values or None, "strategy": whole}
            values = job.values | configuration.values
            config_id = configuration.id if configuration.values else job.config_id
            yield (
                replace(job, values=values, config_id=config_id),
                _Known({**contexts, **known}, configuration.named),
            )

    def configurations(self, given: Any, reads: frozenset[str]) -> list[Configuration]:
        """Nothing, if the matrix is dynamic."""
        if given is None:
            return [Configuration({}, [], matrix.NO_MATRIX)]
        if reads & {"needs", "matrix"}:
            return []
        try:
            return matrix.expand(given, self.evaluator.spend)
        except InvalidError as error:
            if reads and not isinstance(error, TooMuchError):
                return []
            raise

    def named(self, spec: dict[str, Any], job: Job, known: "_Known") -> Job:
        written = text(spec.get("name")) or job.ids[-1]
        title = self.evaluator.render(written, known.contexts)
        if "${{" in written:
            # GitHub too shows the unexpanded name for a matrix that it has not expanded.
            name = written if known.named is None else text(title) or job.ids[-1]
            pattern = title.shape if isinstance(title, Open) else None
        else:
            named = [_UNKNOWN["matrix"]] if known.named is None else known.named
            name = _cut(_suffixed(written, map(text, named)))
            # A value that turns out empty takes its comma with it.
            pattern = _suffixed(written, map(shape, named)).replace(", *", "*").replace("*, ", "*")
            pattern = pattern if any(isinstance(value, Open) for value in named) else None
        if pattern or job.pattern:
            pattern = _under(job.pattern or job.name, pattern or name)
        return replace(
            job, name=_under(job.name, name), pattern=pattern, title=_under(job.title, shape(title))
        )

    def running(self, spec: dict[str, Any], job: Job, contexts: Contexts) -> Iterator[Job]:
        runs_on = self.evaluator.render(spec.get("runs-on"), contexts)
        runs_on = runs_on.get("labels") if isinstance(runs_on, dict) else runs_on
        labels = tuple(filter(None, (shape(label) for _, label in leaves(runs_on))))
        runner = {k: v or _UNKNOWN["runner"] for k, v in runners.context(labels).items()}
        steps = spec["steps"] if isinstance(spec.get("steps"), list) else []
        self.evaluator.spend(len(steps) // 8)
        names = [_mapping(step.get("with")).get("name", "artifact") for step in _uploading(steps)]
        uploads = self.evaluator.render(names, {**contexts, "runner": runner})
        limit = self.evaluator.render(spec.get("timeout-minutes"), contexts)
        yield replace(
            job,
            labels=labels,
            uploads=tuple(shape(name).strip() for name in uploads),
            minutes=limit if isinstance(limit, float) else None,
        )

    def calling(self, spec: dict[str, Any], job: Job, contexts: Contexts) -> Iterator[Job]:
        uses = text(spec["uses"]).strip()
        given = self.evaluator.render(_mapping(spec.get("with")), contexts)
        passing = replace(job, inputs=job.inputs | given)
        # Both `./` and `$/` stand for the caller's own repository.
        local = re.fullmatch(r"[.$]/(\.github/workflows/[^/\\:\x00]{1,200}\.ya?ml)", uses)
        file = PurePosixPath(uses).name
        if local and (file in job.calls or len(job.calls) + 1 >= limits.WORKFLOW_DEPTH):
            raise InvalidError(
                f"workflows call each other over {limits.WORKFLOW_DEPTH} levels deep"
            )
        try:
            if local and (called := self.called(local[1])):
                inner = replace(passing, calls=(*job.calls, file))
                yield from self.jobs(called, inner, self.inputs(called, given))
                return
        except InvalidError as error:
            raise type(error)(f"in {file}, {error}") from None
        why = "Save it beside this file." if local else "It is in another repository."
        caveat = f"the called workflow `{words.shorten(uses, 120)}` was not read. {why}"
        pattern = _under(job.pattern or job.name, HOLE)
        # Outside a matrix, nothing shows that a workflow builds for the system that it is given.
        yield replace(passing if job.values else job, pattern=pattern, caveat=job.caveat or caveat)

    def inputs(self, called: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        declared = _mapping(member(member(called.get("on"), "workflow_call"), "inputs"))
        passed = {name.lower(): value for name, value in given.items()}
        inputs = {}
        for name, spec in declared.items():
            kind = text(member(spec, "type"))
            default = _mapping(spec).get("default", _UNSET.get(kind, ""))
            value = passed.get(name.lower(), self.evaluator.render(default, _UNKNOWN))
            inputs[name.lower()] = joined([value]) if kind == "string" else value
        return passed | inputs


@dataclass(frozen=True)
class _Known:
    contexts: Contexts
    named: list[Any] | None  # what GitHub appends to a literal name; None for a dynamic matrix


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _uploading(steps: list[Any]) -> Iterator[dict[str, Any]]:
    for step in map(_mapping, steps):
        if text(step.get("uses")).lower().startswith("actions/upload-artifact"):
            yield step


def _suffixed(name: str, values: Iterator[str]) -> str:
    return f"{name} ({listed})" if (listed := ", ".join(filter(None, values))) else name


def _cut(name: str) -> str:
    return name if len(name) <= NAME_LENGTH else name[: NAME_LENGTH - 3] + "..."


def _under(caller: str, name: str) -> str:
    return (f"{caller} / {name}" if caller else name)[: limits.LINE_CHARACTERS]
