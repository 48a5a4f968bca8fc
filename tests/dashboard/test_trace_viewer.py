"""Finding and reading a trace in Chromium."""

import json
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, check, link
from tests.support import local
from tests.traces import wire
from tests.traces.wire import agent, model, otlp, tool
from tiebreak.settings import Settings

LONG = f"/trace?id={601:032x}"
FAILED, SLOW, FIRST_WRITE, SECOND_WRITE = 4321, 2503, 105, 3905


def long_trace():
    """5,000 spans: an agent, and workers of ten spans each. Each span starts at its number."""
    yield agent(1, name="batch", trace=601) | {"endTimeUnixNano": wire.START_NS + 5001 * 10**9}
    for n in range(2, 5001):
        worker = n - (n - 2) % 10
        if n == worker:
            yield agent(n, 1, f"worker {n}", trace=601)
        elif n % 2 == 0:
            yield model(n, worker, f"Prompt {n}. {'Long. ' * 40}", trace=601)
        else:
            name = "charge" if n in (FIRST_WRITE, SECOND_WRITE) else "get_invoice"
            call = tool(n, worker, name=name, result=f"row {n}", failed=n == FAILED, trace=601)
            yield call | (
                {"endTimeUnixNano": wire.START_NS + (n + 60) * 10**9} if n == SLOW else {}
            )


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """600 short traces, of which the 65th failed, and the long one, which began before them."""
    home = tmp_path_factory.mktemp("crowded")
    (policy := home / "policy.json").write_text(json.dumps(wire.POLICY))
    short = [agent(1, name=f"job {n}", trace=n, at=6000 + n, failed=n == 65) for n in range(1, 601)]
    workspace = Settings(home=home, store=None).open_workspace()
    with closing(workspace.store):
        local.load(workspace, [otlp(*short), otlp(*long_trace())])
    with local.service(home, store=None, refresh_seconds=60, retry_policy=policy) as api:
        yield api


def line(page, number):
    return page.locator(f'.line[data-span="{number:016x}"]')


def expect_open(page, number):
    expect(page.locator("#detail")).to_have_attribute("data-span", f"{number:016x}")
    expect(line(page, number)).to_have_attribute("aria-current", "true")
    expect(line(page, number)).to_be_in_viewport()


def test_a_failed_trace_among_600_is_two_actions_away(visit, crowded):
    page = visit(crowded)
    page.goto("/traces")
    expect(page.get_by_text("job 65", exact=True)).to_have_count(0)
    page.get_by_role("link", name="Failed", exact=True).click()
    check(page)
    link(page, "job 65").click()
    expect(page.locator(".callout.bad")).to_contain_text("job 65 failed: timed out")
    page.locator(".crumb").click()
    expect(page).to_have_url("/traces?failed=true")


def test_the_failed_span_among_5000_is_one_action_away_on_a_light_page(visit, crowded):
    page = visit(crowded)
    html = page.goto(LONG).text()
    assert (len(html) < 200_000, "Prompt 4." in html) == (True, False)
    page.get_by_role("button", name="1 failure").click()
    expect_open(page, FAILED)
    expect(page.locator("#detail")).to_contain_text(re.compile(r"timed out[\s\S]*row 4321"))
    assert page.locator(".line").count() <= 600
    page.reload()
    expect_open(page, FAILED)
    page.keyboard.press("ArrowUp")
    expect_open(page, FAILED - 1)
    expect(page.locator("#detail")).to_contain_text("Prompt 4320.")


def test_slow_spans_and_repeated_writes_are_jumped_to(visit, crowded):
    page = visit(crowded)
    page.goto(LONG)
    page.keyboard.press("s")
    expect_open(page, SLOW)
    page.get_by_role("button", name="1 finding").click()
    expect_open(page, FIRST_WRITE)
    line(page, FIRST_WRITE).get_by_role("link", name="Repeated").click()
    expect_open(page, SECOND_WRITE)
    link(page, "Go to the earlier call").click()
    expect_open(page, FIRST_WRITE)
    page.go_back()
    expect_open(page, SECOND_WRITE)


def test_a_long_trace_scrolls_folds_searches_and_zooms(visit, crowded):
    page = visit(crowded)
    page.goto(LONG)
    line(page, 200).scroll_into_view_if_needed()
    expect(line(page, 400)).to_be_attached()

    page.get_by_role("button", name="Fold all", exact=True).click()
    expect(line(page, 3)).to_have_count(0)
    page.get_by_role("button", name="Unfold worker 12", exact=True).click()
    expect(line(page, 13)).to_be_visible()
    expect(line(page, 3)).to_have_count(0)

    page.get_by_label("Search this trace").fill("2777 ROW")
    expect(page.locator(".line .name")).to_have_text(["batch", "worker 2772", "get_invoice"])
    page.get_by_label("Search this trace").fill("")
    expect(line(page, 13)).to_be_attached()

    page.locator(".minimap").scroll_into_view_if_needed()
    box = page.locator(".minimap").bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 9)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 9)
    page.mouse.up()
    expect(line(page, 4312)).to_contain_text("1 inside")
    expect(
        page.locator(f'.line:is([data-span="{3902:016x}"], [data-span="{4602:016x}"])')
    ).to_have_count(0)
    page.get_by_role("button", name="Reset the zoom").click()
    expect(line(page, 2)).to_be_visible()


def test_the_viewer_works_without_its_script(visit, crowded):
    page = visit(crowded, java_script_enabled=False)
    page.goto(LONG)
    page.get_by_role("button", name="1 failure").click()
    expect(page.locator("#detail")).to_contain_text("row 4321")


def test_a_finding_leads_to_its_call_and_on_to_the_conversation(visit, demo):
    page = visit(demo, permissions=["clipboard-read", "clipboard-write"])
    page.goto("/traces?search=support")
    page.locator("#findings article", has_text="B-2077").locator(".sides a").first.click()
    detail = page.locator("#detail")
    expect(detail).to_contain_text(re.compile(r"timed out[\s\S]*B-2077"))
    check(page)
    link(page, "Go to the later call, in another trace").click()
    expect(detail).to_contain_text('"status": "issued"')

    expect(page.locator(".line.folded")).to_have_count(0)
    link(page, "2 utility calls hidden").click()
    page.locator(".line.model.folded").first.click()
    expect(detail).to_contain_text("cache warm-up")
    page.locator(".line.model").last.click()
    turns = ["assistant", "tool lookup_order", "assistant", "tool issue_refund"]
    expect(detail.locator(".message h4")).to_have_text(["assistant", "system", "user", *turns])
    assert "about the mugs.\n\nYour $42.50" in detail.inner_text()
    check(page)

    page.locator(".line.tool", has_text="check_policy").first.click()
    expect(detail).to_contain_text("No photo")
    assert "in full.\nNo photo" in detail.inner_text()
    detail.locator("section", has_text="Result").get_by_role("button", name="Copy").click()
    copied = json.loads(page.evaluate("navigator.clipboard.readText()"))
    assert copied["rule"].splitlines()[1] == "No photo is needed under $100."


def test_on_a_phone_the_failure_is_in_sight_and_a_span_covers_the_timeline(visit, demo):
    page = visit(demo, color_scheme="dark", **PHONE)
    page.goto("/traces?search=coding")
    expect(link(page, "1 error")).to_be_in_viewport()
    link(page, "1 error").click()
    expect(page.locator("#detail").get_by_text("MaxTurnsExceeded").first).to_be_in_viewport()
    link(page, "Close").click()
    page.locator(".line.tool").first.click()
    expect(page.locator("#detail")).to_contain_text("1 failed, 40 passed")
    expect(page.locator("#detail").get_by_text("In agent")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("heading", name="Summary")).to_be_attached()
    check(page)
