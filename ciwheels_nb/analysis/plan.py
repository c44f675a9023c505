"""Planned wheels beside real ones. Given a file's name, a planned wheel is like any other."""

import re

import polars as pl

from ..domain import words
from ..domain.axes import parse_axes
from ..domain.errors import CiwheelsError
from ..domain.labels import BUILD, PYTHON
from ..domain.tables import Tables
from .installs import installs
from .releases import RELEASE, Releases, current
from .select import unknown_jobs

_MACHINE = (*PYTHON, "platform")
# For a floor that is not known: the oldest that a tag can name, which never counts as a rise.
_OLDEST = {"manylinux": "0.0", "musllinux": "0.0", "macosx": "10.4", "ios": "0.0", "android": "0"}


def _python_tags(identifier: str, abi3: bool | None) -> str:
    """'cp313-cp313t' for cp313t-win32."""
    python = identifier.partition("-")[0]
    number = re.split("[t_]", python[2:])[0]
    if python.startswith("pp"):
        return f"pp{number}-pypy{number}_pp73"
    if python.startswith("gp"):
        return f"graalpy{number}-graalpy_native"
    if abi3 and not python.endswith("t"):
        return f"{python}-abi3"
    return f"cp{number}-{python}{'m' * (number in ('36', '37'))}"  # pymalloc's flag, until 3.8


def _platform_tag(identifier: str, floor: str | None) -> str:
    """'manylinux_2_28_x86_64' for cp313-manylinux_x86_64 and glibc 2.28."""
    platform = identifier.partition("-")[2]
    family, _, arch = platform.partition("_")
    if family not in _OLDEST:
        return platform
    number = (floor or ("11.0" if platform == "macosx_arm64" else _OLDEST[family])).split()[-1]
    if family == "macosx" and not number.startswith("10."):
        number = f"{number.split('.')[0]}.0"  # since macOS 11, tags name no minor version
    return f"{family}_{number.replace('.', '_')}_{arch}"


def as_wheels(planned: pl.DataFrame) -> pl.DataFrame:
    """The planned rows with a `filename`. Their floor becomes `at_most`."""
    names = [
        f"plan-0-{_python_tags(identifier, abi3)}-{_platform_tag(identifier, floor)}.whl"
        for identifier, abi3, floor in planned.select("identifier", "abi3", "floor").rows()
    ]
    return planned.rename({"floor": "at_most"}).with_columns(
        filename=pl.Series(names, dtype=pl.String)
    )


def machines(planned: pl.DataFrame) -> pl.DataFrame:
    """A row for each planned wheel and each machine that it is built for: two for universal2."""
    return installs(as_wheels(planned).with_columns(requires_python=pl.lit(""))).filter("named")


def _served_by(planned: pl.DataFrame, wheels: pl.DataFrame) -> pl.DataFrame:
    """Each of `machines` with each compiled wheel for it, whose columns end in `_real`."""
    real = installs(wheels.with_columns(requires_python=pl.lit("")))
    real = real.rename(lambda name: name if name in _MACHINE else f"{name}_real")
    return machines(planned).join(real, on=_MACHINE, how="left")


def of_projects(planned: pl.DataFrame, projects: pl.Series) -> pl.DataFrame:
    """The rows for these projects. A script may rename a package, so one can stand for another."""
    project, names = pl.col("project"), projects.unique().sort()
    if len(names) == 1:
        own = project.is_in(names.implode())
        return planned.filter(own | project.is_null() | ~own.any()).with_columns(
            project=pl.lit(names[0])
        )
    return planned.with_columns(project.fill_null("")).filter(project.is_in(names.implode()))


def missing(planned: pl.DataFrame, wheels: pl.DataFrame) -> list[str]:
    """The identifiers for which one release's wheels have no file."""
    # Where two images build one identifier, the file from the newer does not replace the other.
    one_floor = pl.n_unique("at_most").over("identifier") == 1
    same_cuda = pl.col("accelerator_version") == pl.col("accelerator_version_real")
    there = pl.all_horizontal(
        pl.col("filename_real").is_not_null(),
        one_floor | (pl.col("floor_number_real") <= pl.col("floor_number")),
        same_cuda.fill_null(True),
    )
    found = _served_by(planned, wheels).with_columns(there=there)
    lacking = found.filter(~pl.col("there").any().over("declared_key", "identifier", "platform"))
    return sorted(set(lacking["identifier"]), key=words.natural)


def since_plan(plan: Tables, earlier: Tables) -> pl.DataFrame:
    """The moves from one plan to another."""
    before = as_wheels(earlier.planned).with_columns(pl.col("project").fill_null(""))
    return _moves(plan, as_wheels(of_projects(plan.planned, before["project"])), before)


def last_release(loaded: Tables, plan: Tables) -> pl.DataFrame:
    """The compiled wheels of the last release of each project that the plan builds."""
    releases = Releases(loaded)
    wheels = releases.files.filter("wheel")
    last = current(releases.releases.join(wheels, on=RELEASE, how="semi"))
    compiled = wheels.join(last, on=RELEASE, how="semi").filter(
        ~pl.col("filename").str.ends_with("-any.whl")
    )
    if plan.planned.height:
        built = of_projects(plan.planned, compiled["project"])
        compiled = compiled.join(built, on="project", how="semi")
    if compiled.is_empty():
        raise CiwheelsError(
            "No source has a release of this project with compiled wheels. Give pypi:PROJECT."
        )
    return compiled


def since_release(plan: Tables, last: pl.DataFrame) -> pl.DataFrame:
    """The moves from a release to a plan. What a plan cannot say of a tag, the last wheel does."""
    planned = of_projects(plan.planned, last["project"]).with_row_index()
    # A job may name a CUDA version that its files do not.
    unnamed = [axis for axis in BUILD if not last[axis].count()]
    planned = planned.with_columns(pl.lit(None, pl.String).alias(axis) for axis in unnamed)
    ours, theirs = (pl.col(name).str.split("-").list for name in ("tags", "tags_real"))
    # The project's own code may choose the stable ABI, or none, and an older Python for the tag.
    open_abi = pl.col("abi3").ne_missing(False) & (pl.col("tool") != "maturin")
    stable = (theirs[1] == "none") | (theirs[1].str.starts_with("abi3") & open_abi)
    # auditwheel names the image beside the oldest tag that fits. The same image is no rise.
    same_image = theirs[2].str.contains(ours[2], literal=True)
    name = pl.format(
        "plan-0-{}-{}.whl",
        pl.when(stable).then(theirs.head(2)).otherwise(ours.head(2)).list.join("-"),
        pl.when(same_image).then(theirs[2]).otherwise(ours[2]),
    )
    pairs = _served_by(planned, last).filter(
        (pl.col("project") == pl.col("project_real")).fill_null(True)
    )
    best = pairs.sort("rank_real", ~same_image, "filename_real").unique("index", keep="first")
    now = as_wheels(planned).update(best.select("index", filename=name), on="index")
    return _moves(plan, now, last)


def _moves(plan: Tables, now: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """As `Releases.moves`, with `unsure` for a loss that an unknown job may make good."""
    sides = [
        rows.with_columns(version=pl.lit(version), host=pl.lit("local"), yanked=False)
        for version, rows in {"1": before, "2": now}.items()
    ]
    wheels = pl.concat(sides, how="diagonal")
    # A variant is only a word that tells two jobs apart, unless the other side has it too.
    if set(now["variant"].drop_nulls()).isdisjoint(before["variant"]):
        wheels = wheels.drop("variant")
    # A plan with no wheels is a release all the same, and loses every one.
    sdists = sides[0].unique("project").with_columns(version=pl.lit("2"), filename=pl.lit(""))
    moves = Releases(Tables.of().having(wheels=wheels, sdists=sdists)).moves
    jobs = unknown_jobs(plan)
    unknown = jobs["os"].fill_null(parse_axes(jobs["runner"].fill_null(""))["os"])
    # A job builds for its runner's system, or for one that has no runners.
    may_build = (
        pl.col("os").is_in(unknown.implode())
        | unknown.has_nulls()
        | (~pl.col("os").is_in(["linux", "macos", "windows"]) & (len(unknown) > 0))
    )
    # An image only bounds a floor, whereas a deployment target is the floor.
    risked = (pl.col("move") == "narrowed") & (pl.col("os") == "linux")
    return moves.filter(pl.col("move") != "widened").with_columns(
        move=pl.when(risked).then(pl.lit("risked")).otherwise("move"),
        unsure=may_build & (pl.col("move") != "gained"),
    )
