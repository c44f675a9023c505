"""The explorer's state, without a browser."""

import ipywidgets as widgets
import pytest
from runs import NO_TOKEN, RED, page

import ciwheels_nb as cw


def find(widget, kind, **traits):
    if isinstance(widget, kind) and all(getattr(widget, k) == v for k, v in traits.items()):
        yield widget
    for child in getattr(widget, "children", ()):
        yield from find(child, kind, **traits)


def shown(widget):
    return " ".join(box.value for box in find(widget, widgets.HTML))


def paste(explorer, text):
    next(find(explorer, widgets.Textarea)).value = text
    next(find(explorer, widgets.Button, description="Load")).click()


def test_choosers_and_the_selection_trait_follow_each_other():
    explorer, seen = cw.load(RED).explore(), []
    explorer.observe(lambda change: seen.append(change.new), "selection")
    chooser = next(find(explorer, widgets.Dropdown, description="os"))
    chooser.value = "linux"
    assert seen == [{"os": "linux"}]
    assert explorer.rows["state"].to_list() == ["cancelled"] * 2
    explorer.selection = {"os": "macos", "python": "3.13"}
    assert chooser.value == "macos"
    assert explorer.rows["job"].to_list() == ["wheels (macos-15, cp313)"]


def test_a_point_shows_a_causes_jobs_and_evidence():
    explorer = cw.load(RED).explore()
    explorer.point = {"cause_key": explorer.view.causes["cause_key"][0]}
    assert explorer.rows["role"].to_list() == ["broke", "broke", "fail-fast", "fail-fast"]
    assert "wheels (ubuntu-24.04, cp313)" in shown(explorer)
    explorer.tab = "Coverage"
    assert explorer.point == {}


def test_a_paste_replaces_or_joins_what_is_loaded():
    explorer = cw.example("logs").explore()
    paste(explorer, RED)
    assert explorer.rows.height == 4
    next(find(explorer, widgets.Checkbox)).value = True
    paste(explorer, RED.replace("#7", "#8"))
    assert explorer.rows.height == 8


def test_errors_show_in_the_widget_and_lose_nothing():
    explorer = cw.load(RED).explore()
    paste(explorer, "is <b>not\na source")
    assert "&lt;b&gt;not" in shown(explorer)
    assert explorer.rows.height == 4
    explorer.selection = {"run": "nope"}
    assert "No run matches" in shown(explorer)


@pytest.mark.parametrize("name", ["runs", "logs", "history"])
def test_every_tab_draws_for_every_subject(name):
    explorer = cw.example(name).explore()
    chooser = next(find(explorer, widgets.Dropdown, description="show"))
    for _, subject in chooser.options[: 9 if name == "runs" else 2]:
        chooser.value = subject
        for tab in ("Coverage", "Sizes", "History", "Failures"):
            explorer.tab = tab
            assert 'role="alert"' not in shown(explorer), (subject, tab)


def test_the_repr_changes_with_what_is_shown():
    one, other = (cw.load(text).sizes().explore() for text in (RED, RED.replace("sdist", "source")))
    assert repr(one) == repr(cw.load(RED).sizes().explore()) != repr(other)


@pytest.mark.parametrize("name", ["wheels\x1b[2J\uffff", "constructor"])
def test_a_name_cannot_break_the_picture_or_end_the_kernel(name):
    view = cw.load(page((name, NO_TOKEN), artifacts=[(name, "1 MB"), ("sdist", "2 MB")])).sizes()
    assert view.explore()._repr_mimebundle_()[0]["image/png"].startswith("iVBOR")


def test_a_filter_keeps_the_chosen_axes():
    explorer = cw.example().select(run="llama").explore()
    explorer.tab = "Coverage"
    next(find(explorer, widgets.Dropdown, description="x")).value = "variant"
    explorer.selection = {"os": "linux"}
    wanted = cw.example().select(run="llama", os="linux").coverage(x="variant")
    assert explorer.view.chart().to_dict() == wanted.chart().to_dict()


def test_filters_that_match_nothing_say_so_and_hide_the_last_answer():
    explorer = cw.load(RED).explore()
    explorer.selection = {"os": "linux", "state": "failed"}
    assert "Nothing matches these filters" in shown(explorer)
    assert (explorer.rows.height, explorer.children[-1].layout.display) == (0, "none")
    explorer.selection = {"os": "linux"}
    assert "Nothing matches" not in shown(explorer)
    assert (explorer.rows.height, explorer.children[-1].layout.display) == (2, None)


def test_an_unknown_tab_is_refused():
    explorer = cw.load(RED).explore()
    with pytest.raises(Exception, match="There are Failures, Coverage"):
        explorer.tab = "Costs"
    assert explorer.tab == "Failures"


def test_wheels_open_on_their_coverage_with_a_button_that_looks_inside(demo_wheels):
    explorer = cw.load(demo_wheels).explore()
    assert explorer.tab == "Coverage"
    [button] = [b for b in find(explorer, widgets.Button) if "GPUs" in b.description]
    assert button.description.startswith("Find the GPUs of 1 wheel (90.")
    button.click()
    assert "demo/table.bin" in explorer._tables.members["path"]
    assert explorer._tables.inspected.height == 1
    assert button.layout.display == "none"
