"""Writes the Parquet files that the mirror lacks. No reader sees them until they are committed.

A node's own notes say which days it must read again. A file is named after its rows, so the mirror
itself then says which of those days' tables really differ, whichever node wrote them.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import msgspec
import polars as pl
from deltalake.transaction import AddAction
from xxhash import xxh3_64_hexdigest

from analytics.facts.tables import Facts
from analytics.figures.rows import planned_focuses
from analytics.public.columns import TABLES
from analytics.public.tables import Scope, public_tables
from formats.times import now_ms
from queries.mirror.bucket import Bucket

WHOLE = ("labels", "verdicts", "scan_pairs", "probe_phrases")  # the others are kept by `date`
TIMESTAMP = pl.Datetime("us", "UTC")  # Delta has no other unit

_BY_DAY = tuple(name for name in TABLES if name not in WHOLE)

Files = dict[str, AddAction]  # of the tables that have rows


class Writer:
    def __init__(self, bucket: Bucket, facts: Facts) -> None:
        self._bucket, self._facts = bucket, facts
        # A name ends in its file's size, so one that was cut short or emptied is written again.
        self._sizes = {
            path.removesuffix(ending): size
            for path, size in bucket.sizes.items()
            if path.endswith(ending := f"-{size}.parquet")
        }

    def days(self, notes_file: Path) -> Iterator[Files]:
        """The newest first, since a refresh may replace its facts while a long update goes on."""
        source, plan = self._facts.source, self._facts.plan
        release = (version("tiebreak"), repr(TABLES))
        # These change rows without changing the facts' files.
        rules = digest(planned_focuses(plan), plan.time_zone, source.people, release)
        inputs = {date: digest(rules, date, day.files) for date, day in source.days.items()}
        notes: dict[str, Files | None] = dict.fromkeys(inputs.values())
        with suppress(FileNotFoundError, msgspec.DecodeError):  # then every day is read once
            earlier = msgspec.json.decode(notes_file.read_bytes(), type=dict[str, Files | None])
            notes = {key: earlier.get(key) for key in notes}
        try:
            for date, day in reversed(source.days.items()):
                files = notes[inputs[date]]
                if files is None or not self._holds(files):
                    window = Scope(since=day.since, until=day.until)
                    files = notes[inputs[date]] = self.write(_BY_DAY, window, str(date))
                yield files
        finally:  # so that a long update which fails does not begin again
            notes_file.write_bytes(msgspec.json.encode(notes))

    def _holds(self, files: Files) -> bool:
        sizes = self._bucket.sizes
        return all(sizes.get(f"{table}/{file.path}") == file.size for table, file in files.items())

    def write(self, names: Collection[str], scope: Scope, date: str | None = None) -> Files:
        files = {}
        for name, table in public_tables(self._facts, scope, names).items():
            rows = table.cast({pl.Datetime: TIMESTAMP}).collect()
            if len(rows):
                files[name] = self._write(name, rows, {"date": date} if date else {})
        return files

    def _write(self, table: str, rows: pl.DataFrame, partition: dict[str, str]) -> AddAction:
        checksum = rows.hash_rows().cast(pl.Int128).sum()  # the same in any order
        name = digest(str(checksum), repr(rows.schema))
        # Read as plain Parquet, the table would have its replaced files too. Beneath a prefix,
        # DuckDB's `*/*.parquet` finds nothing and Spark refuses the folders.
        stem = "/".join([name[0], *map("=".join, partition.items()), name])
        if (size := self._sizes.get(f"{table}/{stem}")) is None:
            rows.write_parquet(content := BytesIO())
            size = content.tell()
            self._bucket.files.put(f"{table}/{stem}-{size}.parquet", content.getvalue())
        # With no least and greatest values, which would put users' text in the log.
        stats = f'{{"numRecords":{len(rows)}}}'
        return AddAction(f"{stem}-{size}.parquet", size, partition, now_ms(), True, stats)


def digest(*values: object) -> str:
    return xxh3_64_hexdigest(msgspec.msgpack.encode(values, order="deterministic"))
