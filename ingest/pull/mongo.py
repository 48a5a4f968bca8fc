"""A MongoDB collection as a source: by change stream where there is one, and else by polling."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from bson import ObjectId, json_util
from pymongo.change_stream import ChangeStream
from pymongo.collection import Collection
from pymongo.errors import OperationFailure

from formats.errors import NotFound
from formats.times import now_ms, to_datetime
from ingest.pull.source import DEFAULT_DATABASE, Changes, Document, to_json
from store import mongo_client
from store.protocol import CursorLost

_PAGE_DOCUMENTS = 1000
_OVERLAP_MS = 120_000  # writers have clocks of their own, and hold a batch back for a while
# One odd date or broken string in somebody else's collection must not stop the pull.
_LENIENT = {"datetime_conversion": "DATETIME_AUTO", "unicode_decode_error_handler": "replace"}
# Cosmos DB's MongoDB API documents a change stream only with these stages and `updateLookup`.
_CHANGES: list[mongo_client.Document] = [
    {"$match": {"operationType": {"$in": ["insert", "update", "replace"]}}},
    {"$project": {"_id": 1, "fullDocument": 1, "ns": 1, "documentKey": 1}},
]


class MongoSource:
    _collection: Collection[mongo_client.Document]

    def __init__(self, url: str, database: str | None, collection: str) -> None:
        self._url = url
        with mongo_client.connect(url) as client:
            named = client.get_default_database(DEFAULT_DATABASE).name
        # A URL ends in /admin only to say where its user signs in.
        self._database = database or (DEFAULT_DATABASE if named == "admin" else named)
        self._name = collection
        server = "/".join(mongo_client.without_credentials(url).split("/")[:3])
        self.location = f"{server}/{self._database}/{collection}"

    @contextmanager
    def connected(self) -> Iterator[None]:
        with (
            mongo_client.translated_errors(self.location),
            mongo_client.connect(self._url, **_LENIENT) as client,
        ):
            self._collection = client[self._database][self._name]
            if mongo_client.retry_throttled(self._collection.find_one)({}, ["_id"]) is None:
                raise NotFound(f"{self.location} has no documents yet")
            yield

    def ids(self) -> Iterator[Any]:
        found = mongo_client.read_sorted(
            self._collection, {}, "_id", projection=["_id"], batch_size=10_000
        )
        return (document["_id"] for document in found)

    @mongo_client.retry_throttled
    def fetch(self, ids: Sequence[Any]) -> list[Document]:
        return list(map(_document, self._collection.find({"_id": {"$in": list(ids)}})))

    @mongo_client.retry_throttled
    def cursor_now(self) -> str:
        try:
            with self._watch(None) as stream:
                if stream.resume_token:
                    return json_util.dumps(stream.resume_token)
        except OperationFailure as error:
            if mongo_client.is_throttled(error):
                raise
        return str(now_ms())  # a standalone server, or a user who may only `find`

    def changes(self, cursor: str) -> Iterator[Changes]:
        return self._poll(cursor) if cursor.isdecimal() else self._stream(cursor)

    def _poll(self, cursor: str) -> Iterator[Changes]:
        """An ObjectId begins with the time at which its client made it."""
        started = str(now_ms())
        oldest = ObjectId.from_datetime(to_datetime(int(cursor) - _OVERLAP_MS))
        found = mongo_client.read_sorted(self._collection, {"_id": {"$gte": oldest}}, "_id")
        while page := list(islice(found, _PAGE_DOCUMENTS)):
            yield Changes(list(map(_document, page)), cursor)
        yield Changes([], started)

    def _stream(self, cursor: str) -> Iterator[Changes]:
        while True:
            page, cursor = self._changes_after(cursor)
            # A document that was edited and then deleted comes without its content.
            documents = filter(None, (change.get("fullDocument") for change in page))
            yield Changes(list(map(_document, documents)), cursor)
            if len(page) < _PAGE_DOCUMENTS:
                return

    @mongo_client.retry_throttled
    def _changes_after(self, cursor: str) -> tuple[list[mongo_client.Document], str]:
        try:
            with self._watch(json_util.loads(cursor)) as stream:
                page = list(islice(iter(stream.try_next, None), _PAGE_DOCUMENTS))
                if not stream.alive:  # the collection was dropped or renamed
                    raise CursorLost
                return page, json_util.dumps(stream.resume_token)
        except OperationFailure as error:
            if mongo_client.is_throttled(error):
                raise
            raise CursorLost from None  # the oplog no longer reaches back that far

    def _watch(self, token: Any) -> ChangeStream[mongo_client.Document]:
        return self._collection.watch(
            _CHANGES, full_document="updateLookup", resume_after=token, max_await_time_ms=20
        )


def _document(document: mongo_client.Document) -> Document:
    return Document(document["_id"], to_json(_exported(document)))


def _exported(value: Any) -> Any:
    """As relaxed Extended JSON."""
    if isinstance(value, dict):
        return {key: _exported(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exported(item) for item in value]
    if value is None or type(value) in (str, bool, int):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        # Node's driver stores a whole number past 32 bits, such as a timestamp, as a double.
        return int(value) if value.is_integer() and abs(value) <= 2**53 else value
    return _exported(json_util.default(value, json_util.RELAXED_JSON_OPTIONS))
