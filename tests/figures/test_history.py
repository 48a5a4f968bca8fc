"""A refresh reads and rewrites nothing old, and its figures are those of a rebuild."""

from random import Random

import pytest

from analytics.facts.folder import DerivedFolder
from analytics.facts.retention import apply_retention
from analytics.figures import running
from analytics.figures.breakdown import break_down
from analytics.figures.summary import summarize
from formats.decoding import decode_values
from formats.times import DAY_MS, HOUR_MS
from ingest.intake import take
from store import sqlite
from tests.figures.test_any_order import live_through
from tests.figures.test_refresh import files, parsed_again
from tests.support.events import T0, collision, config, jsonl, logged, request
from tests.support.local import ingest, load
from tests.support.routes import route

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


@pytest.mark.parametrize("uploader", [None, "a new uploader"])
def test_new_events_touch_only_their_own_day(workspace, busy_days, read, uploader):
    load(workspace, [event for day in range(6) for event in a_day(day)])
    before = set(files(workspace, "*"))
    read.clear()
    ingest(workspace.store, a_day(5, "bo"), uploader)
    workspace.derive(False)
    assert days_of(read) == days_of(set(files(workspace, "*")) - before) == {"2026-05-16"}


def test_events_of_no_request_go_to_their_own_day(workspace, busy_days):
    for day in range(3):
        load(workspace, [collision(day * DAY_MS, None, kind="static")])
    assert days_of(files(workspace, "collisions")) == {"2026-05-11", "2026-05-12", "2026-05-13"}


def test_a_late_command_rewrites_only_the_days_that_it_changes(workspace, busy_days):
    back_on = config(3 * DAY_MS - 10, "grammarMatch detect on")
    load(workspace, [back_on, *(event for day in range(6) for event in a_day(day))])
    before = set(files(workspace, "*"))
    load(workspace, [config(DAY_MS - 10, "grammarMatch detect off")])
    assert days_of(set(files(workspace, "*")) - before) == {"2026-05-12", "2026-05-13"}
    assert workspace.ask(summarize).experiments[0].points[0].collision_rate.of == 8


def test_retention_drops_whole_days_and_leaves_the_others_files(workspace, busy_days):
    load(workspace, [event for day in range(6) for event in a_day(day)])
    before = set(files(workspace, "collisions"))
    assert apply_retention(workspace, 3, T0 + MIDNIGHT + 4 * DAY_MS) == 6
    workspace.refresh()
    kept = set(files(workspace, "collisions"))
    assert days_of(before - kept) == {"2026-05-11", "2026-05-12", "2026-05-13"}
    assert days_of(kept - before) == {"2026-05-13"}  # where the carried settings went


def test_retention_needs_no_rebuild_when_nothing_arrives_for_days(workspace, busy_days):
    load(workspace, [event for day in range(6) for event in a_day(day)])
    before = set(files(workspace, "collisions"))
    for day in (3, 4, 5):
        assert apply_retention(workspace, 3, T0 + MIDNIGHT + day * DAY_MS)
        workspace.refresh()
    assert days_of(before & set(files(workspace, "collisions"))) == {"2026-05-15", "2026-05-16"}


def test_quiet_days_share_files_so_that_a_long_history_slows_no_query(workspace):
    events = [collision(day * DAY_MS, f"r{day}") for day in range(210)]
    for some in (events[:200], events[200:205], events[205:]):
        load(workspace, some)
    assert workspace.ask(lambda facts: len(facts.source.partitions)) == 1
    assert workspace.ask(summarize).experiments[0].events == 210


def retained(workspace, since):
    return [workspace.ask(break_down, by, None, since) for by in ("day", "tester")]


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


def test_the_running_summary_is_the_summary(workspace, busy_days, monkeypatch):
    monkeypatch.setattr(running, "_MOST_RECENT", 3)
    random, keep_up = Random(1), running.RunningSummary()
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
        assert workspace.ask(lambda facts: keep_up(facts.source)) == workspace.ask(summarize)


def many(workspace, first):
    records = [route(n, n) for n in range(first, first + 1200)]
    values = list(enumerate(jsonl(records).splitlines()))
    take(workspace.store, decode_values(values), None, "test", workspace.column_cache)


def test_what_ingest_parsed_is_not_parsed_again(workspace, monkeypatch):
    monkeypatch.setattr(sqlite, "_PAGE_RECORDS", 1)  # so that a batch spans pages
    parsed = parsed_again(monkeypatch)
    many(workspace, 0)
    many(workspace, 1200)
    load(workspace, [route(-1, "too few to be worth a file")])
    assert (len(parsed), workspace.ask(summarize).experiments[0].events) == (1, 2401)
    assert workspace.column_cache.batches() == {}


def test_a_torn_file_of_parsed_records_loses_nothing(workspace):
    many(workspace, 0)
    (path,) = workspace.column_cache.batches().values()
    content = path.read_bytes()
    path.write_bytes(content[:5000] + bytes(len(content) - 5000))
    workspace.refresh()
    assert workspace.ask(summarize).experiments[0].events == 1200
