"""Canaries that look harmless by their outcomes, under the plan that is drafted for them."""

import pytest

from formats.times import DAY_MS, to_iso
from tests.dashboard.reading import read
from tests.review.traffic import label
from tests.support.events import T0, jsonl
from tests.support.local import service
from tests.support.routes import outcome, route

REQUESTS, A_DAY = 800, 200


def time_of(n):
    return n // A_DAY * DAY_MS + n % A_DAY * 60_000


def arm(name, ending=lambda n: {}, routed=lambda n: {}, requests=REQUESTS):
    for n in range(requests):
        at, id_, user = time_of(n), f"{name}-{n}", f"u{n % 3}"
        fields = {"experiment": name, "user": user, "candidates": None, "chosen": "a.x"}
        yield route(at, id_, **fields | {"text": f"phrase {n}"} | routed(n))
        if (changes := ending(n)) is not None:
            end = {"at": at + 500, "user": user, "success": True}
            yield outcome(request_id=id_, **end | changes)


@pytest.fixture
def judge(cli, tmp_path):
    def verdict(*arms, until=None):
        if arms:
            (tmp_path / "routes.jsonl").write_bytes(jsonl([one for own in arms for one in own]))
            cli("import", tmp_path / "routes.jsonl")
            assert cli("plan", "init", "--for", "router", tmp_path / "plan.toml").code == 0
            assert cli("plan", "apply", tmp_path / "plan.toml").code == 0
        flags = ("--until", to_iso(T0 + until)) if until else ()
        return cli("verdicts", "new", "--json", *flags).json["verdicts"][0]

    return verdict


def rejected(one_in):
    return lambda n: {} if n % one_in else {"success": "error"}


def test_rejected_outcomes_that_could_hide_harm_keep_the_guardrail_open(judge):
    verdict = judge(arm("control"), arm("new", rejected(14)))
    assert [(one["cause"], one["criterion"]) for one in verdict["missing"]] == [
        ("silent", "more-failures")
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rejected(14), rejected(14)),
        (lambda n: {}, lambda n: {} if n < REQUESTS - 56 else None),
    ],
    ids=["alike in both", "the latest"],
)
def test_other_missing_outcomes_hold_nothing(judge, old, new):
    assert judge(arm("control", old), arm("new", new))["verdict"] == "promote"


def test_a_proven_loss_of_outcomes_well_within_the_margin_holds_nothing(judge):
    arms = arm("control", requests=2000), arm("new", rejected(50), requests=2000)
    assert judge(*arms)["verdict"] == "promote"


def test_slow_outcomes_are_not_lost(judge):
    def slow(n):
        return {"at": time_of(n) + 100 * 60_000} if n % 2 else {}

    verdict = judge(arm("control"), arm("new", slow), until=time_of(REQUESTS - 1) + 1000)
    (failures,) = [one for one in verdict["criteria"] if one["id"] == "more-failures"]
    assert (verdict["verdict"], failures["sample"]) == ("promote", REQUESTS - 50)


def test_doing_nothing_holds_until_it_is_waived(judge, cli, home):
    verdict = judge(arm("control"), arm("new", routed=lambda n: {"chosen": None}))
    assert verdict["verdict"] == "hold"
    assert verdict["reason"].startswith("It does nothing far more often than control")
    (held,) = [one for one in verdict["criteria"] if one["id"] == "no-action"]
    with service(home) as client:
        assert verdict["reason"] in read(client, "/experiment?id=new").text
        assert "100.0% against 0.0%" in read(client, "/experiment?id=new&tab=evidence").text
        assert client.get("/v1/events", params=held["events"]).json()["total"] == REQUESTS
    assert cli("waive", "new", "no-action", "--note", "Out of scope").code == 0
    assert judge()["verdict"] == "promote"


def test_doing_nothing_a_little_more_often_holds_nothing(judge):
    new = arm("new", routed=lambda n: {} if n % 20 else {"chosen": None})
    assert judge(arm("control"), new)["verdict"] == "promote"


def test_declining_that_a_review_found_better_is_promoted(judge, workspace):
    def declines(n):
        said = {"text": f"phrase {n % 80}", "firstMatch": "a.x"}
        return said | ({"chosen": None} if n % 4 == 0 else {})

    held = judge(arm("control"), arm("new", routed=declines))
    assert held["missing"][0]["cause"] == "unreviewed"
    label(workspace, [f"phrase {n}" for n in range(0, 80, 4)], "nothing")
    verdict = judge()
    assert (verdict["gain"]["verdict"], verdict["verdict"]) == ("better", "promote")


def test_a_promotion_on_old_routes_says_when_the_last_one_was(judge):
    said, last = "Its data is old: the last route was on 2026-05-14.", time_of(REQUESTS - 1)
    today = judge(arm("control"), arm("new"))
    assert (today["verdict"], today["reason"].endswith(said)) == ("promote", True)
    assert judge(until=last + 4 * DAY_MS)["reason"] == today["reason"]
    assert said not in judge(until=last + 2 * DAY_MS)["reason"]
