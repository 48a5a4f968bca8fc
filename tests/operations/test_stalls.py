"""Connections that stall in their headers, and posts that come before the workers."""

import socket
import threading
import time
from functools import partial

import pytest
import uvicorn

from tests.support.events import collision, jsonl
from tests.support.local import service
from tests.support.processes import eventually
from tiebreak.service import connections
from tiebreak.settings import Settings

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n"


async def answer_ok(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 0.5)
    options = {"log_config": None, "lifespan": "off", "timeout_keep_alive": 3600}
    server = uvicorn.Server(uvicorn.Config(answer_ok, http=connections.BoundedHeaders, **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        eventually(lambda: server.started)
        yield lambda: socket.create_connection(address, timeout=60)
        server.should_exit = True
        thread.join()


def test_stalled_headers_are_hung_up_on_but_a_slow_body_is_not(connect):
    with connect() as slow_body, connect() as reused:
        slow_body.sendall(HEAD + b"\r\n{")
        reused.sendall(HEAD + b"\r\n{}")
        assert reused.recv(1024).startswith(b"HTTP/1.1 204")
        reused.sendall(HEAD)
        with connect() as silent, connect() as stalled:
            stalled.sendall(HEAD)
            assert [each.recv(1024) for each in (silent, stalled, reused)] == [b""] * 3
        slow_body.sendall(b"}")
        assert slow_body.recv(1024).startswith(b"HTTP/1.1 204")


def test_endless_headers_are_hung_up_on(connect, monkeypatch):
    monkeypatch.setattr(connections, "HEADER_SECONDS", 3600)
    with connect() as endless, pytest.raises(ConnectionError):
        endless.sendall(HEAD + b"X: " + b"x" * 50_000_000)


def test_the_first_posts_do_not_wait_for_a_worker_to_start(home, workspace, monkeypatch):
    # A worker opens its store with this, and so never gets to any work.
    monkeypatch.setattr(Settings, "open_store", staticmethod(partial(time.sleep, 3600)))
    with service(home, workspace, ingest_workers=1) as api:
        for start in (0, 200):
            body = jsonl(collision(n, f"r{n}") for n in range(start, start + 200))
            assert api.post("/v1/events", content=body).json()["accepted"] == 200
