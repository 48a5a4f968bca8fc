"""Runs the jobs, and remembers how each last went."""

import logging
import threading
import time
from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from analytics.facts.workspace import Workspace
from analytics.figures.running import RunningSummary
from analytics.figures.summary import summarize
from analytics.plan.model import Plan
from analytics.plan.reloading import PlanFile
from formats.cleaning import clean_text
from formats.errors import TiebreakError
from ingest.intake import Outcome
from ingest.workers import Workers
from queries.routes.jobs import JobRun
from store.leases import lease
from tiebreak.jobs import alerts, journal, plan, pull, reports, retention, traces, verdicts, watch
from tiebreak.jobs.job import Job, JobContext
from tiebreak.service.metrics import Metrics
from tiebreak.settings import Settings

log = logging.getLogger(__name__)

_AREAS = (alerts, journal, plan, pull, reports, retention, traces, verdicts, watch)
_REFRESH = "refresh"
_QUIET_SECONDS = 0.05  # new records are read once none has come for this long


class Scheduler:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.metrics = Metrics(workspace)
        self.last_runs: dict[str, JobRun] = {}
        self._workspace = workspace
        self.plan_file = PlanFile(settings.plan, workspace.plan) if settings.plan else None
        if self.plan_file:
            workspace.plan_source = self.plan_file.current
        self._context = JobContext(
            settings, workspace, self.records_arrived, threading.Event(), self.plan_file
        )
        self._failures_in_a_row: Counter[str] = Counter()
        self._arrived = threading.Event()
        # When cores are short, taking events in comes before summarising them.
        self._deriving = Workers(1, partial(_deriving_workspace, settings), niceness=15)
        if settings.ingest_workers:
            workspace.deriver = partial(self._deriving.run, Workspace.derive)
        workspace.precomputed_queries[summarize, None, None] = RunningSummary()
        self._refresh = Job(_REFRESH, settings.refresh_seconds, workspace.refresh)
        jobs = [self._refresh, *(job for area in _AREAS for job in area.jobs(self._context))]
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(jobs))},
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )
        for job in jobs:
            self.metrics.job_failures.labels(job.name)
            self._scheduler.add_job(
                self._run, "interval", [job], seconds=job.every_seconds, next_run_time=_now()
            )
        self._eager = threading.Thread(target=self._refresh_eagerly, name=_REFRESH, daemon=True)

    def __enter__(self) -> None:
        self._scheduler.start()
        self._eager.start()

    def __exit__(self, *_: object) -> None:
        self._context.stopping.set()
        self._arrived.set()
        self._deriving.close()
        self._scheduler.shutdown()
        self._eager.join()

    def records_arrived(self, source: str, outcome: Outcome) -> None:
        self.metrics.count(source, outcome)
        if outcome.accepted:
            self._arrived.set()

    def _refresh_eagerly(self) -> None:
        """Between scheduled refreshes, so that a sender sees its events at once."""
        stopping = self._context.stopping
        while not stopping.is_set() and self._arrived.wait():
            self._arrived.clear()
            if not stopping.wait(_QUIET_SECONDS) and not self._arrived.is_set():
                self._run(self._refresh)

    def _run(self, job: Job) -> None:
        started, clock, failure = _now(), time.monotonic(), None
        try:
            with (
                lease(self._workspace.store, job.name)
                if job.exclusive
                else nullcontext(True) as won
            ):
                if not won:
                    return
                job.run()
        except Exception as error:
            if self._context.stopping.is_set():
                return
            expected = isinstance(error, TiebreakError | OSError)
            # The text of an unexpected error could quote a request.
            failure = clean_text(str(error)) if expected else type(error).__name__
            self.metrics.job_failures.labels(job.name).inc()
            log.error(
                "job failed", extra={"job": job.name, "cause": failure}, exc_info=not expected
            )
        self._failures_in_a_row[job.name] = self._failures_in_a_row[job.name] + 1 if failure else 0
        if not failure or job.is_failing(self._failures_in_a_row[job.name]):
            self._context.failures[job.name] = failure
        seconds = time.monotonic() - clock
        self.metrics.job_seconds.labels(job.name).observe(seconds)
        self.last_runs[job.name] = JobRun(
            name=job.name, started_at=started, seconds=round(seconds, 3), failure=failure
        )


def _deriving_workspace(settings: Settings) -> Workspace:
    """Deriving reads no plan, and a worker must start even while the plan file is broken."""
    return Workspace(settings.open_store(), settings.home, Plan(()))


def _now() -> datetime:
    return datetime.now(UTC)
