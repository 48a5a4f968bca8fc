"""What became of colliding requests: their delay, misroutes, clarify rounds and overhead."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.summary import known_experiment
from analytics.metrics.catalog import MISROUTE_RATE, RESOLVED_RATE, rated, resolved_within_two
from analytics.metrics.expressions import misrouted, quantile
from analytics.metrics.loops import with_retry_loops
from analytics.stats.rates import Rate, rate
from formats.result import Result


class RequestLatency(Result):
    count: int = Field(description="Colliding requests that have elapsedMs")
    p50: float | None
    p99: float | None


class Clarify(Result):
    requests: int = Field(description="Those in which the user was asked at least once")
    resolved: Rate = Field(description="Resolved within two rounds")
    loops: int = Field(description="Asked the same twice in a request, or in three running")


class Overhead(Result):
    requests: int = Field(description="Colliding requests that were seen to begin and to end")
    value: float | None = Field(description="Collision time as a share of their whole time")


class RequestFigures(Result):
    request_latency_ms: RequestLatency = Field(description="elapsedMs summed for each request")
    misroutes: Rate
    rated: int | None = Field(None, description="Of the requests that `misroutes` is of")
    clarify: Clarify
    overhead: Overhead


class PointOutcome(RequestFigures):
    experiment: str
    kind: str


class Outcomes(Result):
    outcomes: list[PointOutcome]


def request_tallies() -> dict[str, pl.Expr]:
    """Aggregations of `Facts.colliding`, from which `request_figures` makes the figures."""
    elapsed, duration, rounds = pl.col("elapsed_ms"), pl.col("duration_ms"), pl.col("rounds")
    has_both = elapsed.is_not_null() & duration.is_not_null()
    return {
        "timed": elapsed.count(),
        "p50": quantile(elapsed, 0.5),
        "p99": quantile(elapsed, 0.99),
        "in_database": pl.col("in_database").sum(),
        "misrouted": misrouted().sum(),
        "rated": rated().sum(),
        "asked": (rounds > 0).sum(),
        "resolved": resolved_within_two().sum(),
        "loops": pl.col("loops").sum(),
        "completed": has_both.sum(),
        "collision_ms": pl.when(has_both).then(elapsed).sum(),
        "request_ms": pl.when(has_both).then(duration).sum(),
    }


def request_figures(tallies: Mapping[str, Any], producer: str) -> RequestFigures:
    def count(name: str) -> int:
        return tallies.get(name) or 0

    overhead = None
    if count("request_ms"):
        overhead = round(tallies["collision_ms"] / tallies["request_ms"], 9)
    return RequestFigures(
        request_latency_ms=RequestLatency(
            count=count("timed"), p50=tallies.get("p50"), p99=tallies.get("p99")
        ),
        misroutes=rate(
            count("misrouted"), count("in_database"), MISROUTE_RATE.needs_from(producer)
        ),
        rated=count("rated"),
        clarify=Clarify(
            requests=count("asked"),
            resolved=rate(count("resolved"), count("asked"), RESOLVED_RATE.needs),
            loops=count("loops"),
        ),
        overhead=Overhead(requests=count("completed"), value=overhead),
    )


def list_outcomes(
    facts: Facts, experiment: str | None = None, since: int | None = None, until: int | None = None
) -> Outcomes:
    """For each experiment and point, whether or not the plan has them."""
    facts = facts.of(experiment and known_experiment(facts, experiment)).between(since, until)
    colliding = with_retry_loops(facts.colliding, facts.requests)
    rows = colliding.group_by("experiment", "kind").agg(pl.max("producer"), **request_tallies())
    return Outcomes(
        outcomes=[
            PointOutcome(
                experiment=row["experiment"],
                kind=row["kind"],
                **dict(request_figures(row, row["producer"])),
            )
            for row in rows.sort("experiment", "kind").collect().iter_rows(named=True)
        ]
    )
