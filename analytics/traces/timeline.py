"""What an agent did: a tree of agents with their model and tool calls, durations and tokens."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import asdict

from analytics.traces.agents import Group, GroupKind
from analytics.traces.calls import excerpt, milliseconds
from analytics.traces.evidence import missing_spans
from analytics.traces.failures import Step, as_step, failed_spans
from analytics.traces.forest import Forest
from analytics.traces.model_calls import tokens
from analytics.traces.turns import Turn, routing_turns
from analytics.traces.unseen import Unread, lookalikes, unread
from analytics.traces.utility import classified
from formats.result import Result
from formats.times import to_iso
from formats.traces.spans import Kind, Sample, Span, by_trace

# Two levels of JSON each, so that any parser can read a timeline. Deeper agents are listed side
# by side at this level, and keep their true `parentId` and `depth`.
NESTED_LEVELS = 24

_PHASE_ORDER = {"init": -1, "scorers": 1, "sample": 2}


class Call(Result):
    id: str
    kind: Literal["model", "tool"]
    name: str  # the model's or the tool's
    offset_ms: float  # from the start of the trace
    duration_ms: float
    input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    error: str | None  # empty where it failed without a message


class SampleSummary(Result):
    """What an Inspect trace is a run of. Long texts are cut."""

    task: str | None
    id: str | None
    epoch: int | None
    input: str | None
    target: str | None
    scores: dict[str, str]


class Node(Result):
    id: str
    parent_id: str | None
    depth: int
    kind: GroupKind
    name: str
    error: str | None  # the agent's own
    utility: bool
    utility_reason: str | None
    folded: bool  # it is utility, or inside something that is
    tool_invoked: bool
    branched_from: str | None
    offset_ms: float
    duration_ms: float
    total_tokens: int | None  # of everything below it; null where no call has a count
    calls: list[Call]
    steps: list[Step]  # those that are neither a call nor an agent
    children: list["Node"]
    branches: list["Node"]


Line = tuple[Node, Call | Step | None]


class RoutingTurn(Result):
    span_id: str
    text: str | None  # the user's message, cut to length
    chosen: str | None  # empty for nothing, and null where it is not known
    success: bool | None
    note: str | None  # what was not recorded, and how to record it

    @property
    def picked(self) -> str:
        return "an unknown pick" if self.chosen is None else self.chosen or "no tool"


class Timeline(Result):
    trace_id: str
    started_at: str
    duration_ms: float
    model_calls: int  # the utility ones among them
    utility_calls: int
    tool_calls: int  # the utility ones among them
    utility_tool_calls: int
    total_tokens: int | None
    errors: list[Step]  # every failure, wherever it happened, in the order that they ended
    unread: Unread
    sample: SampleSummary | None
    turns: list[RoutingTurn]
    warnings: list[str]
    root: Node


class Timelines(Result):
    timelines: list[Timeline]


def timelines(spans: Iterable[Span]) -> Timelines:
    return Timelines(timelines=[timeline(trace) for trace in by_trace(spans).values()])


def timeline(spans: list[Span]) -> Timeline:
    """Of one trace, whose spans are in clock order."""
    forest = Forest(spans)
    root = classified(forest)
    groups = _groups(root)
    counted = {call.span_id: call for group in groups for call in group.calls}
    failed = failed_spans(forest, counted)
    drawn = counted.keys() | {group.span.span_id for group in groups if group.span}
    notable = [as_step(span, root.start) for span in failed]
    notable += [as_step(span, root.start, span.resembles) for span in lookalikes(spans)]
    steps = {step.id: step for step in notable if step.id not in drawn}
    nodes = _nodes(root, steps)
    calls = [(call.kind, node.folded) for node in nodes for call in node.calls]
    cycles = [f"parent links form {forest.cycles} cycle(s), each cut once"] if forest.cycles else []
    return Timeline(
        trace_id=spans[0].trace_id,
        started_at=to_iso(root.start // 1_000_000),
        duration_ms=nodes[0].duration_ms,
        model_calls=sum(kind == "model" for kind, _ in calls),
        utility_calls=calls.count(("model", True)),
        tool_calls=sum(kind == "tool" for kind, _ in calls),
        utility_tool_calls=calls.count(("tool", True)),
        total_tokens=nodes[0].total_tokens,
        errors=[as_step(span, root.start) for span in failed],
        unread=unread(spans),
        sample=next((summarize_sample(span.sample) for span in spans if span.sample), None),
        turns=list(map(_turn, routing_turns(forest, root))),
        warnings=missing_spans(spans) + cycles,
        root=nodes[0],
    )


def _turn(turn: Turn) -> RoutingTurn:
    return RoutingTurn(
        span_id=turn.call.span_id,
        text=excerpt(turn.text),
        chosen=excerpt(turn.pick),
        success=turn.success,
        note=turn.lacks,
    )


def summarize_sample(sample: Sample) -> SampleSummary:
    texts = {"input": excerpt(sample.input), "target": excerpt(sample.target)}
    return SampleSummary(**asdict(sample) | texts)


def waterfall(root: Node) -> Iterator[Line]:
    """The lines to draw, top to bottom: a node alone, or one of its calls or steps with it."""
    waiting: list[Line] = [(root, None)]
    while waiting:
        node, call = line = waiting.pop()
        yield line
        if call is None:
            lines: list[Line] = [(node, own) for own in node.calls]
            lines += [(node, step) for step in node.steps]
            lines += [(child, None) for child in node.children + node.branches]
            waiting += sorted(lines, key=_line_order)[::-1]


def _line_order(line: Line) -> tuple[int, float]:
    item = line[1] or line[0]
    return _PHASE_ORDER.get(item.kind, 0), item.offset_ms


def _groups(root: Group) -> list[Group]:
    groups = [root]
    for group in groups:
        groups += group.children
    return groups


def _nodes(root: Group, steps: dict[str, Step]) -> list[Node]:
    """Linked into a tree, and listed with every parent before its children."""
    placed: list[tuple[Node, Node | None]] = []
    waiting: list[tuple[Group, Node | None, Node | None]] = [(root, None, None)]
    while waiting:
        group, parent, holder = waiting.pop()
        node = _node(group, parent, root.start)
        node.steps = [steps.pop(id_) for id_ in group.places if id_ in steps]
        placed.append((node, parent))
        if holder:
            (holder.branches if group.kind == "branch" else holder.children).append(node)
        group.children.sort(key=lambda child: (_PHASE_ORDER.get(child.kind, 0), child.start))
        holder = node if node.depth < NESTED_LEVELS else holder
        waiting += [(child, node, holder) for child in reversed(group.children)]
    placed[0][0].steps += steps.values()  # a sample is in no agent
    for node, parent in reversed(placed):
        if parent and node.total_tokens is not None:
            parent.total_tokens = (parent.total_tokens or 0) + node.total_tokens
    return [node for node, _ in placed]


def _node(group: Group, parent: Node | None, origin: int) -> Node:
    calls = [_call(span, origin) for span in group.calls]
    counts = [call.total_tokens for call in calls if call.total_tokens is not None]
    return Node(
        id=group.id,
        parent_id=parent.id if parent else None,
        depth=parent.depth + 1 if parent else 0,
        kind=group.kind,
        name=group.name,
        error=excerpt(group.span.error) if group.span else None,
        utility=group.utility,
        utility_reason=group.utility_reason,
        folded=group.utility or (parent is not None and parent.folded),
        tool_invoked=group.tool_invoked,
        branched_from=group.branched_from,
        offset_ms=milliseconds(group.start - origin),
        duration_ms=milliseconds(group.end - max(group.start, origin)),
        total_tokens=sum(counts) if counts else None,
        calls=calls,
        steps=[],
        children=[],
        branches=[],
    )


def _call(span: Span, origin: int) -> Call:
    return Call(
        id=span.span_id,
        kind="model" if span.kind is Kind.MODEL else "tool",
        name=span.model or span.name,
        offset_ms=milliseconds(span.start - origin),
        duration_ms=milliseconds(span.end - span.start),
        input_tokens=span.input_tokens,
        output_tokens=span.output_tokens,
        total_tokens=tokens(span),
        error=excerpt(span.error),
    )
