"""The `raw_events` table: a row for each stored record, before its copies are merged."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import fields

from formats.batching import slices
from formats.columns import EVENTS, columns_of
from formats.producers import ROUTE_WRITERS, parse_stored
from formats.records import Record
from formats.routing import Candidate, experiment_of
from store.column_cache import ColumnCache

RAW_EVENTS = pl.Schema(
    {
        **EVENTS,
        "record_id": pl.UInt64(),  # a hash of it
        # Rows that must be seen together share this: a request's events, and an event's copies.
        "partition_key": pl.UInt64(),
    }
)

# What the JSON in `candidates` decodes to.
CANDIDATES = pl.List(
    pl.Struct(
        {
            field.encode_name: pl.String if field.type is str else pl.Float64
            for field in fields(Candidate)
        }
    )
)

_IN_CPU_CACHE = 2000  # so many events stay there until they have become columns


def routed() -> pl.Expr:
    """Whether a row is from a producer of routes, whose records each stand on their own."""
    return pl.col("producer").is_in(ROUTE_WRITERS)


def mapped(rows: pl.DataFrame, column: str, function: Callable[[str], str | None]) -> pl.Expr:
    """Calls the function once for each distinct text. An empty answer is null."""
    answers = {text: function(text) or None for text in rows[column].unique().drop_nulls()}
    return pl.col(column).replace_strict(answers, default=None, return_dtype=pl.String)


def raw_events_of(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat([EVENTS.to_frame(), *frames], how="diagonal", rechunk=True)
    request_id = pl.col("request_id")
    key = pl.when(request_id.is_null()).then(pl.col("time").hash()).otherwise(request_id.hash())
    event_id = pl.col("event_id")
    if rows.select(routed().any()).item():
        # Routers count their requests for each user, and the uploader stands in for a missing one.
        user = pl.coalesce("trace_id", "uploader").hash(seed=1)
        key = pl.when(routed()).then(key ^ user).otherwise(key)
        event_id = pl.when(routed()).then(event_id ^ user).otherwise(event_id)
    return rows.with_columns(
        record_id=pl.col("record_id").hash(),
        tag=mapped(rows, "tag", experiment_of),
        event_id=event_id,
        partition_key=key,
    )


class ColumnReader:
    """Turns the store's pages into columns. It parses only what ingest did not leave parsed."""

    def __init__(self, cache: ColumnCache, batches: Mapping[bytes, Path]) -> None:
        self._cache, self._batches = cache, batches
        self._rest: list[pl.DataFrame] = []  # of a batch that goes on in the next page

    def read(self, records: Sequence[Record]) -> Iterator[pl.DataFrame]:
        ids = [record.id for record in records]
        found = map(self._cache.read, filter(None, map(self._batches.get, ids)))
        cached, self._rest = [*self._rest, *(each for each in found if each is not None)], []
        if cached:
            wanted = pl.Series(ids, dtype=pl.Binary)
            offered = pl.concat(each["record_id"] for each in cached)
            in_page, start = offered.is_in(wanted.implode()), 0
            for batch in cached:
                own, start = in_page.slice(start, len(batch)), start + len(batch)
                is_whole = own.all()
                yield batch if is_whole else batch.filter(own)
                self._rest = [batch.filter(~own)] if own.any() and not is_whole else []
            missing = (~wanted.is_in(offered.implode())).arg_true()
            records = [records[place] for place in missing]
        for some in slices(records, _IN_CPU_CACHE):
            yield columns_of(some, [parse_stored(each.body, each.time) for each in some])
