"""Simulated rollouts, judged every day by the code that judges real ones.

`python -m tests.verdicts.simulation` runs them at full length, and prints the table of
docs/statistics.md.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from itertools import accumulate, count
from random import Random
from types import SimpleNamespace
from typing import NamedTuple

import polars as pl

from analytics.figures.rows import Focus
from analytics.metrics.catalog import DIVERGENCE, FAILURE_RATE, MISROUTE_RATE
from analytics.routes import as_routes
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.measuring import measure_criterion
from analytics.verdicts.samples import tally_totals, tally_votes
from tests.verdicts.traffic import built_in

BASELINE_DAYS, DAYS = 7, 28
FULL_LENGTH = 500
_BATCH = 50  # runs that are held in memory at once


@dataclass(frozen=True)
class Truth:
    """A day is numbered from 1, and the baseline's days are those before."""

    rate: Callable[[int, int], float]  # of a tester on a day
    activity: Callable[[Random, bool], list[float]] = lambda random, baseline: [1] * 5
    a_day: int = 60  # colliding requests
    quiet_rate: Callable[[int, int], float] | None = None  # of four times as many that do not
    repeats: int = 1  # of a phrase, on average
    metric: object = MISROUTE_RATE
    looks: tuple[int, ...] = tuple(range(1, DAYS + 1))


def step(before, after, day=1):
    return lambda tester, today: after if today >= day else before


@cache
def _crowd(by_user):
    """A few of 2,000 users send most requests, and each complains at a rate of their own."""

    def activity(random, baseline):
        weights = [random.paretovariate(1.1) for _ in range(2000)]
        arms = [random.random() < 0.5 for _ in weights]
        return [
            0 if by_user and arm != baseline else w for w, arm in zip(weights, arms, strict=True)
        ]

    random = Random(0)
    rates = [random.betavariate(0.5, 9.5) for _ in range(2000)]
    return Truth(lambda tester, day: rates[tester], activity, a_day=200)


SAME = Truth(step(0.05, 0.05))
DOUBLED = Truth(step(0.05, 0.10))
COMPLAINER = Truth(
    lambda tester, day: 0.3 if tester == 0 else 0.03,
    lambda random, baseline: [1 if baseline else 12, 1, 1, 1, 1],
)


def tripped(looks):
    return any(each.state == "met" for each in looks)


def cleared(looks):
    return any(each.clear for each in looks)


def tripped_on_the_last(looks):
    before, then = looks
    return before.state != "met" and then.state == "met"


class Row(NamedTuple):
    truth_text: str
    event_text: str
    truth: Truth
    event: Callable
    at_least: float = 0
    at_most: float = 1


_DIVERGING = Truth(step(0.049, 0.049), repeats=10, metric=DIVERGENCE)
_DILUTED = replace(SAME, quiet_rate=SAME.rate)
_DILUTED_TEXT = "No change, with four requests that do not collide for each that does"
_CROWD = "No change; 2,000 users of very uneven activity"
ROWS = [
    Row("5% in both arms", "Tripped", SAME, tripped, at_most=0.05),
    Row(
        "5% in both arms",
        "Clear within a week",
        replace(SAME, looks=SAME.looks[:7]),
        cleared,
        at_least=0.5,
    ),
    Row("5% doubles to 10%", "Tripped", DOUBLED, tripped, at_least=0.7),
    Row("5% doubles to 10%", "Ever clear", DOUBLED, cleared, at_most=0.05),
    Row(
        "A tenth of misroutes are rated, so 1% doubles to 2%",
        "Ever clear",
        Truth(step(0.01, 0.02)),
        cleared,
        at_most=0.05,
    ),
    Row(f"{_CROWD}, assigned by user", "Tripped", _crowd(True), tripped, at_most=0.05),
    Row(f"{_CROWD}, assigned by request", "Tripped", _crowd(False), tripped, at_most=0.05),
    Row(
        "No change, but a tester who complains a lot sends most of one arm",
        "Tripped",
        COMPLAINER,
        tripped,
        at_most=0.05,
    ),
    Row(
        "30% in both arms, with 25 testers who each send few requests",
        "Tripped",
        Truth(step(0.3, 0.3), lambda random, baseline: [1] * 25),
        tripped,
        at_most=0.05,
    ),
    Row(
        "5% becomes 30% on day 19",
        "Tripped that day",
        Truth(step(0.05, 0.3, day=19), looks=(18, 19)),
        tripped_on_the_last,
        at_least=0.8,
    ),
    Row(
        "Divergence 4.9%, each phrase typed about ten times",
        "5% proven",
        _DIVERGING,
        tripped,
        at_most=0.05,
    ),
    Row(
        "Divergence 10%, no phrase repeated",
        "5% proven",
        Truth(step(0.1, 0.1), metric=DIVERGENCE),
        tripped,
        at_least=0.95,
    ),
    Row(
        "1% of the requests that do not collide fail, and then 20%",
        "Tripped within a week",
        replace(SAME, quiet_rate=step(0.01, 0.2), metric=FAILURE_RATE, looks=SAME.looks[:7]),
        tripped,
        at_least=0.95,
    ),
    Row(_DILUTED_TEXT, "Tripped", _DILUTED, tripped, at_most=0.05),
    Row(
        _DILUTED_TEXT,
        "Clear within a week",
        replace(_DILUTED, looks=SAME.looks[:7]),
        cleared,
        at_least=0.5,
    ),
]


def share_of_runs(row, runs):
    """In which the row's event happens."""
    batches = (range(first, min(first + _BATCH, runs)) for first in range(0, runs, _BATCH))
    return sum(row.event(looks) for seeds in batches for looks in _runs(row.truth, seeds)) / runs


def _runs(truth, seeds):
    """For each run, its criterion at each look."""
    arms = {f"{seed} {arm}": seed for seed in seeds for arm in ("baseline", "experiment")}
    rows = [
        (name, *request)
        for name, seed in arms.items()
        for request in _requests(truth, seed, name.endswith("baseline"))
    ]
    facts, focuses = _facts(rows), tuple(Focus(name, "p", "s") for name in arms)
    tallies = {"totals": tally_totals(facts, focuses)}
    for scope in [None] if truth.metric.of_events else ["all", "colliding"]:
        tallies[scope] = tally_votes(facts, focuses, scope)
    by_arm = {key: own.partition_by("experiment", as_dict=True) for key, own in tallies.items()}

    def evidence(name, day):
        so_far = pl.col("day") <= date(1970, 1, 1) + timedelta(day + BASELINE_DAYS)
        own = {key: {name: frames[name,].filter(so_far)} for key, frames in by_arm.items()}
        runs = SimpleNamespace(totals=own["totals"], votes=own.get)
        return Evidence(SimpleNamespace(id=name), SimpleNamespace(days=0), runs)

    def looks(seed):
        (role, criterion), baseline = _criterion(truth.metric), evidence(f"{seed} baseline", 0)
        for day in truth.looks:
            own = evidence(f"{seed} experiment", day)
            yield measure_criterion(criterion, role, truth.metric, own, baseline)[0]

    return map(looks, seeds)


def _requests(truth, seed, baseline):
    weights = list(accumulate(truth.activity(Random(seed), baseline)))
    random, phrases = Random(f"{seed} {baseline}"), count()
    for day in range(1 - BASELINE_DAYS, 1) if baseline else range(1, truth.looks[-1] + 1):
        for rate, requests, collided in (
            (truth.rate, truth.a_day // truth.repeats, True),
            (truth.quiet_rate, truth.a_day * 4 if truth.quiet_rate else 0, False),
        ):
            for tester in random.choices(range(len(weights)), cum_weights=weights, k=requests):
                phrase, hit = next(phrases), random.random() < rate(tester, day)
                for _ in range(random.randint(1, 2 * truth.repeats - 1)):
                    yield tester, day + BASELINE_DAYS, phrase, collided, hit


def _facts(rows):
    hit, names = pl.col("hit"), ["experiment", "user", "day", "phrase", "collided", "hit"]
    given = pl.DataFrame(rows, names, orient="row").with_row_index("id")
    routes = as_routes(
        given.with_columns(
            point=pl.lit("p"),
            strategy=pl.lit("s"),
            failed=hit,
            rating=pl.when(hit).then(pl.lit("wrong-action")).otherwise(pl.lit("up")),
        ),
        "simulated",
    ).with_columns(
        given["day"].cast(pl.Date),
        tester="user",
        voter="user",
        resolved=False,
        loops=False,
        diverged=given["hit"],
    )
    return SimpleNamespace(
        routes=routes.lazy(),
        collisions=routes.lazy().filter("collided"),
        watches=lambda point: pl.lit(True),
    )


@cache
def _criterion(metric):
    """That of the built-in E2.1, with its role."""
    criteria = built_in().require("E2.1").criteria
    return next((role, criterion) for role, criterion in criteria if criterion.metric is metric)


def main(runs):
    print("| Truth | Event | Runs in which it happened | Required |\n|---|---|--:|---|")
    failed = False
    for row in ROWS:
        share = share_of_runs(row, runs)
        bound = f"At least {row.at_least:.0%}" if row.at_least else f"At most {row.at_most:.0%}"
        print(f"| {row.truth_text} | {row.event_text} | {share:.1%} | {bound} |", flush=True)
        failed |= not row.at_least <= share <= row.at_most
    return failed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else FULL_LENGTH))
