"""Reading loosely typed fields. Content of an unexpected shape is unknown, never an error."""

import json
import re
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from formats.cleaning import TOO_DEEP
from formats.errors import BadInput, TooLarge
from formats.records import Rejection
from formats.times import parse_timestamp

T = TypeVar("T")

REDACTED = "__REDACTED__"
_NOT_CAPTURED = ("", REDACTED, "<REDACTED>", "<not specified>")
LATEST_NS = 2**63 - 1
_DEEPEST_KEY = 12
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/nt])+')
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def validated(value: Any, shape: type[T], what: str) -> T:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(f"is not a valid {what}: {error}") from None


def rejection(error: BadInput, item: Any) -> Rejection:
    """Of one item in a container, whose own bytes are no longer at hand."""
    try:
        return Rejection(str(error), json.dumps(item, default=repr).encode())
    except RecursionError:
        return Rejection(str(error))


def portable(value: Any) -> Any:
    """With null for `NaN` and U+FFFD for lone surrogates, so that any JSON encoder takes it."""
    try:
        text = json.dumps(value, ensure_ascii=False)
        mended = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return json.loads(mended, parse_constant=lambda _: None)
    except RecursionError:
        raise TooLarge(TOO_DEEP) from None


def nanoseconds(timestamp: str, field: str) -> int:
    ms = parse_timestamp(timestamp, field)
    ns = ms * 1_000_000 + datetime.fromisoformat(timestamp).microsecond % 1000 * 1000
    if ns > LATEST_NS:
        raise BadInput(f"{field} {timestamp!r} is past the year 2262")
    return ns


def parsed(value: Any) -> Any:
    """The value that a JSON text holds. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        found = json.loads(value)
        # Cleaning a record cannot see a lone surrogate that is escaped inside one of its texts.
        return portable(found) if _ESCAPED_SURROGATE.search(value) else found
    except (ValueError, RecursionError, TooLarge):
        return value


def unescaped(text: str) -> str:
    """With the characters that JSON within it spells as escapes, for a search to find."""
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def captured(value: Any) -> Any:
    """None in place of what producers write when content capture is off."""
    return None if value in _NOT_CAPTURED else value


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[dict[str, Any]]:
    """The objects of an array, or a lone object as a list of one."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def as_text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def written(value: Any) -> str | None:
    """A text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def unflattened(attributes: dict[str, Any], prefix: str) -> Any:
    """The lists and objects that keys such as `prefix0.calls.1.name` stand for, in any order."""
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *path, last = key.removeprefix(prefix).split(".", _DEEPEST_KEY)
            holder = root
            for name in path:
                if not isinstance(holder.get(name), dict):
                    holder[name] = {}
                holder = holder[name]
            holder.setdefault(last, value)
    return _with_lists(root) or None


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if numbers := [key for key in value if key.isdecimal()]:
        return [_with_lists(value[key]) for key in sorted(numbers, key=lambda n: (len(n), n))]
    return {key: _with_lists(item) for key, item in value.items()}


def first(fields: dict[str, Any], *names: str) -> Any:
    for name in names:
        if (value := fields.get(name)) is not None:
            return value
    return None


def as_count(value: Any) -> int | None:
    if isinstance(value, str) and value.isdecimal() and len(value) < 16:
        return int(value)
    return int(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def as_cost(value: Any) -> float | None:
    value = parsed(value)
    return float(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def canonical(value: Any) -> str:
    """A text that equal values, and only they, share."""
    whole = json.loads(json.dumps(value), parse_float=_number)
    return json.dumps(whole, sort_keys=True, separators=(",", ":"))


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
