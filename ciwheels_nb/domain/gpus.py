"""NVIDIA GPUs by name, and which compiled code each can run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import knowledge

# How a wheel runs on a GPU, best first. `partial`: some of its kernels have no code for that GPU.
LEVELS = ("native", "ptx", "partial", "none")

Target = tuple[str, str]  # a kind and an architecture: ("sass", "sm_90a")


@dataclass(frozen=True, kw_only=True)
class Gpu:
    capability: str
    names: str
    arm: bool = False
    sass: Sequence[int] = ()

    @property
    def number(self) -> int:
        return int(self.capability.replace(".", ""))


KNOWN = [Gpu(**fields) for fields in knowledge.read("gpus")["gpu"]]  # oldest first
TEGRA: list[int] = knowledge.read("gpus")["tegra"]  # the architectures of NVIDIA's Arm boards


def for_jetson(filename: str | None) -> bool:
    return (filename or "").endswith("aarch64.whl")


def able_to_install(filename: str | None) -> list[Gpu]:
    """Some GPUs come only with an Arm processor, and Jetson boards only with Linux too."""
    if for_jetson(filename):
        return KNOWN
    arm = (filename or "").endswith("arm64.whl")
    return [gpu for gpu in KNOWN if not gpu.arm or (arm and gpu.number not in TEGRA)]


def runs(gpu: Gpu, target: Target) -> bool:
    """Whether the driver can load this SASS, or compile this PTX, for the GPU.

    >>> h100 = Gpu(capability="9.0", names="H100")
    >>> runs(h100, ("sass", "sm_80")), runs(h100, ("ptx", "sm_80"))
    (False, True)
    """
    kind, arch = target
    match = re.fullmatch(r"sm_(\d+)([af]?)", arch)
    if not match or kind not in ("sass", "ptx"):
        return False
    number, suffix = int(match[1]), match[2]
    if kind == "ptx" and not suffix:
        return number <= gpu.number
    if gpu.sass or number in TEGRA:
        return number in gpu.sass
    if suffix == "a":
        return number == gpu.number
    return number // 10 == gpu.number // 10 and number <= gpu.number


def level(gpu: Gpu, targets: Iterable[Target]) -> str:
    """How kernels that were built for these targets run: native, ptx or none."""
    kinds = {target[0] for target in targets if runs(gpu, target)}
    return "native" if "sass" in kinds else "ptx" if kinds else "none"
