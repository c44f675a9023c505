"""Which wheels a run of cibuildwheel builds, and which settings it refuses."""

import re
import shlex
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from . import tags
from .cibuildwheel_options import PLATFORMS, Call, Doubt, Options, read_release, releases, variable
from .selectors import expand, pattern

__all__ = ["Build", "Call", "Doubt", "builds", "resolve", "variables_read"]

_TRUE = ("y", "yes", "t", "true", "on", "1")
_IMAGE = re.compile(r"manylinux(1|2010|2014)(?!\d)|(many|musl)linux_\d_\d\d?")
_TARGET = "MACOSX_DEPLOYMENT_TARGET"
_CHOOSING = (
    "CIBW_ARCHS",
    "CIBW_BUILD",
    "CIBW_ENABLE",
    "CIBW_FREE_THREADED_SUPPORT",
    "CIBW_INHERIT",
    "CIBW_PLATFORM",
    "CIBW_PRERELEASE_PYTHONS",
    "CIBW_PROJECT_REQUIRES_PYTHON",
    "CIBW_SKIP",
)


class Build(NamedTuple):
    identifier: str
    floor: str | None
    test_requires: list[str]
    test_extras: list[str]
    test_groups: list[str]
    settings: str  # its config-settings and environment, as text


def builds(call: Call) -> tuple[list[Build], list[Doubt]]:
    """Where a setting is refused nothing is built, and these are the builds once it is removed."""
    try:
        run = Options(call)
        if f"runner {call.os} {call.arch}" not in run.release:
            return [], [Doubt("unknown", "unlisted_runner", f"{call.os} {call.arch}")]
        found = [_build(run, identifier) for identifier in _identifiers(run)]
    except (AttributeError, TypeError):  # TOML lets a list stand where a table belongs
        return [], [Doubt("refused", "malformed_table", "tool.cibuildwheel")]
    return found, list(dict.fromkeys(run.refusals))


def resolve(wanted: str | None) -> tuple[str, list[Doubt]]:
    """The release that a version, a tag or a specifier stands for. None is the newest.

    >>> resolve("v2.21.3")
    ('2.21.3', [])
    >>> resolve("v2.21")
    ('2.21.3', [Doubt(kind='assumed', code='floating_release', detail='2.21.3')])
    """
    specifier = (wanted or "").strip().removeprefix("v")
    if specifier[:1].isdigit():
        specifier = f"=={specifier}" if specifier.count(".") > 1 else f"=={specifier}.*"
    fitting = list(releases())
    with suppress(InvalidSpecifier):  # a branch or a commit
        fitting = list(SpecifierSet(specifier).filter(fitting))
    if fitting:
        pinned = re.fullmatch(r"== *[\d.]+", specifier)
        return fitting[-1], [] if pinned else [Doubt("assumed", "floating_release", fitting[-1])]
    oldest = next(iter(releases()))
    named = re.search(r"\d+(\.\d+)*", specifier)
    if named and Version(named[0]) > Version(oldest):
        return named[0], [Doubt("assumed", "unlisted_release", named[0])]
    return oldest, [Doubt("unknown", "old_release", str(wanted))]


def config_files(version: str) -> list[str]:
    """Where in the package's folder it looks for settings, if it is given no file."""
    has_own = "own_config_file" in read_release(version)["traits"]
    return ["cibuildwheel.toml", ".cibuildwheel.toml"] * has_own + ["pyproject.toml"]


def variables_read(os: str) -> set[str]:
    """The environment variables that can change the identifiers on a runner of this system."""
    platforms = {os, "pyodide", "android", "ios"}
    return {*_CHOOSING, *(variable(f"archs-{platform}") for platform in platforms)}


def _groups(run: Options) -> set[str]:
    """The enable groups that are on."""
    options, variables, known = run.call.options, run.call.variables, run.release["enable"]
    words = _group_words(run, run.settings.get("enable", "").split())
    words += _group_words(run, options.get("enable", []))
    if options.get("enable") and "enable_flag" not in run.traits:
        run.refuse("unknown_flag", ["--enable"])
    if "refuses_free_threaded_variable" in run.traits:
        run.refuse("retired_switch", variables.keys() & {"CIBW_FREE_THREADED_SUPPORT"})
    switches = {
        "cpython-freethreading": run.settings.get("free-threaded-support"),
        "cpython-prerelease": options.get("prerelease_pythons")
        or variables.get("CIBW_PRERELEASE_PYTHONS"),
    }
    groups = set()
    if "switches" in run.traits:
        groups = {group for group in switches if str(switches[group]).lower() in _TRUE}
    elif options.get("prerelease_pythons"):
        run.refuse("unknown_flag", ["--prerelease-pythons"])
    if words:
        run.refuse("switch_with_enable", groups)
    groups.update(*(known.get(word, []) for word in words))
    return groups.union(run.release["only"] if run.only else [])


def _group_words(run: Options, words: list[str]) -> list[str]:
    """cibuildwheel stops reading at `all`, and then forgets the groups before it."""
    read = words[: words.index("all") + 1] if "all" in words else words
    run.refuse("unknown_group", set(read) - run.release["enable"].keys())
    return ["all"] if "all" in words else words


def _archs(run: Options, meanings: dict[str, str]) -> set[str]:
    """`meanings` has what `auto` and its kin stand for on this runner."""
    known = meanings["all"].split()
    if "archs_in_any_case" in run.traits:
        meanings = meanings | {arch.lower(): arch for arch in known}
    text = run.call.options.get("archs") or run.settings["archs"]
    archs = set[str]()
    for word in re.split(r"[\s,]+", text):
        meaning = None if word in known else meanings.get(word.lower())
        archs.update([word] if meaning is None else meaning.split())
    if "" in archs:
        run.refuse("empty_arch", [text])
    if run.only:
        return set(known)
    run.refuse("unknown_arch", archs.difference(known, [""]))
    if not archs:
        run.refuse("no_archs", [text])
    return archs


def _identifiers(run: Options) -> list[str]:
    call, release = run.call, run.release
    meanings = release[f"runner {call.os} {call.arch}"].get(run.platform)
    if not meanings:
        run.refuse("unknown_platform", [run.platform])
        return []
    run.check_keys()
    groups, archs = _groups(run), _archs(run, meanings)
    off = " ".join(needs for group, needs in release["needs"].items() if group not in groups)
    build = run.only or run.settings["build"] or "*"
    if "refuses_unmatched_build" in run.traits:
        run.refuse("unmatched_build", _unmatched(call.version, call.os, build, off))
    skip = "" if run.only else run.settings["skip"]
    if (call.os, call.arch) == ("macos", "x86_64"):
        skip += " {pp,gp}*-macosx_arm64"  # PyPy and GraalPy cannot cross-compile
    wanted, unwanted = pattern(build, call.os), pattern(f"{skip} {off}", call.os)
    requires = call.variables.get("CIBW_PROJECT_REQUIRES_PYTHON") or call.requires_python
    chosen = [
        identifier
        for arch, listed in release[f"identifiers {run.platform}"].items()
        if arch in archs
        for identifier in expand(listed)
        if wanted.match(identifier)
        and not unwanted.match(identifier)
        and tags.allows(requires, (3, int(re.findall(r"\d+", identifier)[0][1:])))
    ]
    allow_empty = call.options.get("allow_empty") or (
        "allow_empty_variable" in run.traits
        and call.variables.get("CIBW_ALLOW_EMPTY", "").lower() in _TRUE
    )
    if not (chosen or allow_empty or run.refusals):
        run.refuse("nothing_selected", [build])
    return chosen


def _build(run: Options, identifier: str) -> Build:
    def selects(selector: Any) -> bool:
        return bool(pattern(run.text("select", selector), run.call.os).match(identifier))

    overrides = [table for table in run.overrides if selects(table.get("select", ""))]
    settings = run.settings_with(overrides) if overrides else run.settings
    if "refuses_placeholders" in run.traits:
        commands = settings["test-command"] + settings["before-build"]
        run.refuse("retired_placeholder", re.findall(r"\{python}|\{pip}", commands))
    tested = settings["test-command"] and not selects(run.settings["test-skip"])
    tests = settings if tested else {}
    requires = tests.get("test-requires", "").split()
    if "quoted_requirements" in run.traits:
        with suppress(ValueError):
            requires = shlex.split(tests.get("test-requires", ""))
    return Build(
        identifier,
        _floor(run, identifier, settings),
        requires,
        tests.get("test-extras", "").replace(",", " ").split(),
        tests.get("test-groups", "").split(),
        f"{settings['config-settings']} {settings['environment']}".strip(),
    )


def _floor(run: Options, identifier: str, settings: dict[str, str]) -> str | None:
    family, _, arch = identifier.split("-")[1].partition("_")
    if run.platform == "linux":
        # PyPy too gets this image: the manylinux-pypy_*-image options are read but not used.
        image = settings[f"{family}-{arch}-image"]
        known = run.release["aliases"][arch].split() + run.release["retired"]
        if _IMAGE.fullmatch(image) and image not in known:
            run.refuse("unknown_image", [f"{image} for {arch}"])
        named = _IMAGE.search(image)
        return _floor_of(f"{named[0]}_{arch}") if named else None
    if run.platform != "macos":
        return None
    default = next(t for t, ids in run.release["targets"].items() if identifier in expand(ids))
    assigned = re.findall(rf"\b{_TARGET}=[\"']?([^\s\"']*)", settings["environment"])
    target = assigned[-1] if assigned else run.call.variables.get(_TARGET) or default
    if not re.fullmatch(r"\d\d(\.\d+)*", target):
        return None
    highest = max(Version(target), Version(default), Version("11" if arch == "arm64" else "0"))
    # From macOS 11 on, a wheel's tag names only the major version.
    return f"macOS {highest.major}.{highest.minor if highest.major < 11 else 0}"


@cache
def _unmatched(version: str, os: str, build: str, off: str) -> list[str]:
    """The words of `build` that match no enabled identifier of any platform."""
    release, disabled = read_release(version), pattern(off)
    enabled = [
        identifier
        for platform in PLATFORMS
        for listed in release.get(f"identifiers {platform}", {}).values()
        for identifier in expand(listed)
        if not disabled.match(identifier)
    ]
    return [word for word in build.split() if not any(map(pattern(word, os).match, enabled))]


def _floor_of(tag: str) -> str:
    [(platform, (major, minor))] = tags.machines(tag).items()
    return f"{platform.system} {major}.{minor}"
