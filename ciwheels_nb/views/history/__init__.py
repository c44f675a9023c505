"""`History`: whether each failure is new, and what the runs have been doing over time."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from ...analysis.history import causes, costs, trends
from ...analysis.history.lineage import place
from ...analysis.history.record import Record
from ...domain.tables import Tables
from ..blocks import Block
from ..view import OldView as View
from ..view import Point
from . import headline, story


class History(View):
    """Verdicts on failed jobs, causes over time, slowdowns, and what the failures cost.

    `prices` maps runner labels, which may hold wildcards, to US dollars a minute. It adds to the
    built-in list prices and overrides them.

    >>> import ciwheels_nb as cw
    >>> history = cw.example("history").history()
    >>> history.verdicts.select("run_id", "job", "verdict").row(0)
    (1007, 'Build cp312-manylinux_aarch64', 'flaky')
    >>> print(history.reruns["command"][0])
    gh run rerun 1040 --repo example/simulated --failed
    """

    title = "History"

    def __init__(self, tables: Tables, *, prices: Mapping[str, float] | None = None) -> None:
        self._record = Record(tables, costs.checked(prices))

    @cached_property
    def headline(self) -> str:
        return headline.headline(self._record)

    def blocks(self) -> list[Block]:
        return story.blocks(self._record)

    def frames(self) -> dict[str, pl.DataFrame]:
        return {
            "verdicts": self.verdicts,
            "workflows": self.workflows,
            "causes": self.causes,
            "drift": self.drift,
            "timeline": self.timeline,
            "pass_rates": self.pass_rates,
            "regressions": self.regressions,
            "artifacts": self.artifacts,
            "size_jumps": self.size_jumps,
            "costs": self.costs,
            "reruns": self.reruns,
        }

    def rows(self, point: Point) -> pl.DataFrame:
        return self._picked(point).select(
            "job", "state", "verdict", "evidence", "queue_seconds", "build_seconds"
        )

    def detail(self, point: Point) -> list[Block]:
        return story.detail(self._record, self._picked(point))

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """A row for each failed job of each attempt: its `verdict`, and the `evidence` for it."""
        return self._record.judged.select(
            *("repo", "workflow", "run_id", "attempt", "number", "branch", "pull", "sha", "job"),
            *("verdict", "evidence", "category", "cause", "copied"),
        )

    @cached_property
    def workflows(self) -> pl.DataFrame:
        """A row for each workflow: its runs, pass rate, verdicts and minutes."""
        return self._record.workflows.drop("flow")

    @cached_property
    def causes(self) -> pl.DataFrame:
        """A row for each cause: when it was seen, and the commits between which it began."""
        return self._record.causes.select(
            *("repo", "workflow", "category", "evidence", "failing_on", "runs", "failed", "flaky"),
            *("cancelled", "first_run", "last_run", "first_seen", "last_seen", "last_green"),
            *("first_red", "minutes", "list_usd", "billed_usd", "advice", "signature"),
        )

    @cached_property
    def drift(self) -> pl.DataFrame:
        """What changed between each cause's last green and first red log."""
        return causes.drifted(self._record.tables, self._record.causes)

    @cached_property
    def timeline(self) -> pl.DataFrame:
        """A row for each job of each attempt: its state, verdict, and queue and build times."""
        jobs = self._record.timeline(self._record.attempts)
        return self._of_runs(
            jobs, "job", "state", "verdict", "copied", "runner", "queue_seconds", "build_seconds"
        )

    @cached_property
    def pass_rates(self) -> pl.DataFrame:
        """A row for each job name. Cancelled jobs count neither for nor against it."""
        return self._of_workflows(self._record.pass_rates)

    @cached_property
    def regressions(self) -> pl.DataFrame:
        """Each lasting rise in a job's build time or a runner's queue time."""
        return self._record.regressions.select(
            *("repo", "workflow", "branch", "measure", "what", "since", "sha"),
            *("before_seconds", "after_seconds"),
        )

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        """The size of each artifact of each attempt."""
        sizes = trends.sizes(self._record.tables, self._record.attempts)
        return self._of_runs(sizes.sort("order", "artifact", "bytes"), "artifact", "bytes")

    @cached_property
    def size_jumps(self) -> pl.DataFrame:
        """Each lasting rise in an artifact's size."""
        return self._record.size_jumps.select(
            *("repo", "workflow", "branch", "artifact", "since", "sha"),
            *("before_bytes", "after_bytes", "delta"),
        )

    @cached_property
    def costs(self) -> pl.DataFrame:
        """Runner minutes and their price, by root cause, superseded runs and all else."""
        columns = ("spent_on", "category", "cause", "jobs", "minutes", "list_usd", "billed_usd")
        return self._of_workflows(self._record.spending.select("flow", *columns))

    @cached_property
    def reruns(self) -> pl.DataFrame:
        """The `gh` command for each run that a re-run could help. Nothing runs it."""
        return self._record.reruns

    def _of_runs(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        about = ["repo", "workflow", "run_id", "attempt", "number", "branch", "sha", "created_at"]
        runs = self._record.attempts.select("order", *about)
        return rows.join(runs, on="order", maintain_order="left").select(*about, *columns)

    def _of_workflows(self, rows: pl.DataFrame) -> pl.DataFrame:
        names = self._record.workflows.select("flow", "repo", "workflow")
        return names.join(rows, on="flow", maintain_order="right").drop("flow")

    def _picked(self, point: Point) -> pl.DataFrame:
        """The jobs behind a mark. One that names no job stands for its whole attempt."""
        attempt = self._record.attempts.filter(pl.col("order").eq_missing(point.get("order")))
        jobs = self._record.timeline(attempt).sort("outcome", "job_key")
        if job := point.get("job"):
            jobs = jobs.filter(pl.col("job") == job)
        return jobs.join(
            attempt.select("order", "label", place=place()), on="order", maintain_order="left"
        )
