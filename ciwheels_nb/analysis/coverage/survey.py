"""Coverage of all that is loaded: its subjects, and each one's cells."""

from functools import cached_property
from math import ceil
from typing import Any

import polars as pl

from ...domain import words
from ...domain.schema import AXES
from ...domain.tables import Tables
from ...domain.wheels import of_version
from .. import select
from ..contents import gpus
from . import cells, subjects
from .cells import FACTS
from .holes import holes, unlisted
from .layout import DIMENSIONS
from .published import Project
from .reasons import against_release, explained
from .runs import run_facts

_SORTED_BY = [a for name in (*list(DIMENSIONS)[1:], "python") for a in DIMENSIONS[name]]
# An overview counts the facts of many runs a part at a time, so that they are never all in memory.
_PARTS, _LEAST_PART = 8, 100


class Survey:
    """The runs, workflows and releases of `tables`.

    One run or workflow and one project make a single subject, unless the run builds another.
    """

    def __init__(self, tables: Tables, version: str | None = None) -> None:
        self.tables = tables
        self.builders, self._plans = subjects.builders(tables)
        first = subjects.next_key(self.builders["subject"])
        self._counts = self._count()
        if self._counts.height:  # a lint run beside the one that builds wheels is no second subject
            self.builders = self.builders.filter(_among(self._counts))
        self.joined = False  # the release lies over the cells of the run or workflow
        self.beside = False  # nothing ties the run to a release, so the cells are the run's alone
        self.own: str | None = None  # the release that the run names
        self.left_out: str | None = None  # a run that was not for the release that is asked for
        chosen = subjects.versions(tables, version)
        if self.builder and len(chosen) == 1 and self.builder["project"] in (None, *chosen):
            ((project, shown),) = chosen.items()
            chosen = {project: self._pair(self.builder, shown, asked=bool(version))}
        if self.joined:
            first = self.builders["subject"][0]
        self.projects = [Project(tables, *pair, first + n) for n, pair in enumerate(chosen.items())]

    def _pair(self, builder: dict[str, Any], version: str, *, asked: bool) -> str:
        """Settle how the one run or workflow stands to the project, and return the release."""
        tables, key = self.tables, builder["subject"]
        self.own = subjects.named_release(tables, key)
        if not asked and (made := self.own or subjects.release_after(tables, key)):
            self.joined = True
            return made
        local = "local" in of_version(tables.wheels, version)["host"]
        if builder["kind"] == "workflow" or local:
            self.joined = True
        elif not asked:
            self.beside = True
        elif subjects.may_have_built(tables, key, version):
            self.joined = True
        else:
            self.left_out, self.builders = builder["name"], self.builders.clear()
        return version

    def _count(self) -> pl.DataFrame:
        if self.builders.height <= _LEAST_PART:
            return cells.tally(self._every)
        twins = subjects.twins(self.tables, self.builders, self._plans)
        distinct = self.builders.filter(pl.col("subject").is_in(twins["twin"].implode()))
        parts = distinct.iter_slices(max(_LEAST_PART, ceil(distinct.height / _PARTS)))
        counts = pl.concat(cells.tally(run_facts(self.tables, part, self._plans)) for part in parts)
        return twins.join(
            counts.rename({"subject": "twin"}), on="twin", maintain_order="left_right"
        ).drop("twin")

    @cached_property
    def _every(self) -> pl.DataFrame:
        return run_facts(self.tables, self.builders, self._plans)

    @property
    def _ran(self) -> pl.DataFrame:
        """The facts of the runs and workflows."""
        return self._every.clear() if self.left_out else self._every

    @cached_property
    def subjects(self) -> pl.DataFrame:
        if self.joined or self.beside:
            return self.builders
        rows = [(p.subject, p.label, "release", True, p.name, p.version) for p in self.projects]
        return pl.concat([pl.DataFrame(rows, subjects.SUBJECTS, orient="row"), self.builders])

    @property
    def builder(self) -> dict[str, Any] | None:
        """The run or workflow of a single subject."""
        return self.builders.row(0, named=True) if self.builders.height == 1 else None

    @property
    def project(self) -> Project | None:
        """The project of a single subject."""
        return self.projects[0] if len(self.projects) == 1 else None

    @cached_property
    def declared(self) -> pl.DataFrame:
        """The jobs that the subjects' workflows declare."""
        return self._declared(self._plans.filter(_among(self.builders)))

    def _declared(self, plans: pl.DataFrame) -> pl.DataFrame:
        keys = plans["declared_key"].unique().implode()
        return self.tables.declared.filter(pl.col("declared_key").is_in(keys))

    @cached_property
    def _released(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=FACTS), *(p.facts() for p in self.projects)])

    @cached_property
    def facts(self) -> pl.DataFrame:
        """Every fact, in its cell and with its reason."""
        whole = _among(self.builders.filter("complete"))
        planned = _among(self._ran.drop_nulls("declared_key"))
        gaps = [holes(self._ran.filter(whole)), unlisted(self._ran.filter(~whole, ~planned))]
        ran = explained(pl.concat([self._ran, *gaps]), self.tables)
        if self.beside:
            return ran
        if not self.joined:
            return pl.concat([ran, self._released])
        version, wheels = self.projects[0].version, self._released.filter(source="wheel")
        told = against_release(ran, wheels, version, own=version == self.own)
        return cells.place(told, self._released)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """A row for each cell of each subject, with versions in their order."""
        found = cells.decide(self.facts)

        def rank(axis: str) -> pl.Expr:
            values = sorted(found[axis].drop_nulls().unique().sort(), key=words.natural)
            return pl.col(axis).cast(pl.Enum(values))

        names = self.subjects.select("subject", "name").with_row_index("order")
        named = found.join(names, on="subject")
        return named.sort("order", *map(rank, _SORTED_BY), nulls_last=True).drop("order")

    @cached_property
    def run_cells(self) -> pl.DataFrame:
        """The cells that runs and workflows name, as they alone tell them."""
        return cells.decide(self._ran)

    @cached_property
    def release_cells(self) -> pl.DataFrame:
        """The cells that get a wheel."""
        return cells.decide(self._released.filter(source="wheel"))

    @cached_property
    def tally(self) -> pl.DataFrame:
        """How many cells each subject has in each state. It looks for no holes in runs."""
        counts = pl.concat([self._counts, cells.tally(self._released)])
        return self.subjects.join(counts, on="subject", how="left", maintain_order="left_right")

    @cached_property
    def gpus(self) -> pl.DataFrame:
        """A row for each GPU and each inspected CUDA wheel of one release of each project."""
        hashes = self.tables.gpu_code["sha256"].unique()
        chosen = pl.concat(
            [self.tables.wheels.clear(), *(p.inspected(hashes) for p in self.projects)]
        )
        code = self.tables.gpu_code.filter(pl.col("sha256").is_in(chosen["sha256"].implode()))
        support = gpus.support(self.tables.having(gpu_code=code)).with_row_index("order")
        wheels = chosen.select("project", "version", "filename", *AXES, "sha256").unique()
        found = wheels.join(support, on="sha256").sort(*wheels.columns, "order")
        return found.drop("sha256", "order")

    def only(self, subject: int) -> Tables:
        """The tables of one subject, without any other."""
        tables = self.tables
        run = select.of_runs(
            tables, tables.runs.filter(_among(self.builders, "run_key"), run_key=subject)
        )
        own = pl.col("project").is_in([p.name for p in self.projects if p.subject == subject])
        return run.having(
            declared=self._declared(self._plans.filter(subject=subject)),
            wheels=tables.wheels.filter(own),
            sdists=tables.sdists.filter(own),
            inspected=tables.inspected,
            members=tables.members,
            gpu_code=tables.gpu_code,
        )


def _among(rows: pl.DataFrame, key: str = "subject") -> pl.Expr:
    return pl.col(key).is_in(rows["subject"].unique().implode())
