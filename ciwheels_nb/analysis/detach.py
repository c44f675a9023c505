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
    runs = grids(releases.tables, releases.releases.clear(), None)
    files = sizes.files(tables, tables.wheels)
    with_answers = tables.having(
        tolls=tolls(tables),
        releases=shown_rows(releases.releases, selection),
        served=shown_rows(releases.served, selection),
        moves=shown_rows(releases.moves, selection),
        holes=shown_rows(cells.all_holes(releases, runs), selection),
        growth=among(releases.growth, "filename", tables.wheels),
        usage=headroom.usage(releases),
        outliers=among(sizes.outliers(releases), "name", files),
    )
    return replace(with_answers, whole=None, selection={})
