"""The two tables about requests, before they are attributed to experiments."""

import polars as pl

from analytics.facts.merging import WHO
from analytics.facts.raw_events import CANDIDATES, routed
from formats.columns import is_a
from formats.routing import CLARIFY_STRATEGIES, STATIC, UNTAGGED, Outcome, Request, Route

Columns = dict[str, pl.DataType | type[pl.DataType]]

_WHO_AND_WHEN: Columns = {
    "request_key": pl.UInt64,
    "request_id": pl.String,
    "producer": pl.String,
    "time": pl.Int64,
    **dict.fromkeys(WHO, pl.String),
    "point": pl.String,  # a route's. Any other request passes every point
    "own_tag": pl.String,  # of the route, or of its first collision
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
        "in_database": pl.Boolean,  # a rating could have been seen, as with every route
        "rating": pl.String,  # the latest feedback
        "category": pl.String,
        "rounds": pl.UInt32,  # times that the user was asked to clarify
        "resolved": pl.Boolean,  # after the last of them
        "loops": pl.Boolean,  # asked about the same candidates twice
        "last_at": pl.Int64,  # the request's last event of any sort
        **_ATTRIBUTION,
    }
)

_REQUEST = "request_key"
_clarifies = pl.col("strategy").is_in(CLARIFY_STRATEGIES)


def request_tables(identified: pl.DataFrame, merged: pl.DataFrame) -> list[pl.DataFrame]:
    """REQUESTS and COLLIDING, from identified raw events and their merged collisions."""
    activity = identified.lazy().drop_nulls(_REQUEST)
    # In order, so that "first" is the same however they arrived, and so is a sum of floats.
    collisions = merged.drop_nulls(_REQUEST).sort("time", "event_id").lazy()
    received, tags = (
        each.collect().lazy() for each in (_received(activity), _own_tags(collisions))
    )
    arrival = received.select(_REQUEST, "point", "time", *WHO)
    outcomes = activity.filter(is_a(Outcome))
    colliding = (
        _per_kind(collisions.filter((pl.col("kind") != STATIC) | routed()))
        .join(arrival, on=_REQUEST, how="left", suffix="_received")
        .join(tags, on=_REQUEST, how="left")
        .join(_extent(activity), on=_REQUEST, how="left")
        .join(_ends(outcomes), on=_REQUEST, how="left")
        .join(_latest_feedback(outcomes), on=_REQUEST, how="left")
        .join(_rounds(collisions), on=[_REQUEST, "kind"], how="left")
        .with_columns(
            *(pl.coalesce(f"{name}_received", name).alias(name) for name in ("time", *WHO)),
            received=pl.col("time_received").is_not_null(),
            duration_ms=(pl.col("completed_at") - pl.col("time_received")).clip(0),
            rounds=pl.col("rounds").fill_null(0),
            loops=pl.col("loops").fill_null(False),
            resolved=(
                pl.max_horizontal("acted_at", "picked_at") >= pl.col("last_round_at")
            ).fill_null(False),
        )
    )
    route_tag = pl.when(routed()).then(pl.col("tag").fill_null(UNTAGGED))
    requests = received.join(tags, on=_REQUEST, how="left").with_columns(
        own_tag=pl.coalesce("own_tag", route_tag)
    )
    return pl.collect_all([requests, colliding], engine="in-memory")


def _received(activity: pl.LazyFrame) -> pl.LazyFrame:
    same = ("request_id", "producer", "tag", "point", "partition")
    copies = (
        activity.filter(is_a(Request, Route))
        .with_columns(point="kind")
        .select(_REQUEST, *same, "time", *WHO)
        .collect()
    )
    # Most have one copy, and the least of some texts is slow to find.
    repeated = copies[_REQUEST].is_duplicated()
    merged = copies.filter(repeated).group_by(_REQUEST).agg(pl.first(*same), pl.min("time", *WHO))
    return pl.concat([copies.filter(~repeated), merged]).lazy()


def _own_tags(collisions: pl.LazyFrame) -> pl.LazyFrame:
    # A copy without candidates cannot say what the tag was. A full one without says there was none.
    return (
        collisions.drop_nulls("candidates")
        .group_by(_REQUEST)
        .agg(own_tag=pl.col("tag").first(ignore_nulls=True))
        .with_columns(pl.col("own_tag").fill_null(UNTAGGED))
    )


def _per_kind(collisions: pl.LazyFrame) -> pl.LazyFrame:
    picked = _clarifies & pl.col("chosen_schema").is_not_null()
    return (
        collisions.with_columns(picked_at=pl.when(picked).then("time"))
        .group_by(_REQUEST, "kind")
        .agg(
            pl.first("request_id", "producer", "partition", "time", *WHO),
            pl.col("phrase").first(ignore_nulls=True),
            pl.sum("elapsed_ms"),
            pl.max("picked_at"),
            classifiers=pl.col("classifier"),
            timed=pl.count("elapsed_ms"),
        )
        .with_columns(elapsed_ms=pl.when(pl.col("timed") > 0).then("elapsed_ms"))
    )


def _extent(activity: pl.LazyFrame) -> pl.LazyFrame:
    return activity.group_by(_REQUEST).agg(
        last_at=pl.max("time"), in_database=pl.col("sees_ratings").any()
    )


def _ends(outcomes: pl.LazyFrame) -> pl.LazyFrame:
    return outcomes.group_by(_REQUEST).agg(
        completed_at=pl.when("ended").then("time").min(),
        acted_at=pl.when("acted").then("time").max(),
        failed=pl.when(~pl.col("cancelled").any()).then((~pl.col("success")).max()),
    )


def _latest_feedback(outcomes: pl.LazyFrame) -> pl.LazyFrame:
    return (
        outcomes.filter("rated")
        .sort("time", "rating", "category")
        .group_by(_REQUEST)
        .agg(pl.last("rating", "category"))
    )


def _rounds(collisions: pl.LazyFrame) -> pl.LazyFrame:
    # A copy without candidates never has a pick, so alone it cannot tell a round from an answer.
    rounds = collisions.drop_nulls("candidates").filter(
        _clarifies, pl.col("chosen_schema").is_null()
    )
    candidate = pl.element().struct
    asked_about = (
        pl.col("candidates")
        .str.json_decode(CANDIDATES)
        .list.eval(candidate.field("schemaName") + "\n" + candidate.field("actionName"))
        .list.unique()
        .list.sort()
        .list.join("\n")
        .hash()
    )
    lists = rounds.select("candidates").unique().with_columns(asked_about=asked_about)
    return (
        rounds.join(lists, on="candidates")
        .group_by(_REQUEST, "kind")
        .agg(
            rounds=pl.len(),
            loops=pl.col("asked_about").n_unique() < pl.len(),
            last_round_at=pl.max("time"),
        )
    )
