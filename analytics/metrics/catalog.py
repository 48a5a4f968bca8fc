"""Every metric that a plan can name, each declared once. docs/reference.md lists them."""

import copyreg
from typing import TypeVar

import polars as pl

from analytics.metrics.model import (
    CountMetric,
    ManualMetric,
    MeasuredMetric,
    Metric,
    QuantileMetric,
    RateMetric,
    RatioMetric,
    Scope,
)
from analytics.metrics.wording import Unit
from analytics.routes import WRONG_ACTION, misrouted
from formats.routing import FIRST_MATCH, NOTHING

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


# A tie-break touches only the requests that collide, and its harm would drown in the rest.
_EVERY_SCOPE: tuple[Scope, ...] = ("all", "point", "colliding")

_asked, _delay = pl.col("rounds") > 0, pl.col("delay_ms")
_has_both_picks = pl.col("diverged").is_not_null()
_NEEDS_ROUNDS = "requests in which the user was asked to clarify"

COLLISION_RATE = _declare(
    RateMetric(
        name="collision-rate",
        title="collision rate",
        meaning="requests that several actions matched",
        counts=pl.col("received") & pl.col("watched"),
        hit=pl.col("collided"),
        needs="routes at this point",
    )
)

DIVERGENCE = _declare(
    RateMetric(
        name="divergence",
        title="divergence",
        meaning="collisions with another pick than first-match's",
        noun="event",
        of_events=True,
        counts=_has_both_picks & pl.col("of_own_strategy"),
        hit=pl.col("diverged"),
        vote="all",
        needs="colliding routes of the plan's strategy",
    )
)

MISROUTE_RATE = _declare(
    RateMetric(
        name="misroute-rate",
        title="misroutes",
        meaning="requests rated as the wrong action",
        scopes=_EVERY_SCOPE,
        counts=pl.col("ratable") & ~pl.col("shadow"),
        hit=misrouted(),
        bad_outcome=pl.col("rating") == WRONG_ACTION,
        vote="any",
        min_rated=10,
        under_reported=True,
        needs="outcomes with a `rating`",
    )
)

FAILURE_RATE = _declare(
    RateMetric(
        name="failure-rate",
        title="failures",
        meaning="requests that ended in an error",
        scopes=_EVERY_SCOPE,
        counts=pl.col("failed").is_not_null(),
        hit=pl.col("failed"),
        bad_outcome=~pl.col("success") & ~pl.col("cancelled"),
        vote="any",
        expected=~pl.col("shadow"),
        needs="outcomes with `success`",
    )
)

# A router that does nothing never fails. It is only watched, so no plan can name it.
NO_ACTION = _declare(
    RateMetric(
        name="no-action",
        title="requests without an action",
        meaning="the router picked nothing",
        counts=pl.col("chosen").is_not_null(),
        hit=pl.col("chosen") == NOTHING,
        vote="all",
        needs="routes with `chosen`",
    )
)

RESOLVED_RATE = _declare(
    RateMetric(
        name="resolved-rate",
        title="resolution within two rounds",
        meaning="clarify requests that ended in an action",
        noun="clarify request",
        scopes=("colliding",),
        counts=_asked,
        hit=pl.col("resolved") & (pl.col("rounds") <= 2),
        vote="all",
        needs=_NEEDS_ROUNDS,
    )
)

P99 = _declare(
    QuantileMetric(
        name="p99-ms",
        title="p99",
        meaning="99% of requests are routed faster",
        scopes=_EVERY_SCOPE,
        counts=_delay.is_not_null(),
        value=_delay,
        percent=99,
        least_excess=50,
        expected=pl.col("collided") | pl.col("switched_off").is_null(),
        margin=1,
        needs="routes with `elapsedMs`",
    )
)

OVERHEAD = _declare(
    RatioMetric(
        name="overhead",
        title="overhead",
        meaning="share of a request's time spent on collisions",
        unit="share",
        scopes=("colliding",),
        counts=pl.col("collided") & _delay.is_not_null() & pl.col("duration_ms").is_not_null(),
        part=_delay,
        whole=pl.col("duration_ms"),
        needs="colliding routes with `elapsedMs`, and their outcomes",
    )
)


def _mean(name: str, title: str, unit: Unit, column: str, field: str) -> RatioMetric:
    return RatioMetric(
        name=name,
        title=title,
        meaning="the mean for a request",
        unit=unit,
        counts=pl.col(column).is_not_null(),
        part=pl.col(column),
        whole=pl.lit(1),
        expected=pl.lit(True),
        margin=0.2,
        needs=f"routes with `{field}`",
    )


COST = _declare(_mean("cost", "cost of a request", "usd", "cost_usd", "costUsd"))
TOKENS = _declare(_mean("tokens", "tokens for a request", "tokens", "tokens", "tokens"))

CLARIFY_LOOPS = _declare(
    CountMetric(
        name="clarify-loops",
        title="clarify loops",
        meaning="the user was asked the same thing again",
        noun="clarify request",
        scopes=("colliding",),
        counts=_asked,
        hit=pl.col("loops"),
        verb="looped, asking the same question again",
        needs=_NEEDS_ROUNDS,
    )
)

FIRST_MATCH_DIVERGED = _declare(
    CountMetric(
        name="first-match-diverged",
        title="diverging first-match events",
        meaning="first-match picked some other action",
        noun="first-match event",
        per_request=False,
        of_events=True,
        counts=_has_both_picks & (pl.col("strategy") == FIRST_MATCH),
        hit=pl.col("diverged"),
        verb="picked something other than the first match",
        needs="colliding first-match routes",
    )
)

# Labels decide it, and not events alone: analytics.compare has its definition.
GAIN = _declare(
    Metric(name="gain", title="gain", meaning="change in accuracy, by the labels", unit="share")
)

SIGN_OFF = _declare(
    ManualMetric(
        name="sign-off", title="sign-off", per_request=False, role="success", verb="signed off"
    )
)

VETO = _declare(
    ManualMetric(name="veto", title="veto", per_request=False, role="abort", verb="vetoed")
)

MEASURED = tuple(metric for metric in METRICS.values() if isinstance(metric, MeasuredMetric))
RATES = tuple(one for one in MEASURED if isinstance(one, RateMetric) and one is not NO_ACTION)
PLANNABLE = tuple(name for name in METRICS if name != NO_ACTION.name)

# It is shown, but no plan can name it.
P50 = Metric(name="p50-ms", title="p50", meaning="the median routing time", unit="ms")
AMOUNTS = (P50, P99, OVERHEAD, COST, TOKENS)


def rated() -> pl.Expr:
    return MISROUTE_RATE.counts & pl.col("rating").is_not_null()
