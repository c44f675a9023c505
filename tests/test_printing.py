"""What is printed drives neither the terminal nor the CI runner that shows it."""

import io
import json
import re

import pytest
from runs import RED, log, page

import ciwheels_nb as cw
from ciwheels_nb import cli

COMMAND = re.compile(r"(?m)^\s*::|##(vso)?\[|\x1b")
SOURCES = {
    "name": page(("::add-mask::", "::error::one\n  ::stop-commands::two ##[group]three")),
    "wrapped": page(*((f"{'w' * n} ::warning::x", f"Error {n}") for n in range(60, 120, 3))),
    "excerpt": log("wheels", "##[group]Make", "##vso[task.complete]", "error: no compiler"),
    "escape": json.dumps(
        {
            "databaseId": 7,
            "conclusion": "failure",
            "jobs": [{"databaseId": 8, "name": "a\x1b[2J\n::error::b", "conclusion": "failure"}],
        }
    ),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("form", ["text", "markdown", "json", "csv"])
@pytest.mark.parametrize("command", ["failures", "history"])
def test_no_printed_line_is_a_command(command, form, name, capsys):
    assert cli.main([command, SOURCES[name], "--format", form]) == 0
    assert not COMMAND.search(capsys.readouterr().out)


@pytest.mark.parametrize("name", SOURCES)
def test_the_same_holds_in_python(name):
    view = cw.load(SOURCES[name]).failures()
    assert not COMMAND.search("\n".join([str(view), repr(view), view.to_csv("jobs")]))


def test_an_error_is_no_command(capsys):
    assert cli.main(["failures", "##[error]gone.txt"]) == 2
    assert not COMMAND.search(capsys.readouterr().err)


def test_json_keeps_the_text_whole():
    view = cw.load(SOURCES["name"]).failures()
    assert json.loads(view.to_json())["causes"][0]["evidence"].endswith("##[group]three")


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_a_view_prints_in_a_code_page(encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr("sys.stdout", stream)
    view = cw.load(RED.replace("wheels (macos", "轮子 (macos")).failures()
    print(view, repr(view), flush=True)
    assert "> | Input required" in stream.buffer.getvalue().decode(encoding)
