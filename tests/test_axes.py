import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ciwheels_nb as cw
from ciwheels_nb import parse_axes
from ciwheels_nb.domain.schema import AXES

SHOWN = [axis for axis in AXES if axis not in ("accelerator_full_version", "variant")]


def shown(name):
    return " ".join(filter(None, parse_axes([name]).select(SHOWN).row(0)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cp313t-musllinux_aarch64", "3.13t cpython linux musl aarch64"),
        ("pp311-win_amd64", "3.11 pypy windows x86_64"),
        ("gp311_242-macosx_arm64", "3.11 graalpy macos aarch64"),
        ("cp39-win32", "3.9 cpython windows i686"),
        ("cp314-android_x86_64 on ubuntu-latest", "3.14 cpython android x86_64"),
        ("wheels (macos-14, cp313-ios_x86_64_iphonesimulator)", "3.13 cpython ios x86_64"),
        ("test (macos-10.15, 3.9)", "3.9 macos"),
        ("test (macos-15-intel, 3.14.0-rc.2)", "3.14 macos"),
        ("test (ubuntu-24.04-arm, pypy-3.11-v7.3.19)", "3.11 pypy linux"),
        ("test (2.7, windows-11-arm)", "2.7 windows"),
        ("wheel (ubuntu-22.04, 311, manylinux_s390x)", "3.11 linux glibc s390x"),
        ("Python 3.13 free-threaded on macOS Intel", "3.13t macos x86_64"),
        ("BuildWindows 32-bit", "windows i686"),
        ("conda (osx-64)", "macos x86_64"),
        ("win32-arm64", "windows aarch64"),
        ("powerpc64le-unknown-linux-gnu", "linux glibc ppc64le"),
        ("x86_64-pc-windows-gnu", "windows x86_64"),
        ("aarch64-linux-android", "android aarch64"),
        ("aarch64-apple-darwin", "macos aarch64"),
        ("wasm32-unknown-emscripten", "pyodide wasm32"),
        ("alpine:3.19 (3.12)", "3.12 linux musl"),
        ("cmake 3.15 on Debian 12", "linux"),
        ("manywheel-py3_10-cuda12_6-build", "3.10 linux cuda 12.6"),
        ("manywheel-py3_11-rocm6_2_4", "3.11 linux rocm 6.2"),
        ("CPython 3.13 (free-threaded=false)", "3.13 cpython"),
        ("Windows 64-bit", "windows x86_64"),
        ("macosarm64", "macos aarch64"),
        ("linux32", "linux i686"),
        ("python-3.12-slim-bookworm", "3.12 linux"),
        ("wasm32-wasip1", "wasi wasm32"),
        ("Python 3.9-3.13 on macOS", "macos"),
        ("CPU and CUDA tests", ""),
        ("demo-3.11.0.tar.gz", ""),
        ("Sphinx 3.5 docs", ""),
        ("check (x86, linux.g5.4xlarge.nvidia.gpu, 3.12, 12.6.3)", "3.12 linux x86_64 cuda 12.6"),
        ("linux-jammy-cuda12.4-py3.10-gcc11", "3.10 linux cuda 12.4"),
        ("py310-cu92-torch1.13", "3.10 cuda 9.2 1.13"),
        ("CUDA wheels / build (ubuntu-22.04, 3.12, 12.4.1)", "3.12 linux cuda 12.4"),
        ("CUDA wheel (ubuntu-22.04, 3.11)", "3.11 linux cuda"),
        ("cuda-11-8-linux-sbsa", "linux aarch64 cuda 11.8"),
        ("linux-x86_64-gnu", "linux glibc x86_64"),
        ("win P3.11 C12.1.0", "3.11 windows cuda 12.1"),
        ("CUDA 3.9", "3.9 cuda"),
        ("ROCm wheels (ubuntu-22.04, 3.10, 6.1.2)", "3.10 linux rocm 6.1"),
        ("ROCm 4.5", "rocm 4.5"),
        ("CUDA wheels (cpu)", "cpu"),
        ("GPU wheels (3.11, 12.1.1)", "3.11 cuda 12.1"),
        ("GPU tests", ""),
        ("linux-no-cuda", "linux"),
        ("AVX2/cu117", "cuda 11.7"),
        ("Move the nightlies to CUDA 12.6 (#311)", "cuda 12.6"),
        ("Release 3.10.0", ""),
        ("Windows: cp312, cp313", "cpython windows"),
        ("build (3.11 3.12 3.13)", ""),
        ("macos x86_64 arm64", "macos"),
        ("machine-learning winter armour scipy3", ""),
        ("wheels-ubuntu-latest-38", "linux"),
        ("demo-1.0-py3-none-any.whl", ""),
        ("demo-3.11-py2.py3-none-win_amd64.whl", "windows x86_64"),
        ("mac_arm_tools-1.0-py3-none-any.whl", ""),
        ("demo-1.0-1-cp39-abi3-linux_armv7l.whl", "3.9 cpython linux armv7l"),
        ("demo-1.0-cp313-cp313t-win_arm64.whl", "3.13t cpython windows aarch64"),
        ("demo-1.0-cp27-cp27mu-manylinux1_i686.whl", "2.7 cpython linux glibc i686"),
        ("demo_cuda12x-1.0-py3-none-win32.whl", "windows i686 cuda 12"),
        ("demo_cuda-1.0+rocm5.7-py3-none-any.whl", "rocm 5.7"),
        ("demo_cuda-1.0+cpuavx2-py3-none-any.whl", "cpu"),
        ("demo-1.0%2Bpt21cu121-py3-none-any.whl", "cuda 12.1 2.1"),
        (
            "d-1-cp312-cp312-macosx_10_9_x86_64.macosx_11_0_arm64.macosx_10_9_universal2.whl",
            "3.12 cpython macos universal2",
        ),
    ],
)
def test_a_name_alone(name, expected):
    assert shown(name) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["b (linux, 3.9, fast)", "b (linux, 3.9, safe)", "b (win, 3.9, safe)"], "fast safe safe"),
        (["fast/cu117", "safe/cu117"], "fast safe"),
        (["fast, linux, 3.9", "safe, linux, 3.9"], "fast safe"),
        (["wheel-cp39-linux", "wheel-cp39-linux-debug"], "- debug"),
        (["Build linux 3.9 AVX512"], "AVX512"),
        (["a-1+cu118basic-py3-none-any.whl", "a-1+cu118-py3-none-any.whl"], "basic -"),
        # Kinds of job, counters, commits and other releases are no variants.
        (["Build cp39-linux", "Audit cp39-linux"], "- -"),
        (["cp39-linux-build", "cp39-linux-test"], "- -"),
        (["lint", "docs", "mypy (strict)", "mypy (loose)"], "- - - -"),
        (["cibw-cp39-linux-0", "cibw-cp310-linux-1"], "- -"),
        (["a-1+g1a2b3c4-py3-none-win32.whl", "a-1+g5d6e7f8-py3-none-win32.whl"], "- -"),
        (["a-1+cu118.x-py3-none-any.whl", "a-2+cu118.y-py3-none-any.whl"], "- -"),
    ],
)
def test_siblings_give_variants(names, expected):
    assert " ".join(parse_axes(names)["variant"].fill_null("-")) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("ubuntu-24.04 ubuntu-24.04-arm", "x86_64 aarch64"),
        ("windows-2025 windows-11-arm macos-latest", "x86_64 aarch64 -"),
        ("macos-15 macos-15-intel ubuntu-latest", "aarch64 x86_64 -"),
        ("macos-13 macos-13-xlarge macos-14-large macos-14", "x86_64 aarch64 x86_64 aarch64"),
        # Runners of one kind may cross-compile.
        ("ubuntu-22.04 ubuntu-24.04 windows-2022 macos-14 macos-15", "- - - - -"),
        ("ubuntu-24.04-arm", "-"),
        # What a name says outranks its runner.
        ("ubuntu-24.04,i686 ubuntu-24.04-arm ubuntu-24.04,android", "i686 aarch64 -"),
    ],
)
def test_a_runners_label_gives_an_architecture_and_no_variant(labels, expected):
    names = [f"wheels ({label})" for label in labels.split()]
    errors = "".join(f"{name}\nProcess completed with exit code 1.\n" for name in names)
    jobs = cw.load(f"Annotations\n{len(names)} errors\n{errors}").jobs
    assert " ".join(jobs["arch"].fill_null("-")) == expected
    assert jobs["variant"].is_null().all()


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["11.8.0", "12.4.1"], ["11.8.0", "12.4.1"]),
        (["12.4.1"], [None]),
        (["11.0.0", "12.0.1"], [None, None]),
    ],
)
def test_siblings_can_show_that_a_bare_version_is_cudas(versions, expected):
    frame = parse_axes(f"build (ubuntu-22.04, 3.11, {version})" for version in versions)
    assert frame["accelerator_full_version"].to_list() == expected


PIECES = ["cp3", "py", "cu", "rocm", "torch", "pt", "3", "1", "12", ".", "-", " ", "İ", "+", ".whl"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), max_size=6))
def test_any_names_give_a_row_each_in_order(names):
    frame = parse_axes(names + names)
    assert frame.columns == ["name", *AXES]
    assert frame["name"].to_list() == names + names
    assert parse_axes(names[::-1]).reverse().equals(frame.head(len(names)))
