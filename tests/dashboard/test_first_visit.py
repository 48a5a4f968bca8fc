"""A router's owner, from an empty install to a verdict, by the pages alone."""

import json
import shlex
import subprocess

from playwright.sync_api import expect

from tests.dashboard.browsing import check, link
from tests.dashboard.reading import Document, read
from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import collision, jsonl
from tests.verdicts.test_plan_draft import CANARY, arm


def form_on(api, address):
    fields = (own for tag, own in read(api, address).elements if tag == "input")
    return {own["name"]: own["value"] for own in fields if own.get("type") == "hidden"}


def planned(api):
    return {one["id"]: one["baseline"] for one in api.get("/v1/plan").json()["experiments"]}


def test_the_pages_lead_to_a_verdict_without_a_restart(visit, api, tmp_path):
    page = visit(api)
    page.goto("/")
    check(page)
    shown = page.locator(".commands pre").all_inner_texts()
    route, outcome = map(json.loads, shown[0].splitlines())
    records = []
    for n in range(200):
        ids = {"requestId": n, "user": f"user{n % 50}"}
        records.append(
            route | ids | {"experiment": "new" if n >= 100 else "control", "text": str(n)}
        )
        records.append(outcome | ids | {"success": n < 150})
    (tmp_path / "routes.jsonl").write_bytes(jsonl(records))
    subprocess.run([*shlex.split(shown[1]), "--noproxy", "*"], cwd=tmp_path, check=True)
    api.workspace.refresh()

    page.reload()
    check(page)
    assert "E1.2" not in page.content()
    page.get_by_role("button", name="Use this plan").click()
    expect(page.locator("main")).to_contain_text("Roll it back")

    local.load(api.workspace, arm("newer", 3))
    page.reload()
    link(page, "Add to the plan").click()
    check(page)
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("/")
    assert planned(api) == {"control": None, "new": "control", "newer": "control"}


def test_nobody_is_told_to_roll_out_the_baseline(api, cli):
    local.load(api.workspace, arm("control", failing=0, **CANARY) + arm("new", 3, 0, **CANARY))
    api.post("/plan", data=form_on(api, "/"))
    for text in (read(api, "/").text, read(api, "/experiment?id=control").text):
        assert "Others are compared with it" in text
        assert "Promote" not in text
        assert "Roll it out" not in text
    assert cli("report", "--week", "2026-W20", "--json").json["headline"] == "Hold new."


def test_a_refused_plan_keeps_what_was_typed_and_the_plan_in_force(api):
    local.load(api.workspace, arm("control", 3) + arm("new", 3))
    offer = form_on(api, "/")
    assert [api.post("/plan", data=offer).status_code for _ in range(2)] == [303, 303]

    stale = {"text": offer["text"].replace('"new"', '"mine"')}
    broken = form_on(api, "/plan") | {"text": stale["text"].replace("success", "sucess")}
    for form, cause in ((stale, "applied meanwhile"), (broken, "did you mean success?")):
        response = api.post("/plan", data=form)
        assert response.status_code == 400
        assert cause in Document(response).text
        assert '"mine"' in Document(response).text
    assert planned(api) == {"control": None, "new": "control"}


def test_beside_typeagents_data_a_routers_experiments_join_the_built_in_plan(api):
    local.load(api.workspace, [collision(), *arm("control", 3, **CANARY), *arm("new", 3)])
    text = read(api, "/plan").text
    assert "Not in force yet" in text
    assert 'id = "E1.2"' in text
    assert 'id = "new"' in text


def test_only_an_admin_can_apply_a_plan(home, workspace):
    local.load(workspace, arm("control", 3))
    reader = issue(workspace.store, "rita", "read")
    with local.service(home) as api:
        api.headers.update(bearer(reader))
        assert "Use this plan" not in read(api, "/").text
        assert api.post("/plan", data=form_on(api, "/")).status_code == 403
