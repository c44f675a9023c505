"""A token reaches its own API and nothing else."""

import os
import traceback
import zlib

import pytest
from standin import TOKEN, Answer, GitHub, error
from standin_bodies import NO_HEADER, REPO, red

import ciwheels_nb as cw
from ciwheels_nb.loaders.github import fetch
from ciwheels_nb.loaders.github.address import parse
from ciwheels_nb.loaders.github.settings import server_for

COM, GHES = "https://api.github.com", "https://git.example.org/api/v3"
ACME = "https://api.acme.ghe.com"
ACTIONS = {"GITHUB_SERVER_URL": "https://git.example.org", "GITHUB_API_URL": GHES}
ENTERPRISE = {"GH_HOST": "git.example.org", "GH_ENTERPRISE_TOKEN": "enterprise"}


def chosen(monkeypatch, host, settings):
    """Only reads the settings: nothing is sent to these hosts."""
    for name, value in ({"GITHUB_API_URL": "", "GH_TOKEN": ""} | settings).items():
        monkeypatch.setenv(name, value)
    return server_for(parse(f"https://{host}/{REPO}/pull/1"))


@pytest.mark.parametrize(
    ("host", "settings", "api", "token"),
    [
        ("github.com", {}, COM, "gh"),
        ("WWW.GitHub.com:443", {"GITHUB_TOKEN": "other"}, COM, "gh"),
        ("github.com", {"GH_TOKEN": " ", "GITHUB_TOKEN": "other\n"}, COM, "other"),
        ("github.com", {"GITHUB_API_URL": COM + "/"}, COM, "gh"),
        ("github.com", ENTERPRISE, COM, "gh"),
        ("github.com", ACTIONS, COM, ""),
        ("github.com", {"GITHUB_API_URL": GHES}, COM, ""),
        ("github.com", {"GITHUB_API_URL": "http://127.0.0.1:9"}, "http://127.0.0.1:9", "gh"),
        ("github.com", {"GITHUB_API_URL": "http://example.org"}, "http://example.org", ""),
        ("git.example.org", {}, GHES, ""),
        ("git.example.org", {"GH_ENTERPRISE_TOKEN": "enterprise"}, GHES, ""),
        ("git.example.org", {"GH_HOST": "git.example.org"}, GHES, ""),
        ("git.example.org", ENTERPRISE, GHES, "enterprise"),
        ("git.example.org", ENTERPRISE | {"GITHUB_API_URL": COM}, GHES, "enterprise"),
        ("git.example.org", ACTIONS, GHES, "gh"),
        ("git.example.org", {"GITHUB_API_URL": GHES}, GHES, "gh"),
        ("other.example.org", ACTIONS | ENTERPRISE, "https://other.example.org/api/v3", ""),
        ("github.com.example.org", {}, "https://github.com.example.org/api/v3", ""),
        ("github.com@git.example.org", {}, GHES, ""),
        ("acme.ghe.com", {}, ACME, "gh"),
        ("acme.ghe.com", ENTERPRISE | {"GH_HOST": "acme.ghe.com"}, ACME, "gh"),
        (
            "acme.ghe.com",
            ENTERPRISE | {"GH_HOST": "acme.ghe.com", "GH_TOKEN": ""},
            ACME,
            "enterprise",
        ),
        ("acme.ghe.com", ENTERPRISE | {"GH_TOKEN": ""}, ACME, ""),
        ("acme.ghe.com", ACTIONS, ACME, ""),
        ("acme.ghe.com.example.org", {}, "https://acme.ghe.com.example.org/api/v3", ""),
        ("acmeghe.com", {}, "https://acmeghe.com/api/v3", ""),
        # requests ends a host's name at a backslash.
        (r"example.org\.ghe.com", {}, r"https://example.org\.ghe.com/api/v3", ""),
        (
            "acme.ghe.com",
            {"GITHUB_API_URL": "https://api.acme.ghe.com"},
            "https://api.acme.ghe.com",
            "gh",
        ),
    ],
)
@pytest.mark.usefixtures("github")
def test_which_api_and_token_a_host_gets(monkeypatch, host, settings, api, token):
    server = chosen(monkeypatch, host, {"GH_TOKEN": "gh"} | settings)
    assert (server.api, server.token.secret) == (api, token)


@pytest.mark.parametrize(
    ("setting", "graphql"),
    [
        ("", "https://git.example.org/api/graphql"),
        ("https://git.example.org/graph", "https://git.example.org/graph"),
        ("https://other.example.org/graphql", "https://git.example.org/api/graphql"),
        ("http://git.example.org/api/graphql", "https://git.example.org/api/graphql"),
    ],
)
@pytest.mark.usefixtures("github")
def test_graphql_stays_on_the_apis_own_host(monkeypatch, setting, graphql):
    settings = ACTIONS | {"GITHUB_GRAPHQL_URL": setting}
    assert chosen(monkeypatch, "git.example.org", settings).graphql == graphql


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for gh is a shell script")
@pytest.mark.parametrize(
    ("host", "settings", "token"),
    [
        ("github.com", {}, "login-github.com"),
        ("github.com", ACTIONS | {"GH_TOKEN": "for-another-host"}, "login-github.com"),
        ("git.example.org", {"GH_HOST": "git.example.org"}, "login-git.example.org"),
        ("acme.ghe.com", {}, "login-acme.ghe.com"),
        ("other.example.org", ENTERPRISE, ""),
        ("github.com", {"GITHUB_API_URL": "http://127.0.0.1:9"}, ""),
    ],
)
@pytest.mark.usefixtures("github")
def test_the_login_of_gh_is_used_for_its_own_host(monkeypatch, tmp_path, host, settings, token):
    gh = tmp_path / "bin" / "gh"
    gh.parent.mkdir()
    gh.write_text('#!/bin/sh\necho "${GH_TOKEN:-login-$4}"\n')  # as gh does, it prefers GH_TOKEN
    gh.chmod(0o700)
    assert chosen(monkeypatch, host, settings).token.secret == token


def test_an_enterprise_host_gets_a_token_only_once_it_is_named(github, monkeypatch):
    with GitHub(prefix="/api/v3") as enterprise:
        url = enterprise.run([red("a")]).url.replace("https://github.com", enterprise.origin)
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
        assert "set GH_HOST=127.0.0.1:" in " ".join(fetch(url).notes["note"])
        assert {request.authorization for request in enterprise.requests} == {None}
        monkeypatch.setenv("GH_HOST", enterprise.origin.removeprefix("http://"))
        monkeypatch.setenv("GITHUB_API_URL", enterprise.api)
        assert fetch(url).findings["text"][0] == NO_HEADER
    assert not github.requests


def test_no_credentials_follow_a_redirect_or_a_link_elsewhere(github, monkeypatch, tmp_path):
    netrc = tmp_path / "netrc"
    netrc.write_text("default login someone password from-netrc")
    monkeypatch.setenv("NETRC", str(netrc))
    run = github.run([red("a")])
    with GitHub() as other:
        away = f"{other.api}/repos/{REPO}/elsewhere"
        page = {"total_count": 1, "artifacts": []}
        github.fail("/artifacts", Answer(body=page, headers={"Link": f'<{away}>; rel="next"'}))
        github.fail("/contents", Answer(301, headers={"Location": away}))
        github.fail("graphql", Answer(307, headers={"Location": away}))
        fetch(run.url)
    assert [r.authorization for r in other.requests + github.downloads] == [None] * 4
    assert {r.authorization for r in github.requests} == {f"Bearer {TOKEN}"}
    assert {r.method for r in github.requests if "graphql" not in r.path} == {"GET"}


def test_a_token_for_loopback_does_not_go_through_a_proxy(github, monkeypatch):
    with GitHub() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.origin)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert fetch(github.run([red("a")]).url).jobs.height == 1
    assert not proxy.requests


def test_a_token_that_is_quoted_back_reaches_no_table_and_no_file(github, tmp_path):
    job = red("a", f"error: cannot use {TOKEN}")
    job.annotations.append(("failure", f"bad credential {TOKEN}"))
    run = github.run([job])
    github.fail("/artifacts", error(403, f"{TOKEN} may not"))
    tables = fetch(run.url.replace("https://", f"https://me:{TOKEN}@"))
    assert tables.findings["text"][0] == "error: cannot use ***"
    entries = [zlib.decompress(path.read_bytes()) for path in (tmp_path / "cache").glob("*/*")]
    kept = repr([entries, [frame.rows() for _, frame in tables.items()]])
    assert ("cannot use" in repr(entries), TOKEN in kept, "signed-secret" in kept) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize("graphql", [True, False])
def test_what_a_build_leaked_is_masked_before_it_is_cached(github, tmp_path, graphql):
    job = red("a", "error: cannot reach https://ci:hunter2@example.org/simple")
    job.annotations.append(("failure", "cannot upload with password=hunter2"))
    if not graphql:
        github.fail("graphql", error(404, "Not Found"))
    fetch(github.run([job]).url)
    kept = b"".join(zlib.decompress(path.read_bytes()) for path in (tmp_path / "cache").glob("*/*"))
    assert (b"***@" in kept, b"password=***" in kept, b"hunter2" in kept) == (True, True, False)


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\nand more", f"{TOKEN}é"])
@pytest.mark.parametrize("answer", [Answer(drop="before"), error(403, f"{TOKEN} may not")])
def test_a_traceback_does_not_show_the_token_even_with_its_variables(
    github, monkeypatch, token, answer
):
    monkeypatch.setenv("GH_TOKEN", token)
    url = github.run([red("a")]).url
    github.fail("runs", answer)
    with pytest.raises(cw.CiwheelsError) as caught:
        fetch(url)
    inside = caught.value.__traceback__.tb_next
    shown = traceback.TracebackException(
        type(caught.value), caught.value, inside, capture_locals=True
    )
    assert TOKEN not in "".join(shown.format())


def test_what_is_private_is_not_served_from_the_cache_to_another_token(github, monkeypatch):
    github.private = True
    run = github.run([red("a")])
    assert fetch(run.url).findings.height
    github.tokens.add("a-lesser-token")
    monkeypatch.setenv("GH_TOKEN", "a-lesser-token")
    github.fail("/logs|graphql|/annotations", error(403, "Resource not accessible"))
    tables = fetch(run.url)
    assert (tables.findings.height, tables.annotations.height, tables.runs["private"][0]) == (
        0,
        0,
        True,
    )
    monkeypatch.setenv("GH_TOKEN", "")
    with pytest.raises(cw.CiwheelsError, match="private"):
        fetch(run.url)


def test_what_is_public_outlives_a_change_of_token(github, monkeypatch):
    run = github.run([red("a")])
    github.files[run.sha, ".github/workflows/wheels.yml"] = "jobs: {a: {runs-on: macos-15}}"
    fetch(run.url)
    github.heal()
    github.tokens.add("the-next-jobs-token")
    monkeypatch.setenv("GH_TOKEN", "the-next-jobs-token")
    assert (fetch(run.url).findings["text"][0], len(github.requests)) == (NO_HEADER, 1)
