"""How a wheel's contents disagree with its name, in words."""

import re
from collections.abc import Iterator

from ..analysis.contents import audit
from ..domain import systems, words
from ..domain.labels import value_label
from ..domain.tables import Tables

# Of two words such as [is|are], the first goes with one path and the second with several.
CLAUSES = {
    "folders": "it has {found} `.dist-info` folders, not one",
    "folder": "{paths} is named for another project or version",
    "lacking": "{paths} [is|are] missing",
    "release": "METADATA says {found}, not {claimed}",
    "tags": "the tags in WHEEL ({found}) are not those of the file's name",
    "requirement": "METADATA has {found}, which is no valid requirement",
    "repeated": "{paths} [is|are] in the zip more than once",
    "unrecorded": "{paths} [is|are] not listed in RECORD",
    "absent": "{paths} [is|are] listed in RECORD, but missing",
    "altered": "{paths} [does|do] not have the hash that RECORD states",
    "any": "{paths} [is|are] for {found} alone, but the tag says any platform",
    "os": "{paths} [is|are] for {found}, not {claimed}",
    "arch": "{paths} [is|are] for {found}, not {claimed}",
    "libc": "{paths} [is|are] for {found}, not {claimed}",
    "python": "{paths} [is|are] for {found}, but the tag says {claimed}",
    "half": "{paths} [has|have] no half for {claimed}",
    "initialiser": "{paths} [exports|export] {found}, so Python cannot import it by its name",
    "suffix": "{paths} [has|have] a suffix for {found}, which Python on {claimed} ignores",
    "floor": "{paths} [needs|need] {found}, but the tag says {claimed}",
    "symbols": "{paths} [needs|need] {symbols}, as with {found}, but the tag says {claimed}",
    "library": "{paths} [needs|need] {found}, which the wheel does not hold",
    "abi3": "{paths} [uses|use] {found}, outside the stable ABI of Python {claimed}",
}
_OF_BINARIES = ("os", "arch", "libc", "floor", "symbols", "library")
_SUFFIX = re.compile(r"\.(cpython-|cp\d|abi3|pypy|graalpy)[^/.]*(?=\.(so|pyd)$)")


def faults(tables: Tables) -> Iterator[tuple[str, str, bool]]:
    """Each verified wheel's file name, with a clause for each kind of fault that it has.

    A clause names neither the wheel nor its Python's suffix, so that wheels can share one. The
    flag says that the fault lies in a binary, which a project may call optional.
    """
    for filename, fault in audit.faults(tables):
        yield filename, _clause(fault), fault.code in _OF_BINARIES


def _clause(fault: audit.Fault) -> str:
    code, paths, found, claimed, symbols = fault
    if code in ("os", "any"):
        found, claimed = [value_label("os", found[0])], value_label("os", claimed)
    first, *more = [_SUFFIX.sub("", words.shorten(path, 200)) for path in paths] or [""]
    clause = re.sub(r"\[(\w+)\|(\w+)\]", r"\2" if more else r"\1", CLAUSES[code]).format(
        paths=f"`{first}` and {len(more):,} more" if more else f"`{first}`",
        found=words.listing((words.shorten(value, 200) for value in found), 3),
        claimed=claimed,
        symbols=symbols,
    )
    hurt = systems.left_out(claimed, found[0]) if code in ("floor", "symbols") else ""
    return f"{clause}; with the right tag, {hurt}" if hurt else clause
