"""Signs that assistants are not set up as the plan says. Each reads `activity_of`'s rows."""

from collections.abc import Iterable, Iterator

import polars as pl
import polars.selectors as cs

from analytics.figures.summary import NEEDS_DETECTION, NEEDS_REQUESTS
from analytics.health.activity import at_own_point
from analytics.health.results import HealthWarning, Sender, event_query
from analytics.metrics.catalog import DIVERGENCE
from analytics.metrics.expressions import counts_at
from analytics.plan.model import PlannedExperiment
from formats.routing import STATIC, TYPEAGENT, UNTAGGED
from formats.text_format import counted, listed

CONTEXT_WEIGHT = "context-weight"
NAMED = 5  # of each kind of stray value, the commonest; tags and strategies are free text

_strategy = pl.col("strategy")
_totals = (pl.sum("events"), pl.min("first"))
_typeagent = pl.col("producer") == TYPEAGENT
# Those who can be asked to change a setting. A router's users cannot.
_senders = pl.col("tester").filter(_typeagent).unique().sort()


def cannot_diverge(typeagents: Iterable[PlannedExperiment]) -> Iterator[HealthWarning]:
    for each in typeagents:
        if not each.can_diverge and any(c.metric is DIVERGENCE for c in each.success):
            yield HealthWarning(
                check="cannot-diverge",
                experiment=each.id,
                message=f"{each.strategy} on {each.point} always picks what first-match picks.",
                advice="Spend no testers on it: try another strategy at this point.",
            )


def no_denominator(runs: pl.DataFrame) -> Iterator[HealthWarning]:
    testers = (
        runs.filter(_typeagent, pl.col("own_point") != STATIC)
        .group_by("experiment", "tester")
        .agg(
            pl.col("events").filter(at_own_point()).sum(),
            pl.sum("requests"),
            watched=pl.col("requests").filter(counts_at(pl.col("own_point"))).sum(),
            first=pl.min("first"),
        )
        .filter(pl.col("watched") == 0, pl.col("events") + pl.col("requests") > 0)
    )
    for experiment, tester, events, requests, _, first in _commonest(testers).iter_rows():
        sent = (
            f"made {counted(requests, 'request')}, all with detection off"
            if requests
            else f"sent {counted(events, 'collision event')} but no requests"
        )
        yield HealthWarning(
            check="no-denominator",
            experiment=experiment,
            tester=tester,
            count=requests or events,
            message=f"{tester} {sent}, and so is in no collision rate.",
            advice=f"A rate needs {NEEDS_DETECTION if requests else NEEDS_REQUESTS}.",
            events=event_query(experiment=experiment, tester=tester, since=first),
        )


def other_strategy(runs: pl.DataFrame) -> Iterator[HealthWarning]:
    # context-weight is on by default and runs before any strategy, so it is no mistake.
    stray = runs.filter(
        at_own_point(), _strategy != pl.col("own_strategy"), _strategy != CONTEXT_WEIGHT
    )
    groups = stray.group_by("experiment", "kind", "strategy", "own_strategy").agg(
        *_totals, _senders
    )
    for experiment, kind, strategy, planned, events, first, who in _commonest(groups).rows():
        yield HealthWarning(
            check="other-strategy",
            experiment=experiment,
            count=events,
            message=f"{counted(events, 'event')} used {strategy}, not the plan's {planned}.",
            advice=(
                f"Have {_names(who)} run `@config collision {kind} strategy {planned}`."
                if who
                else "Give the route records and the plan the same `strategy`."
            ),
            events=event_query(experiment=experiment, kind=kind, strategy=strategy, since=first),
            senders=_named(who),
        )


def other_point(runs: pl.DataFrame) -> Iterator[HealthWarning]:
    stray = runs.filter(~at_own_point())
    groups = stray.group_by("experiment", "kind", "own_point").agg(*_totals, _senders)
    for experiment, kind, planned, events, first, who in _commonest(groups).iter_rows():
        remedy = (
            f"Have {_names(who)} check for a setting left from another experiment"
            if who
            else "Give the route records and the plan the same `point`"
        )
        yield HealthWarning(
            check="other-point",
            experiment=experiment,
            count=events,
            message=f"{counted(events, 'event')} came from {kind}, not the plan's {planned}.",
            advice=f"No criterion reads them. {remedy}.",
            events=event_query(experiment=experiment, kind=kind, since=first),
            senders=_named(who),
        )


def context_weight(runs: pl.DataFrame) -> Iterator[HealthWarning]:
    first_in_line = runs.filter(
        _typeagent, at_own_point(), _strategy == CONTEXT_WEIGHT, _strategy != pl.col("own_strategy")
    )
    groups = first_in_line.group_by("experiment", "kind", "own_strategy").agg(
        pl.sum("decided"), pl.min("first")
    )
    for experiment, kind, planned, decided, first in groups.filter(pl.col("decided") > 0).rows():
        yield HealthWarning(
            check="context-weight",
            experiment=experiment,
            count=decided,
            message=f"context-weight decided {counted(decided, 'collision')} before {planned} ran.",
            advice=f"They say nothing about {planned}, yet count in its latency and misroutes.",
            events=event_query(
                experiment=experiment,
                kind=kind,
                strategy=CONTEXT_WEIGHT,
                decided="true",
                since=first,
            ),
        )


def outside_the_plan(activity: pl.DataFrame) -> Iterator[HealthWarning]:
    tags = (
        activity.filter(pl.col("own_point").is_null())
        .group_by("experiment")
        .agg(pl.sum("events", "requests"), _senders)
        .sort("events", "requests", "experiment", descending=[True, True, False])
    )
    untagged = pl.col("experiment") == UNTAGGED
    for _, events, requests, who in tags.filter(untagged, pl.col("events") > 0).iter_rows():
        yield HealthWarning(
            check="untagged",
            count=events,
            message=f"{_both(events, requests)} had no experiment tag, so no verdict uses them.",
            advice=(
                f"Have {_names(who)} run `@config collision telemetry experimentId ID`."
                if who
                else "Give each route record an `experiment`."
            ),
            events=event_query(experiment=UNTAGGED),
            senders=_named(who),
        )
    for tag, events, requests, who in tags.filter(~untagged).head(NAMED).iter_rows():
        yield HealthWarning(
            check="unplanned",
            count=events,
            message=f"The tag {tag!r:.80}, on {_both(events, requests)}, is not in the plan.",
            advice=(
                f"Add it to the plan to get a verdict, or have {_names(who)} correct it."
                if who
                else "A verdict needs it in a plan: `tiebreak plan init --for router` writes one."
            ),
            events=event_query(experiment=tag),
            senders=_named(who),
        )


def _names(testers: list[str]) -> str:
    others = [counted(len(testers) - NAMED, "other")] if len(testers) > NAMED else []
    return listed([*testers[:NAMED], *others])


def _named(testers: list[str]) -> list[Sender]:
    return [Sender(tester=each) for each in testers[:NAMED]]


def _both(events: int, requests: int) -> str:
    counts = {"event": events, "request": requests}
    return " and ".join(counted(number, noun) for noun, number in counts.items() if number)


def _commonest(groups: pl.DataFrame) -> pl.DataFrame:
    ordered = groups.sort(-pl.col("events"), *groups.drop("events", cs.list()).columns)
    return ordered.filter(pl.int_range(pl.len()).over("experiment") < NAMED)
