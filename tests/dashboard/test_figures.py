"""Every figure that is a link opens a list of exactly what it counts.

A figure is any link that has `data-count` or the class `figure`, or whose text starts with a
number. Its list is the first element with `data-total` that fits its fragment and its unit.
So a new page is covered as soon as another one links to it.
"""

import re
from functools import cache
from urllib.parse import urldefrag

import pytest

from formats.times import DAY_MS, HOUR_MS, now_ms, to_iso
from ingest.files import import_file
from tests.dashboard.reading import crawl, read
from tests.support import local

COUNT = re.compile(r"(\d[\d,]*)(?! days$)(?: (request|event)s?\b)?(?: |$)")
OTHER_NUMBER = re.compile(r"[\d,.]+(%| ms| s$)")


def figures_of(page):
    """The address, count and unit of each. The count is None where the figure does not say it."""
    for text, attributes in page.anchors:
        if attributes["href"].startswith(("/request?", "/event?")):
            continue  # named by a user's words, which may start with a number
        classes = attributes.get("class", "").split()
        written = None if OTHER_NUMBER.match(text) or "switch" in classes else COUNT.match(text)
        count = written and int(written[1].replace(",", ""))
        if "data-count" in attributes:
            assert count in (None, int(attributes["data-count"])), text
            count = int(attributes["data-count"])
        if count is not None or "figure" in classes or OTHER_NUMBER.match(text):
            yield attributes["href"], count, (written and written[2]) or attributes.get("data-unit")


def follow_every_figure(api, pages):
    """Gives how many different figures there were."""

    @cache
    def lists_at(address):
        page = pages.get(address) or read(api, address)
        return [own for _, own in page.elements if "data-total" in own]

    wrong, followed = [], set()
    for source, page in pages.items():
        for href, count, unit in set(figures_of(page)) - followed:
            followed.add((href, count, unit))
            address, fragment = urldefrag(href)
            totals = [
                int(each["data-total"].replace(",", ""))
                for each in lists_at(address or source)
                if fragment in ("", each.get("id")) and unit in (None, each.get("data-unit"))
            ]
            if totals[:1] != [count]:
                wrong.append(f"{source}: {count} {unit or ''} opens {href}, which has {totals}")
    assert not wrong, "\n".join(wrong[:40])
    return len(followed)


def pages_of(api, *more):
    return crawl(api, alike=10) | {address: read(api, address) for address in more}


def test_on_the_demo(demo):
    week_ago = to_iso(now_ms() - 7 * DAY_MS)[:10]
    # Bounds in the middle of a day, which a row of the daily table must not reach past.
    since, until = (to_iso(now_ms() - days * DAY_MS - 5 * HOUR_MS) for days in (9, 6))
    pages = pages_of(
        demo,
        f"/?since={week_ago}",
        f"/?until={week_ago}",
        f"/experiment?id=E2.1&since={since}&until={until}",
        f"/experiment?id=E2.5&until={until}",
        "/compare?strategy=priority&priority=localPlayer,player",
    )
    assert follow_every_figure(demo, pages) > 300


@pytest.mark.interop
def test_on_the_real_capture(home, workspace, shared_data):
    folder = shared_data / "typeagent"
    names = ["dispatcherlogs.mongo.jsonl", "otel-logs.jsonl", "collisions-baseline.json"]
    names += ["probe-results.json", "resolution-traces.jsonl"]
    files = [*(folder / name for name in names), *folder.glob("testers/*/sessions/*/*.jsonl")]
    for file in [*files, *sorted(shared_data.glob("traces/inspect/*/log.eval"))]:
        import_file(workspace.store, file, None)
    with local.service(home, retry_policy=shared_data / "traces/retry-policy.json") as api:
        pages = pages_of(api, "/compare?strategy=priority")
        assert {each.partition("?")[0] for each in pages} >= {"/request", "/run", "/trace"}
        assert follow_every_figure(api, pages) > 100


@pytest.mark.interop
def test_on_a_real_router_whose_pages_never_speak_of_typeagent(home, workspace, shared_data):
    import_file(workspace.store, shared_data / "router/routes.jsonl.gz", None)
    with local.service(home) as api:
        pages = pages_of(api)
        assert follow_every_figure(api, pages) > 100
    del pages["/docs"]  # it describes every producer
    advice = re.compile(r"TypeAgent|@config|@collision|OTel|collision-events")
    found = {address: advice.findall(page.text) for address, page in pages.items()}
    assert {address: words for address, words in found.items() if words} == {}
