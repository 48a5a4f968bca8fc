"""The plan, the verdicts, and what they rest on."""

from typing import Annotated

from fastapi import APIRouter, Query

from analytics.plan.outline import PlanOutline, outline
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import Decisions, list_decisions
from analytics.verdicts.results import Verdict, Verdicts
from formats.times import parse_window
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Verdicts"])

Until = Annotated[str | None, Query(description="As they stood at this date or time")]


@router.get("/v1/verdicts")
def get_verdicts(
    workspace: CurrentWorkspace, experiment: str | None = None, until: Until = None
) -> Verdicts:
    """Promote, hold or abort for each experiment of the plan, with the data's health."""
    _, end = parse_window(None, until, workspace.plan.time_zone)
    return current_verdicts(workspace, experiment or None, end)


@router.get("/v1/verdicts/{id:path}")
def get_verdict(id: str, workspace: CurrentWorkspace, until: Until = None) -> Verdict:
    """One verdict. 404 where the plan does not have the experiment."""
    return get_verdicts(workspace, workspace.plan.require(id).id, until).verdicts[0]


@router.get("/v1/decisions")
def get_decisions(workspace: CurrentWorkspace, experiment: str | None = None) -> Decisions:
    """Sign-offs, vetoes, waivers, starts, withdrawals, notes and statuses, oldest first."""
    return list_decisions(workspace.store, workspace.plan, experiment or None)


@router.get("/v1/plan")
def get_plan(workspace: CurrentWorkspace) -> PlanOutline:
    """The plan that this process has loaded."""
    return outline(workspace.plan)
