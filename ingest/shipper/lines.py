"""Which lines may leave the machine, and what of each."""

import json
import re
from contextlib import suppress
from enum import Enum

from formats import route_files, withheld
from formats.cleaning import NOT_UTF8, clean, is_clean, load
from formats.errors import BadInput
from formats.framing import without_bom
from formats.limits import MIB, RECORD_BYTES
from formats.masking import mask
from formats.typeagent import log_files

_FIRST_LINES = 10
_DOCUMENT = re.compile(rb"\[\s*\{|\{[ \t]*\r?\n")  # an array, or a pretty-printed object
_NOT_JSON_LINES = (
    "is not JSON Lines: write one record a line, ending each with a line feed, "
    "or use `tiebreak import`"
)
_EXCERPT_BYTES = 8 * 1024


class FileKind(Enum):
    """Checkpoints' fingerprints include the value, so a file that changes kind is read anew."""

    COLLISIONS = b"collisions"  # TypeAgent's own file of them
    ROUTES = b"routes"  # a router's own
    OTHER = b"log"


def kind_of(file_name: str, head: bytes) -> FileKind:
    collisions = log_files.holds_collisions(file_name)
    if not json.detect_encoding(head).startswith("utf-8") and (
        collisions or route_files.mentions_record(head.replace(b"\0", b""))
    ):
        raise BadInput(NOT_UTF8)
    routes = route_files.mentions_record(head)
    if (routes and _DOCUMENT.match(trimmed(head))) or ((routes or collisions) and b"}\r{" in head):
        raise BadInput(_NOT_JSON_LINES)
    if collisions:
        return FileKind.COLLISIONS
    first_lines = filter(None, map(trimmed, head.split(b"\n", _FIRST_LINES)[:-1]))
    return FileKind.ROUTES if route_files.is_routers_file(first_lines) else FileKind.OTHER


def trimmed(line: bytes) -> bytes:
    """NULs around a line are what a truncation or a power cut left, and no part of it."""
    return without_bom(line.strip(b"\0")).strip()


def is_whole(line: bytes) -> bool:
    try:
        return isinstance(load(trimmed(line)), dict)
    except BadInput:
        return False


def is_event(line: bytes, kind: FileKind) -> bool:
    if kind is FileKind.COLLISIONS:
        return True
    is_route = route_files.may_be_record if kind is FileKind.ROUTES else route_files.is_record
    return is_route(line) or log_files.is_dispatcher_event(line)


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


def too_large(start: bytes, size: int) -> bytes:
    reason = f"is too large: {size:,} bytes, and a record may have {RECORD_BYTES // MIB} MiB"
    # Masked before the last cut, which could leave a secret in a shape that is not recognised.
    return withheld.note(reason, masked(start[: 2 * _EXCERPT_BYTES])[:_EXCERPT_BYTES])


def without_text(line: bytes) -> bytes:
    """Where a line cannot be taken apart, none of it is safe: a note goes in its place."""
    with suppress(BadInput, RecursionError):
        value = load(line)
        producer = route_files if route_files.has_type(value) else log_files
        if fields := producer.without_text(value):
            return json.dumps(fields, separators=(",", ":")).encode()
    return b"(%d bytes withheld, since they may hold request text)" % len(line)
