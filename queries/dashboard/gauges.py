"""The geometry of bars and of heat map cells."""

import math

_SHADES = 4


def place(value: float | None, end: float | None) -> float:
    """From 0 to 100."""
    return round(min(max(100 * (value or 0) / end, 0), 100), 2) if end else 0


def shade(events: int, most: int) -> int:
    """From 1 to 4. By the square root, or one busy pair would leave all others pale."""
    return math.ceil(_SHADES * math.sqrt(events / most)) if events else 0
