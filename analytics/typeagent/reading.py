"""TypeAgent's stored events as rows, one for each copy."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from analytics.facts.producer import RECORD, RECORDS_AT_ONCE, record_columns
from analytics.routes import Columns, mapped
from formats.batching import slices
from formats.phrases import phrase_of
from formats.records import Record
from formats.routing import experiment_of, full_name
from formats.typeagent.commands import effect
from formats.typeagent.events import FORMAT, Event, decode_candidates, decode_pick
from formats.typeagent.vocabulary import (
    ACTED,
    CARRIED,
    COLLISION,
    COMMAND,
    COMPLETED,
    DATABASE,
    FEEDBACK,
    RECEIVED,
)

COLUMNS: Columns = {
    "key": pl.UInt64,  # shared by a request's events, and by an event's copies
    "activation": pl.String,
    "of_request": pl.Boolean,  # what began or ended is a request, and not a command
    # Of a collision. A copy without `candidate_details` has no tag and no picks either.
    **dict.fromkeys(("point", "strategy", "classifier", "phrase", "note", "tag"), pl.String),
    **dict.fromkeys(("candidate_details", "chosen", "first_match"), pl.String),
    "elapsed_ms": pl.Float64,
    # Of an outcome
    **dict.fromkeys(("success", "cancelled", "acted"), pl.Boolean),
    **dict.fromkeys(("action", "category"), pl.String),
    # Of a command. With `partial`, this copy lacks the argument, and a whole one overrules it.
    **dict.fromkeys(("command", "argument", "setting", "value"), pl.String),
    "partial": pl.Boolean,
    # Of a carried setting
    "last_seen": pl.Int64,
    "switched_off": pl.String,
}

_TYPES = {**RECORD, **COLUMNS}
_CLARIFY_SCHEMA = "dispatcher.clarify"


def read_rows(stored: Sequence[Record]) -> pl.DataFrame:
    frames: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)
    for some in slices(stored, RECORDS_AT_ONCE):
        for name, (records, events) in _by_name(some).items():
            ids = _fields(events, "name", "channel", "request_id", **_IDS)
            own = _OWN_COLUMNS[name](events) if name else []
            frames[name].append(pl.DataFrame([*record_columns(records), *ids, *own]))
    parts = {name: pl.concat(own, rechunk=True) for name, own in frames.items()}
    if (collisions := parts.get(COLLISION)) is not None:
        parts[COLLISION] = collisions.with_columns(
            tag=mapped(collisions, "tag", experiment_of),
            phrase=mapped(collisions, "text", phrase_of),
        )
    request_id = pl.col("request_id").replace("", None)
    return pl.concat(parts.values(), how="diagonal").with_columns(
        request_id,
        key=pl.when(request_id.is_null()).then(pl.col("time").hash()).otherwise(request_id.hash()),
        sees_ratings=pl.col("channel") == DATABASE,
    )


def _by_name(stored: Sequence[Record]) -> dict[str, tuple[list[Record], list[Any]]]:
    """Events that no analysis reads are together, without a name."""
    by_name: defaultdict[str, tuple[list[Record], list[Any]]] = defaultdict(lambda: ([], []))
    for record in stored:
        event: Any = FORMAT.read(record.body)
        is_read = event.name in _OWN_COLUMNS and (event.name != CARRIED or event.channel is None)
        records, events = by_name[event.name if is_read else ""]
        records.append(record)
        events.append(event)
    return by_name


_IDS = {"user": "trace_id", "session": "session_id", "activation": "activation_id"}


def _column(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, values, _TYPES[name])


def _fields(events: Sequence[Any], *same: str, **renamed: str) -> list[pl.Series]:
    fields = {name: name for name in same} | renamed
    return [_column(name, list(map(attrgetter(field), events))) for name, field in fields.items()]


def _decoded(
    events: Sequence[Event], field: str, decode: Callable[[bytes], str | None]
) -> list[str | None]:
    return list(map(decode, map(bytes, map(attrgetter(field), events))))


@lru_cache(4096)
def _candidate_details(text: bytes) -> str | None:
    listed = decode_candidates(text)
    return None if listed is None else msgspec.json.encode(listed).decode()


@lru_cache(4096)
def _pick(text: bytes) -> str | None:
    pick = decode_pick(text)
    return None if pick is None else full_name(pick.schema_name, pick.action_name)


def _collisions(events: Sequence[Event]) -> list[pl.Series]:
    own = {"point": "kind", "text": "request", "tag": "experiment_id"}
    return [
        *_fields(events, "strategy", "classifier", "elapsed_ms", "note", **own),
        _column("candidate_details", _decoded(events, "candidates", _candidate_details)),
        _column("chosen", _decoded(events, "chosen", _pick)),
        _column("first_match", _decoded(events, "first_match_candidate", _pick)),
    ]


def _received(events: Sequence[Event]) -> list[pl.Series]:
    return [_column("of_request", [event.kind == "request" for event in events])]


def _ended(events: Sequence[Event]) -> list[pl.Series]:
    cancelled = [event.cancelled is True or event.status == "cancelled" for event in events]
    return [*_fields(events, "success"), _column("cancelled", cancelled)]


def _completed(events: Sequence[Event]) -> list[pl.Series]:
    return [*_ended(events), _column("of_request", [event.kind != "command" for event in events])]


def _acted(events: Sequence[Event]) -> list[pl.Series]:
    """`acted` says that something was done for the user, other than asking them."""
    acted = [bool(one.success) and one.schema_name not in (None, _CLARIFY_SCHEMA) for one in events]
    actions = [one.schema_name and f"{one.schema_name}.{one.action_name}" for one in events]
    return [*_ended(events), _column("acted", acted), _column("action", actions)]


def _commands(events: Sequence[Event]) -> list[pl.Series]:
    rows = []
    for event in events:
        command = " ".join(event.command or ())
        partial = event.suffix is None and event.channel != DATABASE
        rows.append((command, event.suffix, partial, *effect(command, event.suffix, partial)))
    names = ("command", "argument", "partial", "setting", "point", "value")
    return pl.DataFrame(rows, {name: _TYPES[name] for name in names}, orient="row").get_columns()


_OWN_COLUMNS: dict[str, Callable[[Sequence[Any]], list[pl.Series]]] = {
    COLLISION: _collisions,
    RECEIVED: _received,
    COMPLETED: _completed,
    ACTED: _acted,
    COMMAND: _commands,
    FEEDBACK: lambda events: _fields(events, "rating", "category"),
    CARRIED: lambda events: _fields(events, "last_seen", "tag", "switched_off"),
}


def is_named(*names: str) -> pl.Expr:
    return pl.col("name").is_in(names)


def is_carried() -> pl.Expr:
    return pl.col("last_seen").is_not_null()
