import pytest
from published_files import LINUX, WINDOWS, grid, json_page, local, release, tables, write_wheel

from ciwheels_nb.cli import main
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.domain.settings import Settings
from ciwheels_nb.domain.tables import Tables
from ciwheels_nb.loaders import settings
from ciwheels_nb.views.blocks import Code
from ciwheels_nb.views.check import Check

BOTH, ONE = grid("311 312", [LINUX, WINDOWS]), grid("311 312", [LINUX])


def check_of(
    loaded, version=None, settings=None, fetch=lambda _: Tables.of(inspected=[{}]), unreached=()
):
    return Check(loaded, fetch, settings or Settings(), version, unreached)


def texts(check, status):
    return check.findings.filter(status=status)["text"].to_list()


def configured(tmp_path, text):
    (path := tmp_path / "pyproject.toml").write_text(text)
    return settings.read(path)


def test_local_wheels_are_held_against_the_release_before_their_own():
    check = check_of(tables(release("1.0", BOTH), release("2.0", ONE), local("1.1", ONE)))
    assert not check.ok
    assert check.faults.select("version", "previous", "check").rows() == [("1.1", "1.0", "wheels")]


def test_wording(golden):
    old = release("1.0", BOTH)
    golden(
        "check",
        check_of(tables(old, local("1.1", BOTH))),
        check_of(
            tables(old, local("1.1", grid("312", ["manylinux_2_28_x86_64"]), bytes=11 * 10**7))
        ),
        check_of(tables(old, local("1.1", ""))),
        check_of(tables(old, local("1.1", ONE)), settings=Settings(drop=({"os": "windows"},))),
        check_of(tables(old, local("1.1", ONE)), version="1.0"),
        check_of(tables(local("1.1", ONE)), unreached=["pypi:demo did not answer."]),
        gpu_check(["sm_70", "sm_75", "sm_80"], ["sm_75", "sm_80"])[0],
    )


def test_without_local_wheels_it_is_the_newest_release_or_the_one_asked_for():
    history = tables(release("1.0", BOTH), release("1.1", ONE), release("1.2", ONE))
    assert check_of(history).headline == "Passed: no faults in demo 1.2 against 1.1."
    assert not check_of(history, version="v1.1").ok
    with pytest.raises(CiwheelsError, match=r"Loaded: 1.2, 1.1 and 1.0"):
        check_of(history, version="3")


@pytest.mark.parametrize(
    "others",
    [
        release("1.1", BOTH),  # the version was not raised
        release("1.0.1", ""),  # the release between had no wheels
        release("1.1rc1", ONE),
        release("1.0.1", ONE, yanked=True),
        local("1.0.1", ONE),  # left over from an earlier build
    ],
)
def test_nothing_hides_a_loss(others):
    assert not check_of(tables(release("1.0", BOTH), others, local("1.1", ONE))).ok


def test_a_folder_with_only_an_sdist_fails():
    check = check_of(tables(release("1.0", BOTH), local("1.1", "")))
    assert not check.ok


def test_a_raised_requires_python_is_intended():
    new = local("1.1", grid("312", [LINUX, WINDOWS]), requires_python=">=3.12")
    check = check_of(tables(release("1.0", BOTH), new))
    assert check.ok
    assert "leaves out Python 3.11" in texts(check, "intended")[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (BOTH, ONE),
        (BOTH, ""),
        (BOTH, grid("312", [LINUX, WINDOWS])),
        (BOTH, grid("311 312", ["manylinux_2_28_x86_64"]) + f" cp312-cp312-{WINDOWS}"),
        (grid("311", ["macosx_10_13_universal2"]), grid("311", ["macosx_14_0_arm64"])),
        (f"{ONE} py3-none-any", ONE),
        (f"{ONE} pp310-pypy310_pp73-{LINUX}", ONE),
        (f"+cu118-py3-none-{LINUX} +cpu-py3-none-{LINUX}", f"+cpu-py3-none-{LINUX}"),
        (f"+cu118-py3-none-{LINUX} py3-none-{LINUX}", f"+cu118-py3-none-{LINUX}"),
    ],
)
def test_the_suggested_settings_make_the_losses_intended(tmp_path, old, new):
    loaded = tables(release("1.0", old), local("1.1", new))
    failed = check_of(loaded)
    (snippet,) = (block.text for block in failed.blocks() if isinstance(block, Code))
    allowed = check_of(loaded, settings=configured(tmp_path, snippet))
    assert (failed.ok, allowed.ok) == (False, True)
    assert texts(allowed, "intended")


@pytest.mark.parametrize(
    ("platforms", "ok"),
    [
        (["manylinux_2_28_x86_64", WINDOWS], True),
        (["manylinux_2_34_x86_64", WINDOWS], False),
        ([WINDOWS], False),
    ],
)
def test_an_intended_floor_excuses_only_a_rise_to_it(platforms, ok):
    loaded = tables(release("1.0", BOTH), local("1.1", grid("311 312", platforms)))
    assert check_of(loaded, settings=Settings(drop=({"floor": "glibc 2.28"},))).ok == ok


def test_a_floor_that_rises_for_some_pythons_takes_one_entry():
    new = grid("310", [LINUX]) + " " + grid("311 312", ["manylinux_2_28_x86_64"])
    check = check_of(tables(release("1.0", grid("310 311 312", [LINUX])), local("1.1", new)))
    assert check.faults["drop"].to_list() == [['{ floor = "glibc 2.28" }']]


def test_a_drop_excuses_only_the_cells_that_it_names():
    drop = ({"os": "windows", "python": "3.11"}, {"gpu": "V100"})
    check = check_of(tables(release("1.0", BOTH), local("1.1", ONE)), settings=Settings(drop=drop))
    assert (check.ok, len(texts(check, "intended"))) == (False, 1)


def test_local_wheels_need_not_name_the_build_that_their_index_folder_does():
    old = release("1.0", BOTH, host="index", location="https://example.org/AVX2/cu118/demo/")
    assert check_of(tables(old, local("1.1", BOTH))).ok


@pytest.mark.parametrize(
    ("before", "after", "options", "faults"),
    [
        (10**6, 12 * 10**5, {}, []),
        (10**6, 2 * 10**6, {}, ["growth"]),
        (10**6, 2 * 10**6, {"max_growth": 1.5}, []),
        (10**4, 5 * 10**4, {}, []),
        (10**8, 11 * 10**7, {}, ["upload"] * 2),
        (10**8, 11 * 10**7, {"file_limit": 2 * 10**8}, []),
        (2 * 10**8, 21 * 10**7, {}, []),  # published above the default, so it was raised
    ],
)
def test_sizes(before, after, options, faults):
    loaded = tables(release("1.0", ONE, bytes=before), local("1.1", ONE, bytes=after))
    assert check_of(loaded, settings=Settings(**options)).faults["check"].to_list() == faults


def test_an_unrepaired_wheel_is_a_fault_only_on_its_way_to_pypi():
    new = local("1.1", grid("311 312", ["linux_x86_64"]))
    assert "auditwheel repair" in texts(check_of(tables(release("1.0", ONE), new)), "fault")[0]
    assert check_of(tables(release("1.0", ONE, host="index"), new)).ok


def test_what_is_out_of_reach_is_listed_and_fails_nothing():
    check = check_of(tables(local("1.1", ONE)), unreached=["pypi:demo did not answer."])
    assert (check.ok, len(texts(check, "not checked"))) == (True, 2)
    with pytest.raises(CiwheelsError, match="hold no wheels"):
        check_of(Tables.of())


class Contents:
    """Stands in for opening wheels: each version's SASS targets, or the error that it gives."""

    def __init__(self, versions):
        self.versions, self.opened = versions, []

    def __call__(self, wheels):
        name, version = wheels["filename", "version"].row(0)
        self.opened.append(version)
        if isinstance(arches := self.versions[version], Exception):
            raise arches
        code = [{"sha256": name, "path": "_C.so", "kind": "sass", "arch": a} for a in arches]
        return Tables.of(inspected=[{"sha256": name, "filename": name}], gpu_code=code)


def gpu_check(before, after, size=10**6, drop=()):
    fetch = Contents({"1.0": before, "1.1": after})
    loaded = tables(release("1.0", ONE), local("1.1", ONE, bytes=size))
    return check_of(loaded, settings=Settings(drop=drop), fetch=fetch), fetch.opened.count("1.0")


def test_a_lost_gpu_fails_after_one_download_for_the_platform():
    check, downloads = gpu_check(["sm_70", "sm_75", "sm_80"], ["sm_75", "sm_80"])
    assert (check.faults["drop"].to_list(), downloads) == ([['{ gpu = "V100" }']], 1)


@pytest.mark.parametrize(("gpu", "ok"), [("v100", True), ("7.0", True), ("T4", False)])
def test_a_gpu_can_be_dropped_by_name_or_capability(gpu, ok):
    assert gpu_check(["sm_70", "sm_75"], ["sm_75"], drop=({"gpu": gpu},))[0].ok == ok


def test_a_wheel_without_gpu_code_costs_a_download_only_if_it_shrank():
    check, downloads = gpu_check([], [])
    assert (check.ok, downloads) == (True, 0)
    check, downloads = gpu_check(["sm_90"], [], size=10**5)
    assert (check.ok, downloads) == (False, 1)


def test_an_earlier_wheel_that_cannot_be_fetched_is_not_checked():
    check, _ = gpu_check(CiwheelsError("it answered 503."), ["sm_80"])
    assert (check.ok, texts(check, "not checked")) == (True, ["GPUs. it answered 503."])


def test_settings_are_read_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert settings.read(None) == Settings()
    lines = 'file-limit = "200 MiB"\nproject_limit = "1.5 GB"\nmax_growth = "40%"'
    configured(tmp_path, f"[tool.ciwheels]\n{lines}")
    assert settings.read(None) == Settings(
        file_limit=200 * 2**20, project_limit=1_500_000_000, max_growth=0.4
    )
    with pytest.raises(CiwheelsError, match=r"absent.toml: No such file"):
        settings.read(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("drops = []", "'drops' is not a key. Did you mean drop?"),
        ('drop = [{ platform = "win32" }]', "'platform' is not a key"),
        ('drop = ["win32"]', "'win32' should be a table"),
        ("drop = [{}]", "should be a list such as"),
        ("drop = [{ python = 3.10 }]", "in quotation marks"),
        ('drop = [{ floor = "2.28" }]', "glibc 2.28"),
        ("file_limit = 200", "a size with its unit"),
        ("max_growth = 25", "a percentage"),
        ("drop = [", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, line, message):
    with pytest.raises(CiwheelsError, match=rf"pyproject.toml: .*{message}"):
        configured(tmp_path, f"[tool.ciwheels]\n{line}")


@pytest.mark.parametrize(("platforms", "status"), [([LINUX, WINDOWS], 0), ([LINUX], 1)])
def test_the_command_exits_1_on_a_fault(tmp_path, monkeypatch, capsys, platforms, status):
    monkeypatch.chdir(tmp_path)
    published = [file["filename"] for file in release("1.0", BOTH)]
    (tmp_path / "demo.json").write_text(json_page(published, size=100))
    for file in local("1.1", grid("311 312", platforms)):
        write_wheel(tmp_path / "dist", file["filename"])
    assert main(["check", "dist", "demo.json", "--format", "markdown"]) == status
    assert "demo 1.1 against 1.0" in capsys.readouterr().out
