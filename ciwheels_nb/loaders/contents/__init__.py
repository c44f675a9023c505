"""Look inside wheels: their members, and the sections and GPU code of their binaries.

Nothing from a wheel is run, imported or written under its own name.
"""

from .locate import wheels_at
from .wheel import read

__all__ = ["read", "wheels_at"]
