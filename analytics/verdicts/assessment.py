"""All that the routes say about one experiment. It is worked out once for each refresh."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from analytics.health.advice import Advisor, advisor_of, commands_for
from analytics.metrics.catalog import AMOUNTS, COLLISION_RATE, MEASURED, RATES
from analytics.metrics.model import MeasuredMetric, RateMetric
from analytics.plan.model import PlannedExperiment, Role
from analytics.stats.rates import Rate, rate
from analytics.verdicts.criteria import Measurement, value_of
from analytics.verdicts.evidence import Evidence, Extent
from analytics.verdicts.leaving_out import Carrier, carriers
from analytics.verdicts.measuring import measure_criterion
from analytics.verdicts.results import RunAmount, RunRate, TesterFigures
from analytics.verdicts.samples import Sample
from formats.text_format import counted

TESTERS_LISTED = 20


@dataclass(frozen=True)
class Assessment:
    """It holds nothing that grows with the traffic."""

    planned: PlannedExperiment  # with the commands that fit its producer
    time_zone: str
    extent: Extent
    baseline: Extent | None
    advisor: Advisor
    needed: Mapping[MeasuredMetric, str]
    # Of the criteria that the routes decide, by role and id. The scope that decides comes first.
    measurements: Mapping[tuple[Role, str], list[Measurement]]
    carriers: Mapping[str, list[Carrier]]  # by the id of a goal that is met
    rates: list[RunRate]
    amounts: list[RunAmount]
    main_metric: RateMetric  # the first rate that a criterion reads
    by_tester: list[TesterFigures]

    def needs(self, metric: MeasuredMetric, sample: Sample) -> str:
        return _needs(metric, sample, self.needed[metric])


def assess(own: Evidence, baseline: Evidence | None) -> Assessment:
    planned, facts = own.planned, own.runs.facts
    measurements = {
        (role, one.id): measure_criterion(one, role, one.metric, own, baseline)
        for role, one in planned.checked
        if isinstance(one.metric, MeasuredMetric)
    }
    metrics = (criterion.metric for _, criterion in planned.criteria)
    main = next((metric for metric in metrics if isinstance(metric, RateMetric)), COLLISION_RATE)
    activity = own.runs.activity.filter(experiment=planned.id) if own.extent.days else None
    return Assessment(
        planned=commands_for(facts, planned, own.extent.producer),
        time_zone=facts.plan.time_zone,
        extent=own.extent,
        baseline=baseline.extent if baseline else None,
        advisor=advisor_of(facts, own.extent.producer),
        needed={metric: own.needs(metric) for metric in MEASURED},
        measurements=measurements,
        carriers={
            id_: list(carriers(found, own, baseline, activity))
            for (role, id_), (found, *_) in measurements.items()
            if activity is not None and (role, found.state) == ("success", "met")
        },
        rates=[_run_rate(metric, own, baseline) for metric in RATES],
        amounts=_amounts(own, baseline),
        main_metric=main,
        by_tester=[] if activity is None else list(_busiest_testers(own, main, activity)),
    )


def _needs(metric: MeasuredMetric, sample: Sample, otherwise: str) -> str:
    """What would give a sample a value."""
    if sample.size and isinstance(metric, RateMetric) and metric.min_rated:
        return f"{counted(metric.min_rated, 'rated request')} ({sample.rated} so far)"
    return otherwise


def _rate(metric: RateMetric, sample: Sample, evidence: Evidence) -> Rate:
    tally = (0, 0) if value_of(metric, sample) is None else sample.tally
    return rate(*tally, _needs(metric, sample, evidence.needs(metric)))


def _run_rate(metric: RateMetric, own: Evidence, baseline: Evidence | None) -> RunRate:
    sample, votes = own.sample(metric, metric.scopes[0])
    found = RunRate(
        metric=metric.name,
        title=metric.title,
        rate=_rate(metric, sample, own),
        baseline=None,
        repeats=sample.repeats,
        with_repeats=own.extent.figures.rate(metric).value,
        rated=sample.rated if metric.min_rated else None,
    )
    if baseline:
        other, their_votes = baseline.sample(metric, metric.scopes[0])
        found.baseline = _rate(metric, other, own)
        found.baseline_rated = other.rated if metric.min_rated else None
        if found.rate.of and found.baseline.of and (estimate := votes.against(their_votes)):
            found.difference = estimate.rounded()
    return found


def _amounts(own: Evidence, baseline: Evidence | None) -> list[RunAmount]:
    return [
        RunAmount(
            metric=amount.name,
            title=amount.title,
            unit=amount.unit,
            value=own.extent.figures.amount(amount),
            baseline=baseline and baseline.extent.figures.amount(amount),
        )
        for amount in AMOUNTS
    ]


def _busiest_testers(
    own: Evidence, metric: RateMetric, activity: pl.DataFrame
) -> Iterator[TesterFigures]:
    events = pl.when(pl.col("point") == own.planned.point).then("events")
    testers = activity.select("tester", "requests", events).group_by("tester").sum()
    order = [pl.col("requests") + pl.col("events"), pl.col("tester").cast(pl.String)]
    busiest = testers.top_k(TESTERS_LISTED, by=order, reverse=[False, True])
    sample, votes = own.sample(metric, metric.scopes[0])
    tallies = {} if value_of(metric, sample) is None else votes.of_testers(busiest["tester"])
    needs = _needs(metric, sample, own.needs(metric))
    for row in busiest.sort(order, descending=[True, False]).iter_rows(named=True):
        hits, of = tallies.get(row["tester"], (0, 0))
        yield TesterFigures(**row, main_rate=rate(int(hits), int(of), needs))
