"""Expanding a workflow, joining it to its runs, and tracing the victims of a large matrix."""

from collections.abc import Callable, Iterator

import polars as pl
import yaml

from ciwheels_nb.analysis.declared import link
from ciwheels_nb.analysis.failures.triage import triage
from ciwheels_nb.domain.tables import Tables
from ciwheels_nb.loaders import workflow
from ciwheels_nb.loaders.source import Source

STEP = "      - name: Step\n        run: python -m pip install --upgrade build\n"
WORKFLOW = (
    """\
on: push
jobs:
  build:
    name: ${{ matrix.os }} ${{ matrix.python }} ${{ matrix.cuda }} ${{ matrix.avx }}
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-24.04, windows-2025]
        python: ["3.11", "3.12", "3.13", "3.14"]
        cuda: [11.8.0, 12.1.1, 12.4.1, 12.6.3, 12.8.1, 13.0.2]
        avx: [AVX, AVX2, AVX512, basic]
    steps:
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ strategy.job-index }}
"""
    + STEP * 40
)


def with_runs(tables: Tables, count: int) -> Tables:
    runs = pl.DataFrame({"run_key": range(count), "workflow_file": "wheels.yml"})
    cells = tables.declared.select(
        "job", artifact=pl.col("uploads").list.first(), state=pl.lit("passed")
    )
    rows = runs.join(cells, how="cross")
    return tables.having(runs=runs, jobs=rows.with_row_index("job_key"), artifacts=rows)


def cascade(count: int) -> Tables:
    """A run in which one job broke, and each of the others blames the job before it."""
    cells = [(f"cp3{10 + n % 6}", f"cuda{n // 6}") for n in range(count)]
    jobs = [
        {"run_key": 0, "job_key": n, "job": f"build ({python}, {cuda})", "state": "cancelled"}
        for n, (python, cuda) in enumerate(cells)
    ]
    jobs[0]["state"] = "failed"
    notice = 'The job was canceled because "{}_{}" failed.'
    notices = [
        {"run_key": 0, "job_key": n, "role": "fail-fast", "message": notice.format(*cell)}
        for n, cell in enumerate(cells[:-1], 1)
    ]
    return Tables.of(runs=[{"run_key": 0}], jobs=jobs, annotations=notices)


def cases() -> Iterator[tuple[str, Callable[[], object], str, Callable[[], object], float]]:
    source = Source("wheels.yml", WORKFLOW.encode())
    yield (
        "expand a workflow of 192 jobs",
        lambda: workflow.read(source),
        "yaml.safe_load, which expands nothing",
        lambda: yaml.safe_load(WORKFLOW),
        20,
    )
    few, many = (with_runs(workflow.read(source), count) for count in (50, 500))
    yield "join a workflow to 500 runs", lambda: link(many), "to 50 runs", lambda: link(few), 12
    small, large = cascade(192), cascade(1920)
    assert triage(large).jobs["cause_key"].count() == 1920
    yield "trace 1,920 victims", lambda: triage(large), "192", lambda: triage(small), 12
