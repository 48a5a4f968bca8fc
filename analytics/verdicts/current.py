"""The verdicts with their data health, as everything that shows them gets them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analytics.facts.as_of import as_of
from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.health.activity import Starts, activity_of, in_run
from analytics.health.checks import Checkup, check_up, quarantine_warnings
from analytics.health.results import gravest_first
from analytics.plan.model import Plan
from analytics.review.comparison import Comparison
from analytics.review.labels import read_labels
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.decisions import Run, run_of
from analytics.verdicts.evidence import gather_evidence
from analytics.verdicts.judge import judge
from analytics.verdicts.results import Verdicts
from formats.records import Collection
from formats.times import now_ms
from store.decisions import StoredDecision, read_decisions


class Gathered(NamedTuple):
    assessments: Mapping[str, Assessment]
    comparisons: Mapping[str, Comparison]
    checkup: Checkup


def current_verdicts(
    workspace: Workspace, experiment: str | None = None, until: int | None = None
) -> Verdicts:
    """As they stand, or as they stood at `until` by the events and decisions before then.

    The events are read once for each refresh. Decisions and labels are read every time, so one
    shows at once.
    """
    plan, store = workspace.plan, workspace.store
    wanted = plan.experiments if experiment is None else [plan.require(experiment)]
    runs = _runs(plan, read_decisions(store), until)
    starts = tuple((id_, run.started_at) for id_, run in runs.items() if run.started_at is not None)
    assessments, comparisons, checkup = workspace.ask(_gather, starts, until)
    labels = read_labels(store).as_of(until)
    now = now_ms() if until is None else min(until, now_ms())
    verdicts = [
        judge(
            assessments[planned.id],
            runs[planned.id],
            comparisons[planned.id].gain(labels),
            checkup.warnings_for(planned.id, runs[planned.id].status, now),
        )
        for planned in wanted
    ]
    quarantine = quarantine_warnings(store.count(Collection.QUARANTINE))
    general = [*checkup.general(), *checkup.silent_outside(plan, now), *quarantine]
    return Verdicts(verdicts=verdicts, health=gravest_first(general))


def _runs(plan: Plan, log: Sequence[StoredDecision], until: int | None) -> dict[str, Run]:
    log = [each for each in log if until is None or each.time < until]
    return {planned.id: run_of(planned, log) for planned in plan.experiments}


def _gather(facts: Facts, starts: Starts, until: int | None) -> Gathered:
    window = as_of(facts, until)
    activity = activity_of(window, starts)
    runs = window.where(in_run(starts))
    evidence = gather_evidence(runs, activity)
    assessments = {
        each.id: Assessment(each, evidence[each.id], evidence.get(each.baseline or ""))
        for each in facts.plan.experiments
    }
    nothing = Comparison(runs.collisions.head(0), facts.plan.time_zone)
    comparisons = {
        each.id: Comparison(
            runs.of(each.id).collisions.filter(kind=each.point), facts.plan.time_zone
        )
        if evidence[each.id].figures.events
        else nothing
        for each in facts.plan.experiments
    }
    return Gathered(assessments, comparisons, check_up(facts, runs, activity, until))
