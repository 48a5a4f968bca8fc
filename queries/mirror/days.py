"""Which days the facts hold, and which of them have changed. Only changed partitions are read."""

from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

import msgspec
import polars as pl
from xxhash import xxh3_64_hexdigest

from analytics.facts.catalog import Partition
from analytics.facts.tables import Facts, FactsOnDisk
from analytics.metrics.expressions import local_day
from analytics.public.actions import actions_in
from analytics.public.columns import list_tables
from formats.times import parse_bound

# For a partition's files, the checksum of each day's rows in them.
Checksums = dict[str, dict[str, int]]


class Day(NamedTuple):
    since: int
    until: int
    partitions: list[Partition]
    inputs: str  # a digest of all that its tables come from


def checksum(rows: pl.Expr) -> pl.Expr:
    """The same in any order, and the sum of those of any parts."""
    return pl.struct(rows).hash().cast(pl.Int128).sum().cast(pl.String).alias("checksum")


def digest(*values: object) -> str:
    return xxh3_64_hexdigest(msgspec.msgpack.encode(values, order="deterministic"))


def days_of(facts: Facts, known: Checksums) -> tuple[dict[str, Day], Checksums]:
    """By date in the plan's time zone, the newest first. Also what will be `known` next time."""
    assert facts.source is not None
    zone = facts.plan.time_zone
    plan = [(each.id, each.point, each.strategy) for each in facts.plan.experiments]
    rules = digest(plan, zone, list_tables().model_dump_json())
    # Names are applied on reading, so they change rows without changing a file.
    names = digest(facts.testers["tester"].meta.serialize())
    checksums: Checksums = {}
    parts: defaultdict[str, list[tuple[Partition, int]]] = defaultdict(list)
    for partition in facts.source.partitions:
        key = digest(rules, names, partition.files)
        checksums[key] = known[key] if key in known else _read(facts.source, partition, zone)
        for day, value in checksums[key].items():
            parts[day].append((partition, value))
    days = {
        day: Day(
            since=parse_bound(day, "day", zone),
            until=parse_bound(str(date.fromisoformat(day) + timedelta(1)), "day", zone),
            partitions=[partition for partition, _ in own],
            inputs=digest(rules, str(sum(value for _, value in own))),
        )
        for day, own in sorted(parts.items(), reverse=True)
    }
    return days, checksums


def _read(source: FactsOnDisk, partition: Partition, zone: str) -> dict[str, int]:
    own = source.open([partition])
    tables = (own.collisions, own.requests, own.colliding, actions_in(source, partition).lazy())
    content = checksum(pl.exclude("partition", "classifiers"))
    days: defaultdict[str, int] = defaultdict(int)
    for sums in pl.collect_all(each.group_by(day=local_day(zone)).agg(content) for each in tables):
        for day, value in sums.iter_rows():
            days[str(day)] += int(value)
    return days
