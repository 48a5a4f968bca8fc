"""The geometry of gauges, sparklines and heat map cells. Positions run from 0 to 100."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from analytics.metrics.catalog import GAIN, P99
from analytics.metrics.wording import quantity
from analytics.stats.differences import Difference
from analytics.verdicts.results import JudgedCriterion
from analytics.verdicts.wording import points
from queries.dashboard.headlines import Headline

_HEADROOM = 1.25
_SHADES = 4


class Gauge(NamedTuple):
    value: float
    low: float
    high: float
    limit: float | None
    limit_text: str
    meets_above: bool  # the side of the limit on which the criterion is met
    zero: float | None = None  # where a difference has its "no change"


def place(value: float | None, end: float | None) -> float:
    return round(min(max(100 * (value or 0) / end, 0), 100), 2) if end else 0


def gauge(criterion: JudgedCriterion) -> Gauge | None:
    """None for a decision, a count or no data, and for a gain, which has its own picture."""
    if criterion.value is None or criterion.unit == "count" or criterion.metric == GAIN.name:
        return None
    harm = criterion.recent_harm
    if criterion.difference:
        return _difference_gauge(criterion, (harm and harm.difference) or criterion.difference)
    value, low, high, limit = criterion.value, criterion.low, criterion.high, criterion.limit
    text = "" if limit is None else quantity(limit, criterion.unit)
    settled_by_value = criterion.clear and criterion.state == "undecided"
    if criterion.basis == "proven" and (slow := criterion.past_limit) and not settled_by_value:
        # What proves a p99 is the share of requests past its limit, so that is what is drawn.
        value, low, high, limit = slow.value or 0, slow.low, slow.high, P99.tail
        text = f"{quantity(P99.tail, 'share')} past {text}"
    if harm:
        value, low, high = harm.rate.value or 0, harm.rate.low, harm.rate.high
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


def _difference_gauge(criterion: JudgedCriterion, difference: Difference) -> Gauge:
    """A guardrail's limit is its margin: the harm that it has to rule out."""
    rises = criterion.comparison in ("over", "at-least")
    limit = (criterion.margin or 0) * (1 if rises else -1)
    reach = _HEADROOM * max(abs(each) for each in (difference.low, difference.high, limit))
    value, low, high, line, zero = (
        place(each + reach, 2 * reach)
        for each in (difference.value, difference.low, difference.high, limit, 0)
    )
    text = f"{points(limit)} points {'higher' if rises else 'lower'}" if limit else "no change"
    return Gauge(value, low, high, line, text, rises, zero)


def spark(days: Sequence[Headline]) -> list[tuple[Headline, float, float | None]]:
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
