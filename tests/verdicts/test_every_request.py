"""Guardrails see all of an arm's traffic, and missing outcomes are never good news."""

import re

import pytest

from analytics.plan_files import built_in_plan
from formats.times import DAY_MS
from tests.dashboard.reading import read
from tests.support.events import jsonl
from tests.support.local import service
from tests.support.routes import outcome, route

DAYS, A_DAY = 4, 200


def arm(name, first_day=0, days=DAYS, collides=4, ending=lambda n: {}, routed=lambda n: {}):
    """One in `collides` requests collides. One in twenty is rated, and half of those are wrong."""
    records = []
    for n in range(first_day * A_DAY, (first_day + days) * A_DAY):
        at, user, id_ = n // A_DAY * DAY_MS + n % A_DAY * 1000, f"u{n % 3}", f"{name}-{n}"
        candidates = ["a.x", "b.y"] if collides and n % collides == 0 else None
        fields = {"experiment": name, "text": f"phrase {n}", "candidates": candidates}
        fields |= {"chosen": "a.x", "elapsedMs": 1, "costUsd": 0.01, "strategy": "s"}
        records.append(route(at, id_, **fields | {"user": user} | routed(n)))
        rating = {0: "wrong-action", 8: "up", 16: "up"}.get(n % 20)
        end = {"at": at + 500, "user": user, "success": True, "rating": rating}
        if (changes := ending(n)) is not None:
            records.append(outcome(request_id=id_, **end | changes))
    return records


PLAN = """
format = 1
[criteria]
measured = { metric = "collision-rate", observed_on = 100 }
misroutes = { metric = "misroute-rate", over = "baseline" }
failures = { metric = "failure-rate", over = "baseline" }
slower = { metric = "p99-ms", over = "baseline" }
dearer = { metric = "cost", over = "baseline" }
[[experiments]]
id = "control"
point = "router"
strategy = "s"
success = ["measured"]
[[experiments]]
id = "new"
point = "router"
strategy = "s"
baseline = "control"
success = ["measured"]
abort = ["failures", "slower", "dearer"]
"""


@pytest.fixture
def judge(cli, tmp_path, monkeypatch):
    def verdict(*records, plan=PLAN, tester="prod", experiment="new"):
        (tmp_path / "plan.toml").write_text(plan)
        monkeypatch.setenv("TIEBREAK_PLAN", str(tmp_path / "plan.toml"))
        if records:
            (tmp_path / "routes.jsonl").write_bytes(jsonl([r for some in records for r in some]))
            assert cli("import", tmp_path / "routes.jsonl", "--tester", tester).code == 0
        (found,) = cli("verdicts", experiment, "--json").json["verdicts"]
        return found | {"by_id": {one["id"]: one for one in found["criteria"]}}

    return verdict


def fails(when):
    return lambda n: {"success": not when(n)}


@pytest.mark.parametrize("collides", [4, None], ids=["a tie-break", "a canary"])
def test_a_harmless_change_is_promoted(judge, collides):
    assert (
        judge(arm("control", collides=collides), arm("new", collides=collides))["verdict"]
        == "promote"
    )


def test_failures_of_requests_that_do_not_collide_abort(judge):
    verdict = judge(arm("control"), arm("new", ending=fails(lambda n: n % 4)))
    failures = verdict["by_id"]["failures"]
    assert (verdict["verdict"], failures["scope"]) == ("abort", "all")
    assert (failures["hits"], failures["sample"]) == (600, 800)


def test_failures_of_the_few_that_collide_do_not_drown(judge):
    new = arm("new", collides=25, ending=fails(lambda n: n % 25 == 0))
    noise = arm("control", collides=25, ending=fails(lambda n: n % 25 == 1))
    failures = judge(noise, new)["by_id"]["failures"]
    assert (failures["guardrail"], failures["scope"], failures["hits"]) == (
        "tripped",
        "colliding",
        32,
    )


def test_failures_at_its_point_do_not_drown_in_another_points(judge):
    def elsewhere(n):
        return {} if n % 25 == 0 else {"point": "other"}

    new = arm("new", collides=None, routed=elsewhere, ending=fails(lambda n: n % 25 == 0))
    old = arm("control", collides=None, routed=elsewhere, ending=fails(lambda n: n % 25 == 1))
    failures = judge(old, new)["by_id"]["failures"]
    assert (failures["guardrail"], failures["scope"]) == ("tripped", "point")


@pytest.mark.parametrize(("elapsed", "state"), [(50, "clear"), (52, "tripped")])
def test_delay_may_exceed_the_baselines_by_50_ms(judge, elapsed, state):
    slower = judge(arm("control"), arm("new", routed=lambda n: {"elapsedMs": elapsed}))["by_id"][
        "slower"
    ]
    assert (slower["limit"], slower["guardrail"]) == (51, state)


@pytest.mark.parametrize(
    ("cost", "state"), [(0.0119, "clear"), (0.0121, "tripped"), (None, "open")]
)
def test_cost_may_exceed_the_baselines_by_a_fifth(judge, cost, state):
    dearer = judge(arm("control"), arm("new", routed=lambda n: {"costUsd": cost}))["by_id"][
        "dearer"
    ]
    assert (dearer["limit"], dearer["guardrail"]) == (0.012, state)


def test_proven_harm_holds_though_the_plan_does_not_guard_it(judge, cli):
    lax = PLAN.replace('"slower", ', "")
    assert judge(arm("control"), arm("new", days=3), plan=lax)["verdict"] == "promote"
    assert cli("waive", "new", "p99-ms", "--note", "In advance").code == 1
    verdict = judge(arm("new", 3, routed=lambda n: {"elapsedMs": 5000}), plan=lax)
    assert (verdict["verdict"], verdict["by_id"]["p99-ms"]["guardrail"]) == ("hold", "open")
    assert cli("waive", "new", "p99-ms", "--note", "A batch job").code == 0
    assert judge(plan=lax)["verdict"] == "promote"


def test_the_plan_for_routers_guards_misroutes_failures_and_delay(judge):
    plan = built_in_plan("router").replace('"by-score"', '"new"')
    harm = {"success": False, "rating": "wrong-action"}
    new = arm("new", ending=lambda n: harm, routed=lambda n: {"elapsedMs": 5000})
    criteria = judge(arm("control"), new, plan=plan)["criteria"]
    tripped = {one["metric"] for one in criteria if one["guardrail"] == "tripped"}
    assert tripped == {"misroute-rate", "failure-rate", "p99-ms"}


FIXED_LIMIT = PLAN.replace('"failure-rate", over = "baseline"', '"failure-rate", over = 0.05')


@pytest.mark.parametrize(
    "plan", [PLAN, PLAN.replace('"failures", ', ""), FIXED_LIMIT], ids=["guarded", "not", "fixed"]
)
def test_requests_that_never_end_are_no_successes(judge, plan):
    verdict = judge(
        arm("control"), arm("new", ending=lambda n: None if n % 3 == 0 else {}), plan=plan
    )
    assert verdict["verdict"] == "hold"
    assert verdict["reason"].startswith("Only 66.6% of its requests count towards failures")


def test_an_open_guardrail_shows_the_harm_that_is_not_ruled_out(judge, home):
    failures = judge(arm("control")[:40], arm("new")[:40])["by_id"]["failures"]
    assert (failures["guardrail"], failures["difference"]["value"]) == ("open", 0)
    with service(home) as client:
        text = read(client, "/experiment?id=new").text
    assert f"Failures Open May be {100 * failures['difference']['high']:.1f} points higher" in text


def test_a_promotion_without_guardrails_does_not_call_them_clear(judge):
    plan = PLAN.replace('abort = ["failures", "slower", "dearer"]', "")
    verdict = judge(arm("control"), arm("new"), plan=plan)
    assert "It met its goals, but its plan has no guardrail on any figure." in verdict["reason"]


def test_failures_that_go_silent_are_no_improvement(judge, home):
    old = arm("control", ending=fails(lambda n: n % 7 < 2))  # some of each user's
    verdict = judge(old, arm("new", ending=lambda n: None if n % 7 < 2 else {}))
    failures = verdict["by_id"]["failures"]
    assert failures["difference"]["high"] < 0
    assert (verdict["verdict"], failures["guardrail"]) == ("hold", "open")
    with service(home) as client:
        assert "Failures Open Unknown" in read(client, "/experiment?id=new").text


def test_requests_that_time_out_unmeasured_are_not_quick(judge):
    new = arm("new", routed=lambda n: {"elapsedMs": None} if n % 3 == 0 else {})
    assert judge(arm("control"), new)["by_id"]["slower"]["guardrail"] == "open"


@pytest.mark.parametrize(
    "change",
    [
        lambda n: {"at": n // A_DAY * DAY_MS + n % A_DAY * 1000 - 5},
        lambda n: {"user": None},
    ],
    ids=["stamped early", "without a user"],
)
def test_a_failure_finds_its_route(judge, change):
    new = arm("new", ending=lambda n: {"success": False} | change(n) if n % 2 else {})
    failures = judge(arm("control"), new)["by_id"]["failures"]
    assert (failures["guardrail"], failures["hits"], failures["sample"]) == ("tripped", 400, 800)


def test_routes_and_outcomes_may_come_from_two_uploaders(judge):
    records = arm("control") + arm("new", ending=fails(lambda n: n % 2))
    anonymous = [{key: value for key, value in one.items() if key != "user"} for one in records]
    judge([one for one in anonymous if one["type"] == "outcome"], tester="backend")
    verdict = judge([one for one in anonymous if one["type"] == "route"], tester="router")
    assert verdict["by_id"]["failures"]["hits"] == 400


@pytest.mark.parametrize(("strays", "call"), [(2, "promote"), (60, "hold")])
def test_unmatched_failures_hold_where_they_could_matter(judge, cli, strays, call):
    lost = [outcome(n, f"lost-{n}", success=False) for n in range(strays)]
    assert judge(arm("control"), arm("new"), lost)["verdict"] == call
    (warning,) = [
        w for w in cli("verdicts", "--json").json["health"] if w["check"] == "unmatched-outcomes"
    ]
    assert (warning["count"], "no route has" in warning["message"]) == (strays, True)


def test_three_bad_days_are_shown_and_linked_by_themselves(judge, api):
    bad = fails(lambda n: (9 <= n // A_DAY < 12 and n % 3 != 0) or n % 50 == 0)
    verdict = judge(
        arm("control", ending=fails(lambda n: n % 50 == 0)), arm("new", days=21, ending=bad)
    )
    failures = verdict["by_id"]["failures"]
    hits = sum(n % 3 != 0 or n % 50 == 0 for n in range(9 * A_DAY, 12 * A_DAY))
    assert (failures["hits"], failures["sample"]) == (hits, 3 * A_DAY)
    assert "from 2026-05-20 to 2026-05-22" in failures["detail"]
    api.workspace.refresh()
    assert api.get("/v1/events", params=failures["events"]).json()["total"] == hits


def test_the_rates_shown_are_those_that_were_subtracted(judge):
    # u0 sends little of the baseline, so the paired rates differ from the plain ones.
    old = [
        one
        for one in arm("control", ending=fails(lambda n: n % 7 == 0))
        if one["user"] != "u0" or one["requestId"].endswith("0")
    ]
    detail = judge(old, arm("new", ending=fails(lambda n: n % 3 == 0 or n % 2)))["by_id"][
        "failures"
    ]["detail"]
    own, other, points = map(
        float, re.search(r"([\d.]+)% against ([\d.]+)% in control, ([\d.]+)", detail).groups()
    )
    assert own - other == pytest.approx(points, abs=0.11)


def test_a_promoted_experiment_is_still_watched(judge, cli, home):
    assert judge(arm("control"), arm("new"))["verdict"] == "promote"
    cli("status", "new", "complete")
    assert "still watched" in judge()["card"]["result"]
    verdict = judge(arm("new", DAYS, 1, ending=fails(lambda n: n % 2)))
    assert (verdict["verdict"], "still watched" in verdict["reason"]) == ("abort", True)
    with service(home) as client:
        assert "Roll it back" in client.get("/").text


def test_only_start_starts_a_run(judge, cli):
    judge(arm("control"), arm("new", ending=fails(lambda n: n % 2)))
    cli("veto", "new", "--note", "No")
    for status in ("running", "complete", "running"):
        cli("status", "new", status)
    tripped = {id_ for id_, one in judge()["by_id"].items() if one["guardrail"] == "tripped"}
    assert tripped == {"failures", "veto"}
    assert "the baseline of new" in cli("start", "control", "--yes").out


def test_a_gate_that_judged_nothing_fails(judge, cli, monkeypatch):
    judge(arm("control"), arm("new"))
    cli("veto", "new", "--note", "No")
    assert cli("verdicts", "--fail-on", "abort").code == 3
    monkeypatch.delenv("TIEBREAK_PLAN")
    run = cli("verdicts", "--fail-on", "abort")
    assert (run.code, "judged nothing" in run.err) == (1, True)


def test_a_gate_that_saw_only_the_baseline_fails(judge, cli):
    judge(arm("control"), arm("nwe"))
    run = cli("verdicts", "--fail-on", "hold")
    assert (run.code, "judged nothing" in run.err) == (1, True)


def test_a_crowd_makes_no_answer_long(judge, cli, home):
    def everyone_new(n):
        return {"user": f"user-{n}"}

    crowd = {"routed": everyone_new, "ending": everyone_new, "days": 10}
    verdict = judge(*(arm(name, **crowd) for name in ("control", "new")))
    assert (verdict["testers"], verdict["verdict"], len(verdict["byTester"])) == (
        2000,
        "promote",
        20,
    )
    pages = [cli("testers", "--json", "--offset", offset).json for offset in (0, 1900)]
    assert [(len(page["testers"]), page["total"]) for page in pages] == [(200, 2000), (100, 2000)]
    with service(home) as client:
        tabs = ("verdict", "evidence", "testers", "figures&by=tester")
        for path in (
            *(f"/experiment?id=new&tab={tab}" for tab in tabs),
            "/",
            "/health?tab=testers",
        ):
            assert len(client.get(path).raise_for_status().content) < 40_000, path
        for path in ("/v1/verdicts", "/v1/summary?by=tester"):
            assert len(client.get(path).raise_for_status().content) < 300_000, path


@pytest.mark.interop
@pytest.mark.parametrize("name", ["half-fail", "clock-skew", "outcome-without-user"])
def test_recorded_faults_abort(cli, judge, shared_data, name):
    cli("import", shared_data / f"faults/routes/{name}.jsonl.gz")
    assert judge(plan=built_in_plan("router"), experiment="by-score")["verdict"] == "abort"
