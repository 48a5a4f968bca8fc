"""Narrowing an analysis to one collision point."""

from difflib import get_close_matches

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
        nearest = get_close_matches(kind[:100], [*seen.head(1000), *KNOWN_POINTS], 1, 0.8)
        hint = f". Did you mean {nearest[0]}?" if nearest else ""
        raise NotFound(f"no event has the point {kind!r}; there are {there_are}{hint}")
    return wanted
