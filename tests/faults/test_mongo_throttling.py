"""A real mongod answers 16500, as Cosmos DB's MongoDB API does when it throttles."""

import logging
from contextlib import closing, contextmanager
from uuid import uuid4

import pymongo
import pytest
import stamina
from bson import ObjectId

from ingest.pull.puller import open_source
from store.opening import open_store
from store.protocol import StoreUnavailable
from tests.support.clusters import replica_set
from tests.support.events import T0
from tests.support.journals import prune
from tests.support.records import EVENTS, follow, record, traffic


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("throttling")
    with replica_set(folder, 1, "--setParameter", "enableTestCommands=1") as started:
        yield started


@pytest.fixture
def url(server):
    return server.url(uuid4().hex)


@pytest.fixture
def client(url):
    with pymongo.MongoClient(url) as client:
        yield client


@pytest.fixture
def throttling(client):
    """Refuses the next two of these commands, and checks that it came to that."""

    def configure(mode, **data):
        return client.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)

    @contextmanager
    def throttling(*commands, mode=None):
        before = configure(mode or {"times": 2}, failCommands=commands, errorCode=16500)["count"]
        try:
            with stamina.set_testing(True, attempts=4):  # without the waits
                yield
        finally:
            after = configure("off")["count"]
        assert after > before

    return throttling


def test_reads_and_writes_of_the_store_are_waited_out(url, home, throttling, caplog):
    caplog.set_level(logging.DEBUG)
    # More than a first batch of a cursor, with many received at once.
    stored = [record(n, key="k", received_at=T0 + n // 70) for n in range(250)]
    with closing(open_store(url, home)) as store:
        store.put_state("token/a", b"1", None)
        with throttling("insert"):
            assert store.insert(EVENTS, stored[:-1]) == 249
        store.insert(EVENTS, stored[-1:])
        with throttling("update"):
            prune(store, keeping=1)
        with throttling("aggregate"):
            assert store.count(EVENTS) == 250
        with throttling("find"):
            assert list(store.list_state("token/")) == ["token/a"]
        for command in ("find", "getMore"):
            with throttling(command):
                assert sorted(store.find(EVENTS, "k")) == stored
            with throttling(command):
                assert follow(store)[0] == stored
            with throttling(command):
                scanned = list(store.scan(EVENTS))
            assert sorted(scanned) == stored
            assert scanned == sorted(scanned, key=lambda each: -each.received_at)

        with throttling("find", mode="alwaysOn"), pytest.raises(StoreUnavailable):
            follow(store)
    assert not [each for each in caplog.records if each.name == "stamina"], "it would log records"


def test_a_command_really_waits(url, client, cli):
    client.get_default_database().dispatcherlogs.insert_many(traffic(3))
    data = {"failCommands": ["find"], "errorCode": 16500}
    client.admin.command("configureFailPoint", "failCommand", mode={"times": 3}, data=data)
    assert cli("pull", url, "--once", "--json").json["accepted"] == 6


def test_a_pull_lists_ids_of_every_type_once(url, client, throttling):
    ids = [*range(10_000), "text", ObjectId()]  # the first batch ends with the numbers
    client.get_default_database().log.insert_many({"_id": id_} for id_ in ids)
    source = open_source(url, None, "log")
    with source.connected():
        for command in ("find", "getMore"):
            with throttling(command):
                assert list(source.ids()) == ids


def test_a_pull_keeps_its_place_and_its_change_stream(url, client, throttling):
    log, source = client.get_default_database().log, open_source(url, None, "log")
    first = log.insert_one({}).inserted_id

    def ids_after(cursor):
        return [each.id for page in source.changes(cursor) for each in page.documents]

    with source.connected():
        with throttling("aggregate"):
            cursor = source.cursor_now()
        assert not cursor.isdecimal()
        ids = log.insert_many({} for _ in range(150)).inserted_ids
        for command in ("aggregate", "getMore"):
            with throttling(command):
                assert ids_after(cursor) == ids
        for command in ("find", "getMore"):
            with throttling(command):
                assert ids_after(str(T0)) == [first, *ids]  # by polling

        log.update_one({"_id": first}, {"$set": {"edited": True}})
        log.delete_one({"_id": first})
        assert ids_after(cursor) == ids
