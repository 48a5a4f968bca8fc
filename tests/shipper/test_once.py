"""`tiebreak ship --once` against the real service."""

import json

import pytest

from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined, stored
from tests.support.events import collision, jsonl, logged, otel, request
from tests.support.processes import free_port

MIB = 1024 * 1024


def test_the_files_under_the_home_folder_give_a_collision_rate(root, cli, api, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    monkeypatch.setenv("USERPROFILE", str(root.parent))
    append(root / COLLISIONS, jsonl([collision(1)]))
    log = [request(0, "r1"), logged(collision(1)), request(2, "r2"), request(3, "r3")]
    append(root / "logs/agent-server-p1.jsonl", jsonl(map(otel, log)))
    run = cli("ship", "--to", f"{api.base_url}/v1/events/", "--once")
    assert (run.code, run.out) == (0, "5 accepted, 0 duplicates, 0 rejected\n")
    [experiment] = cli("summary", "--json").json["experiments"]
    rate = experiment["points"][0]["collisionRate"]
    assert (experiment["events"], rate["hits"], rate["of"]) == (1, 1, 3)


def test_an_unfinished_line_waits(root, api, ship):
    file = append(root / COLLISIONS, events(1) + events(2)[:50])
    run = ship()
    assert (run.code, run.json["accepted"], run.json["unfinished"]) == (0, 1, 1)
    append(file, events(2)[50:])
    run = ship()
    assert (run.code, run.json["duplicates"], run.json["unfinished"]) == (0, 0, 0)
    assert stored(api.workspace.store) == ["r1", "r2"]


def test_bad_lines_are_quarantined_one_by_one_under_their_file_and_line(root, api, ship):
    file = append(root / COLLISIONS, events(1))
    ship()
    bad = {
        b"\xff\xfe junk": "UTF-8",
        b'[{"kind":': "cut short",
        events(9)[:50]: "cut short",
        b"]": "not valid JSON",
        b"[" * 5000: "nested deeper",
        jsonl([collision(elapsedMs=-1)]).strip(): "elapsedMs",
        jsonl([collision(request="x" * MIB)]).strip(): "too large",
    }
    append(file, b"\n" + b"\n".join(bad) + b"\n")
    run = ship()
    assert (run.code, run.json["rejected"]) == (1, len(bad))
    assert f"{COLLISIONS}:3: is not UTF-8" in run.err
    kept = quarantined(api.workspace.store)
    assert [(each.source, each.line) for each in kept] == [(COLLISIONS, n) for n in range(3, 10)]
    assert all(cause in each.reason for cause, each in zip(bad.values(), kept, strict=True))
    append(file, events(2))
    assert ship().code == 0
    assert stored(api.workspace.store) == ["r1", "r2"]


def test_an_endless_line_does_not_block_those_behind_it(root, api, ship):
    append(root / COLLISIONS, events(1) + b'{"request":"' + b"x" * 33 * MIB + b'"}\n' + events(2))
    [error], [kept] = ship().json["errors"], quarantined(api.workspace.store)
    assert error["line"] == kept.line == 2
    assert error["reason"] == kept.reason
    assert kept.reason.startswith(f"is too large: {33 * MIB + 15:,} bytes")
    assert stored(api.workspace.store) == ["r1", "r2"]
    assert ship().code == 0


def test_a_file_in_utf16_is_refused_and_the_others_are_sent(root, api, ship):
    append(root / "a" / COLLISIONS, events(1).decode().encode("utf-16"))
    append(root / "b" / COLLISIONS, events(2))
    run = ship()
    assert run.code == 1
    assert f"{root / 'a' / COLLISIONS} is not UTF-8 text; save the file as UTF-8" in run.err
    assert stored(api.workspace.store) == ["r2"]


def test_a_service_that_is_down_is_tried_at_growing_intervals(root, ship, waits):
    append(root / COLLISIONS, events(1))
    run = ship(to=f"http://ada:hush@127.0.0.1:{free_port()}")
    assert (run.code, run.json["accepted"]) == (1, 0)
    assert "cannot be reached" in run.err
    assert "hush" not in run.err + run.out
    assert len(waits) == 5
    assert waits == sorted(waits)


DAMAGED = {"accepted": 0, "duplicates": 0, "rejected": 1}
DAMAGED["errors"] = [{"source": "the body", "line": 1, "reason": "is a damaged gzip file"}]


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((401, {}, b"{}"), "set TIEBREAK_TOKEN"),
        ((403, {}, b"{}"), "ingest scope"),
        ((308, {"Location": "/elsewhere"}, b""), "moved to /elsewhere"),
        ((200, {}, b"<h1>Sign in to the wifi</h1>"), "not with a receipt"),
        ((400, {}, json.dumps(DAMAGED).encode()), "400 Bad Request"),
        ((503, {}, b""), "503"),
    ],
)
def test_only_a_receipt_moves_the_checkpoint(root, api, ship, waits, answer, advice):
    append(root / COLLISIONS, events(1))
    answers = [answer]
    with proxy(api, lambda _: answers[-1]) as server:
        run = ship(to=server.url)
        assert run.code == 1
        assert advice in run.err
        answers.append(None)
        assert ship(to=server.url).json["accepted"] == 1


def test_a_throttling_service_gets_everything_at_its_own_pace(root, api, ship, waits, monkeypatch):
    monkeypatch.setattr("ingest.shipper.reading.BATCH_LINES", 10)
    monkeypatch.setenv("TIEBREAK_TOKEN", " secret\r\n")
    append(root / COLLISIONS, events(*range(100)))
    answers = iter([(503, {"Retry-After": "7"}, b""), None] * 10)
    with proxy(api, lambda _: next(answers)) as server:
        run = ship(to=server.url)
    assert (run.code, run.json["accepted"], waits) == (0, 100, [7] * 10)
    headers, _ = server.seen[0]
    assert (headers["Authorization"], headers["Content-Encoding"]) == ("Bearer secret", "gzip")


def test_batches_shrink_to_fit_a_proxy(root, api, ship):
    too_long = jsonl([collision(request="x" * 20_000)])
    append(root / COLLISIONS, events(*range(50)) + too_long + events(50))
    with proxy(api, lambda body: len(body) > 10_000 and (413, {}, b"")) as server:
        shipped = ship(to=server.url).json
    assert (shipped["accepted"], [error["line"] for error in shipped["errors"]]) == (51, [51])


@pytest.mark.parametrize(
    "args",
    [
        ("--to", "127.0.0.1:8000", "--once"),
        ("--to", "http://127.0.0.1:port", "--once"),
        ("--to", "http://127.0.0.1:1", "--json"),
        ("--to", "http://127.0.0.1:1", "--once", "no-such-folder"),
    ],
)
def test_wrong_usage(cli, args):
    assert cli("ship", *args).code == 2
