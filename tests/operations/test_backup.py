"""Backup and restore."""

import sqlite3
import threading
from contextlib import closing
from itertools import count

import pymongo
import pytest

from formats.records import Collection
from store.protocol import StoreUnavailable
from store.sqlite import SqliteStore
from tests.support import local
from tests.support.access import bearer, issue
from tests.support.cosmos import connection_string, cosmos_server
from tests.support.events import collision, jsonl
from tests.support.processes import eventually
from tests.support.routes import route
from tiebreak.restoring import restore_backup
from tiebreak.settings import Settings


def batch(number, size=10):
    return [collision(n, f"r{n}") for n in range(number * size, (number + 1) * size)]


def events(cli):
    return sum(each["events"] for each in cli("summary", "--json").json["experiments"])


def test_a_backup_taken_under_load_holds_whole_acknowledged_batches(
    api, cli, tmp_path, monkeypatch
):
    acknowledged, done = [], threading.Event()

    def post():
        for number in count():
            acknowledged.append(api.post("/v1/events", json=batch(number)).json()["accepted"])
            if done.is_set():
                return

    (poster := threading.Thread(target=post)).start()
    eventually(lambda: len(acknowledged) > 3)
    before = sum(acknowledged)
    backed_up = cli("backup", tmp_path / "copy")
    done.set()
    poster.join()
    assert backed_up.code == 0

    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "new"))
    assert cli("restore", tmp_path / "copy").code == 0
    assert before <= events(cli) <= sum(acknowledged)
    assert events(cli) % 10 == 0


@pytest.mark.parametrize("kind", ["embedded", "mongodb"])
def test_after_a_restore_the_figures_are_those_of_the_backup(
    kind, request, home, cli, tmp_path, monkeypatch
):
    if kind == "mongodb":
        monkeypatch.setenv("TIEBREAK_STORE", url := request.getfixturevalue("mongo_url"))
    with closing(Settings().open_store()) as store:
        local.ingest(store, jsonl(batch(0)) + b"broken\n", "ada")
        secret = issue(store, "root", "admin")
        then = cli("summary", "--json").json
        assert "Backed up 11 records" in cli("backup", tmp_path / "copy").out
        local.ingest(store, batch(1), "bob")
    assert events(cli) == 20  # and the derived data now knows more than the backup
    assert "already holds records" in cli("restore", tmp_path / "copy").err

    if kind == "mongodb":
        with pymongo.MongoClient(url) as client:
            client.drop_database(client.get_default_database())
    for path in home.glob("tiebreak.sqlite3*"):
        path.unlink()
    assert "Restored 11 records" in cli("restore", tmp_path / "copy").out

    assert cli("summary", "--json").json == then
    if kind == "mongodb":  # where another machine could have revoked it
        assert cli("token", "confirm").code == 0
    with local.service(home) as api:
        assert api.post("/v1/events", json=batch(1)).status_code == 401
        assert (
            api.post("/v1/events", json=batch(1), headers=bearer(secret)).json()["accepted"] == 10
        )
    assert events(cli) == 20


def test_a_restore_that_died_can_be_run_again(workspace, cli, tmp_path, monkeypatch):
    local.ingest(workspace.store, jsonl(batch(0)) + b"broken\n")
    cli("backup", tmp_path / "copy")
    with closing(SqliteStore(tmp_path / "new" / "tiebreak.sqlite3")) as target:

        def insert_only_events(collection, records, insert=target.insert):
            if collection is not Collection.EVENTS:
                raise StoreUnavailable
            return insert(collection, records)

        with monkeypatch.context() as patch:
            patch.setattr(target, "insert", insert_only_events)
            with pytest.raises(StoreUnavailable):
                restore_backup(Settings(), target, tmp_path / "copy")
        monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "new"))
        assert "has not finished" in cli("summary").err
        assert restore_backup(Settings(), target, tmp_path / "copy").records == 11


def test_mistakes_are_named_and_lose_nothing(workspace, cli, tmp_path, monkeypatch):
    copy = tmp_path / "copy"
    assert "there is no store" in cli("backup", copy).err
    workspace.store.ping()
    assert "is empty" in cli("backup", copy).err
    local.ingest(workspace.store, batch(0))
    assert "there is no folder" in cli("backup", tmp_path / "absent" / "copy").err
    cli("backup", copy)
    whole = copy.read_bytes()
    assert "exists already" in cli("backup", copy).err

    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "new"))
    for content in (b"", b"{}\n", whole[: len(whole) // 2]):
        copy.write_bytes(content)
        assert "not a Tiebreak backup, or is damaged" in cli("restore", copy).err
    copy.write_bytes(whole)
    with closing(sqlite3.connect(copy)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "format version 99" in cli("restore", copy).err
    assert events(cli) == 0


def test_a_backup_moves_into_cosmos_db_and_out_again(workspace, cli, tmp_path, monkeypatch):
    local.ingest(workspace.store, batch(0), "ada")
    issue(workspace.store, "root", "admin")
    then = cli("summary", "--json").json, cli("token", "list", "--json").json
    cli("backup", tmp_path / "embedded")
    with cosmos_server() as endpoint, monkeypatch.context() as patch:
        patch.setenv("TIEBREAK_STORE", connection_string(endpoint))
        assert cli("restore", tmp_path / "embedded").code == 0
        assert cli("backup", tmp_path / "cosmos").code == 0
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "new"))
    cli("restore", tmp_path / "cosmos")
    cli("token", "confirm")
    assert (cli("summary", "--json").json, cli("token", "list", "--json").json) == then


@pytest.fixture
def after_the_backup(cli, tmp_path, monkeypatch):
    """Backs up, and then forgets ada, removes a record and revokes a token. Gives the tokens."""

    def act():
        texts = {"ada": "private", "bob": "stays", "cy": "a password"}
        with closing(Settings().open_store()) as store:
            local.ingest(store, [route(user=user, text=text) for user, text in texts.items()])
            tokens = {name: issue(store, name, "admin") for name in ("owner", "leaver")}
        cli("label", "private", "alarm.set", "--author", "rae")
        cli("backup", tmp_path / "copy")
        (unwanted,) = cli("records", "--containing", "password", "--json").json["records"]
        for words in (("forget", "ada"), ("remove", unwanted["id"]), ("token", "revoke", "leaver")):
            assert cli(*words).code == 0
        return tokens

    monkeypatch.setattr("store.erasing.sweeping.SETTLE_SECONDS", 0)
    return act


def working(home, tokens):
    with local.service(home) as api:
        assert api.get("/v1/jobs").status_code == 401
        answers = {name: api.get("/v1/jobs", headers=bearer(tokens[name])) for name in tokens}
    return [name for name, answer in answers.items() if answer.is_success]


@pytest.mark.parametrize("kind", ["embedded", "mongodb"])
@pytest.mark.parametrize("forgot_before", [False, True])
def test_what_went_after_the_backup_stays_gone(
    kind, forgot_before, after_the_backup, request, home, cli, tmp_path, monkeypatch
):
    if kind == "mongodb":
        monkeypatch.setenv("TIEBREAK_STORE", url := request.getfixturevalue("mongo_url"))
    if forgot_before:
        (tmp_path / "early.jsonl").write_bytes(jsonl([route(user="early")]))
        assert [cli("import", tmp_path / "early.jsonl").code, cli("forget", "early").code] == [0, 0]
    tokens = after_the_backup()
    if kind == "mongodb":
        monkeypatch.setenv("TIEBREAK_STORE", f"{url}_new")
    for path in home.glob("tiebreak.sqlite3*"):
        path.unlink()
    with local.service(home):  # started too soon, on the empty store
        pass

    assert "Left out 2 that were forgotten or removed" in cli("restore", tmp_path / "copy").out
    (left,) = cli("records", "--json").json["records"]
    assert "stays" in left["excerpt"]
    assert working(home, tokens) == ["owner"]
    with closing(Settings().open_store()) as store:
        assert local.ingest(store, [route(5, user="ada")]).erased == 1


def test_elsewhere_restored_tokens_wait_until_they_are_confirmed(
    after_the_backup, cli, tmp_path, monkeypatch
):
    tokens = after_the_backup()
    monkeypatch.setenv("TIEBREAK_HOME", str(new := tmp_path / "new"))
    tokens["new"] = cli("token", "create", "new", "--scope", "read").out.strip()
    advice = cli("restore", tmp_path / "copy").err
    assert all(words in advice for words in ("`forget`", "token confirm", "leaver, owner"))
    assert working(new, tokens) == ["new"]
    assert [cli("token", "revoke", "leaver").code, cli("token", "confirm").code] == [0, 0]
    assert working(new, tokens) == ["owner", "new"]
