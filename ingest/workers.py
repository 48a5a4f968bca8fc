"""Processes for decoding, which in threads would use one core and hold the GIL from readers."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from formats.batching import reuse_memory
from formats.limits import MIB
from store.protocol import StoreUnavailable

Resource = TypeVar("Resource")
T = TypeVar("T")

_resource: Any = None  # in a worker: what it opened


class Workers(Generic[Resource]):
    """Each opens a store or a workspace of its own. They start when they are first needed."""

    def __init__(self, count: int, open_: Callable[[], Resource], niceness: int = 0) -> None:
        self._count = count
        self._start_up = (open_, niceness)
        self._pool: ProcessPoolExecutor | None = None
        self._stopped = False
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
            raise StoreUnavailable("a worker process died; trying again is safe") from None

    def run(self, work: Callable[..., T], *args: Any) -> T:
        with self.running(work, *args) as result:
            return result.result()

    def _current_pool(self) -> ProcessPoolExecutor:
        with self._lock:
            if self._stopped:
                raise StoreUnavailable("the service is stopping")
            if self._pool is None:
                spawn = multiprocessing.get_context("spawn")  # a fork would copy held locks
                self._pool = ProcessPoolExecutor(self._count, spawn, _start, self._start_up)
                _widen_pipe(self._pool)
            return self._pool

    def close(self) -> None:
        """At once: whatever a worker does is safe to interrupt, and was not yet acknowledged."""
        with self._lock:
            pool, self._stopped = self._pool, True
        if pool:
            # Python 3.14 has this as `kill_workers`.
            for process in list(pool._processes.values()):
                process.kill()
            pool.shutdown()


def _widen_pipe(pool: ProcessPoolExecutor) -> None:
    """So that a batch passes in one piece, and not in ten with a wake-up for each."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the system may allow less
            fcntl.fcntl(pool._call_queue._writer, fcntl.F_SETPIPE_SZ, MIB)  # type: ignore[attr-defined]


def _start(open_: Callable[[], object], niceness: int) -> None:
    global _resource
    if hasattr(os, "nice"):
        os.nice(niceness)  # first: on Linux, threads that are running already would keep theirs
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    reuse_memory()
    _resource = open_()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(work: Callable[..., T], *args: Any) -> T:
    return work(_resource, *args)
