"""Trace each cancelled job to the cause that took it down."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import polars as pl

from ..naming import is_cell

Job = dict[str, Any]
# A set of one run's jobs, with a bit for each. A run can blame thousands of jobs by as many
# different ids, and comparing each id with each name would take seconds.
Jobs = int

_ID_LENGTH = 25  # GitHub cuts a configuration's id here, and may overwrite its end with a counter


def trace(fallen: pl.DataFrame, notices: pl.DataFrame) -> Iterator[Job]:
    """The `role`, `cause_key` and `link` of each job that fail-fast cancelled, or nothing did."""
    role = pl.col("role")
    suspects = fallen.filter(role.is_null() | role.is_in(["broke", "fail-fast"])).select(
        *("run_key", "job_key", "job", "job_id", "config_id", "role", "cause_key"),
        blamed=pl.when(role == "fail-fast").then(pl.col("notice_text").str.extract('"(.+)"')),
        # The jobs of one matrix share their caller and their first word.
        matrix=pl.coalesce("job_id", pl.col("job").str.extract(r"^((?:.* / )?[^\pL]*\pL*)")),
        cell=is_cell(fallen),
    )
    # A job can miss the notice that the rest of its run got.
    stopped = dict(notices.filter(role != "fail-fast").group_by("run_key").agg(role.min()).rows())
    for run_key, jobs in suspects.rows_by_key("run_key", named=True).items():
        run = _Run(jobs)
        for job in (job for job in jobs if job["role"] != "broke"):
            traced = run.culprit(job)
            cascade = run.having["role", "fail-fast"] & run.having["matrix", job["matrix"]]
            if job["role"] or (traced and (cascade or run_key not in stopped)):
                yield job | traced | {"role": "fail-fast"}
            else:
                yield job | {"role": stopped.get(run_key, "cancelled")}


class _Run:
    """The fallen jobs of one run, by the values of their columns and the words of their names."""

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        self.having: defaultdict[tuple[str, object], Jobs] = defaultdict(int)
        self.named: defaultdict[str, Jobs] = defaultdict(int)
        for place, job in enumerate(jobs):
            for column in ("role", "matrix", "cell", "job_id", "config_id", "cause_key"):
                self.having[column, job[column]] |= 1 << place
            for word in () if job["config_id"] else _words(job["job"]):
                self.named[word] |= 1 << place

    def culprit(self, victim: Job) -> Job:
        """The `cause_key`, where only one cause fits, and the victim's `link` to it."""
        broke = self.having["role", "broke"]
        near = broke & self.having["matrix", victim["matrix"]]
        if victim["blamed"] is None:
            # Names that begin with an axis value hide which matrix they belong to.
            cells = self.having["cell", True] if victim["cell"] else 0
            return self._cause(near or broke & cells, "inferred")
        fits = self._fits(victim["blamed"])
        best = next(filter(None, fits), 0)
        if best and not best & broke:
            return self._cause(near or broke & (fits[1] | fits[-1]), "chained")
        return self._cause(best & near or best & broke or near, "named")

    def _fits(self, blamed: str) -> list[Jobs]:
        """The jobs that fit the id in a notice, from the best fit to the loosest.

        Only a workflow file makes a fit certain. Without it, the more of the id's words a name has
        the better: the id is made of matrix values, which a name may leave out or reorder.
        """
        job_id, _, config_id = blamed.rpartition(".")
        cut = len(config_id) == _ID_LENGTH
        words = _words(re.sub(r"_\d+$", "", config_id) if cut else config_id)
        matches = [self.named.get(word, 0) for word in words]
        for whole, jobs in self.named.items() if cut and words else ():
            if whole.startswith(words[-1]):
                matches[-1] |= jobs
        # The jobs that have at least none, one, two... of the words. -1 has every bit set.
        at_least = [-1] + [0] * max(len(words), 1)
        for jobs in matches:
            for count in range(len(words), 0, -1):
                at_least[count] |= at_least[count - 1] & jobs
        declared = self.having["config_id", config_id]
        return [declared & self.having["job_id", job_id], declared, *reversed(at_least[1:])]

    def _cause(self, jobs: Jobs, link: str) -> Job:
        cause = self.jobs[jobs.bit_length() - 1]["cause_key"]
        one_cause = jobs and not jobs & ~self.having["cause_key", cause]
        return {"cause_key": cause, "link": link} if one_cause else {}


@lru_cache(maxsize=1 << 12)
def _words(text: str) -> list[str]:
    # "py3.13" and "_3_13" share their digits, while AVX is not AVX2.
    digits_alone = re.sub(r"(?<![a-z])(py|python|cuda)(?=\d)", "", text.casefold())
    return re.findall(r"[a-z0-9]+", digits_alone)
