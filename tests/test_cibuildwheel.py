"""How cibuildwheel chooses its wheels."""

# Each case of a table stays on one line.
# ruff: noqa: E501

import re
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from compare_cibuildwheel import compare

import ciwheels_nb
from ciwheels_nb.domain.cibuildwheel import Call, Doubt, builds, resolve, variables_read
from ciwheels_nb.domain.selectors import expand

PACKAGE = Path(ciwheels_nb.__file__).parent
LINUX, INTEL_MAC, MAC, WINDOWS = "linux x86_64", "macos x86_64", "macos aarch64", "windows x86_64"


def call(config="", version="4.2.0", runner=LINUX, options=(), requires=None, **variables):
    os, arch = runner.split()
    return builds(
        Call(
            version=version,
            os=os,
            arch=arch,
            variables=variables,
            options=dict(options),
            config=tomllib.loads(config),
            requires_python=requires,
        )
    )


def test_random_calls_agree_with_the_real_cibuildwheel():
    pytest.importorskip("cibuildwheel")
    version, doubts = resolve(metadata.version("cibuildwheel"))
    if doubts:
        pytest.skip(f"The table lacks cibuildwheel {version}: run scripts/cibuildwheel_table.py.")
    results = compare(version, count=100, seed=0)
    assert sum(bool(real) for _, _, real in results) > 20
    for random_call, ours, real in results:
        assert ours == real, random_call


ONE = 'build = "cp312-many*"\n'
TWO_ARCHS = ONE + 'archs = "i686"\nlinux.archs = "s390x"\n'


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        # Precedence, from the weakest on.
        ({"config": ONE}, "cp312-manylinux_x86_64"),
        ({"config": ONE, "version": "2.23.3"}, "cp312-manylinux_{i686,x86_64}"),
        ({"config": TWO_ARCHS}, "cp312-manylinux_s390x"),
        ({"config": TWO_ARCHS, "CIBW_ARCHS": "ppc64le"}, "cp312-manylinux_ppc64le"),
        ({"config": ONE, "CIBW_ARCHS": "i686", "CIBW_ARCHS_LINUX": "s390x"}, "cp312-manylinux_s390x"),
        ({"config": ONE, "CIBW_ARCHS_LINUX": "s390x", "options": {"archs": "i686"}}, "cp312-manylinux_i686"),
        ({"config": ONE, "CIBW_BUILD_LINUX": "cp313-*"}, "cp312-manylinux_x86_64"),
        ({"config": ONE + 'overrides = [{select = "*", skip = "*"}]'}, "cp312-manylinux_x86_64"),
        ({"config": ONE, "CIBW_BUILD": "cp313-many*", "CIBW_INHERIT": "build", "version": "4.3.0"}, "cp31{2,3}-manylinux_x86_64"),
        # Empty variables.
        ({"config": ONE + 'skip = "*"', "CIBW_SKIP": ""}, "cp312-manylinux_x86_64"),
        ({"config": ONE, "CIBW_BUILD": "", "requires": "==3.13.*"}, "cp313-{many,musl}linux_x86_64"),
        ({"config": TWO_ARCHS, "CIBW_ARCHS": ""}, "cp312-manylinux_s390x"),
        # Groups add up, and `all` replaces them.
        ({"config": 'build = "pp*"\nenable = ["pypy"]', "CIBW_ENABLE": "pypy-eol"}, "pp3{9..11}-manylinux_x86_64"),
        ({"CIBW_BUILD": "*t-many*", "CIBW_ENABLE": "all cpython-freethreading", "version": "3.4.1"}, "cp314t-manylinux_x86_64"),
        ({"config": "free-threaded-support = true", "CIBW_BUILD": "*t-win32", "version": "2.21.3", "runner": WINDOWS}, "cp313t-win32"),
        # Runners.
        ({"CIBW_BUILD": "cp312-*_AMD64", "runner": WINDOWS}, "cp312-win_amd64"),
        ({"CIBW_BUILD": "pp311-*", "CIBW_ENABLE": "pypy", "CIBW_ARCHS": "all", "runner": INTEL_MAC}, "pp311-macosx_x86_64"),
        ({"CIBW_BUILD": "cp313-*", "CIBW_PLATFORM": "ios", "runner": MAC}, "cp313-ios_arm64_iphone{os,simulator}"),
        # `only` overrules all but requires-python.
        ({"config": 'skip = "*"', "options": {"only": "pp39-manylinux_i686"}}, "pp39-manylinux_i686"),
        ({"requires": ">=3.10", "options": {"only": "cp39-manylinux_i686", "allow_empty": True}}, ""),
        ({"config": ONE, "requires": ">=3.13", "CIBW_PROJECT_REQUIRES_PYTHON": ">=3.12.4"}, "cp312-manylinux_x86_64"),
    ],
)  # fmt: skip
def test_the_identifiers(arguments, expected):
    found, doubts = call(**arguments)
    assert ([build.identifier for build in found], doubts) == (expand(expected), [])


@pytest.mark.parametrize(
    ("selector", "globs"),
    [
        ("cp3{9,1{0,1}}", {"cp39", "cp310", "cp311"}),
        ("cp{39} {a", {"cp{39}", "{a"}),
        ("{a,b}{2..1}", {"a1", "a2", "b1", "b2"}),
    ],
)
def test_braces(selector, globs):
    assert set(expand(selector)) == globs


def test_endless_braces_are_cut_short():
    assert len(expand("{1..9999999999}" + "{a,b}" * 60)) == 1000


OVERRIDES = """
manylinux-x86_64-image = "manylinux2014"
overrides = [
  {select = "cp31*", manylinux-x86_64-image = "manylinux_2_28"},
  {select = ["cp313-*"], manylinux-x86_64-image = "manylinux_2_34"},
]
"""
IMAGE, TARGET = "CIBW_MANYLINUX_X86_64_IMAGE", "MACOSX_DEPLOYMENT_TARGET"


@pytest.mark.parametrize(
    ("identifier", "arguments", "floor"),
    [
        ("cp312-manylinux_i686", {"version": "3.0.0"}, "glibc 2.17"),
        ("cp312-manylinux_i686", {"version": "3.1.0"}, "glibc 2.28"),
        ("cp312-musllinux_i686", {"version": "2.17.0"}, "musl 1.1"),
        ("cp39-manylinux_x86_64", {"config": OVERRIDES}, "glibc 2.17"),
        ("cp313-manylinux_x86_64", {"config": OVERRIDES, IMAGE: ""}, "glibc 2.34"),
        ("cp313-manylinux_x86_64", {"config": OVERRIDES, IMAGE: "manylinux2014"}, "glibc 2.17"),
        ("pp311-manylinux_x86_64", {"CIBW_MANYLINUX_PYPY_X86_64_IMAGE": "manylinux2014"}, "glibc 2.28"),
        ("cp312-manylinux_x86_64", {IMAGE: "own/manylinux2010_x86_64:1"}, "glibc 2.12"),
        ("cp312-manylinux_x86_64", {IMAGE: "own/builder"}, None),
        ("cp312-macosx_x86_64", {"runner": MAC, "version": "2.20.0"}, "macOS 10.9"),
        ("cp312-macosx_universal2", {"runner": MAC, TARGET: "10.9"}, "macOS 10.13"),
        ("cp312-macosx_arm64", {"runner": MAC, "version": "2.16.5", TARGET: "10.14"}, "macOS 11.0"),
        ("cp312-macosx_arm64", {"runner": MAC, TARGET: "14", "config": f'environment.{TARGET} = "12.3"'}, "macOS 12.0"),
        ("cp312-macosx_arm64", {"runner": MAC, "CIBW_ENVIRONMENT": f"{TARGET}=$(sw_vers)"}, None),
        ("cp312-win32", {"runner": WINDOWS}, None),
    ],
)  # fmt: skip
def test_the_floor(identifier, arguments, floor):
    [build], doubts = call(options={"only": identifier}, **arguments)
    assert (build.floor, doubts) == (floor, [])


def test_only_a_tested_build_has_test_requirements():
    config = """
    build = "cp31[123]-many*"
    test-command = "pytest"
    test-skip = "cp311-*"
    test-requires = ["pytest >= 8"]
    test-extras = ["a", "b"]
    test-groups = ["test"]
    config-settings = {"wheel.py-api" = "cp312"}
    [[overrides]]
    select = "cp312-*"
    inherit.test-requires = "append"
    test-requires = "numpy"
    [[overrides]]
    select = "cp313-*"
    test-command = ""
    """
    skipped, tested, untested = call(config)[0]
    assert tested[2:] == (["pytest >= 8", "numpy"], ["a", "b"], ["test"], "wheel.py-api=cp312")
    assert skipped[2:5] == untested[2:5] == ([], [], [])


@pytest.mark.parametrize(
    ("code", "detail", "arguments"),
    [
        ("empty_arch", "", {"CIBW_ARCHS": "", "version": "3.1.3"}),
        ("empty_arch", "auto\n", {"CIBW_ARCHS": "auto\n"}),
        ("empty_variable", "CIBW_PLATFORM", {"CIBW_PLATFORM": "", "version": "2.20.0"}),
        ("malformed_table", "tool.cibuildwheel", {"config": 'overrides.select = "*"'}),
        ("no_archs", "auto32", {"CIBW_ARCHS": "auto32", "runner": MAC}),
        ("nothing_selected", "*", {"CIBW_SKIP": "cp*"}),
        ("only_with", "archs", {"options": {"only": "cp312-manylinux_i686", "archs": "i686"}}),
        ("override_without_select", "select", {"config": 'overrides = [{before-all = "x"}]'}),
        ("retired_image", "musllinux_1_1", {"CIBW_MUSLLINUX_S390X_IMAGE": "musllinux_1_1"}),
        ("retired_placeholder", "{pip}", {"CIBW_BEFORE_BUILD": "{pip} install cython"}),
        ("retired_switch", "CIBW_FREE_THREADED_SUPPORT", {"CIBW_FREE_THREADED_SUPPORT": "0"}),
        ("switch_with_enable", "cpython-prerelease", {"CIBW_PRERELEASE_PYTHONS": "1", "CIBW_ENABLE": "pypy", "version": "2.22.0"}),
        ("unknown_arch", "arm64", {"CIBW_ARCHS": "x86_64 arm64"}),
        ("unknown_flag", "--enable", {"options": {"enable": ["pypy"]}, "version": "2.22.0"}),
        ("unknown_flag", "--prerelease-pythons", {"options": {"prerelease_pythons": True}}),
        ("unknown_group", "cpython-freethreading", {"CIBW_ENABLE": "cpython-freethreading"}),
        ("unknown_image", "manylinux_2_34 for x86_64", {IMAGE: "manylinux_2_34", "version": "2.16.5", "CIBW_ARCHS": "native"}),
        ("unknown_key", "free-threaded-support", {"config": "free-threaded-support = true"}),
        ("unknown_key", "linux.dependency-versions", {"config": 'linux.dependency-versions = "latest"'}),
        ("unknown_key", "tset", {"config": 'overrides = [{select = "*", tset = ""}]', "version": "4.4.0"}),
        ("unknown_platform", "ios", {"CIBW_PLATFORM": "ios"}),
        ("unmatched_build", "cp38-*", {"CIBW_BUILD": "cp38-* cp3{8,9}-* *-win32"}),
        ("unmatched_build", "pp*", {"CIBW_BUILD": "pp*"}),
    ],
)  # fmt: skip
def test_a_refusal(code, detail, arguments):
    assert call(**arguments)[1] == [Doubt("refused", code, detail)]


def test_every_refusal_is_named_beside_what_would_be_built_without_them():
    found, doubts = call(CIBW_BUILD="cp38-* cp39-many*", CIBW_ENABLE="cpython-freethreading")
    assert [build.identifier for build in found] == ["cp39-manylinux_x86_64"]
    assert [doubt.code for doubt in doubts] == ["unknown_group", "unmatched_build"]


def test_an_unlisted_runner_is_unknown():
    assert call(runner="linux mips") == ([], [Doubt("unknown", "unlisted_runner", "linux mips")])


NEWEST = resolve(None)[0]


@pytest.mark.parametrize(
    ("wanted", "version", "doubts"),
    [
        ("3.1.4", "3.1.4", []),
        ("==3.1", "3.1.0", []),
        ("v3.1", "3.1.4", [("assumed", "floating_release")]),
        ("v3", "3.4.1", [("assumed", "floating_release")]),
        ("~=2.22", "2.23.4", [("assumed", "floating_release")]),
        (">=3,<4", "3.4.1", [("assumed", "floating_release")]),
        (None, NEWEST, [("assumed", "floating_release")]),
        ("main", NEWEST, [("assumed", "floating_release")]),
        ("7940a4c0e76eb2030e473a5f864f291f63ee879b", NEWEST, [("assumed", "floating_release")]),
        ("v99.0.1", "99.0.1", [("assumed", "unlisted_release")]),
        ("v2.3.1", "2.11.0", [("unknown", "old_release")]),
    ],
)
def test_the_release_that_is_meant(wanted, version, doubts):
    found, found_doubts = resolve(wanted)
    assert (found, [doubt[:2] for doubt in found_doubts]) == (version, doubts)
    assert call(version=found)[0]


def test_only_some_variables_change_the_identifiers():
    assert variables_read("linux") >= {"CIBW_BUILD", "CIBW_ARCHS_LINUX"}
    assert not variables_read("linux") & {"CIBW_ARCHS_MACOS", "CIBW_TEST_COMMAND"}


def test_every_doubt_has_a_wording():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.glob("domain/cibuildwheel*.py"))
    codes = re.findall(r'(?:refuse\(|Doubt\("\w+",)\s*"(\w+)"', source)
    wordings = tomllib.loads((PACKAGE / "views" / "plan.toml").read_text("utf-8"))
    assert set(codes) == set(wordings["cibuildwheel"])
