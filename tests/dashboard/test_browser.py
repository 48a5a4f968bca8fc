"""Walks through the dashboard in Chromium. A console error or an outside request fails a test."""

import re

import pytest
from playwright.sync_api import expect

from store.decisions import read_decisions
from tests.dashboard.browsing import PHONE, check, link
from tests.support import local
from tests.support.access import issue


def test_from_the_overview_to_an_experiment_to_an_event(visit, demo):
    page = visit(demo, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    check(page)
    link(page, "E2.1").click()
    expect(page.locator(".answer")).to_contain_text("Hold")
    link(page, "Evidence").click()
    check(page)
    link(page, "Testers").click()
    page.get_by_role("button", name="Copy the message").click()
    opt_in = demo.get("/v1/verdicts/E2.1").json()["card"]["optIn"]
    assert set(page.evaluate("navigator.clipboard.readText()").splitlines()) > set(opt_in)

    link(page, "Figures").click()
    check(page)
    page.locator(".trends svg").first.hover()
    expect(page.locator(".tip")).to_contain_text("% (")
    link(page, "By point").click()
    page.locator("[data-label=Divergence] a").click()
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


def test_a_veto_outlasts_a_sign_in_that_ends_before_it(visit, home, workspace):
    token = issue(workspace.store, "ada", "admin")
    with local.service(home) as api:
        page = visit(api)
        page.goto("/experiment?id=E1.2&tab=decisions")
        for typed in ("wrong", token):
            page.get_by_label("Token").fill(typed)
            page.get_by_role("button", name="Sign in").click()
            if typed != token:
                expect(page.get_by_role("alert")).to_contain_text("unknown")
                check(page)
        page.get_by_label("Note").fill("It paused the wrong player")
        assert page.evaluate("document.cookie") == ""
        page.context.clear_cookies()
        page.get_by_role("button", name="Veto").click()
        expect(page.get_by_role("alert")).to_contain_text("nothing was recorded")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Veto").dblclick()
        expect(page.locator(".answer")).to_contain_text("vetoed by ada: It paused the wrong player")
        link(page, "mark it aborted").click()
        expect(page.get_by_label("Note")).to_be_empty()
        check(page)
        page.get_by_role("button", name="Set status").click()
        expect(page.get_by_role("status")).to_have_text("Recorded, by ada: set aborted.")
        assert len(read_decisions(workspace.store)) == 2
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


@pytest.mark.parametrize("address", ["/collisions", "/probes", "/reports", "/health", "/docs"])
def test_the_other_pages_are_accessible(visit, demo, address):
    page = visit(demo)
    page.goto(address)
    check(page)


@pytest.mark.parametrize("address", ["/", "/events", "/collisions", "/traces"])
def test_pages_work_on_a_phone_in_the_dark(visit, demo, address):
    page = visit(demo, color_scheme="dark", **PHONE)
    page.goto(address)
    check(page)


def test_a_laptop_shows_every_column_of_the_figures(visit, demo):
    page = visit(demo, viewport={"width": 1280, "height": 800})
    page.goto("/?tab=figures")
    expect(page.get_by_role("columnheader", name="Loops")).to_be_visible()
    assert page.locator(".rows").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_a_phones_first_screen_has_the_answer_and_the_guardrails(visit, demo):
    page = visit(demo, **PHONE)
    page.goto("/experiment?id=E2.1")
    expect(link(page, "Review 12 phrases")).to_be_in_viewport(ratio=1)
    for name in ("Gain", "Misroutes", "Failures", "p99"):
        expect(page.get_by_text(name, exact=True)).to_be_in_viewport(ratio=1)


def test_the_chosen_theme_and_time_range_hold_from_page_to_page(visit, demo):
    page = visit(demo, color_scheme="light")
    page.goto("/?tab=figures")
    page.get_by_role("button", name="Theme").click()
    page.get_by_text("Custom").click()
    page.get_by_label("From", exact=True).fill("2999-01-01")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url("/?tab=figures&since=2999-01-01")
    link(page, "Requests").click()
    expect(page.get_by_role("heading", name="0 events")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
