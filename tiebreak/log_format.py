"""The service's log: one JSON object a line, with no request text and no credentials."""

import json
import logging
import traceback

from formats.cleaning import clean_text
from formats.times import to_iso

_OWN_PACKAGES = ("analytics", "ingest", "queries", "store", "tiebreak")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": to_iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **{key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            line |= error_fields(error)
        masked = {k: clean_text(v) if isinstance(v, str) else v for k, v in line.items()}
        return json.dumps(masked, default=lambda value: clean_text(str(value)))


def error_fields(error: BaseException) -> dict[str, object]:
    """Where it happened, but not its text, which could quote a request."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = [f"{each.filename}:{each.lineno} {each.name}" for each in frames]
    return {"error": type(error).__name__, "stack": stack}


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Below warnings, libraries log URLs and documents.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each skipped turn
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
