import pymongo
import pytest
import stamina
from pymongo.collection import Collection
from pymongo.errors import BulkWriteError, OperationFailure

from store.protocol import StoreUnavailable
from tests.support.local import load
from tests.support.processes import free_port
from tests.support.records import EVENTS, follow, records, traffic
from tiebreak.settings import Settings

THROTTLED = 16500


def fail_after(monkeypatch, allowed, code=THROTTLED, reports_all=True):
    """Each batch gets only so far, as in Cosmos DB's MongoDB API."""
    insert_many = Collection.insert_many

    def limited(collection, documents, **options):
        details = {"nInserted": len(documents[:allowed]), "writeErrors": []}
        try:
            if allowed:
                insert_many(collection, documents[:allowed], **options)
        except BulkWriteError as error:
            details = error.details
        refused = [{"index": n, "code": code, "op": each} for n, each in enumerate(documents)]
        details["writeErrors"] += refused[allowed : None if reports_all else allowed + 1]
        if details["writeErrors"]:
            raise BulkWriteError(details)

    monkeypatch.setattr(Collection, "insert_many", limited)


@pytest.mark.parametrize("reports_all", [True, False])
def test_throttling_at_record_25_of_100_stores_exactly_100(
    opened, mongo_url, monkeypatch, reports_all
):
    store = opened(mongo_url)
    store.insert(EVENTS, records(20, 30))
    fail_after(monkeypatch, 24, reports_all=reports_all)
    assert store.insert(EVENTS, records(100)) == 90
    assert store.count(EVENTS) == 100
    assert follow(store)[0] == records(100)


def test_a_throttled_journal_entry_is_tried_again(opened, mongo_url, monkeypatch):
    store, insert_one = opened(mongo_url), Collection.insert_one
    store.ping()

    def once(*_):
        monkeypatch.setattr(Collection, "insert_one", insert_one)
        raise OperationFailure("Request rate is large", THROTTLED)

    monkeypatch.setattr(Collection, "insert_one", once)
    assert store.insert(EVENTS, records(3)) == 3
    assert follow(store)[0] == records(3)


@pytest.mark.parametrize("code", [THROTTLED, 14031])  # the second is a full disk
def test_a_write_that_keeps_failing_is_not_taken_for_a_repeat(opened, mongo_url, monkeypatch, code):
    fail_after(monkeypatch, 0, code)
    message = rf"a write failed with error codes \[{code}\]$"
    with stamina.set_testing(True, attempts=3), pytest.raises(StoreUnavailable, match=message):
        opened(mongo_url).insert(EVENTS, records(3))


def test_nothing_is_created_in_a_database_of_a_newer_format(mongo_url, cli, monkeypatch):
    monkeypatch.setenv("TIEBREAK_STORE", mongo_url)
    with pymongo.MongoClient(mongo_url) as client:
        database = client.get_default_database()
        database.state.insert_one({"_id": "format", "value": b"99", "version": "v"})
        run = cli("summary")
        assert (run.code, database.list_collection_names()) == (1, ["state"])
    assert "has format version 99" in run.err


def test_figures_can_be_rebuilt_after_every_record_was_deleted(mongo_url):
    workspace = Settings(store=mongo_url).open_workspace()
    load(workspace, traffic(3))
    assert workspace.store.delete_before(EVENTS, 2**62) == 6
    workspace.refresh(rebuild=True)
    assert workspace.ask(lambda facts: facts.collisions.collect().height) == 0
    workspace.store.close()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("mongodb://ada:hunter2@{host}/db?{quick}&appName=@x@&proxy=hunter2", "{host}/db is unav"),
        ('"mongodb://ada:hunter2@{host}/db?{quick}" ', "mongodb://{host}/db is unavailable"),
        ("mongodb://ada:hunter2/x@{host}/db", "percent-encoded"),
        ("mongodb://ada:hunter2?x@{host}/db", "percent-encoded"),
        ("postgres://ada:hunter2@{host}/db", "neither a MongoDB URL"),
    ],
)
@pytest.mark.filterwarnings("ignore:Unknown option")
def test_errors_name_the_cause_and_never_the_password(cli, monkeypatch, address, message):
    parts = {"host": f"127.0.0.1:{free_port()}", "quick": "serverSelectionTimeoutMS=50"}
    monkeypatch.setenv("TIEBREAK_STORE", address.format(**parts))
    run = cli("summary")
    assert run.code == 1
    assert message.format(**parts) in run.err
    assert "hunter2" not in run.err
