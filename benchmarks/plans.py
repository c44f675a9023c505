"""Pillow's plan as a whole process. It needs a checkout, named by CIWHEELS_BENCH_PILLOW."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator

import ciwheels_nb as cw
from ciwheels_nb.loaders import checkout


def python(*arguments: str, folder: str | None = None) -> object:
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)


def cases() -> Iterator[tuple[str, Callable[[], object], str, Callable[[], object], float]]:
    if not (pillow := os.environ.get("CIWHEELS_BENCH_PILLOW")):
        print("plans: skipped, since CIWHEELS_BENCH_PILLOW names no checkout", file=sys.stderr)
        return
    systems = checkout.read(pillow).planned.unique("declared_key")["os"]

    def ours() -> object:
        return python("-m", "ciwheels_nb", "plan", pillow)

    def peer() -> object:
        asking = ["-I", "-m", "cibuildwheel", "--print-build-identifiers", "--archs", "all"]
        return [python(*asking, "--platform", system, folder=pillow) for system in systems]

    yield "plan Pillow's release", ours, "import polars", lambda: python("-c", "import polars"), 3
    yield "plan Pillow's release", ours, "cibuildwheel, once for each job", peer, 0.1
    yield "the same in a kernel", lambda: cw.plan(pillow).to_text(), "the same", peer, 0.1
