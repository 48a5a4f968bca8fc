"""Checks labels against the actions that were seen, and stores the good ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

import polars as pl
from pydantic import Field

from analytics.collisions.candidates import without_scores
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.review.labels import NONE, UNCLEAR, match_key, read_labels
from analytics.review.picks import name_of, names_in
from analytics.review.recent import ask_recent
from formats.cleaning import clean_text
from formats.errors import BadInput, NotFound
from formats.limits import AUTHOR_CHARACTERS, MIB, NAME_CHARACTERS, RECORD_BYTES
from formats.phrases import phrase_of
from formats.records import Rejection
from formats.result import Result
from formats.spreadsheets import read_rows
from formats.times import now_ms
from store.labels import StoredLabel, add_labels
from store.protocol import Store
from store.tombstones import read_tombstones

_LISTED_ERRORS = 1000


class LabelRow(NamedTuple):
    text: str
    action: str
    line: int = 1


class RowError(Result):
    line: int
    reason: str


class LabelsStored(Result):
    accepted: int = Field(0, description="Labels that are now on disk")
    duplicates: int = Field(0, description="What the author had already said")
    rejected: int = 0
    unseen: int = Field(0, description="Of the accepted: no colliding request has had that text")
    errors: list[RowError] = Field([], description=f"The first {_LISTED_ERRORS} rejections")


class Vocabulary:
    """Every action that an event names, and the phrases of all collisions."""

    def __init__(self, actions: Iterable[str], phrases: Iterable[str]) -> None:
        self.actions = frozenset(actions)
        self.phrases = frozenset(phrases)
        self._loosely: defaultdict[str, list[str]] = defaultdict(list)
        for name in sorted(self.actions):
            self._loosely[match_key(name).casefold()].append(name)
        self.nearest = lru_cache(256)(self._nearest)

    def has(self, row: LabelRow) -> bool:
        is_known = row.action in self.actions or row.action in (NONE, UNCLEAR)
        return is_known and phrase_of(row.text) in self.phrases

    def spelling(self, typed: str) -> str | None:
        """As the router spells it. Before any event has arrived, nothing can be checked."""
        if typed in self.actions:
            return typed
        if typed.casefold() in (NONE, UNCLEAR):
            return typed.casefold()
        alike = self._loosely.get(match_key(typed).casefold(), [])
        alike = [each for each in alike if match_key(each) == match_key(typed)] or alike
        if len(set(map(match_key, alike))) == 1:
            return alike[0]
        return None if self.actions else typed

    def _nearest(self, typed: str) -> str:
        names = {each.casefold(): each for each in (*sorted(self.actions), NONE, UNCLEAR)}
        typed = typed.casefold()[:200]
        without_schema = [each for each in names if each.endswith(f".{typed}")]
        return names[(without_schema or get_close_matches(typed, names, 1, 0))[0]]


def vocabulary_of(facts: Facts) -> Vocabulary:
    events = facts.raw_events
    lists, picks, phrases = pl.collect_all(
        [
            events.select(without_scores()).drop_nulls().unique(),
            events.select(
                "action", chosen=name_of("chosen"), first=name_of("first_match")
            ).unique(),
            facts.collisions.select("phrase").drop_nulls().unique(),
        ]
    )
    actions = {name for each in lists.to_series() for name in names_in(each)}
    actions.update(*(column.drop_nulls() for column in picks))
    return Vocabulary(actions, phrases.to_series())


def rows_of_spreadsheet(content: bytes, name: str) -> list[LabelRow | Rejection]:
    """A row whose action was left empty is not answered yet, and is passed over."""
    try:
        rows = read_rows(content, ("text", "action"))
    except BadInput as error:
        raise type(error)(f"{name} {error}") from None
    return [
        row if isinstance(row, Rejection) else LabelRow(row.cells[0], row.cells[1], row.line)
        for row in rows
        if isinstance(row, Rejection) or row.cells[1].strip()
    ]


def rows_of_json(value: object) -> list[LabelRow | Rejection]:
    """One label, an array of them, or what `labels --json` prints."""
    if isinstance(value, dict):
        value = value.get("labels", [value])
    rows: list[LabelRow | Rejection] = []
    for line, each in enumerate(value if isinstance(value, list) else [value], 1):
        match each:
            case {"text": str(text), "action": str(action)}:
                rows.append(LabelRow(text, action, line))
            case _:
                rows.append(Rejection("a label needs the strings `text` and `action`", line=line))
    return rows


def record_labels(
    workspace: Workspace, rows: Sequence[LabelRow | Rejection], author: str, at: int | None = None
) -> LabelsStored:
    """A bad row costs no other. Where rows share a phrase, the last one stands."""
    author, vocabulary = (
        _checked_author(workspace.store, author),
        ask_recent(workspace, vocabulary_of),
    )
    if not all(vocabulary.has(row) for row in rows if isinstance(row, LabelRow)):
        vocabulary = workspace.ask(vocabulary_of)
    result = LabelsStored()
    by_phrase: defaultdict[str, list[LabelRow]] = defaultdict(list)
    for row in rows:
        checked = row if isinstance(row, Rejection) else _checked(row, vocabulary, result)
        if isinstance(checked, LabelRow):
            by_phrase[phrase_of(checked.text)].append(checked)
            continue
        result.rejected += 1
        if result.rejected <= _LISTED_ERRORS:
            result.errors.append(RowError(line=checked.line, reason=checked.reason))
    labels, new = read_labels(workspace.store), []
    now = now_ms()  # once, so that a file's labels are always listed in the same order
    for phrase, own in by_phrase.items():
        text, action, _ = own[-1]
        if (before := labels.latest_by(author, phrase)) is None or before.action != action:
            new.append(StoredLabel(text, action, author, at or _after(before, now)))
            result.unseen += phrase not in vocabulary.phrases
    add_labels(workspace.store, new)
    result.accepted = len(new)
    result.duplicates = len(rows) - result.rejected - len(new)
    return result


def withdraw_label(store: Store, text: str, author: str) -> None:
    """Other authors' labels of the phrase stay. Without any, it is back in the queue."""
    author, labels = _checked_author(store, author), read_labels(store)
    phrase = phrase_of(clean_text(text))
    if (own := labels.latest_by(author, phrase)) is None or own.action is None:
        raise NotFound(f"{author} has no label of {clean_text(text)!r:.80} to withdraw")
    add_labels(store, [StoredLabel(own.text, None, author, _after(own, now_ms()))])


def _after(replaced: StoredLabel | None, now: int) -> int:
    """A label is later than the one that it replaces, even on a node whose clock is behind."""
    return max(now, replaced.time + 1 if replaced else 0)


def _checked(row: LabelRow, vocabulary: Vocabulary, result: LabelsStored) -> LabelRow | Rejection:
    text, typed = clean_text(row.text).strip(), clean_text(row.action).strip()
    if not phrase_of(text):
        reason = "the text is empty"
    elif len(text.encode()) > RECORD_BYTES:
        reason = f"the text is larger than {RECORD_BYTES // MIB} MiB"
    elif not 0 < len(typed) <= NAME_CHARACTERS:
        reason = f"the action must be an action's full name, `{NONE}` or `{UNCLEAR}`"
    elif action := vocabulary.spelling(typed):
        return LabelRow(text, action, row.line)
    else:
        is_listed = result.rejected < _LISTED_ERRORS  # the search for the nearest is slow
        nearest = vocabulary.nearest(typed) if is_listed else ""
        reason = f"no event has the action {typed!r:.80}; the nearest is {nearest}"
    return Rejection(reason, line=row.line)


def _checked_author(store: Store, typed: str) -> str:
    author = clean_text(typed).strip()
    if not 0 < len(author) <= AUTHOR_CHARACTERS:
        raise BadInput(f"a label's author must be 1 to {AUTHOR_CHARACTERS} characters")
    if (tombstones := read_tombstones(store)) and tombstones.covers(author):
        raise BadInput(f"{author} was forgotten; `tiebreak readmit` accepts their labels again")
    return author
