"""Narrowing an analysis to one collision point."""

import polars as pl

from analytics.facts.tables import Facts
from formats.errors import NotFound
from formats.producers import KNOWN_POINTS


def at_point(facts: Facts, kind: str | None) -> pl.Expr:
    """Raises `NotFound` for a mistyped point, which would else read as "nothing collides"."""
    if kind is None:
        return pl.lit(True)
    wanted = pl.col("kind") == kind
    if kind in KNOWN_POINTS or any(each.point == kind for each in facts.plan.experiments):
        return wanted
    points = pl.concat([facts.collisions.select("kind"), facts.requests.select(kind="point")])
    seen = points.drop_nulls().unique().sort("kind").collect()["kind"]
    if kind not in seen:
        there_are = ", ".join(seen.head(20).to_list() or KNOWN_POINTS)
        raise NotFound(f"no event has the point {kind!r}; there are {there_are}")
    return wanted
