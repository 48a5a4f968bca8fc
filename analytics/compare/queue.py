"""The phrases that wait for a label. Nothing here tells which side picked what, or which leads."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import polars as pl
from pydantic import Field
from xxhash import xxh3_64_intdigest

from analytics.compare.comparison import Comparison, Places
from analytics.compare.gain import Judgement
from analytics.compare.outcomes import UNREVIEWABLE, count
from analytics.review.labels import Labels
from analytics.traces.surroundings import Said, surroundings
from formats.phrases import phrase_of
from formats.result import Result
from formats.routing import NOTHING
from store.claims import IsFree, claim
from store.protocol import Store

MOST_OPTIONS = 100
_TRACED_CASES = 200  # the first of a list, for which traces are read


class Case(Result):
    text: str
    requests: int = Field(description="Of this phrase, on which the picks differ")
    options: list[str] = Field(description="Its picks and candidates, shuffled, and last `nothing`")
    descriptions: dict[str, list[str]] = Field(
        {}, description="Of the options that are tools. One that the sides describe apart has two"
    )
    earlier: list[Said] = Field([], description="The conversation before it, from its trace")


class Queue(Result):
    remaining: int = Field(description="Phrases without a label")
    labelled: int
    disputed: int = Field(description="Of the remaining, those whose authors are tied")
    unreviewable: int = Field(description="Differing requests without text, or with a pick unknown")
    can_stop: bool = Field(description="The labels so far settle it, one way or the other")
    cases: list[Case]


class Review:
    """The queue of one or more comparisons, at one moment."""

    def __init__(
        self, judgements: Sequence[Judgement], labels: Labels, stores: Sequence[Store] = ()
    ) -> None:
        """`stores` hold the sides' traces."""
        self._judgements, self._labels, self._stores = judgements, labels, stores

    def phrases(self) -> Iterator[str]:
        """First those that can settle something, each in the order of the draw."""
        seen: set[str] = set()
        for rows_of in (_most_needed, _waiting):
            drawn = (_drawn(one.comparison, rows_of(one)) for one in self._judgements)
            for _, phrase in heapq.merge(*drawn):
                if phrase not in seen:
                    seen.add(phrase)
                    yield phrase

    def queue(self, phrases: Iterable[str]) -> Queue:
        """With the cases of these phrases."""
        differing, remaining = self._phrase_counts()
        return Queue(
            remaining=remaining,
            labelled=differing - remaining,
            disputed=sum(map(self.is_waiting, self._labels.disputed)),
            unreviewable=max(
                count(one.labelled.outcomes, UNREVIEWABLE) for one in self._judgements
            ),
            can_stop=all(one.can_stop for one in self._judgements),
            cases=self._cases(list(phrases)),
        )

    def claim(
        self,
        store: Store,
        reviewer: str,
        author: str,
        limit: int,
        holding: Sequence[str] = (),
        skipped: Iterable[str] = (),
    ) -> Queue:
        """The next cases that no other reviewer has, after the texts that this one is `holding`.

        They are this reviewer's until the next call, or for three minutes.
        """
        passed_over = {*map(phrase_of, skipped), *self._disputed_by(author)}
        held = list(filter(self.is_waiting, dict.fromkeys(map(phrase_of, holding))))

        def choose(is_free: IsFree) -> list[str]:
            order = chain(held, (phrase for phrase in self.phrases() if phrase not in held))
            offered = (phrase for phrase in order if phrase not in passed_over and is_free(phrase))
            free = list(islice(offered, 2 * limit))
            # Near the end of the queue, half is left for whoever else is reviewing.
            return free[: min(limit, max(len(held), (len(free) + 1) // 2))]

        return self.queue(claim(store, reviewer, choose))

    def is_waiting(self, phrase: str) -> bool:
        places = ((one, one.comparison.place_of.get(phrase)) for one in self._judgements)
        return any(place is not None and one.labelled.waiting[place] for one, place in places)

    def _disputed_by(self, author: str) -> Iterator[str]:
        """A dispute goes to somebody else."""
        for phrase in self._labels.disputed:
            if any(label.author == author for label in self._labels.standing[phrase].opinions):
                yield phrase

    def _phrase_counts(self) -> tuple[int, int]:
        """Those that differ, and those that wait."""
        if len(self._judgements) == 1:
            waiting = self._judgements[0].labelled.waiting
            return len(waiting), int(np.count_nonzero(waiting))
        schema = {"phrase": pl.String, "waiting": pl.Boolean}
        phrases = pl.concat(
            pl.DataFrame(
                {"phrase": one.comparison.phrases, "waiting": one.labelled.waiting}, schema
            )
            for one in self._judgements
        )
        return phrases["phrase"].n_unique(), phrases.filter("waiting")["phrase"].n_unique()

    def _cases(self, phrases: list[str]) -> list[Case]:
        cases = {phrase: self._case(phrase) for phrase in phrases}
        traces = {
            phrase: own for phrase in phrases[:_TRACED_CASES] if (own := self._traces(phrase))
        }
        for phrase, found in surroundings(self._stores, traces).items() if traces else ():
            case = cases[phrase]
            case.earlier = found.earlier
            case.descriptions = {
                name: texts for name, texts in found.descriptions.items() if name in case.options
            }
        return list(cases.values())

    def _traces(self, phrase: str) -> list[str]:
        """Of the phrase's first request, on each side."""
        return [
            trace_id
            for one in (judgement.comparison for judgement in self._judgements)
            if (place := one.place_of.get(phrase)) is not None
            for column in ("old_trace_id", "new_trace_id")
            if column in one.differing
            if (trace_id := one.differing[column][int(one.first_requests[place])])
        ]

    def _case(self, phrase: str) -> Case:
        comparisons = (judgement.comparison for judgement in self._judgements)
        found = (
            one.cases.row(one.place_of[phrase]) for one in comparisons if phrase in one.place_of
        )
        texts, requests, old, new, candidates = zip(*found, strict=True)
        key = self._judgements[0].comparison.pairing.key
        by_key: dict[str, str] = {}
        for name in (*sorted(chain(*old, *new)), *_shuffled(phrase, set(chain(*candidates)))):
            if len(by_key) < MOST_OPTIONS and name != NOTHING:
                by_key.setdefault(key(name), name)
        options = [*_shuffled(phrase, by_key.values()), "nothing"]
        return Case(text=texts[0], requests=max(requests), options=options)


def _most_needed(judgement: Judgement) -> Places:
    return judgement.open_requests if judgement.size_is_settled else _waiting(judgement)


def _waiting(judgement: Judgement) -> Places:
    return judgement.comparison.first_requests[judgement.labelled.waiting]


def _drawn(comparison: Comparison, rows: Places) -> Iterator[tuple[int, str]]:
    return ((comparison.draws[row], comparison.phrases[comparison.places[row]]) for row in rows)


def _shuffled(phrase: str, names: Iterable[str]) -> list[str]:
    """In an order of the phrase's own. By name would not do: routers often list them so."""
    return sorted(names, key=lambda name: xxh3_64_intdigest(f"{phrase}\n{name}".encode()))
