"""The `actions` table: what was done for each request, and how it went."""

from functools import partial

import polars as pl

from analytics.facts.catalog import Partition
from analytics.facts.identity import identify
from analytics.facts.merging import merge_activity
from analytics.facts.raw_events import routed
from analytics.facts.tables import Facts, FactsOnDisk
from formats.columns import is_a
from formats.routing import Outcome, Route

_REQUEST = ("request_key", "request_id", "experiment", "tester", "session_id", "producer")
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(_REQUEST, pl.String()),
        "request_key": pl.UInt64(),
        "time": pl.Int64(),
        "schema_name": pl.String(),
        "action_name": pl.String(),
        "success": pl.Boolean(),
    }
)


def actions_taken(facts: Facts, since: int | None, until: int | None) -> pl.LazyFrame:
    """The facts do not keep these merged, so each partition is merged when its rows are read."""
    assert facts.source is not None
    start, end = since or 0, 2**62 if until is None else until
    parts = [
        pl.defer(partial(actions_in, facts.source, each), schema=_SCHEMA)
        for each in facts.source.partitions
        if each.first < end and each.last >= start
    ]
    rows = pl.concat([pl.LazyFrame(schema=_SCHEMA), *parts], parallel=False)
    return rows.filter(pl.col("time").is_between(start, end, "left"))


def actions_in(source: FactsOnDisk, partition: Partition) -> pl.DataFrame:
    own = source.open([partition])
    events = identify(own.raw_events.collect())
    outcomes = events.filter(is_a(Outcome))
    names = pl.col("action").str.extract_groups(r"(?s)^(?P<schema_name>.*)\.(?P<action_name>.*)$")
    logged = merge_activity(outcomes.drop_nulls("action")).select(
        "request_key", "time", names.struct.unnest(), "success"
    )
    # A route names its action, and its outcomes say how that went.
    ends = outcomes.filter(routed()).group_by("request_key").agg(pl.min("success"))
    chosen = (
        events.filter(is_a(Route), pl.col("chosen_schema").is_not_null())
        .unique("request_key")
        .select("request_key", "time", schema_name="chosen_schema", action_name="chosen_action")
        .join(ends, on="request_key", how="left")
    )
    colliding = own.colliding.filter(~pl.col("received")).sort("time", "kind")
    requests = pl.concat(each.select(_REQUEST) for each in (own.requests, colliding))
    requests = requests.unique("request_key", keep="first")
    return pl.concat([logged, chosen]).join(requests.collect(), "request_key").select(*_SCHEMA)
