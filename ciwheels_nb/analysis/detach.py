"""A selection that no longer needs the rows that it left out, as a snapshot must not."""

from dataclasses import replace

from ..domain.tables import Tables
from . import cells, headroom, sizes
from .failures.summary import tolls
from .grids import grids
from .releases import Releases
from .select import among, shown_rows


def detached(tables: Tables) -> Tables:
    """The selected rows, with the answers that were worked out on all of them."""
    releases, selection = Releases(tables), tables.selection
    runs = grids(tables, releases.releases.clear(), None)
    files = sizes.files(tables, tables.wheels)
    answers = {
        "tolls": tolls(tables),
        "releases": shown_rows(releases.releases, selection),
        "served": shown_rows(releases.served, selection),
        "moves": shown_rows(releases.moves, selection),
        "holes": shown_rows(cells.all_holes(releases, runs), selection),
        "growth": among(releases.growth, "filename", tables.wheels),
        "usage": headroom.usage(releases),
        "outliers": among(sizes.outliers(releases), "name", files),
    }
    kept = {name: rows.filter(tables.is_selected(*rows.columns)) for name, rows in answers.items()}
    return replace(tables.having(**kept), whole=None, selection={})
