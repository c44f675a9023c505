"""Rules and signatures."""

import pytest
from log_files import diagnose, failing, source

from ciwheels_nb.domain import rules
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.domain.keywords import keywords

RULES = rules.builtin()
MINE = """
[[rule]]
id = "dongle"
category = "credentials"
pattern = 'X(?P<what>\\d+)'
example = "X12"
advice = "Plug in dongle {what}, not ${{ secrets.DONGLE }}."
"""


def examples(rule):
    """A rule of several expressions has an example on each line."""
    return rule.example.splitlines() if "\n" in rule.pattern else [rule.example]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_a_rule_explains_its_examples(rule):
    explained = rules.explain(examples(rule))
    assert set(explained["rule"]) == {rule.id}
    assert "{what}" not in str(explained["advice"].to_list())
    assert rule.category in rules.CATEGORIES
    assert rule.role in rules.ROLES
    assert rule.advice or rule.role not in ("cause", "lifted")


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if rule.role in ("cause", "lifted")], ids=lambda rule: rule.id
)
def test_a_rule_finds_its_examples_in_a_log(rule):
    for example in examples(rule):
        if not example.startswith('File "'):  # a frame and its exception, which a log has apart
            found = diagnose(failing("working\n" * 20 + example))
            assert found["rule"][0] == rule.id, example


def test_ids_are_unique():
    assert len({rule.id for rule in RULES}) == len(RULES)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"No space\.? left", ["no space"]),
        (r"a\(b\)|[x|(]cd+", ["a(b)", "cd"]),
        (r"(?:alpha|beta) x", ["alpha", "beta"]),
        (r"(?:optional)?ab(?!lookahead)", ["ab"]),
        (r"(?:long|)x{0,3}", [""]),
        (r"\x41 bc", [""]),
        (r"(?x) a b", [""]),
    ],
)
def test_keywords_are_in_every_match(pattern, expected):
    assert keywords(pattern) == expected


SAME = [
    (
        "/tmp/pip-req-build-a1b2c3d4/a.c:1:9: fatal error: zstd.h: No such file or directory",
        r"D:\a\b.c(7): fatal error C1083: Cannot open include file: 'zstd.h': No such file",
    ),
    ("/x/cp311/a.c:3:1: error: 'n' undeclared", "/y/cp313t/a.c:90:12: error: ‘n’ undeclared"),
    ("No matching distribution found for torch==2.1", "No matching distribution found for torch"),
    ("demo-1.0-cp39-cp39-win32.whl is odd", "demo-1.1rc1-cp313-cp313t-win_amd64.whl is odd"),
    ("gave up on tmpab12cd34 after 3m10s (0x7f12)", "gave up on tmpzz_9xy01 after 12.5s (0x1)"),
    ("cp39-manylinux_x86_64 broke on 3.9.1", "cp313t-musllinux_aarch64 broke on 3.13.0rc1"),
    (
        "Process completed with exit code 1.",
        "Command ['python', '-m', 'build'] failed with code 2.",
    ),
    ("ninja: build stopped: subcommand failed.", "Process completed with exit code 137."),
    (
        "no tag manylinux2014_x86_64 in tmp.AbCdEfGhIj",
        "no tag manylinux2014_i686 in tmp.ZyXwVuTsRq",
    ),
    ("2026-01-05 09:00:00,123 the moon is full", "the moon is full"),
    ("[gw0] [ 5%] FAILED tests/a.py::test_b", "tests/a.py::test_b FAILED  [ 50%]"),
    (
        "ImportError: a.so: undefined symbol: f",
        "ImportError: symbol not found in flat namespace '_f'",
    ),
    ("cp: a.o: No space left on device", "OSError: [Errno 28] No space left on device"),
]
DIFFERENT = [
    ("a.c:1:9: fatal error: {}: No such file or directory", "hdf5.h", "hdf4.h"),
    ("a.c:1:9: fatal error: {}: No such file or directory", "openssl/config.h", "zstd/config.h"),
    ("{}/__init__.py:1: error: Missing return statement", "core", "extras"),
    ("undefined reference to `{}'", "f1", "f2"),
    ("No matching distribution found for {}", "nvidia-cublas-cu11", "nvidia-cudnn-cu11"),
    ("FAILED tests/test_a.py::{} - assert 0", "test_1", "test_2"),
    ("a.c(1): error {}: bad", "C2065", "C2066"),
    ("the server said HTTP {}", "418", "451"),
    ("Unable to locate package {}", "libfoo1-dev", "libfoo2-dev"),
]


@pytest.mark.parametrize("pair", SAME)
def test_equal_causes_share_a_signature(pair):
    assert rules.explain(pair)["signature"].n_unique() == 1


@pytest.mark.parametrize(("message", "one", "other"), DIFFERENT)
def test_different_errors_never_merge(message, one, other):
    assert rules.explain([message.format(one), message.format(other)])["signature"].n_unique() == 2


@pytest.mark.parametrize(
    ("message", "category"),
    [
        ("a.cpp:3:1: error: static assertion failed: too wide", "compile"),
        ("error[E0080]: evaluation panicked: assertion failed: N > 0", "compile"),
        ("a.c(3): error C2065: 'ETIMEDOUT': undeclared identifier", "compile"),
        ("a.c:3:1: error: use of undeclared identifier 'ECONNRESET'", "compile"),
        ("a.c:3:1: error: unsupported argument to '__builtin_frame_address'", "compile"),
        ("E   TypeError: f() takes 1 positional argument but 2 were given", "test"),
    ],
)
def test_a_word_that_a_message_only_quotes_does_not_name_it(message, category):
    assert rules.explain([message])["category"][0] == category


def test_a_message_of_many_lines_and_one_that_no_rule_knows():
    explained = rules.explain(["The build said:\n/usr/bin/ld: cannot find -lz\nSorry", "Hello"])
    assert explained.select("role", "category").rows() == [("cause", "link"), (None, "other")]
    assert "cannot find z." in explained["advice"][0]


def test_a_users_rule_comes_first_and_quotes_its_group():
    found = diagnose(failing("working\n" * 20 + "X7"), MINE)
    assert found.select("rule", "advice").row(0) == (
        "dongle",
        "Plug in dongle 7, not ${{ secrets.DONGLE }}.",
    )


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[[rule", "not valid TOML"),
        (MINE.replace("[[rule]]", "[rule]"), "Start each with a"),
        ("rule = [1]", "rule 1 is not a table"),
        (MINE + "fix = 'x'", "unknown key, 'fix'"),
        (MINE + "rerun = 'yes'", "Give true or false"),
        (MINE.replace('example = "X12"', ""), "has no example"),
        (MINE.replace("credentials", "secrets"), "names 'secrets'. Use one of network"),
        (MINE.replace("X(", "X(("), "bad pattern"),
        (MINE + MINE.replace("X12", "Y"), r"rule 2 \(dongle\) does not match its own example"),
    ],
)
def test_a_bad_file_of_rules_is_refused(text, fault):
    with pytest.raises(CiwheelsError, match=f"^my.toml: .*{fault}"):
        diagnose(failing("working"), source(text, "my.toml"))
