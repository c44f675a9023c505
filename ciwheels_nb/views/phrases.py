"""The phrases that several views share."""

from collections.abc import Iterator

import polars as pl

from ..domain.labels import cell_label
from ..domain.words import count, listing

ONE_AT_A_TIME = "Choose one run or project to see it in full."


def runs_text(runs: pl.DataFrame) -> str:
    """'3 runs and the logs'. Nothing says how many runs some logs are of."""
    known = runs.filter(pl.col("origin").ne_missing("log"))
    noun = "attempt" if known["first_attempt_key"].is_duplicated().any() else "run"
    said = [count(known.height, noun)] if known.height else []
    return listing(said + ["the logs"] * (known.height < runs.height))


def pull_sentences(pulls: pl.DataFrame) -> Iterator[str]:
    """What each pull request's page says."""
    for pull in pulls.sort("repo", "number").to_dicts():
        facts = [f"it concerns {cell_label(pull)}"] if cell_label(pull) else []
        if (failures := pull["reported_failures"]) is not None:
            at = f" at {pull['reported_sha'][:7]}" if pull["reported_sha"] else ""
            facts.append(f"{pull['reporter']} saw {count(failures, 'failure')}{at}")
        if pull["forced"]:
            facts.append("it was force-merged past its checks")
        elif pull["state"]:
            facts.append(f"its state is {pull['state']}")
        name = f"{pull['repo'] or ''}#{pull['number']}" if pull["number"] else "This"
        what = f"{name} is a pull request, not a run"
        yield f"{what}: {listing(facts)}." if facts else f"{what}."


def first_line(column: str, most: int = 140) -> pl.Expr:
    """A message, cut to fit a table's cell."""
    return pl.col(column).str.extract(r"^\s*(.*)").str.replace(f"^(.{{{most}}}).+", "${1}…")
