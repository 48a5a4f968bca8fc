"""Clarify loops that span requests: the tester gives up, types it again, and is asked again."""

import polars as pl

RETRIES = 3

_WHO = ("experiment", "tester")


def with_retry_loops(asked: pl.LazyFrame, routes: pl.LazyFrame) -> pl.LazyFrame:
    """Sets `loops` on the third of a tester's consecutive, unresolved requests with one phrase.

    Such a streak is one loop however long it is, and no new one where a request in it loops.
    """
    same = (*_WHO, "point", "phrase")
    stuck = (
        asked.filter(pl.col("rounds") > 0, ~pl.col("resolved"), pl.col("phrase").is_not_null())
        .select(*same, "id", "request_key", "loops")
        .filter(pl.len().over(same) >= RETRIES)
        .collect()
    )
    if stuck.is_empty():
        return asked
    # Any other request ends a streak, whether or not it collided.
    places = (
        routes.join(stuck.lazy(), on=_WHO, how="semi")
        .group_by(*_WHO, "request_key")
        .agg(pl.min("time"))
        .sort(*_WHO, "time", "request_key")
        .with_row_index("place")
    )
    streak = (*same, "streak")
    thirds = (
        stuck.join(places.collect(), on=[*_WHO, "request_key"])
        .sort("place")
        .with_columns(streak=pl.col("place") - pl.int_range(pl.len()).over(same))
        .filter(
            pl.int_range(pl.len()).over(streak) == RETRIES - 1, ~pl.col("loops").any().over(streak)
        )
    )
    return asked.with_columns(loops=pl.col("loops") | pl.col("id").is_in(thirds["id"].implode()))
