"""Stored agent traces, and the analyses of them."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from analytics.traces import retry
from analytics.traces.evidence import Evidence, examine
from analytics.traces.inputs import load_policy, stored_source
from analytics.traces.outline import SpanFilter, SpanPage, SpanSort, list_spans
from analytics.traces.retry import RetryAnalysis
from analytics.traces.scan import RetryFindings
from analytics.traces.scanner import Scanner
from analytics.traces.span_detail import SpanDetail, span_detail
from analytics.traces.stored_outlines import stored_outline
from analytics.traces.timeline import Timelines, timelines
from analytics.traces.trace_list import Sort, TracePage, TraceQuery, list_traces
from formats.errors import BadInput
from formats.traces.policy import Policy, parse_policy
from formats.traces.spans import SpanSource
from queries.routes.dependencies import CurrentWorkspace, Limit, Offset, Window

router = APIRouter(tags=["Traces"])


_PolicyText = Annotated[
    str | None, Query(description="A retry policy as JSON. Default: the service's own")
]
Search = Annotated[
    str, Query(max_length=500, description="Every word must match, in any order and letter case")
]


def _policy(request: Request, policy: _PolicyText = None) -> Policy | None:
    if policy is not None:
        return parse_policy(policy.encode())
    path = request.app.state.settings.retry_policy
    return load_policy(path) if path else None


def _scanner(request: Request, policy: _PolicyText = None) -> Scanner:
    settings = request.app.state.settings
    if policy is not None:
        return Scanner(parse_policy(policy.encode()), settings.retry_window_hours)
    return Scanner.from_file(settings.retry_policy, settings.retry_window_hours)


def _query(
    search: Search = "",
    failed: Annotated[bool, Query(description="Only those in which something failed")] = False,
    findings: Annotated[bool, Query(description="Only those with a risky repeat")] = False,
    sort: Annotated[Sort, Query(description="The newest, or the largest, first")] = "time",
    reverse: bool = False,
) -> TraceQuery:
    return TraceQuery(search, failed, findings, sort, reverse)


def _attempts(
    workspace: CurrentWorkspace,
    attempt: Annotated[list[str], Query(description="A stored trace's id; repeat it, in order")],
) -> list[SpanSource]:
    return [stored_source(workspace.store, id_) for id_ in attempt]


RetryPolicy = Annotated[Policy | None, Depends(_policy)]
CurrentScanner = Annotated[Scanner, Depends(_scanner)]
WantedTraces = Annotated[TraceQuery, Depends(_query)]
Attempts = Annotated[list[SpanSource], Depends(_attempts)]


@router.get("/v1/traces")
def get_traces(
    workspace: CurrentWorkspace,
    window: Window,
    query: WantedTraces,
    scanner: CurrentScanner,
    limit: Limit = 50,
    offset: Offset = 0,
) -> TracePage:
    """The stored agent traces that began in the window, searched by name, id, tool and error."""
    return list_traces(workspace, limit, offset, *window, query, scanner)


@router.get("/v1/traces/{id:path}/spans/{span:path}")
def get_span(id: str, span: str, workspace: CurrentWorkspace) -> SpanDetail:
    """All that a span holds: a model call's conversation, or a tool's arguments and result."""
    return span_detail(stored_outline(workspace, id), span)


@router.get("/v1/traces/{id:path}/spans")
def get_spans(
    id: str,
    workspace: CurrentWorkspace,
    search: Search = "",
    failed: Annotated[bool, Query(description="Only those that failed")] = False,
    unread: Annotated[bool, Query(description="Only those that were not understood")] = False,
    sort: Annotated[SpanSort, Query(description="As a tree, or the longest first")] = "tree",
    limit: Limit = 50,
    offset: Offset = 0,
) -> SpanPage:
    """A trace's spans, without their content."""
    wanted = SpanFilter(search, failed, unread)
    return list_spans(stored_outline(workspace, id), wanted, sort, limit, offset)


@router.get("/v1/traces/{id:path}/timeline")
def get_timeline(id: str, workspace: CurrentWorkspace) -> Timelines:
    """The tree of a trace's agents, model calls and tool calls."""
    return timelines(stored_source(workspace.store, id).spans)


@router.get("/v1/traces/{id:path}")
def get_trace(id: str, workspace: CurrentWorkspace, policy: RetryPolicy) -> Evidence:
    """A trace's tool calls, and whether it holds enough to be judged."""
    return examine(stored_source(workspace.store, id, whole=False).spans, policy)


@router.get("/v1/retry-analysis")
def get_retry_analysis(attempts: Attempts, policy: RetryPolicy) -> RetryAnalysis:
    """Whether these attempts might have repeated a write."""
    if policy is None:
        raise BadInput("there is no retry policy: pass `policy`, or set TIEBREAK_RETRY_POLICY")
    return retry.analyze(attempts, policy)


@router.get("/v1/retry-policy-draft")
def get_retry_policy_draft(attempts: Attempts) -> dict[str, Any]:
    """A retry policy for the tools in these attempts, guessed from their names."""
    return retry.draft_policy(attempts)


@router.get("/v1/retry-findings")
def get_retry_findings(
    request: Request,
    workspace: CurrentWorkspace,
    policy: RetryPolicy,
    window: Window,
    limit: Limit = 50,
    offset: Offset = 0,
) -> RetryFindings:
    """Risky repeats among all stored traces, by the time of the later call."""
    hours = request.app.state.settings.retry_window_hours
    return Scanner(policy, hours).findings(workspace, *window, limit, offset)
