"""Counts by day that add up. Summaries and verdicts are both made from them."""

from collections.abc import Mapping

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.groups import GROUPS, By
from analytics.figures.histograms import histogram
from analytics.metrics import catalog
from analytics.metrics.model import MeasuredMetric
from analytics.routes import is_request


def sums_of(*metrics: MeasuredMetric) -> dict[str, pl.Expr]:
    return {name: part for metric in metrics for name, part in metric.sums().items()}


# These are of a request as a whole. If it passed every point, they hold at each.
OF_REQUESTS = {
    "requests": pl.col("received"),
    "rated": catalog.rated(),
    **sums_of(catalog.MISROUTE_RATE, catalog.FAILURE_RATE, catalog.COST, catalog.TOKENS),
}
OF_ROUTES = {
    catalog.COLLISION_RATE.name: catalog.COLLISION_RATE.sums()[catalog.COLLISION_RATE.name],
    **sums_of(catalog.RESOLVED_RATE, catalog.CLARIFY_LOOPS, catalog.OVERHEAD),
}
OF_EVENTS = {
    "events": pl.col("collided"),
    "decided": pl.col("chosen").is_not_null(),
    **sums_of(catalog.DIVERGENCE, catalog.FIRST_MATCH_DIVERGED),
}

_SPAN = {"first": pl.min("time"), "last": pl.max("time")}


def _keyed(rows: pl.LazyFrame, by: By | None) -> tuple[pl.LazyFrame, list[str]]:
    if by is None:
        return rows, ["day", "experiment", "point"]
    return rows.with_columns(group=GROUPS[by]()), ["day", "experiment", "point", "group"]


def summed(rows: pl.LazyFrame, keys: list[str], parts: Mapping[str, pl.Expr]) -> pl.LazyFrame:
    return rows.select(*keys, "time", **parts).group_by(keys).agg(pl.sum(*parts), **_SPAN)


def counts(facts: Facts, by: By | None = None) -> pl.DataFrame:
    """Rows of events have a `strategy`, and rows of routes may have `switched_off`."""
    routes, keys = _keyed(facts.routes.with_columns(watched=facts.watches(pl.col("point"))), by)
    events, _ = _keyed(facts.collisions.with_columns(of_own_strategy=True), by)
    once = {name: pl.when(is_request()).then(part) for name, part in OF_REQUESTS.items()}
    parts = [
        summed(routes, [*keys, "producer", "switched_off"], once | OF_ROUTES),
        summed(events, [*keys, "producer", "strategy"], OF_EVENTS),
    ]
    return pl.concat(pl.collect_all(parts), how="diagonal")


def event_times(facts: Facts, by: By | None = None) -> pl.DataFrame:
    return histogram(*_keyed(facts.collisions, by), pl.col("elapsed_ms")).collect()


def request_times(facts: Facts, by: By | None = None) -> pl.DataFrame:
    routes, keys = _keyed(facts.routes, by)
    routes = routes.with_columns(passes_all=pl.col("switched_off").is_not_null())
    return histogram(routes, [*keys, "collided", "passes_all"], catalog.P99.value).collect()


def activity(facts: Facts) -> pl.DataFrame:
    """Who did how much. It may have a row for each person and day, so its names are codes."""
    names = ("experiment", "producer", "tester", "point", "switched_off", "strategy")
    keys = ["day", *names, "anonymous", "session"]
    passes_all = pl.col("switched_off").is_not_null()
    # A router's collision is its request too, so both are counted in one row.
    routes = facts.requests.with_columns(
        pl.when(~passes_all).then(pl.col("point", "strategy")),
        requests=True,
        events=pl.col("collided") & ~passes_all,
    )
    steps = facts.collisions.filter(passes_all).with_columns(requests=False, events=True)
    rows = pl.concat(own.select(*keys, "time", "requests", "events") for own in (routes, steps))
    coded = rows.with_columns(pl.col(names).cast(pl.Categorical), pl.col("session").hash())
    return summed(coded, keys, {name: pl.col(name) for name in ("requests", "events")}).collect()


def testers_in(facts: Facts, since: int | None, until: int | None) -> dict[str, int]:
    return count_testers(facts.between(since, until).daily(activity))


def count_testers(rows: pl.DataFrame) -> dict[str, int]:
    """By experiment, from rows of `activity`.

    Records from nobody known count as one tester a session, unless a known tester has that
    session: they may well be that tester's, and overcounting could let a promotion through.
    """
    if rows["anonymous"].any():
        session_is_known = (~pl.col("anonymous")).any().over("experiment", "session")
        rows = rows.filter(~(pl.col("anonymous") & session_is_known))
    return dict(rows.group_by("experiment").agg(pl.n_unique("tester")).iter_rows())
