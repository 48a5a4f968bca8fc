"""Searching, paging, and what a mistake or an empty result says."""

import re

import pytest

from formats.times import DAY_MS, to_iso
from tests.dashboard.reading import read, read_csv
from tests.support import local
from tests.support.events import T0, collision, logged

WITH_A_RANGE = ["/", "/experiment?id=E2.1", "/compare", "/collisions", "/events", "/traces"]


def total(page):
    return next(int(own["data-total"]) for _, own in page.elements if "data-total" in own)


def mistaken_field(page):
    """Its name and value. No result may be shown."""
    (field,) = [own for _, own in page.elements if "aria-invalid" in own]
    assert any(own.get("id") == field["aria-describedby"] for _, own in page.elements)
    assert not any("data-total" in own for _, own in page.elements)
    return field["name"], field.get("value")


def test_a_search_takes_words_in_any_order_and_names_as_typed(api):
    said = ["Pause the music", "music, please", "pause", "What's on? Set alarm"]
    records = [
        logged(collision(n, f"Req-{n}", "Trial", request=text), "Ada")
        for n, text in enumerate(said)
    ]
    local.load(api.workspace, records)
    for query, expected in (
        ({"request": "pause music"}, 1),
        ({"request": " MUSIC  pause "}, 1),
        ({"request": "pause jazz"}, 0),
        ({"request": " req-1 "}, 1),
        ({"request": "what\N{RIGHT SINGLE QUOTATION MARK}s"}, 1),
        ({"request": '"set alarm"'}, 1),
        ({"request": "“set alarm”"}, 1),
        ({"schema": "localplayer "}, 4),
        ({"tester": " ada", "experiment": "trial ", "strategy": "First-Match"}, 4),
    ):
        assert total(read(api, "/events", **query)) == expected, query
        assert api.get("/v1/events", params=query).json()["total"] == expected, query
    page = read(api, "/events", schema="localplaer")
    assert "Did you mean localPlayer?" in page.text
    assert {"Ada", "Trial", "localPlayer"} <= {own.get("value") for _, own in page.elements}


def test_events_page_both_ways_and_a_request_leads_back(api):
    local.load(api.workspace, [collision(n, f"r{n}", request=f"say {n}") for n in range(80)])
    pages = [read(api, "/events", request="say")]
    for _ in range(3):
        pages.append(read(api, address := pages[-1].link("Older")))
    assert read(api, pages[-1].link("say 0")).links.count(("Requests", address)) == 1
    page = pages.pop()
    while pages:
        page = read(api, page.link("Newer"))
        assert page.links == pages.pop().links
    rows = read_csv(api, "/events", csv="events")
    assert [row["request"] for row in rows] == [f"say {n}" for n in reversed(range(80))]


def test_a_breadcrumb_never_leaves_the_dashboard(api):
    local.load(api.workspace, [collision(0, "r0")])
    page = read(api, "/request", id="r0", back="//elsewhere.example/events")
    assert [own["href"] for _, own in page.elements if own.get("class") == "crumb"] == ["/events"]


@pytest.mark.parametrize("address", WITH_A_RANGE)
def test_a_mistaken_range_is_said_beside_its_field(demo, address):
    address += "&" if "?" in address else "?"
    for until, message in (("2026-05-01", "before the start"), ("2026-05-11", "is empty")):
        page = read(demo, f"{address}since=2026-05-11&until={until}", 400)
        assert mistaken_field(page) == ("until", until)
        assert message in page.text


@pytest.mark.parametrize("path", ["/compare", "/collisions", "/requests"])
def test_a_mistyped_experiment_is_said_beside_its_field(demo, path):
    page = read(demo, path, 404, experiment="E2.11", csv="events")
    assert mistaken_field(page) == ("experiment", "E2.11")
    assert "Did you mean E2.1?" in page.text


def test_a_missing_report_is_said_beside_its_field(demo):
    page = read(demo, "/report", 404, week="2020-W01")
    assert mistaken_field(page) == ("week", "2020-W01")
    in_browser = demo.get("/v1/reports/2020-W01.html", headers={"Accept": "text/html"})
    assert (in_browser.status_code, 'href="/reports"' in in_browser.text) == (404, True)


def test_an_empty_range_says_so_and_leads_to_all_time(api):
    local.load(api.workspace, [collision(0, "r0", "E2.1")])
    later, figures = to_iso(T0 + DAY_MS), {"id": "E2.1", "tab": "figures"}
    for path, query in (("/events", {}), ("/collisions", {}), ("/experiment", figures)):
        page = read(api, path, since=later, **query)
        assert "in this time range" in page.text
        assert "since" not in page.link("Look in all time")
    assert "Nothing arrived in this time range" in read(api, "/", tab="figures", since=later).text


def test_past_verdicts_are_not_shown_as_todays(api):
    local.load(api.workspace, [collision(DAY_MS, "r0", "E2.1")])
    api.post("/experiment?id=E2.1", data={"kind": "veto", "note": "No", "author": "ada"})
    overview = read(api, "/", until="2026-05-11")
    assert "As it stood on 2026-05-10" in overview.text
    assert "Today E2.1 is abort" in overview.text
    assert "Today it is abort" in read(api, "/experiment", id="E2.1", until="2026-05-11").text


def test_static_files_are_cached_for_good(api):
    sheet = next(
        own["href"] for _, own in read(api, "/").elements if own.get("rel") == "stylesheet"
    )
    response = api.get(sheet)
    assert response.headers["Content-Type"].startswith("text/css")
    assert "immutable" in response.headers["Cache-Control"]
    assert api.get("/static/none.css").headers["Cache-Control"] == "no-store"


def test_a_routers_pages_have_its_dotless_names_and_its_own_advice(api):
    route = {"type": "route", "time": T0, "requestId": 1, "experiment": "trial", "text": "hello"}
    local.load(api.workspace, [route | {"candidates": ["greet", "quit"], "chosen": "quit"}])
    for address in (
        "/",
        "/events",
        "/experiment?id=trial",
        "/request?id=1",
        "/collisions",
        "/runs",
    ):
        text = read(api, address).text
        assert not re.search(r"TypeAgent|@config|grammarMatch|(greet|quit)\.(?! )", text), address
    assert "Use this plan" in read(api, "/").text
    assert "greet → quit" in read(api, "/compare").text
    assert total(read(api, "/events", firstMatch="greet", chosen="quit", action="quit")) == 1
