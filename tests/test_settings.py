"""`[tool.ciwheels]`."""

import pytest

from ciwheels_nb import CiwheelsError
from ciwheels_nb.domain.settings import Settings
from ciwheels_nb.loaders import settings


def configured(tmp_path, text):
    (path := tmp_path / "pyproject.toml").write_text(text)
    return settings.read(path)


def test_settings_are_read_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert settings.read(None) == Settings()
    lines = 'file-limit = "200 MiB"\nproject_limit = "1.5 GB"\nmax_growth = "40%"'
    configured(tmp_path, f"[tool.ciwheels]\n{lines}")
    assert settings.read(None) == Settings(
        file_limit=200 * 2**20, project_limit=1_500_000_000, max_growth=0.4
    )
    with pytest.raises(CiwheelsError, match=r"absent.toml: No such file"):
        settings.read(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("drops = []", "'drops' is not a key. Did you mean drop?"),
        ('drop = [{ platform = "win32" }]', "'platform' is not a key"),
        ('drop = ["win32"]', "'win32' should be a table"),
        ("drop = [{}]", "should be a list such as"),
        ("drop = [{ python = 3.10 }]", "in quotation marks"),
        ('drop = [{ floor = "2.28" }]', "glibc 2.28"),
        ("file_limit = 200", "a size with its unit"),
        ("max_growth = 25", "a percentage"),
        ('drop = [{ os = "windwos" }]', "Did you mean windows"),
        ('host = "nexus"', "for any other"),
        ("back_ports = [1.9]", "a list such as"),
        ("drop = [", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, line, message):
    with pytest.raises(CiwheelsError, match=rf"pyproject.toml: .*{message}"):
        configured(tmp_path, f"[tool.ciwheels]\n{line}")
