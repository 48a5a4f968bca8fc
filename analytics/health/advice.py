"""What a producer can tell its own users. The default fits a router that a team runs itself."""

from collections.abc import Iterable, Sequence

import msgspec
import polars as pl

from analytics.facts.tables import Facts
from analytics.health.results import HealthWarning
from analytics.plan.model import PlannedExperiment
from formats.routing import FIRST_MATCH, UNTAGGED


class Advisor:
    """A producer that has advice of its own is one of these too."""

    strategies_beside: tuple[str, ...] = ()  # that run whichever the plan's is

    def warnings(self, runs: Facts, activity: pl.DataFrame) -> Iterable[HealthWarning]:
        """Its own checks. `activity` has its rows of `tallies.activity`."""
        return ()

    def how_to_correct(
        self, field: str, who: str, planned: PlannedExperiment | None, seen: str
    ) -> str:
        """Where these testers' records have `seen` as their experiment, point or strategy."""
        if planned is not None:
            return f"Give the route records of {who} and the plan the same `{field}`."
        if seen == UNTAGGED:
            return f"Give the route records of {who} an `experiment`."
        return f"Add it to the plan to get a verdict, or have {who} correct it."

    def how_to_name_users(self) -> str:
        return "Give each route record a `user`."

    def can_diverge(self, planned: PlannedExperiment) -> bool:
        return True

    def is_command(self, line: str) -> bool:
        """Whether this line of a plan is for its own users alone."""
        return False

    def opt_ins(self, facts: Facts, planned: PlannedExperiment) -> list[pl.LazyFrame]:
        """`tester` and `time`, of whatever shows that one has joined before any request does."""
        return []

    def detects(self, facts: Facts, planned: PlannedExperiment) -> pl.Expr:
        """Of a request: whether its sender has the experiment's point switched on."""
        return pl.lit(True)

    def signs(self, facts: Facts, planned: PlannedExperiment) -> pl.LazyFrame:
        """`tester`, `time` and `on`: each moment that shows whether one is on the experiment."""
        routes = facts.routes.filter(point=planned.point)
        rolled_back = (pl.col("strategy") == FIRST_MATCH) & (planned.strategy != FIRST_MATCH)
        return routes.select(
            "tester", "time", on=(pl.col("experiment") == planned.id) & ~rolled_back
        )


_DEFAULT = Advisor()


def advisor_of(facts: Facts, producer: str) -> Advisor:
    own = facts.producer(producer)
    return own if isinstance(own, Advisor) else _DEFAULT


def producers_of(facts: Facts, counts: pl.DataFrame) -> dict[str, str]:
    """Whose advice fits each experiment: by its own data, else by all data, else by its point."""
    own = dict(counts.group_by("experiment").agg(pl.max("producer")).iter_rows())
    seen = set(own.values())
    plain = sorted(name for name in seen if not facts.producer(name).works_in_steps)

    def likeliest(planned: PlannedExperiment) -> str:
        only_plain = plain and len(plain) == len(seen)
        return plain[0] if only_plain else facts.producer(None, planned.point).name

    return {one.id: own.get(one.id) or likeliest(one) for one in facts.plan.experiments}


def commands_for(facts: Facts, planned: PlannedExperiment, producer: str) -> PlannedExperiment:
    """The experiment without the commands that are another producer's."""
    others = [advisor_of(facts, one.name) for one in facts.source.producers if one.name != producer]

    def fitting(lines: Sequence[str]) -> tuple[str, ...]:
        return tuple(line for line in lines if not any(one.is_command(line) for one in others))

    return msgspec.structs.replace(
        planned, opt_in=fitting(planned.opt_in), rollback=fitting(planned.rollback)
    )
