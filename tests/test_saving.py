"""A snapshot or a page may be the only copy of a run, so nothing is written over one."""

import io
from pathlib import Path

import nbformat
import pytest
from runs import NO_REGION, RED, log, page

import ciwheels_nb as cw
from ciwheels_nb import cli

OTHER = page(("wheels (windows-2025, cp313)", NO_REGION), title="Another change #8")


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own").mkdir()
    Path("own/run.txt").write_text(RED)
    Path("other.txt").write_text(OTHER)
    Path("link.txt").hardlink_to("own/run.txt")
    for name in ("builds.ciwheels", "own/all.ciwheels"):
        cw.load(RED).save(name)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "save",
        "save other.txt",
        "save own -o own/run.txt",
        "save own/*.txt -o link.txt",
        "report own -o own/run.txt",
        "report own/run.txt -o builds.ciwheels",
        "save builds.ciwheels --os linux -o builds.ciwheels",
        "save own other.txt --run Another -o own/all.ciwheels",
    ],
)
def test_a_command_that_would_lose_a_run_is_refused(line, capsys):
    before = files()
    assert cli.main(line.split()) == 2
    assert "another name" in capsys.readouterr().err
    assert files() == before


def test_a_selection_is_not_saved_over_what_it_came_from():
    with pytest.raises(cw.CiwheelsError, match="would lose"):
        cw.load("builds.ciwheels").select(os="linux").save("builds.ciwheels")
    assert cw.load("builds.ciwheels").jobs.height == 4


def test_runs_and_logs_can_be_added_to_a_snapshot_again_and_again():
    Path("job.log").write_text(log("wheels (macos-15, cp312)", "error: no compiler"))
    for more in ("own/run.txt", "other.txt", "job.log", "job.log"):
        assert cli.main(["save", "builds.ciwheels", more]) == 0
    builds = cw.load("builds.ciwheels")
    assert (builds.runs.height, builds.jobs.height) == (2, 5)


@pytest.mark.parametrize("name", ["runs", "logs", "history"])
def test_the_same_builds_can_be_saved_twice(name):
    for _ in range(2):
        cw.example(name).save("twice.ciwheels")
    assert cw.load("twice.ciwheels").jobs.equals(cw.example(name).jobs)


def test_lab_keeps_each_piped_run_and_clears_the_last_one_s_answers(monkeypatch):
    monkeypatch.setattr("os.execv", lambda *_: 0)
    monkeypatch.setattr("os.chdir", lambda _: None)
    path = Path("ciwheels-notebooks/1-failures.ipynb")
    for text in (RED, OTHER):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        assert cli.main(["lab", "-"]) == 0
        notebook = nbformat.read(path, 4)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert not any(cell.outputs for cell in code)
        code[-1].outputs = [nbformat.v4.new_output("stream", text="an answer")]
        nbformat.write(notebook, path)
    kept = sorted(path.parent.glob("*.ciwheels"))
    assert [cw.load(snapshot).jobs.height for snapshot in kept] == [4, 1]
    assert kept[1].name in path.read_text()


@pytest.mark.parametrize("write", [cw.Builds.save, cw.Builds.report])
def test_an_unrelated_file_is_not_replaced(tmp_path, write):
    (settings := tmp_path / "pyproject.toml").write_text("[tool.ciwheels]\n")
    with pytest.raises(cw.CiwheelsError, match="some other file"):
        write(cw.example("logs"), settings)
    assert settings.read_text() == "[tool.ciwheels]\n"
