"""How big artifacts and wheels are, how they have grown, and whether they fit."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from ...analysis.sizes import spread
from ...analysis.sizes.survey import Batch, Survey
from ...domain import words
from ...domain.errors import CiwheelsError
from ...domain.schema import AXES
from ...domain.tables import Tables
from ..blocks import Block, Bullets, Chart, Heading, Note, Table, Text
from ..view import Point, View
from . import lists, story

if TYPE_CHECKING:
    from ..contents.compare import Compare

MOST = 3  # jumps that are explained, and sets of equal artifacts that are spelled out
_CHANGE = ["before_bytes", "bytes", "delta", "growth_share"]


class Sizes(View):
    """Artifacts and wheels by the axis `by`, and wheels from release to release.

    The limits are in bytes, for a project that has had PyPI's raised. `fetch` reads wheels'
    contents, and is called only for a click on one.

    >>> from ciwheels_nb import sample
    >>> Sizes(sample.saved("contents")).jumps.select("before_version", "version").rows()
    [('2.2.11', '3.0.0')]
    """

    title = "How big it is"

    def __init__(
        self,
        tables: Tables,
        *,
        by: str | None = None,
        file_limit: int | None = None,
        project_limit: int | None = None,
        fetch: Callable[[pl.DataFrame], Tables] | None = None,
    ) -> None:
        by = "accelerator_version" if by == "cuda" else by
        if by is not None and by not in AXES:
            raise CiwheelsError(f"Cannot show sizes by {by!r}. Use {words.listing(AXES, 20)}.")
        for limit in (file_limit, project_limit):
            if limit is not None and not (isinstance(limit, int | float) and 1 <= limit < 2**62):
                raise CiwheelsError(f"{limit!r} is no limit. Give bytes, such as 500_000_000.")
        self._tables, self._by, self._fetch = tables, by, fetch
        self._survey = Survey(
            tables, file_limit and int(file_limit), project_limit and int(project_limit)
        )

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        """A row for each artifact."""
        return self._of_runs(self._survey.artifacts.files, "artifact")

    @cached_property
    def built(self) -> pl.DataFrame:
        """A row for each wheel whose size a log gives."""
        return self._of_runs(self._survey.built.files, "filename")

    @cached_property
    def wheels(self) -> pl.DataFrame:
        """Each local or published wheel, beside its cell's wheel in the release before."""
        return _changes(self._survey.history)

    @cached_property
    def jumps(self) -> pl.DataFrame:
        """The rows of `wheels` that changed by 15% and 100 kB or more, the newest first."""
        return _changes(self._survey.jumps)

    @cached_property
    def outliers(self) -> pl.DataFrame:
        """The files far from the usual size of their like, in a run or the newest release."""
        survey = self._survey
        batches = {"artifact": survey.artifacts, "built": survey.built, "wheel": survey.newest}
        return pl.concat(
            batch.outliers.select(pl.lit(kind).alias("kind"), "name", "bytes", "usual_bytes")
            for kind, batch in batches.items()
        )

    @property
    def headroom(self) -> pl.DataFrame:
        """A row for each limit of each project's hosts."""
        return self._survey.headroom

    @cached_property
    def headline(self) -> str:
        return story.headline(self._survey)

    def frames(self) -> dict[str, pl.DataFrame]:
        frames = {
            "artifacts": self.artifacts,
            "wheels": self.wheels,
            "built": self.built,
            "jumps": self.jumps,
            "outliers": self.outliers,
            "headroom": self.headroom,
        }
        leading = ["artifacts", "built"] if self._survey.runs_lead else []
        main = next((name for name in [*leading, "wheels"] if frames[name].height), "artifacts")
        return {main: frames[main]} | frames

    def options(self) -> dict[str, list[str]]:
        survey, files = self._survey, []
        if survey.runs.height == 1:
            files += [survey.artifacts.files, survey.built.files]
        if survey.projects.height == 1:
            files.append(self._tables.wheels)
        return {"by": [a for a in AXES if any(f[a].drop_nulls().n_unique() > 1 for f in files)]}

    def blocks(self) -> list[Block]:
        survey = self._survey
        runs = list(self._runs() if survey.runs.height > 1 else self._run())
        releases = list(self._projects() if survey.projects.height > 1 else self._project())
        if not (runs and releases):
            body = runs + releases
        elif story.is_overview(survey):
            body = [Heading("Runs"), *runs, Heading("Releases"), *releases]
        elif survey.runs_lead:
            body = [*runs, Heading("Releases"), Text(story.of_project(survey)), *releases]
        else:
            body = [*releases, Heading("The run"), Text(story.of_run(survey))]
        return [*body, *map(Note, [*self._source_notes(), *story.notes(survey)])]

    def rows(self, point: Point) -> pl.DataFrame:
        """The wheel, or the run's or the project's files, behind a mark."""
        if point.get("kind") == "built":
            frame, name = self.built, "filename"
        elif point.get("kind") == "artifacts" or "run_key" in point:
            frame, name = self.artifacts, "artifact"
        else:
            frame, name = self.wheels, "filename"
        asked = {name if key == "name" else key: value for key, value in point.items()}
        known = {key: value for key, value in asked.items() if key in frame.columns}
        return frame.filter(**known) if known else frame.clear()

    def detail(self, point: Point) -> list[Block]:
        rows = self.rows(point)
        if rows.is_empty():
            return []
        if rows.height > 1 or "delta" not in rows.columns or rows["delta"][0] is None:
            return [Table(rows.select(pl.selectors.matches("^(artifact|filename|bytes)$"), *AXES))]
        same = (pl.col(c).eq_missing(pl.lit(rows[c][0])) for c in ("filename", "bytes", *AXES))
        row = self._survey.history.filter(same).row(0, named=True)
        opening = Text(f"In {row['version']} {story.jump(row)}.")
        try:
            change = self._compared(row)
        except CiwheelsError as error:
            return [opening, Note(str(error))]
        if change is None:
            return [opening, Note("`builds.with_contents(version=[OLD, NEW])` would explain it.")]
        return [opening, *_explanation(change)]

    def _of_runs(self, files: pl.DataFrame, name: str) -> pl.DataFrame:
        runs = self._survey.runs.select("run_key", "run")
        rows = files.select("bytes", *AXES, run_key="batch", **{name: "name"})
        joined = rows.join(runs, on="run_key", maintain_order="left")
        return joined.select("run", name, "bytes", *AXES, "run_key")

    def _run(self) -> Iterator[Block]:
        survey = self._survey
        yield from self._batch(survey.artifacts, "artifacts", "Artifacts")
        if survey.repeats.height > 1:
            sets = survey.repeats.head(MOST * 2).to_dicts()
            yield Bullets([f"{story.name(s['names'][0])}: {story.repeat(s)}" for s in sets])
        yield from self._batch(survey.built, "built", "Wheels in the logs")

    def _batch(self, batch: Batch, kind: str, title: str, *, drawn: bool = True) -> Iterator[Block]:
        files, sized = batch.files, batch.files["bytes"].count()
        by = self._by or spread.telling_axis(files)
        if drawn and sized:
            yield Chart(lambda: _plots().files(batch, kind, by, title), f"{title} by size")
        if by and sized and 1 < files[by].n_unique() < files.height:
            totals = spread.by_axis(files, by).rename({"files": f"{batch.noun}s"})
            yield Table(totals, f"{title}, by {by.replace('_', ' ')}")
        name = pl.col("name").alias(batch.noun)
        if batch.outliers.height:
            yield Table(batch.outliers.select(name, "bytes", "usual_bytes"), "Outliers", 5)
        if sized or (files.height and kind == "artifacts"):
            largest = spread.largest_first(files).select(name, "bytes")
            yield Table(largest, f"{title}, largest first", 10 if drawn else 5)

    def _runs(self) -> Iterator[Block]:
        runs = self._survey.runs
        if runs["artifact_bytes"].count():
            yield Chart(lambda: _plots().runs(runs), "The size of each run's artifacts")
        yield Table(lists.runs(self._survey), most=10)
        yield Note("`builds.select(run=...).sizes()` shows one run's files.")

    def _project(self) -> Iterator[Block]:
        survey = self._survey
        if survey.projects.is_empty():
            return
        project = survey.projects.row(0, named=True)
        trend = survey.history["version"].n_unique() > 1
        if trend:
            yield Chart(
                lambda: _plots().trend(survey.history, survey.headroom, self._by),
                "Each cell's size across releases",
            )
        if survey.jumps.height:
            yield Table(lists.jumps(survey), "Jumps", 8)
        yield from self._over_limit()
        if survey.headroom.height:
            yield Table(lists.headroom(survey), "Headroom")
        # Beside a run's own files, those of a published release would be one list too many.
        if project["local"] or not trend or not survey.runs_lead:
            title, drawn = f"Wheels of {project['version']}", project["local"] or not trend
            yield from self._batch(survey.newest, "wheels", title, drawn=drawn)
        yield from self._explained()

    def _projects(self) -> Iterator[Block]:
        projects = self._survey.projects
        if projects["largest_bytes"].count():
            yield Chart(lambda: _plots().projects(projects), "The largest wheel of each project")
        yield Table(lists.projects(self._survey))
        yield from self._over_limit()
        yield Note("`builds.select(project=...).sizes()` shows one project's releases.")

    def _over_limit(self) -> Iterator[Block]:
        if self._survey.over_limit.height:
            yield Table(self._survey.over_limit.select("filename", "bytes"), "Over the limit", 5)

    def _explained(self) -> Iterator[Block]:
        """The jumps whose wheels' contents are at hand, one for each release."""
        read = self._tables.inspected["sha256"].implode()
        known = self._survey.jumps.filter(
            pl.col("sha256").is_in(read), pl.col("before_sha256").is_in(read)
        ).unique("version", keep="first", maintain_order=True)
        for row in known.head(MOST).to_dicts():
            if change := self._compared(row):
                yield Heading(f"Why {row['version']} jumped: {story.cell(row)}")
                yield from _explanation(change)

    def _compared(self, row: story.Row) -> "Compare | None":
        """A row of the history against its wheel before, fetching both unless they are at hand."""
        from ..contents.compare import Compare

        tables, hashes = self._tables, [row["before_sha256"], row["sha256"]]
        if set(hashes) <= set(tables.inspected["sha256"]):
            return Compare(tables, *hashes)
        if self._fetch is None:
            return None
        sides = (
            tables.wheels.filter(
                pl.col(c).eq_missing(pl.lit(row[side + c])) for c in ("filename", "url", "bytes")
            ).head(1)
            for side in ("before_", "")
        )
        found = self._fetch(pl.concat(sides))
        return Compare(found, *found.wheels["sha256"])

    def _source_notes(self) -> list[str]:
        """A source that is cut off may have lost its artifacts, which come last."""
        cut = self._tables.runs.filter("partial")["run_key"].implode()
        relevant = pl.col("run_key").is_null() | pl.col("run_key").is_in(cut)
        notes = self._tables.notes.filter(relevant)["note"].unique(maintain_order=True)
        about_matrices = tuple(self._tables.declared["caveat"].drop_nulls().unique())
        return [note for note in notes if not note.endswith(about_matrices)][:MOST]


def _changes(history: pl.DataFrame) -> pl.DataFrame:
    before = ["before_version", "before_filename"]
    return history.select("project", "version", "filename", *before, *_CHANGE, "jump", *AXES)


def _explanation(change: "Compare") -> list[Block]:
    return [Text(change.headline), *map(Note, change.problems[:MOST]), *change.tables(most=5)]


def _plots() -> Any:
    from . import plots

    return plots
