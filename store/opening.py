"""Chooses the store from a setting. Each driver is imported only when it is needed."""

from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from formats.errors import BadInput
from store.protocol import Store
from store.sqlite import SqliteStore

EMBEDDED_FILE = "tiebreak.sqlite3"
NO_DATABASE_ADDRESS = (
    "is neither a MongoDB URL (mongodb://host/db) nor a Cosmos DB connection string "
    "(AccountEndpoint=...)"
)


def open_store(address: str | None, home: Path) -> Store:
    """Does not connect: a store that is down fails when it is first used."""
    if not address:
        _make_private(home)
        return SqliteStore(home / EMBEDDED_FILE)
    address = unquoted(address)
    if is_mongo(address):
        from store.mongo import MongoStore
        from store.mongo_client import connect, without_credentials

        return MongoStore(connect(address), without_credentials(address))
    if is_cosmos(address):
        from store.cosmos import CosmosStore
        from store.cosmos_client import Account

        return CosmosStore(Account.parse(address))
    raise BadInput(f"TIEBREAK_STORE {NO_DATABASE_ADDRESS}; leave it unset for the embedded store")


def _make_private(home: Path) -> None:
    """Earlier releases left the embedded store open to other users. SQLite keeps a file's mode."""
    with suppress(OSError):  # using the store will say what is wrong
        for path in home.glob(f"{EMBEDDED_FILE}*"):
            if path.is_file() and path.stat().st_mode & 0o077:
                path.chmod(0o600)


def derived_folder(store: Store, home: Path) -> Path:
    """Anything below it can be deleted."""
    # Other stores may be used from the same data folder. The embedded one moves with it.
    embedded = isinstance(store, SqliteStore)
    return (
        home / "derived" / ("embedded" if embedded else xxh3_64_hexdigest(store.location.encode()))
    )


def unquoted(address: str) -> str:
    """Docker's env files and Windows' `set` keep the quotes that a shell would remove."""
    return address.strip().strip("\"'")


def is_mongo(address: str) -> bool:
    return address.startswith(("mongodb://", "mongodb+srv://"))


def is_cosmos(address: str) -> bool:
    return "accountendpoint" in address.lower()


def is_unmade(store: Store) -> bool:
    """Reading it would create it, and comparing two files should leave no store behind."""
    return isinstance(store, SqliteStore) and not Path(store.location).exists()
