"""Runs every check, and says which warnings go beside which verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from analytics.facts.tables import Facts
from analytics.health import ratings, setup, testers
from analytics.health.activity import producers_of
from analytics.health.results import HealthWarning, gravest_first
from analytics.plan.model import Plan, Status
from formats.routing import TYPEAGENT, UNTAGGED
from formats.text_format import counted


@dataclass(frozen=True)
class Checkup:
    """All that the events show, whatever the time is now."""

    warnings: list[HealthWarning]
    last_seen: list[testers.LastSeen]
    testers_of: Mapping[str, list[str]]  # by experiment

    def general(self) -> list[HealthWarning]:
        return [each for each in self.warnings if each.experiment is None]

    def silent_outside(self, plan: Plan, now: int) -> Iterator[HealthWarning]:
        """Under a tag that the plan lacks. A tester without any tag has left the rollout."""
        for seen in self.last_seen:
            if seen.experiment != UNTAGGED and not plan.find(seen.experiment):
                yield from testers.silent_tester(seen, now, planned=False)

    def warnings_for(self, experiment: str, status: Status, now: int) -> list[HealthWarning]:
        own = [each for each in self.warnings if each.experiment == experiment]
        if status in ("planned", "running"):  # otherwise nobody is expected to send anything
            for seen in self.last_seen:
                if seen.experiment == experiment:
                    own += testers.silent_tester(seen, now)
        members = self.testers_of.get(experiment, ())
        return gravest_first(own + [each for each in self.general() if each.tester in members])


def check_up(facts: Facts, current: Facts, activity: pl.DataFrame, until: int | None) -> Checkup:
    """`current` holds the current runs.

    It and `activity` end at `until`. `facts` does not, since a fast clock dates events past it.
    """
    runs = activity.filter("in_run", pl.col("own_point").is_not_null())
    producers = producers_of(activity, facts.plan)
    typeagents = [each for each in facts.plan.experiments if producers[each.id] == TYPEAGENT]
    warnings = [
        *setup.cannot_diverge(typeagents),
        *setup.no_denominator(runs),
        *ratings.no_ratings(current),
        *testers.two_experiments(activity),
        *setup.other_strategy(runs),
        *setup.other_point(runs),
        *testers.dominant_tester(runs, facts.plan),
        *setup.context_weight(runs),
        *testers.clock_skew(facts, until),
        *setup.outside_the_plan(activity),
    ]
    members = runs.group_by("experiment").agg(pl.col("tester").unique())
    return Checkup(warnings, testers.last_seen(activity), dict(members.iter_rows()))


def quarantine_warnings(lines: int) -> list[HealthWarning]:
    warning = HealthWarning(
        check="quarantine",
        count=lines,
        message=f"The quarantine holds {counted(lines, 'line')} that could not be read.",
        advice="`tiebreak quarantine` lists each with its cause.",
    )
    return [warning] if lines else []
