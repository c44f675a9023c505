"""The wheels that one run of cibuildwheel or of maturin builds."""

import re
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ...domain import cibuildwheel, knowledge, words
from ...domain.cibuildwheel import Doubt
from ..workflow.jobs import mapping
from .project import Project, Repository, at, strings
from .repository import join
from .shell import UNKNOWN

_DATA = knowledge.read("checkout")
_PYTHON = re.compile(r"(?:(pypy|graalpy)\D{0,2})?(?<![\d.])3\.(\d+)(?:\.\d+)?(t?)", re.IGNORECASE)
_PREFIXES = {"": "cp", "pypy": "pp", "graalpy": "gp"}
_TARGET = "MACOSX_DEPLOYMENT_TARGET"


@dataclass(frozen=True, kw_only=True)
class Command:
    """A tool as a step starts it. Any text may hold UNKNOWN."""

    repository: Repository
    os: str | None  # the runner's
    arch: str | None
    folder: str  # the working directory
    variables: dict[str, str]
    origins: dict[str, str]  # the step that set a variable, where one did
    options: dict[str, str]
    edited: dict[str, str]  # the step that wrote to a file, by the file's path
    checkouts: dict[str, str]  # the repository in each folder; empty for the project's own


@dataclass(eq=False)
class Batch:
    """The wheels of one command, as rows of `planned`."""

    wheels: list[dict[str, Any]] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    reach: int = 0  # how far they get towards PyPI

    def unknown(self, code: str, detail: str) -> "Batch":
        self.doubts.append(Doubt("unknown", code, detail))
        return self


def of_cibuildwheel(command: Command, pin: str | None) -> Batch:
    version, doubts = cibuildwheel.resolve(pin)
    batch = Batch(doubts=doubts)
    options, variables = command.options, command.variables
    package = options.get("package-dir") or options.get("", ".")
    project = _project(command, package, batch)
    names = cibuildwheel.config_files(version)
    paths = [join(project.folder, name) for name in names]
    config = next(filter(None, map(command.repository.toml, paths)), project.pyproject)
    # The job may have the package in another folder than the checkout does.
    paths = [join(command.folder, package, name) for name in (*names, "pyproject.toml")]
    if file := options.get("config-file"):
        inside = project.folder if "{package}" in file else command.folder
        paths = [join(inside, file.replace("{package}", "."))]
        config = command.repository.toml(paths[0])
        if not config:
            batch.unknown("missing_file", file)
    for path in sorted(command.edited.keys() & paths):
        batch.unknown("edited", command.edited[path])

    choosing = {name: options.get(name, "") for name in ("only", "platform", "archs", "enable")}
    read = cibuildwheel.variables_read(command.os or "linux")
    choosing |= {name: variables.get(name, "") for name in sorted(read)}
    unsettled = [name for name, value in choosing.items() if UNKNOWN in value]
    for name in unsettled:
        step = command.origins.get(name)
        batch.unknown("script" if step else "computed", step or name)
    if {"only", "CIBW_BUILD"}.intersection(unsettled):
        return batch  # a guess would give each such job every wheel

    given: dict[str, Any] = {name: options[name] for name in options.keys() - unsettled}
    given["enable"] = given.get("enable", "").split()
    given["allow_empty"] = "allow-empty" in options
    given["prerelease_pythons"] = "prerelease-pythons" in options
    # A self-hosted runner may be any machine, which matters only if the answers differ.
    machines = product(
        [command.os] if command.os else ["linux", "macos"],
        [command.arch] if command.arch else ["x86_64", "aarch64"],
    )
    answers = [
        cibuildwheel.builds(
            cibuildwheel.Call(
                version=version,
                os=os,
                arch=arch,
                variables={name: variables[name] for name in variables.keys() - unsettled},
                options=given,
                config=at(config, "tool", "cibuildwheel"),
                requires_python=project.facts["requires_python"],
            )
        )
        for os, arch in machines
    ]
    builds, refusals = answers[0]
    if any(other != builds for other, _ in answers):
        return batch.unknown("runner", "runs-on")
    if all(doubt.kind != "unknown" for doubt in batch.doubts):
        batch.doubts += refusals
    for build in builds:
        # An `environment` that a script writes may hold a deployment target.
        may_rise = "macosx" in build.identifier and UNKNOWN in build.settings.split()
        extra = project.requirements(build.test_extras, build.test_groups)
        batch.wheels.append(
            project.facts
            | {
                "identifier": build.identifier,
                "tool": "cibuildwheel",
                "tool_version": version,
                "floor": None if may_rise else build.floor,
                "abi3": _is_abi3(build.identifier, f"{build.settings} {project.wheel_settings}"),
                "test_requires": [r for r in build.test_requires + extra if UNKNOWN not in r],
            }
        )
    return batch


def _is_abi3(identifier: str, settings: str) -> bool | None:
    if not (minor := re.match(r"cp3(\d+)-", identifier)):
        return False
    # `py-api` or `limited_api`. A literal start lets `re` skim a long setup.py for each build.
    oldest = re.search(r"api(?:(?<=py[-_]api)|(?<=limited[-_]api))\W+cp3(\d+)", settings)
    return int(oldest[1]) <= int(minor[1]) if oldest else None


def _project(command: Command, package: str, batch: Batch) -> Project:
    """The checkout stands in for an sdist, and for a folder that the job makes."""
    path = join(command.folder, package)
    around = [folder for folder in command.checkouts if f"{path}/".startswith(f"{folder}/")]
    if other := command.checkouts.get(max(around, key=len, default=".")):
        batch.unknown("remote", other)
    # actions/checkout may have put the repository in a folder of its own.
    for folder in (path, path.partition("/")[2] or ".", command.folder, "."):
        if (project := command.repository.project(folder)).exists:
            if folder != path and not path.endswith(".tar.gz"):
                batch.doubts.append(Doubt("assumed", "package", path))
            return project
    batch.unknown("missing_file", join(path, "pyproject.toml"))
    return project


def of_maturin(command: Command, python: str) -> Batch:
    """`python` is the version that the job has set up, which maturin takes if it is given none."""
    batch = Batch()
    options = command.options
    manifest = join(command.folder, options.get("manifest-path", "Cargo.toml"))
    beside = command.repository.project(join(manifest, ".."))
    project = beside if beside.exists else _project(command, ".", batch)
    settings = mapping(at(project.pyproject, "tool", "maturin"))
    stated = {key: " ".join(strings(settings, key)) for key in settings}
    features = f"{stated.get('features', '')} {options.get('features', '')}"
    if "manifest-path" not in options:
        default = "Cargo.toml" if project.text("Cargo.toml") else "rust/Cargo.toml"
        manifest = join(project.folder, stated.get("manifest-path", default))
    cargo = command.repository.toml(manifest)
    if not cargo:
        batch.unknown("missing_file", manifest)
    for name in ("target", "interpreter", "features", "manylinux", ""):
        if UNKNOWN in options.get(name, ""):
            batch.unknown("computed", name or "args")
    policy = options.get("manylinux") or stated.get("compatibility", "")
    if not (platform := _platform(command, policy)):
        return batch.unknown("target", options.get("target") or "runs-on")

    # The Pythons of a container are whichever its image has on the day.
    own = "" if "linux" in platform and options.get("container") != "off" else python
    named = _PYTHON.findall(options.get("interpreter", "")) or _PYTHON.findall(own)[-1:]
    pythons = [f"{_PREFIXES[kind.lower()]}3{minor}{t}" for kind, minor, t in named]
    for name in _DATA["graalpy"].keys() & pythons:
        batch.doubts.append(Doubt("assumed", "graalpy", _DATA["graalpy"][name]))
    wanted = _features(command.repository, cargo, features, "no-default-features" in options)
    oldest = min(map(int, re.findall(r"abi3-py3(\d+)", wanted)), default=None)
    if options.get("bindings", stated.get("bindings")) in ("bin", "cffi", "uniffi") or (
        cargo and "pyo3" not in f"{cargo} {settings}"
    ):
        pythons = ["py3"]
    else:
        if oldest:  # one wheel serves every CPython with the GIL
            stable = f"cp3{oldest}"
            pythons = [re.sub(r"^cp\d+$", stable, name) for name in pythons] or [stable]
        finds = {"find-interpreter", "f"}.intersection(options)
        if finds or not pythons or "abi3t" in wanted:
            batch.unknown("interpreters", options.get("interpreter") or "--find-interpreter")
    batch.wheels = [
        project.facts
        | {
            "identifier": f"{_DATA['graalpy'].get(name, name)}-{platform}",
            "tool": "maturin",
            "floor": _floor(command, platform, policy),
            "abi3": "abi3" in wanted and name[:2] == "cp" and name[-1] != "t",
        }
        for name in dict.fromkeys(pythons)
    ]
    return batch


def _platform(command: Command, policy: str) -> str | None:
    """A Rust target, or a short name that the runner's system completes."""
    target = command.options.get("target") or command.variables.get("CARGO_BUILD_TARGET")
    arch, *rest = (target or command.arch or "").split("-")
    systems = [system for word, system in _DATA["target_systems"].items() if word in str(rest)]
    system = systems[0] if systems else command.os
    name: str | None = at(_DATA["targets"], system or "", arch) or None
    if name and system == "linux":
        return f"{'musl' if 'musl' in f'{target} {policy}' else 'many'}linux_{name}"
    return name


def _floor(command: Command, platform: str, policy: str) -> str | None:
    family = platform.partition("_")[0]
    default = _DATA["floors"].get(platform) or _DATA["floors"].get(family)
    if family == "macosx":
        target = command.variables.get(_TARGET) or default
        if UNKNOWN in target:
            return None
        major, minor, *_ = f"{max(target, default, key=words.natural)}.0".split(".")
        return f"macOS {major}.{minor if major == '10' else 0}"
    libc = {"manylinux": "glibc", "musllinux": "musl"}.get(family)
    named = re.search(r"(\d)_(\d+)", policy.replace("2014", "2_17").replace("2010", "2_12"))
    # Built on the runner itself, a wheel needs whatever the runner's C library makes it need.
    native = command.options.get("container") == "off" and "zig" not in command.options
    if not libc or UNKNOWN in policy or (not named and native):
        return None
    return f"{libc} {'.'.join(named.groups()) if named else default}"


def _features(repository: Repository, cargo: dict[str, Any], asked: str, bare: bool) -> str:
    """The features of a crate that are on, and those that it turns on in PyO3."""
    features = re.findall(r"[^\s,]+", asked) + ([] if bare else ["default"])
    for feature in features:  # which grows, as features turn on others
        features += [new for new in strings(cargo, "features", feature) if new not in features]
    for crate in ("pyo3", "pyo3-ffi"):
        features += strings(cargo, "dependencies", crate, "features")
        if at(cargo, "dependencies", crate, "workspace"):
            for root in (cargo, repository.toml("Cargo.toml")):
                features += strings(root, "workspace", "dependencies", crate, "features")
    return " ".join(features)
