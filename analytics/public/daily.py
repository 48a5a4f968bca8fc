"""The `daily` table: counts that can be summed over any days and testers."""

import polars as pl

from analytics.facts.tables import Facts
from analytics.metrics.catalog import rated, resolved_within_two
from analytics.metrics.expressions import counts_at, local_day, misrouted
from analytics.metrics.scope import by_experiment
from analytics.plan.model import TYPEAGENT_POINTS

_CELL = ("day", "experiment", "kind", "tester")
_kind = pl.col("kind")


def daily_counts(facts: Facts) -> pl.LazyFrame:
    """A day's rows depend on that day alone, so that it can be mirrored by itself."""
    day = {"day": local_day(facts.plan.time_zone)}
    planned = facts.plan.experiments
    point = by_experiment({each.id: each.point for each in planned}, pl.String)
    strategy = by_experiment({each.id: each.strategy for each in planned}, pl.String)
    other_strategy = ((_kind == point) & (pl.col("strategy") != strategy)).fill_null(False)
    events = (
        facts.collisions.with_columns(**day, pick=pl.when(~other_strategy).then("diverged"))
        .group_by(_CELL)
        .agg(events=pl.len(), picks=pl.count("pick"), diverged=pl.sum("pick"))
    )
    outcomes = (
        facts.colliding.with_columns(**day)
        .group_by(_CELL)
        .agg(
            collided=(pl.col("received") & counts_at(_kind)).sum(),
            ratable=pl.sum("in_database"),
            rated=rated().sum(),
            misrouted=misrouted().sum(),
            ended=pl.count("failed"),
            failed=pl.sum("failed"),
            asked=(pl.col("rounds") > 0).sum(),
            resolved=resolved_within_two().sum(),
        )
    )
    requests = _requests(facts.requests.with_columns(**day), events, point)
    counts = pl.concat([requests, events, outcomes], how="diagonal_relaxed")
    return counts.group_by(_CELL).sum().sort(_CELL)


def _requests(requests: pl.LazyFrame, events: pl.LazyFrame, planned: pl.Expr) -> pl.LazyFrame:
    """At every point that they passed, whether or not anything collided there."""
    group = ["day", "experiment"]
    counts = requests.group_by(*group, "tester", "point", "switched_off").agg(requests=pl.len())
    unrouted = counts.filter(pl.col("point").is_null())
    groups = unrouted.select(group).unique()
    points = pl.concat(
        [
            groups.join(pl.LazyFrame({"kind": TYPEAGENT_POINTS}), how="cross"),
            groups.with_columns(kind=planned).drop_nulls(),
            events.select(*group, "kind"),
        ]
    )
    passed = unrouted.join(points.unique(), on=group).filter(counts_at(_kind))
    routes = counts.drop_nulls("point").with_columns(kind="point")
    return pl.concat(each.select(*_CELL, "requests") for each in (routes, passed))
