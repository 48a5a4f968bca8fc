"""Events as one flat table, with a column for each field of the model in `routing`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import polars as pl
from msgspec.structs import astuple, fields

from formats import routing
from formats.records import Record
from formats.routing import Event

VERSION = 1  # raise it whenever a record would come out differently

_MODEL = (
    *(Event, routing.Request, routing.Collision, routing.Route),
    *(routing.Outcome, routing.SettingChange, routing.CarriedSetting),
)
_TYPES = {str: pl.String(), int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}

EVENTS = pl.Schema(
    {
        "record_id": pl.Binary(),
        "received_at": pl.Int64(),
        "uploader": pl.String(),
        "role": pl.UInt8(),  # which class of the model it is
        **{
            field.name: _TYPES[(*get_args(field.type), field.type)[0]]
            for role in _MODEL
            for field in fields(role)
        },
        "event_id": pl.UInt64(),
    }
)


def is_a(*roles: type[Event]) -> pl.Expr:
    """Of exactly one of these classes."""
    return pl.any_horizontal(pl.col("role") == _MODEL.index(role) for role in roles)


def columns_of(records: Sequence[Record], events: Sequence[Event]) -> pl.DataFrame:
    """`EVENTS`, less the columns that none of these has. The rows are in another order."""
    places: defaultdict[type[Event], list[int]] = defaultdict(list)
    for place, role in enumerate(map(type, events)):
        places[role].append(place)
    ordered = [records[place] for own in places.values() for place in own]
    # Joining frames in polars costs more than all the rest, so the columns are joined as lists.
    columns: defaultdict[str, list[object]] = defaultdict(lambda: [None] * len(events))
    start = 0
    for role, own in places.items():
        rows = slice(start, start := start + len(own))
        columns["role"][rows] = [_MODEL.index(role)] * len(own)
        values = zip(*[astuple(events[place]) for place in own], strict=True)
        for name, each in zip(role.__struct_fields__, values, strict=True):
            columns[name][rows] = each
    columns["record_id"] = [each.id for each in ordered]
    columns["received_at"] = [each.received_at for each in ordered]
    columns["uploader"] = [each.uploader for each in ordered]
    return pl.DataFrame([pl.Series(name, each, EVENTS[name]) for name, each in columns.items()])
