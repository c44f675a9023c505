import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from published_files import LINUX, WINDOWS, grid, loaded, release

from ciwheels_nb import CiwheelsError

ARM_MAC, INTEL_MAC = "macosx_11_0_arm64", "macosx_10_13_x86_64"


def said(*releases, change="lost", version=None):
    return loaded(*releases).coverage(version=version).changes.filter(change=change)


def lost(old, new, day="2024-06-01"):
    return said(release("1.0", old, day), release("1.1", new, day))["text"].to_list()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cp311-cp311-manylinux2014_x86_64", f"cp311-cp311-{LINUX}"),
        ("cp311-cp311-manylinux_2_5_i686", "cp311-cp311-manylinux1_i686"),
        ("cp311-cp311-linux_x86_64", "cp311-cp311-manylinux_2_31_x86_64"),
        (grid("310 311 312", [LINUX]), f"cp310-abi3-{LINUX}"),
        (f"cp310-abi3-{LINUX}", grid("310 311 312", [LINUX])),  # 3.13 was not out
        (grid("311", [ARM_MAC, INTEL_MAC]), "cp311-cp311-macosx_10_13_universal2"),
        ("cp311-cp311-macosx_10_13_universal2", grid("311", [ARM_MAC, INTEL_MAC])),
        ("cp37-abi3-macosx_10_13_universal2", f"cp37-abi3-{INTEL_MAC} cp38-abi3-{ARM_MAC}"),
        ("cp311-cp311-macosx_10_16_x86_64", "cp311-cp311-macosx_11_0_x86_64"),
        (grid("311", [ARM_MAC, "macosx_14_0_arm64"]), grid("311", [ARM_MAC])),
        (grid("311", [ARM_MAC, "macosx_14_0_aarch64"]), grid("311", [ARM_MAC])),
        (f"cp311-cp311-{LINUX} pp310-pypy310_pp73-{WINDOWS}", "py3-none-any"),
        (grid("314", [INTEL_MAC]), grid("314", ["macosx_10_15_x86_64"])),  # as Python 3.14 needs
        ("py2.py3-none-any", "py3-none-any"),  # 2.7 had ended
        (f"+cu12.1.0-cp311-cp311-{LINUX}", f"+cu12.1.1-cp311-cp311-{LINUX}"),
        (f"+cpu-cp311-cp311-{LINUX}", f"cp311-cp311-{LINUX}"),
        (f"+cu118.g1a2b3c4-cp311-cp311-{LINUX}", f"+cu118.g5d6e7f8-cp311-cp311-{LINUX}"),
    ],
)
def test_a_change_that_loses_no_one_raises_no_alarm(old, new):
    assert lost(old, new) == []


LOSSES = [
    (
        grid("311 312", [LINUX, "manylinux2014_aarch64"]),
        grid("311 312", ["manylinux_2_28_x86_64", "manylinux_2_28_aarch64"]),
    ),
    (
        grid("313 314", [INTEL_MAC]),
        grid("313 314", ["macosx_10_15_x86_64"]),
    ),
    (
        grid("311", ["musllinux_1_1_x86_64"]),
        grid("311", ["musllinux_1_2_x86_64"]),
    ),
    (
        grid("311 312", [ARM_MAC, "macosx_14_0_arm64"]),
        grid("312", [ARM_MAC]) + " " + grid("311 312", ["macosx_14_0_arm64"]),
    ),
    (
        grid("311", [ARM_MAC]),
        grid("311", ["macosx_11_3_arm64", WINDOWS]),  # pip takes only macosx_11_0
    ),
    (
        grid("311", [LINUX, WINDOWS, "win32"]),
        grid("311", [LINUX]),
    ),
    (
        f"cp39-abi3-{LINUX}",
        f"cp39-cp39-{LINUX}",
    ),
    (
        grid("313 313t", [LINUX]),
        f"cp313-abi3-{LINUX}",
    ),
    (
        "py38-none-any",
        f"cp38-abi3-{LINUX}",
    ),
    (
        f"+cu118-cp311-cp311-{LINUX} +cu124-cp311-cp311-{LINUX}",
        f"+cu124-cp311-cp311-{LINUX}",
    ),
    (
        " ".join(f"+cu{c}torch{t}-cp311-cp311-{LINUX}" for c in (118, 124) for t in (2.4, 2.5)),
        " ".join(f"+cu{c}torch2.5-cp311-cp311-{LINUX}" for c in (118, 124)),
    ),
    (
        " ".join(f"+cu{c}-cp311-cp311-{on}" for c in (118, 124) for on in (LINUX, WINDOWS)),
        f"+cu118-cp311-cp311-{LINUX} +cu124-cp311-cp311-{LINUX} +cu124-cp311-cp311-{WINDOWS}",
    ),
    (grid("311", [LINUX]), ""),
]


def test_a_loss_is_told_in_users_terms(golden):
    golden(
        "losses", "\n\n".join("\n".join([old, f"-> {new}", *lost(old, new)]) for old, new in LOSSES)
    )


def test_a_raised_requires_python_is_intended_even_under_an_unchanged_tag():
    found = said(
        release("1.0", f"cp38-abi3-{LINUX}", requires_python=">=3.8"),
        release("1.1", f"cp38-abi3-{LINUX}", requires_python=">=3.9.2"),
    )
    assert found.select("text", "intended", "cells", "python").rows() == [
        ("Requires-Python is now >=3.9.2, which leaves out Python 3.8.", True, 1, "3.8")
    ]


def test_without_dates_the_pythons_are_those_that_the_wheels_suggest():
    found = said(
        release("1.0", f"cp38-abi3-{LINUX}"),
        release("1.1", grid("38 39 310", [LINUX])),
        release("1.2", f"cp38-abi3-{LINUX}"),
        release("1.3", grid("38", [LINUX])),
        release("1.4", f"cp38-abi3-{LINUX}"),
    )
    assert found.select("version", "python").rows() == [("1.3", "3.9")]


def test_pre_releases_yanks_and_back_ports_are_no_baseline():
    both, one = grid("311", [LINUX, WINDOWS]), grid("311", [LINUX])
    history = [
        release("1.0", both, "2024-01-01"),
        release("1.1", both + " cp311-cp311-win32", "2024-02-01", yanked=True),
        release("2.0rc1", both + " cp311-cp311-win_arm64", "2024-03-01"),
        release("2.0", one, "2024-04-01"),
        release("1.2", both + f" cp311-cp311-{ARM_MAC}", "2024-05-01"),
    ]
    assert said(*history).select("version", "previous", "os", "arch").rows() == [
        ("2.0", "1.0", "windows", "x86_64")
    ]
    assert said(*history, change="gained")["version"].to_list() == ["1.2"]
    assert said(*history, change="gained", version="2.0rc1").filter(version="2.0rc1")[
        "arch"
    ].to_list() == ["aarch64"]


def test_a_yanked_file_serves_no_one():
    found = said(
        release("1.0", grid("311", [LINUX, WINDOWS])),
        release("1.1", grid("311", [LINUX])),
        release("1.1", grid("311", [WINDOWS]), yanked=True),
    )
    assert found["os"].to_list() == ["windows"]


def test_assets_of_one_release_are_not_missed_in_the_next():
    plain = grid("311", [LINUX])
    assets = release("1.0", f"+cu118-{plain}", host="github")
    assert said(release("1.0", plain), assets, release("1.1", plain)).is_empty()


def test_served_expands_abi3_and_universal2_and_keeps_the_lowest_floor():
    tags = "cp312-abi3-macosx_10_13_universal2 cp312-abi3-macosx_14_0_arm64 cp313-cp313t-win32"
    rows = loaded(release("1.0", tags, "2025-01-01")).coverage().cells.sort("python", "os", "arch")
    assert rows.select("python", "os", "arch", "floor").rows() == [
        ("3.12", "macos", "aarch64", "macOS 11.0"),
        ("3.12", "macos", "x86_64", "macOS 10.13"),
        ("3.13", "macos", "aarch64", "macOS 11.0"),
        ("3.13", "macos", "x86_64", "macOS 10.13"),
        ("3.13t", "windows", "i686", None),
    ]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [("1.9 1.10 2.0rc1", "1.10"), ("2.0rc1", "2.0rc1"), ("1!0.1 2.0 2.0.post1", "1!0.1")],
)
def test_the_release_that_is_shown_is_the_one_that_pip_would_choose(versions, expected):
    history = [release(version, "py3-none-any") for version in versions.split()]
    view = loaded(*history, release("1.11", "py3-none-any", yanked=True)).coverage()
    assert view.overview["name"].to_list() == [f"demo {expected}"]


OFFERED = [
    "cp39-abi3-manylinux2014_x86_64",
    "cp312-cp312-manylinux_2_28_x86_64",
    "cp313-cp313t-musllinux_1_2_aarch64",
    "cp39-abi3-macosx_10_13_universal2",
    "cp39-abi3-macosx_14_0_arm64",
    "pp310-pypy310_pp73-win_amd64",
    "2-cp311-cp311-win32",
    "10-cp311-cp311-win32",
    "py3-none-win_arm64",
]


@pytest.mark.parametrize(
    ("python", "platform", "expected"),
    [
        ("3.12", "manylinux_2_39_x86_64", 1),
        ("3.12", "manylinux_2_27_x86_64", 0),
        ("3.12", "manylinux2014_x86_64", 0),
        ("3.12", "manylinux2010_x86_64", None),
        ("3.12", "musllinux_1_2_x86_64", None),
        ("3.13t", "manylinux_2_39_x86_64", None),
        ("3.13t", "musllinux_1_2_aarch64", 2),
        ("3.13", "musllinux_1_2_aarch64", None),
        ("3.9", "macosx_13_0_arm64", 3),
        ("3.9.1", "macosx_13_0_arm64", None),
        ("3.14", "macosx_15_2_arm64", 4),
        ("3.11", "macosx_10_12_x86_64", None),
        ("pypy3.10", "win_amd64", 5),
        ("3.10", "win_amd64", None),
        ("3.11", "win32", 7),
        ("3.13t", "win_arm64", 8),
        ("3.8", "win_arm64", None),
    ],
)
def test_pick_follows_pips_rules(python, platform, expected):
    view = loaded(release("1.0", " ".join(OFFERED), requires_python=">=3.9.2")).coverage()
    name = None if expected is None else f"demo-1.0-{OFFERED[expected]}.whl"
    assert view.pick("1.0.0", python=python, platform=platform) == name


def test_pick_takes_a_yanked_file_only_when_no_other_fits():
    view = loaded(
        release("1.0", grid("311 312", [WINDOWS]), yanked=True), release("1.0", "py312-none-any")
    ).coverage()
    assert "cp311" in view.pick("1.0", python="3.11", platform=WINDOWS)
    assert "any" in view.pick("1.0", python="3.12", platform=WINDOWS)


def test_pick_raises_while_the_build_is_open():
    tags = f"+cu118-cp311-cp311-{LINUX} +cu124-cp311-cp311-{LINUX} +cu124-cp311-cp311-{WINDOWS}"
    view = loaded(release("1.0", tags)).coverage()
    linux = {"python": "3.11", "platform": LINUX}
    with pytest.raises(CiwheelsError, match=r"accelerator_version= \('11.8', '12.4'\)"):
        view.pick("1.0", **linux)
    assert "+cu118" in view.pick("1.0", **linux, accelerator_version="11.8")
    assert "+cu124" in view.pick("1.0+cu124", **linux)
    assert "+cu124" in view.pick("1.0", python="3.11", platform=WINDOWS)
    assert view.pick("1.0", **linux, accelerator="rocm") is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"version": "3.0"}, "Loaded: 1.0"),
        ({"python": "311"}, "names no machine"),
        ({"platform": "manylinux_x86_64"}, "names no machine"),
        ({"cuda": "12"}, "cuda= chooses no build"),
        ({"project": None}, "demo and other each have"),
    ],
)
def test_pick_says_what_is_wrong(arguments, message):
    view = loaded(
        *(release("1.0", "py3-none-any", project=p) for p in ("demo", "other"))
    ).coverage()
    asked = {"version": "1.0", "python": "3.11", "platform": WINDOWS, "project": "demo"}
    with pytest.raises(CiwheelsError, match=message):
        view.pick(**asked | arguments)


PLATFORMS = [LINUX, "manylinux_2_28_x86_64", ARM_MAC, "macosx_14_0_arm64", INTEL_MAC, "win32"]
PYTHONS = ["cp311-cp311", "cp312-cp312", "cp313-cp313t", "cp311-abi3", "py311-none"]
TAGS = st.sets(
    st.sampled_from([f"{py}-{on}" for py in PYTHONS for on in PLATFORMS] + ["py311-none-any"]),
    min_size=1,
    max_size=6,
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(TAGS, TAGS)
def test_there_is_a_loss_exactly_when_pick_finds_a_machine_that_lost(old, extra):
    new = set(sorted(old)[1:]) | extra
    releases = (release(v, " ".join(t), "2025-01-01") for v, t in [("1", old), ("2", new)])
    view = loaded(*releases).coverage()

    def gets(version, python, platform):
        return view.pick(version, python=python, platform=platform)

    someone = any(
        gets("1", python, platform) and not gets("2", python, platform)
        for python in ("3.11", "3.12", "3.13", "3.13t")
        for platform in [*PLATFORMS, "win_arm64"]
    )
    assert ("lost" in view.changes["change"]) == someone


def test_served_names_the_rebuild_that_pip_would_take():
    view = loaded(release("1.0", "cp311-cp311-win32 1-cp311-cp311-win32 2-cp311-cp311-win32"))
    assert view.coverage().cells["files"].to_list() == [["demo-1.0-2-cp311-cp311-win32.whl"]]


def test_pick_gives_none_for_a_release_with_only_an_sdist():
    view = loaded(release("1.0", "py3-none-any"), release("1.1", "")).coverage()
    assert view.pick("1.1", python="3.11", platform=WINDOWS) is None
