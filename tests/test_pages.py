import textwrap
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ciwheels_nb
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.loaders import page
from ciwheels_nb.loaders.source import Source

SAMPLES = Path(ciwheels_nb.__file__).parent / "sample" / "pages"
URL = "https://github.com/demo/zlibby/actions/runs/77"

EXIT = "Process completed with exit code 1."
STOPPED = "The operation was canceled."
VICTIM = 'The job was canceled because "linux" failed.'
NEWER = "Canceling since a higher priority waiting request for wheels-main exists"
NODE = "Node.js 16 actions are deprecated. Please update the following actions to use Node.js 20: a"
GIT = "unable to access 'https://example.org/z.git/': Could not resolve host: example.org"
CACHE = "Failed to save: Cache service responded with 503"
TIMEOUT = "The job has exceeded the maximum execution time of 6h0m0s"
ODD = "The signing service said no\nRequest 12\nTry again later"

HEAD = """Skip to content
Wheels
Vendor zlib (#7) #41
Triggered via push March 3, 2025 09:30
pushed 0a1b2c3
main
Status Failure
Total duration 1h 2m 3s
Artifacts 2
wheels.yml
on: push
sdist
21s
Matrix: build
Sign
4s
publish
0s"""
ERRORS = [
    ("build (linux, cp312)", EXIT),
    ("build (macos, cp312)", VICTIM),
    ("build (macos, cp312)", STOPPED),
    ("Sign", ODD),
    ("build (windows, cp312)", VICTIM),
]
WARNINGS = [("build (linux, cp313)", NODE), ("sdist", "Something to bear in mind")]
SIZES = [("sdist", "912 Bytes"), ("wheels__3.13_linux_", "1.5 MB")]
STATES = [
    ("sdist", "passed"),
    ("Sign", "failed"),
    ("publish", "skipped"),
    ("build (linux, cp312)", "failed"),
    ("build (macos, cp312)", "cancelled"),
    ("build (windows, cp312)", "cancelled"),
    ("build (linux, cp313)", "passed"),
]


def read(text):
    return ciwheels_nb.load(text).tables


def states(text):
    return read(text).jobs.select("job", "state").rows()


def annotated(errors, warnings=(), head=""):
    rows = "".join(f"{title}\n{message}\n" for title, message in [*errors, *warnings])
    return f"{head}\nAnnotations\n{len(errors)} errors and {len(warnings)} warnings\n{rows}"


def laid_out(row="{}\n{}", size="{}\n{}", heading="{}", columns="Name Size"):
    return "\n".join(
        [
            HEAD,
            heading.format("Annotations"),
            "5 errors and 2 warnings",
            *(row.format(*pair) for pair in ERRORS + WARNINGS),
            heading.format("Artifacts"),
            "Produced during runtime",
            columns,
            *(size.format(*pair) for pair in SIZES),
        ]
    )


PLAIN = laid_out()
LAYOUTS = {
    "plain": PLAIN,
    "spaced": laid_out("{}\n{}\n", "{}\n    {}     \nsha256:" + "a" * 64 + "\n   "),
    "double-spaced": PLAIN.replace("\n", "\n\n"),
    "table": laid_out("|\n{}\n{}\n|", "|\n{}\nExpired\n|\n{} |\n|", columns="| Name | Size | |"),
    "tabs": laid_out(size="{} Expired\t{}\t", columns="Name\tSize\tDigest\t"),
    "buttons": laid_out("{}\n{}\nShow more Show less"),
    "markdown": laid_out(
        f"| [**{{}}**]({URL}/job/5#step:4:1)  {{}} Show more |",
        f"| [{{}}]({URL}/artifacts/9) | {{}} | |",
        "## {}",
        "| Name | Size | |\n| --- | --- | --- |",
    ),
    "markdown-list": laid_out("- **{}**\n  {}", "- {}\n  {}", "### {}"),
    "markdown-sidebar": laid_out(heading="## {}").replace("\nTrig", "\n* Workflow file\nTrig"),
    "wrapped": laid_out().replace(NODE, textwrap.fill(NODE, 40)),
    "quoted": textwrap.indent(PLAIN, "> "),
    "fenced": f"Why is this red?\n\n```text\n{PLAIN}\n```\nAny idea what went wrong?",
    "footer": PLAIN + "\nFooter\n© 2025 GitHub, Inc.\nTerms\nStatus",
    "summaries": PLAIN.replace(
        "Annotations", "sdist summary\nStep\n4s\na.whl\n3 MB\nArtifacts\nnone\nAnnotations"
    ),
    "summaries-last": PLAIN + "\nsdist summary\na.whl\t3 MB\nJob summary generated at run-time",
    "joined": PLAIN.replace("Status ", "Status").replace("Annotations\n", "Annotations"),
    "windows": PLAIN.replace("\n", "\r\n").replace(" ", "\xa0").encode("utf-16"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_one_answer(layout):
    tables = read(LAYOUTS[layout])
    assert tables.jobs.select("job", "state").rows() == STATES
    assert tables.annotations["level"].to_list() == ["error"] * 5 + ["warning"] * 2
    assert tables.annotations["message"][3] == ODD
    assert tables.artifacts["bytes"].to_list() == [912, 1572864]
    assert tables.artifacts["artifact"].to_list() == [name for name, _ in SIZES]
    run = tables.runs.select("workflow", "title", "number", "sha", "branch", "seconds", "partial")
    assert run.rows() == [("Wheels", "Vendor zlib (#7)", 41, "0a1b2c3", "main", 3723, False)]


def test_links_give_the_runs_identity():
    assert read(LAYOUTS["markdown"]).runs.select("repo", "run_id").row(0) == ("demo/zlibby", 77)
    assert read(annotated([("a", f"Not found in {URL}")])).runs["run_id"].item() is None


@pytest.mark.parametrize(
    ("messages", "state"),
    [
        ([EXIT], "failed"),
        ([EXIT, EXIT], "failed"),
        ([STOPPED], "cancelled"),
        ([VICTIM, EXIT], "cancelled"),
        ([VICTIM, "Input required and not supplied: token"], "failed"),
        ([VICTIM, "Command ['pip', 'wheel', '.'] failed with code 1.", EXIT], "failed"),
        ([VICTIM, "Command ['pip', 'wheel', '.'] failed with code 130.", EXIT], "cancelled"),
        ([TIMEOUT, STOPPED], "failed"),
        ([GIT], "passed"),
        ([GIT, VICTIM], "cancelled"),
        ([GIT, "The process '/usr/bin/git' failed with exit code 128"], "failed"),
        ([CACHE], "passed"),
        (["No files were found with the provided path: dist."], "failed"),
        ([f"'n{n}': undeclared identifier" for n in range(10)], "failed"),
    ],
)
def test_a_jobs_errors_decide_its_state(messages, state):
    errors = [("b (cp311)", EXIT), *(("b (cp312)", message) for message in messages)]
    assert states(annotated(errors)) == [("b (cp311)", "failed"), ("b (cp312)", state)]


def test_errors_in_a_green_run_were_survived():
    head = "Triggered via push now\nStatus Success"
    assert states(annotated([("nightly", EXIT)], head=head)) == [("nightly", "passed")]


def test_a_lifted_error_counts_when_nothing_else_failed():
    assert states(annotated([("a", GIT), ("b", VICTIM)])) == [("a", "failed"), ("b", "cancelled")]


def test_a_red_run_with_no_error_leaves_its_jobs_unknown():
    tables = read(HEAD + "\nArtifacts\nProduced during runtime")
    assert tables.jobs["state"].to_list() == ["unknown", "unknown", "skipped"]
    assert "without leaving an error" in tables.notes["note"][0]


def test_a_run_in_progress_claims_no_pass():
    head = HEAD.replace("Failure", "In progress")
    assert dict(states(annotated([("a", EXIT)], head=head))) == {
        "sdist": "unknown",
        "Sign": "unknown",
        "publish": "unknown",
        "a": "failed",
    }


def test_without_a_graph_an_unknown_title_is_a_job():
    assert states(annotated([("a", EXIT), ("Sign", ODD)])) == [("a", "failed"), ("Sign", "failed")]


def test_jobs_of_one_name_stay_apart():
    tables = read(annotated([("w", NEWER), ("w", STOPPED), ("w", NEWER), ("w", STOPPED)]))
    assert tables.jobs["state"].to_list() == ["cancelled"] * 2
    assert tables.annotations["job_key"].to_list() == [0, 0, 1, 1]


def test_a_job_does_not_blame_itself():
    found = states(annotated([("w", EXIT), ("w", VICTIM), ("w", STOPPED)]))
    assert found == [("w", "failed"), ("w", "cancelled")]


@pytest.mark.parametrize("exit_first", [True, False])
@pytest.mark.parametrize(
    "title", ["Ruff (F401): a.py#L3", "src/a.py#L3", "test_a.test_b: tests/a.py#L3", "Bad header"]
)
def test_a_tools_own_title_is_no_job(title, exit_first):
    own = [("style", EXIT), (title, "Not as it should be")][:: 1 if exit_first else -1]
    tables = read(
        annotated([("b (cp311)", NEWER), *own, ("b (cp312)", NEWER)], head="on: push\nMatrix: b")
    )
    assert tables.jobs["job"].to_list() == ["b (cp311)", "style", "b (cp312)"]
    assert tables.annotations["job_key"].to_list() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("Invalid workflow file: .github/workflows/w.yml#L4", "Unexpected value 'step'"),
        ("Error", "No event triggers defined in `on`"),
        ("Wheels", NEWER),
    ],
)
def test_an_error_of_the_whole_run(title, message):
    tables = read(annotated([(title, message)], head="Wheels\nFix it #3"))
    assert tables.jobs.is_empty()
    assert tables.annotations["category"].item() == ("other" if message == NEWER else "config")


def test_the_sidebar_adds_the_jobs_that_passed_in_silence():
    sidebar = (
        "\nSummary\nJobs\nsdist\nSign\ngpu\nb (cp311)\nb (cp312)\npublish\nRun details\nUsage\n"
    )
    head = HEAD.replace("#41\n", "#41\nLatest #2" + sidebar).replace(
        "Triggered via push", "Re-run triggered"
    )
    tables = read(annotated([("gpu / b (cp311)", EXIT)], head=head))
    assert dict(tables.jobs.select("job", "state").rows()) == {
        "sdist": "passed",
        "Sign": "passed",
        "publish": "skipped",
        "gpu / b (cp311)": "failed",
        "gpu / b (cp312)": "passed",
    }
    assert tables.runs.select("attempt", "all_jobs").row(0) == (2, True)


@pytest.mark.parametrize("top", ["", "Annotations\n", f"{STOPPED}\n", "on: push\nMatrix: a\n"])
@pytest.mark.parametrize("end", ["", "\nArtifacts\nProduced during runtime"])
def test_annotations_without_their_count(top, end):
    tables = read(f"{top}a (cp311)\n{EXIT}\na (cp312)\n{VICTIM}\na (cp313)\n{NODE}{end}")
    assert tables.jobs["state"].to_list() == ["failed", "cancelled", "unknown"]
    assert tables.runs["partial"].item()


def test_two_pages_in_one_paste():
    tables = read(PLAIN + "\n" + PLAIN.replace("#41", "#42"))
    assert tables.runs["number"].to_list() == [41, 42]
    assert tables.jobs.select("job", "state").rows() == STATES * 2
    assert tables.artifacts.height == 4


# With nothing between annotations, three lines of unfamiliar words could as well be two of them.
@pytest.mark.parametrize("text", [LAYOUTS["table"], PLAIN.replace("Request 12\n", "")])
def test_a_cut_paste_says_so_and_claims_nothing_false(text):
    for end in range(text.index("on: push") + 8, text.rindex("MB"), 3):
        tables = read(text[:end])
        assert tables.runs["partial"].item(), text[:end]
        assert "partial" in " ".join(tables.notes["note"])
        known = {row for row in tables.jobs.select("job", "state").rows() if row[1] != "unknown"}
        assert known <= set(STATES), text[:end]
        assert set(tables.artifacts["bytes"]) <= {912, None}


def test_wrapping_does_not_change_a_messages_rule():
    message = "Failed to CreateArtifact: Conflict: an artifact with this\nname already exists"
    assert read(annotated([("a", message)])).annotations["rule"].item() == "artifact-name-taken"


@pytest.mark.parametrize(
    ("path", "message", "category"),
    [
        ("src/a.cpp", "lvalue required as left operand", "compile"),
        ("tests/test_a.py", "test_round\nassert 1 == 2", "test"),
        ("docs/a.rst", "Title underline too short", "other"),
    ],
)
def test_a_lifted_lines_file_says_what_kind_it_is(path, message, category):
    tables = read(annotated([(f"b: {path}#L3", message), ("b", EXIT)]))
    assert tables.annotations.select("job_key", "path", "category").row(0) == (0, path, category)


def test_a_job_may_be_called_summary():
    head = "on: push\nTest summary\n3s\ndocs\n9s\ndocs summary\nLinks\n2s"
    assert [job for job, _ in states(annotated([], head=head))] == ["Test summary", "docs"]


def test_secrets_are_masked():
    tables = read(annotated([("a", "unable to access 'https://ci:hunter2@example.org/'")]))
    assert "hunter2" not in str(tables.annotations.rows())


@pytest.mark.parametrize(
    ("status", "state", "seconds"),
    [
        ("failed 3 days ago in 2m 5s", "failed", 125),
        ("succeeded Mar 3, 2025 in 40s", "passed", 40),
        ("cancelled yesterday in 1h 0m 1s", "cancelled", 3601),
        ("Started 4m 2s ago", "running", None),
    ],
)
def test_a_jobs_page(status, state, seconds):
    log = f"Search logs\n2s\nRun make\nStatus Success\nError: {EXIT}"
    text = f"Fix it #3\nAnnotations\n1 warning\nSet up\n{CACHE}\nb (cp312)\n{status}\n{log}"
    tables = page.read(Source("paste", text.encode()))  # `cw.load` would read its log too
    assert tables.jobs.select("job", "state", "seconds").rows() == [("b (cp312)", state, seconds)]
    assert tables.annotations.select("job_key", "message").rows() == [(0, CACHE)]


GH = f"""X main Wheels demo/zlibby#7 · 77
Triggered via pull_request about 1 hour ago

JOBS
✓ sdist in 9s (ID 1)
X build in docker (cp311) in 1m2s (ID 2)
  ✓ Set up job
  X Build
  - Upload
X build (cp312) in 1m9s (ID 3)
X build (cp313) in 1m9s (ID 4)
* docs (ID 5)
- publish in 0s (ID 6)

ANNOTATIONS
X {ODD}
For more information about this error, try again
build in docker (cp311): src/a.c#12

X {VICTIM}
build (cp312): .github#1

ARTIFACTS
sdist (expired)

View this run on GitHub: {URL}
"""


@pytest.mark.parametrize(
    "text",
    [
        GH,
        "$ gh run view 77\n" + GH,
        GH.replace("X ", "\x1b[31mX\x1b[0m "),
        GH.replace("docker (", "docker \n  ("),
    ],
)
def test_gh_run_view(text):
    tables = read(text)
    assert " ".join(tables.jobs["state"]) == "passed failed cancelled cancelled running skipped"
    assert tables.jobs.select("job", "github_id", "seconds", "failed_step").row(1) == (
        ("build in docker (cp311)", 2, 62, "Build")
    )
    assert tables.annotations.select("job_key", "path").rows() == [(1, "src/a.c"), (2, None)]
    assert tables.artifacts.select("artifact", "expired").rows() == [("sdist", True)]
    run = tables.runs.select("repo", "run_id", "workflow", "pull", "all_jobs", "partial")
    assert run.row(0) == ("demo/zlibby", 77, "Wheels", 7, True, False)


def test_gh_run_view_cut_off_claims_nothing_false():
    whole = set(states(GH))
    for end in range(GH.index("JOBS"), GH.index("View this"), 3):
        assert read(GH[:end]).runs["partial"].item()
        assert {row for row in states(GH[:end]) if row[1] != "unknown"} <= whole


CHECKS = [
    ("b / wheel (cp311)", "failed", "Failing after 4m", "X", "4m1s"),
    ("b / wheel (cp312)", "cancelled", "Cancelled after 4m", "-", "4m3s"),
    ("publish", "skipped", "Skipped", "-", ""),
    ("docs", "running", "In progress — This check has started...", "*", ""),
    ("sdist", "passed", "Successful in 9s", "✓", "9s"),
]


@pytest.mark.parametrize(
    "row",
    [
        "CI / {0} (push)\nCI / {0} (push){2}\nRequired",
        "@github-actions\nCI / {0} (push) {2}\nRequired\nDetails",
        "CI / {0} (push)\n{2}",
        "CI / {0} (push) {2} Required Details",
        "{3}  CI/{0} (push)    {4}   " + URL + "/job/1",
        "{3}  CI/{0} (push)  Some words  {4}   " + URL + "/job/1",
        "{3}  {0}   {4}   " + URL + "/job/1",
        "{3} CI/{0} (push) {4} " + URL + "/job/1",
        "{3}  CI/{0} (push)    {4}   https://github.com/demo/zli...",
    ],
)
def test_check_lists(row):
    head = "Some checks were not successful\n1 failing, 1 cancelled, 1 skipped, 1 pending, and 1 successful checks\n"  # noqa: E501
    rows = [row.format(*check) for check in CHECKS]
    for text in (head + "\n".join(rows), "\n".join(rows)):
        assert states(text) == [check[:2] for check in CHECKS]
        assert read(text).runs["partial"].to_list() == [False]
    assert read(head + rows[0]).runs["partial"].item()


def test_another_services_status_has_no_state():
    text = "All checks have passed\n2 successful checks\nCI / a (push) Successful in 1m\nDetails"
    text += "\ndocs/site — Built\nDetails"
    assert states(text) == [("a", "passed"), ("docs/site", "unknown")]
    assert not read(text).runs["partial"].any()


def test_piped_checks_give_a_run_each_and_doubt_their_failures():
    rows = [f"a\tfail\t1m2s\t{URL}/job/1\t", f"b\tfail\t3s\t{URL}/job/2\t"]
    rows += [f"a\tpass\t3s\t{URL}8/job/3\t", "docs\tpending\t0\thttps://example.org/1\tQueued"]
    tables = read("\n".join(rows))
    assert tables.runs.select("run_id", "state").rows() == [
        (77, "failed"),
        (778, "passed"),
        (None, "running"),
    ]
    assert tables.notes["run_key"].to_list() == [0]


@pytest.mark.parametrize(
    ("comments", "forced", "failures"),
    [
        ("", None, None),
        ("❌ 2 New Failures, 1 Unrelated Failure\nAs of commit 0a1b2c3:\nby Dr. CI", None, 2),
        ("you used the force (-f) flag", True, None),
        ("you used the force (-f) flag\nMerge failed", None, None),
    ],
)
def test_a_pull_request(comments, forced, failures):
    top = "demo / zlibby Public\nDrop 3.8\n#12\nClosed\nsomeone wants to merge 1 commit into main"
    tables = read(f"{top}\n{comments}\nSee {URL}:\nb (cp312)\n{EXIT}")
    pull = tables.pulls.select("repo", "number", "base_branch", "forced", "reported_failures")
    assert pull.rows() == [("demo/zlibby", 12, "main", forced, failures)]
    assert tables.runs.is_empty()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Annotations\nare notes in the margin.\nArtifacts\nare old things.",
        "name: Wheels\non: push\njobs:\n  build:\n    runs-on: ubuntu-latest",
        f"2025-03-03T09:30:00.0000000Z ##[error]{EXIT}",
        f"Run make\nError: {EXIT}",
        "Crash on import #12\nOpen\nsomeone opened this issue",
        "- Python  https://example.org/python\n* Rust  https://example.org/rust",
        f"- See this job {URL}/job/1",
        '{"body": "Annotations\\n1 error"}',
    ],
)
def test_other_text_is_refused(text):
    source = Source("notes.txt", text.encode())
    assert not page.recognises(source)
    with pytest.raises(CiwheelsError, match=r"notes\.txt: it is not the text of a run"):
        page.read(source)


LINES = sorted({line for text in (PLAIN, LAYOUTS["markdown"], GH) for line in text.split("\n")})
LINES += ["|", "/", "Jobs", "Run details", "failed now in 1s", "Conversation", "Open", "0 errors"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=8), max_size=30))
def test_any_jumble_is_read_or_refused(lines):
    source = Source("paste", "\n".join(lines).encode())
    if page.recognises(source):
        tables = page.read(source)
        assert tables.jobs["job_key"].is_unique().all()
        assert set(tables.annotations["job_key"]) <= {None, *tables.jobs["job_key"]}


@pytest.mark.parametrize(
    ("name", "repo", "expected", "artifacts"),
    [
        ("llama-cpp-cuda", "jllllll", {"failed": 1, "cancelled": 131, "passed": 61}, 0),
        ("s3-connector", "awslabs", {"failed": 5, "cancelled": 15, "passed": 1, "skipped": 1}, 3),
        ("deepmd-kit", "deepmodeling", {"failed": 1, "cancelled": 6, "passed": 2, "skipped": 3}, 1),
        ("torchdata-m1", "pytorch", {"passed": 7}, 6),
    ],
)
def test_the_sample_runs(name, repo, expected, artifacts):
    tables = read((SAMPLES / f"{name}.txt").read_bytes())
    assert Counter(tables.jobs["state"]) == expected
    assert tables.artifacts.height == artifacts
    assert tables.runs["repo"].item().startswith(f"{repo}/")
    assert tables.annotations["rule"].null_count() == 0


def test_the_sample_pull_request():
    pulls = read((SAMPLES / "pytorch-pr.txt").read_bytes()).pulls
    facts = pulls.select("repo", "forced", "reporter", "reported_failures", "reported_sha")
    assert facts.row(0) == ("pytorch/pytorch", True, "Dr. CI", 0, "baa113a")


def test_a_job_may_have_the_workflows_name():
    assert states(annotated([("Wheels", EXIT)], head="Wheels\nVendor zlib #41")) == [
        ("Wheels", "failed")
    ]


def test_a_jobs_name_may_be_a_sentence():
    text = annotated([("Build it all.", EXIT), ('macOS: "fast"', VICTIM), ("Is it done?", VICTIM)])
    assert [state for _, state in states(text)] == ["failed", "cancelled", "cancelled"]


def test_a_summary_names_its_job_and_hides_its_text():
    summary = "docs summary\nArtifacts\nName Size\na.whl 2 MB\nJob summary generated at run-time"
    tables = read(PLAIN.replace("Annotations", f"{summary}\nAnnotations"))
    assert sorted(tables.jobs.select("job", "state").rows()) == sorted(
        [*STATES, ("docs", "passed")]
    )
    assert tables.artifacts["artifact"].to_list() == [name for name, _ in SIZES]


@pytest.mark.parametrize("top", ["Artifacts\nProduced during runtime\n", ""])
def test_an_artifact_may_be_called_like_a_heading(top):
    rows = "sdist\n1 KB\ntest summary\n2 KB\nArtifacts\n3 KB"
    artifacts = read(f"{top}Name\tSize\tDigest\t\n{rows}").artifacts
    assert artifacts["bytes"].to_list() == [1024, 2048, 3072]


def test_all_of_gits_words_for_a_failed_fetch_can_be_survived():
    text = annotated([("a (cp312)", "early EOF"), ("a (cp312)", "index-pack failed"), ("b", EXIT)])
    assert states(text) == [("a (cp312)", "passed"), ("b", "failed")]


@pytest.mark.parametrize(
    ("path", "message", "category"),
    [
        ("a.py", 'Name "x" is not defined  [name-defined]', "lint"),
        ("a.py", 'Import "x" could not be resolved (reportMissingImports)', "lint"),
        ("a.cpp", "code should be clang-formatted [-Wclang-format-violations]", "lint"),
        ("a.md", "teh ==> the", "lint"),
        ("a.pyx", "undeclared name not builtin: long", "compile"),
    ],
)
def test_checkers_are_known_by_their_words(path, message, category):
    tables = read(annotated([(f"job: {path}#L3", message), ("job", EXIT)]))
    assert tables.annotations["category"][0] == category


def test_a_startup_failure_has_no_job():
    message = "The action a/b@v3 is not allowed in c/d because all actions must be our own."
    tables = read(annotated([("Error", message)]))
    assert tables.jobs.is_empty()
    assert tables.annotations["category"].to_list() == ["config"]


def test_ghs_annotations_alone():
    text = f"ANNOTATIONS\nX {EXIT}\na: .github#1\n\nX {VICTIM}\nb: .github#1\n"
    assert states(text) == [("a", "failed"), ("b", "cancelled")]


def test_a_narrow_terminal_cuts_a_checks_address():
    assert states("X  Wheels/a (push)    2m1s  https:/...\n") == [("a", "failed")]
