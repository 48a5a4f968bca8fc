"""Who has joined, who is still on it, and the message that invites them."""

import html
import re

from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import record_decision
from analytics.verdicts.participants import ended_at, participants
from tests.support.access import bearer, issue
from tests.support.events import T0, collision, config, iso, logged, request
from tests.support.local import load, service

END = 5000
ROUTER_PLAN = """format = 1
[criteria.fine]
metric = "sign-off"
[[experiments]]
id = "by-score"
point = "router"
strategy = "score-rank"
success = ["fine"]
"""


def used(tester, at, tag="E2.1", strategy="score-rank"):
    bare = collision(at + 1, f"{tester}{at}", tag, strategy=strategy)
    return [request(at, f"{tester}{at}", tester), logged(bare, tester)]


def end(workspace, experiment, status="aborted"):
    decision = {"author": "owner", "status": status, "at": T0 + END}
    record_decision(workspace.store, workspace.plan, experiment, "status", **decision)


def members(workspace, experiment):
    (verdict,) = current_verdicts(workspace, experiment).verdicts
    return {
        each.tester: each
        for each in participants(workspace, verdict, ended_at(verdict), 100).participants
    }


def states(workspace, experiment):
    return {name: each.state for name, each in members(workspace, experiment).items()}


def test_only_the_strategy_shows_that_a_strategy_was_rolled_back(workspace):
    after = {
        "stayed": used("stayed", 9000),
        "untagged": used("untagged", 9000, tag=None),
        "silent": [],
        "calm": [request(9000, "no collision", "calm")],
        "typo": [config(9000, "grammarMatch strategy", "frist-match", "typo")],
        "detect": [config(9000, "grammarMatch detect off", tester="detect")],
        "command": [config(9000, "grammarMatch strategy", "first-match", "command")],
        "reset": used("reset", 9000, strategy="first-match"),
        "moved": used("moved", 9000, "E2.3", "priority"),
    }
    load(workspace, [each for name in after for each in used(name, 0) + after[name]])
    end(workspace, "E2.1")
    assert states(workspace, "E2.1") == {
        **dict.fromkeys(("stayed", "untagged"), "still-on"),
        **dict.fromkeys(("silent", "calm", "typo", "detect"), "unconfirmed"),
        **dict.fromkeys(("command", "reset", "moved"), "left"),
    }


def test_a_baseline_is_left_by_switching_detection_off_or_changing_the_tag(workspace):
    after = {
        "stayed": [request(9000, "later", "stayed")],
        "off": [config(8000, "grammarMatch detect off", tester="off"), request(9000, "x", "off")],
        "moved": [config(9000, "telemetry experimentId", "E2.1", "moved")],
    }
    events = [each for name in after for each in used(name, 0, "E1.2", "first-match") + after[name]]
    load(workspace, events)
    assert states(workspace, "E1.2") == {"stayed": "on", "off": "left", "moved": "left"}
    end(workspace, "E1.2", "complete")
    assert states(workspace, "E1.2")["stayed"] == "still-on"


def test_each_has_the_settings_that_were_last_seen(workspace):
    load(workspace, used("ada", 0) + used("ada", 10, strategy="priority"))
    load(workspace, [config(0, "telemetry experimentId", "e2.1", "new")])
    load(workspace, [collision(0, "c", "E2.1", strategy="score-rank", sessionId="own")], "cy")
    assert {
        name: (each.strategy, each.detecting, each.sends_ratings)
        for name, each in members(workspace, "E2.1").items()
    } == {"ada": ("priority", True, True), "new": (None,) * 3, "cy": ("score-rank", None, False)}


def message_on(page):
    return html.unescape(re.search(r"<pre>(Please join.*?)</pre>", page, re.DOTALL)[1])


def test_the_page_invites_until_it_ends_and_then_shows_who_stayed(home, workspace):
    load(workspace, used("<ada>", 0) + used("<ada>", 9000))
    reader = bearer(issue(workspace.store, "reader", "read"))
    with service(home, public_url="https://tiebreak.example/") as api:
        api.headers.update(reader)
        message = message_on(api.get("/experiment?id=E2.1&tab=testers").text)
        card = api.get("/v1/verdicts/E2.1").json()["card"]
        for line in (*card["optIn"], *card["rollback"]):
            assert line in message.splitlines()
        assert "tiebreak ship --to https://tiebreak.example" in message.splitlines()
        end(workspace, "E2.1")
        page = api.get("/experiment?id=E2.1&tab=testers").text
    assert "Please join" not in page
    assert "Still on it" in page
    assert "<ada>" not in page


def test_a_routers_users_leave_by_being_routed_elsewhere(home, tmp_path):
    def route(user, at, experiment):
        fields = {"requestId": at, "user": user, "experiment": experiment, "strategy": "score-rank"}
        return {"type": "route", "time": iso(T0 + at), "candidates": ["a.x", "b.y"]} | fields

    (plan := tmp_path / "plan.toml").write_text(ROUTER_PLAN)
    with service(home, plan=plan) as api:
        routes = [route(user, 0, "by-score") for user in "ab"]
        load(api.workspace, [*routes, route("a", 9000, "by-score"), route("b", 9000, "other")])
        page = api.get("/experiment?id=by-score&tab=testers").text
        assert "experiment: by-score" in message_on(page)
        assert "TypeAgent" not in page
        end(api.workspace, "by-score")
        assert states(api.workspace, "by-score") == {"a": "still-on", "b": "left"}
