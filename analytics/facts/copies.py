"""The `copies` table: one flat row for each stored record, before any merging."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64_intdigest

from formats.events import (
    Candidate,
    Collision,
    Command,
    Completion,
    Event,
    Feedback,
    Payload,
    RequestReceived,
    parse_event,
)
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

_PLAIN_FIELDS: dict[type[Payload], tuple[str, ...]] = {
    Collision: ("kind", "strategy", "classifier", "elapsed_ms", "request", "note"),
    RequestReceived: ("kind",),
    Completion: ("success", "schema_name", "action_name"),
    Command: ("suffix",),
    Feedback: ("rating", "category"),
    Payload: (),
}
_encode = msgspec.json.Encoder().encode


def experiment_of(tag: pl.Expr) -> pl.Expr:
    """The tag without surrounding spaces or quotes and without a trailing date. Null if empty."""
    bare = tag.str.strip_chars(" \t\r\n\u00a0\"'`\u2018\u2019\u201c\u201d")
    return bare.str.replace(r"-[0-9]{4}-[0-9]{2}-[0-9]{2}$", "").replace("", None)


def copies_of(records: Sequence[Record]) -> pl.DataFrame:
    by_type: defaultdict[type[Payload], list[tuple[Record, Event]]] = defaultdict(list)
    for record in records:
        event = parse_event(record.body)
        by_type[type(event.payload)].append((record, event))
    frames = [_frame(*zip(*pairs, strict=True)) for pairs in by_type.values()]
    request_id = pl.col("request_id").replace("", None)
    return pl.concat([COPIES.to_frame(), *frames], how="diagonal").with_columns(
        request_id,
        tag=experiment_of(pl.col("tag")),
        affinity=pl.coalesce(request_id, pl.col("time").cast(pl.String)).hash(),
    )


def _frame(records: Sequence[Record], events: Sequence[Event]) -> pl.DataFrame:
    """Of events that have the same type of payload."""
    payloads: list[Any] = [event.payload for event in events]
    payload_type = type(payloads[0])
    columns = {
        "record_id": [record.id for record in records],
        **_attributes(records, "received_at", "uploader"),
        **_attributes(events, "channel", "name", "time"),
        **_attributes(payloads, "trace_id", "session_id", "request_id"),
        **_attributes(payloads, *_PLAIN_FIELDS[payload_type]),
    }
    if payload_type is Collision:
        columns |= _collision_columns(payloads, columns["time"])
    elif payload_type is Command:
        columns["command"] = [" ".join(payload.command or ()) for payload in payloads]
    return pl.DataFrame(columns, schema={name: COPIES[name] for name in columns})


def _attributes(objects: Sequence[object], *names: str) -> dict[str, list[Any]]:
    return {name: list(map(attrgetter(name), objects)) for name in names}


def _collision_columns(collisions: list[Collision], times: list[int]) -> dict[str, list[Any]]:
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


def _event_id(c: Collision, time: int) -> int:
    """A hash of all that the copies of one collision agree on."""
    names = [(each.schema_name, each.action_name) for each in c.candidates or ()]
    identity = (time, c.kind, c.strategy, c.session_id, c.request_id, c.elapsed_ms, names)
    return xxh3_64_intdigest(_encode(identity))
