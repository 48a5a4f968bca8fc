"""Which days the facts hold, and what each one's tables come from."""

from typing import NamedTuple

import msgspec
import polars as pl
from xxhash import xxh3_64_hexdigest

from analytics.facts.tables import Facts
from analytics.figures.rows import planned_focuses
from analytics.public.columns import list_tables


class Day(NamedTuple):
    since: int
    until: int
    inputs: str  # a digest of all that its tables come from


def checksum(rows: pl.Expr) -> pl.Expr:
    """The same in any order, and the sum of those of any parts."""
    return pl.struct(rows).hash().cast(pl.Int128).sum().cast(pl.String).alias("checksum")


def digest(*values: object) -> str:
    return xxh3_64_hexdigest(msgspec.msgpack.encode(values, order="deterministic"))


def days_of(facts: Facts) -> dict[str, Day]:
    """By date in the plan's time zone, the newest first."""
    source, plan = facts.source, facts.plan
    # The plan and the names are applied on reading, so they change rows without changing a file.
    rules = digest(
        planned_focuses(plan), plan.time_zone, source.people, list_tables().model_dump_json()
    )
    return {
        str(date): Day(day.since, day.until, digest(rules, day.files))
        for date, day in reversed(source.days.items())
    }
