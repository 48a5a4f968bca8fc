"""Runs the decoding and storing of posted bodies away from the event loop."""

import asyncio
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool

from formats.compression import GZIP_MAGIC, may_be_compressed
from formats.limits import MIB
from ingest.intake import Outcome
from ingest.posts import Post, store_post, store_together
from ingest.workers import Workers
from store.protocol import Store
from tiebreak.settings import Settings

_WORTH_A_PROCESS = 32 * 1024  # a smaller body is decoded sooner than it is handed over
_WORTH_WAITING = MIB  # for a worker to start
_MOST_TOGETHER = 200
_WORKERS_NEED = ("ingest.posts", "ingest.events")


class Ingesting:
    def __init__(
        self, settings: Settings, store: Store, on_stored: Callable[[str, Outcome], None]
    ) -> None:
        self._store = store
        self._on_stored = on_stored
        count = settings.ingest_workers
        # When cores are short, readers come first.
        self._workers = Workers(count, settings.open_store, niceness=1) if count else None
        # Decoding takes several times a body's size, and a compressed one may be of any size.
        self._turns = asyncio.Semaphore(max(count, 1) + 1)
        self._small: list[tuple[Post, asyncio.Future[Outcome]]] = []
        self._writer: asyncio.Task[None] | None = None

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    async def run(self, post: Post) -> Outcome:
        if len(post.body) <= _WORTH_A_PROCESS and not may_be_compressed(post.body):
            outcome = await self._with_others(post)
        else:
            async with self._turns:
                outcome = await self._alone(post)
        self._on_stored("http", outcome)
        return outcome

    async def _alone(self, post: Post) -> Outcome:
        size, workers = _inflated_size(post.body), self._workers
        if (
            workers
            and size > _WORTH_A_PROCESS
            and (workers.warm_up(*_WORKERS_NEED) or size > _WORTH_WAITING)
        ):
            with workers.running(store_post, post) as result:
                return await asyncio.wrap_future(result)
        return await run_in_threadpool(store_post, self._store, post)

    def _with_others(self, post: Post) -> asyncio.Future[Outcome]:
        """A group commit: the posts that arrive during one write all go into the next."""
        self._small.append((post, answer := asyncio.get_running_loop().create_future()))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_small())
        return answer

    async def _write_small(self) -> None:
        while waiting := self._small[:_MOST_TOGETHER]:
            del self._small[:_MOST_TOGETHER]
            posts = [post for post, _ in waiting]
            try:
                results = await run_in_threadpool(store_together, self._store, posts)
            except Exception as error:
                results = [error] * len(posts)
            for (_, answer), result in zip(waiting, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)


def _inflated_size(body: bytes) -> int:
    """By a gzip trailer's own word, which is good enough to choose where to work."""
    claimed = int.from_bytes(body[-4:], "little") if body.startswith(GZIP_MAGIC) else 0
    return max(len(body), claimed)
