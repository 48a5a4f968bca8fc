"""tiebreak pull --once."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import bson
import pymongo
import pytest
from bson import json_util
from bson.raw_bson import RawBSONDocument

from formats.records import Collection
from tests.support.cosmos import KEY
from tests.support.events import T0, collision, jsonl, logged, request
from tests.support.processes import free_port
from tests.support.records import EVENTS, clean_figures, traffic


@pytest.fixture
def pull(cli):
    """Gives how many were accepted, duplicates and rejected."""

    def pull(*args):
        run = cli("pull", *args, "--once", "--json")
        assert run.code == (1 if run.json["rejected"] else 0), run.err
        return run.json["accepted"], run.json["duplicates"], run.json["rejected"]

    return pull


def test_it_resumes_and_finds_a_late_document_with_an_old_id(pull, cli, log, tmp_path):
    log.write(traffic(5))
    assert pull(log.address) == (10, 0, 0)
    assert pull(log.address) == (0, 0, 0)
    log.write(traffic(5, 7))
    assert pull(log.address) == (4, 0, 0)
    log.write(traffic(7, 8), late=True)
    assert pull(log.address)[0] == 2
    assert pull(log.address, "--from-start") == (0, 16, 0)
    assert cli("summary", "--json").json["experiments"] == clean_figures(tmp_path, traffic(8))


def test_a_url_that_ends_in_admin_reads_the_usual_database(pull, mongo_server):
    name = uuid4().hex
    with pymongo.MongoClient(mongo_server) as client:
        client.telemetrydb[name].insert_many(traffic(1))
    assert pull(f"{mongo_server}/admin", "--collection", name) == (2, 0, 0)


def test_a_batch_that_typeagent_retried_under_new_ids_counts_once(pull, cli, log):
    log.write(traffic(3) * 2)
    pull(log.address)
    (experiment,) = cli("summary", "--json").json["experiments"]
    assert (experiment["events"], experiment["requests"]) == (3, 3)


def test_a_bad_document_is_quarantined_once_under_its_id(cli, pull, standalone, workspace):
    bad = logged(collision(elapsedMs=float("nan"))) | {"_id": "the-bad-one"}
    standalone.write([*traffic(2), bad])
    run = cli("pull", standalone.address, "--once", "--json")
    (error,) = run.json["errors"]
    assert (run.code, run.json["accepted"]) == (1, 4)
    assert error["reason"].startswith("event.elapsedMs")
    assert error["reason"].endswith("(in document the-bad-one)")

    standalone.write([{"_id": 1} | request(99)])
    assert pull(standalone.address, "--from-start") == (1, 4, 1)
    assert workspace.store.count(Collection.QUARANTINE) == 1


def test_odd_bson_does_not_stop_a_pull(pull, standalone, workspace):
    odd = {"far": bson.DatetimeMS(2**62), "raw": b"\xff", "exact": bson.Decimal128("1.10")}
    dated = request(1) | {"timestamp": datetime.fromtimestamp(T0 / 1000, UTC)}
    standalone.write([request() | odd, dated, request(2) | {"_id": {"made of": ["parts"]}}])
    broken = bson.encode(request(3, note="MARK") | {"_id": 7}).replace(b"MARK", b"\xff\xff\xff\xff")
    standalone.collection.insert_one(RawBSONDocument(broken))
    assert pull(standalone.address) == (4, 0, 0)
    assert sorted(each.time - T0 for each in workspace.store.scan(EVENTS)) == [0, 0, 2, 3]


def test_pulling_what_was_imported_from_mongoexport_finds_only_repeats(
    cli, pull, standalone, tmp_path
):
    oid, event = "6a019efef7fff9c777b0274f", logged(collision(request="é😀", elapsedMs=0.00005))
    line = json.dumps({"_id": {"$oid": oid}} | event, separators=(",", ":"), ensure_ascii=False)
    (tmp_path / "export.jsonl").write_bytes(line.replace("5e-05", "0.00005").encode())
    event["event"]["timestamp"] = float(T0)  # as Node's driver stores it
    standalone.write([{"_id": bson.ObjectId(oid)} | event])
    assert cli("import", tmp_path / "export.jsonl").code == 0
    assert pull(standalone.address) == (0, 1, 0)


def test_cosmos_db_s_own_fields_do_not_make_a_document_new(cli, pull, cosmos, tmp_path):
    documents = [{"id": "a"} | request(), {"id": "b"} | logged(collision(request="hi \ud83d"))]
    (tmp_path / "export.jsonl").write_bytes(jsonl(documents))
    assert cli("import", tmp_path / "export.jsonl").code == 0
    cosmos.write(documents)
    cosmos.gateway.refuse = lambda each: each.is_write and 403
    assert pull(cosmos.address) == (0, 2, 0)


def test_secrets_are_masked_and_a_forgotten_tester_stays_out(cli, pull, standalone, workspace):
    secret = "sk-" + "a1B2" * 8
    standalone.write([logged(collision(request=f"use {secret}")), request(5, "r2", "bob")])
    pull(standalone.address)
    assert cli("forget", "bob").code == 0
    standalone.write([request(9, "r3", "bob")])
    assert pull(standalone.address, "--from-start")[0] == 0
    (kept,) = workspace.store.scan(EVENTS)
    assert b"use " in kept.body
    assert secret.encode() not in kept.body


def test_which_collection_is_read(pull, cli, mongo_server, monkeypatch):
    database, collection = uuid4().hex, uuid4().hex
    with pymongo.MongoClient(mongo_server) as client:
        client.telemetrydb[collection].insert_many(traffic(1))
        client[database].dispatcherlogs.insert_many(traffic(1, 3))
        assert pull(mongo_server, "--collection", collection) == (2, 0, 0)
        monkeypatch.setenv("TIEBREAK_PULL_SOURCE", f"{mongo_server}/other")
        assert pull("--database", database) == (4, 0, 0)
        assert client[database].list_collection_names() == ["dispatcherlogs"]


def test_a_source_with_nothing_in_it_yet_says_so(cli, log):
    run = cli("pull", log.address, "--once")
    assert (run.code, run.out) == (0, "0 accepted, 0 duplicates, 0 rejected\n")
    assert "/dispatcherlogs" in run.err
    assert "yet; --database and --collection name another" in run.err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "mongodb://ada:{key}@{host}/?serverSelectionTimeoutMS=50",
            "{host}/telemetrydb/dispatcher",
        ),
        ("AccountEndpoint=http://{host};AccountKey={key}", "{host}/telemetrydb/dispatcherlogs is"),
        ("{host}/{key}", "neither a MongoDB URL"),
    ],
)
def test_errors_name_the_cause_and_never_the_credentials(cli, source, message):
    parts = {"host": f"127.0.0.1:{free_port()}", "key": KEY}
    run = cli("pull", source.format(**parts), "--once", "--json")
    assert (run.code, run.out) == (1, "")
    assert message.format(**parts) in run.err
    assert KEY not in run.err


def test_no_source_is_wrong_usage(cli):
    assert cli("pull", "--once").code == 2


@pytest.mark.interop
@pytest.mark.parametrize("log", ["standalone", "cosmos"], indirect=True)
def test_the_real_capture_is_stored_as_its_export_is(cli, pull, log, shared_data):
    if log.address.startswith("mongodb"):
        export = shared_data / "typeagent" / "dispatcherlogs.mongo.jsonl"
        log.write(map(json_util.loads, export.read_bytes().splitlines()))
    else:
        export = shared_data / "typeagent" / "dispatcherlogs.cosmos.json"
        log.write(json.loads(export.read_bytes()))
    assert pull(log.address) == (868, 0, 0)
    assert sum(each["events"] for each in cli("summary", "--json").json["experiments"]) == 137
    assert cli("import", export, "--json").json["duplicates"] == 868
