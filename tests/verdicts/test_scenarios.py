import tomllib
from pathlib import Path
from typing import get_args

import pytest

from analytics.plan.model import Status
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import record_decision
from formats.times import DAY_MS
from tests.support.events import T0
from tests.support.local import load
from tests.verdicts.traffic import traffic

SCENARIOS = {
    name: scenario
    for file in ("scenarios.toml", "guardrails.toml")
    for name, scenario in tomllib.loads(Path(__file__).with_name(file).read_text("utf-8")).items()
}


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
def test_scenario(workspace, scenario):
    experiment = scenario["experiment"]
    load(workspace, traffic(*scenario.get("traffic", ()), experiment=experiment))
    for day, what in scenario.get("decisions", ()):
        kind, status = ("status", what) if what in get_args(Status) else (what, None)
        given = {"author": "owner", "note": "why", "status": status, "at": T0 + day * DAY_MS}
        record_decision(workspace.store, workspace.plan, experiment, kind, **given)
    for criterion in scenario.get("waived", ()):
        given = {"author": "owner", "note": "why", "criterion": criterion}
        record_decision(workspace.store, workspace.plan, experiment, "waiver", **given)

    (found,) = current_verdicts(workspace, experiment).verdicts

    assert found.verdict == scenario["verdict"], found.reason
    said = " ".join([found.reason, *(missing.message for missing in found.missing)])
    says = scenario.get("says", [])
    assert [part for part in ([says] if isinstance(says, str) else says) if part not in said] == []
    assert scenario.get("reason", found.reason) == found.reason
    assert bool(found.missing) == (found.verdict == "hold")
    assert scenario.get("states", {}).items() <= {c.id: c.state for c in found.criteria}.items()
    guardrails = {c.id: c.guardrail for c in found.criteria}
    assert scenario.get("guardrails", {}).items() <= guardrails.items()
    details = {c.id: c.detail for c in found.criteria}
    assert all(words in details[id_] for id_, words in scenario.get("details", {}).items()), details
    assert scenario.get("values", {}).items() <= {c.id: c.value for c in found.criteria}.items()


@pytest.mark.interop
def test_the_real_capture(cli, shared_data):
    folder = shared_data / "typeagent"
    assert cli("import", folder / "dispatcherlogs.mongo.jsonl", folder / "testers").code == 0

    verdicts = {each["id"]: each for each in cli("verdicts", "--json").json["verdicts"]}
    groups = cli("summary", "--by", "point", "--kind", "grammarMatch", "--json").json["groups"]
    clarify = {group["experiment"]: group["clarify"] for group in groups}

    assert [verdicts[id_]["verdict"] for id_ in ("E2.5", "E1.2", "E2.3")] == [
        "abort",
        "hold",
        "hold",
    ]
    assert [c["id"] for c in verdicts["E2.5"]["criteria"] if c["state"] == "met"] == [
        "clarify-loop"
    ]
    for id_, expected in {"E2.5": (8, 0, 5), "E2.5-pref": (4, 3, 0)}.items():
        own = clarify[id_]
        assert (own["requests"], own["resolved"]["hits"], own["loops"]) == expected
