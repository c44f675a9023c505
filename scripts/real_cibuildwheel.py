"""Ask the cibuildwheel that can be imported, on an imitated runner. Nothing is built.

With `describe`, it prints that release's part of the table. With `run`, it reads a list of calls
as JSON, and prints what each would build. Each release needs a process of its own.
"""

import ast
import contextlib
import copy
import importlib
import inspect
import io
import json
import os
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

# The runners, in the axes' spelling, with `sys.platform` and `platform.machine()`.
RUNNERS = {
    "linux x86_64": ("linux", "x86_64"),
    "linux aarch64": ("linux", "aarch64"),
    "linux ppc64le": ("linux", "ppc64le"),
    "linux s390x": ("linux", "s390x"),
    "macos x86_64": ("darwin", "x86_64"),
    "macos aarch64": ("darwin", "arm64"),
    "windows x86_64": ("win32", "AMD64"),
    "windows aarch64": ("win32", "ARM64"),
}
# The systems that can build for each platform, from cibuildwheel's manual. It only finds out
# in the middle of a build, so it cannot be asked.
HOSTS = {
    "linux": ["linux", "macos", "windows"],
    "macos": ["macos"],
    "windows": ["windows"],
    "pyodide": ["linux", "macos"],
    "android": ["linux", "macos"],
    "ios": ["macos"],
}
# How groups were turned on before `enable`.
SWITCHES = {
    "cpython-prerelease": "CIBW_PRERELEASE_PYTHONS",
    "cpython-freethreading": "CIBW_FREE_THREADED_SUPPORT",
}
ALIASES = ["manylinux1", "manylinux2010", "manylinux2014", "manylinux_2_24", "musllinux_1_1"]


@cache
def module(*names):
    """The first of these modules that this release has."""
    for name in names:
        with contextlib.suppress(ImportError):
            return importlib.import_module(f"cibuildwheel.{name}")
    return None


def platforms():
    return {name: found for name in HOSTS if (found := module(f"platforms.{name}", name))}


def resource(name):
    return (Path(module("options").__file__).parent / "resources" / name).read_text("utf-8")


@contextlib.contextmanager
def imitating(runner):
    system, machine = RUNNERS[runner]
    # fnmatch ignores case on Windows.
    paths = SimpleNamespace(normcase=str.lower if system == "win32" else str)
    with (
        mock.patch("platform.machine", return_value=machine),
        mock.patch("fnmatch.os", SimpleNamespace(path=paths)),
        # GitHub's Arm runners can run 32-bit code.
        mock.patch.object(module("architecture"), "_check_aarch32_el0", create=True),
        mock.patch("sys.platform", system),
    ):
        yield


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(item)}' for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def run(os_name="linux", arch="x86_64", variables=(), options=(), config=(), requires_python=None):
    """What one call would build, by identifier, or None if cibuildwheel refuses it."""
    project = {"requires-python": requires_python} if requires_python else {}
    Path("pyproject.toml").write_text(
        f"project = {toml(project)}\ntool.cibuildwheel = {toml(dict(config))}\n"
        'dependency-groups = {"test" = []}'
    )
    arguments = ["cibuildwheel"]
    for name, value in dict(options).items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            arguments.append(flag if item is True else f"{flag}={item}")

    built = {}

    def record(options, _folder):
        chosen = options.globals
        found = platforms()[options.platform]
        for python in found.get_python_configurations(chosen.build_selector, chosen.architectures):
            built[python.identifier] = describe_build(python, options)

    with contextlib.ExitStack() as stack:
        for found in platforms().values():
            stack.enter_context(mock.patch.object(found, "build", record))
        stack.enter_context(mock.patch.dict(os.environ, dict(variables, CI="true"), clear=True))
        stack.enter_context(mock.patch("sys.argv", arguments))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        stack.enter_context(imitating(f"{os_name} {arch}"))
        try:
            module("__main__").main()
        except (Exception, SystemExit):  # Some mistakes end in a traceback.
            return None
    return built


def describe_build(python, options):
    own = options.build_options(python.identifier)
    tested = own.test_command and own.globals.test_selector(python.identifier)
    build = {"test_requires": own.test_requires if tested else [], "runs_on": None}
    if options.platform == "linux":
        family, arch = python.identifier.split("-")[1].split("_", 1)
        build["runs_on"] = getattr(own, f"{family}_images")[arch].split("/")[-1]
    if options.platform == "macos":
        # This runs the commands in `environment`, and the calls here have none.
        environment = own.environment.as_dictionary(os.environ)
        names = {"python_configuration": python, "env": environment}
        exec(target_code(), vars(platforms()["macos"]) | names)
        build["runs_on"] = environment["MACOSX_DEPLOYMENT_TARGET"]
    return build


@cache
def target_code():
    """The statements that choose a macOS target. The rest of their function installs Python."""
    function = ast.parse(inspect.getsource(platforms()["macos"].setup_python)).body[0]
    about = re.compile(r"^config_is_|default_target|MACOSX_DEPLOYMENT_TARGET")
    kept = [statement for statement in function.body if about.search(ast.unparse(statement))]
    return compile(ast.Module(kept, []), "setup_python", "exec")


def everywhere(variables):
    """The builds for all platforms and architectures."""
    builds = {}
    for platform in platforms():
        host = ("windows", "x86_64") if platform == "windows" else ("macos", "aarch64")
        builds |= run(*host, {"CIBW_PLATFORM": platform, "CIBW_ARCHS": "all", **variables})
    return builds


def braces(identifiers):
    """'{cp311,cp312}-win32' for two identifiers."""
    pythons = defaultdict(list)
    for identifier in identifiers:
        python, tag = identifier.split("-")
        pythons[tag].append(python)
    return " ".join(
        f"{{{','.join(names)}}}-{tag}" if names[1:] else f"{names[0]}-{tag}"
        for tag, names in pythons.items()
    )


def selector(chosen, known):
    """A short selector for exactly the chosen identifiers."""
    mixed = {identifier.split("-")[0] for identifier in known if identifier not in chosen}
    pythons = [(identifier.split("-")[0], identifier) for identifier in known]
    return braces(
        dict.fromkeys(
            i if python in mixed else f"{python}-*" for python, i in pythons if i in chosen
        )
    )


def describe_groups():
    """All builds, and what `enable` and `only` do to them."""
    found = module("selector", "util")
    kinds = getattr(found, "EnableGroup", None) or getattr(found, "EnableGroups", ())
    names = sorted(group.value for group in kinds)

    def turned_on(groups):
        if names:
            return {"CIBW_ENABLE": " ".join(groups)}
        return {SWITCHES[group]: "1" for group in groups}

    groups = names or list(SWITCHES)
    builds = everywhere(turned_on(groups))
    needs = {
        group: builds.keys() - everywhere(turned_on(set(groups) - {group})) for group in groups
    }
    needs = {group: identifiers for group, identifiers in needs.items() if identifiers}
    enable = {name: [name] for name in names}
    if names and run(variables={"CIBW_ENABLE": "all"}):
        with_all = everywhere({"CIBW_ENABLE": "all"})
        enable["all"] = [group for group in needs if needs[group] & with_all.keys()]
    return builds, {
        "enable": enable,
        "needs": {group: selector(needs[group], builds) for group in needs},
        "only": [g for g in needs if run("macos", "aarch64", options={"only": min(needs[g])})],
    }


def describe_archs(known):
    """Each platform's identifiers by architecture, and what `auto` and its kin mean."""
    kind, parts = module("architecture").Architecture, {}
    for platform, found in platforms().items():
        with imitating("macos aarch64"):
            parts[f"identifiers {platform}"] = {
                arch.value: braces(
                    python.identifier
                    for python in found.get_python_configurations(known.__contains__, {arch})
                )
                for arch in sorted(kind.all_archs(platform), key=lambda arch: arch.value)
            }
    for runner in RUNNERS:
        with imitating(runner):
            parts[f"runner {runner}"] = {
                platform: {
                    word: arch_names(word, platform)
                    for word in ("auto", "auto32", "auto64", "native", "all")
                }
                for platform in platforms()
                if runner.split()[0] in HOSTS[platform]
            }
    return parts


def arch_names(word, platform):
    try:
        archs = module("architecture").Architecture.parse_config(word, platform)
    except ValueError:
        return word  # which is then refused as an unknown architecture
    return " ".join(sorted(arch.value for arch in archs))


def describe_keys():
    defaults = tomllib.loads(resource("defaults.toml"))["tool"]["cibuildwheel"]
    images = {key: value for key, value in defaults.items() if key.endswith("-image")}
    aliases = {
        section.split("]")[0]: " ".join(re.findall(r"^(\w+) =", section, re.MULTILINE))
        for section in resource("pinned_docker_images.cfg").split("[")[1:]
    }
    forbidden = module("options").DISALLOWED_OPTIONS
    return {
        "keys": sorted(defaults.keys() - HOSTS),
        "forbidden": {name: " ".join(sorted(forbidden[name])) for name in sorted(forbidden)},
        "images": images,
        "aliases": aliases,
        "retired": [a for a in ALIASES if not run(config={"manylinux-s390x-image": a})],
    }


def describe_traits():
    """How this release treats what the releases disagree about."""
    unused = {"select": "none"}
    appended = {"overrides": [{"select": "*", "inherit": {"test-requires": "append"}}]}
    appended["overrides"][0]["test-requires"] = "b"

    def requirements(value, **config):
        builds = run(config={"test-command": "x", "test-requires": value, **config})
        return next(iter(builds.values()))["test_requires"]

    traits = {
        "allow_empty_variable": run(variables={"CIBW_SKIP": "*", "CIBW_ALLOW_EMPTY": "1"}) == {},
        "archs_in_any_case": run(variables={"CIBW_ARCHS": "X86_64"}),
        "enable_flag": run(options={"enable": ["pypy"]}),
        "ignores_empty_archs": run(variables={"CIBW_ARCHS": ""}),
        "ignores_empty_platform": run(variables={"CIBW_PLATFORM": ""}),
        "inherit_everywhere": run(config={"inherit": {}}),
        "inherit": requirements("a", **appended) == ["a", "b"],
        "own_config_file": hasattr(module("options"), "CONFIG_FILE_NAMES"),
        "quoted_requirements": requirements(["a b"]) == ["a b"],
        "refuses_free_threaded_variable": not run(variables={"CIBW_FREE_THREADED_SUPPORT": "0"}),
        "refuses_override_keys": not run(config={"overrides": [{**unused, "nonsense": ""}]}),
        "refuses_placeholders": not run(config={"before-build": "{pip} list"}),
        "refuses_unmatched_build": not run(variables={"CIBW_BUILD": "* nonsense"}),
        "switches": "prerelease_pythons" in module("options").CommandLineArguments.__annotations__,
    }
    return [name for name, holds in traits.items() if holds]


def describe():
    builds, groups = describe_groups()
    targets = defaultdict(set)
    for identifier, build in builds.items():
        if "macosx" in identifier:
            targets[build["runs_on"]].add(identifier)
    return {
        **describe_archs(builds),
        **groups,
        **describe_keys(),
        "targets": {target: selector(targets[target], builds) for target in sorted(targets)},
        "traits": describe_traits(),
    }


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["CIBW_CACHE_PATH"] = folder
        module("__main__")
        # Most of a call's time would go to parsing the same resources again.
        parse = cache(tomllib.loads)
        tomllib.load = lambda file: copy.deepcopy(parse(file.read().decode()))
        if sys.argv[1] == "describe":
            answer = describe()
        else:
            answer = [run(call.pop("os"), **call) for call in json.load(sys.stdin)]
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
