"""Route and outcome records, from any router."""

import gzip
import json
from collections import Counter
from random import Random
from unittest.mock import patch

import pytest

from analytics.facts import placement
from analytics.figures.events import EventFilter, list_events, request_story
from analytics.figures.summary import summarize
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
    rows = facts.colliding.select("tester", "time", "failed", "rating").collect().rows()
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


def test_copies_are_one_request_but_two_uploaders_counters_are_not(workspace):
    for uploader in ("ada", "bo"):
        load(workspace, [route(user="cy"), route(user=None)], uploader)
    (experiment,) = workspace.ask(summarize).experiments
    assert (experiment.requests, experiment.events, experiment.testers) == (3, 3, 3)


def test_an_uploader_does_not_rename_a_user(workspace):
    load(workspace, [route()], "prod")
    assert workspace.ask(ends).keys() == {("ada", 0)}


def test_an_outcome_goes_to_the_latest_route_that_is_not_later(workspace):
    late = 400 * DAY_MS
    load(workspace, [outcome(-1, success=False), outcome(late, rating="wrong-action")])
    load(workspace, [route(0), outcome(0, success=True), route(5, user="bo")])
    assert workspace.ask(ends) == {("ada", 0): (False, "down"), ("bo", 5): (None, None)}
    load(workspace, [route(9 * DAY_MS, "1")])
    assert workspace.ask(ends)["ada", 0] == (False, None)
    assert workspace.ask(ends)["ada", 9 * DAY_MS] == (None, "down")

    story = workspace.ask(request_story, "1", "ada", T0)
    assert [step.detail for step in story.steps] == ["succeeded"]
    assert len(workspace.ask(request_story, "1").others) == 3  # with the outcome of no route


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
    with patch.object(placement, "PARTITION_ROWS", 5):
        for start in range(0, len(records), 20):
            load(workspace, records[start : start + 25])
    assert workspace.ask(ends) == truth
    assert rates(workspace) == {("new", "router"): (requests["hits"], requests["of"])}


BAD = {
    "time is missing; candidates[1].score: expected float, got str; elapsedMs: expected float >= 0.0": (  # noqa: E501
        route(time=None, candidates=["a", {"action": "b", "score": "high"}], elapsedMs=-1)
    ),
    "requestId is missing; candidates is missing": route(requestId=None, candidates=None),
    "time 1778500800 looks like seconds": route(time=T0 // 1000),
    "has no time zone": outcome(time="2026-05-11T12:00:00"),
    "expected up, down or wrong-action": outcome(rating="bad"),
    'type: expected "route" or "outcome"': route(type="Route"),
    "candidates: expected array of length <= 1000": route(candidates=["a"] * 1001),
    'expected a route or an outcome (type "route"': {"body": {"text": "hi"}, "timestamp": T0},
}


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_record_is_told_field_by_field(workspace, reason):
    result = ingest(workspace.store, [route(), BAD[reason]])
    assert (result.accepted, result.rejected) == (1, 1)
    assert reason in result.errors[0].reason


def test_a_logger_may_add_fields_of_its_own(workspace):
    load(workspace, [route(severity="INFO", timestamp=T0, kind="audit", body="routed")])
    assert rates(workspace) == {("new", "router"): (1, 1)}


def test_the_api_describes_the_records_and_takes_them(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    assert set(schemas["RouteRecord"]["required"]) == {"type", "time", "requestId", "candidates"}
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
