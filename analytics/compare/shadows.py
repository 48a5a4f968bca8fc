"""A shadow's pick was only logged. Its old side is the route that served the same request."""

from collections.abc import Mapping

import polars as pl

from analytics.facts.tables import Facts
from formats.times import DAY_MS

_REQUEST = ("request_id", "point")
_MUST_AGREE = ("user", "session", "phrase")  # where both routes have them


def with_served(facts: Facts, routes: pl.DataFrame, measured: Mapping[str, str]) -> pl.DataFrame:
    """Adds each shadow's `served` pick, with its `served_in`, `served_at` and `old_` measures.

    A route that served beside a shadow of its own experiment is left out.
    """
    shadows = routes.filter("shadow")
    first, last = shadows.select(first=pl.min("time"), last=pl.max("time")).row(0)
    window = (first - DAY_MS, last + DAY_MS) if len(shadows) else (0, 0)
    served = (
        Facts(facts.source)
        .between(*window)
        .between(None, facts.as_of)
        .routes.filter(
            ~pl.col("shadow"), pl.col("request_id").is_in(shadows["request_id"].implode())
        )
        .select(
            *_REQUEST,
            *_MUST_AGREE,
            served_id="id",
            served="chosen",
            served_in="experiment",
            served_at="time",
            **{f"old_{name}": column for name, column in measured.items()},
        )
        .collect()
    )
    twins = _twins(shadows, served)
    rows = routes.join(twins, on="id", how="left")
    is_old_side = rows.filter(pl.col("served_in") == pl.col("experiment"))["served_id"]
    return rows.filter(~pl.col("id").is_in(is_old_side.implode())).drop("served_id")


def _twins(shadows: pl.DataFrame, served: pl.DataFrame) -> pl.DataFrame:
    """The nearest in time, since ids may be counters that start again."""
    own = [name for name in served.columns if name not in (*_REQUEST, *_MUST_AGREE)]
    waiting = shadows.select("id", "time", *_REQUEST, *_MUST_AGREE).sort("time", "id")
    served = served.rename({name: f"their_{name}" for name in _MUST_AGREE})
    agree = [(pl.col(name) == pl.col(f"their_{name}")).fill_null(True) for name in _MUST_AGREE]
    found = []
    for alike in (_MUST_AGREE, ("user",), ()):
        key = pl.struct(*_REQUEST, *alike).hash()
        their_key = pl.struct(
            *_REQUEST, *(pl.col(f"their_{name}").alias(name) for name in alike)
        ).hash()
        nearest = waiting.with_columns(key=key).join_asof(
            served.with_columns(key=their_key).drop(_REQUEST).sort("served_at", "served_id"),
            left_on="time",
            right_on="served_at",
            by="key",
            strategy="nearest",
            tolerance=DAY_MS,
            check_sortedness=False,
        )
        found.append(nearest.drop_nulls("served_id").filter(agree).select("id", *own))
        waiting = waiting.join(found[-1], on="id", how="anti", maintain_order="left")
    return pl.concat(found)


def unshadowed(facts: Facts, twins: pl.DataFrame) -> int:
    """How many requests were served without a shadow, where and since these shadows ran."""
    since = twins.select(pl.min("first_served")).item()
    served = Facts(facts.source).between(since, facts.until).daily(_tally_served)
    where = twins.select("point", experiment="served_in").unique()
    routes = served.join(where, on=where.columns)["routes"]
    return max(int(routes.sum()) - int(twins["routes"].sum()), 0)


def _tally_served(facts: Facts) -> pl.DataFrame:
    served = facts.routes.filter(~pl.col("shadow"))
    return served.group_by("day", "experiment", "point").agg(routes=pl.len()).collect()
