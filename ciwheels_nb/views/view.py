"""What every view can do, given its headline and its blocks."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from ..domain import words
from ..domain.errors import CiwheelsError
from ..domain.tables import Tables
from .blocks import Block, Chart, Text
from .render import cells, markdown, notebook, text

if TYPE_CHECKING:
    from .panel import Panel

Point = Mapping[str, Any]  # the fields of a clicked mark, as `charts.pick` names them


class View(ABC):
    """An answer that displays itself: a sentence, then a picture, then tables.

    >>> import ciwheels_nb as cw
    >>> view = cw.example().select(run="torchdata").failures()
    >>> view.to_markdown().splitlines()[0]
    '## What broke'
    """

    title: ClassVar[str]
    using: Callable[..., "View"]  # the same view with other `options()`; `Builds` sets it

    @property
    @abstractmethod
    def headline(self) -> str:
        """The answer, in a sentence or two."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """What follows the headline: the picture, then the tables, then the notes."""

    @abstractmethod
    def frames(self) -> dict[str, pl.DataFrame]:
        """The view's frames by name, the main one first."""

    def options(self) -> dict[str, list[str]]:
        """The keywords of `using` that the explorer offers, each with its choices."""
        return {}

    def rows(self, point: Point) -> pl.DataFrame:
        """The rows behind a clicked mark."""
        return pl.DataFrame()

    def detail(self, point: Point) -> list[Block]:
        """What to show under the chart for a clicked mark."""
        return []

    def chart(self) -> Any:
        """The view's first picture, as an altair chart; with nothing to draw, its headline."""
        from . import charts

        notebook.draw_offline()
        drawn = (block.build() for block in self.blocks() if isinstance(block, Chart))
        return next(drawn, None) or charts.caption(self.headline)

    def explore(self) -> "Panel":
        """A widget in which a click on the chart shows the rows behind it."""
        from .panel import Panel

        return Panel(self)

    def to_text(self, width: int = 100) -> str:
        """The view for a terminal."""
        return text.render([Text(self.headline), *self.blocks()], width)

    def to_markdown(self) -> str:
        """The view for a pull request's comment or a job summary."""
        return markdown.render(self.title, self.headline, self.blocks())

    def to_json(self) -> str:
        """The headline and every frame."""
        frames = {name: json.loads(frame.write_json()) for name, frame in self.frames().items()}
        document = json.dumps({"headline": self.headline, **frames}, indent=1)
        return document.replace("##", r"#\u0023")  # the same JSON, but no workflow command

    def to_csv(self, frame: str | None = None) -> str:
        """The main frame, or the one named, for a spreadsheet."""
        frames = self.frames()
        if frame is not None and frame not in frames:
            raise CiwheelsError(f"There is no frame {frame!r}. Use {words.listing(frames, 20)}.")
        return text.inert(cells.csv(frames[frame or next(iter(frames))]))

    def __str__(self) -> str:
        return text.for_stdout(self.to_text())

    def __repr__(self) -> str:
        return text.for_stdout(text.inert(f"<{type(self).__name__}: {self.headline}>"))

    def _ipython_display_(self) -> None:
        notebook.show(self.headline, self.blocks())


Views = Mapping[str, Callable[[Tables], View]]  # how to make each view, by its tab's name
