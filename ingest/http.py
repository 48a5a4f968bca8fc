"""What the ingest routes share: reading a body within the limits, and handing it on."""

import asyncio
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from starlette.requests import ClientDisconnect

from formats.errors import BadInput, TooLarge
from formats.limits import BODY_BYTES
from ingest.intake import Outcome, uploader_name
from ingest.posts import BODY_TOO_LARGE, Decoder, Post

STALL_SECONDS = 20


async def _uploader(
    request: Request,
    tester: Annotated[
        str | None,
        Query(max_length=100, description="Whose records these are. A token's name overrides it"),
    ] = None,
) -> str | None:
    token_name: str | None = getattr(request.state, "token_name", None)
    return token_name or uploader_name(tester)


Uploader = Annotated[str | None, Depends(_uploader)]


async def receive(
    request: Request, decode: Decoder, uploader: str | None, source: str | None = None
) -> Outcome:
    """Raises `BadInput`, having stored nothing, where the body as a whole cannot be used."""
    body = await _read_body(request)
    source = source or f"POST {request.url.path}"
    outcome: Outcome = await request.app.state.run_ingest(Post(body, decode, uploader, source))
    return outcome


async def _read_body(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise HTTPException(415, "the only Content-Encoding supported is gzip")
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise TooLarge(BODY_TOO_LARGE)
    chunks, size, loop = [], 0, asyncio.get_running_loop()
    try:
        async with asyncio.timeout(STALL_SECONDS) as deadline:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > BODY_BYTES:
                    raise TooLarge(BODY_TOO_LARGE)
                chunks.append(chunk)
                deadline.reschedule(loop.time() + STALL_SECONDS)
    except TimeoutError:
        # Not 408, which OTLP forbids a client to retry.
        raise HTTPException(503, f"the upload stalled for {STALL_SECONDS} seconds") from None
    except ClientDisconnect:
        raise BadInput("the upload was cut short") from None
    return b"".join(chunks)
