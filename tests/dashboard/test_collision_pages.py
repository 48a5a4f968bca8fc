"""The Collisions page's three tabs."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.dashboard.browsing import PHONE, check, link
from tests.dashboard.reading import read, read_csv
from tests.explore.shapes import (
    neighborhoods,
    phrase,
    probe_run,
    similarity_scan,
    tie,
    translated,
    translation_run,
)
from tests.support.events import envelope, logged
from tests.support.local import load

RIGHT = phrase("go", "a.x", "a.x", 0.1)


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


@pytest.mark.parametrize(
    "path", ["/collisions?kind=grammarMatch", "/probes", "/probes?tab=model", "/similar"]
)
def test_a_figure_opens_what_it_counts(demo, path):
    assert follow_figures(demo, path) >= 2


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
    assert "1–10 of 60" in (first := read(api, page.link("60"))).text  # noqa: RUF001
    assert "phrase 10" in read(api, first.link("Next")).text
    oldest = api.get("/v1/scans").json()["probeRuns"][-1]["id"]
    assert (
        "No phrase changed its verdict" in read(api, "/probes", against=oldest, tab="changes").text
    )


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
    assert follow_figures(api, "/probes")
    assert name in read(api, "/similar?tab=clusters").text


def test_pairs_to_reword_come_by_harm_and_open_their_events(api, cli):
    alike = {"vampire.x|a.x": 0.99, "a.x|b.x": 0.95, "c.x|d.x": 0.9, "e.x|f.x": 0.6}
    scan = similarity_scan({pair: {"desc": score} for pair, score in alike.items()})
    events = [
        *(tie(n, "a.x", "vampire.x") for n in range(9)),
        tie(10, "a.x", "b.x"),
        tie(11, "a.x", "b.x", kind="static"),
        *(tie(n, "c.x", "d.XAction") for n in (20, 21, 22)),
        tie(30, "e.x", "f.x"),
        tie(31, "g.x", "a.x", "b.x"),  # neither a.x nor b.x was the wrong pick
    ]
    wrong = [
        envelope("userFeedback", 99, requestId=id_, rating="down", category="wrong-agent")
        for id_ in ("r30", "r31")
    ]
    load(api.workspace, [scan, *map(logged, events), *wrong])
    rows = read_csv(api, "/similar", csv="confused")
    assert [(row["a"], row["misrouted"], row["runtime"]) for row in rows] == [
        *(("e.x", "1", "1"), ("c.x", "0", "3"), ("a.x", "0", "2"))
    ]
    page = read(api, "/similar")
    for text in (page.text, cli("similar").out):
        assert "4 pairs of actions really got confused, 1 of them on purpose" in text
        assert "Reword or rename e.x or f.x" in text
    for text, total in (("1 event", 1), ("2 events", 2), ("3 events", 3)):
        assert api.get(f"/v1{page.link(text)}").json()["total"] == total


@pytest.mark.parametrize(
    ("more", "word"),
    [
        ([], "Nothing to fix"),
        ([translation_run(translated("go", "a.x", "b.x", "MISROUTE"))], "Misroutes"),
        (
            [probe_run(RIGHT, RIGHT | {"phraseText": "stop", "error": "timeout"}, at=1)],
            "Incomplete",
        ),
        ([probe_run(RIGHT | {"error": "timeout"}, at=1)], "No result"),
    ],
)
def test_a_probe_run_is_called_good_only_where_nothing_failed(workspace, cli, more, word):
    load(workspace, [probe_run(RIGHT), *more])
    assert cli("probes").out.splitlines()[0] == word


def test_from_the_recommendation_and_to_the_steps_on_a_phone(visit, demo):
    page = visit(demo, **PHONE)
    page.goto("/similar")
    assert page.locator(".answer .step").bounding_box()["y"] < PHONE["viewport"]["height"]
    link(page, "Calibration").click()
    check(page)
    link(page, "Show its pairs").click()
    page.wait_for_url(f"**strategy={demo.get('/v1/calibration').json()['best']['strategy']}*")
    check(page)
    page.goto("/run?id=simulated-player-replay")
    page.locator("[id^=pipeline]:visible").get_by_role("link", name="Grammar steps").click()
    page.wait_for_url("**#parting")
    check(page)
    assert 0 < page.locator("#parting").bounding_box()["y"] < PHONE["viewport"]["height"]
