"""SIGKILL of the shipper at random moments, while its file grows and is rotated."""

import json
import os
import random
import subprocess
import threading
import time
from collections import Counter

from store.labels import StoredLabel, add_labels
from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined
from tests.support.events import T0, jsonl
from tests.support.processes import command, environment, running
from tests.support.records import EVENTS
from tests.support.routes import assert_routed, routed

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 3))
FILES, LINES = 10, 20  # a round. Each file is a batch, so there are many moments to die at


def test_every_line_counts_once(api, cli, home, tmp_path, monkeypatch):
    chance, root = random.Random(7), tmp_path / "typeagent"
    files = [root / str(number) / COLLISIONS for number in range(FILES // 2)]
    logs = [root / str(number) / "router.jsonl" for number in range(FILES // 2)]
    store, written, batch_arrived = api.workspace.store, 0, threading.Semaphore(0)
    with proxy(api, lambda _: batch_arrived.release()) as server:
        args = command("ship", root, "--to", server.url)
        for round_ in range(ROUNDS):
            append(files[0], b"broken in round %d\n" % round_)
            for file, log in zip(files, logs, strict=True):
                append(file, events(*range(written, written + LINES)))
                append(log, jsonl(routed(written, written := written + LINES)))
            for rotated in (chance.choice(files[1:]), chance.choice(logs)):
                rotated.rename(f"{rotated}.{round_}")
            batch_arrived = threading.Semaphore(0)
            with running(args, env=environment(home), stderr=subprocess.DEVNULL) as shipper:
                for _ in range(chance.randint(1, FILES)):
                    assert batch_arrived.acquire(timeout=60)
                add_labels(store, [StoredLabel(f"phrase {round_}", "alarm.set", "ada", T0)])
                time.sleep(chance.uniform(0, 0.02))
                assert shipper.poll() is None
                shipper.kill()
        assert cli("ship", root, "--to", server.url, "--once", "--json").json["failures"] == []

    ids = Counter(json.loads(record.body)["requestId"] for record in store.scan(EVENTS))
    assert ids == {f"r{n}": 1 for n in range(written)} | dict.fromkeys(range(written), 2)
    assert len(api.get("/v1/labels").json()["labels"]) == ROUNDS
    assert [bad.text for bad in quarantined(store)] == [
        f"broken in round {round_}" for round_ in range(ROUNDS)
    ]
    assert len(server.seen) <= ROUNDS * (FILES + 1), "a kill costs one batch again, at most"
    figures = cli("summary", "--json").json["experiments"]
    assert sum(each["events"] for each in figures) == 2 * written
    assert_routed(api.workspace, written)
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "clean"))
    cli("import", root)
    assert cli("summary", "--json").json["experiments"] == figures
