"""Where the small, repeated marks go. The templates draw them; positions run from 0 to 100."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from analytics.verdicts.criteria import P99_TAIL
from analytics.verdicts.results import JudgedCriterion
from analytics.verdicts.wording import quantity
from queries.dashboard.readings import Reading

_HEADROOM = 1.25
_SHADES = 4


class Gauge(NamedTuple):
    value: float
    low: float
    high: float
    limit: float | None
    limit_text: str
    meets_above: bool  # the side of the limit on which the criterion is met


def place(value: float | None, end: float | None) -> float:
    return round(min(max(100 * (value or 0) / end, 0), 100), 2) if end else 0


def gauge(criterion: JudgedCriterion) -> Gauge | None:
    """None where there is nothing to draw: a decision, a count, or no data."""
    if criterion.value is None or criterion.unit == "count":
        return None
    value, low, high, limit = criterion.value, criterion.low, criterion.high, criterion.limit
    text = "" if limit is None else quantity(limit, criterion.unit)
    if criterion.basis == "proven" and (slow := criterion.past_limit):
        # What proves a p99 is the share of requests past its limit, so that is what is drawn.
        value, low, high, limit = slow.value or 0, slow.low, slow.high, P99_TAIL
        text = f"{quantity(P99_TAIL, 'share')} past {text}"
    if low is None or high is None:
        low = high = value
    end = _HEADROOM * max(high, limit or 0)
    end = min(end, 1) if criterion.unit == "share" else end
    return Gauge(
        value=place(value, end),
        low=place(low, end),
        high=place(high, end),
        limit=None if limit is None else place(limit, end),
        limit_text=text,
        meets_above=criterion.comparison in ("over", "at-least"),
    )


def spark(days: Sequence[Reading]) -> list[tuple[Reading, float, float | None]]:
    """Each day with the height of its events' bar, and of its collision rate where it has one."""
    most = max(day.events for day in days)
    highest = _HEADROOM * max(day.collision_rate.value or 0 for day in days)
    return [
        (day, place(day.events, most), place(rate.value, highest) if rate.of else None)
        for day in days
        for rate in [day.collision_rate]
    ]


def shade(events: int, most: int) -> int:
    """From 1 to 4. By the square root, or one busy pair would leave all others pale."""
    return math.ceil(_SHADES * math.sqrt(events / most)) if events else 0
