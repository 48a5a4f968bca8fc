"""The figures' definitions, as polars expressions. docs/metrics.md has them in words."""

from collections.abc import Sequence

import polars as pl

from formats.routing import EMIT, STATIC

WHO = ("tester", "anonymous", "session_id")


def quantile(values: pl.Expr, q: float) -> pl.Expr:
    """Nearest rank: the value at rank ⌈q·n⌉, so always one that was measured."""
    return values.quantile(q, interpolation="equiprobable")


def counts_at(kind: pl.Expr) -> pl.Expr:
    """Whether a collision at this point in the request would have been detected and reported.

    A route passes its own point alone. Any other request passes all that are switched on.
    """
    off = pl.col("switched_off").str.split(" ")
    switched_on = (kind != STATIC) & ~off.list.contains(EMIT) & ~off.list.contains(kind)
    return pl.coalesce(pl.col("point") == kind, switched_on)


def misrouted() -> pl.Expr:
    """Whether a colliding request's latest feedback blames the choice of agent."""
    wrong_agent = (pl.col("rating") == "down") & (pl.col("category") == "wrong-agent")
    return pl.col("in_database") & wrong_agent


def local_day(time_zone: str) -> pl.Expr:
    """Such as `2026-05-11`, where days begin at midnight in the time zone."""
    moment = pl.col("time").cast(pl.Datetime("ms", "UTC"))
    return moment.dt.convert_time_zone(time_zone).dt.date()


def count_testers(rows: pl.LazyFrame, by: Sequence[str]) -> pl.LazyFrame:
    """The `by` columns and `testers`, from rows that have those and the `WHO` columns.

    Events from nobody known count as one tester a session, unless a known tester has that session:
    they may well be that tester's, and overcounting could let a promotion through.
    """
    session_is_known = (~pl.col("anonymous")).any().over(*by, "session_id")
    counted = rows.filter(~(pl.col("anonymous") & session_is_known))
    return counted.group_by(by).agg(testers=pl.col("tester").n_unique())
