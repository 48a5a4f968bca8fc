"""The one span model that every agent trace format is decoded into."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Format = Literal["otlp", "openai-agents", "langfuse", "inspect", "note"]


class Kind(StrEnum):
    AGENT = "agent"
    MODEL = "model"
    TOOL = "tool"
    STEP = "step"  # structure without a meaning of its own: a turn, a chain, an HTTP request
    NOTE = "note"  # no span, but a word on one or on the trace. No analysis meets it

    # The rest come only from Inspect, whose logs have phases and record more than calls.
    INIT = "init"
    SOLVERS = "solvers"
    SOLVER = "solver"
    SCORERS = "scorers"
    BRANCH = "branch"
    TOOL_BODY = "tool-body"  # what ran inside a tool; the call itself is a TOOL beside it
    SECTION = "section"  # any other span
    EVENT = "event"  # any other event
    END = "end"  # when its parent ended
    SAMPLE = "sample"  # what the whole trace is about, and how it ended; it has no children


class Row(Struct, rename="camel", omit_defaults=True, gc=False):
    """A span as its producer wrote it. This is what the store keeps."""

    version: Literal[1]
    format: Format
    trace_id: str
    span_id: str
    data: dict[str, Any]
    context: dict[str, Any] = {}  # what its container said about it
    partial: bool = False  # unfinished, or exported without content: a full copy replaces it


class Sample(Struct):
    """What an Inspect trace is a run of."""

    task: str | None
    id: str | None
    epoch: int | None
    input: str | None
    target: str | None
    scores: dict[str, str]  # each scorer's value, as text


class ToolRequest(Struct):
    id: str | None = None
    name: str = ""  # empty where it was not captured
    arguments: str | None = None


class Span(Struct, gc=False):
    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start: int  # nanoseconds since 1970
    end: int
    kind: Kind = Kind.STEP
    source: str = "otlp"  # the format or convention that it was written in
    position: int = 0  # its place in a log, which orders spans that start together
    error: str | None = None  # empty where it failed without a message
    partial: bool = False
    paged: bool = False  # from a page of an export that went on
    understood: bool = True  # false where it follows no known convention
    resembles: Kind | None = None  # the call that a step looks like, though it was not read as one
    row: Row | None = None  # what it was read from
    notes: Sequence[Row] = ()  # on its whole trace
    hands_to: str | None = None  # the agent that a step hands the conversation to

    # A tool call's, still as text where they were written as text. None where not captured.
    arguments: Any = None
    result: Any = None
    call_id: str | None = None
    description: str | None = None
    deferred: bool = False  # the tool did not run: it was put off, as for approval
    remote: bool = False  # the model's provider ran it, within the model call that is its parent

    # A model call's.
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None  # the producer's own, which need not be the sum
    cost: float | None = None  # in US dollars, where the producer recorded one
    prompt: str | None = None
    replied: bool = False  # its reply was recorded, if only in outline
    requested: tuple[ToolRequest, ...] = ()  # one without a name, where only a finish reason tells
    warm_up: bool = False
    origin: str | None = None
    # In the producer's dialect, until they are needed. An agent may have the first two.
    request: Any = None  # this, `offered` and `reply` may be functions
    offered: Any = None  # tools
    reply: Any = None
    settings: Any = None
    lacks: str | None = None  # why some of the request is not there

    # Inspect's.
    anonymous: bool = False  # the producer gave it no id
    branched_from: str | None = None
    sample: Sample | None = None


class SpanSource(NamedTuple):
    """The spans of a file, of the pages of one export, or of a stored trace."""

    name: str
    spans: list[Span]
    continues: bool = False  # it is a Langfuse page that is not the last


def clock_order(span: Span) -> tuple[int, int, int, str, str]:
    return span.start, span.position, span.end, span.trace_id, span.span_id


def by_trace(spans: Iterable[Span]) -> dict[str, list[Span]]:
    """Each trace's spans in clock order, each once however often it was sent."""
    unique: dict[tuple[str, str], Span] = {}
    for span in spans:
        kept = unique.setdefault((span.trace_id, span.span_id), span)
        if kept.partial and not span.partial:
            unique[span.trace_id, span.span_id] = span
    traces: dict[str, list[Span]] = {}
    for span in sorted(unique.values(), key=clock_order):
        traces.setdefault(span.trace_id, []).append(span)
    return traces


def orphans(spans: list[Span]) -> list[Span]:
    """The spans whose parent is not among these."""
    known = {(span.trace_id, span.span_id) for span in spans}
    return [s for s in spans if s.parent_id and (s.trace_id, s.parent_id) not in known]
