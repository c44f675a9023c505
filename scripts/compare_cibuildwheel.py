"""Hold `builds` against every real release in the table, over seeded random calls."""

import json
import random
import re
import sys

from cibuildwheel_table import TABLE, ask, command_line, for_each

from ciwheels_nb.domain.cibuildwheel import Call, builds

RUNNERS = [(os, arch) for os in ("linux", "macos", "windows") for arch in ("x86_64", "aarch64")]
ARCHS = {
    "linux": ["x86_64 aarch64", "x86_64\n", "i686,s390x", "armv7l", "auto riscv64"],
    "macos": ["x86_64 arm64", "universal2", "arm64", "auto,universal2"],
    "windows": ["AMD64", "x86 ARM64", "ARM64", "amd64"],
}
ALSO_BUILDS = {"linux": ["pyodide", "android"], "macos": ["pyodide", "ios"], "windows": []}
SELECTORS = [
    *("*", "cp3*", "cp3{9,10}-*", "cp3{10..13}-*", "cp313{,t}-*", "cp31?t-*", "cp314*", "pp*"),
    *("*-musllinux_*", "*_{i686,s390x}", "*-win32", "*_AMD64", "?p3[!9]*", "gp*", "cp38-*"),
    *("cp3{9,1{1,2}}-*", "cp{39}-*", "*64"),
]
GROUPS = ["pypy", "pypy-eol", "cpython-prerelease", "cpython-freethreading", "graalpy", "all"]
IMAGES = ["manylinux2014", "manylinux_2_28", "manylinux2010", "own/manylinux_2_34_x86_64:1", ""]
ONLY = {
    "linux": ["cp311-manylinux_s390x", "cp313t-musllinux_x86_64", "pp310-manylinux_x86_64"],
    "macos": ["cp312-macosx_arm64", "pp39-macosx_arm64", "cp314-macosx_universal2"],
    "windows": ["cp312-win32", "cp38-win_amd64", "cp315t-win_arm64"],
}


def random_call(rng):
    os, arch = rng.choice(RUNNERS)

    def some(chance, choices):
        return {
            name: rng.choice(values) for name, values in choices.items() if rng.random() < chance
        }

    def settings(chance):
        return some(
            chance,
            {
                "build": [rng.sample(SELECTORS, 2), rng.choice(SELECTORS), "cp*", ""],
                "skip": [rng.sample(SELECTORS[2:], 2), rng.choice(SELECTORS), ""],
                "archs": [*ARCHS[os], "auto", "all", "all", "native", "auto64", "auto32", ""],
                "enable": [rng.sample(GROUPS, 2), "pypy", "cpython-prerelease", ""],
                "test-skip": SELECTORS,
                "test-requires": [["pytest", "numpy >= 2"], "cffi", ""],
                "environment": [
                    "MACOSX_DEPLOYMENT_TARGET=10.14",
                    'A=b MACOSX_DEPLOYMENT_TARGET="14"',
                ],
                "manylinux-x86_64-image": IMAGES,
            },
        )

    def as_variables(table, suffix=""):
        return {
            f"CIBW_{key}{suffix}".upper().replace("-", "_"): (
                " ".join(value) if isinstance(value, list) else value
            )
            for key, value in table.items()
        }

    inherit = {"inherit": [{"test-requires": "append"}, {"test-requires": "prepend"}]}
    override = {"select": rng.choice(SELECTORS), **settings(0.3), **some(0.5, inherit)}
    for key in ("build", "skip", "archs", "enable", "test-skip"):
        override.pop(key, None)  # The manual allows none of these in an override.
    config = {"test-command": "pytest", **settings(0.2), os: settings(0.08)}
    config |= some(0.4, {"overrides": [[override]]})
    rare = {"free-threaded-support": [True, False], "before-build": ["{pip} list"], "biuld": ["*"]}
    config |= some(0.03, rare)
    variables = as_variables(settings(0.15)) | as_variables(settings(0.08), f"-{os}")
    variables |= some(
        0.05,
        {
            "CIBW_ALLOW_EMPTY": ["1"],
            "CIBW_FREE_THREADED_SUPPORT": ["1", "false"],
            "CIBW_INHERIT": ["skip; build", "test-requires: prepend", f"archs-{os}"],
            "CIBW_PLATFORM": [os, "auto", "", *ALSO_BUILDS[os]],
            "CIBW_PRERELEASE_PYTHONS": ["True", "0"],
            "CIBW_PROJECT_REQUIRES_PYTHON": [">=3.12", ""],
            "MACOSX_DEPLOYMENT_TARGET": ["10.15", "12.0"],
        },
    )
    options = some(0.1, {"only": ONLY[os], "allow_empty": [True]})
    if "only" in options:
        # We do not check the names in an archs option that `only` overrules.
        for table in (config, config[os], variables):
            for key in ("archs", "CIBW_ARCHS", f"CIBW_ARCHS_{os.upper()}"):
                if table.get(key):
                    table[key] = "native"
    options |= some(0.04, {"archs": ARCHS[os], "platform": [os], "enable": [["pypy"]]})
    return {
        "os": os,
        "arch": arch,
        "variables": variables,
        "options": options,
        "config": config,
        "requires_python": rng.choice([None, ">=3.9", ">=3.10.2", ">3.8,<3.13", "~=3.11"]),
    }


def floor(identifier, runs_on):
    """The floor for the image or the macOS target that cibuildwheel chose."""
    if runs_on is None:
        return None
    if "macosx" in identifier:
        target = (*map(int, runs_on.split(".")), 0)[:2]
        return "macOS {}.{}".format(*max(target, (11, 0) if "arm64" in identifier else ()))
    name = runs_on.replace("linux2014", "linux_2_17").replace("linux2010", "linux_2_12")
    family, major, minor = re.match(r"(many|musl)linux_(\d)_(\d+)", name).groups()
    return f"{'glibc' if family == 'many' else 'musl'} {major}.{minor}"


def compare(version, count, seed, installed=None):
    """For each random call: the call, our answer and the real one. None is a refusal."""
    rng = random.Random(f"{seed} {version}")
    calls = [random_call(rng) for _ in range(count)]
    results = []
    for call, real in zip(calls, ask("run", calls, installed), strict=True):
        found, doubts = builds(Call(version=version, **call))
        # An unknown image stops only the container engine, which is not run here.
        refused = any(doubt.code != "unknown_image" for doubt in doubts)
        ours = None if refused else {b.identifier: (b.floor, b.test_requires) for b in found}
        real = real and {i: (floor(i, b["runs_on"]), b["test_requires"]) for i, b in real.items()}
        results.append((call, ours, real))
    return results


def main():
    parser = command_line(__doc__)
    parser.add_argument("--count", type=int, default=50, help="calls for each release")
    parser.add_argument("--seed", default="0")
    arguments = parser.parse_args()

    def check(version, installed):
        results = compare(version, arguments.count, arguments.seed, installed)
        for call, ours, real in results:
            if ours != real:
                print(f"{version}: {call}\n  ours: {ours}\n  real: {real}", flush=True)
        return results

    releases = for_each(json.loads(TABLE.read_text("utf-8")), arguments.folder, check)
    results = [result for release in releases for result in release]
    agreed = [real for _, ours, real in results if ours == real]
    print(
        f"{len(agreed)} of {len(results)} calls agree over {len(releases)} releases; "
        f"{agreed.count(None)} of them are refusals."
    )
    sys.exit(len(agreed) < len(results))


if __name__ == "__main__":
    main()
