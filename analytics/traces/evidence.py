"""Whether a trace holds enough to be judged, and what it lacks where it does not."""

from collections import Counter

from analytics.traces.calls import ToolCall, describe, identity, outcome
from analytics.traces.failures import Step, as_step, failed_spans
from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls
from analytics.traces.tool_calls import tool_calls
from analytics.traces.unseen import Unread, blind_spots, lookalike_warnings, requested_tools, unread
from formats.result import Result
from formats.text_format import counted
from formats.traces.capture import how_to_record
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span, by_trace, clock_order, orphans
from formats.traces.tools import STRUCTURED_ANSWER
from formats.traces.values import parsed

NO_AGENT_SPANS = "no span is an agent, a model call or a tool call in a known convention"


class TraceEvidence(Result):
    trace_id: str
    sources: list[str]
    spans: int
    unread: Unread
    errors: list[Step]  # every failure, wherever it happened
    judgeable: bool
    gaps: list[str]  # empty where it is judgeable
    tool_calls: list[ToolCall]


class Evidence(Result):
    traces: list[TraceEvidence]


def examine(spans: list[Span], policy: Policy | None) -> Evidence:
    """With a policy, only what that policy needs counts as missing."""
    return Evidence(traces=[_examine(trace, policy) for trace in by_trace(spans).values()])


def _examine(spans: list[Span], policy: Policy | None) -> TraceEvidence:
    forest = Forest(spans)
    tools, began = tool_calls(forest), beginning(spans)
    calls = sorted(tools.values(), key=clock_order)
    lacking = Counter(filter(None, (_lack(call, policy) for call in calls)))
    gaps = missing_spans(spans) + [f"{counted(n, 'call')} of {gap}" for gap, n in lacking.items()]
    gaps += blind_spots(forest)
    if not has_agent_spans(spans):
        gaps.append(NO_AGENT_SPANS)
    return TraceEvidence(
        trace_id=spans[0].trace_id,
        sources=sorted({span.source for span in spans}),
        spans=sum(span.kind is not Kind.SAMPLE for span in spans),
        errors=[as_step(s, began) for s in failed_spans(forest, model_calls(forest) | tools)],
        unread=unread(spans),
        judgeable=not gaps,
        gaps=gaps,
        tool_calls=[
            describe(c, outcome(c, policy.tool(c.name) if policy else None)) for c in calls
        ],
    )


def beginning(spans: list[Span]) -> int:
    """Of a trace, some of whose spans may have no time."""
    return min((span.start for span in spans if span.start), default=0)


def has_agent_spans(spans: list[Span]) -> bool:
    return any(span.kind is not Kind.STEP for span in spans)


def missing_spans(spans: list[Span]) -> list[str]:
    """Signs that part of a trace was not recorded, or has not arrived yet."""
    gaps = []
    if parents := {span.parent_id for span in orphans(spans)}:
        gaps.append(f"{counted(len(parents), 'parent span')} missing; the trace may be unfinished")
    for name in unrecorded_tools(spans):
        gaps.append(f"the model asked for {name}, but no call of it is recorded")
    resumed = {(s.name, s.call_id) for s in spans if s.kind is Kind.TOOL and not s.deferred}
    for name in sorted(
        {s.name for s in spans if s.deferred and (s.name, s.call_id) not in resumed}
    ):
        gaps.append(f"a call of {name} waits for approval, and has not run in this trace")
    return [*gaps, *lookalike_warnings(spans)]


def unrecorded_tools(spans: list[Span]) -> list[str]:
    """Those that a model asked for, with no call to show for it."""
    called = {span.name for span in spans if span.kind is Kind.TOOL}
    return sorted(set(requested_tools(Forest(spans))) - called - {STRUCTURED_ANSWER})


def _lack(call: Span, policy: Policy | None) -> str | None:
    tool = policy.tool(call.name) if policy else None
    if policy and not tool:
        return f"{call.name}, which the policy does not cover"
    if tool and not tool.side_effect:
        return None
    if call.arguments is None:
        return f"{call.name} without arguments. {how_to_record(call).removesuffix('.')}"
    if not isinstance(parsed(call.arguments), dict):
        return f"{call.name} with arguments that have no names; pass them by keyword"
    if tool and (fields := [name for name, value in identity(call, tool).items() if not value]):
        return f"{call.name} with {', '.join(fields)} missing or masked"
    return None
