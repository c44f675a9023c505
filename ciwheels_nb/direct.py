"""The questions about one log or one wheel, which need no `Builds`."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

import polars as pl

from .analysis.select import Choice
from .loaders import dispatch

if TYPE_CHECKING:
    from .views.compare import Compare
    from .views.inspect import Inspect

Wheel = str | os.PathLike[str]


def diagnose(log: dispatch.Given, *, rules: dispatch.Given | None = None) -> pl.DataFrame:
    """The lines of a log that say why it failed, best first; none for a job that passed.

    >>> log = "make\\na.c:3:10: fatal error: zstd.h: No such file or directory\\nmake: *** Error 1"
    >>> diagnose(log).select("line", "category").row(0)
    (2, 'toolchain')
    """
    from .loaders import log as logs

    with ExitStack() as opened:
        sources = dispatch.logs(log, opened)
        found = logs.diagnose(sources, dispatch.read_rules(rules))
        # No findings read as a pass, which only a log can be.
        if found.is_empty() and not logs.recognises(sources[0]):
            raise dispatch.not_a_log(sources[0])
    return found


def inspect(wheel: Wheel, *, binaries: bool | None = None, **axes: Choice) -> "Inspect":
    """Where a wheel's bytes go and which GPUs it runs on. Nothing in it is run.

    `wheel` is a path, a URL, an artifact or "pypi:PROJECT==VERSION"; axis keywords choose among
    the wheels of a release or an artifact. A remote wheel's binaries are fetched for the first
    answer that needs them, which `members` does not; or at once, or never, as `binaries` says.

    >>> inspect(getfixture("demo_wheels")[0]).members["path"][0]
    'demo/table.bin'
    """
    from .analysis.choose import one_wheel
    from .loaders.contents import read, wheels_at
    from .views.inspect import Inspect

    tables = read(one_wheel(wheels_at(wheel), axes), binaries=binaries)
    if binaries is None and tables.inspected["requires_dist"][0] is None:
        return Inspect(tables, read_rest=lambda: read(tables.wheels))
    return Inspect(tables)


def compare(old: Wheel, new: Wheel, **axes: Choice) -> "Compare":
    """What changed between two wheels, by member, kind and GPU architecture.

    Where one is a single wheel and the other a release, its counterpart there is meant.

    >>> compare(*getfixture("demo_wheels")).members["path"][0]
    'demo/table.bin'
    """
    from .analysis.choose import one_wheel
    from .loaders.contents import read, wheels_at
    from .views.compare import Compare

    before, after = wheels_at(old), wheels_at(new)
    tables = read(pl.concat([one_wheel(before, axes, after), one_wheel(after, axes, before)]))
    return Compare(tables, *tables.wheels["sha256"])
