"""Files, their sizes and their limits, in words."""

from typing import Any

import polars as pl

from ..analysis import sizes
from ..domain import knowledge
from ..domain.labels import PYTHON, cell_label
from ..domain.words import count, shorten, size

Row = dict[str, Any]
NO_SIZES = ", but this source gives no sizes"


def wheels(files: pl.DataFrame) -> str:
    """'3 wheels of 1.0 MB to 2.5 MB'."""
    number, known = count(files.height, "wheel"), files["bytes"].drop_nulls()
    if known.is_empty():
        return number
    least, most = size(min(known)), size(max(known))
    return f"{number} of {least}" if least == most else f"{number} of {least} to {most}"


def artifacts(files: pl.DataFrame) -> str:
    """A sentence on one run's artifacts."""
    sized = files.drop_nulls("bytes").sort(-pl.col("bytes"), "name")
    if sized.is_empty():
        return f"The run has {count(files.height, 'artifact')}{NO_SIZES}."
    for row in sizes.repeats(files).head(1).to_dicts():
        times, each = f"{len(row['name']):,}", _on_github(row["bytes"])
        guess = "one pure wheel" if row["pure"] else "one wheel that fits any Python,"
        return f"{times} artifacts are each {each}: probably {guess} built {times} times."
    largest = f"{code(sized['name'][0])}, is {_on_github(sized['bytes'][0])}"
    if files.height == 1:
        return f"The one artifact, {largest}."
    total = size(sum(sized["bytes"]))
    return f"{count(sized.height, 'artifact')} hold {total}; the largest, {largest}."


def _on_github(nbytes: int) -> str:
    """A size with the figure that GitHub shows for it, which counts in 1,024s."""
    for unit, scale in (("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10)):
        if nbytes >= scale:
            three_digits = float(f"{nbytes / scale:.3g}")
            return f"{size(nbytes)} ({three_digits:g} {unit} on GitHub)"
    return size(nbytes)


def code(name: str) -> str:
    return f"`{shorten(name.replace('`', ''), 90)}`"


def host(row: Row) -> str:
    return str(knowledge.read("hosts").get(row["host"], {}).get("name", "the index"))


def limit(row: Row) -> str:
    """'104.9 MB on PyPI'."""
    return f"{size(row['limit_bytes'])} on {host(row)}"


def users(wheel: Row) -> str:
    """Whom a wheel is for. An abi3 or py3 wheel names only its oldest Python, so it is omitted."""
    if "abi3" in wheel["filename"] or not wheel["implementation"]:
        wheel = wheel | dict.fromkeys(PYTHON)
    return cell_label(wheel) or "any platform"


def change(wheel: Row) -> str:
    """'the wheel for Windows grew from 1.0 MB in 1.9 to 2.0 MB (+100%)'."""
    whose = f"the wheel for {users(wheel)}"
    before = f"{size(wheel['before_bytes'])} in {wheel['before_version']}"
    if not wheel["delta"]:
        return f"{whose} is the same size as before, {before}"
    verb = "grew" if wheel["delta"] > 0 else "shrank"
    return f"{whose} {verb} from {before} to {size(wheel['bytes'])} ({wheel['growth_share']:+,.0%})"
