"""The embedded store's tables, and how migrations change them."""

import sqlite3

from formats.records import Collection
from store.migrations import FORMAT_VERSION, check_version, migrate

_STATE = """CREATE TABLE IF NOT EXISTS state (
    key TEXT PRIMARY KEY,
    value BLOB NOT NULL,
    version TEXT NOT NULL
)"""
_COLLECTION = (
    """CREATE TABLE IF NOT EXISTS {0} (
    seq INTEGER PRIMARY KEY, -- there is one writer at a time, so this is the order of commits
    stamp TEXT NOT NULL, -- random: after a restore, the same seq can be another block's
    earliest INTEGER NOT NULL,
    records INTEGER NOT NULL,
    data BLOB NOT NULL -- a MessagePack array of records; a large one is a Zstandard frame
)""",
    """CREATE TABLE IF NOT EXISTS {0}_ids (
    id BLOB PRIMARY KEY,
    block INTEGER NOT NULL
) WITHOUT ROWID""",
    """CREATE TABLE IF NOT EXISTS {0}_keys (
    key TEXT,
    block INTEGER,
    PRIMARY KEY (key, block)
) WITHOUT ROWID""",
)


class SqliteSchema:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def raise_version(self, version: int) -> None:
        self._db.execute(f"PRAGMA user_version = {max(version, self.version())}")

    def create_collection(self, collection: Collection) -> None:
        for statement in _COLLECTION:
            self._db.execute(statement.format(collection))


def upgrade(db: sqlite3.Connection, location: str) -> None:
    """In one transaction. A store that is up to date is only read, and so waits for no writer."""
    schema = SqliteSchema(db)
    check_version(location, found := schema.version())
    if found == FORMAT_VERSION:
        return
    db.execute("PRAGMA page_size = 16384")  # takes effect in a new file only
    db.execute("PRAGMA journal_mode = WAL")
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(_STATE)
        migrate(schema, location)
