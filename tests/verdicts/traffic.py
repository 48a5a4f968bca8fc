"""Testers' traffic from a short description, as the database log would hold it."""

from functools import cache

from analytics.plan_files import PlanText, built_in_plan
from formats.times import DAY_MS
from tests.support.events import LOCAL, PLAYER, collision, envelope, logged, request

_SLOT_MS = 10_000
built_in = cache(lambda: PlanText(built_in_plan().encode(), "").parse())


def traffic(*rows, experiment="E1.2"):
    """Each row's `n` requests go round its testers, and then round its days."""
    records, slot = [], 0
    for row in rows:
        options = {"experiment": experiment, "testers": ["ada", "bob"], "days": [0, 1, 2]} | row
        n, testers, days = options.pop("n"), options.pop("testers"), options.pop("days")
        for number in range(n):
            day = days[number // len(testers) % len(days)]
            at = round(day * DAY_MS) + (slot := slot + 1) * _SLOT_MS
            records += one_request(at, testers[number % len(testers)], **options)
    return records


def one_request(
    at,
    tester,
    experiment,
    *,
    collides=True,
    diverged=False,
    elapsed=(0.5,),
    duration=1000,
    feedback=(),
    asked=(),
    resolved=False,
    received=True,
    success=True,
    **fields,
):
    """`elapsed` has an entry for each event, and `asked` the rival schema of each clarify round.

    Each request has a phrase of its own, unless `request` gives one.
    """
    id_ = f"{tester}-{at}"
    fields = {"request": f"pause number {at}"} | fields
    if planned := built_in().find(experiment or ""):
        fields = {"kind": planned.point, "strategy": planned.strategy} | fields
    picks = [{"chosen": LOCAL if diverged else PLAYER, "elapsedMs": ms} for ms in elapsed]
    rounds = [
        {"chosen": None, "candidates": [PLAYER, {"schemaName": rival, "actionName": "pause"}]}
        for rival in asked
    ]
    records = [
        logged(collision(at + 1 + n, id_, experiment, **event | fields), tester)
        for n, event in enumerate(rounds or picks if collides else [])
    ]

    def add(name, after, **event):
        records.append(envelope(name, at + after, tester, requestId=id_, **event))

    if received:
        records.append(request(at, id_, tester))
        add("request:completed", duration, kind="request", success=success)
    if resolved:
        add("action:completed", 500, success=True, **PLAYER)
    for n, category in enumerate(feedback):
        rating = "up" if category == "up" else "down"
        add("userFeedback", 2000 * (n + 1), rating=rating, category=category)
    return records
