"""Following a source: its changes, reconciling now and then, and the scheduled job."""

import itertools
import json
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats.times import now_ms
from ingest.intake import Outcome
from ingest.pull import puller as pulling
from ingest.pull.chunks import chunks
from ingest.pull.puller import Puller, open_source
from store.protocol import StoreUnavailable
from tests.support import local
from tests.support.cosmos import KEY
from tests.support.processes import command, environment, eventually, running
from tests.support.records import EVENTS, clean_figures, counter, served_figures, traffic

with_feeds = pytest.mark.parametrize("log", ["replicated", "cosmos"], indirect=True)


@pytest.fixture
def follower(workspace, monkeypatch):
    """Makes a puller that has a `.total`, and after its first pass reconciles only hourly."""
    monkeypatch.setattr(pulling, "_REST_FACTOR", 10**9)

    def follower(log):
        total = Outcome()
        puller = Puller(
            workspace.store, open_source(log.address, None, "dispatcherlogs"), total.add
        )
        puller.total = total
        return puller

    return follower


def test_new_documents_arrive_without_a_pass_over_the_old(follower, log, monkeypatch):
    log.write(traffic(2))
    puller = follower(log)
    puller.catch_up()
    monkeypatch.setattr(puller.source, "ids", None)
    for start, end in [(2, 22), (22, 23)]:  # the first is several pages of each Cosmos DB range
        puller.catch_up()  # an idle poll, which must not lose the place
        log.write(traffic(start, end))
        puller.catch_up()
        assert puller.total == Outcome(accepted=2 * end)


@with_feeds
def test_a_feed_resumes_where_another_process_left_it(follower, log, monkeypatch):
    log.write(traffic(1))
    first = follower(log)
    first.catch_up()
    log.write(traffic(1, 10))
    first.catch_up()
    log.write(traffic(10, 12), late=True)

    second = follower(log)
    monkeypatch.setattr(second.source, "ids", list)
    second.catch_up()
    assert second.total == Outcome(accepted=4)


def test_polling_leaves_a_late_document_to_the_next_reconciling(follower, standalone, monkeypatch):
    standalone.write(traffic(2))
    puller = follower(standalone)
    puller.catch_up()
    standalone.write(traffic(2, 3), late=True)
    puller.catch_up()
    assert puller.total.accepted == 4
    monkeypatch.setattr(pulling, "now_ms", lambda: now_ms() + 3_600_000)
    puller.catch_up()
    assert puller.total == Outcome(accepted=6)


def test_a_collection_that_was_made_anew_is_followed(follower, log):
    log.write(traffic(1))
    puller = follower(log)
    puller.catch_up()
    log.write(traffic(1, 2))
    puller.catch_up()
    log.drop()
    for end in (3, 4):
        log.write(traffic(end - 1, end))
        puller.catch_up()
        assert puller.total.accepted == 2 * end


@pytest.mark.parametrize("status", [429, 403])
def test_a_feed_that_fails_between_pages_loses_nothing(follower, cosmos, status):
    cosmos.write(traffic(1))
    puller = follower(cosmos)
    puller.catch_up()
    cosmos.write(traffic(1, 20))
    reads = itertools.count()
    cosmos.gateway.refuse = lambda each: each.is_feed and next(reads) in (2, 4) and status
    if status != 429:  # throttling is waited out
        for _ in range(2):
            with pytest.raises(StoreUnavailable, match="forbidden"):
                puller.catch_up()
    puller.catch_up()
    assert puller.total == Outcome(accepted=40)


def test_a_pass_that_is_stopped_resumes(follower, standalone):
    standalone.write(traffic(3000), late=True)
    first, second = follower(standalone), follower(standalone)
    first.stopping.set()
    first.catch_up()
    assert 0 < first.total.accepted < 6000
    second.catch_up()
    assert second.total == Outcome(accepted=6000 - first.total.accepted)


def test_a_store_restored_under_a_running_pull_is_filled_again(follower, standalone, workspace):
    standalone.write(traffic(2))
    puller, store = follower(standalone), workspace.store
    puller.catch_up()
    store.delete_before(EVENTS, 2**62)
    for key in store.list_state("pull/"):
        store.delete_state(key)
    puller.catch_up()
    assert store.count(EVENTS) == 4


IDS = range(0, 16_000, 2)
KNOWN = {chunk.digest for chunk in chunks(IDS, ())}


@given(st.sets(st.integers(-5, 16_005), max_size=4))
def test_every_new_id_is_unread_and_only_nearby_chunks_are(toggled):
    ids = sorted(set(IDS) ^ toggled)
    found = list(chunks(ids, KNOWN))
    assert {id_ for each in found for id_ in each.unread} >= toggled - set(IDS)
    assert sum(bool(each.unread) for each in found) <= 2 * len(toggled)


def test_the_service_pulls_by_itself(home, log, tmp_path):
    log.write(traffic(3))
    with local.service(home, pull_source=log.address, pull_seconds=0.1) as api:
        eventually(lambda: counter(api, "accepted", "pull") == 6)
        log.write(traffic(3, 5), late=True)
        expected = clean_figures(tmp_path, traffic(5))
        eventually(lambda: served_figures(api) == expected)
        kept = repr(api.workspace.store.list_state(""))
    assert "127.0.0.1" not in kept
    assert KEY not in kept


def test_the_command_waits_for_its_source_and_reports_when_stopped(home, standalone):
    args, env = command("pull", standalone.address, "--json"), environment(home, pull_seconds=0.05)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running(args, env=env, **pipes) as process:
        assert any("no documents yet; trying again" in line for line in process.stderr)
        standalone.write(traffic(2))
        assert any("Up to date: 4 accepted" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        out, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["accepted"]) == (0, 4)
