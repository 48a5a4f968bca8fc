"""Agent traces: risky retries among all of them, and one as a waterfall."""

from functools import lru_cache

import polars as pl
from fastapi import Response

from analytics.facts.workspace import Workspace
from analytics.traces.evidence import TraceEvidence, examine
from analytics.traces.index import index_of
from analytics.traces.inputs import stored_source
from analytics.traces.stored_spans import SPANS
from analytics.traces.timeline import Timeline, timelines, waterfall
from analytics.traces.trace_list import list_traces
from formats.traces.policy import Policy
from queries.dashboard.page import CurrentPage, page_router
from queries.dashboard.tables import CSV_ROWS
from queries.routes.dependencies import CurrentWorkspace, Window
from queries.routes.traces import RetryPolicy, get_retry_findings

router = page_router()

_FINDINGS, _LINES = 3, 200


@router.get("/traces")
def traces(
    page: CurrentPage, workspace: CurrentWorkspace, policy: RetryPolicy, window: Window
) -> Response:
    span = page.span("findings", _FINDINGS)
    retries = get_retry_findings(page.request, workspace, policy, window, *span)
    page.fetched(
        "findings", retries.findings, (retries.high or 0) + (retries.medium or 0), _FINDINGS
    )
    result = list_traces(workspace, *page.span("traces"), *window)
    page.fetched("traces", result.traces, result.total)
    return page.render("traces", retries=retries)


@router.get("/trace")
def trace(
    id: str,
    page: CurrentPage,
    workspace: CurrentWorkspace,
    policy: RetryPolicy,
    utility: bool = False,
) -> Response:
    indexed = index_of(workspace, SPANS).ask(_count_spans, id)
    # Until a trace is indexed, nothing tells when it changes.
    analyze = _analyzed if indexed else _analyzed.__wrapped__
    timeline, evidence = analyze(workspace, id, policy, indexed)
    lines = [line for line in waterfall(timeline.root) if utility or not line[0].folded]
    limit, offset = page.span("spans", _LINES)
    rows = [
        (call or node).model_dump(exclude={"calls", "children", "branches"})
        | {"depth": node.depth + bool(call), "folded": node.folded}
        for node, call in lines[offset : offset + limit]
    ]
    page.fetched("spans", rows, len(lines), _LINES)
    findings = get_retry_findings(page.request, workspace, policy, (None, None), CSV_ROWS).findings
    own = [f for f in findings if timeline.trace_id in (f.earlier.trace_id, f.later.trace_id)]
    page.table("findings", own, _FINDINGS)
    calls = {each.span_id: each for each in evidence.tool_calls}
    return page.render("trace", timeline=timeline, evidence=evidence, calls=calls, utility=utility)


def _count_spans(spans: pl.LazyFrame, trace_id: str) -> int:
    return int(spans.filter(trace_id=trace_id).select(pl.len()).collect().item())


@lru_cache(maxsize=2)
def _analyzed(
    workspace: Workspace, trace_id: str, policy: Policy | None, _indexed_spans: int
) -> tuple[Timeline, TraceEvidence]:
    """Remembered while the trace keeps its size: a long one takes seconds, and has many pages."""
    spans = stored_source(workspace.store, trace_id, whole=False).spans
    return timelines(spans).timelines[0], examine(spans, policy).traces[0]
