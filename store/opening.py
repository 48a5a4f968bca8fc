"""Chooses the store from a setting. Each driver is imported only when it is needed."""

from pathlib import Path

from formats.errors import BadInput
from store.protocol import Store
from store.sqlite import SqliteStore

EMBEDDED_FILE = "tiebreak.sqlite3"


def open_store(address: str | None, home: Path) -> Store:
    """Does not connect: a store that is down fails when it is first used."""
    if not address:
        return SqliteStore(home / EMBEDDED_FILE)
    if address.startswith(("mongodb://", "mongodb+srv://")):
        from store import mongo

        return mongo.MongoStore(mongo.connect(address), mongo.without_credentials(address))
    raise BadInput(
        "TIEBREAK_STORE is neither a MongoDB URL (mongodb://host/db) nor a Cosmos DB connection "
        "string (AccountEndpoint=...); leave it unset for the embedded store"
    )
