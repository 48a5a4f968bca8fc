"""TypeAgent's files on a tester's machine: which lines are events, and which fields were typed."""

import re
from typing import Any

from formats.cleaning import load
from formats.errors import BadInput
from formats.typeagent.events import PREFIX, Candidate

# Without these it writes no requests to any file.
LOGGING_VARIABLES = (
    "TYPEAGENT_OTEL_STRUCTURED_LOGS=true",
    "TYPEAGENT_OTEL_LOG_FILE=HOME/.typeagent/logs/{process}-{timestamp}-p{pid}.jsonl",
)

# For a line that cannot be parsed: the name must come before any nested object.
_BROKEN_DISPATCHER_EVENT = re.compile(rb'[^{]*\{[^{]*"event":\s*"' + PREFIX.encode())

# Fields that TypeAgent fills with its own names, ids and figures. Listing what stays, and not what
# goes, keeps back the text in fields that it adds later.
_NEVER_TYPED = {
    *("event", "eventName", "severity", "timestamp", "body"),
    *("traceId", "spanId", "correlationId", "activationId", "sessionId", "requestId"),
    *("kind", "strategy", "classifier", "elapsedMs", "experimentId", "status", "success"),
    *("candidates", "chosen", "firstMatchCandidate", *Candidate.__struct_encode_fields__),
}
_NESTED = {"body", "candidates", "chosen", "firstMatchCandidate"}


def holds_collisions(file_name: str) -> bool:
    """Any other JSON Lines file may be an OTel log, or something private."""
    return file_name.lower().startswith("collision-events")


def is_dispatcher_event(line: bytes) -> bool:
    """The rest of an OTel log is debug output, which can hold whole prompts."""
    if PREFIX.encode() not in line:
        return False
    try:
        value = load(line)
    except BadInput:
        return bool(_BROKEN_DISPATCHER_EVENT.match(line))
    name = value.get("event") if isinstance(value, dict) else None
    return isinstance(name, str) and name.startswith(PREFIX)


def without_text(value: Any) -> Any:
    if isinstance(value, list):
        return [without_text(item) for item in value]
    if not isinstance(value, dict):
        return None
    return {
        name: without_text(item) if name in _NESTED or isinstance(item, dict | list) else item
        for name, item in value.items()
        if name in _NEVER_TYPED
    }
