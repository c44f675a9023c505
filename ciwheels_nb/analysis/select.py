"""Narrow the tables to a repository, a run, a project, a version, a state or axis values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from ..domain import words
from ..domain.axes import respelled
from ..domain.errors import CiwheelsError
from ..domain.labels import value_label
from ..domain.schema import AXES
from ..domain.tables import STATES, Tables

Choice = str | int | Iterable[str | int]
Subject = tuple[str, int | str]  # "run" and its key, "pull" and its number, "project" and its name
KEYWORDS = ("repo", "workflow", "run", "attempt", "project", "version", "state", *AXES)


def run_label() -> pl.Expr:
    """What to call a row of `runs`."""
    return pl.col("label").alias("run")


def select(tables: Tables, choices: Mapping[str, Choice | None]) -> Tables:
    for keyword, choice in choices.items():
        if keyword not in KEYWORDS:
            raise CiwheelsError(f"Cannot select by {keyword!r}. Use {words.listing(KEYWORDS, 20)}.")
        if choice is not None:
            narrowed = _by(tables, keyword, _values(keyword, choice))
            tables = replace(narrowed, whole=tables.whole or tables)
    return tables


def _values(keyword: str, choice: Choice) -> list[str]:
    values = (
        list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    )
    if not values or any(isinstance(value, float) for value in values):  # 3.10 would be 3.1
        raise CiwheelsError(f"Cannot select {keyword}={choice!r}. Give text, or a list of it.")
    return [str(value) for value in values]


def _by(tables: Tables, keyword: str, values: list[str]) -> Tables:
    if keyword == "project":
        return _project(tables, values)
    if keyword == "version":
        return _version(tables, values)
    if keyword in ("repo", "workflow", "run", "attempt"):
        return _runs(tables, keyword, values)
    values = _spelt(tables.whole or tables, keyword, values)
    named = f"{keyword.replace('_', ' ')} is {' or '.join(values)}"
    note = {"note": f"This is a selection, of the rows whose {named}. It says nothing of others."}
    tables = tables.having(notes=pl.concat([Tables.of(notes=[note]).notes, tables.notes]))
    tables = tables.having(runs=tables.runs.with_columns(selected=True))
    wanted = pl.col(keyword).is_in(values)
    if keyword == "accelerator_version":
        wanted |= pl.col("accelerator_full_version").is_in(values)
    if keyword == "state":
        # The jobs that are filtered out must not read as declared but never run.
        runs = tables.runs.with_columns(all_jobs=False)
        return _tidy(
            tables.having(jobs=tables.jobs.filter(wanted), runs=runs, plans=[], declared=[])
        )
    built = tables.built.filter(wanted)
    # A cibuildwheel job has no Python of its own, but the wheels in its log do.
    jobs = tables.jobs.filter(wanted | pl.col("job_key").is_in(built["job_key"].implode()))
    narrowed = tables.having(
        jobs=jobs,
        built=built,
        artifacts=tables.artifacts.filter(wanted),
        declared=tables.declared.filter(wanted),
        wheels=_serving(tables.wheels, keyword, values),
    )
    return _tidy(narrowed)


def _spelt(tables: Tables, axis: str, values: list[str]) -> list[str]:
    """The values as the tables spell them. A typo must not read as "nothing failed there"."""
    loaded = values_of(tables, axis)
    known = list(STATES) if axis == "state" else loaded
    if axis == "accelerator_version":
        known = [*loaded, *values_of(tables, "accelerator_full_version")]
    found, strange = set(), []
    for value in values:
        folded, usual = value.casefold(), respelled(axis, value)
        same = {v for v in known if folded in (v.casefold(), value_label(axis, v).casefold())}
        if not same and usual and (usual in known or _serving(tables.wheels, axis, [usual]).height):
            same = {usual}
        if not same and not usual:
            strange.append(value)
        found |= same
    if strange or not found:
        raise _nothing(axis, strange or values, pl.Series(loaded, dtype=pl.String))
    return sorted(found, key=words.natural)


def _serving(wheels: pl.DataFrame, axis: str, values: list[str]) -> pl.DataFrame:
    if wheels.is_empty():  # which spares a page's answer the import
        return wheels
    from ..domain.wheels import serves

    return wheels.filter(pl.any_horizontal(serves(axis, value) for value in values))


def with_axes(tables: Tables) -> list[pl.DataFrame]:
    return [tables.jobs, tables.artifacts, tables.built, tables.declared, tables.wheels]


def values_of(tables: Tables, axis: str) -> list[str]:
    """The values that an axis, or the jobs' `state`, takes; 3.9 comes before 3.10."""
    frames = [tables.jobs] if axis == "state" else with_axes(tables)
    values = {value for frame in frames for value in frame[axis].drop_nulls().unique()}
    return sorted(values, key=words.natural)


def newest(wheels: pl.DataFrame) -> pl.DataFrame:
    """Those of each project's local release, or else of its newest."""
    from ..domain.wheels import latest

    versions = {project: latest(wheels, project) for project in wheels["project"].unique()}
    version = pl.col("project").replace_strict(versions, return_dtype=pl.String)
    return wheels.filter(pl.col("version") == version)


def unread(tables: Tables, wheels: pl.DataFrame) -> pl.DataFrame:
    """Those that have not been looked inside."""
    return wheels.join(tables.inspected, on="sha256", how="anti", maintain_order="left")


def _runs(tables: Tables, keyword: str, values: list[str]) -> Tables:
    """A run goes by its id, its number or a part of its label or title."""
    folded = [value.casefold() for value in values]
    if keyword == "attempt":
        tests = [pl.col("attempt").fill_null(1).cast(pl.String).is_in(values)]
    elif keyword == "workflow":
        names = pl.col("workflow", "workflow_file").str.to_lowercase()
        tests = [pl.any_horizontal(names.is_in(folded))]
    elif keyword == "repo":
        repo = pl.col("repo").str.to_lowercase()
        tests = [repo.is_in(folded) | repo.str.split("/").list.last().is_in(folded)]
    else:
        text = pl.concat_str(run_label(), "title", "project", separator=" ", ignore_nulls=True)
        numbers = [value.removeprefix("#") for value in values]
        tests = [pl.col(c).cast(pl.String).is_in(numbers) for c in ("run_id", "number")]
        if not all(number.isdecimal() for number in numbers):
            tests += [run_label().is_in(values), text.str.to_lowercase().str.contains_any(folded)]
    runs = next(
        (r for test in tests if (r := tables.runs.filter(test)).height), tables.runs.clear()
    )
    pulls = tables.pulls.filter(
        tests[0] if keyword == "repo" else pl.col("number").is_in(runs["pull"].implode())
    )
    if runs.is_empty() and pulls.is_empty():
        loaded = tables.runs.select(run_label())["run"]
        raise _nothing(keyword, values, loaded)
    return of_runs(tables, runs).having(pulls=pulls)


def of_runs(tables: Tables, runs: pl.DataFrame) -> Tables:
    """These runs, with their projects' wheels; or with all wheels, if their project is unknown."""
    pulls = tables.pulls.filter(pl.col("number").is_in(runs["pull"].implode()))
    others = tables.runs["project"].drop_nulls().unique().implode()
    own = pl.col("project").is_in(runs["project"].drop_nulls().implode())
    if runs["project"].null_count():
        own |= ~pl.col("project").is_in(others)
    plans = tables.plans.join(runs, on="run_key", how="semi", maintain_order="left")
    declared = tables.declared.join(plans, on="declared_key", how="semi", maintain_order="left")
    wheels, sdists = tables.wheels.filter(own), tables.sdists.filter(own)
    return _tidy(
        tables.having(runs=runs, pulls=pulls, declared=declared, wheels=wheels, sdists=sdists)
    )


def _project(tables: Tables, values: list[str]) -> Tables:
    def normal(name: pl.Expr) -> pl.Expr:
        return name.str.to_lowercase().str.replace_all(r"[-_.]+", "-")

    names = pl.DataFrame({"name": values}).select(normal(pl.col("name")))["name"].implode()
    own = pl.col("project").is_in(names)
    by_repo = normal(pl.col("repo").str.split("/").list.last()).is_in(names)
    runs, wheels = tables.runs.filter(own | by_repo), tables.wheels.filter(own)
    if runs.is_empty() and wheels.is_empty():
        loaded = pl.concat([tables.wheels["project"], tables.runs["project"]])
        raise _nothing("project", values, loaded)
    return _tidy(
        of_runs(tables, runs).having(
            wheels=wheels,
            sdists=tables.sdists.filter(own),
            inspected=tables.inspected,
            members=tables.members,
            gpu_code=tables.gpu_code,
            notes=tables.notes,
        )
    )


def _version(tables: Tables, values: list[str]) -> Tables:
    """The version "2" stands for every 2.x, unless a release is called just that."""
    exact = pl.col("version").is_in(values)
    series = pl.any_horizontal(pl.col("version").str.starts_with(f"{v}.") for v in values)
    wanted = exact if tables.wheels.filter(exact).height else series
    wheels = tables.wheels.filter(wanted)
    if wheels.is_empty():
        raise _nothing("version", values, tables.wheels["version"])
    return _tidy(tables.having(wheels=wheels, sdists=tables.sdists.filter(wanted)))


def _nothing(keyword: str, values: list[str], loaded: pl.Series) -> CiwheelsError:
    choices = sorted(loaded.drop_nulls().unique(), key=words.natural, reverse=keyword == "version")
    hint = f"Loaded: {words.listing(choices, 8)}." if choices else "None is loaded."
    return CiwheelsError(f"No {keyword} matches {words.listing(map(repr, values))}. {hint}")


def _tidy(tables: Tables) -> Tables:
    """Drop the rows whose run, job, project or wheel is gone."""

    def kept(frame: pl.DataFrame, key: str, owner: pl.DataFrame) -> pl.DataFrame:
        if key not in frame.columns or frame.is_empty():
            return frame
        return frame.filter(pl.col(key).is_in(owner[key].implode()) | pl.col(key).is_null())

    jobs = kept(tables.jobs, "run_key", tables.runs)
    changed = {
        name: kept(kept(getattr(tables, name), "run_key", tables.runs), "job_key", jobs)
        for name in ("steps", "matrices", "annotations", "artifacts", "findings", "built", "tools")
    }
    for name in ("inspected", "members", "gpu_code"):
        changed[name] = kept(getattr(tables, name), "sha256", tables.wheels)
    return tables.having(
        jobs=jobs,
        causes=kept(tables.causes, "run_key", tables.runs),
        notes=kept(kept(tables.notes, "run_key", tables.runs), "project", tables.wheels),
        plans=kept(kept(tables.plans, "run_key", tables.runs), "declared_key", tables.declared),
        **changed,
    )


def in_focus(tables: Tables) -> pl.DataFrame:
    """The runs that the user asks about, without those loaded only to compare them with."""
    runs = tables.runs
    if runs.height < 2:
        return runs
    heads = runs.filter(pl.col("pull").is_in(tables.pulls["number"].implode()))
    base = pl.col("pull").is_null() & pl.col("branch").is_in(heads["base_branch"].implode())
    baseline = pl.col("origin") == "log"
    if runs.filter(baseline).height:
        unpassed = tables.jobs.filter(pl.col("state") != "passed")["run_key"]
        baseline &= ~pl.col("run_key").is_in(unpassed.implode())
    focus = runs.filter(~(base | baseline).fill_null(False))
    return focus if focus.height else runs


def subjects(tables: Tables) -> dict[str, Subject]:
    """What can be looked at alone, by its label: each run, pull request and project."""
    runs = tables.runs.reverse().select(run_label(), "run_key")
    twin = pl.col("run").is_duplicated()
    nth = pl.int_range(1, pl.len() + 1).over("run")
    runs = runs.with_columns(
        run=pl.when(twin).then(pl.format("{} ({})", "run", nth)).otherwise("run")
    )
    pulls = tables.pulls.drop_nulls("number").select("repo", "number").rows()
    return {
        **{label: ("run", key) for label, key in runs.rows()},
        **{f"{repo or 'Pull request '}#{number}": ("pull", number) for repo, number in pulls},
        **{
            f"{name} (wheels)": ("project", name)
            for name in sorted(tables.wheels["project"].unique())
        },
    }


def of_subject(tables: Tables, kind: str, key: int | str) -> Tables:
    if kind == "run":
        return of_runs(tables, tables.runs.filter(run_key=key))
    if kind == "pull":
        return of_runs(tables, tables.runs.filter(pull=key)).having(
            pulls=tables.pulls.filter(number=key)
        )
    wheels, sdists = tables.wheels.filter(project=key), tables.sdists.filter(project=key)
    return _tidy(tables.having(runs=[], pulls=[], declared=[], wheels=wheels, sdists=sdists))
