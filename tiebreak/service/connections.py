"""Limits on a request's headers, which uvicorn would wait for, and hold, without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_SECONDS = 10.0
HEADER_BYTES = 256 * 1024


class BoundedHeaders(HttpToolsProtocol):
    """Hangs up with no answer, since clients try again after that but not after a 408."""

    _deadline: asyncio.TimerHandle | None = None
    _header_bytes = 0
    _in_body = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        in_headers = self._header_bytes and not self._in_body
        if in_headers and self._header_bytes > HEADER_BYTES:
            self.transport.close()
        elif in_headers or self.cycle.response_complete:  # or in a body that was refused
            self._start_clock()

    def on_headers_complete(self) -> None:
        self._in_body = True
        self._stop_clock()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body, self._header_bytes = False, 0
        super().on_message_complete()

    def _start_clock(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEADER_SECONDS, self._expire)

    def _stop_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _expire(self) -> None:
        self._deadline = None
        if self.cycle and not self.cycle.response_complete:
            self._start_clock()  # the request before is still being answered
        else:
            self.transport.close()
