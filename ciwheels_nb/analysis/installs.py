"""The one answer to "does this wheel serve that machine?", by pip's rules."""

from collections.abc import Iterable, Iterator

import polars as pl
from packaging.tags import parse_tag

from ..domain import tags, words
from ..domain.errors import CiwheelsError
from ..domain.labels import BUILD, PLATFORM, PYTHON
from ..domain.schema import Schema
from ..domain.tags import Python

_MACHINE = (*PYTHON, *PLATFORM)
_REACH: Schema = {
    **dict.fromkeys(["tags", "requires_python", *_MACHINE], pl.String),
    "platform": pl.String,  # "Apple silicon"
    "platform_tag": pl.String,
    "floor": pl.String,
    "floor_number": pl.Int32,
    "floor_matters": pl.Boolean,
    "rank": pl.Int32,  # pip takes the lowest
    "named": pl.Boolean,  # the tag names this Python, and does not just admit it
    "possible": pl.Boolean,  # this Python was ever made for this platform
}
# Between wheels with equal tags, pip takes the one with the highest build number.
BUILD_NUMBER = pl.col("filename").str.extract(r"-(\d{1,18})[^-]*(?:-[^-]+){3}$").cast(pl.Int64)


def installs(wheels: pl.DataFrame, more: Iterable[Python] = ()) -> pl.DataFrame:
    """A row for each wheel, Python and platform on which pip accepts it.

    The Pythons are each known CPython, any that a wheel names, and `more`. A pure wheel's rows
    have the `os` "any". `wheel_arch` is the architecture in the wheel's own name.
    """
    wheels = wheels.with_columns(
        tags=pl.col("filename").str.extract(r"([^-]+-[^-]+-[^-]+)\.whl$"), wheel_arch="arch"
    )
    # Releases repeat their tags, so there are few kinds to work out.
    kinds = wheels.select("tags", "requires_python").drop_nulls("tags").unique().rows()
    every_tag = {tag for text, _ in kinds for tag in parse_tag(text)}
    named = (tags.named_python(tag.interpreter, tag.abi) for tag in every_tag)
    pythons = {*tags.LIFETIMES, *filter(None, named), *more}
    reach = [row for text, requires in kinds for row in _reach(text, requires, pythons)]
    return wheels.drop(_MACHINE).join(
        pl.DataFrame(reach, _REACH, orient="row"), on=["tags", "requires_python"], nulls_equal=True
    )


def _reach(text: str, requires: str | None, pythons: set[Python]) -> Iterator[tuple[object, ...]]:
    for tag in parse_tag(text):
        for python in pythons:
            rank = tags.python_rank(python, tag.interpreter, tag.abi)
            pure = tag.platform == "any"
            if rank is None or not tags.allows(requires, python.version):
                continue
            if pure and tag.abi != "none":
                continue
            for platform, floor in tags.machines(tag.platform).items():
                yield (
                    *(text, requires, python.implementation, python.number),
                    *(platform.os, platform.libc or None, platform.arch or None),
                    *(platform.label, tag.platform),
                    f"{platform.system} {'.'.join(map(str, floor))}" if floor else None,
                    tags.floor_number(floor),
                    floor > tags.own_floor(python, platform),
                    rank + 1000 * pure,
                    python == tags.named_python(tag.interpreter, tag.abi),
                    python.version >= platform.first_python or tag.abi.startswith("cp"),
                )


def pick(wheels: pl.DataFrame, python: str, platform: str, **axes: str | None) -> str | None:
    """The file that pip would take from one release's wheels, on one machine.

    `platform` is the newest tag that the machine accepts. Axis keywords, and `local` for the label
    after the `+`, choose among builds; a choice that stays open raises.
    """
    if not isinstance(python, str):  # as a number, 3.10 would be 3.1
        raise CiwheelsError(f'python={python!r} is not text. Write it like "3.10".')
    interpreter = tags.parse_python(python, axes.pop("implementation", None) or "cpython")
    accepted = tags.platform_tags(platform)
    if interpreter is None or not accepted:
        raise CiwheelsError(
            f"python={python!r}, platform={platform!r} names no machine. Write them like "
            '"3.13t" or "pypy3.11", and "manylinux_2_28_x86_64" or "macosx_14_0_arm64".'
        )
    # Only here can a Python have a patch number, which Requires-Python may ask for.
    patch = map(int, python.removesuffix("t").split(".")[2:])
    version = (*interpreter.version, *patch)
    allowed = pl.Series(
        [tags.allows(r, version) for r in wheels["requires_python"]], dtype=pl.Boolean
    )
    wheels = wheels.filter(allowed).with_columns(
        requires_python=pl.lit(None, pl.String), local=pl.col("filename").str.extract(r"\+([^-]+)")
    )
    place = pl.col("platform_tag").cast(pl.Enum([*accepted, "any"]), strict=False)
    offers = installs(wheels, [interpreter]).filter(
        place.is_not_null(),
        *(_is_build(axis, value) for axis, value in axes.items()),
        python=interpreter.number,
        implementation=interpreter.implementation,
    )
    offers = preferring(offers, pl.col("yanked").ne_missing(True))
    _refuse_open_choice(offers)
    best_first = offers.sort("rank", place, -BUILD_NUMBER.fill_null(-1), "filename")
    return next(iter(best_first["filename"]), None)


def preferring(rows: pl.DataFrame, liked: pl.Expr) -> pl.DataFrame:
    """The rows that are liked, or all of them if none is."""
    return rows.filter(liked | ~liked.any())


def _is_build(axis: str, value: str | None) -> pl.Expr:
    if axis not in (*BUILD, "local"):
        raise CiwheelsError(f"{axis}= chooses no build. Use {', '.join(BUILD)} or local.")
    columns = [axis, "accelerator_full_version"] if axis == "accelerator_version" else [axis]
    wanted = None if value is None else str(value).lower()
    same = pl.any_horizontal(pl.col(columns).str.to_lowercase().eq_missing(wanted))
    return same | pl.col(axis).is_null() if wanted == "cpu" else same


def _refuse_open_choice(offers: pl.DataFrame) -> None:
    differing = [axis for axis in (*BUILD, "local") if offers[axis].n_unique() > 1]
    plain = [axis for axis in differing if axis not in ("accelerator_full_version", "local")]
    choices = [
        f"{axis}= ({', '.join(sorted(map(repr, offers[axis].unique()), key=words.natural))})"
        for axis in plain or differing[:1]
    ]
    if choices:
        listed = words.listing(choices)
        raise CiwheelsError(f"Several builds fit this machine. Choose with {listed}.")
