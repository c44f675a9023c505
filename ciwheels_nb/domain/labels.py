"""Axis values as people say them."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from .words import natural

PYTHON = ("implementation", "python")
PLATFORM = ("os", "libc", "arch")
ACCELERATOR = ("accelerator", "accelerator_version", "accelerator_full_version")
BUILD = (*ACCELERATOR, "torch", "variant")  # pip cannot choose among these, so the user does
# The groups of axes that people think of as one choice, such as the platform.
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


def axis_labels(row: Mapping[str, Any]) -> dict[str, str]:
    """A row's known axes, each in words: {'os': 'Linux', 'accelerator': 'CUDA 12.1'}."""

    def label(axis: str) -> str:
        return value_label(axis, row[axis]) if row.get(axis) else ""

    interpreter = label("implementation").replace("CPython", "") or "Python"
    python = f"{interpreter} {row['python']}" if row.get("python") else label("implementation")
    version = label("accelerator_full_version") or label("accelerator_version")
    arch = label("arch")
    if row.get("os") not in (None, "linux", "android"):  # Apple and Microsoft say arm64
        arch = arch.replace("aarch64", "arm64")
    labels = {
        "os": label("os"),
        "libc": label("libc"),
        "arch": arch,
        "python": python,
        "accelerator": f"{label('accelerator')} {version}".strip(),
        "torch": label("torch"),
        "variant": label("variant"),
    }
    return {axis: text for axis, text in labels.items() if text}


def cell_label(row: Mapping[str, Any]) -> str:
    """'Windows x86_64, Python 3.8, CUDA 11.6.2, AVX2'."""
    labels = axis_labels(row)
    platform = " ".join(labels.pop(axis) for axis in PLATFORM if axis in labels)
    return ", ".join(filter(None, [platform, *labels.values()]))


def cell_labels(cells: pl.DataFrame, axes: Iterable[str], otherwise: str = "") -> pl.Series:
    """Each row's `cell_label` for these axes alone, or `otherwise` where it has none of them."""
    labels = [cell_label(row) or otherwise for row in cells.select(*axes).to_dicts()]
    return pl.Series(labels, dtype=pl.String)


def naturally(values: pl.Series) -> pl.Series:
    """The values as an Enum that sorts 3.9 before 3.10."""
    return values.cast(pl.Enum(sorted(values.drop_nulls().unique().sort(), key=natural)))
