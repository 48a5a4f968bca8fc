"""The service's own metrics."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from analytics.facts.workspace import Workspace
from analytics.verdicts.results import Verdicts
from formats.times import now_ms
from ingest.intake import Outcome
from tiebreak.service.experiment_gauges import ExperimentGauges


class Metrics:
    def __init__(self, workspace: Workspace, verdicts: Callable[[], Verdicts]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(ExperimentGauges(verdicts))
        self._records = {
            outcome: Counter(f"tiebreak_records_{outcome}", meaning, ["door"], registry=registry)
            for outcome, meaning in {
                "accepted": "Records that were new",
                "duplicate": "Records that were exact repeats",
                "rejected": "Records that were quarantined",
                "erased": "Records refused as a forgotten tester's, or as past retention",
            }.items()
        }
        for door in ("http", "pull", "watch"):
            self.count(door, Outcome())  # Prometheus sees no increase in a series' first sample
        self.job_failing = Gauge(
            "tiebreak_job_failing",
            "1 until a failing job next works",
            ["job_name"],
            registry=registry,
        )
        self.job_failures = Counter(
            "tiebreak_job_failures", "Scheduled runs that failed", ["job_name"], registry=registry
        )
        self.job_seconds = Histogram(
            "tiebreak_job_seconds", "How long scheduled runs took", ["job_name"], registry=registry
        )
        started = now_ms()
        Gauge(
            "tiebreak_refresh_age_seconds", "Age of the figures being served", registry=registry
        ).set_function(lambda: (now_ms() - (workspace.refreshed_at or started)) / 1000)

    def count(self, door: str, outcome: Outcome) -> None:
        self._records["accepted"].labels(door).inc(outcome.accepted)
        self._records["duplicate"].labels(door).inc(outcome.duplicates)
        self._records["rejected"].labels(door).inc(outcome.rejected)
        self._records["erased"].labels(door).inc(outcome.erased)
