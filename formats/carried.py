"""The record in which retention keeps a conversation's settings. Only Tiebreak writes it."""

from typing import Any

import msgspec

from formats.records import Collection, Entry
from formats.routing import CarriedSetting

_NAME = "carried-setting"


class _Stored(msgspec.Struct, rename="camel", tag=_NAME):
    time: int
    trace_id: str | None
    session_id: str | None
    activation_id: str | None
    last_seen: int
    tag: str | None
    switched_off: str


def entry(time: int, **fields: Any) -> Entry:
    return Entry(Collection.EVENTS, time, msgspec.json.encode(_Stored(time, **fields)))


def parse(body: bytes) -> CarriedSetting | None:
    try:
        fields = msgspec.structs.asdict(msgspec.json.decode(body, type=_Stored))
    except msgspec.DecodeError:
        return None
    return CarriedSetting("tiebreak", _NAME, "retention", False, request_id=None, **fields)
