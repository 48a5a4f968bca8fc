"""Decisions that depend on the verdict: what may be waived, and what a new run leaves behind."""

from collections.abc import Sequence

from pydantic import Field

from analytics.facts.workspace import Workspace
from analytics.metrics.catalog import GAIN, VETO
from analytics.plan.model import Criterion, PlannedExperiment, Status
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.decisions import Decision, Kind, record_decision, run_of
from analytics.verdicts.gains import ACTION
from analytics.verdicts.results import Verdict
from formats.errors import BadInput
from formats.text_format import counted, listed
from store.decisions import read_decisions


class RecordedDecision(Decision):
    leaves_behind: str | None = Field(
        description="Where it started a run: what no longer counts, if anything"
    )


def decide(
    workspace: Workspace,
    experiment: str,
    kind: Kind,
    *,
    author: str,
    note: str = "",
    status: Status | None = None,
    criterion: str | None = None,
    since: int | None = None,
    seen: int | None = None,
) -> RecordedDecision:
    """`criterion` is its id, its metric or `action:NAME`, in any letter case."""
    planned = workspace.plan.require(experiment)
    ids: Sequence[str | None] = [criterion]
    if kind.endswith("waiver"):
        ids = _to_waive(workspace, planned, criterion or "", withdraw=kind != "waiver")
    behind = left_behind(workspace, planned, since) if kind == "start" else None
    for id_ in ids:
        decision = record_decision(
            workspace.store,
            workspace.plan,
            planned.id,
            kind,
            author=author,
            note=note,
            status=status,
            criterion=id_,
            since=since,
            seen=seen,
        )
    return RecordedDecision(**dict(decision), leaves_behind=behind)


def waivable(planned: PlannedExperiment) -> list[Criterion]:
    """A gain that has to be proven, and the guardrails that can be open."""
    gains = [each for each in planned.success if each.metric is GAIN]
    guardrails = (*planned.abort, *planned.watched)
    return list(dict.fromkeys(gains + [each for each in guardrails if each.metric is not VETO]))


def left_behind(
    workspace: Workspace, planned: PlannedExperiment, since: int | None = None
) -> str | None:
    """What a run that begins at `since`, or now, would not count of the present one."""
    began = run_of(planned, read_decisions(workspace.store)).started_at
    if since is not None and began is not None and since <= began:
        return None
    contents = contents_of(current_verdicts(workspace, planned.id, since).verdicts[0])
    compared = [one.id for one in workspace.plan.experiments if one.baseline == planned.id]
    return (
        f"{contents}; it is the baseline of {listed(compared)}"
        if contents and compared
        else contents
    )


def contents_of(verdict: Verdict) -> str | None:
    """Of its run, in words. None where the run is empty."""
    counts = {"collision event": verdict.collisions, "request": verdict.requests}
    standing = [each.kind for each in verdict.decisions if each.standing]
    counts |= {kind: standing.count(kind) for kind in ("sign-off", "waiver")}
    things = [counted(number, noun) for noun, number in counts.items() if number]
    things += dict.fromkeys(
        f"the veto by {each.author}"
        for each in verdict.decisions
        if each.standing and each.kind == "veto"
    )
    if verdict.verdict != "no-data":
        things.append(f"the verdict {verdict.verdict}")
    return listed(things) if things else None


def _to_waive(
    workspace: Workspace, planned: PlannedExperiment, name: str, *, withdraw: bool
) -> list[str]:
    """The ids of the criteria that the name stands for."""
    (verdict,) = current_verdicts(workspace, planned.id).verdicts
    waived = [one.criterion for one in verdict.decisions if one.standing and one.criterion]
    folded = name.strip().casefold()
    if folded.startswith(ACTION):
        at_risk = (*verdict.gain.harmed, *verdict.gain.open) if verdict.gain else ()
        known = [*(ACTION + action for action in at_risk), *waived]
        if not (ids := [id_ for id_ in known if id_.casefold() == folded][:1]):
            others = ", ".join(at_risk[:20]) or "none"
            raise BadInput(f"{name!r:.80} is not at risk in {planned.id}; these are: {others}")
        return ids
    ids = [criterion.id for criterion in _named(planned, name)]
    if withdraw:
        return [id_ for id_ in ids if id_ in waived] or ids
    for id_ in ids:
        _refuse_if_tripped(verdict, id_)
    return ids


def _named(planned: PlannedExperiment, name: str) -> list[Criterion]:
    choices, folded = waivable(planned), name.strip().casefold()
    found = [each for each in choices if each.id == name]
    found = found or [each for each in choices if each.id.casefold() == folded]
    found = found or [each for each in choices if each.metric.name == folded]
    # The gain is one thing, though a plan may have it as a goal and as a guardrail.
    if len(found) == 1 or (found and folded == GAIN.name):
        return found
    ids = ", ".join(each.id for each in found or choices)
    if found:
        raise BadInput(f"{planned.id} has several criteria on {folded}; name one of {ids}")
    raise BadInput(f"{name!r:.60} cannot be waived; for {planned.id}, these can: {ids or 'none'}")


def _refuse_if_tripped(verdict: Verdict, criterion: str | None) -> None:
    if all(each.id != criterion for each in verdict.criteria):
        raise BadInput(f"{criterion} does not hold {verdict.id}, so there is nothing to waive")
    for each in verdict.criteria:
        state = each.guardrail or each.state
        if each.id == criterion and state in ("tripped", "refuted"):
            raise BadInput(f"{criterion} is {state}, and cannot be waived: {each.finding}")
