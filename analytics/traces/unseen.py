"""Signs of calls that a trace does not show. No verdict but HIGH may pass over them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls
from analytics.traces.repeats import may_write
from analytics.traces.tool_calls import tool_calls
from formats.result import Result
from formats.text_format import counted
from formats.traces.capture import how_to_record
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span, clock_order, orphans
from formats.traces.tools import HANDOFF_PREFIX

_BETWEEN_NAMES = re.compile(r"[^\w-]+|__")


class Unread(Result):
    """The spans that follow no known convention, and those that may hide a call."""

    spans: int
    like_model_calls: int
    like_tool_calls: int


def unread(spans: list[Span]) -> Unread:
    like = Counter(span.resembles for span in lookalikes(spans))
    return Unread(
        spans=sum(not span.understood or span.resembles is not None for span in spans),
        like_model_calls=like[Kind.MODEL],
        like_tool_calls=like[Kind.TOOL],
    )


def lookalikes(spans: list[Span]) -> list[Span]:
    """Of one trace: what looks like a call, and is neither part of one nor a wrapper of one."""
    if not any(span.resembles for span in spans):
        return []
    near = _calls_near(Forest(spans))
    return [
        span
        for span in spans
        if span.resembles and all(call.kind != span.resembles for call in near[span.span_id])
    ]


def lookalike_warnings(spans: list[Span]) -> Iterator[str]:
    found = lookalikes(spans)
    for kind in (Kind.MODEL, Kind.TOOL):
        if like := [span for span in found if span.resembles == kind]:
            yield (
                f"{counted(len(like), 'span')} not understood, such as {like[0].name!r:.80}, "
                f"may be {kind} calls; they are not counted"
            )


def unseen_writes(traces: list[list[Span]], policy: Policy) -> Iterator[tuple[str, str]]:
    """Each reason to think that a write is missing, with its trace. Traces are in order."""
    waiting: dict[str, list[str]] = {}  # a tool's unanswered requests, each as its trace's id
    seen: Counter[str] = Counter()
    for spans in traces:
        trace_id, forest = spans[0].trace_id, Forest(spans)
        doubts = chain(blind_spots(forest), _lookalike_writes(spans, forest, policy))
        yield from ((trace_id, doubt) for doubt in doubts)
        for name in _writes_among(requested_tools(forest), policy):
            waiting.setdefault(name, []).append(trace_id)
        # After a pause for approval, the call may be in a later trace than its request.
        for name in _writes_among(_answers(spans, forest), policy):
            del waiting.get(name, [])[-1:]
            seen[name] += 1
    for name, asked_in in waiting.items():
        # A tool that the policy does not cover may be a reply's format, asked for and never run.
        if asked_in and (policy.tool(name) or len(asked_in) + seen[name] > 1):
            yield (
                asked_in[0],
                f"the model asked for {name}, but no call of it is there. If this is an "
                "incomplete export, give every page, from the first. Or else trace the tool, or "
                "say in the policy that it has no side effect",
            )


def blind_spots(forest: Forest) -> Iterator[str]:
    """Tools are seen where one is traced, or where every reply shows what it asked for."""
    spans = forest.top_down
    if not any(span.kind is Kind.TOOL for span in spans):
        for call in model_calls(forest).values():
            is_named = all(request.name for request in call.requested)
            if not (is_named and call.replied) and call.error is None:
                remedy = how_to_record(call).removesuffix(".")
                yield f"neither a tool call nor the model's reply is recorded. {remedy}"
                break
    elif _is_cut_short(forest):
        yield (
            "the run's own span is missing, and so is the model's last reply, which may have asked "
            "for a tool that never ended. Give the whole trace"
        )
    working = forest.above(Kind.MODEL) | forest.above(Kind.TOOL)
    starts = sorted(span.start for span in spans if span.kind in (Kind.MODEL, Kind.TOOL))
    for agent in (span for span in spans if span.kind is Kind.AGENT):
        # Its calls may hang from a span that was lost.
        has_meanwhile = bisect_left(starts, agent.start) < bisect_left(starts, agent.end)
        if agent.span_id not in working and not has_meanwhile:
            yield f"no model call or tool call of the agent {agent.name!r:.80} is traced"


def _is_cut_short(forest: Forest) -> bool:
    """A span is exported when it ends, so a crash in a tool loses that span and all above it."""
    spans = forest.top_down
    calls = [*model_calls(forest).values(), *tool_calls(forest).values()]
    last = max(calls, key=clock_order, default=None)
    if last is None or last.kind is not Kind.MODEL or last.replied or last.error is not None:
        return False
    has_ended = any(span.kind is Kind.AGENT and span.end >= last.end for span in spans)
    return not has_ended and any(span.kind in (Kind.MODEL, Kind.TOOL) for span in orphans(spans))


def _lookalike_writes(spans: list[Span], forest: Forest, policy: Policy) -> Iterator[str]:
    named = [
        (step, name)
        for step in spans
        if step.kind is Kind.STEP
        for name in _writes_among(filter(policy.tool, _names_in(step)), policy)
    ]
    near = _calls_near(forest) if named else {}
    for step, name in named:
        tools = [call.name for call in near[step.span_id] if call.kind is Kind.TOOL]
        if name not in _writes_among(tools, policy):
            yield f"span {step.name!r:.80} may be a call of {name}, but is not traced as a tool"
    has_tools = any(span.kind is Kind.TOOL for span in spans)
    for span in lookalikes(spans):
        # A tool that the policy covers is only read, or has been dealt with above.
        is_covered = any(map(policy.tool, _names_in(span)))
        if not is_covered if span.resembles == Kind.TOOL else not has_tools:
            yield f"span {span.name!r:.80} looks like a {span.resembles} call, in no known form"


def _names_in(step: Span) -> list[str]:
    """A known convention's step must have a tool's very name. Others need only mention it."""
    is_loose = not step.understood or step.resembles
    return [step.name, *(_BETWEEN_NAMES.split(step.name) if is_loose else [])]


def _calls_near(forest: Forest) -> dict[str, list[Span]]:
    """For each span, the calls that only steps separate it from: one above, and some below."""
    near: dict[str, dict[tuple[Kind, str], Span]] = {s.span_id: {} for s in forest.top_down}
    for span in reversed(forest.top_down):
        if parent := forest.parent.get(span.span_id):
            itself = {(span.kind, span.name): span}
            near[parent.span_id] |= near[span.span_id] if span.kind is Kind.STEP else itself
    above = forest.enclosing()
    return {
        id_: [*calls.values(), *([above[id_]] if id_ in above else [])]
        for id_, calls in near.items()
    }


def requested_tools(forest: Forest) -> list[str]:
    """A name for each request, but for hand-offs. Two libraries may both record a reply."""
    has_handoff = any(span.hands_to for span in forest.top_down)
    asked = {
        (request.name, request.id or f"{call.span_id} {place}")
        for call in model_calls(forest).values()
        for place, request in enumerate(call.requested)
        if request.name and not (has_handoff and request.name.startswith(HANDOFF_PREFIX))
    }
    return sorted(name for name, _ in asked)


def _answers(spans: list[Span], forest: Forest) -> list[str]:
    """A call that waits for approval is seen not to have run."""
    calls = tool_calls(forest).values()
    resumed = {call.call_id for call in calls}
    paused = (span for span in spans if span.deferred and span.call_id not in resumed)
    return [call.name for call in (*calls, *paused)]


def _writes_among(names: Iterable[str], policy: Policy) -> list[str]:
    """Under the policy's own names, where it has them."""
    writing = (name for name in names if may_write(name, policy))
    return [policy.canonical_name(name) or policy.renamed_write(name) or name for name in writing]
