"""The verdicts with their data health, as everything that shows them gets them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analytics.facts.as_of import as_of
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.health.activity import Starts, activity_of
from analytics.health.checks import Checkup, check_up, quarantine_warnings
from analytics.plan.model import Plan
from analytics.verdicts.decisions import Run, run_of
from analytics.verdicts.evidence import Evidence, gather_evidence
from analytics.verdicts.judge import judge
from analytics.verdicts.results import Verdicts
from formats.records import Collection
from formats.times import now_ms
from store.decisions import StoredDecision, read_decisions


class Gathered(NamedTuple):
    evidence: Mapping[str, Evidence]
    checkup: Checkup


def current_verdicts(
    workspace: Workspace, experiment: str | None = None, until: int | None = None
) -> Verdicts:
    """As they stand, or as they stood at `until` by the events and decisions before then.

    The events are read once for each refresh. Decisions are read every time, so one shows at once.
    """
    plan, store = workspace.plan, workspace.store
    wanted = plan.experiments if experiment is None else [plan.require(experiment)]
    runs = _runs(plan, read_decisions(store), until)
    starts = tuple((id_, run.started_at) for id_, run in runs.items() if run.started_at is not None)
    evidence, checkup = workspace.ask(_gather, starts, until)
    now = now_ms() if until is None else min(until, now_ms())
    verdicts = [
        judge(
            planned,
            evidence[planned.id],
            evidence[planned.baseline] if planned.baseline else None,
            runs[planned.id],
            checkup.warnings_for(planned.id, runs[planned.id].status, now),
        )
        for planned in wanted
    ]
    quarantine = quarantine_warnings(store.count(Collection.QUARANTINE))
    return Verdicts(verdicts=verdicts, health=[*checkup.general(), *quarantine])


def _runs(plan: Plan, log: Sequence[StoredDecision], until: int | None) -> dict[str, Run]:
    log = [each for each in log if until is None or each.time < until]
    return {planned.id: run_of(planned, log) for planned in plan.experiments}


def _gather(facts: Facts, starts: Starts, until: int | None) -> Gathered:
    window = as_of(facts, until)
    activity = activity_of(window, starts)
    return Gathered(gather_evidence(window, activity, starts), check_up(facts, activity, until))
