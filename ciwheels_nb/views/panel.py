"""One view as a widget: a click on a chart shows what lies behind the mark."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import altair as alt
import ipywidgets as widgets
import polars as pl
import traitlets

from ..domain.errors import CiwheelsError
from .blocks import Chart, Note
from .charts import draw
from .render import html, notebook

WRAP = {"flex_flow": "row wrap"}
_CSV_ROWS = 5000
_ONLINE = "These charts load their script from the internet, as vl-convert-python is not installed."


@contextmanager
def errors_in(box: widgets.HTML, busy: str = "") -> Iterator[None]:
    """An exception in a widget's callback goes to a log that nobody sees, so show it."""
    box.value = f"<i>{busy}</i>" if busy else ""
    try:
        yield
    except Exception as error:
        message = str(error) if isinstance(error, CiwheelsError) else f"Unexpected {error!r}"
        style = "border-left: 3px solid #d55e00; padding-left: .6em; line-height: 1.45"
        box.value = f'<p role="alert" style="{style}">{html.escape(message)}</p>'
    else:
        box.value = ""


def dropdown(name: str, options: list[Any], **settings: Any) -> widgets.Dropdown:
    return widgets.Dropdown(
        description=name.replace("_", " "),
        options=options,
        layout={"width": "auto", "max_width": "100%", "margin": "2px 12px 2px 2px"},
        style={"description_width": "auto"},
        **settings,
    )


class Panel(widgets.VBox):  # type: ignore[misc]
    """`point` holds the clicked mark's fields, and can be set; `rows` is the frame behind it."""

    point = traitlets.Dict()

    def __init__(self, view: Any) -> None:
        super().__init__()
        self._charts: list[alt.JupyterChart] = []  # kept, since each carries a megabyte of script
        self._body: list[widgets.Widget] = []
        self._answer, self._status, self._detail = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._options = widgets.HBox(layout=WRAP)
        self._drawn: list[alt.JupyterChart] = []
        self._chosen: dict[str, str] = {}
        self.show(view)

    @property
    def rows(self) -> pl.DataFrame:
        rows: pl.DataFrame = (
            self.view.rows(self.point)
            if self.point
            else getattr(self.view, self.view.frame_names[0])
        )
        return rows

    def show(self, view: Any) -> None:
        """Options that were chosen before stay, so that a filter does not undo them."""
        choosers = []
        for name, choices in view.options().items():
            if len(choices) > 1:
                options = [
                    ("auto", ""),
                    *((choice.replace("_", " "), choice) for choice in choices),
                ]
                value = self._chosen[name] if self._chosen.get(name) in choices else ""
                choosers.append(dropdown(name, options, value=value))
                choosers[-1].observe(self._choose, "value")
        self._options.children, self._given = choosers, view
        self._draw()

    def _choose(self, change: Any) -> None:
        self._chosen[change.owner.description] = change.new
        with errors_in(self._status):
            self._draw()

    def _draw(self) -> None:
        chosen = {box.description: box.value for box in self._options.children if box.value}
        view = replace(self._given, **chosen) if chosen else self._given
        sections = list(notebook.sections(view.blocks()))
        self.view: Any = view
        self.point, self._status.value = {}, ""
        self._answer.value = html.fragment([], view.answer)
        for page in set(self._body) - set(self._charts):
            page.close()
        self._body, self._drawn = [], []
        for section in sections:
            if isinstance(section, Chart):
                self._drawn.append(self._chart(len(self._drawn), section))
                self._body.append(self._drawn[-1])
            else:
                self._body.append(widgets.HTML(html.fragment(section, csv_rows=_CSV_ROWS)))
        self._arrange(next(iter(self._drawn), None))

    def _arrange(self, clicked: Any) -> None:
        """The detail stands right under the chart that was clicked."""
        cut = self._body.index(clicked) + 1 if clicked else 0
        above, below = self._body[:cut], self._body[cut:]
        self.children = [self._answer, self._options, *above, self._status, self._detail, *below]

    def _chart(self, place: int, block: Chart) -> alt.JupyterChart:
        block = replace(block, marks=cache(block.marks))  # a click names a row by its number
        if place == len(self._charts):
            try:
                alt.JupyterChart.enable_offline()
            except ImportError:
                self._answer.value += html.fragment([Note(_ONLINE)]) * (place == 0)
            widget = alt.JupyterChart(
                draw(block), embed_options={"actions": False, "renderer": "svg"}
            )
            widget.layout.overflow = "auto"
            self._charts.append(widget)
        else:
            self._charts[place].chart = draw(block)
        widget = self._charts[place]
        # A new chart brings new selections, which have no observers.
        if widget.selections.has_trait("pick"):
            widget.selections.observe(partial(self._clicked, widget, block), "pick")
        return widget

    def _clicked(self, widget: alt.JupyterChart, block: Chart, change: Any) -> None:
        self._arrange(widget)
        rows = [block.marks().row(pick["row"], named=True) for pick in change.new.value]
        self.point = {key: row[key] for row in rows for key in block.keys}

    @traitlets.observe("point")
    def _explain(self, _: Any) -> None:
        self._detail.value = ""
        with errors_in(self._status, "Looking…"):
            if self.point:
                detail = html.fragment(self.view.detail(self.point), csv_rows=_CSV_ROWS)
                style = "border: 1px solid #8886; padding: 0 .8em"
                self._detail.value = detail and f'<div style="{style}">{detail}</div>'

    def __repr__(self) -> str:
        """nbval compares this, so it changes whenever what is shown does."""
        shown = [part.spec if part in self._drawn else part.value for part in self._body]
        digest = hashlib.sha256(json.dumps(shown, sort_keys=True, default=str).encode()).hexdigest()
        return f"<{self.view.title} ({digest[:8]}): {self.view.headline}>"

    def pictured(self, widget: dict[str, Any]) -> notebook.Bundle:
        """A widget's output, with what a saved notebook shows in its place."""
        data, metadata = notebook.picture(self._drawn[0].spec) if self._drawn else ({}, {})
        return {**widget, **data, "text/plain": repr(self)}, metadata

    def _repr_mimebundle_(self, **options: Any) -> notebook.Bundle:
        return self.pictured(super()._repr_mimebundle_(**options))
