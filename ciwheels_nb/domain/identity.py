"""Which rows of different sources are the same run or the same job."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import combinations
from typing import Any

import polars as pl

from .schema import KEY

Row = dict[str, Any]
_IDENTIFYING = ("repo", "run_id", "attempt", "number", "workflow_file")
_DESCRIBING = ("workflow", "title", "event", "branch", "pull", "sha", "seconds", "said")


def same_runs(runs: pl.DataFrame) -> tuple[dict[int, int], list[int]]:
    """Each repeated run's key mapped to its first row's, and the runs that fit several others."""
    seen: defaultdict[Hashable, list[Row]] = defaultdict(list)
    same, unsure = {}, []
    for run in runs.sort(pl.col("run_id").is_null(), maintain_order=True).to_dicts():
        handles: list[Hashable] = [run["run_id"]] if run["run_id"] else []
        if run["number"]:  # a page cuts a long title short
            handles.append((run["number"], (run["title"] or "")[:40]))
        fits = {
            other["run_key"]
            for handle in handles
            for other in seen[handle]
            if _agree(run, other, _IDENTIFYING)
        }
        if len(fits) == 1:
            same[run["run_key"]] = fits.pop()
            continue
        if fits:
            unsure.append(run["run_key"])
        for handle in handles:
            seen[handle].append(run)
    return same, unsure


def alike_runs(
    runs: pl.DataFrame, jobs: pl.DataFrame, annotations: pl.DataFrame, artifacts: pl.DataFrame
) -> dict[int, int]:
    """The same for runs that no id or number ties, as a page's and `gh run view`'s.

    They are one run if the same jobs fell, and nothing else that they both tell differs.
    """
    runs = runs.filter(pl.col("origin") != "log")  # their jobs find homes one by one
    if not any(runs.select("run_id", "number").null_count().row(0)):
        return {}
    fell = pl.col("state").is_in(["failed", "cancelled"])
    described = (
        runs.join(_listed(jobs.filter(fell), "job", "fallen"), on="run_key", how="left")
        .join(_listed(jobs, "job", "lineup"), on="run_key", how="left")
        .join(_listed(artifacts, "artifact", "made"), on="run_key", how="left")
        .join(
            _listed(annotations.filter(level="error"), "signature", "said"),
            on="run_key",
            how="left",
        )
        .with_columns(pl.col("title").str.head(40), pl.col("sha").str.head(7))
        .sort("run_key")
    )
    # Green runs are all alike, so they match only where neither has an id or a number.
    nameless = pl.col("run_id").is_null() & pl.col("number").is_null()
    green = pl.when(nameless).then(pl.concat_str("lineup", "made", ignore_nulls=True))
    same: dict[int, int] = {}
    for (likeness,), group in described.group_by(pl.coalesce("fallen", green)):
        rows = group.to_dicts()
        pairs = combinations(rows, 2)
        if likeness and all(_agree(a, b, (*_IDENTIFYING, *_DESCRIBING)) for a, b in pairs):
            same |= {row["run_key"]: rows[0]["run_key"] for row in rows[1:]}
    return same


def _listed(frame: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    return frame.group_by("run_key").agg(pl.col(column).unique().sort().str.join("\n").alias(name))


def _agree(one: Row, other: Row, facts: Iterable[str]) -> bool:
    """Two rows of one source are never the same run."""
    return one["part"] != other["part"] and all(
        None in (one[fact], other[fact]) or one[fact] == other[fact] for fact in facts
    )


def repeated_logs(logs: pl.DataFrame, findings: pl.DataFrame) -> Iterator[int]:
    """The keys of the logs that another holds, as an archive holds what `--log-failed` prints."""
    said = findings.filter(rank=1).select("job_key", "text")
    name = pl.col("job").str.replace_all(r"[\W_]", "")
    for _, group in logs.join(said, on="job_key", how="left").group_by(name, "state", "text"):
        longer, *others = group.sort("started_at", -pl.col("seconds"), "log", "job_key").to_dicts()
        for log in others:
            if log["run_key"] != longer["run_key"] and _holds(longer, log):
                yield log["job_key"]
            else:
                longer = log


def _holds(longer: Row, log: Row) -> bool:
    if None in (log["seconds"], longer["seconds"], log["started_at"], longer["started_at"]):
        return bool(log["log"] == longer["log"])
    late = (log["started_at"] - longer["started_at"]).total_seconds()
    if log["runner"]:  # only a log's first lines name its runner, so it is no excerpt
        return bool(late == 0)
    return bool(late <= longer["seconds"] - log["seconds"] + 1)


def homes_of_logs(logs: pl.DataFrame, jobs: pl.DataFrame, pages: Collection[str]) -> dict[int, Row]:
    """The one job, among `jobs`, that each job known only from its log belongs to.

    `pages` names the pasted pages. A job's page holds its log, and states how it ended.
    """
    known: defaultdict[Hashable, list[Row]] = defaultdict(list)
    distinct = jobs.filter(pl.col("job_key") == same_jobs(jobs))
    columns = ("run_key", "job_key", "job", "state", "inferred", "github_id")
    for job in distinct.select(columns).to_dicts():
        name = job["job"]
        # An archive's file names lose punctuation and are cut; old runners omit the caller.
        spellings = {_slug(name), _slug(name[:90]), _slug(name.rpartition(" / ")[2])}
        for handle in (job["github_id"], ("exact", name), *spellings):
            known[handle].append(job)
    homes = {}
    for log in logs.to_dicts():
        if log["github_id"] and known[log["github_id"]]:
            fits = known[log["github_id"]]
        else:
            named = known["exact", log["job"]] or known[_slug(log["job"])]
            guessed = log["inferred"] and log["log"] in pages
            fits = [job for job in named if guessed or _could_be(log, job)]
        if len(fits) == 1:
            homes[log["job_key"]] = fits[0]
    # Two logs that differ are of two runs or attempts, and nothing says which is this one's.
    claims = Counter(home["job_key"] for home in homes.values())
    return {key: home for key, home in homes.items() if claims[home["job_key"]] == 1}


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _could_be(log: Row, job: Row) -> bool:
    """A passed log beside a failed job of its name is an earlier run, loaded for comparison."""
    if log["github_id"] and job["github_id"]:
        return False
    states = {log["state"], job["state"]}
    return job["inferred"] or not ("passed" in states and states & {"failed", "cancelled"})


def same_jobs(jobs: pl.DataFrame) -> pl.Series:
    """The key that each row ends up under: by its id, or its name and which of that name it is."""
    key, id_ = pl.col("job_key"), pl.col("github_id")
    by_id = pl.when(id_.is_null()).then(key).otherwise(key.first().over("run_key", id_))
    name = ["run_key", "job", "nth"]
    with_id = key.filter(id_.is_not_null()).first().over(name)
    return (
        jobs.with_columns(by_id, nth=pl.int_range(pl.len()).over("part", "run_key", "job"))
        .select(
            pl.when(id_.is_null()).then(pl.coalesce(with_id, key.first().over(name))).otherwise(key)
        )
        .to_series()
        .cast(KEY)
    )
