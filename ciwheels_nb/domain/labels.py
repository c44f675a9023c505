"""Axis values as people say them."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

PYTHON = ("implementation", "python")
PLATFORM = ("os", "libc", "arch")
ACCELERATOR = ("accelerator", "accelerator_version", "accelerator_full_version")
BUILD = (*ACCELERATOR, "torch", "variant")  # pip cannot choose among these, so the user does
# Axes that only make sense together are named together: few systems have every architecture.
DIMENSIONS = {
    "platform": PLATFORM,
    "python": PYTHON,
    "accelerator": ACCELERATOR,
    "torch": ("torch",),
    "variant": ("variant",),
}
_NAMES = {
    "any": "Any platform",
    "macos": "macOS",
    "ios": "iOS",
    "freebsd": "FreeBSD",
    "cpython": "CPython",
    "pypy": "PyPy",
    "graalpy": "GraalPy",
    "rocm": "ROCm",
    "metal": "Metal",
    "vulkan": "Vulkan",
    "plain": "plain",
}


def value_label(axis: str, value: str) -> str:
    """'macOS' for ('os', 'macos')."""
    if axis in ("os", "implementation"):
        return _NAMES.get(value, value.capitalize())
    if axis == "accelerator":
        return _NAMES.get(value, value.upper())
    return f"torch {value}" if axis == "torch" else value


def facets(row: Mapping[str, Any]) -> dict[str, str]:
    """A row's known axes, each in words: {'os': 'Linux', 'accelerator': 'CUDA 12.1'}."""

    def label(axis: str) -> str:
        return value_label(axis, row[axis]) if row.get(axis) else ""

    interpreter = label("implementation").replace("CPython", "") or "Python"
    version = label("accelerator_full_version") or label("accelerator_version")
    on_linux = row.get("os") in (None, "linux", "android")
    said = {
        "os": label("os"),
        "libc": label("libc"),
        "arch": label("arch").replace("aarch64", "aarch64" if on_linux else "arm64"),
        "python": f"{interpreter} {row['python']}"
        if row.get("python")
        else label("implementation"),
        "accelerator": f"{label('accelerator')} {version}".strip(),
        "torch": label("torch"),
        "variant": label("variant"),
    }
    return {axis: text for axis, text in said.items() if text}


def cell_label(row: Mapping[str, Any]) -> str:
    """'Windows x86_64, Python 3.8, CUDA 11.6.2, AVX2'."""
    said = facets(row)
    platform = " ".join(said.pop(axis) for axis in PLATFORM if axis in said)
    return ", ".join(filter(None, [platform, *said.values()]))


def cell_labels(cells: pl.DataFrame, axes: Iterable[str], otherwise: str = "") -> pl.Series:
    """What each row has on these axes."""
    labels = [cell_label(row) or otherwise for row in cells.select(*axes).to_dicts()]
    return pl.Series(labels, dtype=pl.String)
