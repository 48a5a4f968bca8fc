"""Drives Tiebreak as its users do: through its commands, and over HTTP."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import cpu_seconds, peak_memory, seconds_of, stopwatch
from tests.support.processes import command, environment, service_process

INGEST_TARGETS = {1: 1.5, 4: 2}  # by senders, against `insert_many` from one thread

_IDLE_SECONDS = 6


class Client:
    """A connection for each thread. httpx would take longer than the answers being timed."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._own = threading.local()

    def call(
        self, path: str, body: bytes | None = None, media_type: str = "application/json"
    ) -> bytes:
        # The server closes a connection that has been idle for some seconds.
        if time.monotonic() - getattr(self._own, "used", -1e9) > 2:
            self._own.connection = HTTPConnection("127.0.0.1", self._port)
        method = "GET" if body is None else "POST"
        self._own.connection.request(method, path, body, {"Content-Type": media_type})
        response = self._own.connection.getresponse()
        content: bytes = response.read()
        self._own.used = time.monotonic()
        if response.status != 200:
            raise SystemExit(f"{method} {path} answered {response.status}: {content[:200]!r}")
        return content

    def post_all(self, bodies: Iterable[bytes], senders: int) -> None:
        with ThreadPoolExecutor(senders) as pool:
            list(pool.map(lambda body: self.call("/v1/events", body), bodies))

    def summary(self, query: str = "") -> Any:
        return json.loads(self.call(f"/v1/experiments{query}"))

    def wait_for_events(self, count: int) -> None:
        while sum(each["events"] for each in self.summary()["experiments"]) < count:
            time.sleep(0.01)

    def seconds_until_seen(self, batch: bytes, count: int, query: str = "") -> float:
        """From posting the batch until the summary has so many events in all."""
        with stopwatch() as seconds:
            self.call(f"/v1/events{query}", batch)
            self.wait_for_events(count)
        return seconds.value

    @contextmanager
    def reading(self) -> Iterator[list[float]]:
        """Times a read of the summary every 40 ms or so."""
        seconds, done = [], threading.Event()

        def read() -> None:
            while not done.wait(0.04):
                seconds.append(seconds_of(lambda: self.call("/v1/experiments")))

        with ThreadPoolExecutor(1) as pool:
            reader = pool.submit(read)
            try:
                yield seconds
            finally:
                done.set()
            reader.result()


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: Any


def run(home: Path, *args: object, program: Path | None = None, **settings: object) -> Run:
    """Start-up included. `program` is another release's."""
    words = [program, *map(str, args), "--json"] if program else command(*args, "--json")
    before = sum(os.times()[2:4])
    with stopwatch() as seconds:
        options = {"env": environment(home, **settings), "stdout": subprocess.PIPE}
        with subprocess.Popen(words, **options) as process, peak_memory(process.pid) as peak:
            output = process.communicate()[0]
    return Run(seconds.value, sum(os.times()[2:4]) - before, peak.value, json.loads(output))


def write_plan(path: Path, program: Path | None = None) -> None:
    args = ("plan", "init", "--for", "router", str(path))
    words = [program, *args] if program else command(*args)
    env = environment(path.parent / "empty")
    subprocess.run(words, env=env, check=True, stdout=subprocess.DEVNULL)


def seconds_to_post(home: Path, batches: Iterable[bytes], senders: int) -> float:
    """To a service with its default settings, which refreshes meanwhile."""
    bodies = list(batches)
    with service_process(home, refresh_seconds=5) as service:
        client = Client(service.base_url.port)
        client.call("/v1/events", bodies.pop(0))
        wait_until_idle(service.process.pid)
        seconds = seconds_of(lambda: client.post_all(bodies, senders))
    shutil.rmtree(home)
    return seconds


def wait_until_idle(pid: int) -> None:
    """With its workers, which have start-up to finish or, after a flood, reports to write."""
    while True:
        before = cpu_seconds(pid)
        time.sleep(_IDLE_SECONDS)
        if cpu_seconds(pid) - before < 0.1 * _IDLE_SECONDS:
            return


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.rglob(pattern)) / 1e6
