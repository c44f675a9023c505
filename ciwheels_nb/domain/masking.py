"""Secrets that CI did not know to hide. `secrets.toml` says what they look like."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import polars as pl

from . import knowledge
from .keywords import may_match

MASK = "***"
_FEW = 100  # texts, which `re` reads before polars has compiled its pattern
# A signed link is still needed to fetch its wheel, so this process keeps it outside the tables.
_whole_urls: dict[str, str] = {}


def mask(text: str) -> str:
    """`text` with each secret as `***`.

    >>> mask("Looking in indexes: https://ci:hunter2@example.org/simple")
    'Looking in indexes: https://***@example.org/simple'
    """
    lowered = text.lower()
    if not _any_hint().search(lowered):
        return text
    hints = {h for h in dict(_secrets()) if may_match(h, lowered) and re.search(h, lowered)}
    for hint, pattern in _secrets():
        before = None
        # A command's second secret is found only once its first is masked.
        while text != before and hint in hints:
            before, text = text, re.sub(pattern, _hide, text, flags=re.MULTILINE)
    return text


def mask_frames(frames: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The frames with all their text masked. A list is masked as lines, as a key spans several."""
    if not frames:
        return {}
    lines = pl.col(pl.List(pl.String))
    filled = [column for frame in frames.values() for column in frame if column.count()]
    joined = (c.list.join("\n") if c.dtype == pl.List(pl.String) else c for c in filled)
    columns = [column for column in joined if column.dtype == pl.String]
    suspects = _suspects(columns)
    changes = {text: masked for text in suspects if (masked := mask(text)) != text}
    if not changes:
        return dict(frames)
    urls = (url for column in columns if column.name == "url" for url in column)
    _whole_urls.update((changes[url], url) for url in urls if url in changes)
    split = {text: masked.split("\n") for text, masked in changes.items()}
    return {
        name: frame.with_columns(
            pl.col(pl.String).replace(changes),
            lines.list.join("\n").replace_strict(split, default=lines),
        )
        for name, frame in frames.items()
    }


def _suspects(columns: list[pl.Series]) -> Iterable[str]:
    """The distinct texts, or at least those that may hold a secret."""
    if sum(map(len, columns)) < _FEW:
        return {text for column in columns for text in column if text}
    # Lazily, so that the columns go in parallel.
    each = (column.alias("text").to_frame().lazy().drop_nulls().unique() for column in columns)
    texts = pl.concat(each).collect()["text"]
    return texts.filter(texts.str.to_lowercase().str.contains(_any_hint().pattern))


def unmasked(url: str) -> str:
    """The link that a table's `url` stands for, if this process loaded it."""
    return _whole_urls.get(url, url)


def _hide(found: re.Match[str]) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


@cache
def _any_hint() -> re.Pattern[str]:
    return re.compile("|".join(dict(_secrets())))


@cache
def _secrets() -> list[tuple[str, str]]:
    """Each hint and pattern. Few texts have a hint, so most patterns are never compiled."""
    data = knowledge.read("secrets")

    def expanded(pattern: str) -> str:
        return re.sub(r"\{([a-z]+)\}", lambda part: expanded(data["parts"][part[1]]), pattern)

    return [(expanded(secret["hint"]), expanded(secret["pattern"])) for secret in data["secret"]]
