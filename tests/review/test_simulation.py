"""Reviews that look at the gain after every label, and stop at the first `better`."""

from random import Random

import polars as pl
import pytest

from analytics.review.comparison import Comparison
from analytics.review.gain import verdict_of
from analytics.review.labels import Labels
from formats.times import DAY_MS
from store.labels import StoredLabel
from tests.support.events import T0

RUNS, PHRASES, DAYS, TESTERS = 100, 60, 14, 5
NEW, OLD = "new.action", "old.action"


def evenly(random):
    return [1] * PHRASES


def by_zipf(random):
    return [max(1, 60 // rank) for rank in range(1, PHRASES + 1)]


def with_three_giants(random):
    return [random.randint(15, 60) for _ in range(3)] + [1] * (PHRASES - 3)


def by_chance(random, sizes):
    """Fair coins, with the sides exchanged where they would make the strategy truly better."""
    fixes = [random.random() < 0.5 for _ in sizes]
    lead = sum(size if fixed else -size for size, fixed in zip(sizes, fixes, strict=True))
    return [fixed != (lead > 0) for fixed in fixes]


def fixing_the_rare(random, sizes):
    """As many of the rarest phrases as can be fixed without a lead in requests."""
    fixes, left = [False] * len(sizes), sum(sizes) / 2
    for place in sorted(range(len(sizes)), key=sizes.__getitem__):
        left -= sizes[place]
        fixes[place] = left >= 0
    return fixes


def fixing_the_common(random, sizes):
    fixes, left = [False] * len(sizes), sum(sizes) / 2
    for place in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        fixes[place] = sizes[place] <= left
        left -= sizes[place] * fixes[place]
    return fixes


def fixing_most(random, sizes):
    return [random.random() < 0.85 for _ in sizes]


def comparison_of(random, phrases, sizes):
    typed = [phrase for phrase, size in zip(phrases, sizes, strict=True) for _ in range(size)]
    events = pl.LazyFrame(
        {
            "phrase": typed,
            "request": typed,
            "event_id": range(len(typed)),
            "time": [T0 + random.randrange(DAYS * DAY_MS) for _ in typed],
            "tester": [str(random.randrange(TESTERS)) for _ in typed],
        }
    )
    same = dict.fromkeys(("experiment", "kind", "strategy", "candidates", "request_id"), "x")
    same |= {"chosen_schema": "new", "first_match_schema": "old"}
    same |= {"chosen_action": "action", "first_match_action": "action", "diverged": True}
    columns = {name: pl.lit(value) for name, value in same.items()}
    return Comparison(events.with_columns(request_key="event_id", **columns), "UTC")


def first_better(seed, traffic, truth, only_complaints):
    """The tally that first said `better`, if any did."""
    random = Random(seed)
    sizes = traffic(random)
    phrases = [f"run {seed} phrase {n}" for n in range(len(sizes))]
    fixes = dict(zip(phrases, truth(random, sizes), strict=True))
    comparison, labels = comparison_of(random, phrases, sizes), Labels()
    # Those who complain of first-match are the ones whom the strategy helps.
    for phrase in filter(fixes.get, comparison.phrases) if only_complaints else comparison.phrases:
        labels = labels.plus([StoredLabel(phrase, NEW if fixes[phrase] else OLD, "a", 1)])
        if verdict_of(tally := comparison.tally(labels)) == "better":
            return tally
    return None


@pytest.mark.parametrize(
    ("traffic", "truth", "only_complaints"),
    [
        (evenly, fixing_the_rare, False),
        (evenly, fixing_the_rare, True),
        (by_zipf, by_chance, False),
        (by_zipf, by_chance, True),
        (by_zipf, fixing_the_rare, False),
        (by_zipf, fixing_the_rare, True),
        (with_three_giants, fixing_the_rare, True),
        (by_zipf, fixing_the_common, False),
        (with_three_giants, fixing_the_rare, False),
        (with_three_giants, by_chance, True),
    ],
)
def test_a_strategy_that_is_no_better_is_seldom_called_so(traffic, truth, only_complaints):
    wrong = [seed for seed in range(RUNS) if first_better(seed, traffic, truth, only_complaints)]
    assert len(wrong) <= 0.05 * RUNS


def test_a_strategy_that_is_better_is_found_out():
    assert sum(bool(first_better(seed, evenly, fixing_most, False)) for seed in range(20)) >= 19
