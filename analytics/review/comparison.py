"""The phrases on which two picks differ, and what each possible label would make of them.

The events are read once, into a `Comparison`. After that a label costs only its own phrase.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.review.gain import (
    BROKEN,
    FIXED,
    NEITHER,
    UNLABELLED,
    Gain,
    Split,
    Tally,
    fewest_to_be_common,
    gain_of,
    lead_to_beat,
)
from analytics.review.labels import Labels, Standing, match_key, read_labels
from analytics.review.picks import Selection, last_picks, name_of, picked_events, without_scores

_CANDIDATE_LISTS = 20  # of one phrase, from which its options are drawn

_Stakes = list[dict[str, str | int]]


class _Score(NamedTuple):
    """Of one labelled phrase, or summed over them."""

    requests: int = 0
    votes: int = 0
    fixed: int = 0
    broken: int = 0
    fixed_votes: int = 0
    broken_votes: int = 0


class Comparison:
    """Its answers depend on the labels alone, and threads may share it."""

    def __init__(self, events: pl.LazyFrame, time_zone: str) -> None:
        picks = last_picks(events)
        counts, differing = pl.collect_all(
            [picks.select(pl.len()), _differing(picks, time_zone)], engine="in-memory"
        )
        self.table = _queue(differing)  # a row for each phrase
        self.phrases: list[str] = self.table["phrase"].to_list()
        self.experiments: list[str] = differing["experiment"].unique().sort().to_list()
        self.places = {phrase: place for place, phrase in enumerate(self.phrases)}
        self._stakes = self.table.select("requests", "votes", "stakes")
        self._compared: int = counts.item()
        self._differing = len(differing)
        self._requests, self._votes = (int(self.table[n].sum()) for n in ("requests", "votes"))
        # What the labels that were last asked about come to.
        self._lock = threading.Lock()
        self._labels = Labels()
        self._outcomes = bytearray(UNLABELLED * len(self.phrases))
        self._scores: dict[int, _Score] = {}
        self._total = list(_Score())
        self._unlabelled_sizes = Counter(self.table["requests"])

    def gain(self, labels: Labels) -> Gain:
        return gain_of(self.tally(labels))

    def tally(self, labels: Labels) -> Tally:
        with self._lock:
            self._move_to(labels)
            total = _Score(*self._total)
            return Tally(
                queue=bytes(self._outcomes),
                requests=Split(total.fixed, total.broken, self._requests - total.requests),
                votes=Split(total.fixed_votes, total.broken_votes, self._votes - total.votes),
                lead_to_beat=lead_to_beat(+self._unlabelled_sizes, self._differing),
                unreviewable=self._differing - self._requests,
                compared=self._compared,
                differing=self._differing,
            )

    def _move_to(self, labels: Labels) -> None:
        for phrase in labels.changed_since(self._labels):
            if (place := self.places.get(phrase)) is None:
                continue
            if before := self._scores.pop(place, None):
                self._add(before, -1)
            self._outcomes[place] = ord(UNLABELLED)
            if standing := labels.standing.get(phrase):
                score = self._scores[place] = _score(standing, *self._stakes.row(place))
                self._add(score, 1)
                self._outcomes[place] = ord(_outcome(score))
        self._labels = labels

    def _add(self, score: _Score, sign: int) -> None:
        self._total = [total + sign * n for total, n in zip(self._total, score, strict=True)]
        self._unlabelled_sizes[score.requests] -= sign


def _score(label: Standing, requests: int, votes: int, stakes: _Stakes | None) -> _Score:
    for stake in stakes or ():
        if stake["key"] == label.key:
            return _Score(requests, votes, *(int(stake[name]) for name in _Score._fields[2:]))
    return _Score(requests, votes)


def _outcome(score: _Score) -> bytes:
    if score.fixed == score.broken:
        return NEITHER
    return FIXED if score.fixed > score.broken else BROKEN


def unlabelled_places(tally: Tally) -> Iterator[int]:
    place = -1
    while (place := tally.queue.find(UNLABELLED, place + 1)) >= 0:
        yield place


def comparison_of(facts: Facts, selection: Selection) -> Comparison:
    return Comparison(picked_events(facts, selection), facts.plan.time_zone)


def current_gain(workspace: Workspace, selection: Selection) -> Gain:
    return workspace.ask(comparison_of, selection).gain(read_labels(workspace.store))


def match_keys(names: pl.Series) -> pl.Series:
    keys = {name: match_key(name) for name in names.drop_nulls().unique()}
    return names.replace_strict(keys, default=None, return_dtype=pl.String)


def _differing(picks: pl.LazyFrame, time_zone: str) -> pl.LazyFrame:
    return picks.filter("diverged").select(
        *("experiment", "phrase", "request", "tester", "time", "event_id"),
        without_scores(),
        day=pl.col("time").cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(time_zone).dt.date(),
        picked=name_of("chosen"),
        first_match=name_of("first_match"),
    )


def _queue(differing: pl.DataFrame) -> pl.DataFrame:
    """Nobody chooses the order, so any start of it is a fair sample. New traffic joins the end."""
    rows = differing.drop_nulls("phrase").sort("time", "event_id")
    phrases = rows.group_by("phrase").agg(
        text=pl.first("request"),
        first_day=pl.min("day"),
        requests=pl.len(),
        votes=pl.struct("tester", "day").n_unique(),
        picked=pl.col("picked").unique(),
        first_match=pl.col("first_match").unique(),
        candidates=pl.col("candidates").unique(maintain_order=True).head(_CANDIDATE_LISTS),
    )
    requests = pl.col("requests").cast(pl.Int64)
    is_common = requests >= fewest_to_be_common(len(differing))
    digests = [sha256(each.encode()).hexdigest() for each in phrases["phrase"]]
    return (
        phrases.with_columns(digest=pl.Series(digests, dtype=pl.String))
        .join(_stakes(rows), on="phrase", how="left")
        .sort(pl.when(is_common).then(-requests).otherwise(0), "first_day", "digest")
        .drop("digest", "first_day")
        .rechunk()
    )


def _stakes(rows: pl.DataFrame) -> pl.DataFrame:
    """For each phrase and each action picked for it: what is fixed and broken if that was meant."""
    keyed = rows.with_columns(match_keys(rows["picked"]), match_keys(rows["first_match"]))
    keyed = keyed.filter(pl.col("picked") != pl.col("first_match"))
    sides = (
        keyed.select("phrase", "tester", "day", key=side, fixes=pl.lit(side == "picked"))
        for side in ("picked", "first_match")
    )
    fixed, broken = pl.col("fixed"), pl.col("broken")
    return (
        pl.concat(sides)
        .group_by("phrase", "key", "tester", "day")
        .agg(fixed=pl.sum("fixes"), broken=(~pl.col("fixes")).sum())
        .group_by("phrase", "key")
        .agg(
            pl.sum("fixed", "broken"),
            fixed_votes=(fixed > broken).sum(),
            broken_votes=(broken > fixed).sum(),
        )
        .group_by("phrase")
        .agg(stakes=pl.struct("key", *_Score._fields[2:]))
    )
