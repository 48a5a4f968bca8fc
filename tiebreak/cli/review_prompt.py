"""Reviewing in a terminal: one request at a time, and one key for each answer."""

from uuid import uuid4

import typer

from analytics.facts.workspace import Workspace
from analytics.review.comparison import current_gain
from analytics.review.labelling import record_labels, withdraw_label
from analytics.review.picks import Selection
from analytics.review.queue import Case, Queue, claim_cases
from formats.errors import BadInput
from formats.labels import NONE, UNCLEAR, LabelRow
from formats.text_format import counted
from tiebreak.cli.output import say
from tiebreak.cli.what_if_output import print_gain

_SKIP, _UNDO, _QUIT = "s", "z", "q"
_OPTION_KEYS = "123456789abcdefghijklmoprtvwxy"  # none of those that mean something else
_SHOWN_CHARACTERS = 1000


def progress(queue: Queue) -> str:
    said = f"{counted(queue.remaining, 'phrase')} left."
    if not (queue.remaining or queue.labelled or queue.unreviewable):
        return "Nothing to review: no pick differs from first-match's. Try --strategy."
    if queue.can_stop and queue.remaining:
        said += " You can stop: the labels so far settle it."
    if queue.unreviewable:
        said += f" Unreviewable, without text: {counted(queue.unreviewable, 'request')}."
    return said


def ask_for_labels(
    workspace: Workspace, selection: Selection, author: str, limit: int | None
) -> None:
    reviewer = uuid4().hex
    done: list[str] = []  # texts, whether labelled or skipped
    skipped: set[str] = set()
    undone: list[str] = []
    try:
        while True:
            queue = claim_cases(workspace, selection, reviewer, 1, undone, skipped)
            say()
            say(progress(queue), "bold green" if queue.can_stop else "dim")
            if not queue.cases or len(done) == limit:
                break
            text, undone = queue.cases[0].text, []
            key, action = _ask(queue.cases[0], can_undo=bool(done))
            if key == _QUIT:
                break
            if key == _UNDO:
                undone = [done.pop()]
                if undone[0] not in skipped:
                    withdraw_label(workspace.store, undone[0], author)
                skipped.discard(undone[0])
                continue
            done.append(text)
            if key == _SKIP:
                skipped.add(text)
            elif errors := record_labels(
                workspace, [LabelRow(text, action, options=queue.cases[0].options)], author
            ).errors:
                raise BadInput(errors[0].reason)
    finally:
        claim_cases(workspace, selection, reviewer, 0)
    # Only at the end, since a reviewer who knows which side leads is no longer blind.
    if queue.can_stop or (queue.labelled and not queue.remaining):
        print_gain(current_gain(workspace, selection))
    elif queue.remaining and not queue.cases:
        say("Those are skipped, or with another reviewer.")


def _ask(case: Case, *, can_undo: bool) -> tuple[str, str]:
    """The key, and the label that it stands for."""
    say(f"“{case.text[:_SHOWN_CHARACTERS]}”", "bold")
    options = dict(zip(_OPTION_KEYS, case.options, strict=False))
    for key, option in options.items():
        say(f"  {key}  {option}")
    if more := case.options[len(options) :]:
        say(f"  With `tiebreak label` only: {', '.join(more)}")
    say(f"  n none of these   u unclear   s skip   {'z undo   ' * can_undo}q quit", "dim")
    answers = options | {"n": NONE, "u": UNCLEAR, _SKIP: "skipped", _QUIT: "quit"}
    answers |= {_UNDO: "undone"} if can_undo else {}
    while (key := (typer.getchar() or _QUIT)[0].lower()) not in answers:
        pass
    say(f"  → {answers[key]}", "cyan")
    return key, answers[key]
