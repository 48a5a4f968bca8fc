"""Runs the jobs, and remembers how each last went."""

import logging
import threading
import time
from collections import Counter
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from functools import partial

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from analytics.facts.workspace import Workspace
from analytics.figures.summary import summarize
from analytics.plan_files import PlanInForce
from analytics.traces.inputs import load_policy
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Verdicts
from ingest.intake import Outcome
from ingest.workers import Workers
from queries.routes.jobs import JobRun
from store.leases import lease
from store.protocol import StoreUnavailable
from tiebreak.jobs import (
    alerts,
    journal,
    mirror,
    plan,
    pull,
    remembering,
    reports,
    retention,
    traces,
    verdicts,
    watch,
)
from tiebreak.jobs.failures import Failure
from tiebreak.jobs.job import ANNOUNCING, UPKEEP, Job, JobContext
from tiebreak.jobs.worker import NICENESS, JobWorker
from tiebreak.service.metrics import Metrics
from tiebreak.settings import Settings

log = logging.getLogger(__name__)

_AREAS = (
    alerts,
    journal,
    mirror,
    plan,
    pull,
    remembering,
    reports,
    retention,
    traces,
    verdicts,
    watch,
)
_REFRESH = "refresh"
_QUIET_SECONDS = 0.05  # new records are read once none has come for this long
_ANNOUNCING_GRACE_SECONDS = 2  # a message that is cut off would be sent again


class Scheduler:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        if settings.retry_policy:
            load_policy(settings.retry_policy)  # a bad one stops the service from starting
        self.metrics = Metrics(workspace, self._verdicts)
        self.last_runs: dict[str, JobRun] = {}
        self._workspace = workspace
        self.plan = PlanInForce(workspace.store, settings.plan)
        workspace.plan_source = self.plan.current
        with suppress(StoreUnavailable):
            self.plan.current()  # a broken one stops the service from starting
        self._context = JobContext(
            settings, workspace, self.records_arrived, threading.Event(), self.plan
        )
        self._failures_in_a_row: Counter[str] = Counter()
        self._arrived = threading.Event()
        self._deriving = Workers(1, settings.open_workspace, NICENESS)
        self._workers: dict[str | None, JobWorker] = {}
        if settings.ingest_workers:
            self._workers = {name: JobWorker(self._context) for name in (UPKEEP, ANNOUNCING)}
            workspace.deriver = partial(self._deriving.run, Workspace.derive)
        workspace.precomputed.append((summarize, None, None))
        self._refresh = Job(_REFRESH, settings.refresh_seconds, workspace.refresh)
        self._areas = {job: area.__name__ for area in _AREAS for job in area.jobs(self._context)}
        jobs = [self._refresh, *self._areas]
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
        for name, worker in self._workers.items():
            worker.close(_ANNOUNCING_GRACE_SECONDS if name == ANNOUNCING else 0)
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
        started, clock = _now(), time.monotonic()
        try:
            with (
                lease(self._workspace.store, job.name)
                if job.exclusive
                else nullcontext(True) as won
            ):
                if not won:
                    return
                failure = self._attempt(job)
        except Exception as error:
            failure = Failure.of(error)
        if failure and self._context.stopping.is_set():
            return
        if failure:
            self.metrics.job_failures.labels(job.name).inc()
            log.error("job failed", extra={"job": job.name, **failure.details})
        cause = failure.cause if failure else None
        self._failures_in_a_row[job.name] = self._failures_in_a_row[job.name] + 1 if cause else 0
        if not cause or job.is_failing(self._failures_in_a_row[job.name]):
            self._context.failures[job.name] = cause
            self.metrics.job_failing.labels(job.name).set(bool(cause))
        seconds = time.monotonic() - clock
        self.metrics.job_seconds.labels(job.name).observe(seconds)
        self.last_runs[job.name] = JobRun(
            name=job.name, started_at=started, seconds=round(seconds, 3), failure=cause
        )

    def _attempt(self, job: Job) -> Failure | None:
        if worker := self._workers.get(job.worker):
            return worker.run(self._areas[job], job)
        job.run()
        return None

    def _verdicts(self) -> Verdicts:
        worker = self._workers.get(ANNOUNCING)
        return worker.verdicts() if worker else current_verdicts(self._workspace)


def _now() -> datetime:
    return datetime.now(UTC)
