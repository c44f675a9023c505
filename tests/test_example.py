"""The five real pages, through the ordinary loaders."""

import pytest

import ciwheels_nb as cw


def test_the_wording_of_what_broke(golden):
    example = cw.example()
    runs = ("llama", "s3-connector", "deepmd", "pytorch/data", "96059")
    golden(
        "failures",
        example.failures(),
        *(example.select(run=run).failures() for run in runs),
        example.select(run="llama", os="linux").failures(),
        cw.example("logs").failures(),
    )


def test_the_git_errors_at_the_top_of_the_page_are_a_decoy():
    view = cw.example().select(run="llama").failures()
    assert view.causes.select("category", "cancelled", "rerun").rows() == [("unknown", 131, None)]
    assert (
        view.survived["job"].str.ends_with("windows-latest 3.10 12.0.1 AVX").to_list() == [True] * 2
    )


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"run": "nope"}, "No run matches 'nope'. Loaded: awslabs"),
        ({"project": "nope"}, "No project matches"),
        ({"version": "99"}, "No version matches"),
        ({"pyhton": "3.9"}, "Cannot select by 'pyhton'"),
    ],
)
def test_a_selection_that_matches_nothing_says_what_is_loaded(choice, words):
    with pytest.raises(cw.CiwheelsError, match=words):
        cw.example().select(**choice)


def test_a_project_is_its_runs_and_its_wheels():
    chosen = cw.example().select(project="DeePMD_kit")
    assert chosen.runs["repo"].to_list() == ["deepmodeling/deepmd-kit"]
    assert chosen.wheels["project"].unique().to_list() == ["deepmd-kit"]


def test_headroom_counts_the_files_that_a_selection_leaves_out():
    project = cw.example().select(project="deepmd-kit")
    assert project.select(os="windows").sizes().headroom.equals(project.sizes().headroom)


@pytest.mark.parametrize(("version", "words"), [(None, "Choose among"), ("3.1.3", "with_contents")])
def test_inspecting_needs_one_wheel_that_was_looked_inside(version, words):
    with pytest.raises(cw.CiwheelsError, match=words):
        cw.example().inspect(project="deepmd-kit", version=version)


def test_the_example_does_not_say_where_it_is_installed():
    assert cw.example().wheels["location"].drop_nulls().str.starts_with("example/").all()
