"""Which event each raw row is a copy of, and whose request it belongs to.

No result here depends on the order of the rows or on repeats.
"""

import polars as pl

from analytics.facts.raw_events import routed
from formats.columns import is_a
from formats.routing import SHORTEST_UNIQUE_ID, Collision, Route
from formats.times import HOUR_MS

AGREED = ("time", "kind", "strategy", "session_id", "request_id", "elapsed_ms")

# Where the id may be a counter, a copy that names nobody joins a request only this near. It is
# long because a card can be answered the next morning.
_SAME_REQUEST_MS = 16 * HOUR_MS

_KEY = "partition_key"
_SENDER = (_KEY, "uploader", "session_id")


def identify(raw: pl.DataFrame) -> pl.DataFrame:
    """Adds `request_key`, and gives each row the ids that only its siblings may have."""
    is_routed = raw.select(routed()).to_series()
    if not is_routed.any():
        return _identify_copies(raw)
    routes = _identify_routes(raw.filter(is_routed))
    return pl.concat([routes, _identify_copies(raw.filter(~is_routed))])


def _identify_routes(rows: pl.DataFrame) -> pl.DataFrame:
    """An outcome is of the latest route with its key that is not later than itself."""
    key, is_route = pl.col(_KEY), is_a(Route)
    answered = pl.when(is_route).then(key).forward_fill() == key
    latest = pl.when(answered).then(pl.col("event_id").forward_fill()).otherwise(key)
    return rows.sort(key, "time", ~is_route, "event_id").with_columns(request_key=latest)


def _identify_copies(rows: pl.DataFrame) -> pl.DataFrame:
    rows = _from_siblings(_with_full_event_ids(rows), "trace_id", "event_id")
    rows = _from_nearest(rows, "trace_id")
    owner = pl.col("trace_id").hash()
    if rows["trace_id"].has_nulls():
        rows = _from_nearest(rows.with_columns(sender=_sender()), "sender")
        untraced = pl.coalesce("sender", "session_id").hash(seed=1)
        owner = pl.when(pl.col("trace_id").is_null()).then(untraced).otherwise(owner)
    key = pl.when(pl.col("request_id").is_not_null()).then(pl.col(_KEY) ^ owner)
    rows = rows.with_columns(request_key=key).drop("sender", strict=False)
    for shared in ("event_id", "request_key"):
        rows = _from_siblings(rows, "activation_id", shared)
    return rows


def _with_full_event_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy without candidates is the event of a full copy that agrees on the rest."""
    lean = is_a(Collision) & pl.col("candidates").is_null()
    if not rows.select(lean.any()).item():
        return rows
    full = rows.drop_nulls("candidates").group_by(AGREED).agg(full_id=pl.col("event_id").min())
    return (
        rows.join(full, on=AGREED, how="left", nulls_equal=True)
        .with_columns(event_id=pl.coalesce(pl.when(lean).then("full_id"), "event_id"))
        .drop("full_id")
    )


def _from_siblings(rows: pl.DataFrame, column: str, shared: str) -> pl.DataFrame:
    if rows[column].null_count() in (0, len(rows)):
        return rows
    siblings = pl.when(pl.col(shared).is_not_null()).then(pl.min(column).over(shared))
    return rows.with_columns(pl.coalesce(column, siblings))


def _sender() -> pl.Expr:
    """One name for the uploaders who sent the very same record of a request."""
    same_record = pl.min("uploader").over(_KEY, "session_id", "name", "time")
    return same_record.min().over(_SENDER)


def _from_nearest(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """Where one sender's rows of a requestId lack the column, the nearest in time gives it."""
    if rows[column].null_count() in (0, len(rows)):
        return rows
    own = rows.lazy().drop_nulls("request_id")
    known = own.drop_nulls(column).select(_KEY, found=column, at="time", session="session_id")
    is_unique = pl.col("request_id").str.len_chars() >= SHORTEST_UNIQUE_ID
    same_session = (pl.col("session") == pl.col("session_id")).fill_null(True)
    gap = (pl.col("at") - pl.col("time")).abs()
    nearest = (
        own.filter(pl.col(column).is_null())
        .select(*_SENDER, "time", "request_id")
        .sort("time")
        .join_asof(
            known.sort("at", "found", "session"),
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
