"""Simulated rollouts, judged every day by the code that judges real ones.

`python -m tests.verdicts.simulation` runs them at full length, and prints the table of
docs/statistics.md.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, count
from random import Random
from types import SimpleNamespace
from typing import NamedTuple

import msgspec
import polars as pl

from analytics.metrics.catalog import DIVERGENCE, MISROUTE_RATE
from analytics.metrics.scope import scope_of
from analytics.plan.loading import load_plan
from analytics.review.gain import Split, Tally, gain_of
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.decisions import Run
from analytics.verdicts.evidence import Evidence, figures_of
from analytics.verdicts.judge import judge
from analytics.verdicts.samples import SampleKey, gather_samples
from formats.routing import TYPEAGENT
from formats.times import DAY_MS

BASELINE_DAYS, DAYS = 7, 28
FULL_LENGTH = 500
_NO_GAIN = gain_of(Tally(b"", Split(0, 0, 0), Split(0, 0, 0), 0, 0, 0, 0))
_BATCH = 50  # runs that are held in memory at once


@dataclass(frozen=True)
class Truth:
    """A day is numbered from 1, and the baseline's days are those before."""

    rate: Callable[[int, int], float]  # of a tester on a day
    activity: Callable[[Random, bool], list[float]] = lambda random, baseline: [1] * 5
    a_day: int = 60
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
    return any(each.guardrail == "tripped" for each in looks)


def cleared(looks):
    return any(each.guardrail == "clear" for each in looks)


def tripped_on_the_last(looks):
    before, then = looks
    return before.guardrail != "tripped" and then.guardrail == "tripped"


def proven(looks):
    return any(each.state == "met" for each in looks)


class Row(NamedTuple):
    truth_text: str
    event_text: str
    truth: Truth
    event: Callable
    at_least: float = 0
    at_most: float = 1
    quick_runs: int = 20


_DIVERGING = Truth(step(0.049, 0.049), repeats=10, metric=DIVERGENCE)
_CROWD = "No change; 2,000 users of very uneven activity"
ROWS = [
    Row("5% in both arms", "Tripped", SAME, tripped, at_most=0.05),
    Row(
        "5% in both arms",
        "Clear within a week",
        replace(SAME, looks=SAME.looks[:7]),
        cleared,
        at_least=0.5,
        quick_runs=150,
    ),
    Row("5% doubles to 10%", "Tripped", DOUBLED, tripped, at_least=0.7, quick_runs=40),
    Row("5% doubles to 10%", "Ever clear", DOUBLED, cleared, at_most=0.05),
    Row(
        "A tenth of misroutes are rated, so 1% doubles to 2%",
        "Ever clear",
        Truth(step(0.01, 0.02)),
        cleared,
        at_most=0.05,
    ),
    Row(f"{_CROWD}, assigned by user", "Tripped", _crowd(True), tripped, 0, 0.05, 3),
    Row(f"{_CROWD}, assigned by request", "Tripped", _crowd(False), tripped, 0, 0.05, 3),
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
        quick_runs=10,
    ),
    Row(
        "5% becomes 30% on day 19",
        "Tripped that day",
        Truth(step(0.05, 0.3, day=19), looks=(18, 19)),
        tripped_on_the_last,
        at_least=0.8,
        quick_runs=100,
    ),
    Row(
        "Divergence 4.9%, each phrase typed about ten times",
        "5% proven",
        _DIVERGING,
        proven,
        at_most=0.05,
        quick_runs=40,
    ),
    Row(
        "Divergence 10%, no phrase repeated",
        "5% proven",
        Truth(step(0.1, 0.1), metric=DIVERGENCE),
        proven,
        at_least=0.95,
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
    key = SampleKey(truth.metric)
    scope = scope_of(_tables(rows), dict.fromkeys(arms, "p"), dict.fromkeys(arms, "s"), "UTC")
    samples = gather_samples(scope, [key])
    for seed in seeds:
        yield _looks(truth, samples[f"{seed} experiment"][key], samples[f"{seed} baseline"][key])


def _requests(truth, seed, baseline):
    weights = list(accumulate(truth.activity(Random(seed), baseline)))
    random, phrases = Random(f"{seed} {baseline}"), count()
    for day in range(1 - BASELINE_DAYS, 1) if baseline else range(1, truth.looks[-1] + 1):
        for tester in random.choices(
            range(len(weights)), cum_weights=weights, k=truth.a_day // truth.repeats
        ):
            phrase, hit = next(phrases), random.random() < truth.rate(tester, day)
            for _ in range(random.randint(1, 2 * truth.repeats - 1)):
                yield tester, (day + BASELINE_DAYS) * DAY_MS, phrase, hit


def _tables(rows):
    hit = pl.col("hit")
    frame = pl.LazyFrame(rows, ["experiment", "tester", "time", "phrase", "hit"], orient="row")
    frame = frame.with_row_index("request_key").with_columns(
        pl.col("tester", "phrase").cast(pl.String),
        request_id=pl.col("request_key").cast(pl.String),
        event_id="request_key",
        kind=pl.lit("p"),
        strategy=pl.lit("s"),
        diverged=hit,
        in_database=True,
        rating=pl.when(hit).then(pl.lit("down")).otherwise(pl.lit("up")),
        category=pl.when(hit).then(pl.lit("wrong-agent")),
    )
    return SimpleNamespace(collisions=frame, requests=frame, colliding=frame)


@cache
def _planned(metric):
    """The built-in E2.1, with only its criterion on the metric."""
    planned = load_plan(None).require("E2.1")
    own = {
        role: tuple(each for each in getattr(planned, role) if each.metric is metric)
        for role in ("success", "abort")
    }
    planned = msgspec.structs.replace(planned, **own)
    return planned, figures_of(planned, {}, TYPEAGENT)


def _looks(truth, sample, baseline):
    (planned, figures), key = _planned(truth.metric), SampleKey(truth.metric)
    other, days = Evidence(figures, {key: baseline}), list(sample.by_day.items())
    for day in truth.looks:
        so_far = replace(sample, by_day=dict(days[:day]))
        evidence = Evidence(figures, {key: so_far}, testers=5, days=day)
        (criterion,) = judge(
            Assessment(planned, evidence, other), Run("running"), _NO_GAIN
        ).criteria
        yield criterion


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
