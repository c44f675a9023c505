"""Which declared names fit a name that a run shows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache


class Names:
    """Declared names by their keys. Each has a pattern too if only a run settles part of it.

    >>> Names([(0, "build (cpu)", None), (1, "build ()", "build (*)")]).fitting("build (cu124)")
    [1]
    """

    def __init__(self, names: Iterable[tuple[int, str, str | None]]) -> None:
        self.exact: dict[str, list[int]] = defaultdict(list)
        self.patterns: list[tuple[int, str]] = []
        self.fitting = cache(self._fitting)
        for key, name, pattern in names:
            if pattern is None:
                self.exact[_tidy(name or "")].append(key)
            elif re.search(r"[^\W_]", pattern):  # one with no letter or digit would fit anything
                self.patterns.append((key, _tidy(pattern)))

    def _fitting(self, name: str) -> list[int]:
        """The keys of the best fits: the same name, or else the patterns that say the most."""
        name = _tidy(name)
        if name in self.exact:
            return self.exact[name]
        start = name.removesuffix("...")  # GitHub cuts a long name short
        cut = start != name
        whole = [k for n, keys in self.exact.items() if cut and n.startswith(start) for k in keys]
        said = [(_spelled_out(pattern, start, cut), key) for key, pattern in self.patterns]
        most, _ = max(said, default=(0, 0))
        return whole or [key for letters, key in said if 0 < letters == most]


def _tidy(name: str) -> str:
    """A page shows no doubled or trailing spaces."""
    return " ".join(name.split())


def _spelled_out(pattern: str, name: str, cut: bool) -> int:
    """How many characters of `name` the pattern spells out, or 0 if it does not fit."""
    # A * may stand for nothing, and then a space beside it is gone too.
    first, *pieces = (piece.strip() for piece in pattern.split("*"))
    if not name.startswith(first):
        return len(name) if cut and first.startswith(name) else 0
    said, rest = len(first), name[len(first) :]
    for piece in pieces:
        _, found, after = rest.partition(piece) if piece else ("", "", rest)
        if found != piece:
            starts = (
                n for n in range(min(len(piece), len(rest)), -1, -1) if rest.endswith(piece[:n])
            )
            return said + next(starts) if cut else 0
        said, rest = said + len(piece), after
    return said if cut or (name.endswith(pieces[-1]) if pieces else not rest) else 0
