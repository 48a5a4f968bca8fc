"""Tells an agent's own work from utility calls, such as title generation and cache warm-up."""

from analytics.traces.agents import Group, group_by_agent
from analytics.traces.forest import Forest
from formats.traces.spans import Kind, Span

_SINGLE_TURN = (
    "This sub-agent takes a single turn under another system prompt than its parent's, and was "
    "not invoked as a tool."
)


def classified(forest: Forest) -> Group:
    """The trace's agents, with their utility calls set apart."""
    root = group_by_agent(forest)
    # Each with what its parent passes down: a first prompt, a tool loop, and being in a branch.
    waiting: list[tuple[Group, str | None, bool, bool]] = [(root, None, False, False)]
    while waiting:
        group, parent_prompt, parent_loops, branched = waiting.pop()
        children = [child for child in group.children if not child.is_phase]
        _wrap_utility_calls(group)
        calls = group.model_calls()
        prompt = calls[0].prompt if calls else None
        branched = branched or group.kind == "branch"
        differs = parent_loops and prompt and parent_prompt and prompt != parent_prompt
        if differs and _is_single_turn(group) and not group.tool_invoked and not branched:
            group.utility_reason = _SINGLE_TURN
        loops = any(call.requested for call in calls) if calls else parent_loops
        waiting += [(child, prompt or parent_prompt, loops, branched) for child in children]
    return root


def _wrap_utility_calls(group: Group) -> None:
    # Only a call that asks for tools sets a primary prompt: plain workflows mix prompts freely.
    loop = (call for call in group.model_calls() if call.requested and _is_own(call))
    primary = next((call.prompt for call in loop), None)
    calls, group.calls = group.calls, []
    for call in calls:
        if call.kind is Kind.MODEL and (reason := _utility_reason(call, primary)):
            suffix = f"{group.id}-{group.places[call.span_id]}" if call.anonymous else call.span_id
            wrapper = Group(f"utility-{suffix}", "utility", call.start, call.end, calls=[call])
            wrapper.utility_reason = reason
            group.children.append(wrapper)
        else:
            group.calls.append(call)


def _is_own(call: Span) -> bool:
    return call.origin in (None, "agent")


def _utility_reason(call: Span, primary: str | None) -> str | None:
    if call.warm_up:
        return "It is a cache warm-up: one word in, and at most one token out."
    if not _is_own(call):
        return f"Its origin is {call.origin}, not the agent."
    if primary and call.prompt and call.prompt != primary and not call.requested:
        return "It asks for no tools, and its system prompt is not that of the agent's tool loop."
    return None


def _is_single_turn(group: Group) -> bool:
    """One model call, or two around a tool call."""
    at = [index for index, call in enumerate(group.calls) if call.kind is Kind.MODEL]
    return len(at) == 1 or (len(at) == 2 and at[1] - at[0] > 1)
