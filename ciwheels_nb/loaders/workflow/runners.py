"""What a runner's labels say about its machine."""

import re
from collections.abc import Iterable

# GitHub's own. Providers of faster runners put their name before it: depot-ubuntu-24.04-arm.
LABEL = re.compile(r"(?i)\b(ubuntu|windows|macos)-(?:latest|slim|[0-9.]+)(-[a-z0-9-]+)?$")
_INTEL_MAC = re.compile(r"(?i)macos-(?:1[0-3](?:\.15)?|.*-intel|.*-large)")
_SYSTEMS = {"ubuntu": "Linux", "windows": "Windows", "macos": "macOS"}


def machine(labels: Iterable[str]) -> tuple[str | None, bool]:
    """The system as `runner.os` spells it, and whether the processor is an Arm one."""
    for found in filter(None, map(LABEL.search, labels)):
        system = _SYSTEMS[found[1].lower()]
        if system == "macOS":
            return system, not _INTEL_MAC.fullmatch(found[0])
        return system, "-arm" in found[0].lower()
    return None, False
