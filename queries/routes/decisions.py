"""Recording decisions. The application lets only admins in."""

from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field

from analytics.plan.model import Status
from analytics.verdicts.deciding import RecordedDecision, decide
from analytics.verdicts.decisions import Kind
from formats.result import Result
from formats.times import parse_bound
from queries.routes.dependencies import CurrentWorkspace

router = APIRouter(tags=["Verdicts"])


class NewDecision(Result):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    experiment: str
    kind: Kind
    note: str = Field("", description="Why. Only a status or a start may go without")
    status: Status | None = Field(None, description="With kind `status`, and no other")
    criterion: str | None = Field(None, description="With a waiver or its withdrawal: an id")
    since: str | None = Field(
        None, description="With kind `start`: a date or time to backdate it to"
    )
    author: str = Field("anonymous", description="Ignored where there is a token: its name is used")


@router.post("/v1/decisions", status_code=201)
def post_decision(
    new: NewDecision, request: Request, workspace: CurrentWorkspace
) -> RecordedDecision:
    """Record a sign-off, veto, waiver or start, the withdrawal of one, a note or a status."""
    return decide(
        workspace,
        new.experiment,
        new.kind,
        author=getattr(request.state, "token_name", None) or new.author,
        note=new.note,
        status=new.status,
        criterion=new.criterion,
        since=parse_bound(new.since, "since", workspace.plan.time_zone) if new.since else None,
    )
