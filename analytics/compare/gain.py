"""Whether the new side is better, whether a gate passes, and whether a reviewer can stop."""

from dataclasses import replace
from functools import cached_property
from math import isclose

import numpy as np

from analytics.compare import wording
from analytics.compare.actions import Watched, watched_actions
from analytics.compare.comparison import Comparison, Labelled, Places
from analytics.compare.outcomes import BROKEN, FIXED, UNCLEAR, UNREVIEWABLE, WAITING, count
from analytics.compare.results import (
    ActionAtRisk,
    ActionState,
    Change,
    Gain,
    Needs,
    Obstacle,
    PhraseCounts,
    RequestCounts,
    Rules,
)
from analytics.compare.size import FIRST_PHRASES, Sample, Size, counts_of, size_of
from analytics.stats.differences import pooled
from analytics.stats.rates import PLACES
from formats.times import to_datetime

_FARTHEST_FORECAST = 10_000_000  # votes


class Judgement:
    """How a comparison stands with the labels of one moment. Each part is worked out on demand."""

    def __init__(self, comparison: Comparison, labelled: Labelled, rules: Rules) -> None:
        self.comparison, self.labelled, self.rules = comparison, labelled, rules
        self._votes = labelled.outcomes[: comparison.votes]
        fixed, broken, self._waiting, unreviewable = (
            int(labelled.totals[outcome]) for outcome in (FIXED, BROKEN, WAITING, UNREVIEWABLE)
        )
        unlabelled = self._waiting + unreviewable
        self._counts = Sample(
            fixed, len(self._votes) - fixed - broken - unlabelled, broken, unlabelled
        )

    @cached_property
    def size(self) -> Size:
        return size_of(self.comparison, self.labelled, self.rules)

    @cached_property
    def watched(self) -> list[Watched]:
        return watched_actions(self.comparison, self.labelled, self.rules)

    @property
    def actions(self) -> list[ActionAtRisk]:
        return [watched.result for watched in self.watched]

    @cached_property
    def size_is_settled(self) -> bool:
        size = self.size
        if size.verdict == "worse" or not self._waiting:
            return True
        if not size.first_are_labelled:
            return False
        now = self._outlook(size, self._counts)
        extremes = map(self._if_the_rest_are, (FIXED, BROKEN))
        return size.reaches_goal or all(outlook == now for outlook in extremes)

    @cached_property
    def open_requests(self) -> Places:
        """Those that wait for a label and bear on an open action, in the order of the draw."""
        rows = [watched.rows for watched in self.watched if watched.result.state == "open"]
        waiting = [own[self.labelled.outcomes[own] == WAITING] for own in rows]
        return np.sort(np.concatenate([np.empty(0, np.intp), *waiting]))

    @property
    def can_stop(self) -> bool:
        return self.size_is_settled and not len(self.open_requests)

    @cached_property
    def gain(self) -> Gain:
        outcomes, size = self.labelled.outcomes, self.size
        requests, compared = counts_of(outcomes), self.comparison.compared
        needs, about = self._needs() if compared else ("traffic", None)
        gain = Gain(
            verdict=size.verdict if compared else "undecided",
            change=change_of(size) if compared else Change(value=None, low=None, high=None),
            only_collisions=self.comparison.pairing.only_collisions,
            margin=self.rules.margin,
            harmed=self._actions_that_are("harmed"),
            open=self._actions_that_are("open"),
            until=None if size.until is None else to_datetime(size.until),
            phrases=self._phrases(),
            requests=RequestCounts(
                compared=compared,
                differing=len(outcomes),
                unlabelled=requests.unlabelled,
                fixed=requests.fixed,
                broken=requests.broken,
            ),
            unclear=count(outcomes, UNCLEAR),
            unreviewable=count(outcomes, UNREVIEWABLE),
            reaches_goal=bool(compared) and size.reaches_goal,
            can_stop=self.can_stop,
            obstacles=self._obstacles() if compared else ["nothing-compared"],
            needs=needs,
            about=about,
            sentence="",
        )
        gain.sentence = wording.sentence(gain, self.actions)
        return gain

    def _actions_that_are(self, state: ActionState) -> list[str]:
        return [action.action for action in self.actions if action.state == state]

    def _phrases(self) -> PhraseCounts:
        outcomes, waiting = self.labelled.outcomes, self.labelled.waiting
        places = self.comparison.places
        fixed, broken = (
            np.bincount(places[outcomes == kind], minlength=len(waiting))
            for kind in (FIXED, BROKEN)
        )
        return PhraseCounts(
            differing=len(waiting),
            labelled=len(waiting) - np.count_nonzero(waiting),
            fixed=np.count_nonzero(fixed > broken),
            broken=np.count_nonzero(broken > fixed),
        )

    def _is_within_margin(self, size: Size, votes: Sample) -> bool:
        """By the interval, or by a plain count in which all that is unlabelled is broken."""
        change = (votes.fixed - votes.broken - votes.unlabelled) / len(self.comparison.vote_times)
        is_enough = change >= -self.rules.margin or isclose(change, -self.rules.margin)
        return is_enough or size.is_above(-self.rules.margin)

    def _outlook(self, size: Size, votes: Sample) -> tuple[object, ...]:
        return size.verdict, size.reaches_goal, self._is_within_margin(size, votes)

    def _if_the_rest_are(self, outcome: int) -> tuple[object, ...]:
        fixed, neither, broken, unlabelled = self._counts
        rest = self._waiting
        if outcome == FIXED:
            votes = Sample(fixed + rest, neither, broken, unlabelled - rest)
        else:
            votes = Sample(fixed, neither, broken + rest, unlabelled - rest)
        share = len(self._votes) / len(self.comparison.vote_times)
        return self._outlook(Size(votes, share, True, self.rules), votes)

    def _obstacles(self) -> list[Obstacle]:
        is_worse, left_out = self.size.verdict == "worse", self.comparison.pairing.left_out
        found: dict[Obstacle, object] = {
            "worse": is_worse,
            "harmed": self._actions_that_are("harmed"),
            "lacking": self._lacks_too_much(),
            "hidden-picks": self._hides_picks(),
            "no-text": left_out.differing_without_text > len(self.labelled.outcomes),
            "other-points": left_out.differing_at_other_points,
            "second-picks": left_out.second_picks,
            "unreviewed": not (is_worse or self.size.first_are_labelled),
            "margin": not (is_worse or self._is_within_margin(self.size, self._counts)),
            "open-action": self._actions_that_are("open"),
        }
        return [obstacle for obstacle, is_there in found.items() if is_there]

    def _lacks_too_much(self) -> bool:
        """A router that crashed must not win, not even where doing nothing was right."""
        if self.rules.sampled:
            return False
        comparison, outcomes = self.comparison, self.labelled.outcomes
        left_out = comparison.pairing.left_out
        lacking = left_out.only_old + left_out.no_new_pick
        if lacking > self.rules.margin * (lacking + comparison.compared):
            return True
        if "lacking" not in comparison.differing:
            return False
        by_absence = count(outcomes[comparison.differing["lacking"].arg_true().to_numpy()], FIXED)
        return 0 < count(outcomes, FIXED) - count(outcomes, BROKEN) <= by_absence

    def _hides_picks(self) -> bool:
        """Whether more of its routes than of the baseline's name no old pick."""
        own, theirs = self.comparison.pairing.without_old_pick, self.rules.baseline_without_old_pick
        return bool(own[1] and theirs[1] and pooled(own, theirs).ends[0] > 0)

    def _needs(self) -> tuple[Needs | None, int | None]:
        size = self.size
        if size.verdict == "worse" or size.reaches_goal:
            return None, None
        votes = _votes_to_settle(size)
        if not self.size_is_settled:
            if votes is None:
                return "labels", None
            is_waiting = self._votes[:votes] == WAITING
            phrases = np.bincount(self.comparison.places[: len(is_waiting)][is_waiting])
            return "labels", int(np.count_nonzero(phrases)) or None
        if self._counts.unlabelled > len(self._votes) / 2 and count(self._votes, UNREVIEWABLE):
            return "text", None
        if votes is None or votes <= len(self._votes):
            return "traffic", None
        return "traffic", round((votes - len(self._votes)) / size.share)


def change_of(size: Size) -> Change:
    value = None if size.value is None else round(size.value, PLACES)
    # Adding zero turns -0.0 into 0.0.
    return Change(value=value, low=round(size.low, PLACES) + 0, high=round(size.high, PLACES) + 0)


def _votes_to_settle(size: Size) -> int | None:
    """How many would give another verdict, or reach the goal, if they were like the sample."""
    fixed, neither, broken, _ = size.sample
    labelled = size.sample.labelled
    if not (labelled and size.first_are_labelled):
        return None
    votes = max(labelled + 1, FIRST_PHRASES)
    while votes < _FARTHEST_FORECAST:
        scaled = (round(kind * votes / labelled) for kind in (fixed, neither, broken, 0))
        larger = replace(size, sample=Sample(*scaled), first_are_labelled=True)
        if larger.reaches_goal or larger.verdict not in ("undecided", size.verdict):
            return votes
        votes += max(1, votes // 8)
    return None
