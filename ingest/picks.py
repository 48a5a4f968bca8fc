"""Stores the files that `compare` reads, as the routes of one experiment."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

import msgspec
import polars as pl

from formats.batching import slices
from formats.decoding import decode_stream, decode_values
from formats.errors import BadInput
from formats.framing import is_binary
from formats.records import Collection, Decoded, Entry
from formats.tables import is_json
from formats.traces.records import imported_as

_BATCH = 5000


def holds_records(content: bytes) -> bool:
    """Whether it has routes, events or traces, and so is no table."""
    stream = BytesIO(content)
    with suppress(BadInput):
        if is_json(content) or is_binary(stream):
            return bool(next(decode_stream(stream), Decoded()).entries)
    return False


def records_in(content: bytes, experiment: str | None = None) -> Iterator[Decoded]:
    """With an experiment, each route is of that one."""
    for decoded in decode_stream(BytesIO(content)):
        if experiment is not None:
            decoded.entries = [_tagged(entry, experiment) for entry in decoded.entries]
            decoded.entries += imported_as(experiment, decoded.entries)
        yield decoded


def _tagged(entry: Entry, experiment: str) -> Entry:
    if entry.collection is Collection.SPANS:
        return entry
    record = msgspec.json.decode(entry.body) if entry.collection is Collection.EVENTS else {}
    kind = str(record.get("type")).strip().lower()
    if kind not in ("route", "outcome"):
        raise BadInput("holds records that name their own experiment; leave out --experiment")
    if kind == "route":
        entry.body = msgspec.json.encode(record | {"experiment": experiment})
    return entry


def routes_of(picks: pl.DataFrame, experiment: str, time: int) -> Iterator[Decoded]:
    """From the rows of `pick_files.picks_in`."""
    own_id = pl.format("{}-{}", pl.lit(experiment), pl.int_range(pl.len()))
    # Routes with the same id and time would be copies of one.
    repeat = (
        pl.int_range(pl.len()).over("id") if picks["id"].drop_nulls().is_duplicated().any() else 0
    )
    routes = picks.select(
        "text",
        "user",
        "tokens",
        type=pl.lit("route"),
        time=pl.when(pl.col("id").is_null()).then(time).otherwise(time - repeat),
        requestId=pl.coalesce("id", own_id),
        experiment=pl.lit(experiment),
        chosen=pl.col("pick").replace("", None),
        # Among the candidates, the word is the name of an action.
        candidates=pl.when(pl.col("pick") == "nothing").then(pl.concat_list("pick")),
        elapsedMs="elapsed_ms",
        costUsd="cost",
    )
    lines = [
        msgspec.json.encode({name: value for name, value in route.items() if value is not None})
        for route in routes.iter_rows(named=True)
    ]
    yield from map(decode_values, slices(list(enumerate(lines, 1)), _BATCH))
