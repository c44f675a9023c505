"""What a load does when GitHub refuses, fails or is asked without a token."""

import time

import polars as pl
import pytest
import standin_bodies as bodies
from standin import Answer, error, red_release
from standin_bodies import NO_HEADER, PAGE, REPO, green, red

import ciwheels_nb as cw
from ciwheels_nb.domain import limits, words
from ciwheels_nb.loaders.github import fetch, pace


def notes(tables):
    return " ".join(tables.notes["note"])


@pytest.fixture
def pauses(monkeypatch):
    """The waits that the client would make, which it then skips."""
    asked = []
    monkeypatch.setattr(pace.Pace, "_sleep", lambda _, seconds: asked.append(seconds))
    return asked


def test_without_a_token_failed_jobs_come_first_within_the_budget(anonymous):
    run = red_release(anonymous)
    tables = fetch(run.url)
    assert len(anonymous.requests) == 48
    assert not anonymous.asked("graphql")
    told = tables.jobs.join(tables.annotations, on="job_key", how="semi")
    assert dict(told["state"].value_counts().rows()) == {"failed": 1, "cancelled": 39}
    assert tables.runs.select("partial", "all_jobs").row(0) == (True, True)
    assert "Annotations are missing for 152 jobs" in notes(tables)
    assert (
        "Logs are missing for 1 job: GitHub gives that only to those who sign in: set GH_TOKEN"
        in notes(tables)
    )
    anonymous.heal()
    assert fetch(run.url).annotations.equals(tables.annotations)
    assert len(anonymous.requests) == 2


def test_a_token_then_fills_in_what_was_missing(anonymous, monkeypatch):
    run = red_release(anonymous)
    fetch(run.url)
    monkeypatch.setenv("GH_TOKEN", next(iter(anonymous.tokens)))
    tables = fetch(run.url)
    assert (notes(tables), tables.annotations.height, tables.findings["text"][0]) == (
        "",
        323,
        NO_HEADER,
    )


def test_a_nearly_spent_budget_goes_to_the_failed_job(anonymous):
    run = red_release(anonymous)
    anonymous.budget[False] = 9
    tables = fetch(run.url)
    assert tables.annotations.filter(job_key=56).height == 1
    assert "rate limit is used up" in notes(tables)
    assert "set GH_TOKEN for a higher limit" in notes(tables)
    assert anonymous.budget[False] >= -1


def test_a_history_without_a_token_keeps_its_newest_runs(anonymous):
    runs = [anonymous.run([red("a")]) for _ in range(40)]
    tables = fetch(f"{PAGE}/actions/workflows/wheels.yml")
    listed = tables.runs.filter("all_jobs")["run_id"].to_list()
    assert (tables.runs.height, runs[-1].id in listed, runs[0].id in listed) == (40, True, False)
    assert anonymous.budget[False] >= -6
    assert tables.notes.height < 12
    assert "Jobs are missing in " in notes(tables)


@pytest.mark.parametrize(
    "answer",
    [
        error(502, "Server Error"),
        error(403, "Resource not accessible by personal access token"),
        error(403, "API rate limit exceeded", x_ratelimit_remaining=0),
        Answer(body={"errors": [{"type": "RATE_LIMITED"}]}),
        Answer(body={"data": {"node": None}}),
        Answer(body={"data": {"node": {"checkRuns": {"nodes": [None, {"annotations": None}]}}}}),
        Answer(body=b"<html>"),
    ],
)
def test_rest_stands_in_for_graphql(github, answer):
    quiet = [green(f"quiet {n}") for n in range(8)]
    for job in quiet:
        job.annotations = []
    run = github.run([*quiet, green("a"), red("b")])
    github.files[run.sha, ".github/workflows/wheels.yml"] = "jobs: {a: {runs-on: macos-15}}"
    github.fail("graphql", answer)
    tables = fetch(run.url)
    assert tables.annotations["level"].sort().to_list() == ["error", "warning"]
    assert (len(github.asked("/annotations")), tables.runs["partial"][0]) == (2, False)
    github.heal()
    fetch(run.url)
    assert len(github.requests) == 1


def test_a_job_with_more_annotations_than_graphql_gives_gets_them_all(github):
    job = red("a")
    job.annotations += [("warning", f"warning {n}") for n in range(120)]
    assert fetch(github.run([job, green("b")]).url).annotations.height == 122


def test_a_token_that_may_not_read_checks_still_gives_the_cause(github):
    run = github.run([red("a"), *(green(f"b{n}") for n in range(30))])
    github.fail("graphql|check-", error(403, "Resource not accessible by personal access token"))
    assert "cannot read annotations" in notes(fetch(run.url))
    assert len(github.asked("/annotations")) <= 6
    assert cw.load(run.url).failures().causes["evidence"].to_list() == [NO_HEADER]


@pytest.mark.parametrize("where", [r"runs/\d+\?", "/jobs\\?", "graphql", "/logs", "/log/"])
@pytest.mark.parametrize(
    "answer",
    [error(502, "Bad Gateway"), Answer(drop="before"), Answer(body=b"x" * 1000, drop="midway")],
)
def test_a_passing_fault_is_retried(github, where, answer):
    run = github.run([red("a")])
    github.fail(where, answer, times=2)
    tables = fetch(run.url)
    assert (tables.findings["text"][0], tables.runs["partial"][0]) == (NO_HEADER, False)
    assert not github.asked("/annotations")


@pytest.mark.parametrize(
    ("where", "note"),
    [
        ("/jobs\\?", "Jobs are missing"),
        ("/artifacts", "Artifacts are missing"),
        ("/log/", "Logs are missing for 1 job"),
    ],
)
@pytest.mark.parametrize("answer", [error(500, "Server Error"), Answer(drop="before")])
def test_a_lasting_fault_gives_a_partial_answer_that_is_not_cached(github, where, note, answer):
    run = github.run([red("a")])
    github.fail(where, answer)
    tables = fetch(run.url)
    assert (note in notes(tables), tables.runs["partial"][0]) == (True, True)
    assert "signed-secret" not in notes(tables)
    github.heal()
    assert fetch(run.url).runs["partial"].to_list() == [False]


def test_a_second_page_that_fails_keeps_the_first(github):
    run = red_release(github)
    github.fail("/jobs.*page=2", error(500, "Server Error"))
    tables = fetch(run.url)
    assert (tables.jobs.height, tables.runs["all_jobs"][0]) == (100, False)
    github.heal()
    tables = fetch(run.url)
    assert (tables.jobs.height, tables.annotations.height) == (192, 323)


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (error(403, "You have exceeded a secondary rate limit", retry_after=20), 20),
        (error(429, "Too many requests", retry_after=45), 45),
        (error(503, "Unavailable", retry_after=10), 10),
        (error(502, "Bad Gateway", retry_after=10), 10),
        (error(403, "You have exceeded a secondary rate limit"), 60),
        (error(403, "API rate limit exceeded", x_ratelimit_remaining=0, x_ratelimit_reset=1), 1),
    ],
)
def test_a_short_rate_limit_is_waited_out_aloud(github, pauses, capsys, answer, wait):
    run = github.run([red("a")])
    github.fail("/jobs\\?", answer, times=1)
    assert fetch(run.url).runs["partial"].to_list() == [False]
    assert max(pauses) == pytest.approx(wait, abs=0.9)
    assert (f"Waiting {words.duration(wait)} for" in capsys.readouterr().err) == (wait > 2)


def test_the_last_request_of_the_hour_is_followed_by_a_wait(github, pauses):
    run = github.run([green("a")])
    last = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 30}
    github.fail(r"runs/\d+\?", Answer(body=bodies.run(run, 1, github.api, False), headers=last))
    assert fetch(run.url).jobs.height == 1
    assert 25 < max(pauses) <= 31


def test_a_host_that_is_down_is_not_asked_for_every_run(github):
    for _ in range(60):
        github.run([green("a")])
    github.fail("actions/runs/|graphql", error(503, "Unavailable"))
    tables = fetch(f"{PAGE}/actions/workflows/wheels.yml")
    assert (tables.runs.height, "keeps failing" in notes(tables)) == (60, True)
    assert len({request.path for request in github.requests}) < 30


def test_a_rate_limit_that_does_not_lift_ends_the_waiting(github, pauses):
    run = github.run([red("a")])
    github.fail("runs", error(403, "You have exceeded a secondary rate limit"))
    with pytest.raises(cw.CiwheelsError, match="rate limit is used up"):
        fetch(run.url)
    assert len(github.requests) == 3


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            error(403, "API rate limit exceeded", x_ratelimit_remaining=0),
            "Load it again in 60 minutes",
        ),
        (
            error(403, "Resource protected by organization SAML enforcement."),
            "SAML enforcement. Give",
        ),
        (error(500, "Server Error"), "GitHub answered 500 Server Error. Try again later"),
        (
            Answer(body=b"<html>Sign in to the network</html>"),
            "did not answer as GitHub's API does",
        ),
        (Answer(body={"hello": 1}), "did not answer as GitHub's API does"),
        (Answer(drop="before"), "the connection failed"),
        (Answer(301, headers={"Location": f"/repos/{REPO}/actions/runs/1001"}), "answered 301"),
    ],
)
def test_a_run_that_cannot_be_had_names_the_url_the_cause_and_the_next_step(
    github, answer, message
):
    run = github.run([red("a")])
    github.fail("runs", answer)
    with pytest.raises(cw.CiwheelsError, match=f"^{run.url}: .*{message}"):
        fetch(run.url)


def test_a_bad_token_is_named(github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "revoked-token")
    with pytest.raises(cw.CiwheelsError, match="rejected the token in GH_TOKEN"):
        fetch(github.run([red("a")]).url)


def test_a_private_repository_asks_for_a_token(anonymous):
    anonymous.private = True
    with pytest.raises(cw.CiwheelsError, match="if the repository is private, set GH_TOKEN"):
        fetch(anonymous.run([red("a")]).url)


def test_an_expired_log_leaves_the_annotations_and_is_asked_for_once(github):
    job = red("a")
    job.log = None
    run = github.run([job])
    for _ in range(2):
        tables = fetch(run.url)
        assert (
            "Logs are missing for 1 job: GitHub keeps runs, logs and artifacts for a limited time"
            in notes(tables)
        )
        assert tables.jobs.join(tables.annotations, on="job_key").select("log", "level").rows() == [
            (None, "error")
        ]
    assert len(github.asked("/logs")) == 1


def test_an_expired_signed_link_is_not_blamed_on_the_token(github):
    run = github.run([red("a"), red("b")])
    github.fail("/log/", error(403, "Signature expired"), times=1)
    tables = fetch(run.url)
    assert tables.jobs.filter(pl.col("log").is_not_null()).height == 1
    assert "token" not in notes(tables)


def test_a_log_past_the_limit_is_left_out(github, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 100)
    assert "over the limit of 100 B" in notes(fetch(github.run([red("a")]).url))


def test_a_renamed_repository_is_followed_with_the_token(github):
    github.private = True
    run = github.run([red("a")])
    moved = {"Location": f"{github.api}/repositories/1/actions/runs/{run.id}"}
    github.fail("/old/name/", Answer(301, headers=moved))
    tables = fetch(run.url.replace(REPO, "old/name"))
    assert (tables.runs["repo"][0], tables.findings["text"][0]) == (REPO, NO_HEADER)
    assert len(github.asked("/old/name/")) == 1
