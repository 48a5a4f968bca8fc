"""Runs the decoding and storing of posted bodies away from the event loop."""

import asyncio
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool

from formats.framing import GZIP_MAGIC
from ingest.intake import Outcome
from ingest.workers import Workers
from store.column_cache import ColumnCache
from store.protocol import Store
from tiebreak.settings import Settings

# A smaller body is decoded sooner than it is handed over, and threads share their commits.
_WORTH_A_PROCESS = 32 * 1024


class Ingesting:
    def __init__(
        self, settings: Settings, store: Store, on_stored: Callable[[str, Outcome], None]
    ) -> None:
        self._store = store
        self._cache = ColumnCache.of(store, settings.home)
        self._on_stored = on_stored
        count = settings.ingest_workers
        # When cores are short, readers come first.
        self._workers = Workers(count, settings.open_store, niceness=5) if count else None

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    async def run(self, work: Callable[..., Outcome], body: bytes, *args: Any) -> Outcome:
        if self._workers and _inflated_size(body) > _WORTH_A_PROCESS:
            with self._workers.running(work, body, *args, self._cache) as result:
                outcome = await asyncio.wrap_future(result)
        else:
            outcome = await run_in_threadpool(work, self._store, body, *args, self._cache)
        self._on_stored("http", outcome)
        return outcome


def _inflated_size(body: bytes) -> int:
    """By a gzip trailer's own word, which is good enough to choose where to work."""
    claimed = int.from_bytes(body[-4:], "little") if body.startswith(GZIP_MAGIC) else 0
    return max(len(body), claimed)
