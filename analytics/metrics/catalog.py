"""Every metric that a plan can name, each declared once. docs/plan.md lists them."""

import copyreg
from typing import TypeVar

import polars as pl

from analytics.metrics.expressions import misrouted
from analytics.metrics.model import (
    CountMetric,
    ManualMetric,
    Metric,
    QuantileMetric,
    RateMetric,
    RatioMetric,
)
from analytics.metrics.scope import Scope

_M = TypeVar("_M", bound=Metric)

METRICS: dict[str, Metric] = {}


def _declare(metric: _M) -> _M:
    METRICS[metric.name] = metric
    # A plan is pickled for the workers, where each metric must be the one declared there.
    kind: type[Metric] = type(metric)
    copyreg.pickle(kind, lambda each: (_declared, (each.name,)))
    return metric


def _declared(name: str) -> Metric:
    return METRICS[name]


def rated() -> pl.Expr:
    return pl.col("in_database") & pl.col("rating").is_not_null()


def resolved_within_two() -> pl.Expr:
    return pl.col("rounds").is_between(1, 2) & pl.col("resolved")


def _requests(scope: Scope) -> pl.LazyFrame:
    collided = scope.colliding.filter("received").select("request_key", "phrase", hit=True)
    requests = scope.requests.select("experiment", "tester", "day", "time", "request_key")
    joined = requests.join(collided, on="request_key", how="left")
    return joined.with_columns(pl.col("hit").fill_null(False))


def _picks(scope: Scope, strategy: pl.Expr) -> pl.LazyFrame:
    diverged = pl.col("diverged")
    picks = scope.collisions.filter(pl.col("strategy") == strategy, diverged.is_not_null())
    # An event outside any request stands for one.
    request = pl.when(pl.col("request_id").is_null()).then("event_id").otherwise("request_key")
    return picks.with_columns(hit=diverged, request_key=request)


_ASKED = pl.col("rounds") > 0
_NEEDS_ROUNDS = "requests in which the user was asked to clarify"
_NEEDS_PICKS = (
    "events with both chosen and firstMatchCandidate, which OTel copies and abstentions lack"
)

COLLISION_RATE = _declare(
    RateMetric(
        name="collision-rate",
        title="collision rate",
        sample="request",
        rows=_requests,
        needs="route records at this point",
        typeagent_needs=(
            "request events, which collision-events.jsonl lacks, made while `telemetry emit` and "
            "this point's `detect` were on"
        ),
    )
)

DIVERGENCE = _declare(
    RateMetric(
        name="divergence",
        title="divergence",
        sample="event",
        rows=lambda scope: _picks(scope, pl.col("own_strategy")),
        vote="all",
        needs="colliding routes of the plan's strategy that have `chosen`",
        typeagent_needs=f"the plan's strategy's {_NEEDS_PICKS}",
        events={"strategy": "{strategy}", "diverged": "true"},
    )
)

MISROUTE_RATE = _declare(
    RateMetric(
        name="misroute-rate",
        title="misroutes",
        sample="colliding request",
        rows=lambda scope: scope.colliding.filter("in_database").with_columns(
            hit=misrouted().fill_null(False), rated=rated()
        ),
        vote="any",
        min_rated=10,
        under_reported=True,
        needs="colliding routes, and outcomes with a `rating`",
        typeagent_needs=(
            "ratings, which only TypeAgent's database log carries (`@config log db on`)"
        ),
        events={"misrouted": "true"},
        examples="misroutes",
    )
)

FAILURE_RATE = _declare(
    RateMetric(
        name="failure-rate",
        title="failures",
        sample="colliding request",
        rows=lambda scope: scope.colliding.drop_nulls("failed").with_columns(hit="failed"),
        vote="any",
        needs="colliding routes, and outcomes with `success`",
        typeagent_needs="colliding requests with their ends, which collision-events.jsonl lacks",
        examples="failures",
    )
)

RESOLVED_RATE = _declare(
    RateMetric(
        name="resolved-rate",
        title="resolution within two rounds",
        sample="clarify request",
        rows=lambda scope: scope.colliding.filter(_ASKED).with_columns(hit=resolved_within_two()),
        vote="all",
        needs=_NEEDS_ROUNDS,
    )
)

P99 = _declare(
    QuantileMetric(
        name="p99-ms",
        title="p99",
        sample="colliding request",
        quantile=0.99,
        rows=lambda scope: scope.colliding.drop_nulls("elapsed_ms").with_columns(
            value="elapsed_ms"
        ),
        needs="colliding requests with `elapsedMs`",
    )
)

OVERHEAD = _declare(
    RatioMetric(
        name="overhead",
        title="overhead",
        sample="colliding request",
        rows=lambda scope: scope.colliding.drop_nulls(["elapsed_ms", "duration_ms"]).with_columns(
            part="elapsed_ms", whole="duration_ms"
        ),
        needs="colliding routes with `elapsedMs`, and their outcomes",
        typeagent_needs="colliding requests with both request:received and request:completed",
    )
)

CLARIFY_LOOPS = _declare(
    CountMetric(
        name="clarify-loops",
        title="clarify loops",
        sample="clarify request",
        rows=lambda scope: scope.with_loops().filter(_ASKED).with_columns(hit="loops"),
        verb="looped, asking the same question again",
        needs=_NEEDS_ROUNDS,
        examples="loops",
    )
)

FIRST_MATCH_DIVERGED = _declare(
    CountMetric(
        name="first-match-diverged",
        title="diverging first-match events",
        sample="first-match event",
        per_request=False,
        rows=lambda scope: _picks(scope, pl.lit("first-match")),
        verb="picked something other than the first match",
        needs="first-match routes that have `chosen`",
        typeagent_needs=f"first-match {_NEEDS_PICKS}",
        events={"strategy": "first-match", "diverged": "true"},
    )
)

# Labels decide it, and not events alone: analytics.review has its definition.
GAIN = _declare(Metric(name="gain", title="gain"))

SIGN_OFF = _declare(
    ManualMetric(
        name="sign-off", title="sign-off", per_request=False, role="success", verb="signed off"
    )
)

VETO = _declare(
    ManualMetric(name="veto", title="veto", per_request=False, role="abort", verb="vetoed")
)

RATES = tuple(each for each in METRICS.values() if isinstance(each, RateMetric))
