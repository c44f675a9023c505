"""A whole release gate for tests: a folder of new files, and an index that serves the old ones."""

import base64
import hashlib
import io
import json
import zipfile
from types import SimpleNamespace

from contents_wheels import served
from packaging.tags import parse_tag

from ciwheels_nb.cli import main


def files(version, tags, members=None, *, requires=None, sdist=False, project="demo", **listed):
    """Each file's name, with its bytes and what an index says of it. Tags are as for `release`."""
    made = {f"{project}-{version}.tar.gz": (b"source", listed)} if sdist else {}
    for tag in tags.split():
        local, tag = tag.split("-", 1) if tag[0] == "+" else ("", tag)
        stem = f"{project}-{version}{local}"
        inside = {f"{project.lower()}/__init__.py": b"", **(members or {})}
        data = _wheel(stem, tag, inside, requires)
        made[f"{stem}-{tag}.whl"] = data, {"requires-python": requires, **listed}
    return made


def _wheel(stem, tag, members, requires):
    name, version = stem.split("-")
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    tags = "".join(f"Tag: {one}\n" for one in sorted(map(str, parse_tag(tag))))
    members = members | {
        f"{stem}.dist-info/METADATA": (
            metadata + f"Requires-Python: {requires}\n" * bool(requires)
        ).encode(),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\n{tags}".encode(),
    }
    record = ""
    for path, data in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        record += f"{path},sha256={digest},{len(data)}\n"
    path = f"{stem}.dist-info/RECORD"
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in (members | {path: f"{record}{path},,\n"}).items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return stream.getvalue()


def page(old, **fields):
    entries = [
        {"filename": name, "url": f"/{name}", "hashes": {}, "size": len(data), **listed}
        for name, (data, listed) in old.items()
    ]
    return json.dumps({"meta": {"api-version": "1.4"}, **fields, "files": entries}).encode()


class Gate:
    """`gate(old, new)` runs `ciwheels check dist pypi:demo` in an empty folder."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys
        monkeypatch.chdir(folder)
        monkeypatch.setenv("CIWHEELS_CACHE_DIR", str(folder / "cache"))

    def write(self, new, folder="dist"):
        (self.folder / folder).mkdir(exist_ok=True)
        for stale in (self.folder / folder).iterdir():
            stale.unlink()
        for name, (data, _) in new.items():
            (self.folder / folder / name).write_bytes(data)

    def __call__(self, old, new, settings="", words="dist pypi:demo", answers=None):
        self.write(new)
        (self.folder / "pyproject.toml").write_text(f"[tool.ciwheels]\n{settings}")
        index = {"/simple/demo/": page(old)} if old else {}
        index |= {f"/{name}": data for name, (data, _) in old.items()}
        with served(index | (answers or {})) as (address, requests):
            self._monkeypatch.setenv("PIP_INDEX_URL", f"{address}/simple")
            status = main(["check", *words.split(), "--format", "json"])
            out, error = self._capsys.readouterr()
            sent = sum(size for _, size in requests)
            main(["check", *words.split()])
        found = json.loads(out or '{"faults": [], "headline": ""}')
        return SimpleNamespace(
            status=status,
            error=error.replace(address, "INDEX"),
            checks=[fault["check"] for fault in found["faults"]],
            drop=[entry for fault in found["faults"] for entry in fault["drop"] or ()],
            headline=found["headline"],
            text=self._capsys.readouterr().out.replace(address, "INDEX"),
            sent=sent,
        )
