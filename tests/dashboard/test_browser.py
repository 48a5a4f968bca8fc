"""Walks through the dashboard in Chromium. A console error or an outside request fails a test."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, check, link
from tests.support import local
from tests.support.access import issue


def test_from_the_overview_to_an_experiment_to_an_event(visit, demo):
    page = visit(demo, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    check(page)
    link(page, "E2.1").click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("Hold")
    page.get_by_text("The charts as tables").click()
    check(page)

    charts = page.locator("#days .chart").all()
    for chart, words in zip(charts, ("% (", "% (", " ms: "), strict=True):
        chart.hover(position={"x": 150, "y": 40})
        expect(page.locator(".tip")).to_contain_text(words)
    page.get_by_role("button", name="Copy the message to a tester").click()
    opt_in = demo.get("/v1/verdicts/E2.1").json()["card"]["optIn"]
    assert set(page.evaluate("navigator.clipboard.readText()").splitlines()) > set(opt_in)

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


def test_another_order_of_agents_is_replayed(visit, demo):
    page = visit(demo)
    page.goto("/compare?experiment=E1.2")
    page.get_by_text("Compare something else").click()
    page.get_by_role("textbox", name="Order of agents").fill("localPlayer, player")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#moves")).to_contain_text("localPlayer.pause")
    (result,) = demo.get("/v1/compare?experiment=E1.2&priority=localPlayer,player").json()[
        "comparisons"
    ]
    expect(page.locator(".lead")).to_have_text(result["gain"]["sentence"])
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


def test_a_report_has_the_chosen_theme_and_a_way_back(visit, demo):
    page = visit(demo, color_scheme="light")
    page.goto("/reports")
    page.get_by_role("button", name="Theme").click()
    page.locator("tbody th a").first.click()
    expect(page.get_by_role("heading", name="Decisions")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert "no-data" not in page.locator("main").inner_text()
    link(page, "Reports").click()
    expect(page).to_have_url("/reports")


@pytest.mark.parametrize("address", ["/events", "/health"])
def test_a_phone_hides_no_column(visit, demo, address):
    page = visit(demo, **PHONE)
    page.goto(address)
    overflows = page.locator(".scroll").evaluate_all(
        "all => all.map(e => e.scrollWidth > e.clientWidth)"
    )
    assert overflows
    assert not any(overflows)
