"""Stored agent traces, and the analyses of them."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from analytics.traces import retry
from analytics.traces.evidence import Evidence, examine
from analytics.traces.inputs import load_policy, stored_source
from analytics.traces.retry import RetryAnalysis
from analytics.traces.scan import RetryFindings, retry_findings
from analytics.traces.stored_spans import TracePage, list_traces
from analytics.traces.timeline import Timelines, timelines
from formats.errors import BadInput
from formats.traces.policy import Policy, parse_policy
from formats.traces.spans import SpanSource
from queries.routes.dependencies import CurrentWorkspace, Limit, Offset, Window

router = APIRouter(tags=["Traces"])


def _policy(
    request: Request,
    policy: Annotated[
        str | None, Query(description="A retry policy as JSON. Default: the service's own")
    ] = None,
) -> Policy | None:
    if policy is not None:
        return parse_policy(policy.encode())
    path = request.app.state.settings.retry_policy
    return load_policy(path) if path else None


def _attempts(
    workspace: CurrentWorkspace,
    attempt: Annotated[list[str], Query(description="A stored trace's id; repeat it, in order")],
) -> list[SpanSource]:
    return [stored_source(workspace.store, id_) for id_ in attempt]


RetryPolicy = Annotated[Policy | None, Depends(_policy)]
Attempts = Annotated[list[SpanSource], Depends(_attempts)]


@router.get("/v1/traces")
def get_traces(
    workspace: CurrentWorkspace, window: Window, limit: Limit = 50, offset: Offset = 0
) -> TracePage:
    """The stored agent traces that began in the window, newest first."""
    return list_traces(workspace, limit, offset, *window)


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
    return retry_findings(workspace, policy, hours, *window, limit, offset)
