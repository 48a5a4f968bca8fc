"""Processes for decoding, which in threads would use one core and hold the GIL from readers."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from formats.batching import tune_for_batches
from store.protocol import StoreUnavailable

Resource = TypeVar("Resource")
T = TypeVar("T")

_resource: Any = None  # in a worker: what it opened


class WorkerDied(StoreUnavailable):
    """Most often the system killed it for want of memory."""


class Workers(Generic[Resource]):
    """Each opens a store or a workspace of its own. They start when they are first needed."""

    def __init__(self, count: int, open_: Callable[[], Resource], niceness: int = 0) -> None:
        self._count = count
        # Workers exit when this closes: on `close`, or with this process, however it ends.
        watched, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._start_up = (open_, niceness, watched)
        self._pool: ProcessPoolExecutor | None = None
        self._warm: Future[None] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def running(self, work: Callable[..., T], *args: Any) -> Iterator[Future[T]]:
        """`work(resource, *args)`. Wait for the result inside the block."""
        pool = self._current_pool()
        try:
            yield pool.submit(_call, work, *args)
        except BrokenProcessPool:
            with self._lock:
                self._pool = None if self._pool is pool else self._pool
            raise WorkerDied("a worker process died; trying again is safe") from None

    def run(self, work: Callable[..., T], *args: Any) -> T:
        with self.running(work, *args) as result:
            return result.result()

    def warm_up(self, *modules: str) -> bool:
        """Says whether a worker has loaded these. If none was asked to, one now is."""
        if self._warm is None or (self._warm.done() and self._warm.exception()):
            with suppress(StoreUnavailable), self.running(_load, *modules) as loading:
                self._warm = loading
            return False
        return self._warm.done()

    def _current_pool(self) -> ProcessPoolExecutor:
        with self._lock:
            if self._lifeline.closed:
                raise StoreUnavailable("the service is stopping")
            if self._pool is None:
                spawn = multiprocessing.get_context("spawn")  # a fork would copy held locks
                self._pool = ProcessPoolExecutor(self._count, spawn, _start, self._start_up)
            return self._pool

    def close(self) -> None:
        """At once: whatever a worker does is safe to interrupt, and was not yet acknowledged."""
        with self._lock:
            self._lifeline.close()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start(open_: Callable[[], object], niceness: int, lifeline: "Connection[None, None]") -> None:
    global _resource
    if hasattr(os, "nice"):
        os.nice(niceness)  # first: on Linux, threads that are running already would keep theirs
    with suppress(OSError):  # when Linux runs out of memory, it is to kill this and not the service
        Path("/proc/self/oom_score_adj").write_text("1000")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    threading.Thread(target=_exit_with, args=(lifeline,), daemon=True).start()
    tune_for_batches()
    _resource = open_()


def _exit_with(lifeline: "Connection[None, None]") -> None:
    wait([lifeline])
    os._exit(1)


def _load(_: object, *modules: str) -> None:
    for name in modules:
        import_module(name)


def _call(work: Callable[..., T], *args: Any) -> T:
    return work(_resource, *args)
