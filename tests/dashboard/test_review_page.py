"""The Review page in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, check, link
from tests.explore.shapes import tie
from tests.review.traffic import NEW, flips, gain
from tests.support import local
from tests.support.local import load
from tests.support.processes import eventually
from tiebreak.demo.scenes import COLLIDING

MEANT = {
    phrase: "{schemaName}.{actionName}".format(
        **scene.candidates[scene.meant.index(max(scene.meant))]
    )
    for scene in COLLIDING["grammarMatch"]
    for phrase in scene.phrases
}


def asked(page):
    expect(page.locator("#case:not(.waiting)")).to_be_visible()
    return page.locator("#text").inner_text().strip("“”")


def option(page, action):
    return page.locator("#options").get_by_role("button", name=action)


def test_the_demo_is_reviewed_to_a_verdict_by_keyboard(visit, loaded_demo, tmp_path):
    with local.service(shutil.copytree(loaded_demo.home, tmp_path / "copy")) as api:

        def verdict():
            return api.get("/v1/verdicts?experiment=E2.1").json()["verdicts"][0]["verdict"]

        page = visit(api)
        page.goto("/experiment?id=E2.1")
        assert verdict() == "hold"
        link(page, "Review 12 phrases").press("Enter")
        first = asked(page)
        check(page)
        for key in ("n", "z", "s", "z"):
            page.keyboard.press(key)
            assert (asked(page) == first) == (key == "z")
        while not page.locator("#enough").is_visible() and not page.locator("#ending").is_visible():
            left = page.locator("#left").inner_text()
            page.keyboard.press(option(page, MEANT[asked(page)]).locator("kbd").inner_text())
            expect(page.locator("#left")).not_to_have_text(left)
            page.wait_for_load_state("networkidle")
            eventually(lambda: page.evaluate("localStorage['review-outbox '] == '[]'"))
        assert not any(word in page.content() for word in ("fixed", "Better", "score-rank"))
        check(page)
        page.keyboard.press("r")
        expect(page.locator(".lead")).to_contain_text("Better by")
        check(page)
        assert verdict() == "promote"


def test_two_people_share_a_queue_on_their_phones(visit, api):
    load(api.workspace, flips(8))
    pages = [visit(api, **PHONE, has_touch=True) for _ in range(2)]
    for page in pages:
        page.goto("/review")
    seen = []
    for page in pages * 3:
        seen.append(asked(page))
        option(page, NEW).tap()
        page.wait_for_timeout(350)  # or the browser takes the next tap for a double one
    assert len(set(seen)) == 6
    check(pages[0])
    eventually(lambda: gain(api.workspace).phrases.fixed == 6)


@pytest.fixture
def page(browser, api):
    """Of a browser whose requests may fail."""
    load(api.workspace, [*flips(3), tie(9, "alarm.set", "alarm.query", tag="other")])
    with browser.new_context(base_url=str(api.base_url), **PHONE) as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/review")
        yield page


def stored(api):
    labels = api.get("/v1/labels").json()["labels"]
    return {label["text"]: (label["action"], label["author"]) for label in labels}


def test_what_was_not_saved_is_said_kept_and_retried(page, api):
    first = asked(page)
    page.keyboard.press("u")
    eventually(lambda: page.evaluate("1") and stored(api))
    page.route("**/v1/labels**", lambda route: route.abort())
    page.keyboard.press("z")
    expect(page.get_by_role("alert")).to_contain_text("1 undo not saved yet")
    assert (asked(page), len(stored(api))) == (first, 1)
    page.keyboard.press("0")
    page.reload()
    page.keyboard.press("r")
    expect(page.get_by_role("alert")).to_contain_text("1 answer and 1 undo not saved yet")
    assert page.url.endswith("/review")
    page.unroute("**/v1/labels**")
    expect(page.locator(".lead")).to_contain_text("of the 1 reviewed")
    assert stored(api)[first][0] == "nothing"


def test_any_action_can_be_named_and_a_label_undone_after_a_reload(page, api):
    first = asked(page)
    expect(page.get_by_text("Which action was meant?")).to_be_in_viewport()
    page.get_by_label("Your name").press_sequentially("ada")
    page.keyboard.press("Enter")
    page.keyboard.press("/")
    page.keyboard.type("set alarm")
    expect(page.locator("#matches")).to_have_text("alarm.set")
    page.keyboard.press("Enter")
    eventually(lambda: page.evaluate("1") and stored(api) == {first: ("alarm.set", "ada")})
    page.reload()
    assert asked(page) != first
    page.keyboard.press("z")
    assert asked(page) == first
    eventually(lambda: page.evaluate("1") and not stored(api))


def test_the_skipped_come_back_at_the_end(page, api):
    for key in "nus":
        text = asked(page)
        page.keyboard.press(key)
        expect(page.locator("#last")).to_contain_text(text)
    expect(page.locator("#ending")).to_contain_text("1 skipped")
    page.get_by_role("button", name="Go through the skipped").click()
    option(page, NEW).click()
    expect(page.locator("#ending")).to_contain_text("All reviewed")
    assert gain(api.workspace).phrases.labelled == 3
