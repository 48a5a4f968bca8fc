"""`plan init` gives each experiment in the data the criteria that its data can settle."""

import tomllib

import pytest

from analytics.plan_files import built_in_plan
from formats.times import DAY_MS
from tests.support.events import collision
from tests.support.local import load
from tests.support.routes import outcome, route

CANARY = {"candidates": None}


def arm(name, size=300, failing=None, start=0, **fields):
    """Over three days. With `failing`, a share, each route has an outcome."""
    records = []
    for n in range(size):
        at, id_, user = start + n % 3 * DAY_MS + n, f"{name}{n}", f"user{n % 40}"
        records.append(
            route(at, id_, **{"user": user, "experiment": name, "text": f"ask {n}"} | fields)
        )
        if failing is not None:
            records.append(outcome(at + 1, id_, user, success=n >= failing * size))
    return records


@pytest.fixture
def drafted(cli, workspace, tmp_path):
    def drafted(records, *flags):
        load(workspace, records)
        file = tmp_path / "plan.toml"
        assert cli("plan", "init", file, *flags).code == 0
        assert cli("plan", "apply", file).code == 0
        return {own["id"]: own for own in tomllib.loads(file.read_text("utf-8"))["experiments"]}

    return drafted


def verdict(cli, experiment):
    verdicts = cli("verdicts", "--json").json["verdicts"]
    return next(own for own in verdicts if own["id"] == experiment)


def test_without_data_it_writes_the_example(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TIEBREAK_PLAN", str(tmp_path / "about-to-be-written.toml"))
    assert cli("plan", "init", "--for", "router", "-").out == built_in_plan("router")


def test_a_router_that_records_everything_gets_every_criterion(drafted):
    ratings = [outcome(5, "new0", "user0", rating="up")]
    own = {"point": "intents", "elapsedMs": 3, "failing": 0}
    plan = drafted(arm("new", 9, strategy="bandit", **own) + arm("Control", 5, **own) + ratings)
    assert plan["new"] == {
        "id": "new",
        "point": "intents",
        "strategy": "bandit",
        "baseline": "Control",
        "success": ["better"],
        "abort": ["worse", "more-misroutes", "more-failures", "slower"],
    }


@pytest.mark.parametrize(
    ("failing", "expected"), [(0, "promote"), (0.5, "abort"), (None, "hold")], ids=str
)
def test_a_canary_is_judged_on_its_outcomes_even_if_it_sends_none(cli, drafted, failing, expected):
    plan = drafted(arm("control", failing=0, **CANARY) + arm("new", failing=failing, **CANARY))
    assert (plan["new"]["success"], plan["new"]["abort"]) == (["measured"], ["more-failures"])
    assert "# No `slower`: that takes routes with `elapsedMs`." in cli("plan", "show").out
    assert verdict(cli, "new")["verdict"] == expected


def test_a_shadow_has_no_guardrail_on_outcomes(cli, drafted):
    served = arm("live", 30, failing=0, chosen="alarm.query", **CANARY)
    shadows = [
        record | {"experiment": "dark", "shadow": True, "chosen": "alarm.set"}
        for record in served
        if record["type"] == "route"
    ]
    plan = drafted(served + shadows)
    assert (plan["dark"]["baseline"], plan["dark"]["abort"]) == ("live", ["worse"])
    assert {lack["remedy"] for lack in verdict(cli, "dark")["missing"]} == {"labels"}


@pytest.mark.parametrize(
    "records",
    [
        arm("control", elapsedMs=1, **CANARY) + arm("new", elapsedMs=1, **CANARY),
        arm("new", failing=0.5, **CANARY),
        arm("new", failing=0.5, **CANARY) + arm("other", 200, failing=0, **CANARY),
    ],
    ids=["no outcomes", "no baseline", "taken for the baseline"],
)
def test_what_nothing_would_judge_waits_for_a_person(cli, drafted, records):
    drafted(records)
    assert [lack["remedy"] for lack in verdict(cli, "new")["missing"]] == ["sign-off"]


def test_the_baseline_is_the_oldest_unless_it_is_named(cli, drafted):
    assert drafted(arm("a", 9, start=DAY_MS) + arm("b", 3))["a"]["baseline"] == "b"
    assert 'baseline = "a"' in cli("plan", "init", "-", "--baseline", "A").out
    assert "no experiment 'c'" in cli("plan", "init", "-", "--baseline", "c").err


def test_names_stay_text(drafted):
    name = 'é"\\ ]]\n# x = 1\x7f<b>'
    assert set(
        drafted(arm(name, 2, point=name, strategy=name) + arm("CONTROL", 2) + arm("control", 1))
    ) == {name, "CONTROL"}


def test_the_built_in_plan_is_only_beside_typeagents_data_or_none(cli, workspace):
    def planned():
        return len(cli("verdicts", "--json").json["verdicts"])

    assert planned() == 10
    load(workspace, arm("new", 1))
    assert planned() == 0
    assert "plan init --for router" in cli("verdicts", "new").err
    assert cli("verdicts", "--fail-on", "abort").code == 1
    load(workspace, [collision()])
    assert planned() == 10


def test_routes_without_a_user_are_told_to_name_one(cli, drafted):
    drafted(arm("control", 3) + arm("new", 3, user=None))
    advice = {warning["check"]: warning["advice"] for warning in verdict(cli, "new")["health"]}
    assert advice["no-user"] == "Give each route record a `user`."


def test_a_mistyped_tag_gets_the_nearest_one_and_its_senders_names(cli, workspace, drafted):
    drafted(arm("control", 3) + arm("by-score", 3))
    load(workspace, arm("by-scroe", 4) + arm("by-score", 4, start=9, strategy="other"))
    load(workspace, arm("by-score", 3, start=99))
    result = cli("verdicts", "--json").json
    warnings = {one["check"]: one for one in result["health"] + verdict(cli, "by-score")["health"]}
    assert "Did you mean by-score?" in warnings["unplanned"]["message"]
    for check in ("unplanned", "other-strategy"):
        assert "user0, user1, user2 and user3" in warnings[check]["advice"]
