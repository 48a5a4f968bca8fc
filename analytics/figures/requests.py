"""The requests that a figure counts, from the same rows as the figure itself."""

from datetime import datetime
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.as_of import as_of
from analytics.facts.tables import Facts
from analytics.figures.events import EventFilter, hits_in_window, is_of
from analytics.figures.focus import around, focus_of
from analytics.metrics.catalog import METRICS
from analytics.metrics.model import CountMetric, RateMetric
from analytics.metrics.scope import scope_of
from formats.errors import BadInput
from formats.result import Result
from formats.routing import full_name
from formats.times import to_datetime

_ORDER = ("time", "request_key")


class ListedRequest(Result):
    request_id: str | None = Field(description="Null for a collision outside any request")
    timestamp: datetime
    experiment: str
    tester: str
    request: str | None = Field(description="Its text, which only a collision carries")
    collisions: int
    picked: str | None = Field(description="By its last collision")
    event_id: str | None = Field(description="Of its last collision")


class RequestPage(Result):
    total: int
    requests: list[ListedRequest]


def list_requests(
    facts: Facts, wanted: EventFilter, judged: bool, limit: int, offset: int
) -> RequestPage:
    """Newest first: all that were received, or the hits of `wanted.metric`.

    With `judged` they are counted as a verdict does: as they stood at `until`, and without repeats.
    """
    if wanted.metric is None:
        own = facts.of(wanted.experiment and facts.plan.spelling(wanted.experiment))
        rows = own.between(wanted.since, wanted.until).requests
        rows = rows.filter(True if wanted.tester is None else is_of(wanted.tester))
    else:
        rows = _judged_hits(facts, wanted) if judged else hits_in_window(facts, wanted).rows
        rows = rows.filter(True if wanted.tester is None else pl.col("tester") == wanted.tester)
    keys = rows.select(*_ORDER, "experiment", "tester").collect()
    page = keys.top_k(offset + limit, by=_ORDER).sort(_ORDER, descending=True).slice(offset)
    described = _described(facts, page).iter_rows(named=True) if len(page) else ()
    return RequestPage(total=len(keys), requests=[_listed(row) for row in described])


def counted_metric(name: str | None) -> RateMetric | CountMetric:
    countable = {
        each.name: each for each in METRICS.values() if isinstance(each, RateMetric | CountMetric)
    }
    if found := countable.get((name or "").strip().lower()):
        return found
    raise BadInput(f"metric {name!r:.60} counts no requests; these do: {', '.join(countable)}")


def _judged_hits(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    metric = counted_metric(wanted.metric)
    if wanted.experiment is None:
        raise BadInput(f"the metric {metric.name} needs an experiment")
    id_, kind, strategy = focus_of(facts, wanted.experiment, wanted.kind, wanted.strategy)
    run = as_of(facts.of(id_), wanted.until).between(wanted.since, None)
    rows = metric.rows(
        scope_of(run, {id_: kind or ""}, {id_: strategy or ""}, facts.plan.time_zone)
    )
    if isinstance(metric, RateMetric):
        newest_hit = pl.col(_ORDER).sort_by("hit", *_ORDER).last()
        rows = metric.votes(rows, newest_hit)
    return rows.filter("hit")


def _described(facts: Facts, page: pl.DataFrame) -> pl.DataFrame:
    near = around(facts, *page.select(pl.min("time"), end=pl.max("time")).row(0))
    key = pl.col("request_key")
    on_page = key.is_in(page["request_key"].implode())
    received = near.requests.filter(on_page).group_by(key).agg(received_id=pl.first("request_id"))
    # An event outside any request stands for one.
    own_key = pl.when(pl.col("request_id").is_null()).then("event_id").otherwise(key)
    collided = (
        near.collisions.with_columns(request_key=own_key)
        .filter(on_page)
        .sort("time", "event_id")
        .group_by(key)
        .agg(
            pl.first("request_id"),
            pl.col("request").first(ignore_nulls=True),
            pl.last("event_id", "chosen_schema", "chosen_action"),
            collisions=pl.len(),
        )
    )
    for more in pl.collect_all([received, collided]):
        page = page.join(more, on="request_key", how="left", maintain_order="left")
    return page


def _listed(row: dict[str, Any]) -> ListedRequest:
    return ListedRequest(
        request_id=row["request_id"] or row["received_id"],
        timestamp=to_datetime(row["time"]),
        experiment=row["experiment"],
        tester=row["tester"],
        request=row["request"],
        collisions=row["collisions"] or 0,
        picked=row["chosen_schema"] and full_name(row["chosen_schema"], row["chosen_action"]),
        event_id=f"{row['event_id']:016x}" if row["collisions"] else None,
    )
