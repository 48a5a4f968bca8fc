"""The difference between two rates, where testers differ from each other more than arms do."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from analytics.stats.rates import PLACES
from analytics.stats.sequences import asymptotic_multiplier
from formats.result import Result

MANY_TESTERS = 30  # in an arm, from which the variance between them can be estimated

Tally = tuple[float, float]  # hits, and the sample that they are of
Arm = Mapping[str, Tally]  # by tester; each has a sample
Method = Literal["paired", "pooled", "clustered"]


class Crowd(NamedTuple):
    """An arm of many testers. Each has the same place in every crowd, and may have no sample."""

    hits: NDArray[np.float64]
    of: NDArray[np.float64]


class Difference(Result):
    value: float = Field(description="This rate less the other. Shares run from 0 to 1")
    low: float = Field(description="Lower end of a 95% asymptotic confidence sequence")
    high: float = Field(description="Upper end of a 95% asymptotic confidence sequence")
    testers: int = Field(description="Those compared with themselves; 0 where the arms are pooled")
    method: Method = Field(description="`clustered` is pooled, with the variance between testers")


class Estimate(NamedTuple):
    """A difference before it is rounded, with what it takes to project it."""

    method: Method
    testers: int
    value: float
    variance: float
    reference: float  # the other arm's rate, weighted as the difference is
    own: Tally
    other: Tally

    @property
    def ends(self) -> tuple[float, float]:
        radius = math.sqrt(self.variance) * asymptotic_multiplier(self.own[1] + self.other[1])
        return max(self.value - radius, -1), min(self.value + radius, 1)

    def grown(self, own: float, other: float) -> "Estimate":
        """Roughly what it would be with that many times each sample, at the same rates."""
        ours = (self.own[0] * own, self.own[1] * own)
        theirs = (self.other[0] * other, self.other[1] * other)
        design_effect = self.variance / _pooled_variance(self.own, self.other)
        variance = design_effect * _pooled_variance(ours, theirs)
        return self._replace(variance=variance, own=ours, other=theirs)

    def with_own(self, tally: Tally) -> "Estimate":
        """Roughly what it would be with another sample of its own, spread alike among testers."""
        shift = tally[0] / tally[1] - self.own[0] / self.own[1]
        design_effect = self.variance / _pooled_variance(self.own, self.other)
        variance = design_effect * _pooled_variance(tally, self.other)
        return self._replace(value=self.value + shift, variance=variance, own=tally)

    def rounded(self) -> Difference:
        value, low, high = (round(each, PLACES) + 0.0 for each in (self.value, *self.ends))
        return Difference(value=value, low=low, high=high, testers=self.testers, method=self.method)


def total(tallies: Iterable[Tally]) -> Tally:
    hits = of = 0.0
    for more_hits, more in tallies:
        hits += more_hits
        of += more
    return hits, of


def difference(own: Arm, other: Arm) -> Estimate | None:
    """`own`'s rate less `other`'s, for a few testers. None where either has no sample."""
    if not own or not other:
        return None
    ours, theirs = total(own.values()), total(other.values())
    pairs = [(tally, other[tester]) for tester, tally in own.items() if tester in other]
    if 2 * sum(of for (_, of), _ in pairs) >= ours[1]:
        return _paired(pairs, ours, theirs)
    return pooled(ours, theirs)


def pooled(ours: Tally, theirs: Tally) -> Estimate:
    """As if every row were independent of every other."""
    reference = theirs[0] / theirs[1]
    value, variance = ours[0] / ours[1] - reference, _pooled_variance(ours, theirs)
    return Estimate("pooled", 0, value, variance, reference, ours, theirs)


def _paired(pairs: list[tuple[Tally, Tally]], ours: Tally, theirs: Tally) -> Estimate:
    """Each tester's own difference, weighted by n1·n0 / (n1 + n0).

    This is the Mantel-Haenszel risk difference of Greenland and Robins (1985), "Estimation of a
    common effect parameter from sparse follow-up data".
    """
    added = 2 / len(pairs)
    # The spread seen in a cell of n falls short by one nth, and in a cell of one there is none.
    # The whole arm's makes that up.
    our_spread, their_spread = _spread(*ours, 0), _spread(*theirs, 0)
    weights = value = reference = variance = 0.0
    for (x1, n1), (x0, n0) in pairs:
        weight = n1 * n0 / (n1 + n0)
        weights += weight
        value += weight * (x1 / n1 - x0 / n0)
        reference += weight * x0 / n0
        variance += weight**2 * (
            (_spread(x1, n1, added) + our_spread / n1) / n1
            + (_spread(x0, n0, added) + their_spread / n0) / n0
        )
    estimates = (value / weights, variance / weights**2, reference / weights)
    return Estimate("paired", len(pairs), *estimates, ours, theirs)


def _pooled_variance(ours: Tally, theirs: Tally) -> float:
    return _spread(*ours, 2) / ours[1] + _spread(*theirs, 2) / theirs[1]


def _spread(hits: float, of: float, added: float) -> float:
    """p·(1 - p), after adding hits and as many misses so that no hits is not taken for certainty.

    After Agresti and Coull (1998), "Approximate is better than 'exact' for interval estimation of
    binomial proportions".
    """
    share = (hits + added) / (of + 2 * added)
    return share * (1 - share)


def clustered(own: Crowd, other: Crowd) -> Estimate:
    """The delta method, with the tester as the unit. One who is in both arms is one unit.

    Deng, Knoblich and Lu (2018), "Applying the Delta method in metric analytics". Each residual is
    scaled as in the jackknife, the CR3 of Bell and McCaffrey (2002), "Bias reduction in standard
    errors for linear regression with multi-stage samples": a tester who sends much of an arm pulls
    its rate towards their own, and so would otherwise look typical.
    """
    plain = pooled(*((float(arm.hits.sum()), float(arm.of.sum())) for arm in (own, other)))
    influence = np.zeros(max(len(own.of), len(other.of)))
    for sign, (hits, of), (all_hits, all_of) in ((1, own, plain.own), (-1, other, plain.other)):
        if of.max() < all_of:
            influence[: len(of)] += sign * (hits - of * all_hits / all_of) / (all_of - of)
    # Testers who all happen to agree are still no surer than that many coin tosses.
    variance = max(plain.variance, float(np.square(influence).sum()))
    return plain._replace(method="clustered", variance=variance)
