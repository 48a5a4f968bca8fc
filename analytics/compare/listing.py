"""The requests behind each count of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl
from pydantic import Field

from analytics.compare.comparison import Comparison
from analytics.compare.outcomes import NAMES, OutcomeName
from analytics.compare.pairing import PAIRS, conformed
from analytics.compare.results import pick_name
from analytics.review.labels import Labels
from formats.result import Result
from formats.times import to_datetime

Count = Literal["differing", "fixed", "broken", "neither", "unclear", "unlabelled"]

_WORST_FIRST = ("broken", "unlabelled", "unclear", "neither", "right", "fixed")


@dataclass(frozen=True)
class Behind:
    count: Count = "differing"
    old: str | None = None
    picked: str | None = None
    either: str | None = None  # the old pick or the new


class Pick(Result):
    request_id: str | None
    timestamp: datetime | None
    tester: str | None
    request: str | None = Field(description="Its text")
    old: str
    new: str
    old_trace_id: str | None
    new_trace_id: str | None
    label: str | None
    outcome: OutcomeName


class Picks(Result):
    total: int
    picks: list[Pick] = Field(description="The broken first, and then the newest")


def list_picks(
    comparisons: Sequence[Comparison],
    labels: Labels,
    behind: Behind,
    limit: int | None,
    offset: int = 0,
) -> Picks:
    shown = ("id", "time", "tester", "text", "phrase", "old", "new", "old_trace_id", "new_trace_id")
    schema = pl.Schema({name: PAIRS[name] for name in shown})  # only traces give the last two
    answered = (
        one.answered(conformed(one.differing, schema), labels.standing) for one in comparisons
    )
    rows = pl.concat(answered).with_columns(
        pick_name(pl.col("old", "new")),
        pl.col("outcome").replace_strict(dict(enumerate(NAMES)), return_dtype=pl.String),
    )
    old, new, outcome = pl.col("old"), pl.col("new"), pl.col("outcome")
    wanted = [
        (behind.count != "differing", outcome == behind.count),
        (behind.old, old == pl.lit(behind.old)),
        (behind.picked, new == pl.lit(behind.picked)),
        (behind.either, (old == pl.lit(behind.either)) | (new == pl.lit(behind.either))),
    ]
    rows = rows.filter(True, *(condition for is_asked, condition in wanted if is_asked))
    order = [outcome.cast(pl.Enum(_WORST_FIRST)), -pl.col("time"), pl.col("text"), pl.col("id")]
    page = rows.sort(order).slice(offset, limit).rename({"id": "request_id", "text": "request"})
    picks = [
        Pick(**row, timestamp=row["time"] and to_datetime(row["time"]))
        for row in page.iter_rows(named=True)
    ]
    return Picks(total=len(rows), picks=picks)
