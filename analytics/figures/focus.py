"""The point and strategy that an experiment is about."""

from analytics.facts.tables import Facts
from analytics.figures.rows import Focus
from analytics.figures.summary import Experiment, summarize_one


def busiest(experiment: Experiment, kind: str | None = None) -> Focus:
    """For a tag that the plan does not have."""
    points = [point for point in experiment.points if kind in (None, point.kind)]
    point = max(points, key=lambda point: (point.events, point.collision_rate.of), default=None)
    strategies = point.strategies if point else []
    strategy = max(strategies, key=lambda strategy: strategy.divergence.of, default=None)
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
        return Focus(facts.known(experiment), kind, strategy)
    found = busiest(summarize_one(facts, experiment), kind)
    return found._replace(strategy=strategy or found.strategy)
