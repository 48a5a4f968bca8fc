"""Compares a rate in one window with the same rate in the window before."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from analytics.changes.contributions import OTHERS, contributions, counts
from analytics.changes.results import Changes, Contributor, Contributors, Move
from analytics.changes.wording import explain
from analytics.facts.tables import Facts
from analytics.figures.filters import find_rate
from analytics.figures.focus import focus_of
from analytics.figures.groups import NO_PHRASE, pair, phrase
from analytics.figures.measures import needs
from analytics.figures.rows import Focus, sample_rows, vote
from analytics.figures.tallies import counts as counts_by_day
from analytics.metrics.catalog import COLLISION_RATE, rated
from analytics.metrics.model import RateMetric
from analytics.stats.differences import pooled
from analytics.stats.rates import PLACES, Rate, rate
from formats.errors import BadInput
from formats.times import DAY_MS, to_datetime, to_iso

DEFAULT_CONTRIBUTORS = 1000

_DEFAULT_LENGTH = 7 * DAY_MS
_MINUTE_MS = 60_000
_GROUPS = tuple(Contributors.model_fields)


class Windows(NamedTuple):
    before_since: int
    since: int
    until: int


def windows_of(since: int | None, until: int | None, now: int) -> Windows:
    """Seven days unless it has a start, and up to now unless it has an end."""
    if until is None:
        until = (now // _MINUTE_MS + 1) * _MINUTE_MS  # so that an answer serves for a minute
    if since is None:
        since = until - _DEFAULT_LENGTH
    if since >= until:
        raise BadInput(f"the window from {to_iso(since)} to {to_iso(until)} has no length")
    return Windows(max(2 * since - until, 0), since, until)


def find_changes(
    facts: Facts,
    experiment: str,
    metric: str,
    windows: Windows,
    kind: str | None = None,
    strategy: str | None = None,
    limit: int = DEFAULT_CONTRIBUTORS,
) -> Changes:
    """With a `limit` of 0 it has no contributors, which is far quicker."""
    measured, focus = find_rate(metric), focus_of(facts, experiment, kind, strategy)
    rows = sample_rows(facts.between(windows.before_since, windows.until), focus, measured)
    groups = {"tester": pl.col("tester"), "pair": pair(), "phrase": phrase()} if limit else {}
    if limit and measured is COLLISION_RATE:
        groups["phrase"] = pl.when("collided").then(phrase()).otherwise(pl.lit(NO_PHRASE))
    sample = rows.select(
        **groups,
        vote=vote(),
        hit=measured.hit,
        rated=rated(),
        after=pl.col("time") >= windows.since,
    ).collect()
    has_both = sample["after"].n_unique() == 2
    move = _move(sample, focus, measured, "" if has_both else _needs(facts, focus, measured))
    lists: dict[str, list[Contributor]] = {by: [] for by in _GROUPS}
    if has_both and limit:
        for by, found in lists.items():
            totals = sample.group_by(key=by).agg(**counts())
            # A request that did not collide has no pair, and its text may not be known.
            whole_sample = measured is COLLISION_RATE and by != "tester"
            for row in contributions(totals, limit, whole_sample=whole_sample).iter_rows(
                named=True
            ):
                links = _links(focus, measured, windows, {by: row["key"]})
                found.append(
                    Contributor(
                        **row | _rates(row, f"a {measured.noun} in this window"),
                        **(dict.fromkeys(links) if row["key"] == OTHERS else links),
                    )
                )
    return Changes.model_validate(
        dict(move)
        | {name: to_datetime(time) for name, time in windows._asdict().items()}
        | _links(focus, measured, windows, {})
        | {"kind": focus.point, "contributors": lists}
    )


def _needs(facts: Facts, focus: Focus, metric: RateMetric) -> str:
    own = facts.of(focus.experiment).daily(counts_by_day)
    whose = own.select(pl.max("producer"), pl.sum("requests")).row(0, named=True)
    return needs(facts, metric, whose | {"point": focus.point})


def _rates(row: Mapping[str, Any], needs: str) -> dict[str, Rate]:
    return {
        "before": rate(row["hits_before"], row["of_before"], needs),
        "after": rate(row["hits"], row["of"], needs),
    }


def _move(sample: pl.DataFrame, focus: Focus, metric: RateMetric, needs: str) -> Move:
    whole = sample.select(**counts()).row(0, named=True)
    ratings = tuple(len(sample.filter("rated", after=after)) for after in (False, True))
    difference = low = high = within_noise = None
    rests_on_repeats = False
    if whole["of"] and whole["of_before"]:
        difference, low, high = _difference(whole)
        within_noise = low <= 0 <= high
        if metric.vote and not within_noise:
            _, least, most = _difference(_votes(sample, metric))
            rests_on_repeats = least <= 0 if difference > 0 else most >= 0
    move = Move(
        experiment=focus.experiment,
        metric=metric.name,
        title=metric.title,
        **_rates(whole, needs),
        difference=difference,
        low=low,
        high=high,
        within_noise=within_noise,
        rests_on_repeats=rests_on_repeats,
        rated_before=ratings[0] if metric.min_rated else None,
        rated=ratings[1] if metric.min_rated else None,
        too_few_ratings=min(ratings) < metric.min_rated,
        explanation="",
    )
    return move.model_copy(update={"explanation": explain(move)})


def _difference(row: Mapping[str, int]) -> tuple[float, float, float]:
    estimate = pooled((row["hits"], row["of"]), (row["hits_before"], row["of_before"]))
    low, high = (round(each, PLACES) for each in estimate.ends)
    return round(estimate.value, 2 * PLACES) + 0.0, low, high


def _votes(sample: pl.DataFrame, metric: RateMetric) -> dict[str, int]:
    hit = pl.any("hit") if metric.vote == "any" else pl.all("hit")
    return sample.group_by("vote", "after").agg(hit).select(**counts()).row(0, named=True)


def _links(
    focus: Focus, metric: RateMetric, windows: Windows, group: Mapping[str, str]
) -> dict[str, dict[str, str]]:
    strategy = focus.strategy if metric.of_events else None
    named = {"experiment": focus.experiment, "kind": focus.point, "strategy": strategy}
    query = {name: value for name, value in named.items() if value}
    query |= {"metric": metric.name, **group}
    start, since, until = map(to_iso, windows)
    return {
        "events": query | {"since": since, "until": until},
        "events_before": query | {"since": start, "until": since},
    }
