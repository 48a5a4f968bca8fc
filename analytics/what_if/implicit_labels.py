"""What users wanted, as far as their feedback and their answers to clarify cards show it."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from analytics.collisions.names import ActionName, agent_of
from analytics.facts.tables import Facts
from formats.routing import CLARIFY_STRATEGIES


class Wish(NamedTuple):
    """A user either wanted this action, or said that its agent was the wrong one."""

    action: ActionName
    wanted: bool

    def grants(self, pick: ActionName, agents: Iterable[str]) -> bool | None:
        """Whether the pick is what the user wanted. None where that cannot be told."""
        if self.wanted:
            return pick == self.action
        wrong = agent_of(self.action[0])
        if agent_of(pick[0]) == wrong:
            return False
        return True if len(set(agents) - {wrong}) == 1 else None


def wishes_of(facts: Facts, events: pl.LazyFrame) -> pl.LazyFrame:
    """The events that settled a request whose user spoke, with `wanted`: of what was `chosen`.

    A request can collide more than once. Feedback is about its last pick.
    """
    rating = pl.col("rating")
    wrong_agent = (rating == "down") & (pl.col("category") == "wrong-agent")
    feedback = (
        facts.colliding.filter((rating == "up") | wrong_agent)
        .select("request_id", liked=rating == "up")
        .unique()
    )
    answered = pl.col("strategy").is_in(CLARIFY_STRATEGIES)
    return (
        events.drop_nulls(["request_id", "chosen_schema"])
        .join(feedback, on="request_id", how="left")
        .with_columns(wanted=pl.coalesce("liked", pl.when(answered).then(True)))
        .drop_nulls("wanted")
        .sort("time", "event_id")
        .unique("request_id", keep="last")
    )
