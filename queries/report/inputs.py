"""Which weeks are due a report, and whether what a report rests on has changed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from itertools import pairwise

import polars as pl
from xxhash import xxh3_64_hexdigest

from analytics.facts.tables import Facts
from analytics.metrics.expressions import local_day
from formats.times import to_ms
from queries.report.building import Sources
from queries.report.weeks import Week
from store.decisions import StoredDecision, read_decisions
from store.erasures import erasure_mark
from store.reports import Inputs

WEEKS_BACK = 260  # anything older is taken for a wrong clock
QUIET_WEEKS = 8  # a longer silence is a pause in the rollout, and gets no reports

Digests = Mapping[date, int]  # by Monday


@dataclass(frozen=True)
class History:
    """All that the reports of finished weeks are made from. Equal histories give equal reports."""

    this_week: Week
    erasures: str | None
    events: Digests
    decisions: Sequence[StoredDecision]
    repeats: Mapping[date, int]

    def weeks_due(self) -> set[Week]:
        """Those in which something happened, and the short silences after them."""
        zone = self.this_week.time_zone
        active = {Week(monday, zone) for monday in (*self.events, *self.repeats)}
        active |= {Week.containing(each.time, zone) for each in self.decisions}
        due = {week for week in active if self.this_week + -WEEKS_BACK <= week}
        for week, following in pairwise(sorted({*due, self.this_week})):
            if (apart := (following.monday - week.monday).days // 7) - 1 <= QUIET_WEEKS:
                due.update(week + n for n in range(1, apart))
        return due

    def inputs(self, week: Week) -> Inputs:
        return Inputs(
            week=_digest([self.events.get(week.monday), self.repeats.get(week.monday)]),
            history=_digest(
                [
                    sorted(each for each in self.events.items() if each[0] <= week.monday),
                    [each.id for each in self.decisions if each.time < week.end],
                ]
            ),
            erasures=self.erasures,
        )


def read_history(sources: Sources, now: int) -> History:
    """Of the last refresh. Where nothing is new, this costs two reads of the store."""
    workspace = sources.workspace
    week = Week.containing(now, workspace.plan.time_zone)
    found = sources.repeats(None, week.start, limit=0)
    return History(
        this_week=week,
        erasures=erasure_mark(workspace.store),
        events=workspace.ask(_digests, week.start),
        decisions=[each for each in read_decisions(workspace.store) if each.time < week.start],
        repeats=_repeats_by_week(sources, week, (found.high or 0) + (found.medium or 0)),
    )


@lru_cache(1)
def _repeats_by_week(sources: Sources, this_week: Week, total: int) -> Counter[date]:
    """Worked out again only when their total changes."""
    findings = sources.repeats(None, this_week.start, limit=total).findings
    times = (to_ms(datetime.fromisoformat(each.later.started_at)) for each in findings)
    return Counter(Week.containing(time, this_week.time_zone).monday for time in times)


def _digest(parts: Iterable[object]) -> str:
    return xxh3_64_hexdigest(repr(parts).encode())


_READ = {
    "collisions": ("event_id", "chosen_schema", "diverged"),
    "requests": ("time", "switched_off"),
    "colliding": (
        *("time", "switched_off", "received", "duration_ms", "in_database"),
        *("rating", "category", "resolved"),
    ),
}


def _digests(facts: Facts, until: int) -> Digests:
    """A sum of hashes, which no order of rows changes, of the columns that reports read."""
    facts = facts.between(None, until)
    sums = pl.concat(
        getattr(facts, table)
        .group_by(local_day(facts.plan.time_zone).alias("day"))
        .agg(digest=pl.struct("experiment", "tester", *columns).hash().cast(pl.Int128).sum())
        for table, columns in _READ.items()
    )
    weekly = sums.group_by(pl.col("day").dt.truncate("1w")).agg(pl.sum("digest"))
    return dict(weekly.collect().iter_rows())
