"""A pruned journal is short, and its readers cannot tell."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

import pymongo
import pytest

from store import journal, pruning
from store.backup import back_up, opened_backup, restore
from store.cosmos import CosmosStore
from store.journal import EntryCopy
from store.protocol import CursorLost
from tests.support import local
from tests.support.cosmos import connection_string
from tests.support.events import T0
from tests.support.journals import prune
from tests.support.processes import eventually
from tests.support.records import (
    EVENTS,
    clean_figures,
    follow,
    record,
    records,
    served_figures,
    traffic,
)
from tiebreak.jobs import journal as job


@pytest.fixture(params=["mongod", "cosmos"])
def connect(request, opened):
    """Each call opens the same store, as another process would. A name gives another."""
    unique = uuid4().hex

    def connect(name="first"):
        if request.param == "mongod":
            return opened(f"{request.getfixturevalue('mongo_server')}/{name}_{unique}")
        return opened(connection_string(request.getfixturevalue("cosmos_endpoint"), name + unique))

    return connect


@pytest.fixture
def store(connect):
    return connect()


def write(store, *bounds):
    """An entry for each record. Gives the cursor after them."""
    for each in records(*bounds):
        store.insert(EVENTS, [each])
    return follow(store)[1]


def numbers_in_journal(store):
    if isinstance(store, CosmosStore):
        return sorted(store._select("VALUE c.number", "events_journal"))
    return sorted(store._db.events_journal.distinct("_id"))


def die(*_, **__):
    raise SystemExit


def test_every_cursor_gives_the_same_pages_after_each_step(store, monkeypatch):
    monkeypatch.setattr(journal, "BATCH_RECORDS", 3)
    cursors = [None, *(write(store, n, n + 1) for n in range(7, -1, -1))]

    def pages():
        return [[(sorted(some), at) for some, at in store.follow(EVENTS, c)] for c in cursors]

    before = pages()
    for _ in range(3):
        prune(store, steps=1)
        assert pages() == before
    assert numbers_in_journal(store) == [7, 8]
    assert [follow(store, each)[0] for each in cursors] == [records(n) for n in range(8, -1, -1)]


def test_steps_are_a_pause_apart(store, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_ENTRIES", 1)
    monkeypatch.setattr(pruning, "PAUSE_MS", 3_600_000)
    write(store, 3)
    for _ in range(3):
        store.prune(EVENTS)
    assert numbers_in_journal(store) == [1, 2, 3]


def test_a_repeat_of_a_pruned_batch_is_only_a_repeat(store):
    cursor = write(store, 5)
    prune(store)
    assert store.insert(EVENTS, records(5)) == 0
    assert follow(store, cursor) == ([], cursor)
    store.delete(EVENTS, [record(0).id])
    assert store.insert(EVENTS, records(5)) == 1
    assert follow(store, cursor)[0] == [record(0)]


def test_what_a_dead_writer_left_is_unseen_until_it_is_sent_again(connect, store, monkeypatch):
    write(store, 1)
    store.delete(EVENTS, [record(0).id])  # its id stays in the first entry
    monkeypatch.setattr(dying := connect(), "_append", die)
    with pytest.raises(SystemExit):
        dying.insert(EVENTS, [record(0), record(9)])
    cursor = write(store, 1, 5)
    prune(store)
    assert record(9) not in follow(store)[0]
    assert store.insert(EVENTS, [record(0), record(9)]) == 0
    assert follow(store, cursor)[0] == [record(0), record(9)]


def test_a_record_that_a_dead_writer_adopted_is_kept(store):
    write(store, 4)
    store._adopt(EVENTS, [record(0).id], "never-journaled")
    prune(store)
    assert follow(store)[0] == records(4)


@pytest.mark.parametrize("dies", [False, True])
def test_a_stalled_writer_that_takes_a_pruned_number_loses_nothing(
    connect, store, monkeypatch, dies
):
    stalled, cursors = connect(), [write(store, 1)]
    append = stalled._append

    def append_late(*args):
        monkeypatch.setattr(stalled, "_append", append)
        cursors.append(write(store, 1, 6))
        prune(store)
        assert append(*args)
        return die() if dies else True

    monkeypatch.setattr(stalled, "_append", append_late)
    with suppress(SystemExit):
        stalled.insert(EVENTS, [record(9)])
    if dies:
        store.insert(EVENTS, [record(9)])
    assert follow(store, cursors[0])[0] == [*records(1, 6), record(9)]
    assert follow(store, cursors[1])[0] == [record(9)]


@pytest.mark.parametrize("step", ["_write_copies", "put_state", "_delete_entries"])
def test_pruning_that_dies_is_finished_by_another_node(connect, store, monkeypatch, step):
    cursor, dying = write(store, 1), connect()
    write(store, 1, 5)
    monkeypatch.setattr(dying, step, die)
    with pytest.raises(SystemExit):
        prune(dying)
    assert follow(store, cursor)[0] == records(1, 5)
    prune(store)
    assert (follow(store, cursor)[0], numbers_in_journal(store)) == (records(1, 5), [4, 5])


def test_a_stalled_pruner_moves_no_record_back(store):
    cursor = write(store, 2)
    write(store, 2, 6)
    prune(store)
    store._write_copies(EVENTS, {record(3).id: EntryCopy(1, "earlier", 1)})
    pruning.advance(store, EVENTS, copied=1, floor=1)
    assert follow(store, cursor)[0] == records(2, 6)


def test_readers_miss_nothing_among_writers_and_pruners(connect, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_ENTRIES", 1)
    monkeypatch.setattr(pruning, "PAUSE_MS", 0)
    reader, seen, cursor = connect(), set(), None

    def work(number):
        node = connect()
        for n in range(8):
            node.insert(EVENTS, [record(100 * (number + 1) + n), record(n)])
            node.prune(EVENTS)

    reader.ping()
    with ThreadPoolExecutor(3) as pool:
        nodes, done = [pool.submit(work, number) for number in range(3)], False
        while not done:
            done = all(node.done() for node in nodes)
            found, cursor = follow(reader, cursor)
            seen.update(found)
    assert [node.exception() for node in nodes] == [None] * 3
    expected = [each for n in range(0, 400, 100) for each in records(n, n + 8)]
    assert sorted(seen) == follow(reader)[0] == expected
    assert pruning.read_pruning(reader, EVENTS).floor > 0


@pytest.mark.parametrize("survivors", [[], [record(50)]])
def test_retention_loses_no_cursor(store, survivors):
    store.insert(EVENTS, survivors)
    behind, current = write(store, 2), write(store, 2, 7)
    prune(store)
    store.delete_before(EVENTS, T0 + 3)
    assert follow(store, behind) == (records(3, 7), current)
    store.delete_before(EVENTS, T0 + 7)
    assert follow(store, current) == ([], current)


def test_a_cursor_from_before_a_restore_is_still_lost(connect):
    cursor, restored = write(connect(), 2), connect("restored")
    write(restored, 10, 16)
    prune(restored)
    for _ in range(2):  # with a record under the cursor's number, and then without
        with pytest.raises(CursorLost):
            follow(restored, cursor)
        restored.delete(EVENTS, [record(11).id])


def test_a_backup_has_every_record_and_no_floor(connect, store, tmp_path):
    write(store, 5)
    prune(store)
    assert back_up(store, tmp_path / "backup") == 5
    restored = connect("restored")
    with opened_backup(tmp_path / "backup", restored, tmp_path) as backup:
        restore(backup, restored)
    assert follow(restored)[0] == records(5)


def test_the_service_prunes_and_a_new_node_has_the_same_figures(
    home, mongo_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(job, "_EVERY_SECONDS", 0.1)
    monkeypatch.setattr(pruning, "KEPT_ENTRIES", 1)
    monkeypatch.setattr(pruning, "PAUSE_MS", 0)
    with local.service(home, store=mongo_url) as api, pymongo.MongoClient(mongo_url) as client:
        for number in range(5):
            local.ingest(api.workspace.store, traffic(number, number + 1))
        entries = client.get_default_database().events_journal
        eventually(lambda: entries.count_documents({}) == 1)
    expected = clean_figures(tmp_path / "clean", traffic(5))
    with local.service(tmp_path / "new", store=mongo_url) as api:
        eventually(lambda: served_figures(api) == expected)
