"""Which workflow makes a release, and under which event."""

from ...domain import words
from ..source import Source
from ..workflow import document
from . import events
from .project import Repository, at
from .run import Run
from .shell import says
from .steps import ON_PYPI, RELEASED


def as_a_release(checkout: Repository, source: Source, pin: str | None, asked: bool) -> list[Run]:
    """The workflow under the event that takes its wheels furthest, if it builds any."""
    runs = []
    on = document.read(source).get("on")
    for event in events.of_a_release(on, checkout.text(source.name)):
        if event.name == "workflow_call" and not asked:
            continue
        run = Run(checkout, source, event.contexts, pin)
        if (ticked := events.inputs(at(on, event.name), ticked=True)) != event.inputs:
            other = Run(checkout, source, event._replace(inputs=ticked).contexts, pin)
            inputs_decide = run.identifiers and run.identifiers != other.identifiers
            run = max(run, other, key=rank)
            for batch in run.kept[:1] if inputs_decide else []:
                batch.unknown("inputs", words.listing(ticked))
        run.tagged = event.name == "release" or bool(at(on, event.name, "tags"))
        run.may_release = event.name not in ("pull_request", "schedule")
        # Another repository's workflow alone may be for anything.
        if any(
            b not in run.unread or says("remote_builds", b.doubts[0].detail) for b in run.batches
        ):
            runs.append(run)
            if run.reach == ON_PYPI or (run.reach and not says("to_pypi", run.scope.written)):
                break
    return sorted(runs, key=lambda run: rank(run)[:2], reverse=True)[:1]


def rank(run: Run) -> tuple[int, ...]:
    """Higher for a likelier release."""
    return run.reach == ON_PYPI, run.reach > 0, run.tagged, len(run.identifiers)


def standing(run: Run) -> int:
    """How far a release takes its wheels. A step that publishes may fetch them in its own way."""
    if run.reach and run.scope.publishes:  # a few projects do release from a pull request
        return ON_PYPI if run.may_release else RELEASED
    return run.reach if run.may_release else 0


def parts(ranked: list[Run]) -> list[Run]:
    """The best run, and any as good that has another part of the release."""
    chosen = ranked[:1]
    for run in ranked[1:]:
        is_new = run.identifiers and all(run.identifiers.isdisjoint(c.identifiers) for c in chosen)
        publishes = run.reach == ON_PYPI or (run.reach == RELEASED and run.tagged)
        as_good = run.reach and rank(run)[:3] == rank(ranked[0])[:3]
        if (as_good and (is_new or publishes)) or (run.tagged and standing(run) == ON_PYPI):
            chosen.append(run)
    return chosen
