"""SIGKILL of the shipper at random moments, while its file grows and is rotated."""

import os
import random
import subprocess
import threading
import time

from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined, stored
from tests.support.processes import command, environment, running

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 3))
FILES, LINES = 10, 20  # a round. Each file is a batch, so there are many moments to die at


def test_every_line_counts_once(api, cli, home, tmp_path, monkeypatch):
    chance, root = random.Random(7), tmp_path / "typeagent"
    files = [root / str(number) / COLLISIONS for number in range(FILES)]
    written, batch_arrived = 0, threading.Semaphore(0)
    with proxy(api, lambda _: batch_arrived.release()) as server:
        args = command("ship", root, "--to", server.url)
        for round_ in range(ROUNDS):
            append(files[0], b"broken in round %d\n" % round_)
            for file in files:
                append(file, events(*range(written, written := written + LINES)))
            (rotated := chance.choice(files[1:])).rename(f"{rotated}.{round_}")
            batch_arrived = threading.Semaphore(0)
            with running(args, env=environment(home), stderr=subprocess.DEVNULL) as shipper:
                for _ in range(chance.randint(1, FILES)):
                    assert batch_arrived.acquire(timeout=60)
                time.sleep(chance.uniform(0, 0.02))
                assert shipper.poll() is None
                shipper.kill()
        assert cli("ship", root, "--to", server.url, "--once", "--json").json["failures"] == []

    store = api.workspace.store
    assert stored(store) == sorted(f"r{number}" for number in range(written))
    assert [bad.text for bad in quarantined(store)] == [
        f"broken in round {round_}" for round_ in range(ROUNDS)
    ]
    assert len(server.seen) <= ROUNDS * (FILES + 1), "a kill costs one batch again, at most"
    figures = cli("summary", "--json").json["experiments"]
    assert figures[0]["events"] == written
    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "clean"))
    cli("import", root)
    assert cli("summary", "--json").json["experiments"] == figures
