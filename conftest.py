"""Fixtures for the tests, the docstrings' examples and the notebooks alike."""

import os
import random
import shutil
import tempfile
import zipfile

import pytest
from hypothesis import settings

pytest_plugins = ["standin_fixtures"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/golden/*.txt")


def pytest_configure(config):
    """No test may see the user's tokens, cache, indexes or Jupyter settings."""
    home = tempfile.mkdtemp(prefix="ciwheels-tests-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "PIP_", "UV_", "SSL_CERT_")):
            del os.environ[name]
    os.environ.update(PIP_CONFIG_FILE=os.devnull, UV_NO_CONFIG="1")
    for name in (
        *("CIWHEELS_CACHE_DIR", "GH_CONFIG_DIR", "IPYTHONDIR"),
        *("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"),
    ):
        os.environ[name] = os.path.join(home, name.lower())  # noqa: PTH118


@pytest.fixture
def golden(request):
    """`golden("failures", a, b)` holds the views' text, or plain strings, to tests/golden/."""

    def check(name, *views):
        texts = [view if isinstance(view, str) else view.to_text(100) for view in views]
        text = f"\n{'=' * 100}\n".join(texts).rstrip() + "\n"
        path = request.config.rootpath / "tests" / "golden" / f"{name}.txt"
        if request.config.getoption("--update-golden"):
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8")

    return check


@pytest.fixture
def demo_wheels(tmp_path):
    """Two releases of a wheel whose data file grows."""
    paths = []
    for version, size in (("1.0", 10_000), ("2.0", 90_000)):
        paths.append(tmp_path / f"demo-{version}-py3-none-any.whl")
        with zipfile.ZipFile(paths[-1], "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr("demo/__init__.py", "")
            wheel.writestr("demo/table.bin", random.Random(size).randbytes(size))
            metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: {version}\n"
            wheel.writestr(f"demo-{version}.dist-info/METADATA", metadata)
    return paths
