"""The requests on which two picks differ, in the order of the draw, and their labels.

The requests are read once. After that, a label costs only its own phrase.
"""

import threading
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analytics.compare.outcomes import (
    ANSWERS,
    NAMES,
    UNREVIEWABLE,
    WAITING,
    Outcomes,
    answer_of,
    answers_of,
    can_be_reviewed,
    outcome_of,
    with_outcomes,
)
from analytics.compare.pairing import PAIRS, Pairing
from analytics.compare.votes import differs
from analytics.review.labels import Labels, Standing
from formats.routing import NOTHING
from formats.times import HOUR_MS

Places = NDArray[np.integer]

_CANDIDATE_LISTS = 20  # of one phrase, from which its options are drawn


class Labelled(NamedTuple):
    """What the labels of one moment make of the differing requests."""

    outcomes: Outcomes  # of each, so the votes' come first
    waiting: NDArray[np.bool_]  # of each phrase in the queue: whether it needs a label
    last_labels: Mapping[int, int]  # the time of each hour's
    totals: Places  # how many differing votes have each outcome


class Comparison:
    """Its answers depend on the labels alone, and threads may share it."""

    def __init__(self, pairing: Pairing, given: pl.DataFrame | None = None) -> None:
        """`given` are ANSWERS from a file. Where they settle a request, the store is not asked."""
        self.pairing = pairing
        self.given = ANSWERS.to_frame() if given is None else given
        rows, self._spellings = _with_one_spelling(pairing.votes, pairing.key)
        self.compared = int(rows["requests"].sum())

        is_vote, times = pl.col("is_vote").fill_null(False), pl.col("times")
        votes = rows.group_by("old").agg((is_vote.sum() + times.list.len().sum()).alias("votes"))
        self.had: dict[str | None, int] = dict(votes.iter_rows())
        groups = rows["times"].filter(rows["times"].list.len() > 0).explode()
        singles = rows.select(pl.col("since").filter(is_vote)).to_series()
        self.vote_times = pl.concat([singles, groups]).fill_null(0).to_numpy()

        differing = rows.select(
            name for name in (*PAIRS, "is_vote", "since", "draw") if name in rows
        )
        self.differing = differing.filter(differs()).sort(~pl.col("is_vote"), "draw")
        self.votes = int(self.differing["is_vote"].sum())  # that differ
        self.times = self.differing["since"].head(self.votes).fill_null(0).to_numpy()
        self.latest = int(self.times.max(initial=0))
        self.draws = self.differing["draw"].to_numpy()
        self.places, self.first_requests = _queue(self.differing)

        self._lock = threading.Lock()
        self._latest: tuple[Labels, Labelled] | None = None

    @cached_property
    def actions(self) -> list[str]:
        """All that either side picks or offers."""
        offered = self.differing["candidates"].explode().drop_nulls().unique()
        return sorted({*self._spellings.values(), *offered} - {NOTHING})

    @cached_property
    def known(self) -> set[str] | None:
        """The keys of those actions. A verdict reads no candidates, and so cannot tell."""
        if "candidates" not in self.differing:
            return None
        return set(map(self.pairing.key, self.actions))

    def spelling(self, name: str) -> str:
        return self._spellings.get(self.pairing.key(name), name)

    @cached_property
    def phrases(self) -> list[str]:
        """The queue."""
        return self.differing["phrase"].gather(self.first_requests).to_list()

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {phrase: place for place, phrase in enumerate(self.phrases)}

    @cached_property
    def cases(self) -> pl.DataFrame:
        """What a reviewer is shown of each phrase, in the order of the queue."""
        candidates = pl.col("candidates").head(_CANDIDATE_LISTS).list.explode().drop_nulls()
        return (
            self.differing.with_columns(place=self.places)
            .filter(pl.col("place") >= 0)
            .group_by("place")
            .agg(pl.first("text"), pl.len(), pl.col("old", "new").unique(), candidates.unique())
            .sort("place")
            .drop("place")
            .rechunk()
        )

    def answered(self, pairs: pl.DataFrame, standing: Mapping[str, Standing]) -> pl.DataFrame:
        """These pairs, each with its `label` and `outcome`."""
        stored = with_outcomes(pairs, answers_of(standing), self.pairing.key, self.known)
        if self.given.is_empty():
            return stored
        given = with_outcomes(pairs, self.given, self.pairing.key, self.known)
        is_given = given["outcome"] > WAITING
        return stored.with_columns(
            given[name].zip_with(is_given, stored[name]) for name in ("label", "outcome")
        )

    def labelled(self, labels: Labels) -> Labelled:
        with self._lock:
            if self._latest is None or self._latest[0] is not labels:
                added = self._latest and labels.added_since(self._latest[0])
                if self._latest is None or added is None:
                    labelled = self._updated(self._without_stored, labels, labels.history)
                else:
                    labelled = self._updated(self._latest[1], labels, added)
                self._latest = labels, labelled
            return self._latest[1]

    @cached_property
    def _without_stored(self) -> Labelled:
        if self.given.is_empty():
            outcomes = np.where(self.places < 0, np.int8(UNREVIEWABLE), np.int8(WAITING))
        else:
            picks = self.differing.select("phrase", "old", "new")
            outcomes = with_outcomes(picks, self.given, self.pairing.key, self.known)[
                "outcome"
            ].to_numpy()
        waiting = np.zeros(len(self.first_requests), np.bool_)
        waiting[self.places[outcomes == WAITING]] = True
        return Labelled(outcomes, waiting, {}, _totals(outcomes[: self.votes]))

    @cached_property
    def _moves(self) -> tuple[Places, list[tuple[str, str]]]:
        """Which of the distinct pairs of picks each request has, and those pairs."""
        picks = self.differing.select("old", "new")
        numbers, firsts = _numbered(picks.hash_rows())
        return numbers, picks[firsts].rows()

    @cached_property
    def _rows_by_place(self) -> tuple[Places, Places]:
        """The requests in the order of their phrases, and where each phrase's begin."""
        rows = np.argsort(self.places)
        return rows, np.searchsorted(self.places[rows], np.arange(len(self.first_requests) + 1))

    def _updated(self, before: Labelled, labels: Labels, phrases: Collection[str]) -> Labelled:
        places = [self.place_of[phrase] for phrase in phrases if phrase in self.place_of]
        if not places:
            return before
        by_place, starts = self._rows_by_place
        rows = np.concatenate([by_place[starts[place] : starts[place + 1]] for place in places])
        rows = rows[self._without_stored.outcomes[rows] == WAITING]
        outcomes, waiting = before.outcomes.copy(), before.waiting.copy()
        outcomes[rows] = self._outcomes(rows, labels)
        waiting[places] = False
        waiting[self.places[rows[outcomes[rows] == WAITING]]] = True

        last_labels = dict(before.last_labels)
        for label in (label for place in places for label in labels.history[self.phrases[place]]):
            if not label.model:
                hour = label.time // HOUR_MS
                last_labels[hour] = max(label.time, last_labels.get(hour, 0))
        votes = rows[rows < self.votes]
        totals = before.totals + _totals(outcomes[votes]) - _totals(before.outcomes[votes])
        return Labelled(outcomes, waiting, last_labels, totals)

    def _outcomes(self, rows: Places, labels: Labels) -> Outcomes:
        """Requests with the same phrase and picks are judged once."""
        moves, picks = self._moves
        cases = self.places[rows].astype(np.int64) * len(picks) + moves[rows]
        distinct, case_of_row = np.unique(cases, return_inverse=True)
        outcomes = []
        for place, move in (divmod(case, len(picks)) for case in distinct.tolist()):
            answer = answer_of(labels.standing.get(self.phrases[place]))
            old, new = picks[move]
            outcomes.append(outcome_of(old, new, answer, self.pairing.key, self.known))
        return np.array(outcomes, np.int8)[case_of_row]

    @cached_property
    def moved(self) -> dict[str, Places]:
        """For each action, the votes that the new side took from it, in the order of the draw."""
        votes = self.differing.head(self.votes).select("old").with_row_index().drop_nulls()
        by_action = votes.group_by("old").agg("index")
        return {name: rows.to_numpy() for name, rows in zip(*by_action, strict=True)}


def _with_one_spelling(
    pairs: pl.DataFrame, key: Callable[[str], str]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """With one name for each action, by its key. The old side's is preferred."""
    sides = (pairs[side].unique().drop_nulls().sort(descending=True) for side in ("new", "old"))
    names = [name for side in sides for name in side]
    spellings = {key(name): name for name in names}
    if others := {name: spellings[key(name)] for name in names if spellings[key(name)] != name}:
        pairs = pairs.with_columns(pl.col("old", "new").replace(others))
    return pairs, spellings


def _totals(outcomes: Outcomes) -> Places:
    return np.bincount(outcomes, minlength=len(NAMES))


def _queue(differing: pl.DataFrame) -> tuple[Places, Places]:
    """The place of each request's phrase in the queue, or -1, and each phrase's first request."""
    ids = differing.select(pl.when(can_be_reviewed()).then(pl.col("phrase").hash()))
    return _numbered(ids.to_series())


def _numbered(values: pl.Series) -> tuple[Places, Places]:
    """Each value's number by first appearance, or -1 for null, and where each first appears."""
    rows = values.to_frame("value").with_row_index("row")
    firsts = rows.drop_nulls().unique("value", keep="first", maintain_order=True)
    found = rows.join(
        firsts.with_row_index("number"), on="value", how="left", maintain_order="left"
    )
    numbers = found["number"].cast(pl.Int32).fill_null(-1)
    return numbers.to_numpy(), firsts["row"].to_numpy()
