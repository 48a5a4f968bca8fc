"""Files as people really save them, and lines that are wrong."""

import gzip
import json

import pytest

from formats import framing
from formats.limits import MIB
from formats.records import Collection
from ingest.files import import_file
from tests.support.events import T0, collision, envelope, jsonl, logged, otel
from tests.support.local import ingest

EVENTS = [collision(n, f"r{n}", request=f"café {n}") for n in range(3)]
CLEAN = b"".join(
    json.dumps(e, ensure_ascii=False, separators=(",", ":")).encode() + b"\n" for e in EVENTS
)


def stored(store, collection=Collection.EVENTS):
    return [json.loads(record.body) for record in store.scan(collection)][::-1]


def imported(workspace, tmp_path, content):
    (tmp_path / "events").write_bytes(content)
    return import_file(workspace.store, tmp_path / "events")


@pytest.mark.parametrize(
    "content",
    {
        "BOM": b"\xef\xbb\xbf" + CLEAN,
        "BOMs of joined files": b"".join(b"\xef\xbb\xbf" + line for line in CLEAN.splitlines(True)),
        "CRLF": CLEAN.replace(b"\n", b"\r\n"),
        "CR": CLEAN.replace(b"\n", b"\r"),
        "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\t\n"),
        "indented": b"  " + CLEAN.replace(b"\n", b"\n  "),
        "no final newline": CLEAN.rstrip(),
        "gzip": gzip.compress(CLEAN),
        "gzip members": b"".join(map(gzip.compress, CLEAN.splitlines(True))),
        "spaced and escaped": "\n".join(map(json.dumps, EVENTS)).encode(),
        "array": json.dumps(EVENTS).encode(),
        "array with a record a line": b"[\n" + b",\n".join(CLEAN.splitlines()) + b"\n]",
        "pretty array": json.dumps(EVENTS, indent=2).encode(),
        "pretty objects": "\n".join(json.dumps(e, indent="\t") for e in EVENTS).encode(),
    }.items(),
    ids=lambda item: item[0],
)
def test_a_file_saved_another_way_gives_the_same_records(workspace, tmp_path, content):
    outcome = imported(workspace, tmp_path, content[1])
    assert (outcome.accepted, outcome.rejected) == (3, 0)
    assert stored(workspace.store) == EVENTS
    assert imported(workspace, tmp_path, CLEAN).duplicates == 3


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_another_encoding_is_refused_with_the_way_out(workspace, tmp_path, encoding):
    outcome = imported(workspace, tmp_path, CLEAN.decode().encode(encoding))
    assert outcome.accepted == 0
    assert "save the file as UTF-8" in outcome.errors[0].reason


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def line(**fields):
    return json.dumps(collision(**fields))


BAD_LINES = {
    "cut short": (line()[:80], "cut short"),
    "not JSON": ("TypeError: undefined", "not valid JSON"),
    "not an object": ("[1, 2, 3]", "no known format"),
    "no known format": ('{"hello": 1}', "no known format"),
    "wrong type": (line(elapsedMs="fast"), "elapsedMs: expected float"),
    "boolean for a number": (line(elapsedMs=True), "elapsedMs"),
    "NaN": (line(elapsedMs=float("nan")), "elapsedMs is NaN"),
    "overflow": (line(elapsedMs=7.25).replace("7.25", "1e999"), "elapsedMs is Infinity"),
    "undefined": (line(elapsedMs=7.25).replace("7.25", "undefined"), "not valid JSON"),
    "negative": (line(elapsedMs=-1), "elapsedMs: expected float >= 0"),
    "no kind": (line(kind=None), "kind is missing"),
    "no candidates": (line(candidates=None), "candidates is missing"),
    "nameless candidate": (line(candidates=[{"schemaName": "a"}]), "candidates[0].actionName"),
    "seconds": (line(timestamp=T0 // 1000), "timestamp 1778500800 looks like seconds"),
    "microseconds": (line(timestamp=T0 * 1000), "looks like microseconds"),
    "no offset": (line(timestamp="2026-05-11T12:00:00"), "has no time zone"),
    "too large": (line(request="x" * MIB), "largest field is request"),
    "too deep": (line(extra=nested(64)), "extra[] is nested deeper than 64"),
    "far too deep": ('{"a":' + "[" * 50_000 + "]" * 50_000 + "}", "nested deeper than 64"),
}


@pytest.mark.parametrize("number", [1, 41, 100])
@pytest.mark.parametrize("name", BAD_LINES)
def test_one_bad_line_is_quarantined_and_its_neighbours_stored(workspace, name, number):
    bad, reason = BAD_LINES[name]
    lines = [line(at=n) for n in range(99)]
    lines.insert(number - 1, bad)
    outcome = ingest(workspace.store, "\n".join(lines).encode())
    assert (outcome.accepted, outcome.rejected) == (99, 1)
    (kept,) = stored(workspace.store, Collection.QUARANTINE)
    assert outcome.errors[0].line == kept["line"] == number
    assert reason in kept["reason"]
    assert bad.startswith(kept["text"])


@pytest.mark.parametrize("name", ["NaN", "wrong type", "too large"])
def test_a_bad_row_of_an_export_is_named_by_its_line(workspace, name):
    rows = [line(at=1), BAD_LINES[name][0], line(at=2)]
    outcome = ingest(workspace.store, ("[\n" + ",\n".join(rows) + "\n]\n").encode())
    assert (outcome.accepted, [error.line for error in outcome.errors]) == (2, [3])


@pytest.mark.parametrize("name", ["NaN", "not an object"])
def test_a_bad_element_of_a_one_line_array_is_named_by_its_position(workspace, name):
    outcome = ingest(workspace.store, f"[{line(at=1)},{BAD_LINES[name][0]},{line(at=2)}]".encode())
    assert (outcome.accepted, [error.line for error in outcome.errors]) == (2, [2])


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("", "cut short"),
        (BAD_LINES["undefined"][0] + "]", "not valid JSON: expecting value at line 4"),
        (BAD_LINES["far too deep"][0] + "]", "nested deeper"),
    ],
    ids=["unfinished", "undefined", "too deep"],
)
def test_a_broken_document_is_refused_whole(workspace, ending, reason):
    outcome = ingest(workspace.store, f"[\n{line(at=1)},\n{line(at=2)},\n{ending}".encode())
    assert (outcome.accepted, outcome.rejected) == (0, 1)
    assert reason in outcome.errors[0].reason


def test_line_numbers_run_on_across_blocks(workspace, monkeypatch):
    monkeypatch.setattr(framing, "_BLOCK_BYTES", 1000)
    content = jsonl(collision(n) for n in range(50)) + b"\n\noops\n" + jsonl([collision(51)])
    outcome = ingest(workspace.store, content)
    assert (outcome.accepted, [error.line for error in outcome.errors]) == (51, [53])


def test_an_unfinished_gzip_file_says_so(workspace, tmp_path):
    outcome = imported(workspace, tmp_path, gzip.compress(CLEAN)[:-20])
    assert "unfinished gzip" in outcome.errors[0].reason


def test_a_document_past_the_limit_is_refused_unread(workspace, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.write(b"[" + b" " * 10)
        file.truncate(513 * MIB)
    assert "over 512 MiB" in import_file(workspace.store, tmp_path / "huge.json").errors[0].reason


def test_nesting_of_exactly_the_limit_is_stored(workspace):
    assert ingest(workspace.store, [collision(extra=nested(63))]).accepted == 1


def test_any_text_that_javascript_can_write_is_stored(workspace):
    ingest(workspace.store, [collision(request="hi \ud83d", note="a\0b \U0001f600", **{"k\0": 1})])
    (event,) = stored(workspace.store)
    assert (event["request"], event["note"], event["k\0"]) == ("hi \ufffd", "a\0b \U0001f600", 1)


def test_unknown_fields_and_events_are_kept_whole(workspace):
    records = [
        collision(extra={"big": 2**80, "list": [None, {"$x.y": 1.5}]}),
        envelope("tomorrow:new", kind=7, candidates="any", requestId=[1]),
        {"timestamp": "2026-05-11T12:00:00Z", "severity": "DEBUG", "body": "debug output"},
    ]
    assert ingest(workspace.store, records).accepted == 3
    assert stored(workspace.store) == records


def test_every_spelling_of_an_instant_is_that_instant(workspace):
    spellings = [T0, float(T0), "2026-05-11T12:00:00Z", "2026-05-11T05:00:00.000-07:00"]
    spellings += ["2026-05-11T12:00Z", "2026-05-11 14:00:00.0004999+0200"]
    spellings += [{"$numberLong": str(T0)}, {"$numberDouble": "1.7785008E+12"}]
    spellings += [{"$date": "2026-05-11T12:00:00Z"}, {"$date": {"$numberLong": str(T0)}}]
    assert ingest(workspace.store, [collision(timestamp=each) for each in spellings]).rejected == 0
    assert {record.time for record in workspace.store.scan(Collection.EVENTS)} == {T0}


def test_a_repeat_is_of_the_same_content_from_the_same_uploader(workspace):
    copies = [collision(), logged(collision()), otel(logged(collision()))]
    first = ingest(workspace.store, copies + copies, "ada")
    assert (first.accepted, first.duplicates) == (3, 3)
    assert ingest(workspace.store, copies, "ada").duplicates == 3
    assert ingest(workspace.store, copies, "bo").accepted == 3


def test_workers_import_a_large_file_as_one_process_would(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(framing, "_BLOCK_BYTES", 1000)
    lines = [line(at=n % 150) for n in range(200)]
    lines[99] = lines[189] = "oops"
    (tmp_path / "events.jsonl").write_text("\n".join(lines))
    outcome = cli("import", tmp_path / "events.jsonl", "--json").json
    assert (outcome["accepted"], outcome["duplicates"]) == (149, 49)
    assert [error["line"] for error in outcome["errors"]] == [100, 190]
