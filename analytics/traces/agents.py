"""Groups a trace's calls by the agent that made them. Other spans dissolve into their parent."""

from dataclasses import dataclass, field
from typing import Literal

from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls
from analytics.traces.tool_calls import tool_calls
from formats.traces.spans import Kind, Span, clock_order

GroupKind = Literal["agent", "branch", "init", "scorers"]

_TOOLS = (Kind.TOOL, Kind.TOOL_BODY)


@dataclass(eq=False, slots=True)
class Group:
    id: str
    name: str
    start: int
    end: int
    kind: GroupKind = "agent"
    span: Span | None = None
    utility_reason: str | None = None  # a sentence; None for an agent's own work
    tool_invoked: bool = False
    branched_from: str | None = None
    calls: list[Span] = field(default_factory=list)
    children: list["Group"] = field(default_factory=list)  # branches among them
    places: dict[str, int] = field(default_factory=dict)  # each span's index in its content

    @property
    def utility(self) -> bool:
        return self.utility_reason is not None

    @property
    def is_phase(self) -> bool:
        """Inspect's set-up and scoring, which are kept flat and never classified."""
        return self.kind in ("init", "scorers")

    def model_calls(self) -> list[Span]:
        return [call for call in self.calls if call.kind is Kind.MODEL]


def group_by_agent(forest: Forest) -> Group:
    grouper = _Grouper(forest)
    root = grouper.group()
    if forest.top_down[0].source == "inspect":
        _find_inspect_root(root, forest)
    elif len(root.children) == 1 and not root.calls:
        root.name = root.children[0].name
        _absorb(root, root.children[0])
    return root


class _Grouper:
    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._calls = model_calls(forest) | tool_calls(forest)
        self._above_agent = forest.above(Kind.AGENT)
        self._above_model = forest.above(Kind.MODEL)
        self._enclosing = forest.enclosing()
        self._ends = forest.ends()

    def group(self) -> Group:
        spans = self._forest.top_down
        start = min((span.start for span in spans if span.start), default=0)
        root = Group("main", "main", start, max(self._ends.values()))
        owners: dict[str, Group] = {}
        for span in spans:
            if span.kind is Kind.SAMPLE:
                continue
            parent = self._forest.parent.get(span.span_id)
            owner = owners[parent.span_id] if parent else root
            if not (span.kind is Kind.END and parent is owner.span):
                owner.places[span.span_id] = len(owner.places)
            if call := self._calls.get(span.span_id):
                owner.calls.append(call)
            opened = None if owner.is_phase else self._opened_by(span)
            if opened:
                owner.children.append(opened)
            owners[span.span_id] = opened or owner
        for group in {root, *owners.values()}:
            group.calls.sort(key=clock_order)
        return root

    def _opened_by(self, span: Span) -> Group | None:
        if span.kind in (Kind.STEP, Kind.MODEL):
            return None
        if span.kind is Kind.TOOL and span.span_id not in self._calls:
            return None
        group = Group(span.span_id, span.name, span.start, self._ends[span.span_id], span=span)
        outer = self._enclosing.get(span.span_id)
        if self._is_agent(span):
            group.tool_invoked = outer is not None and outer.kind in _TOOLS
        elif span.kind is Kind.INIT and outer is None:
            group.kind, group.name = "init", "init"
        elif span.kind is Kind.SCORERS and outer is None:
            group.kind, group.name = "scorers", "scoring"
        elif span.kind is Kind.BRANCH and (anchors := self._anchors(span)):
            group.kind, group.branched_from = "branch", anchors[0]
        else:
            return None
        return group

    def _is_agent(self, span: Span) -> bool:
        if span.kind in _TOOLS:
            return span.span_id in self._above_model and span.span_id not in self._above_agent
        wraps_one = span.kind is Kind.SOLVER and span.span_id in self._above_agent
        return span.kind is Kind.AGENT or wraps_one

    def _anchors(self, branch: Span) -> list[str]:
        events = self._forest.children[branch.span_id]
        return [event.branched_from for event in events if event.branched_from is not None]


def _find_inspect_root(root: Group, forest: Forest) -> None:
    """The lone agent under `solvers`, or else `solvers` itself."""
    top = (span for span in forest.top_down if span.span_id not in forest.parent)
    solvers = next((span for span in top if span.kind is Kind.SOLVERS), None)
    if solvers is None:
        return
    agents = _agents_directly_under(solvers, root, forest)
    root.id = "root" if agents else solvers.span_id
    if len(agents) != 1:
        return
    lone = agents[0]
    _absorb(root, lone)
    # A solver that makes calls of its own is the agent; one that only starts an agent is not.
    if lone.span and lone.span.kind is Kind.SOLVER and not lone.calls:
        inner = _agents_directly_under(lone.span, root, forest)
        if len(inner) == 1:
            _absorb(root, inner[0])


def _agents_directly_under(span: Span, root: Group, forest: Forest) -> list[Group]:
    return [g for g in root.children if g.kind == "agent" and forest.parent.get(g.id) is span]


def _absorb(root: Group, child: Group) -> None:
    root.id, root.span = child.id, child.span
    root.calls = sorted(root.calls + child.calls, key=clock_order)
    root.children = [other for other in root.children if other is not child] + child.children
    root.places |= child.places
