"""Which weeks are due a report, and how many records the store holds for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from analytics.facts.index import index_of
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.plan.model import Plan
from analytics.traces.scanner import Scanner
from analytics.traces.stored_spans import SPANS
from formats.times import HOUR_MS
from formats.traces.spans import Kind
from queries.report.building import Sources
from queries.report.weeks import Week
from store.decisions import read_decisions
from store.erasing.version import erasure_version
from store.reports import Inputs, Tally

WEEKS_BACK = 260  # anything older is taken for a wrong clock
QUIET_WEEKS = 8  # a longer silence is a pause in the rollout, and gets no reports

_SLOT_MS = HOUR_MS // 4  # in every time zone, a week begins on a quarter of an hour


class Slot(NamedTuple):
    start: int
    records: int
    last_received: int


@dataclass(frozen=True)
class History:
    """All that decides whether a finished week's report is written or revised."""

    this_week: Week
    plan: Plan
    erasures: str | None
    events: Sequence[Slot]
    tool_spans: Sequence[Slot]
    active: frozenset[Week]  # with a collision, a request, a decision or a risky repeat

    def weeks_due(self) -> set[Week]:
        """Those in which something happened, and the short silences after them."""
        due = {week for week in self.active if self.this_week + -WEEKS_BACK <= week}
        for week, following in pairwise(sorted({*due, self.this_week})):
            if (apart := (following.monday - week.monday).days // 7) - 1 <= QUIET_WEEKS:
                due.update(week + n for n in range(1, apart))
        return due

    def inputs(self, week: Week) -> Inputs:
        tallies = _tally(self.events, week), _tally(self.tool_spans, week)
        return Inputs(week.time_zone, *tallies, self.erasures)


def read_history(sources: Sources, now: int) -> History:
    """Of the last refresh. Where nothing is new, this costs two reads of the store."""
    workspace = sources.workspace
    week = Week.containing(now, workspace.plan.time_zone)
    found = sources.repeats(None, week.start, limit=0)
    times = [
        *workspace.ask(_active_slots, week.start),
        *_repeat_times(sources, week, (found.high or 0) + (found.medium or 0)),
        *(each.time for each in read_decisions(workspace.store) if each.time < week.start),
    ]
    # Two days past this week's start, so that it covers a report in any other time zone.
    until = week.start + 48 * HOUR_MS
    return History(
        this_week=week,
        plan=workspace.plan,
        erasures=erasure_version(workspace.store),
        events=workspace.ask(_event_slots, until),
        tool_spans=_tool_span_slots(workspace, until),
        active=frozenset(Week.containing(time, week.time_zone) for time in times),
    )


@lru_cache(1)
def _repeat_times(sources: Sources, this_week: Week, total: int) -> list[int]:
    """Worked out again only when their total changes."""
    scanner = Scanner(sources.retry_policy, sources.retry_window_hours)
    repeats = scanner.repeats(sources.workspace, None, this_week.start)
    return [repeat.later.span.start // 1_000_000 for repeat in repeats]


def _tally(slots: Sequence[Slot], week: Week) -> Tally:
    start, end = week.start, week.end
    so_far = [each for each in slots if each.start < end]
    return Tally(
        in_week=sum(each.records for each in so_far if each.start >= start),
        to_end_of_week=sum(each.records for each in so_far),
        last_received=max((each.last_received for each in so_far), default=0),
    )


def _slot(time: pl.Expr) -> pl.Expr:
    return (time // _SLOT_MS * _SLOT_MS).alias("slot")


def _tally_slots(facts: Facts) -> pl.DataFrame:
    slot = _slot(pl.col("time"))
    routes = pl.concat(rows.select("day", slot) for rows in (facts.collisions, facts.requests))
    records = facts.records.group_by("day", slot).agg(
        pl.n_unique("record_id"), pl.max("received_at")
    )
    active = routes.unique().with_columns(active=True)
    return records.join(active, on=["day", "slot"], how="left").collect()


def _active_slots(facts: Facts, until: int) -> list[int]:
    return facts.daily(_tally_slots).filter("active", pl.col("slot") < until)["slot"].to_list()


def _event_slots(facts: Facts, until: int) -> list[Slot]:
    slots = facts.daily(_tally_slots).filter(pl.col("slot") < until).sort("slot")
    return list(map(Slot._make, slots.select("slot", "record_id", "received_at").iter_rows()))


def _tool_span_slots(workspace: Workspace, until: int) -> list[Slot]:
    return index_of(workspace, SPANS).ask(_count_tool_spans, until)


def _count_tool_spans(spans: pl.LazyFrame, until: int) -> list[Slot]:
    began = pl.col("start") // 1_000_000
    slots = (
        spans.filter(began < until, kind=Kind.TOOL.value)
        .group_by(_slot(began))
        .agg(pl.struct("trace_id", "span_id", "partial").n_unique())
    )
    return [Slot(start, count, 0) for start, count in slots.sort("slot").collect().iter_rows()]
