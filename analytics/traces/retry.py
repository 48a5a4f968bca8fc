"""Whether a series of attempts might have repeated a write."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from analytics.traces.calls import guessed_identity
from analytics.traces.evidence import (
    NO_AGENT_SPANS,
    has_agent_spans,
    missing_spans,
)
from analytics.traces.findings import Finding, alike, finding
from analytics.traces.forest import Forest
from analytics.traces.repeats import Verdict, Write, repeats, severity, writes
from analytics.traces.tool_calls import tool_calls
from analytics.traces.unseen import unread, unseen_writes
from formats.cleaning import clean_text
from formats.errors import BadInput
from formats.result import Result
from formats.traces.policy import SCHEMA_VERSION, Policy
from formats.traces.spans import Kind, Span, SpanSource, by_trace, clock_order
from formats.traces.values import as_object, parsed

_READS = re.compile(r"(?i:get|list|look_?up|search|read|find|fetch)(?![a-z])")
_ALSO_WRITES = re.compile(r"_(and|or)_|(And|Or)[A-Z]")


class AttemptSummary(Result):
    attempt: int
    name: str
    trace_ids: list[str]
    tool_calls: int  # less those that an earlier attempt already held


class ToolUse(Result):
    tool: str
    calls: int
    coverage: Literal["side-effect", "read-only", "not-covered"]


class RetryAnalysis(Result):
    verdict: Verdict
    findings: list[Finding]  # the worst first
    attempts: list[AttemptSummary]
    tools: list[ToolUse]
    uncovered_tools: list[str]
    unread_spans: int  # those that follow no known convention
    warnings: list[str]


def analyze(attempts: list[SpanSource], policy: Policy) -> RetryAnalysis:
    traces = by_trace(span for attempt in attempts for span in attempt.spans)
    once = (call for trace in traces.values() for call in tool_calls(Forest(trace)).values())
    unplaced = {(call.trace_id, call.span_id): call for call in once}
    tools = _tool_uses(unplaced.values(), policy)
    in_order: list[Write] = []
    summaries = []
    for number, (name, spans, _) in enumerate(attempts, 1):
        if not has_agent_spans(spans):
            raise BadInput(f"{name}: cannot be judged: {NO_AGENT_SPANS}")
        # A call that two files both hold is one call, in the first of them.
        calls = [call for s in spans if (call := unplaced.pop((s.trace_id, s.span_id), None))]
        in_order += writes(sorted(calls, key=clock_order), policy, number)
        trace_ids = sorted({span.trace_id for span in spans})
        summaries.append(
            AttemptSummary(attempt=number, name=name, trace_ids=trace_ids, tool_calls=len(calls))
        )
    findings = list(map(finding, alike(sorted(repeats(in_order, policy), key=severity))))
    verdict = findings[0].verdict if findings else "SAFE"
    if verdict != "HIGH":  # anything less may pass a gate
        _require_every_write(attempts, traces, policy)
    warnings = [f"trace {id_}: {gap}" for id_, t in traces.items() for gap in missing_spans(t)]
    return RetryAnalysis(
        verdict=verdict,
        findings=findings,
        attempts=summaries,
        tools=tools,
        uncovered_tools=[use.tool for use in tools if use.coverage == "not-covered"],
        unread_spans=sum(unread(trace).spans for trace in traces.values()),
        warnings=warnings,
    )


def _require_every_write(
    attempts: list[SpanSource], traces: dict[str, list[Span]], policy: Policy
) -> None:
    names: dict[str, str] = {}
    for name, spans, _ in attempts:
        for span in sorted(spans, key=clock_order):
            names.setdefault(span.trace_id, name)
    for trace_id, doubt in unseen_writes([traces[id_] for id_ in names], policy):
        raise BadInput(f"{names[trace_id]}: cannot be judged: in trace {trace_id}, {doubt}")


def _tool_uses(calls: Iterable[Span], policy: Policy) -> list[ToolUse]:
    counts = Counter(policy.canonical_name(call.name) or call.name for call in calls)
    uses = []
    for name, count in sorted(counts.items()):
        use = ToolUse(tool=name, calls=count, coverage="not-covered")
        if tool := policy.tool(name):
            use.coverage = "side-effect" if tool.side_effect else "read-only"
        uses.append(use)
    return uses


def draft_policy(attempts: list[SpanSource]) -> dict[str, Any]:
    """A guess from names, for a person to correct. In doubt, a tool has a side effect."""
    arguments: dict[str, list[set[str]]] = {}
    for span in (span for attempt in attempts for span in attempt.spans):
        if span.kind is Kind.TOOL:
            names = set(map(clean_text, as_object(parsed(span.arguments))))
            arguments.setdefault(span.name, []).extend([names] if names else [])
    if not arguments:
        raise BadInput("these attempts hold no tool call to draft a policy from")
    tools = {name: _draft_tool(name, seen) for name, seen in sorted(arguments.items())}
    return {"schema_version": SCHEMA_VERSION, "tools": tools}


def _draft_tool(name: str, arguments: list[set[str]]) -> dict[str, Any]:
    if _READS.match(name) and not _ALSO_WRITES.search(name):
        return {"side_effect": False}
    always = sorted(set.intersection(*arguments)) if arguments else []
    return {"side_effect": True, "identity_fields": guessed_identity(always) or always}
