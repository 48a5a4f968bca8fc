"""Reaching MongoDB, as the store or as a source to pull from."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import stamina
from pymongo import ASCENDING, MongoClient
from pymongo.collection import Collection
from pymongo.cursor import Cursor
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from formats.errors import BadInput
from store.protocol import StoreUnavailable

Document = dict[str, Any]
T = TypeVar("T")

_DUPLICATE = 11000
_THROTTLED = 16500  # from Cosmos DB's MongoDB API
# What follows these in a message is a dump of the command, the reply or the topology.
_DETAIL = re.compile(r" to execute command|, full error| \(configured timeouts|, Timeout:")

# At debug level the driver logs whole documents, request text included.
logging.getLogger("pymongo").setLevel(logging.WARNING)
# So would stamina, which logs the arguments and the error of each call that it tries again.
stamina.instrumentation.set_on_retry_hooks([])


def connect(url: str, **options: Any) -> MongoClient[Document]:
    """A client that gives up on an absent server in seconds, unless the URL says otherwise."""
    defaults = {"serverSelectionTimeoutMS": 5000, "socketTimeoutMS": 60_000}
    options |= {name: ms for name, ms in defaults.items() if name.lower() not in url.lower()}
    try:
        return MongoClient(url, connect=False, **options)
    except (PyMongoError, ValueError):
        # The driver's message can quote part of a password that it took for a port or a database.
        raise BadInput(
            "cannot read the MongoDB URL: expected mongodb://user:password@host:port/database"
            "?option=value, with any of @ : / ? % in the user or password percent-encoded"
        ) from None


def without_credentials(url: str) -> str:
    """Of a URL that `connect` accepted. Options go too, since some of them hold secrets."""
    return re.sub(r"(?<=://).*@", "", url.partition("?")[0])


@contextmanager
def translated_errors(location: str) -> Iterator[None]:
    try:
        yield
    except PyMongoError as error:
        raise StoreUnavailable(f"{location} is unavailable: {_cause(error)}") from None


def _cause(error: PyMongoError) -> str:
    if isinstance(error, BulkWriteError):  # its own text would quote the records
        return f"a write failed with error codes {sorted(_failure_codes(error))}"
    return _DETAIL.split(str(error))[0][:200]


def is_throttled(error: BaseException) -> bool:
    if isinstance(error, BulkWriteError):
        return _failure_codes(error) == {_THROTTLED}
    return isinstance(error, OperationFailure) and error.code == _THROTTLED


retry_throttled = stamina.retry(
    on=is_throttled, attempts=None, timeout=15, wait_initial=0.05, wait_jitter=0.05, wait_max=2
)


def read_sorted(
    collection: Collection[Document],
    query: Document,
    field: str,
    direction: int = ASCENDING,
    **options: Any,
) -> Iterator[Document]:
    """A long read. Throttling closes its cursor, so it goes on with a new one."""
    reached: Any = None
    ids_there: list[Any] = []

    @retry_throttled
    def start() -> tuple[list[Document], Cursor[Document]]:
        # Unlike a plain $gte, $expr also finds the values of other types that sort later.
        onward = {
            "$gte" if direction == ASCENDING else "$lte": [f"${field}", {"$literal": reached}]
        }
        rest = {"$and": [query, {"$expr": onward}, {"_id": {"$nin": ids_there}}]}
        cursor = collection.find(rest if ids_there else query, sort=[(field, direction)], **options)
        return list(islice(cursor, 1)), cursor

    while True:
        first, cursor = start()
        try:
            with cursor:
                for document in chain(first, cursor):
                    if document[field] != reached:
                        reached, ids_there = document[field], []
                    ids_there.append(document["_id"])
                    yield document
            return
        except OperationFailure as error:
            if not is_throttled(error):
                raise


def write_all(write: Callable[[list[T]], object], items: list[T]) -> list[T]:
    """An unordered bulk write, which may be throttled halfway. Returns the duplicates."""
    duplicates: list[T] = []
    while items:  # each round gets further, and has its own time to wait
        found, items = _write_some(write, items)
        duplicates += found
    return duplicates


@retry_throttled
def _write_some(write: Callable[[list[T]], object], items: list[T]) -> tuple[list[T], list[T]]:
    """The duplicates, and the items to send again."""
    try:
        write(items)
    except BulkWriteError as error:
        unconfirmed = error.details.get("writeConcernErrors")
        if unconfirmed or _failure_codes(error) - {_DUPLICATE, _THROTTLED}:
            raise
        codes = {each["index"]: each["code"] for each in error.details["writeErrors"]}
        left = [items[index] for index, code in codes.items() if code == _THROTTLED]
        if error.details["nInserted"] + len(codes) < len(items):  # the server may have given up
            left += items[max(codes) + 1 :]
        if len(left) == len(items):
            raise
        return [items[index] for index, code in codes.items() if code == _DUPLICATE], left
    return [], []


def _failure_codes(error: BulkWriteError) -> set[int]:
    failures = error.details["writeErrors"] + error.details.get("writeConcernErrors", [])
    return {each["code"] for each in failures}
