"""The size of a change: a fair sample of the differing votes, and what it proves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.compare.comparison import Comparison, Labelled, Places
from analytics.compare.outcomes import BROKEN, FIXED, UNREVIEWABLE, WAITING, Outcomes, count
from analytics.compare.results import GainVerdict, Rules
from analytics.stats.betting import ODDS, lower_bound, mean_exceeds

FIRST_PHRASES = 10  # nothing is called safe before somebody has looked at so many
FRESH_SHARE = 2 / 3  # of the differing votes, which a review must speak of to count in favour

_BLOCK = 4096


class Sample(NamedTuple):
    fixed: int
    neither: int
    broken: int
    unlabelled: int

    @property
    def labelled(self) -> int:
        return self.fixed + self.neither + self.broken


def counts_of(outcomes: Outcomes) -> Sample:
    fixed, broken = count(outcomes, FIXED), count(outcomes, BROKEN)
    unlabelled = count(outcomes, UNREVIEWABLE, WAITING)
    return Sample(fixed, len(outcomes) - fixed - broken - unlabelled, broken, unlabelled)


def sample_of(outcomes: Outcomes) -> Sample:
    """The first t votes, for the t that makes u/t + 3/√t least, where u of them are unlabelled.

    That is roughly the interval's width. Any t is fair, so it may depend on the labels.
    """
    least, best, unlabelled = math.inf, 0, 0
    for start in range(0, len(outcomes), _BLOCK):
        is_unlabelled = outcomes[start : start + _BLOCK] <= WAITING
        end = start + len(is_unlabelled)
        if unlabelled / end + 3 / math.sqrt(end) < least:
            sizes = np.arange(start + 1, end + 1)
            widths = (unlabelled + is_unlabelled.cumsum()) / sizes + 3 / np.sqrt(sizes)
            if widths.min() < least:
                least, best = widths.min(), int(sizes[widths.argmin()])
        unlabelled += int(np.count_nonzero(is_unlabelled))
        if unlabelled / len(outcomes) + 3 / math.sqrt(len(outcomes)) >= least:
            break  # no later t can do better
    return counts_of(outcomes[:best])


@dataclass(frozen=True)
class Size:
    """In shares of the compared votes. What is unlabelled counts against each bound."""

    sample: Sample
    share: float  # of the compared votes, those that differ
    first_are_labelled: bool
    rules: Rules
    until: int | None = None  # it speaks of the traffic up to this time

    @cached_property
    def verdict(self) -> GainVerdict:
        fixed, neither, broken, unlabelled = self.sample
        if self.is_above(0):
            return "better"
        if mean_exceeds(0, broken, neither, fixed + unlabelled, self._odds):
            return "worse"
        if self.first_are_labelled and self.is_above(-self.rules.margin):
            return "no-worse"
        return "undecided"

    @property
    def reaches_goal(self) -> bool:
        was_seen = self.first_are_labelled or self.is_above(0)
        return was_seen and self.is_above(self.rules.at_least)

    def is_above(self, change: float) -> bool:
        """Whether `low` is, without the search for it."""
        if not self.share:
            return change < 0
        fixed, neither, broken, unlabelled = self.sample
        return mean_exceeds(change / self.share, fixed, neither, broken + unlabelled, self._odds)

    @property
    def value(self) -> float | None:
        if not self.share:
            return 0
        fixed, _, broken, _ = self.sample
        labelled = self.sample.labelled
        return self.share * (fixed - broken) / labelled if labelled else None

    @property
    def low(self) -> float:
        fixed, neither, broken, unlabelled = self.sample
        return self.share * lower_bound(fixed, neither, broken + unlabelled, self._odds)

    @property
    def high(self) -> float:
        fixed, neither, broken, unlabelled = self.sample
        return -self.share * lower_bound(broken, neither, fixed + unlabelled, self._odds)

    @property
    def _odds(self) -> int:
        return ODDS * self.rules.new_sides


def size_of(comparison: Comparison, labelled: Labelled, rules: Rules) -> Size:
    """Of all the traffic or, where that is undecided, of the traffic that was reviewed."""
    outcomes, places = labelled.outcomes[: comparison.votes], comparison.places[: comparison.votes]
    share = len(outcomes) / max(len(comparison.vote_times), 1)
    has_first = not labelled.waiting[:FIRST_PHRASES].any() or _first_are_labelled(outcomes, places)
    whole = Size(sample_of(outcomes), share, has_first, rules)
    sizes = chain([whole], _as_reviewed(comparison, labelled, rules))
    no_worse = None
    for size in sizes:
        if size.verdict == "better" and not size.first_are_labelled:
            # A new vote that is drawn among the first must not undo the look that was taken.
            was_seen = any(earlier.first_are_labelled for earlier in sizes)
            return replace(size, first_are_labelled=was_seen)
        if size.verdict in ("better", "worse"):
            return size
        if size.verdict == "no-worse":
            no_worse = no_worse or size
    return no_worse or whole


def _as_reviewed(comparison: Comparison, labelled: Labelled, rules: Rules) -> Iterator[Size]:
    """The size at each cutoff that still stands, the latest first."""
    if min(labelled.last_labels.values(), default=math.inf) >= comparison.latest:
        return
    outcomes, places = labelled.outcomes[: comparison.votes], comparison.places[: comparison.votes]
    for cutoff, is_early in cutoffs(labelled, outcomes, comparison.times):
        early = outcomes[is_early]
        share = len(early) / int(np.count_nonzero(comparison.vote_times <= cutoff))
        has_first = _first_are_labelled(early, places[is_early])
        size = Size(sample_of(early), share, has_first, rules, cutoff)
        lean, is_fresh = lean_since(outcomes, early), len(early) >= FRESH_SHARE * len(outcomes)
        stands = lean <= 0 if size.verdict == "worse" else lean >= 0 and is_fresh
        if stands:
            yield size


def cutoffs(
    labelled: Labelled, outcomes: Outcomes, times: Places
) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """Each hour's last label, the latest first, and which of these votes there were by then."""
    if not count(outcomes, UNREVIEWABLE, WAITING):
        return
    tried = len(times)
    for cutoff in sorted(labelled.last_labels.values(), reverse=True):
        is_early = times <= cutoff
        if 0 < (early := int(np.count_nonzero(is_early))) < tried:
            tried = early
            yield cutoff, is_early


def lean_since(outcomes: Outcomes, early: Outcomes) -> int:
    """Fixed less broken, among the votes after a cutoff."""
    fixed, broken = (count(outcomes, kind) - count(early, kind) for kind in (FIXED, BROKEN))
    return fixed - broken


def _first_are_labelled(outcomes: Outcomes, places: Places) -> bool:
    is_waiting = outcomes == WAITING
    if not is_waiting.any():
        return True
    before = places[: is_waiting.argmax()]
    return bool(np.count_nonzero(np.bincount(before[before >= 0])) >= FIRST_PHRASES)
