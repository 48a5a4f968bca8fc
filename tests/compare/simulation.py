"""Reviews of simulated traffic, through the real queue and rules, with a look after every label.

`python -m tests.compare.simulation [RUNS]` prints the tables of docs/statistics.md.
"""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import polars as pl

from analytics.compare import files
from analytics.compare.comparison import Comparison
from analytics.compare.label_files import read_label_files
from analytics.compare.pairing import PAIRS, conformed, pairing_of
from analytics.compare.selection import Selection
from analytics.review.labels import Labels
from formats.pick_files import Columns
from formats.times import DAY_MS
from store.labels import StoredLabel
from tests.compare.sides import judged, waiting

OLD, NEW, THIRD = "old.action", "new.action", "third.action"
RIGHT_ACTION = {1: NEW, 0: THIRD, -1: OLD}


class Request(NamedTuple):
    phrase: str
    user: str | None
    day: int
    outcome: int  # what its phrase's true label makes of it


@dataclass(frozen=True)
class Scenario:
    """In each, the votes add up to a router that is no better, on every day."""

    name: str
    traffic: Callable[[Random], list[Request]]
    is_answered: Callable[[Request], bool] = lambda _: True
    labels_a_day: int = 120


def balanced(random, size, user=None, day=0, outcomes=(1, -1, 1, -1, 0)):
    """Phrases that are asked once each. The salt draws another order in each run."""
    salt = random.getrandbits(48)
    return [
        Request(f"{salt} {n}", user or f"u{random.randrange(20)}", day, outcomes[n % len(outcomes)])
        for n in range(size)
    ]


def few_phrases_dominate(random):
    """Four are fixed, and hold half of the votes. All the rare ones are broken."""
    common = balanced(random, 4, outcomes=[1])
    repeats = [request._replace(user=f"u{n}") for request in common for n in range(100)]
    return repeats + balanced(random, 400, outcomes=[-1])


def first_day_is_good(random):
    return balanced(random, 200, outcomes=[1]) + balanced(random, 600, day=1, outcomes=[1, -1, -1])


def one_user_is_lucky(random):
    return balanced(random, 200, "lucky", outcomes=[1]) + balanced(
        random, 600, outcomes=[1, -1, -1]
    )


def file_with_repeats(random):
    """Without users, so each row is a vote. The fixed phrases repeat most."""
    rows = balanced(random, 15, outcomes=[1]) * 30 + balanced(random, 225, outcomes=[-1]) * 2
    return [request._replace(user=None) for request in rows]


def daily(random):
    return [request for day in range(28) for request in balanced(random, 30, day=day)]


def turns_bad(random):
    bad = (balanced(random, 30, day=day, outcomes=[1, -1, -1, -1, 0]) for day in range(7, 28))
    return daily(random)[: 7 * 30] + [request for day in bad for request in day]


SCENARIOS = [
    Scenario("Every phrase is asked once", lambda random: balanced(random, 800)),
    Scenario("A few phrases dominate", few_phrases_dominate),
    Scenario("The first day is unlike the rest", first_day_is_good),
    Scenario("One user is unlike the rest", one_user_is_lucky),
    Scenario(
        "Only complaints about the old pick are labelled",
        lambda random: balanced(random, 300),
        lambda request: request.outcome == 1,
    ),
    Scenario(
        "The reviewer skips the broken ones",
        lambda random: balanced(random, 200),
        lambda request: request.outcome != -1,
    ),
    Scenario("A file repeats its phrases", file_with_repeats),
    Scenario("Traffic arrives between 28 daily reviews", daily, labels_a_day=10),
    Scenario("Traffic turns bad between 28 daily reviews", turns_bad, labels_a_day=10),
]


def comparison_of(requests):
    """For each request that differs, three do not."""
    rows = pl.DataFrame(requests, list(Request._fields), orient="row")
    rows = rows.with_columns(text="phrase", time=pl.col("day") * DAY_MS, old=pl.lit(OLD))
    same = (rows.with_columns(phrase=pl.col("phrase") + f" {n}", new="old") for n in range(3))
    pairs = pl.concat([rows.with_columns(new=pl.lit(NEW)), *same])
    return Comparison(pairing_of("old", "new", conformed(pairs, PAIRS)))


def looks(scenario, seed, most_labels=None):
    """After each label: the size, and the true change in the traffic that it speaks of."""
    traffic = scenario.traffic(Random(seed))
    by_phrase = {request.phrase: request for request in traffic}
    last_day = max(request.day for request in traffic)
    labels, given = Labels(), count()
    for day in range(last_day + 1) if last_day > 1 else [last_day]:
        so_far = [request for request in traffic if request.day <= day]
        comparison = comparison_of(so_far)
        queue = map(by_phrase.get, waiting(comparison, labels))
        for request in islice(filter(scenario.is_answered, queue), scenario.labels_a_day):
            if (number := next(given)) == most_labels:
                return
            action, time = RIGHT_ACTION[request.outcome], day * DAY_MS + 1000 + number
            labels = labels.plus([StoredLabel(request.phrase, action, "simulated", time)])
            size = judged(comparison, labels).size
            until = day if size.until is None else size.until // DAY_MS
            yield size, statistics.fmean(one.outcome for one in so_far if one.day <= until) / 4


def errors(scenario, seed, most_labels=None):
    """Whether a run ever said `better`, and whether its interval ever missed the truth."""
    said_better = missed = False
    for size, truth in looks(scenario, seed, most_labels):
        said_better |= size.verdict == "better"
        missed |= not size.low <= truth <= size.high
    return said_better, missed


def labels_to_settle(folder, new, salt):
    """On files with all their labels: those to a verdict, those until one can stop, the harmed."""
    paths = [folder / "old.csv.gz", folder / f"{new}.csv.gz"]
    (pairing,) = files.Files(Columns(), lambda *_: None).pairings(paths, Selection())
    (truth,) = read_label_files([folder / "labels.csv.gz"], [], Columns())
    right = dict(
        zip(files.phrases_of(truth.rows["text"]) + salt, truth.rows["action"], strict=True)
    )
    pairs = pairing.read_pairs().with_columns(phrase=pl.col("phrase") + salt)
    comparison, labels, to_verdict = Comparison(pairing_of("old", new, pairs)), Labels(), None
    for given in count():
        judgement = judged(comparison, labels)
        if to_verdict is None and judgement.size.verdict in ("better", "worse"):
            to_verdict = given
        if judgement.can_stop:
            return to_verdict or given, given, judgement.gain.harmed
        phrase = next(waiting(comparison, labels))
        kind = "nothing" if right[phrase] == "nothing" else "action"
        labels = labels.plus([StoredLabel(phrase, right[phrase], "simulated", given, kind)])
    return None


def main(runs, folder=None):
    if folder:
        for new in ("new", "small-gain", "lost-card", "shy"):
            found = (labels_to_settle(folder, new, f" {seed}") for seed in range(runs))
            to_verdict, to_stop, harmed = zip(*found, strict=True)
            named = {names: harmed.count(list(names)) for names in set(map(tuple, harmed))}
            medians = (statistics.median(to_verdict), statistics.median(to_stop))
            print("| {} | {:g} | {:g} | {} |".format(new, *medians, named), flush=True)
        return
    for scenario in SCENARIOS:
        said_better, missed = zip(*(errors(scenario, seed) for seed in range(runs)), strict=True)
        shares = (sum(said_better) / runs, 1 - sum(missed) / runs)
        print("| {} | {:.1%} | {:.1%} |".format(scenario.name, *shares), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500, *map(Path, sys.argv[2:]))
