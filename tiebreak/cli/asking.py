"""Reviewing in a terminal: one request at a time, and one key for each answer."""

from collections.abc import Mapping, Sequence
from uuid import uuid4

import typer

from analytics.compare.queue import Case, Queue
from analytics.review.labelling import Vocabulary, store_labels, withdraw_label
from formats.errors import BadInput
from formats.labels import LabelRow
from formats.text_format import counted
from tiebreak.cli.output import say
from tiebreak.cli.sides import Opened

_NOTHING, _SEARCH, _SKIP, _UNDO, _QUIT = "0", "/", "s", "z", "q"
_EARLIER = "<"
_OPTION_KEYS = "123456789abcdefghijklmoptvwxy"  # none of those that mean something else
_SHOWN_CHARACTERS = 1000


def progress(queue: Queue) -> str:
    if not (queue.remaining or queue.labelled or queue.unreviewable):
        return "Nothing to review: no pick differs."
    said = f"{queue.labelled:,} labelled, {counted(queue.remaining, 'phrase')} left."
    if queue.can_stop and queue.remaining:
        said += " You can stop: the labels so far settle it."
    elif queue.remaining > 100 and not queue.labelled:
        said += " A few dozen often settle it."
    if queue.disputed:
        said += f" Disputed: {queue.disputed:,}."
    if queue.unreviewable:
        said += f" Unreviewable: {counted(queue.unreviewable, 'request')}."
    return said


def ask_for_labels(opened: Opened, author: str, limit: int | None = None) -> None:
    """Shows no result, since a reviewer who knows which side leads is no longer blind."""
    sides, workspace, vocabulary = opened.sides, opened.sides.workspace, opened.vocabulary
    reviewer, was_told = uuid4().hex, False
    done: list[str] = []  # texts, whether labelled or skipped
    skipped: set[str] = set()
    undone: list[str] = []
    try:
        while True:
            queue = sides.review().claim(workspace.store, reviewer, author, 1, undone, skipped)
            say()
            say(progress(queue), "bold" if queue.can_stop else "dim")
            if not queue.cases or len(done) == limit:
                break
            if queue.can_stop and not was_told and not (was_told := _goes_on()):
                break
            case, undone = queue.cases[0], []
            answer = _ask(case, vocabulary, can_undo=bool(done))
            if answer == _QUIT:
                break
            if answer == _UNDO:
                undone = [done.pop()]
                if undone[0] not in skipped:
                    withdraw_label(workspace, undone[0], author)
                skipped.discard(undone[0])
                continue
            done.append(case.text)
            if isinstance(answer, str):
                skipped.add(case.text)
            elif errors := store_labels(workspace, vocabulary, [answer], author).errors:
                raise BadInput(errors[0].reason)
    finally:
        sides.review().claim(workspace.store, reviewer, author, 0)
    if queue.remaining and not queue.cases:
        say("Those are skipped, or for another reviewer.")
    say()


def _goes_on() -> bool:
    say("  c go on, for a narrower interval   any other key: see the result", "dim")
    return _key() == "c"


def _ask(case: Case, vocabulary: Vocabulary, *, can_undo: bool) -> LabelRow | str:
    """The label, or the key that stands for something else."""
    say(f"“{case.text[:_SHOWN_CHARACTERS]}”", "bold")
    actions = case.options[:-1]
    while True:
        options = _offer(actions, case.descriptions)
        undo = "z undo   " if can_undo else ""
        earlier = "< earlier turns   " if case.earlier else ""
        say(f"  {earlier}/ search   n none of these   u unclear   s skip   {undo}q quit", "dim")
        kinds = {_NOTHING: "nothing", "n": "none", "u": "unclear"}
        others = {_SEARCH, _SKIP, _QUIT, *([_UNDO] if can_undo else [])}
        while (key := _key()) not in {*options, *kinds, *others}:
            for said in case.earlier if key == _EARLIER else ():
                say(f"  {said.role}: {said.text}")
        if key != _SEARCH:
            break
        actions = _search(vocabulary) or actions
    if key in others:
        return key
    action = options.get(key) or kinds[key]
    say(f"  → {action}", "cyan")
    shown = [*options.values(), "nothing"]
    # What a search has replaced was seen, and passed over, too.
    rejected = list(dict.fromkeys([*case.options[: len(_OPTION_KEYS)], *shown]))
    return LabelRow(case.text, action, kind=kinds.get(key, "action"), options=rejected)


def _offer(actions: Sequence[str], descriptions: Mapping[str, list[str]]) -> Mapping[str, str]:
    options = dict(zip(_OPTION_KEYS, actions, strict=False))
    for key, action in options.items():
        say(f"  {key}  {action}")
        for text in descriptions.get(action, []):
            say(f"       {text}", "dim")
    if more := len(actions) - len(options):
        say(f"     and {more:,} more, which a search finds", "dim")
    say(f"  {_NOTHING}  Do nothing")
    return options


def _search(vocabulary: Vocabulary) -> list[str]:
    typed = typer.prompt("  Part of the action's name", "", show_default=False)
    if not (found := vocabulary.search(typed) if typed else []) and typed:
        say(f"  No action has that. The nearest is {vocabulary.nearest(typed)}.")
    return found


def _key() -> str:
    key = (typer.getchar() or _QUIT)[0].lower()
    return _QUIT if key == "r" else key  # as on the Review page
