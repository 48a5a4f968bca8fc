"""What a deployment tool polls. deploy/argo is the example."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from analytics.verdicts.gate import GateVerdict, gate
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Verdicts"])

MaxAge = Annotated[
    int, Query(alias="maxAgeSeconds", ge=1, description="Of its last route, and outcome")
]


@router.get("/v1/gate")
def get_gate(
    request: Request, workspace: CurrentWorkspace, experiment: str, max_age: MaxAge = 600
) -> GateVerdict:
    """The verdict, held back while it may be out of date. 404 outside the plan."""
    scheduler, fault = request.app.state.scheduler, None
    if scheduler.plan.problem:
        fault = "the plan cannot be read"
    elif (refresh := scheduler.last_runs.get("refresh")) and refresh.failure:
        fault = "the last refresh failed"
    return gate(workspace, experiment, max_age * 1000, fault)
