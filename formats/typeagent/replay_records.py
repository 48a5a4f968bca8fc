"""Replays as records for the store, and as a file's parts for a diff. Both are masked."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from formats.cleaning import clean
from formats.compression import inflated
from formats.errors import BadInput
from formats.records import Collection, Entry, Rejection
from formats.traces.files import json_values, located
from formats.traces.records import entries, is_event
from formats.traces.values import portable
from formats.typeagent.resolutions import Part, Replay, split

_NOT_REPLAYS = (
    "is neither a resolution trace {utteranceId, a, b} nor a stored run {descriptor, rows}"
)

read_part = msgspec.json.Decoder(Part).decode


def unpack_replays(value: Any) -> Iterator[Entry | Rejection] | None:
    """The records of a resolution trace or a stored run. None for any other value."""
    parts = None if is_event(value) else split(value)
    return None if parts is None else entries(parts, _entry)


def _entry(part: Part) -> Entry:
    body = _masked(part.kind, part.data)
    decoded = read_part(body).decode()
    identity = msgspec.json.encode(msgspec.json.decode(body), order="sorted")
    if decoded is None:
        # A time would be part of its id, and one grammar serves runs made at many times.
        return Entry(Collection.RESOLUTIONS, None, body, None, identity, counted=False)
    is_row = isinstance(decoded, Replay)
    return Entry(Collection.RESOLUTIONS, part.time, body, decoded.run_id, identity, is_row)


def read_replays(stream: BinaryIO, name: str, with_steps: bool = False) -> list[Part]:
    """All of a file or, with the reason, none: with a row missing, a gate could pass."""
    parts: list[Part] = []
    with located(name), inflated(stream) as content:
        for place, value in json_values(content):
            with located(place):
                parts += _parts(value, with_steps)
        if not any(part.kind == "row" for part in parts):
            raise BadInput("holds no resolution traces")
    return parts


def _parts(value: Any, with_steps: bool) -> Iterator[Part]:
    if (parts := split(value)) is None:
        raise BadInput(_NOT_REPLAYS)
    for position, part in enumerate(parts, 1):
        if isinstance(part, Rejection):
            raise BadInput(f"row {position} {part.reason}")
        if with_steps:
            yield read_part(_masked(part.kind, part.data))
        elif decoded := part.decode():  # the steps are most of a row, and slow to mask
            yield read_part(_masked(part.kind, msgspec.to_builtins(decoded)))


def _masked(kind: str, data: dict[str, Any]) -> bytes:
    return clean(portable({"version": 1, "kind": kind, "data": data}))
