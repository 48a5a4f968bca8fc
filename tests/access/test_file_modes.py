"""Other users of the machine can read nothing that holds people's words or names."""

import os

import pytest

from tests.support.events import collision, jsonl


@pytest.fixture
def run(cli, home, tmp_path, monkeypatch):
    """Runs a command in `out`, with the usual umask, on a data folder that anyone can read."""

    def run(*args):
        os.umask(0o022)
        assert cli(*args).code == 0

    before = os.umask(0o022)
    for folder in (home, tmp_path / "out"):
        folder.mkdir()
    monkeypatch.chdir(tmp_path / "out")
    (tmp_path / "events.jsonl").write_bytes(jsonl([collision()]))
    run("import", tmp_path / "events.jsonl")
    yield run
    os.umask(before)


def open_to_others(folder):
    return [path.name for path in folder.rglob("*") if path.stat().st_mode & 0o077]


def test_only_a_plan_is_written_for_others_to_read(run, home, tmp_path):
    run("backup", "copy")
    run("export", "daily", "--out", "daily.csv")
    run("report", "--week", "2026-W20")
    run("plan", "init")
    assert len(list((tmp_path / "out").iterdir())) == 5
    assert open_to_others(home) + open_to_others(tmp_path / "out") == ["plan.toml"]


def test_a_store_that_was_left_open_is_closed(run, home):
    (home / "tiebreak.sqlite3").chmod(0o644)
    run("summary")
    assert open_to_others(home) == []
