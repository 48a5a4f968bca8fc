"""The service's log: one JSON object a line, with no request text and no credentials."""

import json
import logging
import time
import traceback

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from formats.cleaning import clean_text
from formats.times import to_iso
from tiebreak.service.admission import INGEST_PATHS

log = logging.getLogger(__name__)

_OWN_PACKAGES = ("analytics", "ingest", "queries", "store", "tiebreak")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": to_iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **{key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Where it happened, but not its text, which could quote a request.
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
        masked = {k: clean_text(v) if isinstance(v, str) else v for k, v in line.items()}
        return json.dumps(masked, default=lambda value: clean_text(str(value)))


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Below warnings, libraries log URLs and documents.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each skipped turn
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())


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
