import pytest
from contents_wheels import cuda_library, elf, fatbin, wheel

from ciwheels_nb import compare, inspect
from ciwheels_nb.domain import gpus

ARM = "demo-1.0-cp312-cp312-linux_aarch64.whl"
EMPTY = {"kernels": False}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(tmp_path / "cache"))


def libraries(**containers):
    return {f"demo/{name}.so": cuda_library(*found) for name, found in containers.items()}


@pytest.mark.parametrize(
    ("kind", "arch", "capabilities"),
    [
        ("sass", "sm_70", "7.0 7.5"),
        ("sass", "sm_80", "8.0 8.6 8.9"),
        ("sass", "sm_86", "8.6 8.9"),
        ("sass", "sm_87", "8.7"),
        ("sass", "sm_72", ""),
        ("sass", "sm_100", "10.0 10.3"),
        ("sass", "sm_100a", "10.0"),
        ("sass", "sm_101", "11.0"),
        ("sass", "sm_120f", "12.0 12.1"),
        ("ptx", "sm_90", "9.0 10.0 10.3 11.0 12.0 12.1"),
        ("ptx", "sm_90a", "9.0"),
        ("ptx", "sm_100f", "10.0 10.3"),
        ("lto", "sm_80", ""),
    ],
)
def test_compatibility(kind, arch, capabilities):
    found = [gpu.capability for gpu in gpus.KNOWN if gpus.runs(gpu, (kind, arch))]
    assert found == capabilities.split()


@pytest.mark.parametrize(
    ("members", "t4_a100_h100"),
    [
        (libraries(a=["sm_80 compute_80"]), "none native ptx"),
        *(
            (libraries(a=[fatbin("sm_75", packing=p, **EMPTY), fatbin("compute_80", packing=p)]),
             "none ptx ptx")
            for p in (None, "lz4", "zstd")
        ),
        # One source file was built for fewer GPUs than the rest.
        (libraries(a=["sm_75 sm_80 sm_90", "sm_80 compute_80"]), "partial native ptx"),
        # Extra kernels for Hopper take nothing from the others.
        (libraries(a=["sm_75 sm_80 sm_90", "sm_90a"]), "native native native"),
        # A container for each GPU, as in NVIDIA's own libraries.
        (libraries(a=["sm_75", "sm_80", "sm_90"]), "native native native"),
        (libraries(a=["sm_75 sm_80"], b=["sm_80"]), "partial native none"),
        (libraries(ops_sm80=["sm_80"], ops_sm90=["sm_90a"]), "none native native"),
        (libraries(a=["sm_80 sm_90"]) | {"demo.libs/libv.so": cuda_library("sm_75 sm_80")},
         "none native partial"),
        ({"demo/a.fatbin": fatbin("sm_75"), "demo/b.fatbin": fatbin("sm_90")},
         "native none native"),
        ({"demo/a.so": elf({".nv_fatbin": fatbin("sm_80"),
                            "__nv_relfatbin": fatbin("compute_80")})},
         "none native ptx"),
    ],
    ids=range(12),
)  # fmt: skip
def test_support(tmp_path, members, t4_a100_h100):
    found = dict(inspect(wheel(tmp_path, members)).gpus.select("capability", "support").rows())
    assert [found[c] for c in ("7.5", "8.0", "9.0")] == t4_a100_h100.split()


def test_a_library_with_no_kernels_is_not_judged(tmp_path):
    view = inspect(wheel(tmp_path, libraries(a=[fatbin("sm_75", **EMPTY)])))
    assert (view.gpu_code.height, view.gpus.height) == (1, 0)


def test_alternative_builds_stay_apart(tmp_path):
    members = libraries(
        x_cuda118=["sm_75 sm_80"],
        x_cuda118_legacy=["sm_60 sm_75"],
        x_cuda130=["sm_80 sm_120"],
        common=["sm_60 sm_75 sm_80 sm_120"],
    )
    native = inspect(wheel(tmp_path, members)).gpus.filter(support="native")
    assert dict(native.group_by("build").agg("capability").rows()) == {
        "CUDA 11.8": ["6.0", "6.1", "7.5", "8.0", "8.6", "8.9"],
        "CUDA 13.0": ["8.0", "8.6", "8.9", "12.0"],
    }


def test_arm_machines_are_listed_only_for_arm_wheels(tmp_path):
    members = libraries(a=["sm_87 sm_90"])
    x86, arm = wheel(tmp_path, members), wheel(tmp_path, members | {"arm.py": ""}, ARM)
    assert "Jetson Orin" not in inspect(x86).gpus["gpu"]
    assert "Jetson Orin" in inspect(arm).gpus.filter(support="native")["gpu"]
    assert compare(arm, x86).gpus.is_empty()


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        (libraries(a=["sm_70 sm_75"]), libraries(a=["sm_75 sm_90"]),
         [("7.0", None, "lost"), ("9.0", None, "gained")]),
        (libraries(a=["sm_120 compute_120"]), libraries(a=["compute_120"]),
         [("12.0", None, "now through PTX")]),
        (libraries(a=["compute_120"]), libraries(a=["sm_120"]), [("12.0", None, "now native")]),
        (libraries(a=["sm_80 sm_86"]), libraries(a=["sm_80"]), []),
        (libraries(a=["sm_90"]), {"demo/a.so": elf({})}, [("9.0", None, "lost")]),
        ({"demo/a.so": elf({})}, libraries(x_cu11=["sm_90"], x_cu12=["sm_90"]),
         [("9.0", None, "gained")]),
        (libraries(x_cu11=["sm_70"], x_cu12=["sm_70"]),
         libraries(x_cu11=["sm_70"], x_cu12=["sm_75"]),
         [("7.0", "CUDA 12", "lost")]),
        # What a wheel that was read in part seems to lack may be in the rest.
        (libraries(a=["sm_90"]), {"demo/a.so": cuda_library("sm_90")[:-9]}, []),
    ],
    ids=range(8),
)  # fmt: skip
def test_gpus_gained_and_lost(tmp_path, old, new, changes):
    view = compare(wheel(tmp_path / "old", old), wheel(tmp_path / "new", new))
    assert view.gpus.select("capability", "build", "change").rows() == changes


def test_no_jetson_is_listed_for_windows_on_arm(tmp_path):
    path = wheel(tmp_path, libraries(a=["sm_120"]), "demo-1.0-cp312-cp312-win_arm64.whl")
    listed = inspect(path).gpus["gpu"]
    assert "DGX Spark" in listed
    assert not listed.str.contains("Jetson").any()
