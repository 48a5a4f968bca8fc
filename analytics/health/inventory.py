"""What the store holds: events by name and channel, testers, and the quarantine."""

from datetime import datetime
from itertools import islice
from typing import NamedTuple

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.figures import tallies
from formats.quarantine import parse_bad_line
from formats.records import Collection
from formats.result import Result
from formats.times import to_datetime
from store.protocol import Store

TESTERS_LISTED = 200


class StoredEvents(Result):
    name: str
    channel: str
    records: int
    last_event: datetime
    last_received: datetime


class Inventory(Result):
    events: list[StoredEvents]


class Tester(Result):
    tester: str
    trace_ids: list[str]
    channels: list[str]
    first_seen: datetime
    last_seen: datetime


class Testers(Result):
    testers: list[Tester] = Field(description="By name")
    total: int = Field(description="On all pages")


class SoFar(NamedTuple):
    testers: int
    last_seen: datetime


class QuarantinedLine(Result):
    source: str
    line: int
    reason: str
    text: str = Field(description="Masked, and cut off at 128 KiB")
    size: int = Field(description="Of the whole line, in bytes")
    uploader: str | None
    received_at: datetime


class Quarantine(Result):
    total: int
    lines: list[QuarantinedLine]


def _moment(ms: pl.Expr) -> pl.Expr:
    return ms.cast(pl.Datetime("ms", "UTC"))


def take_inventory(facts: Facts) -> Inventory:
    """Includes the events that no analysis reads."""
    # A record can be read twice, but then into the same day.
    counts = facts.records.group_by("name", "channel", "home").agg(
        pl.max("time", "received_at"), records=pl.n_unique("record_id")
    )
    totals = counts.group_by("name", "channel").agg(
        pl.sum("records"),
        last_event=_moment(pl.max("time")),
        last_received=_moment(pl.max("received_at")),
    )
    return Inventory(events=totals.sort("name", "channel").collect().to_dicts())


def list_testers(
    facts: Facts, limit: int = TESTERS_LISTED, offset: int = 0, named: tuple[str, ...] | None = None
) -> Testers:
    """`named` narrows it to those with one of these names or ids."""
    # A copy from nobody known may have merged with one that names its user, so ask the routes.
    unknown = facts.routes.filter("anonymous").select("tester").unique()
    records = facts.records
    seen = pl.concat(
        [records.filter(~pl.col("anonymous")), records.join(unknown, "tester", "semi")]
    )
    if named is not None:
        seen = seen.filter(pl.any_horizontal(pl.col("tester", "user").is_in(named)))
    spans = (
        seen.group_by("tester", "user", "channel")
        .agg(first=pl.min("time"), last=pl.max("time"))
        .collect()
    )
    names = spans["tester"].unique().sort()
    testers = (
        spans.filter(pl.col("tester").is_in(names.slice(offset, limit).implode()))
        .group_by("tester")
        .agg(
            trace_ids=pl.col("user").drop_nulls().unique().sort(),
            channels=pl.col("channel").unique().sort(),
            first_seen=_moment(pl.min("first")),
            last_seen=_moment(pl.max("last")),
        )
    )
    return Testers(testers=testers.sort("tester").to_dicts(), total=len(names))


def arrivals_so_far(facts: Facts) -> SoFar | None:
    activity = facts.daily(tallies.activity)
    testers, last = activity.select(pl.n_unique("tester"), _moment(pl.max("last"))).row(0)
    return SoFar(testers, last) if testers else None


def list_quarantine(store: Store, offset: int = 0, limit: int = 50) -> Quarantine:
    """The last received first."""
    lines = [
        QuarantinedLine(
            **msgspec.structs.asdict(parse_bad_line(record.body)),
            uploader=record.uploader,
            received_at=to_datetime(record.received_at),
        )
        for record in islice(store.scan(Collection.QUARANTINE), offset, offset + limit)
    ]
    return Quarantine(total=store.count(Collection.QUARANTINE), lines=lines)
