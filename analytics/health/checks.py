"""Runs every check, and says which warnings go beside which verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.health import setup, testers
from analytics.health.advice import Advisor
from analytics.health.results import HealthWarning, gravest_first
from analytics.health.unmatched import unmatched_outcomes
from analytics.plan.model import Plan, Status
from analytics.stats.differences import MANY_TESTERS
from formats.routing import UNTAGGED
from formats.text_format import counted


@dataclass(frozen=True)
class Checkup:
    """All that the events show, whatever the time is now."""

    warnings: list[HealthWarning]
    last_seen: list[testers.LastSeen]
    members: set[tuple[str, str]]  # each experiment with its testers whom a general warning names

    def general(self) -> list[HealthWarning]:
        return [each for each in self.warnings if each.experiment is None]

    def silent_outside(self, plan: Plan, now: int) -> Iterator[HealthWarning]:
        """Under a tag that the plan lacks. A tester without any tag has left the rollout."""
        strays = (one for one in self.last_seen if not plan.find(one.experiment))
        tagged = (one for one in strays if one.experiment != UNTAGGED)
        silent = (w for one in tagged for w in testers.silent_tester(one, now, planned=False))
        return islice(silent, MANY_TESTERS)

    def warnings_for(self, experiment: str, status: Status, now: int) -> list[HealthWarning]:
        own = [each for each in self.warnings if each.experiment == experiment]
        if status in ("planned", "running"):  # otherwise nobody is expected to send anything
            for seen in self.last_seen:
                if seen.experiment == experiment:
                    own += testers.silent_tester(seen, now)
        own += [each for each in self.general() if (experiment, each.tester) in self.members]
        return gravest_first(own)


def check_up(runs: Facts, activity: pl.DataFrame) -> Checkup:
    """Of the current runs, with their `tallies.activity`."""
    counts = runs.daily(tallies.counts)
    warnings = [
        *unmatched_outcomes(runs.in_runs(())),
        *setup.no_ratings(runs, counts),
        *setup.no_user(runs, activity),
        *setup.against_the_plan(runs, counts, activity),
        *setup.outside_the_plan(runs, counts, activity),
        *testers.dominant_tester(activity, runs.plan),
        *testers.clock_skew(runs),
    ]
    for producer in runs.source.producers:
        if isinstance(producer, Advisor):
            warnings += producer.warnings(runs, activity.filter(producer=producer.name))
    named = [one.tester for one in warnings if one.tester and not one.experiment]
    seen = activity.filter(pl.col("tester").is_in(named)).select("experiment", "tester").unique()
    return Checkup(warnings, testers.last_seen(runs, activity), set(seen.iter_rows()))


def quarantine_warnings(lines: int) -> list[HealthWarning]:
    warning = HealthWarning(
        check="quarantine",
        count=lines,
        message=f"The quarantine holds {counted(lines, 'line')} that could not be read.",
        advice="`tiebreak quarantine` lists each with its cause.",
    )
    return [warning] if lines else []
