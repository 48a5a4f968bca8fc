"""Each model call once, though its tokens repeat on the spans around it."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from analytics.traces.forest import Forest
from formats.traces import tools
from formats.traces.spans import Kind, Span

_INHERITED = ("model", "prompt", "warm_up", "error", "replied", "cost")
_LOOKED_BACK = 8  # calls that are still unmatched, so that a thousand at once stay linear


def model_calls(forest: Forest) -> dict[str, Span]:
    """By span id. Of a call's two spans it is the inner or, side by side, the longer."""
    calls = _innermost(forest)
    for longer, twin in list(_twins(calls.values())):
        calls[longer.span_id] = _completed(longer, calls.pop(twin.span_id))
    for turn in forest.top_down:
        if turn.kind is Kind.STEP and tokens(turn) is not None:
            own = [span for span in forest.children[turn.span_id] if span.span_id in calls]
            if len(own) == 1:
                calls[own[0].span_id] = _with_tokens(calls[own[0].span_id], turn)
    return calls


def _innermost(forest: Forest) -> dict[str, Span]:
    enclosing = forest.enclosing()
    calls = {span.span_id: span for span in forest.top_down if span.kind is Kind.MODEL}
    nested: dict[str, list[Span]] = {}
    for call in calls.values():
        if outer := enclosing.get(call.span_id):
            nested.setdefault(outer.span_id, []).append(call)
    above_model = forest.above(Kind.MODEL)
    for span_id, call in list(calls.items()):
        inner = nested.get(span_id, [])
        if inner and _only_repeats(call, inner):
            outer = calls.pop(span_id)
            if len(inner) == 1:
                calls[inner[0].span_id] = _completed(inner[0], outer)
        elif span_id in above_model and not (tokens(call) or call.requested):
            del calls[span_id]  # a handler that was traced as a generation, around its agent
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


def _twins(calls: Iterable[Span]) -> Iterator[tuple[Span, Span]]:
    """A framework and the client that it calls may each trace a call, unaware of each other."""
    unmatched: dict[tuple[int | None, int | None], deque[Span]] = {}
    for call in sorted(calls, key=lambda call: (call.start, -call.end)):
        if tokens(call) or call.error is not None:
            counts = call.input_tokens, call.output_tokens
            before = unmatched.setdefault(counts, deque(maxlen=_LOOKED_BACK))
            if longer := next((span for span in reversed(before) if _is_twin(span, call)), None):
                before.remove(longer)
                yield longer, call
            else:
                before.append(call)


def _is_twin(longer: Span, call: Span) -> bool:
    """Calls that one library makes in parallel share a span name, or differ in their model."""
    models = sorted((longer.model or "", call.model or ""), key=len)
    asked = [{request.id for request in span.requested if request.id} for span in (longer, call)]
    same_reply = not all(asked) or asked[0] == asked[1]
    is_within = call.end <= longer.end and call.start < longer.end
    return is_within and longer.name != call.name and models[0] in models[1] and same_reply


def _completed(call: Span, outer: Span) -> Span:
    known = {name: getattr(outer, name) for name in _INHERITED if not getattr(call, name)}
    call = replace(call, **{name: value for name, value in known.items() if value})
    if outer.requested and not any(request.name for request in call.requested):
        call.requested = outer.requested
    call.request = partial(_said, call.request, outer.request)
    call.reply = partial(_said, call.reply, outer.reply)
    call.offered = partial(_offered, call.offered, outer.offered)
    return _with_tokens(call, outer)


def _said(*versions: Any) -> Any:
    """The first version that has any messages."""
    return next(filter(None, (said() if callable(said) else said for said in versions)), None)


def _offered(*versions: Any) -> Any:
    return next(filter(tools.offered, map(_said, versions)), None)


def _with_tokens(call: Span, around: Span) -> Span:
    if tokens(call) is not None:
        return call
    counts = ("input_tokens", "output_tokens", "total_tokens")
    return replace(call, **{name: getattr(around, name) for name in counts})
