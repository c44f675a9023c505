"""The view that answers: what is covered?"""

from functools import cached_property
from typing import Any

import polars as pl

from ...analysis import releases
from ...analysis.coverage import layout
from ...analysis.coverage.include import include
from ...analysis.coverage.published import Project
from ...analysis.coverage.survey import Survey
from ...domain.schema import AXES
from ...domain.tables import Tables
from ...domain.wheels import ordered
from ...domain.words import count, listing, shorten
from .. import pulls
from ..blocks import Block, Bullets, Chart, Code, Heading, Note, Table, Text
from ..view import Point, View
from . import pictures
from . import story as say

_COLUMNS = (*AXES, "state", "stage", "inferred", "reason", "jobs", "files", "floor", "doubled")
_RELEASES, _CHANGES, _BARS, _ENTRIES, _SQUARES = 16, 10, 30, 12, 1500  # how many are shown
_EMPTY = "Load a run's page or URL, a workflow file, `pypi:PROJECT` or a folder of wheels."
_NO_AXES = "Load its workflow file or its jobs' logs, which say what each job builds."
_NO_MATRIX = "Load one of its runs: a page, a URL or its logs."
_NARROW = "Narrow it with `builds.select(run=…)` or `builds.select(project=…)`."


class Coverage(View):
    """Each cell of the matrix at its furthest stage, and why a gap is one.

    `x` and `y` choose the heatmap's axes, and `version` the release.

    >>> import ciwheels_nb as cw
    >>> view = cw.example().select(run="llama").coverage()
    >>> view.cells["state"].value_counts(sort=True).rows()
    [('cancelled', 131), ('passed', 60), ('failed', 1)]
    """

    title = "What is covered"

    def __init__(
        self,
        tables: Tables,
        *,
        x: str | None = None,
        y: str | None = None,
        version: str | None = None,
    ) -> None:
        self._tables, self._version = tables, version
        self._axes = layout.choice(x), layout.choice(y)
        self._survey = Survey(tables, version)
        self._many = self._survey.subjects.height > 1

    @cached_property
    def cells(self) -> pl.DataFrame:
        """A row for each cell: its axes, state, furthest stage, reason, jobs and files."""
        return self._survey.cells.select(pl.col("name").alias("subject"), *_COLUMNS)

    @cached_property
    def holes(self) -> pl.DataFrame:
        """The cells that an otherwise full grid lacks."""
        return self.cells.filter(self._survey.cells["hole"]).select(
            "subject", *AXES, "state", "reason"
        )

    @cached_property
    def changes(self) -> pl.DataFrame:
        """What each release lost and gained, newest first."""
        return releases.changes(self._tables.wheels, self._tables.sdists)

    @property
    def gpus(self) -> pl.DataFrame:
        """How each inspected CUDA wheel of the release runs on each GPU."""
        return self._survey.gpus

    @cached_property
    def overview(self) -> pl.DataFrame:
        """A row for each run, workflow and release."""
        groups = self._survey.tally.group_by("subject", "name", "kind", maintain_order=True).agg(
            pl.col("cells").filter(~pl.col("state").is_in(["lost", "missing"])).sum(),
            states=pl.struct("state", "inferred", "cells"),
            outcome=pl.struct("state", "inferred", "cells").hash().sum(),
        )
        # Most runs of a workflow end alike, so each outcome is put into words once.
        distinct = groups.unique("outcome").select("outcome", "states").rows()
        said = {outcome: say.counted(states) or "no cells" for outcome, states in distinct}
        coverage = pl.col("outcome").replace_strict(said, return_dtype=pl.String)
        return groups.select("name", "kind", "cells", coverage=coverage)

    @cached_property
    def include(self) -> str:
        """The missing cells of one run or release, as YAML to paste into a workflow's matrix."""
        return "" if self._many else include(self._missing, self._survey.declared)

    @property
    def _missing(self) -> pl.DataFrame:
        """Without a release to go by, a declared cell is in the matrix already."""
        lacking = pl.col("hole")
        if self._survey.project and not self._survey.beside:
            unbuilt = pl.col("stage").fill_null("declared") == "declared"
            lacking |= unbuilt & ~pl.col("state").is_in(["unknown", "passed", "running"])
        return self._survey.cells.filter(lacking, pl.col("os").ne_missing("any"))

    def pick(self, version: str, python: str, platform: str, **axes: Any) -> str | None:
        """The file that pip would install on one machine, or None.

        Axis keywords, such as `accelerator_version="12.1"`, choose among builds.

        >>> import ciwheels_nb as cw
        >>> view = cw.example().select(project="torchdata").coverage()
        >>> view.pick("0.8.0", python="3.11", platform="macosx_14_0_arm64")
        'torchdata-0.8.0-cp311-cp311-macosx_11_0_arm64.whl'
        """
        wheels, sdists = self._tables.wheels, self._tables.sdists
        return releases.pick(
            wheels, version, python=python, platform=platform, sdists=sdists, **axes
        )

    def frames(self) -> dict[str, pl.DataFrame]:
        frames = {
            "cells": self.cells,
            "changes": self.changes,
            "holes": self.holes,
            "gpus": self.gpus,
        }
        return {"overview": self.overview, **frames} if self._many else frames

    def options(self) -> dict[str, list[str]]:
        if self._many:
            return {}
        axes = layout.varying(self._survey.cells)
        return {"x": axes, "y": axes, "version": ordered(self._tables.wheels["version"])[::-1]}

    @cached_property
    def headline(self) -> str:
        survey = self._survey
        if survey.subjects.is_empty():
            return (
                " ".join(pulls.sentences(self._tables)) or "No run, workflow or release is loaded."
            )
        if not self._many:
            whole, wheels = self._tables.whole or self._tables, self._tables.wheels
            own = whole.wheels.filter(pl.col("project").is_in(wheels["project"].unique().implode()))
            narrowed = not survey.builder and wheels.height < own.height
            return ("Of the selected wheels alone: " if narrowed else "") + say.headline(survey)
        kinds = survey.subjects.group_by("kind", maintain_order=True).len()
        gaps = ~pl.col("state").is_in(
            ["published", "passed", "built", "declared", "running", "unknown"]
        )
        short = survey.tally.filter(gaps)["subject"].n_unique()
        found = f"{short:,} {'has' if short == 1 else 'have'} gaps" if short else "none has a gap"
        if survey.tally["state"].null_count() == survey.tally.height:
            found = "none names a Python, a platform or an accelerator"
        return f"Of {listing(count(n, kind) for kind, n in kinds.rows())}, {found}."

    def blocks(self) -> list[Block]:
        survey = self._survey
        if survey.subjects.is_empty():
            return list(map(Note, [_EMPTY, *say.notes(survey)]))
        said = list(map(Text, pulls.sentences(self._tables)[:_CHANGES]))
        if self._many:
            return [*self._bars(), Table(self.overview), *said, Note(_NARROW)]
        blocks = [*self._heatmap(), *said, *self._to_add()]
        if survey.project:
            blocks += self._releases(survey.project)
        return blocks + list(map(Note, say.notes(survey)))

    def _bars(self) -> list[Block]:
        tally = self._survey.tally.drop_nulls("state")
        shown = tally.filter(pl.col("subject").rle_id() < _BARS)
        title = "Cells by state"
        if shown.height < tally.height:
            title += f", for the first {_BARS} of {tally['subject'].n_unique():,}"
        return [pictures.bars(shown, title)] if shown.height else []

    def _heatmap(self) -> list[Block]:
        survey, cells = self._survey, self.cells
        project = None if survey.beside else survey.project
        if cells.is_empty() and project:
            return []
        if cells.is_empty():
            return [Note(_NO_MATRIX if "workflow" in survey.builders["kind"] else _NO_AXES)]
        titles = [shorten(name, 90) for name in survey.builders["name"]]
        blank = "not in the matrix" if survey.builders["complete"].all() else "not listed"
        if project:
            titles.append(project.label)
            blank = "no wheel"
        plan = layout.layout(cells, *self._axes)
        blocks: list[Block] = [pictures.grid(cells.head(_SQUARES), plan, "\n".join(titles), blank)]
        if cells.height > _SQUARES:
            blocks.append(Note(f"The picture has the first {_SQUARES:,} cells. {_NARROW}"))
        if why := say.reasons(cells, _CHANGES):
            blocks.append(Bullets(why))
        return [*blocks, Table(say.table(cells), "Cells")]

    def _releases(self, project: Project) -> list[Block]:
        blocks: list[Block] = []
        if self._survey.beside:
            blocks += [Heading("The newest release"), Text(say.of_release(self._survey, project))]
        if self.gpus.height:
            blocks += [pictures.gpus(self.gpus), Table(pictures.gpu_table(self.gpus), "GPUs", 8)]
        if project.previous:
            if (across := project.across(_RELEASES)).height:
                blocks.append(pictures.releases(across, project.name))
            if (recent := project.changes.select("version", "change", what="text")).height:
                blocks.append(Table(recent, "Recent changes", _CHANGES))
        return blocks

    def _to_add(self) -> list[Block]:
        if not (missing := self._missing.height):
            return []
        heading = Heading(f"To build the {count(missing, 'missing cell')}")
        if missing > _ENTRIES:
            return [heading, Text("`print(builds.coverage().include)` lists them for a matrix.")]
        return [heading, Code(self.include, "yaml")]

    def rows(self, point: Point) -> pl.DataFrame:
        if "subject" in point:
            return self._one(point["subject"]).cells
        if "version" in point:
            return self.changes.filter(version=point["version"])
        if "gpu" in point:
            return self.gpus.filter(gpu=point["gpu"])
        cells = self.cells.with_row_index("cell")
        return cells.filter(
            *(pl.col(field).eq_missing(value) for field, value in point.items())
        ).drop("cell")

    def detail(self, point: Point) -> list[Block]:
        if "subject" in point:
            one = self._one(point["subject"])
            return [
                Text(one.headline),
                *(block for block in one.blocks() if not isinstance(block, Chart)),
            ]
        rows = self.rows(point)
        if "version" in point:
            return [
                Heading(point["version"]),
                Bullets(rows["text"].to_list() or ["No one gained or lost a wheel."]),
            ]
        if "gpu" in point:
            support = pl.col("support").replace(pictures.SUPPORT)
            return [Table(rows.select("filename", "build", support, "limited_by"), point["gpu"])]
        return [block for cell in rows.head(3).to_dicts() for block in self._cell(cell)]

    def _one(self, subject: int) -> "Coverage":
        tables = self._survey.only(subject)
        return Coverage(tables, version=self._version if tables.wheels.height else None)

    def _cell(self, cell: dict[str, Any]) -> list[Block]:
        here = [pl.col(axis).eq_missing(cell[axis]) for axis in AXES]
        facts = self._survey.facts.filter(*here).sort("state", "source", "job", "file")
        state = say.state_text(cell["state"], cell["inferred"])
        blocks: list[Block] = [Heading(f"{layout.described(cell)}: {state}")]
        reasons = [cell["reason"], cell["floor"] and f"It needs {cell['floor']} or later."]
        reasons += facts.filter(pl.col("source").is_in(["hole", "change"]))["reason"].to_list()
        if facts["spread"].any():
            reasons.append("A job or file here names too few axes to tell this cell from others.")
        blocks += map(Text, dict.fromkeys(filter(None, reasons)))
        named = facts.filter(pl.coalesce("job", "file").is_not_null())
        if named.height:
            blocks.append(
                Table(named.select(pl.col("source", "state").cast(pl.String), "job", "file"))
            )
        if (missing := self._missing.filter(*here)).height:
            blocks.append(Code(include(missing, self._survey.declared), "yaml"))
        return blocks
