"""The parser's tables are a pickle, so they are read only from where no one else can write."""

import pytest

from horus_compile.frontends.dsl.grammar import cache_file


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "cache").mkdir(0o700)
    return tmp_path / "cache"


def test_it_is_made_outside_the_project_and_mended_when_damaged(written, home):
    project = written("")
    project.env["XDG_CACHE_HOME"] = str(home)
    project.horus("check", "wf.horus")
    (cache,) = (home / "horus-compile").iterdir()
    made = cache.stat().st_mtime_ns
    project.horus("check", "wf.horus")
    assert cache.stat().st_mtime_ns == made
    cache.write_bytes(cache.read_bytes()[:500])
    assert project.horus("check", "wf.horus").output == "wf.horus: 0 tasks, no mistakes\n"
    assert cache.stat().st_size > 500
    assert project.names(".") == ["wf.horus"]


@pytest.mark.parametrize("folder", ["horus-compile", "."])
def test_a_folder_that_others_can_write_is_not_used(home, folder):
    assert cache_file()
    (home / folder).chmod(0o777)
    assert cache_file() is None


def test_a_link_in_its_place_is_not_followed(home, tmp_path):
    (tmp_path / "elsewhere").mkdir(0o700)
    (home / "horus-compile").symlink_to(tmp_path / "elsewhere")
    assert cache_file() is None


@pytest.mark.parametrize("place", ["relative", "/dev/null"])
def test_with_no_place_for_it_there_is_none(monkeypatch, place):
    monkeypatch.setenv("XDG_CACHE_HOME", place)
    assert cache_file() is None
