"""Stored replay runs, and where their two versions diverged."""

from fastapi import APIRouter

from analytics.traces.inputs import stored_replays
from analytics.traces.runs import ReplayDiff, diff_runs
from analytics.traces.stored_runs import RunPage, list_runs
from queries.routes.dependencies import CurrentWorkspace, Limit, Offset

router = APIRouter(tags=["Traces"])


@router.get("/v1/runs")
def get_runs(workspace: CurrentWorkspace, limit: Limit = 50, offset: Offset = 0) -> RunPage:
    """The stored replay runs, newest first."""
    return list_runs(workspace, limit, offset)


@router.get("/v1/runs/{id:path}")
def get_run(id: str, workspace: CurrentWorkspace, utterance: str | None = None) -> ReplayDiff:
    """Where a run's versions A and B diverged, and why."""
    return diff_runs(stored_replays(workspace.store, id), utterance)
