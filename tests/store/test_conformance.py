"""What `store/protocol.py` promises, held against every store."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import mongomock
import pytest

from formats.limits import MIB
from formats.records import Collection
from store import leases
from store.leases import lease
from store.migrations import FORMAT_VERSION
from store.mongo import MongoStore
from store.opening import EMBEDDED_FILE
from store.protocol import CursorLost, NewerFormat
from store.sqlite import SqliteStore
from store.state import read_state, update_state
from tests.support.cosmos import connection_string
from tests.support.events import T0
from tests.support.processes import eventually
from tests.support.records import EVENTS, follow, record, records

SERVERS = ["sqlite", "mongod", "cosmos"]
# mongomock is not safe to share between threads.
concurrent = pytest.mark.parametrize("connect", SERVERS, indirect=True)


class MockClient(mongomock.MongoClient):
    is_mongos = False


@pytest.fixture(params=[*SERVERS, "mongomock"])
def connect(request, opened, home):
    """Each call opens the same empty store, as another process would. A name gives another."""
    fixture, unique, mock_server = request.getfixturevalue, uuid4().hex, MockClient()._store

    def connect(name="first"):
        database = f"{name}_{unique}"
        if request.param == "sqlite":
            store = SqliteStore(home / name / EMBEDDED_FILE)
            request.addfinalizer(store.close)
            return store
        if request.param == "mongod":
            return opened(f"{fixture('mongo_server')}/{database}")
        if request.param == "cosmos":
            return opened(connection_string(fixture("cosmos_endpoint"), database))
        return MongoStore(MockClient(f"mongodb://127.0.0.1/{database}", _store=mock_server), "mock")

    return connect


@pytest.fixture
def store(connect):
    return connect()


def at_once(work, times=4):
    start = threading.Barrier(times)

    def run(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(run, range(times)))


def test_insert_counts_only_what_is_new(store):
    store.ping()
    assert (store.count(EVENTS), list(store.scan(EVENTS)), follow(store)) == (0, [], ([], None))
    assert store.insert(EVENTS, []) == 0
    assert store.insert(EVENTS, records(5)) == 5
    assert store.insert(EVENTS, records(3, 8) + records(7, 9)) == 4
    assert store.insert(EVENTS, [record(0, body=b'"changed"', received_at=T0 + 99)]) == 0
    assert store.insert(Collection.SPANS, records(2)) == 2

    assert store.count(EVENTS) == 9
    assert list(store.scan(EVENTS)) == records(8, -1, -1)
    assert follow(store)[0] == records(9)
    assert follow(store, collection=Collection.SPANS)[0] == records(2)


def test_a_cursor_gives_what_came_later_whatever_its_id_or_time(connect):
    connect().insert(EVENTS, records(10, 15))
    _, cursor = follow(connect())
    connect().insert(EVENTS, records(10, 15))
    assert follow(connect(), cursor) == ([], cursor)

    connect().insert(EVENTS, [record(1), record(12)])
    assert follow(connect(), cursor)[0] == [record(1)]


@pytest.mark.parametrize("connect", ["sqlite", "mongod"], indirect=True)
def test_a_reader_can_resume_after_any_page(store):
    everything = records(12_000)
    assert store.insert(EVENTS, everything) == 12_000
    first = next(store.follow(EVENTS))
    rest, _ = follow(store, first.cursor)
    assert rest
    assert sorted(first.records + rest) == everything


@concurrent
def test_a_reader_misses_nothing_among_writers_that_overlap(connect):
    reader, seen, cursor = connect(), set(), None

    def write(writer):
        store = connect()
        own = ([record(1000 * (writer + 1) - n), record(n)] for n in range(12))
        return sum(store.insert(EVENTS, batch) for batch in own)

    with ThreadPoolExecutor(1) as pool:
        writing, done = pool.submit(at_once, write), False
        while not done:
            done = writing.done()
            found, cursor = follow(reader, cursor)
            seen.update(found)
    assert sum(writing.result()) == len(seen) == reader.count(EVENTS) == 4 * 12 + 12


def test_a_cursor_from_before_a_restore_is_lost(connect):
    original, restored = connect(), connect("restored")
    original.insert(EVENTS, records(3))
    _, cursor = follow(original)
    with pytest.raises(CursorLost):
        follow(restored, cursor)
    restored.insert(EVENTS, records(3, 9))
    for unknown in (cursor, "nonsense"):
        with pytest.raises(CursorLost):
            follow(restored, unknown)


def test_deleted_records_are_gone_and_may_come_again(store):
    store.insert(EVENTS, records(10))
    store.insert(Collection.SPANS, records(10))
    assert store.delete(EVENTS, []) == 0
    assert store.delete(EVENTS, [record(n).id for n in (5, 5, 6, 77)]) == 2
    assert store.delete_before(EVENTS, T0 + 3) == 3

    left, cursor = follow(store)
    assert left == sorted(store.scan(EVENTS)) == [record(n) for n in (3, 4, 7, 8, 9)]
    assert store.count(Collection.SPANS) == 10
    assert store.insert(EVENTS, [record(5)]) == 1
    assert follow(store, cursor)[0] == [record(5)]


AWKWARD_TEXT = ["a", "A", "a/b\\c?d#e", "a.*", "%_", "$set", 'it\'s "so"', "é😀", "x" * 300]


def test_find_matches_a_key_exactly(store):
    keyed = [record(n, key=key, uploader=key) for n, key in enumerate(AWKWARD_TEXT * 2)]
    store.insert(EVENTS, [*keyed, record(99)])
    for key in AWKWARD_TEXT:
        assert sorted(store.find(EVENTS, key)) == [each for each in keyed if each.key == key]
    assert store.find(EVENTS, "b") == []
    assert sorted(store.find(EVENTS, *{record.key or "b" for record in keyed})) == [
        record for record in keyed if record.key
    ]


def test_awkward_bodies_come_back_byte_for_byte(store):
    bodies = [
        rb'{"text":"hi \ud83d","nul\u0000key":"\u0000"}',
        b'{"big":18446744073709551616,"odd":9007199254740993,"exact":1.10,"zero":-0.0}',
        b'{"$where":1,"a.b":2,"":3,"_id":4,"id":5,"twice":6,"twice":7}',
        b"[" * 200 + b"]" * 200,
        '{ "text": "é😀\u2028\ufffd" }'.encode(),
    ]
    awkward = [record(n, body=body, uploader="nul\0") for n, body in enumerate(bodies)]
    assert store.insert(EVENTS, awkward) == len(bodies)
    assert follow(store)[0] == awkward


def test_a_record_and_a_state_may_have_a_mebibyte(store):
    body = json.dumps('"' * (MIB // 2 - 1)).encode()
    assert len(body) == MIB
    assert store.insert(EVENTS, [record(1, body=body)]) == 1
    assert follow(store)[0] == [record(1, body=body)]
    value = bytes(range(256)) * (MIB // 256)
    assert store.put_state("large", value, None)
    assert store.get_state("large").value == value


def test_state_is_written_only_over_the_expected_version(store):
    assert store.get_state("key") is None
    assert store.put_state("key", b"same", None)
    first = store.get_state("key")
    assert not store.put_state("key", b"other", None)
    assert store.put_state("key", b"same", first.version)
    assert not store.put_state("key", b"other", first.version)
    assert store.get_state("key").value == b"same"

    last = store.get_state("key")
    store.delete_state("key")
    store.delete_state("key")
    assert not store.put_state("key", b"other", last.version)
    assert store.put_state("key", b"", None)
    assert store.get_state("key").value == b""
    assert store.get_state("key").version not in (first.version, last.version)


def test_state_is_listed_by_a_literal_prefix(store):
    keys = [f"token/{text}" for text in [*AWKWARD_TEXT, "nul\0"]]
    for key in [*keys, "tokens", "my/token/a"]:
        assert store.put_state(key, key.encode(), None)
    assert store.list_state("token/") == {key: store.get_state(key) for key in keys}
    for prefix in keys:
        assert set(store.list_state(prefix)) == {key for key in keys if key.startswith(prefix)}


@concurrent
def test_racing_updates_are_never_lost(connect):
    def count(_):
        store = connect()
        return [update_state(store, "count", int, lambda n: (n or 0) + 1) for _ in range(6)]

    assert sorted(n for counts in at_once(count) for n in counts) == list(range(1, 25))
    assert read_state(connect(), "count", int) == 24


@concurrent
def test_one_of_many_wins_a_lease_until_it_lets_go(connect):
    everyone_tried = threading.Barrier(4, timeout=60)

    def compete(_):
        with lease(connect(), "report") as won:
            everyone_tried.wait()
        return won

    assert sorted(at_once(compete)) == [False, False, False, True]
    with lease(connect(), "report") as again, lease(connect(), "another") as other:
        assert again
        assert other


def test_the_lease_of_a_silent_holder_lapses(connect, monkeypatch):
    with lease(connect(), "report", seconds=3600):
        later = leases.now_ms() + 3_601_000
        monkeypatch.setattr(leases, "now_ms", lambda: later)
        with lease(connect(), "report") as won:
            assert won


@concurrent
def test_a_held_lease_is_renewed(store):
    with lease(store, "report", seconds=0.15):
        first = store.get_state("lease/report").value
        assert eventually(lambda: store.get_state("lease/report").value != first)


def test_a_newer_format_is_refused_untouched(connect):
    newer = connect()
    newer.insert(EVENTS, records(2))
    newer.put_state("key", b"1", None)
    if isinstance(newer, SqliteStore):
        with closing(sqlite3.connect(newer.location)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    else:
        update_state(newer, "format", int, lambda _: FORMAT_VERSION + 1)
    before = newer.list_state("")

    store = connect()
    for use in (
        store.ping,
        lambda: store.insert(EVENTS, records(2, 4)),
        lambda: follow(store),
        lambda: store.delete_before(EVENTS, T0 + 9),
        lambda: store.put_state("other", b"1", None),
        lambda: store.delete_state("key"),
    ):
        with pytest.raises(NewerFormat, match="upgrade Tiebreak"):
            use()
    assert (sorted(newer.scan(EVENTS)), newer.list_state("")) == (records(2), before)


@pytest.mark.parametrize("connect", ["mongod", "mongomock", "cosmos"], indirect=True)
def test_a_writer_that_dies_before_its_journal_entry_loses_nothing(connect, monkeypatch):
    dying, store = connect(), connect()
    store.insert(EVENTS, records(2))
    _, cursor = follow(store)

    def die(*_):
        raise SystemExit

    monkeypatch.setattr(dying, "_append", die)
    for _ in range(2):  # the second time, while it adopts what the first left
        with pytest.raises(SystemExit):
            dying.insert(EVENTS, records(8))
    assert store.count(EVENTS) == 8

    assert store.insert(EVENTS, records(5)) == 0  # sent again, in other batches
    assert store.insert(EVENTS, records(5, 9)) == 1
    found, cursor = follow(store, cursor)
    assert found == records(2, 9)
    store.insert(EVENTS, records(9))
    assert follow(store, cursor) == ([], cursor)
