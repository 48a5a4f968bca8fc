"""Whether a sample meets one criterion, and whether it clears a guardrail."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from analytics.metrics.model import (
    CountMetric,
    MeasuredMetric,
    QuantileMetric,
    RateMetric,
    Scope,
)
from analytics.plan.model import BASELINE, MARGIN, Comparison, Criterion, Role
from analytics.stats.differences import Estimate, Tally, pooled
from analytics.stats.sequences import bernoulli_sequence
from analytics.verdicts.results import State
from analytics.verdicts.samples import Sample

QUANTILE_SAMPLE = 100  # on which a quantile under its limit clears a guardrail

_CLEARS: dict[Comparison, Callable[[float, float], bool]] = {
    "over": operator.gt,
    "under": operator.lt,
    "at-least": operator.ge,
    "at-most": operator.le,
}


class Window(NamedTuple):
    """Consecutive days of a run, with their sample."""

    first: date
    last: date
    tally: Tally
    estimate: Estimate | None  # against the whole baseline


@dataclass(frozen=True)
class Measurement:
    """A criterion, as the requests of one scope have it."""

    criterion: Criterion
    role: Role
    metric: MeasuredMetric
    scope: Scope
    sample: Sample
    baseline: Sample | None  # only where the limit is the baseline's
    estimate: Estimate | None = None  # of a rate's difference from that
    # The days on which a guardrail is most clearly tripped, whatever the whole run shows.
    harm: Window | None = None
    left_out: Tally = (0, 0)  # from testers without a baseline, which a paired difference skips
    unmatched: int = 0  # outcomes that would be hits, if they are this experiment's
    usual: Sample | None = None  # the baseline's, whatever the limit, by which silence is judged
    lost: int = 0  # overdue outcomes beyond the baseline's share, which may all be hits
    is_narrowed: bool = False  # a wider scope has another sample

    @property
    def noun(self) -> str:
        return self.metric.sample(self.scope)

    @cached_property
    def value(self) -> float | None:
        return value_of(self.metric, self.sample)

    @cached_property
    def limit(self) -> float | None:
        return limit_of(self.criterion, self.metric, self.baseline)

    @cached_property
    def state(self) -> State:
        criterion = self.criterion
        if self.value is None or (criterion.comparison and self.limit is None):
            return "no-data"
        proof = self.proves(self.sample.tally, self.estimate)
        if proof is False and self.role == "success":
            return "refuted"
        if criterion.basis == "proven":
            if proof or self.harm:
                return "met"
            return "undecided" if proof is None else "not-met"
        if self.sample.size < (criterion.min_sample or 1):
            return "undecided"
        return "met" if self.meets(self.value, self.limit) else "not-met"

    @cached_property
    def clear(self) -> bool:
        """Of a guardrail: whether the harm that it guards against has been ruled out."""
        return self.looks_clear and not self.is_silent and self.at_worst.looks_clear

    @cached_property
    def looks_clear(self) -> bool:
        """By its sample alone."""
        if not isinstance(self.metric, RateMetric) and isinstance(self.metric, CountMetric):
            return self.value is None or not self.meets(self.value, self.limit)
        if self.state in ("met", "no-data") or self.criterion.basis == "observed":
            return self.state == "not-met"
        return self.rules_out_harm(self.sample.tally, self.estimate) and not self.harm_left_out

    @cached_property
    def is_silent(self) -> bool:
        """Whether it is proven to miss more requests than the baseline, and enough to hide harm."""
        if self.lost and self.criterion.rises:
            worst = replace(self, unmatched=self.lost).at_worst
            if not worst.rules_out_harm(worst.sample.tally, worst.estimate):
                return True
        own, other = self.sample, self.usual
        if self.metric.expected is None or not (other and other.expected and own.expected):
            return False
        margin = self.criterion.margin if isinstance(self.metric, RateMetric) else MARGIN
        _, high = pooled((own.rows, own.expected), (other.rows, other.expected)).ends
        return high < -margin

    @cached_property
    def at_worst(self) -> "Measurement":
        """Were all the unmatched outcomes this experiment's."""
        if not self.unmatched or not self.criterion.rises:
            return self
        own, more = self.sample, self.unmatched
        # A failure ends a request that had no known end. A rating adds no request.
        size = (
            own.size + more if self.metric.expected is not None else max(own.size, own.hits + more)
        )
        worst = replace(own, hits=own.hits + more, size=size, rated=own.rated + more)
        estimate = self.estimate and self.estimate.with_own(worst.tally)
        if estimate is None and self.baseline and self.baseline.size:
            estimate = pooled(worst.tally, self.baseline.tally)
        return replace(self, sample=worst, estimate=estimate, unmatched=0)

    @property
    def may_hide_harm(self) -> bool:
        """Whether the unmatched outcomes would trip it."""
        worst = self.at_worst
        can_tell = worst is not self and (worst.estimate is not None or self.baseline is None)
        return can_tell and bool(worst.proves(worst.sample.tally, worst.estimate))

    @property
    def harm_left_out(self) -> bool:
        """Those testers fare worse than the baseline. That may be their habit, or the harm."""
        if not self.baseline or not self.left_out[1]:
            return False
        return bool(self.proves(self.left_out, pooled(self.left_out, self.baseline.tally)))

    @property
    def margin(self) -> float:
        """The most harm, against the baseline, that a clear guardrail may leave possible."""
        if self._guards_under_reported and self.estimate:
            return min(self.criterion.margin, self.estimate.reference)
        return self.criterion.margin

    @property
    def yields_to_gain(self) -> bool:
        """Whether a proven gain clears this guardrail: labels measure what ratings only hint at."""
        return self._guards_under_reported and self.state != "met" and not self.may_hide_harm

    @property
    def _guards_under_reported(self) -> bool:
        guards = self.role == "abort" and self.criterion.rises and self.baseline is not None
        return guards and isinstance(self.metric, RateMetric) and self.metric.under_reported

    def meets(self, value: float, limit: float | None) -> bool:
        comparison = self.criterion.comparison
        return comparison is None or (limit is not None and _CLEARS[comparison](value, limit))

    def proves(self, tally: Tally, estimate: Estimate | None) -> bool | None:
        """True or False where the whole interval lies on one side of the limit."""
        if self.criterion.comparison is None or not self.has_interval:
            return None
        (low, high), limit = self._interval(tally, estimate)
        side = self.meets(low, limit)
        return side if side == self.meets(high, limit) else None

    def rules_out_harm(self, tally: Tally, estimate: Estimate | None) -> bool:
        if estimate:
            low, high = estimate.ends
            return (high if self.criterion.rises else -low) <= self.margin
        observed = self.is_within_limit and tally[1] >= QUANTILE_SAMPLE
        return observed or self.proves(tally, None) is False

    @property
    def is_within_limit(self) -> bool:
        """Of a quantile, whose guardrail would otherwise take many hundreds of rows to clear."""
        value, limit = self.value, self.limit
        if not isinstance(self.metric, QuantileMetric) or value is None or value == limit:
            return False
        return not self.meets(value, limit)

    @property
    def has_interval(self) -> bool:
        return isinstance(self.metric, RateMetric | QuantileMetric)

    def gravity(self, tally: Tally, estimate: Estimate | None) -> float:
        """How far the near end of the interval lies on the side that meets the criterion."""
        (low, high), _ = self._interval(tally, estimate)
        return low if self.criterion.rises else -high

    def _interval(
        self, tally: Tally, estimate: Estimate | None
    ) -> tuple[tuple[float, float], float]:
        """With the limit that it has to clear."""
        if estimate:
            return estimate.ends, 0
        limit = self.metric.tail if isinstance(self.metric, QuantileMetric) else self.limit
        return bernoulli_sequence(*tally), limit or 0


def value_of(metric: MeasuredMetric, sample: Sample) -> float | None:
    """Not rounded, since it is compared with a limit. None where it is unknown."""
    hits, of = sample.tally
    if isinstance(metric, RateMetric):
        return hits / of if of and sample.rated >= metric.min_rated else None
    return hits if of and isinstance(metric, CountMetric) else sample.statistic


def limit_of(criterion: Criterion, metric: MeasuredMetric, baseline: Sample | None) -> float | None:
    if criterion.limit != BASELINE:
        return criterion.limit
    theirs = value_of(metric, baseline) if baseline else None
    if theirs is None or isinstance(metric, RateMetric):
        return theirs
    limit = round(theirs * (1 + criterion.margin), 12)
    if isinstance(metric, QuantileMetric) and criterion.margin:
        return max(limit, theirs + metric.least_excess)
    return limit
