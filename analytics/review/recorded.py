"""What the stored routes say about actions and phrases, which labels are held against."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts

_PICKS = ("chosen", "first_match")


class Moment(NamedTuple):
    phrase: str
    time: int
    stored_at: int


def candidates_until(facts: Facts, moments: Sequence[Moment]) -> list[tuple[str, ...]]:
    """For each, the candidates and picks that had been recorded for its phrase by then."""
    asked = pl.LazyFrame(moments, ["phrase", "until", "stored_at"], orient="row").with_row_index()
    phrases = [moment.phrase for moment in moments]
    routes = (
        pl.concat([facts.routes, facts.collisions])
        .filter(pl.col("phrase").is_in(phrases))
        .select("phrase", "time", "request_id", "text", action=_actions())
        .collect()
    )
    receipts = (
        facts.records.filter(pl.col("text").is_in(routes["text"].implode()))
        .group_by("request_id", "text")
        .agg(pl.min("received_at"))
    )
    found = (
        routes.lazy()
        .join(receipts, on=["request_id", "text"], how="left", nulls_equal=True)
        .explode("action")
        .filter(pl.col("action") != "")
        .group_by("phrase", "action")
        .agg(pl.min("time"), pl.min("received_at").fill_null(0))
        .join(asked, on="phrase")
        .filter(pl.col("time") <= pl.col("until"), pl.col("received_at") <= pl.col("stored_at"))
        .group_by("index")
        .agg(pl.col("action").sort())
    )
    actions = dict(found.collect().iter_rows())
    return [tuple(actions.get(number, ())) for number in range(len(moments))]


def _actions() -> pl.Expr:
    return pl.concat_list(pl.col("candidates").fill_null([]), *_PICKS)
