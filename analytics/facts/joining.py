"""Stores some days' routes and outcomes, and keeps them joined with those of all other days."""

import polars as pl

from analytics.facts.derived import Update
from analytics.facts.matching import (
    KEYS,
    NEAR_MS,
    SKEW_MS,
    can_have_outcomes,
    match,
    with_endings,
)
from analytics.routes import MATCH, OUTCOMES
from formats.times import DAY_MS

_time, _home, _routed_home = pl.col("time"), pl.col("home"), pl.col("routed_home")
_MATCHED = ("id", "home", *MATCH)


def store_days(
    update: Update, days: set[int], routes: pl.DataFrame, outcomes: pl.DataFrame
) -> None:
    keys = routes.filter(can_have_outcomes()).select(KEYS)
    earlier = update.on_days("outcomes", days).select(_MATCHED).collect()
    others = _affected(update, days, keys)
    known = _still_valid(
        update, days, keys, earlier.join(outcomes.select("id", "request_id"), "id")
    )
    matched = _matched(update, days, keys, pl.concat([outcomes, others]), known)

    before, after = pl.concat([earlier, others.select(_MATCHED)]), matched.select(_MATCHED)
    changes = pl.concat([before, after]).filter(~pl.struct(_MATCHED).hash().is_duplicated())
    outcome_days, route_days = (set(changes[name].drop_nulls()) for name in ("home", "routed_home"))
    untouched = update.on_days("outcomes", outcome_days - days).join(others.lazy(), "id", "anti")
    own = matched.filter(_home.is_in(outcome_days | days))
    update.replace("outcomes", outcome_days | days, pl.concat([own, untouched.collect()]))

    _store_routes(update, days, routes.lazy())
    for day in sorted(route_days - days):
        _store_routes(update, {day}, update.on_days("routes", {day}))


def _store_routes(update: Update, days: set[int], routes: pl.LazyFrame) -> None:
    outcomes = update.scan("outcomes", min(days) * DAY_MS - SKEW_MS)
    joined = with_endings(routes, outcomes.filter(_routed_home.is_in(days)))
    update.replace("routes", days, joined.collect(engine="in-memory"))


def _has_id_of(rows: pl.DataFrame) -> pl.Expr:
    return pl.col("request_id").is_in(rows["request_id"].implode())


def _affected(update: Update, days: set[int], routes: pl.DataFrame) -> pl.DataFrame:
    """Other days' outcomes that were matched with these days' routes, or now may be."""
    start = min(days) * DAY_MS - SKEW_MS
    segments = [one for one in update.segments("outcomes") if one.day not in days]
    outcomes = update.open("outcomes", (one for one in segments if one.last >= start))
    in_reach = pl.col("far") | (_time <= pl.lit(routes["time"].max(), pl.Int64) + NEAR_MS)
    may_fit = (_time >= start) & in_reach & _has_id_of(routes)
    return outcomes.filter(_routed_home.is_in(days) | may_fit).collect()


def _still_valid(
    update: Update, days: set[int], routes: pl.DataFrame, earlier: pl.DataFrame
) -> pl.DataFrame:
    """What a search of all history has found before. Any change elsewhere would have redone it."""
    changed = _routed_home.is_in(days) | (_routed_home < update.first_day)
    valid = earlier.filter("far", ~changed.fill_null(False))
    return valid.filter(~_has_id_of(routes) if len(valid) else True).select("id", *MATCH)


def _matched(
    update: Update,
    days: set[int],
    routes: pl.DataFrame,
    outcomes: pl.DataFrame,
    known: pl.DataFrame,
) -> pl.DataFrame:
    def search(unmatched: pl.DataFrame, *, far: bool) -> pl.DataFrame:
        if unmatched.is_empty():
            return known.clear()
        first, last = unmatched.select(pl.min("time"), last=pl.max("time")).row(0)
        since, until = None if far else first - NEAR_MS, last + SKEW_MS + 1
        elsewhere = (one for one in update.segments("routes") if one.day not in days)
        stored = update.open("routes", (one for one in elsewhere if one.overlaps(since, until)))
        fitting = stored.filter(can_have_outcomes(), _has_id_of(unmatched)).select(KEYS)
        return match(unmatched, pl.concat([routes, fitting.collect()]), far=far)

    outcomes = outcomes.drop(MATCH)
    near = search(outcomes, far=False)
    found = pl.concat([near, known.join(near, on="id", how="anti")])
    far = search(outcomes.join(found, on="id", how="anti"), far=True)
    return (
        outcomes.join(pl.concat([found, far]), on="id", how="left")
        .with_columns(pl.col("ambiguous").fill_null(False), pl.col("far").fill_null(True))
        .select(OUTCOMES.names())
    )
