"""The three headline figures, picked out of whichever result holds them."""

from analytics.figures.measures import Groups, Measures
from analytics.figures.rows import Focus
from analytics.figures.summary import Experiment
from analytics.stats.rates import Rate, rate
from formats.result import Result


class Headline(Result):
    name: str  # of the experiment, the day or the tester
    requests: int
    events: int
    collision_rate: Rate
    p99_ms: float | None
    divergence: Rate


def of_run(name: str, figures: Measures) -> Headline:
    """Its p99 is per request, as a verdict's is."""
    return Headline(
        name=name,
        requests=figures.requests,
        events=figures.events,
        collision_rate=figures.collision_rate,
        p99_ms=figures.request_latency_ms.p99,
        divergence=figures.divergence,
    )


def of_summary(name: str, summary: Experiment | None, focus: Focus) -> Headline:
    """Its p99 is per event."""
    points = summary.points if summary else []
    point = next((each for each in points if each.kind == focus.point), None)
    strategies = {each.strategy: each.divergence for each in point.strategies} if point else {}
    return Headline(
        name=name,
        requests=summary.requests if summary else 0,
        events=point.events if point else 0,
        collision_rate=point.collision_rate if point else rate(0, 0, "requests at this point"),
        p99_ms=point.latency_ms.p99 if point else None,
        divergence=strategies.get(focus.strategy or "") or rate(0, 0, "picks by this strategy"),
    )


def of_groups(groups: Groups, focus: Focus) -> list[Headline]:
    at = (focus.experiment, focus.point)
    return [of_run(one.group, one) for one in groups.groups if (one.experiment, one.point) == at]
