"""Whether one uploader's events, requests and ratings are arriving."""

from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.channels import BEHIND_MS
from analytics.health.testers import SILENT_MS
from formats.arrivals import Arrivals, Flow
from formats.times import HOUR_MS, to_datetime


class Tally(NamedTuple):
    total: int = 0
    last: int | None = None


class OwnRecords(NamedTuple):
    tester: str
    shared: bool
    router: bool
    experiment: str | None
    events: Tally
    in_requests: Tally  # events that a request must have come with
    requests: Tally
    ratings: Tally
    rateable: Tally  # records from a channel that brings ratings


def own_records(facts: Facts, uploader: str) -> OwnRecords:
    """What came under this name, and through other channels from the person whom it names."""
    ids = {"uploader": uploader, "user": None, "session": None}
    who = pl.DataFrame([ids], dict.fromkeys(ids, pl.String)).select(**facts.source.people.columns())
    tester, shared = who["tester"].item(), who["anonymous"].item()
    # A shared name is still one person's where an admin gave it to their ids.
    own = pl.col("tester") == (uploader if shared else tester)
    own = own if shared else own | (pl.col("uploader") == uploader)
    events, requests = facts.collisions.filter(own), facts.requests.filter(own)
    rateable = facts.records.filter(own, "sees_ratings")
    ratings = rateable.drop_nulls("rating").group_by("user", "request_id").agg(pl.max("time"))
    at_startup = [point for producer in facts.source.producers for point in producer.startup_points]
    tables = (
        events,
        events.filter(~pl.col("point").is_in(at_startup)),
        requests,
        ratings,
        rateable,
    )
    both = pl.concat(each.select("time", "experiment", "producer") for each in (events, requests))
    latest, *tallies = pl.collect_all(
        [both.top_k(1, by="time"), *(each.select(pl.len(), pl.max("time")) for each in tables)]
    )
    _, experiment, producer = latest.row(0) if len(latest) else (None, None, None)
    return OwnRecords(
        uploader,
        shared and latest.is_empty(),
        producer is not None and not facts.producer(producer).uploader_is_user,
        experiment,
        *(Tally(*each.row(0)) for each in tallies),
    )


def arrivals(own: OwnRecords, as_of: int, now: int) -> Arrivals:
    """A flow has stopped after days of silence, or sooner where another went on without it."""
    recent = now - SILENT_MS
    active = max(own.events.last or 0, own.requests.last or 0)
    ratings = _flow(own.ratings, recent)
    if (own.rateable.last or 0) < max(recent, active - BEHIND_MS):
        ratings.state = "stopped" if own.rateable.total else "none"
    elif not ratings.works:
        ratings.state = "ready"
    return Arrivals(
        tester=own.tester,
        now=to_datetime(now),
        as_of=to_datetime(as_of),
        shared=own.shared,
        router=own.router,
        experiment=own.experiment,
        events=_flow(own.events, recent),
        requests=_flow(own.requests, max(recent, (own.in_requests.last or 0) - HOUR_MS)),
        ratings=ratings,
    )


def _flow(tally: Tally, expected_since: int) -> Flow:
    if tally.last is None:
        return Flow(state="none")
    return Flow(
        state="arriving" if tally.last >= expected_since else "stopped",
        count=tally.total,
        last=to_datetime(tally.last),
    )
