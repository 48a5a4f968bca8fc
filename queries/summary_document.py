"""Every measure as a table, and by day as charts. They count every repeat."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta

from analytics.figures.groups import OF_EVERY_REQUEST
from analytics.figures.latency import LatencyDistribution
from analytics.figures.measures import Group, Groups
from analytics.metrics import catalog
from analytics.metrics.model import Metric, RateMetric
from analytics.metrics.wording import capitalized, quantity
from analytics.plan.model import Plan
from queries.document.model import (
    Block,
    Interval,
    Mark,
    Sentence,
    Span,
    Table,
    Text,
    Trend,
    Trends,
    aside,
    shortened,
)
from queries.figures import UNKNOWN, amount, milliseconds, percent, rate_text
from queries.links import Query, experiment_url, figure

Behind = Callable[[Group], Query | None]  # the query of a row's requests, if there is one

_HEADINGS: dict[Metric, str] = {
    catalog.COLLISION_RATE: "Collision rate",
    catalog.DIVERGENCE: "Divergence",
    catalog.MISROUTE_RATE: "Misroutes",
    catalog.FAILURE_RATE: "Failures",
    catalog.P50: "p50",
    catalog.P99: "p99",
    catalog.OVERHEAD: "Overhead",
    catalog.COST: "Cost",
    catalog.TOKENS: "Tokens",
    catalog.RESOLVED_RATE: "Resolved",
}
_MOST_COLUMNS = 12  # that a laptop shows
_SECOND_TABLE = ("p50", "p99", "Overhead", "Cost", "Tokens", "Resolved", "Loops")
_CHARTED_DAYS = 120


def measures_blocks(
    result: Groups,
    plan: Plan,
    *,
    behind: Behind = lambda group: None,
    testers: Mapping[str, int] | None = None,
    more: Text = None,
) -> Iterator[Block]:
    """A column that no row has a figure in is left out."""
    groups = result.groups
    metrics = _measured(groups)
    columns = _keys(result, testers or {})
    names = [heading for heading in columns if not heading.startswith(">")]
    has_lists = result.by in OF_EVERY_REQUEST
    of_requests: Behind = behind if has_lists else lambda group: None
    columns[">Requests"] = [
        figure(one.requests, of_requests(one), unit="request") for one in groups
    ]
    if any(group.events for group in groups):
        columns[">Collisions"] = [figure(group.events, behind(group)) for group in groups]
    for metric in metrics:
        cells = [_cell(metric, group, of_requests(group), plan) for group in groups]
        columns[f">{_HEADINGS[metric]}"] = cells
    if any(group.clarify.requests for group in groups):
        columns[">Loops"] = [
            one.clarify.loops if one.clarify.requests else UNKNOWN for one in groups
        ]
    headings = list(columns)
    if len(headings) > _MOST_COLUMNS:
        later = [heading for heading in headings if heading.removeprefix(">") in _SECOND_TABLE]
        yield _table(columns, [heading for heading in headings if heading not in later])
        headings = [*names, *later]
    yield _table(columns, headings, more)
    terms = (f"{_HEADINGS[metric]}: {metric.meaning}." for metric in metrics)
    yield Sentence(" ".join(terms), "note")


def _table(columns: Mapping[str, Sequence[Text]], headings: list[str], more: Text = None) -> Table:
    rows = zip(*(columns[heading] for heading in headings), strict=True)
    return Table(headings, list(rows), more)


def what_is_needed(result: Groups) -> Iterator[Sentence]:
    asking = (group for group in result.groups if group.point and not group.requests)
    for needs in dict.fromkeys(group.collision_rate.needs for group in asking):
        if needs:
            yield Sentence(f"A collision rate that is not shown needs {needs}.")


def _measured(groups: Sequence[Group]) -> list[Metric]:
    found = [one for one in _HEADINGS if any(_value(one, group) is not None for group in groups)]
    collides = any(group.events for group in groups)
    return [metric for metric in found if collides or metric is not catalog.COLLISION_RATE]


def _value(metric: Metric, group: Group) -> float | None:
    is_seldom_rated = group.rated < catalog.MISROUTE_RATE.min_rated
    if metric is catalog.MISROUTE_RATE and is_seldom_rated and not group.misroutes.hits:
        return None  # that nobody has reported one says nothing yet
    return group.rate(metric).value if isinstance(metric, RateMetric) else group.amount(metric)


def _keys(result: Groups, testers: Mapping[str, int]) -> dict[str, Sequence[Text]]:
    """With `testers` it is of all experiments. A key that is the same in every row is left out."""
    groups = result.groups
    columns: dict[str, Sequence[Text]] = {}
    if testers or len({group.experiment for group in groups}) > 1:
        names = (group.experiment for group in groups)
        columns["Experiment"] = [
            Span(shortened(id_, 80), href=experiment_url(id_)) for id_ in names
        ]
    if result.by != "point":
        columns[result.by.capitalize()] = [shortened(group.group, 80) for group in groups]
    if not columns or len({group.point for group in groups}) > 1:
        columns["Point"] = [shortened(group.point or UNKNOWN, 60) for group in groups]
    if testers:
        columns[">Testers"] = [testers.get(group.experiment, 0) for group in groups]
    return columns


def _cell(metric: Metric, group: Group, query: Query | None, plan: Plan) -> Text:
    value = _value(metric, group)
    if not isinstance(metric, RateMetric):
        return amount(value, metric.unit)
    rate = group.rate(metric)
    if value is None:
        return Span(UNKNOWN, "muted", tip=f"Needs {rate.needs or 'more ratings'}")
    hits = query and group.point and {**query, **_hits(metric, group, plan)}
    shown = figure(rate.hits, hits or None, percent(value), tip=rate_text(rate))
    return shown, aside(f"{group.rated:,} rated") if metric.min_rated else None


def _hits(metric: RateMetric, group: Group, plan: Plan) -> Query:
    if not metric.of_events:
        return {"metric": metric.name, "scope": "point" if "point" in metric.scopes else None}
    planned = plan.find(group.experiment)
    is_own = planned and planned.point == group.point
    return {"diverged": "true", "strategy": planned.strategy if planned and is_own else None}


def trends(days: Sequence[Group], limits: Mapping[str, float]) -> Trends:
    """`limits` are by metric."""
    last = date.fromisoformat(days[-1].group)
    by_name = {group.group: group for group in days}
    length = min((last - date.fromisoformat(days[0].group)).days + 1, _CHARTED_DAYS)
    span = [by_name.get(str(last - timedelta(back))) for back in reversed(range(length))]
    charted = [one for one in _measured(days) if one not in (catalog.P50, catalog.OVERHEAD)]
    found = (_trend(metric, span, limits.get(metric.name)) for metric in charted)
    return Trends([trend for trend in found if any(trend.days)])


def _trend(metric: Metric, span: Sequence[Group | None], limit: float | None) -> Trend:
    days = [_day(metric, group) if group else None for group in span]
    highest = max((day.high for day in days if day), default=0)
    # A limit far above the figures would flatten them.
    mark = Mark(limit, quantity(limit, metric.unit)) if limit and limit < 3 * highest else None
    top = float(f"{1.1 * max(highest, mark.at if mark else 0):.2g}") or 1
    top = min(top, 1) if metric.unit == "share" else top
    note = capitalized(metric.meaning)
    return Trend(capitalized(metric.title), note, days, Mark(top, quantity(top, metric.unit)), mark)


def _day(metric: Metric, group: Group) -> Interval | None:
    if (value := _value(metric, group)) is None:
        return None
    if isinstance(metric, RateMetric):
        rate = group.rate(metric)
        return Interval(group.group, value, rate.low or 0, rate.high or 0, rate_text(rate))
    return Interval(group.group, value, value, value, amount(value, metric.unit))


def latency_table(latency: LatencyDistribution, query: Query) -> Table:
    most = max(bucket.events for bucket in latency.buckets)
    rows = [
        (
            f"{milliseconds(one.from_ms)} to under {milliseconds(one.to_ms)}"
            if one.to_ms
            else f"{milliseconds(one.from_ms)} or more",
            figure(one.events, {**query, "minMs": one.from_ms, "maxMs": one.to_ms}),
        )
        for one in latency.buckets
    ]
    return Table(["Took", ">Picks"], rows, None, [one.events / most for one in latency.buckets])
