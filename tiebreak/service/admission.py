"""Bounds the memory that request bodies take, and sheds load with 503."""

import asyncio
import time
from dataclasses import dataclass, field

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from formats.limits import BODY_BYTES, MIB
from ingest.otlp import OTLP_PATHS
from tiebreak.access.keyring import Keyring
from tiebreak.service.errors import STORE_DOWN, problem

INGEST_PATHS = ("/v1/events", *OTLP_PATHS)
_LABEL_PATHS = ("/v1/labels", "/labels")  # these take whole spreadsheets

BUDGET_BYTES = 4 * BODY_BYTES
SLOW_SECONDS = 2.0  # an upload that has taken longer gives way when memory is short

_REQUEST_BYTES = 64 * 1024  # charged for each request, so that their number is bounded too
_FORM_BYTES = MIB
_BUSY = "the service is overloaded; try again shortly"


@dataclass(eq=False)
class _Upload:
    ingests: bool
    limit: int  # of its size, unless it ingests, which has a limit of its own
    began: float = field(default_factory=time.monotonic)
    size: int = 0
    waiting: asyncio.Timeout | None = None  # while it waits for the client's next bytes


class Admission:
    """Counts the bytes that have arrived, not those announced, which cost a client nothing."""

    def __init__(self, app: ASGIApp, keyring: Keyring) -> None:
        self._app = app
        self._keyring = keyring
        self._uploads: dict[_Upload, int] = {}  # the oldest first, with the bytes charged to each
        self._charged = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            await self._app(scope, receive, send)
            return
        ingests = scope["path"] in INGEST_PATHS
        if ingests and self._keyring.store_is_down:  # rather than each waiting to find that out
            await problem(Request(scope), 503, STORE_DOWN)(scope, receive, send)
            return
        upload = _Upload(ingests, BODY_BYTES if scope["path"] in _LABEL_PATHS else _FORM_BYTES)
        try:
            await self._app(scope, lambda: self._receive(upload, receive), send)
        finally:
            self._release(upload)

    async def _receive(self, upload: _Upload, receive: Receive) -> Message:
        if upload not in self._uploads:
            self._charge(upload, _REQUEST_BYTES)
        try:
            async with asyncio.timeout(None) as upload.waiting:
                message = await receive()
        except TimeoutError:
            raise HTTPException(503, _BUSY) from None
        finally:
            upload.waiting = None
        if upload not in self._uploads:  # it gave way just as more of it arrived
            raise HTTPException(503, _BUSY)
        upload.size += (size := len(message.get("body", b"")))
        if upload.size > upload.limit and not upload.ingests:
            raise HTTPException(413, f"the body is over {upload.limit // MIB} MiB")
        self._charge(upload, size)
        return message

    def _charge(self, upload: _Upload, size: int) -> None:
        if self._charged + size > BUDGET_BYTES and not self._make_room(size):
            raise HTTPException(503, _BUSY)
        self._uploads[upload] = self._uploads.get(upload, 0) + size
        self._charged += size

    def _make_room(self, size: int) -> bool:
        long_ago = time.monotonic() - SLOW_SECONDS
        for upload in list(self._uploads):
            # Anyone can post to the sign-in form, so forms give way at once.
            gives_way = upload.began <= long_ago or not upload.ingests
            if gives_way and upload.waiting and not upload.waiting.expired():
                upload.waiting.reschedule(0)
                self._release(upload)
                if self._charged + size <= BUDGET_BYTES:
                    return True
        return False

    def _release(self, upload: _Upload) -> None:
        self._charged -= self._uploads.pop(upload, 0)
