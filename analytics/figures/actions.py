"""What was done for each request, and how it went."""

from functools import partial

import polars as pl

from analytics.facts.refresh import rows_at_home
from analytics.facts.tables import Facts
from analytics.routes import action_of, is_request, schema_of

_REQUEST = ("request_key", "request_id", "experiment", "tester", "session", "producer")
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(_REQUEST, pl.String()),
        "request_key": pl.UInt64(),
        "time": pl.Int64(),
        "action": pl.String(),
        "success": pl.Boolean(),
    }
)


def actions_taken(facts: Facts) -> pl.LazyFrame:
    """A route names its action. An assistant that works in steps logs each of its own."""
    tables, since, until = facts.source.tables, facts.since, facts.until
    routed = facts.routes.filter(
        pl.col("switched_off").is_null(), ~pl.col("shadow"), pl.col("chosen") != ""
    )
    parts = [routed.with_columns(action="chosen", success=~pl.col("failed")).select(*_SCHEMA)]
    for producer in facts.source.producers:
        days = {one.day for one in tables.segments(producer.name) if one.overlaps(since, until)}
        homes = {day - back for day in days for back in range(producer.reach_days + 1)}
        logged = (partial(_logged, facts, producer.name, home) for home in sorted(homes))
        parts += [pl.defer(rows, schema=_SCHEMA) for rows in logged if producer.works_in_steps]
    action = pl.col("action")
    return pl.concat(parts, parallel=False).with_columns(
        schema_name=schema_of(action), action_name=action_of(action)
    )


def _logged(facts: Facts, name: str, home: int) -> pl.DataFrame:
    producer = facts.producer(name)
    window = pl.col("time").is_between(facts.since or 0, facts.until or 2**62, "left")
    rows = rows_at_home(producer, facts.source.tables, {home})
    # Of the day before the window, few requests reach into it.
    reaching = pl.col("request_id").is_in(rows.filter(window)["request_id"].implode())
    steps = producer.steps(rows.filter(reaching)).drop_nulls("action")
    requests = Facts(facts.source).of(facts.experiment).routes.filter(is_request(), home=home)
    return (
        steps.filter(window)
        .join(requests.select(_REQUEST).collect(), "request_key")
        .select(*_SCHEMA)
    )
