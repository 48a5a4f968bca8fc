"""Votes, and the order in which they are drawn.

A vote is one known user, day and phrase. Days are independent of each other, so the votes of a
day that has not changed can be kept.
"""

import polars as pl
from xxhash import xxh3_64_intdigest

from analytics.compare.pairing import repeat_number


def differs() -> pl.Expr:
    """A pick that is not known may differ."""
    return (pl.col("old") != pl.col("new")).fill_null(True)


def with_votes(pairs: pl.DataFrame) -> pl.DataFrame:
    """Adds `is_vote`, for a vote's last request, and the `draw` of each request that differs.

    A vote's `since` is the time of its first request, so that a repeat does not make it new.
    """
    rows = pairs.with_columns(is_vote=True, since="time").with_row_index("row")
    if len(repeats := _repeats(rows)):
        rows = rows.with_columns(
            rows[name].scatter(repeats["row"], repeats[name]) for name in ("is_vote", "since")
        )
    drawn = _with_draws(rows.filter(differs()))
    draws = pl.repeat(None, len(rows), dtype=pl.UInt64, eager=True)
    return rows.drop("row").with_columns(draw=draws.scatter(drawn["row"], drawn["draw"]))


def _repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """The requests that share their vote with another."""
    vote = pl.col("vote")
    return (
        rows.lazy()
        .drop_nulls(["user", "phrase"])
        .select("row", "time", "old", "new", vote=pl.struct("user", "day", "phrase").hash())
        .filter(vote.is_duplicated())
        # Where times are equal or missing, a pick that differs counts as the last.
        .sort("vote", "time", differs(), "old", "new")
        .with_columns(
            is_vote=vote.ne_missing(vote.shift(-1)),
            since=pl.when(repeat_number("vote") == 0).then("time").forward_fill(),
        )
        .collect()
    )


def _with_draws(rows: pl.DataFrame) -> pl.DataFrame:
    """The hash is part of the method: another would draw another sample from the same labels."""
    parts = pl.col("phrase", "user", "day").cast(pl.String).fill_null("")
    tickets = (
        rows.select(
            "row", "is_vote", "time", "old", "new", said=pl.concat_str(parts, separator="\n")
        )
        .with_columns(alike=pl.col("said").hash())
        .sort("alike", ~pl.col("is_vote"), "time", "old", "new")
        .select("row", ticket=pl.concat_str("said", repeat_number("alike"), separator="\n"))
    )
    draws = list(map(xxh3_64_intdigest, tickets["ticket"].cast(pl.Binary).to_list()))
    return tickets.select("row", draw=pl.Series(draws, dtype=pl.UInt64))
