"""Small checkouts for the tests."""

import textwrap

PYPROJECT = """\
[project]
name = "Demo_Pkg"
requires-python = ">=3.12"
"""
ON_TAGS = "on: {push: {tags: ['v*']}}\n"
ACTION = "uses: pypa/cibuildwheel@v3.2.1"
UPLOAD = "{uses: actions/upload-artifact@v4, with: {name: wheels, path: wheelhouse}}"
PUBLISH = """\
publish:
  needs: build
  runs-on: ubuntu-24.04
  steps:
    - {uses: actions/download-artifact@v4, with: {pattern: 'wheels*', path: dist}}
    - uses: pypa/gh-action-pypi-publish@release/v1
"""


def job(*steps, name="build", runs_on="ubuntu-24.04", more=""):
    """A step is its YAML without the dash, and `more` any other keys of the job."""
    listed = "".join(f"    - {textwrap.indent(step, ' ' * 6).lstrip()}\n" for step in steps)
    return f"{name}:\n  runs-on: {runs_on}\n{textwrap.indent(more, '  ')}\n  steps:\n{listed}"


def run(script):
    return "run: |\n" + textwrap.indent(script, "  ")


def workflow(*jobs, head=ON_TAGS):
    """It builds only CPython 3.12 with glibc, unless a job says otherwise."""
    env = "env: {CIBW_BUILD: 'cp312-*', CIBW_SKIP: '*musl*'}\n"
    return head + env + "jobs:\n" + textwrap.indent("".join(jobs), "  ")


def write(folder, files=None, **workflows):
    named = {f".github/workflows/{stem}.yml": text for stem, text in workflows.items()}
    for path, text in ({"pyproject.toml": PYPROJECT} | named | (files or {})).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    return folder
