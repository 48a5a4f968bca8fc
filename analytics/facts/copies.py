"""The `copies` table: one flat row for each stored record, before any merging."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64_intdigest

from formats.batching import slices
from formats.events import COLLISION, COMMAND, FIELDS, IDS, Candidate, Event, Payload, parse_event
from formats.records import Record

UNTAGGED = "untagged"

COPIES = pl.Schema(
    {
        "record_id": pl.Binary,
        "received_at": pl.Int64,
        "uploader": pl.String,
        "channel": pl.String,
        "name": pl.String,
        "time": pl.Int64,
        "trace_id": pl.String,
        "session_id": pl.String,
        "request_id": pl.String,
        "kind": pl.String,  # of a collision or of a request
        # Collisions
        "event_id": pl.UInt64,
        "strategy": pl.String,
        "classifier": pl.String,
        "elapsed_ms": pl.Float64,
        "request": pl.String,
        "note": pl.String,
        "tag": pl.String,
        "candidates": pl.String,  # JSON, which decodes to CANDIDATES
        "chosen_schema": pl.String,
        "chosen_action": pl.String,
        "first_match_schema": pl.String,
        "first_match_action": pl.String,
        # Completed requests and actions
        "success": pl.Boolean,
        "schema_name": pl.String,
        "action_name": pl.String,
        # Commands
        "command": pl.String,  # its words, with spaces between them
        "suffix": pl.String,
        # Feedback
        "rating": pl.String,
        "category": pl.String,
        # Rows that must be seen together share this: a request's events, and an event's copies.
        "affinity": pl.UInt64,
    }
)

CANDIDATES = pl.List(
    pl.Struct(
        {
            field.encode_name: pl.String if field.type is str else pl.Float64
            for field in msgspec.structs.fields(Candidate)
        }
    )
)

_IN_CACHE = 2000  # so many events fit in a CPU's cache, which makes their columns a third quicker
_encode = msgspec.json.Encoder().encode


def experiment_of(tag: pl.Expr) -> pl.Expr:
    """The tag without surrounding spaces or quotes and without a trailing date. Null if empty."""
    bare = tag.str.strip_chars(" \t\r\n\u00a0\"'`\u2018\u2019\u201c\u201d")
    return bare.str.replace(r"-[0-9]{4}-[0-9]{2}-[0-9]{2}$", "").replace("", None)


def copies_of(records: Sequence[Record]) -> pl.DataFrame:
    frames = [frame for some in slices(records, _IN_CACHE) for frame in _frames(some)]
    request_id = pl.col("request_id").replace("", None)
    return pl.concat([COPIES.to_frame(), *frames], how="diagonal", rechunk=True).with_columns(
        request_id,
        tag=experiment_of(pl.col("tag")),
        affinity=pl.coalesce(request_id, pl.col("time").cast(pl.String)).hash(),
    )


def _frames(records: Sequence[Record]) -> Iterator[pl.DataFrame]:
    events = [parse_event(record.body, record.time) for record in records]
    rows_of: defaultdict[str, list[int]] = defaultdict(list)
    for row, event in enumerate(events):
        rows_of[event.name if event.name in FIELDS else ""].append(row)
    for name, rows in rows_of.items():
        yield _frame(name, [records[row] for row in rows], [events[row] for row in rows])


def _frame(name: str, records: list[Record], events: list[Event]) -> pl.DataFrame:
    """Of events of one name, or of those that no analysis reads."""
    payloads = [event.payload for event in events]
    columns = {
        "record_id": [record.id for record in records],
        **_attributes(records, "received_at", "uploader", "time"),
        **_attributes(events, "channel", "name"),
        **_attributes(payloads, *IDS, *(each for each in FIELDS.get(name, ()) if each in COPIES)),
    }
    if name == COLLISION:
        columns |= _collision_columns(payloads, columns["time"])
    elif name == COMMAND:
        columns["command"] = [" ".join(payload.command or ()) for payload in payloads]
    return pl.DataFrame(columns, schema={column: COPIES[column] for column in columns})


def _attributes(objects: Sequence[object], *names: str) -> dict[str, list[Any]]:
    return {name: list(map(attrgetter(name), objects)) for name in names}


def _collision_columns(collisions: list[Payload], times: list[int]) -> dict[str, list[Any]]:
    chosen = [collision.chosen for collision in collisions]
    first = [collision.first_match_candidate for collision in collisions]
    return {
        "event_id": list(map(_event_id, collisions, times)),
        "tag": [collision.experiment_id for collision in collisions],
        "candidates": [
            None if each.candidates is None else _encode(each.candidates).decode()
            for each in collisions
        ],
        "chosen_schema": [each and each.schema_name for each in chosen],
        "chosen_action": [each and each.action_name for each in chosen],
        "first_match_schema": [each and each.schema_name for each in first],
        "first_match_action": [each and each.action_name for each in first],
    }


def _event_id(c: Payload, time: int) -> int:
    """A hash of all that the copies of one collision agree on."""
    names = [(each.schema_name, each.action_name) for each in c.candidates or ()]
    identity = (time, c.kind, c.strategy, c.session_id, c.request_id, c.elapsed_ms, names)
    return xxh3_64_intdigest(_encode(identity))
