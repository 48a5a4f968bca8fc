"""Input meant to exhaust the service is refused within a memory cap, while others are served."""

import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchmarks.measuring import resident_mb
from formats.limits import MIB
from ingest import http
from tests.support.events import collision, jsonl
from tests.support.processes import eventually, service_process

CAP_MB = 1500


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Killed if it and its workers pass the cap, as a container would be."""
    done = threading.Event()
    with service_process(tmp_path_factory.mktemp("home"), refresh_seconds=5) as client:

        def watch():
            while not done.wait(0.1):
                if resident_mb(client.process.pid, shared_once=psutil.LINUX) > CAP_MB:
                    client.process.kill()

        threading.Thread(target=watch).start()
        yield client
        done.set()


def bomb(mebibytes):
    """The same member again and again, which costs far less to make than one long member."""
    return zlib.compress(b" " * (16 * MIB), wbits=31) * (mebibytes // 16)


HOSTILE = {
    "gzip bomb": (lambda: bomb(10_000), 413, "32 MiB"),
    "endless line": (lambda: iter([b'{"request":"', *[b"x" * MIB] * 200]), 413, "32 MiB"),
    "long line": (lambda: jsonl([collision(request="x" * 30 * MIB)]), 400, "too large"),
    "deep arrays": (lambda: b"[" * MIB, 400, "nested deeper"),
    "deep objects": (lambda: b'{"a":' * 5 * MIB, 400, "brackets"),
    "tiny lines": (lambda: b'{"a":1}\n' * 4_000_000, 413, "lines are bad"),
    "tiny elements": (lambda: b"[" + b"0," * 15 * MIB + b"0]", 413, "lines are bad"),
    "empty arrays": (lambda: b"[]" * 15 * MIB, 400, "brackets"),
    "many numbers": (lambda: b'{"a":[' + b"0," * 15 * MIB + b"0]}", 400, "too large"),
    "wide record": (lambda: b'{"a":[' + b"{}," * 10 * MIB + b"{}]}", 400, "too large"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_it_is_refused_while_others_are_served(capped, name):
    content, status, cause = HOSTILE[name]
    with ThreadPoolExecutor(1) as pool:
        refusal = pool.submit(capped.post, "/v1/events", content=content())
        assert capped.post("/v1/events", json=collision(0, name)).json()["accepted"] == 1
        assert capped.get("/v1/experiments").status_code == 200
    assert refusal.result().status_code == status
    assert cause in refusal.result().text


def test_a_hundred_thousand_experiment_tags(capped):
    for start in range(0, 100_000, 20_000):
        events = (collision(n, f"r{n}", f"tag-{n}") for n in range(start, start + 20_000))
        assert capped.post("/v1/events", content=jsonl(events)).json()["accepted"] == 20_000
    eventually(lambda: capped.get("/v1/experiments/tag-99999").status_code == 200, 120)
    assert capped.get("/v1/experiments").content.count(b'"id":"tag-') == 100_000
    for path in ("/v1/verdicts", "/"):
        response = capped.get(path)
        assert response.status_code == 200
        assert len(response.content) < MIB


def test_a_stalled_upload_is_ended(api, monkeypatch):
    monkeypatch.setattr(http, "STALL_SECONDS", 0.5)
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=30) as stalled:
        stalled.sendall(
            b"POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 99\r\n\r\n{"
        )
        assert api.post("/v1/events", json=collision()).json()["accepted"] == 1
        assert stalled.recv(4096).startswith(b"HTTP/1.1 503")
