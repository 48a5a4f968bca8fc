"""Whether a trace holds enough to be judged, and what it lacks where it does not."""

from collections import Counter

from analytics.traces.calls import ToolCall, describe, identity, outcome
from formats.result import Result
from formats.text_format import counted
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span, by_trace, orphans
from formats.traces.values import parsed

NO_AGENT_SPANS = "no span is an agent, a model call or a tool call in a known convention"


class TraceEvidence(Result):
    trace_id: str
    sources: list[str]
    spans: int
    judgeable: bool
    gaps: list[str]  # empty where it is judgeable
    tool_calls: list[ToolCall]


class Evidence(Result):
    traces: list[TraceEvidence]


def examine(spans: list[Span], policy: Policy | None) -> Evidence:
    """With a policy, only what that policy needs counts as missing."""
    return Evidence(traces=[_examine(trace, policy) for trace in by_trace(spans).values()])


def _examine(spans: list[Span], policy: Policy | None) -> TraceEvidence:
    calls = [span for span in spans if span.kind is Kind.TOOL]
    lacking = Counter(filter(None, (_lack(call, policy) for call in calls)))
    gaps = missing_spans(spans) + [f"{counted(n, 'call')} of {gap}" for gap, n in lacking.items()]
    if not has_agent_spans(spans):
        gaps.append(NO_AGENT_SPANS)
    return TraceEvidence(
        trace_id=spans[0].trace_id,
        sources=sorted({span.source for span in spans}),
        spans=len(spans),
        judgeable=not gaps,
        gaps=gaps,
        tool_calls=[
            describe(c, outcome(c, policy.tool(c.name) if policy else None)) for c in calls
        ],
    )


class Unread(Result):
    """The spans that follow no known convention, and those that may hide a call."""

    spans: int
    like_model_calls: int
    like_tool_calls: int


def unread(spans: list[Span]) -> Unread:
    """Of one trace."""
    like = Counter(span.resembles for span in spans)
    return Unread(
        spans=sum(not span.understood for span in spans),
        like_model_calls=like[Kind.MODEL],
        like_tool_calls=like[Kind.TOOL],
    )


def has_agent_spans(spans: list[Span]) -> bool:
    return any(span.kind is not Kind.STEP for span in spans)


def missing_spans(spans: list[Span]) -> list[str]:
    """Signs that part of a trace was not recorded, or has not arrived yet."""
    gaps = []
    if parents := {span.parent_id for span in orphans(spans)}:
        gaps.append(f"{counted(len(parents), 'parent span')} missing; the trace may be unfinished")
    for name in unrecorded_tools(spans):
        gaps.append(f"the model asked for {name}, but no call of it is recorded")
    return gaps


def unrecorded_tools(spans: list[Span]) -> list[str]:
    """Those that a model asked for, with no call to show for it."""
    called = {span.name for span in spans if span.kind is Kind.TOOL}
    return sorted({name for span in spans for name in span.requested_tools if name} - called)


def _lack(call: Span, policy: Policy | None) -> str | None:
    tool = policy.tool(call.name) if policy else None
    if policy and not tool:
        return f"{call.name}, which the policy does not cover"
    if tool and not tool.side_effect:
        return None
    if call.arguments is None:
        return f"{call.name} without arguments; turn on content capture, or export with io fields"
    if not isinstance(parsed(call.arguments), dict):
        return f"{call.name} with arguments that have no names; pass them by keyword"
    if tool and (fields := [name for name, value in identity(call, tool).items() if not value]):
        return f"{call.name} with {', '.join(fields)} missing or masked"
    return None
