"""Gathers one week's report. Nothing that a tester typed goes into it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.figures import tallies
from analytics.traces.scan import RetryFindings, retry_findings
from analytics.typeagent.collisions.pairs import list_pairs
from analytics.typeagent.collisions.stored import baseline_scan
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.results import Verdict
from formats.text_format import listed
from formats.times import to_datetime
from formats.traces.policy import Policy
from queries.report.model import Change, NewPair, RepeatedWrite, RepeatedWrites, Report
from queries.report.moves import weekly_moves
from queries.report.weeks import Week

ROWS = 20  # of any one list, so that a report stays readable and fits in the store

DailyCounts = Counter[tuple[str, date]]  # by experiment and day


@dataclass(frozen=True)
class Sources:
    workspace: Workspace
    retry_policy: Policy | None
    retry_window_hours: float

    def repeats(self, since: int | None, until: int, limit: int) -> RetryFindings:
        policy, hours = self.retry_policy, self.retry_window_hours
        return retry_findings(self.workspace, policy, hours, since, until, limit)


def build_report(sources: Sources, week: Week, now: int) -> Report:
    workspace = sources.workspace
    before = current_verdicts(workspace, until=week.start)
    after = current_verdicts(workspace, until=week.end)
    pairs = workspace.ask(
        list_pairs, baseline_scan(workspace.store), None, None, week.start, week.end
    )
    new_pairs = [
        NewPair(**dict(pair), tier=pair.scan and pair.scan.tier) for pair in pairs.pairs if pair.new
    ]
    changes = _changes(before.verdicts, week, *workspace.ask(_daily_counts, week))
    active = tuple(change.experiment for change in changes if change.has_traffic)
    return Report(
        week=str(week),
        start=to_datetime(week.start),
        end=to_datetime(week.end),
        headline=_headline(after.verdicts),
        written_at=to_datetime(now),
        time_zone=week.time_zone,
        days=week.days,
        complete=week.end <= now,
        verdicts=[_abridged(each, week) for each in after.verdicts],
        moves=workspace.ask(weekly_moves, active, week),
        changes=changes,
        new_pair_count=pairs.new,
        new_pairs=new_pairs[:ROWS],
        repeated_writes=_repeated_writes(sources.repeats(week.start, week.end, ROWS)),
        health=after.health,
    )


def _headline(verdicts: Sequence[Verdict]) -> str:
    orders = [
        f"{call.capitalize()} {listed(ids)}."
        for call in ("abort", "promote", "hold")
        if (ids := [each.id for each in verdicts if each.verdict == call and not each.is_done])
    ]
    return " ".join(orders) or ("Nothing to decide." if verdicts else "No plan, so no verdicts.")


def _abridged(verdict: Verdict, week: Week) -> Verdict:
    relevant = [
        each
        for each in verdict.decisions
        if each.time >= to_datetime(week.start)
        or (each.standing and each.kind in ("sign-off", "veto", "waiver"))
    ]
    return verdict.model_copy(update={"decisions": relevant[-ROWS:]})


def _daily_counts(facts: Facts, week: Week) -> tuple[DailyCounts, DailyCounts]:
    """Of events and of requests, in the week and the one before."""
    counts = facts.between((week + -1).start, week.end).daily(tallies.counts)
    days = counts.group_by("experiment", "day").agg(pl.sum("events", "requests")).rows()
    events = Counter({(experiment, day): count for experiment, day, count, _ in days})
    requests = Counter({(experiment, day): count for experiment, day, _, count in days})
    return events, requests


def _changes(
    before: Sequence[Verdict], week: Week, events: DailyCounts, requests: DailyCounts
) -> list[Change]:
    def total(counts: DailyCounts, experiment: str, of: Week) -> int:
        return sum(counts[experiment, day] for day in of.days)

    planned: dict[str, Verdict | None] = {each.id: each for each in before}
    others = {experiment for experiment, _ in events + requests} - planned.keys()
    busiest = sorted(others, key=lambda each: (-total(events, each, week), each))[:ROWS]
    return [
        Change(
            experiment=id_,
            verdict_before=earlier and earlier.verdict,
            daily_events=[events[id_, day] for day in week.days],
            events=total(events, id_, week),
            events_before=total(events, id_, week + -1),
            requests=total(requests, id_, week),
            requests_before=total(requests, id_, week + -1),
        )
        for id_, earlier in (planned | dict.fromkeys(busiest)).items()
    ]


def _repeated_writes(found: RetryFindings) -> RepeatedWrites | None:
    if not found.scanned:
        return None
    findings = [
        RepeatedWrite(
            verdict=each.verdict,
            tool=each.tool,
            message=each.message,
            started_at=each.later.started_at,
            earlier_trace_id=each.earlier.trace_id,
            later_trace_id=each.later.trace_id,
        )
        for each in found.findings
    ]
    return RepeatedWrites(
        high=found.high,
        medium=found.medium,
        uncovered_tools=found.uncovered_tools[:ROWS],
        findings=findings,
    )
