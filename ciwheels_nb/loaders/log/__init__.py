"""Job logs: GitHub's in every form that they are saved in, and those of builds run elsewhere."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import polars as pl

from ...domain import rules as rulebook
from ...domain.masking import mask
from ...domain.rules import CANCELLATIONS, Rules
from ...domain.schema import FINDINGS
from ...domain.tables import Tables
from ..source import CODE_PAGE, Source, decode
from . import diagnosis, files, findings, ranking, steps, tools, wheels
from .diagnosis import Diagnosis
from .lines import PREFIX, Log, clean
from .suspects import Suspect

Row = dict[str, Any]

_DIAGNOSIS = {name: FINDINGS[name] for name in ("line", "text", "category")} | {
    name: dtype for name, dtype in (FINDINGS | {"job": pl.String}).items() if name != "job_key"
}
_STRAY_BYTES = 4  # in one line
# Lines that only a build prints. Prose may mention an error, but does not start a line like these.
_BUILD_OUTPUT = (
    r"##\[\w+\]|::(?:group|error)|Current runner version|Error: Process completed with exit"
    r"|(?:Collecting|Processing|Obtaining) \S+(?: \(from .*)?$|Requirement already satisfied: "
    r"|Successfully (?:built|installed) \S"
    r"|Building (?:wheels? for |[\w ]+\.\.\.|\S+ wheel$)"
    r"|\* (?:Creating|Getting|Building) .*\.\.\.|cibuildwheel(?: version |: )|Using pip \d"
    r"|running (?:bdist_wheel|build|egg_info)|Traceback \(most recent call last\)|=+ test session"
    r"|-- The \w+ compiler ident|CMake Error|The Meson build system|Compiling \S+ v\d"
    r"|Uploading distributions to |INFO:auditwheel|(?:error|ERROR|fatal)(?:\[\w+\])?: \S|× \w"
    r"|\S+[:(]\d+(?:[:,]\d+)?\)?: (?:fatal )?(?:error|warning)\b|\S*make\S*: \*\*\*|travis_fold:"
    r"|\[\d+/\d+\] \S"
    r"|Running with gitlab-runner|(?:nvcc|ptxas) \w+ +: |(?:succeeded|failed) .* in \d[\dhms ]*s$"
)


def recognises(source: Source) -> bool:
    if isinstance(source, files.Archive):
        return True
    if "\0" in source.head[:1000] or source.format:
        return False
    lines = [line for line in source.head.split("\n") if line.strip()]
    if any(re.match(PREFIX, line) for line in lines[:20]):
        return True
    texts = [clean(line).strip() for line in lines]
    return any(re.match(_BUILD_OUTPUT, text) for text in texts) or _ends_in_a_failure(texts)


def diagnose(sources: Sequence[Source], rules: Rules | None = None) -> pl.DataFrame:
    """The lines that say why, best first, for each job that did not pass.

    >>> log = Source("build.log", b"a.c:1:10: fatal error: zlib.h: No such file or directory")
    >>> diagnose([log]).select("line", "category").row(0)
    (1, 'toolchain')
    """
    found = []
    for log in (log for source in sources for log in files.logs_in(source)):
        verdict = _diagnose(log, rules or rulebook.builtin())
        job = {"job": _job_name(log)} if verdict.suspects else {}
        rows = [row | job for row in findings.rows(log, verdict.suspects)]
        found.append((verdict.state == "cancelled", rows))
    found.sort(key=lambda job: job[0])
    return pl.from_dicts([row for _, rows in found for row in rows], schema=_DIAGNOSIS)


def read_all(sources: Sequence[Source], rules: Rules | None = None) -> Tables:
    """An archive or gh's output is one run, and all the other logs together are one more."""
    rules = rules or rulebook.builtin()
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    runs: dict[int | None, int] = {}
    suspects: dict[int, list[Suspect]] = {}
    job_keys: list[list[int]] = [[] for _ in sources]
    for number, source in enumerate(sources):
        for log in files.logs_in(source):
            run_key = runs.setdefault(number if log.job else None, len(runs))
            job_key = len(rows["jobs"])
            job_keys[number].append(job_key)
            verdict = _diagnose(log, rules)
            if verdict.state == "failed":
                suspects[job_key] = verdict.suspects
            for table, row in _rows(log, verdict, rules):
                rows[table].append(row | {"run_key": run_key, "job_key": job_key})
            del log  # or the next would be read while this is still held

    def again(wanted: Collection[int]) -> Iterator[tuple[int, Log]]:
        for source, keys in zip(sources, job_keys, strict=True):
            if any(key in wanted for key in keys):
                logs = zip(keys, files.logs_in(source), strict=True)
                yield from ((key, log) for key, log in logs if key in wanted)

    _discount(rows, suspects, again)
    return Tables.of(runs=[{"run_key": key, "origin": "log"} for key in runs.values()], **rows)


def _diagnose(log: Log, rules: Rules) -> Diagnosis:
    """Stray bytes do no harm, but a cause that cannot be read is no answer."""
    verdict = diagnosis.diagnose(log, rules)
    if verdict.suspects and verdict.suspects[0].text.count("\ufffd") > _STRAY_BYTES:
        with log.source.open() as stream:
            # The runner writes this character itself, where a tool's output was not UTF-8.
            if "\ufffd" not in decode(stream.read(), "ignore"):
                raise log.source.error(CODE_PAGE)
    return verdict


def _ends_in_a_failure(texts: list[str]) -> bool:
    """A few pasted lines are a log if a rule knows one of them, and no sentence is among them."""
    prose = any(re.match(r"[A-Z][a-z]*(?: [a-z,']+){6}", text) for text in texts[-20:])
    return not prose and any(rulebook.match(text, rulebook.builtin()) for text in texts[-20:])


def _rows(log: Log, verdict: Diagnosis, rules: Rules) -> Iterator[tuple[str, Row]]:
    failed = verdict.state == "failed"
    found = list(findings.rows(log, verdict.suspects)) if failed else []
    image = tools.image(log)
    runner = log.first(b"Requested labels: ", r"^Requested labels: (.+)") or (image and image[1])
    github_id = re.fullmatch(r"(?:job[-_]?(?:logs?[-_])?)?(\d{9,18})", log.source.place.stem)
    job = {
        "job": _job_name(log),
        "state": verdict.state,
        "inferred": verdict.inferred,
        "github_id": int(github_id[1]) if github_id else None,
        "runner": runner,
        "started_at": log.time(max(log.find(b"Current runner version"), log.start)),
        "seconds": log.seconds(max(log.find(b"Current runner version"), log.start), log.end),
        "failed_step": found[0]["step"] if found else None,
        "log": log.name,
    }
    yield "jobs", job
    yield from (("findings", row) for row in found)
    yield from (("built", row) for row in wheels.built(log, verdict.state))
    yield from (("tools", row) for row in tools.tools(log))
    if verdict.state != "passed":
        yield from (("annotations", row) for row in _notices(verdict.marks, rules))


def _notices(marks: list[steps.Mark], rules: Rules) -> Iterator[Row]:
    kept = (mark for mark in marks if mark.rule and mark.rule.role in ("exit", *CANCELLATIONS))
    for message in dict.fromkeys(mask(mark.message) for mark in kept):
        explained = rulebook.explanation(message, rulebook.match(message, rules))
        yield {"level": "error", "message": message} | explained


def _job_name(log: Log) -> str:
    stated = log.first(b"Complete job name: ", r"^Complete job name: (.+)")
    if not (stated or log.job):
        # A copied job page has its name above the line that says how it ended.
        ended = r"^(?:succeeded|failed|cancelled) .* in \d[\dhms ]*s$"
        head = log.text(log.start, log.start + 20_000)
        page = re.search(rf"(?m)^(.+)\n+{ended[1:]}", re.sub(r"(?m)[ \t\r]+$", "", head))
        stated = page[1].strip() if page else None
    # An archive numbers its files, and people say in a name how the run ended.
    stem = re.sub(r"^-?\d+_|(^|[-_. ])(passed|failed|good|bad)$", "", log.source.place.stem)
    return mask(stated or log.job or stem or "build")


def _discount(
    rows: dict[str, list[Row]],
    suspects: dict[int, list[Suspect]],
    again: Callable[[Collection[int]], Iterator[tuple[int, Log]]],
) -> None:
    """Drop the lines that the same job printed when it passed. Logs are read again, not held."""
    jobs = rows["jobs"]
    failed: defaultdict[str, list[int]] = defaultdict(list)
    for key in suspects:
        failed[jobs[key]["job"]].append(key)
    passed = {j["job"]: j["job_key"] for j in jobs if j["state"] == "passed" and j["job"] in failed}
    kept = {}
    for twin, log in again(set(passed.values())):
        for key in failed[jobs[twin]["job"]]:
            new = [s for s in suspects[key] if s.gives_up or not ranking.is_in(log, s)]
            if 0 < len(new) < len(suspects[key]):
                kept[key] = new
    rows["findings"] = [row for row in rows["findings"] if row["job_key"] not in kept]
    for key, log in again(kept):
        rows["findings"] += [row | {"job_key": key} for row in findings.rows(log, kept[key])]
