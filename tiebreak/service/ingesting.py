"""Runs the decoding and storing of posted bodies away from the event loop."""

from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool

from ingest.intake import Outcome
from store.protocol import Store
from tiebreak.settings import Settings


class Ingesting:
    def __init__(
        self, settings: Settings, store: Store, on_stored: Callable[[str, Outcome], None]
    ) -> None:
        self._store = store
        self._on_stored = on_stored

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    async def run(self, work: Callable[..., Outcome], body: bytes, *args: Any) -> Outcome:
        outcome = await run_in_threadpool(work, self._store, body, *args)
        self._on_stored("http", outcome)
        return outcome
