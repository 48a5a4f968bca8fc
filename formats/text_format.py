"""Counts and lists in words, and text that is safe to show."""

import re
from collections.abc import Sequence

# Control characters start escape sequences, and the others reorder what is shown.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def printable(text: object) -> str:
    """On one line, with anything that a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
