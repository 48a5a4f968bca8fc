"""The producer of any format that is read as route and outcome records."""

from collections.abc import Collection, Sequence
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import astuple

from analytics.facts.derived import Update
from analytics.facts.producer import RECORDS_AT_ONCE, Derived, Producer, record_columns
from analytics.routes import OUTCOMES, ROUTES, mapped
from formats.batching import slices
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
_TYPES = {**OUTCOMES, **ROUTES}
# A shadow is no copy of the route that it stands beside.
_SAME_ROUTE = ("time", *_IDS, "experiment", "point", "shadow")
_SAME_OUTCOME = ("time", *_IDS, "success", "rating")


class RouteRecords(Producer):
    points = (POINT,)

    def __init__(self, format_: EventFormat[RoutersRecord]) -> None:
        self.name, self._format = format_.name, format_
        own = {name: ROUTES[name] for name in (*_OF_A_ROUTE, *_MADE)}
        self.columns = {**own, "success": pl.Boolean}

    def read(
        self, stored: Sequence[Record], update: Update
    ) -> tuple[pl.DataFrame, Sequence[Record]]:
        if not self._format.may_have([record.body for record in stored]):
            return pl.DataFrame(), stored
        routes, outcomes, others = list[pl.DataFrame](), list[pl.DataFrame](), list[Record]()
        for some in slices(stored, RECORDS_AT_ONCE):
            events = [self._format.read(record.body) for record in some]
            shapes = list(map(type, events))
            for shape, frames in ((RouteRecord, routes), (OutcomeRecord, outcomes)):
                if any(fits := list(map(is_, shapes, repeat(shape)))):
                    frames.append(
                        _columns(list(compress(some, fits)), list(compress(events, fits)))
                    )
            others += compress(some, map(is_, events, repeat(None)))
        parts = [_tidied(pl.concat(routes, rechunk=True))] if routes else []
        parts += [pl.concat(outcomes).with_columns(name=pl.lit("outcome"))] if outcomes else []
        if not parts:
            return pl.DataFrame(), others
        rows = pl.concat(parts, how="diagonal").with_columns(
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


def _columns(stored: Sequence[Record], events: Sequence[Any]) -> pl.DataFrame:
    """Of routes alone, or of outcomes. Not strict, since an id may be a number."""
    are_routes = isinstance(events[0], RouteRecord)
    fields = (*_IDS, *(_OF_A_ROUTE if are_routes else ("success", "rating")))
    values = dict(
        zip(events[0].__struct_fields__, zip(*map(astuple, events), strict=True), strict=True)
    )
    own = [pl.Series(name, values[name], _TYPES[name], strict=False) for name in fields]
    lists = _candidates(values["candidates"]) if are_routes else []
    return pl.DataFrame([*record_columns(stored), *own, *lists])


def _tidied(routes: pl.DataFrame) -> pl.DataFrame:
    count = pl.col("candidates").list.first().is_not_null() * pl.col("candidates").list.len()
    rows = routes.with_columns(
        pl.col(_NAMES).replace("", None), pl.col("candidates", "scores").list.head(count)
    )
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


def _candidates(given: Sequence[list[Any] | None]) -> list[pl.Series]:
    """polars groups a flat column far sooner than it converts lists. An empty one gets a null."""
    lists = [listed or [None] for listed in given]
    flat = list(chain.from_iterable(lists))
    columns = [
        pl.Series("row", np.repeat(np.arange(len(lists)), list(map(len, lists)))).set_sorted(),
        pl.Series("candidates", [getattr(one, "action", one) for one in flat], pl.String),
        pl.Series("scores", [getattr(one, "score", None) for one in flat], pl.Float64),
    ]
    return pl.DataFrame(columns).group_by("row", maintain_order=True).all().get_columns()[1:]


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
