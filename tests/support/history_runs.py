"""Small histories, written a run a line."""

from datetime import UTC, datetime, timedelta

import polars as pl

from ciwheels_nb.builds import Builds, assemble
from ciwheels_nb.domain import rules
from ciwheels_nb.domain.tables import Tables

START = datetime(2025, 1, 1, tzinfo=UTC)
MESSAGES = {
    "exit": "Process completed with exit code 1.",
    "lost": "The runner has received a shutdown signal.",
    "compile": "src/a.c:3:1: error: 'tile' undeclared",
    "compile2": "src/b.c:9:2: error: expected ';' before 'return'",
    "ld": "collect2: error: ld returned 1 exit status",
    "odd": "The frobnicator gave up",
    "victim": 'The job was canceled because "cp312" failed.',
    "superseded": "Canceling since a higher priority waiting request for 'ci' exists",
}
A, B, C = "Build cp312-win_amd64", "Build cp313-win_amd64", "Build cp314-win_amd64"


def sha(number):
    return f"{number:040x}"


def run(number, /, *jobs, **fields):
    """A push to main. A job is (name, a state or a key of MESSAGES), then any other columns."""
    failed = any(_state(job[1]) == "failed" for job in jobs)
    return {
        "origin": "api",
        "repo": "o/r",
        "workflow": "CI",
        "workflow_file": "ci.yml",
        "run_id": number,
        "number": number,
        "attempt": 1,
        "sha": sha(number),
        "event": "push",
        "branch": "main",
        "all_jobs": True,
        "jobs": jobs,
        "created_at": START + timedelta(hours=number),
        "state": "failed" if failed else "passed",
        **fields,
    }


def pull(number, *jobs, **fields):
    return run(number, *jobs, **{"event": "pull_request", "branch": "topic", **fields})


def tables(*runs, **more):
    jobs, annotations = [], []
    for run_key, row in enumerate(runs):
        for name, outcome, *extra in row["jobs"]:
            keys = {"run_key": run_key, "job_key": len(jobs)}
            job = {"job": name, "state": _state(outcome), "github_id": 100 + len(jobs)}
            jobs.append(keys | job | dict(*extra))
            if outcome in MESSAGES:
                annotations.append(keys | {"level": "error", "message": MESSAGES[outcome]})
    explained = rules.explain(a["message"] for a in annotations).to_dicts()
    return Tables.of(
        runs=[row | {"run_key": key} for key, row in enumerate(runs)],
        jobs=jobs,
        annotations=[a | e for a, e in zip(annotations, explained, strict=True)],
        **more,
    )


def history(*runs, prices=None, **more):
    return Builds(assemble([tables(*runs, **more)])).history(prices=prices)


def verdicts(view, run_id):
    return view.verdicts.filter(pl.col("run_id") == run_id)["verdict"].to_list()


def _state(outcome):
    if outcome in ("victim", "superseded"):
        return "cancelled"
    return "failed" if outcome in MESSAGES else outcome
