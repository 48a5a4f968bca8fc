"""From copies to events. No result here depends on the order of the rows or on repeats."""

import polars as pl

from analytics.facts.raw_events import COPIES
from formats.masking import MASK
from formats.phrases import phrase_of
from formats.routing import TYPEAGENT
from formats.typeagent.events import COLLISION, DATABASE

_AGREED = ("time", "kind", "strategy", "session_id", "request_id", "elapsed_ms")
_LEAST = ("uploader", "trace_id", "classifier", "tag")
_TEXT = ("request", "note")
_PICKS = ("chosen_schema", "chosen_action", "first_match_schema", "first_match_action")
_KEPT = ("event_id", *_AGREED, *_LEAST, *_TEXT, "candidates", *_PICKS)

COLLISIONS = pl.Schema(
    {
        **{name: COPIES[name] for name in _KEPT},
        "request_key": pl.UInt64(),  # what to join on: a requestId is unique only for one tester
        "producer": pl.String(),
        "phrase": pl.String(),  # null without text
    }
)

_SAME_EVENT_MS = 1000


def identify(copies: pl.DataFrame) -> pl.DataFrame:
    """Gives each copy the event id and the tester's traceId that only its siblings may have."""
    lean = (pl.col("name") == COLLISION) & pl.col("candidates").is_null()
    if copies.select(lean.any()).item():
        full = (
            copies.filter(pl.col("candidates").is_not_null())
            .group_by(_AGREED)
            .agg(full_id=pl.col("event_id").min())
        )
        copies = (
            copies.join(full, on=_AGREED, how="left", nulls_equal=True)
            .with_columns(event_id=pl.coalesce(pl.when(lean).then("full_id"), "event_id"))
            .drop("full_id")
        )
    for shared in ("event_id", "request_id"):
        if copies["trace_id"].has_nulls():
            siblings = pl.when(pl.col(shared).is_not_null()).then(pl.min("trace_id").over(shared))
            copies = copies.with_columns(trace_id=pl.coalesce("trace_id", siblings))
    return copies


def merge_collisions(copies: pl.DataFrame) -> pl.DataFrame:
    """One row for each collision, with every field that any of its identified copies had."""
    rows = copies.filter(pl.col("name") == COLLISION).select(*_KEPT, "affinity", "partition")
    repeated = rows["event_id"].is_duplicated()
    merged = (
        rows.filter(repeated)
        .sort(-pl.col("candidates").str.len_bytes().cast(pl.Int64), "candidates", *_PICKS)
        .group_by("event_id")
        .agg(
            pl.first(*_AGREED, "affinity", "partition"),
            pl.min(*_LEAST),
            *map(_prefer_masked, _TEXT),
            pl.col("candidates", *_PICKS).first(ignore_nulls=True),
        )
    )
    rows = pl.concat([rows.filter(~repeated), merged.select(rows.columns)])
    phrases = {text: phrase_of(text) or None for text in rows["request"].drop_nulls().unique()}
    return rows.with_columns(
        request_key=pl.col("affinity"),
        producer=pl.lit(TYPEAGENT),
        phrase=pl.col("request").replace_strict(phrases, default=None, return_dtype=pl.String),
    )


def _prefer_masked(column: str) -> pl.Expr:
    text = pl.col(column)
    return pl.coalesce(pl.when(text.str.contains(MASK, literal=True)).then(text).min(), text.min())


def merge_activity(copies: pl.DataFrame) -> pl.DataFrame:
    """One row for each event other than a collision.

    These have only the envelope's time, which differs a little between channels. Copies are one
    event when they lie within a second and differ in no field that both have.
    """
    alike = ("name", "request_id", "command", "trace_id", "kind", "schema_name", "action_name")
    details = ("suffix", "rating", "category", "success")
    previous = [pl.col(name).forward_fill().shift().over(alike) for name in details]
    starts_event = pl.any_horizontal(
        pl.col("time").diff().over(alike).fill_null(_SAME_EVENT_MS + 1) > _SAME_EVENT_MS,
        *(pl.col(name) != before for name, before in zip(details, previous, strict=True)),
    )
    return (
        copies.filter(pl.col("name") != COLLISION)
        .sort(*alike, "time", *details)
        .group_by(starts_event.fill_null(False).cum_sum().alias("event"))
        .agg(
            pl.first(*alike, "partition"),
            pl.min("time", "session_id", "uploader", *details),
            in_database=(pl.col("channel") == DATABASE).any(),
        )
        .drop("event")
    )
