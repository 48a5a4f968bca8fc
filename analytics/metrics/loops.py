"""Clarify loops that span requests: the tester gives up, types it again, and is asked again."""

import polars as pl

RETRIES = 3

_WHO = ("experiment", "tester")
_ROW = ("request_key", "kind")


def with_retry_loops(colliding: pl.LazyFrame, requests: pl.LazyFrame) -> pl.LazyFrame:
    """Sets `loops` on the third of a tester's consecutive, unresolved requests with one phrase.

    Such a streak is one loop however long it is, and no new one where a request in it loops.
    """
    same = (*_WHO, "kind", "phrase")
    stuck = (
        colliding.filter(pl.col("rounds") > 0, ~pl.col("resolved"), pl.col("phrase").is_not_null())
        .select(*same, "request_key", "loops")
        .filter(pl.len().over(same) >= RETRIES)
    )
    # Any other request ends a streak, whether or not it collided.
    places = (
        pl.concat(each.select(*_WHO, "request_key", "time") for each in (requests, colliding))
        .join(stuck, on=_WHO, how="semi")
        .group_by(*_WHO, "request_key")
        .agg(pl.min("time"))
        .sort(*_WHO, "time", "request_key")
        .with_row_index("place")
    )
    streak = (*same, "streak")
    thirds = (
        stuck.join(places, on=[*_WHO, "request_key"])
        .sort("place")
        .with_columns(streak=pl.col("place") - pl.int_range(pl.len()).over(same))
        .filter(
            pl.int_range(pl.len()).over(streak) == RETRIES - 1, ~pl.col("loops").any().over(streak)
        )
        .select(*_ROW, retried=True)
    )
    return (
        colliding.join(thirds, on=_ROW, how="left")
        .with_columns(loops=pl.col("loops") | pl.col("retried").is_not_null())
        .drop("retried")
    )
