"""The names that events carry, to suggest them and to recognize them as people type them."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Literal

import polars as pl

from analytics.facts.tables import Facts

Field = Literal["experiment", "kind", "strategy", "tester", "schema", "producer"]

_OF_REQUESTS_TOO = ("experiment", "tester", "producer")
_SCHEMA = r'"schemaName":"(?:[^"\\]|\\.)*"'
_COMPARED, _LONGEST = 1000, 100  # difflib is quadratic, and names are free text


def names_seen(facts: Facts, field: Field, rows: int | None = None) -> tuple[str, ...]:
    """The commonest first, after the plan's experiments. `rows` limits how many are read."""
    name = pl.col(field)
    if field == "schema":
        found = pl.col("candidates").str.extract_all(_SCHEMA).explode().drop_nulls()
        seen = facts.collisions.slice(0, rows).select(schema=found)
        name = name.str.strip_prefix('"schemaName":').str.json_decode(pl.String)
    else:
        tables = [facts.collisions, *([facts.requests] * (field in _OF_REQUESTS_TOO))]
        seen = pl.concat(table.slice(0, rows).select(field) for table in tables)
    counts = seen.group_by(field).len().collect().sort("len", field, descending=[True, False])
    planned = [each.id for each in facts.plan.experiments] if field == "experiment" else []
    return tuple(dict.fromkeys([*planned, *counts.select(name).to_series()]))


def spelled(typed: str, names: Collection[str]) -> str | None:
    """The name itself, or else one that differs only in letter case or surrounding spaces."""
    if typed in names:
        return typed
    plain = typed.strip().casefold()
    return next((each for each in names if each.casefold() == plain), None)


def did_you_mean(typed: str, names: tuple[str, ...]) -> str:
    """A question with a space before it, or nothing where no name is close."""
    folded = {each[:_LONGEST].casefold(): each for each in reversed(names[:_COMPARED])}
    close = get_close_matches(typed.strip()[:_LONGEST].casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]][:_LONGEST]}?" if close else ""
