"""Holes in a grid, and `include`, which lists them."""

import pytest
import yaml
from coverage_fixtures import (
    LINUX,
    MAC,
    PYTHONS,
    WINDOWS,
    coverage,
    declared,
    grid,
    names,
    run,
    wheels,
)

ARM, WIN32 = "manylinux_2_17_aarch64", "win32"
FOUR = (LINUX, MAC, WINDOWS, ARM)


def cuda(*versions, suffix="", **options):
    return [name for v in versions for name in names(f"1.0+cu{v}{suffix}", **options)]


@pytest.mark.parametrize(
    ("files", "holes"),
    [
        pytest.param(names("1.0"), [], id="full"),
        pytest.param(
            names("1.0", without=[("3.10", WINDOWS)]), [("3.10", "windows", None)], id="inside"
        ),
        pytest.param(
            names("1.0", platforms=FOUR, without=[("3.12", WINDOWS)]),
            [("3.12", "windows", None)],
            id="the newest Python",
        ),
        pytest.param(
            names("1.0", without=[("3.11", MAC)]) + names("1.0", ["3.11"], ["macosx_14_0_arm64"]),
            [("3.11", "macos", None)],
            id="a higher floor",
        ),
        pytest.param(
            cuda(118, 121, 124, platforms=[LINUX]) + cuda(118, 124, platforms=[WINDOWS]),
            [(python, "windows", "12.1") for python in PYTHONS],
            id="a CUDA version",
        ),
        pytest.param(names("1.0", platforms=FOUR, without=[("3.9", MAC)]), [], id="begins later"),
        pytest.param(names("1.0", ["2.7", *PYTHONS], without=[("3.9", MAC)]), [], id="Python 2"),
        pytest.param(
            names("1.0", platforms=[*FOUR, WIN32], without=[("3.12", WIN32)]),
            [],
            id="a rare platform ends",
        ),
        pytest.param(
            names("1.0", ["3.12", "3.13", "3.14"]) + names("1.0", ["3.13t"], [LINUX]),
            [],
            id="free-threaded on one platform",
        ),
        pytest.param(
            cuda(118, 121, platforms=[LINUX, WINDOWS]) + names("1.0", platforms=[MAC]),
            [],
            id="no CUDA on macOS",
        ),
        pytest.param(
            names("1.0", without=[("3.10", MAC), ("3.11", MAC)]),
            [("3.10", "macos", None), ("3.11", "macos", None)],
            id="two in a row",
        ),
        pytest.param(
            cuda(118, 121, 124, suffix="torch2.5", platforms=[LINUX])
            + cuda(118, 124, suffix="torch2.6", platforms=[LINUX]),
            [],
            id="each torch has its CUDAs",
        ),
        pytest.param(
            names("1.0", PYTHONS[:2], [MAC]) + names("1.0", PYTHONS[2:], ["macosx_14_0_arm64"]),
            [],
            id="a floor that stays up",
        ),
        pytest.param(
            names("1.0", PYTHONS[:3], [LINUX]) + names("1.0", ["3.12"], ["manylinux_2_39_x86_64"]),
            [("3.12", "linux", None)],
            id="a higher floor for the newest Python alone",
        ),
    ],
)
def test_holes(files, holes):
    assert (
        coverage(wheels=wheels(files)).holes.select("python", "os", "accelerator_version").rows()
        == holes
    )


def test_a_run_may_try_only_the_oldest_and_the_newest_python():
    jobs = grid(os=["linux", "macos"], python=PYTHONS) + grid(os=["windows"], python=PYTHONS[::3])
    assert coverage(**run(jobs)).holes.is_empty()


def entries(view):
    return yaml.safe_load(view.include)


def test_include_quotes_versions():
    view = coverage(
        wheels=wheels(cuda(120, platforms=[LINUX, WINDOWS], without=[("3.10", WINDOWS)]))
    )
    assert entries(view) == [
        {
            "python": "3.10",
            "os": "windows",
            "arch": "x86_64",
            "accelerator": "cuda",
            "accelerator_version": "12.0",
            "accelerator_full_version": "12.0",
        }
    ]
    assert coverage(wheels=wheels(names("1.0"))).include == ""


def test_include_lists_a_declared_cell_that_the_release_lacks():
    rows = declared([(cell, {"py": cell["python"]}) for cell in grid(os=["linux"], python=PYTHONS)])
    view = coverage(declared=rows, wheels=wheels(names("1.0", PYTHONS[:3], [LINUX])))
    assert entries(view) == [{"python": "3.12", "os": "linux"}]
    assert view.cells["reason"][3] == "Declared, but 1.0 has no such wheel."


def test_runs_of_one_matrix_each_have_its_hole():
    cells = grid(os=["linux", "windows"], python=PYTHONS)
    matrices = [cells[:1] + cells[2:], cells, cells[:1] + cells[2:]]
    jobs = [
        {"run_key": key, "job": "build", "state": "passed", **cell}
        for key, matrix in enumerate(matrices)
        for cell in matrix
    ]
    runs = [{"run_key": key, "number": key, "workflow": "W", "all_jobs": True} for key in range(3)]
    view = coverage(runs=runs, jobs=[job | {"job_key": key} for key, job in enumerate(jobs)])
    assert view.holes.select("subject", "python").rows() == [("W #2", "3.10"), ("W #0", "3.10")]
