"""Recording decisions. The application lets only admins in."""

from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field

from analytics.plan.model import Status
from analytics.verdicts.decisions import Decision, Kind, record_decision
from formats.result import Result
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Verdicts"])


class NewDecision(Result):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    experiment: str
    kind: Kind
    note: str = Field("", description="Why. Only a status may go without")
    status: Status | None = Field(None, description="With kind `status`, and no other")
    author: str = Field("anonymous", description="Ignored where there is a token: its name is used")


@router.post("/v1/decisions", status_code=201)
def post_decision(new: NewDecision, request: Request, workspace: CurrentWorkspace) -> Decision:
    """Record a sign-off, a veto, the withdrawal of either, a note or a status."""
    return record_decision(
        workspace.store,
        workspace.plan,
        new.experiment,
        new.kind,
        author=getattr(request.state, "token_name", None) or new.author,
        note=new.note,
        status=new.status,
    )
