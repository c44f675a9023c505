"""The attempts of each workflow in order, which of them built the same thing, and their bases."""

import polars as pl

from ...domain.identity import NUMBER, REPO
from ...domain.tables import Tables

RUN = "first_attempt_key"
# An attempt among the others of its workflow, which need not be named again.
SHORT_LABEL = pl.coalesce(NUMBER, "label")
_LONG_LIVED = r"^(main|master|trunk|dev|develop|stable|(release|maint\w*)[-/_].*|v?\d[\d.]*\.x)$"
_MERGE_QUEUE = r"^gh-readonly-queue/(.+)/pr-\d+-([0-9a-f]{40})$"


def is_among(column: str, rows: pl.DataFrame, theirs: str | None = None) -> pl.Expr:
    """Whether a column's value is in that column of `rows`, or in the one called `theirs`."""
    return pl.col(column).is_in(rows[theirs or column].unique().implode())


def attempts(tables: Tables) -> pl.DataFrame:
    """The rows of `runs`, oldest first within each workflow, with these columns added.

    position          its row number
    latest            it is its run's last attempt
    proposed          it is of a pull request or a merge queue; null where no source tells
    called_off        it was cancelled, or superseded by a newer run
    place             its pull request or branch, by name
    branch_key        the same for a workflow's runs on one branch or pull request
    commit_key        the same for a workflow's runs of one commit
    trigger_key       the same for those that also had one event, branch and base commit
    base_key          the `first_attempt_key` of its base
    base_is_older     its base commit has no run, so the last run on that branch is taken
    base_is_presumed  that, or no source names its base
    """
    event, branch = pl.col("event"), pl.col("branch")
    # Each workflow goes by the first of these that all its runs have.
    clocks = [pl.col("created_at").dt.epoch("s"), pl.col("number"), pl.col("run_id")]
    clock = pl.coalesce(pl.when(~c.has_nulls().over("workflow_key")).then(c) for c in clocks)
    proposed = event.str.contains("^pull_request|^merge_group$")
    fork = pl.when(pl.col("head_repo").str.to_lowercase() != REPO).then("head_repo")
    owner_and_branch = pl.coalesce(fork.str.extract("^[^/]*", 0) + ":" + branch, branch)
    # Without a branch, a run goes with its pull request. Without that or a commit, it is alone.
    alone = pl.format("run {}", RUN)
    pull = pl.when("proposed").then(pl.format("PR {}", "pull"))
    stopped = tables.jobs.select("run_key", "role").filter(
        pl.col("role").is_in(["superseded", "user-cancelled"])
    )

    def key(*columns: str | pl.Expr) -> pl.Expr:
        return pl.min("position").over("workflow_key", *columns)

    runs = (
        tables.runs.with_columns(
            clock=clock,
            proposed=pl.coalesce(proposed, pl.when(pl.col("pull").is_not_null()).then(True)),
            called_off=pl.col("state").eq_missing("cancelled") | is_among("run_key", stopped),
            forked=fork.is_not_null(),
            workflow_name=pl.coalesce("workflow", "workflow_file", pl.col("title").str.head(60)),
        )
        .sort("workflow_key", "clock", "number", "run_id", RUN, "attempt", "run_key")
        .with_row_index("position")
        .with_columns(
            latest=pl.col(RUN).is_last_distinct(),
            place=pl.coalesce(pull, owner_and_branch),
            branch_key=key("proposed", pl.coalesce(owner_and_branch, pull, alone)),
            commit_key=key(pl.coalesce("sha", alone)),
        )
        .with_columns(trigger_key=key("commit_key", "branch_key", "event", "base_sha"))
    )
    return _with_bases(runs)


def of_workflows(rows: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """The rows, in their order, led by the `repo` and the latest name of their `workflow_key`."""
    names = runs.group_by("workflow_key").agg(pl.last("repo"), workflow=pl.last("workflow_name"))
    named = names.join(rows, on="workflow_key", maintain_order="right")
    return named.select(pl.exclude("workflow_key"), "workflow_key")


def _with_bases(attempts: pl.DataFrame) -> pl.DataFrame:
    """A push's base is the run before it. A pull request's is the run of its base commit."""
    branch = pl.col("branch")
    pushes = attempts.filter("latest", ~pl.col("proposed"), ~pl.col("forked"))
    long_lived = (
        pushes.filter(
            branch.str.contains(_LONG_LIVED) | is_among("branch", attempts, "base_branch")
        )
        .select("workflow_key", only_branch="branch")
        .unique()
        .unique("workflow_key", keep="none")
    )
    queued = pl.when(event="merge_group").then(branch).str.extract_groups(_MERGE_QUEUE)
    named = pl.coalesce("base_branch", queued.struct[0])
    attempts = attempts.join(
        long_lived, "workflow_key", "left", maintain_order="left"
    ).with_columns(
        base_sha=pl.coalesce("base_sha", queued.struct[1]),
        base_branch=pl.coalesce(named, "only_branch"),
        base_is_presumed=pl.col("proposed") & named.is_null() & pl.col("base_sha").is_null(),
    )

    in_order = pushes.drop_nulls(["clock", "branch"])
    before = in_order.select(RUN, base_key=pl.col(RUN).shift().over("branch_key"))
    proposals = attempts.filter("latest", "proposed")[
        RUN, "workflow_key", "position", "base_branch", "base_sha"
    ]
    # A commit is also built for its tag, or on the branch that it came from.
    distance = (pl.col("built_at").cast(int) - pl.col("position")).abs()
    exact = (
        proposals.join(
            pushes.select("workflow_key", "branch", base_sha="sha", exact=RUN, built_at="position"),
            on=["workflow_key", "base_sha"],
        )
        .sort(branch.ne_missing(pl.col("base_branch")), distance, "built_at")
        .group_by(RUN)
        .agg(pl.first("exact"), moved_on=pl.min("built_at") > pl.first("position"))
    )
    merged_with = (
        proposals.join_asof(
            in_order.select("workflow_key", "position", base_branch="branch", tip=RUN),
            on="position",
            by=["workflow_key", "base_branch"],
            check_sortedness=False,
        )
        .join(exact, on=RUN, how="left")
        .select(
            RUN,
            # GitHub reports where the base is now, which may be a commit that came after the run.
            base_key=pl.coalesce(pl.when("moved_on").then("tip"), "exact", "tip"),
            base_is_older=pl.col("base_sha").is_not_null() & pl.col("exact").is_null(),
        )
    )
    bases = pl.concat([before, merged_with], how="diagonal")
    return attempts.join(bases, on=RUN, how="left", maintain_order="left").with_columns(
        base_is_presumed=pl.col("base_is_presumed") | pl.col("base_is_older")
    )
