"""A grammar match in words, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from analytics.typeagent.replays.grammar_steps import Block, MatcherStep, Steps
from analytics.typeagent.replays.utterances import OtherRun
from formats.text_format import counted

_FOLDED_LABELS = 6
_VERBS = {"partAttempted": "tries", "partMatched": "matches", "partFailed": "fails"}


class Line(NamedTuple):
    verb: str
    what: str
    words: str  # that it took
    stuck_at: str  # where a part failed, if that was past the start
    rule: str
    place: str
    depth: int


def lines_of(steps: Sequence[MatcherStep]) -> Iterator[Line]:
    """A part has one line, for how it ended. Its rule is named there, so entering needs none."""
    for step, following in zip_longest(steps, steps[1:]):
        settled = following and following.kind in ("partMatched", "partFailed")
        if step.kind in ("ruleEntered", "backtrack") or (step.kind == "partAttempted" and settled):
            continue
        if step.kind == "ruleExited":
            verb = "completes" if step.result == "matched" else "fails"
            yield Line(verb, f"<{step.rule}>", "", "", "", "", step.depth)
            continue
        place = f"{step.file or 'line'}:{step.line}" if step.line else step.file or ""
        verb, what = _VERBS.get(step.kind, step.kind), step.label or "a part"
        stuck = step.kind == "partFailed" and step.input_pos > 0
        stuck_at = (f"“{step.ahead}”" if step.ahead else "the end") if stuck else ""
        yield Line(verb, what, step.consumed, stuck_at, step.rule or "", place, step.depth)


def rows_of(steps: Steps, block: Block) -> list[tuple[Line | None, Line | None]]:
    return list(zip_longest(lines_of(steps.a[slice(*block.a)]), lines_of(steps.b[slice(*block.b)])))


def folded(steps: Steps, block: Block) -> str:
    failed = (step for step in steps.a[slice(*block.a)] if step.kind == "partFailed")
    labels = list(dict.fromkeys(step.label for step in failed if step.label))
    named = ", ".join(labels[:_FOLDED_LABELS]) + (", …" if len(labels) > _FOLDED_LABELS else "")
    return f"{counted(block.attempts, 'attempt')} failed alike" + (f": {named}" if named else "")


def heading(block: Block) -> str:
    return {
        "same": "Alike on both sides",
        "differs": "The sides differ",
        "only-a": "Only A tries this",
        "only-b": "Only B tries this",
    }[block.status]


def summary(steps: Steps) -> str:
    if not steps.a or not steps.b:
        return "There are no two matches to compare."
    if steps.first_difference is None:
        return f"Both sides take the same {counted(len(steps.a), 'step')}."
    return (
        f"A takes {counted(len(steps.a), 'step')} and B {len(steps.b):,}. "
        f"They part at step {steps.first_difference + 1:,}."
    )


def outcome(other: OtherRun, differs_here: bool) -> str:
    if other.outcome == "agree":
        return "No difference there" if differs_here else "Agrees there too"
    if other.outcome == "same-difference":
        return "The same difference"
    return "Another difference" if differs_here else "Differs there"


def action_name(action: Any) -> str:
    if action is None:
        return "no action"
    return (
        str(action.get("actionName", "an action"))
        if isinstance(action, dict)
        else "several actions"
    )
