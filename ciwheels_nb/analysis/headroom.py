"""How near a project is to its hosts' limits, and how many releases that leaves."""

import polars as pl

from ..domain import knowledge
from ..domain.settings import Settings
from .releases import RELEASE, Releases, current

_RECENT = 6  # the releases that "the present rate" is taken from
# The limits that a setting replaces. GitHub's cannot be raised.
_ADJUSTABLE = {("pypi", "file"), ("pypi", "project"), ("index", "file")}
_BYTES, _HOST = pl.col("bytes"), pl.col("host")


def with_hosts(files: pl.DataFrame, named: str | None = None) -> pl.DataFrame:
    """`files` with the `host` that each is on or, for a local one, is likely to go to.

    A host that the settings have `named` is taken for them all.
    """
    if named:
        return files.with_columns(host=pl.lit(named))

    def publishes_on(*hosts: str) -> pl.Expr:
        return _HOST.is_in(hosts).any().over("project")

    # PyPI takes no local version, such as 1.0+cu124.
    public = ~pl.col("filename").str.contains("+", literal=True)
    host = (
        pl.when(~pl.col("local")).then(_HOST)
        .when(public, publishes_on("pypi") | ~publishes_on("github", "index")).then(pl.lit("pypi"))
        .when(publishes_on("github")).then(pl.lit("github"))
        .otherwise(pl.lit("index"))
    )  # fmt: skip
    return files.with_columns(host=host)


def usage(releases: Releases) -> pl.DataFrame:
    """What each project uses of each host's limits.

    A file limit is held against the current release's largest wheel, and a project limit against
    every file on the host, yanked ones and source archives included.
    """
    published = _BYTES.filter(~pl.col("local"))
    shown = current(releases.releases).select("project", shown="order")
    by_release = (
        with_hosts(releases.files)
        .drop_nulls("bytes")
        .sort("local", "bytes")
        .unique(["host", "filename"], keep="last")
        .group_by(*RELEASE, "host")
        .agg(
            largest=_BYTES.filter("wheel").max(),
            total=_BYTES.sum(),
            largest_accepted=published.max(),
            total_accepted=published.sum(),
        )
        .join(releases.releases, on=RELEASE)
        .join(shown, on="project")
        .sort("order")
        .group_by("project", "host")
    )
    order = pl.col("order")
    in_trend = (order == pl.col("shown")) | (pl.col("final") & (order < pl.col("shown")))
    largest = pl.col("largest").filter(in_trend).drop_nulls().tail(_RECENT)
    of_files = by_release.agg(
        limit=pl.lit("file"),
        used_bytes=largest.last(),
        accepted_bytes=pl.max("largest_accepted"),
        per_release_delta=(largest.last() - largest.first()) // (largest.len().cast(int) - 1),
    )
    totals = pl.col("total").tail(_RECENT)
    of_project = by_release.agg(
        limit=pl.lit("project"),
        # One release alone, as from pypi:NAME==VERSION, says nothing of the whole project.
        used_bytes=pl.when(pl.len() > 1).then(pl.sum("total")),
        accepted_bytes=pl.sum("total_accepted"),
        # Releases grow, so expect the last one's size; or the median, if the last was partial.
        per_release_delta=pl.max_horizontal(totals.median(), totals.last()).cast(int),
    )
    return releases.tables.answer(
        "usage", pl.concat([of_files, of_project]).drop_nulls("used_bytes")
    )


def headroom(releases: Releases, settings: Settings) -> pl.DataFrame:
    """`usage` beside each limit. `basis` says whether that is the default, a setting or raised.

    A raised limit is not known, so its `limit_bytes` is null. No file can pass `ceiling_bytes`.
    """
    rows = []
    for row in usage(releases).sort("project", "host", "limit").to_dicts():
        row["host"] = settings.host or row["host"]
        host = knowledge.read("hosts").get(row["host"], {})
        limit, basis = host.get(row["limit"]), "default"
        own = settings.file_limit if row["limit"] == "file" else settings.project_limit
        if own and (row["host"], row["limit"]) in _ADJUSTABLE:
            limit, basis = own, "setting"
        elif limit and (row["accepted_bytes"] or 0) > limit:
            limit, basis = None, "raised"
        if limit or basis == "raised":
            ceiling = limit or max(host.get("file_ceiling", 0), row["accepted_bytes"])
            rows.append(row | {"limit_bytes": limit, "basis": basis, "ceiling_bytes": ceiling})
    added = {"limit_bytes": pl.Int64, "basis": pl.String, "ceiling_bytes": pl.Int64}
    used, limit, pace = pl.col("used_bytes"), pl.col("limit_bytes"), pl.col("per_release_delta")
    return pl.DataFrame(rows, {**releases.tables.usage.schema, **added}).with_columns(
        used_share=used / limit,
        releases_left=pl.when(pace > 0).then((limit - used).clip(0) // pace),
    )


def over_limit(
    releases: Releases, wheels: pl.DataFrame, limits: pl.DataFrame, host: str | None
) -> pl.DataFrame:
    """Those of `wheels` that their host would refuse, largest first, given `headroom`."""
    return (
        with_hosts(releases.files, host)
        .join(wheels, on=["filename", "local"], how="semi")
        .join(limits.filter(limit="file"), on=["project", "host"])
        .filter(pl.col("ceiling_bytes") < _BYTES)
        .select("project", "filename", "bytes", "host", limit_bytes="ceiling_bytes")
        .unique()
        .sort(-_BYTES, "filename")
    )
