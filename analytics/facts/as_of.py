"""The facts as they would have been at an earlier time."""

from dataclasses import replace

import polars as pl

from analytics.facts.identity import identify
from analytics.facts.merging import merge_collisions
from analytics.facts.requests import request_tables
from analytics.facts.tables import Facts

_OUTCOME = (
    *("classifiers", "elapsed_ms", "duration_ms", "in_database", "rating", "category"),
    *("rounds", "resolved", "loops", "failed"),
)


def as_of(facts: Facts, until: int | None) -> Facts:
    """Unlike a window, it also forgets what later became of a request, such as its feedback."""
    facts = facts.between(None, until)
    if until is None:
        return facts
    went_on = pl.col("last_at") >= until
    open_ = facts.colliding.filter(went_on).collect()
    if open_.is_empty():
        return facts
    own = (pl.col(key).is_in(open_[key].implode()) for key in ("partition", "request_id"))
    events = identify(facts.raw_events.filter(*own).collect())
    _, earlier = request_tables(events, merge_collisions(events))
    key = ("request_key", "kind")
    then = open_.drop(_OUTCOME).join(earlier.select(*key, *_OUTCOME), on=key)
    closed = facts.colliding.filter(~went_on)
    return replace(facts, colliding=pl.concat([closed, then.select(open_.columns).lazy()]))
