"""One trace as lines to browse: by agent or span by span, with its failures and its slow spans."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nlargest
from typing import Any, Literal, NamedTuple

from analytics.traces.calls import excerpt, milliseconds
from analytics.traces.evidence import TraceEvidence, beginning, examine
from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls, tokens
from analytics.traces.timeline import Node, timeline, waterfall
from analytics.traces.tool_calls import tool_calls
from analytics.traces.unseen import lookalikes
from formats.cleaning import clean_text
from formats.result import Result
from formats.traces.conversation import additions
from formats.traces.policy import Policy
from formats.traces.spans import Kind, Span
from formats.traces.values import unescaped

SpanSort = Literal["tree", "duration"]

NAMING_KINDS = (Kind.SAMPLE, Kind.AGENT, Kind.SOLVER)  # the first of these names a trace

_SLOWEST = 10
# In Inspect's logs these stand beside the calls whose time they share.
_OVERLAPPING = (Kind.TOOL_BODY, Kind.EVENT, Kind.SAMPLE)
_NO_SAMPLE = (
    "The task, the sample's input and its score were not stored with this trace. If it came "
    "from a whole Inspect log, import that log again."
)


class Line(Result):
    id: str
    parent_id: str | None
    depth: int
    kind: str
    name: str
    offset_ms: float  # from the start of the trace
    duration_ms: float
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None  # a model call's, or all of an agent's
    error: str | None = None  # cut to length; empty where it failed without a message
    utility: bool = False
    folded: bool = False  # it is utility, or inside something that is
    utility_reason: str | None = None
    tool_invoked: bool = False
    branched_from: str | None = None
    counted: bool = True  # false for a call that another span records too, or that was put off
    understood: bool = True
    resembles: str | None = None  # the call that it looks like, though it was not read as one


class SpanPage(Result):
    total: int
    offset: int
    spans: list[Line]


class SpanFilter(NamedTuple):
    search: str = ""  # every word must match, in any order and letter case
    failed: bool = False
    unread: bool = False


class Outline:
    def __init__(self, spans: list[Span]) -> None:
        """Of one trace, whose spans are in clock order."""
        self.timeline = timeline(spans)
        self._forest = Forest(spans)
        self._calls = model_calls(self._forest) | tool_calls(self._forest)
        self.spans = {span.span_id: span for span in spans} | self._calls
        self._origin = beginning(spans)
        self._lookalikes = {span.span_id: span.resembles for span in lookalikes(spans)}
        self._ends = self._forest.ends()
        self.failures = [failure.id for failure in self.timeline.errors]
        self._failed = set(self.failures)
        self.sample = next((span.sample for span in spans if span.sample), None)
        self._recorded = spans
        self._evidence: dict[Policy | None, TraceEvidence] = {}

    @property
    def name(self) -> str:
        """As the list of traces has it."""
        spans = self._recorded
        naming = (span for kind in NAMING_KINDS for span in spans if span.kind is kind)
        return clean_text(next(naming, spans[0]).name)

    @property
    def period(self) -> tuple[int, int]:
        """In milliseconds since 1970: from its start, until just after its end."""
        return self._origin // 1_000_000, max(self._ends.values()) // 1_000_000 + 1

    @property
    def lacks(self) -> str | None:
        is_inspect = self._recorded[0].source == "inspect"
        return _NO_SAMPLE if is_inspect and self.sample is None else None

    def evidence(self, policy: Policy | None) -> TraceEvidence:
        if policy not in self._evidence:
            self._evidence = {policy: examine(self._recorded, policy).traces[0]}
        return self._evidence[policy]

    @cached_property
    def by_agent(self) -> dict[str, Line]:
        """The timeline's lines, top to bottom."""
        return {line.id: line for line in self._timeline_lines()}

    @cached_property
    def by_span(self) -> dict[str, Line]:
        """Every span under its own parent, top to bottom."""
        lines: dict[str, Line] = {}
        for span in self._forest.top_down:
            if span.kind is Kind.END:
                continue
            above = self._forest.parent.get(span.span_id)
            line = self._line(span.span_id, lines.get(above.span_id) if above else None)
            if known := self.by_agent.get(line.id):
                line.total_tokens, line.utility_reason = known.total_tokens, known.utility_reason
                line.utility, line.folded = known.utility, known.folded
            lines[line.id] = line
        return lines

    @cached_property
    def slowest(self) -> dict[str, float]:
        """By the milliseconds that none of its children accounts for; the slowest first."""
        spans = [span for span in self._forest.top_down if span.kind not in _OVERLAPPING]
        own = {span.span_id: self._own_time(span) for span in spans if span.start}
        ranked = nlargest(_SLOWEST, own, key=own.__getitem__)
        return {id_: milliseconds(own[id_]) for id_ in ranked if own[id_] > 0}

    def line(self, span_id: str) -> Line | None:
        return self.by_agent.get(span_id) or self.by_span.get(span_id)

    def agent_of(self, span_id: str) -> str | None:
        """The name of the nearest agent above it."""
        span = self._forest.parent.get(span_id)
        while span and span.kind not in (Kind.AGENT, Kind.SOLVER):
            span = self._forest.parent.get(span.span_id)
        return clean_text(span.name) if span else None

    def matching(self, lines: Iterable[Line], wanted: SpanFilter) -> list[Line]:
        words = wanted.search.lower().split()
        return [
            line
            for line in lines
            if (not wanted.failed or line.id in self._failed)
            and (not wanted.unread or not line.understood)
            and all(word in self._texts.get(line.id, line.name.lower()) for word in words)
        ]

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {
            id_: clean_text(unescaped("\n".join(filter(None, _searched(span))))).lower()
            for id_, span in self.spans.items()
        }

    def _timeline_lines(self) -> Iterator[Line]:
        nodes: dict[str, Line] = {}
        lines = list(waterfall(self.timeline.root))
        node_ids = {node.id for node, _ in lines}
        for node, item in lines:
            parent = nodes.get(node.parent_id or "")
            if self._is_wrapper(node):
                if item:
                    yield self._line(item.id, parent, **_utility(node, parent))
            elif item is None:
                nodes[node.id] = self._node_line(node, parent)
                yield nodes[node.id]
            elif item.id not in node_ids:  # a tool with model calls inside it is one line
                own = nodes[node.id]
                yield self._line(item.id, own, folded=own.folded, utility_reason=own.utility_reason)

    def _is_wrapper(self, node: Node) -> bool:
        return node.utility and node.id not in self.spans

    def _node_line(self, node: Node, parent: Line | None) -> Line:
        own = ("name", "offset_ms", "duration_ms", "total_tokens", "tool_invoked", "branched_from")
        fields = {name: getattr(node, name) for name in own} | _utility(node, parent)
        if node.id not in self.spans:
            return Line(id=node.id, parent_id=None, depth=0, kind=node.kind, **fields)
        kind = "tool" if node.id in self._calls else node.kind
        return self._line(node.id, parent, kind=kind, **fields)

    def _line(self, span_id: str, parent: Line | None, **known: Any) -> Line:
        span = self.spans[span_id]
        is_call = span_id in self._calls
        end = span.end if is_call else self._ends[span_id]
        fields: dict[str, Any] = {
            "id": span_id,
            "parent_id": parent.id if parent else None,
            "depth": parent.depth + 1 if parent else 0,
            "kind": span.kind,
            "name": clean_text(span.model if span.kind is Kind.MODEL and span.model else span.name),
            "offset_ms": milliseconds(span.start - self._origin),
            "duration_ms": milliseconds(end - max(span.start, self._origin)),
            "error": excerpt(span.error),
            "counted": is_call or span.kind not in (Kind.MODEL, Kind.TOOL),
            "understood": span.understood and span.resembles is None,
            "resembles": self._lookalikes.get(span_id),
        }
        if is_call and span.kind is Kind.MODEL:
            fields["input_tokens"], fields["output_tokens"] = span.input_tokens, span.output_tokens
            fields["total_tokens"] = tokens(span)
        return Line(**fields | known)

    def _own_time(self, span: Span) -> int:
        own, reached = 0, span.start
        for child in self._forest.children[span.span_id]:
            own += max(child.start - reached, 0)
            reached = max(reached, self._ends[child.span_id])
        return own + max(span.end - reached, 0)


def list_spans(
    outline: Outline, wanted: SpanFilter, sort: SpanSort, limit: int, offset: int
) -> SpanPage:
    lines = outline.matching(outline.by_span.values(), wanted)
    if sort == "duration":
        lines.sort(key=lambda line: -line.duration_ms)
    return SpanPage(total=len(lines), offset=offset, spans=lines[offset : offset + limit])


def _utility(node: Node, parent: Line | None) -> dict[str, Any]:
    reason = node.utility_reason or (parent.utility_reason if parent else None)
    return {"utility": node.utility, "folded": node.folded, "utility_reason": reason}


def _searched(span: Span) -> Iterator[str | None]:
    yield from (span.span_id, span.kind, span.name, span.model, span.error)
    yield from (span.arguments, span.result)
    if span.kind is Kind.MODEL:
        for message in additions(span):
            yield from (message.text, message.reasoning)
            yield from (f"{call.name} {call.arguments or ''}" for call in message.tool_calls)
