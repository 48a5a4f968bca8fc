"""Forgetting a tester."""

import json
import os
import pty
import re
import subprocess
import zlib
from contextlib import closing

import polars as pl
import pytest

from analytics.figures.summary import summarize
from formats.records import Collection, Entry
from store import names
from store.erasing import sweeping
from store.erasing.version import erasure_version
from store.protocol import StoreUnavailable
from store.reports import read_reports
from tests.support import local
from tests.support.events import T0, collision, jsonl, logged, otel, request
from tests.support.local import forget
from tests.support.processes import command, eventually
from tests.support.routes import outcome, route
from tests.traces.wire import model, otlp, span
from tiebreak.settings import Settings

ADA, BOB = "trace-of-ada", "trace-of-bob"
ADAS = [
    collision(10, "a1", request="ada's secret plan"),
    collision(20, None, kind="static", request=None),
]
ADAS_LOG = [request(9, "a1", ADA), logged(ADAS[0], ADA), otel(logged(ADAS[1], ADA))]
BOBS = [collision(30, "b1")]
BOBS_LOG = [request(29, "b1", BOB), logged(BOBS[0], BOB)]


@pytest.fixture(autouse=True)
def nothing_in_flight(monkeypatch):
    monkeypatch.setattr(sweeping, "SETTLE_SECONDS", 0)


def counts(store):
    return {str(each): count for each in Collection if (count := store.count(each))}


def listed(cli):
    return [each["tester"] for each in cli("testers", "--json").json["testers"]]


@pytest.mark.parametrize("asked", ["lovelace", ADA])
def test_nothing_of_the_tester_is_left_on_disk(workspace, cli, home, asked):
    store = workspace.store
    local.ingest(store, jsonl(ADAS) + b'{"request": "ada broke this\n', "lovelace")
    local.ingest(store, [*ADAS, collision(11, "a1", kind="fuzzy")])  # hers only by merging
    local.ingest(store, [*ADAS_LOG, *BOBS_LOG, request(5, "a2", ADA) | {"timestamp": 1}])
    local.ingest(store, jsonl(BOBS) + b"bob broke this\n", "bob")
    local.ingest(store, [otlp(span(1, attributes={"typeagent.trace.id": ADA}))])
    store.insert(Collection.SCANS, [Entry(Collection.SCANS, T0, b"{}").to_record("lovelace", T0)])
    workspace.refresh()
    (workspace.derived / "spans").mkdir()
    pl.DataFrame({"id": [ADA]}).write_parquet(workspace.derived / "spans" / "old.parquet")

    forgotten = cli("forget", asked, "--json").json

    assert forgotten == {
        "tester": asked,
        "traceIds": [ADA],
        "uploaders": forgotten["uploaders"],
    } | {"removed": 12}
    assert "lovelace" in forgotten["uploaders"]
    assert counts(store) == {"events": 3, "quarantine": 1}
    assert listed(cli) == ["bob"]
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        parquet = path.suffix == ".parquet"
        content = str(pl.read_parquet(path).rows()).encode() if parquet else path.read_bytes()
        assert not [w for w in (b"lovelace", ADA.encode(), b"secret plan") if w in content], path


def test_no_later_delivery_brings_them_back(workspace, cli, api):
    local.ingest(workspace.store, ADAS, "lovelace")
    local.ingest(workspace.store, ADAS_LOG + BOBS_LOG)
    cli("forget", "lovelace")
    for records, uploader in (
        (ADAS, None),
        (ADAS, "alias"),
        (ADAS_LOG, None),
        ([request(99, "new", ADA), request(99, "bad", ADA) | {"timestamp": 1}], None),
        ([collision(99, "new"), {"no": "event"}], "lovelace"),
    ):
        outcome = local.ingest(workspace.store, records, uploader)
        assert (outcome.accepted, outcome.rejected, outcome.erased) == (0, 0, len(records))
    posted = api.post("/v1/events", json=ADAS + BOBS)
    assert (posted.status_code, posted.json()["accepted"], posted.json()["erased"]) == (200, 1, 2)

    assert cli("readmit", ADA).code == 0
    assert local.ingest(workspace.store, ADAS + ADAS_LOG, "lovelace").accepted == 5
    assert cli("readmit", ADA).code == 1


def test_a_tester_without_a_trace_id(workspace, cli):
    local.ingest(workspace.store, ADAS, "ada")
    local.ingest(workspace.store, [collision(500, "a1")], "bob")
    assert cli("forget", "ada", "--json").json["removed"] == 2
    assert listed(cli) == ["bob"]
    assert local.ingest(workspace.store, [*ADAS, logged(ADAS[0], ADA)]).erased == 3


def test_a_given_name_covers_all_its_trace_ids_and_goes_with_them(workspace, cli):
    local.ingest(workspace.store, [*ADAS_LOG, request(1, "x", "laptop"), *BOBS_LOG])
    for trace_id, name in ((ADA, "Ada"), ("laptop", "Ada"), (BOB, "Bob")):
        names.name_tester(workspace.store, trace_id, name)
    assert cli("forget", "laptop", "--json").json["traceIds"] == ["laptop", ADA]
    assert names.tester_names(workspace.store) == {BOB: "Bob"}
    assert listed(cli) == ["Bob"]


def test_a_shared_uploader_is_nobody(workspace, cli):
    local.ingest(workspace.store, ADAS + ADAS_LOG + BOBS + BOBS_LOG, "collector")
    refused = cli("forget", "collector")
    assert refused.code == 1
    assert f"{ADA}, {BOB}" in refused.err
    assert cli("forget", ADA, "--json").json["removed"] == 5
    assert local.ingest(workspace.store, [collision(50, "b2")], "collector").accepted == 1


def test_the_mark_changes_only_when_records_go(workspace, cli):
    local.ingest(workspace.store, ADAS_LOG)
    typo = cli("forget", "adda")
    assert (typo.code, erasure_version(workspace.store)) == (1, None)
    assert "no tester is called adda" in typo.err
    cli("forget", ADA)
    mark = erasure_version(workspace.store)
    assert cli("forget", ADA, "--json").json["removed"] == 0
    assert mark == erasure_version(workspace.store) is not None


@pytest.mark.parametrize("writes", range(11))
def test_running_it_again_finishes_a_run_that_died(workspace, cli, monkeypatch, writes):
    store, left = workspace.store, iter(range(writes))
    local.ingest(store, BOBS_LOG + ADAS + ADAS_LOG)  # in this order, so that no cursor is lost
    local.ingest(store, BOBS)
    names.name_tester(store, ADA, "Ada")

    def dying(write):
        def attempt(*args):
            if next(left, None) is None:
                raise StoreUnavailable
            return write(*args)

        return attempt

    with monkeypatch.context() as patch:
        for name in ("put_state", "delete", "delete_state"):
            patch.setattr(store, name, dying(getattr(store, name)))
        with pytest.raises(StoreUnavailable):
            forget(workspace, "Ada")

    assert cli("forget", "Ada").code == 0
    assert (counts(store), names.tester_names(store)) == ({"events": 3}, {})
    assert listed(cli) == [BOB]


def test_every_node_on_mongodb_forgets_even_what_was_never_acknowledged(mongo_url, tmp_path):
    here = Settings(home=tmp_path / "here", store=mongo_url).open_workspace()
    with closing(here.store), local.service(tmp_path / "there", store=mongo_url) as there:

        def events():
            return sum(
                each["events"] for each in there.get("/v1/experiments").json()["experiments"]
            )

        local.ingest(here.store, ADAS + ADAS_LOG + BOBS_LOG)
        eventually(lambda: events() == 3)
        unacknowledged = {"_id": b"x", "time": T0, "receivedAt": T0, "uploader": None, "batch": "?"}
        here.store._db.events.insert_one(
            unacknowledged | {"body": json.dumps(request(1, "z", ADA))}
        )

        assert forget(here, ADA).removed == 6
        assert [each.events for each in here.ask(summarize, None, None).experiments] == [1]
        eventually(lambda: events() == 1)
        assert there.post("/v1/events", json=ADAS).json()["erased"] == 2


@pytest.mark.interop
def test_a_real_tester_stays_forgotten_on_every_channel(shared_data, cli):
    folder = shared_data / "typeagent"
    logs = [folder / name for name in ("dispatcherlogs.mongo.jsonl", "otel-logs.jsonl")]
    own = folder / "testers" / "tester-a"
    cli("import", own, "--tester", "lovelace")
    cli("import", folder / "testers", *logs)
    removed = cli("forget", "lovelace", "--json").json["removed"]
    figures = cli("summary", "--json").json

    lines = sum(len(path.read_bytes().splitlines()) for path in own.rglob("*.jsonl"))
    assert cli("import", own, "--json").json["erased"] == lines
    again = cli("import", folder / "testers", *logs, "--json").json
    assert (again["accepted"], again["erased"]) == (0, removed - lines)
    assert cli("summary", "--json").json == figures
    assert len(listed(cli)) == 2


def test_stored_reports_lose_the_name(workspace, cli, tmp_path):
    local.ingest(workspace.store, ADAS_LOG, "lovelace")
    local.ingest(workspace.store, BOBS_LOG)
    cli("report", "--week", "2026-W20", "--out", tmp_path / "reports")

    def stored():
        return zlib.decompress(read_reports(workspace.store)["2026-W20"].content)

    assert b"lovelace" in stored()
    cli("forget", "lovelace")
    assert b"lovelace" not in stored()


def stored_text(store):
    return b"".join(record.body for kind in Collection for record in store.scan(kind)).decode()


@pytest.mark.parametrize(
    ("user", "typed", "neighbour"),
    [
        (4711, "4711", 471),
        (4711.0, "4711", 47110),
        ("José", "Jose\u0301", "Jose"),
        ('a"b', 'a"b', "a"),
    ],
)
def test_a_users_broken_lines_go_too_and_nobody_elses(workspace, cli, user, typed, neighbour):
    def lines(user, text):
        good, bad = route(user=user, text=text), route(user=user, text=text, time=1)
        wrapped = {"log": json.dumps(good), "stream": "stdout"}
        return jsonl([good, bad, wrapped]) + json.dumps(good).encode()[:-20] + b"\n"

    local.ingest(workspace.store, lines(user, "private") + lines(neighbour, "stays"))
    assert cli("forget", typed, "--json").json["removed"] == 4
    text = stored_text(workspace.store)
    assert (text.count("private"), text.count("stays")) == (0, 4)
    assert local.ingest(workspace.store, lines(user, "private")).erased == 4


def test_a_line_in_another_encoding_goes_too(workspace, cli):
    line = json.dumps(route(user="José", text="private"), ensure_ascii=False) + "\n"
    local.ingest(workspace.store, line.encode() + line.encode("cp1252"))
    assert cli("forget", "José", "--json").json["removed"] == 2


def traced(number, user, key="user.id"):
    """A root that names its user, and a child that does not."""
    child = model(2, 1, prompt=f"words of {user}", trace=number)
    return span(1, attributes={key: user}, trace=number), child


def test_whole_traces_go_wherever_they_name_their_user(workspace, cli):
    by_resource = otlp(traced(3, "ada")[1])
    by_resource["resourceSpans"][0]["resource"] = traced(3, "ada", "enduser.id")[0]
    vercel = traced(2, "ada", "ai.telemetry.metadata.userId")
    documents = [otlp(*traced(1, "ada"), *vercel, *traced(4, "adam")), by_resource]
    local.ingest(workspace.store, documents, "collector")
    assert "uploads for other people" in cli("forget", "collector").err
    assert cli("forget", "ada", "--json").json["removed"] == 5
    assert [trace["spans"] for trace in cli("traces", "--json").json["traces"]] == [2]
    assert local.ingest(workspace.store, [otlp(vercel[1])]).erased == 1


@pytest.mark.parametrize("batches", [[(0, 1)], [(0,), (1,)], [(1,), (0,)]])
def test_a_new_trace_of_theirs_goes_in_whatever_order_it_arrives(workspace, cli, api, batches):
    local.ingest(workspace.store, [otlp(*traced(1, "ada"))])
    cli("forget", "ada")
    for number in (2, 3):
        spans = traced(number, "ada")
        for batch in batches:
            api.post("/v1/traces", json=otlp(*(spans[n] for n in batch))).raise_for_status()
            cli("traces")
    assert counts(workspace.store) == {}
    assert cli("traces", "--json").json["traces"] == []


def test_an_outcome_without_a_user_goes_with_its_route(workspace, cli):
    for at, user in enumerate(("ada", "bob")):
        ended = outcome(at + 5, 7, None, success=False, comment=f"from {user}")
        local.ingest(workspace.store, [route(at, 7, user), ended], f"app-{at}")
    assert cli("forget", "ada", "--json").json["removed"] == 2
    assert re.findall(r"from \w+", stored_text(workspace.store)) == ["from bob"]


def test_a_session_can_be_forgotten(workspace, cli):
    nameless = [route(0, 1, None, session="s7"), route(1, 2, None, session="s7", time=1)]
    nameless.append(otlp(*traced(1, "s7", "session.id")))
    bobs = [route(2, 3, "bob", session="s8"), outcome(3, 3, None, session="s8")]
    local.ingest(workspace.store, [*nameless, *bobs, route(4, 4, "bob", session="s77")])
    assert listed(cli) == ["bob", "session s7"]
    assert '"session ID"' in cli("forget", "s7").err
    assert cli("forget", "session s7", "--json").json["removed"] == 4
    assert cli("forget", "session s8", "--json").json["removed"] == 2
    assert counts(workspace.store) == {"events": 1}
    assert local.ingest(workspace.store, nameless + bobs).erased == 6
    assert local.ingest(workspace.store, [route(5, 5, "cy", session="s8")]).accepted == 1


def test_a_session_id_that_people_share_takes_none_of_theirs(workspace, cli):
    local.ingest(workspace.store, ADAS, "ada")
    local.ingest(workspace.store, BOBS_LOG)
    assert f"by name: ada, {BOB}" in cli("forget", "session 20260511").err
    local.ingest(workspace.store, [collision(900, "nobody's")])
    assert cli("forget", "session 20260511", "--json").json["removed"] == 1


def test_their_name_leaves_the_decisions_and_their_labels_go(workspace, cli):
    local.ingest(workspace.store, [route(user=user) for user in ("ada", "bob", 5)], "ada")
    cli("label", "wake me at six", "alarm.set", "--author", "ada")
    cli("veto", "E1.2", "--author", "ada", "--note", "ada and adam saw 5 failures.")
    assert [cli("forget", name).code for name in ("ada", "5")] == [0, 0]
    (veto,) = cli("decisions", "--json").json["decisions"]
    assert (veto["author"], veto["standing"]) == ("a former tester", True)
    assert veto["note"] == "a former tester and adam saw 5 failures."
    assert counts(workspace.store) == {"events": 1}


@pytest.mark.parametrize(("answer", "left"), [("\n", ["ada"]), ("y\n", [])])
def test_in_a_terminal_it_asks_first(workspace, cli, home, answer, left):
    local.ingest(workspace.store, [route()])
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer.encode())
    done = subprocess.run(command("forget", "ada"), stdin=terminal, capture_output=True, text=True)
    os.close(keyboard), os.close(terminal)
    assert "Remove 1 record of ada" in done.stderr
    assert listed(cli) == left


@pytest.mark.interop
def test_no_text_is_left_in_the_quarantine_or_a_span(shared_data, workspace, cli):
    cli("import", *(shared_data / "faults").rglob("forget*"))
    for name in ("ada", "4711", "José", "session s77"):
        assert cli("forget", name).code == 0
    assert re.findall(r"MARK\d", stored_text(workspace.store)) == ["MARK8"]
