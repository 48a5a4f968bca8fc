"""The Argo Rollouts template, against Argo's schema and a real service's answers."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import httpx
import pytest
import yaml

from formats.errors import TiebreakError
from formats.times import DAY_MS, now_ms
from store.plan import store_plan, stored_plan
from tests.support.access import issue
from tests.support.events import T0
from tests.support.local import load, service
from tests.support.processes import eventually, need, program
from tests.support.routes import outcome, route
from tests.verdicts.test_plan_draft import CANARY, arm

ROOT = Path(__file__).parents[2]
FOLDER, NPM = ROOT / "deploy/argo", ROOT / ".tools/npm"
TEMPLATE = yaml.safe_load((FOLDER / "analysis-template.yaml").read_text())
(METRIC,) = TEMPLATE["spec"]["metrics"]

VALIDATE = """
const kinds = await import("@kubernetes-models/argo-rollouts/argoproj.io/v1alpha1");
new kinds[process.argv[1]](JSON.parse(process.argv[2])).validate();
"""


def measure(api, experiment="v2"):
    """As Argo's web provider does."""
    web = METRIC["provider"]["web"]
    args = {"url": str(api.base_url).rstrip("/"), "experiment": experiment, "token": api.token}

    def filled(text):
        return re.sub(r"{{args\.(\w+)}}", lambda found: args[found[1]], text)

    headers = {header["key"]: filled(header["value"]) for header in web["headers"]}
    response = httpx.get(filled(web["url"]), headers=headers, trust_env=False)
    if not response.is_success:
        return "Error"
    result = response.json()[re.fullmatch(r"{\$\.(\w+)}", web["jsonPath"])[1]]
    for phase, condition in (("Failed", "failureCondition"), ("Successful", "successCondition")):
        if result == re.fullmatch('result == "(.+)"', METRIC[condition])[1]:
            return phase
    return "Inconclusive"


def analysis(phases):
    """What Argo makes of a metric without a count."""
    assert "count" not in METRIC
    seen, in_a_row, last = Counter(), 0, None
    for phase in phases:
        seen[phase] += 1
        in_a_row, last = in_a_row + 1 if phase == last else 1, phase
        if seen["Failed"] > METRIC["failureLimit"]:
            return "Failed"
        if seen["Inconclusive"] > METRIC["inconclusiveLimit"]:
            return "Inconclusive"
        if phase == "Error" and in_a_row > METRIC["consecutiveErrorLimit"]:
            return "Error"
        if phase == "Successful" and in_a_row >= METRIC["consecutiveSuccessLimit"]:
            return "Successful"
    return "Running"


@pytest.fixture
def canary(cli, workspace, home, tmp_path):
    """A service at which v2 is to be promoted, v3 to be aborted, and v4 has too little."""
    versions = {"stable": (300, 0), "v2": (300, 0), "v3": (60, 0.5), "v4": (3, 0)}
    start = now_ms() - T0 - 2 * DAY_MS - 1000
    arms = (arm(name, *own, start=start, **CANARY) for name, own in versions.items())
    load(workspace, [record for records in arms for record in records])
    unused = '[[experiments]]\nid = "v5"\npoint = "router"\nstrategy = "s"\nsuccess = ["measured"]'
    (file := tmp_path / "plan.toml").write_text(cli("plan", "init", "-").out + unused)
    cli("plan", "apply", file)
    token = issue(workspace.store, "argo", "read")
    with service(home) as api:
        api.token = token
        yield api


def test_it_goes_on_rolls_back_or_waits_as_the_verdict_says(canary):
    a_month = 30 * 24 * 60
    ends = {
        name: analysis([measure(canary, name)] * a_month) for name in ("v2", "v3", "v4", "v5", "v9")
    }
    assert ends == {
        "v2": "Successful",
        "v3": "Failed",
        "v4": "Running",
        "v5": "Running",
        "v9": "Error",
    }
    waiting, promoted = [measure(canary, "v4")], [measure(canary)]
    assert analysis(waiting * a_month + promoted * 30) == "Successful"

    canary.token = "revoked"
    assert measure(canary) == "Error"


def test_stale_figures_do_not_promote_and_still_abort(canary, workspace, monkeypatch):
    def assert_held():
        eventually(lambda: measure(canary) == "Inconclusive")
        assert measure(canary, "v3") == "Failed"

    def fail(*_):
        raise TiebreakError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("analytics.verdicts.gate.now_ms", lambda: now_ms() + 601_000)
        assert_held()
    with monkeypatch.context() as patch:
        patch.setattr(canary.workspace, "deriver", fail)
        assert_held()
    eventually(lambda: measure(canary) == "Successful")
    store_plan(workspace.store, b"[[", stored_plan(workspace.store).version)
    assert_held()


def test_only_new_routes_with_outcomes_make_the_figures_fresh(canary, workspace, monkeypatch):
    later = now_ms() + 601_000

    def after(*records):
        monkeypatch.setattr("time.time_ns", lambda: later * 1_000_000)
        load(workspace, records)
        canary.workspace.refresh()
        return measure(canary)

    def request(id_, time):
        at = time - T0
        return route(at, id_, experiment="v2", **CANARY), outcome(at + 1, id_, success=True)

    assert after(*request("from a backlog", later - 700_000)) == "Inconclusive"
    routed, ended = request("new", later)
    assert after(routed) == "Inconclusive"
    assert after(ended) == "Successful"


def test_a_canary_under_the_baselines_name_waits(canary):
    assert measure(canary, "stable") == "Inconclusive"


def test_a_step_outlasts_the_age_that_it_allows():
    """Or it could pass on the last step's traffic alone."""
    max_age = int(re.search(r"maxAgeSeconds=(\d+)", METRIC["provider"]["web"]["url"])[1])
    minutes = int(METRIC["interval"].removesuffix("m")) * METRIC["consecutiveSuccessLimit"]
    assert 60 * minutes > max_age


@pytest.mark.parametrize("name", ["analysis-template.yaml", "rollout.yaml"])
def test_argos_schema_takes_it(name):
    need((NPM / "node_modules/@kubernetes-models").is_dir(), "the npm packages of .ci/run")

    def problems(manifest):
        command = [program("node"), "--input-type=module", "-e", VALIDATE]
        arguments = [manifest["kind"], json.dumps(manifest)]
        done = subprocess.run([*command, *arguments], cwd=NPM, capture_output=True, text=True)
        return done.stderr

    text = (FOLDER / name).read_text()
    assert problems(yaml.safe_load(text)) == ""
    assert "must be" in problems(
        yaml.safe_load(re.sub(r"(timeoutSeconds|setWeight): ", r"\1: x", text))
    )
