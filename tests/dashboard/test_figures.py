"""Every figure that is a link opens a list of exactly what it counts.

A figure is any link that has `data-count` or the class `figure`, or whose text starts with a
number. Its list is the first element with `data-total` that fits its fragment and its unit.
So a new page is covered as soon as another one links to it.
"""

import re
from collections import Counter
from functools import cache
from urllib.parse import parse_qsl, urldefrag, urlsplit

import pytest

from formats.times import DAY_MS, HOUR_MS, now_ms, to_iso
from ingest.files import import_file
from tests.dashboard.reading import DETAILS, LISTS, crawl, paths, read
from tests.support import local

ALIKE = 2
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


def shape_of(address):
    parts, telling = urlsplit(address), ("tab", "by", "metric", "scope")
    query = (pair if pair[0] in telling else pair[0] for pair in parse_qsl(parts.query))
    return parts.path, parts.fragment, *query


def follow_every_figure(api, pages):
    """Gives how many it followed: a few of those that differ only in names and times."""

    @cache
    def lists_at(address):
        page = pages.get(address) or read(api, address)
        return [own for _, own in page.elements if "data-total" in own]

    wrong, followed = [], Counter()
    for source, page in pages.items():
        for href, count, unit in dict.fromkeys(figures_of(page)):
            address, fragment = urldefrag(href)
            if followed[kind := (shape_of(source), shape_of(href))] >= ALIKE:
                continue
            followed[kind] += 1
            totals = [
                int(each["data-total"].replace(",", ""))
                for each in lists_at(address or source)
                if fragment in ("", each.get("id")) and unit in (None, each.get("data-unit"))
            ]
            if totals[:1] != [count]:
                wrong.append(f"{source}: {count} {unit or ''} opens {href}, which has {totals}")
    assert not wrong, "\n".join(wrong[:40])
    return followed.total()


def pages_of(api, *more):
    return crawl(api, alike=ALIKE) | {address: read(api, address) for address in more}


def test_on_the_demo_which_fills_every_page(demo):
    week_ago = to_iso(now_ms() - 7 * DAY_MS)[:10]
    # Bounds in the middle of a day, which a row of the daily table must not reach past.
    since, until = (to_iso(now_ms() - days * DAY_MS - 5 * HOUR_MS) for days in (9, 6))
    pages = pages_of(
        demo,
        f"/?tab=figures&since={week_ago}",
        f"/experiment?id=E2.1&tab=figures&since={since}&until={until}",
        f"/experiment?id=E2.5&tab=evidence&until={until}",
        "/experiment?id=E2.1&tab=evidence",
        "/compare?strategy=priority&priority=localPlayer,player",
    )
    assert follow_every_figure(demo, pages) > 100
    assert paths(pages) >= LISTS | DETAILS
    for address, page in pages.items():
        assert "Simulated data" in page.text
        if "?" not in address and address != "/review":  # whose advice for no JavaScript is hidden
            assert not any(own.get("class") == "empty" for _, own in page.elements), address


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
        assert paths(pages) >= DETAILS
        assert follow_every_figure(api, pages) > 50


@pytest.mark.interop
def test_on_a_real_router_whose_pages_never_speak_of_typeagent(home, workspace, shared_data):
    import_file(workspace.store, shared_data / "router/routes.jsonl.gz", None)
    with local.service(home) as api:
        pages = pages_of(api)
        assert follow_every_figure(api, pages) > 30
    del pages["/docs"]  # it describes every producer
    advice = re.compile(r"TypeAgent|@config|@collision|OTel|collision-events")
    found = {address: advice.findall(page.text) for address, page in pages.items()}
    assert {address: words for address, words in found.items() if words} == {}
