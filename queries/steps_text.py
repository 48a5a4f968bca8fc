"""A grammar match in words, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from analytics.typeagent.replays.grammar_steps import Block, MatcherStep, Steps
from analytics.typeagent.replays.utterances import OtherRun
from formats.text_format import counted

HEADINGS = {
    "same": "Alike on both sides",
    "differs": "The sides differ",
    "only-a": "Only A matches this",
    "only-b": "Only B matches this",
}
MARKS = {"parting": "The sides part here", "winner": "The rule that won"}

_FOLDED_LABELS = 4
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


def folded(steps: Steps, block: Block) -> tuple[str, str]:
    return _failures(steps.a[slice(*block.a)]), _failures(steps.b[slice(*block.b)])


def _failures(steps: Sequence[MatcherStep]) -> str:
    failed = [step for step in steps if step.kind == "partFailed"]
    labels = list(dict.fromkeys(step.label for step in failed if step.label))
    named = ", ".join(labels[:_FOLDED_LABELS]) + (", …" if len(labels) > _FOLDED_LABELS else "")
    return f"{counted(len(failed), 'attempt')} failed" + (f": {named}" if named else "")


def summary(steps: Steps) -> str:
    if steps.trimmed:
        return "Too little was recorded to compare the sides."
    if not steps.a or not steps.b:
        return "There are no two matches to compare."
    marks = {block.mark for block in steps.blocks}
    if "parting" in marks:
        return "The sides take other words, or take them by other rules."
    if "winner" in marks:
        return "Both sides take the same words by the same rule."
    return "Neither side completes a rule."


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
