import html
import json
import re
from urllib.parse import urlsplit

from tests.changes.routes import MUSIC, planted, week
from tests.support.local import load


def records():
    return [*planted(), *week(1, "bo", 60, 60, MUSIC, text="secret <b>{i}")]


def test_each_count_on_the_page_opens_that_many_requests(api):
    load(api.workspace, records())
    page = api.get("/experiment?id=trial&by=moves&moved=failure-rate").text

    assert "Failures rose from 10.0% to 23.6%. That is more than chance explains" in page
    links = re.findall(
        r'href="(/(?:events|requests)\?[^"]*metric=[^"]*)"[^>]*data-count="(\d+)"', page
    )
    assert {"tester", "pair", "phrase"} <= set(re.findall(r";(\w+)=", str(links)))
    for link, count in links[::3]:
        opened = api.get(f"/v1/events?{urlsplit(html.unescape(link)).query}").json()
        assert opened["requests"] == int(count), link


def test_misroutes_that_nobody_could_have_reported_are_not_shown_as_none(api):
    routes = [*week(0, "ada", 20), *week(1, "ada", 20)]
    load(api.workspace, [each | {"rating": None} for each in routes])
    page = api.get("/experiment?id=trial&by=moves&moved=misroute-rate").text

    assert page.count("none was rated") == 2
    assert "too few requests were rated to tell" in page
    assert "Misroutes" not in api.get("/experiment?id=trial").text


def test_the_report_has_the_move_and_holds_nothing_that_was_typed(workspace, cli, tmp_path):
    load(workspace, records())
    report = cli("report", "--week", "2026-W24", "--out", tmp_path, "--json").json
    markdown, page = ((tmp_path / f"2026-W24.{end}").read_text("utf-8") for end in ("md", "html"))

    assert (
        "| trial misroutes | 10.0% · 36 of 360 | 23.6% · 156 of 660 | +13.6 | More than noise "
        "| bo (+13.6) · music / radio (+13.6) |"
    ) in markdown
    assert "music / radio (+13.6)" in page
    assert [each for each in (markdown, page, json.dumps(report)) if "secret" in each] == []
