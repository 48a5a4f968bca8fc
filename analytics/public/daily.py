"""The `daily` table: counts that can be summed over any days and testers."""

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.rows import own_point, own_strategy, planned_focuses
from analytics.metrics import catalog
from analytics.metrics.model import CountMetric

_CELL = ("day", "experiment", "point", "tester")
_point = pl.col("point")


def _sums(metric: CountMetric, of: str, hits: str) -> dict[str, pl.Expr]:
    return {of: metric.counts.sum(), hits: (metric.counts & metric.hit).sum()}


def daily_counts(facts: Facts) -> pl.LazyFrame:
    """A day's rows depend on that day alone, so that it can be mirrored by itself."""
    focuses = planned_focuses(facts.plan)
    strays = (_point == own_point(focuses)) & (pl.col("strategy") != own_strategy(focuses))
    events = (
        facts.collisions.with_columns(of_own_strategy=~strays.fill_null(False))
        .group_by(_CELL)
        .agg(events=pl.len(), **_sums(catalog.DIVERGENCE, "picks", "diverged"))
    )
    outcomes = (
        facts.routes.filter("collided")
        .with_columns(watched=facts.watches(_point))
        .group_by(_CELL)
        .agg(
            collided=catalog.COLLISION_RATE.counts.sum(),
            rated=catalog.rated().sum(),
            **_sums(catalog.MISROUTE_RATE, "ratable", "misrouted"),
            **_sums(catalog.FAILURE_RATE, "ended", "failed"),
            **_sums(catalog.RESOLVED_RATE, "asked", "resolved"),
        )
    )
    requests = _requests(facts, own_point(focuses))
    counts = pl.concat([requests, events, outcomes], how="diagonal_relaxed")
    return counts.group_by(_CELL).sum().sort(_CELL)


def _requests(facts: Facts, planned: pl.Expr) -> pl.LazyFrame:
    """At every point that they passed, whether or not anything collided there."""
    group, passes_all = ["day", "experiment"], pl.col("switched_off").is_not_null()
    counts = facts.requests.group_by(*_CELL, "producer", "switched_off").agg(requests=pl.len())
    everywhere = counts.filter(passes_all).drop("point")
    groups = everywhere.select(*group, "producer").unique()
    known = [(one.name, point) for one in facts.source.producers for point in one.points]
    points = [
        groups.join(pl.LazyFrame(known, ["producer", "point"], orient="row"), on="producer"),
        groups.with_columns(point=planned).drop_nulls(),
        facts.collisions.filter(passes_all),  # a router's point is none of an assistant's
    ]
    passed = everywhere.join(
        pl.concat(one.select(*group, _point) for one in points).unique(), group
    )
    rows = (counts.filter(~passes_all), passed.filter(facts.watches(_point)))
    return pl.concat(own.select(*_CELL, "requests") for own in rows)
