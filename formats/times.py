"""Instants. Everywhere inside Tiebreak they are whole milliseconds since 1970, in UTC."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from formats.errors import BadInput

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# As milliseconds this is 1973 and as seconds the year 5138, so the two cannot be confused.
_EARLIEST = 10**11
_LATEST = 32_503_680_000_000  # the year 3000


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    since = moment - _EPOCH  # dividing this by a millisecond would take twice as long
    return since.days * DAY_MS + since.seconds * 1000 + since.microseconds // 1000


def to_datetime(ms: int) -> datetime:
    return _EPOCH + ms * _MILLISECOND


def to_iso(ms: int) -> str:
    """As JavaScript's `toISOString` writes it."""
    return to_datetime(ms).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_timestamp(value: float | str | datetime, field: str = "timestamp") -> int:
    """Epoch milliseconds, or ISO 8601 with an offset."""
    if type(value) is int and _EARLIEST <= value < _LATEST:
        return value
    if isinstance(value, str):
        value = _parse_iso(value, field)
    ms = _instant(value, field) if isinstance(value, datetime) else value
    if _EARLIEST <= ms < _LATEST:
        return int(ms)
    if isinstance(value, datetime) or ms <= 0:
        raise BadInput(f"{field} {value!s:.40} is not between the years 1973 and 3000")
    unit = "seconds" if ms < _EARLIEST else "microseconds or finer"
    raise BadInput(f"{field} {value!s:.40} looks like {unit}; expected milliseconds since 1970")


def _parse_iso(text: str, field: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(
            f"{field} {text!r:.60} is neither ISO 8601 nor a number of milliseconds since 1970"
        ) from None


def _instant(moment: datetime, field: str) -> int:
    if moment.tzinfo is None:
        text = moment.isoformat()
        raise BadInput(f"{field} {text} has no time zone; add Z or an offset such as +02:00")
    return to_ms(moment)


def parse_bound(text: str, field: str, time_zone: str = "UTC") -> int:
    """One end of a time window. A bare date is that day's start in the time zone."""
    text = text.strip()
    if re.fullmatch(r"[0-9]{1,18}", text):
        return 0 if text == "0" else parse_timestamp(int(text), field)
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        with suppress(ValueError):
            return to_ms(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(time_zone)))
    # In a URL, the + of an offset arrives as a space unless it was escaped.
    text = re.sub(r"(T\S+) (\d\d:?\d\d)$", r"\1+\2", text)
    return _instant(_parse_iso(text, field), field)


def parse_window(
    since: str | None, until: str | None, time_zone: str = "UTC"
) -> tuple[int | None, int | None]:
    start = parse_bound(since, "since", time_zone) if since else None
    end = parse_bound(until, "until", time_zone) if until else None
    if start is not None and end is not None and start > end:
        raise BadInput(f"since ({since}) is later than until ({until})")
    return start, end
