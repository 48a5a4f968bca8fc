"""Derived data: incremental, shared between processes, and never the only copy of anything."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from analytics.facts import refresh
from analytics.figures.events import list_events
from analytics.figures.filters import EventFilter
from analytics.figures.summary import summarize
from analytics.typeagent import reading
from formats.times import DAY_MS
from tests.support.events import collision
from tests.support.local import ingest, load
from tiebreak.settings import Settings

THREE_DAYS = [collision(day * DAY_MS, f"r{day}") for day in range(3)]


def events(workspace):
    return sum(each.events for each in workspace.ask(summarize).experiments)


def files(workspace, table):
    return sorted(workspace.derived.rglob(f"{table}.*.parquet"))


def parsed_again(monkeypatch):
    """The list to which each record that a refresh parses is added."""
    read, parse = [], reading.read_rows
    monkeypatch.setattr(reading, "read_rows", lambda stored: read.extend(stored) or parse(stored))
    return read


def test_a_refresh_reads_only_new_records_and_rewrites_only_their_day(workspace, monkeypatch):
    load(workspace, THREE_DAYS)
    before, read = files(workspace, "routes"), parsed_again(monkeypatch)
    load(workspace, [collision(DAY_MS + 1, "late")])
    assert (len(read), events(workspace)) == (1, 4)
    (written,) = set(files(workspace, "routes")) - set(before)
    assert written.name.startswith("routes.2026-05-12.")


def test_reads_serve_the_last_finished_refresh(workspace):
    load(workspace, THREE_DAYS)
    ingest(workspace.store, [collision(5, "new")])
    assert events(workspace) == 3


def test_replaced_files_do_not_pile_up(workspace, monkeypatch):
    monkeypatch.setattr("analytics.facts.folder._GRACE_SECONDS", 0)
    for n in range(12):
        load(workspace, [collision(n, f"r{n}")])
    assert events(workspace) == 12
    assert len(files(workspace, "routes")) == 1
    assert len(files(workspace, "typeagent.2026-05-11")) <= 8


def test_a_refresh_that_fails_leaves_no_file_behind(workspace, monkeypatch):
    load(workspace, THREE_DAYS)
    before = files(workspace, "*")
    ingest(workspace.store, [collision(5, "new")])
    with monkeypatch.context() as full_disk:
        full_disk.setattr(
            refresh, "store_days", Mock(side_effect=OSError("No space left on device"))
        )
        with pytest.raises(OSError, match="No space"):
            workspace.refresh()
    assert (files(workspace, "*"), events(workspace)) == (before, 3)


def rot(path):
    """As a failing disk would: neither the size nor the time gives it away."""
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def from_the_future(manifest):
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "99"}))


DAMAGE = {
    "deleted file": lambda w: files(w, "routes")[0].unlink(),
    "truncated file": lambda w: files(w, "routes")[0].write_bytes(b"PAR1"),
    "rotten file": lambda w: rot(files(w, "routes")[0]),
    "rotten raw events": lambda w: rot(files(w, "typeagent.2026-05-11")[0]),
    "garbled manifest": lambda w: (w.derived / "events/manifest.json").write_bytes(b"\xff{"),
    "newer manifest": lambda w: from_the_future(w.derived / "events/manifest.json"),
    "deleted folder": lambda w: shutil.rmtree(w.derived),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_facts_heal_themselves(workspace, damage):
    load(workspace, THREE_DAYS)
    DAMAGE[damage](workspace)
    assert workspace.ask(list_events, EventFilter()).total == 3
    load(workspace, [collision(5, "new")])
    assert events(workspace) == 4


def test_facts_follow_a_store_that_was_replaced(workspace, home):
    load(workspace, THREE_DAYS)
    workspace.store.close()
    (home / "tiebreak.sqlite3").unlink()
    load(workspace, [collision(n, f"other{n}") for n in range(5)])
    assert events(workspace) == 5


def test_several_refreshes_at_once_agree(workspace):
    def work(n):
        own = Settings().open_workspace()
        for event in range(3):
            load(own, [collision(event * DAY_MS + n, f"r{n}-{event}")])
        own.refresh(rebuild=n == 0)
        own.store.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert events(workspace) == 9
