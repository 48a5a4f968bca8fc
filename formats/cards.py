"""Finds payment card numbers in text, and tells them from ids, times and scores."""

import re
import string
from collections.abc import Iterator

# Not part of a longer word, number, id or path. A JSON text's `\n` is no part of one.
_CARD = re.compile(
    r"(?:(?<![A-Za-z0-9_])|(?<=\\[nrt]))(?<![A-Za-z0-9][-/])(?<![0-9]\.)"
    r"(?:2[2-7]|[3-6][0-9])[0-9]{2}"
    r"(?:[0-9]{10,12}|([ \xa0\u202f-]|\\u00a0|\\u202f)"
    r"(?:[0-9]{4}\1[0-9]{4}\1[0-9]{3,4}|[0-9]{6}\1[0-9]{4,5}))"
    r"(?![A-Za-z0-9_]|[-.][0-9])"
)
CARD_HINT = "[0-9]{4}[ \xa0\u202f-]?[0-9]{4}"  # which each has
_FIELD_BEFORE = re.compile(r"""(\w+)\\*["']?\s*[:=]\s*\\*["']?$""")
_ID_OR_TIME = re.compile(r"(?:^|[^a-zA-Z])ids?$|I[dD]s?$|(?i:uuid$|time|^(?:user|session)$)")
_LONGEST_FIELD = 40

# Every record passes the quick check, and `re` would take 20 times as long over it. So a text is
# first reduced to its shape, in which a search for substrings finds all that could be a card.
_LIKE = dict.fromkeys(string.digits, "0") | dict.fromkeys("abcdefABCDEF", "a") | {".": "."}
_SHAPES = bytes(ord(_LIKE.get(chr(byte), " ")) for byte in range(256))
_LEFT_OUT = bytes(byte for byte in string.ascii_letters.encode() if chr(byte) not in _LIKE)
_LEFT_OUT += b"\xc2\xe2\x80"  # so that a no-break space, as pasted from a page, is one byte
_STARTS = (b" " + b"0" * 14, b"0000 0000 0000 000", b"0000 000000 0000")
_CARD_SHAPE = re.compile(rb" 0{14,16}[ .]|0000 (?:0000 0000 0000?|000000 00000?)[ .]")


def may_hold_card(raw: bytes) -> bool:
    """False for nearly all UTF-8 that has none, however many times and scores it holds."""
    shape = b" %b " % raw.translate(_SHAPES, _LEFT_OUT)
    for start in _STARTS:
        place = shape.find(start)
        while place >= 0:
            if _CARD_SHAPE.match(shape, place):
                return True
            place = shape.find(start, place + 1)
    return False


def cards_in(text: str, field: str = "") -> Iterator[tuple[int, int]]:
    """Where each starts and ends. `field` is the name that the text stands under."""
    has_escaped_space = "\\u00a0" in text or "\\u202f" in text  # which the quick check cannot see
    if not (has_escaped_space or may_hold_card(text.encode(errors="replace"))):
        return
    place = 0
    while found := _CARD.search(text, place):
        place = found.start() + 1
        if _passes_luhn(found[0].replace(found[1] or " ", "")) and not _is_id_or_time(found, field):
            yield found.span()
            place = found.end()


def _is_id_or_time(found: re.Match[str], field: str) -> bool:
    if start := found.start():
        named = _FIELD_BEFORE.search(found.string, max(0, start - _LONGEST_FIELD), start)
        field = named[1] if named else ""
    return " " not in found[0] and _ID_OR_TIME.search(field) is not None


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
