"""The Cosmos DB (NoSQL) store.

Records, journals and state share one container, since Azure bills throughput by the container.
An item's `kind` says which it is.
"""

import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from azure.core import MatchConditions
from azure.cosmos import ContainerProxy, CosmosClient, PartitionKey
from azure.cosmos.exceptions import (
    CosmosAccessConditionFailedError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)
from xxhash import xxh3_128_hexdigest

from formats.batching import slices
from formats.errors import BadInput
from formats.records import Collection, Record
from store.cosmos_client import Account, Item, Session, checked_name, query, translated_errors
from store.journal import (
    BATCH_RECORDS,
    ENTRIES_A_READ,
    EntryCopy,
    JournaledStore,
    JournalEntry,
    RecordBatch,
    journal_name,
)
from store.protocol import State

T = TypeVar("T")

CONTAINER = "records"
_CONSISTENCY = "defaultConsistencyLevel"
_INDEXING = {
    "indexingMode": "consistent",
    "includedPaths": [{"path": "/*"}],
    "excludedPaths": [{"path": f"/{name}/*"} for name in ("body", "base64", "ids", "session")],
}
_COPY_FIELDS = ("entry", "entryBatch", "entrySize")
_COPY = "c.id, c.entry, c.entryBatch, c.entrySize"
_PARALLEL_WRITES = 8
_IDS_PER_QUERY = 1000
_TEXT_BYTES = 256 * 1024  # escaped, a longer text could pass the 2 MB that an item may have
_LONGEST_LAG_SECONDS = 3600


class CosmosStore(JournaledStore):
    _container: ContainerProxy

    def __init__(self, account: Account) -> None:
        self._account = account
        self._database = checked_name(account.database or "tiebreak")
        self.location = f"{account.endpoint}/{self._database}"
        self._client: CosmosClient | None = None
        self._session = Session()

    def scan(self, collection: Collection) -> Iterator[Record]:
        with self._ready():
            yield from map(_record, self._select("*", collection, "ORDER BY c.receivedAt DESC"))

    def find(self, collection: Collection, *keys: str) -> list[Record]:
        condition = "AND ARRAY_CONTAINS(@keys, c.key)"
        with self._ready():
            return [
                _record(item)
                for some in slices(keys, BATCH_RECORDS)
                for item in self._select("*", collection, condition, keys=list(some))
            ]

    def count(self, collection: Collection) -> int:
        with self._ready():
            return int(sum(self._select("VALUE COUNT(1)", collection)))

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        with self._ready():
            return sum(_in_parallel(self._delete, {_record_id(collection, id_) for id_ in ids}))

    def delete_before(self, collection: Collection, time: int) -> int:
        with self._ready():
            ids = list(self._select("VALUE c.id", collection, "AND c.time < @time", time=time))
            return sum(sum(_in_parallel(self._delete, some)) for some in slices(ids, BATCH_RECORDS))

    def get_state(self, key: str) -> State | None:
        id_ = _state_id(key)
        with self._ready():
            text = "SELECT * FROM c WHERE c.id = @id"
            found = query(self._container, text, {"id": id_}, partition_key=id_)
            return next(map(_state, found), None)

    def list_state(self, prefix: str) -> dict[str, State]:
        with self._ready():
            found = self._select("*", "state", "AND STARTSWITH(c.key, @prefix)", prefix=prefix)
            return {item["key"]: _state(item) for item in found}

    def put_state(self, key: str, value: bytes, expected: str | None) -> bool:
        id_ = _state_id(key)
        item = {"id": id_, "kind": "state", "key": key, "base64": b64encode(value).decode()}
        with self._ready():
            if expected is None:
                return self._create(item)
            try:
                unchanged = MatchConditions.IfNotModified
                self._container.replace_item(id_, item, etag=expected, match_condition=unchanged)
            except (CosmosAccessConditionFailedError, CosmosResourceNotFoundError):
                return False
            return True

    def delete_state(self, key: str) -> None:
        with self._ready():
            self._delete(_state_id(key))

    def ping(self) -> None:
        self.get_state("format")

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _translated_errors(self) -> AbstractContextManager[None]:
        return translated_errors(self.location)

    def _connect(self) -> None:
        client = self._client = self._client or self._account.connect()
        consistency = (client.get_database_account().ConsistencyPolicy or {}).get(_CONSISTENCY)
        if consistency in ("Eventual", "ConsistentPrefix"):  # a reader could pass a record by
            raise BadInput(
                f"{self.location} has {consistency} consistency; set it to Session or stronger"
            )
        database = client.get_database_client(self._database)
        self._container = database.get_container_client(CONTAINER)
        try:
            self._container.read()
        except CosmosResourceNotFoundError:
            with suppress(CosmosResourceExistsError):
                client.create_database(self._database)
            with suppress(CosmosResourceExistsError):
                database.create_container(CONTAINER, PartitionKey("/id"), indexing_policy=_INDEXING)

    def _create_collection(self, collection: Collection) -> None:
        """A collection is only a `kind` of item."""

    def _add(self, collection: Collection, records: list[Record], batch: str) -> list[bytes]:
        created = _in_parallel(self._create, (_item(collection, each, batch) for each in records))
        return [record.id for record, new in zip(records, created, strict=True) if not new]

    def _batches_of(self, collection: Collection, ids: list[bytes]) -> dict[bytes, RecordBatch]:
        found = self._by_ids("c.id, c.batch, c.entryBatch", collection, ids)
        return {_own_id(each): RecordBatch(each["batch"], each.get("entryBatch")) for each in found}

    def _numbers_of(self, collection: Collection, batches: list[str]) -> list[tuple[str, int]]:
        journal, among = journal_name(collection), "AND ARRAY_CONTAINS(@names, c.batch)"
        return [
            (item["batch"], item["number"])
            for names in slices(batches, _IDS_PER_QUERY)
            for item in self._select("c.batch, c.number", journal, among, names=names)
        ]

    def _adopt(self, collection: Collection, ids: list[bytes], batch: str) -> None:
        _in_parallel(lambda id_: self._set(_record_id(collection, id_), {"batch": batch}), ids)

    def _last_number(self, collection: Collection) -> int:
        last = self._select("TOP 1 c.number", journal_name(collection), "ORDER BY c.number DESC")
        return int(next((item["number"] for item in last), 0))

    def _append(self, collection: Collection, entry: JournalEntry) -> bool:
        kind = journal_name(collection)
        item = entry._asdict() | {"ids": [id_.hex() for id_ in entry.ids]}
        item |= {"id": f"{kind}-{entry.number}", "kind": kind, "session": self._session.token}
        return self._create(item)

    def _entries(self, collection: Collection, first: int) -> list[JournalEntry]:
        onward = "AND c.number >= @first ORDER BY c.number"
        found = self._select(
            f"TOP {ENTRIES_A_READ} *", journal_name(collection), onward, first=first
        )
        entries = []
        for number, item in enumerate(found, first):
            if item["number"] != number:
                break  # the replica that holds this number is behind; the next read will have it
            # An old token is not needed, and would mean nothing to a restored account.
            if time.time() - item["_ts"] < _LONGEST_LAG_SECONDS:
                self._session.include(item["session"])
            ids = list(map(bytes.fromhex, item["ids"]))
            entries.append(JournalEntry(number, item["batch"], ids, item["size"]))
        return entries

    def _delete_entries(self, collection: Collection, last: int) -> None:
        old = self._select("VALUE c.id", journal_name(collection), "AND c.number <= @n", n=last)
        for some in slices(list(old), BATCH_RECORDS):
            _in_parallel(self._delete, some)

    def _write_copies(self, collection: Collection, copies: dict[bytes, EntryCopy]) -> None:
        def write(id_: bytes) -> None:
            earlier = f"FROM c WHERE NOT IS_DEFINED(c.entry) OR c.entry < {copies[id_].number:d}"
            fields = dict(zip(_COPY_FIELDS, copies[id_], strict=True))
            with suppress(CosmosAccessConditionFailedError):
                self._set(_record_id(collection, id_), fields, filter_predicate=earlier)

        _in_parallel(write, copies)

    def _copies(
        self, collection: Collection, first: int, last: int
    ) -> Iterator[tuple[EntryCopy, bytes]]:
        among = "AND c.entry >= @low AND c.entry <= @high ORDER BY c.entry"
        found = self._select(_COPY, collection, among, low=first, high=last)
        return ((_copy(item), _own_id(item)) for item in found)

    def _last_copy(self, collection: Collection, last: int) -> EntryCopy | None:
        before = "AND c.entry <= @high ORDER BY c.entry DESC"
        return next(map(_copy, self._select(f"TOP 1 {_COPY}", collection, before, high=last)), None)

    def _fetch(self, collection: Collection, ids: list[bytes]) -> list[Record]:
        # Without the writers' session, a replica that is behind would make them look deleted.
        found = self._by_ids("*", collection, ids, session_token=self._session.token)
        return list(map(_record, found))

    def _select(self, fields: str, kind: str, rest: str = "", **values: Any) -> Iterator[Any]:
        text = f"SELECT {fields} FROM c WHERE c.kind = @kind {rest}"
        return query(self._container, text, values | {"kind": kind})

    def _by_ids(
        self, fields: str, collection: Collection, ids: list[bytes], **options: Any
    ) -> list[Item]:
        text = f"SELECT {fields} FROM c WHERE ARRAY_CONTAINS(@ids, c.id)"
        groups = slices(list({_record_id(collection, id_) for id_ in ids}), _IDS_PER_QUERY)
        return [
            item
            for some in groups
            for item in query(self._container, text, {"ids": some}, **options)
        ]

    def _create(self, item: Item) -> bool:
        try:
            self._container.create_item(item, no_response=True, response_hook=self._note_write)
        except CosmosResourceExistsError:
            return False
        return True

    def _set(self, id_: str, fields: Item, **options: Any) -> None:
        changes = [{"op": "set", "path": f"/{name}", "value": fields[name]} for name in fields]
        with suppress(CosmosResourceNotFoundError):
            self._container.patch_item(
                id_, id_, changes, no_response=True, response_hook=self._note_write, **options
            )

    def _delete(self, id_: str) -> bool:
        try:
            self._container.delete_item(id_, id_)
        except CosmosResourceNotFoundError:
            return False
        return True

    def _note_write(self, headers: Any, _: object) -> None:
        self._session.include(headers.get("x-ms-session-token"))


def _in_parallel(write: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Each item is a partition of its own, so there are no batches of writes."""
    with ThreadPoolExecutor(_PARALLEL_WRITES) as pool:
        return list(pool.map(write, items))


def _record_id(collection: Collection, id_: bytes) -> str:
    return f"{collection}-{id_.hex()}"


def _own_id(item: Item) -> bytes:
    return bytes.fromhex(item["id"].rpartition("-")[2])


def _state_id(key: str) -> str:
    """An id cannot hold / \\ ? or #, and a key can."""
    return f"state-{xxh3_128_hexdigest(key.encode())}"


def _item(collection: Collection, record: Record, batch: str) -> Item:
    item = {
        "id": _record_id(collection, record.id),
        "kind": collection,
        "time": record.time,
        "receivedAt": record.received_at,
        "uploader": record.uploader,
        "key": record.key,
        "batch": batch,
    }
    if len(record.body) > _TEXT_BYTES:
        return item | {"base64": b64encode(record.body).decode()}
    return item | {"body": record.body.decode()}  # as text, since Cosmos DB's numbers are doubles


def _record(item: Item) -> Record:
    body = item["body"].encode() if "body" in item else b64decode(item["base64"])
    times = int(item["time"]), int(item["receivedAt"])
    return Record(_own_id(item), *times, item["uploader"], item["key"], body)


def _copy(item: Item) -> EntryCopy:
    return EntryCopy(*(item[name] for name in _COPY_FIELDS))


def _state(item: Item) -> State:
    return State(b64decode(item["base64"]), item["_etag"])
