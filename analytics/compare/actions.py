"""A router can gain overall and lose one action altogether."""

from typing import NamedTuple

import numpy as np

from analytics.compare.comparison import Comparison, Labelled, Places
from analytics.compare.outcomes import (
    BROKEN,
    UNCLEAR,
    UNREVIEWABLE,
    WAITING,
    Outcomes,
    count,
)
from analytics.compare.results import ActionAtRisk, ActionState, Rules
from analytics.compare.size import FRESH_SHARE, counts_of, cutoffs, lean_since
from formats.routing import NOTHING

_FEWEST_MOVED = 5
_FIRST_VOTES = 10
_WORST_FIRST = ("harmed", "open", "clear")


class Watched(NamedTuple):
    result: ActionAtRisk
    rows: Places  # the differing requests that can settle it, in the order of the draw


def watched_actions(comparison: Comparison, labelled: Labelled, rules: Rules) -> list[Watched]:
    """Those at risk and the protected, each once and the worst first."""
    found = [_protected(comparison, labelled, name) for name in rules.protect]
    found += [
        _at_risk(comparison, labelled, action)
        for action, rows in comparison.moved.items()
        if _is_at_risk(len(rows), comparison.had[action])
    ]
    found.sort(key=_rank)
    worst: dict[str, Watched] = {}
    for watched in found:
        worst.setdefault(watched.result.action, watched)
    return list(worst.values())


def _rank(watched: Watched) -> tuple[int, bool, int, str]:
    result = watched.result
    return _WORST_FIRST.index(result.state), not result.protected, -result.broken, result.action


def _is_at_risk(moved: int, had: int) -> bool:
    return moved >= _FEWEST_MOVED and 2 * moved >= had


def _at_risk(comparison: Comparison, labelled: Labelled, action: str) -> Watched:
    rows, had = comparison.moved[action], comparison.had[action]
    outcomes = labelled.outcomes[rows]
    state = _state(outcomes, had)
    if state == "open":
        state = _state_as_reviewed(outcomes, comparison.times[rows], had, labelled)
    return Watched(_result(comparison, action, outcomes, state), rows)


def _state(outcomes: Outcomes, had: float) -> ActionState:
    """By its first moved votes, and on as far as they are labelled."""
    is_waiting = np.append(outcomes[_FIRST_VOTES:] == WAITING, True)
    sample = outcomes[: _FIRST_VOTES + is_waiting.argmax()]
    half = had / 2 * len(sample)
    if count(sample, BROKEN) * len(outcomes) >= half or 2 * count(outcomes, BROKEN) >= had:
        return "harmed"
    if count(sample, BROKEN, UNCLEAR, WAITING, UNREVIEWABLE) * len(outcomes) < half:
        return "clear"
    return "open"


def _state_as_reviewed(
    outcomes: Outcomes, times: Places, had: int, labelled: Labelled
) -> ActionState:
    """A new vote may be drawn among the first, which must not undo a review at once."""
    for _, is_early in cutoffs(labelled, outcomes, times):
        early = outcomes[is_early]
        if len(early) < FRESH_SHARE * len(outcomes):
            break
        # As though the later votes were like these.
        state = _state(early, had * len(early) / len(outcomes))
        lean = lean_since(outcomes, early)
        if (state == "harmed" and lean <= 0) or (state == "clear" and lean >= 0):
            return state
    return "open"


def _protected(comparison: Comparison, labelled: Labelled, typed: str) -> Watched:
    action = comparison.spelling(typed)
    if action == "nothing" and action not in comparison.actions:
        action = NOTHING
    old, new = comparison.differing["old"], comparison.differing["new"]
    rows = ((old == action) | (new == action)).arg_true().to_numpy()
    outcomes = labelled.outcomes[rows]
    counts = counts_of(outcomes)
    state: ActionState = "harmed" if counts.broken > counts.fixed else "clear"
    is_unknown = not len(rows) and action not in comparison.had  # it may well be mistyped
    if counts.unlabelled or is_unknown:
        state = "open"
    return Watched(_result(comparison, action, outcomes, state, protected=True), rows)


def _result(
    comparison: Comparison,
    action: str,
    outcomes: Outcomes,
    state: ActionState,
    *,
    protected: bool = False,
) -> ActionAtRisk:
    counts = counts_of(outcomes)
    return ActionAtRisk(
        action=action or "nothing",
        had=comparison.had.get(action, 0),
        moved=len(outcomes),
        reviewed=counts.labelled,
        fixed=counts.fixed,
        broken=counts.broken,
        state=state,
        protected=protected,
    )
