"""From a checkout to the wheels that its release workflow will build."""

import subprocess

import pytest
from checkouts import ACTION, PUBLISH, PYPROJECT, UPLOAD, job, run, workflow, write
from standin import error
from standin_bodies import green

import ciwheels_nb as cw
from ciwheels_nb.loaders import checkout

X64, ARM = "cp312-manylinux_x86_64", "cp312-manylinux_aarch64"
INSTALL = "run: pip install cibuildwheel==3.2.1"
TO_ARM = 'echo "CIBW_ARCHS=aarch64" >> $GITHUB_ENV'
ON_ARM = "env: {CIBW_ARCHS: aarch64}"


@pytest.fixture
def plan(tmp_path):
    def read(*jobs, files=None, **options):
        return checkout.read(write(tmp_path, files, wheels=workflow(*jobs, **options)))

    return read


def wheels(tables):
    """The identifiers of a plan that must be complete."""
    assert tables.doubts.remove(kind="assumed").rows() == []
    return sorted(tables.planned["identifier"])


def unknown(tables):
    return set(tables.doubts.filter(kind="unknown").select("code", "detail").rows())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (TO_ARM, ARM),
        ("echo CIBW_ARCHS=aarch64 | tee -a ${GITHUB_ENV}", ARM),
        ('A=aarch\necho "CIBW_ARCHS=${A}64" >> "$GITHUB_ENV"', ARM),
        ("cat >> $GITHUB_ENV <<EOF\nCIBW_ARCHS=aarch64\nEOF", ARM),
        ("echo 'CIBW_ARCHS<<END\naarch64\nEND' >> $GITHUB_ENV", ARM),
        ('"CIBW_ARCHS=aarch64" | Out-File -FilePath $env:GITHUB_ENV -Append', ARM),
        ('Add-Content $env:GITHUB_ENV "CIBW_ARCHS=aarch64"', ARM),
        ("echo CIBW_ARCHS=aarch64>> %GITHUB_ENV%", ARM),
        (f'if [[ "$RUNNER_OS" == Linux ]]; then\n  {TO_ARM}\nfi', ARM),
        (f'if [ -n "" ]; then {TO_ARM}; fi', X64),
        (f"if [ a = b ]; then :; elif [[ $GITHUB_REF == refs/tags/* ]]; then {TO_ARM}; fi", ARM),
        (f"if [ a = a ]; then :; elif [ b = b ]; then :; else {TO_ARM}; fi", X64),
        (f"[ a = b ] && {TO_ARM}", X64),
        (f"# {TO_ARM}", X64),
        ('{\n  A=aarch64\n  echo "CIBW_ARCHS=$A"\n} >> "$GITHUB_ENV"', ARM),
        ("if [ a = a ]; then\n  echo CIBW_ARCHS=aarch64\nfi >> $GITHUB_ENV", ARM),
        ("(echo A=b; echo CIBW_ARCHS=aarch64) >> $GITHUB_ENV", ARM),
        ("sed -i 's/^version = .*/version = \"2\"/' pyproject.toml", X64),
        ("cp pyproject.toml copy.toml", X64),
        ("export CIBW_ARCHS=aarch64", X64),  # which ends with its step
        ('echo "EPOCH=$(git log -1)" >> $GITHUB_ENV', X64),
    ],
)
def test_a_plain_write_reaches_the_later_steps(plan, script, expected):
    assert wheels(plan(job(run(script), ACTION))) == [expected]


@pytest.mark.parametrize(
    "script",
    [
        'echo "CIBW_ARCHS=$(uname -m)" >> $GITHUB_ENV',
        f"if [ -f arm ]; then {TO_ARM}; fi",
        f"if [ -f arm ]; then exit 0; fi\n{TO_ARM}",
        f"if ($a) {{\n  echo a\n}} else {{\n  {TO_ARM}\n}}",
        f"case $A in\n  a) {TO_ARM};;\nesac",
        "bash ci/choose.sh",
        "python elsewhere.py >> $GITHUB_ENV",
    ],
)
def test_a_script_that_may_choose_wheels_is_named(plan, script):
    tables = plan(job(f"name: Choose\n{run(script)}", ACTION), files={"ci/choose.sh": TO_ARM})
    assert unknown(tables) == {("script", "Choose")}
    assert tables.doubts["declared_key"].to_list() == [0]


@pytest.mark.parametrize(
    "script",
    [
        "CIBW_ARCHS=aarch64 python -m cibuildwheel",
        "export CIBW_ARCHS=aarch64\ncibuildwheel .",
        "set CIBW_ARCHS=aarch64\npython.exe -m cibuildwheel",
        '$env:CIBW_ARCHS = "aarch64"\npython -m cibuildwheel',
        "pipx run cibuildwheel \\\n  --archs=aarch64 2>&1 | tee log",
        f"uvx cibuildwheel --only {ARM}",
        'cmd //c "env.cmd && python -m cibuildwheel --archs aarch64"',
        "cibuildwheel --print-build-identifiers\ncibuildwheel --config-file '{package}/arm.toml'",
        "cd arm && cibuildwheel",
        "cibuildwheel arm",
        "(cd ci && export CIBW_ARCHS=i686)\ncibuildwheel arm",
        "pushd ci\npopd\ncibuildwheel arm",
        "export CIBW_ARCHS=i686\nunset CIBW_ARCHS\ncibuildwheel arm",
    ],
)
def test_the_command_itself_may_choose(plan, script):
    config = "[tool.cibuildwheel]\narchs = 'aarch64'\n"
    files = {"arm.toml": config, "arm/pyproject.toml": config}
    assert wheels(plan(job(INSTALL, run(script)), files=files)) == [ARM]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([f"uses: pypa/cibuildwheel@{'a' * 40}  # v2.23.3"], "2.23.3"),
        (["uses: pypa/cibuildwheel@v2.21"], "2.21.3"),
        (["run: uvx cibuildwheel@3.1.4"], "3.1.4"),
        (["run: pipx run --spec 'cibuildwheel[uv]==3.1.4' cibuildwheel"], "3.1.4"),
        (["run: pip install -r ci.txt", "run: cibuildwheel"], "3.0.1"),
        (["run: pip install --group ci", "run: cibuildwheel"], "3.1.4"),
        (["run: uv run cibuildwheel"], "3.2.0"),
    ],
)
def test_the_pinned_version_is_found(plan, tmp_path, steps, expected):
    files = {
        "ci.txt": "build==1.0\ncibuildwheel==3.0.1 \\\n  --hash=sha256:0\n",
        "pyproject.toml": PYPROJECT + "[dependency-groups]\nci = ['cibuildwheel~=3.1.0']\n",
        "uv.lock": '[[package]]\nname = "cibuildwheel"\nversion = "3.2.0"\n',
    }
    assert set(plan(job(*steps), files=files).planned["tool_version"]) == {expected}
    assert set(checkout.read(tmp_path, cibuildwheel="3.3.0").planned["tool_version"]) == {"3.3.0"}


@pytest.mark.parametrize(
    ("condition", "starts"),
    [
        ("false", False),
        ("github.event_name == 'pull_request'", False),
        ("github.repository == 'us/demo' && startsWith(github.ref, 'refs/tags/v')", True),
        ("contains(github.event.pull_request.labels.*.name, 'wheels')", False),
        ("vars.A == 'b' || github.ref_type == 'tag'", True),
        ("vars.A == 'b' && github.ref_type == 'branch'", False),
        ("failure()", False),
    ],
)
def test_a_job_under_a_false_condition_is_not_declared(plan, condition, starts):
    tables = plan(job(ACTION), job(ACTION, name="arm", more=f"if: {condition}\n{ON_ARM}"))
    assert tables.declared["job"].to_list() == ["build", "arm"][: 1 + starts]
    assert (wheels(tables), tables.doubts.height) == ([ARM, X64] if starts else [X64], 0)


def test_a_job_is_skipped_with_the_job_that_it_needs(plan):
    tables = plan(
        job(ACTION, name="late", more="needs: gate"),
        job(ACTION, more="needs: gate\nif: ${{ !cancelled() }}"),
        job("run: make", name="gate", more="if: false"),
    )
    assert tables.declared["job"].to_list() == ["build"]


@pytest.mark.parametrize(("reads", "kind"), [("vars.ARM", "unknown"), ("github.actor", "assumed")])
def test_a_job_that_only_a_run_can_decide_is_taken_to_start(plan, reads, kind):
    tables = plan(job(ACTION, more=f"if: {reads} == 'a'"))
    assert tables.doubts.select("kind", "code").rows() == [(kind, "runs")]
    assert (tables.planned.height, tables.declared["assumed"].item()) == (1, True)


def test_an_artifact_named_by_a_variable_may_have_any_name(plan):
    upload = "{uses: actions/upload-artifact@v4, with: {name: 'a-${{ env.ID }}', path: wheelhouse}}"
    assert plan(job(ACTION, upload, more="env: {ID: b}")).declared["uploads"].to_list() == [["a-*"]]


def test_a_step_that_only_a_run_can_decide_is_unknown(plan):
    tables = plan(job(f"name: Build\nif: vars.BUILD\n{ACTION}"))
    assert unknown(tables) == {("condition", "Build")}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"""echo 'all=[{{"only": "{ARM}"}}]' >> $GITHUB_OUTPUT""", [ARM]),
        (
            "ALL=$(\n{\n"
            "cibuildwheel --print-build-identifiers --platform linux --archs x86_64,aarch64 \\\n"
            """ | grep -v x86 | jq -nRc '{"only": inputs}' \\\n"""
            """ && cibuildwheel --print-build-identifiers | jq -nRc '{"only": inputs}'\n"""
            '} | jq -sc\n)\necho "all=$ALL" >> $GITHUB_OUTPUT',
            [ARM, X64],
        ),
        ('echo "all=$(cibuildwheel --print-build-identifiers | ./pick)" >> $GITHUB_OUTPUT', None),
        ("python matrix.py >> $GITHUB_OUTPUT", None),
    ],
)
def test_a_matrix_may_come_from_another_job(plan, script, expected):
    outputs = "outputs: {all: '${{ steps.list.outputs.all }}'}"
    matrix = "needs: list\nstrategy: {matrix: {include: '${{ fromJSON(needs.list.outputs.all) }}'}}"
    tables = plan(
        job(ACTION + "\nwith: {only: '${{ matrix.only }}'}", more=matrix),
        job(INSTALL, f"id: list\n{run(script)}", name="list", more=outputs),
    )
    if expected:
        assert wheels(tables) == expected
    else:
        assert (unknown(tables), tables.planned.height) == ({("matrix", "build")}, 0)


def test_called_workflows_and_local_actions_are_followed(tmp_path):
    action = (
        "inputs: {arch: {default: x86_64}}\n"
        "runs:\n  using: composite\n  steps:\n"
        f"    - {ACTION}\n      env: {{CIBW_ARCHS: '${{{{ inputs.arch }}}}'}}\n"
    )
    step = "uses: ./.github/actions/build"
    called = job(step, step + "\nwith: {arch: '${{ inputs.arch }}'}")
    write(
        tmp_path,
        {".github/actions/build/action.yaml": action},
        release=workflow("all: {uses: ./.github/workflows/part.yml, with: {arch: aarch64}}\n"),
        part=workflow(called, head="on: workflow_call\n"),
    )
    tables = checkout.read(tmp_path)
    assert (tables.declared["job"].to_list(), wheels(tables)) == (["all / build"], [ARM, X64])


@pytest.mark.parametrize(
    "upload",
    ["run: ls", "if: false\nuses: actions/upload-artifact@v4", UPLOAD.replace("wheels", "trial")],
)
def test_wheels_that_never_reach_the_publishing_job_are_left_out(plan, upload):
    tables = plan(job(ACTION, UPLOAD), job(ACTION, upload, name="arm", more=ON_ARM), PUBLISH)
    assert wheels(tables) == [X64]
    assert tables.doubts.select("code", "detail").rows() == [("unpublished", "arm")]


def test_wheels_that_are_deleted_are_left_out(plan):
    steps = ACTION, "run: rm wheelhouse/*aarch64*", UPLOAD
    assert wheels(plan(job(*steps, more="env: {CIBW_ARCHS: x86_64 aarch64}"))) == [X64]


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (job("run: python -m build", UPLOAD, name="a"), None),
        (job("run: python -m build --sdist", name="a", runs_on="macos-15"), None),
        (job("run: pip wheel .", name="a", runs_on="macos-15"), None),  # and keeps it to itself
        ("a: {uses: slsa-framework/gen/.github/workflows/generic.yml@v2}\n", None),
        (job("run: pip wheel .", UPLOAD, name="a", runs_on="macos-15"), "by_hand"),
        (job("run: make", UPLOAD, name="a", runs_on="windows-2025"), "by_hand"),
        (job("run: ./build.sh", UPLOAD, name="a"), "by_hand"),
        ("a: {uses: them/shared/.github/workflows/wheels.yml@v2}\n", "remote"),
        (job(ACTION, UPLOAD, name="a", runs_on="[self-hosted, linux]"), "runner"),
    ],
)
def test_only_compiled_wheels_from_elsewhere_make_a_plan_incomplete(plan, other, code):
    files = {"build.sh": "auditwheel repair dist/*.whl\n"}
    tables = plan(job(ACTION, UPLOAD), other, PUBLISH, files=files)
    assert {code for code, _ in unknown(tables)} == {code} - {None}


@pytest.mark.parametrize(
    ("runs_on", "inputs", "features", "expected"),
    [
        (
            "ubuntu-24.04",
            "{target: armv7, manylinux: auto, args: -i 3.13 python3.14t pypy3.11 --release}",
            "",
            {f"{python}-manylinux_armv7l": "glibc 2.17" for python in ("cp313", "cp314t", "pp311")},
        ),
        (
            "ubuntu-24.04",
            "{manylinux: musllinux_1_1, args: --interpreter '3.13 3.14 3.14t'}",
            "abi3-py39",
            {"cp39-musllinux_x86_64": "musl 1.1", "cp314t-musllinux_x86_64": "musl 1.1"},
        ),
        ("ubuntu-24.04", "{}", "abi3-py39", {"cp39-manylinux_x86_64": None}),
        ("windows-2025", "{target: x86, args: -F stable}", "", {"cp310-win32": None}),
        (
            "macos-15",
            "{args: --target universal2-apple-darwin}",
            "",
            {"cp312-macosx_universal2": "macOS 10.12"},
        ),
        ("ubuntu-24.04", "{manylinux: auto, args: --find-interpreter}", "", None),
    ],
)
def test_maturin_builds_for_its_target_and_pythons(plan, runs_on, inputs, features, expected):
    cargo = (
        f"[dependencies]\npyo3 = {{ features = ['{features}'] }}\n"
        "[features]\nstable = ['pyo3/abi3-py310']\n"
    )
    steps = (
        "{uses: actions/setup-python@v5, with: {python-version: '3.12'}}",
        "{uses: PyO3/maturin-action@v1, with: {command: sdist}}",
        f"{{uses: PyO3/maturin-action@v1, with: {inputs}}}",
    )
    tables = plan(job(*steps, runs_on=runs_on), files={"Cargo.toml": cargo})
    assert dict(tables.planned.select("identifier", "floor").rows()) == (expected or {})
    assert bool(unknown(tables)) == (not expected)


def test_a_planned_wheel_has_its_axes_and_requirements(plan):
    pyproject = PYPROJECT + (
        "dependencies = ['numpy']\noptional-dependencies.test = ['pytest']\n"
        "[build-system]\nrequires = ['cython']\n"
        "[dependency-groups]\na = ['scipy', {include-group = 'b'}]\nb = ['lxml']\n"
        "[tool.cibuildwheel]\ntest-command = 'pytest'\ntest-extras = 'test'\ntest-groups = ['a']\n"
    )
    matrix = "strategy: {matrix: {cuda: ['12.4']}}"
    [wheel] = plan(job(ACTION, more=matrix), files={"pyproject.toml": pyproject}).planned.to_dicts()
    assert wheel == wheel | {
        "project": "demo-pkg",
        "floor": "glibc 2.28",
        "build_requires": ["cython"],
        "test_requires": ["pytest", "scipy", "lxml"],
        "run_requires": ["numpy"],
        "python": "3.12",
        "arch": "x86_64",
        "accelerator_version": "12.4",
    }


@pytest.mark.parametrize(
    "files",
    [
        {"setup.cfg": "[options]\npython_requires = >=3.14\n"},
        {"setup.py": "1 / 0\nif __name__ == '__main__':\n    setup(python_requires='>=3.14')\n"},
    ],
)
def test_requires_python_is_read_without_running_anything(plan, files):
    tables = plan(
        job(ACTION, more="env: {CIBW_BUILD: 'cp31[34]-*'}"), files=files | {"pyproject.toml": ""}
    )
    assert wheels(tables) == ["cp314-manylinux_x86_64"]


def test_the_workflow_that_publishes_is_the_release(tmp_path):
    write(
        tmp_path,
        ci=workflow(job(ACTION, UPLOAD, more=ON_ARM), head="on: push\n"),
        codeql=workflow(job("run: make")),
        release=workflow(job(ACTION, UPLOAD), PUBLISH, head="on: [pull_request, release]\n"),
    )
    tables = checkout.read(tmp_path)
    assert wheels(tables) == [X64]
    assert tables.doubts.select("code", "detail").rows() == [("other-workflow", "ci.yml")]
    assert set(cw.load(tmp_path).declared["workflow_file"]) == {"release.yml"}
    assert wheels(checkout.read(tmp_path, workflow="ci.yml")) == [ARM]
    with pytest.raises(cw.CiwheelsError, match=r"Choose among release\.yml and ci\.yml"):
        checkout.read(tmp_path, workflow="other.yml")


def test_several_workflows_may_each_have_a_part(tmp_path):
    write(tmp_path, a=workflow(job(ACTION, UPLOAD)), b=workflow(job(ACTION, UPLOAD, more=ON_ARM)))
    assert wheels(checkout.read(tmp_path)) == [ARM, X64]


@pytest.mark.parametrize(("default", "doubts"), [("true", set()), ("false", {("inputs", "arm")})])
def test_a_manual_run_is_sure_only_if_its_defaults_build_everything(plan, default, doubts):
    head = (
        f"on: {{workflow_dispatch: {{inputs: {{arm: {{type: boolean, default: {default}}}}}}}}}\n"
    )
    tables = plan(job(ACTION), job(ACTION, name="arm", more=f"if: inputs.arm\n{ON_ARM}"), head=head)
    assert (sorted(tables.planned["identifier"]), unknown(tables)) == ([ARM, X64], doubts)


def test_a_checkout_without_wheels_is_searched_like_any_folder(tmp_path):
    write(tmp_path, ci=workflow(job("run: python -m build")))
    with pytest.raises(cw.CiwheelsError, match=r"no workflow builds compiled wheels.*ci\.yml"):
        checkout.read(tmp_path)
    assert cw.load(tmp_path).declared["job"].to_list() == ["build"]


@pytest.mark.parametrize("path", ["pyproject.toml", ".github/workflows/wheels.yml"])
def test_a_broken_file_is_named(plan, path):
    with pytest.raises(cw.CiwheelsError, match=path):
        plan(job(ACTION), files={path: "jobs: [cibuildwheel"})


@pytest.mark.parametrize("file", ["../outside.toml", "link.toml", "{}/outside.toml"])
def test_nothing_outside_the_checkout_is_read(tmp_path, file):
    (tmp_path / "outside.toml").write_text("[tool.cibuildwheel]\narchs = 'aarch64'\n")
    file = file.format(tmp_path)
    step = f"{ACTION}\nwith: {{config-file: '{file}'}}"
    folder = write(tmp_path / "repo", wheels=workflow(job(step)))
    (folder / "link.toml").symlink_to(tmp_path / "outside.toml")
    tables = checkout.read(folder)
    assert tables.planned["identifier"].to_list() == [X64]
    assert {code for code, _ in unknown(tables)} == {"missing_file"}


@pytest.mark.parametrize(
    ("step", "doubt"),
    [
        ("run: sed -i s/cp312/cp313/ pyproject.toml", "edited"),
        ("run: cp ci/pyproject.toml .", "edited"),
        ("run: cat more >> pyproject.toml", "edited"),
        ("{uses: actions/checkout@v4, with: {repository: them/other}}", "remote"),
        ("{uses: actions/checkout@v4, with: {repository: them/other, path: vendor}}", None),
        (
            "uses: actions/github-script@v7\nwith:\n  script: core.exportVariable('CIBW_SKIP', a)",
            "script",
        ),
    ],
)
def test_a_step_that_changes_the_settings_is_a_doubt(plan, step, doubt):
    assert {code for code, _ in unknown(plan(job(step, ACTION)))} == {doubt} - {None}


def test_a_doubt_quotes_the_line_that_builds(plan):
    upload = "{uses: actions/upload-artifact@v4, with: {name: wheels-mac, path: dist}}"
    mac = job(run("uname\nmake wheels"), "run: ls", upload, name="mac", runs_on="macos-15")
    assert unknown(plan(job(ACTION, UPLOAD), mac)) == {("by_hand", "make wheels")}


@pytest.mark.parametrize(
    ("tags", "expected"), [(["x86_64"], [X64]), (["x86_64", "aarch64"], [ARM, X64])]
)
def test_an_upload_may_leave_wheels_behind(plan, tags, expected):
    steps = [f"uses: actions/upload-artifact@v4\nwith: {{path: wheelhouse/*{t}.whl}}" for t in tags]
    assert wheels(plan(job(ACTION, *steps, more="env: {CIBW_ARCHS: x86_64 aarch64}"))) == expected


@pytest.mark.parametrize(
    "files",
    [
        {"setup.cfg": "[bdist_wheel]\npy_limited_api = cp312\n"},
        {"setup.py": "setup(options={'bdist_wheel': {'py_limited_api': 'cp312'}})"},
        {"pyproject.toml": PYPROJECT + "[tool.distutils.bdist_wheel]\npy-limited-api = 'cp312'"},
    ],
)
def test_setuptools_may_ask_for_the_stable_abi(plan, files):
    assert plan(job(ACTION), files=files).planned["abi3"].item()


def test_each_workflow_that_publishes_on_a_tag_is_taken(tmp_path):
    head, twine = "on: {push: {tags: ['v*']}}\n", "run: twine upload wheelhouse/*"
    apart = job(ACTION, UPLOAD, more=ON_ARM), job(twine, name="publish")
    write(tmp_path, a=workflow(job(ACTION, twine), head=head), b=workflow(*apart, head=head))
    assert wheels(checkout.read(tmp_path)) == [ARM, X64]


@pytest.mark.parametrize("on", ["pull_request", "push", None])
def test_a_release_that_is_switched_off_loses_every_wheel(tmp_path, on):
    others = {"ci": workflow(job(ACTION, UPLOAD), head=f"on: {on}\n")} if on else {}
    write(tmp_path, wheels=workflow(job(ACTION, UPLOAD), PUBLISH), **others)
    with pytest.raises(cw.CiwheelsError, match="not a git repository"):
        cw.plan(tmp_path, base="HEAD")
    commit(tmp_path)
    write(tmp_path, wheels=workflow(job(ACTION, UPLOAD, more="if: false"), PUBLISH))
    planned = cw.plan(tmp_path, base="HEAD")
    assert (planned.ok, planned.wheels.height) == (False, 0)
    assert not on or not cw.plan(tmp_path).complete


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "One"]):
        subprocess.run([*git, *command], check=True, capture_output=True)


def test_a_revision_is_read_from_git(tmp_path):
    commit(write(tmp_path, wheels=workflow(job(ACTION))))
    write(tmp_path, wheels=workflow(job(ACTION, more=ON_ARM)))
    assert wheels(checkout.read(tmp_path, revision="HEAD")) == [X64]
    for revision in ("nowhere", "--full-tree"):
        with pytest.raises(cw.CiwheelsError, match="git cannot read this revision"):
            checkout.read(tmp_path, revision=revision)


@pytest.fixture
def pull_request(github):
    started = github.run([green("build")], event="pull_request")
    tags_only = job(ACTION, name="arm", more=f"if: github.ref_type == 'tag'\n{ON_ARM}")
    github.files[started.sha, ".github/workflows/wheels.yml"] = workflow(job(ACTION), tags_only)
    github.files[started.sha, "pyproject.toml"] = PYPROJECT
    return started


def test_a_live_run_is_planned_for_its_own_event(github, pull_request):
    tables = cw.load(pull_request.url).tables
    assert (tables.declared["job"].to_list(), wheels(tables)) == (["build"], [X64])
    assert len(github.asked("/contents/")) == 2
    github.heal()
    cw.load(pull_request.url)
    assert not github.asked("/contents/")


def test_a_live_run_loads_without_its_plan(github, pull_request):
    github.fail("contents/pyproject.toml", error(500, "Server Error"))
    tables = cw.load(pull_request.url).tables
    assert (tables.declared.height, tables.planned.height) == (2, 0)


@pytest.mark.parametrize(("version", "expected"), [("4.3.0", X64), ("4.4.0", ARM)])
def test_a_newer_cibuildwheel_prefers_a_file_of_its_own(tmp_path, version, expected):
    own = '[tool.cibuildwheel]\nbuild = "cp312-many*"\narchs = "aarch64"'
    folder = write(tmp_path, {"cibuildwheel.toml": own}, wheels=workflow(job(ACTION)))
    assert cw.plan(folder, cibuildwheel=version).wheels["identifier"].to_list() == [expected]
