"""Missing cells as a matrix `include` list, in the workflow's own keys where it is loaded."""

import json
import re
from collections import defaultdict
from typing import Any

import polars as pl

from ...domain.schema import AXES

Row = dict[str, Any]
_PLAIN = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z][\w./-]*", re.ASCII)


def include(missing: pl.DataFrame, declared: pl.DataFrame) -> str:
    """YAML with an entry for each of these cells, or nothing if there are none."""
    jobs = [
        row | {"values": values}
        for row in declared.drop_nulls("values").to_dicts()
        if (values := json.loads(row["values"]))
    ]
    entries: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in missing.select(*AXES).to_dicts():
        head = "include:"
        if found := _from_workflow(cell, jobs):
            job_id, entry = found
            note = f"of the job {_scalar(job_id)}"
            # Added to the matrix that has them, these would do nothing, or run twice.
            if any(job["job_id"] == job_id and job["values"] == entry for job in jobs):
                note = f"already in the job {_scalar(job_id)}: make these its whole matrix"
            head += f"  # {note}"
        else:
            entry = _from_axes(cell)
        lines = [f"{_scalar(key)}: {_scalar(value)}" for key, value in entry.items()]
        entries[head]["  - " + "\n    ".join(lines)] = None
    return "\n".join(line for head, own in entries.items() for line in (head, *own))


def _from_axes(cell: Row) -> Row:
    version = cell["accelerator_full_version"] or cell["accelerator_version"]
    python = cell["python"]
    if python and cell["implementation"] != "cpython":
        python = cell["implementation"] + python
    entry = {"python": python} | {axis: cell[axis] for axis in ("os", "libc", "arch")}
    if version:
        entry[cell["accelerator"] or "accelerator_version"] = version
    elif cell["accelerator"] != "plain":
        entry["accelerator"] = cell["accelerator"]
    entry |= {axis: cell[axis] for axis in ("torch", "variant")}
    return {key: value for key, value in entry.items() if value}


def _from_workflow(cell: Row, jobs: list[Row]) -> tuple[str, Row] | None:
    """The values of the nearest declared job, changed on each axis where the cell differs."""

    def differing(job: Row) -> list[str]:
        axes = [axis for axis in AXES if axis != "accelerator_full_version"]
        return [axis for axis in axes if job[axis] and cell[axis] and job[axis] != cell[axis]]

    def distance(job: Row) -> tuple[int, bool, int]:
        shared = sum(job[axis] == cell[axis] for axis in AXES if cell[axis])
        return len(differing(job)), differing(job) != ["python"], -shared

    for near in sorted(jobs, key=distance)[:8]:
        family = [job for job in jobs if job["job_id"] == near["job_id"]]
        entry: Row | None = near["values"]
        for axis in differing(near):
            entry = entry and _changed(entry, axis, near, cell, family)
        if entry and distance(near)[2]:
            return near["job_id"], entry
    return None


def _changed(entry: Row, axis: str, near: Row, cell: Row, family: list[Row]) -> Row | None:
    """Keys that follow the axis take a sibling's value, and the others have its number replaced."""
    donor: Row = next((job["values"] for job in family if job[axis] == cell[axis]), {})
    changed = {}
    for key, value in entry.items():
        pairs = {(job[axis], json.dumps(job["values"].get(key))) for job in family}
        # The key has one value for each value of the axis, and not just because all jobs differ.
        follows = len(pairs) == len(dict(pairs)) < len(family)
        changed[key] = (
            donor[key] if follows and key in donor else _respelled(value, axis, near, cell)
        )
    return changed if changed != entry else None


def _respelled(value: Any, axis: str, near: Row, cell: Row) -> Any:
    """cp311-win_amd64 becomes cp312-win_amd64."""
    if isinstance(value, dict):
        return {key: _respelled(part, axis, near, cell) for key, part in value.items()}
    if isinstance(value, list):
        return [_respelled(part, axis, near, cell) for part in value]
    if axis not in ("python", "accelerator_version", "torch"):
        return value
    old, new, text = near[axis], cell[axis], str(value)
    full = axis == "accelerator_version" and cell["accelerator_full_version"]
    text = re.sub(
        rf"(?<![\d.]){re.escape(old)}(\.\d+)?(?![\d.])", lambda m: (m[1] and full) or new, text
    )
    text = re.sub(
        rf"(?<![\d.]){re.escape(old.replace('.', ''))}(?![\d.])", new.replace(".", ""), text
    )
    return value if text == str(value) else text


def _scalar(value: Any) -> str:
    """JSON is YAML too. Every version is quoted, since an unquoted 3.10 is 3.1."""
    if isinstance(value, float):
        value = f"{value:.15g}"
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value)
