"""Route and outcome records, from any router."""

import gzip
import json
import math
from collections import Counter
from random import Random

import pytest

from analytics.figures.events import list_events
from analytics.figures.filters import EventFilter
from analytics.figures.requests import request_story
from analytics.figures.summary import summarize
from formats.routing import NOTHING
from formats.times import DAY_MS
from tests.support.events import T0, jsonl, request
from tests.support.local import ingest, load
from tests.support.routes import outcome, route


def rates(workspace):
    return {
        (each.id, point.kind): (point.collision_rate.hits, point.collision_rate.of)
        for each in workspace.ask(summarize).experiments
        for point in each.points
    }


def ends(facts):
    """Of each colliding request: its tester and time, whether it failed, and its rating."""
    rows = (
        facts.routes.filter("collided")
        .select("tester", "time", "failed", "rating")
        .collect()
        .rows()
    )
    return {(tester, time - T0): (failed, rating) for tester, time, failed, rating in rows}


def test_a_route_is_one_request_of_its_own_experiment_and_point(workspace):
    load(
        workspace,
        [
            route(0, 1),
            route(1, 2, candidates=["alarm.set", {"action": "alarm.set", "score": 1}]),
            route(2, 3, candidates=[], chosen=None),
            route(3, 4, candidates=["alarm.set"], firstMatch="alarm.query"),
            route(4, 5, candidates=["refund"], point="tools"),
            route(5, 6, point="static"),
            route(6, 7, experiment=None),
            request(7, "TypeAgent's, which passes no router"),
        ],
    )
    assert rates(workspace) == {
        ("new", "router"): (2, 4),
        ("new", "tools"): (0, 1),
        ("new", "static"): (1, 1),
        ("untagged", "router"): (1, 1),
    }


def test_names_and_defaults(workspace):
    load(workspace, [route(user=None, candidates=["a.b.c", "refund"], chosen="refund")], "prod")
    (event,) = workspace.ask(list_events, EventFilter(chosen="refund")).events
    assert (event.tester, event.strategy, event.diverged) == ("prod", "default", True)
    assert [each.schema_name for each in event.candidates] == ["a.b", "refund"]


def test_copies_are_one_request_whoever_sends_them_with_or_without_text(workspace):
    for uploader, text in (("ada", None), ("bo", "Wake me")):
        load(workspace, [route(user="cy", text=text), route(user=None, text=text)], uploader)
    (experiment,) = workspace.ask(summarize).experiments
    assert (experiment.requests, experiment.events, experiment.testers) == (2, 2, 2)
    events = workspace.ask(list_events, EventFilter()).events
    assert {(one.tester, one.request) for one in events} == {("cy", "Wake me"), ("ada", "Wake me")}


def test_an_uploader_does_not_rename_a_user(workspace):
    load(workspace, [route()], "prod")
    assert workspace.ask(ends).keys() == {("ada", 0)}


def test_an_outcome_goes_to_the_latest_route_that_is_not_later(workspace):
    late = 400 * DAY_MS
    load(workspace, [outcome(-61_000, success=False), outcome(late, rating="wrong-action")])
    load(workspace, [route(0), outcome(0, success=True), route(5, user="bo")])
    assert workspace.ask(ends) == {("ada", 0): (False, "wrong-action"), ("bo", 5): (None, None)}
    load(workspace, [route(9 * DAY_MS, "1")])
    assert workspace.ask(ends)["ada", 0] == (False, None)
    assert workspace.ask(ends)["ada", 9 * DAY_MS] == (None, "wrong-action")

    story = workspace.ask(request_story, "1", "ada", T0)
    assert [step.detail for step in story.steps] == ["succeeded"]
    assert len(workspace.ask(request_story, "1").others) == 2


@pytest.mark.parametrize("seed", range(3))
def test_counters_that_start_again_give_the_same_figures_in_any_order(workspace, seed):
    random, records, truth, requests = Random(seed), [], {}, Counter()
    for user in ("ada", "bo"):
        latest = {}
        for at in sorted(random.sample(range(0, 9 * DAY_MS, 1000), 60)):
            id_ = random.randrange(4)
            if random.random() < 0.5:
                latest[id_], collides = at, random.random() < 0.7
                records.append(route(at, id_, user, candidates=["a", "b"][: 1 + collides]))
                requests.update(of=1, hits=collides)
                truth |= {(user, at): (None, None)} if collides else {}
            else:
                records.append(outcome(at, id_, user, rating=random.choice(["up", "down"])))
                if (user, latest.get(id_)) in truth:
                    truth[user, latest[id_]] = (None, records[-1]["rating"])
    random.shuffle(records)
    for start in range(0, len(records), 20):
        load(workspace, records[start : start + 25])
    assert workspace.ask(ends) == truth
    assert rates(workspace) == {("new", "router"): (requests["hits"], requests["of"])}


BAD = {
    "time is missing; candidates[1].action is missing; elapsedMs: expected float >= 0.0": (
        route(time=None, candidates=["a", {"score": 1}], elapsedMs=-1)
    ),
    "requestId is missing; costUsd: expected float >= 0.0": route(requestId=None, costUsd=-1),
    "time 1778500800 looks like seconds": route(time=T0 // 1000),
    "has no time zone": outcome(time="2026-05-11T12:00:00"),
    "expected up, down or wrong-action": outcome(rating="bad"),
    'type: expected "route" or "outcome"': route(type="rout"),
    "has 1,001 candidates": route(candidates=["a"] * 1001),
    'expected a route or an outcome (type "route"': {"body": {"text": "hi"}, "timestamp": T0},
    "is in no known format": {"timestamp": T0, "event": "route", "body": {"text": "hi"}},
    "is wrapped by Docker's json-file": {
        "log": json.dumps(route()),
        "stream": "stdout",
        "time": "x",
    },
}


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_record_is_told_field_by_field(workspace, reason):
    result = ingest(workspace.store, [route(), BAD[reason]])
    assert (result.accepted, result.rejected) == (1, 1)
    assert reason in result.errors[0].reason


def test_lines_behind_a_container_logs_prefix_are_refused_one_by_one(workspace):
    line = f"2026-05-11T12:00:00.123456789Z stdout F {json.dumps(route())}\n"
    errors = ingest(workspace.store, 3 * line.encode()).errors
    assert [(error.line, "CRI" in error.reason) for error in errors] == [
        (1, True),
        (2, True),
        (3, True),
    ]


def test_records_are_read_as_other_languages_write_them(workspace):
    scored = [{"action": "a", "score": "0.5"}, {"action": "b", "score": math.nan}]
    scored.append({"action": "c", "score": "high"})
    written = [
        route(0, 1.0, type="ROUTE", candidates=scored),
        outcome(1, "1", type="Outcome", success=False),
    ]
    load(workspace, "\n".join(map(json.dumps, written)).encode())
    (event,) = workspace.ask(list_events, EventFilter()).events
    assert ([one.score for one in event.candidates], event.failed) == ([0.5, None, None], True)


@pytest.mark.parametrize(
    ("fields", "chosen", "first_match", "collided"),
    [
        ({"candidates": None}, "alarm.set", None, False),
        ({"candidates": None, "firstMatch": "timer.set"}, "alarm.set", "timer.set", True),
        ({"candidates": None, "firstMatch": "nothing"}, "alarm.set", NOTHING, False),
        ({"chosen": None}, NOTHING, "alarm.query", True),
        ({"candidates": ["a", "nothing"], "chosen": "nothing"}, "nothing", "a", True),
    ],
)
def test_doing_nothing_is_a_pick(workspace, fields, chosen, first_match, collided):
    load(workspace, [route(**fields)])
    rows = workspace.ask(lambda facts: facts.routes.select("chosen", "first_match", "collided"))
    assert rows.collect().rows() == [(chosen, first_match, collided)]


def test_routes_and_their_costs_are_in_sql(workspace, cli):
    own_field = route(2, 3, tokens=["wake", "me"])
    load(
        workspace,
        [
            route(0, 1, costUsd=0.25, tokens=10, candidates=None),
            route(1, 2, costUsd=0.5),
            own_field,
        ],
    )
    query = "SELECT COUNT(*) AS n, SUM(cost_usd) AS usd, SUM(tokens) AS tokens FROM routes"
    assert "0.75" in cli("sql", query).out
    (group,) = cli("summary", "--by", "point", "--json").json["groups"]
    assert (group["cost"], group["tokens"]) == (
        {"requests": 2, "value": 0.375},
        {"requests": 1, "value": 10},
    )


def test_a_logger_may_add_fields_of_its_own(workspace):
    load(workspace, [route(severity="INFO", timestamp=T0, kind="audit", body="routed")])
    assert rates(workspace) == {("new", "router"): (1, 1)}


def test_the_api_describes_the_records_and_takes_them(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    assert set(schemas["RouteRecord"]["required"]) == {"type", "time", "requestId"}
    assert api.post("/v1/events", content=jsonl([route(), outcome()])).json()["accepted"] == 2


def test_forgetting_a_user_leaves_the_router_and_other_users_counters(workspace, cli):
    load(workspace, [route(), outcome()], "prod")
    load(workspace, [route(user=None)], "bo")
    assert cli("forget", "ada", "--json").json["removed"] == 2
    again = ingest(workspace.store, [route(5), route(6, user="cy")], "prod")
    assert (again.erased, again.accepted) == (1, 1)


@pytest.mark.interop
def test_a_real_router_s_summary(cli, shared_data):
    def within(found, expected):
        if isinstance(expected, dict):
            return {key: within(found[key], value) for key, value in expected.items()}
        if isinstance(expected, list):
            return [within(*pair) for pair in zip(found, expected, strict=True)]
        return found

    file = shared_data / "router/routes.jsonl.gz"
    lines = gzip.decompress(file.read_bytes()).count(b"\n")
    assert cli("import", file, "--json").json["accepted"] == lines
    expected = json.loads((shared_data / "router/expected.json").read_text())["summary"]
    assert within(cli("summary", "--json").json, expected) == expected
