"""The limits on a new event, whoever produced it. A stored one is read whatever it holds."""

import msgspec
from msgspec.structs import astuple

from formats.errors import TooLarge
from formats.limits import MOST_CANDIDATES, NAME_CHARACTERS
from formats.routing import Candidate, Collision, Event, Route

_FREE_TEXT = ("request", "note", "argument", "candidates")
_WORDS = {"kind": "point", "tag": "experiment", "trace_id": "user or traceId"}

_decode = msgspec.json.Decoder(list[Candidate]).decode


def check_limits(event: Event) -> None:
    for place, value in enumerate(astuple(event)):
        if type(value) is str and len(value) > NAME_CHARACTERS:
            field = event.__struct_fields__[place]
            if field not in _FREE_TEXT:
                raise _too_long(_WORDS.get(field, field.replace("_", " ")), value)
    if isinstance(event, Collision) and len(event.candidates or "") > NAME_CHARACTERS:
        candidates = _decode(event.candidates or "[]")
        # A route's were counted before its first match was added to them.
        if len(candidates) > MOST_CANDIDATES and not isinstance(event, Route):
            raise TooLarge(
                f"has {len(candidates):,} candidates, and an event may have {MOST_CANDIDATES:,}"
            )
        for each in candidates:
            if len(name := max(each.schema_name, each.action_name, key=len)) > NAME_CHARACTERS:
                raise _too_long("candidate's name", name)


def _too_long(what: str, text: str) -> TooLarge:
    return TooLarge(
        f"its {what} has {len(text):,} characters, and a name or id may have {NAME_CHARACTERS:,}"
    )
