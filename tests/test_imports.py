"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import ciwheels_nb

PACKAGE = Path(ciwheels_nb.__file__).parent
MAY_IMPORT = {
    "domain": set(),
    "loaders": {"domain"},
    "analysis": {"domain"},
    "views": {"analysis", "domain"},
    "sample": {"loaders", "domain"},
}
ONLY_IN = {
    "loaders": {"requests", "urllib3", "socket", "subprocess", "zipfile", "tempfile"},
    "views": {"altair", "ipywidgets", "vl_convert", "IPython"},
}


def imports(layer, files="**/*.py"):
    for path in (PACKAGE / layer).glob(files):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ([*module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_the_layers_below_it(layer):
    ours = {parts[1] for parts in imports(layer) if parts[0] == "ciwheels_nb"}
    assert ours - {layer} == MAY_IMPORT[layer]


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_input_and_display_stay_in_their_layers(layer):
    foreign = set().union(*(names for owner, names in ONLY_IN.items() if owner != layer))
    assert not {parts[0] for parts in imports(layer)} & foreign


def test_no_files_import_each_other():
    names = {
        path: ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        )
        for path in PACKAGE.rglob("*.py")
    }
    known, graph = set(names.values()), {}
    for path, name in names.items():
        # `from .a import b` names either the module a.b, or something in a.
        named = (
            next((m for m in (".".join(parts), ".".join(parts[:-1])) if m in known), None)
            for parts in imports(path.parent, path.name)
        )
        graph[name] = set(named) - {None, name}
    assert len(list(TopologicalSorter(graph).static_order())) == len(known)
