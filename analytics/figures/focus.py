"""The point and strategy that an experiment is about, and the rows of its rates there."""

from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.summary import Experiment, known_experiment, summarize_one
from analytics.metrics.catalog import RATES
from analytics.metrics.groups import pair, phrase
from analytics.metrics.model import RateMetric
from analytics.metrics.scope import scope_of
from formats.errors import BadInput
from formats.times import DAY_MS


class Focus(NamedTuple):
    """What an experiment is about. Its testers' other points and strategies are left aside."""

    experiment: str
    kind: str | None
    strategy: str | None


def busiest(experiment: Experiment, kind: str | None = None) -> Focus:
    """For a tag that the plan does not have."""
    points = [each for each in experiment.points if kind in (None, each.kind)]
    point = max(points, key=lambda each: each.events, default=None)
    strategies = point.strategies if point else []
    strategy = max(strategies, key=lambda each: each.divergence.of, default=None)
    return Focus(
        experiment.id, point.kind if point else kind, strategy.strategy if strategy else None
    )


def focus_of(
    facts: Facts, experiment: str, kind: str | None = None, strategy: str | None = None
) -> Focus:
    """The point and strategy that are named, or else the plan's, or else the busiest."""
    planned = facts.plan.find(experiment)
    if planned and kind in (None, planned.point):
        return Focus(planned.id, planned.point, strategy or planned.strategy)
    if kind and strategy:
        return Focus(known_experiment(facts, experiment), kind, strategy)
    found = busiest(summarize_one(facts, experiment), kind)
    return found._replace(strategy=strategy or found.strategy)


def find_rate(name: str) -> RateMetric:
    if found := next((each for each in RATES if each.name == name.strip().lower()), None):
        return found
    names = ", ".join(each.name for each in RATES)
    raise BadInput(f"metric {name!r:.60} is not a rate; the rates are {names}")


def around(facts: Facts, since: int | None, until: int | None) -> Facts:
    """A window wide enough to hold every event of the requests that began in it."""
    return facts.between(since and since - DAY_MS, until and until + DAY_MS)


def rate_rows(
    facts: Facts, focus: Focus, metric: RateMetric, since: int | None, until: int | None
) -> pl.LazyFrame:
    """The rate's sample in a window, with each row's `pair` and `phrase`, which are never null.

    A figure and the list that it opens both come from here.
    """
    scope = scope_of(
        around(facts.of(focus.experiment), since, until),
        {focus.experiment: focus.kind} if focus.kind else {},
        {focus.experiment: focus.strategy} if focus.strategy else {},
        facts.plan.time_zone,
    )
    rows = metric.rows(scope).filter(pl.col("time").is_between(since or 0, until or 2**62, "left"))
    if not metric.of_events:
        rows = rows.join(first_candidates(scope.collisions), on="request_key", how="left")
    return rows.with_columns(pair=pair(), phrase=phrase())


def first_candidates(collisions: pl.LazyFrame, *by: str) -> pl.LazyFrame:
    """The `candidates` of each request's first collision, which give the request its pair."""
    return (
        collisions.drop_nulls(["request_key", "candidates"])
        .group_by("request_key", *by)
        .agg(pl.col("candidates").sort_by("time", "event_id").first())
    )
