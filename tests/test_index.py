import base64
import contextlib
import os
import shutil
import ssl
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pypi_simple
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from published_files import html_page, json_page, write_wheel

import ciwheels_nb as cw
from ciwheels_nb.domain import limits
from ciwheels_nb.domain.errors import CiwheelsError
from ciwheels_nb.domain.wheels import wheel_rows
from ciwheels_nb.loaders import index, wheelhouse
from ciwheels_nb.loaders.source import Source

WHEEL = "demo-1.0+cu118-cp311-cp311-win_amd64.whl"
PLAIN = "demo-1.0-cp311-cp311-win_amd64.whl"
NAMES = [WHEEL, "demo-1.1-py3-none-any.whl", "demo-1.1.tar.gz"]


def read(text, encoding="utf-8"):
    source = Source("page", text.encode(encoding))
    assert index.recognises(source)
    return index.read_all([source])


def sources(*paths):
    return [Source(path.name, path) for path in paths]


def saved(folder, pages):
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return index.read_all(sources(*(folder / name for name in pages))).wheels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_html_and_json_give_the_same_files(encoding):
    pages = [
        html_page(NAMES, attributes='data-requires-python="&gt;=3.9" data-yanked'),
        json_page(NAMES, **{"requires-python": ">=3.9", "yanked": "broken"}),
    ]
    for loaded in (read(page, encoding) for page in pages):
        columns = ["filename", "version", "accelerator_version", "requires_python", "yanked"]
        assert loaded.wheels.select(columns).row(0) == (WHEEL, "1.0", "11.8", ">=3.9", True)
        assert (loaded.wheels.height, loaded.sdists["version"].to_list()) == (2, ["1.1"])


def test_json_gives_sizes_dates_and_hashes():
    facts = {"size": 12, "upload-time": "2024-05-06T07:08:09.1Z", "hashes": {"sha256": "ab"}}
    size, time, digest = read(json_page([WHEEL], **facts)).wheels["bytes", "uploaded_at", "sha256"]
    assert (size[0], f"{time[0]:%F %T %Z}", digest[0]) == (12, "2024-05-06 07:08:09 UTC", "ab")


@pytest.mark.parametrize(
    "odd",
    [
        "demo-latest.whl",
        "demo-1.0-cp311-cp311-win32 (1).whl",
        "demo-1.0-cp311-cp311-win32-cu128.whl",
        "demo-1.0-" + "-".join([".".join("abcdefghijklmnop")] * 3) + ".whl",
    ],
)
def test_an_odd_name_is_noted_and_the_rest_load(odd):
    loaded = read(html_page([WHEEL, odd, "demo-1.0.win32.exe"]))
    assert loaded.wheels["filename"].to_list() == [WHEEL]
    assert loaded.notes["note"].to_list() == [f"Left out 1 file whose name is no wheel's: {odd}."]


def test_a_json_page_loads_from_inside_a_code_fence():
    assert cw.load(f"```json\n{json_page(NAMES)}\n```\n").wheels.height == 2


def test_a_cut_off_json_page_is_refused():
    with pytest.raises(CiwheelsError, match="page: it is cut off"):
        read(json_page(NAMES)[:-20])


@pytest.mark.parametrize(
    ("base", "url"),
    [
        ("https://me:secret@files.example.org/", f"https://files.example.org/{PLAIN}"),
        ("file:///data/", None),
        ("../", None),
    ],
)
def test_a_saved_link_is_kept_only_as_a_web_address_without_a_login(base, url):
    assert read(html_page([PLAIN], base)).wheels["url"].to_list() == [url]


@pytest.mark.parametrize(
    "text", ['{"files": [{"filename": "a.py"}], "sha": "1"}', "<html><a href='/'>x</a>", WHEEL]
)
def test_other_text_is_no_index_page(text):
    assert not index.recognises(Source("text", text.encode()))


def test_folders_tell_apart_files_of_one_name(tmp_path):
    mac = "demo-1.0-cp311-cp311-macosx_11_0_arm64.whl"
    pages = {
        f"{variant}/{cuda}/demo/index.html": html_page(
            [PLAIN, mac], f"https://files.example.org/{variant}/{cuda}/"
        )
        for variant in ("AVX2", "basic")
        for cuda in ("cu117", "cu121")
    }
    wheels = saved(tmp_path, pages)
    assert wheels.filter(os="windows")["variant", "accelerator_version"].rows() == [
        ("AVX2", "11.7"),
        ("AVX2", "12.1"),
        ("basic", "11.7"),
        ("basic", "12.1"),
    ]
    assert set(wheels.filter(os="macos")["accelerator"]) == {None}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["cu121/demo/index.html"], ("cuda", None)),
        (["cuda-tests/demo/index.html"], (None, None)),
        (["cuda/demo.html"], (None, None)),
        (["monday/demo.html", "friday/demo.html"], (None, None)),
    ],
)
def test_a_folder_that_only_happens_to_have_a_name_says_nothing(tmp_path, names, expected):
    wheels = saved(tmp_path, dict.fromkeys(names, html_page([PLAIN])))
    assert set(wheels["accelerator", "variant"].rows()) == {expected}


PIECES = ["-", ".", "+", "1", "0", "cp311", "py3", "none", "any", "_", "abi3", "win32", "é", "%"]
PIECES += ["macosx_99_99_", "manylinux_2_", "pp3", "x86_64", "\x00", "ios_1_2_", "9" * 30]
PARTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
WHEELS = st.tuples(st.sampled_from(["1", "2", "2+x"]), PARTS, PARTS, PARTS).map(
    lambda parts: "demo-{}-{}-{}-{}.whl".format(*parts)
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(WHEELS, max_size=8), st.sampled_from([html_page, json_page]), st.integers(0, 200))
def test_any_page_gives_an_answer_or_a_clear_error(names, page, cut):
    text = page([PLAIN, *names])
    loaded = read(text)
    assert PLAIN in loaded.wheels["filename"]
    assert set(cw.Builds(loaded).coverage().changes["change"]) <= {"lost", "gained"}
    with contextlib.suppress(CiwheelsError):
        part = index.read_all([Source("page", text[: -cut - 1].encode())])
        assert set(part.wheels["filename"]) <= set(loaded.wheels["filename"])


@contextlib.contextmanager
def serving(routes, tls=None, paths=None):
    """A loopback index. A route is a page, a file, or a status with a Location."""
    logins = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            if paths is not None:
                paths.append(self.path)
            answer = routes.get(self.path, (404, ""))
            status, location, body = (*answer, "") if type(answer) is tuple else (200, "", answer)
            self.send_response(status)
            self.send_header("Location", location)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", logins
        finally:
            server.shutdown()


def test_a_spec_reads_pips_index_and_keeps_its_login_out_of_the_tables(monkeypatch):
    with serving({"/simple/de-mo/": json_page(NAMES)}) as (host, logins):
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:s%2Fecret@{host}/simple")
        loaded = index.fetch("pypi:De_Mo")
        assert index.fetch("pypi:de.mo==1.1.0").wheels["filename"].to_list() == [NAMES[1]]
    assert logins[0] == "Basic " + base64.b64encode(b"me:s/ecret").decode()
    assert loaded.wheels["url"][1] == f"http://{host}/simple/de-mo/{NAMES[1]}"
    assert "ecret" not in loaded.wheels.write_json()


def test_a_login_does_not_follow_a_redirect_to_another_server():
    with (
        serving({"/demo/": html_page(NAMES, "../")}) as (other, logins),
        serving({"/cu124/demo/": (302, f"http://{other}/demo/")}) as (host, _),
    ):
        wheels = index.fetch(f"http://me:secret@{host}/cu124/demo/").wheels
    assert logins == [None]
    assert wheels["url", "accelerator_version"].row(1) == (f"http://{other}/{NAMES[1]}", "12.4")


@pytest.mark.parametrize(
    ("spec", "password", "message"),
    [
        ("pypi:absent", "secret", "pypi:absent: .* answered 404. Check the project's name"),
        ("pypi:private", "secret", "answered 401. Put your login"),
        ("pypi:portal", "secret", "lists no wheels"),
        ("pypi:huge", "secret", "over the limit"),
        ("pypi:demo==2", "secret", "no such release. Try 1.1 and 1.0"),
        ("pypi:demo>=1", "secret", "write pypi:PROJECT"),
        ("pypi:demo", "secret/", "%2F"),
    ],
)
def test_a_fetch_that_fails_says_why_without_the_login(monkeypatch, spec, password, message):
    routes = {"/demo/": json_page(NAMES), "/private/": (401, ""), "/portal/": "<html>Sign in"}
    monkeypatch.setattr(limits, "TEXT_BYTES", 10_000)
    with serving(routes | {"/huge/": html_page(NAMES * 100)}) as (host, _):
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:{password}@{host}/")
        with pytest.raises(CiwheelsError, match=message) as caught:
            index.fetch(spec)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "ends", [("<html><body>", "</body></html>"), ("", "")], ids=["html", "bare"]
)
def test_an_html_page_that_is_cut_off_is_an_error(tmp_path, ends):
    first, second = (f'<a href="{name}">{name}</a>\n' for name in NAMES[1:])
    start = ends[0] + first
    # A page without <html> that is cut between two links looks whole.
    for kept in range(0 if ends[0] else 1, len(second) - 1):
        (tmp_path / "page.html").write_text(start + second[:kept])
        with pytest.raises(CiwheelsError, match="cut off"):
            cw.load(tmp_path / "page.html")
    with serving({"/a/": start + second[:-9], "/b/": start + second + ends[1]}) as (host, _):
        with pytest.raises(CiwheelsError, match="cut off"):
            cw.load(f"http://{host}/a/")
        assert cw.load(f"http://{host}/b/").wheels.height == 1


def test_links_start_from_the_pages_base(tmp_path):
    page = html_page([PLAIN], "").replace("<body>", '<head><base href="BASE"></head><body>')
    page = page.replace('.whl"', '.whl?sig=1&amp;b=2#sha256=00"')
    (tmp_path / "page.html").write_text(page.replace("BASE", "https://files.example.org/a/"))
    (url,) = index.read_all(sources(tmp_path / "page.html")).wheels["url"]
    assert url.startswith(f"https://files.example.org/a/{PLAIN}?")
    wheel = write_wheel(tmp_path, PLAIN).read_bytes()
    routes = {"/demo/": page.replace("BASE", "../files/"), f"/files/{PLAIN}?sig=1&b=2": wheel}
    with serving(routes) as (host, _):
        assert cw.inspect(f"http://{host}/demo/").members.height == 1


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Sets up pip and uv from files and variables, in which `~a` is the address of index a.

    Indexes a, b and `public` each have a project "demo", whose build tag names the index. It
    gives the list of what `public` was asked.
    """
    pages = {
        f"/{name}/demo/": html_page([f"demo-1.0-1{name}-py3-none-any.whl"])
        for name in ("a", "b", "public")
    }
    asked = []
    for name in ("PIP_CONFIG_FILE", "UV_NO_CONFIG"):
        monkeypatch.delenv(name)
    for name, folder in {"HOME": "", "XDG_CONFIG_HOME": "user", "XDG_CONFIG_DIRS": "xdg"}.items():
        monkeypatch.setenv(name, str(tmp_path / folder))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    monkeypatch.setattr("ciwheels_nb.loaders.installers.ETC", tmp_path / "etc")
    (tmp_path / "work/sub").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work/sub")
    with (
        serving(pages | {"/locked/demo/": (401, "")}) as (private, _),
        serving(pages, paths=asked) as (public, _),
    ):
        monkeypatch.setattr(pypi_simple, "PYPI_SIMPLE_ENDPOINT", f"http://{public}/public/")

        def configure(settings):
            for name, text in settings.items():
                text = text.replace("~public", f"http://{public}/public")
                text = text.replace("~", f"http://me:secret@{private}/")
                if name.isupper():
                    monkeypatch.setenv(name, text)
                else:
                    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                    (tmp_path / name).write_text(text)
            return asked

        yield configure


LINUX = pytest.mark.skipif(sys.platform != "linux", reason="the settings' places are Linux's")
PIP_A, PIP_B = "[global]\nindex-url = ~a", "[global]\nindex-url = ~b"
UV_A, UV_B = (f'[[index]]\nurl = "~{name}"\ndefault = true' for name in "ab")
EXPLICIT = '[[tool.uv.index]]\nname = "own"\nurl = "~a"\nexplicit = true\n'
PROJECT = "work/pyproject.toml"


@LINUX
@pytest.mark.parametrize(
    "settings",
    [
        {"xdg/pip/pip.conf": PIP_A},
        {"xdg/pip/pip.conf": PIP_B, "etc/pip.conf": PIP_A},
        {"etc/pip.conf": PIP_B, ".pip/pip.conf": PIP_A},
        {".pip/pip.conf": PIP_B, "user/pip/pip.conf": PIP_A},
        {"user/pip/pip.conf": PIP_B, "venv/pip.conf": PIP_A},
        {"venv/pip.conf": PIP_B, "work/x.ini": PIP_A, "PIP_CONFIG_FILE": "../x.ini"},
        {"etc/pip.conf": PIP_A, ".pip/pip.conf": PIP_B, "x": "", "PIP_CONFIG_FILE": "../../x"},
        {"etc/pip.conf": "[install]\nindex_url: ~a", "venv/pip.conf": PIP_B},
        {"venv/pip.conf": PIP_A + "\n[search]\nindex-url = ~b", "PIP_INDEX_URL": ""},
        {"venv/pip.conf": "[install]\nindex-url = ~b", "PIP_INDEX_URL": "~a"},
        {"venv/pip.conf": "[global]\nextra-index-url =\n  ~empty\n  file:///store\n  ~a"},
        {"PIP_INDEX_URL": "~a", "PIP_EXTRA_INDEX_URL": "~public"},
        {"UV_DEFAULT_INDEX": "own=~a", "UV_INDEX_URL": "~b"},
        {"UV_INDEX_URL": "~a", "work/uv.toml": UV_B},
        {"UV_INDEX": "~empty own=~a ~b", "UV_DEFAULT_INDEX": "~b"},
        {"UV_EXTRA_INDEX_URL": "~a"},
        {"work/uv.toml": UV_A, "user/uv/uv.toml": UV_B},
        {"work/uv.toml": 'index-url = "~b"', "user/uv/uv.toml": UV_A},
        {"work/uv.toml": 'index-url = "~b"\n[pip]\nindex-url = "~a"'},
        {"etc/uv/uv.toml": UV_A},
        {"work/uv.toml": UV_B, "work/x.toml": UV_A, "UV_CONFIG_FILE": "../x.toml"},
        {PROJECT: '[[tool.uv.index]]\nurl = "~a"', "work/sub/pyproject.toml": "[tool.uv]"},
        {PROJECT: EXPLICIT + '[tool.uv.sources]\nDemo = {index = "own"}', "PIP_INDEX_URL": "~b"},
        {"PIP_INDEX_URL": "~public", "UV_DEFAULT_INDEX": "~a"},
        {"PIP_INDEX_URL": "~a/", "UV_DEFAULT_INDEX": "~a"},
    ],
    ids=str,
)
def test_a_project_comes_from_the_index_that_pip_or_uv_would_use(configure, settings):
    asked_in_public = configure(settings)
    assert cw.load("pypi:demo").wheels["filename"].to_list() == ["demo-1.0-1a-py3-none-any.whl"]
    assert asked_in_public == []


@LINUX
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"venv/pip.conf": "[global]\nindex-url = ~empty"}, "answered 404"),
        ({"UV_DEFAULT_INDEX": "~empty"}, "answered 404"),
        ({"UV_INDEX": "~locked"}, "answered 401"),
        ({"work/uv.toml": '[[index]]\nurl = "~empty"\nformat = "flat"'}, "answered 404"),
        ({"UV_INDEX": "../wheels"}, "not a valid web address"),
        ({"PIP_NO_INDEX": "yes"}, "no-index is set"),
        ({PROJECT: "[tool.uv]\nno-index = true"}, "no-index is set"),
        ({PROJECT: EXPLICIT + "default = true"}, "leave no index"),
        ({PROJECT: '[tool.uv.sources]\ndemo = [{index = "own"}]'}, "Define that index"),
        ({"PIP_INDEX_URL": "~a", "UV_DEFAULT_INDEX": "~b"}, "pip and uv use different"),
        ({"PIP_INDEX_URL": "~a", "PIP_EXTRA_INDEX_URL": "~b"}, "may be unrelated"),
        ({"venv/pip.conf": "index-url = ~a"}, "pip.conf cannot be read"),
        ({"work/uv.toml": "index-url = ~a"}, "uv.toml cannot be read"),
        ({"work/uv.toml": 'index = "~a"'}, "uv.toml cannot be read"),
    ],
    ids=str,
)
def test_in_doubt_the_name_does_not_go_to_the_public_index(configure, settings, message):
    asked_in_public = configure(settings)
    with pytest.raises(CiwheelsError, match=f"pypi:demo: .*{message}") as caught:
        cw.load("pypi:demo")
    assert asked_in_public == []
    assert "secret" not in str(caught.value)


@LINUX
@pytest.mark.parametrize(
    ("settings", "warned"),
    [
        ({PROJECT: EXPLICIT + '[tool.uv.sources]\nother = {index = "own"}'}, False),
        ({"venv/pip.conf": PIP_A, "PIP_CONFIG_FILE": os.devnull}, False),
        ({"work/uv.toml": UV_A, "UV_NO_CONFIG": "1"}, False),
        ({"UV_INDEX": "~empty"}, True),
        ({"PIP_INDEX_URL": "~empty", "PIP_EXTRA_INDEX_URL": "~public"}, True),
    ],
    ids=str,
)
def test_the_public_index_is_the_last_resort_and_that_is_said(configure, settings, warned):
    configure(settings)
    builds = cw.load("pypi:demo")
    assert builds.wheels["filename"].to_list() == ["demo-1.0-1public-py3-none-any.whl"]
    assert ("somebody else's" in builds.coverage().to_markdown()) == warned


def test_uvs_login_goes_to_the_page_and_the_wheel(tmp_path, monkeypatch):
    wheel = write_wheel(tmp_path, PLAIN).read_bytes()
    routes = {"/demo/": html_page([PLAIN], "/"), f"/{PLAIN}": wheel}
    with serving(routes) as (host, logins), serving({}) as (public, _):
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"my-own=http://{host}")
        monkeypatch.setenv("UV_INDEX_MY_OWN_USERNAME", "me@work")
        monkeypatch.setenv("UV_INDEX_MY_OWN_PASSWORD", "s/ecret")
        monkeypatch.setattr(pypi_simple, "PYPI_SIMPLE_ENDPOINT", f"http://{public}/")
        cw.inspect("pypi:demo")
    assert logins == ["Basic " + base64.b64encode(b"me@work:s/ecret").decode()] * 2


def certificate(folder, name):
    """A server's context, and the file that a client must trust to accept it."""
    key, public = folder / f"{name}.key", folder / f"{name}.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*command.split(), "-keyout", key, "-out", public], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, key)
    return context, str(public)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize("setting", ["PIP_CERT", "SSL_CERT_FILE", "PIP_CONFIG_FILE"])
def test_a_private_authority_is_trusted_beside_the_usual_ones(tmp_path, monkeypatch, setting):
    (own, own_file), (usual, usual_file) = (certificate(tmp_path, n) for n in ("own", "usual"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", usual_file)
    (config := tmp_path / "pip.conf").write_text(f"[global]\ncert = {own_file}")
    routes = {"/demo/": html_page([PLAIN], "/")}
    routes[f"/{PLAIN}"] = write_wheel(tmp_path, PLAIN).read_bytes()
    with serving(routes, own) as (host, _), serving(routes, usual) as (other, _):
        with pytest.raises(CiwheelsError, match="certificate was not accepted"):
            cw.inspect(f"https://{host}/demo/")
        monkeypatch.setenv(setting, str(config) if setting == "PIP_CONFIG_FILE" else own_file)
        assert cw.inspect(f"https://{host}/demo/").members.height == 1
        assert cw.inspect(f"https://{other}/demo/").members.height == 1
        with pytest.raises(CiwheelsError, match="certificate was not accepted"):
            cw.inspect(f"https://{host.replace('127.0.0.1', 'localhost')}/demo/")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo-1.0.2-2.tar.gz", [("demo", "1.0.2.post2")]),
        ("demo-2-1.0.zip", [("demo-2", "1.0")]),
        ("demo-7.tar.gz", [("demo", "7")]),
        ("demo-1.0.solaris-2.11.tar.gz", []),
    ],
)
def test_an_old_sdists_name_makes_no_second_project(name, expected):
    assert wheel_rows([{"filename": name}]).sdists.select("project", "version").rows() == expected


def test_local_wheels_and_sdists_are_built(tmp_path):
    wheel = write_wheel(tmp_path / "cu121", PLAIN, ">=3.9")
    (sdist := tmp_path / "demo-1.0.tar.gz").write_bytes(b"\x1f\x8b")
    assert all(map(wheelhouse.recognises, sources(wheel, sdist)))
    loaded = wheelhouse.read_all(sources(wheel, sdist))
    assert loaded.wheels[
        "stage", "host", "url", "bytes", "requires_python", "accelerator"
    ].rows() == [("built", "local", str(wheel), wheel.stat().st_size, ">=3.9", None)]
    assert loaded.sdists["version", "host"].rows() == [("1.0", "local")]


def test_local_wheels_of_one_name_take_their_build_from_their_folders(tmp_path):
    wheels = [
        write_wheel(tmp_path / f"wheels-{cuda}", PLAIN, members={"code": "x" * size})
        for cuda, size in (("cu118", 1), ("cu124", 2))
    ]
    found = wheelhouse.read_all(sources(*wheels)).wheels
    assert found["accelerator_version", "variant"].rows() == [("11.8", None), ("12.4", None)]


def test_an_artifact_gives_the_wheels_in_it_at_their_own_sizes(tmp_path):
    wheel = write_wheel(tmp_path, PLAIN, ">=3.9")
    with zipfile.ZipFile(artifact := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(wheel, f"dist/{PLAIN}")
        archive.writestr(f"__MACOSX/dist/._{PLAIN}", "")
    with zipfile.ZipFile(logs := tmp_path / "logs.zip", "w") as archive:
        archive.writestr("0_build.txt", PLAIN)
    assert [wheelhouse.recognises(source) for source in sources(artifact, logs)] == [True, False]
    assert wheelhouse.read_all(sources(artifact)).wheels[
        "url", "bytes", "requires_python"
    ].rows() == [(f"{artifact}!/dist/{PLAIN}", wheel.stat().st_size, ">=3.9")]


@pytest.mark.parametrize("kept", [0, 2, 100])
def test_a_cut_off_wheel_is_refused(tmp_path, kept):
    wheel = write_wheel(tmp_path, PLAIN)
    wheel.write_bytes(wheel.read_bytes()[:kept])
    with pytest.raises(CiwheelsError, match=f"{PLAIN}: it cannot be unpacked"):
        wheelhouse.read_all(sources(wheel))
