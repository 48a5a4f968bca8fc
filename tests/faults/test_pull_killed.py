"""SIGKILL of the pull at random moments. FAULT_ROUNDS says how many."""

import os
import random
import signal
import subprocess
import time
from contextlib import closing

import pymongo
import pytest
from bson import ObjectId

from analytics.facts.workspace import Workspace
from analytics.plan.model import Plan
from analytics.producers import PRODUCERS
from store.labels import StoredLabel, add_labels
from store.opening import open_store
from tests.support.events import T0
from tests.support.processes import command, environment, eventually, running
from tests.support.records import EVENTS, clean_figures, traffic
from tests.support.routes import assert_routed, routed

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 3))
REQUESTS_A_ROUND = 500  # of TypeAgent's, and as many of a router's


@pytest.mark.parametrize("kept_in", ["sqlite", "mongodb"])
def test_a_killed_pull_loses_nothing(home, tmp_path, mongo_url, cli, monkeypatch, kept_in):
    chance, address = random.Random(kept_in), f"{mongo_url}_store" * (kept_in == "mongodb")
    env = environment(home, store=address, pull_seconds=0.01)
    documents = []
    with pymongo.MongoClient(mongo_url) as client, closing(open_store(address, home)) as store:
        for number in range(ROUNDS):
            bounds = number * REQUESTS_A_ROUND, (number + 1) * REQUESTS_A_ROUND
            new = traffic(*bounds) + routed(*bounds)
            chance.shuffle(new)
            documents += new
            late = [{"_id": ObjectId(bytes(4) + chance.randbytes(8))} | each for each in new[:20]]
            client.get_default_database().dispatcherlogs.insert_many([*late, *map(dict, new[20:])])

            before = store.count(EVENTS)
            args = command("pull", mongo_url, *chance.choice([["--once"], []]))
            with running(args, env=env, stdout=subprocess.DEVNULL) as process:
                eventually(lambda n=before: process.poll() or store.count(EVENTS) > n)
                add_labels(store, [StoredLabel(f"phrase {number}", "alarm.set", "ada", T0)])
                time.sleep(chance.uniform(0, 0.4))
                process.kill()
            assert process.returncode in (0, -signal.SIGKILL)

        monkeypatch.setenv("TIEBREAK_STORE", address)
        assert cli("pull", mongo_url, "--once").code == 0
        assert store.count(EVENTS) == len(documents)
        assert_routed(
            Workspace(store, home, lambda: Plan(()), PRODUCERS), ROUNDS * REQUESTS_A_ROUND
        )
    assert cli("summary", "--json").json["experiments"] == clean_figures(tmp_path, documents)
    assert len(cli("labels", "--json").json["labels"]) == ROUNDS
