"""What coverage is asked of: runs, workflows and releases."""

import re
from datetime import datetime, timedelta

import polars as pl

from ...domain import words
from ...domain.errors import CiwheelsError
from ...domain.schema import AXES, KEY, Schema
from ...domain.tables import Tables
from ...domain.wheels import latest, of_version, ordered, parse_version
from .. import select

SUBJECTS: Schema = {
    "subject": KEY,  # a run's is its run_key
    "name": pl.String,
    "kind": pl.String,  # run, workflow or release
    "complete": pl.Boolean,  # every job that it has is listed
    "project": pl.String,
    "version": pl.String,
}
_VERSION = re.compile(r"(?<![\w.])v?(\d+(?:\.\d+)+(?:(?:a|b|rc|\.post|\.dev)\d+)*)")
# "Add Python 3.12" and "Bump numpy from 2.0.2 to 2.1.0" name no release.
_RELEASE_TITLE = r"(?i)^(\S+ )?v?\d+(\.\w+)+$|\b(release|rel|version|prepare|publish|bump to)\b"
_WORKFLOW = ["repo", "sha", "workflow_file", "workflow", "digest"]
_UPLOAD = timedelta(days=1)  # how long after a run starts its wheels may reach the index


def builders(tables: Tables) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The runs and the workflows of no run, and the `declared_key`s of each."""
    planned = tables.declared.join(tables.plans, on="declared_key", how="semi")
    file = pl.coalesce("workflow_file", "workflow", pl.lit("Workflow"))
    alone = tables.declared.join(planned, on=_WORKFLOW, how="anti", nulls_equal=True).select(
        "declared_key",
        subject=(pl.struct(_WORKFLOW).rank("dense") + next_key(tables.runs["run_key"])).cast(KEY),
        name=pl.concat_str("repo", file, separator=" ", ignore_nulls=True),
    )
    workflows = alone.drop("declared_key").unique().sort("subject")
    workflows = workflows.with_columns(kind=pl.lit("workflow"), complete=True)
    plans = pl.concat([tables.plans.select("declared_key", subject="run_key"), alone.drop("name")])
    subjects = [pl.DataFrame(schema=SUBJECTS), _last_attempts(tables), workflows]
    return pl.concat(subjects, how="diagonal"), plans


def twins(tables: Tables, builders: pl.DataFrame, plans: pl.DataFrame) -> pl.DataFrame:
    """For each subject, the first whose cells must be the same: most green runs are alike."""
    names = tables.jobs.select("job_key", "run_key", "job")
    said = [
        tables.jobs.select("run_key", "job", "state", "inferred", "declared_key", *AXES),
        tables.artifacts.select("run_key", "artifact", pl.col("job_key").is_null(), *AXES),
        tables.built.join(names, on="job_key").select("run_key", "job", "state", "identifier"),
        tables.matrices,
        plans.select("declared_key", run_key="subject"),
        builders.select("kind", "complete", run_key="subject"),
    ]
    hashed = (
        rows.lazy().select("run_key", hash=pl.struct(pl.exclude("run_key")).hash()) for rows in said
    )
    marks = pl.concat(hashed).group_by(subject="run_key").agg(pl.col("hash").sum()).collect()
    marked = builders.join(marks, on="subject", maintain_order="left")
    return marked.select("subject", twin=pl.col("subject").first().over("hash"))


def next_key(keys: pl.Series) -> int:
    return int(max(keys, default=-1)) + 1


def _last_attempts(tables: Tables) -> pl.DataFrame:
    """The newest run of each workflow first."""
    numbered = pl.format("{} {}", pl.coalesce("workflow", "workflow_file"), "number")
    identity = pl.coalesce(pl.format("id {}", "run_id"), numbered, pl.format("key {}", "run_key"))
    ended = pl.col("partial").ne_missing(True) & pl.col("state").ne_missing("running")
    newest = [-pl.col(name) for name in ("number", "run_id", "attempt")]
    # Beside a run, a passed log is there to compare with. Among logs, it is coverage.
    runs = tables.runs if tables.runs["origin"].eq_missing("log").all() else select.in_focus(tables)
    return (
        runs.with_columns(identity=identity, name=select.run_label(), kind=pl.lit("run"))
        .filter(
            pl.col("attempt").fill_null(1).rank("ordinal", descending=True).over("repo", "identity")
            == 1
        )
        .sort("repo", "workflow", *newest, "name", "run_key", nulls_last=True)
        .select(
            "project",
            "name",
            "kind",
            subject="run_key",
            complete=pl.col("all_jobs").fill_null(False) & ended,
        )
    )


def named_release(tables: Tables, run_key: int) -> str | None:
    """The loaded release that a run's tag, files or title name."""
    run = tables.runs.filter(pl.col("pull").is_null(), run_key=run_key)
    jobs = tables.jobs.join(run, on="run_key", how="semi")
    files = tables.built.join(jobs, on="job_key", how="semi")["filename"].sort()
    titles = run.filter(pl.col("title").str.contains(_RELEASE_TITLE))["title"]
    # Until the next bump, every run's wheels bear the version that is already out.
    unreleased = tables.wheels
    if started := _started(tables, run_key):
        unreleased = unreleased.filter((pl.col("uploaded_at") >= started).fill_null(True))
    tagged = _named(run["branch"], tables.wheels)
    return tagged or _named(pl.concat([files, titles]), unreleased)


def _named(texts: pl.Series, wheels: pl.DataFrame) -> str | None:
    loaded = {parse_version(version): version for version in ordered(wheels["version"])}
    named = (parse_version(v) for text in texts.drop_nulls() for v in _VERSION.findall(text))
    return next((loaded[number] for number in named if number and number in loaded), None)


def release_after(tables: Tables, run_key: int) -> str | None:
    """The release that went out within a day of a run's start, and so is probably its work."""
    started = _started(tables, run_key)
    if started is None or _is_pull(tables, run_key):
        return None
    soon = pl.col("uploaded_at").is_between(started, started + _UPLOAD)
    return latest(tables.wheels.filter(soon))


def may_have_built(tables: Tables, run_key: int, version: str) -> bool:
    """Whether nothing in a run's name, date or event says that it was for something else."""
    if made := named_release(tables, run_key) or release_after(tables, run_key):
        return parse_version(made) == parse_version(version)
    dated = of_version(tables.wheels, version)["uploaded_at"].count() and _started(tables, run_key)
    return not (dated or _is_pull(tables, run_key))


def _started(tables: Tables, run_key: int) -> datetime | None:
    return next(iter(tables.runs.filter(run_key=run_key)["created_at"]), None)


def _is_pull(tables: Tables, run_key: int) -> bool:
    return tables.runs.filter(run_key=run_key)["pull"].count() > 0


def versions(tables: Tables, wanted: str | None) -> dict[str, str]:
    """The release to show of each project. A version that is asked for must be in one of them."""
    columns = ["project", "version", "host", "yanked"]
    files = pl.concat([tables.wheels.select(columns), tables.sdists.select(columns)])
    chosen = of_version(files, wanted) if wanted else files
    if wanted and chosen.is_empty():
        loaded = words.listing(reversed(ordered(files["version"])), 8)
        hint = f"Loaded: {loaded}." if loaded else "Load pypi:PROJECT or a folder of wheels."
        raise CiwheelsError(f"There is no release {wanted}. {hint}")
    projects = sorted(chosen["project"].drop_nulls().unique())
    return {project: v for project in projects if (v := latest(chosen, project))}
