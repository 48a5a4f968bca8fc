"""The two tables about requests, before they are attributed to experiments."""

import polars as pl

from analytics.facts.raw_events import CANDIDATES
from formats.routing import TYPEAGENT, UNTAGGED
from formats.typeagent.events import (
    ACTION_COMPLETED,
    DATABASE,
    FEEDBACK,
    REQUEST_COMPLETED,
    REQUEST_RECEIVED,
)

Columns = dict[str, pl.DataType | type[pl.DataType]]

CLARIFY_STRATEGIES = ("user-clarify", "preference-clarify")
CLARIFY_SCHEMA = "dispatcher.clarify"

_WHO_AND_WHEN: Columns = {
    "request_key": pl.UInt64,
    "request_id": pl.String,
    "producer": pl.String,
    "time": pl.Int64,
    "trace_id": pl.String,
    "session_id": pl.String,
    "uploader": pl.String,
    "own_tag": pl.String,  # of its first collision
}
_ATTRIBUTION: Columns = {
    "tag": pl.String,
    "switched_off": pl.String,  # `emit` and the kinds not being detected, with spaces between
}

# One row for each request received: the denominators.
REQUESTS = pl.Schema({**_WHO_AND_WHEN, **_ATTRIBUTION})

# One row for each request and kind of collision that it had.
COLLIDING = pl.Schema(
    {
        **_WHO_AND_WHEN,
        "kind": pl.String,
        "received": pl.Boolean,  # without it, the time is that of the first collision
        "phrase": pl.String,
        "failed": pl.Boolean,  # null where its end is not known, or it was cancelled
        "classifiers": pl.List(pl.String),
        "elapsed_ms": pl.Float64,  # summed over the events of this kind
        "duration_ms": pl.Int64,  # from received to completed
        "in_database": pl.Boolean,  # so feedback could have been seen
        "rating": pl.String,  # the latest feedback
        "category": pl.String,
        "rounds": pl.UInt32,  # times that the user was asked to clarify
        "resolved": pl.Boolean,  # after the last of them
        "loops": pl.Boolean,  # asked about the same candidates twice
        "last_at": pl.Int64,  # the request's last event of any sort
        **_ATTRIBUTION,
    }
)

_WHO = ("trace_id", "session_id", "uploader")
_REQUEST = "affinity"  # a hash of the requestId, which is far quicker to join on
_name = pl.col("name")


def request_tables(copies: pl.DataFrame, merged: pl.DataFrame) -> list[pl.DataFrame]:
    """REQUESTS and COLLIDING, from identified copies and their merged collisions."""
    activity = copies.lazy().drop_nulls("request_id")
    # In order, so that "first" is the same however they arrived, and so is a sum of floats.
    collisions = merged.drop_nulls("request_id").sort("time", "event_id").lazy()
    received, tags = (
        each.collect().lazy() for each in (_received(activity), _own_tags(collisions))
    )
    colliding = (
        _per_kind(collisions.filter(pl.col("kind") != "static"))
        .join(received.select(_REQUEST, "time", *_WHO), on=_REQUEST, how="left", suffix="_received")
        .join(tags, on=_REQUEST, how="left")
        .join(_outcomes(activity), on=_REQUEST, how="left")
        .join(_latest_feedback(activity), on=_REQUEST, how="left")
        .join(_rounds(collisions), on=[_REQUEST, "kind"], how="left")
        .with_columns(
            *(pl.coalesce(f"{name}_received", name).alias(name) for name in ("time", *_WHO)),
            received=pl.col("time_received").is_not_null(),
            duration_ms=(pl.col("completed_at") - pl.col("time_received")).clip(0),
            rounds=pl.col("rounds").fill_null(0),
            loops=pl.col("loops").fill_null(False),
            resolved=(
                pl.max_horizontal("acted_at", "picked_at") >= pl.col("last_round_at")
            ).fill_null(False),
        )
    )
    requests = received.join(tags, on=_REQUEST, how="left")
    named = {"request_key": pl.col(_REQUEST), "producer": pl.lit(TYPEAGENT)}
    tables = (each.with_columns(**named) for each in (requests, colliding))
    return pl.collect_all(tables, engine="in-memory")


def _received(activity: pl.LazyFrame) -> pl.LazyFrame:
    return (
        activity.filter(_name == REQUEST_RECEIVED, pl.col("kind") == "request")
        .group_by(_REQUEST)
        .agg(pl.first("request_id", "partition"), pl.min("time", *_WHO))
    )


def _own_tags(collisions: pl.LazyFrame) -> pl.LazyFrame:
    # An OTel copy alone cannot say what the tag was. A full copy without one says there was none.
    return (
        collisions.drop_nulls("candidates")
        .group_by(_REQUEST)
        .agg(own_tag=pl.col("tag").first(ignore_nulls=True).fill_null(UNTAGGED))
    )


def _per_kind(collisions: pl.LazyFrame) -> pl.LazyFrame:
    picked = pl.col("strategy").is_in(CLARIFY_STRATEGIES) & pl.col("chosen_schema").is_not_null()
    elapsed = pl.col("elapsed_ms")
    return collisions.group_by(_REQUEST, "kind").agg(
        pl.first("request_id", "partition", "time", *_WHO),
        phrase=pl.col("phrase").first(ignore_nulls=True),
        classifiers=pl.col("classifier"),
        elapsed_ms=pl.when(elapsed.count() > 0).then(elapsed.sum()),
        picked_at=pl.when(picked).then("time").max(),
    )


def _outcomes(activity: pl.LazyFrame) -> pl.LazyFrame:
    acted = (
        (_name == ACTION_COMPLETED) & pl.col("success") & (pl.col("schema_name") != CLARIFY_SCHEMA)
    )
    return activity.group_by(_REQUEST).agg(
        completed_at=pl.when(_name == REQUEST_COMPLETED).then("time").min(),
        last_at=pl.max("time"),
        failed=pl.when(~pl.col("cancelled").any()).then((~pl.col("success")).max()),
        acted_at=pl.when(acted).then("time").max(),
        in_database=(pl.col("channel") == DATABASE).any(),
    )


def _latest_feedback(activity: pl.LazyFrame) -> pl.LazyFrame:
    # An OTel copy has no rating, which must not be taken for a rating that was cleared.
    rated = (pl.col("channel") == DATABASE) | pl.col("rating").is_not_null()
    return (
        activity.filter(_name == FEEDBACK, rated)
        .sort("time", "rating", "category")
        .group_by(_REQUEST)
        .agg(pl.last("rating", "category"))
    )


def _rounds(collisions: pl.LazyFrame) -> pl.LazyFrame:
    candidate = pl.element().struct
    asked_about = (
        pl.col("candidates")
        .str.json_decode(CANDIDATES)
        .list.eval(candidate.field("schemaName") + "\n" + candidate.field("actionName"))
        .list.unique()
        .list.sort()
        .list.join("\n")
    )
    return (
        # An OTel copy never has `chosen`, so alone it cannot tell a round from an answer.
        collisions.drop_nulls("candidates")
        .filter(pl.col("strategy").is_in(CLARIFY_STRATEGIES), pl.col("chosen_schema").is_null())
        .with_columns(asked_about=asked_about)
        .group_by(_REQUEST, "kind")
        .agg(
            rounds=pl.len(),
            loops=pl.col("asked_about").n_unique() < pl.len(),
            last_round_at=pl.max("time"),
        )
    )
