"""The story of one request."""

from dataclasses import replace
from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.producer import STEPS
from analytics.facts.refresh import rows_at_home
from analytics.facts.tables import Facts
from analytics.figures.events import DEFAULT_PAGE, CollisionEvent, event_of
from analytics.figures.filters import is_of
from analytics.routes import WRONG_ACTION
from formats.errors import NotFound
from formats.result import Result
from formats.times import DAY_MS, to_datetime

_ORDER = ("time", "id")
_RATINGS = {"up": "rated good", "down": "rated bad", WRONG_ACTION: "rated as the wrong action"}


class Step(Result):
    """Something that happened to a request, other than its routing."""

    timestamp: datetime
    name: str
    detail: str = Field(description="The command, the action and how it went, or the rating")


class OtherRequest(Result):
    tester: str
    timestamp: datetime


class RequestStory(Result):
    request_id: str
    collisions: list[CollisionEvent] = Field(description="Or its route, where none collided")
    steps: list[Step]
    others: list[OtherRequest] = Field([], description="Up to 50 other requests with this id")


def request_story(
    facts: Facts, request_id: str, tester: str | None = None, at: int | None = None
) -> RequestStory:
    """Everything known about one request, oldest first.

    Several can have one id. Of those, or of the tester's, it is the nearest to `at`, or the latest.
    """
    own = facts.where(pl.col("request_id") == request_id, *([is_of(tester)] if tester else []))
    distance = (pl.col("time") - at).abs() if at is not None else -pl.col("time")
    requests = (
        pl.concat([own.routes, own.collisions])
        .group_by("request_key")
        .agg(pl.min("tester", "time", "producer", "home"), distance=distance.min())
        .sort("distance", "tester", "request_key")
        .collect()
    )
    if requests.is_empty():
        whose = f" of {tester}" if tester else ""
        raise NotFound(f"no request{whose} has the requestId {request_id!r}")
    key, _, began, producer, home, _ = requests.row(0)
    its = pl.col("request_key") == pl.lit(key, pl.UInt64)
    own = replace(facts.between(home * DAY_MS, None), conditions=(its,))
    routed = own.routes.filter(~pl.col("collided"), pl.col("point").is_not_null())
    events = pl.concat([own.collisions, routed]).sort(_ORDER).collect()
    steps = steps_of(facts, producer, home, began, pl.col("request_id") == request_id).filter(its)
    others = requests.slice(1, DEFAULT_PAGE).select("tester", "time").iter_rows()
    return RequestStory(
        request_id=request_id,
        collisions=[event_of(row) for row in events.iter_rows(named=True)],
        steps=[
            Step(timestamp=to_datetime(time), name=name, detail=detail)
            for time, name, detail in steps.select("time", "name", "detail").iter_rows()
        ],
        others=[OtherRequest(tester=name, timestamp=to_datetime(time)) for name, time in others],
    )


def steps_of(facts: Facts, name: str, home: int, began: int, with_its_id: pl.Expr) -> pl.DataFrame:
    """The producer's own account of the day's requests, and the outcomes that it leaves out."""
    producer = facts.producer(name)
    own, outcomes = (
        STEPS.to_frame(),
        facts.between(began - DAY_MS, None).outcomes.filter(with_its_id),
    )
    if producer.works_in_steps:
        own = producer.steps(
            rows_at_home(producer, facts.source.tables, {home}).filter(with_its_id)
        )
        outcomes = outcomes.filter(pl.col("home") != home)
    said = pl.concat_str(
        pl.col("success").replace_strict({True: "succeeded", False: "failed"}, default=None),
        pl.col("rating").replace_strict(_RATINGS, default=None),
        separator=", ",
        ignore_nulls=True,
    )
    told = outcomes.select("request_key", "time", name=pl.lit("outcome"), detail=said).collect()
    steps = pl.concat([own, told], how="diagonal")
    return steps.sort("time", "name", descending=[False, True])
