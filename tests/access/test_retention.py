"""The retention setting."""

import pytest

from analytics.facts.retention import apply_retention
from formats.records import Collection, Entry
from formats.times import DAY_MS, HOUR_MS, now_ms
from store.protocol import StoreUnavailable
from tests.support import local
from tests.support.events import T0, collision
from tests.support.processes import eventually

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


def test_scans_grammars_and_labels_stay(workspace):
    entries = [Entry(each, T0, b"{}", key="run") for each in Collection]
    for entry in [*entries, Entry(Collection.RESOLUTIONS, None, b"grammar")]:
        workspace.store.insert(entry.collection, [entry.to_record(None, T0)])
    apply_retention(workspace, 30, NOW)
    left = [(each, record.body) for each in Collection for record in workspace.store.scan(each)]
    assert left == [("surveys", b"{}"), ("resolutions", b"grammar"), ("labels", b"{}")]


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
