"""Which route an outcome belongs to."""

from random import Random

import pytest

from formats.times import DAY_MS, HOUR_MS
from tests.support.events import T0
from tests.support.local import ingest, load
from tests.support.routes import outcome, route

MINUTE_MS = 60_000


def failed_routes(facts):
    return [time - T0 for time in facts.routes.filter("failed").sort("time").collect()["time"]]


def failure(at, user="ada", **fields):
    return outcome(at, user=user, success=False, **fields)


CASES = {
    "the latest that is not later": ([route(0), route(10), route(30), failure(20)], [10]),
    "one just after beats one long before": (
        [route(0), route(2 * HOUR_MS + 5), failure(2 * HOUR_MS)],
        [2 * HOUR_MS + 5],
    ),
    "but not one within the hour": ([route(0), route(HOUR_MS), failure(HOUR_MS - 5)], [0]),
    "over a minute early is too early": ([route(MINUTE_MS + 1), failure(0)], []),
    "across midnight, early": ([route(12 * HOUR_MS), failure(12 * HOUR_MS - 5)], [12 * HOUR_MS]),
    "weeks later": ([route(0), route(DAY_MS), failure(40 * DAY_MS)], [DAY_MS]),
    "another user's": ([route(0), failure(1, "bo")], []),
    "sessions that count alike": (
        [
            route(0, user=None, session="a"),
            route(5, user=None, session="b"),
            failure(9, None, session="a"),
        ],
        [0],
    ),
    "a session that only one has": ([route(0, session="a"), failure(1)], [0]),
    "several people's": ([route(0), route(5, user="bo"), failure(9, None)], []),
    "several people's, hours apart": (
        [route(0), route(5 * HOUR_MS, user="bo"), failure(5 * HOUR_MS + 9, None)],
        [5 * HOUR_MS],
    ),
    "the user's own before a stranger's": ([route(0), route(5, user=None), failure(9)], [0]),
    "never a shadow": ([route(0), route(1, shadow=True, experiment="shadow"), failure(9)], [0]),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
def test_an_outcome_goes_to(workspace, case, order):
    records, expected = CASES[case]
    for record in records[::order]:
        load(workspace, [record])
    assert workspace.ask(failed_routes) == expected


def test_the_uploader_breaks_a_tie_between_people(workspace):
    for n in range(12):
        ingest(workspace.store, [route(n, user=None)], f"tester {n}")
    load(workspace, [failure(20, None)], "tester 2")
    assert workspace.ask(failed_routes) == [2]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_matches_of_a_rebuild(workspace, seed):
    random = Random(seed)

    def record(make):
        at = (
            random.randrange(6) * DAY_MS
            + random.choice([0, 12 * HOUR_MS])
            + random.randrange(-9, 9) * 20_000
        )
        ids = {
            "user": random.choice(["ada", "bo", None]),
            "session": random.choice(["s", "t", None]),
        }
        return make(at, random.randrange(8), **ids)

    def matches(facts):
        return [rows.sort("id").collect().rows() for rows in (facts.outcomes, facts.routes)]

    for _ in range(8):
        made = [record(route) for _ in range(4)] + [
            record(outcome) | {"success": False} for _ in range(5)
        ]
        load(workspace, made, random.choice(["one", "other"]))
    step_by_step = workspace.ask(matches)
    workspace.refresh(rebuild=True)
    assert workspace.ask(matches) == step_by_step
