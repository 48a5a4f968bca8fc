"""MongoDB fails under load. Senders repeat only what was not acknowledged."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pymongo

from tests.support import local
from tests.support.clusters import replica_set
from tests.support.events import jsonl
from tests.support.processes import eventually, free_port, mongod
from tests.support.records import EVENTS, clean_figures, served_figures, traffic

BATCH = 10


class Load:
    def __init__(self, api):
        self.acknowledged, self.refusals = [], []
        self._api, self._numbers, self._done = api, itertools.count(0, BATCH), threading.Event()

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(3) as pool:
            self._senders = [pool.submit(self._send) for _ in range(3)]
            try:
                self.await_progress()
                yield self
                self.await_progress()
            finally:
                self._done.set()
        for sender in self._senders:
            sender.result()

    def await_progress(self):
        enough = len(self.acknowledged) + 20 * BATCH
        eventually(lambda: len(self.acknowledged) > enough or any(s.done() for s in self._senders))

    def _send(self):
        while not self._done.wait(0.005):
            first = next(self._numbers)
            documents = traffic(first, first + BATCH)
            eventually(lambda documents=documents: self._post(documents))
            self.acknowledged += documents

    def _post(self, documents):
        answer = self._api.post("/v1/events", content=jsonl(documents))
        if answer.status_code != 200:
            assert (answer.status_code, "Retry-After" in answer.headers) == (503, True)
            self.refusals.append(answer)
        return answer.status_code == 200


def assert_as_a_clean_run(api, documents, tmp_path):
    expected = clean_figures(tmp_path / "clean", documents)
    assert expected[0]["events"] == len(documents) // 2
    eventually(lambda: served_figures(api) == expected)
    assert api.workspace.store.count(EVENTS) == len(documents)
    api.workspace.refresh(rebuild=True)
    assert served_figures(api) == expected


def test_a_server_that_is_stopped_and_then_killed(home, tmp_path):
    port, folder = free_port(), tmp_path / "mongod"
    url = f"mongodb://127.0.0.1:{port}/db?serverSelectionTimeoutMS=500&socketTimeoutMS=5000"
    with ExitStack() as servers, local.service(home, store=url) as api:
        assert api.get("/readyz").status_code == 503
        server = servers.enter_context(mongod(folder, port=port))
        with Load(api).running() as load:
            for stop in ("terminate", "kill"):
                getattr(server, stop)()
                server.wait()
                load.refusals.clear()
                eventually(lambda: load.refusals)
                assert api.get("/readyz").status_code == 503
                assert served_figures(api) is not None
                server = servers.enter_context(mongod(folder, port=port))
                load.await_progress()
        assert api.get("/readyz").status_code == 200
        assert_as_a_clean_run(api, load.acknowledged, tmp_path)


def test_a_failover_of_the_store_and_of_the_source_of_a_pull(home, tmp_path):
    logged = traffic(10**6, 10**6 + 30)
    with replica_set(tmp_path, 3) as members, pymongo.MongoClient(members.url()) as typeagent:
        log = typeagent.telemetrydb.dispatcherlogs
        log.insert_many(map(dict, logged[:20]))
        settings = {"store": members.url("db"), "pull_source": members.url(), "pull_seconds": 0.2}
        with local.service(home, **settings) as api:
            with Load(api).running() as load:
                log.insert_many(map(dict, logged[20:40]))
                members.primary().kill()
                log.insert_many(map(dict, logged[40:]))  # waits for the election
            assert_as_a_clean_run(api, load.acknowledged + logged, tmp_path)
