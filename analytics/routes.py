"""The facts' two tables. A route is one request at one point, and an outcome is what became of it.

A producer gives only the columns that it has something to say in. The others get their defaults.
"""

from collections.abc import Callable, Mapping

import polars as pl

from formats.phrases import phrase_of
from formats.routing import UNTAGGED

Columns = Mapping[str, pl.DataType | type[pl.DataType]]

_ROUTE: Columns = {
    "id": pl.UInt64,
    "producer": pl.String,
    "time": pl.Int64,  # when the request began
    "request_id": pl.String,  # the producer's own, which can repeat
    "trace_id": pl.String,  # of the stored trace that shows it
    "request_key": pl.UInt64,  # names one request
    "user": pl.String,
    "uploader": pl.String,
    "session": pl.String,
    "experiment": pl.String,
    "point": pl.String,
    "strategy": pl.String,
    "text": pl.String,
    "phrase": pl.String,
    "candidates": pl.List(pl.String),
    "scores": pl.List(pl.Float64),  # of the candidates
    "collided": pl.Boolean,
    # A pick is an action's name or `NOTHING`. It is null where it is not known, or none was made.
    "chosen": pl.String,
    "first_match": pl.String,  # the incumbent's
    "states_first_match": pl.Boolean,  # else that is only the first of the candidates
    "shadow": pl.Boolean,  # the pick was only logged
    "elapsed_ms": pl.Float64,
    "cost_usd": pl.Float64,
    "tokens": pl.Float64,
    "ratable": pl.Boolean,  # a rating would have been seen
    "classifier": pl.String,  # how the collision was found
    "note": pl.String,
    "candidate_details": pl.String,  # JSON of `figures.events.Candidate`s, where they have more
}
# For an assistant that logs a request and each of its collisions apart. It has a row for each
# collision, and one without a point for a request that had none.
_IN_STEPS: Columns = {
    "final": pl.Boolean,  # of its request's collisions at this point, it is the route
    "received": pl.Boolean,  # the request was logged too, so it is in a collision rate
    "points": pl.List(pl.String),  # where the request collided, if at several
    "switched_off": pl.String,  # null unless the request passed every point. See `Producer.watches`
    "picked_at": pl.Int64,  # the collision's own time
    "picked_in": pl.String,  # and its own experiment
    "delay_ms": pl.Float64,  # summed over the request's collisions at this point
    "rounds": pl.UInt32,  # times that the user was asked to clarify
    "resolved_at": pl.Int64,  # by an action or a pick after the last of them
    "looped_at": pl.Int64,  # when the user was asked about the same candidates again
}
# What its request's outcomes say.
ENDING: Columns = {
    "failed": pl.Boolean,  # null where its end is not known, or it was cancelled
    "rating": pl.String,  # the latest: `up`, `down` or `wrong-action`
    "category": pl.String,
    "duration_ms": pl.Int64,
    "settled_at": pl.Int64,  # when the last thing happened to it
}
ROUTES = pl.Schema({**_ROUTE, **_IN_STEPS, **ENDING, "home": pl.Int32})

_OUTCOME: Columns = {
    **{name: _ROUTE[name] for name in ("id", "time", "request_id", "user", "uploader", "session")},
    "success": pl.Boolean,
    "cancelled": pl.Boolean,
    "ended": pl.Boolean,  # the request as a whole
    "rated": pl.Boolean,  # with no `rating`, an earlier one was taken back
    "rating": pl.String,
    "category": pl.String,  # the producer's own word for the complaint
}
MATCH: Columns = {
    "request_key": pl.UInt64,  # null where it is unmatched
    "routed_home": pl.Int32,  # the `home` of that request's routes
    "ambiguous": pl.Boolean,  # it fits several people's routes
    "far": pl.Boolean,  # it fits no route of the day before it
}
OUTCOMES = pl.Schema({**_OUTCOME, **MATCH, "home": pl.Int32})

WRONG_ACTION = "wrong-action"

_ROUTE_DEFAULTS = {
    **dict.fromkeys(("ratable", "final", "received"), pl.lit(True)),
    **dict.fromkeys(("collided", "states_first_match", "shadow"), pl.lit(False)),
    "rounds": pl.lit(0),
    "request_key": pl.col("id"),
    "picked_at": pl.col("time"),
    "picked_in": pl.col("experiment"),
    "delay_ms": pl.col("elapsed_ms"),
}
_OUTCOME_DEFAULTS = {
    "cancelled": pl.lit(False),
    "ended": pl.col("success").is_not_null(),
    "rated": pl.col("rating").is_not_null(),
}


def as_routes(given: pl.DataFrame, producer: str) -> pl.DataFrame:
    rows = given.with_columns(producer=pl.lit(producer))
    if "phrase" not in given.columns and "text" in given.columns:
        rows = rows.with_columns(phrase=mapped(rows, "text", phrase_of))
    rows = _completed(rows, ROUTES, _ROUTE_DEFAULTS)
    return rows.with_columns(pl.col("experiment", "picked_in").fill_null(UNTAGGED))


def as_outcomes(given: pl.DataFrame) -> pl.DataFrame:
    return _completed(given, OUTCOMES, _OUTCOME_DEFAULTS)


def _completed(
    given: pl.DataFrame, schema: pl.Schema, defaults: Mapping[str, pl.Expr]
) -> pl.DataFrame:
    absent = [name for name in schema if name not in given.columns]
    return (
        given.with_columns(pl.lit(None, schema[name]).alias(name) for name in absent)
        .with_columns(**{name: defaults[name] for name in absent if name in defaults})
        .select(pl.col(name).cast(dtype) for name, dtype in schema.items())
    )


def mapped(rows: pl.DataFrame, column: str, function: Callable[[str], str | None]) -> pl.Expr:
    """Calls the function once for each distinct text. An empty answer is null."""
    texts = rows[column].unique().drop_nulls()
    answers = pl.Series([function(text) or None for text in texts.to_list()], dtype=pl.String)
    return pl.col(column).replace_strict(texts, answers, default=None, return_dtype=pl.String)


def schema_of(name: pl.Expr) -> pl.Expr:
    """The first part of `formats.routing.split_name`. Null for `NOTHING`."""
    return name.replace("", None).str.replace(r"(?s)^(.*)\.[^.]+$", "${1}")


def action_of(name: pl.Expr) -> pl.Expr:
    """The second part."""
    last = name.str.extract(r"(?s)\.([^.]+)$")
    return pl.when(name != "").then(last.fill_null(""))


def is_request() -> pl.Expr:
    """Of a route: true for one of each request's."""
    return (pl.col("points").list.first() == pl.col("point")).fill_null(True)


def diverged() -> pl.Expr:
    """Whether the pick is another than the incumbent's. Null where either is not known."""
    return pl.col("chosen") != pl.col("first_match")


def misrouted() -> pl.Expr:
    return (pl.col("rating") == WRONG_ACTION).fill_null(False)
