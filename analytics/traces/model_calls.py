"""Each model call once, though its tokens repeat on the spans around it."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from analytics.traces.forest import Forest
from formats.traces.spans import Kind, Span

_INHERITED = ("model", "prompt", "warm_up", "error")


def model_calls(forest: Forest) -> dict[str, Span]:
    """By span id. Where two libraries recorded one call, it is the inner span."""
    enclosing = forest.enclosing()
    calls = {span.span_id: span for span in forest.top_down if span.kind is Kind.MODEL}
    nested: dict[str, list[Span]] = {}
    for call in calls.values():
        if outer := enclosing.get(call.span_id):
            nested.setdefault(outer.span_id, []).append(call)
    for span_id in list(calls):
        inner = nested.get(span_id, [])
        if inner and _only_repeats(calls[span_id], inner):
            outer = calls.pop(span_id)
            if len(inner) == 1:
                calls[inner[0].span_id] = _completed(inner[0], outer)
    for turn in forest.top_down:
        if turn.kind is Kind.STEP and tokens(turn) is not None:
            own = [span for span in forest.children[turn.span_id] if span.span_id in calls]
            if len(own) == 1:
                calls[own[0].span_id] = _with_tokens(calls[own[0].span_id], turn)
    return calls


def tokens(call: Span) -> int | None:
    """The producer's own total stands: it knows whether cached tokens are part of the input."""
    if call.total_tokens:
        return call.total_tokens
    if call.input_tokens is None and call.output_tokens is None:
        return None
    return (call.input_tokens or 0) + (call.output_tokens or 0)


def _only_repeats(outer: Span, inner: list[Span]) -> bool:
    """Tokens of its own make the outer span a call of its own."""
    counted = [count for count in map(tokens, inner) if count is not None]
    if not counted or tokens(outer) in (None, 0, sum(counted), counted[-1]):
        return True
    # Libraries differ on whether a total holds cached and reasoning tokens.
    same_input = outer.input_tokens and outer.input_tokens == inner[0].input_tokens
    same_output = outer.output_tokens and outer.output_tokens == inner[0].output_tokens
    return len(inner) == 1 and bool(same_input or same_output)


def _completed(call: Span, outer: Span) -> Span:
    known = {name: getattr(outer, name) for name in _INHERITED if not getattr(call, name)}
    call = replace(call, **{name: value for name, value in known.items() if value})
    if outer.requested_tools and not any(call.requested_tools):
        call.requested_tools, call.requested_ids = outer.requested_tools, outer.requested_ids
    call.request = partial(_said, call.request, outer.request)
    call.reply = partial(_said, call.reply, outer.reply)
    return _with_tokens(call, outer)


def _said(*versions: Any) -> Any:
    """The first version that has any messages."""
    return next(filter(None, (each() if callable(each) else each for each in versions)), None)


def _with_tokens(call: Span, around: Span) -> Span:
    if tokens(call) is not None:
        return call
    counts = ("input_tokens", "output_tokens", "total_tokens")
    return replace(call, **{name: getattr(around, name) for name in counts})
