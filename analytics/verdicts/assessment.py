"""All that the events say about one experiment. It is worked out once for each refresh."""

from dataclasses import dataclass
from functools import cached_property

from analytics.metrics.catalog import COLLISION_RATE, RATES
from analytics.metrics.model import MeasuredMetric, RateMetric
from analytics.plan.model import BASELINE, Criterion, PlannedExperiment, Role
from analytics.stats.differences import difference
from analytics.stats.rates import Rate, rate
from analytics.verdicts.criteria import Measurement, value_of
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.results import RunRate, TesterFigures
from analytics.verdicts.samples import Sample, SampleKey, key_of
from formats.text_format import counted


@dataclass(frozen=True)
class Assessment:
    planned: PlannedExperiment
    evidence: Evidence
    baseline: Evidence | None

    @cached_property
    def measurements(self) -> dict[tuple[Role, str], Measurement]:
        """Of the criteria that the events decide, by role and id."""
        return {
            (role, each.id): self._measure(each, role, each.metric)
            for role, each in self.planned.criteria
            if isinstance(each.metric, MeasuredMetric)
        }

    def _measure(self, criterion: Criterion, role: Role, metric: MeasuredMetric) -> Measurement:
        key, other = key_of(metric, criterion), self.baseline
        baseline = other.sample(key) if other and criterion.limit == BASELINE else None
        return Measurement(criterion, role, metric, self.evidence.sample(key), baseline)

    @cached_property
    def main_metric(self) -> RateMetric:
        """The rate that the experiment is about: the first that a criterion reads."""
        metrics = (each.metric for _, each in self.planned.criteria)
        return next((each for each in metrics if isinstance(each, RateMetric)), COLLISION_RATE)

    @cached_property
    def rates(self) -> list[RunRate]:
        return [self._run_rate(metric) for metric in RATES]

    @cached_property
    def by_tester(self) -> list[TesterFigures]:
        metric = self.main_metric
        sample = self.evidence.sample(SampleKey(metric))
        tallies = {} if value_of(metric, sample) is None else sample.by_tester
        needs = self.needs(metric, sample)
        return [
            TesterFigures(
                tester=name,
                figures=own,
                main_rate=rate(*map(int, tallies.get(name, (0, 0))), needs),
            )
            for name, own in self.evidence.by_tester.items()
        ]

    def needs(self, metric: MeasuredMetric, sample: Sample) -> str:
        """What would give a sample a value."""
        if sample.size and isinstance(metric, RateMetric) and metric.min_rated:
            return f"{counted(metric.min_rated, 'rated request')} ({sample.rated} so far)"
        return metric.needs_from(self.evidence.producer)

    def _run_rate(self, metric: RateMetric) -> RunRate:
        own = self.evidence.sample(SampleKey(metric))
        other = self.baseline and self.baseline.sample(SampleKey(metric))
        ours, theirs = self._rate(metric, own), other and self._rate(metric, other)
        known = other and ours.of and theirs and theirs.of
        estimate = difference(own.by_tester, other.by_tester) if other and known else None
        return RunRate(
            metric=metric.name,
            title=metric.title,
            rate=ours,
            baseline=theirs,
            difference=estimate.rounded() if estimate else None,
            repeats=own.repeats,
            rated=own.rated if metric.min_rated else None,
            baseline_rated=other.rated if other and metric.min_rated else None,
        )

    def _rate(self, metric: RateMetric, sample: Sample) -> Rate:
        tally = (0, 0) if value_of(metric, sample) is None else sample.tally
        return rate(*tally, self.needs(metric, sample))
