"""No secret reaches a terminal, a frame or a snapshot, and ordinary errors stay readable."""

import json
import re
import zipfile
from pathlib import PureWindowsPath

import polars as pl
import pytest
from contents_wheels import served
from published_files import json_page
from runs import NO_TOKEN, log, page

import ciwheels_nb as cw
from ciwheels_nb import cli
from ciwheels_nb.domain import knowledge, rules
from ciwheels_nb.domain.masking import mask

SECRETS = knowledge.read("secrets")
WORD = "xyzzyplugh"  # no digit, so that nothing can find it by its looks
LONG = WORD * 4
ERROR = "a.c:1:10: fatal error: zstd.h: No such file or directory"
LEAKS = [
    *(f"  TWINE_PASSWORD: {value}" for value in (WORD, f"two {WORD}", f"a;b,c){WORD}!")),
    f"TWINE_PASSWORD=two {WORD}",
    f"+ DB_PASS={WORD} make",
    f'export TWINE_PASSWORD="two {WORD}"',
    f"declare -x NPM_AUTH='two {WORD}'",
    f'{{"user":"me","password":"a\\"{WORD}"}}',
    f'{{\\"accessToken\\":\\"{WORD}\\"}}',
    f'{{"auths":{{"example.org":{{"auth":"{WORD}"}}}}}}',
    f"env = {{'API_TOKEN': 'two {WORD}', 'user': 'me'}}",
    f'os.environ["GH_TOKEN"] = "{WORD}"',
    f"password = two {WORD}",
    f"password:{WORD}",
    f"aws_secret_access_key = a/{WORD}",
    f"//example.org/:_authToken={WORD}",
    f'$env:TWINE_PASSWORD = "two {WORD}"',
    f"$token = '{WORD}'",
    f'[Environment]::SetEnvironmentVariable("GH_TOKEN", "{WORD}")',
    f'ConvertTo-SecureString "two {WORD}" -AsPlainText',
    f"Publish-Module -NuGetApiKey {WORD}",
    f"https://me@corp.example:{WORD}@example.org/simple",
    f"https://me:a@{WORD}@example.org/simple",
    f"https://me:a/{WORD}@example.org/simple",
    f"https://{WORD}:x-oauth-basic@example.org/a.git",
    f"https://{WORD}:@example.org/simple",
    f"git+https://{WORD}@example.org/a.git",
    f"https://example.org/a?X-Amz-Signature={WORD}",
    f"https://example.org/services/T01/B02/{LONG}",
    f"twine upload -u __token__ -p {WORD} dist/*",
    f"twine upload -p{WORD}",
    f"twine upload -p 'two {WORD}'",
    f"twine upload --password={WORD}",
    f'wget --http-password  "two {WORD}"',
    f"uv publish -t {WORD}",
    f"hatch publish -u me -a {WORD}",
    f"anaconda -t {WORD} upload a.conda",
    f"curl -u me@corp.example:{WORD} https://example.org",
    f"CalledProcessError: Command '['twine', 'upload', '-p', 'two {WORD}']' returned non-zero",
    f"CalledProcessError: Command '['anaconda', '-t', '{WORD}', 'upload']' returned non-zero",
    f"CalledProcessError: Command 'hatch publish -a {WORD}' returned non-zero exit status 1.",
    f"machine example.org login ci password {WORD}",
    f"machine example.org\n  login ci\n  password {WORD}",
    f"Authorization: {WORD}",
    f"> Proxy-Authorization: Negotiate {WORD}",
    f'curl -H "Authorization: ApiKey {WORD}" https://example.org',
    f"headers={{'Authorization': 'Basic {WORD}'}}",
    f"curl -H 'X-Api-Key: {WORD}'",
    f"Cookie: theme=dark; session={WORD}",
    f"curl -H 'Set-Cookie: {WORD}'",
    f"key: -----BEGIN RSA PRIVATE KEY----- {WORD} -----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\nA{LONG}{'b' * 23}\n{WORD}==\n-----END PRIVATE KEY-----",
    f"url=me%3Aghp_{LONG}%40example.org",
    f"'a\\npypi-Ag{LONG}'",
    f"'a\\nhf_{LONG}'",
    f"eyJ{WORD}.{WORD}.{WORD}",
    f"{'x ' * 240}https://me:{WORD}{'y' * 30}@example.org",  # across the cut of a long line
]


def saved_text(builds, folder):
    with zipfile.ZipFile(builds.save(folder / "saved.ciwheels")) as archive:
        return str([pl.read_parquet(archive.read(name)).rows() for name in archive.namelist()[1:]])


@pytest.mark.parametrize("leak", LEAKS)
def test_a_secret_in_a_log_goes_nowhere(leak, tmp_path):
    text = log("wheels", *leak.split("\n"), ERROR)
    builds = cw.load(text)
    shown = builds.failures().to_text()
    assert "zstd.h" in shown
    assert "***" in shown
    assert WORD not in shown + saved_text(builds, tmp_path) + str(cw.diagnose(text).rows())
    assert mask(mask(leak)) == mask(leak)


@pytest.mark.parametrize("secret", SECRETS["secret"], ids=lambda secret: secret["what"])
def test_each_pattern_masks_its_example_and_no_more(secret):
    example = secret["example"]
    assert mask(re.sub("[«»]", "", example)) == re.sub("«.*?»", "***", example)


@pytest.mark.parametrize(
    "text",
    [
        *SECRETS["ordinary"],
        "https://example.org:8080/a@b sha256=" + "0a" * 32,
        "0a" * 32,
        "error: unexpected token: identifier",
        "the password is stale\npassword required",
        "TOKEN=$TOKEN token=None id-token: write",
        "pypa/gh-action-pypi-publish@release/v1 scikit-build-core-and-many-friends",
    ],
)
def test_ordinary_text_stays_readable(text):
    assert mask(text) == text


def test_our_own_advice_is_not_taken_for_a_secret():
    texts = [text for rule in rules.builtin() for text in (rule.advice, rule.example)]
    assert [text for text in texts if mask(text) != text] == []


def test_advice_does_not_quote_a_secret(tmp_path):
    own = "[[rule]]\nid = 'a'\npattern = 'bad password=(?P<what>.+)'\nexample = 'bad password=1'\n"
    (tmp_path / "rules.toml").write_text(own + "advice = 'Replace {what}.'")
    builds = cw.load(page(("wheels", f"bad password={WORD}")), rules=tmp_path / "rules.toml")
    assert WORD not in saved_text(builds, tmp_path)


WORKFLOW = f"""on: push
jobs:
  wheels:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        index: ["https://me:{WORD}@example.org", "https://example.org"]
        password: [{WORD}]
        python: ["3.13"]
"""


@pytest.mark.parametrize(
    "source",
    [
        page((f"wheels (https://me:{WORD}@example.org, cp313)", NO_TOKEN)),
        page(("wheels", NO_TOKEN), title=f"Try GH_TOKEN={WORD} #7"),
        json.dumps([{"databaseId": 7, "workflowName": "W", "displayTitle": f"password={WORD}"}]),
        json_page(["demo-1.0-py3-none-any.whl"], url=f"https://example.org/a?signature={WORD}"),
        WORKFLOW,
    ],
)
def test_a_secret_in_any_other_source_is_not_saved(source, tmp_path):
    saved = saved_text(cw.load(source), tmp_path)
    assert "***" in saved
    assert WORD not in saved


def test_a_masked_matrix_keeps_its_axes_and_its_json():
    declared = cw.load(WORKFLOW).declared
    assert declared["python"].to_list() == ["3.13", "3.13"]
    assert json.loads(declared["values"][0])["password"] == "***"


@pytest.mark.parametrize(
    "words",
    [
        ["failures", "--os", f"https://me:{WORD}@example.org"],
        ["inspect", f"ftp://me:{WORD}@example.org/demo.whl"],
        ["failures", f"--token={WORD}"],
    ],
)
def test_an_error_does_not_quote_a_secret(words, capsys):
    assert cli.main(words) == 2
    assert WORD not in capsys.readouterr().err


def test_a_wheel_behind_a_signed_link_can_still_be_inspected(demo_wheels, tmp_path):
    wheel = demo_wheels[0]
    signed = f"/{wheel.name}?e=1&s={WORD}"
    listing = f'<html><body><a href="{signed}">{wheel.name}</a></body></html>'
    with served({"/demo/": listing.encode(), signed: wheel.read_bytes()}) as (address, _):
        builds = cw.load(f"{address}/demo/").with_contents()
    assert "demo/table.bin" in builds.inspect().members["path"]
    assert WORD not in saved_text(builds, tmp_path) + str(builds.wheels.rows())


def test_a_snapshot_does_not_name_a_windows_home_folder(demo_wheels, tmp_path, monkeypatch):
    tables = cw.load(demo_wheels[0]).tables
    paths = {"url": pl.lit(r"c:\Users\Ada\dist\a.whl"), "location": pl.lit("C:/Users/Ada/dist")}
    builds = cw.Builds(tables.having(wheels=tables.wheels.with_columns(**paths)))
    monkeypatch.setattr("pathlib.Path.home", lambda: PureWindowsPath(r"C:\Users\Ada"))
    assert "Ada" not in saved_text(builds, tmp_path)
