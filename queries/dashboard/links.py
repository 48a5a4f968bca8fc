"""Which list a figure opens. The list is in the figure's own unit."""

from collections.abc import Mapping
from typing import NamedTuple

from analytics.metrics.catalog import RATES
from queries.dashboard.text import url

_OF_EVENTS = {each.name for each in RATES if each.of_events}


class Link(NamedTuple):
    address: str
    unit: str


def list_of(query: Mapping[str, object], unit: str | None = None) -> Link:
    """A metric's hits are requests, unless it is a rate of events that counts every one."""
    if unit is None:
        metric = query.get("metric")
        of_events = metric is None or (metric in _OF_EVENTS and not query.get("judged"))
        unit = "event" if of_events else "request"
    return Link(url(f"/{unit}s", query), unit)
