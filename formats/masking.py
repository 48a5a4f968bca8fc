"""Secrets that testers paste into requests, and what replaces them."""

import re
from itertools import product

from formats.cards import cards_in
from formats.substrings import any_of

MASK = "******"  # TypeAgent's own, so that its masked copy of a text equals ours

# The start of a word, also after an escape: a URL's `%3D`, or the `\n` of a line that is broken.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_QUOTE = r"""(?:\\?["'])?"""
# Each pattern's one group is the part that stays.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        # A short plain word after "bearer" is prose, as in "bearer bonds".
        rf"{_START}((?i:bearer)(?:\s|\\[nrt]|%20)+{_QUOTE})"
        r"(?![a-z]{1,11}(?![\w~+/=-]|\.\w))[\w.~+/=-]+",
        _START + r"()sk-[\w-]{8,}",
        _START + r"()eyJ[\w-]{4,2048}\.[\w-]{2,}(?:\.[\w-]*)?",
        _START + r"()(?:gh[pousr]_|github_pat_|xox[abprs]-)[\w-]{16,}",
        _START + r"()A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
        rf"((?i:(?:account|access[_-]?|api[_-]?)key|password)={_QUOTE})(?:[^\s;&\"'\\]|\\[/u])+",
        r"(://[^\s/:@\"]{1,128}:)[^\s/@\"]{1,256}(?=@)",
    )
]

# Every secret above holds one of these. Text without them needs no closer look, which spares nearly
# every record the patterns. Few and at least three letters long, they can be sought with SIMD.
SECRET_HINTS = (
    *("sk-", "eyJ", "://", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "xox"),
    *("AKIA", "ASIA"),
    *(
        "".join(letters)
        for ending in ("rer", "ey=", "rd=")
        for letters in product(*({letter, letter.upper()} for letter in ending))
    ),
)
_has_hint = any_of(SECRET_HINTS)

_BEFORE_JSON_VALUE = re.compile(r'(?:"\s?:|\[|[\d"],)\s*$')
_AFTER_JSON_VALUE = re.compile(r"\s*[,\]}]")


def mask(text: str, field: str = "") -> str:
    """Under a `field` that holds ids or times, a long number is not taken for a card's."""
    if _has_hint(text.encode(errors="replace")):
        for secret in _SECRETS:
            text = secret.sub(rf"\g<1>{MASK}", text)
    pieces, place = [], 0
    for start, end in cards_in(text, field):
        # Messages and arguments are often JSON inside a text, which must stay readable.
        pieces += [text[place:start], "null" if _is_json_number(text, start, end) else MASK]
        place = end
    return "".join(pieces) + text[place:]


def _is_json_number(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - 40) : start], _AFTER_JSON_VALUE.match(text, end)
    return bool(text[start:end].isdigit() and after and _BEFORE_JSON_VALUE.search(before))
