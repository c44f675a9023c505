"""Job logs as GitHub writes them."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

import ciwheels_nb as cw
from ciwheels_nb.loaders.source import Source

EXIT = "##[error]Process completed with exit code 1."
HEADER = "src/a.c:1:10: fatal error: zstd.h: No such file or directory"


def step(output, script="make"):
    echo = [f"##[group]Run {script}", f"\x1b[36;1m{script}\x1b[0m", "shell: /usr/bin/bash -e {0}"]
    return "\n".join([*echo, "##[endgroup]", output])


def action(name, output):
    return f"##[group]Run {name}\nwith:\n  on-error: fail\n##[endgroup]\n{output}"


def job(*steps, name="wheels", image="20260104.1", complete=True):
    """A line takes a second, and one that reads `sleep N` takes N more."""
    lines = [
        "Current runner version: '2.330.0'",
        "##[group]Runner Image",
        "Image: ubuntu-24.04",
        f"Version: {image}",
        "##[endgroup]",
        f"Complete job name: {name}",
        *"\n".join(steps).split("\n"),
        *(["Post job cleanup.", "Cleaning up orphan processes"] if complete else []),
    ]
    time, stamped = datetime(2026, 1, 5, 9, tzinfo=UTC), []
    for line in lines:
        stamped.append(f"{time:%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n")
        time += timedelta(seconds=1 + (int(line[6:]) if line.startswith("sleep ") else 0))
    return "".join(stamped)


def failing(output, **options):
    return job(step(f"{output}\n{EXIT}"), **options)


def gh(text, name, step_name="Build"):
    return "".join(f"{name}\t{step_name}\t{line}\n" for line in text.splitlines())


def archive(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return data.getvalue()


def source(content, name="job.log"):
    return Source(name, content.encode() if isinstance(content, str) else content)


def diagnose(content, rules=None):
    return cw.diagnose(source(content), rules=rules)


def best(content):
    return diagnose(content).row(0, named=True)


def read(*contents):
    return cw.load(*map(source, contents)).tables
