"""TypeAgent's events, in the three shapes in which it writes them."""

import re
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from formats.errors import BadInput
from formats.routing import Candidate
from formats.times import parse_timestamp

PREFIX = "dispatcher:"
COLLISION = "collision"
REQUEST_RECEIVED = "request:received"
REQUEST_COMPLETED = "request:completed"
ACTION_COMPLETED = "action:completed"
COMMAND = "command"
FEEDBACK = "userFeedback"
DEBUG_OUTPUT = "log"  # our name for a line of the OTel log file that has none

# Those that TypeAgent has today. The lists grow, so others are kept as they come.
KINDS = ("static", "grammarMatch", "llmSelect", "fuzzy")
STRATEGIES = (
    *("first-match", "score-rank", "priority", "user-clarify", "preference-clarify"),
    *("context-weight", "downgraded", "warn", "error"),
)

# The channels
FILE = "file"  # collision-events.jsonl
DATABASE = "database"  # the MongoDB or Cosmos DB envelope
OTEL = "otel"  # OTLP or the OTel log file, which leave out text, candidates and tags

UNKNOWN_FORMAT = (
    "is in no known format: expected a collision (kind, strategy, timestamp, candidates), a "
    "database envelope (eventName, event), an OTel log line, a scan, probe results or a trace"
)


class Payload(Struct, rename="camel", gc=False):
    """Every field that an analysis reads. `FIELDS` says which belong to which event."""

    trace_id: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    kind: str | None = None
    request: str | None = None
    candidates: list[Candidate] | None = None
    chosen: Candidate | None = None
    first_match_candidate: Candidate | None = None
    classifier: str | None = None
    strategy: str | None = None
    elapsed_ms: Annotated[float, Meta(ge=0)] | None = None
    note: str | None = None
    timestamp: int | float | datetime | None = None
    experiment_id: str | None = None
    success: bool | None = None
    status: Any = None
    cancelled: Any = None
    schema_name: str | None = None
    action_name: str | None = None
    command: list[str] | None = None
    suffix: str | None = None
    rating: str | None = None
    category: str | None = None


IDS = ("trace_id", "session_id", "request_id")
FIELDS = {
    COLLISION: (
        *("kind", "strategy", "timestamp", "candidates", "chosen", "first_match_candidate"),
        *("classifier", "elapsed_ms", "request", "note", "experiment_id"),
    ),
    REQUEST_RECEIVED: ("kind",),
    REQUEST_COMPLETED: ("success", "status", "cancelled"),
    ACTION_COMPLETED: ("success", "status", "cancelled", "schema_name", "action_name"),
    COMMAND: ("command", "suffix"),
    FEEDBACK: ("rating", "category"),
}


class Event(Struct, gc=False):
    name: str
    time: int
    channel: str
    payload: Payload


class _Line(Payload):
    """All three shapes in one, so one pass reads any. A bare collision is its own payload."""

    event_name: str | None = None
    event: Payload | str | None = None  # a database envelope's payload, or an OTel line's name
    body: Payload | str | None = None
    correlation_id: str | None = None
    severity: Any = None


_decode_line = msgspec.json.Decoder(_Line).decode
_JSON_NAMES = {field.name: field.encode_name for field in msgspec.structs.fields(Payload)}


def parse_event(raw: bytes, time: int | None = None) -> Event:
    """A stored record was checked when it came in: giving its `time` skips that."""
    try:
        line = _decode_line(raw)
    except msgspec.DecodeError:
        line = _without_foreign_fields(raw)
    if line.event_name is not None:
        name, channel, payload = line.event_name, DATABASE, line.event
    elif line.kind is not None or line.strategy is not None:
        name, channel, payload = COLLISION, FILE, line
    elif line.severity or line.body:
        name = line.event if isinstance(line.event, str) else DEBUG_OUTPUT
        channel, payload = OTEL, _otel_payload(line)
    else:
        raise BadInput(UNKNOWN_FORMAT)
    name = name.removeprefix(PREFIX)
    if not isinstance(payload, Payload):
        payload = Payload()
    if payload.cancelled is True or payload.status == "cancelled":
        payload.cancelled = True
    else:
        payload.cancelled = None
    return Event(name, time or _checked_time(name, channel, line, payload), channel, payload)


def _otel_payload(line: _Line) -> Payload:
    payload = line.body if isinstance(line.body, Payload) else Payload()
    payload.trace_id = line.correlation_id or payload.trace_id  # the line's own traceId is OTel's
    payload.session_id = payload.session_id or line.session_id
    payload.request_id = payload.request_id or line.request_id
    return payload


def _checked_time(name: str, channel: str, line: _Line, payload: Payload) -> int:
    timestamp = line.timestamp
    if name == COLLISION:
        if not payload.kind or not payload.strategy:
            raise BadInput(f"{'strategy' if payload.kind else 'kind'} is missing")
        if payload.candidates is None and channel != OTEL:
            raise BadInput("candidates is missing")
        if timestamp is not None and payload is not line and not getattr(timestamp, "tzinfo", None):
            parse_timestamp(timestamp)  # the envelope's is not used, but must be sound too
        timestamp = payload.timestamp
    if timestamp is None:
        raise BadInput("timestamp is missing")
    return parse_timestamp(timestamp)


def _without_foreign_fields(raw: bytes) -> _Line:
    """The slow way. A field's type matters only in the events that it belongs to."""
    try:
        line = msgspec.json.decode(raw)
        if not isinstance(line, dict):
            raise BadInput(UNKNOWN_FORMAT)
        if line.get("eventName") is not None:
            payload = _own_fields(line["eventName"], line.get("event"))
            line = _only(line, "eventName", "timestamp") | {"event": payload}
        elif line.get("kind") is not None or line.get("strategy") is not None:
            line = _own_fields(COLLISION, line)
        elif line.get("severity") or line.get("body"):
            kept = _only(line, "event", "timestamp", "sessionId", "requestId", "correlationId")
            line = kept | {
                "severity": True,
                "body": _own_fields(line.get("event"), line.get("body")),
            }
        else:
            raise BadInput(UNKNOWN_FORMAT)
        return msgspec.convert(line, _Line)
    except msgspec.DecodeError as error:
        raise BadInput(explain(error)) from None


def _own_fields(name: object, payload: Any) -> Any:
    if fields := FIELDS.get(str(name).removeprefix(PREFIX)):
        is_object = isinstance(payload, dict)
        return _only(payload, *map(_JSON_NAMES.__getitem__, IDS + fields)) if is_object else payload
    # No analysis reads this event, so any shape will do.
    ids = _only(payload, *map(_JSON_NAMES.__getitem__, IDS)) if isinstance(payload, dict) else {}
    return {key: value for key, value in ids.items() if isinstance(value, str)}


def _only(value: dict[str, Any], *keys: str) -> dict[str, Any]:
    kept = {key: value[key] for key in keys if key in value}
    if isinstance(text := kept.get("timestamp"), str):  # msgspec reads only the commonest ISO form
        kept["timestamp"] = parse_timestamp(text)
    return kept


def explain(error: msgspec.DecodeError) -> str:
    """A msgspec error, reworded to start with the field at fault."""
    cause, _, place = str(error).partition(" - at `$")
    field = place.strip(".`")
    if missing := re.fullmatch(r"Object missing required field `(.+)`", cause):
        return f"{field}.{missing[1]} is missing".lstrip(".")
    cause = cause.replace("`", "").replace(" | null", "").replace(" | ", " or ")
    return f"{field or 'the record'}: {cause[0].lower()}{cause[1:]}"
