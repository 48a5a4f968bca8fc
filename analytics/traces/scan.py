"""Repeats that nobody asked about: the retry table over everything stored, across traces too."""

import polars as pl

from analytics.facts.index import index_of
from analytics.facts.workspace import Workspace
from analytics.traces.findings import Finding, alike, finding
from analytics.traces.forest import Forest
from analytics.traces.repeats import Repeat, may_write, repeats, severity, writes
from analytics.traces.stored_spans import SPANS, distinct, spans_in
from analytics.traces.tool_calls import tool_calls
from formats.result import Result
from formats.times import HOUR_MS
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span, by_trace, clock_order


class RetryFindings(Result):
    scanned: bool  # false without a policy, when the counts are unknown and so null
    window_hours: float
    high: int | None  # repeats, of which one finding may have several
    medium: int | None
    uncovered_tools: list[str]
    total: int | None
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
        risky, uncovered = risky_repeats(workspace, policy, window_hours, since, until)
    high = sum(repeat.rule.verdict == "HIGH" for repeat in risky)
    groups = alike(risky)
    return RetryFindings(
        scanned=policy is not None,
        window_hours=window_hours,
        high=high if policy else None,
        medium=len(risky) - high if policy else None,
        uncovered_tools=uncovered,
        total=len(groups) if policy else None,
        offset=offset,
        findings=list(map(finding, groups[offset : offset + limit])),
    )


def risky_repeats(
    workspace: Workspace,
    policy: Policy,
    window_hours: float,
    since: int | None = None,
    until: int | None = None,
) -> tuple[list[Repeat], list[str]]:
    """The HIGH and MEDIUM ones, and the names of the tools that the policy does not cover."""
    window = int(min(window_hours * HOUR_MS, 2**53))
    return index_of(workspace, SPANS).ask(_scan, policy, window, since, until)


def _scan(
    spans: pl.LazyFrame, policy: Policy, window: int, since: int | None, until: int | None
) -> tuple[list[Repeat], list[str]]:
    since, began = since or 0, pl.col("start") // 1_000_000
    calls = distinct(spans.filter(kind=Kind.TOOL.value)).filter(began >= since - window)
    if until is not None:
        calls = calls.filter(began < until)
    names = calls.group_by("name").agg(last=began.max()).collect().rows()
    uncovered = sorted(name for name, last in names if last >= since and not policy.tool(name))
    # Strangers often look up the same thing, so of the uncovered only a renamed write is compared.
    known = (name for name, _ in names if policy.tool(name) or policy.renamed_write(name))
    writing = [name for name in known if may_write(name, policy)]
    in_order = _each_once(calls.filter(pl.col("name").is_in(writing)).collect(), spans)
    risky = [
        repeat
        for repeat in repeats(writes(in_order, policy), policy, window * 1_000_000)
        if repeat.rule.verdict != "SAFE" and repeat.later.span.start >= since * 1_000_000
    ]
    risky.reverse()
    return sorted(risky, key=severity), uncovered


def _each_once(calls: pl.DataFrame, spans: pl.LazyFrame) -> list[Span]:
    """In clock order. Only a trace that calls a tool twice needs the steps that join its calls."""
    repeating = calls.filter(pl.len().over("trace_id", "name") > 1).select("trace_id")
    steps = spans.filter(kind=Kind.STEP.value).join(repeating.lazy(), "trace_id", how="semi")
    traces = by_trace(spans_in(calls) + spans_in(steps.collect()))
    once = (call for trace in traces.values() for call in tool_calls(Forest(trace)).values())
    return sorted(once, key=clock_order)
