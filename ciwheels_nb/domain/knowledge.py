"""The package's data files. Those beside this module hold the knowledge that ages."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def read(name: str, package: str = __package__) -> dict[str, Any]:
    return tomllib.loads((files(package) / f"{name}.toml").read_text("utf-8"))
