"""What users wanted, as far as their ratings and their answers to clarify cards show it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.review.picks import without_scores
from analytics.typeagent.collisions.names import ActionName
from analytics.typeagent.collisions.replay import agent_of, decode_candidates, name_of
from formats.result import Result
from formats.typeagent.vocabulary import CLARIFY_STRATEGIES, TYPEAGENT

Change = Literal["same", "fixed", "broken", "unsure"]

PICKS = ("first_match_schema", "first_match_action", "chosen_schema", "chosen_action")
IMPLICIT_LABEL = ("label_schema", "label_action", "wanted")


class Effect(Result):
    """Against first-match, in requests."""

    known: int = Field(0, description="Where it is known what the user wanted, or did not")
    fixed: int = 0
    broken: int = 0
    unsure: int = Field(0, description="Another pick, and it cannot be told whether a better one")


def effect_of(changes: Iterable[tuple[str, int]]) -> Effect:
    """From changes with their numbers of requests."""
    counts = dict.fromkeys(("same", "fixed", "broken", "unsure"), 0)
    for change, requests in changes:
        counts[change] += requests
    return Effect(known=sum(counts.values()), **counts)


class ImplicitLabel(NamedTuple):
    """A user either wanted this action, or said that it was wrong."""

    action: ActionName
    wanted: bool

    def matches(
        self, pick: ActionName, producer: str, candidates: Iterable[ActionName]
    ) -> bool | None:
        """Whether the pick is what the user wanted. None where that cannot be told."""
        if self.wanted:
            return pick == self.action

        def blamed(name: ActionName) -> object:
            # TypeAgent's users say "wrong agent", and a route's outcome "wrong action".
            return agent_of(name[0], producer) if producer == TYPEAGENT else name

        if blamed(pick) == blamed(self.action):
            return False
        return True if len(set(map(blamed, candidates)) - {blamed(self.action)}) == 1 else None

    def change(
        self, first_match: ActionName, pick: ActionName, producer: str, names: list[ActionName]
    ) -> Change:
        if pick == first_match:
            return "same"
        before, after = (self.matches(each, producer, names) for each in (first_match, pick))
        if before is None or after is None:
            return "unsure"
        return "same" if before == after else "fixed" if after else "broken"


def implicit_labels(facts: Facts, events: pl.LazyFrame) -> pl.LazyFrame:
    """`event_id` and IMPLICIT_LABEL, of the events that settled a request whose user spoke.

    A request can collide more than once. A rating is about its last pick.
    """
    rating = pl.col("rating")
    ratings = (
        facts.routes.filter("collided", rating.is_in(["up", "wrong-action"]))
        .select("request_key", liked=rating == "up")
        .unique()
    )
    answered = pl.col("strategy").is_in(CLARIFY_STRATEGIES)
    return (
        events.drop_nulls(["request_id", "chosen_schema"])
        .join(ratings, on="request_key", how="left")
        .with_columns(wanted=pl.coalesce("liked", pl.when(answered).then(True)))
        .drop_nulls("wanted")
        .sort("time", "event_id")
        .unique("request_key", keep="last")
        .select("event_id", "wanted", label_schema="chosen_schema", label_action="chosen_action")
    )


def with_changes(replayed: pl.LazyFrame, labels: pl.LazyFrame) -> pl.LazyFrame:
    """The replayed events that have one of these implicit labels, each with its `change`."""
    rated = replayed.drop_nulls("diverged").join(labels, on="event_id")
    rows = rated.with_columns(names=without_scores()).collect()
    alike = rows.select("producer", "names", *PICKS, *IMPLICIT_LABEL).unique()
    changes = [
        ImplicitLabel((schema, action), wanted).change(
            (picks[0], picks[1]),
            (picks[2], picks[3]),
            producer,
            list(map(name_of, decode_candidates(names))),
        )
        for producer, names, *picks, schema, action, wanted in alike.iter_rows()
    ]
    judged = alike.with_columns(change=pl.Series(changes, dtype=pl.String))
    return rows.join(judged, on=alike.columns).lazy()
