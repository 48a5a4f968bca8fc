"""The names that events carry, to suggest them and to recognize them as people type them."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.routes import schema_of
from formats.errors import NotFound
from formats.spelling import did_you_mean

Field = Literal["experiment", "kind", "strategy", "tester", "schema", "producer"]


def names_seen(facts: Facts, field: Field) -> tuple[str, ...]:
    """The commonest first, after the plan's experiments."""
    if field == "schema":
        names = facts.collisions.select(pl.col("candidates").explode()).group_by("candidates").len()
        seen = names.select(name=schema_of(pl.col("candidates")), uses="len").collect()
    else:
        rows = facts.daily(tallies.activity if field == "tester" else tallies.counts)
        uses = pl.sum_horizontal("requests", "events")
        seen = rows.select(name="point" if field == "kind" else field, uses=uses)
    counts = seen.drop_nulls("name").group_by("name").sum().cast({"name": pl.String})
    commonest = counts.sort("uses", "name", descending=[True, False])["name"].to_list()
    planned = [one.id for one in facts.plan.experiments] if field == "experiment" else []
    return tuple(dict.fromkeys([*planned, *commonest]))


def at_point(facts: Facts, kind: str | None) -> pl.Expr:
    """Raises `NotFound` for a mistyped point, which would else read as "nothing collides"."""
    if kind is None:
        return pl.lit(True)
    known = [point for producer in facts.source.producers for point in producer.points]
    seen = names_seen(Facts(facts.source), "kind")
    if kind not in (*known, *seen, *(planned.point for planned in facts.plan.experiments)):
        there_are, hint = ", ".join(sorted(seen[:20]) or known), did_you_mean(kind, (*seen, *known))
        raise NotFound(
            f"no event has the point {kind!r}; there are {there_are}{hint and '.'}{hint}"
        )
    return pl.col("point") == kind


def spelled(typed: str, names: Collection[str]) -> str | None:
    """The name itself, or else one that differs only in letter case or surrounding spaces."""
    if typed in names:
        return typed
    plain = typed.strip().casefold()
    return next((each for each in names if each.casefold() == plain), None)
