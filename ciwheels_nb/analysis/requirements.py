"""Whether pip finds a wheel of each direct requirement, on each machine that is planned."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import polars as pl
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ..domain import knowledge, tags
from ..domain.labels import PLATFORM, PYTHON, value_label
from ..domain.schema import Schema
from ..domain.tables import Tables
from ..domain.wheels import ordered
from .installs import installs
from .plan import machines

Row = dict[str, Any]
_MACHINE = (*PYTHON, *PLATFORM)
_USES = {"build_requires": "build", "test_requires": "test", "run_requires": "run"}
_NEEDS: Schema = dict.fromkeys(["requirement", "use", *_MACHINE, "floor", "specifier"], pl.String)
_VERDICTS: Schema = {
    **_NEEDS,
    "status": pl.String,  # wheel, source, floor, none or unread
    "version": pl.String,  # the release that pip would take
    "needs": pl.String,  # the floor of its wheel, where that is too high
    "with_wheel": pl.String,  # the newest release that fits and has a wheel
}


def cells(planned: pl.DataFrame, asked: Mapping[str, list[str]]) -> pl.DataFrame:
    """The machines asked for. One that is not planned has the requirements of its neighbours."""
    floor = pl.when(pl.col("at_most").is_not_null()).then("floor")
    found = machines(planned).select(*_MACHINE, *_USES, "project", floor=floor)
    if "python" in asked:
        asked = {"implementation": ["cpython"], **asked}
    for axis in (axis for axis in (*PLATFORM, *PYTHON) if axis in asked):
        found = pl.concat(_with(found, axis, value) for value in asked[axis])
    names = knowledge.read("tags")["platforms"]  # each kind of Mac and Windows machine
    exists = pl.format("{} {}", "os", "arch").is_in(list(names))
    return found.filter(exists | ~pl.col("os").is_in(["macos", "windows"])).unique()


def _with(found: pl.DataFrame, axis: str, value: str) -> pl.DataFrame:
    if value == "universal2":
        return found.filter(os="macos")
    if value in found[axis]:
        return found.filter(pl.col(axis) == value)
    changed = found.with_columns(pl.lit(value).alias(axis))
    if axis in PYTHON:
        return changed
    return changed.with_columns(
        libc=pl.when(os="linux").then(pl.col("libc").fill_null("glibc")),
        floor=pl.lit(None, pl.String),
    )


def needs(machines: pl.DataFrame) -> pl.DataFrame:
    """A row for each machine, use and requirement. One from no index has no specifier."""
    rows = [
        {**cell, "use": use, "requirement": name, "specifier": specifier}
        for cell in machines.to_dicts()
        for column, use in _USES.items()
        for name, specifier in _asked_of(cell, cell[column] or []).items()
        if name != cell["project"]
    ]
    return pl.DataFrame(rows, _NEEDS).unique().sort(pl.all())


_parsed = cache(Requirement)


def _asked_of(cell: Row, lines: list[str]) -> dict[str, str | None]:
    environment = _environment(cell)
    asked: dict[str, str | None] = {}
    for line in lines:
        try:
            wanted = _parsed(line)
            if wanted.marker and not wanted.marker.evaluate(environment):
                continue
        except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
            if not line.startswith("-"):  # one of pip's options, such as -r
                asked[line] = None
            continue
        name = canonicalize_name(wanted.name)
        asked[name] = None if wanted.url else str(wanted.specifier & (asked.get(name) or ""))
    return asked


def _environment(cell: Row) -> dict[str, str]:
    """Every marker of PEP 508, so that none is taken from this machine."""
    system = knowledge.read("markers").get(cell["os"], knowledge.read("markers")["linux"])
    number = cell["python"].removesuffix("t")
    return {
        **system["markers"],
        "platform_machine": system.get("machines", {}).get(cell["arch"], cell["arch"]),
        "implementation_name": cell["implementation"],
        "platform_python_implementation": value_label("implementation", cell["implementation"]),
        "python_version": number,
        **dict.fromkeys(["python_full_version", "implementation_version"], f"{number}.99"),
        **dict.fromkeys(["platform_release", "platform_version"], "99"),
    }


def verdicts(needed: pl.DataFrame, index: Tables) -> pl.DataFrame:
    """Each of `needs`, with what pip would take: the newest release that has any file that fits."""
    wheels, sdists = (
        rows.filter(pl.col("yanked").ne_missing(True)) for rows in (index.wheels, index.sdists)
    )
    pythons = {
        pair: tags.parse_python(pair[1], pair[0]) for pair in needed.select(PYTHON).unique().rows()
    }
    offers = installs(wheels, filter(None, pythons.values())).join(needed, on=PYTHON, how="semi")
    by_machine = offers.sort("floor_number", descending=True).rows_by_key(
        ["project", *_MACHINE], named=True
    )
    sources = sdists.select("project", "version", "requires_python").rows_by_key("project")
    newest_first = {
        project: ordered(own["version"])[::-1]
        for (project,), own in pl.concat([wheels, sdists], how="diagonal").group_by("project")
    }

    def judged() -> Iterator[Row]:
        for need in needed.to_dicts():
            name, *machine = (need[key] for key in ("requirement", *_MACHINE))
            if need["specifier"] is None or name not in newest_first:
                yield need | {"status": "unread"}
                continue
            compiled, pure = (name, *machine), (name, *machine[:2], "any", None, None)
            # Of a release's wheels, the last stays: the one that reaches the oldest systems.
            own = {w["version"]: w for key in (compiled, pure) for w in by_machine.get(key, ())}
            python = tuple(map(int, need["python"].removesuffix("t").split(".")))
            buildable = {v for v, limit in sources.get(name, ()) if tags.allows(limit, python)}
            yield need | _taken(need, newest_first[name], own, buildable)

    return pl.DataFrame(judged(), _VERDICTS)


def _taken(need: Row, versions: list[str], wheels: dict[str, Row], buildable: set[str]) -> Row:
    # A Linux build runs in its image, but a Mac's on a new system. Its users may have the floor.
    bound = need["floor"] if need["os"] == "linux" or need["use"] == "run" else None
    most = tags.parse_floor(bound)[1] if bound else float("inf")
    fitting = {v for v, w in wheels.items() if w["floor_number"] <= most or not w["floor_matters"]}
    specifier = SpecifierSet(need["specifier"])

    def newest(among: set[str]) -> str | None:
        return next(specifier.filter(v for v in versions if v in among), None)

    taken = newest(fitting | buildable) or newest(set(wheels))
    if taken is None:
        return {"status": "none"}
    if taken in fitting:
        return {"status": "wheel", "version": taken}
    floor = wheels[taken]["floor"] if taken in wheels else None
    status = "floor" if floor else "source"
    return {"status": status, "version": taken, "needs": floor, "with_wheel": newest(fitting)}
