from concurrent.futures import ThreadPoolExecutor

import pytest

from analytics.verdicts.decisions import list_decisions, record_decision
from tests.support.access import bearer, issue
from tests.support.local import load, service
from tests.verdicts.traffic import traffic


def test_the_gate_trips_on_its_verdict_or_a_worse_one(cli, workspace):
    load(workspace, traffic({"n": 2}))

    def codes(*experiment):
        gates = ("abort", "hold", "no-data")
        return [cli("verdicts", *experiment, "--fail-on", gate).code for gate in gates]

    assert codes("E1.2") == [0, 3, 3]
    assert codes("E1.3") == [1, 1, 3]  # it judged nothing
    cli("veto", "e1.3", "--note", "crashes")
    assert cli("verdicts").code == 0
    assert cli("verdicts", "E1.2", "--fail-on", "abort").code == 0
    tripped = cli("verdicts", "--fail-on", "abort", "--json")
    assert (tripped.code, tripped.json["verdicts"][2]["verdict"]) == (3, "abort")


def test_a_card_shows_the_veto_as_text_with_its_rollback(cli, workspace):
    load(workspace, traffic({"n": 4, "experiment": "E1.2"}, {"n": 4}, experiment="E2.1"))
    cli("veto", "E2.1", "--note", "[red]\x1b[2J key sk-abcdefghijkl", "--author", "Grace")

    card = cli("verdicts", "E2.1").out

    assert "vetoed by Grace: [red]\\x1b[2J key ******" in card
    assert "mark it aborted\n  @config collision grammarMatch strategy first-match" in card
    assert "Baseline E1.2" in card


def test_a_withdrawal_is_a_record_too(cli):
    cli("sign-off", "E1.2", "--note", "fine")
    cli("sign-off", "E1.2", "--note", "too soon", "--withdraw")
    cli("note", "E1.2", "--note", "ask Bob")
    cli("status", "E1.2", "blocked")

    log = cli("decisions", "E1.2", "--json").json["decisions"]

    assert [(each["kind"], each["standing"], each["withdraws"]) for each in log] == [
        ("sign-off", False, []),
        ("withdraw-sign-off", True, [1]),
        ("note", True, []),
        ("status", True, []),
    ]
    assert cli("verdicts", "E1.2", "--json").json["verdicts"][0]["status"] == "blocked"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("veto", "E9", "--note", "x"), "the plan has no experiment 'E9'"),
        (("veto", "E1.2", "--note", " "), "the note is empty"),
        (("veto", "E1.2", "--note", "x" * 2001), "the limit is 2,000"),
        (("veto", "E1.2", "--note", "x", "--withdraw"), "E1.2 has no standing veto"),
    ],
)
def test_a_bad_decision_is_refused_and_not_stored(cli, arguments, cause):
    run = cli(*arguments)
    assert run.code == 1
    assert cause in run.err
    assert cli("decisions", "--json").json == {"decisions": []}


def test_decisions_made_at_once_are_all_kept(workspace):
    def note(number):
        record_decision(
            workspace.store, workspace.plan, "E1.2", "note", author="a", note=str(number)
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(note, range(20)))

    kept = list_decisions(workspace.store, workspace.plan).decisions
    assert sorted(int(each.note) for each in kept) == list(range(20))


def test_routes_answer_as_the_commands_do(cli, api):
    load(api.workspace, traffic({"n": 4, "asked": ["list", "list"]}, experiment="E2.5"))
    new = {"experiment": "E2.5", "kind": "status", "status": "aborted", "author": "Grace"}
    assert api.post("/v1/decisions", json=new).json()["author"] == "Grace"

    for name in ("verdicts", "decisions"):
        assert api.get(f"/v1/{name}").json() == cli(name, "--json").json
    assert api.get("/v1/verdicts?experiment=E2.5").json() == cli("verdicts", "E2.5", "--json").json
    assert api.get("/v1/plan").json() == cli("plan", "check", "--json").json
    assert api.get("/v1/verdicts/E2.5?until=2026-05-11").json()["verdict"] == "no-data"
    assert api.get("/v1/verdicts/no/such").status_code == 404
    assert api.post("/v1/decisions", json=new | {"kind": "veto", "note": "x"}).status_code == 400

    criteria = api.get("/v1/verdicts/E2.5").json()["criteria"]
    (loops,) = [one["events"] for one in criteria if one["metric"] == "clarify-loops"]
    looped = api.get("/v1/events", params=loops).json()["events"]
    assert len(looped) == 4
    assert len(api.get(f"/v1/requests/{looped[0]['requestId']}").json()["collisions"]) == 2


def test_only_an_admin_decides_and_under_their_tokens_name(home, workspace):
    admin, reader = issue(workspace.store, "grace", "admin"), issue(workspace.store, "rex", "read")
    veto = {"experiment": "E1.2", "kind": "veto", "note": "no", "author": "someone else"}
    with service(home) as api:
        assert api.post("/v1/decisions", json=veto, headers=bearer(reader)).status_code == 403
        assert (
            api.post("/v1/decisions", json=veto, headers=bearer(admin)).json()["author"] == "grace"
        )
        assert api.get("/v1/verdicts/E1.2", headers=bearer(reader)).json()["verdict"] == "abort"
