"""The experiments' figures."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from analytics.facts.workspace import Workspace
from analytics.figures.breakdown import Breakdown, By, break_down
from analytics.figures.latency import LatencyDistribution, latency_distribution
from analytics.figures.summary import Experiment, summarize, summarize_one
from formats.result import Result
from formats.times import to_datetime
from queries.routes.dependencies import CurrentWorkspace, Window

router = APIRouter(tags=["Experiments"])


class Experiments(Result):
    as_of: datetime = Field(description="Everything acknowledged before this time is included")
    experiments: list[Experiment]


@router.get("/v1/experiments")
async def list_experiments(workspace: CurrentWorkspace, window: Window) -> Experiments:
    """The experiments that have data, sorted by id."""
    if workspace.has_answer(summarize, *window):  # the commonest read need not wait for a thread
        return _experiments(workspace, window)
    return await run_in_threadpool(_experiments, workspace, window)


def _experiments(workspace: Workspace, window: tuple[int | None, int | None]) -> Experiments:
    as_of = workspace.as_of  # first, so that it never claims more than the answer holds
    summary = workspace.ask(summarize, *window)
    return Experiments(as_of=to_datetime(as_of), experiments=summary.experiments)


@router.get("/v1/experiments/{id:path}")
def get_experiment(id: str, workspace: CurrentWorkspace, window: Window) -> Experiment:
    """One experiment. 404 where neither the plan nor the data knows it."""
    return workspace.ask(summarize_one, id, *window)


@router.get("/v1/breakdowns/{by}")
def get_breakdown(
    by: By, workspace: CurrentWorkspace, window: Window, experiment: str | None = None
) -> Breakdown:
    """The same figures for each day, tester or classifier."""
    return workspace.ask(break_down, by, experiment or None, *window)


@router.get("/v1/latency")
def get_latency(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
) -> LatencyDistribution:
    """How many events fall into each range of elapsedMs."""
    return workspace.ask(latency_distribution, experiment or None, kind or None, *window)
