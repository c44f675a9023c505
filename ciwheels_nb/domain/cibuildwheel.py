"""Which wheels a run of cibuildwheel builds, and which settings it refuses.

What differs between its releases is in cibuildwheel.json, which scripts/cibuildwheel_table.py
generates. Nothing here is evaluated: cibuildwheel itself runs the `$(...)` in `environment`.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from . import tags
from .selectors import expand, pattern

# Each platform, with what its identifiers have in them.
_PLATFORMS = {
    "linux": "linux_",
    "macos": "macosx_",
    "windows": "-win",
    "pyodide": "pyodide_",
    "android": "android_",
    "ios": "ios_",
}
# The options that have no variable for each platform, such as CIBW_ARCHS_LINUX.
_FOR_ALL_PLATFORMS = ("build", "skip", "test-skip", "enable", "free-threaded-support")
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


@dataclass(frozen=True, kw_only=True)
class Call:
    """One run of cibuildwheel."""

    version: str  # as `resolve` gives it
    os: str  # the runner's, in the axes' spelling
    arch: str
    variables: Mapping[str, str]  # the step's whole environment
    # From the command line or the action: platform, archs, only, enable (a list), allow_empty
    # and prerelease_pythons.
    options: Mapping[str, Any]
    config: Mapping[str, Any]  # the [tool.cibuildwheel] table that applies
    requires_python: str | None  # the project's own


class Build(NamedTuple):
    identifier: str
    floor: str | None
    test_requires: list[str]
    test_extras: list[str]
    test_groups: list[str]
    settings: str  # its config-settings and environment, as text


class Doubt(NamedTuple):
    kind: str  # refused, assumed or unknown
    code: str  # a key of views/plan.toml
    detail: str


def builds(call: Call) -> tuple[list[Build], list[Doubt]]:
    """Where a setting is refused nothing is built, and these are the builds once it is removed."""
    try:
        run = _Run(call)
        if f"runner {call.os} {call.arch}" not in run.release:
            return [], [Doubt("unknown", "unlisted_runner", f"{call.os} {call.arch}")]
        found = [run.build(identifier) for identifier in run.identifiers()]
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
    fitting = list(_table())
    with suppress(InvalidSpecifier):  # a branch or a commit
        fitting = list(SpecifierSet(specifier).filter(fitting))
    if fitting:
        pinned = re.fullmatch(r"== *[\d.]+", specifier)
        return fitting[-1], [] if pinned else [Doubt("assumed", "floating_release", fitting[-1])]
    oldest = next(iter(_table()))
    named = re.search(r"\d+(\.\d+)*", specifier)
    if named and Version(named[0]) > Version(oldest):
        return named[0], [Doubt("assumed", "unlisted_release", named[0])]
    return oldest, [Doubt("unknown", "old_release", str(wanted))]


def variables_read(os: str) -> set[str]:
    """The environment variables that can change the identifiers on a runner of this system."""
    platforms = {os, "pyodide", "android", "ios"}
    return {*_CHOOSING, *(_variable(f"archs-{platform}") for platform in platforms)}


@cache
def _table() -> dict[str, dict[str, Any]]:
    return dict(json.loads((files(__package__) / "cibuildwheel.json").read_bytes()))


@cache
def _release(version: str) -> dict[str, Any]:
    """An entry of the table holds only what changed since the release before it."""
    listed = SpecifierSet(f"<={version}").filter(_table())
    return {part: value for name in listed for part, value in _table()[name].items()}


def _variable(key: str) -> str:
    return "CIBW_" + key.upper().replace("-", "_")


class _Run:
    """A call as its release reads it. `refusals` gathers what would stop it."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.release = _release(call.version)
        self.traits = self.release["traits"]
        self.refusals: list[Doubt] = []
        self.only = call.options.get("only")
        self.platform = self._platform()
        self.overrides = call.config.get("overrides", [])
        self.own_table = call.config.get(self.platform, {})
        self.from_variables = [self._variables(""), self._variables(f"-{self.platform}")]
        self.settings = self._settings([])

    def refuse(self, code: str, details: Iterable[str]) -> None:
        self.refusals += (Doubt("refused", code, detail) for detail in sorted(details))

    def _platform(self) -> str:
        options = self.call.options
        if self.only:
            self.refuse("only_with", filter(options.get, ("platform", "archs")))
            return next((name for name in _PLATFORMS if _PLATFORMS[name] in self.only), self.only)
        name = options.get("platform") or self.call.variables.get("CIBW_PLATFORM", "auto")
        if not name and "ignores_empty_platform" not in self.traits:
            self.refuse("empty_variable", ["CIBW_PLATFORM"])
        return self.call.os if name in ("", "auto") else name

    def _variables(self, suffix: str) -> dict[str, Any]:
        """The variables for all platforms or for one, as a table like those of the file."""
        variables = self.call.variables
        table: dict[str, Any] = {
            key: variables[name]
            for key in self.release["keys"]
            if (name := _variable(key + suffix)) in variables
            and not (suffix and key in _FOR_ALL_PLATFORMS)
        }
        rules = {"enable": "append"}
        if "inherit_everywhere" in self.traits:
            rules |= _inherit_rules(variables.get("CIBW_INHERIT", ""))
        return table | {"inherit": {key: rules.get(key + suffix) for key in table}}

    def _settings(self, overrides: list[dict[str, Any]]) -> dict[str, str]:
        """Each option as text. A later table replaces an earlier one, unless it inherits."""
        settings: dict[str, str] = dict.fromkeys(self.release["keys"], "") | self.release["images"]
        settings["archs"] = "auto"
        for table in (self.call.config, self.own_table, *overrides, *self.from_variables):
            rules = _inherit_rules(table.get("inherit", {}))
            for key in table.keys() & settings:
                text = self._text(key, table[key])
                if rules.get(key) == "append":
                    text = f"{settings[key]} {text}".strip()
                elif rules.get(key) == "prepend":
                    text = f"{text} {settings[key]}".strip()
                if text or not self._ignores_empty(key):
                    settings[key] = text
        if self.platform == "linux":
            images = {settings[key] for key in self.release["images"]}
            self.refuse("retired_image", images.intersection(self.release["retired"]))
        return settings

    def _ignores_empty(self, key: str) -> bool:
        if key == "archs":
            return "ignores_empty_archs" in self.traits
        return key.endswith(("-image", "free-threaded-support"))

    def _text(self, key: str, value: Any) -> str:
        if isinstance(value, dict):
            value = [f"{name}={item}" for name, item in value.items()]
        if not isinstance(value, list):
            return str(value)
        quoted = key == "test-requires" and "quoted_requirements" in self.traits
        return shlex.join(value) if quoted else " ".join(value)

    def _check_keys(self) -> None:
        keys = {*self.release["keys"], *(["inherit"] * ("inherit_everywhere" in self.traits))}
        platforms = {name for name in _PLATFORMS if f"identifiers {name}" in self.release}
        self.refuse("unknown_key", self.call.config.keys() - keys - platforms - {"overrides"})
        allowed = keys.difference(self.release["forbidden"].get(self.platform, "").split())
        self.refuse(
            "unknown_key", (f"{self.platform}.{k}" for k in self.own_table.keys() - allowed)
        )
        for override in self.overrides:
            if not override.get("select"):
                self.refuse("override_without_select", ["select"])
            if "refuses_override_keys" in self.traits:
                self.refuse("unknown_key", override.keys() - keys - {"select"})

    def _groups(self) -> set[str]:
        """The enable groups that are on."""
        options, variables, known = self.call.options, self.call.variables, self.release["enable"]
        words = " ".join([self.settings.get("enable", ""), *options.get("enable", [])]).split()
        self.refuse("unknown_group", set(words) - known.keys())
        if options.get("enable") and "enable_flag" not in self.traits:
            self.refuse("unknown_flag", ["--enable"])
        if "refuses_free_threaded_variable" in self.traits:
            self.refuse("retired_switch", variables.keys() & {"CIBW_FREE_THREADED_SUPPORT"})
        switches = {
            "cpython-freethreading": self.settings.get("free-threaded-support"),
            "cpython-prerelease": options.get("prerelease_pythons")
            or variables.get("CIBW_PRERELEASE_PYTHONS"),
        }
        groups = set()
        if "switches" in self.traits:
            groups = {group for group in switches if str(switches[group]).lower() in _TRUE}
        elif options.get("prerelease_pythons"):
            self.refuse("unknown_flag", ["--prerelease-pythons"])
        if words:
            self.refuse("switch_with_enable", groups)
        groups.update(*(known.get(word, []) for word in words))
        return groups.union(self.release["only"] if self.only else [])

    def _archs(self, meanings: dict[str, str]) -> set[str]:
        """`meanings` has what `auto` and its kin stand for on this runner."""
        known = meanings["all"].split()
        if "archs_in_any_case" in self.traits:
            meanings = meanings | {arch.lower(): arch for arch in known}
        text = self.call.options.get("archs") or self.settings["archs"]
        archs = set[str]()
        for word in re.split(r"[\s,]+", text):
            meaning = word if word in known else meanings.get(word.lower(), word)
            archs.update(meaning.split())
        if self.only:
            return set(known)
        self.refuse("unknown_arch", archs.difference(known))
        if not archs:
            self.refuse("no_archs", [text])
        return archs

    def identifiers(self) -> list[str]:
        call, release = self.call, self.release
        meanings = release[f"runner {call.os} {call.arch}"].get(self.platform)
        if not meanings:
            self.refuse("unknown_platform", [self.platform])
            return []
        self._check_keys()
        groups, archs = self._groups(), self._archs(meanings)
        off = " ".join(needs for group, needs in release["needs"].items() if group not in groups)
        build = self.only or self.settings["build"] or "*"
        if "refuses_unmatched_build" in self.traits:
            self.refuse("unmatched_build", _unmatched(call.version, call.os, build, off))
        skip = "" if self.only else self.settings["skip"]
        if (call.os, call.arch) == ("macos", "x86_64"):
            skip += " {pp,gp}*-macosx_arm64"  # PyPy and GraalPy cannot cross-compile
        wanted, unwanted = pattern(build, call.os), pattern(f"{skip} {off}", call.os)
        requires = call.variables.get("CIBW_PROJECT_REQUIRES_PYTHON") or call.requires_python
        chosen = [
            identifier
            for arch, listed in release[f"identifiers {self.platform}"].items()
            if arch in archs
            for identifier in expand(listed)
            if wanted.match(identifier)
            and not unwanted.match(identifier)
            and tags.allows(requires, (3, int(re.findall(r"\d+", identifier)[0][1:])))
        ]
        allow_empty = call.options.get("allow_empty") or (
            "allow_empty_variable" in self.traits
            and call.variables.get("CIBW_ALLOW_EMPTY", "").lower() in _TRUE
        )
        if not (chosen or allow_empty or self.refusals):
            self.refuse("nothing_selected", [build])
        return chosen

    def build(self, identifier: str) -> Build:
        def selects(selector: Any) -> bool:
            return bool(pattern(self._text("select", selector), self.call.os).match(identifier))

        overrides = [table for table in self.overrides if selects(table.get("select", ""))]
        settings = self._settings(overrides) if overrides else self.settings
        if "refuses_placeholders" in self.traits:
            commands = settings["test-command"] + settings["before-build"]
            self.refuse("retired_placeholder", re.findall(r"\{python}|\{pip}", commands))
        tested = settings["test-command"] and not selects(self.settings["test-skip"])
        tests = settings if tested else {}
        requires = tests.get("test-requires", "").split()
        if "quoted_requirements" in self.traits:
            with suppress(ValueError):
                requires = shlex.split(tests.get("test-requires", ""))
        return Build(
            identifier,
            self._floor(identifier, settings),
            requires,
            tests.get("test-extras", "").replace(",", " ").split(),
            tests.get("test-groups", "").split(),
            f"{settings['config-settings']} {settings['environment']}".strip(),
        )

    def _floor(self, identifier: str, settings: dict[str, str]) -> str | None:
        family, _, arch = identifier.split("-")[1].partition("_")
        if self.platform == "linux":
            # PyPy too gets this image: the manylinux-pypy_*-image options are read but not used.
            image = settings[f"{family}-{arch}-image"]
            known = self.release["aliases"][arch].split() + self.release["retired"]
            if _IMAGE.fullmatch(image) and image not in known:
                self.refuse("unknown_image", [f"{image} for {arch}"])
            named = _IMAGE.search(image)
            return _floor_of(f"{named[0]}_{arch}") if named else None
        if self.platform != "macos":
            return None
        default = next(t for t, ids in self.release["targets"].items() if identifier in expand(ids))
        assigned = re.findall(rf"\b{_TARGET}=[\"']?([^\s\"']*)", settings["environment"])
        target = assigned[-1] if assigned else self.call.variables.get(_TARGET) or default
        if not re.fullmatch(r"\d\d(\.\d+)*", target):
            return None
        highest = max(Version(target), Version(default), Version("11" if arch == "arm64" else "0"))
        # From macOS 11 on, a wheel's tag names only the major version.
        return f"macOS {highest.major}.{highest.minor if highest.major < 11 else 0}"


def _inherit_rules(value: Any) -> dict[str, Any]:
    """A table, or text such as 'skip; test-requires: prepend', where a bare name appends."""
    if isinstance(value, dict):
        return value
    return {key: rule or "append" for key, rule in re.findall(r"([\w-]+)(?:: *(\w+))?", value)}


@cache
def _unmatched(version: str, os: str, build: str, off: str) -> list[str]:
    """The words of `build` that match no enabled identifier of any platform."""
    release, disabled = _release(version), pattern(off)
    enabled = [
        identifier
        for platform in _PLATFORMS
        for listed in release.get(f"identifiers {platform}", {}).values()
        for identifier in expand(listed)
        if not disabled.match(identifier)
    ]
    return [word for word in build.split() if not any(map(pattern(word, os).match, enabled))]


def _floor_of(tag: str) -> str:
    [(platform, (major, minor))] = tags.machines(tag).items()
    return f"{platform.system} {major}.{minor}"
