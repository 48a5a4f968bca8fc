"""What became of colliding requests: their delay, misroutes, clarify rounds and overhead."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.summary import known_experiment
from analytics.metrics.expressions import misrouted, quantile
from analytics.stats.rates import Rate, rate
from formats.result import Result

NEEDS_TIMINGS = "colliding requests whose events have elapsedMs"
NEEDS_FEEDBACK = "colliding requests from TypeAgent's database log, the only channel with feedback"
NEEDS_ROUNDS = "requests in which the user was asked to clarify"
NEEDS_DURATIONS = "colliding requests with both request:received and request:completed"


class RequestLatency(Result):
    count: int = Field(description="Colliding requests that have elapsedMs")
    p50: float | None
    p99: float | None


class Clarify(Result):
    requests: int = Field(description="Those in which the user was asked at least once")
    resolved: Rate = Field(description="Resolved within two rounds")
    loops: int = Field(description="Requests asked about the same candidates twice")


class Overhead(Result):
    requests: int = Field(description="Colliding requests that were seen to begin and to end")
    value: float | None = Field(description="Collision time as a share of their whole time")


class Outcome(Result):
    request_latency_ms: RequestLatency = Field(description="elapsedMs summed for each request")
    misroutes: Rate
    clarify: Clarify
    overhead: Overhead


class PointOutcome(Outcome):
    experiment: str
    kind: str


class Outcomes(Result):
    outcomes: list[PointOutcome]


def outcome_tallies() -> dict[str, pl.Expr]:
    """Aggregations of `Facts.colliding`, from which `outcome_of` makes the figures."""
    elapsed, duration, rounds = pl.col("elapsed_ms"), pl.col("duration_ms"), pl.col("rounds")
    has_both = elapsed.is_not_null() & duration.is_not_null()
    return {
        "timed": elapsed.count(),
        "p50": quantile(elapsed, 0.5),
        "p99": quantile(elapsed, 0.99),
        "in_database": pl.col("in_database").sum(),
        "misrouted": misrouted().sum(),
        "asked": (rounds > 0).sum(),
        "resolved": (rounds.is_between(1, 2) & pl.col("resolved")).sum(),
        "loops": pl.col("loops").sum(),
        "completed": has_both.sum(),
        "collision_ms": pl.when(has_both).then(elapsed).sum(),
        "request_ms": pl.when(has_both).then(duration).sum(),
    }


def outcome_of(tallies: Mapping[str, Any]) -> Outcome:
    def count(name: str) -> int:
        return tallies.get(name) or 0

    overhead = None
    if count("request_ms"):
        overhead = round(tallies["collision_ms"] / tallies["request_ms"], 9)
    return Outcome(
        request_latency_ms=RequestLatency(
            count=count("timed"), p50=tallies.get("p50"), p99=tallies.get("p99")
        ),
        misroutes=rate(count("misrouted"), count("in_database"), NEEDS_FEEDBACK),
        clarify=Clarify(
            requests=count("asked"),
            resolved=rate(count("resolved"), count("asked"), NEEDS_ROUNDS),
            loops=count("loops"),
        ),
        overhead=Overhead(requests=count("completed"), value=overhead),
    )


def list_outcomes(
    facts: Facts, experiment: str | None = None, since: int | None = None, until: int | None = None
) -> Outcomes:
    """For each experiment and point, whether or not the plan has them."""
    facts = facts.of(experiment and known_experiment(facts, experiment)).between(since, until)
    rows = facts.colliding.group_by("experiment", "kind").agg(**outcome_tallies())
    return Outcomes(
        outcomes=[
            PointOutcome(experiment=row["experiment"], kind=row["kind"], **dict(outcome_of(row)))
            for row in rows.sort("experiment", "kind").collect().iter_rows(named=True)
        ]
    )
