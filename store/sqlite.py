"""The embedded store: one SQLite file, which any number of processes on one machine can share."""

import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from filelock import FileLock

from formats.batching import slices
from formats.limits import MIB
from formats.records import Collection, Record
from store import sqlite_blocks as blocks
from store.protocol import CursorLost, Page, State, StoreUnavailable
from store.sqlite_schema import upgrade

_PAGE_RECORDS = 10_000
_PAGE_BYTES = 32 * MIB
_BLOCKS_PER_DELETION = 50  # other writers get a turn in between
_BUSY_SECONDS = 30


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._idle: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self._writing = threading.Lock()  # SQLite's own wait for a writer sleeps and polls

    def insert(self, collection: Collection, records: Sequence[Record]) -> int:
        return len(self.add(collection, records))

    def add(self, collection: Collection, records: Sequence[Record]) -> list[bytes]:
        packed = list(blocks.blocks_of(records))
        with self._transaction() as db:
            return [id_ for block in packed for id_ in blocks.append(db, collection, block)]

    def follow(self, collection: Collection, cursor: str | None = None) -> Iterator[Page]:
        seq, _, stamp = (cursor or "0").partition(":")
        known = f"SELECT 1 FROM {collection} WHERE seq = ? AND stamp = ?"
        if cursor is not None and not self._select(known, seq, stamp):
            raise CursorLost
        for found, end in self._pages(collection, int(seq), "seq > ? ORDER BY seq"):
            yield Page([record for block in found for record in block], end)

    def scan(self, collection: Collection) -> Iterator[Record]:
        for found, _ in self._pages(collection, sys.maxsize, "seq < ? ORDER BY seq DESC"):
            for block in found:
                yield from reversed(block)

    def _pages(
        self, collection: Collection, seq: int, beyond: str
    ) -> Iterator[tuple[list[list[Record]], str]]:
        """Blocks, and the cursor after them. No read stays open while the caller works."""
        query = f"SELECT seq, stamp, data FROM {collection} WHERE {beyond}"
        while True:
            found, count, size = [], 0, 0
            with self._connection() as db, closing(db.execute(query, (seq,))) as rows:
                while count < _PAGE_RECORDS and size < _PAGE_BYTES and (row := rows.fetchone()):
                    seq, stamp, data = row
                    found.append(block := blocks.unpack(data))
                    count += len(block)
                    size += sum([len(record.body) for record in block])
            if not found:
                return
            yield found, f"{seq}:{stamp}"

    def find(self, collection: Collection, *keys: str) -> list[Record]:
        with self._connection() as db:
            return blocks.find(db, collection, keys)

    def count(self, collection: Collection) -> int:
        return int(self._select(f"SELECT total(records) FROM {collection}")[0][0])

    def delete(self, collection: Collection, ids: Sequence[bytes]) -> int:
        doomed = set(ids)
        with self._connection() as db:
            seqs = sorted({seq for _, seq in blocks.locate(db, collection, ids)})
        return self._remove(collection, seqs, lambda record: record.id in doomed)

    def delete_before(self, collection: Collection, time: int) -> int:
        rows = self._select(f"SELECT seq FROM {collection} WHERE earliest < ?", time)
        return self._remove(collection, [seq for (seq,) in rows], lambda record: record.time < time)

    def _remove(
        self, collection: Collection, seqs: list[int], doomed: Callable[[Record], bool]
    ) -> int:
        deleted = 0
        for some in slices(seqs, _BLOCKS_PER_DELETION):
            with self._transaction() as db:
                deleted += sum(blocks.remove(db, collection, seq, doomed) for seq in some)
        if deleted:
            self._empty_log()
        return deleted

    def _empty_log(self) -> None:
        """The write-ahead log still holds what was deleted."""
        self._select("PRAGMA wal_checkpoint(TRUNCATE)")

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
        with self._transaction() as db:
            deleted = db.execute("DELETE FROM state WHERE key = ?", (key,)).rowcount
        if deleted:
            self._empty_log()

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
        with self._writing, self._connection() as db, db:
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
                cached_statements=32,  # statements differ by their number of rows, and are large
            )
            try:
                upgrade(db, self.location)
            except BaseException:
                db.close()
                raise
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA temp_store = MEMORY")  # or each block's ids pass through a file
        return db
