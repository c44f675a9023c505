"""Many sources' tables as one, in which each run, job and wheel stands once."""

from collections.abc import Mapping, Sequence

import polars as pl

from . import identity, words
from .schema import KEY
from .tables import ANSWERS, SCHEMAS, Tables

Frames = dict[str, pl.DataFrame]
_OWNERS = {"run_key": "runs", "job_key": "jobs", "declared_key": "declared", "cause_key": "causes"}
_RANKS = {"api": 0, "log": 1, "page": 2}
_ALIKE = (
    "Sources that share no id or number are taken as one run, since their jobs ended alike. "
    "If they are two runs, load them one at a time."
)
_DECLARED = ["repo", "sha", "workflow_file", "digest", "job_id", "job", "values"]
_IDENTITIES: dict[str, list[str | pl.Expr]] = {
    "sources": ["source", "kind"],
    "notes": ["run_key", "project", "note"],
    "steps": ["job_key", "step"],
    "matrices": ["run_key", "matrix"],
    "annotations": ["run_key", "job_key", "level", "signature"],
    "artifacts": ["run_key", "artifact"],
    "pulls": ["number", "title"],
    "findings": ["job_key", "rank"],
    "built": ["job_key", "identifier"],
    "tools": ["job_key", "kind", "tool"],
    "plans": ["run_key", "declared_key"],
    # One name can be several files in an index's folders, but only one on PyPI.
    "wheels": ["host", "filename", pl.when(pl.col("host") != "pypi").then("location")],
    "sdists": ["host", "filename"],
    "inspected": ["sha256"],
    "members": ["sha256", "path"],
    "gpu_code": ["sha256", "path", "kind", "arch"],
}


def merge(parts: Sequence[Tables]) -> Tables:
    """Where sources disagree, the API outranks a log, and a log a page."""
    frames = _stack(parts or [Tables.of()])
    _drop_repeated_logs(frames)
    if frames["runs"]["part"].n_unique() > 1:
        _join_runs(frames)
        _join_logs(frames)
    _drop_outdated_answers(frames)
    if frames["jobs"]["part"].n_unique() > 1:
        _join_jobs(frames)
    declared = _numbered(frames["declared"], _DECLARED)
    first = declared.select(pl.col("declared_key").first().over("identity")).to_series()
    _rekey(frames, "declared_key", dict(zip(declared["declared_key"], first, strict=True)))
    frames["declared"] = _best(frames["declared"], "declared_key")
    for name, columns in _IDENTITIES.items():
        if frames[name]["part"].n_unique() > 1:
            frames[name] = _best(_numbered(frames[name], columns), "identity")
    order = ["repo", "workflow", "workflow_file", "number", "run_id", "attempt", "title", "run_key"]
    frames["runs"] = labelled(frames["runs"].sort(order, nulls_last=True))
    return Tables.of().having(**frames)


def labelled(runs: pl.DataFrame) -> pl.DataFrame:
    """The runs, each with a `label` of its own."""
    what = pl.coalesce("workflow", "workflow_file", pl.col("title").str.head(60))
    number = pl.coalesce(pl.format("#{}", "number"), pl.format("run {}", "run_id"))
    attempt = pl.when(pl.col("attempt") > 1).then(pl.format("attempt {}", "attempt"))
    label = pl.concat_str("repo", what, number, attempt, separator=" ", ignore_nulls=True)
    nameless = pl.when(pl.col("origin") == "log").then(pl.lit("Logs")).otherwise(pl.lit("Run"))
    nth = pl.int_range(1, pl.len() + 1).over("label")
    return runs.with_columns(
        label=pl.when(label != "").then(label).otherwise(nameless)
    ).with_columns(
        label=pl.when(nth > 1).then(pl.format("{} ({})", "label", nth)).otherwise("label")
    )


def _drop_outdated_answers(frames: Frames) -> None:
    """A selection's answers hold until another source adds rows to its run or its project."""
    if not (frames["runs"]["selected"].any() or frames["releases"].height):
        return
    joined = pl.col("part").n_unique() > 1
    runs = frames["jobs"].filter(joined.over("run_key"))["run_key"]
    projects = frames["wheels"].filter(joined.over("project"))["project"]
    frames["runs"] = frames["runs"].with_columns(
        selected=pl.when(~pl.col("run_key").is_in(runs.implode())).then("selected")
    )
    for name in ANSWERS:
        for key, outdated in (("run_key", runs), ("project", projects)):
            if key in frames[name].columns:
                frames[name] = frames[name].remove(pl.col(key).is_in(outdated.implode()))


def _stack(parts: Sequence[Tables]) -> Frames:
    """Each table of all the parts, best source first, with keys that no longer collide."""
    ranked = sorted(
        parts, key=lambda p: min((_RANKS.get(o, 3) for o in p.runs["origin"].unique()), default=3)
    )
    pieces: dict[str, list[pl.DataFrame]] = {name: [] for name in SCHEMAS}
    offsets = dict.fromkeys(_OWNERS, 0)
    for number, part in enumerate(ranked):
        for name, frame in part.items():
            if frame.height or not number:
                shifted = [pl.col(k) + by for k, by in offsets.items() if k in SCHEMAS[name] and by]
                pieces[name].append(frame.with_columns(*shifted, part=number))
        for key, owner in _OWNERS.items():
            top = getattr(part, owner)[key].max()
            offsets[key] += 0 if top is None else top + 1
    return {name: pl.concat(frames) for name, frames in pieces.items()}


def _join_runs(frames: Frames) -> None:
    same, unsure = identity.same_runs(frames["runs"])
    _unite_runs(frames, same)
    for key in unsure:
        _note(frames, key, "This run fits several others that are loaded, so it stays apart.")
    alike = identity.alike_runs(
        frames["runs"], frames["jobs"], frames["annotations"], frames["artifacts"]
    )
    _unite_runs(frames, alike)
    for key in sorted(set(alike.values())):
        _note(frames, key, _ALIKE)


def _unite_runs(frames: Frames, same: Mapping[int, int]) -> None:
    # What a source lacks is no longer missing once one that lacks nothing is loaded beside it.
    whole = (pl.col("origin") != "log") & ~pl.col("partial").fill_null(False)
    noted = pl.col("run_key").is_in(frames["notes"]["run_key"].drop_nulls().implode())
    complete = whole & ((pl.col("origin") == "api") | ~noted)
    outdone = frames["runs"].filter(~complete & complete.any().over(_mapped("run_key", same)))
    frames["notes"] = frames["notes"].join(outdone, on="run_key", how="anti", maintain_order="left")
    _rekey(frames, "run_key", same)
    frames["runs"] = _best(
        frames["runs"].with_columns(
            pl.col("state").replace("unknown", None),
            pl.col("all_jobs").any().over("run_key"),
            partial=pl.when(whole.any().over("run_key")).then(False).otherwise("partial"),
        ),
        "run_key",
    ).with_columns(pl.col("state").fill_null("unknown"))


def _join_logs(frames: Frames) -> None:
    """Move the jobs that only a log tells of into the runs that list them."""
    from_log = _from_log(frames)
    logs, listed = frames["jobs"].filter(from_log), frames["jobs"].filter(~from_log)
    if logs.is_empty() or listed.is_empty():
        return
    pages = set(frames["sources"].filter(kind="page")["source"])
    homes = identity.homes_of_logs(logs, listed, pages)
    moves = {key: home["run_key"] for key, home in homes.items()}
    for (run_key,), group in logs.group_by("run_key", maintain_order=True):
        targets = {moves[key] for key in group["job_key"] if key in moves}
        apart = group.filter(~pl.col("job_key").is_in(list(homes)))
        if len(targets) == 1:
            # A page does not list the jobs that passed in silence; they follow their siblings.
            names = listed.filter(pl.col("run_key").is_in(targets))["job"].implode()
            silent = (pl.col("state") == "passed") & ~pl.col("job").is_in(names)
            moves |= dict.fromkeys(apart.filter(silent)["job_key"], *targets)
        if fallen := apart.filter(pl.col("state") != "passed")["job"].to_list():
            _note(
                frames,
                run_key,
                f"The log of {words.listing(fallen, 4)} stays apart: no one job of another source "
                "fits it alone. Give each job one log, named after it.",
            )
    for name in ("jobs", "annotations", "artifacts"):
        moved = pl.col("job_key").replace_strict(moves, default=None, return_dtype=KEY)
        frames[name] = frames[name].with_columns(run_key=pl.coalesce(moved, "run_key"))
    # Taking its job's name and id lets a log merge like any other source.
    adopted = [
        pl.col("job_key")
        .replace_strict(
            {key: home[column] for key, home in homes.items() if home[column] is not None},
            default=pl.col(column),
        )
        .alias(column)
        for column in ("job", "github_id")
    ]
    frames["jobs"] = frames["jobs"].with_columns(adopted)
    _drop_emptied_runs(frames)


def _from_log(frames: Frames) -> pl.Expr:
    return pl.col("run_key").is_in(frames["runs"].filter(origin="log")["run_key"].implode())


def _drop_repeated_logs(frames: Frames) -> None:
    if frames["runs"].filter(origin="log").height > 1:
        logs = frames["jobs"].filter(_from_log(frames))
        _drop(frames, "job_key", list(identity.repeated_logs(logs, frames["findings"])))
        _drop_emptied_runs(frames)


def _drop_emptied_runs(frames: Frames) -> None:
    emptied = frames["runs"].filter(origin="log").join(frames["jobs"], on="run_key", how="anti")
    _drop(frames, "run_key", emptied["run_key"].to_list())


def _drop(frames: Frames, key: str, keys: list[int]) -> None:
    for name, frame in frames.items():
        if key in frame.columns:
            frames[name] = frame.remove(pl.col(key).is_in(keys))


def _join_jobs(frames: Frames) -> None:
    jobs = frames["jobs"]
    pairs = jobs.select("job_key", to=identity.same_jobs(jobs)).filter(
        pl.col("job_key") != pl.col("to")
    )
    if pairs.is_empty():
        return
    _rekey(frames, "job_key", dict(pairs.rows()))
    # A state that any source gives outranks one that is inferred.
    known, inferred = pl.col("state") != "unknown", pl.col("inferred").fill_null(False)
    best = known & (~inferred | ~(known & ~inferred).any().over("job_key"))
    frames["jobs"] = _best(
        frames["jobs"].with_columns(
            state=pl.when(best).then("state"), inferred=pl.when(best).then(inferred)
        ),
        "job_key",
    ).with_columns(pl.col("state").fill_null("unknown"))


def _numbered(frame: pl.DataFrame, columns: Sequence[str | pl.Expr]) -> pl.DataFrame:
    """Add `identity`. Rows that one source repeats are different rows, so they are numbered."""
    named = {f"_{i}": pl.col(c) if isinstance(c, str) else c for i, c in enumerate(columns)}
    nth = pl.int_range(pl.len()).over("part", *named).alias("nth")
    return frame.with_columns(**named).with_columns(identity=pl.struct(*named, nth))


def _best(frame: pl.DataFrame, key: str) -> pl.DataFrame:
    return frame.group_by(key, maintain_order=True).first(ignore_nulls=True)


def _mapped(key: str, mapping: Mapping[int, int]) -> pl.Expr:
    return pl.col(key).replace(mapping) if mapping else pl.col(key)


def _rekey(frames: Frames, key: str, mapping: Mapping[int, int]) -> None:
    for name, frame in frames.items():
        if key in frame.columns:
            frames[name] = frame.with_columns(_mapped(key, mapping))


def _note(frames: Frames, run_key: object, note: str) -> None:
    row = pl.DataFrame(
        [{"run_key": run_key, "note": note, "part": -1}], schema=frames["notes"].schema
    )
    frames["notes"] = pl.concat([frames["notes"], row])
