import pytest

from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import record_decision
from formats.times import DAY_MS, now_ms
from tests.support.events import T0, collision, config
from tests.support.local import ingest, load
from tests.verdicts.traffic import traffic

DAY_3 = T0 + 3 * DAY_MS
HEALTHY = {"n": 12}


def warnings(workspace, until=DAY_3):
    result = current_verdicts(workspace, "E2.1", until)
    found = [*result.verdicts[0].health, *result.health]
    return {(each.check, each.tester, each.count) for each in found}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], set()),
        ([{"n": 2, "testers": ["cy"], "received": False}], {("no-denominator", "cy", 2)}),
        ([{"n": 3, "strategy": "priority"}], {("other-strategy", None, 3)}),
        ([{"n": 2, "kind": "llmSelect"}], {("other-point", None, 2)}),
        ([{"n": 6, "testers": ["ada"]}], set()),  # exactly two thirds
        ([{"n": 7, "testers": ["ada"]}], {("dominant-tester", "ada", 13)}),
        (
            [
                {"n": 3, "strategy": "context-weight"},
                {"n": 5, "strategy": "context-weight", "chosen": None},  # it abstained
            ],
            {("context-weight", None, 3)},
        ),
        ([{"n": 14}, {"n": 14}], {("no-ratings", "ada", 20), ("no-ratings", "bob", 20)}),
        ([{"n": 28}, {"n": 1, "feedback": ["up"]}], {("no-ratings", "bob", 20)}),
        ([{"n": 4, "experiment": None}], {("untagged", None, 4)}),
        ([{"n": 4, "experiment": "E21"}], {("unplanned", None, 4)}),
        ([{"n": 2, "experiment": "E2.3", "testers": ["ada"]}], set()),  # one after the other
        (
            [{"n": 2, "experiment": "E2.3", "testers": ["ada"]}, HEALTHY],
            {("two-experiments", "ada", 2)},
        ),
    ],
)
def test_each_fault_gives_its_warning_and_no_other(workspace, rows, expected):
    load(workspace, traffic(HEALTHY, *rows, experiment="E2.1"))
    assert warnings(workspace) == expected


def test_requests_made_with_detection_off_are_no_denominator(workspace):
    off = config(-1000, "grammarMatch detect off", tester="cy")
    tag = config(-2000, "telemetry experimentId", "E2.1", tester="cy")
    quiet = traffic({"n": 3, "testers": ["cy"], "collides": False})
    load(workspace, [tag, off, *quiet])
    assert warnings(workspace) == {("no-denominator", "cy", 3)}


def test_a_tester_without_the_database_log_is_told_how_to_send_ratings(workspace):
    load(workspace, [collision(0, "r", "E2.1", strategy="score-rank")], "cy")
    (verdict,) = current_verdicts(workspace, "E2.1", DAY_3).verdicts
    (warning,) = [each for each in verdict.health if each.check == "no-ratings"]
    assert (warning.tester, "`@config log db on`" in warning.advice) == ("cy", True)
    assert "@config log db on" in verdict.card.opt_in


def test_a_tester_is_silent_until_they_move_on_or_the_experiment_ends(workspace):
    moved_on = {"n": 1, "testers": ["bob"], "days": [3], "experiment": "E1.3"}
    load(workspace, traffic(HEALTHY, moved_on, experiment="E2.1"))
    day_9 = T0 + 9.5 * DAY_MS

    assert warnings(workspace, T0 + 5 * DAY_MS) == set()
    assert warnings(workspace, int(day_9)) == {("silent-tester", "ada", 7)}

    given = {"author": "owner", "status": "complete", "at": DAY_3}
    record_decision(workspace.store, workspace.plan, "E2.1", "status", **given)
    assert warnings(workspace, int(day_9)) == set()


def test_a_tester_under_an_unplanned_tag_can_be_silent_too(workspace):
    load(workspace, traffic({"n": 1, "testers": ["cy"]}, experiment="trial"))
    assert ("silent-tester", "cy", 9) in warnings(workspace, int(T0 + 9.5 * DAY_MS))


def test_a_clock_two_weeks_ahead_is_flagged_and_its_event_counted(workspace):
    day = (now_ms() - T0) / DAY_MS + 14
    load(workspace, traffic({"n": 1, "days": [day], "received": False}, experiment="E2.1"))

    (verdict,) = current_verdicts(workspace, "E2.1").verdicts

    assert verdict.collisions == 1
    assert "ada sent 1 record dated up to 14 days after arrival." in [
        w.message for w in verdict.health
    ]


def test_quarantined_lines_are_counted(workspace):
    ingest(workspace.store, b'{"kind": 1}\n{"kind": 2}\n')
    assert warnings(workspace) == {("quarantine", None, 2)}


def test_a_warning_links_to_its_events(api):
    rows = (HEALTHY, {"n": 3, "strategy": "priority"})
    load(api.workspace, traffic(*rows, experiment="E2.1"))

    *silent, warning = api.get("/v1/verdicts/E2.1").json()["health"]

    assert [each["check"] for each in silent] == ["silent-tester"] * 2  # which is graver
    assert warning["advice"].startswith("Have ada and bob run")
    assert api.get("/v1/events", params=warning["events"]).json()["total"] == warning["count"] == 3
