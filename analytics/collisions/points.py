"""Narrowing an analysis to one collision point."""

import polars as pl

from analytics.facts.tables import Facts
from formats.errors import NotFound
from formats.typeagent.events import KINDS


def at_point(facts: Facts, kind: str | None) -> pl.Expr:
    """Raises `NotFound` for a mistyped point, which would else read as "nothing collides"."""
    if kind is None:
        return pl.lit(True)
    wanted = pl.col("kind") == kind
    known = kind in KINDS or any(each.point == kind for each in facts.plan.experiments)
    if not known and facts.collisions.filter(wanted).select("kind").head(1).collect().is_empty():
        raise NotFound(f"no event has the point {kind!r}; TypeAgent's are {', '.join(KINDS)}")
    return wanted
