"""The requests or events behind each count of a gain and of a what-if."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.review.comparison import match_keys
from analytics.review.labels import Labels
from analytics.review.picks import (
    Selection,
    is_context_weight,
    last_picks,
    name_of,
    picked_events,
    selected_events,
)
from analytics.what_if.implicit_labels import implicit_labels, with_changes
from formats.result import Result
from formats.times import to_datetime

OfEvents = Literal["replayed", "diverged", "not-replayable", "context-weight"]
ByRatings = Literal["rated", "rated-fixed", "rated-broken", "rated-unsure"]
ByLabels = Literal["compared", "differing", "fixed", "broken", "neither", "unlabelled"]
Count = Literal[ByLabels, ByRatings, OfEvents]


@dataclass(frozen=True)
class Behind:
    count: Count
    first_match: str | None = None
    picked: str | None = None


class Pick(Result):
    id: str = Field(description="Of the collision event")
    timestamp: datetime
    request_id: str | None
    request: str | None
    tester: str
    kind: str
    first_match: str | None
    picked: str | None
    label: str | None


class Picks(Result):
    total: int
    unit: Literal["request", "event"]
    picks: list[Pick] = Field(description="The newest first")


def list_picks(
    facts: Facts, selection: Selection, labels: Labels, behind: Behind, limit: int, offset: int = 0
) -> Picks:
    rows = _counted(facts, selection, behind.count).select(
        *("event_id", "time", "request_id", "request", "phrase", "tester", "kind"),
        first_match=name_of("first_match"),
        picked=name_of("chosen"),
    )
    named = {"first_match": behind.first_match, "picked": behind.picked}
    found = rows.filter(True, *(pl.col(k) == name for k, name in named.items() if name)).collect()
    if behind.count in ("fixed", "broken", "neither", "unlabelled"):
        found = found.filter(_outcomes(found, labels) == behind.count)
    page = found.sort("time", "event_id", descending=True).slice(offset, limit)
    return Picks(
        total=len(found),
        unit="event" if behind.count in get_args(OfEvents) else "request",
        picks=[
            Pick(
                **row,
                id=f"{row['event_id']:016x}",
                timestamp=to_datetime(row["time"]),
                label=label.action if (label := labels.standing.get(row["phrase"])) else None,
            )
            for row in page.iter_rows(named=True)
        ],
    )


def _counted(facts: Facts, selection: Selection, count: Count) -> pl.LazyFrame:
    events, diverged = picked_events(facts, selection), pl.col("diverged")
    if count in get_args(ByLabels):
        return last_picks(events).filter(diverged | (count == "compared"))
    if count in get_args(ByRatings):
        rated = with_changes(events, implicit_labels(facts, selected_events(facts, selection)))
        return rated if count == "rated" else rated.filter(change=count.removeprefix("rated-"))
    conditions = {
        "replayed": diverged.is_not_null(),
        "diverged": diverged,
        "not-replayable": diverged.is_null() & ~is_context_weight(),
        "context-weight": is_context_weight(),
    }
    return events.filter(conditions[count])


def _outcomes(rows: pl.DataFrame, labels: Labels) -> pl.Series:
    keys = {phrase: label.key or "" for phrase, label in labels.standing.items()}
    key = pl.col("phrase").replace_strict(keys, default=None, return_dtype=pl.String)
    now, before = (key == match_keys(rows[side]) for side in ("picked", "first_match"))
    outcome = (
        pl.when(key.is_null())
        .then(pl.lit("unlabelled"))
        .when(now == before)
        .then(pl.lit("neither"))
        .when(now)
        .then(pl.lit("fixed"))
        .otherwise(pl.lit("broken"))
    )
    return rows.select(outcome).to_series()
