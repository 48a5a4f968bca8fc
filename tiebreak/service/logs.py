"""A line in the log for each request."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tiebreak.service.admission import INGEST_PATHS

log = logging.getLogger(__name__)


class RequestLog:
    """Logs refusals and failures, and at the debug level every request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def send_and_log(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log_request(scope, message["status"], began)
            await send(message)

        await self._app(scope, receive, send_and_log)


def _log_request(scope: Scope, status: int, began: float) -> None:
    level = logging.DEBUG if status < 400 else logging.INFO if status < 500 else logging.WARNING
    if not log.isEnabledFor(level):
        return
    # The route's pattern only: a path or a query can hold anything.
    path = scope["path"]
    fields = {
        "method": scope["method"],
        "route": path if path in INGEST_PATHS else getattr(scope.get("route"), "path", None),
        "status": status,
        "ms": round((time.monotonic() - began) * 1000, 1),
        "client": scope["client"] and scope["client"][0],
    }
    log.log(level, "request", extra=fields)
