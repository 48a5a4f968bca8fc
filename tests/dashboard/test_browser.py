"""Walks through the dashboard in Chromium. A console error or an outside request fails a test."""

import os
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import local
from tests.support.access import issue
from tests.support.processes import need, program

PHONE = {"viewport": {"width": 375, "height": 700}}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@contextmanager
def watched(browser, api, **options):
    origin, problems = str(api.base_url).rstrip("/"), []

    def on_console(message):
        # Asking for a token is a 401 by design, and Chromium logs every such status.
        if message.type == "error" and "status of 401" not in message.text:
            problems.append(message.text)

    with browser.new_context(base_url=origin, **options) as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(origin) or problems.append(sent.url))
        yield page
    assert problems == []


@pytest.fixture
def visit(browser):
    with ExitStack() as pages:
        yield lambda api, **options: pages.enter_context(watched(browser, api, **options))


def check(page):
    """No serious accessibility finding, and nothing sticks out sideways."""
    page.wait_for_load_state()
    page.evaluate(
        Path(need(os.environ.get("AXE_CORE"), "AXE_CORE, the path of axe.min.js")).read_text()
    )
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def link(page, name):
    return page.get_by_role("link", name=name).first


def test_from_the_overview_to_an_experiment_to_an_event(visit, demo):
    page = visit(demo, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    check(page)
    link(page, "E2.1").click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("Promote")
    page.get_by_text("The charts as tables").click()
    check(page)

    for chart, words in zip(page.locator(".chart").all(), ("% (", "% (", " ms: "), strict=True):
        chart.hover(position={"x": 150, "y": 40})
        expect(page.locator(".tip")).to_contain_text(words)
    page.get_by_role("button", name="Copy the commands to opt in").click()
    opt_in = demo.get("/v1/verdicts/E2.1").json()["card"]["optIn"]
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == opt_in

    page.locator(".tile", has_text="Divergence").get_by_role("link").click()
    expect(page.get_by_label("Pick")).to_have_value("true")
    page.get_by_label("Search").fill("volume")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("request=volume.*diverged=true"))
    check(page)
    page.locator("tbody th a").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("tbody th a").nth(1)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".collision", has_text="diverged")).to_contain_text(
        "First-match would have"
    )
    check(page)


def test_reordering_agents_predicts_other_flips(visit, demo):
    page = visit(demo)
    page.goto("/what-if")
    page.get_by_label("Strategy").select_option("priority")
    page.get_by_role("textbox", name="Order of agents").fill("player, localPlayer")
    page.get_by_role("button", name="Replay").click()
    expect(page).to_have_url(re.compile("strategy=priority"))
    link(page, "Move localPlayer up").click()
    expect(page.locator(".agents li").first).to_contain_text("localPlayer")
    expect(page.locator("#flips")).to_contain_text("localPlayer.pause")
    result = demo.get("/v1/what-if?" + page.url.partition("?")[2]).json()
    expect(page.locator(".tile").first).to_contain_text(f"{result['divergence']['value']:.1%}")
    check(page)


def test_arrow_keys_walk_a_replay_run(visit, demo):
    page = visit(demo)
    page.goto("/runs")
    page.locator("tbody th a").first.click()
    page.wait_for_url("**/run?*")
    shown = page.locator("[id^=pipeline]:visible")
    expect(shown.locator(".diverge .sides > div")).to_have_count(2)
    check(page)
    run = demo.get("/v1/runs").json()["runs"][0]["runId"]
    second = demo.get(f"/v1/runs/{run}").json()["traces"][1]
    for key in ("ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(shown).to_contain_text(second["utterance"])
    page.reload()
    expect(shown).to_contain_text(second["utterance"])


def test_a_retry_finding_leads_to_a_waterfall_with_its_utility_calls_folded(visit, demo):
    page = visit(demo)
    page.goto("/traces")
    expect(page.locator("#findings .sides").first).to_contain_text(
        re.compile("Earlier(.|\n)*Later")
    )
    check(page)
    page.locator("#findings .sides a").first.click()
    expect(link(page, "2 utility calls hidden")).to_be_visible()
    expect(page.locator(".line.folded")).to_have_count(0)
    link(page, "2 utility calls hidden").click()
    expect(page.locator(".line.model.folded")).to_have_count(2)
    page.locator(".line.failed").click()
    expect(page.locator(".waterfall details[open]")).to_contain_text("order_id")
    check(page)


def test_an_admin_signs_in_vetoes_and_signs_out(visit, home, workspace):
    token = issue(workspace.store, "ada", "admin")
    with local.service(home) as api:
        page = visit(api)
        page.goto("/experiment?id=E1.2")
        for typed in ("wrong", token):
            page.get_by_label("Token").fill(typed)
            page.get_by_role("button", name="Sign in").click()
            if typed != token:
                expect(page.get_by_role("alert")).to_contain_text("unknown")
                check(page)
        page.get_by_label("Note").fill("It paused the wrong player")
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Veto").click()
        expect(page.get_by_role("region", name="Verdict")).to_contain_text("vetoed by ada")
        page.get_by_text("Change the status").click()
        page.get_by_label("Status").select_option("aborted")
        page.get_by_role("button", name="Set status").click()
        expect(page.locator("#decisions")).to_contain_text("Set aborted")
        page.goto("/")
        check(page)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("address", ["/collisions", "/probes", "/reports", "/health", "/docs"])
def test_the_other_pages_are_accessible(visit, demo, address):
    page = visit(demo)
    page.goto(address)
    check(page)


@pytest.mark.parametrize("address", ["/", "/experiment?id=E2.5", "/collisions", "/traces"])
def test_pages_work_on_a_phone_in_the_dark(visit, demo, address):
    page = visit(demo, color_scheme="dark", **PHONE)
    page.goto(address)
    check(page)


def test_the_chosen_theme_and_time_range_hold_from_page_to_page(visit, demo):
    page = visit(demo, color_scheme="light")
    page.goto("/")
    page.get_by_role("button", name="Theme").click()
    page.get_by_text("Custom").click()
    page.get_by_label("From", exact=True).fill("2999-01-01")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url("/?since=2999-01-01")
    link(page, "Events").click()
    expect(page.get_by_role("heading", name="0 events")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
