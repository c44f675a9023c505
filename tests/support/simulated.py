"""A simulated history of one workflow. No run, commit or figure in it is real.

`python docs/refresh.py history` saves `history()` as the example that ships in the package.
"""

import hashlib
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from ciwheels_nb.domain import rules
from ciwheels_nb.domain.tables import Tables

REPO = "example/simulated"
START = datetime(2025, 3, 3, 9, tzinfo=UTC)
# A platform's runner, usual build time in seconds and artifact size in bytes.
PLATFORMS = {
    "manylinux_x86_64": ("ubuntu-24.04", 420, 18_400_000),
    "manylinux_aarch64": ("ubuntu-24.04-arm", 510, 16_900_000),
    "macosx_arm64": ("macos-14", 330, 11_200_000),
    "win_amd64": ("windows-2022", 690, 9_700_000),
}
EXIT = "Process completed with exit code 1."
# The line that each fault leaves in a log, and the cells that it hits.
FAULTS = {
    "network": ("curl: (56) Recv failure: Connection reset by peer", [1]),
    "compile": ("src/kernels.cpp:88:14: error: 'tile_size' was not declared in this scope", [0]),
    "drift": ("ModuleNotFoundError: No module named 'pkg_resources'", [8, 9, 10, 11]),
    "test": ("FAILED tests/test_io.py::test_round_trip - AssertionError: paths differ", [3, 7]),
    "exit": (None, [6]),
}
# The script takes 40 runs, and repeats. Each step has a pull request or None, and an outcome for
# each attempt. A step that is not listed is a push to main that passes.
SCRIPT_RUNS = 40
SCRIPT: dict[int, tuple[int | None, list[str]]] = {
    3: (1, ["superseded"]),
    4: (1, ["passed"]),
    6: (None, ["network", "passed"]),
    12: (2, ["compile"]),
    13: (2, ["passed"]),
    19: (None, ["superseded"]),
    20: (None, ["exit"]),
    26: (None, ["drift"]),
    27: (None, ["drift"]),
    28: (3, ["drift"]),
    29: (None, ["drift"]),
    31: (3, ["passed"]),
    37: (4, ["test"]),
    39: (None, ["network"]),
}
SLOWER_FOR, LARGER_FOR = 22, 8  # the last runs, in which Windows is slow and x86_64 Linux large


def history(runs: int = SCRIPT_RUNS, *, cells: int = 12, seed: int = 0) -> Tables:
    """`runs` runs of a matrix of `cells` jobs, as a loader would leave them."""
    attempts = pl.from_dicts(_attempts(runs, seed), infer_schema_length=None)
    attempts = attempts.with_row_index("run_key")
    jobs = _jobs(attempts, cells, seed)
    length = jobs.group_by("run_key").agg(pl.col("seconds").max())
    hit = jobs.filter(pl.col("state") == "failed")
    return Tables.of(
        sources=[
            {
                "source": "a simulated history",
                "kind": "simulated",
                "loaded_at": attempts["started_at"][-1] + timedelta(hours=2),
            }
        ],
        runs=attempts.join(length, on="run_key", maintain_order="left").join(
            _states(jobs), on="run_key", maintain_order="left"
        ),
        jobs=jobs,
        annotations=_annotations(jobs),
        findings=_findings(hit.drop_nulls("text")),
        tools=_tools(jobs),
        artifacts=jobs.filter(pl.col("state") == "passed", ~pl.col("copied")),
    )


def _attempts(runs: int, seed: int) -> Iterator[dict[str, Any]]:
    tip = None
    for index in range(runs):
        cycle, step = divmod(index + -runs % SCRIPT_RUNS, SCRIPT_RUNS)  # end with the script
        pull, outcomes = SCRIPT.get(step, (None, ["passed"]))
        pull = pull and 100 + 10 * cycle + pull
        sha = hashlib.sha256(f"{seed} {index}".encode()).hexdigest()[:40]
        created = START + timedelta(hours=9 * index)
        for attempt, outcome in enumerate(outcomes, 1):
            yield {
                "origin": "api",
                "simulated": True,
                "all_jobs": True,
                "partial": False,
                "repo": REPO,
                "head_repo": REPO,
                "private": False,
                "workflow": "Wheels",
                "workflow_file": "wheels.yml",
                "run_id": 1001 + index,
                "number": index + 1,
                "attempt": attempt,
                "title": f"Simulated change {index + 1}",
                "event": "pull_request" if pull else "push",
                "branch": f"change-{pull}" if pull else "main",
                "sha": sha,
                "pull": pull,
                "base_branch": "main" if pull else None,
                "base_sha": tip if pull else None,
                "created_at": created,
                "started_at": created + timedelta(hours=attempt - 1),
                "outcome": outcome,
                "first_outcome": outcomes[0],
                "step": step,
                "age": runs - 1 - index,
            }
        tip = tip if pull else sha


def _matrix(cells: int) -> Iterator[dict[str, Any]]:
    platforms = list(PLATFORMS.items())
    for cell in range(cells):
        platform, (runner, seconds, size) = platforms[cell % 4]
        variant = f"-cuda{11 + cell // 120}.{cell // 12 % 10}" if cell >= 12 else ""
        name = f"cp{312 + cell // 4 % 3}-{platform}{variant}"
        yield {
            "cell": cell,
            "job": f"Build {name}",
            "artifact": f"wheels-{name}",
            "runner": runner,
            "usual": seconds,
            "size": size + 600_000 * (cell // 4 % 3),
        }


def _jobs(attempts: pl.DataFrame, cells: int, seed: int) -> pl.DataFrame:
    rng = random.Random(seed)
    pool = pl.lit(pl.Series([rng.lognormvariate(0, 0.05) for _ in range(10_007)]))
    noise = pool.gather(pl.col("job_key") % 10_007)
    faults = pl.DataFrame(
        [(name, text, cell, True) for name, (text, hit) in FAULTS.items() for cell in hit],
        schema=["first_outcome", "text", "cell", "hit"],
        orient="row",
    )
    outcome, hit, age = pl.col("outcome"), pl.col("hit").is_not_null(), pl.col("age")
    failed = hit & (outcome != "passed")
    cancelled = ~failed & outcome.is_in(["superseded", "compile"])
    copied = (pl.col("attempt") > 1) & ~hit
    slower = pl.col("runner").str.starts_with("windows") & (age < SLOWER_FOR)
    larger = (pl.col("cell") % 4 == 0) & (age < LARGER_FOR)
    share = pl.when(failed | cancelled).then(0.45).when(slower).then(1.6).otherwise(1)
    queue = pl.when(pl.col("runner").str.starts_with("macos")).then(140).otherwise(6) * noise**8
    return (
        attempts.select(
            "run_key", "attempt", "outcome", "first_outcome", "step", "age", queued="started_at"
        )
        .join(pl.from_dicts(_matrix(cells)), how="cross", maintain_order="left_right")
        .join(faults, on=["first_outcome", "cell"], how="left", maintain_order="left")
        .with_row_index("job_key")
        .with_columns(
            state=pl.when(failed)
            .then(pl.lit("failed"))
            .when(cancelled)
            .then(pl.lit("cancelled"))
            .otherwise(pl.lit("passed")),
            inferred=False,
            github_id=pl.col("job_key") + 50_001,
            copied=copied,
            created_at="queued",
            started_at=pl.col("queued")
            + pl.duration(seconds=queue.round().cast(int) - 3600 * copied),
            seconds=(pl.col("usual") * share * noise).round(),
            failed_step=pl.when(failed).then(pl.lit("Build wheels")),
            log=pl.when(failed | (pl.col("step") == 25) & (pl.col("cell") < 12)).then("job"),
            bytes=(pl.col("size") * pl.when(larger).then(1.7).otherwise(1) - age % 97).cast(int),
        )
    )


def _states(jobs: pl.DataFrame) -> pl.DataFrame:
    rank = {"failed": 0, "cancelled": 1, "passed": 2}
    state = pl.col("state")
    return jobs.group_by("run_key").agg(state.get(state.replace_strict(rank).arg_min()))


def _annotations(jobs: pl.DataFrame) -> pl.DataFrame:
    notice = (
        pl.when(pl.col("state") == "failed")
        .then(pl.lit(EXIT))
        .when(pl.col("outcome") == "superseded")
        .then(pl.lit("Canceling since a higher priority waiting request for 'wheels' exists"))
        .otherwise(pl.lit('The job was canceled because "cp312-manylinux_x86_64" failed.'))
    )
    rows = jobs.filter(pl.col("state") != "passed").select(
        "run_key", "job_key", level=pl.lit("error"), message=notice
    )
    return _explained(rows, "message")


def _findings(hit: pl.DataFrame) -> pl.DataFrame:
    rows = hit.select("job_key", "text", step="failed_step").with_columns(
        rank=1, line=412, context_line=412, context=pl.concat_list("text", pl.lit(EXIT))
    )
    return _explained(rows, "text")


def _explained(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    texts = rows[column].unique().sort()
    return rows.join(rules.explain(texts).with_columns(texts), on=column, maintain_order="left")


def _tools(jobs: pl.DataFrame) -> pl.DataFrame:
    """What each log names. Only setuptools moves, when the break begins."""
    drifted = pl.when(pl.col("outcome") == "drift").then(pl.lit("82.0.0"))
    logs = jobs.drop_nulls("log").with_columns(
        setuptools=drifted.otherwise(pl.lit("80.9.0")), numpy=pl.lit("2.3.4")
    )
    return logs.unpivot(
        ["setuptools", "numpy"], index="job_key", variable_name="tool", value_name="version"
    ).with_columns(kind=pl.lit("package"))
