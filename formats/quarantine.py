"""Input that was rejected, as it is kept."""

import msgspec

from formats.cleaning import clean_text
from formats.records import Collection, Entry, Rejection

# Enough to mend any ordinary line, and small enough for every store even when fully escaped.
KEPT_BYTES = 128 * 1024


class BadLine(msgspec.Struct):
    source: str
    line: int
    reason: str
    text: str
    size: int  # in bytes, of the whole line; `text` may be only its start


def quarantine_entry(rejection: Rejection, source: str) -> Entry:
    bad_line = BadLine(
        source=clean_text(source),
        line=rejection.line,
        reason=clean_text(rejection.reason),
        # Without the NULs of UTF-16, a secret in such text is recognised and masked too.
        text=clean_text(rejection.text[:KEPT_BYTES].replace(b"\0", b"").decode(errors="replace")),
        size=len(rejection.text),
    )
    return Entry(Collection.QUARANTINE, None, msgspec.json.encode(bad_line))


def parse_bad_line(body: bytes) -> BadLine:
    return msgspec.json.decode(body, type=BadLine)
