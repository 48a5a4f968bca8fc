"""Signs that the testers are not a fair or steady sample."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.rows import Focus, own_point
from analytics.figures.tallies import count_testers
from analytics.health.results import NAMED, HealthWarning, event_query
from analytics.plan.model import Plan
from analytics.stats.differences import MANY_TESTERS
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


def dominant_tester(activity: pl.DataFrame, plan: Plan) -> Iterator[HealthWarning]:
    shared = tuple(
        Focus(one.id, one.point, None) for one in plan.experiments if one.min_testers > 1
    )
    testers = (
        activity.filter(pl.col("events") > 0)
        .filter(pl.col("point") == own_point(shared))
        .group_by("experiment", "point", "tester")
        .agg(pl.sum("events"), pl.min("first"))
        .with_columns(total=pl.sum("events").over("experiment"))
        .filter(
            pl.col("total") >= DOMINANT_SAMPLE, pl.col("events") / pl.col("total") > DOMINANT_SHARE
        )
    )
    for experiment, kind, tester, events, first, total in sorted(testers.iter_rows()):
        yield HealthWarning(
            check="dominant-tester",
            experiment=experiment,
            tester=tester,
            count=events,
            message=f"{tester} sent {events:,} of the {total:,} events.",
            advice="The figures mostly describe one person. Compare the testers' own.",
            events=event_query(experiment=experiment, kind=kind, tester=tester, since=first),
        )


def last_seen(runs: Facts, activity: pl.DataFrame) -> list[LastSeen]:
    """Those who were last seen in a current run. A session of nobody known is bound to end."""
    # Of a crowd of users, some are always away.
    few = [id_ for id_, count in count_testers(activity).items() if count < MANY_TESTERS]
    watched = activity.filter(pl.col("experiment").is_in(few), ~pl.col("anonymous"))
    if watched.is_empty():
        return []
    ever = runs.in_runs(()).daily(tallies.activity) if runs.starts else activity
    theirs = ever.filter(pl.col("tester").is_in(watched["tester"].unique().implode()))
    latest = theirs.select("tester", "experiment", "last").sort("last", "experiment")
    keys = latest.unique("tester", keep="last").join(watched, latest.columns, "semi")
    return [LastSeen(*row) for row in sorted(keys.iter_rows())]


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


def _tally_skew(facts: Facts) -> pl.DataFrame:
    lead = pl.col("time") - pl.col("received_at")
    skewed = facts.records.filter((lead > AHEAD_MS) | (lead < -BEHIND_MS))
    return (
        skewed.group_by("day", "tester", ahead=lead > 0)
        .agg(
            records=pl.n_unique("record_id"),
            most=lead.abs().max(),
            first=pl.min("time"),
            last=pl.max("time"),
            known=pl.min_horizontal("time", "received_at").min(),
        )
        .collect()
    )


def clock_skew(facts: Facts) -> Iterator[HealthWarning]:
    """A fast clock dates records past the window's end, so it is their arrival that counts."""
    days = Facts(facts.source).daily(_tally_skew).filter(pl.col("known") < (facts.until or 2**62))
    groups = days.group_by("tester", "ahead").agg(
        pl.sum("records"), pl.max("most"), pl.min("first"), pl.max("last")
    )
    gravest = groups.top_k(NAMED, by=["records", "tester"]).sort("tester", "ahead")
    for tester, ahead, records, most, first, last in gravest.iter_rows():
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
