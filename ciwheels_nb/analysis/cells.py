"""Each cell of each grid, at its furthest stage: declared, built or published.

A fact is what one job, artifact or wheel says of one cell. They know different axes, so a fact is
first placed in the cells that it fits, and then each cell's facts decide its state.
"""

import polars as pl

from ..domain.labels import PYTHON
from ..domain.schema import AXES, KEY, Schema
from ..domain.tables import Tables
from .grids import without_a_run
from .holes import holes
from .naming import HAS_AXES, WHEEL, holds_wheels, is_cell, with_job_axes
from .releases import RELEASE, Releases
from .select import shown_rows, unknown_jobs

# A cell takes the first of these states that any of its facts has, so no file hides a failure.
STATES = [
    *("failed", "cancelled", "not reached", "running", "narrowed", "published", "built"),
    *("passed", "never ran", "declared", "lost", "missing", "unknown"),
]
CELL = ["grid", *AXES]
_FACTS: Schema = {
    "grid": KEY,
    **AXES,
    "source": pl.String,  # job, log, declared, artifact, wheel, hole or move
    "state": pl.String,
    "stage": pl.Enum(["declared", "built", "published"]),
    "inferred": pl.Boolean,
    "spread": pl.Boolean,  # it names too few axes to tell which of several cells it means
    "job": pl.String,
    "job_key": KEY,
    "declared_key": KEY,
    "file": pl.String,
    "identifier": pl.String,  # cibuildwheel's, from a log or a plan
    "floor": pl.String,
    "floor_number": pl.Int32,
    "floor_matters": pl.Boolean,
    "why": pl.String,  # the code of a gap's reason, which views/reasons.py puts into words
    "usual_floor": pl.String,  # of the Pythons beside a narrowed cell, or of the release before
}
_STATE, _SOURCE = pl.col("state"), pl.col("source")
_STAGE = pl.when(_STATE == "passed").then(pl.lit("built")).otherwise(pl.lit("declared"))
_OTHERS = [f"{axis}_other" for axis in AXES]


def facts(releases: Releases, grids: pl.DataFrame) -> pl.DataFrame:
    """Every fact about these grids, in its cell."""
    ran, wheels = _of_runs(releases.tables, grids), _of_wheels(releases, grids)
    found = _holes_of(releases.tables, grids, ran, wheels)
    state = pl.col("why").replace_strict(
        {"floor": "narrowed", "unlisted": "unknown"}, default="missing"
    )
    gaps = found.with_columns(state=state, source=pl.lit("hole"))
    ran = pl.concat([ran, _facts(gaps.filter(pl.col("version").is_null()))])
    # Dropping a Python on every platform is routine, so it gets no `lost` cells.
    lost = releases.moves.join(grids, on=RELEASE).filter(
        pl.col("move").is_in(["lost", "narrowed"]),
        pl.col("requires_python").is_null(),
        pl.col("extent") != list(PYTHON),
    )
    lost = lost.with_columns(state="move", why="move", usual_floor="floor_before", floor=None)
    released = pl.concat([wheels, _facts(gaps.drop_nulls("version")), _facts(lost, source="move")])
    # Among CUDA builds, a wheel with no label is called "plain". As a null, it would fit every job.
    accelerator = pl.col("accelerator")
    plain = pl.when((accelerator != "cpu").any().over("grid")).then(pl.lit("plain"))
    return _beside_release(ran, released.with_columns(accelerator.fill_null(plain)), grids)


def _holes_of(
    tables: Tables, grids: pl.DataFrame, ran: pl.DataFrame, wheels: pl.DataFrame
) -> pl.DataFrame:
    """The holes of each run and of each release, judged apart even where they share a grid."""
    # With its workflow file loaded, a page's unlisted jobs are known by name.
    declared = pl.col("declared_key").count().over("grid") > 0
    of_runs = ran.join(grids.drop(RELEASE), on="grid").filter(pl.col("complete") | ~declared)
    of_releases = wheels.join(grids.select("grid", *RELEASE, complete=True), on="grid")
    found = holes(pl.concat([of_runs, of_releases], how="diagonal"))
    # A saved selection has too few rows to show its holes, and so brings them with it.
    kept = tables.answer("holes", found.filter(pl.col("workflow").is_null()))
    placed = [
        kept.drop(RELEASE).join(grids.select("grid", "run_key"), on="run_key"),
        kept.join(grids.select("grid", *RELEASE), on=RELEASE),
        found.drop_nulls("workflow").select("grid", *AXES, "why"),
    ]
    return pl.concat(placed, how="diagonal")


def all_holes(releases: Releases, grids: pl.DataFrame) -> pl.DataFrame:
    """The holes of these runs and of every release, to save with a selection."""
    each = [grids.filter(kind="run").drop("grid", *RELEASE), releases.releases.select(RELEASE)]
    every = pl.concat(each, how="diagonal").with_row_index("grid")
    tables = releases.tables
    return _holes_of(tables, every, _of_runs(tables, every), _of_wheels(releases, every))


def _facts(rows: pl.DataFrame, **constants: object) -> pl.DataFrame:
    """The rows in the schema of `_FACTS`, with these columns set to constants."""
    rows = rows.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
    known = {name: dtype for name, dtype in _FACTS.items() if name in rows.columns}
    rows = pl.concat(
        [pl.DataFrame(schema=_FACTS), rows.select(*known).cast(pl.Schema(known))], how="diagonal"
    )
    # A Python version alone means CPython, and "CPython" without a version is dropped.
    cpython = pl.when(pl.col("python").is_not_null()).then(pl.lit("cpython"))
    return rows.with_columns(
        pl.col("implementation").replace("cpython", None).fill_null(cpython),
        pl.col("inferred", "spread").fill_null(False),
    )


def _of_wheels(releases: Releases, grids: pl.DataFrame) -> pl.DataFrame:
    served = releases.served.join(grids.select("grid", *RELEASE), on=RELEASE)
    return _facts(served.with_columns(state="stage", file="filename"), source="wheel")


def _of_runs(tables: Tables, grids: pl.DataFrame) -> pl.DataFrame:
    runs = grids.select("grid", "run_key")
    jobs = tables.jobs.join(runs, on="run_key")
    logged = _logged(tables.built, jobs)
    # Where a job's log lists its wheels, those are its cells.
    listed = _as_planned(jobs, tables.planned).join(logged, on="job_key", how="anti")
    # A job that tests on Ubuntu is in the cell of the manylinux wheel that another job built.
    machine = ["grid", "python", "os", "arch"]
    glibc = logged.filter(libc="glibc").select(*machine, built_on="libc").unique()
    listed = listed.join(glibc, on=machine, how="left").with_columns(
        pl.coalesce("libc", "built_on"),
        _STATE.replace("skipped", "never ran").fill_null("unknown"),
        stage=_STAGE,
        # The plan is for a release, and a run for another event may build other wheels.
        inferred=pl.col("inferred") | pl.col("identifier").is_not_null(),
    )
    known = pl.concat([_facts(listed, source="job"), logged, _declared(tables, grids, jobs)])
    artifacts = with_job_axes(tables.artifacts.join(runs, on="run_key"), jobs)
    artifacts = artifacts.filter(HAS_AXES, holds_wheels(artifacts, tables.declared))
    uploaded = _facts(
        artifacts.select("grid", *AXES, file="artifact"),
        source="artifact",
        state="passed",
        stage="built",
        inferred=True,
    )
    pairs = _best(_pairs(known, uploaded))
    merged = pairs.with_columns(_merged(axis).alias(f"{axis}_to") for axis in AXES)
    return pl.concat([_moved(known, merged, list(AXES)), _moved(uploaded, merged, _OTHERS)])


def _as_planned(jobs: pl.DataFrame, planned: pl.DataFrame) -> pl.DataFrame:
    """The jobs that are cells. One that has a plan gives a row for each of its wheels."""
    # Two images for one identifier are one cell, which pip chooses a file for.
    one_floor = pl.n_unique("floor").over("identifier") == 1
    wheels = planned.with_columns(pl.when(one_floor).then("variant"))
    wheels = wheels.select("declared_key", "identifier", *AXES)
    rows = jobs.join(wheels, on="declared_key", how="left", suffix="_planned")
    has_plan = pl.col("identifier").is_not_null()
    filled = rows.filter(is_cell(rows) | has_plan).with_columns(
        pl.when(~has_plan).then(axis).otherwise(f"{axis}_planned") for axis in AXES
    )
    return filled.select(*jobs.columns, "identifier")


def _logged(built: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    """The wheels that the jobs' logs list."""
    owners = jobs.select("job_key", "grid", "declared_key", ended="state")
    rows = with_job_axes(built.join(owners, on="job_key"), jobs).filter(HAS_AXES)
    # If a job stopped though none of its wheels failed, they share its state: none was delivered.
    stopped = ["failed", "cancelled"]
    stopped_later = pl.col("ended").is_in(stopped) & ~_STATE.is_in(stopped).any().over("job_key")
    state = pl.when(stopped_later & (_STATE != "skipped")).then("ended").otherwise(_STATE)
    rows = rows.with_columns(
        state=state.replace("skipped", "not reached").fill_null("unknown"),
        stage=_STAGE,
        file=pl.coalesce("filename", "identifier"),
    )
    return _facts(rows, source="log")


def _declared(tables: Tables, grids: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    """The declared jobs that no listed job stands for."""
    of_runs = tables.plans.join(tables.declared.drop("workflow"), on="declared_key")
    rows = pl.concat(
        [
            of_runs.join(grids, on="run_key"),
            without_a_run(tables).drop("name").join(grids, on="workflow"),
        ],
        how="diagonal",
    )
    rows = _as_planned(rows, tables.planned)
    # Where a workflow has jobs that upload wheels, its other jobs, such as tests, are no cells.
    name, uploads = pl.col("job"), (pl.col("uploads").list.len() > 0).fill_null(False)
    has_builders = (uploads & name.str.contains("(?i)wheel|build")).any().over("grid")
    promised = uploads | name.str.contains(WHEEL) | ~has_builders
    # A plan knows which jobs build wheels.
    planned = pl.col("identifier").is_not_null()
    doubted = pl.col("declared_key").is_in(unknown_jobs(tables)["declared_key"].implode())
    promised = planned | doubted | (promised & ~planned.any().over("grid"))
    waiting = tables.matrices.group_by(
        "run_key", job_id=pl.col("matrix").str.split(" / ").list.last()
    ).agg(waiting=~pl.col("started").fill_null(True).any())
    state = (
        pl.when(kind="workflow").then(pl.lit("declared"))
        .when(pl.col("complete") | pl.col("waiting")).then(pl.lit("never ran"))
        .otherwise(pl.lit("unknown"))
    )  # fmt: skip
    rows = (
        rows.filter(promised, planned | pl.col("dynamic").ne_missing(True))
        .join(jobs, on=["grid", "declared_key"], how="anti")
        .join(waiting, on=["run_key", "job_id"], how="left")
    )
    return _facts(rows.with_columns(state=state), source="declared", stage="declared")


def _beside_release(ran: pl.DataFrame, released: pl.DataFrame, grids: pl.DataFrame) -> pl.DataFrame:
    """Both sets of facts, with a run's moved into the cells of the wheels that they fit."""
    joined = grids.drop_nulls("version").filter(pl.col("kind") != "release")
    if joined.is_empty():
        return pl.concat([ran, released])
    # If the release has only a pure wheel, a job for any system may have built it.
    has_compiled = (pl.col("os") != "any").any()
    pairs = _pairs(ran, released.with_columns(pl.when(has_compiled).then("os")))
    # A job that some wheel fits is no gap: the libraries of many CUDA jobs may go into one wheel.
    wheels = released.filter(source="wheel").select(pl.col(*AXES).name.suffix("_other"))
    fitting = pairs.with_columns(pl.col("os_other").fill_null("any")).join(
        wheels, on=_OTHERS, how="semi", nulls_equal=True
    )
    fitting = fitting.select(CELL).unique().with_columns(fits=True)
    fits, declared = pl.col("fits").is_not_null(), _STATE == "declared"
    why = (
        pl.when(_STATE == "passed", ~fits).then(pl.lit("unsent"))
        .when(declared, fits).then(pl.lit("unclear"))
        .when(declared).then(pl.lit("unbuilt"))
    )  # fmt: skip
    ran = ran.join(fitting, on=CELL, how="left", nulls_equal=True).with_columns(
        why=pl.coalesce(why, "why"),
        state=why.replace_strict({"unsent": "built", "unclear": "unknown"}, default=_STATE),
    )
    # A job that says more than a wheel's name does, such as ROCm, keeps a cell of its own.
    no_finer = [
        pl.col(axis).replace("cpu", None).is_null() | pl.col(f"{axis}_other").is_not_null()
        for axis in AXES
        if axis != "accelerator_full_version"
    ]
    moves = _best(pairs.filter(no_finer)).with_columns(
        pl.col(f"{axis}_other").alias(f"{axis}_to") for axis in AXES
    )
    moves = moves.with_columns(pl.col("os_to").fill_null("any"))
    return pl.concat([_moved(ran.drop("fits"), moves, list(AXES)), released])


def _pairs(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """The pairs of cells of one grid that agree on every axis that both know, with their `fit`.

    The axes of `theirs` are named as in `_OTHERS`.
    """
    ours = ours.select(CELL).unique()
    theirs = theirs.select("grid", pl.col(*AXES).name.suffix("_other")).unique()
    # Each source spells variants its own way, so they are compared only if some are equal.
    their_variants = theirs["variant_other"].str.to_lowercase().implode()
    variants_meet = ours["variant"].str.to_lowercase().is_in(their_variants).any()
    agree = [_agree(axis) for axis in AXES if axis != "variant" or variants_meet]
    common = pl.sum_horizontal(same.is_not_null() for same in agree).cast(int)
    # The best fit has the most axes in common, and then the fewest left over.
    fit = 100 * common - pl.sum_horizontal(pl.col(*AXES).is_not_null())
    # Runs repeat their cells, so each pair is compared once for all grids.
    distinct = ours.drop("grid").unique().join(theirs.drop("grid").unique(), how="cross")
    return (
        distinct.filter(*(same.fill_null(True) for same in agree), common > 0)
        .with_columns(fit=fit)
        .join(ours, on=list(AXES), nulls_equal=True)
        .join(theirs, on=["grid", *_OTHERS], how="semi", nulls_equal=True)
    )


def _best(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each of their cells, the pairs with those of ours that fit it best."""
    return pairs.filter(pl.col("fit") == pl.max("fit").over("grid", *_OTHERS))


def _agree(axis: str) -> pl.Expr:
    """Whether a pair agrees on an axis. Null unless both sides know it."""
    ours, theirs = pl.col(axis), pl.col(f"{axis}_other")
    if axis.endswith(("version", "torch")):  # 12.1 fits 12.1.1
        return (ours + ".").str.starts_with(theirs + ".") | theirs.str.starts_with(ours + ".")
    same = ours.str.to_lowercase() == theirs.str.to_lowercase()
    if axis == "arch":
        return same | ((ours == "universal2") & theirs.is_not_null())
    if axis == "accelerator":
        return same | ((ours == "cpu") & (theirs == "plain") & same.is_not_null())
    return same


def _merged(axis: str) -> pl.Expr:
    """A job and its artifact are one cell, with the finer value of each axis."""
    ours, theirs = pl.col(axis), pl.col(f"{axis}_other")
    finer = theirs.str.starts_with(ours + ".") | (ours == "universal2")
    return pl.coalesce(pl.when(finer).then(theirs), ours, theirs)


def _moved(rows: pl.DataFrame, moves: pl.DataFrame, origin: list[str]) -> pl.DataFrame:
    """The facts, each copied to every cell that `moves` leads to from its own.

    `moves` has the old cell in the columns `origin`, and the new one in those that end in `_to`.
    """
    targets = moves.rename(dict(zip(origin, (f"{axis}_from" for axis in AXES), strict=True)))
    targets = targets.select("grid", "^.*_(from|to)$").unique()
    keys = ["grid", *(f"{axis}_from" for axis in AXES)]
    targets = targets.with_columns(several=pl.len().over(keys) > 1)
    joined = rows.join(targets, left_on=CELL, right_on=keys, how="left", nulls_equal=True)
    stays = pl.col("several").is_null()
    return joined.with_columns(
        *(pl.when(stays).then(axis).otherwise(f"{axis}_to") for axis in AXES),
        spread=pl.col("spread") | pl.col("several").fill_null(False),
    ).select(*_FACTS)


def shown(rows: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """The cells that a selection shows, each as all of its facts decide it."""
    selection = tables.selection
    found = shown_rows(_decide(rows), {k: v for k, v in selection.items() if k in AXES})
    if "state" in selection:  # it selects jobs, so a grid without jobs keeps every cell
        artifact = pl.col("file").is_in(tables.artifacts["artifact"].implode())
        job = pl.col("job_key").is_in(tables.jobs["job_key"].implode())
        kept = rows.filter(job | artifact | (pl.col("job_key").count().over("grid") == 0))
        found = found.join(kept, on=CELL, how="semi", nulls_equal=True)
    # In a grid that has only a pure wheel, `os` is null instead of "any".
    has_compiled = pl.col("os").ne_missing("any").any().over("grid")
    return found.with_columns(pl.when(has_compiled).then("os"))


def _decide(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each cell, with the fact that decides its state, and all its jobs and files."""
    exact = ~pl.col("spread")
    # A job that passed for "Linux" need not have built this wheel, so any other fact outranks it.
    weak = ~exact & _STATE.is_in(["passed", "built", "declared"])
    # Without their values, one matrix's job names are equal. A build's and a test's are not.
    matrix = pl.col("job").str.replace_all(r"\(.*|[\d.]+|latest", "")
    two_jobs = matrix.filter(exact, _SOURCE.is_in(["job", "log", "declared"])).is_duplicated().any()
    two_artifacts = (exact & (_SOURCE == "artifact")).sum() > 1
    ties = ("inferred", "job", "file", "why", "identifier")
    return (
        rows.with_columns(inferred=pl.col("inferred") | ~exact)
        .sort(weak, _STATE.cast(pl.Enum(STATES)), *ties, nulls_last=True)
        .group_by(CELL)
        .agg(
            pl.first("state", "inferred", "source", "job_key", "why", "usual_floor"),
            built=pl.first("stage") == "built",
            stage=pl.col("stage").filter(exact | (_SOURCE == "wheel")).max().cast(str),
            floor=pl.col("floor").filter(source="wheel").drop_nulls().first(),
            identifier=pl.col("identifier").drop_nulls().first(),
            jobs=pl.col("job").drop_nulls(),
            files=pl.col("file").drop_nulls().unique().sort(),
            doubled=(two_jobs | two_artifacts) & pl.first("python").is_not_null(),
            hole=((_SOURCE == "hole") & (_STATE != "unknown")).any(),
        )
    )
