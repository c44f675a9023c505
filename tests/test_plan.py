"""The plan as users see it: alone, against something else, in coverage and in the release gate."""

import json
import shutil
import subprocess

import pytest
from checkouts import UPLOAD, job, workflow, write
from contents_wheels import served
from published_files import LINUX, WINDOWS, grid, json_page, loaded, release
from releases_on_disk import Gate, files
from runs import NO_TOKEN, builds, part

import ciwheels_nb as cw
from ciwheels_nb.cli import main

PYTHONS = "310 311 312 313"
FLOW = ".github/workflows/wheels.yml"
UNKNOWN = """
  more:
    runs-on: windows-2025
    steps:
      - uses: pypa/cibuildwheel@v2.23.3
        env: { CIBW_BUILD: "${{ vars.BUILD }}" }
      - uses: actions/upload-artifact@v4
        with: { name: more, path: wheelhouse }
  publish:
    needs: [wheels, more]"""


class Checkout:
    """The example, to edit. By default it builds for Linux x86_64 and 64-bit Windows."""

    def __init__(self, path):
        self.path = shutil.copytree(cw.EXAMPLE_CHECKOUT, path)
        self.edit(FLOW, "ubuntu-24.04-arm, macos-15, ", "")
        self.set('skip = "pp* *musl* *i686 *win32"')

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def set(self, settings, project='dependencies = []\nrequires-python = ">=3.10"'):
        (self.path / "pyproject.toml").write_text(
            f'[build-system]\nrequires = []\n[project]\nname = "demo"\n{project}\n'
            f"[tool.cibuildwheel]\n{settings}\n"
        )

    def add_unknown_job(self):
        self.edit(FLOW, "\n  publish:\n    needs: wheels", UNKNOWN)

    def commit(self):
        git = ["git", "-C", self.path, "-c", "user.name=a", "-c", "user.email=a@example.org"]
        for words in ("init -q", "add .", "commit -qm base --no-gpg-sign"):
            subprocess.run([*git, *words.split()], check=True)

    def plan(self, *sources, **options):
        return cw.plan(self.path, *sources, **options)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "demo")


@pytest.fixture
def index(monkeypatch):
    """Serves each project's file names as an index."""
    pages = {}
    with served(pages) as (address, requests):
        monkeypatch.setenv("PIP_INDEX_URL", f"{address}/simple")

        def serve(project, *releases, **fields):
            names = [row["filename"] for r in releases for row in release(*r, project=project)]
            pages[f"/simple/{project}/"] = json_page(names, **fields).encode()

        serve.requests = requests
        yield serve


def said(plan, status):
    return plan.findings.filter(status=status)["text"].to_list()


def test_wording(golden, checkout, index):
    example = [cw.plan(cw.EXAMPLE_CHECKOUT, cibuildwheel=v) for v in (None, "3.2.0")]
    checkout.set('build = "cp312-* cp313-*"\narchs = "auto64"', 'dependencies = ["fast", "old"]')
    index("fast", ("1.0", grid("312 313", [WINDOWS])), ("2.0", ""), ("2.0", grid("313", [LINUX])))
    index("old", ("1.0", "py3-none-manylinux_2_28_x86_64"))
    requirements = checkout.plan(requirements=True)
    checkout.add_unknown_job()
    last = loaded(release("1.0", grid("311 312", [WINDOWS, "macosx_11_0_arm64"])))
    golden("plan", *example, requirements, checkout.plan(last))


def test_a_plan_lists_each_wheel_with_its_job_and_floor(checkout):
    plan = checkout.plan(python="3.12")
    assert plan.wheels.select("identifier", "job", "floor").rows() == [
        ("cp312-manylinux_x86_64", "Wheels on ubuntu-24.04", "glibc 2.17"),
        ("cp312-win_amd64", "Wheels on windows-2025", None),
    ]
    assert (plan.complete, plan.ok) == (True, True)
    assert plan.chart().to_dict()
    checkout.add_unknown_job()
    assert not checkout.plan(python="3.12", os="linux").complete


def test_the_command_fails_for_a_loss_until_drop_allows_it(checkout, capsys, monkeypatch):
    checkout.set('skip = "pp* *musl*"')
    words = ["plan", str(checkout.path), "--cibuildwheel", "3.2.0", "--format", "json"]
    assert main(words) == 1
    (drop,) = json.loads(capsys.readouterr().out)["findings"][0]["drop"]
    checkout.set(f'skip = "pp* *musl*"\n[tool.ciwheels]\ndrop = [{drop}]')
    assert main(words) == 0
    monkeypatch.chdir(checkout.path)
    assert main(["plan"]) == 0
    assert main(["plan", "pypi:demo", "--base", "main"]) == 2


def test_a_refused_setting_fails_with_nothing_to_compare(checkout):
    checkout.set("no-such-key = true")
    assert not checkout.plan().ok
    assert "no-such-key" in said(checkout.plan(), "fault")[0]


def test_a_branch_is_held_against_its_base(checkout):
    checkout.commit()
    assert "nothing is lost" in checkout.plan(base="HEAD").headline
    checkout.set('skip = "pp* *musl* *i686 *win32 cp310-*"')
    assert said(checkout.plan(base="HEAD"), "fault") == [
        "There is no longer a wheel for Python 3.10."
    ]
    checkout.set('skip = "pp* *musl* *i686 *win32"', 'requires-python = ">=3.11"')
    assert checkout.plan(base="HEAD").ok


def test_an_image_is_a_risk_and_a_deployment_target_a_fault(checkout):
    checkout.edit(FLOW, "windows-2025", "macos-15")
    checkout.commit()
    image = 'skip = "pp* *musl* *i686"\nmanylinux-x86_64-image = "manylinux_2_28"'
    checkout.set(image)
    plan = checkout.plan(base="HEAD")
    assert plan.ok
    assert "may need glibc 2.28" in said(plan, "risk")[0]
    assert "nothing is lost" not in plan.headline
    checkout.set(image + '\nenvironment = { MACOSX_DEPLOYMENT_TARGET = "14.0" }')
    assert "now need macOS 14.0" in said(checkout.plan(base="HEAD"), "fault")[0]


@pytest.mark.parametrize(
    "tags",
    [
        grid(PYTHONS, [LINUX, WINDOWS]) + " py3-none-any",
        grid(PYTHONS, [f"manylinux_2_5_x86_64.{LINUX}", WINDOWS]),
        f"cp310-abi3-{LINUX} cp310-abi3-{WINDOWS}",
        f"py3-none-{LINUX} py3-none-{WINDOWS}",
        f"{grid('310 311', [LINUX])} cp312-abi3-{LINUX} {grid(PYTHONS, [WINDOWS])}",
    ],
    ids=["pure", "same image", "abi3", "no abi", "abi3 from 3.12"],
)
def test_a_plan_loses_nothing_to_the_release_that_it_built(checkout, tags):
    older = release("0.9", "cp310-cp310-win32")
    plan = checkout.plan(loaded(older, release("1.0", tags, requires_python=">=3.10")))
    assert plan.findings.is_empty()
    assert "Against demo 1.0, nothing is lost." in plan.headline


def test_no_all_clear_comes_from_a_plan_that_is_assumed_or_incomplete(checkout):
    last = loaded(release("1.0", grid(PYTHONS, [LINUX, WINDOWS])))
    assert "only assumed" in checkout.plan(last, cibuildwheel="2.23").headline
    checkout.add_unknown_job()
    assert "nothing is lost" not in checkout.plan(last).headline
    plan = checkout.plan(loaded(release("1.0", grid(PYTHONS, [LINUX, WINDOWS, "win_arm64"]))))
    assert plan.ok
    assert "Windows on Arm" in said(plan, "unsure")[0]
    assert not checkout.plan(loaded(release("1.0", grid("312", ["macosx_11_0_arm64"])))).ok


def test_a_source_without_compiled_wheels_is_refused(checkout):
    with pytest.raises(cw.CiwheelsError, match="compiled wheels"):
        checkout.plan(loaded(release("1.0", "py3-none-any")))


def test_a_job_for_a_system_fills_in_its_planned_cells(checkout):
    run = part(
        ("Wheels on ubuntu-24.04", "passed"),
        ("Wheels on windows-2025", "failed", NO_TOKEN),
        workflow_file="wheels.yml",
    )
    both = cw.load(checkout.path, builds(run))
    cells = both.select(python="3.12").coverage().cells
    assert cells.select("identifier", "state", "inferred").rows() == [
        ("cp312-manylinux_x86_64", "passed", True),
        ("cp312-win_amd64", "failed", True),
    ]
    assert both.coverage().cells.height == 8


def test_a_planned_wheel_that_a_release_lacks_comes_with_its_identifier(checkout):
    last = loaded(release("1.0", f"cp310-abi3-{LINUX} {grid('310 311 312', [WINDOWS])}"))
    both = cw.load(checkout.path, last)
    for view in (both.coverage(), both.select(project="demo").coverage()):
        assert view.include.count("\n") == 1
        assert 'identifier: "cp313-win_amd64"' in view.include


def test_a_plan_survives_selecting_saving_and_merging(checkout, tmp_path):
    checkout.add_unknown_job()
    saved = cw.load(checkout.path).select(python="3.12").save(tmp_path / "plan.ciwheels")
    view = cw.load(saved, saved).coverage()
    assert view.cells["identifier"].to_list() == ["cp312-manylinux_x86_64", "cp312-win_amd64"]
    assert "is not known" in view.to_text()
    assert cw.example("checkout").coverage().cells["state"].unique().to_list() == ["declared"]


def test_the_gate_misses_a_planned_wheel(checkout, monkeypatch, capsys):
    settings = "\n" + (checkout.path / "pyproject.toml").read_text()
    gate = Gate(checkout.path, monkeypatch, capsys)

    def check(tags):
        return gate({}, files("1.0", tags), settings, "dist .")

    whole = check(f"cp310-abi3-{LINUX} {grid(PYTHONS, [WINDOWS])}")
    assert "plan" not in whole.checks
    assert "Every planned wheel is there." in whole.text
    short = check(f"cp310-abi3-{LINUX} {grid('310 311 312', [WINDOWS])} py3-none-any")
    assert (short.status, "plan" in short.checks) == (1, True)
    assert "`cp313-win_amd64`" in short.text
    checkout.add_unknown_job()
    assert "whether every planned wheel is there" in check(f"cp310-abi3-{LINUX}").headline
    (checkout.path / FLOW).write_text("on: push\njobs: {}\n")
    assert check(f"cp310-abi3-{LINUX}").status == 2


def test_a_universal2_file_serves_both_macs(checkout, monkeypatch, capsys):
    checkout.edit(FLOW, "ubuntu-24.04, windows-2025", "macos-15")
    checkout.set('build = "cp312-*"\narchs = "x86_64 arm64 universal2"')
    settings = "\n" + (checkout.path / "pyproject.toml").read_text()
    gate = Gate(checkout.path, monkeypatch, capsys)
    for platform, lacking in (("10_13_universal2", False), ("11_0_arm64", True)):
        found = gate({}, files("1.0", f"cp312-cp312-macosx_{platform}"), settings, "dist .")
        assert ("`cp312-macosx_universal2 cp312-macosx_x86_64`" in found.text) == lacking
        assert ("plan" in found.checks) == lacking


@pytest.mark.parametrize(
    ("requirement", "verdicts"),
    [
        ("fast", [("linux", "wheel", "2.0"), ("windows", "source", "2.0")]),
        ("fast<2", [("linux", "floor", "1.0"), ("windows", "wheel", "1.0")]),
        ("fast>=3a1", [("linux", "wheel", "3.0b1"), ("windows", "none", None)]),
        ("fast; platform_machine == 'AMD64'", [("windows", "source", "2.0")]),
        ("fast; python_version < '3.12'", []),
        ("absent; os_name == 'nt'", [("windows", "unread", None)]),
        ("fast @ file:///fast ; os_name == 'nt'", [("windows", "unread", None)]),
    ],
)
def test_a_requirement_is_the_release_that_pip_would_take(checkout, index, requirement, verdicts):
    index(
        "fast",
        ("1.0", grid("312", ["manylinux_2_28_x86_64", WINDOWS])),
        ("2.0", ""),
        ("2.0", grid("312", [LINUX])),
        ("3.0b1", grid("312", [LINUX])),
    )
    checkout.set('build = "cp312-*"\nskip = "*musl*"', f'dependencies = ["{requirement}"]')
    plan = checkout.plan(requirements=True, arch="x86_64")
    assert sorted(plan.requirements.select("os", "status", "version").rows()) == verdicts
    assert len(index.requests) <= 1
    assert plan.ok


def test_requirements_are_asked_of_cells_that_are_not_planned(checkout, index):
    index("fast", ("1.0", f"cp310-abi3-{LINUX} cp310-abi3-{WINDOWS}"), ("1.0", ""))
    index("pure", ("1.0", "py3-none-any"))
    checkout.set('skip = "pp* *musl* *i686 *win32"', 'dependencies = ["fast", "pure"]')
    assert checkout.plan(requirements=True, python="3.15").headline.endswith("3.15 are ready.")
    for axes in ({"python": "3.15t"}, {"os": "windows", "arch": "arm64"}, {"os": "macos"}):
        assert checkout.plan(requirements=True, **axes).headline.endswith("ready, but for fast.")
    with pytest.raises(cw.CiwheelsError, match="names no Python"):
        checkout.plan(requirements=True, os="widnows")
    with pytest.raises(cw.CiwheelsError, match="No python matches"):
        checkout.plan(python="3.15t")


def test_a_plan_without_wheels_can_be_compared(checkout):
    checkout.edit(FLOW, "@v2.23.3", '@v2.23.3\n        env: { CIBW_BUILD: "${{ vars.BUILD }}" }')
    checkout.commit()
    plan = checkout.plan(base="HEAD", requirements=True)
    assert (plan.wheels.height, plan.complete, plan.ok) == (0, False, True)
    assert "though a plan is not complete" in plan.headline
    assert plan.to_text()


def test_two_images_for_one_identifier_are_no_variants(checkout):
    checkout.edit(FLOW, "ubuntu-24.04, windows-2025]", "ubuntu-24.04]\n        image: [IMAGES]")
    checkout.edit(FLOW, "IMAGES", "manylinux2014, manylinux_2_28")
    image = 'env: { CIBW_MANYLINUX_X86_64_IMAGE: "${{ matrix.image }}" }'
    checkout.edit(FLOW, "@v2.23.3", f"@v2.23.3\n        {image}")
    last = loaded(release("1.0", grid(PYTHONS, [LINUX, "manylinux_2_28_x86_64"])))
    assert checkout.plan(last).findings.is_empty()
    assert cw.load(checkout.path, last).coverage().cells["state"].to_list() == ["published"] * 4


def test_a_mistyped_version_is_refused():
    with pytest.raises(cw.CiwheelsError, match="no version of cibuildwheel"):
        cw.plan(cw.EXAMPLE_CHECKOUT, cibuildwheel="4,2")


def test_a_programs_wheel_is_for_any_python(tmp_path):
    settings = '[project]\nname = "demo"\n[tool.maturin]\nbindings = "bin"'
    steps = workflow(job("uses: PyO3/maturin-action@v1", UPLOAD))
    folder = write(tmp_path, {"pyproject.toml": settings}, wheels=steps)
    assert "x86_64  any" in cw.plan(folder).to_text()
    assert cw.plan(folder, loaded(release("1.0", f"py3-none-{LINUX}"))).ok
