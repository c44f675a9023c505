"""One view as a widget: a click on a chart shows what lies behind the mark."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import altair as alt
import ipywidgets as widgets
import polars as pl
import traitlets

from ..domain.errors import CiwheelsError
from .blocks import Block, Chart, Note
from .render import html, notebook
from .view import View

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

    def __init__(self, view: View) -> None:
        super().__init__()
        self._charts: list[alt.JupyterChart] = []  # kept, since each carries a megabyte of script
        self._pages: list[widgets.HTML] = []
        self._answer, self._status, self._detail = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._choosers: dict[str, widgets.Dropdown] = {}
        self._chosen: dict[str, str] = {}
        self._options = widgets.HBox(layout=WRAP)
        self._under = widgets.VBox([self._status, self._detail])
        self.show(view)

    @property
    def rows(self) -> pl.DataFrame:
        return self.view.rows(self.point) if self.point else next(iter(self.view.frames().values()))

    def show(self, view: View) -> None:
        """Options that were chosen before stay, so that a filter does not undo them."""
        for old in self._choosers.values():
            old.close()
        self._choosers = {}
        for name, choices in view.options().items():
            if len(choices) > 1:
                options = [("auto", ""), *((c.replace("_", " "), c) for c in choices)]
                value = self._chosen[name] if self._chosen.get(name) in choices else ""
                self._choosers[name] = dropdown(name, options, value=value)
                self._choosers[name].observe(self._choose, "value")
        self._options.children = list(self._choosers.values())
        self._given = view
        self._draw()

    def _choose(self, _: Any) -> None:
        with errors_in(self._status):
            self._draw()

    def _draw(self) -> None:
        chosen = {name: box.value for name, box in self._choosers.items() if box.value}
        view = self._given.using(**chosen) if chosen else self._given
        sections = list(notebook.sections(view.blocks()))
        self.view, self._chosen, self.point, self._status.value = view, chosen, {}, ""
        self._answer.value = html.fragment([], view.headline)
        self._drawn: list[alt.JupyterChart] = []
        self._body: list[widgets.Widget] = []
        for section in sections:
            if isinstance(section, Chart):
                self._drawn.append(self._chart(len(self._drawn), section.build()))
                self._body.append(self._drawn[-1])
            else:
                self._body.append(self._page(len(self._body) - len(self._drawn), section))
        self._arrange(self._drawn[0] if self._drawn else None)

    def _arrange(self, clicked: Any) -> None:
        """The detail stands right under the chart that was clicked."""
        cut = self._body.index(clicked) + 1 if clicked else 0
        self.children = [
            self._answer,
            self._options,
            *self._body[:cut],
            self._under,
            *self._body[cut:],
        ]

    def _page(self, i: int, blocks: list[Block]) -> widgets.HTML:
        if i == len(self._pages):
            self._pages.append(widgets.HTML())
        self._pages[i].value = html.fragment(blocks, csv_rows=_CSV_ROWS)
        return self._pages[i]

    def _chart(self, i: int, chart: Any) -> alt.JupyterChart:
        try:
            alt.JupyterChart.enable_offline()
        except ImportError:
            if i == 0:
                self._answer.value += html.fragment([Note(_ONLINE)])
        if i == len(self._charts):
            widget = alt.JupyterChart(chart, embed_options={"actions": False, "renderer": "svg"})
            widget.layout.overflow = "auto"
            self._charts.append(widget)
        else:
            self._charts[i].chart = chart
        widget = self._charts[i]

        def clicked(change: Any) -> None:
            self._arrange(widget)
            self.point = next(iter(change.new.value), {})

        # A new chart brings new selections, which have no observers.
        if widget.selections.has_trait("pick"):
            widget.selections.observe(clicked, "pick")
        return widget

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
        shown = [w.spec if w in self._drawn else w.value for w in self._body]
        digest = hashlib.sha256(json.dumps(shown, sort_keys=True, default=str).encode()).hexdigest()
        return f"<{self.view.title} ({digest[:8]}): {self.view.headline}>"

    def pictured(self, widget: dict[str, Any]) -> notebook.Bundle:
        """A widget's output, with what a saved notebook shows in its place."""
        data, metadata = notebook.picture(self._drawn[0].spec) if self._drawn else ({}, {})
        return {**widget, **data, "text/plain": repr(self)}, metadata

    def _repr_mimebundle_(self, **options: Any) -> notebook.Bundle:
        return self.pictured(super()._repr_mimebundle_(**options))
