import json

import pytest
import vl_convert
from contents_wheels import bundle, cuda_library, elf, fatbin, noise, wheel

from ciwheels_nb import compare, inspect, sample
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.views.blocks import Chart, Table
from ciwheels_nb.views.contents.compare import Compare
from ciwheels_nb.views.contents.inspect import Inspect

NEXT = "demo-1.1-cp313-cp313-linux_x86_64.whl"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(tmp_path / "cache"))


def test_savings_are_ranked_with_their_sizes(tmp_path):
    own = {
        ".nv_fatbin": fatbin("sm_80 sm_86 sm_87", size=20_000),
        "__nv_relfatbin": fatbin("sm_80 compute_80", size=30_000),
        ".debug_info": noise(90_000),
        ".strtab": noise(40_000),
    }
    members = {
        "demo/_x.so": elf(own),
        "demo/libtwin.so": elf({".text": noise(70_000)}),
        "demo/libtwin.so.1": elf({".text": noise(70_000)}),
        "demo/tests/data.bin": noise(50_000),
        "demo.libs/libcudart-0123abcd.so.12": cuda_library(fatbin("sm_80 sm_89", size=40_000)),
    }
    view = inspect(wheel(tmp_path, members))
    assert {name: round(size, -4) for name, size, *_ in view.savings.rows()} == {
        "stripping debug data": 90_000,
        "depending on NVIDIA's wheels": 80_000,
        "shipping each file once": 70_000,
        "removing relocatable device code": 30_000,
        "leaving out the tests": 50_000,
        "stripping symbol tables": 40_000,
        "dropping sm_86": 20_000,
        "dropping sm_87": 20_000,
    }
    assert view.savings["download_bytes"].is_sorted(descending=True)
    assert "Stripping debug data would save 90." in view.headline
    assert view.rows({"part": "duplicates"})["path"].to_list() == ["demo/libtwin.so.1"]
    assert view.rows({"kind": "sass", "arch": "sm_86"})["path"].to_list() == ["demo/_x.so"]


def test_relocatable_code_that_ships_once_is_no_saving(tmp_path):
    library = elf({"__nv_relfatbin": fatbin("sm_80 compute_80", size=50_000)})
    assert inspect(wheel(tmp_path, {"demo/_x.so": library})).savings.is_empty()


def test_the_advice_says_when_the_debug_data_is_vendored(tmp_path):
    members = {"demo.libs/libz.so.1": elf({".debug_info": noise(100_000)})}
    (how,) = inspect(wheel(tmp_path, members)).savings["how"]
    assert how.endswith(
        "kB is in vendored libraries: strip those with `auditwheel repair --strip`."
    )


def test_a_wheel_compared_with_itself(tmp_path):
    path = wheel(tmp_path, {"demo/_x.so": cuda_library("sm_80"), "demo/x.py": "a"})
    view = compare(path, path)
    assert view.members.select("change", "download_delta").rows() == [("same", 0)] * 2
    assert view.gpus.is_empty()
    assert view.to_text(200).split("\n\n")[0] == "The two wheels are the same, byte for byte."
    assert not any(isinstance(block, Chart | Table) for block in view.blocks())


def test_an_architecture_that_some_kernels_need_is_no_saving(tmp_path):
    library = cuda_library(fatbin("sm_80 sm_89", size=9000), fatbin("sm_89", size=9001))
    assert inspect(wheel(tmp_path, {"demo/_x.so": library})).savings.is_empty()


def test_an_architectures_share_is_what_dropping_it_saves(tmp_path):
    both, one = (
        inspect(wheel(tmp_path, {"x.so": cuda_library(fatbin(targets, size=50_000))}))
        for targets in ("sm_80 sm_90", "sm_80")
    )
    share = both.architectures.filter(arch="sm_90")["download_bytes"][0]
    assert share == pytest.approx(both.bytes - one.bytes, rel=0.02)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("d/_x.cpython-312-x86_64-linux-gnu.so", "d/_x.cpython-313t-x86_64-linux-gnu.so"),
        ("d/_x.cpython-312-darwin.so", "d/_x.abi3.so"),
        ("d/_x.cp312-win_amd64.pyd", "d/_x.cp313-win_amd64.pyd"),
        ("d.libs/libgomp-e985bcbb.so.1.0.0", "d.libs/libgomp-a34b3233.so.1"),
        ("d.libs/libcudart.782fcab0.so.11.0", "d.libs/libcudart.41118559.so.12"),
        ("d.libs/libblas-r0-15028c96.3.21.so", "d.libs/libblas-r0-0cf96a72.3.23.so"),
        ("d.libs/libf-040039e1-0352e75f.so.5", "d.libs/libf-83c28eba.so.5"),
        (f"d.libs/msvcp140-{'a1' * 16}.dll", f"d.libs/msvcp140-{'b2' * 16}.dll"),
        ("d/.dylibs/libz.1.2.13.dylib", "d/.dylibs/libz.1.3.dylib"),
        ("demo-1.0.dist-info/RECORD", "demo-1.1.dist-info/RECORD"),
        ("demo-1.0.data/scripts/run.sh", "demo-1.1.data/scripts/run.sh"),
    ],
)
def test_members_match_across_releases(tmp_path, old, new):
    view = compare(wheel(tmp_path, {old: "a"}), wheel(tmp_path, {new: "b"}, NEXT))
    assert view.members.select("old_path", "path", "change").rows() == [(old, new, "changed")]


def test_different_files_do_not_match_and_none_is_lost(tmp_path):
    old = {"d/libx_cuda118.so": "a", "d/liby.so.1": "b", "d/liby.so.1.0": "c", "d/same.py": "d"}
    new = {"d/libx_cuda121.so": "a", "d/liby.so.1": "b", "d/liby.so.1.1": "e", "d/same.py": "d"}
    view = compare(wheel(tmp_path, old), wheel(tmp_path, new, NEXT))
    assert dict(view.members.select("path", "change").rows()) == {
        "d/libx_cuda118.so": "removed",
        "d/libx_cuda121.so": "added",
        "d/liby.so.1": "same",
        "d/liby.so.1.1": "changed",
        "d/same.py": "same",
    }


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            {"d/_x.so": cuda_library(fatbin("sm_80", size=100_000))},
            {"d/_x.so": cuda_library(fatbin("sm_80", size=1_100_000))},
            "GPU code +1.0 MB. `d/_x.so` adds 1.0 MB with the same architectures.",
        ),
        (
            {"d/_x.so": cuda_library("sm_80")},
            {"d/_x.so": cuda_library("sm_80", fatbin("compute_90", size=1_000_000))},
            "adds 1.0 MB: it adds sm_90 PTX.",
        ),
        (
            {"d/_x.so": elf({".debug_info": noise(1_000_000)})},
            {"d/_x.so": elf({})},
            "demo 1.1 is 1.0 MB smaller than 1.0",
        ),
        (
            {"d/x.py": ""},
            {f"d/.dylibs/lib{n}.dylib": elf({".text": noise(500_000, n)}) for n in "ab"},
            "`d/.dylibs/` adds 1.0 MB in 2 vendored libraries.",
        ),
        (
            {"d/_x.so": elf({".hip_fatbin": bundle({"gfx90a": 9, "gfx942": 9})})},
            {"d/_x.so": elf({".hip_fatbin": bundle({"gfx90a": 9})})},
            "ROCm targets removed: gfx942.",
        ),
        ({"d/x.py": "a"}, {"d/x.py": "a"}, "the same, byte for byte."),
    ],
    ids=range(6),
)
def test_the_headline_explains_the_change(tmp_path, old, new, said):
    paths = wheel(tmp_path, old), wheel(tmp_path, new, NEXT)
    view = compare(*paths)
    assert said in view.headline
    assert said.split()[-1] in view.to_text()
    assert view.parts["download_delta"].sum() == paths[1].stat().st_size - paths[0].stat().st_size
    assert view.members["download_delta"].abs().is_sorted(descending=True)


def test_the_example():
    tables = sample.saved("contents")
    view = Compare(tables, *tables.inspected["sha256"])
    assert "libmpi-be7d6c8e.so.12` (11.6 MB) is new" in view.headline
    assert view.rows({"part": "GPU code"})["path"][0].endswith("cuda_compat_cxxabi.so")
    assert view.rows({"kind": "ptx", "arch": "sm_90"}).height == 2
    with pytest.raises(CiwheelsError, match="Name one wheel"):
        Inspect(tables)


@pytest.mark.parametrize("version", ["5.8", None])
def test_charts_draw_and_keep_names_as_text(tmp_path, version):
    odd = "d/<b>'+datum.x+'.so"
    old = wheel(tmp_path, {"d/x.py": ""})
    new = wheel(tmp_path, {odd: cuda_library("sm_80 compute_80")}, NEXT)
    drawn = ""
    for view in (inspect(old), inspect(new), compare(old, new)):
        for chart in (block for block in view.blocks() if isinstance(block, Chart)):
            drawn += vl_convert.vegalite_to_svg(json.dumps(chart.build().to_dict()), version)
    for text in ("d/&lt;b&gt;'+datum.x+'.so", "A100, A30 (8.0)", "sm_80 PTX"):
        assert text in drawn
