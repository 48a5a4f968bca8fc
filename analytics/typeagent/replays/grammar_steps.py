"""Both sides' matcher steps on one utterance, lined up."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

from pydantic import Field

from formats.result import Result
from formats.typeagent.grammar_traces import GrammarPart, MatcherEvent, MatcherTrace

# `<Device>[3]{1}[0]` is an alternative of a group in `Device`. An edit shifts those numbers.
_DECORATION = re.compile(r"^<|>?(\[\d+\]|\{\d+\})*$")
_AHEAD = 40  # characters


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

    status: Literal["same", "differs", "only-a", "only-b"]
    a: tuple[int, int] = Field(description="From this index of its steps, up to that one")
    b: tuple[int, int]
    attempts: int
    folded: bool = Field(description="Each failed before it took a word, and alike on both sides")


class Steps(Result):
    a: list[MatcherStep]
    b: list[MatcherStep]
    first_difference: int | None = Field(description="An index of both lists. Null if they agree")
    blocks: list[Block]
    notes: list[str]

    @property
    def parting(self) -> Block | None:
        """Where the sides first try something different."""
        differing = (each for each in self.blocks if each.status != "same")
        return next(differing, None) if self.a and self.b else None


class Side(NamedTuple):
    trace: MatcherTrace | None
    parts: Mapping[str, GrammarPart]


_Key = tuple[object, ...]


class _Attempt(NamedTuple):
    start: int
    key: tuple[_Key, ...]
    took_words: bool


def line_up(a: Side, b: Side, utterance: str, actions_differ: bool) -> Steps:
    steps = [list(_steps(side, utterance)) for side in (a, b)]
    labelled = bool(a.parts and b.parts)
    keys = [[_key(step, labelled) for step in own] for own in steps]
    differing = (n for n, (x, y) in enumerate(zip_longest(*keys)) if x != y)
    attempts = [_attempts(own, own_keys) for own, own_keys in zip(steps, keys, strict=True)]
    notes = [*_gaps("A", a), *_gaps("B", b)]
    of_a, of_b = map(_matches, steps)
    if actions_differ and not notes and of_a and of_a == of_b:
        notes.append(
            "Both sides match the same parts with the same words. So the actions differ in the "
            "value that the rule builds, or in a later stage."
        )
    return Steps(
        a=steps[0],
        b=steps[1],
        first_difference=next(differing, None),
        blocks=list(_blocks(attempts[0], attempts[1], len(steps[0]), len(steps[1]))),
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


def _matches(steps: list[MatcherStep]) -> list[_Key]:
    return [_key(step, True) for step in steps if _is_match(step)]


def _is_match(step: MatcherStep) -> bool:
    return step.kind == "partMatched" or step.result == "matched"


def _gaps(name: str, side: Side) -> Iterator[str]:
    if not side.trace or not side.trace.events:
        yield f"{name} has no steps: its grammar did not run, or was not traced."
        return
    if first := side.trace.events[0].seq:
        yield f"{name}'s trace is trimmed: it lacks its first {first:,} steps."
    if not side.parts:
        yield f"{name} has no debug info for its parts, so only rules and positions are compared."


def _attempts(steps: list[MatcherStep], keys: list[_Key]) -> list[_Attempt]:
    """Without the backtracks, whose number depends on the alternatives that are left."""
    attempts: list[_Attempt] = []
    for backtracks, run in groupby(range(len(steps)), lambda n: steps[n].kind == "backtrack"):
        if not backtracks:
            own = list(run)
            took_words = any(_is_match(steps[n]) for n in own)
            start = own[0] if attempts else 0
            attempts.append(_Attempt(start, tuple(keys[n] for n in own), took_words))
    return attempts


def _blocks(a: list[_Attempt], b: list[_Attempt], a_steps: int, b_steps: int) -> Iterator[Block]:
    a_starts, b_starts = [*(it.start for it in a), a_steps], [*(it.start for it in b), b_steps]

    def block(status: str, i: int, i_end: int, j: int, j_end: int, folded: bool = False) -> Block:
        spans = {"a": (a_starts[i], a_starts[i_end]), "b": (b_starts[j], b_starts[j_end])}
        attempts = max(i_end - i, j_end - j)
        return Block.model_validate(
            {"status": status, "attempts": attempts, "folded": folded} | spans
        )

    for tag, i, i_end, j, j_end in _edits([it.key for it in a], [it.key for it in b]):
        if tag != "equal":
            status = {"delete": "only-a", "insert": "only-b"}.get(tag, "differs")
            yield block(status, i, i_end, j, j_end)
            continue
        for took_words, run in groupby(a[i:i_end], lambda each: each.took_words):
            count = len(list(run))
            yield block("same", i, i + count, j, j + count, folded=not took_words)
            i, j = i + count, j + count


def _edits(a: Sequence[object], b: Sequence[object]) -> Iterator[tuple[str, int, int, int, int]]:
    """The common start comes first, which `SequenceMatcher` might pair with a later repeat."""
    same = next((n for n, (x, y) in enumerate(zip_longest(a, b)) if x != y), len(a))
    yield "equal", 0, same, 0, same
    for tag, i, i_end, j, j_end in SequenceMatcher(None, a[same:], b[same:]).get_opcodes():
        yield tag, same + i, same + i_end, same + j, same + j_end
