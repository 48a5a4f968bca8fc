"""Each experiment's collision rate, latency and divergence."""

from collections import defaultdict

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.histograms import quantiles
from analytics.figures.measures import Latency, Row, at_points, latency_of, rate_of
from analytics.metrics.catalog import COLLISION_RATE, DIVERGENCE
from analytics.stats.rates import Rate
from formats.result import Result

_POINT = ["experiment", "point"]


class Strategy(Result):
    strategy: str
    events: int
    divergence: Rate = Field(description="Picks that differ from first-match's")


class Point(Result):
    kind: str
    events: int
    collision_rate: Rate = Field(description="Requests with a collision of this kind")
    latency_ms: Latency = Field(description="Of the events")
    strategies: list[Strategy]


class Experiment(Result):
    id: str
    events: int = Field(description="Collision events, each counted once whatever its copies")
    requests: int
    testers: int
    points: list[Point]


class Summary(Result):
    experiments: list[Experiment]


def summarize(facts: Facts, since: int | None = None, until: int | None = None) -> Summary:
    """The experiments that have data."""
    facts = facts.between(since, until)
    counts = facts.daily(tallies.counts)
    testers = tallies.count_testers(facts.daily(tallies.activity))
    latencies = quantiles(facts.daily(tallies.event_times), _POINT)
    points = (
        at_points(facts, counts, ["experiment"]).drop_nulls("point").join(latencies, _POINT, "left")
    )
    strategies = (
        counts.drop_nulls("strategy")
        .group_by(*_POINT, "strategy")
        .agg(pl.sum("events", *DIVERGENCE.sums()), pl.max("producer"))
    )
    strategies_at: defaultdict[tuple[str, str], list[Strategy]] = defaultdict(list)
    for row in strategies.sort("strategy").iter_rows(named=True):
        divergence = rate_of(facts, DIVERGENCE, row)
        strategies_at[row["experiment"], row["point"]].append(
            Strategy(**row | {"divergence": divergence})
        )
    points_of: defaultdict[str, list[Point]] = defaultdict(list)
    read = (*_POINT, "producer", "requests", *COLLISION_RATE.sums(), "count", "p50", "p99")
    for row in points.select(read).sort("point").iter_rows(named=True):
        own = strategies_at.pop((row["experiment"], row["point"]), [])
        points_of[row["experiment"]].append(_point(facts, row, own))
    totals = counts.group_by("experiment").agg(pl.sum("events", "requests")).sort("experiment")
    return Summary(
        experiments=[
            Experiment(
                id=id_,
                events=events,
                requests=requests,
                testers=testers[id_],
                points=points_of[id_],
            )
            for id_, events, requests in totals.iter_rows()
            if events or requests
        ]
    )


def summarize_one(
    facts: Facts, experiment: str, since: int | None = None, until: int | None = None
) -> Experiment:
    """All zeros for one that is known but has no data in the window."""
    experiment = facts.known(experiment)
    if found := summarize(facts.of(experiment), since, until).experiments:
        return found[0]
    planned = facts.plan.find(experiment)
    points = [_point(facts, {"point": planned.point}, [])] if planned else []
    return Experiment(id=experiment, events=0, requests=0, testers=0, points=points)


def _point(facts: Facts, row: Row, strategies: list[Strategy]) -> Point:
    return Point(
        kind=row["point"],
        events=sum(strategy.events for strategy in strategies),
        collision_rate=rate_of(facts, COLLISION_RATE, row),
        latency_ms=latency_of(row),
        strategies=strategies,
    )
