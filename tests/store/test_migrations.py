"""What each release stored opens whole, on every store. See the READMEs in released*/."""

import gzip
import hashlib
import json
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pymongo
import pytest
from azure.cosmos import PartitionKey
from bson import json_util
from msgspec.structs import astuple

from formats.records import Collection
from store.cosmos_client import Account
from store.migrations import FORMAT_VERSION, MIGRATIONS
from store.sqlite import SqliteStore
from store.state import read_state
from tests.support.access import bearer
from tests.support.cosmos import connection_string
from tests.support.events import collision, jsonl, logged, request
from tests.support.journals import prune
from tests.support.local import service
from tests.support.records import follow, record, records
from tiebreak.access.tokens import read_tokens

FIRST, SECOND = (Path(__file__).parent / name for name in ("released", "released-2"))
LABELS = Collection.LABELS

of_the_second_release = pytest.mark.parametrize("release", [SECOND], ids=["second"])
of_both_releases = pytest.mark.parametrize("release", [FIRST, SECOND], ids=["first", "second"])

DIES_BEFORE_THE_VERSION = """
import os, sys, pathlib
from store import journal, opening, sqlite_schema
for schema in (journal._Schema, sqlite_schema.SqliteSchema):
    schema.raise_version = lambda _, version: version == 2 and os._exit(9)
opening.open_store(sys.argv[1], pathlib.Path(sys.argv[2])).ping()
"""


def unpacked(path):
    return gzip.decompress(path.read_bytes())


@pytest.fixture
def release():
    return FIRST


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture(params=["sqlite", "mongo", "cosmos"])
def kind(request):
    return request.param


@pytest.fixture
def empty(kind, request):
    """The address of an empty store."""
    if kind == "mongo":
        return request.getfixturevalue("mongo_url")
    if kind == "cosmos":
        return connection_string(request.getfixturevalue("cosmos_endpoint"), uuid4().hex)
    return ""


@pytest.fixture
def released(release, kind, empty, home):
    """The address of a store as the release left it."""
    if kind == "mongo":
        with pymongo.MongoClient(empty) as client:
            for name, dump in json_util.loads(unpacked(release / "mongo.json.gz")).items():
                collection = client.get_default_database()[name]
                collection.insert_many(dump["documents"])
                for index in dump["indexes"]:
                    collection.create_index(list(index.pop("key").items()), **index)
    elif kind == "cosmos":
        account = Account.parse(empty)
        with account.connect() as client:
            database = client.create_database(account.database)
            container = database.create_container("records", PartitionKey("/id"))
            for item in json.loads(unpacked(release / "cosmos.json.gz")):
                container.create_item(item)
    else:
        home.mkdir()
        (home / "tiebreak.sqlite3").write_bytes(unpacked(release / "tiebreak.sqlite3.gz"))
    return empty


def digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def version_of(store):
    if isinstance(store, SqliteStore):
        with closing(sqlite3.connect(store.location)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]
    return read_state(store, "format", int)


def assert_whole(store, expected, *, except_state=()):
    for name, wanted in expected["records"].items():
        found, _ = follow(store, collection=Collection(name))
        assert digest(repr(list(map(astuple, found))).encode()) == wanted, name
        assert store.count(Collection(name)) == expected["counts"][name]
    state = {key: digest(each.value) for key, each in store.list_state("").items()}
    for key, wanted in expected["state"].items():
        assert key.startswith(except_state) or state[key] == wanted, key
    assert version_of(store) == FORMAT_VERSION
    store.insert(LABELS, records(2))
    assert follow(store, collection=LABELS)[0][:2] == records(2)


def test_each_collection_has_one_migration():
    assert sorted(each for step in MIGRATIONS for each in step.creates) == sorted(Collection)
    assert [step.version for step in MIGRATIONS] == list(range(1, FORMAT_VERSION + 1))


def test_nodes_that_start_together_all_get_a_whole_store(kind, released, expected, opened):
    nodes, together = [opened(released) for _ in range(4)], threading.Barrier(4)

    def start(node):
        together.wait()
        return node.insert(LABELS, records(2))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(start, nodes)) == 2
    assert_whole(opened(released), expected[kind])


def test_a_migration_that_was_killed_finishes_at_the_next_start(
    kind, released, expected, opened, home
):
    script = [sys.executable, "-c", DIES_BEFORE_THE_VERSION, released, home]
    assert subprocess.run(script, cwd=Path(__file__).parents[2], timeout=60).returncode == 9
    assert_whole(opened(released), expected[kind])


@pytest.mark.parametrize("kind", ["mongo", "cosmos"])
def test_its_journals_can_be_pruned(kind, released, expected, opened):
    store = opened(released)
    pages = list(store.follow(Collection.EVENTS))
    for collection in Collection:
        store.insert(collection, records(1))  # so that all of the release's entries are old
        store.delete(collection, [record(0).id])
        prune(store, collection, keeping=1)
    assert follow(store, pages[-1].cursor)[0] == []
    assert_whole(store, expected[kind])


@pytest.mark.parametrize("kind", ["mongo"])
def test_a_half_made_collection_gets_its_other_indexes(released, opened, monkeypatch):
    create_index = pymongo.collection.Collection.create_index

    def die_after_one(*args, **options):
        create_index(*args, **options)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(pymongo.collection.Collection, "create_index", die_after_one)
        with pytest.raises(SystemExit):
            opened(released).ping()
    opened(released).ping()
    with pymongo.MongoClient(released) as client:
        database = client.get_default_database()
        for suffix in ("", "_journal"):
            old, new = database[f"events{suffix}"], database[f"labels{suffix}"]
            assert new.index_information() == old.index_information()


def test_a_first_release_that_died_while_creating_its_store_is_finished(mongo_url, opened):
    with pymongo.MongoClient(mongo_url) as client:
        database = client.get_default_database()
        database.state.insert_one({"_id": "format", "value": b"1", "version": "v"})
        opened(mongo_url).ping()
        assert "time_1" in database.events.index_information()


def test_the_product_reads_all_of_it(kind, released, expected, cli, monkeypatch, tmp_path, home):
    monkeypatch.setenv("TIEBREAK_STORE", released)

    def ask(*words):
        return cli(*words, "--json").json

    assert_contains(without_traces(ask("summary"))["experiments"], expected["summary"])
    assert [each["tester"] for each in without_traces(ask("testers"))["testers"]] == [
        "Ada",
        "bob",
        "cy",
    ]
    assert [each["kind"] for each in ask("decisions")["decisions"]] == [
        *("status", "sign-off", "withdraw-sign-off", "veto", "note")
    ]
    assert ask("verdicts", "E1.2")["verdicts"][0]["verdict"] == "abort"
    assert ask("quarantine")["total"] == ask("runs")["total"] == 1
    assert [each["spans"] for each in ask("traces")["traces"]] == [14, 14]
    assert len(ask("scans")["scans"]) == 1
    refused = [request(600, "new", "gone"), request(-40 * 86_400_000, "expired")]
    (file := tmp_path / "refused.jsonl").write_bytes(jsonl(refused))
    assert ask("import", file)["erased"] == 2
    with service(home) as api:
        assert api.get("/v1/reports").status_code == 401
        api.headers["Authorization"] = f"Bearer {expected[kind]['token']}"
        report = api.get("/v1/reports/2026-W20").json()
        assert (report["revision"], report["repeatedWrites"]["high"]) == (1, 1)
        assert "Abort E1.2" in api.get("/v1/reports/2026-W20.html").text


@pytest.mark.parametrize("kind", ["sqlite"])
@pytest.mark.parametrize("change", ["late event", "forget"])
def test_its_report_stands_until_its_events_change(released, cli, tmp_path, change):
    def report(*options):
        found = cli("report", "--week", "2026-W20", "--json", *options).json
        events = found["verdicts"][1]["collisions"]
        return found["revision"], events, found["repeatedWrites"]["high"]

    if change == "forget":
        assert cli("forget", "bob").code == 0
        assert report() == (2, 4, 1)
    else:
        assert report() == (1, 8, 1)
        (file := tmp_path / "late.jsonl").write_bytes(jsonl([logged(collision(9, "late"))]))
        cli("import", file)
        assert report() == (2, 9, 1)
    assert report("--revision", 1) == (1, 8, 1)


def without_traces(answer):
    """Stored spans now give an experiment too, which those releases did not show."""
    if "experiments" in answer:
        assert answer["experiments"].pop()["id"] in ("simulated-model", "untagged")
    if "testers" in answer:
        answer["testers"] = [one for one in answer["testers"] if one["tester"] != "session unknown"]
    return answer


def assert_contains(found, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_contains(*pair)
    else:
        assert found == pytest.approx(expected)


@of_both_releases
def test_its_backup_restores_and_labels_join_the_next(
    release, expected, empty, opened, cli, monkeypatch, tmp_path
):
    (old := tmp_path / "old").write_bytes(unpacked(release / "backup.gz"))
    monkeypatch.setenv("TIEBREAK_STORE", empty)
    assert cli("restore", old).code == cli("token", "confirm").code == 0
    assert old.read_bytes() == unpacked(release / "backup.gz")
    rewritten = ("lease/", "journal/", "erasures", "tokens")
    assert_whole(opened(empty), expected["mongo"], except_state=rewritten)
    live = {token.digest for token in read_tokens(opened(empty)).live}
    secret = expected["mongo"].get("token") or expected["mongo"]["tokens"]["owner"]
    assert hashlib.sha256(secret.encode()).hexdigest() in live

    assert cli("backup", tmp_path / "new").code == 0
    with closing(SqliteStore(tmp_path / "new")) as backup:
        assert backup.count(LABELS) == expected["mongo"]["counts"].get("labels", 0) + 2


@of_the_second_release
def test_every_record_and_all_state_is_as_it_was_stored(kind, released, expected, opened):
    assert_whole(opened(released), expected[kind])


@of_the_second_release
def test_the_product_reads_what_the_release_read(
    kind, released, expected, cli, monkeypatch, tmp_path, home
):
    monkeypatch.setenv("TIEBREAK_STORE", released)
    monkeypatch.setenv("TIEBREAK_PLAN", str(SECOND / "plan.toml"))
    for command, answer in expected["read"].items():
        assert_contains(without_traces(cli(*command.split(), "--json").json), answer)
    labels = {label["text"]: label for label in cli("labels", "--json").json["labels"]}
    said = ("pause", "sing a song", "do that again")
    assert [labels[text]["kind"] for text in said] == ["action", "none", "unclear"]
    assert labels["sing a song"]["options"] == ["alarm.query", "alarm.set"]
    verdicts = cli("verdicts", "--json").json["verdicts"]
    assert {verdict["id"]: verdict["verdict"] for verdict in verdicts} == expected["verdicts"]

    for what, refused in expected["refused"].items():
        (file := tmp_path / "refused.jsonl").write_bytes(jsonl([refused]))
        assert cli("import", file, "--json").json["erased"] == 1, what

    with service(home) as api:
        statuses = {
            name: api.get("/v1/reports/2026-W20?revision=1", headers=bearer(secret)).status_code
            for name, secret in expected[kind]["tokens"].items()
        }
    assert statuses == {"owner": 200, "rae": 200, "ada": 403, "former": 401}
