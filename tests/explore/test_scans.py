import gzip
import json
from contextlib import closing

import pytest

from analytics.typeagent.collisions.stored import baseline_scan, find_scan, list_scans
from formats.records import Collection
from formats.typeagent.scans import PROBE_RUN
from store.opening import open_store
from tests.explore.shapes import phrase, probe_run, scan
from tests.support.events import collision
from tests.support.local import ingest
from tiebreak.demo.scans import files

SCAN = scan({"a|b": "go", "a|c": "stop", "b|c": "wait"})
GOOD = phrase("pause", "a.pause", "a.PauseAction", 0.2)


def tally(outcome):
    return outcome.accepted, outcome.duplicates, outcome.rejected


def test_a_scan_is_stored_once_however_it_is_saved_and_whoever_sends_it(workspace):
    pretty = (
        b"\xef\xbb\xbf" + json.dumps(SCAN, indent=2, sort_keys=True).replace("\n", "\r\n").encode()
    )
    assert tally(ingest(workspace.store, [SCAN], "ada")) == (3, 0, 0)
    assert tally(ingest(workspace.store, pretty, "bob")) == (0, 3, 0)
    assert [each.rows for each in list_scans(workspace.store).scans] == [3]


def test_a_gzipped_scan_can_be_posted(api):
    body, headers = gzip.compress(json.dumps(SCAN).encode()), {"Content-Encoding": "gzip"}
    assert api.post("/v1/events", content=body, headers=headers).json()["accepted"] == 3
    assert api.get("/v1/pairs").json()["staticOnly"] == 3


def test_a_scan_comes_back_whole_from_mongodb(mongo_url, home):
    with closing(open_store(mongo_url, home)) as store:
        ingest(store, [SCAN])
        assert [row.witness_text for row in baseline_scan(store).rows] == ["go", "stop", "wait"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (GOOD | {"phraseText": 7}, "results[1]: phraseText: expected str"),
        (GOOD | {"rows": None}, "rows is missing"),
        (phrase("x", "a.b", "a.b", float("nan")), "rows[].deltaToNext is NaN"),
        (GOOD | {"phraseText": "x" * 1_100_000}, "is too large"),
        ("text", "expected object"),
    ],
)
def test_a_bad_row_is_quarantined_and_its_neighbours_kept(workspace, bad, reason):
    outcome = ingest(workspace.store, [probe_run(GOOD, bad, GOOD, bad)])
    assert tally(outcome) == (2, 0, 2)
    assert reason in outcome.errors[0].reason
    assert len(find_scan(workspace.store, PROBE_RUN).rows) == 2


def test_secrets_are_masked_and_unknown_fields_kept(workspace):
    secret = "use sk-abcdefghijkl \ud83d"
    run = probe_run(GOOD | {"phraseText": secret, "extra": [1]}, {"phraseText": secret})
    ingest(workspace.store, [run])
    (kept,), (refused,) = map(workspace.store.scan, (Collection.SCANS, Collection.QUARANTINE))
    assert json.loads(kept.body)["row"] == GOOD | {"phraseText": "use ****** \ufffd", "extra": [1]}
    assert b"sk-abc" not in refused.body


def test_the_baseline_is_the_scan_made_last_even_if_it_is_empty(workspace):
    ingest(workspace.store, [scan({}, at=5), SCAN])
    assert baseline_scan(workspace.store).rows == []


@pytest.mark.parametrize(
    "change",
    [{"scannedAt": "2026-05-11T08:00:00"}, {"collisions": 3}, {"collisions": {"a|b": None}}],
)
def test_a_scan_with_nothing_usable_never_becomes_the_baseline(workspace, change):
    assert tally(ingest(workspace.store, [SCAN | change])) == (0, 0, 1)
    assert baseline_scan(workspace.store) is None


def test_an_event_with_a_scans_fields_is_still_an_event(workspace):
    ingest(workspace.store, [collision(request="Bearer abc123", summary={}, results=[])])
    assert workspace.store.count(Collection.EVENTS) == 1


def test_the_demos_scans_have_every_tier_and_a_better_second_run(workspace, cli):
    simulated = files(1_778_500_800_000)
    assert simulated == files(1_778_500_800_000)
    assert not any(ingest(workspace.store, each).errors for each in simulated.values())
    assert {each["tier"] for each in cli("pairs", "--json").json["tierList"]} == {1, 2, 3}
    comparison = cli("probes", "--against", "previous", "--json").json
    assert comparison["fixed"] > comparison["broken"]
