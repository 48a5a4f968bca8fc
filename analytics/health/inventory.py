"""What the store holds: events by name and channel, testers, and the quarantine."""

from datetime import datetime
from itertools import islice

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from formats.quarantine import parse_bad_line
from formats.records import Collection
from formats.result import Result
from formats.times import to_datetime
from store.protocol import Store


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
    testers: list[Tester]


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
    # A record can be read twice, but then into the same partition.
    counts = facts.raw_events.group_by("name", "channel", "partition").agg(
        pl.max("time", "received_at"), records=pl.n_unique("record_id")
    )
    totals = counts.group_by("name", "channel").agg(
        pl.sum("records"),
        last_event=_moment(pl.max("time")),
        last_received=_moment(pl.max("received_at")),
    )
    return Inventory(events=totals.sort("name", "channel").collect().to_dicts())


def list_testers(facts: Facts) -> Testers:
    columns = ("tester", "trace_id", "time")
    # A copy from nobody known may have merged with one that has a traceId, so ask the events.
    seen = pl.concat(
        [
            facts.raw_events.filter(~pl.col("anonymous")).select(*columns, "channel"),
            facts.collisions.filter("anonymous").select(*columns, "channel"),
        ]
    )
    spans = seen.group_by("tester", "trace_id", "channel").agg(
        first=pl.min("time"), last=pl.max("time")
    )
    testers = spans.group_by("tester").agg(
        trace_ids=pl.col("trace_id").drop_nulls().unique().sort(),
        channels=pl.col("channel").unique().sort(),
        first_seen=_moment(pl.min("first")),
        last_seen=_moment(pl.max("last")),
    )
    return Testers(testers=testers.sort("tester").collect().to_dicts())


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
