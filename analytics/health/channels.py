"""Channels that used to bring a tester's events, and no longer do."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from analytics.facts.merging import is_collision
from analytics.facts.tables import Facts
from analytics.health.testers import SILENT_MS
from formats.times import DAY_MS

BEHIND_MS = DAY_MS  # longer than a shipper or a pull lags, even over a night


class LastEvent(NamedTuple):
    channel: str
    tester: str
    time: int
    missed_until: int  # the tester's latest event, by any channel, of a kind that this one carries


def last_events(facts: Facts) -> list[LastEvent]:
    # A clock that runs ahead must not make the other channels look stopped.
    time, collision = pl.min_horizontal("time", "received_at"), is_collision()
    latest = (
        facts.raw_events.filter(~pl.col("anonymous"))
        .group_by("channel", "tester")
        .agg(last=time.max(), last_collision=time.filter(collision).max(), only=collision.all())
    )
    # TypeAgent's file has only collisions, so a day of requests that never collide is no sign.
    elsewhere = pl.when("only").then(pl.max("last_collision").over("tester"))
    rows = latest.select(
        "channel", "tester", "last", elsewhere.otherwise(pl.max("last").over("tester"))
    )
    return list(map(LastEvent._make, rows.sort("channel", "tester").collect().iter_rows()))


def stopped_channels(
    events: Sequence[LastEvent], silent_testers: Collection[str], now: int
) -> dict[str, list[LastEvent]]:
    """By channel, those whose events went on without it, or who all fell silent with it."""
    by_channel: defaultdict[str, list[LastEvent]] = defaultdict(list)
    for each in events:
        by_channel[each.channel].append(each)
    anything_recent = any(now - each.time <= SILENT_MS for each in events)
    stopped = {}
    for channel, own in by_channel.items():
        # A lone tester's silence, with nothing to compare it to, says nothing of the channel.
        dead = all(now - each.time > SILENT_MS for each in own) and (
            anything_recent or len(own) > 1
        )
        stopped[channel] = [
            each
            for each in own
            if each.missed_until - each.time > BEHIND_MS or (dead and each.tester in silent_testers)
        ]
    return {channel: own for channel, own in stopped.items() if own}
