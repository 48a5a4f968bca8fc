"""TypeAgent's events, in the three shapes in which it writes them."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from formats.errors import BadInput
from formats.times import parse_timestamp

PREFIX = "dispatcher:"
COLLISION = "collision"
REQUEST_RECEIVED = "request:received"
REQUEST_COMPLETED = "request:completed"
ACTION_COMPLETED = "action:completed"
COMMAND = "command"
FEEDBACK = "userFeedback"
DEBUG_OUTPUT = "log"  # our name for a line of the OTel log file that has none

_Name = Annotated[str, Meta(min_length=1)]


class Channel(StrEnum):
    FILE = "file"  # collision-events.jsonl
    DATABASE = "database"  # the MongoDB or Cosmos DB envelope
    OTEL = "otel"  # OTLP or the OTel log file, which leave out text, candidates and tags


class Candidate(Struct, rename="camel", omit_defaults=True, gc=False):
    schema_name: str
    action_name: str
    score: float | None = None
    matched_count: float | None = None
    non_optional_count: float | None = None
    wildcard_char_count: float | None = None
    priority_rank: float | None = None


class Payload(Struct, rename="camel", kw_only=True, gc=False):
    """The fields that any event may have."""

    trace_id: str | None = None
    session_id: str | None = None
    request_id: str | None = None


class Collision(Payload):
    kind: _Name
    strategy: _Name
    timestamp: int | float | str
    candidates: list[Candidate] | None = None
    chosen: Candidate | None = None
    first_match_candidate: Candidate | None = None
    classifier: str | None = None
    elapsed_ms: Annotated[float, Meta(ge=0)] | None = None
    request: str | None = None
    note: str | None = None
    experiment_id: str | None = None


class RequestReceived(Payload):
    kind: str | None = None


class Completion(Payload):
    """Of a request or of one of its actions."""

    success: bool | None = None
    schema_name: str | None = None
    action_name: str | None = None


class Command(Payload):
    command: list[str] | None = None
    suffix: str | None = None


class Feedback(Payload):
    rating: str | None = None
    category: str | None = None


class Event(Struct, gc=False):
    name: str
    time: int
    channel: Channel
    payload: Payload


class _Wrapper(Payload):
    """The top level of a line: enough to tell its shape and to find its payload."""

    event_name: str | None = None
    event: Raw = Raw()  # the payload in a database envelope; the name in an OTel log
    body: Raw = Raw()
    timestamp: int | float | str | None = None
    correlation_id: str | None = None
    severity: Any = None
    kind: Raw = Raw()
    strategy: Raw = Raw()


_decode_wrapper = msgspec.json.Decoder(_Wrapper).decode
_decode_name = msgspec.json.Decoder(str).decode
_decode_payload = msgspec.json.Decoder(Payload).decode
_DECODERS: dict[str, Callable[[bytes | Raw], Payload]] = {
    name: msgspec.json.Decoder(payload).decode
    for name, payload in {
        COLLISION: Collision,
        REQUEST_RECEIVED: RequestReceived,
        REQUEST_COMPLETED: Completion,
        ACTION_COMPLETED: Completion,
        COMMAND: Command,
        FEEDBACK: Feedback,
    }.items()
}


def parse_event(raw: bytes) -> Event:
    try:
        wrapper = _decode_wrapper(raw)
        if wrapper.event_name is not None:
            return _event(wrapper.event_name, wrapper.timestamp, Channel.DATABASE, wrapper.event)
        if wrapper.kind or wrapper.strategy:
            return _event(COLLISION, None, Channel.FILE, raw)
        if wrapper.severity or wrapper.body:
            return _otel_event(wrapper)
    except msgspec.DecodeError as error:
        raise BadInput(explain(error)) from None
    raise BadInput(
        "is in no known format: expected a collision (kind, strategy, timestamp, candidates), a "
        "database envelope (eventName, event), an OTel log line, a scan, probe results or a trace"
    )


def _otel_event(wrapper: _Wrapper) -> Event:
    name = _decode_name(wrapper.event) if wrapper.event else DEBUG_OUTPUT
    event = _event(name, wrapper.timestamp, Channel.OTEL, wrapper.body)
    payload = event.payload
    payload.trace_id = wrapper.correlation_id or payload.trace_id  # the line's traceId is OTel's
    payload.session_id = payload.session_id or wrapper.session_id
    payload.request_id = payload.request_id or wrapper.request_id
    return event


def _event(name: str, timestamp: float | str | None, channel: Channel, raw: bytes | Raw) -> Event:
    name = name.removeprefix(PREFIX)
    time = None if timestamp is None else parse_timestamp(timestamp)
    payload = _payload(name, raw or b"{}")
    if isinstance(payload, Collision):
        if payload.candidates is None and channel is not Channel.OTEL:
            raise BadInput("candidates is missing")
        time = parse_timestamp(payload.timestamp)
    if time is None:
        raise BadInput("timestamp is missing")
    return Event(name, time, channel, payload)


def _payload(name: str, raw: bytes | Raw) -> Payload:
    if decode := _DECODERS.get(name):
        return decode(raw)
    try:
        return _decode_payload(raw)
    except msgspec.ValidationError:
        return Payload()  # no analysis reads this event, so any shape will do


def explain(error: msgspec.DecodeError) -> str:
    """A msgspec error, reworded to start with the field at fault."""
    cause, _, place = str(error).partition(" - at `$")
    field = place.strip(".`")
    if missing := re.fullmatch(r"Object missing required field `(.+)`", cause):
        return f"{field}.{missing[1]} is missing".lstrip(".")
    cause = cause.replace("`", "").replace(" | null", "").replace(" | ", " or ")
    return f"{field or 'the record'}: {cause[0].lower()}{cause[1:]}"
