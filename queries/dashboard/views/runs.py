"""Replay runs, and where the two versions parted ways on each utterance."""

from collections.abc import Sequence

from fastapi import Response
from fastapi.responses import RedirectResponse

from analytics.facts.workspace import Workspace
from analytics.typeagent.replays.divergence import CauseKind, UtteranceDiff
from analytics.typeagent.replays.sources import stored_parts
from analytics.typeagent.replays.utterances import step_through
from formats.errors import NotFound
from queries import steps_text
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.runs import get_run, get_runs

router = page_router()


@router.get("/runs")
def runs(page: CurrentPage, workspace: CurrentWorkspace) -> Response:
    result = get_runs(workspace, *page.span("runs"))
    page.fetched("runs", result.runs, result.total)
    return page.render("runs")


@router.get("/run")
def run(
    page: CurrentPage,
    workspace: CurrentWorkspace,
    id: str = "",  # either id may be empty, and an empty parameter never arrives
    utterance: str | None = None,
    occurrence: int = 1,
    steps: bool = False,
    cause: CauseKind | None = None,
    file: str | None = None,
) -> Response:
    if steps:
        return _steps(page, workspace, id, utterance or "", occurrence)
    result = get_run(id, workspace)
    traces = result.traces
    if cause:
        traces = [
            t for t in traces if t.cause and (t.cause.kind, t.cause.file_name) == (cause, file)
        ]
    page.table("causes", result.runs[0].groups, 10)
    table = page.table("utterances", traces)
    position = _position(traces, utterance, occurrence) if utterance else 0
    pages_before, selected = divmod(position, table.size)
    if utterance and pages_before + 1 != table.number:
        return RedirectResponse(page.here(**{"utterances-page": pages_before + 1}))
    return page.render("run", run=result.runs[0], selected=selected, cause=cause, file=file)


def _steps(page: Page, workspace: Workspace, id: str, utterance: str, occurrence: int) -> Response:
    result = step_through(stored_parts(workspace.store, id), utterance, workspace)
    trace = result.traces[_position(result.traces, utterance, occurrence)]
    page.table("others", trace.other_runs, 10)
    return page.render("run_steps", trace=trace, text=steps_text)


def _position(traces: Sequence[UtteranceDiff], utterance: str, occurrence: int) -> int:
    rows = [(each.utterance_id, each.occurrence) for each in traces]
    if (utterance, occurrence) not in rows:
        raise NotFound(f"no utterance here has the id {utterance!r:.80}")
    return rows.index((utterance, occurrence))
