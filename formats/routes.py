"""Route and outcome records, which any router can write. docs/routers.md describes them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, fields

from formats.errors import BadInput
from formats.event_format import EventFormat, Owner, check_candidates, check_names, outcome_link
from formats.limits import NAME_CHARACTERS
from formats.times import parse_timestamp
from formats.validation import explain

_MARKER = '"type"'
_LISTED_FAULTS = 12
# Earlier releases kept these as a router's own fields, whatever they held.
_ONCE_FREE = ("costUsd", "tokens", "shadow", "session")

Name = Annotated[str, Meta(min_length=1)]
Amount = Annotated[float, Meta(ge=0)]
Time = Annotated[
    int | float | str, Meta(description="ISO 8601 with an offset, or milliseconds since 1970")
]


class ScoredAction(Struct, gc=False):
    action: Name
    score: float | None = None


class _Record(Struct, rename="camel", kw_only=True, gc=False):
    time: Time
    request_id: Name | int
    user: Annotated[str | int | None, Meta(description="The tester. Default: the uploader")] = None
    session: str | int | None = None


class RouteRecord(_Record, tag="route", kw_only=True):
    """One request, and the action that was taken."""

    chosen: Annotated[str | None, Meta(description="The action taken. Default: nothing")] = None
    candidates: Annotated[
        list[Name | ScoredAction] | None,
        Meta(description="Two or more distinct ones are a collision"),
    ] = None
    first_match: Annotated[
        str | None,
        Meta(description="The incumbent's pick, or `nothing`. Default: the first candidate"),
    ] = None
    experiment: Annotated[str | None, Meta(description="Default: untagged")] = None
    point: Annotated[str | None, Meta(description="Default: router")] = None
    strategy: Annotated[str | None, Meta(description="Default: default")] = None
    text: str | None = None
    elapsed_ms: Amount | None = None
    cost_usd: Amount | None = None
    tokens: Amount | None = None
    shadow: Annotated[bool | None, Meta(description="The pick was only logged")] = None


class OutcomeRecord(_Record, tag="outcome", kw_only=True):
    """What became of the route with the same requestId."""

    success: bool | None = None
    rating: Literal["up", "down", "wrong-action"] | None = None


RoutersRecord = RouteRecord | OutcomeRecord
RECORDS: dict[str, type[RoutersRecord]] = {"route": RouteRecord, "outcome": OutcomeRecord}

_decode = msgspec.json.Decoder(RoutersRecord).decode


def _check(raw: bytes) -> int | None:
    if (record := _read(raw, stored=False)) is None:
        return None
    if len(raw) > NAME_CHARACTERS:  # a shorter record cannot pass any limit
        names = asdict(record).items()
        check_names({field.replace("_", " "): name for field, name in names if field != "text"})
        if isinstance(record, RouteRecord):
            listed = record.candidates or ()
            check_candidates([one if isinstance(one, str) else one.action for one in listed])
    return parse_timestamp(record.time, "time")


def _read(raw: bytes, stored: bool = True) -> RoutersRecord | None:
    try:
        record: RoutersRecord = _decode(raw)
    except msgspec.DecodeError:
        return _read_leniently(raw, stored) if _MARKER.encode() in raw else None
    return record


def _read_leniently(raw: bytes, stored: bool) -> RoutersRecord | None:
    """As other languages' loggers write it. An error names every field at fault."""
    try:
        value = _tidied(msgspec.json.decode(raw, type=dict[str, Any]))
    except msgspec.DecodeError:
        return None
    if (shape := RECORDS.get(str(value.get("type")))) is None:
        if value.keys() >= {"time", "requestId"} and not stored:
            raise BadInput('type: expected "route" or "outcome"')
        return None
    faults = dict(_faults(value, shape))
    for name in faults.keys() & _ONCE_FREE:
        if stored or isinstance(value[name], dict | list):
            del value[name], faults[name]
    if not faults:
        return msgspec.convert(value, shape, strict=False)
    if stored:
        return None
    raise BadInput("; ".join(list(faults.values())[:_LISTED_FAULTS]))


def _tidied(value: dict[str, Any]) -> dict[str, Any]:
    for name in ("type", "rating"):
        if isinstance(word := value.get(name), str):
            value[name] = word.strip().lower() or None
    for name in ("requestId", "user", "session"):
        if isinstance(number := value.get(name), float) and number.is_integer():
            value[name] = int(number)
    if isinstance(candidates := value.get("candidates"), list):
        for candidate in candidates:
            if isinstance(candidate, dict):
                candidate["score"] = _score(candidate.get("score"))
    return value


def _score(written: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(score := float(written)) and not isinstance(written, bool):
            return score
    return None


def _faults(value: dict[str, Any], shape: type[Struct]) -> Iterator[tuple[str, str]]:
    for field in fields(shape):
        name = field.encode_name
        if name not in value:
            if field.required:
                yield name, f"{name} is missing"
            continue
        try:
            checked = msgspec.convert(value[name], field.type, strict=False)
            if name == "time":
                parse_timestamp(checked, name)
            elif isinstance(checked, float) and not math.isfinite(checked):
                yield name, f"{name}: expected a finite number"
        except msgspec.DecodeError as error:
            choices = "; expected up, down or wrong-action" if name == "rating" else ""
            yield name, explain(error, name) + choices
        except BadInput as error:
            yield name, str(error)


def owner_of(record: RoutersRecord, time: int) -> Owner:
    user = None if record.user is None else str(record.user) or None
    session = None if record.session is None else str(record.session) or None
    if user or isinstance(record, RouteRecord):
        return Owner(user, session)
    return Owner(None, session, links=(outcome_link(str(record.request_id), session, time),))


FORMAT = EventFormat(
    name="router",
    shapes='a route or an outcome (type "route" or "outcome", time, requestId)',
    marker=_MARKER,
    check=_check,
    read=_read,
    owner=owner_of,
    user_fields=("user",),
    session_fields=("session",),
)
