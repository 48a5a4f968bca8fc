"""Replay runs, and where the two versions parted ways on each utterance."""

from collections.abc import Sequence

from fastapi import Response
from fastapi.responses import RedirectResponse

from analytics.traces.divergence import CauseKind, UtteranceDiff
from formats.errors import NotFound
from queries.dashboard.page import CurrentPage, page_router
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
    id: str,
    page: CurrentPage,
    workspace: CurrentWorkspace,
    utterance: str | None = None,
    cause: CauseKind | None = None,
    file: str | None = None,
) -> Response:
    result = get_run(id, workspace)
    traces = result.traces
    if cause:
        traces = [
            t for t in traces if t.cause and (t.cause.kind, t.cause.file_name) == (cause, file)
        ]
    page.table("causes", result.runs[0].groups, 10)
    table = page.table("utterances", traces)
    pages_before, selected = divmod(_position(traces, utterance), table.size)
    if utterance and pages_before + 1 != table.number:
        return RedirectResponse(page.here(**{"utterances-page": pages_before + 1}))
    return page.render("run", run=result.runs[0], selected=selected, cause=cause, file=file)


def _position(traces: Sequence[UtteranceDiff], utterance: str | None) -> int:
    ids = [each.utterance_id for each in traces]
    if utterance and utterance not in ids:
        raise NotFound(f"no utterance here has the id {utterance!r:.80}")
    return ids.index(utterance) if utterance else 0
