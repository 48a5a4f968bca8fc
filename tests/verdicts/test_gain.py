"""Gain as a goal and a guardrail, and verdicts on a router's records."""

import re

import pytest

from formats.times import DAY_MS, now_ms, to_iso
from tests.dashboard.reading import read
from tests.review.traffic import label
from tests.support.events import T0
from tests.support.local import load, service

PHRASES = [f"wake me at {n}" for n in range(12)]


def routes(experiment, strategy, chosen):
    """Five users for a week, who rate nothing."""
    for n in range(210):
        who = {"time": T0 + n % 7 * DAY_MS + n, "requestId": n, "user": f"{experiment}-{n % 5}"}
        yield who | {
            "type": "route",
            "experiment": experiment,
            "strategy": strategy,
            "text": PHRASES[n % 12],
            "candidates": ["alarm.query", "alarm.set"],
            "chosen": chosen,
            "elapsedMs": 1,
        }
        yield who | {"type": "outcome", "success": True}


RECORDS = [
    *routes("control", "first-match", "alarm.query"),
    *routes("by-score", "score-rank", "alarm.set"),
]


@pytest.fixture
def verdict(cli, workspace, tmp_path, monkeypatch):
    cli("plan", "init", "--for", "router", tmp_path / "plan.toml")
    monkeypatch.setenv("TIEBREAK_PLAN", str(tmp_path / "plan.toml"))
    load(workspace, RECORDS)

    def found(*flags, experiment="by-score"):
        (found,) = cli("verdicts", experiment, "--json", *flags).json["verdicts"]
        return found | {"guardrails": {c["id"]: c["guardrail"] for c in found["criteria"]}}

    return found


def test_a_review_turns_a_hold_into_a_promotion_and_clears_misroutes(verdict, workspace):
    held, before = verdict(), to_iso(now_ms())
    assert [(each["criterion"], each["remedy"]) for each in held["missing"]] == [
        ("better", "labels"),
        ("worse", "labels"),
        ("action:alarm.query", "labels"),
        ("more-misroutes", "ratings"),
    ]
    assert held["guardrails"]["worse"] == "open"
    assert len({each["message"] for each in held["missing"]}) == 2

    label(workspace, PHRASES, "alarm.set")

    found = verdict()
    assert (found["verdict"], found["gain"]["requests"]["fixed"]) == ("promote", 210)
    assert found["guardrails"]["more-misroutes"] == "clear"
    assert verdict("--until", before)["verdict"] == "hold"


def test_a_waived_gain_clears_nothing_else_and_hides_no_harm(verdict, workspace, cli):
    assert cli("waive", "by-score", "gain", "--note", "No time to review").code == 0
    missing = [each["criterion"] for each in verdict()["missing"]]
    assert missing == ["action:alarm.query", "more-misroutes"]
    assert verdict()["missing"][0]["step"] == "Review them, or waive action:alarm.query"

    label(workspace, PHRASES, "alarm.query")

    assert re.match(
        r"Its picks are worse by 100.0 .*: fixed 0 requests and broke 210.", verdict()["reason"]
    )
    assert "is refuted" in cli("waive", "by-score", "gain", "--note", "Still").err


def more_routes(count, text, old, new, **fields):
    for n in range(count):
        who = {"time": T0 + n % 7 * DAY_MS + 500, "requestId": f"{text} {n}", "user": f"u{n % 5}"}
        route = {
            "type": "route",
            "experiment": "by-score",
            "strategy": "score-rank",
            "elapsedMs": 1,
        }
        yield who | route | {"text": f"{text} {n}", "firstMatch": old, "chosen": new} | fields
        yield who | {"type": "outcome", "success": True}


def test_a_harmed_action_holds_the_promotion_until_it_is_waived_by_name(verdict, workspace, cli):
    load(workspace, list(more_routes(8, "lost", "card.lost", "card.new")))
    label(workspace, PHRASES, "alarm.set")
    label(workspace, [f"lost {n}" for n in range(8)], "card.lost")
    held = verdict()
    assert (held["verdict"], held["gain"]["verdict"]) == ("hold", "better")
    assert held["reason"] == "It breaks card.lost: 8 of its 8 reviewed requests."
    assert held["gain"] == cli("compare", "by-score", "--json").json["comparisons"][0]["gain"]
    assert cli("waive", "by-score", "action:card.new", "--note", "Another").code == 1
    assert cli("waive", "by-score", "action:Card.Lost", "--note", "It is retired").code == 0
    assert verdict()["verdict"] == "promote"
    assert cli("waive", "by-score", "action:card.lost", "--withdraw", "--note", "No").code == 0
    assert verdict()["verdict"] == "hold"


@pytest.mark.parametrize("line", ['better = { metric = "gain"', 'baseline = "control"'])
def test_a_plan_can_protect_an_action(verdict, workspace, tmp_path, line):
    plan, joint = tmp_path / "plan.toml", ", " if "{" in line else "\n"
    plan.write_text(plan.read_text().replace(line, f'{line}{joint}protect = ["pay"]'))
    load(workspace, list(more_routes(1, "paid", "alarm.set", "pay")))
    label(workspace, PHRASES, "alarm.set")
    assert verdict()["guardrails"]["action:pay"] == "open"
    label(workspace, "paid 0", "pay")
    assert verdict()["verdict"] == "promote"


def test_a_goal_can_be_to_be_no_worse(verdict, workspace, tmp_path):
    load(workspace, list(more_routes(3000, "same", "alarm.query", "alarm.query")))
    label(workspace, PHRASES, "nothing")

    def state():
        return next(one["state"] for one in verdict()["criteria"] if one["id"] == "better")

    assert (verdict()["gain"]["verdict"], state()) == ("no-worse", "undecided")
    plan = tmp_path / "plan.toml"
    plan.write_text(plan.read_text().replace('"gain" } #', '"gain", at_least = -0.01 } #'))
    assert (state(), verdict()["guardrails"]["worse"]) == ("met", "clear")


def test_routes_that_hide_the_old_pick_keep_the_guardrail_open(verdict, workspace, cli):
    label(workspace, PHRASES, "alarm.set")
    load(workspace, list(more_routes(200, "hidden", None, "alarm.set")))
    found = verdict()
    assert (found["gain"]["verdict"], found["guardrails"]["worse"]) == ("better", "open")
    assert "than of its baseline's lack the old router's pick" in found["reason"]
    assert found["guardrails"]["more-misroutes"] == "open"
    assert cli("compare", "by-score", "--fail-on", "worse").code == 3


def test_a_shadow_that_lacks_requests_does_not_meet_its_goal(verdict, workspace, tmp_path):
    plan = tmp_path / "plan.toml"
    shadow = '[[experiments]]\nid = "new"\npoint = "router"\nstrategy = "s"\nsuccess = ["better"]\n'
    plan.write_text(plan.read_text() + shadow)
    served = [one for one in RECORDS if one.get("experiment") == "control"]
    changes = {"experiment": "new", "shadow": True, "chosen": "alarm.set"}
    load(workspace, [one | changes for one in served[:100]])
    label(workspace, PHRASES, "alarm.set")
    found = verdict(experiment="new")
    assert (found["verdict"], found["reason"]) == ("hold", "Its shadow lacks too many requests.")
    plan.write_text(plan.read_text() + "sampled = true")
    assert verdict(experiment="new")["verdict"] == "promote"


def test_the_pages_link_to_the_review_and_show_the_gain(verdict, workspace, home):
    with service(home) as api:
        pages = ("/", "/experiment?id=by-score")
        assert all("/review?experiment=by-score" in api.get(page).text for page in pages)
        label(workspace, PHRASES, "alarm.set")
        assert all("+100.0 points (" in api.get(page).text for page in pages)
        assert "fixed 210 requests" in api.get("/experiment?id=by-score&tab=evidence").text


@pytest.mark.parametrize("tag", ["by-score", "E2.1", "untagged"])
def test_a_routers_data_gets_none_of_typeagents_advice(api, cli, tmp_path, tag):
    load(api.workspace, list(routes(tag, "bandit", "alarm.set")))
    cli("veto", "E2.1", "--note", "no")
    cli("report", "--week", "2026-W20", "--out", tmp_path)

    shown = [api.get(page).text for page in ("/", f"/experiment?id={tag}", "/v1/verdicts")]
    shown += [cli("verdicts").out, cli("verdicts", "E2.1").out]
    shown += [(tmp_path / "2026-W20.md").read_text("utf-8")]
    for word in ("@config", "TypeAgent", "OTel", "collision-events"):
        assert [text for text in shown if word in text] == []


def test_the_terminal_says_each_thing_once_and_fits_a_screen(verdict, workspace, cli):
    label(workspace, PHRASES, "alarm.set")
    lines = cli("verdicts", "by-score").out.splitlines()

    for said in ("fixed 210 requests", "Failures: 0.0%", "sent nothing"):
        assert sum(said in line for line in lines) == 1, said
    assert "by-score-3 and by-score-4 have sent nothing for" in "".join(lines)
    rules = [line for line in lines if set(line) == {"\N{BOX DRAWINGS LIGHT HORIZONTAL}"}]
    assert 0 < max(map(len, rules)) <= 110


def test_quiet_testers_are_one_warning_on_every_page(verdict, home):
    with service(home) as api:
        for address in ("/experiment?id=by-score", "/health"):
            assert read(api, address).text.count("sent nothing") == 1
        assert "and 5 more have sent nothing" in read(api, "/health").text
        assert read(api, "/health?tab=testers").text.count("Quiet") == 10


def test_a_gain_that_only_an_action_holds_is_not_said_to_be_in_doubt(verdict, workspace, home, cli):
    load(workspace, list(more_routes(8, "lost", "card.lost", "card.new")))
    with service(home) as api:
        assert "Gain Open May be worse" in read(api, "/experiment?id=by-score").text
        label(workspace, PHRASES, "alarm.set")
        label(workspace, [f"lost {n}" for n in range(8)], "card.lost")
        text = read(api, "/experiment?id=by-score").text
    assert "Gain Open No worse overall" in text
    assert "Actions Open 1 harmed" in text
    assert "waive by-score worse" not in cli("verdicts", "by-score").out  # it would free nothing


@pytest.mark.parametrize(("silent", "passes"), [(140, True), (211, False)])
def test_most_differing_requests_must_come_with_text(verdict, workspace, cli, silent, passes):
    label(workspace, PHRASES, "alarm.set")
    records = more_routes(silent, "quiet", "alarm.query", "alarm.set")
    load(workspace, [{key: one[key] for key in one if key != "text"} for one in records])
    found, run = verdict(), cli("compare", "by-score", "--fail-on", "worse")
    assert found["gain"]["requests"]["compared"] == 210
    assert (found["verdict"], run.code) == (("promote", 0) if passes else ("hold", 3))
    if not passes:
        assert "never send text" in found["reason"]
        assert "never send text" in run.err
        assert found["guardrails"]["worse"] == "open"
        assert next(one for one in found["criteria"] if one["id"] == "better")["state"] != "met"
        assert found["missing"][0]["step"] == "Send their text, or waive the gain"
        assert cli("waive", "by-score", "gain", "--note", "It is private").code == 0
        assert [one["criterion"] for one in verdict()["missing"]] == ["more-misroutes"]


@pytest.mark.parametrize(("pick", "passes"), [("search", True), ("delete", False)])
def test_picks_that_differ_at_another_point_pass_no_gate(verdict, workspace, cli, pick, passes):
    label(workspace, PHRASES, "alarm.set")
    load(workspace, list(more_routes(30, "find", "search", pick, point="tools")))
    gate = ("compare", "by-score", "--fail-on", "worse")
    found, run = verdict(), cli(*gate)
    assert "Left out: 30 requests at other points" in run.out
    assert (found["verdict"], run.code) == (("promote", 0) if passes else ("hold", 3))
    assert ("at other points" in found["reason"]) != passes
    assert cli(*gate, "--kind", "router").code == 0
