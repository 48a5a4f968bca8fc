"""A trace's routing turns: the model calls that first answer a user's message, and their picks."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from analytics.traces.agents import Group
from analytics.traces.forest import Forest
from formats.traces import messages, tools
from formats.traces.capture import how_to_record
from formats.traces.messages import Message
from formats.traces.spans import Kind, Span, ToolRequest, clock_order
from formats.traces.values import as_object, as_text, parsed

_LOOKED_AHEAD = 100
_TASK = "New task:\n"  # smolagents puts it before the user's words


@dataclass(eq=False)
class Turn:
    call: Span  # or an agent that failed before it made one
    agent: Span | None
    following: list[Span]  # the agent's tool calls and hand-offs, until its next model call
    later: list[Span]  # some from then on, since requests in parallel interleave
    ends_in_error: bool = False  # its agent or its trace failed, with no turn after this one

    @cached_property
    def sent(self) -> list[Message]:
        """What the model was sent or, where that was not recorded, what its agent was asked."""
        if sent := messages.read(self.call.request, "user"):
            return sent
        told = messages.read(self.agent and self.agent.request, "user")
        while told and told[-1].role != "user":  # an agent may record what came of it too
            told.pop()
        return told

    @cached_property
    def _last_said(self) -> int | None:
        places = (n for n in reversed(range(len(self.sent))) if self.sent[n].role == "user")
        return next(places, None)

    @property
    def text(self) -> str | None:
        """The user's message. None where it was not recorded."""
        if self._last_said is None:
            return None
        return self.sent[self._last_said].text.removeprefix(_TASK) or None

    @property
    def earlier(self) -> list[Message]:
        """The conversation before it."""
        before = self.sent[: self._last_said or 0]
        return [message for message in before if message.role not in messages.SYSTEM_ROLES]

    @cached_property
    def offered(self) -> dict[str, str]:
        """Each tool's description by its name."""
        versions = (tools.offered(span.offered) for span in (self.call, self.agent) if span)
        offered = next(filter(None, versions), {})
        # Some describe a tool only on the span of its call.
        described = {run.name: run.description for run in self.following if run.description}
        return {name: text or described.get(name, "") for name, text in offered.items()}

    @cached_property
    def asked(self) -> list[tuple[str, Span | None]] | None:
        """Each tool or hand-off, with the span that ran it. None where that is unknown."""
        if self.call.error is not None:
            return []
        requests = self.call.requested
        if self.call.replied and all(request.name for request in requests):
            return [self._answered(request) for request in requests]
        return [(_pick(span), span) for span in self.following] or None

    @property
    def pick(self) -> str | None:
        """Empty for nothing, and None where it is unknown."""
        return None if self.asked is None else "+".join(sorted({name for name, _ in self.asked}))

    @property
    def success(self) -> bool | None:
        """None where a tool that it asked for is not seen to have ended."""
        runs = [run for name, run in self.asked or [] if run or name != tools.STRUCTURED_ANSWER]
        if any(span and span.error is not None for span in (self.call, *runs)):
            return False
        if self.ends_in_error and not runs:
            return False
        ended = all(span and not (span.deferred or span.partial) for span in (self.call, *runs))
        return True if ended and self.asked is not None else None

    @property
    def lacks(self) -> str | None:
        """What was not recorded, and the setting that records it."""
        if self.call.error is not None or (self.text and self.pick is not None):
            return None
        what = "The model's reply" if self.text else "The user's message"
        return f"{what} is not recorded. {how_to_record(self.call)}"

    def _answered(self, request: ToolRequest) -> tuple[str, Span | None]:
        run = self._run_of(request)
        if run and run.hands_to in self.offered:
            return run.hands_to or "", run
        return _picked(request.name, request.arguments), run

    def _run_of(self, request: ToolRequest) -> Span | None:
        """By its id, or else by its name. Of several, one that failed speaks for all."""
        by_id = (span for span in (*self.following, *self.later) if span.call_id == request.id)
        if request.id and (run := next(by_id, None)):
            return run
        is_handoff = request.name.startswith(tools.HANDOFF_PREFIX)
        runs = [s for s in self.following if s.name == request.name or (is_handoff and s.hands_to)]
        return max(runs, key=lambda span: span.error is not None, default=None)

    @property
    def user_said(self) -> tuple[str, ...]:
        return tuple(message.text for message in self.sent if message.role == "user")

    @property
    def answers_tools(self) -> bool:
        """Whether it was sent tools' results, and nothing from the user since."""
        since = self.sent[self._last_said or 0 :]
        roles = {message.role for message in since}
        has_calls = any(message.tool_calls or message.tool_call_id for message in since)
        return has_calls or roles >= {"assistant", "tool"}


def routing_turns(forest: Forest, root: Group) -> list[Turn]:
    """One for each message of a user's, in clock order."""
    calls = [turn for agent in _outermost(root) for turn in _candidates(agent, forest)]
    calls.sort(key=lambda turn: clock_order(turn.call))
    # Beside a call that chooses among tools, one that is given none only guards or sums up.
    if any(turn.offered for turn in calls):
        calls = [turn for turn in calls if turn.offered or turn.pick or turn.success is False]
    turns: list[Turn] = []
    answered: dict[tuple[str, ...], Turn] = {}
    for turn in calls:
        if turn.answers_tools or (turns and _continues(turn, turns[-1])):
            continue
        earlier = answered.get(turn.user_said) if turn.text else None
        if earlier is None or _runs_again(turn, earlier):
            turns.append(turn)
            answered[turn.user_said] = turn
        elif (
            turn.call.error is not None
            and earlier.success
            and not (earlier.offered or earlier.pick)
        ):
            # The call that would have shown the earlier one to be a guard is the one that failed.
            turns[turns.index(earlier)] = answered[turn.user_said] = turn
    _blame_last_turns(turns, forest)
    return turns


def _blame_last_turns(turns: list[Turn], forest: Forest) -> None:
    """An agent or a root that failed had got through all of its turns but the last."""
    seen: set[str] = set()
    for turn in reversed(turns):
        span: Span | None = turn.call
        while span and span.span_id not in seen:
            seen.add(span.span_id)
            is_whole = span is turn.agent or span.kind is Kind.AGENT or span.parent_id is None
            turn.ends_in_error |= is_whole and span.error is not None
            span = forest.parent.get(span.span_id)


def _outermost(root: Group) -> Iterator[Group]:
    """The agents that hear from the user. One that another agent started hears from that one."""
    waiting: list[tuple[Group, int | None]] = [(root, None)]
    while waiting:
        group, spoken_at = waiting.pop()
        if spoken_at is not None and spoken_at <= group.start:
            continue
        yield group
        if calls := group.model_calls():
            spoken_at = calls[0].start
        waiting += [(child, spoken_at) for child in group.children if _hears_user(child)]


def _hears_user(group: Group) -> bool:
    is_tool = group.tool_invoked or (group.span and group.span.kind in (Kind.TOOL, Kind.TOOL_BODY))
    return group.kind == "agent" and not group.utility and not is_tool


def _candidates(agent: Group, forest: Forest) -> Iterator[Turn]:
    """Its first model call, and each that follows a finished answer."""
    calls = agent.model_calls()
    if not calls:
        span = agent.span
        if span and span.error is not None and not agent.children:
            yield Turn(span, span, [], [])
        return
    own = (forest.spans[span_id] for span_id in agent.places)
    runs = [call for call in agent.calls if call.kind is Kind.TOOL]
    runs += (span for span in own if span.hands_to or span.deferred)
    runs.sort(key=lambda run: run.start + run.remote)
    starts = [_first_run_of(call, runs) for call in calls]
    # Without an agent's span, the calls may be of any number of requests.
    is_one_run = agent.span is not None or calls[0].source == "inspect"
    answering = False
    for call, start, end in zip(calls, starts, [*starts[1:], len(runs)], strict=True):
        turn = Turn(call, agent.span, runs[start:end], runs[end : end + _LOOKED_AHEAD])
        if call is calls[0] or (not answering and (turn.text or not is_one_run)):
            yield turn
        answering = (is_one_run or not turn.sent) and bool(call.requested or turn.following)


def _first_run_of(call: Span, runs: list[Span]) -> int:
    """Clocks are coarse. A tool that began with a slower model call was asked for before it."""
    begins = call.start + 1 if call.end > call.start else call.start
    return bisect_left(runs, begins, key=lambda run: run.start + run.remote)


def _runs_again(turn: Turn, earlier: Turn) -> bool:
    """An agent's new run is a new request, though in the same words."""
    if not turn.agent or not earlier.agent:
        return False
    return turn.agent is not earlier.agent and turn.agent.name == earlier.agent.name


def _continues(turn: Turn, previous: Turn) -> bool:
    """Whether an agent takes over a message that another has begun to answer."""
    if turn.agent is previous.agent or _runs_again(turn, previous):
        return False
    if not turn.text:
        return any(run.hands_to for run in (*previous.following, *previous.later))
    # Some tell the next agent what happened in further messages of the user's.
    said = previous.user_said
    is_retold = all(message.role != "tool" for message in turn.sent[len(previous.sent) :])
    return bool(previous.pick and said) and turn.user_said[: len(said)] == said and is_retold


def _pick(run: Span) -> str:
    return run.hands_to or _picked(run.name, run.arguments)


def _picked(tool: str, arguments: str | None) -> str:
    """Where one tool makes every hand-off, the pick is the agent that it names."""
    if tool not in tools.HANDOFF_TOOLS:
        return tool
    return as_text(as_object(parsed(arguments)).get("agent_name")) or tool
