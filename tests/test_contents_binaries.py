import random
import struct
import zipfile

import pytest
from contents_wheels import (
    bundle,
    cuda_library,
    elf,
    fatbin,
    macho,
    noise,
    pe,
    universal,
    wheel,
)

from ciwheels_nb import inspect
from ciwheels_nb.domain import limits
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.loaders.contents import read, wheels_at

SECTIONS = {
    ".text": bytes(500_000),  # scaling by the member's ratio would be far out
    ".nv_fatbin": fatbin("sm_80 compute_80", size=30_000),
    ".debug_info": noise(40_000),
    ".symtab": noise(18_000),
}
CODE = fatbin("sm_80 sm_90a compute_90", packing="zstd") + fatbin("sm_80", packing="lz4")
BINARIES = {
    "x.so": elf({".nv_fatbin": CODE, "__nv_relfatbin": CODE, ".symtab": noise(50)}),
    "x.dll": pe({".nv_fatbin": CODE, ".debug_info": noise(50)}, symbols=3),
    "x.dylib": universal(macho(dwarf=20, local=2), macho(exported=2)),
    "rocm.so": elf({".hip_fatbin": bundle({"gfx942": 50}, version=3)[:400]}),
    "plain_rocm.so": elf({".hip_fatbin": bundle({"gfx942": 50})}),
    "x.fatbin": CODE,
}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(tmp_path / "cache"))


def near(value):
    return pytest.approx(value, rel=0.03, abs=600)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
@pytest.mark.parametrize(
    ("binary", "kind", "gpu", "debug", "symbols"),
    [
        (elf(SECTIONS), "elf", 60_000, 40_000, 18_000),
        (elf(SECTIONS, bits=32), "elf", 60_000, 40_000, 18_000),
        (elf(SECTIONS, order=">"), "elf", 60_000, 40_000, 18_000),
        (pe(dict(list(SECTIONS.items())[:3]), symbols=1000), "pe", 60_000, 40_000, 18_000),
        (pe(dict(list(SECTIONS.items())[:2])), "pe", 60_000, 0, 0),
        (macho(text=9000, dwarf=40_000, local=500, exported=300), "macho", 0, 40_000, 20_000),
        (universal(macho(local=500), macho(local=500, seed=1)), "macho", 0, 0, 40_000),
    ],
    ids=["elf64", "elf32", "big-endian", "mingw", "msvc", "macho", "universal"],
)
def test_parts_of_a_binary(tmp_path, method, binary, kind, gpu, debug, symbols):
    view = inspect(wheel(tmp_path, {"demo/x.so": binary}, method=method))
    row = view.binaries.select("format", "gpu_bytes", "debug_bytes", "symbol_bytes").row(0)
    assert row == (kind, near(gpu), near(debug), near(symbols))
    assert view.parts["download_bytes"].sum() == view.bytes
    assert view.problems.is_empty()


@pytest.mark.parametrize("build", [elf, pe])
def test_cuda_entries_are_counted_in_both_sections(tmp_path, build):
    linked = fatbin("sm_90a sm_100f sm_80") + bytes(24) + fatbin("sm_80 lto_90")
    binary = build({".nv_fatbin": linked, "__nv_relfatbin": fatbin("sm_80 compute_90")})
    code = inspect(wheel(tmp_path, {"demo/x.so": binary})).gpu_code
    assert code.select("kind", "arch", "count").rows() == [
        ("sass", "sm_80", 3),
        ("sass", "sm_90a", 1),
        ("sass", "sm_100f", 1),
        ("ptx", "sm_90", 1),
        ("lto", "sm_90", 1),
    ]


@pytest.mark.parametrize("build", [elf, pe])
@pytest.mark.parametrize(("version", "method"), [(None, 1), (1, 1), (2, 1), (3, 1), (2, 0)])
def test_rocm_targets(tmp_path, build, version, method):
    sizes = [{"gfx90a:xnack-": 40_000, "gfx1100": 20_000}, {"gfx1100": 50_000}]
    section = b"".join(bundle(one, version=version, method=method) for one in sizes)
    view = inspect(wheel(tmp_path, {"demo/x.so": build({".hip_fatbin": section})}))
    assert view.gpu_code.select("kind", "arch", "count", "download_bytes").rows() == [
        ("hip", "gfx90a", 1, near(40_000)),
        ("hip", "gfx1100", 2, near(70_000)),
    ]
    assert view.gpus.is_empty()


def test_kinds_by_name(tmp_path):
    cases = {
        "demo/_core.cpython-312-x86_64-linux-gnu.so": "extension",
        "demo/libx.abi3.so": "extension",
        "demo/_C.so": "extension",
        "demo/_core.cp312-win_amd64.pyd": "extension",
        "demo/lib/libdemo.so.1.2": "library",
        "demo/DEMO.DLL": "library",
        "demo.libs/libgomp-e985bcbb.so.1.0.0": "vendored",
        "demo/.dylibs/libz.1.dylib": "vendored",
        "demo/lib/libm.a": "static",
        "demo/demo.pdb": "debug",
        "demo/kernels/a.cubin": "gpu",
        "demo/tests/data/table.csv": "tests",
        "demo/test/test_x.py": "tests",
        "demo/test/table.csv": "tests",
        "web/test/client.py": "python",
        "demo/testing/utils.py": "python",
        "demo/include/demo.h": "source",
        "demo/notes.so.txt": "data",
        "demo-1.0.dist-info/RECORD": "metadata",
    }
    members = inspect(wheel(tmp_path, dict.fromkeys(cases, "")), binaries=False).members
    assert dict(members.select("path", "kind").rows()) == cases


def test_files_without_a_suffix_and_libraries_in_name_only(tmp_path):
    members = {
        "demo/bin/tool": elf({".debug_info": noise(9000)}),
        "demo/zoneinfo/Paris": noise(9000),
        "demo/libscript.so": b"INPUT(libx.so.1)\n",
        "demo/_web.so": b"\0asm\1\0\0\0",
    }
    view = inspect(wheel(tmp_path, members))
    assert view.binaries.select("path", "kind").rows() == [("demo/bin/tool", "library")]
    assert view.problems.is_empty()


@pytest.mark.parametrize(
    ("binary", "cause"),
    [
        (BINARIES["x.so"][:-100], "cut off"),
        (BINARIES["x.dll"][:1200], "cut off"),
        (macho(text=5000)[:3000], "cut off"),
        (b"\x7fELF", "cut off"),
        (noise(500), "not ELF, Mach-O or PE"),
        (elf({".nv_fatbin": CODE[:-50]}), "CUDA code is damaged"),
        (elf({".nv_fatbin": noise(500)}), "CUDA code is damaged"),
        (elf({".nv_fatbin": CODE[:20] + bytes(len(CODE) - 20)}), "CUDA code is damaged"),
        (elf({".hip_fatbin": bundle({"gfx942": 900})[:4500]}), "ROCm code is cut off"),
        (elf({".hip_fatbin": b"CCOB\2\0\1\0\x64" + bytes(200)}), "ROCm code is damaged"),
    ],
    ids=range(10),
)
def test_a_malformed_binary_makes_the_answer_partial(tmp_path, binary, cause):
    view = inspect(wheel(tmp_path, {"demo/bad.so": binary, "demo/ok.so": cuda_library("sm_80")}))
    (problem,) = view.problems["problem"]
    assert problem.startswith("demo/bad.so was not read")
    assert cause in problem
    assert "partial answer" in view.headline
    assert view.gpu_code["path"].to_list() == ["demo/ok.so"]


def test_a_member_is_not_inflated_past_its_listed_size(tmp_path):
    path = wheel(tmp_path, {"demo/x.so": elf({".text": bytes(5_000_000)})})
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 1000)
    path.write_bytes(data)
    assert "size or checksum" in inspect(path).problems.item()


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("WHEEL_UNPACKED_BYTES", 100, "unpacks to 2.0 kB"),
        ("ARCHIVE_MEMBERS", 1, "over the limit of 1"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(CiwheelsError, match=message):
        inspect(wheel(tmp_path, {"a.txt": bytes(1000), "b.txt": bytes(1000)}))


@pytest.mark.parametrize("kept", [0, 1, 21, 22, 0.5, -1])
def test_a_cut_off_wheel_is_refused(tmp_path, kept):
    path = wheel(tmp_path, BINARIES)
    data = path.read_bytes()
    path.write_bytes(data[: kept if isinstance(kept, int) else len(data) // 2])
    with pytest.raises(CiwheelsError, match=r"demo-1\.0.*cut off.*Download or build it again"):
        inspect(path)


def mutated(data, rng):
    data = bytearray(data[: rng.randrange(1, len(data))] if rng.random() < 0.1 else data)
    for _ in range(rng.randint(1, 4)):
        # Headers lie at the two ends.
        at = rng.choice([rng.randrange(len(data)), rng.randrange(300), -rng.randrange(1, 400)])
        junk = rng.choice([b"\0" * 8, b"\xff" * 8, b"\xff\xff", rng.randbytes(1), rng.randbytes(4)])
        at %= len(data)
        data[at : at + len(junk)] = junk
    return bytes(data)


@pytest.mark.parametrize("seed", [0])
def test_fuzzed_binaries_give_a_whole_or_a_partial_answer(tmp_path, seed):
    rng = random.Random(seed)
    members = {f"{n}/{k}": mutated(v, rng) for n in range(400) for k, v in BINARIES.items()}
    view = inspect(wheel(tmp_path, members))
    assert 0 < len(view.problems) < len(members)
    assert view.parts["download_bytes"].sum() == view.bytes
    assert view.gpu_code["download_bytes"].min() >= 0
    assert "partial answer" in view.to_text()


@pytest.mark.parametrize("seed", [0])
def test_fuzzed_wheels_give_an_answer_or_an_error(tmp_path, seed):
    rng = random.Random(seed)
    path = wheel(tmp_path, BINARIES)
    data, row, refused = path.read_bytes(), wheels_at(path), 0
    for _ in range(300):
        path.write_bytes(mutated(data, rng))
        try:
            assert read(row).inspected.height == 1
        except CiwheelsError:
            refused += 1
    assert 0 < refused < 300
