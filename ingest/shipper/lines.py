"""What of a line may leave the machine."""

import json
import re
from contextlib import suppress
from typing import Any

from formats.cleaning import clean, is_clean, load
from formats.errors import BadInput
from formats.masking import mask
from formats.routing import Candidate
from formats.typeagent.events import PREFIX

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


def masked(line: bytes) -> bytes:
    """As `import` would store it. A broken line stays broken, for the service to quarantine."""
    if is_clean(line) and b"\0" not in line:
        return line
    try:
        return clean(load(line))
    except BadInput:
        # Without the NULs of UTF-16, a secret in such text is recognised too.
        text = line.replace(b"\0", b"").decode(errors="surrogateescape")
        return mask(text).encode(errors="surrogateescape")


def without_text(line: bytes) -> bytes:
    """Where a line cannot be taken apart, none of it is safe: a note goes in its place."""
    with suppress(BadInput, RecursionError):
        if fields := _untyped(load(line)):
            return json.dumps(fields, separators=(",", ":")).encode()
    return b"(%d bytes withheld, since they may hold request text)" % len(line)


def _untyped(value: Any) -> Any:
    if isinstance(value, list):
        return [_untyped(item) for item in value]
    if not isinstance(value, dict):
        return None
    return {
        name: _untyped(item) if name in _NESTED or isinstance(item, dict | list) else item
        for name, item in value.items()
        if name in _NEVER_TYPED
    }
