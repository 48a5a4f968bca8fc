"""What follows from a collision's `candidate_details`. These repeat, so each is decoded once."""

import polars as pl
from msgspec.structs import fields

from formats.typeagent.events import Candidate

DETAILS = pl.List(
    pl.Struct(
        {one.encode_name: pl.String if one.type is str else pl.Float64 for one in fields(Candidate)}
    )
)


def candidate_columns(details: pl.Series) -> pl.DataFrame:
    """`candidates` and `scores`, in the same order."""
    schema, action, score = map(pl.element().struct.field, ("schemaName", "actionName", "score"))
    name = pl.when(action == "").then(schema).otherwise(schema + "." + action)
    listed = pl.col("text").str.json_decode(DETAILS).list
    lists = details.unique().to_frame("text")
    lists = lists.with_columns(candidates=listed.eval(name), scores=listed.eval(score))
    return details.to_frame("text").join(lists, "text", "left", maintain_order="left").drop("text")


def counters(details: pl.Expr, length: pl.Expr) -> pl.Expr:
    """For each of so many candidates, a struct of its counters. Without details they are null."""
    names = {one.name: one.encode_name for one in fields(Candidate)[3:]}
    blank = "[" + pl.lit("{}").repeat_by(length).list.join(",") + "]"
    own = pl.struct(pl.element().struct.field(key).alias(name) for name, key in names.items())
    return details.fill_null(blank).str.json_decode(DETAILS).list.eval(own)
