"""Waivers, and starting, pausing and ending runs."""

import msgspec

from analytics.verdicts.decisions import record_decision
from formats.times import DAY_MS
from tests.support.events import T0, iso
from tests.support.local import load
from tests.verdicts.traffic import traffic


def verdict(cli, experiment="E2.5"):
    return cli("verdicts", experiment, "--json").json["verdicts"][0]


def criterion(cli, id_):
    return next(each for each in verdict(cli)["criteria"] if each["id"] == id_)


def resolving(**row):
    return traffic({"n": 102, "asked": ["list"], "resolved": True} | row, experiment="E2.5")


def test_a_waiver_is_by_name_for_one_run_and_shown(cli, workspace, tmp_path):
    load(workspace, resolving())
    assert {each["criterion"] for each in verdict(cli)["missing"]} == {
        "more-misroutes",
        "more-failures",
    }
    cli("waive", "E2.5", "more-misroutes", "--note", "No baseline", "--author", "Grace")
    run = cli("waive", "e2.5", "Failure-Rate", "--note", "Nor here", "--author", "Grace")

    assert "The verdict is promote" in run.out
    assert "was waived by Grace: No baseline" in cli("verdicts").out
    found = criterion(cli, "more-misroutes")
    assert (found["guardrail"], found["clear"], found["waived"]) == ("open", False, True)

    cli("waive", "E2.5", "more-failures", "--note", "On second thoughts", "--withdraw")
    assert [each["criterion"] for each in verdict(cli)["missing"]] == ["more-failures"]
    cli("start", "E2.5", "--yes")
    assert not criterion(cli, "more-misroutes")["waived"]


def test_what_cannot_be_waived_is_refused(cli, workspace):
    load(workspace, resolving(n=1, asked=["list", "list"]))
    for name, cause in {
        "clarify-loop": "is tripped",
        "veto": "cannot be waived",
        "resolves": "these can: clarify-loop, more-misroutes, more-failures, slow",
    }.items():
        run = cli("waive", "E2.5", name, "--note", "x")
        assert (run.code, cause in run.err) == (1, True), run.err
    assert cli("decisions", "--json").json == {"decisions": []}


def test_a_start_is_confirmed_says_what_it_leaves_and_can_be_undone(cli, workspace):
    load(workspace, resolving(n=6))
    cli("veto", "E2.5", "--note", "no", "--author", "Grace")
    behind = "leaves behind 6 collision events, 6 requests, the veto by Grace and the verdict abort"

    refused = cli("start", "E2.5")
    assert (refused.code, behind in refused.err) == (1, True)
    assert behind in cli("start", "E2.5", "--yes").out
    assert verdict(cli)["verdict"] == "no-data"
    cli("start", "E2.5", "--withdraw")
    assert verdict(cli)["verdict"] == "abort"


def test_a_backdated_run_counts_what_came_after_its_start(cli, workspace):
    load(workspace, resolving(n=6))
    for day, kind in ((0, "veto"), (2, "sign-off")):
        given = {"author": "a", "note": "n", "at": T0 + day * DAY_MS}
        record_decision(workspace.store, workspace.plan, "E2.5", kind, **given)

    assert cli("start", "E2.5", "--since", "2999-01-01", "--yes").code == 1
    cli("start", "E2.5", "--since", "2026-05-12", "--yes")

    found = verdict(cli)
    assert (found["collisions"], found["card"]["started"]) == (4, "2026-05-12T00:00:00Z")
    assert [each["kind"] for each in found["decisions"] if each["standing"]] == [
        "sign-off",
        "start",
    ]


def test_a_card_says_when_it_ended_and_what_came_of_it(cli, workspace):
    load(workspace, resolving(n=6))
    assert verdict(cli)["card"]["ended"] is None
    ended = cli("status", "E2.5", "aborted", "--note", "Too chatty", "--author", "Grace", "--json")

    card = verdict(cli)["card"]
    assert (card["started"][:19], card["ended"]) == (iso(T0 + 10_000)[:19], ended.json["time"])
    assert card["result"].startswith("Marked aborted by Grace: Too chatty. The verdict is abort")


def test_running_after_a_block_that_the_first_release_stored_is_still_a_new_run(cli, workspace):
    load(workspace, resolving(n=6))
    for id_, status in enumerate(("running", "blocked", "running"), 1):
        stored = {"experiment": "E2.5", "kind": "status", "author": "a", "note": "", "id": id_}
        stored |= {"time": T0 + (id_ - 1) * DAY_MS, "status": status, "withdraws": [], "format": 1}
        workspace.store.put_state(f"decision/{id_:08}", msgspec.json.encode(stored), None)
    assert verdict(cli)["collisions"] == 2


def test_the_data_that_a_hold_asks_for_would_settle_it(cli, workspace):
    def diverging(tenths, days):
        rows = ({"n": tenths, "diverged": True, "days": days}, {"n": 9 * tenths, "days": days})
        load(workspace, traffic(*rows, experiment="E2.1"))
        return verdict(cli, "E2.1")

    held = diverging(10, [0, 1, 2, 3, 4])
    (missing,) = [one for one in held["missing"] if one["criterion"] == "diverges"]
    more = missing["moreEvents"]

    assert missing["moreDays"] == -(-more // 20)  # at 20 events a day
    assert diverging(more * 7 // 100, [5])["criteria"][0]["state"] == "undecided"
    assert diverging(more * 3 // 100 + 1, [6])["criteria"][0]["state"] == "met"


def test_the_form_records_one_decision_and_starts_no_run_unasked(api):
    def post(times=1, **fields):
        seen = len(api.get("/v1/decisions").json()["decisions"])
        data = {"author": "Grace", "note": "Fine", "seen": seen} | fields
        for _ in range(times):
            response = api.post("/experiment?id=E2.5", data=data, follow_redirects=True)
        return response

    load(api.workspace, resolving(n=6))
    for kind in ("sign-off", "withdraw-sign-off"):
        assert "Recorded, by Grace" in post(times=2, kind=kind).text
    assert post(kind="start").status_code == 400
    assert "started a run" in post(kind="start", confirmed="true", since="2026-05-12").text
    assert "Nothing changed" in post(kind="status", status="running").text
    assert "set blocked" in post(times=2, kind="status", status="blocked").text
    assert "resumed the run" in post(kind="status", status="running").text
    assert "waiver of slow" in post(kind="waiver", criterion="slow").text

    found = api.get("/v1/verdicts/E2.5").json()
    assert found["collisions"] == 4
    assert [each["kind"] for each in found["decisions"]] == [
        *("sign-off", "withdraw-sign-off", "start", "status", "status", "waiver")
    ]

    for since in ("2026-05-13", "2026-05-14"):
        post(kind="start", confirmed="true", since=since)
    for since in ("2026-05-13", "2026-05-12"):  # each a double click, and both within a minute
        post(times=2, kind="withdraw-start")
        assert api.get("/v1/verdicts/E2.5").json()["runStartedAt"].startswith(since)
