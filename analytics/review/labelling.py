"""Checks labels against the actions that were seen, and stores the good ones."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, lru_cache, partial

import msgspec
import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures.actions import actions_taken
from analytics.review.labels import meaning_of, read_labels
from analytics.review.recent import ask_recent
from analytics.review.recorded import Moment, candidates_until
from formats.cleaning import clean_text
from formats.errors import BadInput, NotFound, TooLarge
from formats.labels import NO_VALUE, WORDS, Kind, LabelRow
from formats.limits import AUTHOR_CHARACTERS, BODY_BYTES, MIB, NAME_CHARACTERS, RECORD_BYTES
from formats.phrases import phrase_of
from formats.pick_files import USUAL_COLUMNS, Columns, labels_in, labels_table
from formats.records import Rejection
from formats.result import Result
from formats.spelling import letters_of, nearest
from formats.times import now_ms
from store.erasing.tombstones import read_tombstones
from store.labels import StoredLabel, add_labels
from store.protocol import Store

_LISTED_ERRORS = 1000
_NEVER = 2**62


class RowError(Result):
    line: int
    reason: str


class LabelsStored(Result):
    accepted: int = Field(0, description="Labels that are now on disk")
    duplicates: int = Field(0, description="What the author had already said")
    rejected: int = 0
    unseen: int = Field(0, description="Of the accepted: no stored request has had that text")
    errors: list[RowError] = Field([], description=f"The first {_LISTED_ERRORS} rejections")


class Vocabulary:
    """The actions that are known, and the phrases that requests have had."""

    def __init__(
        self,
        actions: Iterable[str],
        phrases: Container[str] = (),
        key: Callable[[str], str] = str.casefold,
    ) -> None:
        """`key` is the same for two names of one action."""
        self.actions = frozenset(actions)
        self.phrases = phrases
        self._key = key
        names = sorted(self.actions, reverse=True)
        self._spellings = {key(name.casefold()): name for name in names}
        self._spellings |= {name.casefold(): name for name in names}
        self.nearest = lru_cache(256)(self._nearest)

    def has(self, row: LabelRow) -> bool:
        is_known = row.action in self.actions or row.action in WORDS
        return is_known and phrase_of(row.text) in self.phrases

    def spelling(self, typed: str) -> str | None:
        """Of a known action, as the router has it."""
        if typed in self.actions:
            return typed
        folded = typed.casefold()
        return self._spellings.get(folded) or self._spellings.get(self._key(folded))

    def meaning(self, typed: str, kind: str | None = None) -> tuple[Kind, str]:
        """Unless its kind is given, a word that is the name of a known action means that action."""
        word, action = typed.casefold(), self.spelling(typed)
        if word in WORDS and (kind == word or (kind != "action" and action is None)):
            return WORDS[word], word
        return "action", action or typed

    def search(self, typed: str) -> list[str]:
        """The actions that have each of the words."""
        words = typed.casefold().split()
        found = (name for name in self.actions if all(word in name.casefold() for word in words))
        return sorted(found, key=lambda name: (name.casefold() != typed.casefold(), name))

    def _nearest(self, typed: str) -> str:
        names, ending = [*sorted(self.actions), *WORDS], f".{typed.casefold()}"
        without_schema = (name for name in names if name.casefold().endswith(ending))
        return next(without_schema, None) or nearest(typed, names, 0) or ""


def vocabulary_of(facts: Facts) -> Vocabulary:
    routes = pl.concat([facts.routes, facts.collisions])
    names = [routes.select(name=pl.col(column)) for column in ("chosen", "first_match")]
    names.append(routes.select(name=pl.col("candidates").explode()))
    names.append(actions_taken(facts).select(name="action"))
    actions = pl.concat(names).unique().filter(pl.col("name") != "").collect()["name"]
    phrases = routes.select("phrase").drop_nulls().unique().collect().to_series()
    producers = routes.select("producer").unique().collect().to_series()
    return Vocabulary(set(actions), frozenset(phrases), facts.action_key(producers))


def rows_of_file(
    content: bytes, source: str, columns: Columns = USUAL_COLUMNS
) -> list[LabelRow | Rejection]:
    if len(content) > BODY_BYTES:
        raise TooLarge(f"{source} is larger than {BODY_BYTES // MIB} MiB; split it")
    table = labels_table(content, source, columns)
    columns.check_found([table])
    return labels_in(table, columns).listed()


class _Posted(msgspec.Struct):
    text: str
    action: str
    kind: Kind | None = None
    options: list[str] | None = None
    disputed: bool = False
    model: bool = False


def rows_of_json(value: object) -> list[LabelRow | Rejection]:
    """One label, an array of them, or what `labels --json` prints."""
    if isinstance(value, dict):
        value = value.get("labels", [value])
    rows: list[LabelRow | Rejection] = []
    for line, item in enumerate(value if isinstance(value, list) else [value], 1):
        try:
            label = msgspec.convert(item, _Posted)
        except msgspec.ValidationError as error:
            reason = f"a label needs the strings `text` and `action`: {error}"
            rows.append(Rejection(reason, line=line))
            continue
        if not (label.disputed or label.model):
            rows.append(LabelRow(label.text, label.action, line, label.kind, label.options))
    return rows


def record_labels(
    workspace: Workspace,
    rows: Sequence[LabelRow | Rejection],
    author: str,
    at: int | None = None,
    *,
    model: bool = False,
) -> LabelsStored:
    """Checks them against the stored requests."""
    vocabulary = ask_recent(workspace, vocabulary_of)
    if not all(vocabulary.has(row) for row in rows if isinstance(row, LabelRow)):
        vocabulary = workspace.ask(vocabulary_of)
    return store_labels(workspace, vocabulary, rows, author, at, model=model)


def store_labels(
    workspace: Workspace,
    vocabulary: Vocabulary,
    rows: Sequence[LabelRow | Rejection],
    author: str,
    at: int | None = None,
    *,
    model: bool = False,
) -> LabelsStored:
    """A bad row costs no other. `author` is that of the rows that name none."""
    author_of = cache(partial(_checked_author, workspace.store))
    author, labels = author_of(author), read_labels(workspace)
    rejections = [row for row in rows if isinstance(row, Rejection)]
    good = []
    for row in (row for row in rows if isinstance(row, LabelRow)):
        try:
            # The search for the nearest action is slow, and only the listed errors need it.
            checked = _checked(row, vocabulary, suggest=len(rejections) < _LISTED_ERRORS)
            own_author = None if model or row.author is None else author_of(row.author)
            good.append(checked._replace(author=own_author))
        except BadInput as error:
            rejections.append(Rejection(str(error), line=row.line))
    last_words, contradictions = without_contradictions(good)
    rejections = sorted(rejections + contradictions, key=lambda rejection: rejection.line)

    new, now = [], now_ms()  # once, so that a file's labels are always listed in the same order
    for row in _with_options(workspace, last_words):
        label = as_label(row, author, now, model=model)
        before = labels.latest_by(label.author, phrase_of(row.text), model=model)
        if before is None or not _says_the_same(before, label):
            new.append(msgspec.structs.replace(label, time=at or _after(before, now)))
    add_labels(workspace.store, new)
    return LabelsStored(
        accepted=len(new),
        duplicates=len(rows) - len(rejections) - len(new),
        rejected=len(rejections),
        unseen=sum(phrase_of(label.text) not in vocabulary.phrases for label in new),
        errors=[RowError(line=row.line, reason=row.reason) for row in rejections[:_LISTED_ERRORS]],
    )


def without_contradictions(rows: Iterable[LabelRow]) -> tuple[list[LabelRow], list[Rejection]]:
    """Each author's last row of each phrase. Rows that name no author must agree."""
    groups: defaultdict[tuple[str, str | None], list[LabelRow]] = defaultdict(list)
    for row in rows:
        groups[phrase_of(row.text), row.author].append(row)
    kept: list[LabelRow] = []
    refused: list[Rejection] = []
    for (_, author), own in groups.items():
        if author or len({(row.kind, row.action.casefold()) for row in own}) == 1:
            kept.append(own[-1])
            continue
        said = ", ".join(f"{row.action[:80]} on line {row.line}" for row in own[:5])
        reason = (
            f"the labels of {own[0].text!r:.80} contradict each other: {said}. "
            "Keep one, or add an `author` column"
        )
        refused += (Rejection(reason, line=row.line) for row in own)
    return kept, refused


def as_label(row: LabelRow, author: str, time: int, *, model: bool = False) -> StoredLabel:
    """Of a row whose kind is known."""
    kind = WORDS.get(row.kind or "", "action")
    options = tuple(sorted(row.options)) if kind == "none" and row.options else None
    return StoredLabel(row.text, row.action, row.author or author, time, kind, options, model)


def withdraw_label(workspace: Workspace, text: str, author: str, *, model: bool = False) -> None:
    """Other authors' labels of the phrase stay. Without any, it is back in the queue."""
    author, labels = _checked_author(workspace.store, author), read_labels(workspace)
    own = labels.latest_by(author, phrase_of(clean_text(text)), model=model)
    if own is None or own.action is None:
        raise NotFound(f"{author} has no label of {clean_text(text)!r:.80} to withdraw")
    add_labels(
        workspace.store, [StoredLabel(own.text, None, author, _after(own, now_ms()), model=model)]
    )


def _with_options(workspace: Workspace, rows: Sequence[LabelRow]) -> list[LabelRow]:
    """A `none` that comes without them rejects the candidates that are recorded by now."""
    vague = [row.text for row in rows if row.kind == "none" and not row.options]
    moments = tuple(Moment(phrase_of(text), _NEVER, _NEVER) for text in vague)
    found = dict(zip(vague, workspace.ask(candidates_until, moments), strict=True)) if vague else {}
    return [
        row._replace(options=found[row.text]) if row.text in found and not row.options else row
        for row in rows
    ]


def _says_the_same(before: StoredLabel, label: StoredLabel) -> bool:
    rejects_no_more = set(label.options or ()) <= set(before.options or ())
    return meaning_of(before) == meaning_of(label) and rejects_no_more


def _after(replaced: StoredLabel | None, now: int) -> int:
    """A label is later than the one that it replaces, even on a node whose clock is behind."""
    return max(now, replaced.time + 1 if replaced else 0)


def _checked(row: LabelRow, vocabulary: Vocabulary, *, suggest: bool) -> LabelRow:
    """With its kind, and its action as the router spells it."""
    text, typed = clean_text(row.text).strip(), clean_text(row.action).strip()
    options = [clean_text(option).strip() for option in row.options or ()]
    if not phrase_of(text):
        raise BadInput("the text is empty")
    if len("".join((text, *options)).encode()) > RECORD_BYTES:
        raise BadInput(f"the label is larger than {RECORD_BYTES // MIB} MiB")
    if not 0 < len(typed) <= NAME_CHARACTERS:
        raise BadInput(f"the action must be an action's full name, or one of {', '.join(WORDS)}")
    # A review of files shows actions that no stored request has.
    was_shown = typed in options and typed != "nothing"
    kind, action = vocabulary.meaning(typed, row.kind or ("action" if was_shown else None))
    is_unknown = kind == "action" and action not in vocabulary.actions and not was_shown
    if is_unknown and vocabulary.actions:
        nearest = vocabulary.nearest(typed) if suggest else ""
        raise BadInput(f"no request has the action {typed!r:.80}; the nearest is {nearest}")
    if is_unknown and typed.casefold() in NO_VALUE:
        raise BadInput(f"{typed!r} names no action; leave the cell empty, or write `nothing`")
    alike = (one for one in options if is_unknown and letters_of(one) == letters_of(typed))
    if (option := next(alike, None)) and option.casefold() != typed.casefold():
        raise BadInput(f"no option is called {typed!r:.80}; the nearest is {option}")
    return LabelRow(text, action, row.line, kind, options or None)


def _checked_author(store: Store, typed: str) -> str:
    author = clean_text(typed).strip()
    if not 0 < len(author) <= AUTHOR_CHARACTERS:
        raise BadInput(f"a label's author must be 1 to {AUTHOR_CHARACTERS} characters")
    if read_tombstones(store).named(author):
        raise BadInput(f"{author} was forgotten; `tiebreak readmit` accepts their labels again")
    return author
