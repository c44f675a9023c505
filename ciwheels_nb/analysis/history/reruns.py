"""The `gh` commands that re-run what a re-run can fix. They are only ever printed."""

import json
import re
import shlex
from typing import Any

import polars as pl

from ...domain.tables import Tables
from .verdicts import failing_now

RERUN_DAYS = 30  # GitHub refuses to re-run an older run


def commands(tables: Tables, runs: pl.DataFrame, failed: pl.DataFrame) -> pl.DataFrame:
    """A row for each finished run that is the last of its branch and that a re-run could help."""
    last = runs.unique("branch_key", keep="last", maintain_order=True)
    last = last.remove(state="running").drop_nulls("run_id")
    age = pl.lit(tables.sources["loaded_at"]).max() - pl.col("created_at")
    last = last.remove(age >= pl.duration(days=RERUN_DAYS))
    verdict, rerun = pl.col("verdict"), pl.col("rerun")
    # A cause that went away by itself before may do so again, unless its rule says that it cannot.
    flaked = ((verdict == "flaky") & pl.col("telling")).any().over("workflow_key", "signature")
    curable = (verdict == "flaky") | rerun.fill_null(flaked & (verdict != "broken-on-base"))
    hits = failed.remove("gate").with_columns(
        curable=curable, own_name=pl.len().over("run_key", "job") == 1
    )
    helped = (
        failing_now(hits, last)
        .sort(-pl.col("position").cast(int), "own_name", "job_key")
        .group_by("run_key", maintain_order=True)
        .agg(
            pl.first("repo", "workflow", "run_id", "label", "url"),
            pl.col("job", "github_id", "own_name").filter("curable"),
            others=(~pl.col("curable")).sum(),
        )
        .filter(pl.col("job").list.len() > 0)
    )
    command = pl.Series(map(_command, helped.to_dicts()), dtype=pl.String)
    return helped.select(
        "repo", "workflow", "run_id", "others", jobs="job", run="label", command=command
    ).remove(command="")


def _command(run: dict[str, Any]) -> str:
    """GitHub re-runs every failed job or just one, and each re-run gives all jobs new ids."""
    host = re.match(r"https?://(?!github\.com/)([\w.:-]+/)", run["url"] or "")
    repo = " --repo " + shlex.quote((host[1] if host else "") + run["repo"]) if run["repo"] else ""
    target = f"{run['run_id']}{repo}"
    if not run["others"]:
        return f"gh run rerun {target} --failed"
    lines: list[str] = []
    for job, github_id, own_name in zip(run["job"], run["github_id"], run["own_name"], strict=True):
        if github_id and not lines:
            lines.append(f"gh run rerun --job {github_id}{repo}")
        elif own_name:
            query = shlex.quote(f".jobs[] | select(.name == {json.dumps(job)}) | .databaseId")
            wait = [f"gh run watch {target}"] if lines else []
            lookup = f"gh run view {target} --json jobs --jq {query}"
            lines += [*wait, f'gh run rerun --job "$({lookup})"{repo}']
    return "\n".join(lines)
