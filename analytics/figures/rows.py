"""The rows that metrics read: each experiment's requests or collisions, seen from its own point."""

from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts, by_experiment
from analytics.figures.loops import with_retry_loops
from analytics.metrics.catalog import CLARIFY_LOOPS
from analytics.metrics.model import MeasuredMetric, Scope
from analytics.plan.model import Plan
from analytics.routes import is_request


class Focus(NamedTuple):
    """What an experiment is about."""

    experiment: str
    point: str | None
    strategy: str | None


Focuses = tuple[Focus, ...]


def planned_focuses(plan: Plan) -> Focuses:
    return tuple(Focus(planned.id, planned.point, planned.strategy) for planned in plan.experiments)


def own_point(focuses: Focuses) -> pl.Expr:
    return by_experiment({focus.experiment: focus.point for focus in focuses}, pl.String)


def own_strategy(focuses: Focuses) -> pl.Expr:
    return by_experiment({focus.experiment: focus.strategy for focus in focuses}, pl.String)


def requests_in(facts: Facts, focuses: Focuses, scope: Scope) -> pl.LazyFrame:
    """One row for each request. `collided` and `watched` speak of the experiment's point."""
    point, here = pl.col("own_point"), pl.col("at_point")
    routes = facts.routes.filter(pl.col("experiment").is_in([one.experiment for one in focuses]))
    routes = routes.with_columns(own_point=own_point(focuses))
    routes = routes.with_columns(at_point=(pl.col("point") == point).fill_null(False))
    # A request that collided at several points has a route at each.
    stands_for_it = (
        pl.when(pl.col("points").list.contains(point)).then(here).otherwise(is_request())
    )
    passes = here | pl.col("switched_off").is_not_null()
    within = {"all": pl.lit(True), "point": passes, "colliding": here & pl.col("collided")}[scope]
    return routes.filter(stands_for_it, within).with_columns(
        collided=here & pl.col("collided"),
        watched=facts.watches(point).fill_null(False),
        delay_ms=pl.when(here | pl.col("switched_off").is_null()).then("delay_ms"),
    )


def events_at_point(facts: Facts, focuses: Focuses) -> pl.LazyFrame:
    events = facts.collisions.filter(pl.col("point") == own_point(focuses))
    return events.with_columns(
        of_own_strategy=(pl.col("strategy") == own_strategy(focuses)).fill_null(False)
    )


def sample_rows(
    facts: Facts, focus: Focus, metric: MeasuredMetric, scope: Scope | None = None
) -> pl.LazyFrame:
    """A metric's sample. A figure and the list that it opens both go by the metric's definition."""
    own = facts.of(focus.experiment)
    if metric.of_events:
        return events_at_point(own, (focus,)).filter(metric.counts)
    rows = requests_in(own, (focus,), scope or metric.scopes[0]).filter(metric.counts)
    return with_retry_loops(rows, own.routes) if metric is CLARIFY_LOOPS else rows


def vote() -> pl.Expr:
    """The same for one person's repeats of a phrase in a day. Any other request stands alone."""
    repeats = pl.col("voter").is_not_null() & pl.col("phrase").is_not_null()
    said = pl.struct("experiment", "voter", "day", "phrase").hash()
    return pl.when(repeats).then(said).otherwise("request_key")
