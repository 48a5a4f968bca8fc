"""Which action each phrase meant, by what its reviewers last said."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from pydantic import Field

from analytics.facts.workspace import Workspace
from analytics.review.recorded import Moment, candidates_until
from formats.labels import Kind
from formats.phrases import phrase_of
from formats.records import Collection, Record
from formats.result import Result
from formats.times import to_datetime
from store.labels import StoredLabel, label_in, removal_version
from store.opening import is_unmade
from store.protocol import CursorLost, Store


class Standing(NamedTuple):
    kind: Kind  # `unclear` while it is disputed
    action: str  # its name, or else the kind
    opinions: tuple[StoredLabel, ...]  # each author's latest, the newest last
    disputed: bool = False

    @property
    def options(self) -> list[str]:
        """Those that any author has rejected."""
        return sorted({option for label in self.opinions for option in label.options or ()})


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels at one moment. `read_labels` gives the same object until another is stored."""

    standing: Mapping[str, Standing] = field(default_factory=dict)  # people's, by phrase
    history: Mapping[str, tuple[StoredLabel, ...]] = field(default_factory=dict)
    disputed: frozenset[str] = frozenset()  # phrases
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
            if found := standing_of(label for label in history[phrase] if not label.model):
                standing[phrase] = found
            else:
                standing.pop(phrase, None)
        suspects = filter(standing.__contains__, self.disputed.union(phrases))
        disputed = frozenset(phrase for phrase in suspects if standing[phrase].disputed)
        is_latest = 0 < self._arrived == len(self._arrivals)
        arrivals = self._arrivals if is_latest else self._arrivals[: self._arrived]
        arrivals += phrases
        return Labels(standing, history, disputed, arrivals, len(arrivals))

    def as_of(self, until: int | None) -> "Labels":
        """Only the labels given before that time."""
        if until is None:
            return self
        earlier = [label for own in self.history.values() for label in own if label.time < until]
        return self if len(earlier) == self._arrived else Labels().plus(earlier)

    def added_since(self, earlier: "Labels") -> set[str] | None:
        """The phrases that have had a label since. None unless this moment follows from that."""
        if earlier._arrivals is not self._arrivals or earlier._arrived > self._arrived:
            return None
        return set(self._arrivals[earlier._arrived : self._arrived])

    def latest_by(self, author: str, phrase: str, *, model: bool = False) -> StoredLabel | None:
        history = self.history.get(phrase, ())
        own = (label for label in history if label.author == author and label.model == model)
        return max(own, key=_order, default=None)

    @cached_property
    def of_models(self) -> dict[str, dict[str, Standing]]:
        """By the model's name, and then by phrase."""
        found: defaultdict[str, dict[str, Standing]] = defaultdict(dict)
        for phrase, history in self.history.items():
            for model in {label.author for label in history if label.model}:
                own = (label for label in history if label.model and label.author == model)
                if standing := standing_of(own):
                    found[model][phrase] = standing
        return dict(sorted(found.items()))


def _order(label: StoredLabel) -> tuple[int, str, str]:
    return label.time, label.author, label.action or ""


def meaning_of(label: StoredLabel | Standing) -> tuple[Kind, str]:
    """The same for two labels that agree."""
    return label.kind, (label.action or "").casefold()


def standing_of(history: Iterable[StoredLabel]) -> Standing | None:
    """Each author's latest stands, and among authors the most common. A tie is disputed."""
    latest = {label.author: label for label in sorted(history, key=_order)}
    opinions = tuple(sorted((label for label in latest.values() if label.action), key=_order))
    if not opinions:
        return None
    support = Counter(meaning_of(label) for label in opinions if label.kind != "none")
    nones = [label for label in opinions if label.kind == "none"]
    against = {meaning: sum(_rejects(none, *meaning) for none in nones) for meaning in support}
    left = [meaning for meaning, count in support.most_common() if count >= against[meaning]]
    if not left:
        return Standing("none", "none", opinions)
    leader = left[0]
    rivals = [against[leader], *(support[meaning] for meaning in left[1:])]
    if support[leader] in rivals:
        return Standing("unclear", "unclear", opinions, disputed=True)
    first = next(label for label in opinions if meaning_of(label) == leader)
    return Standing(first.kind, first.action or "", opinions)


def _rejects(none: StoredLabel, kind: Kind, name: str) -> bool:
    return kind == "unclear" or name in map(str.casefold, none.options or ())


@dataclass
class _Reader:
    labels: Labels = field(default_factory=Labels)
    cursor: str | None = None
    version: object = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, workspace: Workspace) -> None:
        for page in workspace.store.follow(Collection.LABELS, self.cursor):
            self.labels = self.labels.plus(_labels_in(page.records, workspace))
            self.cursor = page.cursor


def _labels_in(records: Sequence[Record], workspace: Workspace) -> list[StoredLabel]:
    """A `none` that was stored without options rejects the candidates recorded until then."""
    labels = list(map(label_in, records))
    vague = {
        place: Moment(phrase_of(label.text), label.time, records[place].received_at)
        for place, label in enumerate(labels)
        if label.kind == "none" and label.options is None
    }
    if vague:
        if workspace.as_of <= max(moment.stored_at for moment in vague.values()):
            workspace.refresh()
        found = workspace.ask(candidates_until, tuple(vague.values()))
        for place, options in zip(vague, found, strict=True):
            labels[place] = replace(labels[place], options=options)
    return labels


_NO_LABELS = Labels()
_readers: WeakKeyDictionary[Store, _Reader] = WeakKeyDictionary()


def read_labels(workspace: Workspace) -> Labels:
    """All that any process has stored by now. Only those that are new are read from the store."""
    if is_unmade(store := workspace.store):
        return _NO_LABELS
    reader = _readers.setdefault(store, _Reader())
    with reader.lock:
        if (version := removal_version(store)) != reader.version:
            reader.labels, reader.cursor, reader.version = Labels(), None, version
        try:
            reader.catch_up(workspace)
        except CursorLost:
            reader.labels, reader.cursor = Labels(), None
            reader.catch_up(workspace)
        return reader.labels


class Opinion(Result):
    author: str
    action: str
    kind: Kind
    time: datetime


class Label(Result):
    text: str
    action: str = Field(description="An action's full name, or else the kind")
    kind: Kind
    options: list[str] = Field(description="Those that a `none` rejects")
    disputed: bool = Field(description="The authors are tied, so the phrase counts as unlabelled")
    model: bool = Field(description="Only models have labelled it, so it counts in no verdict")
    author: str = Field(description="Who labelled it last")
    time: datetime
    opinions: list[Opinion] = Field(description="Each author's latest label, the newest last")


class LabelList(Result):
    labels: list[Label] = Field(description="The disputed first, and then the newest")


def ranked(labels: Labels, *, disputed: bool = False) -> list[Standing]:
    """In the order of `LabelList`. Where no person has labelled a phrase, the models' stands."""
    found = [standing for standing in labels.standing.values() if standing.disputed or not disputed]
    if not disputed:
        others = labels.history.keys() - labels.standing.keys()
        found += filter(None, (standing_of(labels.history[phrase]) for phrase in others))
    return sorted(
        found,
        key=lambda label: (not label.disputed, -label.opinions[-1].time, label.opinions[0].text),
    )


def list_labels(workspace: Workspace, *, disputed: bool = False) -> LabelList:
    return LabelList(labels=list(map(shown, ranked(read_labels(workspace), disputed=disputed))))


def shown(standing: Standing) -> Label:
    opinions = [
        Opinion(
            author=label.author, action=label.action, kind=label.kind, time=to_datetime(label.time)
        )
        for label in standing.opinions
    ]
    return Label(
        text=standing.opinions[0].text,
        action=standing.action,
        kind=standing.kind,
        options=standing.options if standing.kind == "none" else [],
        disputed=standing.disputed,
        model=standing.opinions[0].model,
        author=opinions[-1].author,
        time=opinions[-1].time,
        opinions=opinions,
    )
