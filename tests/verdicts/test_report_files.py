"""What `tiebreak report` writes."""

import json

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from analytics.plan_files import built_in_plan
from formats.times import now_ms
from queries.report.weeks import Week
from tests.support.events import PLAYER, T0
from tests.support.local import load
from tests.support.processes import program
from tests.traces import wire
from tests.verdicts.traffic import traffic

HOSTILE = "<script>alert(1)</script>|](../x) *a* `b` _c_ &amp;"
ROLLBACK = "@config collision grammarMatch strategy first-match"


@pytest.fixture
def write(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("queries.report.inputs.WEEKS_BACK", 5000)  # T0 will not stay recent

    def written(week="2026-W20"):
        assert cli("report", "--week", week, "--out", tmp_path / "out").code == 0
        return tmp_path / "out" / f"{week}.html", (tmp_path / "out" / f"{week}.md").read_text(
            "utf-8"
        )

    return written


@pytest.fixture
def rollout(workspace):
    rival = {"schemaName": HOSTILE, "actionName": "pause"}
    rows = (
        {"n": 6, "days": [-7], "testers": ["ada", HOSTILE], "request": "my private words"},
        {"n": 4, "experiment": "E2.5", "asked": ["list", "list"], "request": "my private words"},
        {"n": 2, "experiment": HOSTILE, "candidates": [PLAYER, rival]},
    )
    load(workspace, traffic(*rows))


def test_the_markdown_leads_with_the_decision_and_shows_users_text_as_text(rollout, write):
    _, markdown = write()

    first_screen = "\n".join(markdown.splitlines()[:25])
    assert "**Abort E2.5. Hold E1.2.**" in first_screen
    assert "4 of 4 clarify requests looped" in first_screen
    assert ROLLBACK in first_screen
    assert "| E2.5 | No data → Abort |" in markdown
    assert "my private words" not in markdown

    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    pieces = [child for token in tokens for child in token.children or ()]
    assert {"html_inline", "link_open", "em_open"}.isdisjoint(each.type for each in pieces)
    new_pairs = [each.content for each in pieces if each.content.endswith(" and player")]
    assert new_pairs == ["list and player", f"{HOSTILE} and player"]  # localPlayer is last week's


def test_the_page_needs_nothing_else_and_says_what_to_do_on_the_first_screen(rollout, write):
    html, _ = write()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, fetched = browser.new_page(viewport={"width": 390, "height": 700}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(html.as_uri())

        assert fetched == [html.as_uri()]
        assert page.locator("script").count() == 0
        assert page.locator(".lead").first.inner_text() == "Abort E2.5. Hold E1.2."
        assert page.get_by_text(ROLLBACK).first.bounding_box()["y"] < 650
        assert page.evaluate("document.documentElement.scrollHeight") < 3000
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        assert page.get_by_text(HOSTILE).count() > 1
        assert page.locator(".rows").evaluate_all("all => all.every(e => e.scrollWidth <= 390)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert "my private words" not in html.read_text("utf-8")


def test_a_late_event_marks_the_files_revised(workspace, write):
    load(workspace, traffic({"n": 1, "collides": False}))
    assert "Revised" not in write()[1] + write()[1]

    load(workspace, traffic({"n": 1, "days": [4]}))
    html, markdown = write()

    assert "(revision 2)" in markdown
    assert "(revision 2)" in html.read_text("utf-8")


def test_trying_out_a_plan_leaves_the_stored_report_alone(workspace, write, tmp_path, monkeypatch):
    load(workspace, traffic({"n": 1}))
    write()
    stored = workspace.store.list_state("report/")
    (plan := tmp_path / "plan.toml").write_text(built_in_plan().replace("over = 50", "over = 0.1"))
    monkeypatch.setenv("TIEBREAK_PLAN", str(plan))

    assert "**Abort E1.2.**" in write()[1]
    assert workspace.store.list_state("report/") == stored


def test_a_week_in_progress_is_a_draft_and_a_future_one_is_refused(cli, write):
    this_week = Week.containing(now_ms(), "UTC")
    assert "In progress" in write(str(this_week))[1]
    assert cli("reports", "--json").json == {"reports": []}
    assert "has not begun" in cli("report", "--week", this_week + 2, "--json").err
    assert cli("report", "--week", "20").code == 2


def test_possible_repeated_writes_appear_under_a_retry_policy(
    workspace, write, tmp_path, monkeypatch
):
    calls = [wire.tool(1, trace=trace) for trace in (1, 2)]
    for minute, call in enumerate(calls):
        start = (T0 + minute * 60_000) * 10**6
        call |= {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 1)}
    load(workspace, [wire.otlp(*calls)])
    assert "repeated write" not in write()[1]

    (policy := tmp_path / "policy.json").write_text(json.dumps(wire.POLICY))
    monkeypatch.setenv("TIEBREAK_RETRY_POLICY", str(policy))
    _, markdown = write()

    assert "To look into: 1 possible repeated write" in markdown
    assert "| **High** charge | 2026-05-11 12:01 UTC |" in markdown
    assert "invoice" not in markdown  # the call's arguments
