"""Which files are read, and how far they are remembered."""

import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from formats.errors import TiebreakError
from ingest.shipper.shipper import Shipper
from tests.shipper.parts import COLLISIONS, Recorder, append, events
from tests.support.events import jsonl, otel, request


@pytest.fixture
def sent(root, home):
    """The lines that a newly started shipper sends."""

    def poll(name="recorder", folder=root):
        destination = Recorder()
        destination.name = name
        list(Shipper(folder, destination, home).poll())
        return destination.lines

    return poll


def test_of_other_files_only_the_dispatchers_events_are_sent(root, home):
    wanted = jsonl([otel(request())])
    broken = wanted[:120] + b"\n"
    debug = {"event": "debug", "body": {"event": "dispatcher:collision", "prompt": "private"}}
    append(root / "logs/server-p1.jsonl", jsonl([debug]) + wanted + b"\n" + broken)
    append(root / "logs/server-p1.jsonl", jsonl([debug])[:-9] + b"\n")
    append(root / "profiles/dev/chat.jsonl", jsonl([{"text": "dispatcher: private"}]) + events(1))
    for ignored in ("._collision-events.jsonl", "node_modules/collision-events.jsonl", "a.json"):
        append(root / ignored, events(2) + wanted)
    shipper = Shipper(root, destination := Recorder(), home)
    list(shipper.poll())
    assert destination.lines == (wanted + broken).splitlines()
    assert shipper.skipped == {"otherOutput": 4, "blank": 1}


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + events(1, 2),
        events(1, 2).replace(b"\n", b"\r\n\r\n"),
        b"\0" * 5000 + events(1, 2),
        gzip.compress(events(1, 2)),
    ],
    ids=["BOM", "CRLF and blank lines", "a hole left by truncation", "gzip"],
)
def test_a_file_as_it_is_really_saved_sends_the_same_lines(root, sent, saved):
    append(root / COLLISIONS, saved)
    assert sent() == events(1, 2).splitlines()
    assert sent() == []


def test_a_file_that_was_passed_over_is_read_once_it_has_the_name(root, sent):
    draft = append(root / "draft.jsonl", events(1))
    assert sent() == []
    draft.rename(root / "collision-events.jsonl")
    assert sent() == events(1).splitlines()


def test_a_file_that_was_away_for_a_poll_goes_on_where_it_was(root, sent, tmp_path):
    file = append(root / "a" / COLLISIONS, events(1))
    append(root / "b" / COLLISIONS, events(2))
    sent()
    away = append(file, events(3)).rename(tmp_path / "away")
    assert sent() == []
    away.rename(file)
    assert sent() == events(3).splitlines()


def test_a_tree_that_had_gone_quiet_is_still_followed(root, home, monkeypatch):
    monkeypatch.setattr("ingest.shipper.finding._SETTLED_SECONDS", 0)
    file = append(root / COLLISIONS, events(1))
    for path in (file, file.parent):
        os.utime(path, (0, 0))
    shipper = Shipper(root, destination := Recorder(), home)
    list(shipper.poll())
    shipper.checkpoints.path.unlink()
    assert list(shipper.poll()) == [], "an unchanged file is not opened again"
    file.write_bytes(events(2))
    append(file.parent / "later/collision-events.jsonl", events(3))
    list(shipper.poll())
    assert destination.lines == events(1, 2, 3).splitlines()


def test_checkpoints_are_kept_for_each_destination_and_folder(root, sent, tmp_path):
    append(root / COLLISIONS, events(1))
    append(tmp_path / "other" / COLLISIONS, events(2))
    assert sent("a") == sent("b") == events(1).splitlines()
    assert sent("a", tmp_path / "other") == events(2).splitlines()
    assert sent("a") == sent("b") == sent("a", tmp_path / "other") == []


def test_shippers_on_one_data_folder_share_the_work(root, sent, monkeypatch):
    monkeypatch.setattr("ingest.shipper.reading.BATCH_LINES", 2)
    append(root / COLLISIONS, events(*range(200)))
    with ThreadPoolExecutor(4) as pool:
        lines = [line for share in pool.map(sent, ["a"] * 4) for line in share]
    assert sorted(lines) == sorted(events(*range(200)).splitlines())


@pytest.mark.parametrize("damage", [b"", b"\0\xff", b'{"version":1,"files":[3]}'])
def test_damaged_checkpoints_cost_a_resend(root, home, sent, damage):
    append(root / COLLISIONS, events(1))
    sent()
    next(home.glob("checkpoints/*.json")).write_bytes(damage)
    assert sent() == events(1).splitlines()
    assert sent() == []


def test_checkpoints_of_a_newer_format_are_refused_untouched(root, home, sent):
    append(root / COLLISIONS, events(1))
    sent()
    path, newer = next(home.glob("checkpoints/*.json")), json.dumps({"version": 2, "files": 7})
    path.write_text(newer)
    with pytest.raises(TiebreakError, match=r"format version 2.*upgrade"):
        sent()
    assert path.read_text() == newer
