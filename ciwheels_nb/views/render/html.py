"""Blocks as HTML, for a notebook's output, the explorer and the report."""

import base64
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape as escape_markup
from importlib.resources import files

import polars as pl

from ..blocks import CODE_SPAN, Block, Bullets, Chart, Code, Excerpt, Heading, Note, Table, Text
from .cells import PROSE, cells, csv, left_out
from .text import printable


@cache
def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def escape(text: str) -> str:
    return escape_markup(printable(text))


def fragment(blocks: Iterable[Block], headline: Sequence[str] = (), csv_rows: int = 0) -> str:
    """Styled HTML that stands alone. With `csv_rows`, a table offers so many rows as CSV."""
    body = answer(headline) if headline else ""
    for block in blocks:
        if csv_rows and isinstance(block, Table):
            body += table(block, block.most, csv_link(block.frame, csv_rows))
        else:
            body += render(block)
    # MathJax would take a log's dollar signs for formulas.
    classes = "ciwheels mathjax_ignore tex2jax_ignore"
    return (
        f'<div class="{classes}"><style>{asset("blocks.css")}</style>{body}</div>' if body else ""
    )


def answer(sentences: Sequence[str]) -> str:
    """The first sentence is the answer; a long headline all in bold would bury it."""
    first, *rest = map(inline, sentences)
    return f'<p class="answer"><b>{first}</b> {" ".join(rest)}</p>'


def render(block: Block) -> str:
    match block:
        case Heading(text):
            return f'<p class="heading"><b>{escape(text)}</b></p>'
        case Text(text):
            return f"<p>{inline(text)}</p>"
        case Note(text):
            return f'<p class="note">{inline(text)}</p>'
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{inline(item)}</li>' for item in items)}</ul>"
        case Code(text):
            return f"<pre>{escape(text.rstrip())}</pre>"
        case Excerpt():
            return _excerpt(block)
        case Table():
            return table(block, block.most)
        case Chart():
            return ""


def table(block: Table, most: int, tools: str = "") -> str:
    header, rows, numeric = cells(block, most)
    if not rows:
        return ""

    def line(tag: str, row: list[str]) -> str:
        markup = ""
        for name, cell, number in zip(header, row, numeric, strict=True):
            kind = ' class="long"' if len(cell) > 30 else ""
            if number:
                kind = ' class="number"'
            markup += f"<{tag}{kind}>{inline(cell) if name == PROSE else escape(cell)}</{tag}>"
        return f"<tr>{markup}</tr>"

    title = block.title and f"<b>{escape(block.title)}</b>"
    body = "".join(line("td", row) for row in rows)
    more = left_out(block, most)
    return (
        f'<div class="table"><div class="title">{title}{tools}</div><div class="rows"><table>'
        f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table></div>"
        f"{more and f'<small>{more}</small>'}</div>"
    )


def csv_link(frame: pl.DataFrame, most: int) -> str:
    label = "CSV" if frame.height <= most else f"CSV of the first {most:,} rows"
    # Excel needs the byte order mark.
    data = printable(csv(frame.head(most))).encode("utf-8-sig")
    address = f"data:text/csv;base64,{base64.b64encode(data).decode()}"
    return f'<a download="table.csv" href="{address}">{label}</a>'


def _excerpt(block: Excerpt) -> str:
    lines = []
    for i, line in enumerate(block.lines):
        number = f"<i>{block.first + i} </i>" if block.first else ""
        tag = "mark" if i == block.marked else "span"
        lines.append(f"<{tag}>{number}{escape(line)}\n</{tag}>")
    caption = block.caption and f"<small>{escape(block.caption)}</small>"
    return f'{caption}<pre class="excerpt">{"".join(lines)}</pre>'


def inline(text: str) -> str:
    """Escaped text, with its `backquoted` spans as code."""
    pieces = map(escape, CODE_SPAN.split(text))
    return "".join(f"<code>{piece}</code>" if i % 2 else piece for i, piece in enumerate(pieces))
