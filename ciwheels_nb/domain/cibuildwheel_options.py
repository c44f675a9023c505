"""A call of cibuildwheel as its release reads it: variables over the file over the defaults.

What differs between releases is in cibuildwheel.json, which scripts/cibuildwheel_table.py
generates. Values stay text: cibuildwheel itself runs the `$(...)` in `environment`.
"""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet

# Each platform, with what its identifiers have in them.
PLATFORMS = {
    "linux": "linux_",
    "macos": "macosx_",
    "windows": "-win",
    "pyodide": "pyodide_",
    "android": "android_",
    "ios": "ios_",
}
# The options that have no variable for each platform, such as CIBW_ARCHS_LINUX.
_FOR_ALL_PLATFORMS = ("build", "skip", "test-skip", "enable", "free-threaded-support")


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


class Doubt(NamedTuple):
    kind: str  # refused, assumed or unknown
    code: str  # a key of views/plan.toml
    detail: str


@cache
def releases() -> dict[str, dict[str, Any]]:
    return dict(json.loads((files(__package__) / "cibuildwheel.json").read_bytes()))


@cache
def read_release(version: str) -> dict[str, Any]:
    """An entry of the table holds only what changed since the release before it."""
    listed = SpecifierSet(f"<={version}").filter(releases())
    return {part: value for name in listed for part, value in releases()[name].items()}


def variable(key: str) -> str:
    return "CIBW_" + key.upper().replace("-", "_")


class Options:
    """A call as its release reads it. `refusals` gathers what would stop it."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.release = read_release(call.version)
        self.traits = self.release["traits"]
        self.refusals: list[Doubt] = []
        self.only = call.options.get("only")
        self.platform = self._platform()
        self.overrides = call.config.get("overrides", [])
        self.own_table = call.config.get(self.platform, {})
        self.from_variables = [self._variables(""), self._variables(f"-{self.platform}")]
        self.settings = self.settings_with([])

    def refuse(self, code: str, details: Iterable[str]) -> None:
        self.refusals += (Doubt("refused", code, detail) for detail in sorted(details))

    def _platform(self) -> str:
        options = self.call.options
        name = options.get("platform") or self.call.variables.get("CIBW_PLATFORM", "auto")
        if not name and "ignores_empty_platform" not in self.traits:
            self.refuse("empty_variable", ["CIBW_PLATFORM"])
        if self.only:
            self.refuse("only_with", filter(options.get, ("platform", "archs")))
            return next((name for name in PLATFORMS if PLATFORMS[name] in self.only), self.only)
        return self.call.os if name in ("", "auto") else name

    def _variables(self, suffix: str) -> dict[str, Any]:
        """The variables for all platforms or for one, as a table like those of the file."""
        variables = self.call.variables
        table: dict[str, Any] = {
            key: variables[name]
            for key in self.release["keys"]
            if (name := variable(key + suffix)) in variables
            and not (suffix and key in _FOR_ALL_PLATFORMS)
        }
        rules = {"enable": "append"}
        if "inherit_everywhere" in self.traits:
            rules |= _inherit_rules(variables.get("CIBW_INHERIT", ""))
        return table | {"inherit": {key: rules.get(key + suffix) for key in table}}

    def settings_with(self, overrides: list[dict[str, Any]]) -> dict[str, str]:
        """Each option as text. A later table replaces an earlier one, unless it inherits."""
        settings: dict[str, str] = dict.fromkeys(self.release["keys"], "") | self.release["images"]
        settings["archs"] = "auto"
        for table in (self.call.config, self.own_table, *overrides, *self.from_variables):
            rules = _inherit_rules(table.get("inherit", {}) if "inherit" in self.traits else {})
            for key in table.keys() & settings:
                text = self.text(key, table[key])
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

    def text(self, key: str, value: Any) -> str:
        if isinstance(value, dict):
            value = [f"{name}={item}" for name, item in value.items()]
        if not isinstance(value, list):
            return str(value)
        quoted = key == "test-requires" and "quoted_requirements" in self.traits
        return shlex.join(value) if quoted else " ".join(value)

    def check_keys(self) -> None:
        keys = {*self.release["keys"], *(["inherit"] * ("inherit_everywhere" in self.traits))}
        platforms = {name for name in PLATFORMS if f"identifiers {name}" in self.release}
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


def _inherit_rules(value: Any) -> dict[str, Any]:
    """A table, or text such as 'skip; test-requires: prepend', where a bare name appends."""
    if isinstance(value, dict):
        return value
    return {key: rule or "append" for key, rule in re.findall(r"([\w-]+)(?:: *(\w+))?", value)}
