"""Seeded simulations of an owner who reads the verdict every day and ships on `promote`."""

from random import Random

import pytest

from analytics.verdicts.decisions import record_decision, run_of
from analytics.verdicts.evidence import Evidence, figures_of
from analytics.verdicts.judge import judge
from store.decisions import read_decisions

DAYS, EVENTS_A_DAY = 28, 40


@pytest.fixture
def verdict_on(workspace):
    """Of an experiment whose testers and sign-off are in place, so that only its rate decides."""
    store, plan = workspace.store, workspace.plan
    record_decision(store, plan, "E2.1", "sign-off", author="owner", note="fewer misroutes")
    planned = plan.find("E2.1")
    run = run_of(planned, read_decisions(store))

    def verdict(diverged, events, days):
        figures = figures_of(planned, {"diverged": diverged, "picks": events})
        return judge(planned, Evidence(figures, testers=2, days=days), None, run)

    return verdict


def promoted_runs(verdict_on, true_rate, runs):
    random = Random(1)

    def is_promoted():
        diverged = 0
        for day in range(1, DAYS + 1):
            diverged += sum(random.random() < true_rate for _ in range(EVENTS_A_DAY))
            if verdict_on(diverged, day * EVENTS_A_DAY, day).verdict == "promote":
                return True
        return False

    return sum(is_promoted() for _ in range(runs))


def test_an_experiment_just_under_its_limit_is_promoted_in_under_5_percent_of_runs(verdict_on):
    promoted = promoted_runs(verdict_on, true_rate=0.049, runs=300)
    print(f"promoted in {promoted} of 300 runs")
    assert promoted / 300 < 0.05


def test_an_experiment_at_twice_its_limit_is_nearly_always_promoted(verdict_on):
    promoted = promoted_runs(verdict_on, true_rate=0.10, runs=100)
    print(f"promoted in {promoted} of 100 runs")
    assert promoted >= 95


def test_the_events_that_a_hold_asks_for_would_settle_it(verdict_on):
    (missing,) = verdict_on(10, 100, days=5).missing
    more = missing.more_events

    assert missing.more_days == -(-more // 20)  # at 20 events a day
    assert verdict_on(10 + more // 10, 100 + more, days=5).verdict == "promote"
    assert verdict_on(10 + more * 7 // 100, 100 + more * 7 // 10, days=5).verdict == "hold"
