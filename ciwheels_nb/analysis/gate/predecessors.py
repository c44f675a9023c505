"""Each wheel against the last one for its users: its size, its modules and its GPU code."""

import math
from collections.abc import Callable, Iterator

import polars as pl

from ...domain.labels import BUILD, PLATFORM
from ...domain.settings import Settings
from ...domain.tables import Tables
from ..contents import gpus, needs
from ..contents.parts import of_wheel
from ..sizes import JUMP_BYTES
from .findings import Finding, Row, loss, narrowed

# The contents of a wheel's predecessor: its list of members or, given True, its binaries too.
Before = Callable[[Row, bool], Tables]
_ALIKE = 1.02  # binaries whose sizes are within this ratio probably hold the same GPU code


def resized(trend: pl.DataFrame, settings: Settings) -> Iterator[Finding]:
    """A wheel that halves has probably lost something, just as one that doubles has gained it."""
    now, before = pl.col("bytes"), pl.col("before_bytes")
    ratio = pl.max_horizontal(now / before, before / now)
    sharp = trend.with_columns(change=ratio - 1).filter(
        pl.col("change") > settings.max_growth, pl.col("delta").abs() >= JUMP_BYTES
    )
    sharpest_first = sharp.sort(-pl.col("change"), "filename").with_columns(
        grew=pl.col("delta") > 0
    )
    for (grew,), alike in sharpest_first.group_by("grew", maintain_order=True):
        for name in alike["filename"]:
            yield Finding(
                "grew" if grew else "shrank", alike.row(0, named=True) | {"filename": name}
            )


def losses(
    wheels: pl.DataFrame, contents: Tables, before: Before, settings: Settings
) -> Iterator[Finding]:
    """What each of these wheels lacks that its predecessor had."""
    found: list[Finding] = []
    known: dict[object, list[tuple[str, str, list[str]]]] = {}
    for wheel in wheels.to_dicts():
        new, listed = of_wheel(contents, wheel["sha256"]), before(wheel, False)
        lost = list(_lost_modules(listed, new))
        if _may_have_lost_gpu_code(wheel, listed, new):
            # A platform's Pythons nearly always share their GPU code, so one download serves them
            # all. A wheel whose code differs from the others' gets a download of its own.
            code = frozenset(new.gpu_code.select("kind", "arch").rows())
            old_size = round(math.log(_binary_bytes(listed) + 1, _ALIKE))
            builds = _builds(new)
            like = (code, builds, old_size, *(wheel[axis] for axis in (*PLATFORM, *BUILD)))
            if like not in known:
                known[like] = list(_lost_gpus(before(wheel, True), new))
            lost += known[like]
        found += (loss(*what, wheel, settings) for what in lost)
    return narrowed(found, wheels)


def uncompiled(contents: Tables, settings: Settings) -> Iterator[Finding]:
    """A wheel for a platform that has no extension, though others for its kind of Python have."""
    if contents.wheels.height < 2:
        return iter(())
    extensions = needs.importables(contents).filter(kind="extension").unique("sha256", keep="first")
    wheels = contents.wheels.drop_nulls("os").join(extensions, on="sha256", how="left")
    wheels = wheels.with_columns(usual=pl.col("name").min().over("implementation"))
    bare = wheels.filter(pl.col("name").is_null()).drop_nulls("usual").sort("filename").to_dicts()
    return narrowed(
        [loss("no extension", "module", [w["usual"]], w, settings) for w in bare], wheels
    )


def _lost_modules(old: Tables, new: Tables) -> Iterator[tuple[str, str, list[str]]]:
    gone = set(needs.importables(old)["name"]) - set(needs.importables(new)["name"])
    for name in sorted(gone):
        if name.rpartition(".")[0] not in gone:  # else its package is named
            yield "lost module", "module", [name]


def _binary_bytes(contents: Tables) -> int:
    binary = pl.col("kind").is_in(["extension", "vendored", "library", "gpu"])
    return int(contents.members.filter(binary)["bytes"].sum())


def _may_have_lost_gpu_code(wheel: Row, listed: Tables, new: Tables) -> bool:
    """A wheel with no GPU code may have lost it all, but then its binaries have shrunk."""
    shrank = _binary_bytes(listed) > _binary_bytes(new) * _ALIKE
    named = wheel["accelerator"] in ("cuda", "rocm")
    return bool(new.gpu_code.height or named or (shrank and wheel["os"] in ("linux", "windows")))


def _builds(contents: Tables) -> frozenset[tuple[str, bool]]:
    """Each build by its name, and again if it has GPU code, which a stub of that name lacks."""
    with_code = contents.having(members=contents.members.filter(pl.col("gpu_bytes") > 0))
    sides = ((contents, False), (with_code, True))
    return frozenset((name, code) for side, code in sides for name in needs.builds(side)["build"])


def _lost_gpus(old: Tables, new: Tables) -> Iterator[tuple[str, str, list[str]]]:
    for build in sorted({name for name, _ in _builds(old) - _builds(new)}):
        yield "lost build", "gpu", [build]
    had, has = (set(side.gpu_code.filter(kind="hip")["arch"]) for side in (old, new))
    yield from (("lost gpu", "gpu", [target]) for target in sorted(had - has))
    names = ("inspected", "members", "gpu_code")
    both = new.having(
        **{name: pl.concat([getattr(old, name), getattr(new, name)]) for name in names}
    )
    changes = gpus.changes(both, *both.inspected["sha256"])
    for gpu, capability, change in changes.select("gpu", "capability", "change").rows():
        sm, (first, *others) = f"sm_{capability.replace('.', '')}", gpu.split(", ")
        spellings = [f"{first} ({sm})", capability, sm, *others, first]
        if change == "lost":
            yield "lost gpu", "gpu", spellings
        elif change == "now through PTX":
            yield "only ptx", "native_gpu", spellings
