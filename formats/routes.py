"""Route and outcome records, which any router can write. docs/routers.md describes them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple, fields
from xxhash import xxh3_64_intdigest

from formats.errors import BadInput
from formats.limits import MOST_CANDIDATES
from formats.routing import ROUTER, Candidate, Event, Outcome, Route, split_name
from formats.times import parse_timestamp
from formats.validation import explain

SHAPES = 'a route or an outcome (type "route" or "outcome", time, requestId)'
CHANNEL = "routes"
POINT = "router"
_LISTED_FAULTS = 12

Name = Annotated[str, Meta(min_length=1)]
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


class RouteRecord(_Record, tag="route", kw_only=True):
    """One request, the actions in contention, and the one that was taken."""

    candidates: Annotated[
        list[Name | ScoredAction],
        Meta(max_length=MOST_CANDIDATES, description="Two or more distinct ones are a collision"),
    ]
    chosen: Annotated[Name | None, Meta(description="The action taken, if any")] = None
    first_match: Annotated[
        Name | None, Meta(description="The incumbent router's pick. Default: the first candidate")
    ] = None
    experiment: Annotated[str | None, Meta(description="Default: untagged")] = None
    point: Annotated[str | None, Meta(description="Default: router")] = None
    strategy: Annotated[str | None, Meta(description="Default: default")] = None
    text: str | None = None
    elapsed_ms: Annotated[float, Meta(ge=0)] | None = None
    session: str | int | None = None


class OutcomeRecord(_Record, tag="outcome", kw_only=True):
    """What became of this user's latest route with the same requestId."""

    success: bool | None = None
    rating: Literal["up", "down", "wrong-action"] | None = None


RECORDS: dict[str, type[Struct]] = {"route": RouteRecord, "outcome": OutcomeRecord}

_decode = msgspec.json.Decoder(RouteRecord | OutcomeRecord).decode
_encode = msgspec.json.Encoder().encode


def parse(raw: bytes) -> Event | None:
    if raw.rfind(b'"type"') < 0:  # on such short texts, twice as quick as `find`
        return None
    try:
        record = _decode(raw)
    except msgspec.DecodeError:
        if faults := _faults(raw):
            raise BadInput("; ".join(faults[:_LISTED_FAULTS])) from None
        return None
    time = parse_timestamp(record.time, "time")
    return _route(record, time) if isinstance(record, RouteRecord) else _outcome(record, time)


def _text(value: str | int | None) -> str | None:
    return None if value is None else str(value) or None


def _route(record: RouteRecord, time: int) -> Route:
    scores = [(c, None) if isinstance(c, str) else (c.action, c.score) for c in record.candidates]
    names = {name for name, _ in scores}
    first_match = record.first_match or (scores[0][0] if scores else None)
    if first_match and first_match not in names:
        scores.append((first_match, None))
        names.add(first_match)
    chosen = split_name(record.chosen) if record.chosen else (None, None)
    first = split_name(first_match) if first_match else (None, None)
    route = Route(
        *(ROUTER, "route", CHANNEL, True, time),
        *(_text(record.user), _text(record.session), None, str(record.request_id)),
        event_id=0,
        kind=record.point or POINT,
        strategy=record.strategy or "default",
        classifier=None,
        elapsed_ms=record.elapsed_ms,
        request=record.text,
        note=None,
        tag=record.experiment,
        candidates=_encode([Candidate(*split_name(n), score) for n, score in scores]).decode(),
        chosen_schema=chosen[0],
        chosen_action=chosen[1],
        first_match_schema=first[0],
        first_match_action=first[1],
        collided=len(names) > 1,
    )
    route.event_id = xxh3_64_intdigest(_encode(astuple(route)))  # its copies agree on everything
    return route


def _outcome(record: OutcomeRecord, time: int) -> Outcome:
    misrouted = record.rating == "wrong-action"
    return Outcome(
        *(ROUTER, "outcome", CHANNEL, True, time),
        *(_text(record.user), None, None, str(record.request_id)),
        success=record.success,
        ended=record.success is not None,
        acted=bool(record.success),
        rated=record.rating is not None,
        rating="down" if misrouted else record.rating,
        category="wrong-agent" if misrouted else None,
    )


def _faults(raw: bytes) -> list[str]:
    """Every field at fault, where msgspec stops at the first. Nothing for a foreign record."""
    try:
        value = msgspec.json.decode(raw, type=dict[str, Any])
    except msgspec.DecodeError:
        return []
    if record := RECORDS.get(str(value.get("type"))):
        return list(_faulty_fields(value, record))
    meant_as_one = value.keys() >= {"time", "requestId"}
    return ['type: expected "route" or "outcome"'] if meant_as_one else []


def _faulty_fields(value: dict[str, Any], record: type[Struct]) -> Iterator[str]:
    for field in fields(record):
        name = field.encode_name
        if name not in value:
            yield from [f"{name} is missing"] * field.required
            continue
        try:
            checked = msgspec.convert(value[name], field.type)
            if name == "time":
                parse_timestamp(checked, name)
        except msgspec.DecodeError as error:
            choices = "; expected up, down or wrong-action" if name == "rating" else ""
            yield explain(error, name) + choices
        except BadInput as error:
            yield str(error)
