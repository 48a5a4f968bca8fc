"""A refresh reads and rewrites nothing old, and its figures are those of a rebuild."""

from random import Random

import pytest

from analytics.facts.folder import DerivedFolder
from analytics.facts.workspace import Workspace
from analytics.figures.filters import EventFilter, measure_matching
from analytics.figures.summary import summarize
from analytics.producers import PRODUCERS
from analytics.verdicts.current import current_verdicts
from formats.times import DAY_MS, HOUR_MS
from queries.erasing import apply_retention
from store.names import name_tester
from tests.figures.test_any_order import live_through
from tests.figures.test_refresh import files
from tests.support.events import T0, collision, config, logged, request
from tests.support.local import ingest, load
from tests.support.routes import outcome, route

MIDNIGHT = 12 * HOUR_MS  # after T0


def a_day(day, tester="ada"):
    at, id_ = day * DAY_MS, f"{tester}-{day}"
    hit = logged(collision(at + 1, id_), tester)
    return [request(at, id_, tester), hit, request(at + 2, f"{id_}-quiet", tester)]


def days_of(names):
    return {str(name).split(".")[-3] for name in names if ".2026-" in str(name)}


@pytest.fixture
def read(monkeypatch):
    """The names of the files that are scanned."""
    names, scan = [], DerivedFolder.scan

    def noting(folder, wanted, schema):
        names.extend(wanted := list(wanted))
        return scan(folder, wanted, schema)

    monkeypatch.setattr(DerivedFolder, "scan", noting)
    return names


def test_new_events_touch_only_their_own_day(workspace, read):
    def routed(day, user):
        at, own = day * DAY_MS, {"experiment": "E1.2", "point": "grammarMatch"}
        return [route(at, 1, user, **own), outcome(at + 1, 1, user, success=True)]

    old = [event for day in range(20) for event in (*a_day(day), *routed(day, "cy"))]
    load(workspace, [*old, outcome(19 * DAY_MS, "of no route", success=False)])
    workspace.ask(summarize)
    before = set(files(workspace, "*"))
    read.clear()
    load(workspace, [*a_day(19, "bo"), *routed(19, "di")])
    workspace.ask(summarize)
    assert days_of(set(files(workspace, "*")) - before) == {"2026-05-30"}
    assert min(days_of(read)) == "2026-05-27"  # as far as a request's events reach


def test_events_of_no_request_go_to_their_own_day(workspace):
    for day in range(3):
        load(workspace, [collision(day * DAY_MS, None, kind="static")])
    assert days_of(files(workspace, "routes")) == {"2026-05-11", "2026-05-12", "2026-05-13"}


def test_a_late_command_rewrites_only_the_days_that_it_changes(workspace):
    back_on = config(3 * DAY_MS - 10, "grammarMatch detect on")
    load(workspace, [back_on, *(event for day in range(6) for event in a_day(day))])
    before = set(files(workspace, "*"))
    load(workspace, [config(DAY_MS - 10, "grammarMatch detect off")])
    assert days_of(set(files(workspace, "*")) - before) == {"2026-05-12", "2026-05-13"}
    assert workspace.ask(summarize).experiments[0].points[0].collision_rate.of == 8


def test_retention_drops_whole_days_and_leaves_the_others_files(workspace):
    load(workspace, [event for day in range(6) for event in a_day(day)])
    before = set(files(workspace, "routes"))
    assert apply_retention(workspace, 3, T0 + MIDNIGHT + 4 * DAY_MS) == 6
    workspace.refresh()
    kept = set(files(workspace, "routes"))
    assert min(days_of(kept)) == "2026-05-13"
    assert days_of(before & kept) == {"2026-05-16"}  # beyond the reach of what expired


def test_retention_needs_no_rebuild_when_nothing_arrives_for_days(workspace):
    load(workspace, [event for day in range(9) for event in a_day(day)])
    before = set(files(workspace, "routes"))
    for day in (3, 4, 5):
        assert apply_retention(workspace, 3, T0 + MIDNIGHT + day * DAY_MS)
        workspace.refresh()
    assert days_of(before & set(files(workspace, "routes"))) == {
        "2026-05-17",
        "2026-05-18",
        "2026-05-19",
    }


def retained(workspace, since):
    return [
        workspace.ask(measure_matching, by, EventFilter(since=since)) for by in ("day", "tester")
    ]


@pytest.mark.parametrize("seed", range(2))
def test_retained_days_keep_their_figures(workspace, seed):
    deliveries, _, _ = live_through(Random(seed))
    for uploader in dict.fromkeys(uploader for _, uploader in deliveries):
        ingest(workspace.store, [each for each, by in deliveries if by == uploader], uploader)
    workspace.refresh()
    cutoffs = [T0 + MIDNIGHT + day * DAY_MS for day in (1, 2, 4)]

    def requests(facts, since):
        columns = ("request_id", "tester", "experiment", "switched_off")
        return facts.between(since, None).requests.select(columns).sort(columns).collect().rows()

    expected = [workspace.ask(requests, cutoff) for cutoff in cutoffs]
    for cutoff, rows in zip(cutoffs, expected, strict=True):
        apply_retention(workspace, 1, cutoff + DAY_MS)
        workspace.refresh()
        assert workspace.ask(requests, 0) == rows != []
    incremental = retained(workspace, None)
    workspace.refresh(rebuild=True)
    assert retained(workspace, None) == incremental


def test_retention_keeps_conversations_apart(workspace):
    def launch(activation, at, count):
        return [request(at + n, f"{at}-{n}", activationId=activation) for n in range(count)]

    setup = [("telemetry experimentId", "A"), ("grammarMatch detect off", "")]
    commands = [config(5 + n, *each, activationId="b") for n, each in enumerate(setup)]
    # `b` overlaps `a` and ends after it, so the next launch goes on with `b`'s conversation.
    old = [*launch("a", 0, 8), *commands, *launch("b", 20, 1)]
    load(workspace, [*old, *launch("c", 3 * DAY_MS, 4), *launch("d", 3 * DAY_MS + 1, 3)])
    before = retained(workspace, T0 + DAY_MS)
    assert {each.experiment: each.requests for each in before[0].groups} == {"A": 4, "untagged": 3}
    apply_retention(workspace, 1, T0 + 3 * DAY_MS)
    workspace.refresh(rebuild=True)
    assert retained(workspace, None) == before


def test_remembered_days_give_the_figures_of_a_fresh_reading(workspace, home):
    random = Random(1)
    for step, day in enumerate([0, 1, 2, 3, 3, 3, 4, 0, 4, 5, 5]):
        batch = [
            route(
                day * DAY_MS + n,
                f"{step}-{n}",
                random.choice(["ada", None]),
                experiment=random.choice(["A", "e1.2", "E1.2", f"only on {day}"]),
                elapsedMs=random.choice([None, 1, random.random(), 100 * random.random()]),
            )
            for n in range(random.choice([1, 60]))
        ]
        load(workspace, batch + a_day(day, f"tester {step % 3}"), f"uploader {step % 2}")
        if step == 8:
            name_tester(workspace.store, "tester 1", "ada")
            workspace.refresh()
        fresh = Workspace(workspace.store, home, workspace.plan_source, PRODUCERS)
        for since in (None, T0 + DAY_MS + 30):
            assert workspace.ask(summarize, since) == fresh.ask(summarize, since)
        assert current_verdicts(workspace) == current_verdicts(fresh)
