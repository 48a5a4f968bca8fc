"""The `copies` table: one flat row for each stored record, before any merging."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec
import polars as pl
from xxhash import xxh3_64_intdigest

from formats.batching import slices
from formats.records import Record
from formats.routing import Candidate
from formats.typeagent.events import COLLISION, COMMAND, FIELDS, IDS, Payload, parse_event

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
        "cancelled": pl.Boolean,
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

Row = tuple[object, ...]

# A row holds the common columns, then its payload's fields as they were sent, then derived ones.
_UNREAD = ""  # stands for every name that no analysis reads
_COMMON = ("record_id", "received_at", "uploader", "time", "channel", "name")
_DERIVED = {
    COLLISION: (
        *("event_id", "tag", "candidates"),
        *("chosen_schema", "chosen_action", "first_match_schema", "first_match_action"),
    ),
    COMMAND: ("command",),
}
_AS_SENT = {
    name: (
        *IDS,
        *(each for each in fields if each in COPIES and each not in _DERIVED.get(name, ())),
    )
    for name, fields in (FIELDS | {_UNREAD: ()}).items()
}
_GETTERS = {name: attrgetter(*fields) for name, fields in _AS_SENT.items()}

_IN_CACHE = 2000  # so many rows stay in a CPU's cache until they have become columns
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
    """One for each name of event, since each has columns of its own."""
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for record in records:
        event = parse_event(record.body, record.time)
        name = event.name if event.name in FIELDS else _UNREAD
        row: Row = (record.id, record.received_at, record.uploader, event.time, event.channel)
        row += (event.name, *_GETTERS[name](event.payload))
        if name == COLLISION:
            row += _of_collision(event.payload, event.time)
        elif name == COMMAND:
            row += (" ".join(event.payload.command or ()),)
        rows[name].append(row)
    for name, own in rows.items():
        columns = (*_COMMON, *_AS_SENT[name], *_DERIVED.get(name, ()))
        values = zip(columns, zip(*own, strict=True), strict=True)
        yield pl.DataFrame([pl.Series(column, each, COPIES[column]) for column, each in values])


def _of_collision(c: Payload, time: int) -> Row:
    names = [(each.schema_name, each.action_name) for each in c.candidates or ()]
    # All that the copies of one collision agree on.
    identity = (time, c.kind, c.strategy, c.session_id, c.request_id, c.elapsed_ms, names)
    chosen, first = c.chosen, c.first_match_candidate
    return (
        xxh3_64_intdigest(_encode(identity)),
        c.experiment_id,
        None if c.candidates is None else _encode(c.candidates).decode(),
        chosen and chosen.schema_name,
        chosen and chosen.action_name,
        first and first.schema_name,
        first and first.action_name,
    )
