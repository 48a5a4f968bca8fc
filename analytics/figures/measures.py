"""Every measure of an experiment at a point, for any window and split by any key."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.groups import GROUPS, OF_EVERY_REQUEST, By
from analytics.figures.histograms import quantiles
from analytics.figures.loops import RETRIES, with_retry_loops
from analytics.figures.rows import own_point, own_strategy, planned_focuses
from analytics.metrics import catalog
from analytics.metrics.model import CountMetric, MeasuredMetric, Metric, RateMetric, RatioMetric
from analytics.stats.rates import Rate, rate
from formats.result import Result

Row = Mapping[str, Any]

GROUPS_LISTED = 200
_WATCHED = f"{catalog.COLLISION_RATE.name} of"
_ALL_SUMS = (*tallies.OF_REQUESTS, *tallies.OF_ROUTES, *tallies.OF_EVENTS)
_DIVERGENCE = tuple(catalog.DIVERGENCE.sums())


class Latency(Result):
    count: int = Field(description="Those that have elapsedMs")
    p50: float | None
    p99: float | None


class Clarify(Result):
    requests: int = Field(description="Those in which the user was asked at least once")
    resolved: Rate = Field(description="Resolved within two rounds")
    loops: int = Field(description="Asked the same twice in a request, or in three running")


class Ratio(Result):
    requests: int = Field(description="Those that it is known of")
    value: float | None


class Measures(Result):
    """They count every repeat."""

    requests: int
    events: int = Field(description="Collisions")
    collision_rate: Rate
    divergence: Rate = Field(description="At the plan's point, of the plan's strategy alone")
    first_match_divergence: Rate = Field(description="Of first-match events, which never should")
    request_latency_ms: Latency = Field(description="Of every request, with its events summed")
    misroutes: Rate
    rated: int = Field(description="Of the requests that `misroutes` is of")
    failures: Rate = Field(description="Of the requests whose end is known")
    cost: Ratio = Field(description="The mean of costUsd")
    tokens: Ratio = Field(description="Their mean")
    clarify: Clarify
    overhead: Ratio = Field(description="Time on collisions, over their requests' whole time")

    def rate(self, metric: RateMetric) -> Rate:
        return {
            catalog.COLLISION_RATE: self.collision_rate,
            catalog.DIVERGENCE: self.divergence,
            catalog.MISROUTE_RATE: self.misroutes,
            catalog.FAILURE_RATE: self.failures,
            catalog.RESOLVED_RATE: self.clarify.resolved,
        }[metric]

    def amount(self, metric: Metric) -> float | None:
        return {
            catalog.P50: self.request_latency_ms.p50,
            catalog.P99: self.request_latency_ms.p99,
            catalog.OVERHEAD: self.overhead.value,
            catalog.COST: self.cost.value,
            catalog.TOKENS: self.tokens.value,
        }[metric]


class Group(Measures):
    experiment: str
    point: str | None = Field(description="Null for requests that never collided anywhere")
    group: str = Field(description="The day, tester or the like. Empty where it is by point")


class Groups(Result):
    by: By
    groups: list[Group] = Field(description="Days in order, and others with the busiest first")
    total: int = Field(description="On all pages")


def measure(
    facts: Facts,
    by: By,
    matching: Sequence[pl.Expr] = (),
    limit: int | None = GROUPS_LISTED,
    offset: int = 0,
    listing: pl.Expr | None = None,
) -> Groups:
    """With `matching`, of those routes. A collision rate is still of all the requests.

    `listing` chooses among the groups, by their `experiment`, `point` and `group`.
    """
    keys, own = ["experiment", "group"], facts.where(*matching)
    counts = _tallied(own, tallies.counts, by)
    if by in OF_EVERY_REQUEST and not matching:
        points = at_points(facts, counts, keys)
    else:
        points = _of_all_requests(facts, counts, by)
    points = points if listing is None else points.filter(listing)
    busiest = [-(pl.col("requests").cast(pl.Int64) + pl.col("events"))]
    order = ["experiment", *(busiest if by not in ("point", "day") else []), "group", "point"]
    page = points.sort(order).slice(offset, limit)
    keys.append("point")
    times = _tallied(own, tallies.request_times, by).join(page, keys, "semi", nulls_equal=True)
    for more in (quantiles(times, keys), _retry_loops(own, page, by)):
        page = page.join(more, keys, "left", nulls_equal=True, maintain_order="left")
    groups = [
        Group(**{key: row[key] for key in keys}, **dict(measures_of(facts, row)))
        for row in page.iter_rows(named=True)
    ]
    return Groups(by=by, groups=groups, total=len(points))


def _tallied(facts: Facts, tally: Any, by: By) -> pl.DataFrame:
    if by in ("point", "day"):
        return facts.daily(tally).with_columns(group=GROUPS[by]())
    rows: pl.DataFrame = tally(facts, by)  # these are too many to keep by day
    return rows


def at_points(facts: Facts, counts: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The sums of `tallies.counts` for each key and point."""
    focuses, point = planned_focuses(facts.plan), pl.col("point")
    strays = (point == own_point(focuses)) & (pl.col("strategy") != own_strategy(focuses))
    counts = counts.with_columns(pl.when(~strays.fill_null(False)).then(pl.col(_DIVERGENCE)))
    counts = counts.group_by(*keys, "producer", "point", "switched_off").agg(pl.sum(*_ALL_SUMS))
    passes_all = pl.col("switched_off").is_not_null()
    # An experiment has the plan's own point, though nothing collided there.
    planned = counts.select(*keys, point=own_point(focuses))
    points = pl.concat([counts.select(*keys, point), planned]).drop_nulls("point").unique()
    everywhere = counts.filter(passes_all).select(
        *keys, "producer", "switched_off", *tallies.OF_REQUESTS
    )
    # A router's point is no point of an assistant's, unless that has collided there.
    routed = counts.filter(~passes_all, pl.col("requests") > 0).join(
        counts.filter(passes_all), [*keys, "point"], "anti"
    )
    parts = [
        points,
        counts.filter(~passes_all),
        counts.filter(passes_all, point.is_not_null()).drop(*tallies.OF_REQUESTS),
        everywhere.join(points.join(routed, [*keys, "point"], "anti"), on=keys, how="left"),
    ]
    watched = pl.when(facts.watches(point)).then("requests").alias(_WATCHED)
    return (
        pl.concat(parts, how="diagonal")
        .with_columns(watched)
        .group_by(*keys, "point")
        .agg(pl.sum(*_ALL_SUMS, _WATCHED), pl.max("producer"))
        .with_columns(pl.coalesce("producer", pl.max("producer").over("experiment")))
    )


def _of_all_requests(facts: Facts, counts: pl.DataFrame, by: By) -> pl.DataFrame:
    keys = ["experiment", "group"]
    points = at_points(facts, counts, keys).filter(pl.col("requests") + pl.col("events") > 0)
    whole = _tallied(facts, tallies.counts, by if by in OF_EVERY_REQUEST else "point")
    shared = keys if by in OF_EVERY_REQUEST else keys[:1]
    watched = at_points(facts, whole, shared).select(*shared, "point", _WATCHED)
    return points.drop(_WATCHED).join(watched, on=[*shared, "point"], how="left")


def _retry_loops(facts: Facts, page: pl.DataFrame, by: By) -> pl.DataFrame:
    """They span days, so no tally has them."""
    loops, resolved = catalog.CLARIFY_LOOPS, catalog.RESOLVED_RATE.name
    unresolved = (pl.sum(f"{resolved} of") - pl.sum(resolved)).over("experiment")
    stuck = page.filter(unresolved >= RETRIES)["experiment"].unique()
    if stuck.is_empty():
        return page.select("experiment", "group", "point", all_loops=None).clear()
    routes = facts.routes.filter(pl.col("experiment").is_in(stuck.implode()))
    asked = with_retry_loops(routes.filter(loops.counts), routes).with_columns(group=GROUPS[by]())
    return asked.group_by("experiment", "group", "point").agg(all_loops=loops.hit.sum()).collect()


def needs(facts: Facts, metric: MeasuredMetric, row: Row) -> str:
    """What would supply a sample, in the words of the row's producer."""
    producer = facts.producer(row.get("producer"), row["point"])
    return producer.needs(metric.name, row["point"], row.get("requests") or 0) or metric.needs


def rate_of(facts: Facts, metric: CountMetric, row: Row) -> Rate:
    of = row.get(f"{metric.name} of") or 0
    return rate(row.get(metric.name) or 0, of, "" if of else needs(facts, metric, row))


def ratio_of(metric: RatioMetric, row: Row) -> Ratio:
    whole = row.get(f"{metric.name} whole")
    value = round(row[metric.name] / whole, 9) if whole else None
    return Ratio(requests=row.get(f"{metric.name} of") or 0, value=value)


def latency_of(row: Row) -> Latency:
    return Latency(count=row.get("count") or 0, p50=row.get("p50"), p99=row.get("p99"))


def measures_of(facts: Facts, row: Row) -> Measures:
    resolved = rate_of(facts, catalog.RESOLVED_RATE, row)
    loops = row.get("all_loops") or row.get(catalog.CLARIFY_LOOPS.name) or 0
    return Measures(
        requests=row.get("requests", 0),
        events=row.get("events", 0),
        collision_rate=rate_of(facts, catalog.COLLISION_RATE, row),
        divergence=rate_of(facts, catalog.DIVERGENCE, row),
        first_match_divergence=rate_of(facts, catalog.FIRST_MATCH_DIVERGED, row),
        request_latency_ms=latency_of(row),
        misroutes=rate_of(facts, catalog.MISROUTE_RATE, row),
        rated=row.get("rated", 0),
        failures=rate_of(facts, catalog.FAILURE_RATE, row),
        cost=ratio_of(catalog.COST, row),
        tokens=ratio_of(catalog.TOKENS, row),
        clarify=Clarify(requests=resolved.of, resolved=resolved, loops=loops),
        overhead=ratio_of(catalog.OVERHEAD, row),
    )
