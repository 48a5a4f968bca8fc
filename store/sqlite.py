"""The embedded store: one SQLite file, which any number of processes on one machine can share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from filelock import FileLock

from formats.records import Collection, Record
from store.protocol import FORMAT_VERSION, CursorLost, NewerFormat, Page, State, StoreUnavailable

_COLUMNS = "id, time, received_at, uploader, key, body"
_ROWS_PER_STATEMENT = 5000  # SQLite binds at most 32,766 values
_PAGE_ROWS = 10_000
_PAGE_BYTES = 32 * 1024 * 1024
_BUSY_SECONDS = 30

_COLLECTION_SCHEMA = """
CREATE TABLE IF NOT EXISTS {0} (
    seq INTEGER PRIMARY KEY, -- there is one writer at a time, so this is the order of commits
    id BLOB NOT NULL UNIQUE,
    time INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    uploader TEXT,
    key TEXT,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS {0}_key ON {0} (key) WHERE key IS NOT NULL;
"""
_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
{"".join(map(_COLLECTION_SCHEMA.format, Collection))}
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL, version TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._idle: SimpleQueue[sqlite3.Connection] = SimpleQueue()

    def insert(self, collection: Collection, records: Sequence[Record]) -> int:
        inserted = 0
        with self._transaction() as db:
            for start in range(0, len(records), _ROWS_PER_STATEMENT):
                # Unlike executemany, one statement takes the GIL once and not for every row.
                rows = records[start : start + _ROWS_PER_STATEMENT]
                values = ",".join(["(?,?,?,?,?,?)"] * len(rows))
                inserted += db.execute(
                    f"INSERT OR IGNORE INTO {collection} ({_COLUMNS}) VALUES {values}",
                    tuple(chain.from_iterable(rows)),
                ).rowcount
        return inserted

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        seq = 0 if cursor is None else self._resume(collection, cursor)
        while True:
            seq, records = self._page(collection, "seq > ? ORDER BY seq", seq)
            if not records:
                return
            yield Page(records, _cursor(seq, records[-1]))

    def _resume(self, collection: Collection, cursor: str) -> int:
        # After a restore or a deletion, the same number can belong to another record.
        seq, records = self._page(collection, "seq = ?", cursor.partition(":")[0])
        if not records or _cursor(seq, records[0]) != cursor:
            raise CursorLost
        return seq

    def scan(self, collection: Collection) -> Iterator[Record]:
        seq, records = self._page(collection, "seq > ? ORDER BY seq DESC", 0)
        while records:
            yield from records
            seq, records = self._page(collection, "seq < ? ORDER BY seq DESC", seq)

    def _page(self, collection: Collection, where: str, bound: object) -> tuple[int, list[Record]]:
        seq, records, size = 0, [], 0
        query = f"SELECT seq, {_COLUMNS} FROM {collection} WHERE {where} LIMIT {_PAGE_ROWS}"
        with self._connection() as db:
            rows = db.execute(query, (bound,))
            while size < _PAGE_BYTES and (some := rows.fetchmany(32)):
                seq = some[-1][0]
                records += [Record._make(row[1:]) for row in some]
                size += sum([len(row[-1]) for row in some])
            rows.close()
        return seq, records

    def find(self, collection: Collection, key: str) -> list[Record]:
        rows = self._select(f"SELECT {_COLUMNS} FROM {collection} WHERE key = ?", key)
        return list(map(Record._make, rows))

    def count(self, collection: Collection) -> int:
        return int(self._select(f"SELECT count(*) FROM {collection}")[0][0])

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        return self._erase(f"DELETE FROM {collection} WHERE id = ?", [(id_,) for id_ in ids])

    def delete_before(self, collection: Collection, time: int) -> int:
        return self._erase(f"DELETE FROM {collection} WHERE time < ?", [(time,)])

    def _erase(self, statement: str, rows: Sequence[tuple[object]]) -> int:
        with self._transaction() as db:
            deleted = db.executemany(statement, rows).rowcount
        if deleted:
            self._select("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds what was deleted
        return deleted

    def get_state(self, key: str) -> State | None:
        rows = self._select("SELECT value, version FROM state WHERE key = ?", key)
        return State(*rows[0]) if rows else None

    def list_state(self, prefix: str) -> dict[str, State]:
        rows = self._select("SELECT key, value, version FROM state WHERE instr(key, ?) = 1", prefix)
        return {key: State(value, version) for key, value, version in rows}

    def put_state(self, key: str, value: bytes, expected: str | None) -> bool:
        statement = (
            "INSERT OR IGNORE INTO state VALUES (:key, :value, :version)"
            if expected is None
            else "UPDATE state SET value = :value, version = :version "
            "WHERE key = :key AND version = :expected"
        )
        values = {"key": key, "value": value, "version": uuid4().hex, "expected": expected}
        with self._transaction() as db:
            return db.execute(statement, values).rowcount == 1

    def delete_state(self, key: str) -> None:
        self._erase("DELETE FROM state WHERE key = ?", [(key,)])

    def ping(self) -> None:
        self._select("SELECT 1 FROM state LIMIT 1")

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.get_nowait()
            except Empty:
                db = self._connect()
            try:
                yield db
            finally:
                self._idle.put(db)
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreUnavailable(f"{self.location}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Switching a new file to WAL does not wait for other processes that are opening it too.
        with FileLock(f"{self._path}.lock"):
            db = sqlite3.connect(
                self._path,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=16,  # a statement of thousands of rows takes megabytes
            )
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                db.close()
                raise NewerFormat(self.location, version)
            if version == 0:
                db.executescript(_SCHEMA)
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
        db.execute("PRAGMA secure_delete = ON")
        return db


def _cursor(seq: int, record: Record) -> str:
    return f"{seq}:{record.id.hex()}:{record.received_at}"
