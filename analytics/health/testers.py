"""Signs that the testers are not a fair or steady sample."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.health.activity import at_own_point
from analytics.health.results import HealthWarning, event_query
from analytics.plan.model import Plan
from analytics.stats.differences import MANY_TESTERS
from formats.routing import TYPEAGENT, UNTAGGED
from formats.text_format import counted
from formats.times import DAY_MS, HOUR_MS

DOMINANT_SHARE, DOMINANT_SAMPLE = 2 / 3, 10
SILENT_MS = 3 * DAY_MS  # longer than a weekend
AHEAD_MS = HOUR_MS // 6
BEHIND_MS = 5 * 365 * DAY_MS  # anything less may be an old file, imported late


class LastSeen(NamedTuple):
    tester: str
    experiment: str
    time: int


def two_experiments(activity: pl.DataFrame) -> Iterator[HealthWarning]:
    """Within one day, a tester's events in one experiment lie between some in another.

    A route names its own experiment, and a router may well assign each request afresh.
    """
    spans = (
        activity.filter("in_run", pl.col("experiment") != UNTAGGED, pl.col("producer") == TYPEAGENT)
        .group_by("tester", "day", "experiment", planned=pl.col("own_point").is_not_null())
        .agg(pl.min("first"), pl.max("last"))
    )
    overlaps = (
        spans.filter("planned")
        .join(spans, on=["tester", "day"], suffix="_other")
        .filter(
            pl.col("experiment") != pl.col("experiment_other"),
            pl.col("first") < pl.col("last_other"),
            pl.col("first_other") < pl.col("last"),
        )
        .group_by("experiment", "tester")
        .agg(
            pl.min("experiment_other"),
            pl.n_unique("day"),
            since=pl.min_horizontal("first", "first_other").min(),
        )
        .sort("experiment", "tester")
    )
    for experiment, tester, other, days, since in overlaps.iter_rows():
        yield HealthWarning(
            check="two-experiments",
            experiment=experiment,
            tester=tester,
            count=days,
            message=f"{tester} was in {experiment} and {other} at once, on {counted(days, 'day')}.",
            advice="One's settings may have shaped the other's events. Keep to one at a time.",
            events=event_query(tester=tester, since=since),
        )


def dominant_tester(runs: pl.DataFrame, plan: Plan) -> Iterator[HealthWarning]:
    shared = [each.id for each in plan.experiments if each.min_testers > 1]
    testers = (
        runs.filter(at_own_point(), pl.col("experiment").is_in(shared))
        .group_by("experiment", "kind", "tester")
        .agg(pl.sum("events"), pl.min("first"))
        .with_columns(total=pl.sum("events").over("experiment"))
        .filter(
            pl.col("total") >= DOMINANT_SAMPLE, pl.col("events") / pl.col("total") > DOMINANT_SHARE
        )
    )
    for experiment, kind, tester, events, first, total in testers.iter_rows():
        yield HealthWarning(
            check="dominant-tester",
            experiment=experiment,
            tester=tester,
            count=events,
            message=f"{tester} sent {events:,} of the {total:,} events.",
            advice="The figures mostly describe one person. Compare the testers' own.",
            events=event_query(experiment=experiment, kind=kind, tester=tester, since=first),
        )


def last_seen(activity: pl.DataFrame) -> list[LastSeen]:
    """Those who were last seen in a current run. A session of nobody known is bound to end."""
    # Of a crowd of users, some are always away.
    few = pl.n_unique("tester").over("experiment") < MANY_TESTERS
    known = activity.filter(~pl.col("anonymous")).with_columns(few=few)
    latest = known.sort("last", "experiment").group_by("tester").last()
    rows = latest.filter("in_run", "few").select("tester", "experiment", "last").sort("tester")
    return [LastSeen(*row) for row in rows.iter_rows()]


def silent_tester(seen: LastSeen, now: int, *, planned: bool = True) -> Iterator[HealthWarning]:
    if now - seen.time > SILENT_MS:
        days = (now - seen.time) // DAY_MS
        tag = "" if planned else f", and was last on the unplanned tag {seen.experiment!r:.80}"
        yield HealthWarning(
            check="silent-tester",
            experiment=seen.experiment if planned else None,
            tester=seen.tester,
            count=days,
            message=f"{seen.tester} has sent nothing for {days:,} days{tag}.",
            advice="Ask whether they stopped, or whether their shipper or exporter did.",
            events=event_query(experiment=seen.experiment, tester=seen.tester),
        )


def clock_skew(facts: Facts, until: int | None) -> Iterator[HealthWarning]:
    lead = pl.col("time") - pl.col("received_at")
    skewed = facts.raw_events.filter((lead > AHEAD_MS) | (lead < -BEHIND_MS))
    if until is not None:
        skewed = skewed.filter(pl.min_horizontal("time", "received_at") < until)
    groups = skewed.group_by("tester", ahead=lead > 0).agg(
        pl.n_unique("record_id"), most=lead.abs().max(), first=pl.min("time"), last=pl.max("time")
    )
    for tester, ahead, records, most, first, last in (
        groups.sort("tester", "ahead").collect().rows()
    ):
        when = "after" if ahead else "before"
        yield HealthWarning(
            check="clock-skew",
            tester=tester,
            count=records,
            message=(
                f"{tester} sent {counted(records, 'record')} dated up to {_duration(most)} "
                f"{when} arrival."
            ),
            advice="Times are kept as sent, so days and weeks may be off. Check that clock.",
            events=event_query(tester=tester, since=first, until=last + 1),
        )


def _duration(ms: int) -> str:
    units = {"year": 365 * DAY_MS, "day": DAY_MS, "hour": HOUR_MS, "minute": HOUR_MS // 60}
    unit = next(name for name, length in units.items() if ms >= 2 * length)
    return counted(round(ms / units[unit]), unit)
