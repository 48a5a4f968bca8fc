"""Collision events one by one, and the story of a single request."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.merging import identify, merge_activity
from analytics.facts.tables import Facts
from analytics.metrics.expressions import misrouted
from formats.errors import BadInput, NotFound
from formats.result import Result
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
    events: list[CollisionEvent]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page")


class Step(Result):
    """An event of a request, other than a collision."""

    timestamp: datetime
    name: str
    detail: str = Field(description="The command, the action and how it went, or the feedback")


class RequestStory(Result):
    request_id: str
    collisions: list[CollisionEvent]
    steps: list[Step]


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    experiment: str | None = None
    kind: str | None = None
    strategy: str | None = None
    classifier: str | None = None
    tester: str | None = None  # a name or a traceId
    request: str | None = None  # a requestId, or words from the request's text
    diverged: bool | None = None
    misrouted: bool = False  # by its request's latest feedback
    schemas: tuple[str, ...] = ()  # all of them are among the candidates
    actions: tuple[str, ...] = ()  # likewise. An action is written as `schema.action`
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
    remaining = matching if cursor is None else matching.filter(_after(cursor))
    order = ["time", "event_id"]
    total, keys = pl.collect_all(
        [matching.select(pl.len()), remaining.select(order).top_k(limit + 1, by=order)]
    )
    page = keys.sort(order, descending=True).head(limit)
    # The wide columns are read only from the files that hold this page.
    within = pl.col("time").is_between(*page.select(pl.min("time"), end=pl.max("time")).row(0))
    rows = page.lazy().join(facts.collisions.filter(within), on=order, maintain_order="left")
    events = [_event(row) for row in rows.collect().iter_rows(named=True)]
    next_cursor = "{}-{:016x}".format(*page.row(-1)) if len(keys) > limit else None
    return EventPage(total=total.item(), events=events, next_cursor=next_cursor)


def matching_events(facts: Facts, wanted: EventFilter) -> pl.LazyFrame:
    own = facts.of(wanted.experiment and facts.plan.spelling(wanted.experiment))
    rows = own.between(wanted.since, wanted.until).collisions.filter(True, *_conditions(wanted))
    if wanted.misrouted:
        return rows.join(facts.colliding.filter(misrouted()), on="request_id", how="semi")
    return rows


def _conditions(wanted: EventFilter) -> Iterator[pl.Expr]:
    def pick(which: str) -> pl.Expr:
        return pl.format("{}.{}", f"{which}_schema", f"{which}_action")

    compared = (
        *((pl.col(name).eq, getattr(wanted, name)) for name in _PLAIN_FILTERS),
        *((pick("chosen").eq, wanted.chosen), (pick("first_match").eq, wanted.first_match)),
        *((pl.col("elapsed_ms").ge, wanted.min_ms), (pl.col("elapsed_ms").lt, wanted.max_ms)),
    )
    yield from (compare(pl.lit(value)) for compare, value in compared if value is not None)
    if wanted.tester is not None:
        yield pl.any_horizontal(pl.col("tester", "trace_id") == wanted.tester)
    if wanted.request is not None:
        said = (
            pl.col("request").str.to_lowercase().str.contains(wanted.request.lower(), literal=True)
        )
        yield (pl.col("request_id") == wanted.request) | said
    yield from (_has_candidate(schemaName=schema) for schema in wanted.schemas)
    for schema, _, action in (each.rpartition(".") for each in wanted.actions):
        yield _has_candidate(schemaName=schema, actionName=action)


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


def request_story(facts: Facts, request_id: str) -> RequestStory:
    """Everything known about one request, oldest first."""
    own = pl.col("request_id") == request_id
    copies, collisions = pl.collect_all(
        [facts.raw_events.filter(own), facts.collisions.filter(own).sort("time", "event_id")]
    )
    if copies.is_empty():
        raise NotFound(f"no event has the requestId {request_id!r}")
    steps = merge_activity(identify(copies)).sort("time", "name", descending=[False, True])
    return RequestStory(
        request_id=request_id,
        collisions=[_event(row) for row in collisions.iter_rows(named=True)],
        steps=[_step(row) for row in steps.iter_rows(named=True)],
    )


def _step(row: dict[str, Any]) -> Step:
    parts = (
        *(row["command"], row["suffix"]),
        row["schema_name"] and f"{row['schema_name']}.{row['action_name']}",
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
