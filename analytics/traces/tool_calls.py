"""Each tool call once, though a client and its server, or two libraries, may both trace it."""

from collections.abc import Iterator

from msgspec.structs import replace

from analytics.traces.forest import Forest
from formats.traces import claude_code
from formats.traces.spans import Kind, Span, clock_order
from formats.traces.values import canonical, parsed

_INHERITED = ("arguments", "result", "error", "call_id")


def tool_calls(forest: Forest) -> dict[str, Span]:
    """By span id. Of a call that was traced twice, it is the inner span.

    A span that holds several runs of its tool stands for none of them: each is a call. Spans
    side by side are separate calls even under one call id, since the tool did run twice.
    """
    enclosing = forest.enclosing()
    calls = {s.span_id: s for s in forest.top_down if s.kind is Kind.TOOL and not s.deferred}
    for span_id in _reported_again(list(calls.values())):
        del calls[span_id]
    nested: dict[str, list[str]] = {}
    for call in calls.values():
        if outer := enclosing.get(call.span_id):
            nested.setdefault(outer.span_id, []).append(call.span_id)
    for outer_id in list(calls):
        outer = calls[outer_id]
        same = [id_ for id_ in nested.get(outer_id, []) if _is_same_call(outer, calls[id_])]
        if same:
            del calls[outer_id]
        for id_ in same:
            # The outer span's result and error are those of the last run alone.
            known = _INHERITED if id_ == same[-1] else ("arguments",)
            lacking = [name for name in known if getattr(calls[id_], name) is None]
            calls[id_] = replace(calls[id_], **{name: getattr(outer, name) for name in lacking})
    for call in list(calls.values()):
        if call.source == claude_code.SOURCE and call.error is None:  # its steps say how it ended
            errors = (s.error for s in forest.children[call.span_id] if s.kind is Kind.STEP)
            calls[call.span_id] = replace(
                call, error=next((e for e in errors if e is not None), None)
            )
    return calls


def _reported_again(calls: list[Span]) -> Iterator[str]:
    """Runs in a model's reply that also have a span, or are in another library's copy of it."""
    traced = {(call.name, call.call_id) for call in calls if not call.remote}
    ends: dict[tuple[str, str], int] = {}
    for call in sorted(calls, key=clock_order):
        if call.remote and call.call_id:
            key = call.name, call.call_id
            if key in traced or call.start < ends.get(key, 0):
                yield call.span_id
            else:
                ends[key] = call.end


def _is_same_call(outer: Span, inner: Span) -> bool:
    if outer.name != inner.name:
        return False
    if outer.call_id and outer.call_id == inner.call_id:
        return True
    if outer.arguments is None or inner.arguments is None:
        return not (outer.call_id and inner.call_id)
    return canonical(parsed(outer.arguments)) == canonical(parsed(inner.arguments))
