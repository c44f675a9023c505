"""Whether each failed job is new, flaky or broken on its base, and the evidence for that."""

from collections.abc import Iterator

import polars as pl

from ...domain import rules
from ...domain.tables import Tables
from . import lineage
from .lineage import place

VERDICTS = ["new", "unknown", "broken-on-base", "flaky"]  # the most pressing first
_RUN = [
    *("run_key", "order", "run", "flow", "line", "commit", "setting", "base", "assumed", "label"),
    *("repo", "workflow", "run_id", "attempt", "number", "url", "created_at", "sha"),
    *("proposed", "pull", "fork", "branch", "base_branch", "base_sha", "stand_in", "called_off"),
]
_CAUSE = ["cause_key", "category", "cause", "signature", "rerun", "telling", "sharp", "log"]
_COMPLAINT = (
    r"(?i)error|fail|fatal|exception|abort|invalid|missing|unable|denied|n't\b|\b(no|not|cannot)\b"
)


def settle(tables: Tables) -> Tables:
    """Keep each verdict on its job, so that it outlasts a selection that drops the base's run."""
    jobs = tables.jobs.with_columns(verdict=None, verdict_evidence=None)
    judged = judge(tables.having(jobs=jobs), lineage.attempts(tables))
    found = judged.select("job_key", "verdict", verdict_evidence="evidence")
    # A verdict that was reached beside runs that are no longer loaded still holds.
    known = tables.jobs.filter(pl.col("verdict") != "unknown")
    found = found.join(known, on="job_key", how="anti").vstack(
        found.filter(pl.col("verdict") != "unknown")
    )
    return tables.having(jobs=tables.jobs.update(found.unique("job_key"), on="job_key"))


def judge(tables: Tables, attempts: pl.DataFrame) -> pl.DataFrame:
    """A row for each failed job of each attempt, with its `verdict` and `evidence`."""
    failed = _with_original_causes(_failures(tables, attempts))
    if not failed["settled"].has_nulls():
        return failed.with_columns(verdict="settled", evidence="verdict_evidence")
    results = _results(tables.jobs, attempts, failed)
    failed = _with_passes(failed, results)
    failed = _with_base(failed, results, attempts)
    return _gates(failed.with_columns(_ruling()).unnest("ruling")).sort("order", "job_key")


def urgency() -> pl.Expr:
    """A verdict's place in `VERDICTS`."""
    return pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)), return_dtype=pl.Int8)


def _causes(tables: Tables) -> pl.DataFrame:
    """A `telling` cause says more than an exit code, and a `sharp` one could be no other fault."""
    rule, category = pl.col("rule").fill_null(""), pl.col("category")
    loose = (category == "other") | rule.is_in([r.id for r in rules.builtin() if r.vague])
    # Where no rule knows any line of a log, its cause is merely the last thing that it printed.
    guessed = (rule == "") & pl.col("evidence").is_in(tables.findings["text"].unique().implode())
    bare = (
        (category == "unknown")
        | (guessed & ~pl.col("evidence").str.contains(_COMPLAINT))
        | rule.is_in([r.id for r in rules.builtin() if r.role == "exit"])
        | (loose & pl.col("evidence").str.contains(r"(?i)exit(ed with)? (code|status)"))
    )
    return tables.causes.select(
        "cause_key", "category", "signature", "rerun", cause="evidence", telling=~bare, sharp=~loose
    )


def _failures(tables: Tables, attempts: pl.DataFrame) -> pl.DataFrame:
    return (
        tables.jobs.select(
            *("run_key", "job_key", "job", "state", "role", "github_id", "copied", "cause_key"),
            *("log", "verdict_evidence", pl.col("verdict").alias("settled")),
        )
        .filter(pl.col("state") == "failed")
        .join(_causes(tables), on="cause_key", how="left")
        .join(attempts.select(_RUN), on="run_key")
        .with_columns(
            pl.col("telling", "copied").fill_null(False), gate=pl.col("role").eq_missing("gate")
        )
        # A gate that failed only because its run was called off says nothing about the branch.
        .with_columns(moot=pl.col("gate").all().over("run_key") & pl.col("called_off"))
        .sort("order", "job_key")
        .with_columns(log=pl.col("log").is_not_null())
    )


def _with_original_causes(failed: pl.DataFrame) -> pl.DataFrame:
    """A failure that a re-run carried over has no log of its own."""
    rows = failed.with_row_index()
    again = rows.filter(pl.col("run").is_in(pl.col("run").filter("copied").implode()))
    again = again.with_columns(nth=pl.int_range(pl.len()).over("run_key", "job"))
    own = pl.when(~pl.col("copied") | pl.col("telling")).then("index")
    source = again.select(own.forward_fill().over("run", "job", "nth").fill_null(pl.col("index")))
    originals = rows["index"].scatter(again["index"], source.to_series())
    return failed.with_columns(pl.col(_CAUSE).gather(originals))


def _results(jobs: pl.DataFrame, attempts: pl.DataFrame, failed: pl.DataFrame) -> pl.DataFrame:
    """How each name fared in the attempts that bear on a failure. Namesakes must all pass."""
    related = attempts.filter(
        pl.col("commit").is_in(failed["commit"].implode())
        | pl.col("run").is_in(failed["base"].implode())
    )
    states = pl.Enum(["failed", "cancelled", "running", "unknown", "passed", "skipped"])
    listed = (
        jobs.lazy()
        .select("run_key", "job", "state", "inferred")
        .filter(
            pl.col("run_key").is_in(related["run_key"].implode()),
            pl.col("job").is_in(failed["job"].unique().implode()),
        )
        .group_by("run_key", "job")
        .agg(pl.col("state").cast(states).min(), pl.col("inferred").any())
        .collect()
    )
    implied = (
        _vouched(jobs, related, failed)
        .join(listed, on=["run_key", "job"], how="anti")
        .with_columns(state=pl.lit("passed", states), inferred=True)
    )
    where = related.select("run_key", "order", "run", "commit", "setting", "label")
    return pl.concat([listed, implied]).join(where, on="run_key").sort("order")


def _vouched(jobs: pl.DataFrame, related: pl.DataFrame, failed: pl.DataFrame) -> pl.DataFrame:
    """A list of runs or a page leaves jobs out, but a run that passed vouches for them."""
    whole = pl.col("all_jobs") & pl.col("run_key").is_in(jobs["run_key"].unique().implode())
    green = related.filter(pl.col("state") == "passed", ~whole.fill_null(False))
    twins = green.unique("setting", keep="last").select("run_key", "commit")
    bases = green.select("run_key", base="run")
    return pl.concat(
        failed.select("job", key).unique().join(runs, on=key).select("run_key", "job")
        for key, runs in (("commit", twins), ("base", bases))
    ).unique()


def _with_passes(failed: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Add the job's last pass on the same commit: under the same trigger, and under any."""
    passes = results.filter(pl.col("state") == "passed").with_columns(
        name=pl.when("inferred").then(pl.format("{} (inferred)", "label")).otherwise("label")
    )
    for key, name in (("setting", "twin"), ("commit", "cousin")):
        last = passes.unique([key, "job"], keep="last")
        named = last.select(key, "job", **{name: "name", f"{name}_order": "order"})
        failed = failed.join(named, on=[key, "job"], how="left")
    since = failed.filter(pl.col("order") > pl.col("twin_order"), ~pl.col("copied"))
    repeats = since.group_by("setting", "job").agg(repeats=pl.col("order").n_unique())
    return failed.join(repeats, on=["setting", "job"], how="left")


def _with_base(failed: pl.DataFrame, results: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    """Add how the job ended on the base, after any re-runs, and whether its cause was there."""
    final = (
        results.sort(pl.col("state").is_in(["passed", "failed"]), "order")
        .unique(["run", "job"], keep="last")
        .select("run_key", "job", base="run", there="state", there_inferred="inferred")
    )
    broke = failed.join(final, on=["run_key", "job"], how="semi")
    known = broke.filter("telling").select("job", "signature", base="run").unique()
    theirs = broke.group_by("job", base="run").agg(
        there_telling=pl.col("telling").all(), there_log=pl.col("log").all()
    )
    anywhere = known.select("base", "signature", any_job=True).unique()
    parts = ["label", pl.format("on {}", place()), pl.format("at {}", pl.col("sha").str.head(7))]
    names = attempts.filter("latest", pl.col("run").is_in(failed["base"].implode())).select(
        base="run", base_name=pl.concat_str(parts, separator=" ", ignore_nulls=True)
    )
    return (
        failed.join(final.drop("run_key"), on=["base", "job"], how="left")
        .join(theirs, on=["base", "job"], how="left")
        .join(known.with_columns(same_job=True), on=["base", "job", "signature"], how="left")
        .join(anywhere, on=["base", "signature"], how="left")
        .join(names, on="base", how="left")
    )


def _ruling() -> pl.Expr:
    """The first case that holds decides."""
    cases = [(holds, pl.lit(verdict), text) for holds, verdict, text in _cases()]
    return pl.struct(
        verdict=pl.coalesce(pl.when(holds).then(verdict) for holds, verdict, _ in cases),
        evidence=pl.coalesce(pl.when(holds).then(text) for holds, _, text in cases),
    ).alias("ruling")


def _cases() -> Iterator[tuple[pl.Expr, str, pl.Expr]]:
    twin, there, telling = pl.col("twin").is_not_null(), pl.col("there"), pl.col("telling")
    same_commit = "Passed on the same commit in {}."
    yield pl.col("twin_order") > pl.col("order"), "flaky", pl.format(same_commit, "twin")

    # What passed and now fails for good has met a change outside the repository.
    lasting = (~pl.col("rerun")).fill_null(pl.col("repeats") > 1)
    yield twin & ~lasting, "flaky", pl.format("Passed on the same commit earlier, in {}.", "twin")

    # Another trigger may build a merge, or take other steps, so its pass proves less.
    cousin = pl.col("cousin").is_not_null()
    yield cousin & pl.col("rerun"), "flaky", pl.format(same_commit, "cousin")

    shared = pl.col("same_job") | (pl.col("any_job") & pl.col("sharp"))
    presumed = pl.when(pl.col("assumed") | pl.col("stand_in")).then(pl.lit("presumed "))
    base = pl.format("the {}base, {}", presumed.fill_null(""), "base_name")
    inherited = telling & shared & there.ne_missing("passed")
    yield inherited, "broken-on-base", pl.format("The same cause broke {}.", base)

    drifted = "Passed on the same commit in {}, so suspect a change outside the repository."
    yield twin, "new", pl.format(drifted, "twin")

    # The commits between a stand-in and the true base may be what broke it.
    yield pl.col("base").is_null() | pl.col("stand_in"), "unknown", _no_base()

    inferred = pl.when("there_inferred").then(pl.lit(" (inferred)")).fill_null("")
    yield there == "passed", "new", pl.format("Passed{} on {}.", inferred, base)
    yield there.is_null(), "unknown", pl.format("No job of this name is loaded for {}.", base)
    yield there != "failed", "unknown", pl.format("No result ({}) on {}.", there, base)

    vague = ~(telling & pl.col("there_telling"))
    silent = "Also failed on {}, but the logs do not both name an error. Compare them by eye."
    yield vague & pl.col("log") & pl.col("there_log"), "unknown", pl.format(silent, base)
    bare = "Also failed on {}, but an exit code cannot show the same cause. Load both logs."
    yield vague, "unknown", pl.format(bare, base)
    one_log = "Also failed on {}, but only one of the two logs is loaded. Load the other."
    yield pl.col("log") != pl.col("there_log"), "unknown", pl.format(one_log, base)
    yield pl.lit(True), "new", pl.format("Failed on {}, but for another reason.", base)


def _no_base() -> pl.Expr:
    """What to load for a run that has nothing to be compared with."""
    commit = pl.format("Its base commit, {}, has no run loaded.", pl.col("base_sha").str.head(7))
    branch = pl.format("No earlier run on {}, its base branch, is loaded.", "base_branch")
    return pl.coalesce(
        pl.when("proposed").then(
            pl.coalesce(commit, branch, pl.lit("Its base branch is not known."))
        ),
        pl.when(~pl.col("proposed")).then(pl.format("No earlier run on {} is loaded.", "branch")),
        pl.lit("Its event or branch is not known, so neither is its base."),
    )


def _gates(failed: pl.DataFrame) -> pl.DataFrame:
    """A gate only passes on the failures of others, so it takes the most pressing of theirs."""
    worst = (
        failed.filter(~pl.col("gate"))
        .group_by("run_key")
        .agg(worst=pl.col("verdict").get(urgency().arg_min()))
    )
    passed_later = pl.col("twin_order") > pl.col("order")
    # That a job is a gate is an inference, so it is excused only if it failed on the base too.
    unproven = (pl.col("worst") == "broken-on-base") & pl.col("there").ne_missing("failed")
    follows = pl.col("gate") & ~(passed_later | unproven).fill_null(False)
    return failed.join(worst, on="run_key", how="left").with_columns(
        verdict=pl.when(follows).then(pl.col("worst").fill_null("unknown")).otherwise("verdict"),
        evidence=pl.when(follows & pl.col("moot"))
        .then(pl.lit("A gate: it failed because the run was cancelled."))
        .when(follows)
        .then(pl.lit("A gate: it failed because other jobs did not pass."))
        .otherwise("evidence"),
    )
