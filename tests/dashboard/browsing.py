"""What the tests in Chromium share."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support.processes import need

PHONE = {"viewport": {"width": 375, "height": 700}}

expect.set_options(timeout=30_000)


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
    if page.viewport_size == PHONE["viewport"]:  # which hides no column
        tables = page.locator(".document .rows")
        assert tables.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


def link(page, name):
    return page.get_by_role("link", name=name).first
