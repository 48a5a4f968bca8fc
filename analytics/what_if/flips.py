"""Picks that differ from first-match's, by pair of actions, with sample requests."""

from collections import defaultdict
from datetime import datetime

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.events import Action
from analytics.review.comparison import current_gain
from analytics.review.gain import Gain
from analytics.review.picks import Selection, selected_events
from analytics.typeagent.collisions.names import as_action
from analytics.what_if.implicit_labels import PICKS
from formats.result import Result
from formats.times import to_datetime

SAMPLES = 3


class Sample(Result):
    request_id: str | None
    tester: str
    request: str | None
    timestamp: datetime


class Flip(Result):
    first_match: Action
    picked: Action
    events: int
    samples: list[Sample] = Field(description="The newest requests, each with another text")


class Flips(Result):
    flips: list[Flip] = Field(description="The most events first")


class FlipsAndGain(Flips):
    gain: Gain


def real_flips(
    facts: Facts,
    experiment: str | None = None,
    since: int | None = None,
    until: int | None = None,
    kind: str | None = None,
) -> Flips:
    """Where a strategy really did pick another action than first-match would have."""
    events = selected_events(facts, Selection(experiment, kind=kind, since=since, until=until))
    return Flips(flips=flips_of(events.filter("diverged")))


def flips_and_gain(workspace: Workspace, of: Selection) -> FlipsAndGain:
    flips = workspace.ask(real_flips, of.experiment, of.since, of.until, of.kind).flips
    return FlipsAndGain(flips=flips, gain=current_gain(workspace, of))


def flips_of(diverged: pl.LazyFrame) -> list[Flip]:
    """Of collision events that all diverged."""
    rows = diverged.select(*PICKS, "request_id", "tester", "request", "time", "event_id")
    counts, newest = pl.collect_all(
        [
            rows.group_by(PICKS).len().sort(-pl.col("len").cast(pl.Int64), *PICKS),
            rows.sort("time", "event_id", descending=True)
            .unique([*PICKS, "request"], keep="first", maintain_order=True)
            .group_by(PICKS, maintain_order=True)
            .head(SAMPLES)
            .select(*PICKS, "request_id", "tester", "request", "time"),
        ]
    )
    samples = defaultdict(list)
    for *flip, request_id, tester, request, time in newest.iter_rows():
        sample = Sample(
            request_id=request_id, tester=tester, request=request, timestamp=to_datetime(time)
        )
        samples[tuple(flip)].append(sample)
    return [
        Flip(
            first_match=as_action(row[:2]),
            picked=as_action(row[2:4]),
            events=row[4],
            samples=samples[row[:4]],
        )
        for row in counts.iter_rows()
    ]
