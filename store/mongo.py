"""The MongoDB store, for a standalone server, a replica set or a sharded cluster."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from uuid import uuid4

from pymongo import DESCENDING, MongoClient, ReadPreference, UpdateOne, WriteConcern
from pymongo.collection import Collection as MongoCollection
from pymongo.errors import DuplicateKeyError, OperationFailure
from pymongo.read_concern import ReadConcern

from formats.batching import slices
from formats.records import Collection, Record
from store.journal import (
    BATCH_RECORDS,
    ENTRIES_A_READ,
    EntryCopy,
    JournaledStore,
    JournalEntry,
    RecordBatch,
    journal_name,
)
from store.mongo_client import Document, read_sorted, retry_throttled, translated_errors, write_all
from store.protocol import State

_COPY_FIELDS = ("entry", "entryBatch", "entrySize")
_MAY_NOT_SHARD = (13, 59, 115, 8000)  # not authorized, no such command, not supported, Atlas


class MongoStore(JournaledStore):
    def __init__(self, client: MongoClient[Document], location: str) -> None:
        self.location = location
        self._client = client
        # What a failover could roll back is neither acknowledged nor read.
        self._db = client.get_default_database(
            "tiebreak",
            read_preference=ReadPreference.PRIMARY,
            write_concern=WriteConcern("majority", j=True, wtimeout=30_000),
            read_concern=ReadConcern("majority"),
        )

    def scan(self, collection: Collection) -> Iterator[Record]:
        with self._ready():
            yield from map(_record, read_sorted(self._db[collection], {}, "receivedAt", DESCENDING))

    def find(self, collection: Collection, *keys: str) -> list[Record]:
        queries = ({"key": {"$in": list(some)}} for some in slices(keys, BATCH_RECORDS))
        with self._ready():
            return [
                _record(found) for query in queries for found in _find(self._db[collection], query)
            ]

    def count(self, collection: Collection) -> int:
        with self._ready():
            return retry_throttled(self._db[collection].count_documents)({})

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        with self._ready():
            delete = retry_throttled(self._db[collection].delete_many)
            return sum(
                delete({"_id": {"$in": list(some)}}).deleted_count
                for some in slices(ids, BATCH_RECORDS)
            )

    def delete_before(self, collection: Collection, time: int) -> int:
        with self._ready():
            delete = retry_throttled(self._db[collection].delete_many)
            return delete({"time": {"$lt": time}}).deleted_count

    def get_state(self, key: str) -> State | None:
        with self._ready():
            found = retry_throttled(self._db.state.find_one)({"_id": key})
            return None if found is None else State(found["value"], found["version"])

    def list_state(self, prefix: str) -> dict[str, State]:
        # A pattern cannot hold a NUL as it is.
        pattern = "^" + re.escape(prefix).replace("\0", r"\x00")
        with self._ready():
            found = _find(self._db.state, {"_id": {"$regex": pattern}})
            return {each["_id"]: State(each["value"], each["version"]) for each in found}

    def put_state(self, key: str, value: bytes, expected: str | None) -> bool:
        document = {"_id": key, "value": value, "version": uuid4().hex}
        with self._ready():
            if expected is None:
                return self._insert_one("state", document)
            replace = retry_throttled(self._db.state.replace_one)
            return replace({"_id": key, "version": expected}, document).matched_count == 1

    def delete_state(self, key: str) -> None:
        with self._ready():
            retry_throttled(self._db.state.delete_one)({"_id": key})

    def ping(self) -> None:
        self.get_state("format")

    def close(self) -> None:
        self._client.close()

    def _translated_errors(self) -> AbstractContextManager[None]:
        return translated_errors(self.location)

    def _connect(self) -> None:
        """The driver connects by itself, and the server makes `state` at its first write."""

    @retry_throttled
    def _create_collection(self, collection: Collection) -> None:
        if journal_name(collection) not in self._db.list_collection_names():  # it is made last
            self._shard(collection)
            self._db[collection].create_index("time")
            self._db[collection].create_index("receivedAt")
            self._db[collection].create_index("key", sparse=True)
            self._db[journal_name(collection)].create_index("batch")

    def _shard(self, collection: Collection) -> None:
        """Any other key would let one `_id` in twice, or send all new records to one shard."""
        if not self._client.is_mongos:
            return
        try:
            self._client.admin.command("enableSharding", self._db.name)  # needed before 6.0
            name = self._db[collection].full_name
            self._client.admin.command("shardCollection", name, key={"_id": "hashed"})
        except OperationFailure as error:
            if error.code not in _MAY_NOT_SHARD:  # then it works just as well on one shard
                raise

    def _add(self, collection: Collection, records: list[Record], batch: str) -> list[bytes]:
        # To the server, refusing a repeat costs far more than looking it up.
        stored = self._batches_of(collection, [record.id for record in records])
        documents = [_document(record, batch) for record in records if record.id not in stored]
        raced = write_all(partial(self._db[collection].insert_many, ordered=False), documents)
        return [*stored, *(document["_id"] for document in raced)]

    def _batches_of(self, collection: Collection, ids: list[bytes]) -> dict[bytes, RecordBatch]:
        found = _find(self._db[collection], {"_id": {"$in": ids}}, ["batch", "entryBatch"])
        return {each["_id"]: RecordBatch(each["batch"], each.get("entryBatch")) for each in found}

    def _numbers_of(self, collection: Collection, batches: list[str]) -> list[tuple[str, int]]:
        found = _find(self._db[journal_name(collection)], {"batch": {"$in": batches}}, ["batch"])
        return [(entry["batch"], entry["_id"]) for entry in found]

    @retry_throttled
    def _adopt(self, collection: Collection, ids: list[bytes], batch: str) -> None:
        self._db[collection].update_many({"_id": {"$in": ids}}, {"$set": {"batch": batch}})

    @retry_throttled
    def _last_number(self, collection: Collection) -> int:
        last = self._db[journal_name(collection)].find_one({}, ["_id"], sort=[("_id", DESCENDING)])
        return 0 if last is None else int(last["_id"])

    def _append(self, collection: Collection, entry: JournalEntry) -> bool:
        document = {"_id": entry.number, "batch": entry.batch, "ids": entry.ids, "size": entry.size}
        return self._insert_one(journal_name(collection), document)

    @retry_throttled
    def _entries(self, collection: Collection, first: int) -> list[JournalEntry]:
        journal = self._db[journal_name(collection)]
        found = journal.find({"_id": {"$gte": first}}).sort("_id").limit(ENTRIES_A_READ)
        return [JournalEntry(e["_id"], e["batch"], e["ids"], e["size"]) for e in found]

    @retry_throttled
    def _delete_entries(self, collection: Collection, last: int) -> None:
        self._db[journal_name(collection)].delete_many({"_id": {"$lte": last}})

    def _write_copies(self, collection: Collection, copies: dict[bytes, EntryCopy]) -> None:
        # Made here and not by a migration, so that no upgrade waits for an index to be built.
        retry_throttled(self._db[collection].create_index)("entry", sparse=True)
        # One by one, since an update of many can miss a record that is moving between shards.
        updates = [
            UpdateOne(
                {"_id": id_, "entry": {"$not": {"$gte": copy.number}}},
                {"$set": dict(zip(_COPY_FIELDS, copy, strict=True))},
            )
            for id_, copy in copies.items()
        ]
        write_all(partial(self._db[collection].bulk_write, ordered=False), updates)

    def _copies(
        self, collection: Collection, first: int, last: int
    ) -> Iterator[tuple[EntryCopy, bytes]]:
        records, query = self._vouched_for(collection), {"entry": {"$gte": first, "$lte": last}}
        found = read_sorted(records, query, "entry", projection=_COPY_FIELDS, batch_size=10_000)
        return ((_copy(document), document["_id"]) for document in found)

    @retry_throttled
    def _last_copy(self, collection: Collection, last: int) -> EntryCopy | None:
        found = self._vouched_for(collection).find_one(
            {"entry": {"$lte": last}}, _COPY_FIELDS, sort=[("entry", DESCENDING)]
        )
        return None if found is None else _copy(found)

    def _fetch(self, collection: Collection, ids: list[bytes]) -> list[Record]:
        return list(map(_record, _find(self._vouched_for(collection), {"_id": {"$in": ids}})))

    def _vouched_for(self, collection: Collection) -> MongoCollection[Document]:
        """For records that the journal names. Just after an election, a shard's majority view
        can be older than the journal's, and would hide them.
        """
        return self._db.get_collection(collection, read_concern=ReadConcern("local"))

    @retry_throttled
    def _insert_one(self, name: str, document: Document) -> bool:
        try:
            self._db[name].insert_one(document)
        except DuplicateKeyError:
            return False
        return True


@retry_throttled
def _find(
    collection: MongoCollection[Document], query: Document, fields: list[str] | None = None
) -> list[Document]:
    return list(collection.find(query, fields))


def _copy(document: Document) -> EntryCopy:
    return EntryCopy(*(document[name] for name in _COPY_FIELDS))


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
        int(document["time"]),  # the driver's own Int64 cannot be encoded again
        int(document["receivedAt"]),
        document["uploader"],
        document.get("key"),
        document["body"].encode(),
    )
