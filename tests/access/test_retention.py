"""The retention setting."""

import pytest

from formats.errors import TiebreakError
from formats.records import Collection, Entry
from formats.times import DAY_MS, HOUR_MS, now_ms
from queries.erasing import apply_retention
from store.erasing.retention import check_pass
from store.protocol import StoreUnavailable
from tests.support import local
from tests.support.events import LOCAL, T0, collision
from tests.support.processes import eventually
from tests.support.routes import route

MIDNIGHT = 12 * HOUR_MS  # after T0
EVENTS = [collision(at, f"r{at}") for at in (0, MIDNIGHT - 1, MIDNIGHT, MIDNIGHT + HOUR_MS)]
NOW = T0 + MIDNIGHT + 30 * DAY_MS


def test_whole_days_go_once_a_day_and_stay_gone(workspace):
    store = workspace.store
    local.ingest(store, EVENTS)
    times = (NOW - 1, NOW, NOW + DAY_MS - 1)
    assert [apply_retention(workspace, 30, now) for now in times] == [0, 2, 0]
    outcome = local.ingest(store, EVENTS)
    assert (outcome.accepted, outcome.duplicates, outcome.erased) == (0, 2, 2)

    apply_retention(workspace, 36500, NOW)
    assert local.ingest(store, EVENTS).accepted == 2


def test_scans_and_grammars_stay(workspace):
    entries = [Entry(each, T0, b"{}", key="run") for each in Collection if each != "labels"]
    for entry in [*entries, Entry(Collection.RESOLUTIONS, None, b"grammar")]:
        workspace.store.insert(entry.collection, [entry.to_record(None, T0)])
    apply_retention(workspace, 30, NOW)
    left = [(each, record.body) for each in Collection for record in workspace.store.scan(each)]
    assert left == [("surveys", b"{}"), ("resolutions", b"grammar")]


def test_a_run_that_died_halfway_is_finished_by_the_next(workspace, monkeypatch):
    def die(*_):
        raise StoreUnavailable

    span = Entry(Collection.SPANS, T0, b"{}")
    workspace.store.insert(span.collection, [span.to_record(None, T0)])
    with monkeypatch.context() as patch:
        patch.setattr(workspace.store, "delete", die)
        with pytest.raises(StoreUnavailable):
            apply_retention(workspace, 30, NOW)
    assert workspace.store.count(Collection.SPANS) == 1
    apply_retention(workspace, 30, NOW)
    assert workspace.store.count(Collection.SPANS) == 0


def test_the_service_applies_the_setting(home, workspace):
    ages = {"old": 9, "recent": 6}
    local.load(workspace, [collision(now_ms() - T0 - n * DAY_MS, t, t) for t, n in ages.items()])
    with local.service(home, retention_days=7) as api:

        def experiments():
            return [each["id"] for each in api.get("/v1/experiments").json()["experiments"]]

        eventually(lambda: experiments() == ["recent"])


def month():
    """A route on each of the last 28 days."""
    return [route(now_ms() - T0 - age * DAY_MS, age, text=f"phrase {age}") for age in range(28)]


def run_service(home, days):
    """Gives why the pass failed, if it did."""
    with local.service(home, retention_days=days) as api:

        def runs():
            return [job for job in api.get("/v1/jobs").json()["jobs"] if job["name"] == "retention"]

        return eventually(runs)[0]["failure"]


def stored(workspace):
    return workspace.store.count(Collection.EVENTS), workspace.store.count(Collection.LABELS)


def test_a_large_removal_waits_until_it_is_confirmed_and_can_be_lifted(home, workspace, cli):
    local.load(workspace, routes := month())
    cli("label", "phrase 20", "alarm.set", "--author", "rae")
    held = run_service(home, 3)
    assert "would remove 24 of 29 records" in held
    assert "`tiebreak retention --confirm`" in held
    assert held in cli("retention").out
    assert stored(workspace) == (28, 1)
    assert local.ingest(workspace.store, routes).duplicates == 28

    assert "Removed 24 records" in cli("retention", "--confirm").out
    assert (run_service(home, 3), stored(workspace)) == (None, (4, 0))
    assert local.ingest(workspace.store, routes).erased == 24

    assert "No record is refused" in cli("retention", "--lift").out
    assert local.ingest(workspace.store, routes).accepted == 24
    assert cli("summary", "--json").json["experiments"][0]["requests"] == 28


def test_a_corrected_setting_leaves_nothing_to_confirm(home, workspace, cli):
    local.load(workspace, month())
    assert run_service(home, 3)
    assert run_service(home, 30) is None
    assert "no removal is waiting" in cli("retention", "--confirm").err
    assert stored(workspace) == (28, 0)


@pytest.mark.parametrize("days_of_data", [1, 28])
def test_a_clock_that_is_a_year_ahead_removes_nothing(workspace, cli, days_of_data):
    local.load(workspace, month()[:days_of_data])
    with pytest.raises(TiebreakError, match=f"{days_of_data} of {days_of_data} records"):
        check_pass(workspace.store, 30, now_ms() + 365 * DAY_MS)
    assert "Removed 0 records" in cli("retention", "--confirm").out  # by a clock that is right
    assert local.ingest(workspace.store, [route(now_ms() - T0, "new")]).accepted == 1


@pytest.mark.parametrize(("days_kept", "crowd", "left"), [(22, 0, 23), (25, 100, 26)])
def test_a_pass_of_few_records_or_few_days_needs_nobody(home, workspace, days_kept, crowd, left):
    oldest = [route(now_ms() - T0 - 27 * DAY_MS, f"r{number}") for number in range(crowd)]
    local.load(workspace, month() + oldest)
    assert (run_service(home, days_kept), stored(workspace)) == (None, (left, 0))


def test_lifting_the_cutoff_leaves_the_reports_of_removed_weeks(workspace, cli):
    local.load(workspace, EVENTS)
    before = cli("report", "--week", "2026-W20", "--json").json
    apply_retention(workspace, 1, NOW)
    cli("retention", "--lift")
    assert cli("report", "--week", "2026-W20", "--json").json == before


def test_an_abort_outlives_the_days_that_caused_it(workspace, cli):
    diverged = collision(chosen=LOCAL)  # which first-match never does
    local.load(workspace, [diverged, collision(MIDNIGHT, "fine"), collision(0, "other", "E1.3")])
    apply_retention(workspace, 30, NOW)
    apply_retention(workspace, 29, NOW)
    (verdict,) = cli("verdicts", "E1.2", "--json").json["verdicts"]
    (veto,) = cli("decisions", "--json").json["decisions"]
    assert (verdict["verdict"], veto["kind"], veto["author"]) == ("abort", "veto", "retention")
