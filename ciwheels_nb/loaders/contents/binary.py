"""One binary's rows: what its parts cost, and its GPU code by architecture."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ...domain.gpus import Target
from . import gpu_code, sections
from .gpu_code import Container
from .image import Image, MalformedError

Row = dict[str, Any]
MOST_KINDS = 2000  # of targets, or of sets of them; PyTorch has a few dozen


def describe(image: Image, binary_format: str) -> tuple[Row, list[Row]]:
    """Its columns of `members`, and its rows of `gpu_code`."""
    spans = sections.spans(image, binary_format)
    by_part: dict[str, float] = defaultdict(float)  # compressed bytes
    by_target: dict[Target, float] = defaultdict(float)
    counts = Counter[Target]()
    built_for: dict[str, set[frozenset[Target]]] = defaultdict(set)
    newest_ptx = 0
    for part, (entries, has_kernels, ptx_version) in _containers(image, binary_format, spans):
        newest_ptx = max(newest_ptx, ptx_version)
        for target, cost in entries:
            counts[target] += 1
            by_target[target] += cost
            by_part[part] += cost
        loadable = frozenset(target for target, _ in entries if target[0] in ("sass", "ptx"))
        if has_kernels and loadable:
            built_for[part].add(loadable)
        if max(len(counts), len(built_for[part])) > MOST_KINDS:
            raise MalformedError("its GPU code has too many targets")
    for start, end, part in spans:
        if part in ("debug", "symbol") and binary_format != "cubin":
            by_part[part] += image.cost(start, end)

    groups = _groups(built_for["cuda"], built_for["relocatable"])
    code: list[Row] = [
        {
            "kind": kind,
            "arch": arch,
            "count": count,
            "download_bytes": int(by_target[kind, arch]),
            "groups": [number for number, group in enumerate(groups) if (kind, arch) in group],
        }
        for (kind, arch), count in sorted(counts.items())
    ]
    gpu_bytes = sum(row["download_bytes"] for row in code)
    return {
        "format": binary_format,
        "gpu_bytes": gpu_bytes,
        "relocatable_bytes": min(int(by_part["relocatable"]), gpu_bytes),  # despite rounding
        "debug_bytes": int(by_part["debug"]),
        "symbol_bytes": int(by_part["symbol"]),
        "ptx_version": newest_ptx or None,
    }, code


def _containers(
    image: Image, binary_format: str, spans: list[sections.Span]
) -> Iterator[tuple[str, Container]]:
    if binary_format == "cubin":
        yield "cuda", gpu_code.cubin(image, spans)
        return
    for span in spans:
        if span.part in ("cuda", "relocatable", "rocm"):
            for container in gpu_code.containers(image, span):
                yield span.part, container


def _groups(
    linked: set[frozenset[Target]], relocatable: set[frozenset[Target]]
) -> list[list[Target]]:
    """The sets of targets that the library's kernels can be loaded for.

    The device linker leaves no PTX. Where its SASS does not fit, the driver links the relocatable
    code again, from what all of that code was built for (nvcc's manual, "JIT Linking Support").
    """
    spare = frozenset.intersection(*relocatable) if relocatable else frozenset()
    groups = {
        group if any(kind == "ptx" for kind, _ in group) else group | spare for group in linked
    }
    return sorted(sorted(group) for group in groups or relocatable)
