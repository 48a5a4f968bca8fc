"""From copies to events. No result here depends on the order of the rows or on repeats."""

import polars as pl

from analytics.facts.identity import AGREED
from analytics.facts.raw_events import RAW_EVENTS, mapped
from formats.columns import is_a
from formats.masking import MASK
from formats.phrases import phrase_of
from formats.routing import Collision

WHO = ("trace_id", "uploader", "session_id", "activation_id")

_LEAST = ("uploader", "trace_id", "activation_id", "channel", "classifier", "tag")
_TEXT = ("request", "note")
_PICKS = ("chosen_schema", "chosen_action", "first_match_schema", "first_match_action")
_KEPT = ("event_id", "producer", *AGREED, *_LEAST, *_TEXT, "candidates", *_PICKS)

COLLISIONS = pl.Schema(
    {
        **{name: RAW_EVENTS[name] for name in _KEPT},
        "request_key": pl.UInt64(),  # what to join on: a requestId is unique only for one tester
        "phrase": pl.String(),  # null without text
    }
)

_SAME_EVENT_MS = 1000


def is_collision() -> pl.Expr:
    """Of a raw event."""
    return is_a(Collision) | pl.col("collided").fill_null(False)


def merge_collisions(identified: pl.DataFrame) -> pl.DataFrame:
    """One row for each collision, with every field that any of its copies had."""
    rows = identified.lazy().filter(is_collision()).select(*_KEPT, "request_key", "partition")
    copies = rows.collect()
    if (repeated := copies["event_id"].is_duplicated()).any():
        merged = (
            copies.filter(repeated)
            .sort(-pl.col("candidates").str.len_bytes().cast(pl.Int64), "candidates", *_PICKS)
            .group_by("event_id")
            .agg(
                pl.first("producer", *AGREED, "partition"),
                pl.min(*_LEAST, "request_key"),
                *map(_prefer_masked, _TEXT),
                pl.col("candidates", *_PICKS).first(ignore_nulls=True),
            )
        )
        copies = pl.concat([copies.filter(~repeated), merged.select(copies.columns)])
    return copies.with_columns(phrase=mapped(copies, "request", phrase_of))


def _prefer_masked(column: str) -> pl.Expr:
    text = pl.col(column)
    return pl.coalesce(pl.when(text.str.contains(MASK, literal=True)).then(text).min(), text.min())


def merge_activity(identified: pl.DataFrame) -> pl.DataFrame:
    """One row for each event other than a collision.

    Their time differs a little between channels. Copies are one event when they lie within a
    second and differ in no field that both have.
    """
    alike = ("name", "role", "request_key", "command", "action")
    details = ("argument", "rating", "category", "success", "chosen_schema", "chosen_action")
    previous = [pl.col(name).forward_fill().shift().over(alike) for name in details]
    starts_event = pl.any_horizontal(
        pl.col("time").diff().over(alike).fill_null(_SAME_EVENT_MS + 1) > _SAME_EVENT_MS,
        *(pl.col(name) != before for name, before in zip(details, previous, strict=True)),
    )
    return (
        identified.filter(~is_collision())
        .sort(*alike, "time", *details)
        .group_by(starts_event.fill_null(False).cum_sum().alias("event"))
        .agg(pl.first(*alike), pl.min("time", *details))
        .drop("event")
    )
