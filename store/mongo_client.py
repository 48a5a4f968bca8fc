"""Reaching MongoDB, as the store or as a source to pull from."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pymongo import MongoClient
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from formats.errors import BadInput
from store.protocol import StoreUnavailable

Document = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")

THROTTLED = 16500  # from Cosmos DB's MongoDB API
THROTTLE_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)
# What follows these in a message is a dump of the command, the reply or the topology.
_DETAIL = re.compile(r" to execute command|, full error| \(configured timeouts|, Timeout:")

# At debug level the driver logs whole documents, request text included.
logging.getLogger("pymongo").setLevel(logging.WARNING)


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
        failures = error.details["writeErrors"] + error.details.get("writeConcernErrors", [])
        return f"a write failed with error codes {sorted({each['code'] for each in failures})}"
    return _DETAIL.split(str(error))[0][:200]


def retry_throttled(operation: Callable[P, T]) -> Callable[P, T]:
    """Waits and tries again while the whole operation is throttled."""

    @wraps(operation)
    def retried(*args: P.args, **kwargs: P.kwargs) -> T:
        for pause in THROTTLE_PAUSES:
            try:
                return operation(*args, **kwargs)
            except OperationFailure as error:
                if error.code != THROTTLED:
                    raise
            time.sleep(pause)
        return operation(*args, **kwargs)

    return retried
