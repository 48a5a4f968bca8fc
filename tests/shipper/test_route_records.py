"""A router's records ship, and nothing else starts to."""

import gzip
import json
from pathlib import Path

import pytest

from ingest.shipper.shipper import Shipper
from tests.shipper.parts import Recorder, append, events
from tests.support.events import T0, iso, jsonl, otel, request
from tests.support.local import service
from tests.support.processes import eventually

RELEASED = json.loads((Path(__file__).parents[1] / "store/released/shipper.json").read_text())
DEBUG = {"level": "debug", "time": iso(T0), "requestId": 1, "prompt": "private"}


def route(number=1, **fields):
    record = {"type": "route", "time": iso(T0 + number), "requestId": number, "user": "ada"}
    return record | {"candidates": ["a.x", {"action": "b.y", "score": 1}], "chosen": "b.y"} | fields


def outcome(number=1):
    return {"type": "outcome", "time": iso(T0 + 500), "requestId": number, "rating": "up"}


@pytest.fixture
def sent(root, home):
    """The lines that a newly started shipper sends."""

    def poll(path=root, **options):
        list(Shipper(path, destination := Recorder(), home, **options).poll())
        return destination.lines

    return poll


def test_of_a_routers_file_faulty_records_go_too_but_not_its_other_output(root, sent):
    faulty = jsonl([{"type": "route"}, route(type="Route")]) + b'{"type":"rou\n'
    records = jsonl([route(), outcome()]) + faulty
    append(root / "any/name.jsonl", records + jsonl([DEBUG]) + b"Traceback: private\n")
    assert sent() == records.splitlines()


def test_of_other_files_only_whole_records_go(root, sent):
    alike = [
        {"type": "route", "path": "/private"},
        {"type": "outcome", "requestId": "1", "timestamp": iso(T0), "message": "private"},
        {"event": "debug", "body": route(text="private")},
    ]
    append(root / "displayLog.jsonl", jsonl(alike) + jsonl([DEBUG])[:-9] + b"\n")
    append(root / "app.jsonl", jsonl([DEBUG, route()]) + jsonl([DEBUG])[:-9] + b"\n")
    assert sent() == jsonl([route()]).splitlines()


@pytest.mark.parametrize(
    "save",
    [
        lambda content: b"\xef\xbb\xbf" + content,
        lambda content: b"\r\n" + content.replace(b"\n", b"\r\n"),
        lambda content: b"\0" * 5000 + content,
        gzip.compress,
    ],
    ids=["BOM", "CRLF", "a hole left by truncation", "gzip"],
)
def test_a_file_as_it_is_really_saved_sends_the_same_lines(root, sent, save):
    content = jsonl([route(text="long " * 2000), {"type": "outcome"}])
    append(root / "routes.jsonl", save(content))
    assert (sent(), sent()) == (content.splitlines(), [])


def test_utf_16_is_refused_by_name(root, ship):
    append(root / "routes.jsonl", jsonl([route()]).decode().encode("utf-16"))
    run = ship()
    assert (run.code, "UTF-8" in run.err) == (1, True)


def test_secrets_are_masked_and_text_can_be_dropped(root, sent):
    append(root / "a.jsonl", jsonl([route(text="use Bearer abc123hush")]))
    assert json.loads(sent()[0])["text"] == "use Bearer ******"
    append(root / "a.jsonl", jsonl([route(2, text="private", own="private"), outcome()]))
    assert list(map(json.loads, sent(drop_text=True))) == [route(2), outcome()]


def test_one_file_is_followed_through_a_rotation_without_its_neighbours(root, sent):
    file = root / "routes.log"
    append(root / "collision-events.jsonl", events(1))
    append(root / "routes.log.old-notes.jsonl", jsonl([route(9)]))
    assert sent(file) == []
    append(file, jsonl([route(1)]))
    assert len(sent(file)) == 1
    append(file, jsonl([route(2)])).rename(root / "routes.log.1")
    append(file, jsonl([route(3)]))
    assert sorted(json.loads(line)["requestId"] for line in sent(file)) == [2, 3]


def test_released_checkpoints_hold_and_the_routes_that_they_passed_over_go(root, home):
    for name, content in RELEASED["files"].items():
        append(root / name, content.encode())
    shipper = Shipper(root, destination := Recorder(), home)
    saved = RELEASED["checkpoints"].replace("ROOT", json.dumps(str(shipper.root))[1:-1])
    append(shipper.checkpoints.path, saved.encode())
    append(root / "collision-events.jsonl", events(7))
    append(root / "otel.jsonl", logged := jsonl([otel(request(8))]))
    list(shipper.poll())
    expected = events(7) + logged + RELEASED["files"]["routes.jsonl"].encode()
    assert destination.lines == expected.splitlines()


def test_the_command_ships_a_file_and_names_a_faulty_line(root, api, cli):
    file = append(root / "routes.jsonl", jsonl([route(), outcome(), route(2, candidates=5)]))
    shipped = cli("ship", file, "--to", api.base_url, "--once", "--json").json
    (error,) = shipped["errors"]
    assert (shipped["accepted"], error["source"], error["line"]) == (2, "routes.jsonl", 3)
    assert cli("import", file, "--json").json["duplicates"] == 2


@pytest.mark.parametrize("watched", ["", "routes.jsonl"], ids=["folder", "file"])
def test_the_service_watches_them(root, home, watched):
    with service(home, watch=root / watched) as api:
        append(root / "routes.jsonl", jsonl([route(), route(2, candidates=["a.x"])]))
        (found,) = eventually(lambda: api.get("/v1/experiments").json()["experiments"], 20)
        assert (found["events"], found["requests"]) == (1, 2)
