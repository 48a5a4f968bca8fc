"""How the time that routing took is distributed."""

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.filters import EventFilter, matching_events
from analytics.figures.measures import Latency
from analytics.metrics.model import Scope
from formats.result import Result

# 1, 2, 5, 10, 20 and so on, from 10 microseconds to 50 seconds: even steps on a log scale.
_EDGES = [float(f"{step}e{power}") for power in range(-2, 5) for step in (1, 2, 5)]


class Bucket(Result):
    from_ms: float = Field(description="Inclusive")
    to_ms: float | None = Field(description="Exclusive. Null for the slowest bucket there can be")
    events: int


class LatencyDistribution(Result):
    latency_ms: Latency
    buckets: list[Bucket] = Field(description="From the fastest event's to the slowest event's")


def latency_distribution(
    facts: Facts,
    experiment: str | None = None,
    kind: str | None = None,
    since: int | None = None,
    until: int | None = None,
    scope: Scope | None = None,
) -> LatencyDistribution:
    id_ = experiment and facts.known(experiment)
    wanted = EventFilter(experiment=id_, kind=kind, since=since, until=until, scope=scope)
    events = matching_events(facts, wanted)
    elapsed = pl.col("elapsed_ms")
    timed = events.select(elapsed).drop_nulls().collect()
    p50, p99 = (elapsed.quantile(q, "equiprobable") for q in (0.5, 0.99))  # the nearest rank
    latency = timed.select(count=pl.len(), p50=p50, p99=p99)
    places = pl.Series(_EDGES).search_sorted(timed["elapsed_ms"], side="right")
    counts = dict(places.value_counts().iter_rows())
    bounds = list(zip([0, *_EDGES], [*_EDGES, None], strict=True))
    return LatencyDistribution(
        latency_ms=Latency(**latency.row(0, named=True)),
        buckets=[
            Bucket(from_ms=bounds[place][0], to_ms=bounds[place][1], events=counts.get(place, 0))
            for place in range(min(counts, default=0), max(counts, default=-1) + 1)
        ],
    )
