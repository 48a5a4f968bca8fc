"""The MongoDB store, for a standalone server, a replica set or a sharded cluster.

MongoDB has no order of commits to resume from: ids and clocks are the writers' own, and a
standalone server has no change stream. So each collection has a journal. A writer inserts its
records and then appends their ids under the next free number. The numbers have no gaps, so a
reader that follows them misses nothing.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import uuid4

from pymongo import DESCENDING, MongoClient, WriteConcern
from pymongo.database import Database
from pymongo.errors import BulkWriteError, DuplicateKeyError, PyMongoError
from pymongo.read_concern import ReadConcern

from formats.errors import BadInput
from formats.records import Collection, Record
from store.protocol import CursorLost, Page, State, StoreUnavailable
from store.state import check_format

Document = dict[str, Any]
T = TypeVar("T")

_DUPLICATE = 11000
_THROTTLED = 16500  # Cosmos DB's MongoDB API, in the middle of a batch
_THROTTLE_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_BATCH_RECORDS = 5000


def connect(url: str, **options: Any) -> MongoClient[Document]:
    """A client that gives up on an absent server in seconds, unless the URL says otherwise."""
    defaults = {"serverSelectionTimeoutMS": 5000, "socketTimeoutMS": 60_000}
    options |= {name: ms for name, ms in defaults.items() if name.lower() not in url.lower()}
    try:
        return MongoClient(url, **options)
    except (PyMongoError, ValueError) as error:
        raise BadInput(f"cannot use the MongoDB URL: {error}") from None


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://).*@", "", url).partition("?")[0]


class MongoStore:
    def __init__(self, client: MongoClient[Document], location: str) -> None:
        self.location = location
        self._client = client
        # What a failover could roll back is neither acknowledged nor read.
        self._db = client.get_default_database(
            "tiebreak",
            write_concern=WriteConcern("majority", j=True, wtimeout=30_000),
            read_concern=ReadConcern("majority"),
        )
        self._prepared = False

    def insert(self, collection: Collection, records: Sequence[Record]) -> int:
        with self._database() as db:
            return sum(self._insert_batch(db, collection, batch) for batch in _batches(records))

    def _insert_batch(
        self, db: Database[Document], collection: Collection, records: Sequence[Record]
    ) -> int:
        batch = uuid4().hex
        documents = {record.id: _document(record, batch) for record in records}
        repeats = _insert_new(db, collection, list(documents.values()))
        # Dying here leaves records that no reader sees. They were not acknowledged, so they will
        # be sent again, and whoever then meets them as repeats journals them.
        known = _journaled(db, collection, repeats) if repeats else set()
        if adopted := [id_ for id_ in repeats if id_ not in known]:
            db[collection].update_many({"_id": {"$in": adopted}}, {"$set": {"batch": batch}})
        if ids := [id_ for id_ in documents if id_ not in known]:
            _append(db, collection, {"batch": batch, "ids": ids})
        return len(documents) - len(repeats)

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        with self._database() as db:
            number = 0
            if cursor is not None:
                if not (last := db[_journal(collection)].find_one({"batch": cursor}, ["_id"])):
                    raise CursorLost
                number = last["_id"]
            while entries := _entries_after(db, collection, number):
                ids = [id_ for entry in entries for id_ in entry["ids"]]
                number = entries[-1]["_id"]
                records = map(_record, db[collection].find({"_id": {"$in": ids}}))
                yield Page(list(records), entries[-1]["batch"])

    def scan(self, collection: Collection) -> Iterator[Record]:
        with self._database() as db:
            yield from map(_record, db[collection].find().sort("receivedAt", DESCENDING))

    def find(self, collection: Collection, key: str) -> list[Record]:
        with self._database() as db:
            return list(map(_record, db[collection].find({"key": key})))

    def count(self, collection: Collection) -> int:
        with self._database() as db:
            return db[collection].count_documents({})

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        with self._database() as db:
            return sum(
                db[collection].delete_many({"_id": {"$in": list(batch)}}).deleted_count
                for batch in _batches(ids)
            )

    def delete_before(self, collection: Collection, time: int) -> int:
        with self._database() as db:
            return db[collection].delete_many({"time": {"$lt": time}}).deleted_count

    def get_state(self, key: str) -> State | None:
        with self._database() as db:
            found = db.state.find_one({"_id": key})
            return None if found is None else State(found["value"], found["version"])

    def list_state(self, prefix: str) -> dict[str, State]:
        with self._database() as db:
            found = db.state.find({"_id": {"$regex": f"^{re.escape(prefix)}"}})
            return {each["_id"]: State(each["value"], each["version"]) for each in found}

    def put_state(self, key: str, value: bytes, expected: str | None) -> bool:
        document = {"_id": key, "value": value, "version": uuid4().hex}
        with self._database() as db:
            if expected is not None:
                result = db.state.replace_one({"_id": key, "version": expected}, document)
                return result.matched_count == 1
            try:
                db.state.insert_one(document)
            except DuplicateKeyError:
                return False
            return True

    def delete_state(self, key: str) -> None:
        with self._database() as db:
            db.state.delete_one({"_id": key})

    def ping(self) -> None:
        self.get_state("format")

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _database(self) -> Iterator[Database[Document]]:
        """Prepared on first use, so that a service can start while its store is down."""
        try:
            if not self._prepared:
                self._prepare()
            yield self._db
        except PyMongoError as error:
            # A bulk error's own text would quote the records.
            cause = "a write failed" if isinstance(error, BulkWriteError) else f"{error!s:.200}"
            raise StoreUnavailable(f"{self.location} is unavailable: {cause}") from None

    def _prepare(self) -> None:
        unchecked = MongoStore(self._client, self.location)
        unchecked._prepared = True
        check_format(unchecked)
        for collection in Collection:
            self._db[collection].create_index("receivedAt")
            self._db[collection].create_index("key", sparse=True)
            self._db[_journal(collection)].create_index("batch")
        self._prepared = True


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _BATCH_RECORDS] for start in range(0, len(items), _BATCH_RECORDS))


def _document(record: Record, batch: str) -> Document:
    # The body stays JSON text. As BSON, one odd key or huge integer would abort a whole batch.
    document = {
        "_id": record.id,
        "time": record.time,
        "receivedAt": record.received_at,
        "uploader": record.uploader,
        "body": record.body.decode(),
        "batch": batch,
    }
    return document if record.key is None else document | {"key": record.key}


def _record(document: Document) -> Record:
    return Record(
        document["_id"],
        document["time"],
        document["receivedAt"],
        document["uploader"],
        document.get("key"),
        document["body"].encode(),
    )


def _insert_new(
    db: Database[Document], collection: Collection, documents: list[Document]
) -> list[bytes]:
    """Returns the ids that were there already."""
    repeats: list[bytes] = []
    pauses = iter(_THROTTLE_PAUSES)
    while documents:
        try:
            db[collection].insert_many(documents, ordered=False)
            break
        except BulkWriteError as error:
            failed = [(documents[e["index"]], e["code"]) for e in error.details["writeErrors"]]
            repeats += [document["_id"] for document, code in failed if code == _DUPLICATE]
            throttled = [document for document, code in failed if code == _THROTTLED]
            # Only a round that stored nothing uses up patience.
            pause = next(pauses, None) if len(throttled) == len(documents) else _THROTTLE_PAUSES[0]
            unexpected = any(code not in (_DUPLICATE, _THROTTLED) for _, code in failed)
            if pause is None or unexpected or error.details.get("writeConcernErrors"):
                raise
            if documents := throttled:
                time.sleep(pause)
    return repeats


def _journal(collection: Collection) -> str:
    return f"{collection}_journal"


def _journaled(db: Database[Document], collection: Collection, ids: list[bytes]) -> set[bytes]:
    found = list(db[collection].find({"_id": {"$in": ids}}, ["batch"]))
    batches = list({document["batch"] for document in found})
    entries = db[_journal(collection)].find({"batch": {"$in": batches}}, ["batch"])
    journaled = {entry["batch"] for entry in entries}
    return {document["_id"] for document in found if document["batch"] in journaled}


def _append(db: Database[Document], collection: Collection, entry: Document) -> None:
    journal = db[_journal(collection)]
    while True:
        last = journal.find_one({}, ["_id"], sort=[("_id", DESCENDING)])
        with suppress(DuplicateKeyError):  # another writer took the number
            journal.insert_one({"_id": last["_id"] + 1 if last else 1} | entry)
            return


def _entries_after(db: Database[Document], collection: Collection, number: int) -> list[Document]:
    """About a batch's worth."""
    entries, ids = [], 0
    with db[_journal(collection)].find({"_id": {"$gt": number}}).sort("_id") as found:
        for entry in found.batch_size(50):
            entries.append(entry)
            if (ids := ids + len(entry["ids"])) >= _BATCH_RECORDS:
                break
    return entries
