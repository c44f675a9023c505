"""Which jobs broke and why, and which only fell with them."""

import polars as pl

from ...domain.schema import EXPLANATION
from ...domain.tables import Tables
from ..naming import HAS_AXES
from . import blame

NOTICES = ["fail-fast", "superseded", "user-cancelled"]  # the most telling first
_FOUND = ["role", "cause_key", "link"]
_NO_LOG = "Load the job's log beside this run: `gh run view RUN --log-failed > run.log`."
_SILENT_LOG = "Read the end of the step that failed, or run it again with more verbose output."

_GATE_NAME = (
    r"(?i)(^|[^a-z])(all[- _].*(good|succe|checks|jobs)|(alls?-?)?green|ok|pass(ed|es)?"
    r"|done|built|ready|complete|finish|succe(ss|eded)|gate(keeper)?|conclusion|required?|status"
    r"|results?|summary|final|outcome|verdict|overall|guard|aggregate|protection|wait for)"
    r"($|[^a-z])|^check$"
)
# Jobs that can fail within seconds by themselves.
_QUICK_WORK = (
    r"(?i)lint|style|format|pre-commit|ruff|mypy|black|flake|spell|type|licen[cs]e|manifest|sdist"
    r"|source|doc|setup|version|change|commit|label|title|plan|prepare|generate|determine|\("
)
_SLOW_WORK = r"(?i)test|build|wheel|matrix"  # a checkout alone takes these a few seconds
_NO_ARTIFACT = r"(?i)artifact not found|unable to (find|download) (any )?artifact"
_VAGUE = pl.col("category").is_in(["unknown", "other"])


def triage(tables: Tables) -> Tables:
    """Fill `causes`, and each job's `role`, `cause_key` and `link`.

    A run that a selection has left jobs out of keeps what was found while it had them all.
    """
    kept = tables.is_selected("run_key")
    errors = tables.annotations.remove(pl.col("level") != "error")
    notices = tables.annotations.filter(pl.col("role").is_in(NOTICES))
    # A job can get several notices, of which the most telling counts.
    notice = notices.sort(pl.col("role").cast(pl.Enum(NOTICES)), maintain_order=True).unique(
        "job_key", keep="first"
    )
    fallen = (
        tables.jobs.filter(~kept, pl.col("state").is_in(["failed", "cancelled"]))
        .drop(_FOUND)
        .join(tables.runs.select("run_key", "origin"), on="run_key")
        .join(_evidence(tables, errors), on="job_key", how="left")
        .join(notice.select("job_key", notice="role", notice_text="message"), "job_key", "left")
        .join(
            tables.declared["declared_key", "job_id", "config_id", "needs"], "declared_key", "left"
        )
        .sort("job_key")
        .with_columns(pl.col("category").fill_null("unknown"))
        .with_columns(state=_state())
    )
    kept_causes = tables.causes.filter(kept)
    first_key = max(kept_causes["cause_key"], default=-1) + 1
    fallen, causes = _causes(_roles(fallen), errors.filter(~kept), first_key)
    victims = pl.DataFrame(blame.trace(fallen, notices), tables.jobs["job_key", *_FOUND].schema)
    found = fallen.select("job_key", "state", "role", "cause_key", link=pl.lit(None, pl.String))
    jobs = tables.jobs.with_columns(pl.when(kept).then(pl.col(_FOUND)))
    return tables.having(
        jobs=jobs.update(found.update(victims, on="job_key"), on="job_key"),
        causes=pl.concat([causes, kept_causes], how="diagonal"),
    )


def _evidence(tables: Tables, errors: pl.DataFrame) -> pl.DataFrame:
    """The one line that says most about each job."""
    own = errors.remove(pl.col("role").is_in([*NOTICES, "cancelled", "warning"]))
    category, role = pl.col("category"), pl.col("role")
    machine = (role == "cause") & category.is_in(["runner", "timeout", "disk"])
    weight = (
        # The lowest wins. What GitHub says of the machine outranks the log's best line, which is 1,
        # and a lasting fault (a retired image) outranks the "internal error" that comes with it.
        pl.when(machine & ~pl.col("rerun")).then(-1)
        .when(machine).then(0)
        .when(~_VAGUE & (pl.col("path") != ".github")).then(2)
        .when(~_VAGUE).then(3)
        .when(category == "other").then(4)
        .when(role != "exit").then(5)
        .otherwise(6)
    )  # fmt: skip
    # Two jobs can list the same errors in different orders, and must still share one cause.
    first_seen = pl.col("index").min().over("run_key", "signature")
    said = (
        own.with_row_index()
        .sort(first_seen, "index")
        .select(
            "job_key", *EXPLANATION, evidence="message", weight=weight, decisive=role == "cause"
        )
    )
    logged = tables.findings.filter(rank=1).select(
        "job_key",
        *EXPLANATION,
        evidence="text",
        weight=pl.when(category == "unknown").then(7).otherwise(1),
        decisive=False,
    )
    return (
        pl.concat([said, logged])
        .with_columns((pl.col("decisive") & (category != "unknown")).any().over("job_key"))
        .sort("weight", maintain_order=True)
        .unique("job_key", keep="first")
    )


def _state() -> pl.Expr:
    """GitHub calls a job that timed out cancelled, and a log calls one that was killed failed."""
    unsure = pl.col("log").is_not_null() | pl.col("inferred")
    killed = pl.col("notice").is_not_null() & _VAGUE & unsure
    return (
        pl.when(pl.col("decisive")).then(pl.lit("failed"))
        .when(killed & (pl.col("origin") != "api")).then(pl.lit("cancelled"))
        .otherwise("state")
    )  # fmt: skip


def _roles(fallen: pl.DataFrame) -> pl.DataFrame:
    """A gate does no work of its own: it fails, at once, because others did not pass."""
    name, seconds = pl.col("job").str.split(" / ").list.last(), pl.col("seconds")
    ended = pl.when(HAS_AXES).then(pl.col("started_at") + pl.duration(seconds=seconds))
    waited = pl.col("started_at") >= ended.max().over("run_key")
    slow = name.str.contains(_SLOW_WORK) & ~name.str.contains(r"(?i)\b(all|every)\b")
    instant = pl.when(slow).then(5).otherwise(10)
    looks_like_one = ~HAS_AXES & (
        (name.str.contains(_GATE_NAME) & (seconds.fill_null(0) <= 120))
        | ((seconds <= instant) & ~name.str.contains(_QUICK_WORK))
        | (waited & (seconds <= 60))
    )
    # A workflow file settles it: only a gate still runs after a job that it needs has fallen.
    needs_fallen = pl.col("needs").list.set_intersection("ids").list.len() > 0
    silent = _VAGUE | pl.col("evidence").str.contains(_NO_ARTIFACT)
    failed, gate = pl.col("state") == "failed", pl.col("gate")
    return (
        fallen.with_columns(ids=pl.col("job_id").unique().implode().over("run_key"))
        .with_columns(
            gate=(failed & silent & pl.coalesce(needs_fallen, looks_like_one)).fill_null(False)
        )
        .with_columns(
            role=pl.when(gate & (~gate).any().over("run_key")).then(pl.lit("gate"))
            .when(failed).then(pl.lit("broke"))
            .otherwise("notice")
        )
    )  # fmt: skip


def _causes(
    fallen: pl.DataFrame, errors: pl.DataFrame, first_key: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Group the jobs that broke by what they hit. Bare exit codes are one cause."""
    unknown = pl.col("category") == "unknown"
    step = pl.format("Failed in the step {}", "failed_step")
    fallen = fallen.with_columns(
        evidence=pl.coalesce("evidence", step, pl.lit("Failed, with no message")),
        signature=pl.when(unknown).then(pl.lit("unknown")).otherwise("signature"),
        advice=pl.when(~unknown).then("advice")
        .when(pl.col("log").is_null()).then(pl.lit(_NO_LOG))
        .otherwise(pl.lit(_SILENT_LOG)),
    )  # fmt: skip
    broke = fallen.filter(role="broke").select("run_key", "evidence", *EXPLANATION, jobless=False)
    # An invalid workflow, say, fails a run that has no jobs.
    of_run = errors.filter(pl.col("job_key").is_null(), role="cause").select(
        "run_key", pl.col("message").alias("evidence"), *EXPLANATION, jobless=True
    )
    causes = (
        pl.concat([broke, of_run.join(broke, on="run_key", how="anti", maintain_order="left")])
        .unique(["run_key", "signature"], keep="first", maintain_order=True)
        .with_row_index("cause_key", first_key)
    )
    on = ["run_key", "signature", "role"]
    keys = causes.with_columns(role=pl.lit("broke"))[*on, "cause_key"]
    return fallen.join(keys, on=on, how="left", maintain_order="left"), causes
