"""The experiment page's form, which records decisions."""

from typing import Annotated

from fastapi import Form, Response
from fastapi.responses import RedirectResponse

from analytics.facts.workspace import Workspace
from analytics.verdicts.deciding import decide
from analytics.verdicts.decisions import run_of
from formats.errors import BadInput
from formats.times import parse_bound
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.views.experiment import UNCHANGED, Draft, show
from queries.links import experiment_url
from queries.routes.dependencies import CurrentWorkspace
from store.decisions import read_decisions

forms = page_router()


@forms.post("/experiment")
def record(
    id: str, draft: Annotated[Draft, Form()], page: CurrentPage, workspace: CurrentWorkspace
) -> Response:
    try:
        recorded = _record(workspace, id, draft, page.request.state.token_name or draft.author)
    except BadInput as error:
        response = show(page, workspace, id, (None, None), draft, str(error))
        response.status_code = 400
        return response
    return RedirectResponse(experiment_url(id, recorded=recorded), 303)


def _record(workspace: Workspace, id_: str, draft: Draft, author: str) -> int | str:
    """The decision's id, or `UNCHANGED`."""
    plan, kind = workspace.plan, draft.kind
    run = run_of(plan.require(id_), read_decisions(workspace.store))
    is_fresh = draft.seen is None or all(decision.id <= draft.seen for decision in run.decisions)
    if kind == "status" and draft.status == run.status and is_fresh:
        return UNCHANGED
    if kind == "start" and not draft.confirmed:
        raise BadInput("tick the box to confirm that a new run should start")
    backdated = kind == "start" and draft.since
    return decide(
        workspace,
        id_,
        kind,
        author=author,
        note=draft.note.replace("\r\n", "\n"),
        status=draft.status if kind == "status" else None,
        criterion=draft.criterion if kind.endswith("waiver") else None,
        since=parse_bound(draft.since, "the start", plan.time_zone) if backdated else None,
        seen=draft.seen,
    ).id
