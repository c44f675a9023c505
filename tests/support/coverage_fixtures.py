"""Small runs, workflows and releases for the tests of coverage."""

import json
from itertools import product

from ciwheels_nb.analysis.failures.triage import triage
from ciwheels_nb.builds import Builds
from ciwheels_nb.domain.merge import merge
from ciwheels_nb.domain.tables import Tables
from ciwheels_nb.domain.wheels import wheel_rows

PYTHONS = ["3.9", "3.10", "3.11", "3.12"]
LINUX, MAC, WINDOWS = "manylinux_2_17_x86_64", "macosx_11_0_arm64", "win_amd64"


def grid(**axes):
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def run(jobs, **columns):
    """The rows of one run that lists every job. A job passes unless it says otherwise."""
    rows = [
        {"run_key": 0, "job_key": key, "job": f"build ({', '.join(map(str, job.values()))})"}
        | {"state": "passed", **job}
        for key, job in enumerate(jobs)
    ]
    return {"runs": [{"run_key": 0, "all_jobs": True, **columns}], "jobs": rows}


def names(version, pythons=PYTHONS, platforms=(LINUX, MAC, WINDOWS), without=()):
    tags = {python: "cp" + python.replace(".", "") for python in pythons}
    return [
        f"demo-{version}-{tags[python].removesuffix('t')}-{tags[python]}-{platform}.whl"
        for python, platform in product(pythons, platforms)
        if (python, platform) not in without
    ]


def wheels(filenames, **columns):
    return wheel_rows({"filename": name, "host": "pypi", **columns} for name in filenames).wheels


def declared(cells, **columns):
    """Declared jobs from pairs of axes and matrix values."""
    return [
        {"declared_key": key, "workflow_file": "wheels.yml", "job_id": "build", "dynamic": False}
        | {"job": f"build ({key})", "values": json.dumps(values), **axes, **columns}
        for key, (axes, values) in enumerate(cells)
    ]


def coverage(options=None, **rows):
    return Builds(triage(merge([Tables.of(**rows)]))).coverage(**options or {})


def states(view, *axes):
    return {row[:-1]: row[-1] for row in view.cells.select(*axes, "state").rows()}
