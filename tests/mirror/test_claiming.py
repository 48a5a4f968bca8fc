"""Whose mirror it is, and who may read it."""

import gzip
import os
import tarfile
from collections import Counter

import polars as pl
import pytest

from tests.mirror.reading import (
    RELEASED,
    assert_mirrors,
    contents,
    files,
    listed,
    read,
    said,
    three_days,
)
from tests.support.events import jsonl
from tests.support.local import service
from tests.support.processes import eventually

REFUSAL = "holds tables from another store"


@pytest.fixture
def elsewhere(tmp_path, monkeypatch, cli):
    """Moves the commands to another data folder, with these records."""

    def move(records=()):
        monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "hoem"))
        if records:
            (file := tmp_path / "records.jsonl").write_bytes(jsonl(records))
            assert cli("import", file).code == 0

    return move


@pytest.fixture
def parquet_mirror(home, mirror):
    home.mkdir()
    store = gzip.decompress((RELEASED / "tiebreak.sqlite3.gz").read_bytes())
    (home / "tiebreak.sqlite3").write_bytes(store)
    with tarfile.open(RELEASED / "mirror.tar.gz") as archive:
        archive.extractall(mirror.parent, filter="tar")


def assert_refused(cli, mirror):
    before = contents(mirror)
    run = cli("mirror")
    assert (run.code, REFUSAL in run.err, contents(mirror)) == (1, True, before)


def test_a_service_with_a_mistyped_data_folder_leaves_it_alone(tmp_path, mirror, update):
    before = contents(mirror)
    with service(tmp_path / "hoem") as api:
        run = eventually(
            lambda: [job for job in api.get("/v1/jobs").json()["jobs"] if job["name"] == "mirror"]
        )
    assert REFUSAL in run[0]["failure"]
    assert contents(mirror) == before


def test_another_store_takes_it_only_by_force(home, mirror, update, elsewhere, cli, monkeypatch):
    elsewhere([*three_days(), *said(3, "eve")])
    assert_refused(cli, mirror)
    assert cli("mirror", "--force").code == cli("mirror").code == 0
    assert "eve" in read(mirror, "requests")["tester"]
    monkeypatch.setenv("TIEBREAK_HOME", str(home))
    assert_refused(cli, mirror)


def test_a_restored_backup_is_the_same_store(
    tmp_path, mirror, update, elsewhere, cli, monkeypatch, mongo_url
):
    assert cli("backup", tmp_path / "backup").code == 0
    elsewhere()
    monkeypatch.setenv("TIEBREAK_STORE", mongo_url)
    assert_refused(cli, mirror)
    before = files(mirror)
    assert cli("restore", tmp_path / "backup").code == cli("mirror").code == 0
    assert files(mirror) == before


def test_other_peoples_tables_are_left_alone(mirror, cli):
    pl.DataFrame({"mine": [1]}).write_delta(mirror / "requests")
    assert_refused(cli, mirror)


def test_a_parquet_mirror_is_rewritten_once(parquet_mirror, workspace, mirror, cli):
    before = {table: pl.read_parquet(mirror / table) for table in ("collisions", "requests")}
    assert cli("mirror").code == 0
    assert set(map(str, files(mirror))) == listed(mirror)
    assert not (mirror / "_manifest.json").exists()
    assert_mirrors(mirror, workspace)
    for table, rows in before.items():
        kept = ["date", "experiment", "tester", "request_id"]
        assert Counter(read(mirror, table)[kept].rows()) >= Counter(rows[kept].rows())
        assert set(read(mirror, table).columns) >= set(rows.columns)

    rewritten = contents(mirror / "requests")
    assert (cli("mirror").code, contents(mirror / "requests")) == (0, rewritten)


@pytest.mark.parametrize("records", [[], [*said(0, "eve"), *said(1, "eve")]], ids=["empty", "busy"])
def test_another_stores_parquet_mirror_is_refused(parquet_mirror, mirror, elsewhere, cli, records):
    elsewhere(records)
    assert_refused(cli, mirror)


@pytest.mark.parametrize("existing", [False, True])
def test_other_users_of_the_machine_cannot_read_it(request, mirror, cli, existing):
    if existing:
        request.getfixturevalue("parquet_mirror")
    os.umask(0o022)
    assert cli("mirror").code == 0
    assert [path for path in mirror.iterdir() if path.stat().st_mode & 0o077] == []
