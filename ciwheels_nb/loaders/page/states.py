"""Which job each annotation belongs to, and what that says of the job's state."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import groupby

from ...domain.axes import parse_axes
from ...domain.rules import CANCELLATIONS
from .annotations import first_word
from .model import CLOSING, RULES, Annotation, Job, Run

ERRORS_A_STEP = 10  # the runner drops the rest, the closing message too

_RUN_RULES = RULES["of_the_run"]


def with_axes(names: Collection[str]) -> set[str]:
    """The names that look like a matrix's."""
    rows = parse_axes(names).rows() if names else []
    return {name for name, *axes in rows if any(axes)}


def job_titles(run: Run) -> set[str]:
    """The titles that are names of jobs. The rest are a tool's own, or the workflow's."""
    titled = [
        a
        for a in run.annotations
        if a.title not in ("", "Error")
        and (a.title != run.facts.get("workflow") or _from_a_step(a))
        and (a.rule not in _RUN_RULES or a.title.endswith(")"))
    ]
    jobs = {job.name for job in run.jobs}
    jobs |= {a.title for a in titled if a.rule in CLOSING or (a.rule and not a.path)}
    doubtful = {a.title for a in titled} - jobs
    families = set(map(first_word, jobs))
    job_like = {title for title in doubtful if first_word(title) in families} | with_axes(doubtful)
    # A tool that titles its own error leaves an exit code under its job's name as well, and a job
    # outside a matrix is in the graph.
    exited = {a.title for a in titled if a.role == "exit"}
    exited -= {a.title for a in titled if a.role in CANCELLATIONS}
    tools_likely = bool(exited and (run.jobs or run.matrices))
    for a in titled:
        if a.title in job_like:
            whole = a.title.count("(") == a.title.count(")")
            if a.message or (whole and not any(name.startswith(a.title) for name in jobs)):
                jobs.add(a.title)
        elif a.message and not a.path and not (a.level == "error" and tools_likely):
            jobs.add(a.title)
    return jobs


def _from_a_step(annotation: Annotation) -> bool:
    """Under the workflow's name, this shows a job of that name too."""
    return annotation.role in ("exit", "cause") and annotation.rule != "runner-service"


def assign(run: Run, titles: Collection[str]) -> None:
    """Hand each annotation to its job, and add the jobs that only annotations name."""
    named: dict[str, list[Job]] = defaultdict(list)
    for job in sorted(run.jobs, key=lambda job: job.state == "passed"):
        named[job.name].append(job)
    seen: Counter[tuple[str, str]] = Counter()
    current: Counter[str] = Counter()  # for each name, which of its jobs the page has come to
    owners: dict[Annotation, Job] = {}
    for annotation in run.annotations:
        name, once = annotation.title, annotation.rule in RULES["once"]
        if name not in titles:
            continue
        if once or annotation.rule in RULES["once_a_wording"]:
            key = name, annotation.rule if once else annotation.message
            current[name] = seen[key]
            seen[key] += 1
        if current[name] == len(named[name]):
            named[name].append(Job(name))
            run.jobs.append(named[name][-1])
        owners[annotation] = named[name][current[name]]
        owners[annotation].annotations.append(annotation)
    _adopt(run.annotations, owners)


def _adopt(annotations: list[Annotation], owners: dict[Annotation, Job]) -> None:
    """A page lists a job's errors together, so a tool's belong to the failed job beside them."""
    failed = {job for job in set(owners.values()) if from_errors(job) == "failed"}
    only = next(iter(failed)) if len(failed) == 1 else None
    blocks = [(owner, list(block)) for owner, block in groupby(annotations, key=owners.get)]
    edge: tuple[Job | None, list[Annotation]] = (None, [])
    for (before, said), (owner, block), (after, _) in zip(
        [edge, *blocks], blocks, [*blocks[1:], edge], strict=False
    ):
        # If the job above ends in an exit code, the errors are its own; unless it gave reasons
        # before that code, and the job below failed too.
        goes_on = before in failed and said[-1].role == "exit"
        if goes_on and (said[0].role == "exit" or after not in failed):
            job = before
        else:
            job = after if after in failed else only
        if job and owner is None:
            job.annotations += [a for a in block if a.level == "error" and a.rule not in _RUN_RULES]


def from_errors(job: Job) -> str | None:
    """`failed` or `cancelled`, or None where the job's errors, if any, need not have stopped it."""
    errors = [a for a in job.annotations if a.level == "error" and a.message]
    roles = {a.role for a in errors}
    lifted = [a for a in errors if _lifted(a)]
    own = any(a.role in ("cause", None) and not _lifted(a) for a in errors)
    # cibuildwheel reports a command that failed, but not one that was interrupted.
    reported = any(a.rule.startswith("cibuildwheel") for a in errors)
    if own or reported or (lifted and "exit" in roles) or len(lifted) >= ERRORS_A_STEP:
        return "failed"
    if roles.intersection(CANCELLATIONS):
        return "cancelled"
    return "failed" if "exit" in roles else None


def _lifted(annotation: Annotation) -> bool:
    """Whether a problem matcher took it from a tool's output, which need not stop a job."""
    return annotation.role == "lifted" or bool(annotation.path and not annotation.role)


def decide(run: Run, *, all_errors: bool) -> None:
    """Give each job of a run page its state. Without errors, a finished job has passed."""
    state = run.facts.get("state")
    for job in run.jobs:
        # In a green run, an error was in a step or job that is allowed to fail.
        if state != "passed" and (found := from_errors(job)):
            job.state = found
        elif job.seconds == 0 and not job.annotations and state != "running":
            job.state, job.inferred = "skipped", True
        elif state == "passed" or (all_errors and state != "running" and not _only_named(job)):
            job.state, job.inferred = "passed", True
    blamed = any(a.role == "fail-fast" for a in run.annotations)
    if (state == "failed" or blamed) and all(job.state != "failed" for job in run.jobs):
        _find_culprits(run, blamed=blamed, all_errors=all_errors)


def _only_named(job: Job) -> bool:
    """The paste ends on this job's name, perhaps halfway through it."""
    return job.seconds is None and [a.message for a in job.annotations] == [""]


def _find_culprits(run: Run, *, blamed: bool, all_errors: bool) -> None:
    """The run failed and no job shows it, so errors that seemed harmless were fatal."""
    passed = [job for job in run.jobs if job.state == "passed"]
    lifting = [j for j in passed if any(a.level == "error" and _lifted(a) for a in j.annotations)]
    for job in lifting:
        job.state = "failed"
    exited = [j for j in run.jobs if any(a.role == "exit" for a in j.annotations)]
    if blamed and all_errors and not lifting and len(exited) == 1:
        # No job is cancelled for its own failure, so two jobs share this name.
        job, own = exited[0], [a for a in exited[0].annotations if a.role == "exit"]
        job.annotations = [a for a in job.annotations if a not in own]
        run.jobs.insert(run.jobs.index(job), Job(job.name, "failed", True, annotations=own))
        return
    explained = any(a.level == "error" and a.role in ("cause", None) for a in run.annotations)
    if lifting or explained or not all_errors:
        return
    run.note(
        "A job failed without leaving an error on the page. Load the run's URL, or the output of "
        "`gh run view`, to see which."
    )
    if not blamed:  # otherwise the culprit is in a matrix, and not among these
        for job in passed:
            job.state, job.inferred = "unknown", False
