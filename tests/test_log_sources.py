"""The forms that a log comes in, and what is read from it besides the cause."""

import struct
from contextlib import suppress
from importlib.resources import files

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from log_files import EXIT, HEADER, archive, best, diagnose, failing, gh, job, read, source, step

import ciwheels_nb as cw
from ciwheels_nb.analysis.drift import drifts
from ciwheels_nb.domain import limits
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.loaders import log

FAILED = failing(HEADER)
SAVED = {
    "byte order mark": "\ufeff" + FAILED,
    "CRLF": FAILED.replace("\n", "\r\n"),
    "CR": FAILED.replace("\n", "\r"),
    "PowerShell": gh("∩╗┐" + FAILED, "wheels").replace("\n", "\r\n").encode("utf-16"),
    "gh": gh(FAILED, "wheels", "UNKNOWN STEP"),
    "colours": FAILED.replace("fatal error: ", "\x1b[01;31m\x1b[Kfatal error: \x1b[m"),
    "spelled-out colours": FAILED.replace("fatal error: ", "^[[31mfatal error: ^[[0m"),
    "no-break spaces": FAILED.replace("such file", "such\xa0file"),
    "a colour before the time": FAILED.replace(
        "2026-01-05T09:00:10", "\x1b[32m2026-01-05T09:00:10"
    ),
    "a progress bar": FAILED.replace("src/a.c", " 10%\r 99%\rsrc/a.c"),
    "a stray byte": FAILED.encode().replace(b"Runner Image", b"\xff\xfe"),
    "an archive": archive({"0_wheels.txt": FAILED}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_one_answer(form):
    assert cw.load(source(SAVED[form])).jobs.height == 1
    found = best(SAVED[form])
    assert (found["line"], found["text"], found["job"]) == (11, HEADER, "wheels")


@pytest.mark.parametrize(
    ("text", "is_log"),
    [
        ("Collecting numpy\n  Downloading numpy-2.0.tar.gz\n", True),
        ("Building wheel...\nerror: Failed to build `demo`\n", True),
        ("/usr/bin/ld: cannot find -lz\n", True),
        ("We went to the shop and the error was all mine.\nPermission denied, she said.\n", False),
        ("# Notes\n\nBuilding wheels is hard.\n", False),
        ("name,size\na,1\n", False),
        ("", False),
        (archive({"demo/__init__.py": ""}), False),
    ],
)
def test_only_logs_are_recognised(text, is_log):
    assert log.recognises(source(text)) == is_log


def test_an_empty_file_does_not_read_as_a_pass():
    with pytest.raises(CiwheelsError, match="it is empty"):
        diagnose("")


def test_gh_output_is_a_run_of_many_jobs():
    text = gh(job(name="a"), "a") + gh(job(name="b"), "b") + gh(failing(HEADER, name="b"), "b")
    tables = read(text, FAILED, FAILED)
    runs = tables.jobs.select("run_key", "job", "state", "failed_step").rows_by_key("run_key")
    assert sorted(runs.values()) == [
        [("a", "passed", None), ("b", "passed", None), ("b", "failed", "Build")],
        [("wheels", "failed", "Run make")],
    ]
    assert tables.runs["origin"].to_list() == ["log", "log"]
    assert text.split("\n")[best(text)["line"] - 1].endswith(HEADER)


def test_an_archive_gives_each_job_once_with_its_step_names():
    lines = FAILED.splitlines(keepends=True)
    steps = {"1_Set up job.txt": lines[:6], "2_Compile.txt": lines[6:12], "10_End.txt": lines[12:]}
    members = {f"{j}/{name}": "".join(part) for j in "ab" for name, part in steps.items()}
    queueing = {"1_matrix.txt": "Evaluating strategy", "a/system.txt": "Waiting for a runner"}
    jobs = read(archive(members | queueing | {"0_a.txt": FAILED})).jobs
    assert jobs.select("log", "state", "failed_step").rows() == [
        ("job.log/0_a.txt", "failed", "Compile"),
        ("job.log/b", "failed", "Compile"),
    ]


def test_a_copied_job_page():
    page = "wheels (3.13)\nfailed 2 days ago in 3m 1s\nSearch logs\n2s\nRun make\n  make || echo"
    page += " 'No space left on device'\n  shell: /usr/bin/bash -e {0}\nError: the moon is full\n"
    tables = read(page + "Error: Process completed with exit code 2.\n0s\nPost job cleanup.\n")
    assert tables.jobs.select("job", "state").row(0) == ("wheels (3.13)", "failed")
    assert tables.findings["text"].to_list() == ["Error: the moon is full"]


@pytest.mark.parametrize(
    ("name", "job_name", "github_id"),
    [("logs/52345678901.log", "52345678901", 52345678901), ("3_Build (x).txt", "Build (x)", None)],
)
def test_a_file_name_identifies_its_job(name, job_name, github_id):
    jobs = cw.load(source(HEADER, name)).jobs
    assert jobs.select("job", "github_id").row(0) == (job_name, github_id)


def test_a_job_has_its_runner_and_time():
    assert read(FAILED).jobs.select("runner", "seconds").row(0) == ("ubuntu-24.04", 13)


def test_an_archive_is_refused_by_its_stated_size(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**6)
    data = bytearray(archive({"0_a.txt": FAILED}))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 2 * 10**6)
    with pytest.raises(CiwheelsError, match=r"job.log: it unpacks to 2.0 MB, over the limit"):
        read(bytes(data))


def test_a_cut_off_archive_asks_for_a_new_download():
    cut = SAVED["an archive"][:-40]
    with pytest.raises(CiwheelsError, match="Download it again"):
        read(cut)


CIBUILDWHEEL = """\
info: This container will host the build for cp312-manylinux_x86_64, cp313-manylinux_x86_64, \
cp313t-manylinux_x86_64...
Building cp312-manylinux_x86_64 wheel
sleep 58
✓ cp312-manylinux_x86_64 finished in a minute
Building cp313-manylinux_x86_64 wheel
##[group]Building wheel...
##[endgroup]
      ✓ 9.00s
##[group]{} wheel...
{}
##[endgroup]
      ✕ 1.00s"""


@pytest.mark.parametrize(
    ("title", "output", "phase", "category"),
    [
        ("Building", HEADER, "build", "toolchain"),
        ("Repairing", "ValueError: odd", "repair", "repair"),
        ("Testing", "ValueError: odd", "test", "test"),
        ("Testing", f"{HEADER}\nERROR: Failed building wheel for scipy", "test", "dependency"),
    ],
)
def test_cibuildwheel_gives_the_identifier_and_phase(title, output, phase, category):
    tables = read(failing(CIBUILDWHEEL.format(title, output)))
    found = tables.findings.select("identifier", "phase", "category").row(0)
    assert found == ("cp313-manylinux_x86_64", phase, category)
    assert tables.built["state"].to_list() == ["passed", "failed", "skipped"]
    assert tables.built["seconds"][0] == 60


@pytest.mark.parametrize(
    ("listed", "size"),
    [
        ("{}   1,000 kB", 1_024_000),
        ("cp313t-win_amd64: {} 1.5 MB in an hour, SHA256=0", 1_500_000),
    ],
)
def test_built_wheels_have_their_files_and_sizes(listed, size):
    wheel = "demo-1.0-cp313-cp313t-win_amd64.whl"
    done = "".join(f"✓ cp313{t}-win_amd64 finished in 61.50s\n" for t in ("", "t"))
    built = read(
        f"Building wheel...\n{done}2 wheels produced in 2 minutes\n  {listed.format(wheel)}\n"
    ).built
    assert built.select("filename", "bytes", "seconds").rows() == [
        (None, None, 61.5),
        (wheel, size, 61.5),
    ]


def test_drift_lists_what_changed_and_not_what_was_never_reached():
    setup = (
        "##[group]Starting container image example.org/manylinux:{}...\n"
        "-- The CXX compiler identification is GNU {}\n"
        "Cuda compilation tools, release 12, V12.4.1\n"
        "Successfully installed wheel-0.45 scikit_build_core-{}\n"
    )
    before = setup.format("2025.01", "13.3.1", "0.9") + "Successfully installed pytest-8 wheel-0.4"
    after = setup.format("2025.02", "14.2.1", "0.10") + f" + ninja==1.13\n{HEADER}\n{EXIT}"
    tables = read(job(step(before)), job(step(after), image="20260111.1"), job(name="other"))
    assert drifts(tables).drop("job_key", "job").rows() == [
        ("compiler", "CXX compiler", "GNU 13.3.1", "GNU 14.2.1"),
        ("container", "example.org/manylinux", "2025.01", "2025.02"),
        ("package", "scikit-build-core", "0.9", "0.10"),
        ("runner", "image", "ubuntu-24.04 20260104.1", "ubuntu-24.04 20260111.1"),
        ("package", "ninja", None, "1.13"),
    ]
    assert drifts(read(FAILED)).is_empty()


def test_tools_are_found_all_through_a_long_log():
    noise = "é, which is two bytes\n" * 150_000
    installs = [f"Successfully installed tool{number}-1.{number}\n" for number in range(3)]
    tools = read(noise.join(installs)).tools
    assert tools["version"].to_list() == ["1.0", "1.1", "1.2"]


def test_the_sample_broke_when_cython_moved():
    paths = sorted((files("ciwheels_nb") / "sample/logs").glob("*.log"))
    tables = cw.load(*paths).tables
    assert tables.findings["text"][0].endswith("undeclared name not builtin: long")
    assert drifts(tables).select("tool", "before", "after").row(0) == ("cython", "3.0.12", "3.1.0")


PIECES = [
    *gh(FAILED, "a").splitlines(keepends=True),
    *failing(CIBUILDWHEEL).splitlines(keepends=True),
    *("\n", "\r", "\t", "  ", "##[error]", "Caused by:", "E   ", "\x1b[", "2026-99-99T99:99:99Z "),
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=9), max_size=40).map("".join))
def test_any_text_gives_findings_that_point_at_its_lines(text):
    assume(text.strip("\ufeff").strip() and "\0" not in text and not source(text).format)
    assert log.read_all([source(text)]).jobs.height >= 1
    assert all(1 <= line <= text.count("\n") + 1 for line in log.diagnose([source(text)])["line"])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(4, len(SAVED["an archive"]) - 1), st.integers(0, 255))
def test_a_damaged_archive_gives_an_answer_or_a_refusal(place, byte):
    data = bytearray(SAVED["an archive"])
    data[place] = byte
    with suppress(CiwheelsError):
        assert cw.load(bytes(data)).jobs.height <= 1
