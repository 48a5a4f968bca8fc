"""From copies to events. No result here depends on the order of the rows or on repeats."""

import polars as pl

from analytics.typeagent.identity import AGREED
from analytics.typeagent.reading import is_carried, is_named
from formats.masking import MASK
from formats.typeagent.vocabulary import COLLISION, RECEIVED

WHO = ("user", "uploader", "session", "activation")

_LEAST = ("uploader", "user", "activation", "classifier", "tag", "request_key")
_PICKS = ("candidate_details", "chosen", "first_match")
_SAME_EVENT_MS = 1000


def merge_collisions(identified: pl.DataFrame) -> pl.DataFrame:
    """One row for each collision, with every field that any of its copies had."""
    kept = ("id", "home", *AGREED, *_LEAST, "text", "phrase", "note", *_PICKS)
    copies = identified.select(*kept, "name").filter(is_named(COLLISION)).drop("name")
    if not (repeated := copies["id"].is_duplicated()).any():
        return copies
    text, longest = _prefer_masked("text"), -pl.col(_PICKS[0]).str.len_bytes().cast(pl.Int64)
    merged = (
        copies.filter(repeated)
        .sort(longest, *_PICKS)
        .group_by("id")
        .agg(
            pl.first("home", *AGREED),
            pl.min(*_LEAST),
            text,
            _prefer_masked("note"),
            pl.col(_PICKS).first(ignore_nulls=True),
        )
        .join(copies.filter(repeated).select("text", "phrase").unique("text"), "text", "left")
    )
    return pl.concat([copies.filter(~repeated), merged.select(kept)])


def _prefer_masked(column: str) -> pl.Expr:
    text = pl.col(column)
    return pl.coalesce(pl.when(text.str.contains(MASK, literal=True)).then(text).min(), text.min())


def merge_received(identified: pl.DataFrame) -> pl.DataFrame:
    """One row for each request that was received."""
    same = ("request_key", "request_id", "home")
    copies = (
        identified.lazy()
        .filter(is_named(RECEIVED), "of_request", pl.col("request_key").is_not_null())
        .select(*same, "time", *WHO)
        .collect()
    )
    # Most have one copy, and the least of some texts is slow to find.
    repeated = copies["request_key"].is_duplicated()
    merged = copies.filter(repeated).group_by(same).agg(pl.min("time", *WHO))
    return pl.concat([copies.filter(~repeated), merged])


def merge_activity(identified: pl.DataFrame) -> pl.DataFrame:
    """One row for each event other than a collision.

    Their time differs a little between channels. Copies are one event when they lie within a
    second and differ in no field that both have.
    """
    alike = ("name", "request_key", "command", "action")
    details = ("argument", "rating", "category", "success")
    previous = [pl.col(name).forward_fill().shift().over(alike) for name in details]
    starts_event = pl.any_horizontal(
        pl.col("time").diff().over(alike).fill_null(_SAME_EVENT_MS + 1) > _SAME_EVENT_MS,
        *(pl.col(name) != before for name, before in zip(details, previous, strict=True)),
    )
    return (
        identified.filter(~is_named(COLLISION), ~is_carried())
        .sort(*alike, "time", *details)
        .group_by(starts_event.fill_null(False).cum_sum().alias("event"))
        .agg(pl.first(*alike), pl.min("time", *details))
        .drop("event")
    )
