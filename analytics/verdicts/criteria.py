"""Whether the evidence meets one criterion."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from analytics.plan.model import BASELINE, RATES, Comparison, Criterion, Metric
from analytics.stats.rates import Rate, rate
from analytics.stats.sequences import bernoulli_sequence
from analytics.verdicts.evidence import Evidence, Figures
from analytics.verdicts.outcomes import NEEDS_DURATIONS, NEEDS_ROUNDS, NEEDS_TIMINGS
from analytics.verdicts.results import Role, State

P99_TAIL = 0.01

_CLEARS: dict[Comparison, Callable[[float, float], bool]] = {
    "over": operator.gt,
    "under": operator.lt,
    "at-least": operator.ge,
    "at-most": operator.le,
}


@dataclass(frozen=True)
class Reading:
    """A criterion's metric, as the evidence has it."""

    value: float | None  # not rounded, since it is compared with a limit
    sample: int
    needs: str | None  # what would supply a sample
    proof: Rate | None = None  # the share whose interval can prove the criterion
    baseline: Rate | None = None  # where the limit is the baseline's


def rate_of(metric: Metric, figures: Figures) -> Rate:
    return {
        Metric.COLLISION_RATE: figures.collision_rate,
        Metric.DIVERGENCE: figures.divergence,
        Metric.MISROUTE_RATE: figures.misroutes,
        Metric.RESOLVED_RATE: figures.clarify.resolved,
    }[metric]


def read(criterion: Criterion, evidence: Evidence, baseline: Evidence | None) -> Reading:
    metric, figures = criterion.metric, evidence.figures
    if metric in RATES:
        own = rate_of(metric, figures)
        other = (
            rate_of(metric, baseline.figures) if baseline and criterion.limit == BASELINE else None
        )
        return Reading(own.hits / own.of if own.of else None, own.of, own.needs, own, other)
    if metric is Metric.P99:
        latency = figures.request_latency_ms
        slow = rate(evidence.slow.get(criterion.id, 0), latency.count, NEEDS_TIMINGS)
        proof = slow if criterion.comparison else None
        return Reading(latency.p99, latency.count, NEEDS_TIMINGS, proof)
    if metric is Metric.OVERHEAD:
        return Reading(figures.overhead.value, figures.overhead.requests, NEEDS_DURATIONS)
    if metric is Metric.CLARIFY_LOOPS:
        asked = figures.clarify.requests
        return Reading(figures.clarify.loops if asked else None, asked, NEEDS_ROUNDS)
    picks = figures.first_match_divergence
    return Reading(picks.hits if picks.of else None, picks.of, picks.needs)


def limit_of(criterion: Criterion, reading: Reading) -> float | None:
    """A proof must clear the baseline's whole interval, and an observation only its value."""
    if criterion.limit != BASELINE:
        return criterion.limit
    other = reading.baseline
    if other is None or other.of == 0:
        return None
    if criterion.basis == "observed":
        return other.hits / other.of
    return other.high if criterion.comparison in ("over", "at-least") else other.low


def clears(criterion: Criterion, value: float, limit: float | None) -> bool:
    comparison = criterion.comparison
    return comparison is None or (limit is not None and _CLEARS[comparison](value, limit))


def proven(criterion: Criterion, reading: Reading, growth: float = 1) -> bool | None:
    """True or False where the whole interval lies on one side of the limit.

    `growth` asks what the answer would be with that many times the sample, at the same share.
    """
    proof, other = reading.proof, reading.baseline
    if proof is None or criterion.limit is None:
        return None
    limits: tuple[float, ...]
    if criterion.limit == BASELINE:
        limits = bernoulli_sequence(other.hits, other.of) if other and other.of else (0.0, 1.0)
    else:
        limits = (P99_TAIL if criterion.metric is Metric.P99 else criterion.limit,)
    ends = bernoulli_sequence(proof.hits * growth, proof.of * growth)
    sides = {clears(criterion, end, limit) for end in ends for limit in limits}
    return sides.pop() if len(sides) == 1 else None


def state_of(criterion: Criterion, role: Role, reading: Reading) -> State:
    limit = limit_of(criterion, reading)
    if reading.value is None or (criterion.comparison and limit is None):
        return "no-data"
    proof = proven(criterion, reading)
    if proof is False and role == "success":
        return "refuted"
    if criterion.basis == "proven":
        return "undecided" if proof is None else "met" if proof else "not-met"
    if reading.sample < (criterion.min_sample or 1):
        return "undecided"
    return "met" if clears(criterion, reading.value, limit) else "not-met"
