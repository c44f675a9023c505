"""Releases, wheels and index pages for tests, written from a few tags."""

import json
import zipfile
from datetime import UTC, datetime
from html import escape
from urllib.parse import quote

from ciwheels_nb.builds import Builds
from ciwheels_nb.domain.wheels import wheel_rows

LINUX, WINDOWS = "manylinux_2_17_x86_64", "win_amd64"


def release(version, tags, day=None, project="demo", **columns):
    """Rows for wheel_rows. `tags` are separated by spaces, and '+cu118-TAG' has a local version."""
    uploaded = day and datetime.fromisoformat(day).replace(tzinfo=UTC)
    names = [f"{version}{'' if tag[0] == '+' else '-'}{tag}.whl" for tag in tags.split()]
    common = {"host": "pypi", "bytes": 10**6, "uploaded_at": uploaded, **columns}
    return [{"filename": f"{project}-{name}", **common} for name in names or [f"{version}.tar.gz"]]


def local(version, tags, **columns):
    return release(version, tags, **{"host": "local", "stage": "built", **columns})


def tables(*releases):
    return wheel_rows(file for files in releases for file in files)


def loaded(*releases):
    return Builds(tables(*releases))


def grid(pythons, platforms):
    return " ".join(f"cp{p.rstrip('t')}-cp{p}-{on}" for p in pythons.split() for on in platforms)


def write_wheel(folder, name, requires_python=None, members=()):
    folder.mkdir(parents=True, exist_ok=True)
    project, version = name.split("-")[:2]
    metadata = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n"
    if requires_python:
        metadata += f"Requires-Python: {requires_python}\n"
    with zipfile.ZipFile(folder / name, "w") as wheel:
        wheel.writestr(
            f"{project}-{version}.dist-info/METADATA", metadata + "\nRequires-Python: no"
        )
        for path, data in dict(members).items():
            wheel.writestr(path, data)
    return folder / name


def html_page(names, base="https://files.example.org/", attributes=""):
    links = (f'<a href="{base}{quote(name)}" {attributes}>{escape(name)}</a>' for name in names)
    return "<!DOCTYPE html>\n<html><body>\n" + "<br/>\n".join(links) + "\n</body></html>\n"


def json_page(names, **fields):
    files = [{"filename": name, "url": quote(name), "hashes": {}, **fields} for name in names]
    return json.dumps({"meta": {"api-version": "1.1"}, "name": "demo", "files": files})
