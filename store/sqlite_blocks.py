"""How the embedded store lays records out: in blocks, with an index of their ids and keys.

Writing a row for each record took twice the time, reading it back five times, and the file was
eight times the size.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from uuid import uuid4

import msgspec
from backports import zstd

from formats.batching import slices
from formats.limits import MIB
from formats.records import Collection, Record

_BLOCK_RECORDS = 1000
_STATEMENT_ROWS = 100
_KEYS_AT_ONCE = 10_000
_BLOCK_BYTES = 2 * MIB
_WORTH_COMPRESSING = 16 * 1024
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_QUICK_AND_CHECKED: dict[int, int] = {
    zstd.CompressionParameter.compression_level: -3,
    zstd.CompressionParameter.checksum_flag: 1,
}
_decode = msgspec.msgpack.Decoder(list[Record]).decode


class Block(NamedTuple):
    records: list[Record]
    data: bytes


def blocks_of(records: Iterable[Record]) -> Iterator[Block]:
    block: dict[bytes, Record] = {}
    size = 0
    for record in records:
        block.setdefault(record.id, record)
        size += len(record.body)
        if size >= _BLOCK_BYTES or len(block) == _BLOCK_RECORDS:
            yield _pack(list(block.values()))
            block, size = {}, 0
    if block:
        yield _pack(list(block.values()))


def _pack(records: list[Record]) -> Block:
    data = msgspec.msgpack.encode(records)
    if len(data) >= _WORTH_COMPRESSING:
        data = zstd.compress(data, options=_QUICK_AND_CHECKED)
    return Block(records, data)


def unpack(data: bytes) -> list[Record]:
    try:
        return _decode(zstd.decompress(data) if data.startswith(_ZSTD_MAGIC) else data)
    except (zstd.ZstdError, msgspec.DecodeError):
        raise sqlite3.DatabaseError("a block of records is damaged; restore a backup") from None


def append(db: sqlite3.Connection, collection: Collection, block: Block) -> list[bytes]:
    """Stores the block's new records, and gives their ids."""
    (seq,) = db.execute(f"SELECT coalesce(max(seq), 0) + 1 FROM {collection}").fetchone()
    ids = [record.id for record in block.records]
    new = _index(db, f"{collection}_ids", ids, seq)
    if new == 0:
        return []
    if new < len(ids):
        mine = {id_ for id_, found in locate(db, collection, ids) if found == seq}
        block = _pack([record for record in block.records if record.id in mine])
        ids = list(mine)
    _write(db, collection, seq, uuid4().hex, block)
    return ids


def _index(db: sqlite3.Connection, table: str, names: Sequence[bytes | str], seq: int) -> int:
    # Unlike executemany, one statement takes the GIL once and not for every row. Preparing one
    # costs more than running it, so the last name is repeated to make up one of a few lengths.
    step = 1 if len(names) < 8 else _STATEMENT_ROWS
    names = [*names, *[names[-1]] * (-len(names) % step)]
    rows = ",".join(["(?)"] * len(names))
    statement = f"INSERT OR IGNORE INTO {table} SELECT column1, ? FROM (VALUES {rows})"
    return db.execute(statement, [seq, *names]).rowcount


def _write(
    db: sqlite3.Connection, collection: Collection, seq: int, stamp: str, block: Block
) -> None:
    earliest = min([record.time for record in block.records])
    row = (seq, stamp, earliest, len(block.records), block.data)
    db.execute(f"INSERT INTO {collection} VALUES (?, ?, ?, ?, ?)", row)
    if keys := _keys(block.records):
        _index(db, f"{collection}_keys", keys, seq)


def _keys(records: list[Record]) -> list[str]:
    return list({record.key for record in records if record.key is not None})


def locate(
    db: sqlite3.Connection, collection: Collection, ids: Sequence[bytes]
) -> Iterator[tuple[bytes, int]]:
    """Each of the ids that is stored, with its block."""
    for some in slices(ids, _BLOCK_RECORDS):
        placeholders = ",".join("?" * len(some))
        query = f"SELECT id, block FROM {collection}_ids WHERE id IN ({placeholders})"
        yield from db.execute(query, some).fetchall()


def find(db: sqlite3.Connection, collection: Collection, keys: Sequence[str]) -> list[Record]:
    found: list[Record] = []
    for some in slices(keys, _KEYS_AT_ONCE):
        holding = f"SELECT block FROM {collection}_keys WHERE key IN ({','.join('?' * len(some))})"
        wanted = set(some)
        for (data,) in db.execute(f"SELECT data FROM {collection} WHERE seq IN ({holding})", some):
            found += (record for record in unpack(data) if record.key in wanted)
    return found


def remove(
    db: sqlite3.Connection, collection: Collection, seq: int, doomed: Callable[[Record], bool]
) -> int:
    """Rewrites a block without some of its records, and says how many went."""
    row = db.execute(f"SELECT stamp, data FROM {collection} WHERE seq = ?", (seq,)).fetchone()
    if row is None:
        return 0
    records = unpack(row[1])
    gone = [(record.id,) for record in records if doomed(record)]
    keys = [(key, seq) for key in _keys(records)]
    db.execute(f"DELETE FROM {collection} WHERE seq = ?", (seq,))
    db.executemany(f"DELETE FROM {collection}_ids WHERE id = ?", gone)
    db.executemany(f"DELETE FROM {collection}_keys WHERE key = ? AND block = ?", keys)
    if kept := [record for record in records if not doomed(record)]:
        _write(db, collection, seq, row[0], _pack(kept))
    return len(gone)
