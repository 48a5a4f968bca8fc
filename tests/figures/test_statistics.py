import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from analytics.figures.measures import measure
from analytics.figures.summary import summarize
from analytics.stats.rates import rate
from formats.times import DAY_MS
from tests.support.events import LOCAL, collision, logged, request
from tests.support.local import load


@pytest.mark.parametrize(
    ("hits", "low", "high"), [(10, 0.029061, 0.227510), (0, 0, 0.057029), (100, 1 - 0.057029, 1)]
)
def test_known_intervals_of_a_hundred(hits, low, high):
    found = rate(hits, 100, "")
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-9)


@given(st.integers(1, 10**7), st.integers(1, 10**7))
def test_the_interval_agrees_with_scipy(hits, misses):
    def excess(p):
        mixture = special.betaln(hits + 0.5, misses + 0.5) - special.betaln(0.5, 0.5)
        return mixture - special.xlogy(hits, p) - special.xlog1py(misses, -p) - math.log(20)

    value, found = hits / (hits + misses), rate(hits, hits + misses, "")
    assert found.low == pytest.approx(optimize.brentq(excess, 1e-300, value), abs=1e-6)
    assert found.high == pytest.approx(optimize.brentq(excess, value, 1 - 1e-16), abs=1e-6)


def point(workspace):
    return workspace.ask(summarize).experiments[0].points[0]


def test_a_rate_without_a_denominator_says_what_to_send(workspace):
    load(workspace, [collision()])
    unknown = point(workspace).collision_rate
    assert (unknown.value, unknown.low, unknown.high) == (None, None, None)
    assert "OTel log file" in unknown.needs


def test_quantiles_are_of_all_events_and_never_an_average(workspace):
    load(workspace, [collision(n, f"a{n}", elapsedMs=1) for n in range(980)], "ada")
    load(workspace, [collision(DAY_MS + n, f"b{n}", elapsedMs=100) for n in range(20)], "bo")
    load(workspace, [collision(elapsedMs=None)])
    assert point(workspace).latency_ms.model_dump() == {"count": 1000, "p50": 1, "p99": 100}


@pytest.mark.parametrize(
    ("count", "p50", "p99"), [(1, 1, 1), (2, 1, 2), (100, 50, 99), (101, 51, 100)]
)
def test_quantiles_are_nearest_rank(workspace, count, p50, p99):
    load(workspace, [collision(n, elapsedMs=n) for n in range(1, count + 1)])
    assert point(workspace).latency_ms.model_dump() == {"count": count, "p50": p50, "p99": p99}


def test_divergence_needs_both_picks_and_compares_both_names(workspace):
    picks = [{}, {"chosen": LOCAL}, {"chosen": {"schemaName": "player", "actionName": "stop"}}]
    picks += [{"chosen": None}, {"firstMatchCandidate": None}]
    load(workspace, [collision(n, **fields) for n, fields in enumerate(picks)])
    (strategy,) = point(workspace).strategies
    assert (strategy.events, strategy.divergence.hits, strategy.divergence.of) == (5, 2, 3)


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("day", {"2026-05-11": (1, 2), "2026-05-12": (1, 1)}),
        ("tester", {"ada": (1, 2), "bo": (1, 1)}),
        ("classifier", {"distinctActions": (1, 3), "none": (1, 3)}),
    ],
)
def test_a_request_is_in_the_group_of_its_last_pick(workspace, by, expected):
    load(
        workspace,
        [
            *(request(0, "a"), logged(collision(1, "a")), request(10, "b")),
            *(request(DAY_MS, "c", "bo"), logged(collision(DAY_MS + 1, "c"), "bo")),
            logged(collision(DAY_MS + 2, "c", classifier=None), "bo"),
        ],
    )
    rates = {each.group: each.collision_rate for each in workspace.ask(measure, by).groups}
    assert {group: (each.hits, each.of) for group, each in rates.items()} == expected
