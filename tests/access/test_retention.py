"""The retention setting."""

import pytest

from formats.records import Collection, Entry
from formats.times import DAY_MS, HOUR_MS, now_ms
from store.erasures import erasure_mark
from store.protocol import StoreUnavailable
from store.retention import apply_retention
from tests.support import local
from tests.support.events import T0, collision
from tests.support.processes import eventually

MIDNIGHT = 12 * HOUR_MS  # after T0
EVENTS = [collision(at, f"r{at}") for at in (0, MIDNIGHT - 1, MIDNIGHT, MIDNIGHT + HOUR_MS)]
NOW = T0 + MIDNIGHT + 30 * DAY_MS


def test_whole_days_go_once_a_day_and_stay_gone(workspace):
    store = workspace.store
    local.ingest(store, EVENTS)
    assert (apply_retention(store, 30, NOW - 1), erasure_mark(store)) == (0, None)
    assert apply_retention(store, 30, NOW) == 2
    mark = erasure_mark(store)
    assert (apply_retention(store, 30, NOW + DAY_MS - 1), erasure_mark(store)) == (0, mark)
    outcome = local.ingest(store, EVENTS)
    assert (outcome.accepted, outcome.duplicates, outcome.erased) == (0, 2, 2)

    apply_retention(store, 36500, NOW)
    assert local.ingest(store, EVENTS).accepted == 2


def test_scans_grammars_and_labels_stay(workspace):
    entries = [Entry(each, T0, b"{}", key="run") for each in Collection]
    for entry in [*entries, Entry(Collection.RESOLUTIONS, None, b"grammar")]:
        workspace.store.insert(entry.collection, [entry.to_record(None, T0)])
    apply_retention(workspace.store, 30, NOW)
    left = [(each, record.body) for each in Collection for record in workspace.store.scan(each)]
    assert left == [("surveys", b"{}"), ("resolutions", b"grammar"), ("labels", b"{}")]


def test_a_run_that_died_after_deleting_is_still_announced(workspace, monkeypatch):
    def die(*_):
        raise StoreUnavailable

    local.ingest(workspace.store, EVENTS)
    with monkeypatch.context() as patch:
        patch.setattr(workspace.store, "delete", die)
        with pytest.raises(StoreUnavailable):
            apply_retention(workspace.store, 30, NOW)
    assert (workspace.store.count(Collection.EVENTS), erasure_mark(workspace.store)) == (2, None)
    apply_retention(workspace.store, 30, NOW)
    assert erasure_mark(workspace.store) is not None


def test_the_service_applies_the_setting(home, workspace):
    ages = {"old": 9, "recent": 6}
    local.load(workspace, [collision(now_ms() - T0 - n * DAY_MS, t, t) for t, n in ages.items()])
    with local.service(home, retention_days=7) as api:

        def experiments():
            return [each["id"] for each in api.get("/v1/experiments").json()["experiments"]]

        eventually(lambda: experiments() == ["recent"])
