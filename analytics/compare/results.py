"""What a comparison is asked, and what it answers."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import Field

from analytics.stats.rates import Rate
from formats.result import Result
from formats.routing import NOTHING

MARGIN = 0.01

GainVerdict = Literal["better", "no-worse", "worse", "undecided"]
ActionState = Literal["harmed", "open", "clear"]
Needs = Literal["labels", "traffic", "text"]
Obstacle = Literal[
    "nothing-compared",
    "worse",
    "harmed",
    "lacking",
    "hidden-picks",
    "no-text",
    "other-points",
    "second-picks",
    "unreviewed",
    "margin",
    "open-action",
]


@dataclass(frozen=True)
class Rules:
    margin: float = MARGIN  # a loss that is not worse, as a share of the compared votes
    at_least: float = 0  # the goal is a change above this
    protect: tuple[str, ...] = ()
    sampled: bool = False  # the new side was meant to see only some of the requests
    new_sides: int = 1  # each is one more chance to be wrong
    baseline_without_old_pick: tuple[int, int] = (0, 0)  # such routes, and all


def pick_name(pick: pl.Expr) -> pl.Expr:
    return pick.replace(NOTHING, "nothing").fill_null("unknown")


class Change(Result):
    """In accuracy, as a share of the compared votes: 0.039 is 3.9 points."""

    value: float | None = Field(description="Null until the sample has a label")
    low: float | None = Field(description="Lower end of a 95% confidence sequence")
    high: float | None = Field(description="Upper end of a 95% confidence sequence")


class PhraseCounts(Result):
    differing: int
    labelled: int
    fixed: int
    broken: int


class RequestCounts(Result):
    compared: int
    differing: int
    unlabelled: int = Field(description="Of the differing, the unreviewable included")
    fixed: int
    broken: int


class ActionAtRisk(Result):
    action: str
    had: int = Field(description="Votes that the old side sent to it")
    moved: int = Field(
        description="Of those, what the new side sent elsewhere. Where it is protected, the "
        "differing requests to or from it"
    )
    reviewed: int = Field(description="Of the moved")
    fixed: int
    broken: int
    state: ActionState
    protected: bool


class Gain(Result):
    verdict: GainVerdict
    change: Change
    only_collisions: bool = Field(description="Picks were recorded only where actions collided")
    margin: float
    harmed: list[str] = Field(description="Actions")
    open: list[str] = Field(description="Actions that may be harmed")
    until: datetime | None = Field(description="It speaks of the traffic up to then. Null for all")
    phrases: PhraseCounts
    requests: RequestCounts
    unclear: int = Field(description="Differing requests that are labelled `unclear`")
    unreviewable: int = Field(description="Differing requests without text, or with a pick unknown")
    reaches_goal: bool
    can_stop: bool = Field(description="No more labels are needed")
    obstacles: list[Obstacle] = Field(description="Why `--fail-on worse` does not pass")
    needs: Needs | None = Field(description="What would settle the size")
    about: int | None = Field(description="Roughly how many more labels or requests that takes")
    sentence: str


class LeftOut(Result):
    """Requests that are not compared."""

    only_old: int = Field(0, description="A live experiment lacks them")
    only_new: int = 0
    second_picks: int = Field(0, description="Of those, repeats in a file that have another pick")
    no_old_pick: int = Field(0, description="Their routes do not say what the old router picks")
    no_new_pick: int = Field(0, description="The strategy cannot be replayed on them")
    without_text: int = Field(0, description="Of people who never send text")
    differing_without_text: int = Field(0, description="Of those")
    other_points: int = Field(0, description="At other points than the plan's")
    differing_at_other_points: int = Field(0, description="Of those")
    people_without_text: list[str] = Field([], description="The first 20")


class Move(Result):
    old: str
    new: str
    requests: int
    fixed: int
    broken: int
    unlabelled: int
    example: str | None = Field(description="A broken request, if there is one")


class SharedMistake(Result):
    label: str
    old: str
    new: str
    requests: int
    example: str


class OldAndNew(Result):
    old: float
    new: float


class Expense(Result):
    """Over the requests for which both sides have it."""

    measure: Literal["p50-ms", "p99-ms", "cost", "tokens"]
    requests: int
    old: float
    new: float


class ModelsView(Result):
    """Counts in no verdict and no gate."""

    model: str
    verdict: GainVerdict = Field(description="If its labels filled in for those that people lack")
    change: Change
    agreement: Rate = Field(description="Of the phrases that people have labelled too")


class Suggestion(Result):
    """In requests fixed less broken, by labels, and by ratings where there is no label."""

    priority: list[str] = Field(description="Empty where the recorded order does best")
    held_out: int = Field(description="On phrases that the order was not fitted to")
    on_screen: int = Field(description="Of the strategy that was replayed")


class Compared(Result):
    old: str
    new: str
    gain: Gain
    kind: str | None = Field(None, description="The one point that is compared")
    since: datetime | None = Field(None, description="By default, the start of the plan's run")
    suggestion: Suggestion | None = Field(None, description="An order that beats the replay")
    divergence: Rate | None = Field(None, description="Of a stored experiment, as in the summary")
    accuracy: OldAndNew | None = Field(description="Where every request is labelled")
    actions: list[ActionAtRisk] = Field(description="The protected and those at risk")
    moves: list[Move] = Field(description="The most broken first, up to 200")
    move_count: int
    both_wrong: list[SharedMistake] = Field(description="The most common first, up to 200")
    expenses: list[Expense]
    models: list[ModelsView]
    lacking: int = Field(description="Requests that a new file lacks, and so did nothing for")
    disputed: int = Field(description="Differing phrases whose authors are tied")
    left_out: LeftOut
    notes: list[str] = Field(description="What was left out or assumed, in words")


class Comparisons(Result):
    comparisons: list[Compared] = Field(description="The best first")
