"""Which action each phrase meant, by what its reviewers last said."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pydantic import Field

from analytics.collisions.probes import bare_name
from formats.phrases import phrase_of
from formats.records import Collection
from formats.result import Result
from formats.routing import full_name, split_name
from formats.times import to_datetime
from store.labels import StoredLabel, label_in, removal_version
from store.protocol import CursorLost, Store

NONE, UNCLEAR = "none", "unclear"


@lru_cache(4096)
def match_key(name: str) -> str:
    """The same for two names of one action, such as `player.ShuffleAction` and `player.shuffle`."""
    schema, action = split_name(name)
    return full_name(schema, bare_name(action) or action.lower())


class Standing(NamedTuple):
    action: str  # or NONE or UNCLEAR
    disputed: bool
    opinions: tuple[StoredLabel, ...]  # each author's latest, the newest last

    @property
    def key(self) -> str | None:
        """None where the label names no action."""
        return None if self.action in (NONE, UNCLEAR) else match_key(self.action)


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels at one moment. `read_labels` gives the same object until another is stored."""

    standing: Mapping[str, Standing] = field(default_factory=dict)  # by phrase
    history: Mapping[str, tuple[StoredLabel, ...]] = field(default_factory=dict)
    # The phrases in the order that their labels arrived. Later moments extend the same list.
    _arrivals: list[str] = field(default_factory=list)
    _arrived: int = 0

    def plus(self, labels: Iterable[StoredLabel]) -> "Labels":
        standing, history, phrases = dict(self.standing), dict(self.history), []
        for label in labels:
            phrase = phrase_of(label.text)
            if label not in (known := history.get(phrase, ())):
                history[phrase] = (*known, label)
                phrases.append(phrase)
        if not phrases:
            return self
        for phrase in set(phrases):
            if found := _standing(history[phrase]):
                standing[phrase] = found
            else:
                standing.pop(phrase, None)
        is_latest = 0 < self._arrived == len(self._arrivals)
        arrivals = self._arrivals if is_latest else self._arrivals[: self._arrived]
        arrivals += phrases
        return Labels(standing, history, arrivals, len(arrivals))

    def as_of(self, until: int | None) -> "Labels":
        """Only the labels given before that time."""
        if until is None:
            return self
        earlier = [each for own in self.history.values() for each in own if each.time < until]
        return self if len(earlier) == self._arrived else Labels().plus(earlier)

    def changed_since(self, other: "Labels") -> Iterable[str]:
        """Every phrase whose label may differ between the two moments."""
        if other._arrivals is not self._arrivals:
            return self.standing.keys() | other.standing.keys()
        start, end = sorted((other._arrived, self._arrived))
        return set(self._arrivals[start:end])

    def latest_by(self, author: str, phrase: str) -> StoredLabel | None:
        own = (each for each in self.history.get(phrase, ()) if each.author == author)
        return max(own, key=_order, default=None)


def _order(label: StoredLabel) -> tuple[int, str, str]:
    return label.time, label.author, label.action or ""


def _standing(history: Sequence[StoredLabel]) -> Standing | None:
    """Each author's latest stands, and among authors the most common. A tie is unclear."""
    latest = {each.author: each for each in sorted(history, key=_order)}
    opinions = tuple(sorted((each for each in latest.values() if each.action), key=_order))
    actions = [each.action for each in opinions if each.action]
    if not actions:
        return None
    (key, most), *runner_up = Counter(map(match_key, actions)).most_common(2)
    if runner_up and runner_up[0][1] == most:
        return Standing(UNCLEAR, True, opinions)
    return Standing(next(each for each in actions if match_key(each) == key), False, opinions)


@dataclass
class _Reader:
    labels: Labels = field(default_factory=Labels)
    cursor: str | None = None
    version: object = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, store: Store) -> None:
        for page in store.follow(Collection.LABELS, self.cursor):
            self.labels = self.labels.plus(map(label_in, page.records))
            self.cursor = page.cursor


_readers: WeakKeyDictionary[Store, _Reader] = WeakKeyDictionary()


def read_labels(store: Store) -> Labels:
    """All that any process has stored by now. Only those that are new are read from the store."""
    reader = _readers.setdefault(store, _Reader())
    with reader.lock:
        if (version := removal_version(store)) != reader.version:
            reader.labels, reader.cursor, reader.version = Labels(), None, version
        try:
            reader.catch_up(store)
        except CursorLost:
            reader.labels, reader.cursor = Labels(), None
            reader.catch_up(store)
        return reader.labels


class Opinion(Result):
    author: str
    action: str
    time: datetime


class Label(Result):
    text: str
    action: str = Field(description="An action's full name, `none` or `unclear`")
    disputed: bool = Field(description="The authors are tied, so the label is `unclear`")
    author: str = Field(description="Who labelled it last")
    time: datetime
    opinions: list[Opinion] = Field(description="Each author's latest label, the newest last")


class LabelList(Result):
    labels: list[Label] = Field(description="The disputed first, and then the newest")


def ranked(labels: Labels, *, disputed: bool = False) -> list[Standing]:
    """In the order of `LabelList`."""
    return sorted(
        (each for each in labels.standing.values() if each.disputed or not disputed),
        key=lambda each: (not each.disputed, -each.opinions[-1].time, each.opinions[0].text),
    )


def list_labels(store: Store, *, disputed: bool = False) -> LabelList:
    return LabelList(labels=list(map(shown, ranked(read_labels(store), disputed=disputed))))


def shown(standing: Standing) -> Label:
    opinions = [
        Opinion(author=each.author, action=each.action, time=to_datetime(each.time))
        for each in standing.opinions
    ]
    return Label(
        text=standing.opinions[0].text,
        action=standing.action,
        disputed=standing.disputed,
        author=opinions[-1].author,
        time=opinions[-1].time,
        opinions=opinions,
    )
