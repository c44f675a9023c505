"""One record of GitHub's APIs or of `gh`, as one row. Any field may be absent or odd.

domain/github.toml says where each value is kept.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from ...domain import knowledge, limits
from ...domain.masking import mask
from ..source import utc

Json = dict[str, Any]
Row = dict[str, Any]

_SPELLINGS = knowledge.read("github")
_IN_URL = re.compile(
    r"/(?P<repo>[\w.-]+/[\w.-]+)/(?:actions|runs|check-runs|pulls?|blob)/"
    r"(?:runs/(?P<run>\d+)(?:/attempts/(?P<attempt>\d+))?(?:/job/(?P<job>\d+))?"
    r"|(?P<sha>[0-9a-f]{40}))?"
)


def at(value: Any, path: str) -> Any:
    """What is under "a.b.c" in nested objects, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any, kind: type = dict) -> list[Any]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    # JSON can spell half of a surrogate pair, which no frame can hold.
    whole = value[: limits.LINE_CHARACTERS].encode(errors="replace").decode()
    return whole.replace("\xa0", " ").strip() or None


def number(value: Any, bits: int = 63) -> int | None:
    # Some tools save every number as a float.
    digits = re.fullmatch(r"([0-9]{1,19})(?:\.0)?", str(value))
    return int(digits[1]) if digits and int(digits[1]) < 1 << bits else None


def _time(value: Any) -> datetime | None:
    time = utc(value)
    return time if time and time.year > 2000 else None  # gh writes the year 1 for null


_TYPES: dict[str, Callable[[Any], Any]] = {
    "text": text,
    "id": number,
    "count": partial(number, bits=31),
    "time": _time,
    "flag": lambda value: value if isinstance(value, bool) else None,
}


def read(kind: str, record: Json) -> Row:
    """The values that github.toml lists for this kind of record, and its `state` and `seconds`."""
    in_url: Row = {}
    for url in filter(None, map(text, map(record.get, _SPELLINGS["urls"]))):
        if found := _IN_URL.search(url.replace("/repos/", "//", 1)):
            in_url |= {name: value for name, value in found.groupdict().items() if value}
    record = record | {"in_url": in_url}
    row: Row = {}
    for type_name, columns in _SPELLINGS[kind].items():
        for column, paths in columns.items():
            values = (_TYPES[type_name](at(record, path)) for path in paths)
            row[column] = next((value for value in values if value is not None), None)
    if "conclusion" in row:
        row["state"] = _SPELLINGS["states"].get(str(row["conclusion"]).lower(), "unknown")
        start, end = row["started_at"], row["ended_at"]
        ended = start and end and row["state"] != "running"
        row["seconds"] = max((end - start).total_seconds(), 0) if ended else None
    return row


def run(record: Json) -> Row:
    row = read("run", record)
    row["path"] = (row["path"] or "").partition("@")[0]
    row["workflow_file"] = row["path"].rpartition("/")[2] or None
    row["called"] = [read("called", each) for each in objects(record.get("referenced_workflows"))]
    row["proposed"] = str(row["event"]).startswith("pull_request")
    if not row["proposed"]:
        return row
    # A run lists the open pull requests of its branch, forks' included, as they are today.
    pulls = map(pull, objects(record.get("pull_requests")))
    match [each for each in pulls if each["repo_id"] == row["repo_id"]]:
        case [only]:
            base_sha = only["base_sha"] if only["sha"] == row["sha"] else None
            row.update(pull=only["number"], base_branch=only["base_branch"], base_sha=base_sha)
        case _:
            refs = " ".join(str(each["ref"]) for each in row["called"])
            merge = re.search(r"refs/pull/(\d+)/merge", refs)
            row["pull"] = number(merge and merge[1])
    return row


def live_run(record: Json) -> Row:
    """Old servers do not number their attempts."""
    row = run(record)
    return row | {"attempt": row["attempt"] or 1}


def job(record: Json) -> Row:
    """A job or a check run, with its `steps`."""
    row = read("job", record)
    steps = [read("step", step) for step in objects(record.get("steps"))]
    never_ran = not record.get("runner_id", True) and not steps
    # GitHub gives a start time even to a job that no runner took.
    if row["state"] == "skipped" or (never_ran and row["state"] in ("cancelled", "running")):
        row.update(started_at=None, seconds=None)
    return row | {
        "job": row["job"] or "(unnamed)",
        "inferred": False,
        "never_ran": never_ran,
        "runner": text(", ".join(objects(record.get("labels"), str))),
        "failed_step": next((step["step"] for step in steps if step["state"] == "failed"), None),
        "steps": steps or None,
    }


def annotation(record: Json) -> Row:
    """It is masked already, since the cache holds it."""
    row = read("annotation", record)
    if row["path"] in (None, ".github"):  # what the runner writes for no file
        row.update(path=None, line=None)
    levels = {"failure": "error", "warning": "warning"}
    return row | {
        "level": levels.get(str(row["level"]).lower(), "notice"),
        "title": row["title"] and mask(row["title"]),
        "message": mask(row["message"] or ""),
    }


def artifact(record: Json) -> Row:
    row = read("artifact", record)
    return row | {"artifact": row["artifact"] or "(unnamed)", "expired": bool(row["expired"])}


def pull(record: Json) -> Row:
    row = read("pull", record)
    state = row["state"] and row["state"].lower()
    if row["merged"] or row["merged_at"]:
        state = "merged"
    return row | {"state": "draft" if state == "open" and row["draft"] else state}


def asset(record: Json) -> Row:
    row = read("asset", record)
    algorithm, _, digest = str(row["digest"]).partition(":")
    url = row["url"]
    return row | {
        "host": "github",
        "location": url and url.rpartition("/")[0].replace("/releases/download/", "/releases/tag/"),
        "sha256": digest if algorithm == "sha256" else None,
    }
