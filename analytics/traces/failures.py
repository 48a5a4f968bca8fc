"""The spans of a trace that failed, of whatever kind."""

from analytics.traces.calls import excerpt, milliseconds
from analytics.traces.forest import Forest
from formats.result import Result
from formats.traces.spans import Kind, Span


class Step(Result):
    """Any span that failed, or that looks like a call and was not understood."""

    id: str
    kind: str
    name: str
    offset_ms: float
    duration_ms: float
    error: str | None
    resembles: str | None  # model or tool


def failed_spans(forest: Forest, calls: dict[str, Span]) -> list[Span]:
    """In the order that they ended, which puts a cause before the parents that it failed.

    `calls` has each call once, so a call that was traced twice fails once.
    """
    failed: list[Span] = []
    below: set[tuple[str, Kind]] = set()  # spans with a failed call of this kind under them
    for recorded in reversed(forest.top_down):
        span = calls.get(recorded.span_id, recorded)
        is_call = span.span_id in calls
        if span.error is not None and (is_call or (span.span_id, span.kind) not in below):
            failed.append(span)
        if parent := forest.parent.get(span.span_id):
            kinds = [kind for kind in (Kind.MODEL, Kind.TOOL) if (span.span_id, kind) in below]
            kinds += [span.kind] if is_call and span.error is not None else []
            below.update((parent.span_id, kind) for kind in kinds)
    # A sample fails with the error of what failed in it.
    causes = {span.error for span in failed if span.kind is not Kind.SAMPLE}
    failed = [span for span in failed if span.kind is not Kind.SAMPLE or span.error not in causes]
    return sorted(failed, key=lambda span: (span.kind is Kind.SAMPLE, span.end))


def as_step(span: Span, origin: int, resembles: Kind | None = None) -> Step:
    return Step(
        id=span.span_id,
        kind=span.kind,
        name=span.model or span.name,
        offset_ms=milliseconds(span.start - origin),
        duration_ms=milliseconds(span.end - span.start),
        error=excerpt(span.error),
        resembles=resembles,
    )
