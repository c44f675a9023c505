"""nbval runs the notebooks themselves. These tests cover what it would let through."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from runs import RED

FOLDER = Path(__file__).parent.parent / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_cell_was_run_and_is_checked(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert [cell.metadata.get("tags") for cell in cells] == [["parameters"]] + [None] * (
        len(cells) - 1
    )
    assert "NBVAL" not in path.read_text("utf-8")
    assert any("image/png" in output.get("data", ()) for cell in cells for output in cell.outputs)


def test_a_changed_figure_fails_nbval_in_any_folder(tmp_path):
    notebook = nbformat.read(FOLDER / "1-failures.ipynb", 4)
    nbformat.write(notebook, tmp_path / "same.ipynb")
    data = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))
    spec = next(filter(None, (d.get("application/vnd.vegalite.v5+json") for d in data)))
    next(iter(spec["datasets"].values()))[0]["value"] += 1
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-rf", "--tb=no"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    failed = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert len(failed) == 1, done.stdout
    assert "changed.ipynb" in failed[0]


def test_the_parameters_cell_points_every_notebook_at_the_users_source():
    cells = []
    for path in NOTEBOOKS:
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code" and "cw.example(" not in cell.source.partition(" else ")[0]:
                cells.append(cell.source.replace("SOURCES = []", f"SOURCES = [{RED!r}]"))
        cells.append("assert builds.jobs.height == 4")
    own = [c for c in cells if not c.startswith(("logs.", "intel_mac"))]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in own])
    NotebookClient(notebook, store_widget_state=False).execute()
    assert "2 jobs, all on macOS" in str(notebook)
