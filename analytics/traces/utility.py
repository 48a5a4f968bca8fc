"""Tells an agent's own work from utility calls, such as title generation and cache warm-up."""

from analytics.traces.agents import Group
from formats.traces.spans import Kind, Span


def classify(root: Group) -> None:
    # Each with what its parent passes down: a first prompt, a tool loop, and being in a branch.
    waiting: list[tuple[Group, str | None, bool, bool]] = [(root, None, False, False)]
    while waiting:
        group, parent_prompt, parent_loops, branched = waiting.pop()
        children = [child for child in group.children if not child.is_phase]
        _wrap_utility_calls(group)
        calls = group.model_calls()
        prompt = calls[0].prompt if calls else None
        branched = branched or group.kind == "branch"
        if parent_loops and prompt and parent_prompt and prompt != parent_prompt:
            group.utility = _is_single_turn(group) and not group.tool_invoked and not branched
        loops = any(call.requested_tools for call in calls) if calls else parent_loops
        waiting += [(child, prompt or parent_prompt, loops, branched) for child in children]


def _wrap_utility_calls(group: Group) -> None:
    # Only a call that asks for tools sets a primary prompt: plain workflows mix prompts freely.
    loop = (call for call in group.model_calls() if call.requested_tools and _is_own(call))
    primary = next((call.prompt for call in loop), None)
    calls, group.calls = group.calls, []
    for call in calls:
        if call.kind is Kind.MODEL and _is_utility(call, primary):
            suffix = f"{group.id}-{group.places[call.span_id]}" if call.anonymous else call.span_id
            group.children.append(
                Group(
                    f"utility-{suffix}", "utility", call.start, call.end, utility=True, calls=[call]
                )
            )
        else:
            group.calls.append(call)


def _is_own(call: Span) -> bool:
    return call.origin in (None, "agent")


def _is_utility(call: Span, primary: str | None) -> bool:
    if call.warm_up or not _is_own(call):
        return True
    return bool(primary and call.prompt) and call.prompt != primary and not call.requested_tools


def _is_single_turn(group: Group) -> bool:
    """One model call, or two around a tool call."""
    at = [index for index, call in enumerate(group.calls) if call.kind is Kind.MODEL]
    return len(at) == 1 or (len(at) == 2 and at[1] - at[0] > 1)
