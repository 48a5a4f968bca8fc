"""Repeats that nobody asked about: the retry table over everything stored, across traces too."""

import polars as pl

from analytics.facts.workspace import Workspace
from analytics.traces.index import index_of
from analytics.traces.repeats import Finding, Repeat, repeats, severity, writes
from analytics.traces.stored_runs import list_runs
from analytics.traces.stored_spans import SPANS, distinct, list_traces
from formats.result import Result
from formats.times import HOUR_MS
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span, clock_order


class RetryFindings(Result):
    scanned: bool  # false without a policy, when the counts are unknown and so null
    window_hours: float
    high: int | None
    medium: int | None
    uncovered_tools: list[str]
    offset: int
    findings: list[Finding]  # HIGH, then MEDIUM; the newest first in each


def retry_findings(
    workspace: Workspace,
    policy: Policy | None,
    window_hours: float,
    since: int | None = None,
    until: int | None = None,
    limit: int = 50,
    offset: int = 0,
) -> RetryFindings:
    """Those whose later call began in [since, until). The earlier one may be from before."""
    risky: list[Repeat] = []
    uncovered: list[str] = []
    if policy:
        window = int(min(window_hours * HOUR_MS, 2**53))
        risky, uncovered = index_of(workspace, SPANS).ask(_scan, policy, window, since, until)
    high = sum(repeat.rule.verdict == "HIGH" for repeat in risky)
    return RetryFindings(
        scanned=policy is not None,
        window_hours=window_hours,
        high=high if policy else None,
        medium=len(risky) - high if policy else None,
        uncovered_tools=uncovered,
        offset=offset,
        findings=[repeat.finding() for repeat in risky[offset : offset + limit]],
    )


def keep_current(workspace: Workspace, policy: Policy | None, window_hours: float) -> None:
    """Index and scan what has arrived, so that no reader has to wait for it."""
    list_runs(workspace)
    list_traces(workspace)
    retry_findings(workspace, policy, window_hours)


def _scan(
    spans: pl.LazyFrame, policy: Policy, window: int, since: int | None, until: int | None
) -> tuple[list[Repeat], list[str]]:
    since, began = since or 0, pl.col("start") // 1_000_000
    calls = distinct(spans.filter(kind=Kind.TOOL.value)).filter(began >= since - window)
    if until is not None:
        calls = calls.filter(began < until)
    names = calls.group_by("name").agg(last=began.max()).collect().rows()
    uncovered = sorted(name for name, last in names if last >= since and not policy.tool(name))
    writing = [name for name, _ in names if (tool := policy.tool(name)) and tool.side_effect]
    rows = calls.filter(pl.col("name").is_in(writing)).drop("kind").collect().iter_rows(named=True)
    in_order = sorted(
        (Span(parent_id=None, kind=Kind.TOOL, **row) for row in rows), key=clock_order
    )
    risky = [
        repeat
        for repeat in repeats(writes(in_order, policy), window * 1_000_000)
        if repeat.rule.verdict != "SAFE" and repeat.later.span.start >= since * 1_000_000
    ]
    risky.reverse()
    return sorted(risky, key=severity), uncovered
