"""What broke, what is covered and how big is it? Explore Python wheel builds.

>>> import ciwheels_nb as cw
>>> cw.example().select(run="deepmd").failures().headline[:13]
'Nothing broke'
"""

from typing import Any

from .builds import Builds, example, load
from .direct import EXAMPLE_CHECKOUT, compare, diagnose, inspect, plan
from .domain.axes import parse_axes
from .domain.errors import CiwheelsError

__all__ = [
    "EXAMPLE_CHECKOUT",
    "Builds",
    "CiwheelsError",
    "compare",
    "diagnose",
    "example",
    "inspect",
    "load",
    "parse_axes",
    "plan",
]


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext ciwheels_nb` calls this to add the `%ciwheels` magic."""
    from .magics import register

    register(shell)
