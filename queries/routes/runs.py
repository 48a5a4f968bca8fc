"""Stored replay runs, and where their two versions diverged."""

from typing import Annotated

from fastapi import APIRouter, Query

from analytics.typeagent.replays.runs import ReplayDiff, diff_runs
from analytics.typeagent.replays.sources import stored_parts
from analytics.typeagent.replays.stored_runs import RunPage, list_runs
from analytics.typeagent.replays.utterances import SteppedDiff, step_through
from formats.errors import BadInput
from queries.routes.dependencies import CurrentWorkspace, Limit, Offset

router = APIRouter(tags=["Traces"])


@router.get("/v1/runs")
def get_runs(workspace: CurrentWorkspace, limit: Limit = 50, offset: Offset = 0) -> RunPage:
    """The stored replay runs, newest first."""
    return list_runs(workspace, limit, offset)


@router.get("/v1/runs/{id:path}")
def get_run(
    id: str,
    workspace: CurrentWorkspace,
    utterance: str | None = None,
    steps: Annotated[
        bool, Query(description="Add the utterance's grammar steps, and its rows in other runs")
    ] = False,
) -> SteppedDiff | ReplayDiff:
    """Where a run's versions A and B diverged, and why."""
    if not steps:
        return diff_runs(stored_parts(workspace.store, id), utterance)
    if utterance is None:
        raise BadInput("steps are of one utterance: pass `utterance` with its id")
    return step_through(stored_parts(workspace.store, id), utterance, workspace)
