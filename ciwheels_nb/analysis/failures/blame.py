"""Trace each cancelled job to the cause that took it down."""

import re
from functools import lru_cache
from typing import Any

import polars as pl

from ...domain.schema import KEY
from ..naming import is_cell

Job = dict[str, Any]
_ID_LENGTH = 25  # GitHub cuts a configuration's id here, and may overwrite its end with a counter


def trace(fallen: pl.DataFrame, notices: pl.DataFrame) -> pl.DataFrame:
    """Give the cancelled jobs their `role`, `cause_key` and `link`."""
    fallen = fallen.with_columns(
        blamed=pl.when(pl.col("role") == "fail-fast").then(
            pl.col("notice_text").str.extract('"(.+)"')
        ),
        # The jobs of one matrix share their caller and their first word.
        matrix=pl.coalesce("job_id", pl.col("job").str.extract(r"^((?:.* / )?[^\pL]*\pL*)")),
        cell=is_cell(fallen),
    )
    groups = ["run_key", "matrix", "blamed", "cell"]
    suspects = fallen.filter(pl.col("role").fill_null("fail-fast").is_in(["broke", "fail-fast"]))
    by_run = suspects.select(
        *groups, "job", "job_id", "config_id", "role", "cause_key"
    ).rows_by_key("run_key", named=True)
    found = pl.DataFrame(
        [
            (*group, *_culprit(by_run[group[0]], *group[1:]))
            for group in suspects.filter(pl.col("state") == "cancelled")
            .select(groups)
            .unique()
            .rows()
        ],
        schema={**fallen.select(groups).schema, "culprit": KEY, "link": pl.String},
        orient="row",
    )
    # A job can miss the notice that the rest of its run got.
    of_run = (
        notices.filter(pl.col("role") != "fail-fast")
        .group_by("run_key")
        .agg(of_run=pl.col("role").min())
    )
    role, culprit = pl.col("role"), pl.col("culprit")
    cascade = (role == "fail-fast").any().over("run_key", "matrix") | pl.col("of_run").is_null()
    victim = role.eq_missing("fail-fast") | (role.is_null() & culprit.is_not_null() & cascade)
    return (
        fallen.join(found, on=groups, how="left", nulls_equal=True, maintain_order="left")
        .join(of_run, on="run_key", how="left", maintain_order="left")
        .with_columns(
            role=pl.when(victim)
            .then(pl.lit("fail-fast"))
            .otherwise(pl.coalesce(role, "of_run", pl.lit("cancelled"))),
            cause_key=pl.when(victim).then(culprit).otherwise("cause_key"),
            link=pl.when(victim).then("link"),
        )
    )


def _culprit(
    jobs: list[Job], matrix: str, blamed: str | None, cell: bool
) -> tuple[int | None, str | None]:
    """The cause, where only one fits, and how the victim is tied to it."""
    broke = [job for job in jobs if job["role"] == "broke"]
    near = [job for job in broke if job["matrix"] == matrix]
    if blamed is None:
        # Names that begin with an axis value hide which matrix they belong to.
        return _only(near or [job for job in broke if cell and job["cell"]], "inferred")
    fits = [_fit(blamed, job) for job in broke]
    best = max(fits, default=0)
    if any(_fit(blamed, job) > best for job in jobs if job["role"] != "broke"):
        return _only(near or [job for job, fit in zip(broke, fits, strict=True) if fit], "chained")
    named = [job for job, fit in zip(broke, fits, strict=True) if fit and fit == best]
    return _only([job for job in named if job in near] or named or near, "named")


def _only(jobs: list[Job], link: str) -> tuple[int | None, str | None]:
    causes = {job["cause_key"] for job in jobs}
    return (causes.pop(), link) if len(causes) == 1 else (None, None)


def _fit(blamed: str, job: Job) -> float:
    """How well a job fits the id in a notice. Only a workflow file makes that certain."""
    if job["config_id"] is None:
        return _overlap(blamed, job["job"])
    job_id, _, config_id = blamed.rpartition(".")
    return 2.0 + (job_id == job["job_id"]) if config_id == job["config_id"] else 0.0


@lru_cache(maxsize=1 << 16)
def _overlap(blamed: str, name: str) -> float:
    """The id is made of matrix values, which the name may leave out, rename or reorder."""
    config_id = blamed.rpartition(".")[2]
    cut = len(config_id) == _ID_LENGTH
    wanted = _tokens(re.sub(r"_\d+$", "", config_id) if cut else config_id)
    have = _tokens(name)
    hits = [token in have for token in wanted]
    if cut and wanted:
        hits[-1] = any(token.startswith(wanted[-1]) for token in have)
    return sum(hits) / max(len(hits), 1)


def _tokens(text: str) -> list[str]:
    # "py3.13" and "_3_13" share their digits, while AVX is not AVX2.
    return re.findall(
        r"[a-z0-9]+", re.sub(r"(?<![a-z])(py|python|cuda)(?=\d)", "", text.casefold())
    )
