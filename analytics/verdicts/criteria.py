"""Whether the evidence meets one criterion, and whether it clears a guardrail."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from analytics.metrics.model import CountMetric, MeasuredMetric, QuantileMetric, RateMetric
from analytics.plan.model import BASELINE, Comparison, Criterion, Role
from analytics.stats.differences import MANY_TESTERS, Estimate, Tally, difference, pooled, total
from analytics.stats.sequences import bernoulli_sequence
from analytics.verdicts.results import State
from analytics.verdicts.samples import Sample

WINDOW_DAYS, WINDOW_SAMPLE = (1, 3, 7), 30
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
    """A criterion, as the events have it."""

    criterion: Criterion
    role: Role
    metric: MeasuredMetric
    sample: Sample
    baseline: Sample | None  # only where the limit is the baseline's

    @cached_property
    def value(self) -> float | None:
        return value_of(self.metric, self.sample)

    @cached_property
    def limit(self) -> float | None:
        if self.criterion.limit != BASELINE:
            return self.criterion.limit
        return value_of(self.metric, self.baseline) if self.baseline else None

    @cached_property
    def estimate(self) -> Estimate | None:
        if self.baseline is None or self.value is None or self.limit is None:
            return None
        return difference(self.sample.by_tester, self.baseline.by_tester)

    @cached_property
    def state(self) -> State:
        criterion = self.criterion
        if self.value is None or (criterion.comparison and self.limit is None):
            return "no-data"
        proof = self.proves(self.sample.tally, self.estimate)
        if proof is False and self.role == "success":
            return "refuted"
        if criterion.basis == "proven":
            return "met" if proof or self.harm else "undecided" if proof is None else "not-met"
        if self.sample.size < (criterion.min_sample or 1):
            return "undecided"
        return "met" if self.meets(self.value, self.limit) else "not-met"

    @cached_property
    def clear(self) -> bool:
        """Of a guardrail: whether the harm that it guards against has been ruled out."""
        if isinstance(self.metric, CountMetric):
            return self.value is None or not self.meets(self.value, self.limit)
        if self.state in ("met", "no-data") or self.criterion.basis == "observed":
            return self.state == "not-met"
        return self.rules_out_harm(self.sample.tally, self.estimate) and not self.harm_left_out

    @cached_property
    def left_out(self) -> Tally:
        """The sample from testers without a baseline, which a paired difference skips."""
        if not (self.baseline and self.estimate and self.estimate.testers):
            return 0, 0
        known = self.baseline.by_tester
        return total(own for tester, own in self.sample.by_tester.items() if tester not in known)

    @property
    def harm_left_out(self) -> bool:
        """Those testers fare worse than the baseline. That may be their habit, or the harm."""
        if not self.baseline or not self.left_out[1]:
            return False
        return bool(self.proves(self.left_out, pooled(self.left_out, self.baseline.tally)))

    @cached_property
    def harm(self) -> Window | None:
        """The days on which a guardrail is most clearly tripped, whatever the whole run shows."""
        if self.role != "abort" or self.criterion.basis != "proven":
            return None
        if self.value is None or self.limit is None:
            return None
        tripped = [each for each in self._windows() if self.proves(each.tally, each.estimate)]
        return max(tripped, key=self._gravity, default=None)

    @property
    def margin(self) -> float:
        """The most harm, against the baseline, that a clear guardrail may leave possible."""
        if self._guards_under_reported and self.estimate:
            return min(self.criterion.margin, self.estimate.reference)
        return self.criterion.margin

    @property
    def yields_to_gain(self) -> bool:
        """Whether a proven gain clears this guardrail: labels measure what ratings only hint at."""
        return self._guards_under_reported and self.state != "met"

    @property
    def _guards_under_reported(self) -> bool:
        guards = self.role == "abort" and self.criterion.rises and self.baseline is not None
        return guards and isinstance(self.metric, RateMetric) and self.metric.under_reported

    def meets(self, value: float, limit: float | None) -> bool:
        comparison = self.criterion.comparison
        return comparison is None or (limit is not None and _CLEARS[comparison](value, limit))

    def proves(self, tally: Tally, estimate: Estimate | None) -> bool | None:
        """True or False where the whole interval lies on one side of the limit."""
        if self.criterion.comparison is None or not self._has_interval:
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
    def _has_interval(self) -> bool:
        return isinstance(self.metric, RateMetric | QuantileMetric)

    def _interval(
        self, tally: Tally, estimate: Estimate | None
    ) -> tuple[tuple[float, float], float]:
        """With the limit that it has to clear."""
        if estimate:
            return estimate.ends, 0
        limit = self.metric.tail if isinstance(self.metric, QuantileMetric) else self.limit
        return bernoulli_sequence(*tally), limit or 0

    def _gravity(self, window: Window) -> float:
        (low, high), _ = self._interval(window.tally, window.estimate)
        return low if self.criterion.rises else -high

    def _windows(self) -> Iterator[Window]:
        totals = {day: total(arm.values()) for day, arm in self.sample.by_day.items()}
        other = self.baseline
        crowd = other is not None and len(other.by_tester) >= MANY_TESTERS
        for days in _consecutive(sorted(totals)):
            tally = total(totals[day] for day in days)
            if tally[1] < WINDOW_SAMPLE:
                continue
            # A crowd's interval is never narrower than the pooled one, which costs far less.
            if other and crowd and not self.proves(tally, pooled(tally, other.tally)):
                continue
            estimate = difference(self.sample.on(days), other.by_tester) if other else None
            yield Window(days[0], days[-1], tally, estimate)


def value_of(metric: MeasuredMetric, sample: Sample) -> float | None:
    """Not rounded, since it is compared with a limit. None where it is unknown."""
    hits, of = sample.tally
    if isinstance(metric, RateMetric):
        return hits / of if of and sample.rated >= metric.min_rated else None
    return hits if of and isinstance(metric, CountMetric) else sample.statistic


def _consecutive(days: Sequence[date]) -> list[tuple[date, ...]]:
    """The days with data in each window that lies within the run, each set of them once."""
    numbered = {day.toordinal(): day for day in days}
    first, last = min(numbered), max(numbered)
    windows = (
        tuple(numbered[number] for number in range(start, start + length) if number in numbered)
        for length in WINDOW_DAYS
        for start in sorted({number - back for number in numbered for back in range(length)})
        if first <= start <= last - length + 1
    )
    return list(dict.fromkeys(windows))
