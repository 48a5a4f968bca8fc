"""All that one span holds: a model call's conversation, a tool's arguments and result."""

from typing import Any, NamedTuple

from msgspec import to_builtins
from pydantic import Field

from analytics.traces.calls import excerpt
from analytics.traces.outline import Line, Outline
from formats.cleaning import clean_text
from formats.errors import NotFound
from formats.result import Result
from formats.traces.attributes import attributes
from formats.traces.conversation import conversation
from formats.traces.spans import Kind, Span


class RequestedTool(Result):
    id: str | None
    name: str
    arguments: str | None
    span_id: str | None = None  # of the call that answered it, where that is certain


class Message(Result):
    role: str
    text: str
    reasoning: str
    tool_calls: list[RequestedTool]
    # A tool result's.
    tool_call_id: str | None
    tool_name: str | None
    error: str | None


class SpanDetail(Line):
    """Every text is whole, and masked."""

    trace_id: str
    agent: str | None = None  # whose work it is
    messages: list[Message] = Field(default_factory=list)  # what the model was sent
    reply: list[Message] = Field(default_factory=list)
    arguments: str | None = None
    result: str | None = None
    note: str | None = None  # what is missing or not counted, and why
    attributes: dict[str, str] = Field(default_factory=dict)  # as the producer recorded them


def span_detail(outline: Outline, span_id: str) -> SpanDetail:
    trace_id = outline.timeline.trace_id
    if (line := outline.line(span_id)) is None:
        raise NotFound(f"trace {trace_id!r:.80} has no span with the id {span_id!r:.80}")
    detail = SpanDetail(**vars(line), trace_id=trace_id)
    if (span := outline.spans.get(span_id)) is None:
        detail.note = "This line holds the trace's top-level spans, and is no span itself."
        return detail
    detail.error, detail.arguments, detail.result = map(
        _masked, (span.error, span.arguments, span.result)
    )
    detail.attributes = attributes(span.row) if span.row else {}
    detail.agent, detail.note = outline.agent_of(span_id), _note(span, line)
    if span.kind is Kind.MODEL:
        said = conversation(span)
        detail.messages = [Message(**fields) for fields in to_builtins(said.messages)]
        detail.reply = [Message(**fields) for fields in to_builtins(said.reply)]
        detail.note = detail.note or said.lacks
        for message in detail.reply:
            for request in message.tool_calls:
                request.span_id = _answer_to(request, span, outline)
    return detail


class Said(NamedTuple):
    span_id: str
    text: str | None  # cut to length


def last_reply(outline: Outline) -> Said | None:
    """What the top agent answered in the end."""
    calls = [line for line in outline.by_agent.values() if line.kind == "model" and not line.folded]
    if (last := min(reversed(calls), key=lambda line: line.depth, default=None)) is None:
        return None
    answered = [said.text for said in conversation(outline.spans[last.id]).reply if said.text]
    return Said(last.id, excerpt(answered[-1])) if answered else None


def _masked(text: Any) -> str | None:
    return None if text is None else clean_text(text)


def _note(span: Span, line: Line) -> str | None:
    if span.deferred:
        return "The tool did not run here: the call was put off, as for approval."
    if not line.counted:
        return "Another span records the same call, and only that one is counted."
    if line.resembles:
        return (
            f"This looks like a {line.resembles} call, but was not understood and is not counted."
        )
    if not line.understood:
        return "This span follows no convention that Tiebreak knows, so it is shown as recorded."
    return None


def _answer_to(request: RequestedTool, asker: Span, outline: Outline) -> str | None:
    """The first later call under the request's id. Ids may be used again in a later turn."""
    answers = (
        span.span_id
        for span in outline.spans.values()
        if request.id and span.call_id == request.id and span.start >= asker.start
        if span.kind is Kind.TOOL and span.span_id in outline.by_agent
    )
    return next(answers, None)
