"""Each planned experiment's verdict and figures, as Prometheus gauges.

What is unknown has no sample, and is never zero.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from analytics.compare.results import GainVerdict
from analytics.metrics.catalog import P50, P99
from analytics.plan.model import Status
from analytics.verdicts.results import Call, Guardrail, RunRate, Verdict, Verdicts

_WAIT_SECONDS = 3  # Prometheus gives a scrape ten

_MEANINGS = {
    "verdict": "1 for its verdict, and 0 for the others",
    "status": "1 for the status that people set, and 0 for the others",
    "guardrails": "How many are in this state",
    "testers": "In its current run",
    "requests": "In its current run",
    "events": "Collision events at its own point, in its current run",
    "rate": "From 0 to 1, counting every repeat",
    "judged_rate": "As criteria count it, with each repeated phrase once",
    "judged_rate_low": "Lower end of the judged rate's 95% confidence sequence",
    "judged_rate_high": "Upper end of the judged rate's 95% confidence sequence",
    "difference": "The judged rate less the baseline's",
    "difference_low": "Lower end of the difference's 95% confidence sequence",
    "difference_high": "Upper end of the difference's 95% confidence sequence",
    "latency_p50_seconds": "Time that routing took, for a request",
    "latency_p99_seconds": "Time that routing took, for a request",
    "gain": "1 for its gain's verdict, and 0 for the others",
    "gain_change": "In accuracy, as a share of the compared votes",
    "gain_change_low": "The lower end of its interval",
    "gain_change_high": "The upper end of its interval",
    "gain_actions": "Actions that are harmed, or open",
    "gain_requests": "Requests whose pick differs from the old router's, by what their label says",
}


class _Sample(NamedTuple):
    name: str
    value: float | None
    labels: Mapping[str, str] = {}


class ExperimentGauges(Collector):
    def __init__(self, work_out: Callable[[], Verdicts]) -> None:
        self._work_out = work_out
        self._pool = ThreadPoolExecutor(1, "gauges")
        self._lock = threading.Lock()
        self._latest: Future[Verdicts] | None = None
        self._finished: Verdicts | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        verdicts = self._verdicts()
        meaning = "0 while verdicts cannot be worked out, when the experiments have no gauges"
        yield GaugeMetricFamily("tiebreak_verdicts_available", meaning, verdicts is not None)
        gauges = {
            name: GaugeMetricFamily(f"tiebreak_experiment_{name}", meaning)
            for name, meaning in _MEANINGS.items()
        }
        for verdict in verdicts.verdicts if verdicts else ():
            for name, value, labels in _samples(verdict):
                if value is not None:
                    labels = {"experiment": verdict.id, **labels}
                    gauges[name].add_sample(gauges[name].name, labels, value)
        yield from gauges.values()

    def _verdicts(self) -> Verdicts | None:
        """A slow store must not cost a scrape its other metrics, so it gets the last answer."""
        with self._lock:
            if self._latest is None or self._latest.done():
                self._note(self._latest)
                self._latest = self._pool.submit(self._work_out)
            latest = self._latest
        wait([latest], _WAIT_SECONDS)
        self._note(latest)
        return self._finished

    def _note(self, answer: Future[Verdicts] | None) -> None:
        if answer and answer.done():
            self._finished = None if answer.exception() else answer.result()


def _samples(verdict: Verdict) -> Iterator[_Sample]:
    yield from _one_of("verdict", "verdict", get_args(Call), verdict.verdict)
    yield from _one_of("status", "status", get_args(Status), verdict.status)
    for state in get_args(Guardrail):
        count = sum(each.guardrail == state for each in verdict.criteria)
        yield _Sample("guardrails", count, {"state": state})
    yield _Sample("testers", verdict.testers)
    yield _Sample("requests", verdict.requests)
    yield _Sample("events", verdict.collisions)
    for amount in verdict.amounts:
        if amount.metric in (P50.name, P99.name):
            yield _Sample(f"latency_{amount.title}_seconds", amount.value and amount.value / 1000)
    for rate in verdict.rates:
        yield from _rates(rate)
    gain = verdict.gain
    yield from _one_of("gain", "verdict", get_args(GainVerdict), gain.verdict)
    yield _Sample("gain_change", gain.change.value)
    yield _Sample("gain_change_low", gain.change.low)
    yield _Sample("gain_change_high", gain.change.high)
    for state, actions in (("harmed", gain.harmed), ("open", gain.open)):
        yield _Sample("gain_actions", len(actions), {"state": state})
    for outcome in ("fixed", "broken", "unlabelled"):
        yield _Sample("gain_requests", getattr(gain.requests, outcome), {"outcome": outcome})


def _rates(judged: RunRate) -> Iterator[_Sample]:
    if judged.rate.of:  # unlike misroutes with too few ratings
        yield _Sample("rate", judged.with_repeats, {"metric": judged.metric})
    for name, estimate in (("judged_rate", judged.rate), ("difference", judged.difference)):
        if estimate is not None:
            ends = {
                name: estimate.value,
                f"{name}_low": estimate.low,
                f"{name}_high": estimate.high,
            }
            yield from (_Sample(*each, {"metric": judged.metric}) for each in ends.items())


def _one_of(name: str, label: str, states: tuple[str, ...], current: str) -> Iterator[_Sample]:
    return (_Sample(name, state == current, {label: state}) for state in states)
