"""Which event each raw row is a copy of, and whose request it belongs to.

No result here depends on the order of the rows or on repeats.
"""

import polars as pl

from analytics.typeagent.candidates import candidate_columns
from analytics.typeagent.reading import is_named
from formats.times import HOUR_MS
from formats.typeagent.vocabulary import COLLISION, SHORTEST_UNIQUE_ID

AGREED = ("time", "point", "strategy", "session", "request_id", "elapsed_ms")

# Where the id may be a counter, a copy that names nobody joins a request only this near. It is
# long because a card can be answered the next morning.
_SAME_REQUEST_MS = 16 * HOUR_MS

_KEY = "key"
_SENDER = (_KEY, "uploader", "session")


def identify(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `request_key` and a collision's `id`, and gives each row its siblings' ids."""
    rows = _from_siblings(_with_event_ids(rows), "user", "id")
    rows = _from_nearest(rows, "user")
    owner = pl.col("user").hash()
    if rows["user"].has_nulls():
        rows = _from_nearest(rows.with_columns(sender=_sender()), "sender")
        untraced = pl.coalesce("sender", "session").hash(seed=1)
        owner = pl.when(pl.col("user").is_null()).then(untraced).otherwise(owner)
    key = pl.when(pl.col("request_id").is_not_null()).then(pl.col(_KEY) ^ owner)
    rows = rows.with_columns(request_key=key).drop("sender", strict=False)
    for shared in ("id", "request_key"):
        rows = _from_siblings(rows, "activation", shared)
    return rows


def _with_event_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy without candidates is the event of a full copy that agrees on the rest."""
    details, agreed = pl.col("candidate_details"), pl.col("agreed")
    lists = rows["candidate_details"].unique().drop_nulls()
    names = candidate_columns(lists)["candidates"].list.join("\n").hash()
    rows = rows.with_columns(
        agreed=pl.when(is_named(COLLISION)).then(pl.struct(AGREED).hash()),
        names=details.replace_strict(lists, names, default=None, return_dtype=pl.UInt64),
    ).with_columns(id=agreed ^ pl.col("names"))
    if rows["id"].null_count() > rows["agreed"].null_count():
        rows = rows.with_columns(id=pl.coalesce("id", pl.min("id").over(agreed), agreed))
    return rows.drop("agreed", "names")


def _from_siblings(rows: pl.DataFrame, column: str, shared: str) -> pl.DataFrame:
    if rows[column].null_count() in (0, len(rows)):
        return rows
    siblings = pl.when(pl.col(shared).is_not_null()).then(pl.min(column).over(shared))
    return rows.with_columns(pl.coalesce(column, siblings))


def _sender() -> pl.Expr:
    """One name for the uploaders who sent the very same record of a request."""
    same_record = pl.min("uploader").over(_KEY, "session", "name", "time")
    return same_record.min().over(_SENDER)


def _from_nearest(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Where one sender's rows of a requestId lack the column, the nearest in time gives it."""
    if rows[column].null_count() in (0, len(rows)):
        return rows
    own = rows.lazy().drop_nulls("request_id")
    known = own.drop_nulls(column).select(_KEY, found=column, at="time", theirs="session")
    is_unique = pl.col("request_id").str.len_chars() >= SHORTEST_UNIQUE_ID
    same_session = (pl.col("theirs") == pl.col("session")).fill_null(True)
    gap = (pl.col("at") - pl.col("time")).abs()
    nearest = (
        own.filter(pl.col(column).is_null())
        .select(*_SENDER, "time", "request_id")
        .sort("time")
        .join_asof(
            known.sort("at", "found", "theirs"),
            left_on="time",
            right_on="at",
            by=_KEY,
            strategy="nearest",
            check_sortedness=False,
        )
        .drop_nulls("found")
        .filter(is_unique | (same_session & (gap <= _SAME_REQUEST_MS)))
        .sort(gap, "found")
        .unique(_SENDER, keep="first")
        .select(*_SENDER, "found")
    )
    return (
        rows.join(nearest.collect(), on=_SENDER, how="left", nulls_equal=True)
        .with_columns(pl.coalesce(column, "found"))
        .drop("found")
    )
