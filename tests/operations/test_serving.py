"""Starting, stopping, logs, metrics and outages."""

import json
import logging
import re
import socket
import sqlite3
import time
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from formats.records import Collection
from tests.support import local
from tests.support.access import bearer, issue
from tests.support.events import collision, jsonl
from tests.support.processes import eventually, free_port, mongod, service_process
from tiebreak.log_format import JsonLines
from tiebreak.settings import Settings


def test_sigterm_finishes_the_request_in_flight_and_the_log_holds_no_secret(home, workspace):
    secret, body = issue(workspace.store, "ada", "admin"), jsonl([collision(request="my diary")])
    with service_process(home, log_level="debug") as api:
        api.post("/v1/events?tester=diary", content=b"my diary\n", headers=bearer(secret))
        api.get(f"/v1/experiments/diary?token={secret}", headers=bearer(secret))
        api.get(f"/{secret}")
        with socket.create_connection(("127.0.0.1", api.base_url.port)) as upload:
            upload.sendall(
                f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {secret}\r\n"
                f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            )
            assert upload.recv(1024).startswith(b"HTTP/1.1 100")
            api.process.terminate()
            eventually(lambda: not is_listening(api.base_url.port))
            upload.sendall(body)
            assert upload.recv(1024).startswith(b"HTTP/1.1 200")
        assert api.process.wait(30) == 0
    assert workspace.store.count(Collection.EVENTS) == 1

    log = api.log.read_text()
    assert secret not in log
    assert "diary" not in log
    banner, *lines = log.splitlines()
    assert banner == f"Tiebreak is serving http://127.0.0.1:{api.base_url.port}"
    entries = [json.loads(line) for line in lines]
    assert (entries[0]["message"], entries[-1]["message"]) == ("started", "stopped")
    refusals = [(each["route"], each["status"]) for each in entries if each.get("status", 0) >= 400]
    assert refusals == [("/v1/events", 400), ("/v1/experiments/{id:path}", 404), (None, 401)]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_bug_is_logged_with_its_place_but_not_its_text():
    try:
        int("my diary")
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "failed", "exc_info": (ValueError, error, None)})
    record.levelname = "ERROR"
    line = JsonLines().format(record)
    assert "diary" not in line
    assert json.loads(line)["error"] == "ValueError"
    assert json.loads(line)["stack"][0].startswith(__file__)


def test_metrics_count_records(api):
    api.post("/v1/events", content=jsonl([collision(), collision(), collision(1)]) + b"broken\n")
    families = text_string_to_metric_families(api.get("/metrics").text)
    samples = {
        sample.name: sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("door", "http") == "http"
    }
    outcomes = ("accepted", "duplicate", "rejected")
    assert [samples[f"tiebreak_records_{each}_total"] for each in outcomes] == [2, 1, 1]
    assert samples["tiebreak_job_failures_total"] == 0


def test_the_age_of_the_figures_grows_until_the_next_refresh(home):
    with local.service(home, refresh_seconds=3600) as api:

        def age():
            metrics = api.get("/metrics").text
            return float(re.search(r"\ntiebreak_refresh_age_seconds (.+)", metrics)[1])

        eventually(lambda: api.workspace.refreshed_at)
        eventually(lambda: age() > 0.5)
        before = time.time()
        api.workspace.refresh()
        assert 0 <= age() <= time.time() - before + 0.002  # it counts in milliseconds


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("serve", "--port", port := taken.getsockname()[1])
    assert run.code == 1
    assert f"port {port} is already in use" in run.err


def test_without_a_token_it_does_not_listen_beyond_loopback(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:  # so that it never could
        run = cli("serve", "--host", "0.0.0.0", "--port", taken.getsockname()[1])
    assert run.code == 1
    assert "tiebreak token create" in run.err


def test_a_store_of_a_newer_format_is_refused_untouched(cli, home):
    home.mkdir()
    with closing(sqlite3.connect(path := home / "tiebreak.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    run = cli("serve", "--port", 0)
    assert (run.code, path.read_bytes()) == (1, before)
    assert "format version 99" in run.err


def test_it_starts_without_its_store_and_no_outage_opens_it(home, tmp_path):
    port = free_port()
    url = f"mongodb://127.0.0.1:{port}/db?serverSelectionTimeoutMS=300"
    with mongod(tmp_path / "db", port=port), closing(Settings(store=url).open_store()) as store:
        token = bearer(issue(store, "root", "admin"))

    def assert_unavailable(response):
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")

    with local.service(home, store=url) as api:
        assert api.get("/healthz").status_code == 200
        for response in (api.get("/readyz"), api.get("/v1/jobs"), api.post("/v1/logs")):
            assert_unavailable(response)

        with mongod(tmp_path / "db", port=port):
            eventually(lambda: api.get("/readyz").status_code == 200)
            assert api.post("/v1/events", json=collision(), headers=token).status_code == 200
            eventually(lambda: api.get("/v1/experiments", headers=token).json()["experiments"])

        assert_unavailable(api.get("/readyz"))
        assert_unavailable(api.post("/v1/events", json=collision(1), headers=token))
        assert api.get("/v1/experiments").status_code == 401
        assert api.get("/v1/experiments", headers=token).json()["experiments"][0]["events"] == 1
