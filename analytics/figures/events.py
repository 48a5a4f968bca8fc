"""Collision events and other routes, one by one."""

from datetime import datetime
from typing import Any

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures.filters import EventFilter, matching_events
from formats.errors import BadInput
from formats.result import Result
from formats.routing import split_name
from formats.times import to_datetime

DEFAULT_PAGE, LARGEST_PAGE = 50, 1000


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
    kind: str | None = Field(description="Null where a request passed every point unnoticed")
    strategy: str | None
    collided: bool
    classifier: str | None
    session_id: str | None
    request_id: str | None
    request: str | None
    candidates: list[Candidate] | None = Field(description="Null where no copy has them")
    chosen: Action | None
    first_match_candidate: Action | None
    diverged: bool | None
    elapsed_ms: float | None
    cost_usd: float | None
    tokens: float | None
    note: str | None
    failed: bool | None = Field(description="Of its request. Null where the end is not known")
    rating: str | None


class EventPage(Result):
    total: int = Field(description="Events that match, on all pages")
    requests: int = Field(description="The requests that they are of")
    events: list[CollisionEvent]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page")
    previous_cursor: str | None = Field(
        None,
        description="Likewise for the page before. Null where that is the first, which needs none",
    )


def list_events(
    facts: Facts, wanted: EventFilter, cursor: str | None = None, limit: int = DEFAULT_PAGE
) -> EventPage:
    """Newest first. Events that arrive between two pages shift neither."""
    matching = matching_events(facts, wanted)
    older = pl.lit(True) if cursor is None else _after(cursor)
    has_request = pl.col("request_id").is_not_null()
    order = ["time", "id"]
    totals, keys, newer = pl.collect_all(
        [
            matching.select(
                total=pl.len(), requests=pl.col("request_key").filter(has_request).n_unique()
            ),
            matching.filter(older).select(order).top_k(limit + 1, by=order),
            matching.filter(~older).select(order).bottom_k(limit + 1, by=order),
        ]
    )
    page = keys.sort(order, descending=True).head(limit)
    # The wide columns are read only from the files that hold this page.
    within = pl.col("time").is_between(*page.select(pl.min("time"), end=pl.max("time")).row(0))
    rows = page.lazy().join(matching.filter(within), on=order, maintain_order="left")
    events = [event_of(row) for row in rows.collect().iter_rows(named=True)]
    return EventPage(
        **totals.row(0, named=True),
        events=events,
        next_cursor=_cursor(page) if len(keys) > limit else None,
        previous_cursor=_cursor(newer.sort(order)) if len(newer) > limit else None,
    )


def _cursor(keys: pl.DataFrame) -> str:
    return "{}-{:016x}".format(*keys.row(-1))


def _after(cursor: str) -> pl.Expr:
    try:
        digits, event_id = cursor.split("-")
        last = int(digits[:15]), pl.lit(int(event_id[:16], 16), pl.UInt64)
    except ValueError:
        raise BadInput(f"cursor {cursor!r:.60} is not the nextCursor of a page") from None
    time = pl.col("time")
    return (time < last[0]) | ((time == last[0]) & (pl.col("id") < last[1]))


def as_action(name: str | None) -> Action | None:
    if not name:
        return None
    schema, action = split_name(name)
    return Action(schema_name=schema, action_name=action)


def event_of(row: dict[str, Any]) -> CollisionEvent:
    return CollisionEvent.model_validate(
        row
        | {
            "id": f"{row['id']:016x}",
            "timestamp": to_datetime(row["time"]),
            "kind": row["point"],
            "session_id": row["session"],
            "request": row["text"],
            "candidates": _candidates(row),
            "chosen": as_action(row["chosen"]),
            "first_match_candidate": as_action(row["first_match"]),
        }
    )


def _candidates(row: dict[str, Any]) -> Any:
    if row["candidate_details"] or row["candidates"] is None:
        return row["candidate_details"] and msgspec.json.decode(row["candidate_details"])
    scores = row["scores"] or [None] * len(row["candidates"])
    return [
        Candidate(schema_name=schema, action_name=action, score=score)
        for (schema, action), score in zip(map(split_name, row["candidates"]), scores, strict=True)
    ]
