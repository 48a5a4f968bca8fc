"""Collision events one by one, and the story of a single request."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.identity import identify
from analytics.facts.merging import merge_activity
from analytics.facts.tables import Facts
from analytics.figures.focus import Focus, around, find_rate, focus_of, rate_rows
from analytics.metrics.expressions import misrouted
from analytics.metrics.groups import pair, pair_keys, phrase, phrase_keys
from analytics.metrics.model import RateMetric
from formats.errors import BadInput, NotFound
from formats.result import Result
from formats.routing import full_name, split_name
from formats.times import to_datetime

DEFAULT_PAGE, LARGEST_PAGE = 50, 1000
_PLAIN_FILTERS = ("kind", "strategy", "classifier", "diverged")


class Action(Result):
    schema_name: str
    action_name: str


class Candidate(Action):
    score: float | None = None
    matched_count: float | None = None
    non_optional_count: float | None = None
    wildcard_char_count: float | None = None
    priority_rank: float | None = None


class CollisionEvent(Result):
    id: str
    timestamp: datetime
    experiment: str
    tester: str
    producer: str
    kind: str
    strategy: str
    classifier: str | None
    session_id: str | None
    request_id: str | None
    request: str | None
    candidates: list[Candidate] | None = Field(description="Null where only an OTel copy arrived")
    chosen: Action | None
    first_match_candidate: Action | None
    diverged: bool | None
    elapsed_ms: float | None
    note: str | None


class EventPage(Result):
    total: int = Field(description="Events that match, on all pages")
    requests: int = Field(description="The requests that they are of")
    events: list[CollisionEvent]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page")
    previous_cursor: str | None = Field(
        None,
        description="Likewise for the page before. Null where that is the first, which needs none",
    )


class Step(Result):
    """An event of a request, other than a collision."""

    timestamp: datetime
    name: str
    detail: str = Field(description="The command, the action and how it went, or the feedback")


class OtherRequest(Result):
    tester: str
    timestamp: datetime


class RequestStory(Result):
    request_id: str
    collisions: list[CollisionEvent]
    steps: list[Step]
    others: list[OtherRequest] = Field([], description="Up to 50 other requests with this id")


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    experiment: str | None = None
    kind: str | None = None
    strategy: str | None = None
    classifier: str | None = None
    tester: str | None = None  # a name or a traceId
    request: str | None = None  # a requestId, or words that the request's text has in any order
    diverged: bool | None = None
    decided: bool | None = None  # something was picked
    misrouted: bool = False  # by its request's latest feedback
    schemas: tuple[str, ...] = ()  # all of them are among the candidates
    actions: tuple[str, ...] = ()  # likewise. An action is written as `schema.action`
    pair: str | None = None  # as `groups.pair` writes it
    phrase: str | None = None
    # The events of this rate's hits. The window, pair and phrase are then those of the rate's rows.
    metric: str | None = None
    chosen: str | None = None
    first_match: str | None = None
    min_ms: float | None = None  # inclusive
    max_ms: float | None = None  # exclusive
    since: int | None = None
    until: int | None = None


def list_events(
    facts: Facts, wanted: EventFilter, cursor: str | None = None, limit: int = DEFAULT_PAGE
) -> EventPage:
    """Newest first. Events that arrive between two pages shift neither."""
    matching = matching_events(facts, wanted)
    older = pl.lit(True) if cursor is None else _after(cursor)
    order = ["time", "event_id"]
    totals, keys, newer = pl.collect_all(
        [
            matching.select(total=pl.len(), requests=pl.col("request_key").drop_nulls().n_unique()),
            matching.filter(older).select(order).top_k(limit + 1, by=order),
            matching.filter(~older).select(order).bottom_k(limit + 1, by=order),
        ]
    )
    page = keys.sort(order, descending=True).head(limit)
    # The wide columns are read only from the files that hold this page.
    within = pl.col("time").is_between(*page.select(pl.min("time"), end=pl.max("time")).row(0))
    rows = page.lazy().join(facts.collisions.filter(within), on=order, maintain_order="left")
    events = [_event(row) for row in rows.collect().iter_rows(named=True)]
    return EventPage(
        **totals.row(0, named=True),
        events=events,
        next_cursor=_cursor(page) if len(keys) > limit else None,
        previous_cursor=_cursor(newer.sort(order)) if len(newer) > limit else None,
    )


def _cursor(keys: pl.DataFrame) -> str:
    return "{}-{:016x}".format(*keys.row(-1))


def matching_events(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    if wanted.metric is None:
        own = facts.of(wanted.experiment and facts.plan.spelling(wanted.experiment))
        rows = own.between(wanted.since, wanted.until).collisions.filter(True, *_in_groups(wanted))
    else:
        rows = _events_of_hits(facts, wanted)
    rows = rows.filter(True, *_conditions(wanted))
    if wanted.misrouted:
        return rows.join(facts.colliding.filter(misrouted()), on="request_key", how="semi")
    return rows


def matching_facts(facts: Facts, wanted: EventFilter) -> Facts:
    """The events that match and their colliding requests, among all of the tester's requests."""
    broad = EventFilter(
        experiment=wanted.experiment, tester=wanted.tester, since=wanted.since, until=wanted.until
    )
    own = facts.of(wanted.experiment).between(wanted.since, wanted.until)
    if wanted.tester is not None:
        own = own.where(is_of(wanted.tester))
    if wanted == broad:
        return own
    # A request belongs to the window that it began in, though it collided in the next.
    near = around(facts, wanted.since, wanted.until)
    events = matching_events(near, replace(wanted, since=None, until=None))
    colliding = own.colliding.join(events, on=["request_key", "kind"], how="semi")
    return replace(own, collisions=matching_events(facts, wanted), colliding=colliding)


class Hits(NamedTuple):
    metric: RateMetric
    focus: Focus
    rows: pl.LazyFrame


def hits_in_window(facts: Facts, wanted: EventFilter) -> Hits:
    """Those of the rate that `wanted` names, for its experiment, pair and phrase."""
    metric = find_rate(wanted.metric or "")
    if wanted.experiment is None:
        raise BadInput(f"the metric {metric.name} needs an experiment")
    focus = focus_of(facts, wanted.experiment, wanted.kind, wanted.strategy)
    hits = rate_rows(facts, focus, metric, wanted.since, wanted.until).filter("hit")
    if wanted.pair is not None:
        hits = hits.filter(pl.col("pair").is_in(pair_keys(wanted.pair)))
    if wanted.phrase is not None:
        hits = hits.filter(pl.col("phrase").is_in(phrase_keys(wanted.phrase)))
    return Hits(metric, focus, hits)


def _events_of_hits(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    metric, focus, hits = hits_in_window(facts, wanted)
    key = "event_id" if metric.of_events else "request_key"
    events = around(facts, wanted.since, wanted.until).collisions
    at_point = pl.col("kind") == pl.lit(focus.kind, pl.String)
    return events.filter(at_point).join(hits.select(key), on=key, how="semi")


def _in_groups(wanted: EventFilter) -> Iterator[pl.Expr]:
    if wanted.pair is not None:
        yield pair().is_in(pair_keys(wanted.pair))
    if wanted.phrase is not None:
        yield phrase().is_in(phrase_keys(wanted.phrase))


def _conditions(wanted: EventFilter) -> Iterator[pl.Expr]:
    compared = (
        *((pl.col(name).eq, getattr(wanted, name)) for name in _PLAIN_FILTERS),
        *((pl.col("elapsed_ms").ge, wanted.min_ms), (pl.col("elapsed_ms").lt, wanted.max_ms)),
    )
    yield from (compare(pl.lit(value)) for compare, value in compared if value is not None)
    for pick, name in (("chosen", wanted.chosen), ("first_match", wanted.first_match)):
        if name is not None:
            schema, action = split_name(name)
            yield (pl.col(f"{pick}_schema") == schema) & (pl.col(f"{pick}_action") == action)
    if wanted.tester is not None:
        yield is_of(wanted.tester)
    if wanted.request is not None:
        yield _fits_search(wanted.request)
    if wanted.decided is not None:
        yield pl.col("chosen_schema").is_not_null() == wanted.decided
    yield from (_has_candidate(schemaName=schema) for schema in wanted.schemas)
    for schema, action in map(split_name, wanted.actions):
        yield _has_candidate(schemaName=schema, actionName=action)


def _fits_search(search: str) -> pl.Expr:
    text, plain = pl.col("request").str.to_lowercase(), search.strip().lower()
    words = (text.str.contains(word, literal=True) for word in set(plain.split()))
    is_id = pl.col("request_id").str.strip_chars().str.to_lowercase() == plain
    return is_id | pl.all_horizontal(True, *words)


def _has_candidate(**first_fields: str) -> pl.Expr:
    """Searching the candidates' JSON is far quicker than decoding it."""
    start = msgspec.json.encode(first_fields).decode().removesuffix("}")
    return pl.col("candidates").str.contains(start, literal=True)


def _after(cursor: str) -> pl.Expr:
    try:
        digits, event_id = cursor.split("-")
        last = int(digits[:15]), pl.lit(int(event_id[:16], 16), pl.UInt64)
    except ValueError:
        raise BadInput(f"cursor {cursor!r:.60} is not the nextCursor of a page") from None
    time = pl.col("time")
    return (time < last[0]) | ((time == last[0]) & (pl.col("event_id") < last[1]))


def request_story(
    facts: Facts, request_id: str, tester: str | None = None, at: int | None = None
) -> RequestStory:
    """Everything known about one request, oldest first.

    Several can have one id. Of those, or of the tester's, it is the nearest to `at`, or the latest.
    """
    own = pl.col("request_id") == request_id
    events = identify(facts.raw_events.filter(own).collect()).with_columns(**facts.testers)
    distance = (pl.col("time") - at).abs() if at is not None else -pl.col("time")
    requests = (
        events.filter(True if tester is None else is_of(tester))
        .group_by("request_key")
        .agg(pl.min("tester"), timestamp=pl.min("time"), distance=distance.min())
        .sort("distance", "tester", "request_key")
    )
    if requests.is_empty():
        whose = f" of {tester}" if tester else ""
        raise NotFound(f"no event{whose} has the requestId {request_id!r}")
    own &= pl.col("request_key") == requests["request_key"][0]
    collisions = facts.collisions.filter(own).sort("time", "event_id").collect()
    steps = merge_activity(events.filter(own)).sort("time", "name", descending=[False, True])
    others = requests.slice(1, DEFAULT_PAGE).select("tester", "timestamp").iter_rows()
    return RequestStory(
        request_id=request_id,
        collisions=[_event(row) for row in collisions.iter_rows(named=True)],
        steps=[_step(row) for row in steps.iter_rows(named=True)],
        others=[OtherRequest(tester=name, timestamp=to_datetime(time)) for name, time in others],
    )


def is_of(tester: str) -> pl.Expr:
    return pl.any_horizontal(pl.col("tester", "trace_id") == tester)


def _step(row: dict[str, Any]) -> Step:
    parts = (
        *(row["command"], row["argument"], row["action"]),
        row["chosen_schema"] and full_name(row["chosen_schema"], row["chosen_action"]),
        {True: "succeeded", False: "failed"}.get(row["success"]),
        *(row["rating"], row["category"]),
    )
    detail = " ".join(filter(None, parts))
    return Step(timestamp=to_datetime(row["time"]), name=row["name"], detail=detail)


def _event(row: dict[str, Any]) -> CollisionEvent:
    def pick(prefix: str) -> Action | None:
        schema, action = row[f"{prefix}_schema"], row[f"{prefix}_action"]
        return None if schema is None else Action(schema_name=schema, action_name=action)

    return CollisionEvent.model_validate(
        row
        | {
            "id": f"{row['event_id']:016x}",
            "timestamp": to_datetime(row["time"]),
            "candidates": row["candidates"] and msgspec.json.decode(row["candidates"]),
            "chosen": pick("chosen"),
            "first_match_candidate": pick("first_match"),
        }
    )
