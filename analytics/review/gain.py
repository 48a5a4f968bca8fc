"""Whether a strategy picks better than first-match, by the labels on the picks that differ."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import lgamma, log, pi
from typing import Literal, NamedTuple

from pydantic import Field

from formats.result import Result
from formats.text_format import counted

# What became of a phrase, in one byte, so that a long queue is counted at the speed of C.
UNLABELLED, NEITHER, FIXED, BROKEN = b"?", b"=", b"+", b"-"

GainVerdict = Literal["better", "worse", "undecided"]
Needs = Literal["labels", "traffic", "text"]

_EXCHANGED = bytes.maketrans(FIXED + BROKEN, BROKEN + FIXED)


class PhraseCounts(Result):
    differing: int
    labelled: int
    fixed: int
    broken: int


class RequestCounts(Result):
    compared: int = Field(description="Colliding requests with both picks, once at each point")
    differing: int
    unlabelled: int = Field(description="Of the differing, those without text included")
    fixed: int
    broken: int


class Gain(Result):
    verdict: GainVerdict
    phrases: PhraseCounts
    requests: RequestCounts
    unreviewable: int = Field(description="Differing requests without text")
    needs: Needs | None = Field(description="What would help an undecided gain")
    sentence: str


class Split(NamedTuple):
    fixed: int
    broken: int
    unlabelled: int  # and with text


@dataclass(frozen=True)
class Tally:
    queue: bytes  # every differing phrase, labelled or not, in the queue's order
    requests: Split
    votes: Split
    lead_to_beat: int  # in requests
    unreviewable: int  # requests without text, each of which is a vote too
    compared: int
    differing: int

    def exchanged(self) -> "Tally":
        """As first-match sees it."""
        requests, votes = (Split(b, f, u) for f, b, u in (self.requests, self.votes))
        return replace(self, queue=self.queue.translate(_EXCHANGED), requests=requests, votes=votes)

    def at_best(self) -> "Tally":
        """If every phrase that is left turned out fixed."""
        requests, votes = (Split(f + u, b, 0) for f, b, u in (self.requests, self.votes))
        queue = self.queue.replace(UNLABELLED, FIXED)
        return replace(self, queue=queue, requests=requests, votes=votes, lead_to_beat=0)


def verdict_of(tally: Tally) -> GainVerdict:
    if _is_better(tally):
        return "better"
    return "worse" if _is_better(tally.exchanged()) else "undecided"


def fewest_to_be_common(differing: int) -> int:
    """A common phrase is repeated, and has 5% of the differing requests. It heads the queue."""
    return max(2, -(-differing // 20))


def lead_to_beat(unlabelled: Mapping[int, int], differing: int) -> int:
    """The requests of any one unlabelled phrase. `unlabelled` counts the phrases of each size.

    Whoever leaves several common phrases unlabelled has not followed the queue, and may be passing
    over just those that the strategy breaks. Then the lead must hold whatever the rest turn out.
    """
    common = sum(n for size, n in unlabelled.items() if size >= fewest_to_be_common(differing))
    if common > 1:
        return sum(size * n for size, n in unlabelled.items())
    return max(unlabelled, default=0)


def _is_better(tally: Tally) -> bool:
    """What is unlabelled counts against the claim, so choosing what to label proves nothing."""
    if tally.requests.fixed - tally.requests.broken <= tally.lead_to_beat:
        return False
    by_votes = tally.votes.fixed >= fewest_to_prove(sum(tally.votes) + tally.unreviewable)
    return by_votes or _is_proven_from_the_start(tally.queue.replace(NEITHER, b""))


def _is_proven_from_the_start(queue: bytes) -> bool:
    """Whether the fixed are proven to be the majority of the queue up to some point."""
    end = fixed = 0
    while (short := fewest_to_prove(end) - fixed) > 0:
        # A phrase adds at most one to the fixed, so no nearer point can prove it.
        if end + short > len(queue):
            return False
        fixed += queue.count(FIXED, end, end + short)
        end += short
    return True


@lru_cache(1 << 16)
def fewest_to_prove(of: int) -> int:
    """The fewest hits whose confidence sequence lies above one half. `of` + 1 if none does.

    It is the test of `stats.rates.interval` at p = 1/2, where B(1/2, 1/2) is pi.
    """

    def proves(hits: int) -> bool:
        log_beta = lgamma(hits + 0.5) + lgamma(of - hits + 0.5) - lgamma(of + 1)
        return log_beta - log(pi) + of * log(2) >= log(20)

    return bisect_left(range(of + 1), True, lo=of // 2, key=proves)


def gain_of(tally: Tally) -> Gain:
    verdict, queue = verdict_of(tally), tally.queue
    needs = _needs(tally) if verdict == "undecided" else None
    return Gain(
        verdict=verdict,
        phrases=PhraseCounts(
            differing=len(queue),
            labelled=len(queue) - queue.count(UNLABELLED),
            fixed=queue.count(FIXED),
            broken=queue.count(BROKEN),
        ),
        requests=RequestCounts(
            compared=tally.compared,
            differing=tally.differing,
            unlabelled=tally.requests.unlabelled + tally.unreviewable,
            fixed=tally.requests.fixed,
            broken=tally.requests.broken,
        ),
        unreviewable=tally.unreviewable,
        needs=needs,
        sentence=_sentence(tally, verdict, needs),
    )


def _needs(tally: Tally) -> Needs:
    if _is_better(tally.at_best()) or _is_better(tally.exchanged().at_best()):
        return "labels"
    return "text" if 2 * tally.unreviewable > tally.differing else "traffic"


def _sentence(tally: Tally, verdict: GainVerdict, needs: Needs | None) -> str:
    fixed, broken, _ = tally.requests
    waiting = tally.queue.count(UNLABELLED)
    if not tally.compared:
        found = "no pick can be compared with first-match's yet"
    elif not tally.differing:
        found = "no pick differs from first-match's"
    elif waiting == len(tally.queue):
        found = f"the pick differs on {counted(tally.differing, 'request')}, and none is labelled"
    else:
        found = f"fixed {counted(fixed, 'request')} and broke {broken:,}"
    advice = {
        None: "",
        "labels": f" More labels would help: {counted(waiting, 'phrase')} to review.",
        "traffic": " Labels alone cannot settle it: it needs more traffic.",
        "text": " It needs requests that come with their text.",
    }[needs]
    if not tally.differing:
        advice = " It needs more traffic."
    if tally.unreviewable:
        are = "is" if tally.unreviewable == 1 else "are"
        advice += f" {counted(tally.unreviewable, 'request')} without text {are} unreviewable."
    return f"{verdict.capitalize()}: {found}.{advice}"
