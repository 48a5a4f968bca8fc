"""The phrases that wait for a label. Nothing here tells which side picked what, or which leads."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import chain, islice
from typing import Any

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.review.comparison import Comparison, comparison_of, unlabelled_places
from analytics.review.gain import UNLABELLED, Tally, verdict_of
from analytics.review.labels import match_key, read_labels
from analytics.review.picks import Selection, is_context_weight, names_in
from analytics.review.recent import ask_recent
from formats.phrases import phrase_of
from formats.result import Result
from store.claims import IsFree, claim

MOST_OPTIONS = 100


class Case(Result):
    text: str
    requests: int = Field(description="Of this phrase, on which the two picks differ")
    options: list[str] = Field(description="Its candidates, shuffled")


class Queue(Result):
    remaining: int = Field(description="Phrases without a label")
    labelled: int
    unreviewable: int = Field(description="Requests whose picks differ, but that have no text")
    can_stop: bool = Field(description="The labels so far decide the gain, one way or the other")
    cases: list[Case]


def review_queue(workspace: Workspace, selection: Selection, limit: int | None = None) -> Queue:
    comparison = workspace.ask(comparison_of, selection)
    tally = comparison.tally(read_labels(workspace.store))
    return _queue(selection, comparison, tally, list(islice(unlabelled_places(tally), limit)))


def claim_cases(
    workspace: Workspace,
    selection: Selection,
    reviewer: str,
    limit: int,
    holding: Sequence[str] = (),
    skipped: Iterable[str] = (),
) -> Queue:
    """The next cases that no other reviewer has, after those texts that this one is `holding`.

    They are this reviewer's until the next call, or for three minutes.
    """
    comparison = ask_recent(workspace, comparison_of, selection)
    tally = comparison.tally(read_labels(workspace.store))
    places, passed_over = comparison.places, set(map(phrase_of, skipped))
    held = [places[each] for each in map(phrase_of, holding) if each in places]
    held = [each for each in dict.fromkeys(held) if tally.queue[each] == ord(UNLABELLED)]

    def choose(is_free: IsFree) -> list[str]:
        order = chain(held, (each for each in unlabelled_places(tally) if each not in held))
        phrases = (comparison.phrases[each] for each in order)
        free = list(islice((p for p in phrases if p not in passed_over and is_free(p)), 2 * limit))
        # Near the end of the queue, half is left for whoever else is reviewing.
        return free[: min(limit, max(len(held), (len(free) + 1) // 2))]

    claimed = claim(workspace.store, reviewer, choose)
    return _queue(selection, comparison, tally, [places[each] for each in claimed])


def experiments_to_review(facts: Facts) -> list[str]:
    """Those in which a pick differed from first-match's, the latest to have done so first."""
    differing = facts.collisions.filter("diverged", ~is_context_weight(), pl.col("chosen") != "")
    latest = differing.group_by("experiment").agg(pl.max("time")).collect()
    return latest.sort("time", "experiment", descending=True)["experiment"].to_list()


def _queue(selection: Selection, comparison: Comparison, tally: Tally, places: list[int]) -> Queue:
    remaining = tally.queue.count(UNLABELLED)
    # The picks that several experiments made have no one gain to decide.
    is_one_strategy = selection.strategy is not None or len(comparison.experiments) == 1
    return Queue(
        remaining=remaining,
        labelled=len(tally.queue) - remaining,
        unreviewable=tally.unreviewable,
        can_stop=is_one_strategy and verdict_of(tally) != "undecided",
        cases=[_case(comparison.table.row(place, named=True)) for place in places],
    )


def _case(row: dict[str, Any]) -> Case:
    options = _options(row["phrase"], row["picked"] + row["first_match"], row["candidates"])
    return Case(text=row["text"], requests=row["requests"], options=options)


def _options(phrase: str, picks: Iterable[str], lists: Iterable[str | None]) -> list[str]:
    """In an order of the phrase's own. By name would not do: routers often list them so."""

    def shuffled(names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: sha256(f"{phrase}\n{name}".encode()).digest())

    others = shuffled({name for each in lists if each for name in names_in(each)})
    by_key: dict[str, str] = {}
    for name in (*sorted(picks), *others):
        if len(by_key) < MOST_OPTIONS:
            by_key.setdefault(match_key(name), name)
    return shuffled(by_key.values())
