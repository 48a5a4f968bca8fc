"""Holes, rotation and proxies: nothing is lost, and no line holds up another."""

import gzip
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined, stored
from tests.support.events import collision, jsonl, otel, request

MIB = 1024 * 1024
POISON = jsonl([collision(99, "bad", request="drop table users")])


def firewall(api, status=403):
    return proxy(api, lambda body: b"drop table" in body and (status, {}, b"Blocked"))


def test_the_events_around_holes_arrive(root, api, ship):
    append(root / COLLISIONS, bytes(5 * MIB) + events(1) + events(2)[:50] + bytes(512) + events(3))
    append(root / "log.jsonl", bytes(9 * MIB) + jsonl([otel(request(0, "r4"))]) + bytes(512))
    shipped = ship().json
    assert [(each["line"], "cut short" in each["reason"]) for each in shipped["errors"]] == [
        (2, True)
    ]
    assert (stored(api.workspace.store), shipped["unfinished"]) == (["r1", "r3", "r4"], 0)
    again = ship()
    assert (again.code, again.json["duplicates"]) == (0, 0)


@pytest.mark.parametrize("ending", [".jsonl.1", ".jsonl.2.gz", ".jsonl-20260511", ".1.jsonl"])
def test_a_rotated_files_last_line_needs_no_line_break(root, api, ship, ending):
    pack = gzip.compress if ending.endswith(".gz") else bytes
    append(root / f"collision-events{ending}", pack(events(1, 2).strip()))
    append(root / "collision-events.jsonl", events(3).strip())
    assert ship().json["unfinished"] == 1
    assert stored(api.workspace.store) == ["r1", "r2"]
    assert ship().json["duplicates"] == 0


def test_a_rotated_files_half_line_is_reported_and_can_still_be_finished(
    root, api, ship, monkeypatch
):
    monkeypatch.setattr("ingest.shipper.finding._SETTLED_SECONDS", 0)
    file = append(root / f"{COLLISIONS}.1", events(1) + events(2)[:50])
    assert [each["line"] for each in ship().json["errors"]] == [2]
    append(file, events(2)[50:])
    assert ship().code == 0
    assert stored(api.workspace.store) == ["r1", "r2"]


@pytest.mark.parametrize("status", [400, 403, 413])
def test_a_line_that_a_proxy_refuses_is_set_aside_and_named(root, home, api, ship, status):
    append(root / COLLISIONS, events(1, 2) + POISON + events(3))
    with firewall(api, status) as server:
        run = ship(to=server.url)
        assert (run.code, run.json["accepted"], run.json["duplicates"]) == (1, 3, 0)
        assert f"{COLLISIONS}:3: was set aside" in run.err
        assert ship(to=server.url).code == 0
    assert (home / "set-aside.ndjson").read_bytes() == POISON
    [kept] = quarantined(api.workspace.store)
    assert (kept.line, f"a proxy answered {status}" in kept.reason) == (3, True)


@pytest.mark.parametrize("other_file", [COLLISIONS, "z/collision-events.jsonl"])
def test_a_refused_line_waits_until_another_gets_through(
    root, home, api, ship, monkeypatch, other_file
):
    monkeypatch.setattr("ingest.shipper.reading.BATCH_LINES", 1)
    append(root / COLLISIONS, POISON)
    with firewall(api) as server:
        assert ship(to=server.url).json["failures"][0].startswith(f"{COLLISIONS}:1: ")
        assert not (home / "set-aside.ndjson").exists()
        append(root / other_file, events(1))
        shipped = ship(to=server.url).json
        assert (shipped["accepted"], shipped["rejected"], shipped["failures"]) == (1, 1, [])
        assert ship(to=server.url).code == 0


def test_a_proxy_that_refuses_every_event_costs_none(root, api, ship, monkeypatch):
    monkeypatch.setattr("ingest.shipper.refusals.MOST_SUSPECTS", 4)
    append(root / COLLISIONS, events(*range(200)))
    refusing = [True]
    with proxy(api, lambda body: refusing and b"kind" in body and (403, {}, b"")) as server:
        assert ship(to=server.url).json["rejected"] == 0
        assert len(server.seen) < 20
        refusing.clear()
        assert ship(to=server.url).json["accepted"] == 200


class Socks5(socketserver.BaseRequestHandler):
    """RFC 1928, for an IPv4 address and without authentication."""

    def handle(self):
        self.request.recv(3)
        self.request.sendall(b"\5\0")
        self.server.asked.append(port := int.from_bytes(self.request.recv(10)[-2:]))
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(("127.0.0.1", port)) as target:
            threading.Thread(target=relay, args=(target, self.request), daemon=True).start()
            relay(self.request, target)
            target.shutdown(socket.SHUT_RDWR)


def relay(source, target):
    with suppress(OSError):  # the other direction may close both first
        while data := source.recv(65536):
            target.sendall(data)


@pytest.fixture
def no_proxies(monkeypatch):
    for name in ("all", "http", "https", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name}_proxy".upper(), raising=False)


def test_events_go_through_a_socks_proxy(root, api, ship, monkeypatch, no_proxies):
    append(root / COLLISIONS, events(1))
    with socketserver.TCPServer(("127.0.0.1", 0), Socks5) as server:
        server.asked = []
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        assert ship().json["accepted"] == 1
    assert server.asked == [api.base_url.port]


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(ship, monkeypatch, no_proxies):
    monkeypatch.setenv("ALL_PROXY", "socks4://ada:hush@127.0.0.1:1")
    run = ship()
    assert (run.code, "ALL_PROXY" in run.err, "hush" in run.err) == (2, True, False)


def test_an_authority_in_the_systems_store_is_trusted(
    root, api, ship, monkeypatch, tmp_path, waits, no_proxies
):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    key, certificate = tmp_path / "key.pem", tmp_path / "company.pem"
    issue = (
        "openssl req -x509 -noenc -newkey ed25519 -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*issue.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    append(root / COLLISIONS, events(1))
    with proxy(api, tls=tls) as server:
        assert "add its authority to the system's store" in ship(to=server.url).err
        # A test may not change the real store, so OpenSSL's own place for it is moved.
        monkeypatch.setattr(
            ssl.SSLContext,
            "set_default_verify_paths",
            lambda self: self.load_verify_locations(certificate),
        )
        assert ship(to=server.url).json["accepted"] == 1


@pytest.mark.parametrize("layout", [b"[%s,\n%s]\n", b"%s\r%s\r"], ids=["an array", "CR alone"])
def test_routes_that_are_not_json_lines_are_not_passed_over_in_silence(root, ship, layout):
    route = b'{"type":"route","time":"2026-05-11T09:00:00Z","requestId":"1"}'
    append(root / "routes.jsonl", layout % (route, route))
    run = ship()
    assert (run.code, "routes.jsonl is not JSON Lines" in run.err) == (1, True)
