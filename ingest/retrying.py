"""When to try again, for callers that must not sleep meanwhile."""

import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz


@dataclass
class Backoff:
    """A pause that doubles with each failure in a row."""

    first_seconds: float
    longest_seconds: float
    _seconds: float = 0
    _until: float = 0

    def is_waiting(self) -> bool:
        return time.monotonic() < self._until

    def failed(self) -> None:
        self._seconds = min(2 * self._seconds or self.first_seconds, self.longest_seconds)
        self._until = time.monotonic() + self._seconds

    def succeeded(self) -> None:
        self._seconds = self._until = 0


def retry_after_seconds(header: str, now_ms: int, longest: float) -> float | None:
    """Retry-After is a number of seconds or a date. None where it asks for no wait."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - now_ms / 1000 if date else float(header)
        if seconds > 0:
            return min(seconds, longest)
    return None
