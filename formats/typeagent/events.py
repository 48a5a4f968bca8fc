"""TypeAgent's events, in the three shapes in which it writes them."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field
from msgspec.structs import asdict

from formats.errors import BadInput
from formats.event_format import EventFormat, Owner, check_candidates, check_names, lasting_hash
from formats.limits import NAME_CHARACTERS
from formats.times import DAY_MS, parse_timestamp
from formats.typeagent.vocabulary import (
    ACTED,
    CARRIED,
    COLLISION,
    COMMAND,
    COMPLETED,
    DATABASE,
    FEEDBACK,
    FILE,
    OTEL,
    RECEIVED,
    SHORTEST_UNIQUE_ID,
    TYPEAGENT,
)
from formats.validation import explain

PREFIX = "dispatcher:"
_DEBUG_OUTPUT = "log"  # our name for a line of the OTel log file that has none
_NULL = Raw(b"null")


class Candidate(Struct, rename="camel", omit_defaults=True, gc=False):
    schema_name: str
    action_name: str
    score: float | None = None
    matched_count: float | None = None
    non_optional_count: float | None = None
    wildcard_char_count: float | None = None
    priority_rank: float | None = None


class Event(Struct, rename="camel", gc=False):
    """Every field that is read. `_FIELDS` says which belong to which event."""

    # These two are set from the line's shape.
    name: str = field(default="", name="tiebreak.name")
    channel: str = field(default="", name="tiebreak.channel")
    trace_id: str | None = None  # a lasting id of the user
    session_id: str | None = None
    request_id: str | None = None
    activation_id: str | None = None  # one launch of the assistant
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


class CarriedSetting(Struct, rename="camel", tag=CARRIED):
    """How a conversation stood when the events that showed it expired. Retention writes it."""

    time: int
    trace_id: str | None
    session_id: str | None
    activation_id: str | None
    last_seen: int
    tag: str | None
    switched_off: str  # `emit` and the points that are not detected, with spaces between

    name = CARRIED
    channel = None
    request_id = None


class _Line(Event):
    """All three shapes in one, so one pass reads any. A bare collision is its own payload."""

    event_name: str | None = None
    event: Event | str | None = None  # a database envelope's payload, or an OTel line's name
    body: Event | str | None = None
    correlation_id: str | None = None
    severity: Any = None
    attributes: Any = None


_IDS = ("traceId", "sessionId", "requestId", "activationId")
_FIELDS = {
    COLLISION: (
        *("kind", "strategy", "timestamp", "candidates", "chosen", "firstMatchCandidate"),
        *("classifier", "elapsedMs", "request", "note", "experimentId"),
    ),
    RECEIVED: ("kind",),
    COMPLETED: ("kind", "success", "status", "cancelled"),
    ACTED: ("success", "status", "cancelled", "schemaName", "actionName"),
    COMMAND: ("command", "suffix"),
    FEEDBACK: ("rating", "category"),
}
_FREE_TEXT = ("request", "note", "suffix", "status", "cancelled", "event", "body")
_WORDS = {"kind": "point", "experiment_id": "experiment", "trace_id": "user or traceId"}

_decode_line = msgspec.json.Decoder(_Line).decode
decode_candidates = msgspec.json.Decoder(list[Candidate] | None).decode
decode_pick = msgspec.json.Decoder(Candidate | None).decode


def _line(raw: bytes) -> _Line:
    try:
        return _decode_line(raw)
    except msgspec.DecodeError:
        return _without_foreign_fields(raw)


def _event(line: _Line) -> Event | None:
    if line.event_name is not None:
        event = line.event if isinstance(line.event, Event) else Event()
        event.name, event.channel = line.event_name.removeprefix(PREFIX), DATABASE
    elif line.kind is not None or (line.strategy is not None and line.timestamp is not None):
        event = line
        event.name, event.channel = COLLISION, FILE
    elif line.severity or (line.body and str(line.event).startswith(PREFIX)):
        event = _otel_event(line)
    else:
        return None
    return event


def _otel_event(line: _Line) -> Event:
    event = line.body if isinstance(line.body, Event) else Event()
    name = line.event if isinstance(line.event, str) else _DEBUG_OUTPUT
    event.name, event.channel = name.removeprefix(PREFIX), OTEL
    event.trace_id = line.correlation_id or event.trace_id  # the line's own traceId is OTel's
    event.session_id = event.session_id or line.session_id
    event.request_id = event.request_id or line.request_id
    attributes = line.attributes if isinstance(line.attributes, dict) else {}
    activation = line.activation_id or attributes.get("typeagent.activation.id")
    event.activation_id = event.activation_id or (activation if type(activation) is str else None)
    return event


def _read(raw: bytes) -> Event | CarriedSetting:
    """It has what no other format reads: earlier releases took any object with a `body`."""
    line = _line(raw)
    if event := _event(line):
        return event
    try:
        return msgspec.json.decode(raw, type=CarriedSetting)
    except msgspec.DecodeError:
        return _otel_event(line)


def _check(raw: bytes) -> int | None:
    line = _line(raw)
    if (event := _event(line)) is None:
        return None
    timestamp, size = line.timestamp, len(raw)
    if event.name == COLLISION:
        if not event.kind or not event.strategy:
            raise BadInput(f"{'strategy' if event.kind else 'kind'} is missing")
        if timestamp is not None and not getattr(timestamp, "tzinfo", None):
            parse_timestamp(timestamp)  # the envelope's is not used, but must be sound too
        timestamp = event.timestamp
        picks = bytes(event.candidates), bytes(event.chosen), bytes(event.first_match_candidate)
        picks_size = len(picks[0]) + len(picks[1]) + len(picks[2])
        (_check_short_picks if picks_size < 4096 else _check_picks)(event.channel, *picks)
        size -= picks_size
    if size > NAME_CHARACTERS:  # a shorter record cannot pass the limit
        fields = asdict(event) | {"command": " ".join(event.command or ())}
        names = ((name, value) for name, value in fields.items() if name not in _FREE_TEXT)
        check_names({_WORDS.get(name, name.replace("_", " ")): value for name, value in names})
    if timestamp is None:
        raise BadInput("timestamp is missing")
    return parse_timestamp(timestamp)


def _check_picks(channel: str, candidates: bytes, chosen: bytes, first_match: bytes) -> None:
    def decoded(decode: Any, text: bytes, name: str) -> Any:
        try:
            return decode(text)
        except msgspec.DecodeError as error:
            within = {DATABASE: "event.", OTEL: "body."}.get(channel, "")
            raise BadInput(explain(error, within + name)) from None

    listed = decoded(decode_candidates, candidates, "candidates")
    if listed is None and channel != OTEL:
        raise BadInput("candidates is missing")
    picks = [
        decoded(decode_pick, chosen, "chosen"),
        decoded(decode_pick, first_match, "firstMatchCandidate"),
    ]
    for actions in (listed or (), filter(None, picks)):
        check_candidates([max(one.schema_name, one.action_name, key=len) for one in actions])


_check_short_picks = lru_cache(2048)(_check_picks)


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
        return _decode_line(msgspec.json.encode(line))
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
    if not isinstance(kept.get("activationId"), str):
        kept.pop("activationId", None)
    return kept


def _owner(event: Event | CarriedSetting, time: int) -> Owner:
    links, own, id_ = [], None, event.request_id
    if isinstance(event, Event) and event.name == COLLISION:
        links.append(own := lasting_hash((time, *_agreed(event))))
    if id_:
        day = time // DAY_MS
        anywhere = lasting_hash(id_)
        nearby = [lasting_hash((id_, event.session_id, day + step)) for step in (0, -1, 1)]
        links = [anywhere, *nearby, *links]
        if event.trace_id:  # only a traceId spreads over a request
            own = anywhere if len(id_) >= SHORTEST_UNIQUE_ID else nearby[0]
    return Owner(event.trace_id, event.session_id, own, tuple(links))


def _fingerprints(event: Event | CarriedSetting, time: int) -> list[int] | None:
    if not isinstance(event, Event) or event.name != COLLISION:
        return None
    # Other events can agree on all that an OTel copy knows, but not on the candidates.
    lean = lasting_hash((time, _agreed(event)))
    if (candidates := decode_candidates(event.candidates)) is None:
        return [lean]
    names = [(candidate.schema_name, candidate.action_name) for candidate in candidates]
    return [lasting_hash((lean, names)), lean]


def _agreed(collision: Event) -> tuple[object, ...]:
    """What every copy of it knows, beside its time."""
    ids = (collision.session_id, collision.request_id or None)
    return (collision.kind, collision.strategy, *ids, collision.elapsed_ms)


FORMAT = EventFormat(
    name=TYPEAGENT,
    shapes=(
        "a TypeAgent collision (kind, strategy, timestamp, candidates), database envelope "
        "(eventName, event) or OTel log line (severity, event, body)"
    ),
    check=_check,
    read=_read,
    owner=_owner,
    user_fields=("traceId", "correlationId", "typeagent.trace.id"),
    session_fields=("sessionId",),
    fingerprints=_fingerprints,
)
