"""Signs of calls that a trace does not show. No verdict of SAFE may pass over them."""

import re
from collections import Counter
from collections.abc import Iterator

from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls
from analytics.traces.tool_calls import tool_calls
from formats.result import Result
from formats.text_format import counted
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span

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
    for spans in traces:
        trace_id, forest = spans[0].trace_id, Forest(spans)
        yield from ((trace_id, doubt) for doubt in _doubts(spans, forest, policy))
        for name in _writes_among(_requests(forest), policy):
            waiting.setdefault(name, []).append(trace_id)
        # After a pause for approval, the call may be in a later trace than its request.
        for name in _writes_among(_answers(spans, forest), policy):
            del waiting.get(name, [])[-1:]
    for name, asked_in in waiting.items():
        if asked_in:
            yield (
                asked_in[0],
                f"the model asked for {name}, but no call of it is there. If this is an "
                "incomplete export, give every page, from the first; or else trace the tool",
            )


def _doubts(spans: list[Span], forest: Forest, policy: Policy) -> Iterator[str]:
    steps = (span for span in spans if span.kind is Kind.STEP)
    named = [(step, name) for step in steps for name in _writes_among(_names_in(step), policy)]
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
    if not has_tools and any("" in span.requested_tools for span in spans):
        yield "the model asked for a tool, but no tool call is there"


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


def _requests(forest: Forest) -> list[str]:
    """Once each, though two libraries side by side may both record a reply."""
    asked = {
        (name, id_ or f"{call.span_id} {place}")
        for call in model_calls(forest).values()
        for place, (name, id_) in enumerate(
            zip(call.requested_tools, call.requested_ids, strict=True)
        )
    }
    return sorted(name for name, _ in asked)


def _answers(spans: list[Span], forest: Forest) -> list[str]:
    """A call that waits for approval is seen not to have run."""
    calls = tool_calls(forest).values()
    resumed = {call.call_id for call in calls}
    paused = (span for span in spans if span.deferred and span.call_id not in resumed)
    return [call.name for call in (*calls, *paused)]


def _writes_among(names: list[str], policy: Policy) -> list[str]:
    known = filter(None, map(policy.canonical_name, names))
    return [name for name in known if policy.tools[name].side_effect]
