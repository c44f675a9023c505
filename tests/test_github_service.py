"""Where the service, or the network before it, departs from GitHub's description of its API."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import requests
import standin_bodies as bodies
from standin import TOKEN, Answer, error, graphql_limit, red_release, web_page
from standin_bodies import NO_HEADER, PAGE, REPO, Artifact, Job, green, log, red

import ciwheels_nb as cw
from ciwheels_nb.cli import main
from ciwheels_nb.loaders import cache, http

FILE = ".github/workflows/wheels.yml"
HISTORY = f"{PAGE}/actions/workflows/wheels.yml"
ONE_JOB = "name: Wheels\non: push\njobs:\n  build:\n    runs-on: macos-15\n"
CANCELLED = "##[error]The operation was canceled."


@pytest.fixture
def shown(capsys):
    """What `ciwheels COMMAND URL` prints, on one line."""

    def run(url, command="failures"):
        main([command, url])
        return " ".join("".join(capsys.readouterr()).split())

    return run


def evidence(url):
    return cw.load(url).failures().causes["evidence"].to_list()


# Pages that are too large


@pytest.mark.parametrize(("largest", "suffix"), [(80, ""), (30, ""), (30, "/attempts/1")])
def test_a_run_whose_large_pages_get_a_502_loads_in_smaller_ones(github, largest, suffix):
    run = red_release(github)
    github.largest_page = largest
    builds = cw.load(run.url + suffix)
    assert (builds.jobs.height, builds.artifacts.height) == (192, 60)
    assert (builds.annotations.height, github.asked("/annotations")) == (323, [])
    assert builds.failures().causes.select("evidence", "cancelled").rows() == [(NO_HEADER, 131)]


def test_smaller_pages_go_on_from_where_the_large_ones_failed(github):
    runs = [github.run([]).id for _ in range(80)]
    github.fail("per_page=(75|37)&page=2", error(504, "Gateway Timeout"))
    github.fail("per_page=75$", error(502, "Server Error"))
    assert sorted(cw.load(HISTORY, runs=75).runs["run_id"]) == runs[5:]

    run = red_release(github)
    github.fail("/jobs.per_page=100&page=2", error(502, "Server Error"))
    assert cw.load(run.url).jobs["job"].to_list() == [job.name for job in run.jobs()]
    assert [r.query["page"] for r in github.asked(f"{run.id}.*/jobs")[-2:]] == ["3", "4"]


def test_a_history_of_large_runs_learns_the_size_once(github):
    for _ in range(20):
        github.run([green(f"build ({n})") for n in range(51)])
    github.largest_page = 30
    assert cw.load(HISTORY).jobs.height == 20 * 51
    assert len({r.path for r in github.asked("/jobs") if r.query["per_page"] == "100"}) <= 6


def test_a_list_that_fails_at_every_size_is_given_up(github, shown):
    run = github.run([red("build")])
    github.fail(r"/jobs\?", error(502, "Server Error"))
    assert "Jobs are missing: GitHub answered 502" in shown(run.url)
    assert {r.query["per_page"] for r in github.asked("/jobs")} == {"100", "50", "25"}


# What must not be cached


@pytest.mark.parametrize(
    ("where", "answer", "said"),
    [
        ("/log/", web_page(), "a web page came in its place"),
        ("/log/", Answer(body=web_page().body), "what came is no log"),
        ("/log/", Answer(body=b"error: blocked by policy\n"), "what came is no log"),
        ("/log/", Answer(body=b""), "what came is empty"),
        ("/log/", Answer(body=red("build").log[:300].encode()), "exit code 1"),
        ("/logs", error(404, "Not Found"), "it was deleted"),
    ],
)
def test_a_log_that_did_not_arrive_is_asked_for_again(github, shown, where, answer, said):
    run = github.run([red("build")])
    github.fail(where, answer)
    assert said in shown(run.url)
    github.heal()
    assert evidence(run.url) == [NO_HEADER]


def test_a_log_that_was_never_written_is_called_that(github, shown):
    job = Job("build", "failure", [bodies.EXIT], log="")
    run = github.run([job])
    assert "its runner has not uploaded it" in shown(run.url)
    job.log = "\ufeff" + red("build").log
    assert evidence(run.url) == [NO_HEADER]


@pytest.mark.parametrize(
    "answer", [web_page(), Answer(body=b"Blocked"), Answer(body=b""), error(404, "Not Found")]
)
def test_a_workflow_file_that_did_not_arrive_is_asked_for_again(github, answer):
    run = github.run([red("build")])
    github.files[run.sha, FILE] = ONE_JOB
    github.fail("/contents/", answer, times=1)
    assert [cw.load(run.url).declared.height for _ in range(2)] == [0, 1]


def test_a_proxys_json_is_not_kept_as_an_attempt(github, shown):
    url = github.run([red("build")], [green("build")]).url + "/attempts/1"
    github.fail(r"/attempts/1\?", Answer(body={"message": "Blocked"}), times=1)
    assert "did not answer as GitHub's API does" in shown(url)
    assert cw.load(url).runs["state"].to_list() == ["failed"]


def test_a_web_page_in_place_of_an_artifact_is_named(github):
    run = github.run([green("build")], artifacts=[Artifact("wheels")])
    github.fail("/artifact/", web_page())
    with pytest.raises(cw.CiwheelsError, match="a web page came in its place"):
        cw.load(f"{run.url}/artifacts/{run.artifacts[0].id}")


@pytest.mark.parametrize("older_is_found", [False, True])
def test_a_base_that_the_search_finds_late_is_used(github, shown, older_is_found):
    older, base = github.run([green("build")]), github.run([red("build")])
    head = github.run([red("build")], event="pull_request", branch="feature")
    github.pulls[7] = {"head": head.sha, "base": base.sha}
    github.unindexed = {base.id} if older_is_found else {base.id, older.id}
    assert ("search for runs can lag" in shown(f"{PAGE}/pull/7")) != older_is_found
    github.unindexed = set()
    verdicts = cw.load(f"{PAGE}/pull/7").history().verdicts
    assert verdicts.filter(run_id=head.id)["verdict"].to_list() == ["broken-on-base"]


def test_what_an_earlier_release_cached_is_not_served(github):
    run = github.run([red("build")])
    owner = hashlib.sha256(TOKEN.encode()).hexdigest()
    key = f"github 2 {github.api}/repos/{REPO}/ {{}} {{}}"
    cache.write(key.format(owner, f"log {run.jobs()[0].id} gone"), b"it was deleted")
    cache.write(key.format("", f"file {run.sha} {FILE}"), web_page().body)
    github.files[run.sha, FILE] = ONE_JOB
    assert (evidence(run.url), cw.load(run.url).declared.height) == ([NO_HEADER], 1)


# GraphQL's rate limit


def test_a_graphql_limit_with_status_200_is_waited_out(github):
    run = red_release(github)
    github.fail("graphql", graphql_limit(retry_after=1), times=1)
    start = time.monotonic()
    assert cw.load(run.url).annotations.height == 323
    assert time.monotonic() - start > 0.9
    assert not github.asked("/check-")


@pytest.mark.parametrize(
    "answer", [graphql_limit(retry_after=900), error(403, "Slow down", retry_after=900)]
)
def test_a_long_graphql_limit_is_not_followed_by_a_request_for_each_job(github, shown, answer):
    run = red_release(github)
    github.fail("graphql", answer)
    assert "Load it again in 15 minutes" in shown(run.url)
    assert not github.asked("/check-")
    github.heal()
    assert cw.load(run.url).annotations.height == 323


def test_a_graphql_limit_that_states_no_time_is_given_a_minute(github, shown, monkeypatch):
    monkeypatch.setattr("ciwheels_nb.loaders.github.pace.LONGEST_WAIT", 59)
    run = red_release(github)
    github.fail("graphql", graphql_limit())
    assert "Load it again in 1 minute" in shown(run.url)
    assert not github.asked("/check-")


# Tokens


def test_gh_token_opens_a_private_repository_on_ghe_com(github, monkeypatch):
    send = requests.Session.send

    def to_the_stand_in(session, request, **options):
        request.url = request.url.replace("https://api.acme.ghe.com", github.api)
        assert request.url.startswith("http://127.0.0.1:")
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", to_the_stand_in)
    monkeypatch.setenv("GITHUB_API_URL", "")
    github.private = True
    url = github.run([red("build")]).url.replace("github.com", "acme.ghe.com")
    assert evidence(url) == [NO_HEADER]


def test_a_fine_grained_token_is_not_told_to_get_the_checks_permission(github, shown):
    github.fine_grained = github.private = True
    run = red_release(github)
    assert "A fine-grained token cannot read annotations. Use a classic token" in shown(run.url)
    assert len(github.asked("/logs")) == 2  # the failed job's, and one of the 131 cancelled
    assert evidence(run.url) == [NO_HEADER]
    github.fail("runs", error(403, "Resource not accessible by personal access token"))
    assert "read access to this repository's actions, contents and pull" in shown(run.url)


@pytest.mark.parametrize(
    ("limit", "minutes", "conclusion", "line", "timed_out"),
    [
        ("20", 20.2, "cancelled", "", True),
        ("${{ matrix.minutes }}", 45.2, "cancelled", "", True),
        ("", 360.3, "cancelled", "", True),
        ("${{ vars.MINUTES }}", 12, "timed_out", "", True),
        ("", 12, "cancelled", "The job has exceeded the maximum execution time of 12m0s", True),
        ("20", 19, "cancelled", "", False),
        ("600", 361, "cancelled", "", False),
        ("${{ vars.MINUTES }}", 400, "cancelled", "", False),
    ],
)
def test_without_annotations_a_time_out_is_told_by_its_evidence(
    github, limit, minutes, conclusion, line, timed_out
):
    github.fine_grained = github.private = True
    text = log("Compiling", *([f"##[error]{line}"] if line else []), CANCELLED)
    slow = Job("build [a]", conclusion, log=text, seconds=int(minutes * 60))
    run = github.run([slow, Job("build [b]", "cancelled", log=log(CANCELLED), seconds=100)])
    github.files[run.sha, FILE] = (
        "on: push\njobs:\n  build:\n    name: build [${{ matrix.x }}]\n    runs-on: linux\n"
        f"    timeout-minutes: {limit}\n"
        "    strategy: {matrix: {x: [a, b], minutes: [45]}}\n"
    )
    for url in (run.url, HISTORY):
        failures = cw.load(url).failures()
        causes = failures.causes.select("category", "jobs").rows()
        assert causes == ([("timeout", [slow.name])] if timed_out else [])
        assert ("no reason is given" in failures.headline) != timed_out
    assert len(github.asked(f"/{slow.id}/logs")) == 1


# Workflows


def test_a_call_with_a_dollar_is_to_the_same_repository(github, tmp_path):
    caller = "on: push\njobs:\n  cuda:\n    uses: $/.github/workflows/one.yml\n"
    run = github.run([green("cuda / build")])
    for name, text in {"wheels.yml": caller, "one.yml": ONE_JOB}.items():
        github.files[run.sha, f".github/workflows/{name}"] = text
        (tmp_path / name).write_text(text)
    for source in (run.url, tmp_path / "wheels.yml"):
        assert cw.load(source).declared.select("job", "caveat").rows() == [("cuda / build", None)]


@pytest.mark.parametrize("event", ["push", "workflow_dispatch"])
def test_a_run_name_is_not_taken_for_the_workflows_name(github, event):
    runs = [github.run([green("build")], run_name=f"Release {n}", event=event) for n in (1, 2)]
    github.files[runs[1].sha, FILE] = ONE_JOB
    assert cw.load(HISTORY).runs.select("workflow", "title").sort("title").rows() == [
        ("Wheels", "Release 1"),
        ("Wheels", "Release 2"),
    ]


def test_saved_json_of_a_push_with_a_run_name_names_no_workflow(github, tmp_path):
    run = github.run([green("build")], run_name="Release 1")
    (saved := tmp_path / "run.json").write_text(json.dumps(bodies.run(run, 1, github.api, False)))
    assert cw.load(saved).runs.select("workflow", "title").rows() == [(None, "Release 1")]


@pytest.mark.usefixtures("github")
def test_a_run_that_is_not_found_may_have_expired():
    with pytest.raises(cw.CiwheelsError, match="keeps runs, logs and artifacts for a limited time"):
        cw.load(f"{PAGE}/actions/runs/1")


# Servers that stall


def test_a_log_that_drips_is_given_up(github, shown, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", (10, 1))
    run = github.run([red("build")])
    github.fail("/log/", Answer(body=run.jobs()[0].log.encode(), drip=0.02))
    assert "it did not answer in time" in shown(run.url)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT to one process")
@pytest.mark.parametrize("where", ["/log/", r"/jobs\?"])
def test_ctrl_c_ends_a_stalled_download(github, where):
    asked = threading.Event()

    def stall():
        asked.set()
        return Answer(body=b"never sent", drip=600)

    run = github.run([red("build")])
    github.fail(where, stall)
    # A process that a shell started in the background inherits SIGINT as ignored.
    script = (
        "import signal, sys; from ciwheels_nb.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "failures", run.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=15)  # a stalled read gives up after 30
        finally:
            process.kill()
    assert (process.returncode, errors) == (130, b"")
