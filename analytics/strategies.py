"""Strategies that can be replayed on recorded candidates. A producer may have its own of each."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import polars as pl

from formats.routing import NOTHING

Replayable = Literal["score-rank", "priority", "preferences"]  # the last is fitted to labels
# From routes, with each candidate's agent in `agents`, and an order of agents: a pick for each.
# It is null where a route lacks what the strategy reads.
Strategy = Callable[[pl.DataFrame, Sequence[str]], pl.Series]

_candidates = pl.col("candidates")
_first = _candidates.list.first().fill_null(NOTHING)


def by_score(routes: pl.DataFrame, order: Sequence[str]) -> pl.Series:
    best = _candidates.list.get(pl.col("scores").list.arg_max(), null_on_oob=True)
    return routes.select(pl.when("collided").then(best).otherwise(_first)).to_series()


def by_priority(routes: pl.DataFrame, order: Sequence[str]) -> pl.Series:
    return routes.select(pl.coalesce(of_first_listed(order), _first)).to_series()


def of_first_listed(order: Sequence[str]) -> pl.Expr:
    """The earliest candidate of the first agent in the order that has one."""
    if not order:
        return pl.lit(None, pl.String)
    rank = pl.element().replace_strict(list(order), range(len(order)), default=None)
    return _candidates.list.get(pl.col("agents").list.eval(rank).list.arg_min(), null_on_oob=True)


STRATEGIES: Mapping[Replayable, Strategy] = {"score-rank": by_score, "priority": by_priority}


def parse_order(texts: Iterable[str]) -> tuple[str, ...]:
    """A priority order as people type it: with commas or spaces between the agents."""
    return tuple(dict.fromkeys(re.findall(r"[^\s,\"']+", ",".join(texts))))
