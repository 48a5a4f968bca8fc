"""The experiment page's form, which records decisions."""

from typing import Annotated

from fastapi import Form, Response
from fastapi.responses import RedirectResponse

from analytics.facts.workspace import Workspace
from analytics.verdicts.deciding import decide
from analytics.verdicts.decisions import Run, run_of
from formats.errors import BadInput
from formats.times import now_ms, parse_bound, to_ms
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.text import url
from queries.dashboard.views.experiment import UNCHANGED, Draft, evidence_of
from queries.routes.dependencies import CurrentWorkspace
from store.decisions import read_decisions

forms = page_router()

# A double click, or a reload, sends a form again.
_RESENT_MS = 60_000


@forms.post("/experiment")
def record(
    id: str, draft: Annotated[Draft, Form()], page: CurrentPage, workspace: CurrentWorkspace
) -> Response:
    try:
        recorded = _record(workspace, id, draft, page.request.state.token_name or draft.author)
    except BadInput as error:
        shown = evidence_of(page, workspace, id, None, None)
        response = page.html("experiment", **shown, draft=draft, error=str(error))
        response.status_code = 400
        return response
    return RedirectResponse(url("/experiment", id=id, recorded=recorded), 303)


def _record(workspace: Workspace, id_: str, draft: Draft, author: str) -> int | str:
    """The decision's id, or `UNCHANGED`."""
    plan, kind = workspace.plan, draft.kind
    run = run_of(plan.require(id_), read_decisions(workspace.store))
    if kind == "status" and draft.status == run.status:
        return _just_set(run) or UNCHANGED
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
        once_within_ms=_RESENT_MS,
    ).id


def _just_set(run: Run) -> int | None:
    last = run.decisions[-1] if run.decisions else None
    if last and last.kind == "status" and not last.starts_run:
        return last.id if now_ms() - to_ms(last.time) < _RESENT_MS else None
    return None
