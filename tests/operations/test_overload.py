"""The budget for bodies in flight, and who gives way when cores are short."""

import os
import select
import socket
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import pytest

from formats.limits import MIB
from ingest.workers import Workers
from tests.support.events import collision, jsonl
from tests.support.processes import eventually
from tiebreak.service import admission

LARGE = jsonl([collision()]) + b"\n" * (MIB // 2)


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(admission, "BUDGET_BYTES", MIB)


@contextmanager
def stalled(api, sent):
    """An upload that announces 30 MiB, and stops after `sent` bytes."""
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as upload:
        head = f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {30 * MIB}\r\n\r\n"
        upload.sendall(head.encode() + b"\n" * sent)
        yield upload


def test_announcing_a_large_body_holds_no_room(api):
    with ExitStack() as uploads:
        for _ in range(5):
            uploads.enter_context(stalled(api, 1))
        assert api.post("/v1/events", content=LARGE).status_code == 200


def test_a_full_budget_sheds_posts_but_not_reads_and_then_frees(api, monkeypatch):
    monkeypatch.setattr(admission, "SLOW_SECONDS", 3600)
    with stalled(api, MIB // 2):
        api.get("/v1/experiments")

        def refusal():
            response = api.post("/v1/events", content=LARGE)
            return response.status_code == 503 and response

        assert eventually(refusal).headers["Retry-After"] == "2"
        assert api.get("/v1/experiments").status_code == 200
    eventually(lambda: api.post("/v1/events", content=LARGE).status_code == 200)


def test_a_stalled_upload_gives_way(api, monkeypatch):
    monkeypatch.setattr(admission, "SLOW_SECONDS", 0)
    with stalled(api, MIB // 2) as upload:

        def displaced():
            return api.post("/v1/events", content=LARGE).is_success and is_answered(upload)

        eventually(displaced, 10)
        assert upload.recv(1024).startswith(b"HTTP/1.1 503")


def is_answered(upload):
    return bool(select.select([upload], [], [], 0)[0])


def test_a_worker_lowers_its_priority_before_it_opens_what_may_start_threads():
    niceness = partial(os.nice, 0)
    with closing(Workers(1, niceness, niceness=3)) as workers:
        assert workers.run(int) == min(niceness() + 3, 19)
