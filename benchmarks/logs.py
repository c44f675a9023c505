"""Logs beside redherring's `explain_log`, each from the files to its answer.

CIWHEELS_BENCH_LOGS names a folder of real job logs, `*.log`. The large log is their lines, repeated
as the output of one step that then fails, so that no step can be skipped.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import ciwheels_nb as cw
from ciwheels_nb.loaders.source import decode

Case = tuple[str, Callable[[], object], str, Callable[[], object], float]

_STAMP = "2026-01-05T09:00:00.0000000Z "


def cases() -> Iterator[Case]:
    from redherring.scan import explain_log

    def beside_peer(name: str, ours: Callable[[], object], paths: list[Path]) -> Case:
        def peer() -> object:
            return [explain_log(decode(path.read_bytes())) for path in paths]

        return name, ours, "redherring explain_log", peer, 0.25

    def whole_answer(name: str, paths: list[Path]) -> Case:
        return beside_peer(name, lambda: cw.load(*paths).failures().to_text(), paths)

    if not (real := os.environ.get("CIWHEELS_BENCH_LOGS")):
        return
    logs = sorted(Path(real).glob("*.log"))
    failed = [path for path in logs if cw.diagnose(path).height]
    yield beside_peer(
        f"diagnose {len(logs)} real logs", lambda: [cw.diagnose(path) for path in logs], logs
    )
    yield whole_answer(f"load {len(failed)} failed logs and print the failures", failed)
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.log")
        large.write_bytes(_one_step(logs, 50 * 10**6))
        yield whole_answer("load one 50 MB log and print the failure", [large])


def _one_step(logs: list[Path], size: int) -> bytes:
    text = "".join(decode(path.read_bytes()) for path in logs)
    output = re.sub(r"(?m)^(?:.*##\[|.*\t.*\t).*\n", "", text).encode()
    output = (output * (size // len(output) + 1))[:size].rpartition(b"\n")[0]
    return b"\n".join(
        [
            f"{_STAMP}##[group]Run make\n{_STAMP}##[endgroup]".encode(),
            output,
            f"{_STAMP}a.c:1:10: fatal error: zlib.h: No such file or directory".encode(),
            f"{_STAMP}##[error]Process completed with exit code 2.\n".encode(),
        ]
    )
