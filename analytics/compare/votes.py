"""Votes, and the order in which they are drawn.

A vote is one known user, day and phrase. Days are independent of each other, so the votes of a
day that has not changed can be kept.
"""

from collections.abc import Callable, Sequence

import polars as pl
from xxhash import xxh3_64_intdigest

_has_no_text = pl.col("phrase").is_null()


def differs() -> pl.Expr:
    """A pick that is not known may differ."""
    return (pl.col("old") != pl.col("new")).fill_null(True)


def count_votes(pairs: pl.DataFrame, within: Sequence[str] = ()) -> pl.DataFrame:
    """Each differing request, with its `draw`, and groups of those that agree, with none.

    A request `is_vote` if it is the last of its vote. A vote is there `since` its first request, so
    that a repeat does not make it new. A group has that for each of its votes in `times`, and a
    `user` only if it has no text. Requests that differ in a column of `within` share no vote.
    """
    rows = pairs.with_columns(is_vote=True, since="time").with_row_index("row")
    if len(repeats := _repeats(rows, within)):
        rows = rows.with_columns(
            rows[name].scatter(repeats["row"], repeats[name]) for name in ("is_vote", "since")
        )
    differing = _with_draws(rows.filter(differs()).drop("row"), within)
    agreeing = (
        rows.lazy()
        .filter(~differs())
        .group_by("day", *within, "old", "new", user=pl.when(_has_no_text).then("user"))
        .agg(requests=pl.len(), times=pl.col("since").filter("is_vote"))
        .collect()
    )
    single = differing.with_columns(requests=pl.lit(1, pl.UInt32))
    return pl.concat([single, agreeing], how="diagonal")


def silent_people(votes: pl.DataFrame, with_text: Callable[[], pl.Series]) -> pl.Series:
    """Those who never send text. `with_text` gives those who do."""
    suspects = votes.filter(_has_no_text)["user"].drop_nulls().unique().sort()
    return suspects.filter(~suspects.is_in(with_text().implode())) if len(suspects) else suspects


def is_of(people: pl.Series) -> pl.Expr:
    return pl.col("user").is_in(people.implode()).fill_null(False)


def repeat_number(column: str) -> pl.Expr:
    """From 0, in a frame that is sorted by the column. Many times quicker than a window."""
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    is_first = pl.col(column).ne_missing(pl.col(column).shift()) | (place == 0)
    return place - pl.when(is_first).then(place).forward_fill()


def _repeats(rows: pl.DataFrame, within: Sequence[str]) -> pl.DataFrame:
    """The requests that share their vote with another."""
    vote = pl.col("vote")
    return (
        rows.lazy()
        .drop_nulls(["user", "phrase"])
        .select(
            "row", "time", "old", "new", vote=pl.struct("user", "day", "phrase", *within).hash()
        )
        .filter(vote.is_duplicated())
        # Where times are equal or missing, a pick that differs counts as the last.
        .sort("vote", "time", differs(), "old", "new")
        .with_columns(
            is_vote=vote.ne_missing(vote.shift(-1)),
            since=pl.when(repeat_number("vote") == 0).then("time").forward_fill(),
        )
        .collect()
    )


def _with_draws(rows: pl.DataFrame, within: Sequence[str]) -> pl.DataFrame:
    """The hash is part of the method: another would draw another sample from the same labels."""
    parts = pl.col("phrase", "user", "day").cast(pl.String).fill_null("")
    rows = (
        rows.with_columns(said=pl.concat_str(parts, separator="\n"))
        .with_columns(alike=pl.struct("said", *within).hash())
        .sort("alike", ~pl.col("is_vote"), "time", "old", "new")
    )
    tickets = rows.select(pl.concat_str("said", repeat_number("alike"), separator="\n"))
    draws = list(map(xxh3_64_intdigest, tickets.to_series().cast(pl.Binary).to_list()))
    return rows.drop("said", "alike").with_columns(draw=pl.Series(draws, dtype=pl.UInt64))
