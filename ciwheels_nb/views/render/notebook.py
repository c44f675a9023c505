"""Showing blocks in a notebook, with charts that draw offline and leave a picture behind."""

import base64
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ..blocks import Block, Chart
from . import html, text

# JupyterLab draws this type by itself. Altair's own renderers need a CDN or a newer Vega-Lite.
_VEGA_LITE = "application/vnd.vegalite.v5+json"
_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"
_SCALE = 1.5  # so that pictures are sharp on dense screens

Bundle = tuple[dict[str, Any], dict[str, Any]]  # data and metadata, by MIME type


def sections(blocks: Iterable[Block]) -> Iterator[Chart | list[Block]]:
    """Each chart alone, and each stretch of blocks between charts together."""
    for charted, group in groupby(blocks, lambda block: isinstance(block, Chart)):
        if charted:
            yield from (block for block in group if isinstance(block, Chart))
        else:
            yield list(group)


def show(headline: list[str], blocks: Iterable[Block]) -> None:
    from IPython.display import publish_display_data

    from ..charts import draw

    publish_display_data(
        {"text/html": html.fragment([], headline), "text/plain": text.printable(" ".join(headline))}
    )
    for section in sections(blocks):
        if isinstance(section, Chart):
            publish_display_data(*_bundle(draw(section).to_dict(), section.title))
        elif markup := html.fragment(section):
            publish_display_data({"text/html": markup, "text/plain": text.render(section)})


def picture(spec: dict[str, Any]) -> Bundle:
    """The chart as a PNG, for a saved notebook. Empty where vl-convert is not installed."""
    try:
        import vl_convert
    except ImportError:
        return {}, {}
    png = vl_convert.vegalite_to_png(_printable(spec), scale=_SCALE, allowed_base_urls=[])
    width = int.from_bytes(png[16:20]) / _SCALE  # from the PNG's header
    return {"image/png": base64.b64encode(png).decode()}, {"image/png": {"width": round(width)}}


def _printable(node: Any) -> Any:
    """vl-convert aborts the whole process on a label that holds a control character."""
    if isinstance(node, dict):
        return {key: _printable(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_printable(value) for value in node]
    return text.printable(node) if isinstance(node, str) else node


def _bundle(spec: dict[str, Any], description: str = "A chart", **_: Any) -> Bundle:
    data, metadata = picture(spec)
    return {**data, _VEGA_LITE: {**spec, "$schema": _SCHEMA}, "text/plain": description}, metadata


def draw_offline() -> None:
    """Make bare altair charts display as ours do, unless the user has chosen a renderer."""
    import altair as alt

    if alt.renderers.active == "default":
        alt.renderers.register("ciwheels", _bundle)
        alt.renderers.enable("ciwheels")
