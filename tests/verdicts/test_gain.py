"""Gain as a goal and a guardrail, and verdicts on a router's records."""

import pytest

from formats.times import DAY_MS, now_ms, to_iso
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

    def found(*flags):
        (found,) = cli("verdicts", "by-score", "--json", *flags).json["verdicts"]
        return found | {"guardrails": {c["id"]: c["guardrail"] for c in found["criteria"]}}

    return found


def test_a_review_turns_a_hold_into_a_promotion_and_clears_misroutes(verdict, workspace):
    held, before = verdict(), to_iso(now_ms())
    assert [(each["criterion"], each["remedy"]) for each in held["missing"]] == [
        ("better", "labels"),
        ("more-misroutes", "ratings"),
    ]
    assert held["guardrails"]["worse"] == "clear"

    label(workspace, PHRASES, "alarm.set")

    found = verdict()
    assert (found["verdict"], found["gain"]["requests"]["fixed"]) == ("promote", 210)
    assert found["guardrails"]["more-misroutes"] == "clear"
    assert verdict("--until", before)["verdict"] == "hold"


def test_a_waived_gain_clears_nothing_else_and_hides_no_harm(verdict, workspace, cli):
    assert cli("waive", "by-score", "gain", "--note", "No time to review").code == 0
    assert [each["criterion"] for each in verdict()["missing"]] == ["more-misroutes"]

    label(workspace, PHRASES, "alarm.query")

    assert verdict()["reason"] == "Its gain is worse: fixed 0 requests and broke 210."
    assert "is refuted" in cli("waive", "by-score", "gain", "--note", "Still").err


def test_the_pages_link_to_the_review_and_show_the_gain(verdict, workspace, home):
    with service(home) as api:
        pages = ("/", "/experiment?id=by-score")
        assert all("/review?experiment=by-score" in api.get(page).text for page in pages)
        label(workspace, PHRASES, "alarm.set")
        assert all('aria-label="210 fixed' in api.get(page).text for page in pages)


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
