"""Both sides' matcher steps on one utterance, lined up."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, groupby, zip_longest
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from pydantic import Field

from formats.result import Result
from formats.typeagent.grammar_traces import GrammarPart, MatcherEvent, MatcherTrace

# `<Device>[3]{1}[0]` is an alternative of a group in `Device`. An edit shifts those numbers.
_DECORATION = re.compile(r"^<|>?(\[\d+\]|\{\d+\})*$")
_AHEAD = 40  # characters
_RECORD_MORE = (
    "Replay the utterance in Studio, and keep all of its grammar nodes' trace.events in the file."
)

Status = Literal["same", "differs", "only-a", "only-b", "failed"]


class MatcherStep(Result):
    seq: int | None
    kind: str
    rule: str | None = Field(description="Its name, without the number of the alternative")
    depth: int = Field(description="How many rules it is inside")
    label: str | None = Field(description="The part, as the grammar spells it")
    file: str | None
    line: int | None = Field(description="From 1, as an editor shows it")
    input_pos: int
    end_pos: int | None
    consumed: str = Field(description="The words that this step took")
    ahead: str = Field(description="The start of what was left to match")
    result: str | None


class Block(Result):
    """Some whole attempts. An attempt ends where the matcher backtracks."""

    status: Status = Field(description="Failed: before it took a word, or on one side only")
    a: tuple[int, int] = Field(description="From this index of its steps, up to that one")
    b: tuple[int, int]
    mark: Literal["parting", "winner"] | None = Field(
        None, description="Where the sides first take other words or, if nowhere, the rule that won"
    )


class Steps(Result):
    a: list[MatcherStep]
    b: list[MatcherStep]
    first_difference: int | None = Field(description="An index of both lists. Null if they agree")
    blocks: list[Block]
    trimmed: bool = Field(description="A side lacks its first steps, so nothing is marked")
    notes: list[str]


class Side(NamedTuple):
    trace: MatcherTrace | None
    parts: Mapping[str, GrammarPart]
    chosen_rule: str | None

    @property
    def steps_lacking(self) -> int:
        return (self.trace.events[0].seq or 0) if self.trace and self.trace.events else 0


_Key = tuple[object, ...]


class _Attempt(NamedTuple):
    start: int
    end: int
    matches: tuple[_Key, ...]
    completed: bool


def line_up(a: Side, b: Side, utterance: str, actions_differ: bool) -> Steps:
    a_steps, b_steps = list(_steps(a, utterance)), list(_steps(b, utterance))
    labelled = bool(a.parts and b.parts)
    keys = ([_key(step, labelled) for step in own] for own in (a_steps, b_steps))
    differing = (n for n, (x, y) in enumerate(zip_longest(*keys)) if x != y)
    shown = _aligned(_attempts(a_steps, labelled), _attempts(b_steps, labelled))
    blocks = list(_with_folds(shown, a_steps, b_steps))
    notes = [*_gaps("A", a), *_gaps("B", b)]
    trimmed = bool(a.steps_lacking or b.steps_lacking)
    if trimmed:
        notes.append(_RECORD_MORE)
    elif a_steps and b_steps:
        apart = (block for block in blocks if block.status not in ("same", "failed"))
        if parting := next(apart, None):
            parting.mark = "parting"
        elif winner := _winner(blocks, a_steps, a.chosen_rule):
            winner.mark = "winner"
            if actions_differ:
                notes.append("So the actions differ in the rule's value, or in a later stage.")
    return Steps(
        a=a_steps,
        b=b_steps,
        first_difference=next(differing, None),
        blocks=blocks,
        trimmed=trimmed,
        notes=notes,
    )


def _steps(side: Side, utterance: str) -> Iterator[MatcherStep]:
    trace = side.trace or MatcherTrace()
    text = (trace.input or utterance).encode("utf-16-le")
    depths: dict[str | None, int] = {}
    depth = start = 0
    for position, event in enumerate(trace.events):
        if event.depth is not None:
            depths[event.rule] = event.depth
        depth = depths.get(event.rule, depth)
        part = side.parts.get(str(event.part), GrammarPart())
        taken, ahead = b"", text[2 * event.input_pos : 2 * (event.input_pos + _AHEAD)]
        if event.kind == "partAttempted":
            start = event.input_pos
        elif event.kind == "partMatched":
            taken = text[2 * start : 2 * _end_of_match(trace.events, position, start)]
        yield MatcherStep(
            seq=event.seq,
            kind=event.kind,
            rule=_DECORATION.sub("", event.rule[:500]) if event.rule else part.rule,
            depth=depth,
            label=part.label,
            file=PureWindowsPath(part.file).name if part.file else None,
            line=part.line,
            input_pos=event.input_pos,
            end_pos=event.end_pos,
            consumed=taken.decode("utf-16-le", "replace").strip(),
            ahead=ahead.decode("utf-16-le", "ignore").strip(),
            result=event.result,
        )


def _end_of_match(events: Sequence[MatcherEvent], position: int, start: int) -> int:
    """A wildcard matches with no words. One that ends its rules gets them as those exit."""
    if (end := events[position].end_pos or events[position].input_pos) != start:
        return end
    while position + 1 < len(events) and events[position + 1].kind == "ruleExited":
        position += 1
    return events[position].input_pos


def _key(step: MatcherStep, labelled: bool) -> _Key:
    label = step.label if labelled else None
    return step.kind, step.rule, label, step.input_pos, step.end_pos, step.result


def _is_match(step: MatcherStep) -> bool:
    return step.kind == "partMatched" or step.result == "matched"


def _gaps(name: str, side: Side) -> Iterator[str]:
    if not side.trace or not side.trace.events:
        yield f"{name} has no steps: its grammar did not run, or was not traced."
        return
    if side.steps_lacking:
        yield f"{name}'s trace is trimmed: it lacks its first {side.steps_lacking:,} steps."
    if not side.parts:
        yield f"{name} has no debug info for its parts, so only rules and positions are compared."


def _attempts(steps: list[MatcherStep], labelled: bool) -> list[_Attempt]:
    """Those that took a word. The others depend on what else the grammar has, and in what order."""
    attempts = []
    for _, run in groupby(range(len(steps)), lambda n: steps[n].kind == "backtrack"):
        places = list(run)
        if matches := tuple(_key(steps[n], labelled) for n in places if _is_match(steps[n])):
            completed = steps[places[-1]].result == "matched"
            attempts.append(_Attempt(places[0], places[-1] + 1, matches, completed))
    return attempts


_Pair = tuple[Status, list[_Attempt], list[_Attempt]]


def _aligned(a: list[_Attempt], b: list[_Attempt]) -> Iterator[_Pair]:
    """The attempts to show: those that both sides made, and those of one side that completed."""
    for tag, i, i_end, j, j_end in _edits([it.matches for it in a], [it.matches for it in b]):
        if tag == "equal":
            for x, y in zip(a[i:i_end], b[j:j_end], strict=True):
                yield "same", [x], [y]
            continue
        only_a = [attempt for attempt in a[i:i_end] if attempt.completed]
        only_b = [attempt for attempt in b[j:j_end] if attempt.completed]
        if only_a and only_b:
            yield "differs", only_a, only_b
        elif only_a or only_b:
            yield "only-a" if only_a else "only-b", only_a, only_b


def _with_folds(
    shown: Iterator[_Pair], a_steps: list[MatcherStep], b_steps: list[MatcherStep]
) -> Iterator[Block]:
    """What lies between the attempts that are shown becomes one folded block."""

    def folded(a: tuple[int, int], b: tuple[int, int]) -> Iterator[Block]:
        if any(step.kind != "backtrack" for step in a_steps[slice(*a)] + b_steps[slice(*b)]):
            yield Block(status="failed", a=a, b=b)

    i = j = 0
    for status, a, b in shown:
        in_a = (a[0].start, a[-1].end) if a else (i, i)
        in_b = (b[0].start, b[-1].end) if b else (j, j)
        yield from folded((i, in_a[0]), (j, in_b[0]))
        yield Block(status=status, a=in_a, b=in_b)
        i, j = in_a[1], in_b[1]
    yield from folded((i, len(a_steps)), (j, len(b_steps)))


def _winner(blocks: list[Block], steps: list[MatcherStep], chosen_rule: str | None) -> Block | None:
    """The first attempt that completed the chosen rule, or else any rule."""
    completed = [
        block
        for block in blocks
        if block.status == "same" and steps[block.a[1] - 1].result == "matched"
    ]
    chosen = (
        block
        for block in completed
        if any(step.rule == chosen_rule for step in steps[slice(*block.a)])
    )
    return next(chain(chosen, completed), None)


def _edits(a: Sequence[object], b: Sequence[object]) -> Iterator[tuple[str, int, int, int, int]]:
    """The common start comes first, which `SequenceMatcher` might pair with a later repeat."""
    same = next((n for n, (x, y) in enumerate(zip_longest(a, b)) if x != y), len(a))
    yield "equal", 0, same, 0, same
    for tag, i, i_end, j, j_end in SequenceMatcher(None, a[same:], b[same:]).get_opcodes():
        yield tag, same + i, same + i_end, same + j, same + j_end
