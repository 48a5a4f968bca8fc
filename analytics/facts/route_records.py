"""The producer of any format that is read as route and outcome records."""

from collections.abc import Collection, Sequence
from itertools import chain, compress
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from analytics.facts.derived import Update
from analytics.facts.producer import Derived, Producer, record_columns
from analytics.routes import ROUTES, mapped
from formats.event_format import EventFormat
from formats.masking import MASK
from formats.phrases import phrase_of
from formats.records import Record
from formats.routes import OutcomeRecord, RouteRecord, RoutersRecord
from formats.routing import NOTHING, experiment_of

POINT = "router"

_IDS = ("request_id", "user", "session")
_NAMES = ("experiment", "point", "strategy", "chosen", "first_match")
_OF_A_ROUTE = (*_NAMES, "text", "elapsed_ms", "cost_usd", "tokens", "shadow")
_MADE = ("phrase", "candidates", "scores", "collided", "states_first_match")
# A shadow is no copy of the route that it stands beside.
_SAME_ROUTE = ("time", *_IDS, "experiment", "point", "shadow")
_SAME_OUTCOME = ("time", *_IDS, "success", "rating")


class RouteRecords(Producer):
    points = (POINT,)

    def __init__(self, format_: EventFormat[RoutersRecord]) -> None:
        self.name, self._format = format_.name, format_
        own = {name: ROUTES[name] for name in (*_OF_A_ROUTE, *_MADE)}
        self.columns = {**own, "success": pl.Boolean}

    def read(self, stored: Sequence[Record]) -> tuple[pl.DataFrame, Sequence[Record]]:
        if not self._format.may_have(bodies := [record.body for record in stored]):
            return pl.DataFrame(), stored
        events = list(map(self._format.read, bodies))
        others = [record for record, event in zip(stored, events, strict=True) if event is None]
        frames = []
        for shape, rows_from in ((RouteRecord, _route_rows), (OutcomeRecord, _outcome_rows)):
            if any(fits := [type(event) is shape for event in events]):
                rows = rows_from(list(compress(events, fits)))
                frames.append(rows.hstack(record_columns(list(compress(stored, fits)))))
        if not frames:
            return pl.DataFrame(), others
        rows = pl.concat(frames, how="diagonal").with_columns(
            pl.col("user", "session").replace("", None), channel=pl.lit("routes"), sees_ratings=True
        )
        return rows, others

    def derive(self, rows: pl.DataFrame, days: Collection[int], update: Update) -> Derived:
        routes = rows.filter(name="route").drop("rating")
        outcomes = rows.filter(name="outcome").select(*_SAME_OUTCOME, "uploader", "home")
        masked = pl.col("text").str.contains(MASK, literal=True)
        fullest = [~masked, pl.col("text"), *(pl.col(one) for one in _OF_A_ROUTE if one != "text")]
        return Derived(
            _merged(routes, _SAME_ROUTE, [*fullest, pl.struct("candidates", "scores").hash()]),
            _merged(outcomes, _SAME_OUTCOME, ["uploader"]),
        )


def _merged(
    rows: pl.DataFrame, same: Sequence[str], preferred: Sequence[str | pl.Expr]
) -> pl.DataFrame:
    """One row for each set of copies: the first in this order, with the least of the uploaders."""
    rows = rows.with_columns(id=pl.struct(same).hash())
    repeated = rows["id"].is_duplicated()
    if not repeated.any():
        return rows
    copies = (
        rows.filter(repeated)
        .with_columns(pl.min("uploader").over("id"))
        .sort(preferred, nulls_last=True)
        .unique("id", keep="first")
    )
    return pl.concat([rows.filter(~repeated), copies])


def _fields(events: Sequence[Any], **types: Any) -> pl.DataFrame:
    """Not strict, since an id may be a number."""
    return pl.DataFrame(
        pl.Series(name, list(map(attrgetter(name), events)), dtype, strict=False)
        for name, dtype in (dict.fromkeys(_IDS, pl.String) | types).items()
    )


def _outcome_rows(outcomes: Sequence[Any]) -> pl.DataFrame:
    rows = _fields(outcomes, success=pl.Boolean, rating=pl.String)
    return rows.with_columns(name=pl.lit("outcome"))


def _route_rows(routes: Sequence[Any]) -> pl.DataFrame:
    rows = _fields(routes, **{name: ROUTES[name] for name in _OF_A_ROUTE})
    rows = rows.hstack(_candidates(routes)).with_columns(pl.col(_NAMES).replace("", None))
    chosen, first_match, listed = pl.col("chosen"), pl.col("first_match"), pl.col("candidates")
    # The word means what it says, unless it is the name of a candidate.
    means_nothing = (pl.col("chosen", "first_match") == "nothing") & ~listed.list.contains(
        "nothing"
    )
    rows = rows.with_columns(
        pl.when(means_nothing.fill_null(False))
        .then(pl.lit(NOTHING))
        .otherwise(pl.col("chosen", "first_match"))
        .name.keep(),
        name=pl.lit("route"),
        point=pl.col("point").fill_null(POINT),
        strategy=pl.col("strategy").fill_null("default"),
        shadow=pl.col("shadow").fill_null(False),
        states_first_match=first_match.is_not_null(),
        experiment=mapped(rows, "experiment", experiment_of),
        phrase=mapped(rows, "text", phrase_of),
    )
    rows = rows.with_columns(
        chosen=chosen.fill_null(NOTHING), first_match=pl.coalesce(first_match, listed.list.first())
    )
    rows = _with_candidate(rows, chosen, where=listed.list.len() == 0)
    rows = _with_candidate(rows, first_match, where=~listed.list.contains(first_match))
    return rows.with_columns(collided=listed.list.n_unique() > 1)


def _candidates(routes: Sequence[RouteRecord]) -> pl.DataFrame:
    """polars groups a flat column far sooner than it converts lists."""
    lists = [route.candidates or () for route in routes]
    flat: list[Any] = list(chain.from_iterable(lists))
    columns = {
        "row": np.repeat(np.arange(len(lists)), list(map(len, lists))),
        "candidates": [one if type(one) is str else one.action for one in flat],
        "scores": [None if type(one) is str else one.score for one in flat],
    }
    schema = {"row": pl.Int64, "candidates": pl.String, "scores": pl.Float64}
    listed = pl.DataFrame(columns, schema).set_sorted("row").group_by("row").all()
    rows = pl.select(row=pl.int_range(len(lists))).join(
        listed, "row", "left", maintain_order="left"
    )
    return rows.select(pl.col("candidates", "scores").fill_null([]))


def _with_candidate(rows: pl.DataFrame, pick: pl.Expr, *, where: pl.Expr) -> pl.DataFrame:
    """Adds the pick as the last, if it is an action."""
    adds = where & (pick != NOTHING)
    if not rows.select(adds.any()).item():
        return rows
    no_score = pl.lit(None, pl.Float64)
    return rows.with_columns(
        pl.when(adds).then(pl.concat_list(name, value)).otherwise(name)
        for name, value in (("candidates", pick), ("scores", no_score))
    )
