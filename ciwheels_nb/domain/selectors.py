"""cibuildwheel's selectors: shell globs with braces, separated by white space."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

# The innermost braces that hold a choice or a range. As in a shell, {39} stays as it is.
_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_MOST = 1000  # cibuildwheel stops at as many expansions of one word


@cache
def expand(selector: str) -> list[str]:
    """
    >>> expand("cp3{9..10}-* cp314{,t}-win32")
    ['cp39-*', 'cp310-*', 'cp314-win32', 'cp314t-win32']
    """
    return [glob for word in selector.split() for glob in islice(_globs(word), _MOST)]


def _globs(word: str) -> Iterator[str]:
    if not (found := _BRACES.search(word)):
        yield word
        return
    first, last, choices = found.groups()
    items: Iterable[str | int]
    if choices:
        items = choices.split(",")
    else:
        low, high = sorted((int(first), int(last)))
        items = range(low, high + 1)
    for item in items:
        yield from _globs(f"{word[: found.start()]}{item}{word[found.end() :]}")


@cache
def pattern(selector: str, os: str = "") -> re.Pattern[str]:
    """What matches the selected identifiers. On a Windows runner, case is ignored."""
    globs = map(fnmatch.translate, expand(selector))
    return re.compile("|".join(globs) or "(?!)", re.IGNORECASE if os == "windows" else 0)
