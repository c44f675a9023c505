"""Each project's releases: which came before, whom each serves, and what each changed."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from ..domain import tags, words
from ..domain.errors import CiwheelsError
from ..domain.labels import PLATFORM, PYTHON
from ..domain.schema import AXES
from ..domain.tables import Tables
from ..domain.wheels import of_version, ordered, parse_version
from .installs import BUILD_NUMBER, installs

RELEASE = ("project", "version")
_ACCELERATOR = ("accelerator", "accelerator_version")
# A build keeps its users across CUDA's patch releases, and when its name leaves `+cpu` off.
_BUILD = ("gpu", "accelerator_version", "torch", "variant")
_CELL = (*_BUILD, *PYTHON, "platform")
_PLATFORM = (*PLATFORM, "platform")
# The ways to say who is affected by a move, the widest first.
_EXTENTS = [
    (),
    _ACCELERATOR,
    ("torch",),
    ("variant",),
    PYTHON,
    ("os",),
    ("os", "libc"),
    _PLATFORM,
    ("os", *_ACCELERATOR),
    (*_PLATFORM, *_ACCELERATOR, "torch", "variant"),
    (*PYTHON, "os"),
    (*PYTHON, *_PLATFORM),
    (*PYTHON, *_PLATFORM, *_ACCELERATOR, "torch", "variant"),
]


class Releases:
    """The answers about all the wheels that were loaded, whatever is selected."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables.whole or tables

    @cached_property
    def files(self) -> pl.DataFrame:
        """The wheels and source archives, with their release's `order`. 1.0.0 is spelled 1.0."""
        files = pl.concat([self.tables.wheels, self.tables.sdists], how="diagonal")
        numbers = {text: parse_version(text) for text in ordered(files["version"].unique())}
        places = {number: place for place, number in enumerate(numbers.values())}
        versions = pl.DataFrame(
            [(text, places[n], n.is_prerelease) for text, n in numbers.items() if n],
            {"version": pl.String, "order": pl.UInt32, "early": pl.Boolean},
            orient="row",
        )
        return files.join(versions, on="version", maintain_order="left").with_columns(
            pl.col("version").min().over("project", "order"),
            pl.col("yanked").fill_null(False),
            local=pl.col("host").eq_missing("local"),
            wheel=pl.col("filename").str.ends_with(".whl"),
        )

    @cached_property
    def releases(self) -> pl.DataFrame:
        """A row for each release, oldest first. `before` is the one that it is compared with."""
        rows = (
            self.files.group_by(RELEASE)
            .agg(
                pl.min("order", "uploaded_at"),
                pl.any("local", "wheel"),
                pl.all("yanked"),
                final=~pl.first("early") & ~pl.all("yanked"),
                published=~pl.all("local"),
            )
            .sort("project", "order")
        )
        projects = rows.partition_by("project")
        before = [version for own in projects for version in _before(own.to_dicts())]
        found = rows.with_columns(before=pl.Series(before, dtype=pl.String))
        return self.tables.answer("releases", found)

    @cached_property
    def installs(self) -> pl.DataFrame:
        """A yanked file serves no one, unless its whole release was yanked."""
        kept = self.files.filter("wheel", ~pl.col("yanked") | pl.all("yanked").over(RELEASE))
        gpu = pl.col("accelerator").replace("cpu", None)
        return installs(kept).filter("possible").with_columns(gpu=gpu)

    @cached_property
    def _counted(self) -> pl.DataFrame:
        return self._of_its_day(self.installs)

    def _of_its_day(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The installs for the Pythons that people had when a release came out, or that it names.

        Otherwise a pure wheel from 2018 would serve Python 3.13, and its successor lose it.
        """
        lifetimes = pl.DataFrame(
            [
                (python.implementation, python.number, *days)
                for python, days in tags.LIFETIMES.items()
            ],
            [*PYTHON, "born", "ended"],
            orient="row",
        )
        newest = pl.col("local") | (pl.col("order") == pl.max("order").over("project"))
        days = self.releases.select(*RELEASE, day=pl.col("uploaded_at").dt.date(), newest=newest)
        born, named_born = pl.col("born"), pl.when("named").then("born")
        # Without dates, go by the newest Python named. An abi3 wheel had the next one in mind too.
        ahead = pl.duration(days=pl.col("tags").str.contains("abi3") * 400)
        guessed = pl.when(~pl.col("newest")).then((named_born + ahead).max().over(RELEASE))
        day = pl.coalesce("day", guessed, lifetimes["born"].max())
        in_use = (
            (day <= pl.col("ended"))
            | (born >= named_born.min().over(RELEASE))
            | pl.col("requires_python").is_not_null().all().over(RELEASE)
        )
        return (
            rows.join(lifetimes, on=PYTHON, how="left")
            .join(days, on=RELEASE)
            .filter(pl.col("named").any().over(*RELEASE, *PYTHON) | ((born <= day) & in_use))
        )

    @cached_property
    def served(self) -> pl.DataFrame:
        """The cells that each release has a wheel for."""
        best_first = "floor_number", "rank", -BUILD_NUMBER.fill_null(-1), "platform", "filename"
        cells = (
            self._counted.with_columns(pl.when(pl.col("floor_number") > 0).then("libc"))
            .sort(best_first)
            .unique([*RELEASE, "stage", *AXES], keep="first")
        )
        return self.tables.answer("served", cells)

    @cached_property
    def moves(self) -> pl.DataFrame:
        """The cells in which each release differs from the release before."""
        moved = self.compared.filter(pl.col("move").count().over(RELEASE) > 0)
        return self.tables.answer("moves", self.explained(moved))

    def explained(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells that moved, each with its `extent` and any `requires_python` behind it."""
        moved = cells.with_columns(extent=_extent()).drop_nulls("move")
        return moved.with_columns(self._ruled_out(moved))

    @cached_property
    def compared(self) -> pl.DataFrame:
        """Each cell of a release or of the one before, with its `move`, if it has one."""
        now, then = pl.col("now"), pl.col("then")
        # A pure wheel stands in for every compiled one of its Python.
        pure_now, pure_then = (
            ((pl.col("os") == "any") & side.is_not_null()).any().over(*RELEASE, *_BUILD, *PYTHON)
            for side in (now, then)
        )
        move = (
            pl.when(now.is_null() & ~pure_now).then(pl.lit("lost"))
            .when(then.is_null() & ~pure_then).then(pl.lit("gained"))
            .when(then > 0, now > then, "matters_now", ~pure_now).then(pl.lit("narrowed"))
            .when(now > 0, now < then, "matters_then", ~pure_then).then(pl.lit("widened"))
        )  # fmt: skip
        return self._side_by_side().with_columns(move=move, both=(now + then).is_not_null())

    def _side_by_side(self) -> pl.DataFrame:
        """Each cell of a release or the one before, with the lowest floor `now` and `then`."""
        pairs = self.releases.select(*RELEASE, "before", any_host="local").drop_nulls()
        own = self.installs.join(pairs, on=RELEASE)
        earlier = self.installs.rename({"version": "before"}).join(pairs, on=["project", "before"])
        rows = pl.concat(
            [own.with_columns(new=True), earlier.with_columns(new=False)], how="diagonal"
        )
        # One release's assets on GitHub say nothing of another that was read from an index.
        shared = pl.n_unique("new").over(*RELEASE, "host") == 2
        rows = rows.filter(shared | ~shared.any().over(RELEASE) | pl.col("any_host"))
        new, old = pl.when("new"), pl.when(~pl.col("new"))
        return (
            self._of_its_day(rows)
            .sort("floor_number", "filename")
            .select(
                *(*RELEASE, "before", *AXES, "gpu", "platform"),
                now=new.then("floor_number"),
                then=old.then("floor_number"),
                matters_now=new.then("floor_matters"),
                matters_then=old.then("floor_matters"),
                floor=new.then("floor"),
                floor_before=old.then("floor"),
            )
            .group_by(*RELEASE, *_CELL)
            .first(ignore_nulls=True)
        )

    def _ruled_out(self, moves: pl.DataFrame) -> pl.Series:
        """The release's Requires-Python, for each lost cell whose Python no wheel admits."""
        asked = self.files.filter("wheel").select(*RELEASE, "requires_python").unique()
        required = asked.sort(pl.all()).rows_by_key(RELEASE)

        def rules_out(release: tuple[str, str], python: str) -> str | None:
            specifiers = [specifier for (specifier,) in required.get(release, [(None,)])]
            version = tuple(map(int, python.removesuffix("t").split(".")))
            return None if any(tags.allows(s, version) for s in specifiers) else str(specifiers[0])

        rows = moves.select(*RELEASE, "python").rows()
        return pl.Series("requires_python", [rules_out(r[:2], r[2]) for r in rows], pl.String)

    @cached_property
    def growth(self) -> pl.DataFrame:
        """Each wheel beside the last one for its platform and build, under whatever tag.

        That is in the release before or, if that was partial, in the one before it, and so on.
        """
        key = pl.concat_str(*_BUILD, "implementation", "platform", separator="/", ignore_nulls=True)
        facts = ("order", "filename", "location", "tags", "wheel_arch", "floor_number", "bytes")
        # A wheel stands here for the oldest Python that it serves.
        cells = self._counted.group_by(*RELEASE, *facts, key=key).agg(pl.min("born"))
        theirs = pl.col("version", "born", *facts).name.prefix("before_")
        earlier = cells.select("project", "key", theirs)
        last = pl.DataFrame(
            list(_last_served(self.releases, cells)),
            dict.fromkeys([*RELEASE, "key", "before_version"], pl.String),
            orient="row",
        )
        pairs = cells.join(last, on=[*RELEASE, "key"]).join(
            earlier, on=["project", "key", "before_version"]
        )
        # A universal2 wheel holds two builds, so it is no measure for a wheel that holds one.
        pairs = pairs.filter(pl.col("wheel_arch").eq_missing(pl.col("before_wheel_arch")))
        # Of a Python's wheels for several floors, only the nearest succeeds an earlier one.
        gap = (pl.col("floor_number") - pl.col("before_floor_number")).abs()
        nearest = gap == gap.min().over(*RELEASE, "key", "born", "before_filename")
        years_apart = (pl.col("born") - pl.col("before_born")).abs()
        other_abi = pl.col("tags").str.contains("t-") != pl.col("before_tags").str.contains("t-")
        other_tags = pl.col("tags") != pl.col("before_tags")
        likest = (
            pairs.filter(nearest)
            .sort(
                pl.col("before_order").cast(int).neg(),
                other_tags,
                years_apart,
                other_abi,
                gap,
                "before_filename",
                nulls_last=True,
            )
            .unique(["filename", "location"], keep="first")
        )
        return self.tables.answer("growth", likest)


def _before(releases: list[dict[str, Any]]) -> Iterator[str | None]:
    """For each release, the highest earlier final one that has wheels and was out at the time.

    So 2.0 follows 1.9.1, and not a 1.9.2 that was back-ported later. Wheels left over in a folder
    count only where nothing earlier is published, and pre-releases only where there is no other.
    """
    none_final = not any(release["final"] for release in releases)
    earlier: list[dict[str, Any]] = []
    for release in releases:
        day = release["uploaded_at"]
        out = (
            other
            for other in reversed(earlier)
            if other["published"] and not (day and (other["uploaded_at"] or day) > day)
        )
        yield next(out, earlier[-1])["version"] if earlier else None
        if release["wheel"] and (release["final"] or none_final):
            earlier.append(release)


def _last_served(releases: pl.DataFrame, cells: pl.DataFrame) -> Iterator[tuple[str, ...]]:
    """For each `key` of each release, the nearest release before it that served the same."""
    keys = cells.group_by(RELEASE).agg(pl.col("key").unique()).rows_by_key(RELEASE, unique=True)
    known: dict[tuple[str, str], dict[str, str]] = {}
    for project, version, before in releases.select(*RELEASE, "before").rows():
        (own,) = keys.get((project, version), ([],))
        last = known.get((project, before), {})
        yield from ((project, version, key, last[key]) for key in own if key in last)
        known[project, version] = last | dict.fromkeys(own, version)


def _extent() -> pl.Expr:
    """The widest of `_EXTENTS` in which every cell moved as this one did."""
    fate = pl.concat_str("move", pl.when("both").then("floor"), ignore_nulls=True)

    def holds(axes: tuple[str, ...]) -> pl.Expr:
        # A floor can move only where both releases have a wheel.
        alike = (
            pl.when("both")
            .then(fate.n_unique().over(*RELEASE, *axes, "both"))
            .otherwise(fate.n_unique().over(*RELEASE, *axes))
        )
        return (alike == 1) & pl.col(axes[0] if axes else "project").is_not_null()

    return pl.coalesce(
        pl.when(holds(axes)).then(pl.lit(list(axes), pl.List(pl.String))) for axes in _EXTENTS
    )


def current(releases: pl.DataFrame, version: str | None = None) -> pl.DataFrame:
    """Of each project, the release asked for, the local one, or else the one that pip chooses."""
    chosen = of_version(releases, version) if version else releases
    if version and chosen.is_empty():
        loaded = words.listing(reversed(ordered(releases["version"])), 8)
        hint = f"Loaded: {loaded}." if loaded else "Load pypi:PROJECT or a folder of wheels."
        raise CiwheelsError(f"There is no release {version}. {hint}")
    best_last = chosen.sort("project", "local", "final", ~pl.col("yanked"), "order")
    return best_last.unique("project", keep="last", maintain_order=True)


def newest(wheels: pl.DataFrame) -> pl.DataFrame:
    """Those of these wheels that are of their project's current release."""
    releases = Releases(Tables.of().having(wheels=wheels))
    chosen = releases.files.join(current(releases.releases), on=RELEASE, how="semi")
    return wheels.filter(pl.col("filename").is_in(chosen["filename"].implode()))
