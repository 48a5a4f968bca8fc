"""TypeAgent's events, in the three shapes in which it writes them."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct
from xxhash import xxh3_64_intdigest

from formats.errors import BadInput
from formats.routing import (
    TYPEAGENT,
    Candidate,
    Collision,
    Event,
    Outcome,
    Request,
    SettingChange,
)
from formats.times import parse_timestamp
from formats.typeagent.commands import effect
from formats.validation import explain

SHAPES = (
    "a TypeAgent collision (kind, strategy, timestamp, candidates), database envelope "
    "(eventName, event) or OTel log line (severity, event, body)"
)

PREFIX = "dispatcher:"
COLLISION = "collision"
_RECEIVED, _COMPLETED, _ACTED = "request:received", "request:completed", "action:completed"
_COMMAND, _FEEDBACK = "command", "userFeedback"
_DEBUG_OUTPUT = "log"  # our name for a line of the OTel log file that has none
_CLARIFY_SCHEMA = "dispatcher.clarify"

# The channels
_FILE = "file"  # collision-events.jsonl
_DATABASE = "database"  # the MongoDB or Cosmos DB envelope, which alone has ratings
_OTEL = "otel"  # OTLP or the OTel log file, which leave out text, candidates and tags

_NULL = Raw(b"null")


class _Payload(Struct, rename="camel", gc=False):
    """Every field that is read. `_FIELDS` says which belong to which event."""

    trace_id: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    activation_id: Any = None
    kind: str | None = None
    request: str | None = None
    candidates: Raw = _NULL  # these three repeat so much that each text is decoded only once
    chosen: Raw = _NULL
    first_match_candidate: Raw = _NULL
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


class _Line(_Payload):
    """All three shapes in one, so one pass reads any. A bare collision is its own payload."""

    event_name: str | None = None
    event: _Payload | str | None = None  # a database envelope's payload, or an OTel line's name
    body: _Payload | str | None = None
    correlation_id: str | None = None
    severity: Any = None
    attributes: Any = None


_IDS = ("traceId", "sessionId", "requestId", "activationId")
_FIELDS = {
    COLLISION: (
        *("kind", "strategy", "timestamp", "candidates", "chosen", "firstMatchCandidate"),
        *("classifier", "elapsedMs", "request", "note", "experimentId"),
    ),
    _RECEIVED: ("kind",),
    _COMPLETED: ("success", "status", "cancelled"),
    _ACTED: ("success", "status", "cancelled", "schemaName", "actionName"),
    _COMMAND: ("command", "suffix"),
    _FEEDBACK: ("rating", "category"),
}

_Common = tuple[str, str, str, bool, int, str | None, str | None, str | None, str | None]

_decode_line = msgspec.json.Decoder(_Line).decode
_encode = msgspec.json.Encoder().encode


def parse(raw: bytes) -> Event | None:
    try:
        line = _decode_line(raw)
    except msgspec.DecodeError:
        line = _without_foreign_fields(raw)
    if line.event_name is not None:
        name, channel, payload = line.event_name, _DATABASE, line.event
    elif line.kind is not None or (line.strategy is not None and line.timestamp is not None):
        name, channel, payload = COLLISION, _FILE, line
    elif line.severity or (line.body and isinstance(line.event, str)):
        name = line.event if isinstance(line.event, str) else _DEBUG_OUTPUT
        channel, payload = _OTEL, _otel_payload(line)
    else:
        return None
    name = name.removeprefix(PREFIX)
    if not isinstance(payload, _Payload):
        payload = _Payload()
    timestamp = line.timestamp
    if name == COLLISION:
        if not payload.kind or not payload.strategy:
            raise BadInput(f"{'strategy' if payload.kind else 'kind'} is missing")
        if timestamp is not None and not getattr(timestamp, "tzinfo", None):
            parse_timestamp(timestamp)  # the envelope's is not used, but must be sound too
        timestamp = payload.timestamp
    if timestamp is None:
        raise BadInput("timestamp is missing")
    activation = payload.activation_id if isinstance(payload.activation_id, str) else None
    common = (
        TYPEAGENT,
        name,
        channel,
        channel is _DATABASE,
        parse_timestamp(timestamp),
        payload.trace_id,
        payload.session_id,
        activation,
        payload.request_id or None,
    )
    read = _READERS.get(name)
    return read(common, payload) if read else Event(*common)


def unnamed_line(body: bytes, time: int) -> Event:
    """Format 1 of the store took any object with a `body` for a line of debug output."""
    ids = _otel_payload(_without_foreign_fields(body))
    who = (ids.trace_id, ids.session_id, None, ids.request_id or None)
    return Event(TYPEAGENT, _DEBUG_OUTPUT, _OTEL, False, time, *who)


def _otel_payload(line: _Line) -> _Payload:
    payload = line.body if isinstance(line.body, _Payload) else _Payload()
    payload.trace_id = line.correlation_id or payload.trace_id  # the line's own traceId is OTel's
    payload.session_id = payload.session_id or line.session_id
    payload.request_id = payload.request_id or line.request_id
    attributes = line.attributes if isinstance(line.attributes, dict) else {}
    activation = line.activation_id or attributes.get("typeagent.activation.id")
    payload.activation_id = payload.activation_id or activation
    return payload


class _Choice(NamedTuple):
    names: Raw
    columns: tuple[str | None, str | None, str | None, str | None, str | None]


def _collision(common: _Common, c: _Payload) -> Collision:
    candidates, chosen, first = bytes(c.candidates), bytes(c.chosen), bytes(c.first_match_candidate)
    choice = _remembered_choice if len(candidates) + len(chosen) + len(first) < 4096 else _choice
    names, columns = choice(common[2], candidates, chosen, first)
    kind, strategy, elapsed = c.kind or "", c.strategy or "", c.elapsed_ms
    identity = _encode((common[4], kind, strategy, c.session_id, c.request_id, elapsed, names))
    own = (kind, strategy, c.classifier, elapsed, c.request, c.note, c.experiment_id)
    return Collision(*common, xxh3_64_intdigest(identity), *own, *columns)


def _choice(channel: str, candidates: bytes, chosen: bytes, first_match: bytes) -> _Choice:
    def decoded(field: str, text: bytes, shape: Any) -> Any:
        try:
            return msgspec.json.decode(text, type=shape)
        except msgspec.DecodeError as error:
            within = {_DATABASE: "event.", _OTEL: "body."}.get(channel, "")
            raise BadInput(explain(error, within + field)) from None

    def pick(field: str, text: bytes) -> tuple[str | None, str | None]:
        one: Candidate | None = decoded(field, text, _CANDIDATE)
        return (one.schema_name, one.action_name) if one else (None, None)

    listed = decoded("candidates", candidates, _CANDIDATES)
    if listed is None and channel != _OTEL:
        raise BadInput("candidates is missing")
    names = Raw(_encode([(each.schema_name, each.action_name) for each in listed or ()]))
    text = None if listed is None else _encode(listed).decode()
    return _Choice(
        names, (text, *pick("chosen", chosen), *pick("firstMatchCandidate", first_match))
    )


_CANDIDATE, _CANDIDATES = Candidate | None, list[Candidate] | None
_remembered_choice = lru_cache(2048)(_choice)


def _received(common: _Common, payload: _Payload) -> Event:
    return Request(*common) if payload.kind == "request" else Event(*common)


def _is_cancelled(payload: _Payload) -> bool:
    return payload.cancelled is True or payload.status == "cancelled"


def _completed(common: _Common, payload: _Payload) -> Outcome:
    return Outcome(*common, payload.success, _is_cancelled(payload), ended=True)


def _acted(common: _Common, payload: _Payload) -> Outcome:
    schema = payload.schema_name
    acted = bool(payload.success) and schema not in (None, _CLARIFY_SCHEMA)
    action = schema and f"{schema}.{payload.action_name}"
    return Outcome(*common, payload.success, _is_cancelled(payload), acted=acted, action=action)


def _feedback(common: _Common, payload: _Payload) -> Outcome:
    # An OTel copy has no rating, which must not be taken for a rating that was cleared.
    rated = common[2] == _DATABASE or payload.rating is not None
    return Outcome(*common, rated=rated, rating=payload.rating, category=payload.category)


def _command(common: _Common, payload: _Payload) -> SettingChange:
    command, argument = " ".join(payload.command or ()), payload.suffix
    partial = argument is None and common[2] != _DATABASE
    return SettingChange(*common, command, argument, partial, *effect(command, argument, partial))


_READERS: dict[str, Callable[[_Common, _Payload], Event]] = {
    COLLISION: _collision,
    _RECEIVED: _received,
    _COMPLETED: _completed,
    _ACTED: _acted,
    _FEEDBACK: _feedback,
    _COMMAND: _command,
}


def _without_foreign_fields(raw: bytes) -> _Line:
    """The slow way. A field's type matters only in the events that it belongs to."""
    try:
        line = msgspec.json.decode(raw)
        if not isinstance(line, dict):
            return _Line()
        if line.get("eventName") is not None:
            payload = _own_fields(line["eventName"], line.get("event"))
            line = _only(line, "eventName", "timestamp") | {"event": payload}
        elif line.get("kind") is not None or {"strategy", "timestamp"} <= line.keys():
            line = _own_fields(COLLISION, line)
        elif line.get("severity") or line.get("body"):
            kept = ("severity", "event", "timestamp", "correlationId", "attributes", *_IDS[1:])
            line = _only(line, *kept) | {"body": _own_fields(line.get("event"), line.get("body"))}
        else:
            return _Line()
        return _decode_line(_encode(line))
    except msgspec.DecodeError as error:
        raise BadInput(explain(error)) from None


def _own_fields(name: object, payload: Any) -> Any:
    if fields := _FIELDS.get(str(name).removeprefix(PREFIX)):
        return _only(payload, *_IDS, *fields) if isinstance(payload, dict) else payload
    # No analysis reads this event, so any shape will do.
    ids = _only(payload, *_IDS) if isinstance(payload, dict) else {}
    return {key: value for key, value in ids.items() if isinstance(value, str)}


def _only(value: dict[str, Any], *keys: str) -> dict[str, Any]:
    kept = {key: value[key] for key in keys if key in value}
    if isinstance(text := kept.get("timestamp"), str):  # msgspec reads only the commonest ISO form
        kept["timestamp"] = parse_timestamp(text)
    return kept
