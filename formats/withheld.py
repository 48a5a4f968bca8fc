"""The note that a shipper sends in place of a line, so that the quarantine has the true reason."""

import re

_NOTE = re.compile(rb"\(withheld: ([ -'*-~]{1,200})\)")


def note(reason: str, excerpt: bytes = b"") -> bytes:
    """The reason is short, in ASCII and without parentheses."""
    return (b"(withheld: %s) %s" % (reason.encode(), excerpt)).rstrip()


def reason(line: bytes) -> str | None:
    return found[1].decode() if (found := _NOTE.match(line)) else None
