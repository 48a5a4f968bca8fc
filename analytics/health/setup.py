"""Signs that routers are not set up as the plan says. Each reads `tallies.counts`."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.rows import own_point, own_strategy, planned_focuses
from analytics.figures.tallies import count_testers
from analytics.health.advice import advisor_of
from analytics.health.results import NAMED, Check, HealthWarning, Sender, event_query
from analytics.metrics.catalog import MISROUTE_RATE
from analytics.metrics.wording import capitalized, sentence
from analytics.plan.model import NO_PLAN, Plan
from formats.routing import UNTAGGED
from formats.spelling import did_you_mean
from formats.text_format import counted, listed

PATIENCE = 20  # requests; most go unrated, so fewer say nothing

_TOTALS = (pl.sum("events", "requests"), pl.min("first"), pl.max("producer"))


def no_ratings(runs: Facts, counts: pl.DataFrame) -> Iterator[HealthWarning]:
    """Most of a router's users never rate, so it is only told when none does."""
    crowds = [one.name for one in runs.source.producers if not one.uploader_is_user]
    own = counts.filter(
        pl.col("producer").is_in(crowds), pl.col("experiment").is_in(rated(runs.plan))
    )
    totals = own.group_by("experiment").agg(
        pl.sum("rated"), pl.min("first"), ratable=pl.sum(f"{MISROUTE_RATE.name} of")
    )
    silent = totals.filter(pl.col("ratable") >= PATIENCE, rated=0).sort("experiment")
    for experiment, _, first, requests in silent.iter_rows():
        yield HealthWarning(
            check="no-ratings",
            experiment=experiment,
            count=requests,
            message=f"Nobody has rated any of {counted(requests, 'request')}.",
            advice="Send outcome records with a `rating`, or misroutes go unseen.",
            events=event_query(experiment=experiment, scope="all", since=first),
        )


def no_user(runs: Facts, activity: pl.DataFrame) -> Iterator[HealthWarning]:
    """Where that is why a router's experiment has too few testers."""
    testers = count_testers(activity)
    few = [one.id for one in runs.plan.experiments if 0 < testers.get(one.id, 0) < one.min_testers]
    if not few:
        return
    nameless = runs.daily(_tally_nameless).filter(pl.col("experiment").is_in(few))
    totals = nameless.group_by("experiment").agg(pl.sum("routes"), pl.max("producer"))
    for experiment, routes, producer in totals.sort("experiment").iter_rows():
        yield HealthWarning(
            check="no-user",
            experiment=experiment,
            count=routes,
            message=f"No user is named in {counted(routes, 'route')}, so it has too few testers.",
            advice=advisor_of(runs, producer).how_to_name_users(),
        )


def _tally_nameless(facts: Facts) -> pl.DataFrame:
    nameless = facts.routes.filter(pl.col("voter").is_null())
    return nameless.group_by("day", "experiment", "producer").len("routes").collect()


def rated(plan: Plan) -> list[str]:
    """The experiments whose ratings a criterion reads, baselines included."""
    return [
        id_
        for planned in plan.experiments
        if any(criterion.metric is MISROUTE_RATE for _, criterion in planned.criteria)
        for id_ in filter(None, (planned.id, planned.baseline))
    ]


def against_the_plan(
    runs: Facts, counts: pl.DataFrame, activity: pl.DataFrame
) -> Iterator[HealthWarning]:
    focuses, point, strategy = planned_focuses(runs.plan), pl.col("point"), pl.col("strategy")
    beside = [
        name
        for one in runs.source.producers
        for name in advisor_of(runs, one.name).strategies_beside
    ]
    strays: dict[Check, tuple[str, pl.Expr]] = {
        "other-strategy": (
            "strategy",
            (point == own_point(focuses))
            & (strategy != own_strategy(focuses))
            & ~strategy.is_in(beside),
        ),
        "other-point": ("point", point != own_point(focuses)),
    }
    for check, (field, is_stray) in strays.items():
        keys = ["experiment", *dict.fromkeys(("point", field))]
        groups = counts.filter(is_stray, pl.col("events") > 0).group_by(keys).agg(_TOTALS)
        ordered = groups.sort(-pl.col("events").cast(pl.Int64), *keys)
        for row in ordered.filter(pl.int_range(pl.len()).over("experiment") < NAMED).iter_rows(
            named=True
        ):
            planned, where = runs.plan.require(row["experiment"]), {key: row[key] for key in keys}
            who, senders = _senders(activity.filter(pl.col("events") > 0), where)
            verb = "used" if field == "strategy" else "came from"
            events, meant = counted(row["events"], "event"), getattr(planned, field)
            yield HealthWarning(
                check=check,
                experiment=planned.id,
                count=row["events"],
                message=f"{events} {verb} {row[field]}, not the plan's {meant}.",
                advice=advisor_of(runs, row["producer"]).how_to_correct(
                    field, who, planned, row[field]
                ),
                events=event_query(kind=where.pop("point"), since=row["first"], **where),
                senders=senders,
            )


def outside_the_plan(
    runs: Facts, counts: pl.DataFrame, activity: pl.DataFrame
) -> Iterator[HealthWarning]:
    ids = tuple(planned.id for planned in runs.plan.experiments)
    tags = (
        counts.filter(~pl.col("experiment").is_in(ids))
        .group_by("experiment")
        .agg(*_TOTALS, routed=pl.col("switched_off").is_null().any())
        .sort("events", "requests", "experiment", descending=[True, True, False])
    )
    # An assistant's requests outside any experiment are nothing unusual.
    untagged = tags.filter("routed", experiment=UNTAGGED)
    commonest = tags.filter(pl.col("experiment") != UNTAGGED).head(NAMED)
    for row in pl.concat([untagged, commonest]).iter_rows(named=True):
        tag, (who, senders) = (
            row["experiment"],
            _senders(activity, {"experiment": row["experiment"]}),
        )
        advice = advisor_of(runs, row["producer"]).how_to_correct("experiment", who, None, tag)
        message = f"{_both(row)} had no experiment tag, so no verdict uses them."
        if tag != UNTAGGED:
            meant = did_you_mean(tag, ids)
            message = f"The tag {tag!r:.80}, on {_both(row)}, is not in the plan.{meant}"
            if meant:
                advice = f"Have {who} correct it, or else add it to the plan."
            elif not ids:
                advice = sentence(capitalized(NO_PLAN))
        yield HealthWarning(
            check="untagged" if tag == UNTAGGED else "unplanned",
            count=row["events"],
            message=message,
            advice=advice,
            events=event_query(experiment=tag),
            senders=senders,
        )


def _senders(activity: pl.DataFrame, where: dict[str, str]) -> tuple[str, list[Sender]]:
    """The first few who have a name, in words and for `forget` to find."""
    testers = activity.filter(anonymous=False, **where)["tester"].unique().cast(pl.String)
    named = testers.bottom_k(NAMED).sort().to_list()
    others = [counted(len(testers) - NAMED, "other")] if len(testers) > NAMED else []
    return listed([*named, *others] or ["the sender"]), [Sender(tester=name) for name in named]


def _both(row: dict[str, Any]) -> str:
    counts = {"event": row["events"], "request": row["requests"]}
    return " and ".join(counted(number, noun) for noun, number in counts.items() if number)
