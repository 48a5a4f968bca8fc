"""A process that runs heavy jobs, so that one which dies is a failed job and no more."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from analytics.facts.workspace import Workspace
from analytics.plan.model import Plan
from analytics.plan_files import PlanInForce
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Verdicts
from formats.errors import TiebreakError
from ingest.retrying import Backoff
from ingest.workers import WorkerDied, Workers
from tiebreak.jobs.failures import Failure
from tiebreak.jobs.job import Job, JobContext
from tiebreak.log_format import log_to_stderr
from tiebreak.settings import Settings

T = TypeVar("T")

NICENESS = 15  # when cores are short, taking events in comes before anything is made of them
_LONGEST_REST_SECONDS = 600
_DIED = "its process died, most likely for want of memory; it is tried again after a pause"


class JobWorker:
    """Runs one job at a time, so a death is that job's alone. It starts when first needed."""

    def __init__(self, context: JobContext) -> None:
        self._context = context
        self._process = Workers(1, partial(_open, context.settings), NICENESS)
        self._turn = threading.Lock()
        first_rest = context.settings.refresh_seconds * 2
        self._rests = defaultdict[str, Backoff](lambda: Backoff(first_rest, _LONGEST_REST_SECONDS))

    def run(self, area: str, job: Job) -> Failure | None:
        """`area` is the module that defines the job. The process makes its own copy from it."""
        return self._call(job.name, _run, area, job.name, self._context.failures.copy())

    def verdicts(self) -> Verdicts:
        return self._call("gauges", _verdicts)

    def close(self, grace_seconds: float = 0) -> None:
        finished = self._turn.acquire(timeout=grace_seconds)
        self._process.close()
        if finished:
            self._turn.release()

    def _call(self, name: str, work: Callable[..., T], *args: Any) -> T:
        """What killed the process would probably do so again, so it rests, longer each time."""
        if (rest := self._rests[name]).is_waiting():
            raise TiebreakError(_DIED)
        try:
            with self._turn:
                # The service's plan, which is the last good one while the plan is broken.
                result = self._process.run(work, self._context.plan.last_good, *args)
        except WorkerDied:
            rest.failed()
            raise TiebreakError(_DIED) from None
        rest.succeeded()
        return result


@dataclass(frozen=True)
class _Inside:
    context: JobContext
    jobs: dict[str, Job] = field(default_factory=dict)

    def under(self, plan: Plan | None) -> Workspace:
        """The service has none while its store has been down from the start."""
        if plan is not None:
            self.context.workspace.plan_source = lambda: plan
        return self.context.workspace


def _open(settings: Settings) -> _Inside:
    log_to_stderr(settings.log_level)
    workspace = settings.open_workspace()
    plan = PlanInForce(workspace.store, settings.plan)
    return _Inside(JobContext(settings, workspace, lambda *_: None, threading.Event(), plan))


def _run(
    inside: _Inside, plan: Plan | None, area: str, name: str, failures: dict[str, str | None]
) -> Failure | None:
    inside.under(plan)
    inside.context.failures.update(failures)
    try:
        if name not in inside.jobs:
            inside.jobs.update({job.name: job for job in import_module(area).jobs(inside.context)})
        inside.jobs[name].run()
    except BaseException as error:  # a panic in polars is no `Exception`
        return Failure.of(error)
    return None


def _verdicts(inside: _Inside, plan: Plan | None) -> Verdicts:
    workspace = inside.under(plan)
    workspace.refresh()
    return current_verdicts(workspace)
