"""Channels that used to bring a tester's events, and no longer do."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.testers import SILENT_MS
from formats.times import DAY_MS

BEHIND_MS = DAY_MS  # longer than a shipper or a pull lags, even over a night


class LastEvent(NamedTuple):
    channel: str
    tester: str
    time: int
    missed_until: int  # the tester's latest event, by any channel, of a kind that this one carries


def tally_channels(facts: Facts) -> pl.DataFrame:
    # A router's users come and go, so it is their uploader that is expected to go on.
    personal = [producer.name for producer in facts.source.producers if producer.uploader_is_user]
    sender = pl.when(pl.col("producer").is_in(personal)).then("tester")
    # A clock that runs ahead must not make the other channels look stopped.
    records = facts.records.filter(~pl.col("anonymous")).select(
        "day",
        "channel",
        "name",
        tester=pl.coalesce(sender, "uploader", pl.format("the {}", "producer")),
        time=pl.min_horizontal("time", "received_at"),
    )
    return records.group_by("day", "channel", "tester", "name").agg(pl.max("time")).collect()


def last_events(facts: Facts) -> list[LastEvent]:
    names = facts.daily(tally_channels).group_by("channel", "tester", "name").agg(pl.max("time"))
    # A channel that has only one kind of event misses only those.
    of_that_kind, of_any = (pl.max("time").over("tester", *more) for more in (["name"], []))
    is_narrow = pl.len().over("channel", "tester") == 1
    rows = (
        names.with_columns(elsewhere=pl.when(is_narrow).then(of_that_kind).otherwise(of_any))
        .group_by("channel", "tester")
        .agg(pl.max("time", "elsewhere"))
    )
    return list(map(LastEvent._make, rows.sort("channel", "tester").iter_rows()))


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
