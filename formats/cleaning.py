"""Makes a JSON value safe to keep: masked, valid Unicode, finite and within the limits."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec

from formats.batching import slices
from formats.cards import cards_in, may_hold_card
from formats.errors import BadInput, TooLarge
from formats.limits import MIB, NESTING, RECORD_BYTES
from formats.masking import MASK, SECRET_HINTS, mask
from formats.substrings import any_of

NOT_UTF8 = "is not UTF-8 text; save the file as UTF-8"
TOO_DEEP = f"is nested deeper than {NESTING} levels"


_is_suspicious = any_of((*SECRET_HINTS, '"$number', '"$date"'), dfa=True)
_BACKSLASH = ord("\\")
_ALL_BUT_BRACKETS_AND_BREAKS = bytes(range(256)).translate(None, b"{[\n")
_NO_CARD = 10**13  # times in milliseconds are below it
_NEIGHBOURS = 32  # few, because one URL among them has each looked at again


def is_clean(raw: bytes) -> bool:
    """Whether `clean` is sure to leave this JSON as it is, so that its own bytes can be kept."""
    if not _is_short_and_plain(raw) or _brackets(raw) > NESTING:
        return False
    return not (may_hold_card(raw) and any(cards_in(raw.decode())))


def are_clean(raws: Sequence[bytes]) -> Iterator[bool]:
    """`is_clean` of each. Neighbours are looked at together first, which is twice as quick."""
    for some in slices(raws, _NEIGHBOURS):
        if _is_short_and_plain(text := b"\n".join(some)) and not may_hold_card(text):
            brackets = text.translate(None, _ALL_BUT_BRACKETS_AND_BREAKS).split(b"\n")
            if len(brackets) == len(some) and max(map(len, brackets)) <= NESTING:
                yield from repeat(True, len(some))
                continue
        yield from map(is_clean, some)


def _is_short_and_plain(raw: bytes) -> bool:
    if len(raw) > RECORD_BYTES:
        return False
    if _BACKSLASH in raw and (b"\\u" in raw or b"\\/" in raw):  # escapes can hide anything
        return False
    return not _is_suspicious(raw) and (raw.isascii() or _is_utf8(raw))


def _brackets(raw: bytes) -> int:
    return raw.count(b"{") + raw.count(b"[")


def is_bracket_bomb(raw: bytes) -> bool:
    """Parsed, `{},{},…` takes 25 times its size. Real exports have under half as many brackets."""
    return len(raw) > 4 * MIB and _brackets(raw) * 8 > len(raw)


def _is_utf8(raw: bytes) -> bool:
    try:
        raw.decode()
    except UnicodeDecodeError:
        return False
    return True


def load(raw: bytes) -> Any:
    """Parse all that producers write, `NaN` and lone surrogates included."""
    if is_bracket_bomb(raw):
        raise TooLarge("is too large, and mostly brackets")
    try:
        return json.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(NOT_UTF8) from None
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise BadInput("is not complete JSON: it is cut short") from None
        cause = error.msg.removesuffix(" at").lower()
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        raise BadInput(f"is not valid JSON: {cause} at {line}character {error.colno}") from None
    except ValueError:
        raise BadInput("holds a number with thousands of digits") from None


def clean(value: Any) -> bytes:
    """The value as the compact JSON of one record. Raises `BadInput`, naming the field at fault."""
    cleaned = _clean(value, ())
    body = msgspec.json.encode(cleaned)
    check_size(body, cleaned)
    return body


def check_size(raw: bytes, value: Any) -> None:
    if len(raw) > RECORD_BYTES:
        raise TooLarge(
            f"is too large: {len(raw):,} bytes, and a record may have {RECORD_BYTES // MIB} MiB"
            + _largest_field(value)
        )


def clean_text(text: str, field: str = "") -> str:
    """Masked, and with U+FFFD in place of any lone surrogate."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return mask(text, field)


def _clean(value: Any, path: tuple[str, ...]) -> Any:
    if isinstance(value, str):
        return clean_text(value, _field(path))
    if isinstance(value, int) and value > _NO_CARD and any(cards_in(str(value), _field(path))):
        return MASK
    if isinstance(value, float) and not math.isfinite(value):
        if path[-1:] == ("score",):  # a model gives these, and the pick still counts
            return None
        raise BadInput(f"{_name(path)} is {json.dumps(value)}; expected a finite number")
    if not isinstance(value, dict | list):
        return value
    if len(path) >= NESTING:
        raise TooLarge(f"{_name(path[:2])} {TOO_DEEP}")
    if isinstance(value, list):
        return [_clean(item, (*path, "[]")) for item in value]
    cleaned = {clean_text(key): _clean(item, (*path, key)) for key, item in value.items()}
    return _unwrap(cleaned) if len(cleaned) == 1 else cleaned


def _field(path: tuple[str, ...]) -> str:
    return next((key for key in reversed(path) if key != "[]" and not key.startswith("$")), "")


def _unwrap(value: dict[str, Any]) -> Any:
    """The plain value behind MongoDB's Extended JSON, as mongoexport and Compass write it."""
    with suppress(ValueError):
        match value:
            case {"$date": str() | int() as date}:
                return date
            case {"$numberInt": str(digits)} | {"$numberLong": str(digits)}:
                return int(digits)
            case {"$numberDouble": str(digits)} if math.isfinite(float(digits)):
                return float(digits)
    return value


def _name(path: tuple[str, ...]) -> str:
    return clean_text(".".join(path).replace(".[]", "[]"))[:120] or "the record"


def _largest_field(value: Any) -> str:
    path: tuple[str, ...] = ()
    while isinstance(value, dict) and value and len(path) < 2:
        key, value = max(value.items(), key=lambda field: len(json.dumps(field[1])))
        path = (*path, key)
    return f"; its largest field is {_name(path)}" if path else ""
