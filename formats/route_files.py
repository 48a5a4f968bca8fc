"""Tells route records from the other lines of a file, whether or not they are valid."""

import re
from collections.abc import Iterable
from typing import Any

from formats.cleaning import load
from formats.errors import BadInput

_TYPES = ("route", "outcome")
_NAMES_ITS_TYPE = re.compile(rb'"type"\s*:\s*"(?:route|outcome)"')

# Listing what stays, and not what goes, keeps back the text in a router's own fields.
_NEVER_TYPED = {
    *("type", "time", "requestId", "user", "session", "experiment", "point", "strategy"),
    *("elapsedMs", "candidates", "action", "score", "chosen", "firstMatch", "success", "rating"),
}


def is_record(line: bytes) -> bool:
    """Sure enough to send it from a file that is about something else."""
    value = _object(line) if _NAMES_ITS_TYPE.search(line) else None
    return value is not None and has_type(value) and _has_ids(value)


def is_routers_file(first_lines: Iterable[bytes]) -> bool:
    """Whether its first whole object is a route record, or one that lacks a field."""
    first = next((value for line in first_lines if (value := _object(line)) is not None), {})
    return has_type(first) and (_has_ids(first) or "candidates" in first)


def may_be_record(line: bytes) -> bool:
    """In a router's own file, where a faulty record must be reported rather than passed over."""
    if (value := _object(line)) is None:
        return line.startswith(b"{")
    return has_type(value) or (_has_ids(value) and "candidates" in value)


def mentions_record(text: bytes) -> bool:
    return bool(_NAMES_ITS_TYPE.search(text)) and b'"requestId"' in text


def has_type(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") in _TYPES


def without_text(value: Any) -> Any:
    if isinstance(value, list):
        return [without_text(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: without_text(item) for name, item in value.items() if name in _NEVER_TYPED}


def _has_ids(value: dict[str, Any]) -> bool:
    return "time" in value and "requestId" in value


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        value = load(line)
    except BadInput:
        return None
    return value if isinstance(value, dict) else None
