"""Candidate lists repeat a great deal, so analyses group by their JSON text and decode that."""

import polars as pl

from analytics.facts.raw_events import CANDIDATES

# Pairs grow with the square of a list's length, and real lists have a handful.
MOST_PAIRED = 100


def without_scores() -> pl.Expr:
    """No analysis here reads a score, and each would make its list unique."""
    return pl.col("candidates").str.replace_all(r',"score":[^,}]+', "")


def action_pairs(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each row again for every two distinct actions among its `candidates`, the lesser as `a`."""
    actions = (
        rows.select("candidates")
        .unique()
        .with_columns(each=pl.col("candidates").str.json_decode(CANDIDATES))
        .explode("each")
        .unnest("each")
        .select("candidates", schema="schemaName", action="actionName")
        .drop_nulls()
        .unique(maintain_order=True)
        .filter(pl.int_range(pl.len()).over("candidates") < MOST_PAIRED)
    )
    a, b = (actions.rename({"schema": f"schema_{x}", "action": f"action_{x}"}) for x in "ab")
    same_schema = pl.col("schema_a") == pl.col("schema_b")
    lesser = pl.when(same_schema).then(pl.col("action_a") < pl.col("action_b"))
    pairs = a.join(b, on="candidates").filter(
        lesser.otherwise(pl.col("schema_a") < pl.col("schema_b"))
    )
    agent_a, agent_b = (pl.col(f"schema_{x}").str.split(".").list.first() for x in "ab")
    return rows.join(pairs.with_columns(same_agent=agent_a == agent_b), on="candidates")
