"""The verdicts with their data health, as everything that shows them gets them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analytics.compare.comparison import Comparison
from analytics.compare.gain import Judgement
from analytics.compare.planned import rules_of
from analytics.compare.stored import planned_pairings
from analytics.facts.tables import Facts, Starts
from analytics.facts.workspace import Workspace
from analytics.health.checks import Checkup, check_up, quarantine_warnings
from analytics.health.results import gravest_first
from analytics.plan.model import Plan, PlannedExperiment
from analytics.review.labels import Labels, read_labels
from analytics.verdicts.assessment import Assessment, assess
from analytics.verdicts.decisions import Run, run_of
from analytics.verdicts.evidence import Runs
from analytics.verdicts.gains import Reviewed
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
    runs = _runs(plan, read_decisions(store), until)
    starts = tuple((id_, run.started_at) for id_, run in runs.items() if run.started_at is not None)
    assessments, comparisons, checkup = workspace.ask(_gather, starts, until)
    if workspace.plan != plan:  # a refresh has just brought another
        return current_verdicts(workspace, experiment, until)
    wanted = plan.experiments if experiment is None else [plan.require(experiment)]
    labels = read_labels(workspace).as_of(until)
    now = now_ms() if until is None else min(until, now_ms())
    verdicts = [
        judge(
            assessments[planned.id],
            runs[planned.id],
            _reviewed(planned, comparisons, labels),
            now,
            checkup.warnings_for(planned.id, runs[planned.id].status, now),
        )
        for planned in wanted
    ]
    baselines = {planned.baseline for planned in plan.experiments}
    for planned, verdict in zip(wanted, verdicts, strict=True):
        verdict.is_baseline = planned.id in baselines and not planned.is_guarded
        if verdict.is_ready_baseline:
            verdict.reason = "Others are compared with it, and it has enough data for that."
    quarantine = quarantine_warnings(store.count(Collection.QUARANTINE))
    general = [*checkup.general(), *checkup.silent_outside(plan, now), *quarantine]
    return Verdicts(verdicts=verdicts, health=gravest_first(general))


def _reviewed(
    planned: PlannedExperiment, comparisons: Mapping[str, Comparison], labels: Labels
) -> Reviewed:
    own, baseline = comparisons[planned.id], comparisons.get(planned.baseline or "")
    judgement = Judgement(own, own.labelled(labels), rules_of(planned, baseline))
    return Reviewed(judgement.gain, judgement.actions)


def _runs(plan: Plan, log: Sequence[StoredDecision], until: int | None) -> dict[str, Run]:
    log = [each for each in log if until is None or each.time < until]
    return {planned.id: run_of(planned, log) for planned in plan.experiments}


def _gather(facts: Facts, starts: Starts, until: int | None) -> Gathered:
    runs = Runs(facts.at_the_time(until).in_runs(starts))
    evidence = runs.evidence()
    assessments = {
        id_: assess(own, evidence.get(own.planned.baseline or "")) for id_, own in evidence.items()
    }
    points = tuple((planned.id, planned.point) for planned in facts.plan.experiments)
    pairings = planned_pairings(runs.facts, points)
    comparisons = {id_: Comparison(pairing) for id_, pairing in pairings.items()}
    return Gathered(assessments, comparisons, check_up(runs.facts, runs.activity))
