"""SIGKILL of the service at random moments, while it ingests, refreshes and writes reports."""

import os
import random
import threading
from contextlib import suppress

import httpx
import psutil

from tests.support.events import jsonl
from tests.support.local import ingest, service
from tests.support.processes import eventually, service_process
from tests.support.routes import assert_routed, routed
from tiebreak.demo.rollout import Rollout

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 3))
BATCHES = 4  # new ones in each round
START = 1_778_457_600_000  # three weeks from 2026-05-11, so that three reports are due


def batches(chance):
    """Out of order, so that each round changes every day and revises every report."""
    documents = [each for _, each in Rollout(START, max(5, ROUNDS // 2)).documents()]
    documents += routed(ROUNDS * BATCHES * 5)
    chance.shuffle(documents)
    return [jsonl(documents[n :: ROUNDS * BATCHES]) for n in range(ROUNDS * BATCHES)]


def kill(process):
    """Its workers are left to notice by themselves."""
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.wait()
    eventually(lambda: all(map(has_ended, workers)))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def figures(client):
    reports = [each["week"] for each in client.get("/v1/reports").json()["reports"]]
    # A report says when it was revised, and a clean run never revises.
    whole = {week: client.get(f"/v1/reports/{week}").json() for week in reports}
    weeks = {week: (each["verdicts"], each["changes"]) for week, each in whole.items()}
    return client.get("/v1/experiments").json()["experiments"], weeks


def label(client, number):
    text = f"phrase {number}"
    client.post("/v1/labels", json={"text": text, "action": "none"}).raise_for_status()
    return text


def test_every_acknowledged_record_and_label_counts_once(home, tmp_path):
    chance = random.Random(3)
    waiting, acknowledged, labelled = batches(chance), [], []
    for round_ in range(1, ROUNDS + 1):
        with service_process(home, refresh_seconds=0.05) as client:
            if round_ == 1:  # so that there is one, however soon the kills come
                labelled.append(label(client, 0))
            killer = threading.Timer(chance.uniform(0, 4), kill, [client.process])
            killer.start()
            with suppress(httpx.TransportError):
                while len(acknowledged) < round_ * BATCHES:
                    client.post("/v1/events", content=waiting[0]).raise_for_status()
                    acknowledged.append(waiting.pop(0))
                    labelled.append(label(client, len(acknowledged)))
                    killer.join(chance.uniform(0, 0.5))
            killer.join()

    with service(home) as survivor, service(tmp_path / "clean") as clean:
        labels = survivor.get("/v1/labels").json()["labels"]
        assert {each["text"] for each in labels} >= set(labelled)
        assert ingest(survivor.workspace.store, b"".join(acknowledged)).accepted == 0
        ingest(survivor.workspace.store, b"".join(waiting))
        ingest(clean.workspace.store, b"".join(acknowledged + waiting))
        clean.workspace.refresh()
        eventually(lambda: len(figures(clean)[1]) >= 3 and figures(survivor) == figures(clean), 120)
        assert_routed(survivor.workspace, ROUNDS * BATCHES * 5)


def test_workers_that_are_killed_are_replaced(home):
    first, second, *_ = (batch * 20 for batch in batches(random.Random(3)))
    with service_process(home) as client:
        client.post("/v1/events", content=first).raise_for_status()
        before = eventually(lambda: client.get("/v1/experiments").json()["experiments"])
        for worker in psutil.Process(client.process.pid).children():
            if "spawn_main" in " ".join(worker.cmdline()):
                worker.kill()
        statuses = []
        eventually(
            lambda: (
                statuses.append(client.post("/v1/events", content=second).status_code)
                or statuses[-1] == 200
            )
        )
        assert set(statuses) <= {200, 503}
        eventually(lambda: client.get("/v1/experiments").json()["experiments"] != before)
