"""Looking inside wheels, beside pydistcheck, unzip with cuobjdump, and three checkers.

The peers come from the `bench` extra and `nvidia-cuda-cuobjdump`; a case whose peer is not
installed is left out. The wheels come from the package index. Every run starts with no cache.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import ciwheels_nb as cw

Case = tuple[str, Callable[[], object], str, Callable[[], object], float]
SCRIPTS = sysconfig.get_path("scripts")
CHECKERS = [("auditwheel", "show"), ("twine", "check"), ("check-wheel-contents",)]


def cases() -> Iterator[Case]:
    packaged = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/cuobjdump")
    cuobjdump = shutil.which("cuobjdump") or next(packaged, None)
    pydistcheck = shutil.which("pydistcheck") or shutil.which("pydistcheck", path=SCRIPTS)
    with tempfile.TemporaryDirectory() as folder:
        if pydistcheck:
            for requirement in ("numpy==2.6.0", "scipy==1.18.1"):
                wheel = _download(requirement, folder)
                ours = partial(_run, Path(SCRIPTS, "ciwheels"), "inspect", wheel)
                yield (
                    f"ciwheels inspect, {requirement}",
                    partial(_uncached, ours),
                    "pydistcheck --inspect",
                    # Its status is 1 when it has advice, as it has for these wheels.
                    partial(_run, pydistcheck, "--inspect", wheel, allowed=1),
                    1 / 5,
                )
        if all(shutil.which(command[0], path=SCRIPTS) for command in CHECKERS):
            numpy = _download("numpy==2.6.0", folder)
            gate = partial(_run, Path(SCRIPTS, "ciwheels"), "check", numpy)
            yield (
                "ciwheels check, numpy==2.6.0",
                partial(_uncached, gate),
                "auditwheel show, twine check, check-wheel-contents",
                partial(_run_checkers, numpy),
                1 / 5,
            )
        if cuobjdump and shutil.which("unzip"):
            cupy = _download("cupy-cuda12x==14.3.0", folder)
            yield (
                "cw.inspect, cupy-cuda12x==14.3.0",
                partial(_uncached, lambda: cw.inspect(cupy).to_text()),
                "unzip and cuobjdump",
                partial(_unzip_and_dump, cupy, cuobjdump),
                1 / 2,
            )


def _download(requirement: str, folder: str) -> Path:
    target = ["--python-version=3.12", "--platform=manylinux_2_28_x86_64", "--only-binary=:all:"]
    _run(sys.executable, "-m", "pip", "download", "--no-deps", *target, "-d", folder, requirement)
    return next(Path(folder).glob(requirement.replace("-", "_").replace("==", "-") + "-*.whl"))


def _uncached(work: Callable[[], object]) -> None:
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, CIWHEELS_CACHE_DIR=cache),
    ):
        work()


def _run_checkers(wheel: Path) -> None:
    for program, *arguments in CHECKERS:
        # check-wheel-contents has advice for numpy, and then its status is 1.
        _run(Path(SCRIPTS, program), *arguments, wheel, allowed=int(not arguments))


def _unzip_and_dump(wheel: Path, cuobjdump: str | Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _run("unzip", "-q", wheel, "*.so", "-d", folder)
        for library in Path(folder).rglob("*.so"):
            _run(cuobjdump, "-all", "-lelf", "-lptx", library, allowed=255)  # 255: no GPU code


def _run(*command: str | Path, allowed: int = 0) -> None:
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != allowed:
        done.check_returncode()
