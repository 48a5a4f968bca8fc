"""The Collisions page's three tabs."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.dashboard.browsing import PHONE, check, link
from tests.dashboard.reading import read, read_csv
from tests.explore.shapes import neighborhoods, phrase, probe_run, similarity_scan
from tests.support.local import load


def follow_figures(api, path):
    """Each number that is a link opens that many rows. Gives how many were followed."""
    figures = {each for each in read(api, path).links if re.fullmatch(r"[\d,]+\W?", each[0])}
    for text, href in figures:
        address = urlsplit(href)
        if address.path == "/events":
            opened = api.get(f"/v1/events?{address.query}").json()["total"]
        else:
            opened = len(
                read_csv(api, address.path, **dict(parse_qsl(address.query)), csv=address.fragment)
            )
        assert opened == int(re.sub(r"\D", "", text)), href
    return len(figures)


@pytest.mark.parametrize("path", ["/collisions?kind=grammarMatch", "/probes", "/similar"])
def test_a_figure_opens_what_it_counts(demo, path):
    assert follow_figures(demo, path) >= 4


@pytest.mark.interop
def test_a_figure_of_the_real_capture_opens_what_it_counts(api, cli, shared_data):
    names = ("testers", "collisions-baseline-inshell.json", "probe-results.json")
    cli("import", *(shared_data / "typeagent" / name for name in names))
    api.workspace.refresh()
    assert follow_figures(api, "/collisions") > 10
    assert follow_figures(api, "/probes") > 10
    assert (
        "collisions-baseline-inshell.json · 2026-05-11 08:10 · 215 pairs"
        in read(api, "/collisions").text
    )


def test_a_routers_pairs_come_without_typeagents_advice(api, cli):
    lists = [["a.b.x", "a.c.x"], ["a.b.x", "a.b.y"], ["plain", "a.b.x"]]
    route = {"type": "route", "time": "2026-06-01T09:00:00Z", "point": "tools"}
    load(api.workspace, [route | {"requestId": n, "candidates": it} for n, it in enumerate(lists)])
    result = cli("pairs", "--kind", "tools", "--json").json
    assert [
        (it["schemaA"], it["schemaB"], it["sameAgent"], it["status"]) for it in result["pairs"]
    ] == [
        ("a.b", "a.c", False, "not-applicable"),
        ("a.b", "plain", False, "not-applicable"),
    ]
    assert sum(each["sameAgent"] for each in result["actionPairs"]) == 1
    for text in (cli("pairs").out, read(api, "/collisions").text):
        assert not re.search(r"TypeAgent|scan|grammar|plain\.", text, re.IGNORECASE)
    assert follow_figures(api, "/collisions") == 2 * 2 + 3  # the heat map mirrors each pair


def test_a_hubs_phrases_can_all_be_read_and_either_run_chosen(api):
    hub = [phrase(f"phrase {n}", "a.x", "b.Hub", 0.1) for n in range(60)]
    runs = [
        probe_run(hub[0]),
        probe_run(phrase("else", "a.x", "a.x", 0.1), at=1),
        probe_run(*hub, at=2),
    ]
    load(api.workspace, runs)
    page = read(api, "/probes")
    assert "Nothing to compare" in page.text
    assert "1–25 of 60" in read(api, page.link("60")).text  # noqa: RUF001
    oldest = api.get("/v1/scans").json()["probeRuns"][-1]["id"]
    assert "No phrase changed its verdict" in read(api, "/probes", against=oldest).text


def test_names_stay_text(api):
    name = "<script>alert(1)</script>&#{{7*7}}.x"
    scan = similarity_scan({f"{name}|b.x": {"desc": 0.9}})
    load(
        api.workspace,
        [scan, neighborhoods(f"{name}>b.x"), probe_run(phrase(name, "b.x", name, 0.1))],
    )
    for path in ("/similar", "/probes"):
        assert name in read(api, path).text
        assert "<script>alert" not in api.get(path).text
        assert follow_figures(api, path)


def test_from_the_recommendation_and_to_the_steps_on_a_phone(visit, demo):
    page = visit(demo, **PHONE)
    page.goto("/similar")
    link(page, "Show its pairs").click()
    page.wait_for_url(f"**strategy={demo.get('/v1/calibration').json()['best']['strategy']}*")
    check(page)
    page.goto("/run?id=simulated-player-replay")
    page.locator("[id^=pipeline]:visible").get_by_role("link", name="Grammar steps").click()
    page.wait_for_url("**#parting")
    check(page)
    assert 0 < page.locator("#parting").bounding_box()["y"] < PHONE["viewport"]["height"]
