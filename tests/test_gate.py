"""`ciwheels check`, on files and an index. A wheel's contents are in test_contents_audit.py."""

import textwrap
from datetime import UTC, datetime

import pytest
from contents_wheels import bundle, cuda_library, elf, noise
from published_files import LINUX, WINDOWS, grid
from releases_on_disk import Gate, files, page
from runs import RED

import ciwheels_nb as cw
from ciwheels_nb.loaders import http

MAC, ARM = "macosx_11_0_arm64", "win_arm64"
BOTH, ONE = grid("311 312", [LINUX, WINDOWS]), grid("311 312", [LINUX])
OLD, NEW = files("1.0", BOTH), files("1.1", BOTH)
WEIGHTS = {size: {"demo/weights": noise(size * 1000)} for size in (10, 50, 500, 600, 1000)}


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(http, "PAUSES", ())
    monkeypatch.setenv("COLUMNS", "100")
    return Gate(tmp_path, monkeypatch, capsys)


def gpu_wheels(version, tags=ONE, **libraries):
    members = {f"demo/lib{name}.so": code for name, code in libraries.items()}
    return files(version, tags, members)


def rocm(*targets):
    return elf({".hip_fatbin": bundle(dict.fromkeys(targets, 100))})


V100, T4 = cuda_library("sm_70 sm_75 sm_80"), cuda_library("sm_75 sm_80")
PLAIN = elf({".text": b"code"})
WASM_TAG, WASM = "cp312-cp312-pyemscripten_2024_0_wasm32", {"demo/_core.so": b"\0asm"}
GOOD = {
    "the same again": (OLD, NEW),
    "a new Python everywhere": (OLD, files("1.1", grid("311 312 313", [LINUX, WINDOWS]))),
    "a new platform from a later Python": (OLD, NEW | files("1.1", grid("312", [ARM]))),
    "a first free-threaded wheel": (OLD, NEW | files("1.1", grid("313t", [LINUX]))),
    "a move to abi3": (
        files("1.0", BOTH),
        files("1.1", f"cp310-abi3-{LINUX} cp310-abi3-{WINDOWS}", requires=">=3.11"),
    ),
    "a raised Requires-Python": (
        OLD,
        files("1.1", grid("312", [LINUX, WINDOWS]), requires=">=3.12"),
    ),
    "a later pre-release is out": (OLD | files("2.0rc1", BOTH), NEW),
    "a later release was yanked": (OLD | files("1.2", BOTH, yanked=True), NEW),
    "modest growth": (files("1.0", ONE, WEIGHTS[500]), files("1.1", ONE, WEIGHTS[600])),
    "a small wheel grows": (files("1.0", ONE, WEIGHTS[10]), files("1.1", ONE, WEIGHTS[50])),
    "tests are left out": (files("1.0", ONE, {"demo/tests/__init__.py": b""}), files("1.1", ONE)),
    "a GPU is gained": (gpu_wheels("1.0", ops=T4), gpu_wheels("1.1", ops=V100)),
}
# Each can be meant, so the settings that the check prints must allow it.
MEANT = {
    "a platform": ("wheels", OLD, files("1.1", ONE)),
    "a Python": ("wheels", OLD, files("1.1", grid("312", [LINUX, WINDOWS]))),
    "a floor": (
        "wheels",
        files("1.0", ONE),
        files("1.1", grid("311 312", ["manylinux_2_39_x86_64"])),
    ),
    "half of universal2": (
        "wheels",
        files("1.0", grid("311", ["macosx_10_13_universal2"])),
        files("1.1", grid("311", [MAC])),
    ),
    "the pure wheel": ("wheels", files("1.0", f"{ONE} py3-none-any"), files("1.1", ONE)),
    "PyPy": ("wheels", files("1.0", f"{ONE} pp310-pypy310_pp73-{LINUX}"), files("1.1", ONE)),
    "all but the pure wheel": (
        "wheels",
        files("1.0", f"{BOTH} py3-none-any"),
        files("1.1", "py3-none-any"),
    ),
    "a new Python on one platform": ("wheels", OLD, NEW | files("1.1", grid("313", [LINUX]))),
    "a new Python behind a pure wheel": (
        "wheels",
        files("1.0", f"{BOTH} py3-none-any"),
        files("1.1", f"{BOTH} py3-none-any {grid('313', [LINUX])}"),
    ),
    "the source archive": ("files", files("1.0", BOTH, sdist=True), NEW),
    "a back-port": ("files", OLD | files("2.0", BOTH), NEW),
    "growth": ("growth", files("1.0", ONE, WEIGHTS[500]), files("1.1", ONE, WEIGHTS[1000])),
    "shrinking": ("growth", files("1.0", ONE, WEIGHTS[1000]), files("1.1", ONE, WEIGHTS[500])),
    "a package": (
        "modules",
        files("1.0", ONE, {"demo/a/__init__.py": b"", "demo/a/b/__init__.py": b""}),
        files("1.1", ONE),
    ),
    "an extension": (
        "modules",
        files("1.0", f"cp311-cp311-{WINDOWS}", {"demo/_core.cp311-win_amd64.pyd": b"\0asm"}),
        files("1.1", f"cp311-cp311-{WINDOWS}"),
    ),
    "a library": ("modules", gpu_wheels("1.0", ops=PLAIN), gpu_wheels("1.1")),
    "a program": (
        "modules",
        files("1.0", ONE, {"demo-1.0.data/scripts/demo-cli": b"#!python"}),
        files("1.1", ONE),
    ),
    "the extension of a new platform": (
        "modules",
        files("1.0", WASM_TAG, WASM),
        files("1.1", WASM_TAG, WASM) | files("1.1", grid("312", [LINUX])),
    ),
    "a build's GPU code": (
        "gpus",
        gpu_wheels("1.0", x_cuda128=T4, x_cuda130=T4),
        gpu_wheels("1.1", x_cuda128=T4, x_cuda130=PLAIN),
    ),
    "a GPU": ("gpus", gpu_wheels("1.0", ops=V100), gpu_wheels("1.1", ops=T4)),
    "all GPU code": ("gpus", gpu_wheels("1.0", ops=V100), gpu_wheels("1.1", ops=PLAIN)),
    "a GPU for one Python": (
        "gpus",
        gpu_wheels("1.0", ops=V100),
        gpu_wheels("1.1", ops=V100) | gpu_wheels("1.1", grid("312", [LINUX]), ops=T4),
    ),
    "native code": (
        "gpus",
        gpu_wheels("1.0", ops=cuda_library("sm_80 sm_90 compute_80")),
        gpu_wheels("1.1", ops=cuda_library("sm_80 compute_80")),
    ),
    "a CUDA build": (
        "gpus",
        gpu_wheels("1.0", x_cuda118=T4, x_cuda128=T4, x_cuda130=T4),
        gpu_wheels("1.1", x_cuda128=T4),
    ),
    "ROCm": (
        "gpus",
        gpu_wheels("1.0", x_cuda128=T4, x_rocm62=rocm("gfx90a", "gfx942")),
        gpu_wheels("1.1", x_cuda128=T4),
    ),
}
LAST_YEAR = {"upload-time": f"{datetime.now(UTC).year - 1}-01-01T00:00:00Z"}
FAULTS = {
    "two versions": (["files"], OLD, files("1.1", ONE) | files("1.2", grid("311", [WINDOWS]))),
    "an old source archive": (["files"], OLD, NEW | files("1.0", "", sdist=True)),
    "two source archives": (
        ["upload"],
        OLD,
        files("1.1", BOTH, sdist=True) | files("1.1.0", "", sdist=True),
    ),
    "a Requires-Python that is none": (["contents"], OLD, files("1.1", BOTH, requires="3.9+")),
    "a shallow checkout": (["files"], OLD, files("0.0.0", BOTH)),
    "a version that was not raised": (["files", "upload"], OLD, OLD),
    "a release that is closed": (
        ["files", "upload"],
        files("1.0", ONE, **LAST_YEAR),
        files("1.0", grid("311 312", [WINDOWS])),
    ),
    "Requires-Python against the tag": (["files"], OLD, files("1.1", BOTH, requires=">=3.12")),
    "a local version": (["upload"], OLD, files("1.1.dev3+g1a2b3c4", BOTH)),
    "a name that is not normalised": (["upload"], OLD, files("1.1", BOTH, project="Demo")),
    **{
        tag: (["upload"], OLD, NEW | files("1.1", grid("312", [tag])))
        for tag in (
            *("linux_aarch64", "macosx_14_2_arm64"),
            *("pyodide_2024_0_wasm32", "manylinux_2_36_loongarch64"),
        )
    },
    "the project's quota": (
        ["upload"],
        files("0.9", "", sdist=True, size=10 * 2**30 - 5000) | OLD,
        NEW,
    ),
}


@pytest.mark.parametrize("case", GOOD)
def test_a_good_release_passes_with_nothing_left_unchecked(gate, case):
    result = gate(*GOOD[case])
    assert (result.status, result.checks) == (0, [])
    assert "Not checked" not in result.headline


@pytest.mark.parametrize("case", MEANT)
def test_a_loss_fails_until_the_printed_settings_allow_it(gate, case):
    check, old, new = MEANT[case]
    failed = gate(old, new)
    assert (failed.status, set(failed.checks)) == (1, {check})
    printed = failed.text.partition("[tool.ciwheels]\n")[2].partition("\n\n")[0]
    assert gate(old, new, textwrap.dedent(printed)).status == 0


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_in_the_set_of_files(gate, case):
    checks, old, new = FAULTS[case]
    result = gate(old, new)
    assert (result.status, result.checks) == (1, checks)


def test_wording(gate, golden):
    cases = [GOOD["the same again"], *(case[1:] for case in (*MEANT.values(), *FAULTS.values()))]
    texts = [gate(*case).text for case in cases]
    faults = [text.partition("\nPassed\n")[0] for text in texts[1:]]
    others = [
        gate({}, NEW, words="dist"),
        gate(OLD, {}, words="pypi:demo"),
        gate(OLD, files("1.1", ONE), 'drop = [{ os = "windows" }]'),
    ]
    golden("check", texts[0], *faults, *(result.text for result in others))


def broken(data):
    return dict.fromkeys(list(NEW)[:1], (data, {}))


UNREADABLE = {
    "no such project": ({}, NEW, {}, "--first-release"),
    "a cut-off index": (OLD, NEW, {"/simple/demo/": page(OLD)[:-40]}, "cut off"),
    "a login page": (OLD, NEW, {"/simple/demo/": b"<html>Sign in</html>"}, "lists no wheels"),
    "another project's index": (
        OLD,
        NEW,
        {"/simple/demo/": page(files("1", ONE, project="x"))},
        "none of the wheels here",
    ),
    "a quarantined project": (
        OLD,
        NEW,
        {"/simple/demo/": page({}, **{"project-status": {"status": "quarantined"}})},
        "quarantined",
    ),
    "an earlier wheel": (OLD, NEW, dict.fromkeys(f"/{name}" for name in OLD), "404"),
    "an empty folder": (OLD, {}, {}, "no file is there"),
    "only a source archive": (OLD, files("1.1", "", sdist=True), {}, "holds no wheel"),
    "only a run's page": (OLD, {"run.txt": (RED.encode(), {})}, {}, "holds no wheel"),
    "an empty zip": (OLD, NEW | broken(b"PK\x05\x06" + bytes(18)), {}, "demo-1.1-cp311"),
    "half a zip": (OLD, NEW | broken(next(iter(NEW.values()))[0][:300]), {}, "demo-1.1-cp311"),
    "a corrupt extension": (
        OLD,
        files("1.1", BOTH, {"demo/_core.so": b"\x7fELF\2\1"}),
        {},
        "_core",
    ),
    "a name that is no wheel's": (
        OLD,
        NEW | {"demo (1).whl": next(iter(NEW.values()))},
        {},
        "Rename",
    ),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_read_exits_2(gate, case):
    old, new, answers, said = UNREADABLE[case]
    result = gate(old, new, answers=answers)
    assert (result.status, said in result.error) == (2, True), result.error


def test_a_first_release_is_declared(gate):
    for words in ("dist", "dist pypi:demo --first-release"):
        result = gate({}, NEW, words=words)
        assert (result.status, result.headline.endswith("since an earlier release.")) == (0, True)
    assert gate(OLD, files("1.1", ONE), words="dist pypi:demo --first-release").status == 1
    assert gate({}, files("1.1", grid("312", ["linux_x86_64"])), words="dist").checks == ["upload"]


def test_an_archived_project_takes_nothing(gate):
    archived = page(OLD, **{"project-status": {"status": "archived"}})
    assert gate(OLD, NEW, answers={"/simple/demo/": archived}).checks == ["upload"]


def test_another_host_has_none_of_pypis_rules(gate):
    new = files("1.1+cpu", grid("311 312", ["linux_x86_64", WINDOWS]))
    assert (gate(OLD, new).status, gate(OLD, new, 'host = "index"').status) == (1, 0)


def test_a_file_is_held_to_its_limit(gate):
    old, new = (files(version, ONE, WEIGHTS[50]) for version in ("1.0", "1.1"))
    assert gate(old, new, 'file_limit = "40 kB"').checks == ["upload"]


def test_files_can_be_added_to_a_release(gate):
    today = {"upload-time": datetime.now(UTC).isoformat()}
    old = OLD | files("1.1", ONE, **today)
    assert gate(old, files("1.1", grid("311 312", [WINDOWS])), 'back_ports = ["1.1"]').status == 0


@pytest.mark.parametrize(
    "others",
    [files("1.0.1", "", sdist=True), files("1.1rc1", ONE), files("1.0.1", ONE, yanked=True)],
)
def test_no_release_in_between_hides_a_loss(gate, others):
    assert gate(OLD | others, files("1.1", ONE)).checks == ["wheels"]


@pytest.mark.parametrize(
    ("platforms", "status"),
    [
        (["manylinux_2_28_x86_64", WINDOWS], 0),
        (["manylinux_2_34_x86_64", WINDOWS], 1),
        ([WINDOWS], 1),
    ],
)
def test_an_intended_floor_excuses_only_a_rise_to_it(gate, platforms, status):
    new = files("1.1", grid("311 312", platforms))
    assert gate(OLD, new, 'drop = [{ floor = "glibc 2.28" }]').status == status


@pytest.mark.parametrize(
    "entry",
    ['os = "windows", python = "3.11"', 'gpu = "V100"', 'file = "sdist"', 'module = "demo"'],
)
def test_a_drop_excuses_only_what_it_names(gate, entry):
    assert gate(OLD, files("1.1", ONE), f"drop = [{{ {entry} }}]").status == 1


@pytest.mark.parametrize(("gpu", "status"), [("v100", 0), ("7.0", 0), ("sm_70", 0), ("T4", 1)])
def test_a_gpu_goes_by_its_name_or_capability(gate, gpu, status):
    assert gate(*MEANT["a GPU"][1:], f'drop = [{{ gpu = "{gpu}" }}]').status == status


def test_one_entry_drops_a_platform(gate):
    pythons = "311 312 313 313t 314 314t"
    old, new = grid(pythons, [LINUX, WINDOWS, ARM]), grid(f"{pythons} 315", [LINUX, WINDOWS])
    assert gate(files("1.0", old), files("1.1", new)).drop == [
        '{ os = "windows", arch = "aarch64" }'
    ]


def test_only_what_a_check_needs_is_downloaded(gate):
    large, three = elf({".text": noise(1_000_000)}), grid("311 312 313", [LINUX])
    assert gate(*(gpu_wheels(v, three, x=large) for v in ("1.0", "1.1"))).sent < 1_000_000
    sent = gate(*(gpu_wheels(v, three, x=large, ops=V100) for v in ("1.0", "1.1"))).sent
    assert 1_000_000 < sent < 2_000_000


def test_what_a_saved_page_only_lists_is_named_in_the_headline(gate):
    (gate.folder / "index.json").write_bytes(page(OLD))
    result = gate({}, NEW, words="dist index.json")
    assert (result.status, result.headline.endswith("lost modules and GPUs.")) == (0, True)


def test_local_wheels_need_not_name_the_build_that_their_index_folder_does(gate):
    (folder := gate.folder / "AVX2/cu118/demo").mkdir(parents=True)
    (folder / "index.json").write_bytes(page(OLD))
    assert gate({}, NEW, words="dist AVX2").status == 0


def test_two_folders_are_compared_where_there_is_no_index(gate):
    gate.write(OLD, "old")
    assert gate({}, files("1.1", ONE), words="dist old").checks == ["wheels"]


def test_wheels_on_disk_outrank_a_snapshots_memory_of_them(gate):
    gate.write(NEW)
    cw.load("dist").with_contents().save("remembered.ciwheels")
    assert gate(OLD, files("1.1", ONE), words="dist remembered.ciwheels pypi:demo").checks == [
        "wheels"
    ]
    assert gate({}, files("1.2", ONE), words="dist remembered.ciwheels").checks == ["wheels"]


def test_a_published_release_can_be_chosen(gate):
    history = OLD | files("1.1", ONE) | files("1.2", ONE)
    asked = ("", "--version v1.1", "--version 3")
    assert [gate(history, {}, words=f"pypi:demo {words}").status for words in asked] == [0, 1, 2]


def test_an_optional_binary_can_be_let_off(gate):
    arm = grid("312", ["manylinux_2_17_aarch64"])
    old, new = (gpu_wheels(version, arm, plugin=T4) for version in ("1.0", "1.1"))
    assert gate(old, new).checks == ["contents"]
    assert gate(old, new, 'drop = [{ member = "demo/libplug*" }]').status == 0


@pytest.mark.parametrize(
    "words", ["pypi:demo --version 1.0", "pypi:demo pypi:other", "pypi:other --project other"]
)
def test_local_wheels_that_are_named_are_never_passed_over(gate, words):
    other = {"/simple/other/": page(files("1.0", BOTH, project="other"))}
    assert gate(OLD, NEW, words=f"dist {words}", answers=other).status == 2


def test_a_first_release_of_abi3_wheels_misses_no_python(gate):
    assert (
        gate({}, files("1.0", f"cp36-abi3-{LINUX} cp37-abi3-{WINDOWS}"), words="dist").status == 0
    )


@pytest.mark.parametrize(
    ("old", "new", "entry"),
    [
        (
            files("1.0", BOTH, {"demo/a/__init__.py": b""}),
            files("1.1", BOTH, {"demo/a/__init__.py": b""}) | files("1.1", ONE),
            '{ module = "demo.a", os = "linux" }',
        ),
        (
            files("1.0", ONE),
            files("1.1", f"cp311-cp311-{LINUX} cp312-cp312-manylinux_2_39_x86_64"),
            '{ implementation = "cpython", python = "3.12", floor = "glibc 2.39" }',
        ),
    ],
)
def test_a_printed_entry_allows_no_more_than_was_lost(gate, old, new, entry):
    assert gate(old, new).drop == [entry]
