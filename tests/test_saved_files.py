"""Files as people save them give the clean file's answer, or an error that names the cause."""

import gzip
import re

import pytest
from log_files import HEADER, archive, failing, gh, job, step
from runs import EXIT, NO_TOKEN, RED, page

import ciwheels_nb as cw
from ciwheels_nb.cli import main
from ciwheels_nb.domain import limits

LINK = "/usr/bin/ld: cannot find -lz"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nValueError: odd\n'
BUILD = failing(HEADER, name="build")
NOTE = "2026-01-05T08:59:00.0000000Z Waiting for a runner to pick up this job...\n"
ARCHIVE = {
    "0_sdist.txt": job(step("done"), name="sdist"),
    "1_build.txt": BUILD,
    "2_link.txt": failing(LINK, name="link"),
    "3_matrix.txt": NOTE,
    "build/1_Set up job.txt": "".join(BUILD.splitlines(keepends=True)[:6]),
    "build/2_Compile.txt": "".join(BUILD.splitlines(keepends=True)[6:]),
    "build/system.txt": NOTE,
    "skipped/system.txt": NOTE,
}
JOBS = [("build", "failed", "Compile"), ("link", "failed", "Run make"), ("sdist", "passed", None)]


def saved(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def one(folder, name, content):
    return saved(folder, {name: content}) / name


def jobs(*sources):
    return sorted(cw.load(*sources).jobs.select("job", "state", "failed_step").rows())


def under(folder, contents):
    return {folder + name: content for name, content in contents.items()}


@pytest.mark.parametrize(
    "members",
    [
        under("logs_7/", ARCHIVE),
        under("Downloads/logs_7/", ARCHIVE),
        {name.replace("/", "\\"): text for name, text in under("logs_7/", ARCHIVE).items()},
        under("logs_7/", ARCHIVE) | under("__MACOSX/logs_7/._", {"1_build.txt": "error: x"}),
        {"logs_7.zip": archive(ARCHIVE)},
        under("a/", ARCHIVE | {"runner-diagnostic-logs/1.zip": archive({"a.log": TRACEBACK})}),
    ],
    ids=["its folder", "two folders", "backslashes", "Finder", "twice", "a debug run"],
)
def test_an_archive_is_read_however_it_was_zipped(tmp_path, members):
    path = one(tmp_path, "logs.zip", archive(members))
    assert jobs(path) == JOBS
    best = cw.diagnose(path).filter(rank=1)
    assert best.select("job", "text").rows() == [("build", HEADER), ("link", LINK)]


def test_an_unpacked_archive_is_read_as_its_zip(tmp_path):
    assert jobs(saved(tmp_path, ARCHIVE)) == JOBS
    assert jobs(*tmp_path.iterdir()) == JOBS  # as a shell expands `logs/*`


def test_two_unpacked_archives_are_two_runs(tmp_path):
    other = {"0_docs.txt": failing(LINK, name="docs")}
    assert cw.load(saved(tmp_path, under("a/", ARCHIVE) | under("b/", other))).runs.height == 2


@pytest.mark.parametrize("names", [("linux.log", "macos.log"), ("1_linux.txt", "2_macos.txt")])
def test_a_zip_of_plain_logs(tmp_path, names):
    path = one(tmp_path, "logs.zip", archive(dict(zip(names, (HEADER, LINK), strict=True))))
    assert jobs(path) == [("linux", "failed", None), ("macos", "failed", None)]


def test_a_zip_of_wheels_and_logs(tmp_path, demo_wheels):
    wheel = demo_wheels[0]
    members = {f"dist/{wheel.name}": wheel.read_bytes(), "logs/linux.log": HEADER}
    builds = cw.load(one(tmp_path, "artifact.zip", archive(members)))
    assert builds.jobs["job"].to_list() == ["linux"]
    assert builds.wheels["filename"].to_list() == [wheel.name]
    assert builds.with_contents().tables.inspected.height == 1


def test_a_gzipped_log(tmp_path, capsys):
    path = one(tmp_path, "linux.log.gz", gzip.compress(HEADER.encode()))
    assert jobs(path) == jobs(tmp_path) == [("linux", "failed", None)]
    assert cw.diagnose(path)["text"][0] == HEADER
    assert main(["failures", str(path)]) == 0
    assert "zstd.h" in capsys.readouterr().out


def test_a_cut_off_gzip_file_is_refused(tmp_path):
    path = one(tmp_path, "a.log.gz", gzip.compress(BUILD.encode())[:-20])
    with pytest.raises(cw.CiwheelsError, match=r"a\.log\.gz: it cannot be unpacked"):
        cw.load(path)


def test_a_gzipped_log_is_held_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", 10**5)
    with pytest.raises(cw.CiwheelsError, match="over the limit"):
        cw.load(one(tmp_path, "a.log.gz", gzip.compress(BUILD.encode() * 1000)))


def test_zips_inside_a_zip_share_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10**5)
    inner = archive({"a.log": BUILD * 80})
    with pytest.raises(cw.CiwheelsError, match="it unpacks to"):
        cw.load(archive({"a.zip": inner, "b.zip": inner}))


def test_a_paste_with_fewer_annotations_than_it_counts():
    text = f"Annotations\n5 errors\ndocs\n{EXIT}\nSign the wheels\n{NO_TOKEN}\n\ndocs\nIt broke.\n"
    assert cw.load(text).annotations.select("job", "message").rows()[:2] == [
        ("docs", EXIT),
        ("Sign the wheels", NO_TOKEN),
    ]


GH_VIEW = """X main Wheels · 77
Triggered via push about 1 hour ago

JOBS
✓ sdist in 9s (ID 1)
X build in 2m1s (ID 2)
  ✓ Set up job
  X Compile

View this run on GitHub: https://github.com/demo/zlibby/actions/runs/77
"""
GH_CHECKS = "".join(
    f"{mark}  Wheels/{name} (push)  9s  https://github.com/demo/zlibby/actions/runs/77/job/{n}\n"
    for n, (mark, name) in enumerate([("✓", "sdist"), ("X", "build")], 1)
)


def through_powershell(text, code_page):
    """PowerShell 5 reads a program's output in the console's code page, and saves UTF-16."""
    return text.encode().decode(code_page, "replace").replace("\ufffd", "?").encode("utf-16")


@pytest.mark.parametrize("text", [GH_VIEW, GH_CHECKS], ids=["run view", "pr checks"])
@pytest.mark.parametrize("code_page", ["cp437", "cp850", "cp866", "cp1252", "gbk", "cp932"])
def test_gh_output_in_a_code_page_is_refused(text, code_page):
    assert cw.load(text).jobs.height == 2
    for data in (through_powershell(text, code_page), text.encode(code_page, "replace")):
        with pytest.raises(cw.CiwheelsError, match=r"code page.*again as UTF-8"):
            cw.load(data)


@pytest.mark.parametrize(
    "text", [page(("Schrödinger", EXIT)), "on: push\njobs:\n  a: {name: Schrödinger, runs-on: x}"]
)
def test_a_name_in_a_code_page_is_not_misread(text):
    with pytest.raises(cw.CiwheelsError, match="code page"):
        cw.load(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("message", "code_page"), [("找不到这个头文件", "gbk"), ("Не удается открыть файл", "cp1251")]
)
def test_a_log_is_refused_only_if_its_cause_cannot_be_read(message, code_page):
    data = failing(f"a.c(3): fatal error C1083: {message}: zstd.h").encode(code_page)
    for read in (cw.load, cw.diagnose):
        with pytest.raises(cw.CiwheelsError, match=r"code page.*again as UTF-8"):
            read(data)
    assert cw.diagnose(failing(f"{message}\n{HEADER}").encode(code_page))["text"][0] == HEADER
    # Where the runner itself garbled the line, saving it again would not help.
    assert "C1083" in cw.diagnose(data.decode(errors="replace"))["text"][0]
    assert "zstd.h" in cw.diagnose(BUILD.encode().replace(b"such", b"\xff\xfe"))["text"][0]


@pytest.mark.parametrize("code_page", ["cp437", "cp850", "cp1252"])
def test_cibuildwheels_marks_survive_powershell(code_page):
    stages = f"Building wheel...\n{HEADER}\n   ✓ 9.00s\nTesting wheel...\n{TRACEBACK}   ✕ 1.00s"
    text = failing(f"Building cp313-win_amd64 wheel\n{stages}")
    clean, garbled = cw.load(text), cw.load(through_powershell(text, code_page))
    assert garbled.tables.built.equals(clean.tables.built)
    columns = ["line", "category", "identifier", "phase"]
    assert garbled.findings[columns].equals(clean.findings[columns])


def test_pips_garbled_marks_do_not_hide_the_reason():
    text = failing(
        "  error: subprocess-exited-with-error\n"
        "  × Getting requirements to build wheel did not run successfully.\n"
        "  │ exit code: 1\n  ╰─> [1 lines of output]\n"
        "      Choose a backend first\n      [end of output]"
    )
    assert cw.diagnose(through_powershell(text, "cp437"))["text"][0] == "Choose a backend first"


HTML = "".join(f"<div>\n{line}\n</div>\n" for line in RED.splitlines())
MHTML = (
    "From: <Saved by Blink>\nSubject: Wheels\n\tof demo\nMIME-Version: 1.0\n"
    'Content-Type: multipart/related;\n\ttype="text/html"\n\n--part\nContent-Type: text/html\n\n'
)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (MHTML + HTML, "MHTML"),
        ((MHTML + HTML).replace("\n", "\r\n"), "MHTML"),
        (f"\n\n<!DOCTYPE html>\n{HTML}", "HTML"),
        ("{\\rtf1\\ansi\n" + RED, "RTF"),
    ],
    ids=["MHTML", "MHTML with CRLF", "HTML", "RTF"],
)
def test_a_page_saved_with_its_markup_is_refused(text, kind):
    with pytest.raises(cw.CiwheelsError, match=f"it is {kind} .*select all"):
        cw.load(text)


@pytest.mark.parametrize(
    "header",
    [
        "Per Push ausgelöst\nada hat 1a2b3c4 gepusht\nStatus\nFehler\nGesamtdauer\n5 Min.\n"
        "wheels.yml\non: push\nMatrix: wheels\nAnmerkungen\n1 Fehler",
        "通过推送触发\n状态\n失败\n总时长\n5分钟\nwheels.yml\n触发\uff1a推送\n注释\n1 个错误",
    ],
    ids=["German", "Chinese"],
)
@pytest.mark.parametrize("message", [EXIT, LINK])
def test_a_translated_page_is_refused(header, message):
    with pytest.raises(cw.CiwheelsError, match=r"translated.*original"):
        cw.load(f"Leser #7\n{header}\nbuild (cp312)\n{message}\n")


def test_a_decimal_comma_is_not_dropped():
    sizes = [("a", "29,3 KB"), ("b", "1,25 MB"), ("c", "1,020 KB"), ("d", "1.020 Bytes")]
    artifacts = cw.load(page(("build", EXIT), artifacts=sizes)).artifacts
    assert artifacts["bytes"].to_list() == [30_003, 1_310_720, 1_044_480, 1020]


@pytest.mark.parametrize("gap", ["\n", " "])
@pytest.mark.parametrize(
    ("trigger", "event"),
    [("Manually triggered", "workflow_dispatch"), ("Triggered via schedule", "schedule")],
)
def test_a_run_that_no_push_started_keeps_its_event_commit_and_branch(trigger, event, gap):
    who = gap.join(["ada", "1a2b3c4", "release/2.x"])
    text = f"Wheels #7\n{trigger} 2 days ago\n{who}\nStatus{gap}Success\nTotal duration{gap}5m 3s\n"
    run = cw.load(text).runs.select("event", "sha", "branch").row(0)
    assert run == (event, "1a2b3c4", "release/2.x")


DOCUMENTS = {
    "faq.md": f"# FAQ\n\n{TRACEBACK}",
    "logs.md": f"# Reading logs\n\n{BUILD}",
    "usage.rst": f"Usage\n=====\n\n{TRACEBACK}",
    "demo.py": f'"""\n{TRACEBACK}"""\n',
    "test_page.py": f'PAGE = """\n{RED}"""\n',
    "lib.rs": f"/*\n{TRACEBACK}*/\n",
    "faq.html": f"<html><pre>\n{TRACEBACK}</pre></html>\n",
    "doctest.txt": f">>> demo.read(1)\n{TRACEBACK}",
    "README": f"Without the library you will see this:\n\n{TRACEBACK}",
    "release": f"#!/bin/sh\ncat <<END\n{TRACEBACK}END\n",
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_documentation_in_a_folder_or_a_zip_is_no_run(tmp_path, name):
    logs = ["a.log", "b.txt", "c", "d.stderr", "e.log.old", "f-3.12"]
    contents = {name: DOCUMENTS[name]} | {log: f"{TRACEBACK}{log}" for log in logs}
    for source in (saved(tmp_path, contents), archive(contents)):
        builds = cw.load(source)
        assert builds.jobs.height == len(logs)
        assert name in builds.tables.notes["note"].str.join().item()


@pytest.mark.parametrize(
    "text",
    [
        "<html>\n<h1>502 Bad Gateway</h1>\nerror: Connection reset by peer\n</html>",
        '\ufeff<?xml version="1.0"?><Error><Code>AuthenticationFailed</Code><Message>No.\n'
        "Time:2026-01-05T09:00:00.0000000Z</Message></Error>",
        "<Error>\n<Message>\nerror: Request has expired\n</Message></Error>",
        '{"error": "fatal: Connection timed out"}',
        "HTTP/2 503\r\nserver: x\r\n\r\n<html>\nerror: Service Unavailable\n</html>",
    ],
    ids=["HTML", "XML", "bare XML", "JSON", "with headers"],
)
def test_a_saved_error_page_is_no_log(tmp_path, text):
    path = one(tmp_path, "52345678901.log", text)
    for read, source in ((cw.load, path), (cw.load, tmp_path), (cw.diagnose, path)):
        with pytest.raises(cw.CiwheelsError):
            read(source)


def test_text_that_is_no_log_is_not_diagnosed_as_a_pass():
    with pytest.raises(cw.CiwheelsError, match="no known kind"):
        cw.diagnose("Sign in to view logs\n")


JOB_PAGE = (
    f"wheels (3.13)\nfailed 2 days ago in 3m 1s\nSearch logs\nRun make\n{HEADER}\nError: {EXIT}\n"
)
GH_LOG = gh(BUILD, "build")


@pytest.mark.parametrize(
    ("clean", "edited"),
    [
        (BUILD, f"{BUILD}\n  \n\n"),
        (JOB_PAGE, JOB_PAGE.replace("\n", " \n")),
        (GH_LOG, re.sub(r"(?m)^.*shell: .*$", "\x1b[32m\\g<0>\x1b[0m", GH_LOG)),
    ],
    ids=["blank lines at the end", "spaces at the ends of lines", "a coloured line"],
)
def test_what_an_editor_or_a_terminal_adds_changes_no_job(clean, edited):
    assert cw.load(edited).jobs.equals(cw.load(clean).jobs)
