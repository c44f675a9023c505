"""What a project says about itself under `[tool.ciwheels]`."""

from collections.abc import Mapping
from dataclasses import dataclass

# What an entry of `drop` can say. `floor` allows a floor to rise as far as it says.
DROP_KEYS = (
    "python",
    "implementation",
    "os",
    "libc",
    "arch",
    "accelerator",
    "accelerator_version",
    "torch",
    "variant",
    "floor",
    "gpu",
    "native_gpu",
    "module",
    "member",
    "file",
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A project's intended drops and its limits.

    >>> Settings(drop=({"os": "windows", "arch": "i686"},)).max_growth
    0.25
    """

    drop: tuple[Mapping[str, str], ...] = ()
    back_ports: tuple[str, ...] = ()  # the series, such as 1.9, that need not be above the newest
    host: str | None = None  # as in `wheels.host`; None is whichever the sources show
    file_limit: int | None = None  # bytes; None is the host's default
    project_limit: int | None = None
    max_growth: float = 0.25  # of a wheel, since the release before
