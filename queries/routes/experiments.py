"""The experiments' figures."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from analytics.changes.comparing import DEFAULT_CONTRIBUTORS, find_changes, windows_of
from analytics.changes.results import Changes
from analytics.facts.workspace import Workspace
from analytics.figures.filters import measure_matching
from analytics.figures.groups import By
from analytics.figures.latency import LatencyDistribution, latency_distribution
from analytics.figures.measures import GROUPS_LISTED, Groups
from analytics.figures.summary import Experiment, summarize, summarize_one
from analytics.metrics.catalog import RATES
from formats.result import Result
from formats.times import now_ms, to_datetime
from queries.routes.dependencies import CurrentWorkspace, Limit, Window
from queries.routes.events import Offset, Wanted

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


@router.get("/v1/summary")
def get_summary(
    workspace: CurrentWorkspace,
    wanted: Wanted,
    by: By = "point",
    offset: Offset = 0,
    limit: Limit = GROUPS_LISTED,
) -> Groups:
    """Every measure, for each experiment and point, and for each day, tester or the like."""
    return workspace.ask(measure_matching, by, wanted, limit, offset)


@router.get("/v1/changes")
def get_changes(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str,
    metric: Annotated[str, Query(description=", ".join(each.name for each in RATES))],
    kind: Annotated[str | None, Query(description="Else the plan's, or the busiest")] = None,
    strategy: Annotated[str | None, Query(description="Of divergence. Likewise")] = None,
    limit: Limit = DEFAULT_CONTRIBUTORS,
) -> Changes:
    """A rate in a window, by default the last seven days, against the window before it.

    The difference is split among testers, pairs and phrases.
    """
    windows = windows_of(*window, now_ms())
    return workspace.ask(
        find_changes, experiment, metric, windows, kind or None, strategy or None, limit
    )


@router.get("/v1/latency")
def get_latency(
    workspace: CurrentWorkspace,
    window: Window,
    experiment: str | None = None,
    kind: str | None = None,
) -> LatencyDistribution:
    """How many events fall into each range of elapsedMs."""
    return workspace.ask(latency_distribution, experiment or None, kind or None, *window)
