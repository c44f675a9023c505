"""The view that answers: what broke?"""

from functools import cached_property

import polars as pl

from ...analysis import select
from ...analysis.failures import summary
from ...domain.schema import AXES
from ...domain.tables import Tables
from ...domain.words import count, listing, shorten
from .. import pulls
from ..blocks import Block, Bullets, Chart, Excerpt, Heading, Note, Table, Text
from ..view import Point, View
from . import story

_TOLD_IN_FULL = 8  # causes of one run, or runs of an overview; the rest stand in a table


class Failures(View):
    """The root causes of the loaded runs, and what each took down."""

    title = "What broke"

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._runs = select.in_focus(tables)

    @cached_property
    def causes(self) -> pl.DataFrame:
        """A row for each distinct root cause, worst first."""
        return summary.causes(self._tables, self._runs)

    @cached_property
    def runs(self) -> pl.DataFrame:
        """A row for each run, with its jobs counted by how they ended."""
        return summary.tally(self._tables, self._runs)

    @cached_property
    def jobs(self) -> pl.DataFrame:
        """The jobs that failed or were cancelled, each with its role and its cause."""
        causes = self.causes.select("cause_key", "category", "evidence")
        return (
            self._tables.jobs.drop_nulls("role")
            .join(self.runs.select("run_key", "run"), on="run_key", maintain_order="left")
            .join(causes, on="cause_key", how="left", maintain_order="left")
            .select("run", "job", "state", "role", "link", "category", "evidence", *AXES)
        )

    @cached_property
    def warnings(self) -> pl.DataFrame:
        """A row for each kind of warning."""
        return summary.warnings(self._focus.annotations)

    @cached_property
    def survived(self) -> pl.DataFrame:
        """The errors of jobs that passed all the same."""
        return summary.survived(self._focus)

    @cached_property
    def drift(self) -> pl.DataFrame:
        """What differs between a failed job's log and a passed log of the same job."""
        from ...analysis import drift

        return drift.drifts(self._tables)

    def frames(self) -> dict[str, pl.DataFrame]:
        return {
            "causes": self.causes,
            "jobs": self.jobs,
            "runs": self.runs,
            "warnings": self.warnings,
            "survived": self.survived,
            "drift": self.drift,
        }

    @cached_property
    def _focus(self) -> Tables:
        whole = self._runs.height == self._tables.runs.height
        return self._tables if whole else select.of_runs(self._tables, self._runs)

    def _run(self, run_key: int) -> tuple[Tables, pl.DataFrame]:
        run = select.of_runs(self._tables, self._runs.filter(run_key=run_key))
        return run, self.causes.filter(run_key=run_key)

    @cached_property
    def headline(self) -> str:
        if self._runs.height == 1:
            return story.headline(self._focus, self.causes)
        if self._runs.is_empty():
            return " ".join(pulls.sentences(self._tables)) or "No run is loaded."
        again = self._runs["run_id"].drop_nulls().is_duplicated().any()
        runs = count(self._runs.height, "attempt" if again else "run")
        red = self.causes["run_key"].n_unique()
        untold = self.runs.filter(state="failed").join(self.causes, on="run_key", how="anti").height
        why = "no job that is loaded says why"
        if not red:
            return (
                f"{untold:,} of {runs} failed, but {why}."
                if untold
                else f"Nothing broke in {runs}."
            )
        broke, taken = self.runs.select(pl.sum("broke", "fail-fast")).row(0)
        toll = f", and took down {taken:,} more" if taken else ""
        jobs = f": {count(broke, 'job')} failed{toll}" if broke else ""
        more = f" {untold:,} more failed, but {why}." if untold else ""
        return f"{red:,} of {runs} broke{jobs}.{more}"

    def blocks(self) -> list[Block]:
        if self._runs.is_empty():
            return [Note("Load a run's page, its URL or a job's log to see what broke.")]
        notes = self._tables.notes.filter(pl.col("project").is_null())["note"].unique(
            maintain_order=True
        )
        simulated = ["These runs are simulated."] if self._runs["simulated"].any() else []
        body = self._one_run() if self._runs.height == 1 else self._overview()
        return [*self._picture(), *body, *map(Note, [*simulated, *notes.head(_TOLD_IN_FULL)])]

    def _picture(self) -> list[Block]:
        def build() -> object:
            from . import plots

            if self._runs.height == 1:
                return plots.by_cause(self._focus.jobs, self.causes)
            return plots.by_run(self.runs)

        fallen = self.runs.select(pl.sum_horizontal(summary.FALLEN).sum()).item()
        return [Chart(build, "Jobs by how they ended")] if fallen else []

    def _one_run(self) -> list[Block]:
        run, blocks = self._focus, list[Block]()
        for number, cause in enumerate(self.causes.head(_TOLD_IN_FULL).to_dicts(), 1):
            blocks += [Heading(f"Cause {number}: {cause['category']}"), *self._cause(run, cause)]
        if self.causes.height > _TOLD_IN_FULL:
            columns = ("category", "evidence", "jobs", "cancelled", "advice", "rerun")
            blocks.append(Table(self.causes.select(columns), "All causes"))
        asides = [*story.asides(run), *pulls.sentences(self._tables)]
        if self.causes.height and (noise := story.noise(run)):
            asides.append(noise)
        if asides:
            blocks += [Heading("The rest of the run"), Bullets(asides)]
        examples = _clipped("example", 160)
        return [
            *blocks,
            Table(self.survived, "Errors that their job survived", 5),
            Table(self.warnings.drop("level").with_columns(examples), "Warnings by kind", 10),
        ]

    def _cause(self, run: Tables, cause: story.Cause) -> list[Block]:
        broke = run.jobs.filter(cause_key=cause["cause_key"], role="broke")
        hit = f"Hit by {listing(cause['jobs'], 5)}." if cause["jobs"] else ""
        if self.causes.height > 1 and cause["cause_key"] != self.causes["cause_key"][0]:
            hit = f"{story.summary(run, cause)} {hit if broke.height > 1 else ''}"
        said = [hit.strip(), story.victims(run, cause), *story.verdicts(broke), story.remedy(cause)]
        changed = pl.DataFrame()
        if run.tools.height:
            changed = self.drift.filter(pl.col("job_key").is_in(broke["job_key"].implode()))
            changed = changed.drop("job_key", "job").unique(maintain_order=True)
        return [
            _excerpt(run, broke, cause["evidence"]),
            Bullets([line for line in said if line]),
            Table(changed, "What drifted since this job passed", 12),
        ]

    def _overview(self) -> list[Block]:
        pointer = Note(
            "Narrow this to one run with `builds.select(run=...)`, or `--run` in a command."
        )
        if self._runs.height <= _TOLD_IN_FULL:
            lines = [
                f"{label}: {story.headline(*self._run(key))}"
                for key, label in self.runs.select("run_key", "run").rows()
            ]
            return [Bullets([*lines, *pulls.sentences(self._tables)]), pointer]
        worst = self.causes.unique("run_key", keep="first").select(
            "run_key", "category", worst_cause=_clipped("evidence", 100)
        )
        table = self.runs.join(worst, on="run_key", how="left", maintain_order="left").select(
            "run",
            "state",
            "broke",
            pl.col("fail-fast").alias("taken_down"),
            "category",
            "worst_cause",
        )
        return [*map(Text, pulls.sentences(self._tables)), Table(table, "Runs"), pointer]

    def rows(self, point: Point) -> pl.DataFrame:
        jobs = self._focus.jobs
        if "run_key" in point:
            jobs = self._tables.jobs.filter(run_key=point["run_key"])
        if point.get("cause_key", -1) >= 0:
            return jobs.filter(cause_key=point["cause_key"]).sort("role", maintain_order=True)
        if "outcome" in point:
            return jobs.filter(point["outcome"] == summary.OUTCOME, pl.col("cause_key").is_null())
        return jobs

    def detail(self, point: Point) -> list[Block]:
        if "run_key" in point:
            run, causes = self._run(point["run_key"])
            blocks: list[Block] = [Heading(story.headline(run, causes))]
        else:
            run, blocks = self._focus, []
            causes = self.causes.filter(cause_key=point.get("cause_key", -1))
        for cause in causes.head(_TOLD_IN_FULL).to_dicts():
            blocks += self._cause(run, cause)
        jobs = self.rows(point).sort(
            summary.OUTCOME.cast(pl.Enum(summary.OUTCOMES)), maintain_order=True
        )
        return [
            *blocks,
            Table(jobs.select("job", summary.OUTCOME, "failed_step", "seconds"), "Jobs", 12),
        ]


def _clipped(column: str, most: int) -> pl.Expr:
    return pl.col(column).str.extract("^(.*)").str.replace(f"^(.{{{most}}}).+", "${1}…")


def _excerpt(run: Tables, broke: pl.DataFrame, evidence: str) -> Excerpt:
    """The evidence among its log's lines, where it came from a log."""
    found = run.findings.filter(text=evidence, rank=1).join(
        broke.select("job_key", "job"), on="job_key", maintain_order="left"
    )
    if found.is_empty():
        return Excerpt(evidence.splitlines()[:8])
    row = found.row(0, named=True)
    where = [shorten(row[key], 80) for key in ("job", "step", "identifier", "phase") if row[key]]
    return Excerpt(
        row["context"], row["line"] - row["context_line"], row["context_line"], " › ".join(where)
    )
