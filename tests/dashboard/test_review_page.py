"""The Review page in Chromium."""

import shutil

from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, check, link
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
        for _ in range(8):
            page.keyboard.press(option(page, MEANT[asked(page)]).locator("kbd").inner_text())
        expect(page.get_by_role("status")).to_contain_text("4 left")
        expect(page.locator("#enough")).to_be_visible()
        assert not any(word in page.content() for word in ("fixed", "Better", "score-rank"))
        check(page)
        page.keyboard.press("r")
        expect(page.locator(".gain").first).to_contain_text("Better: fixed")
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


def test_an_answer_that_was_not_saved_comes_back(browser, api):
    load(api.workspace, flips(2))
    with browser.new_context(base_url=str(api.base_url)) as context:
        page = context.new_page()
        page.goto("/review")
        first = asked(page)
        page.route("**/v1/labels?*", lambda route: route.abort(), times=1)
        page.keyboard.press("u")
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        assert asked(page) == first
        page.keyboard.press("u")
        assert asked(page) != first
        page.keyboard.press("s")
        expect(page.locator("#ending")).to_contain_text("1 skipped")
        page.get_by_role("button", name="Go through the skipped").click()
        option(page, NEW).click()
        expect(page.locator("#ending")).to_contain_text("All reviewed")
    assert gain(api.workspace).phrases.labelled == 2
