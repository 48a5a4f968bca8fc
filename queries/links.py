"""Addresses on the dashboard, and which list a figure opens."""

from collections.abc import Mapping
from urllib.parse import urlencode

from analytics.metrics.catalog import RATES
from queries.document.model import Span

Query = Mapping[str, object]

_OF_EVENTS = {metric.name for metric in RATES if metric.of_events}


def url(path: str, *queries: Query, **more: object) -> str:
    """Later parameters win, and None removes one. Ids never go into the path: they may be `..`."""
    merged = {name: value for query in (*queries, more) for name, value in query.items()}
    query = urlencode({name: value for name, value in merged.items() if value is not None}, True)
    return f"{path}?{query}" if query else path


def experiment_url(id_: str, tab: str | None = None, **more: object) -> str:
    return url("/experiment", id=id_, tab=tab, **more)


def unit_of(query: Query) -> str:
    """A metric's hits are requests, unless it is a rate of events that counts every one."""
    metric = query.get("metric")
    of_events = metric is None or (metric in _OF_EVENTS and not query.get("judged"))
    return "event" if of_events else "request"


def figure(
    count: int,
    query: Query | None,
    text: str | None = None,
    *,
    unit: str | None = None,
    tip: str | None = None,
) -> Span:
    """A count, or the rate that it is the hits of, which opens the list of exactly those."""
    address = url(f"/{unit or unit_of(query)}s", query) if count and query else None
    return Span(text or f"{count:,}", href=address, count=count, tip=tip)
