"""The rows that a metric reads: each experiment's own, at its own point."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from analytics.metrics.expressions import counts_at, local_day
from analytics.metrics.loops import with_retry_loops


class Tables(Protocol):
    """What the facts offer."""

    @property
    def collisions(self) -> pl.LazyFrame: ...
    @property
    def requests(self) -> pl.LazyFrame: ...
    @property
    def colliding(self) -> pl.LazyFrame: ...


@dataclass(frozen=True, eq=False)
class Scope:
    """Each table also has a `day`."""

    collisions: pl.LazyFrame  # with the experiment's `own_strategy`
    requests: pl.LazyFrame  # those in which a collision would have been seen
    colliding: pl.LazyFrame
    every_request: pl.LazyFrame

    def with_loops(self) -> pl.LazyFrame:
        """`colliding`, where `loops` has those across requests too."""
        return with_retry_loops(self.colliding, self.every_request)


def scope_of(
    tables: Tables, points: Mapping[str, str], strategies: Mapping[str, str], time_zone: str
) -> Scope:
    """Of the experiments that `points` names."""
    point, day = by_experiment(points, pl.String), local_day(time_zone)
    at_point = pl.col("kind") == point
    return Scope(
        collisions=tables.collisions.filter(at_point).with_columns(
            day=day, own_strategy=by_experiment(strategies, pl.String)
        ),
        requests=tables.requests.filter(point.is_not_null(), counts_at(point)).with_columns(
            day=day
        ),
        colliding=tables.colliding.filter(at_point).with_columns(day=day),
        every_request=tables.requests,
    )


def by_experiment(values: Mapping[str, object], dtype: type[pl.DataType]) -> pl.Expr:
    """Each row's experiment's value, or null."""
    if not values:
        return pl.lit(None, dtype)
    return pl.col("experiment").replace_strict(values, default=None, return_dtype=dtype)
