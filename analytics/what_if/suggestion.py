"""The best priority order, and how it fares on phrases that it was not fitted to."""

from collections.abc import Sequence
from hashlib import sha256

from pydantic import Field

from analytics.facts.tables import Facts
from analytics.review.labels import Labels
from analytics.review.picks import Selection, selected_events
from analytics.stats.rates import Rate, rate
from analytics.what_if.cases import Case, cases_of
from analytics.what_if.implicit_labels import Effect, effect_of, implicit_labels
from analytics.what_if.ordering import best_order, lead
from formats.result import Result

_FOLDS = 5


class Suggestion(Result):
    priority: list[str] = Field(description="Empty where the recorded ranks alone do best")
    divergence: Rate
    effect: Effect = Field(description="By labels, or else ratings. It was fitted to these")
    held_out: int = Field(
        description="Requests fixed less broken, on phrases that the order was not fitted to. "
        "Follow the suggestion only where this is positive"
    )


def suggest(facts: Facts, selection: Selection, labels: Labels) -> Suggestion | None:
    """None unless some order fixes more than it breaks."""
    events = selected_events(facts, selection)
    cases = cases_of(events, implicit_labels(facts, events), labels)
    if not any(case.evidence for case in cases):
        return None
    order = best_order(cases)
    picks = {case: pick for case in cases if (pick := case.pick(order))}
    effect = effect_of(each[1:] for case, pick in picks.items() for each in case.changes(pick))
    if effect.fixed <= effect.broken:
        return None
    flips = sum(case.events for case, pick in picks.items() if pick != case.first_match)
    return Suggestion(
        priority=list(order),
        divergence=rate(flips, sum(case.events for case in picks), "events"),
        effect=effect,
        held_out=held_out(cases),
    )


def held_out(cases: Sequence[Case]) -> int:
    """Cross-validation: each fifth of the phrases scores the order that was fitted to the rest."""
    spoken = [case for case in cases if case.evidence]
    phrases = {phrase for case in spoken for phrase, _ in case.evidence}
    shuffled = sorted(phrases, key=lambda phrase: sha256(phrase.encode()).digest())
    total = 0
    for fold in filter(None, (set(shuffled[n::_FOLDS]) for n in range(_FOLDS))):
        order = best_order(cases, left_out=fold)
        total += sum(lead(case, order, fold) for case in spoken)
    return total
