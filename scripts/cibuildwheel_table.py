"""Regenerate ciwheels_nb/domain/cibuildwheel.json by asking each real release of cibuildwheel.

A release's entry holds only the parts that differ from the release before it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

HERE = Path(__file__).parent
TABLE = HERE.parent / "ciwheels_nb" / "domain" / "cibuildwheel.json"
OLDEST = Version("2.11")
PIP = [sys.executable, "-m", "pip"]


def published():
    listing = subprocess.check_output([*PIP, "index", "versions", "cibuildwheel"], text=True)
    versions = re.search(r"Available versions: (.*)", listing)[1].split(", ")
    return sorted((version for version in versions if Version(version) >= OLDEST), key=Version)


def install(version, folder):
    target = folder.resolve() / version
    if not target.exists():
        subprocess.check_call([*PIP, "install", "-q", "-t", target, f"cibuildwheel=={version}"])
    return target


def ask(question, calls=None, installed=None):
    """The answer of the release in the folder `installed`, or else of this environment's."""
    answer = subprocess.check_output(
        [sys.executable, HERE / "real_cibuildwheel.py", question],
        input=json.dumps(calls),
        text=True,
        env=os.environ | ({"PYTHONPATH": str(installed)} if installed else {}),
    )
    return json.loads(answer)


def for_each(versions, folder, function):
    """Call function(version, the folder that it is installed in) for each release."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        root = folder or Path(scratch)
        return list(pool.map(lambda version: function(version, install(version, root)), versions))


def command_line(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=Path, help="keep the installed releases here")
    return parser


def main():
    parser = command_line(__doc__)
    parser.add_argument("--all", action="store_true", help="also ask those that the table has")
    arguments = parser.parse_args()
    table = {} if arguments.all else json.loads(TABLE.read_text("utf-8"))
    releases, before = {}, {}
    for version, changes in table.items():
        before = releases[version] = before | changes
    new = [version for version in published() if version not in releases]
    answers = for_each(new, arguments.folder, lambda _, folder: ask("describe", None, folder))
    releases.update(zip(new, answers, strict=True))

    entries, before = [], {}
    for version in sorted(releases, key=Version):
        # One line for each part, so that a diff shows what a release changed.
        changes = [
            f'\n "{part}": {json.dumps(value, separators=(",", ":"))}'
            for part, value in releases[version].items()
            if value != before.get(part)
        ]
        entries.append(f'"{version}": {{{",".join(changes)}}}')
        before = releases[version]
    TABLE.write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")
    print(f"Asked {len(new)} releases. The table has {len(releases)}.")


if __name__ == "__main__":
    main()
