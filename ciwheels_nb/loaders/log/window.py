"""A stretch of a log as lines, and what the layout around each line says of it."""

import re
from functools import cached_property
from itertools import accumulate, pairwise, takewhile

import polars as pl

from .lines import Log, clean, shapes

_FEW_LINES = 12
_MOST_HITS = 200  # at each end of a window
_LEAD = re.compile(
    r"(?:\s|[│├╰]─*[▶>]? (?=\s)|##\[error\]|::error[^:]*::|= note: |[\w-]+-\d +\| )*"
)
_ECHO_COLOUR = b"\x1b[36;1m"  # in which GitHub repeats a step's script


class Window:
    """Lines go by their number in it, from 0. One outside it is blank."""

    def __init__(self, log: Log, start: int, end: int) -> None:
        # A window starts at the start of a line, so its first can be of any length. `raw` cuts it.
        self._start, self._second = start, min(log.next_line(start), end)
        self._data = log.raw(start).rstrip("\n").encode() + b"\n" + log.data[self._second : end]
        self._raw = self._data.split(b"\n")
        self._lines: dict[int, str] = {}
        self._texts: dict[int, str] = {}
        self.length = len(self._raw)

    def line(self, number: int) -> str:
        if number not in self._lines:
            inside = 0 <= number < self.length
            self._lines[number] = clean(self._raw[number].decode()) if inside else ""
        return self._lines[number]

    def text(self, number: int) -> str:
        """The line without its indent, its frame or GitHub's mark."""
        if number not in self._texts:
            line = self.line(number)
            lead = _LEAD.match(line)
            self._texts[number] = line[lead.end() if lead else 0 :]
        return self._texts[number]

    def place(self, number: int) -> int:
        return self._second + self._lengths[number - 1] + number - 1 if number else self._start

    def following(self, number: int) -> int:
        return next((n for n in range(number + 1, number + 4) if self.text(n)), number + 1)

    def hits(self, wanted: pl.Series) -> list[int]:
        """The lines that any of the expressions matches in lower case, each to the line's end.

        Of lines that differ only in their digits, the first and the last stand for all.
        """
        if self.length <= _FEW_LINES:
            return list(range(self.length))
        lowered = self._data.lower().decode().replace("\xa0", " ")
        numbers = _matching_lines(f"\n{lowered}\n", wanted)
        alike = [(self._raw[number].translate(None, b"0123456789"), number) for number in numbers]
        hits = sorted({*dict(alike).values(), *dict(reversed(alike)).values()})
        del hits[_MOST_HITS:-_MOST_HITS]
        return hits

    def is_marked(self, number: int) -> bool:
        return self.line(number).startswith(("##[error]", "::error"))

    def is_echo(self, number: int) -> bool:
        text = self.text(number)
        return bool(shapes.echo_starts.match(text) or shapes.echo_words.search(text))

    def is_quoted(self, number: int) -> bool:
        """A script, a setting, a diff, the body of a warning, or the source in a stack trace."""
        if _ECHO_COLOUR in self._raw[number][:500] or self._is_in_diff(number):
            return True
        indent = self._indent(number)
        above = range(number - 1, max(number - 12, -1), -1) if indent else ()
        parent = next((n for n in above if self.line(n) and self._indent(n) < indent), -2)
        quotes = shapes.quotes_line if parent == number - 1 else shapes.quotes_block
        return bool(quotes.match(self.text(parent)))

    def is_advice(self, number: int) -> bool:
        """A line of advice, or the rest of a paragraph that opens with one."""
        paragraph = list(takewhile(self.text, range(number, number - _FEW_LINES, -1)))
        return any(shapes.advice.match(self.text(n)) for n in (number, *paragraph[-1:]))

    def frame(self, number: int) -> int | None:
        """The innermost Python frame, if this line ends a traceback."""
        above = range(number - 1, number - 5, -1)
        return next((n for n in above if self.text(n).startswith('File "')), None)

    def is_chained(self, number: int) -> bool:
        """Whether the next error is a deeper or a better worded form of this one."""
        below = self.following(number)
        if self.text(number).startswith("E  "):  # pytest ends the message, then says where
            while self.text(below).startswith("E  "):
                below = self.following(below)
            if shapes.chained.match(self.text(self.following(below))):
                return True
        return bool(shapes.chained.match(self.text(below)))

    def reason(self, number: int) -> int | None:
        """If this line is a heading, the one beneath it that says why."""
        text = self.text(number)
        if text == "Line |":  # PowerShell quotes the command and underlines it
            return number + 3
        if text.endswith("What went wrong:"):  # Gradle nests its reasons, the deepest last
            block = list(takewhile(self.text, range(number + 1, number + 12)))
            nested = [n for n in block if self.text(n).startswith("> ")]
            return nested[-1] if nested else number + 1
        if text.startswith("error: linking with `"):  # rustc quotes the command, then its output
            notes = (n for n in range(number + 3, number + 8) if "= note: " in self.line(n))
            return next((n for n in notes if "arguments are omitted" not in self.text(n)), None)
        if shapes.unittest.match(text):
            return self._exception_below(number)
        return self.following(number) if shapes.heading.search(text) else None

    def _exception_below(self, number: int) -> int | None:
        """The last in a test's report, which ends at a rule across the page."""
        found = None
        for below in range(number + 3, number + 150):
            if self.text(below).startswith(("=" * 20, "-" * 20)):
                break
            if shapes.exception.match(self.text(below)) and self.frame(below):
                found = below
        return found

    def _is_in_diff(self, number: int) -> bool:
        for above in range(number, number - 40, -1) if self._has_diff else ():
            if self.line(above)[:1] not in "+- ":
                return above < number and self.line(above).startswith("@@ -")
        return False

    def _indent(self, number: int) -> int:
        line = self.line(number)
        return len(line) - len(line.lstrip())

    @cached_property
    def _has_diff(self) -> bool:
        return b"@@ -" in self._data

    @cached_property
    def _lengths(self) -> list[int]:
        return [0, *accumulate(map(len, self._raw[1:]))]


def _matching_lines(text: str, wanted: pl.Series) -> list[int]:
    """The numbers of the lines, in a text that starts and ends with a line feed.

    Given one expression, polars builds its automaton at each call. It keeps those of a column.
    """
    ends = set()
    for matches in pl.Series([text] * len(wanted)).str.extract_all(wanted).to_list():
        end = 0
        for match in matches:  # polars gives no offsets
            end = text.find(match + "\n", end) + len(match)
            ends.add(end)
    between = pairwise([1, *sorted(ends)])
    return list(accumulate(text.count("\n", start, end) for start, end in between))
