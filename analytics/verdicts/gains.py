"""What a comparison makes of the criteria on gain, and of the actions that it may harm."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from analytics.compare import wording
from analytics.compare.results import ActionAtRisk, Gain
from analytics.metrics.catalog import GAIN
from analytics.plan.model import PlannedExperiment, Role
from analytics.verdicts.causes import lacking
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import JudgedCriterion, Missing
from formats.text_format import counted

ACTION = "action:"  # and its name make the id by which it is waived
OF_ACTIONS = ("harmed", "open-action")  # of a gain's obstacles

# The obstacles of requests that were left out, each with its cause.
_OF_LEFT_OUT = {
    "hidden-picks": "hidden-picks",
    "lacking": "partial-shadow",
    "no-text": "mostly-no-text",
    "other-points": "other-points",
}
_ACTIONS_LISTED = 10
_FEW_PHRASES = 40


class Reviewed(NamedTuple):
    gain: Gain
    actions: list[ActionAtRisk]

    @property
    def is_partial(self) -> bool:
        """Whether too many requests were left out, which may be those that went wrong."""
        return any(obstacle in _OF_LEFT_OUT for obstacle in self.gain.obstacles)


def gain_fields(role: Role, reviewed: Reviewed, run: Run) -> dict[str, Any]:
    """Those of its `JudgedCriterion`."""
    gain = reviewed.gain
    state = "undecided" if gain.requests.compared else "no-data"
    is_accepted = all(run.waiver(ACTION + name) for name in (*gain.harmed, *gain.open))
    is_clear = is_accepted and not _obstacles(reviewed)
    if gain.verdict == "worse":
        state = "refuted" if role == "success" else "met"
    elif role == "success" and gain.reaches_goal and not reviewed.is_partial:
        state = "met"
    elif role == "abort" and is_clear:
        state = "not-met"
    return {
        "state": state,
        "clear": is_clear,
        **gain.change.model_dump(),
        "sample": gain.requests.differing,
        "sample_unit": "differing requests",
        "finding": wording.finding(gain),
    }


def action_criteria(
    planned: PlannedExperiment, reviewed: Reviewed, run: Run
) -> Iterator[JudgedCriterion]:
    """A harmed or open action holds the promotion wherever the plan reads the gain."""
    if all(criterion.metric is not GAIN for _, criterion in planned.criteria):
        return
    holding = 0
    for action in (action for action in reviewed.actions if action.state != "clear"):
        waiver, finding = run.waiver(ACTION + action.action), wording.action_finding(action)
        holding += waiver is None
        if waiver is None and holding > _ACTIONS_LISTED:
            continue  # the worst come first, and the gain names them all
        yield JudgedCriterion(
            id=ACTION + action.action,
            role="abort",
            description=f"Harm to {wording.action_name(action)}",
            metric=GAIN.name,
            basis="proven",
            state="undecided",
            unit="count",
            comparison=None,
            value=action.broken,
            sample=action.reviewed,
            sample_unit="reviewed requests",
            min_sample=None,
            finding=finding,
            planned=False,
            clear=False,
            waived=waiver is not None,
            waiver=waiver,
        )


def missing_for_gain(
    judged: JudgedCriterion, criteria: Sequence[JudgedCriterion], reviewed: Reviewed
) -> Iterator[Missing]:
    """Criteria that one review would settle have the same message."""
    actions = {ACTION + action.action: action for action in reviewed.actions}
    if judged.state == "refuted":
        yield lacking("worse", criterion=judged.id, finding=judged.finding)
    elif judged.waived or judged.state == "met" or judged.clear:
        return
    elif action := actions.get(judged.id):
        sizes = (one for one in criteria if one.metric == GAIN.name and one.id not in actions)
        is_due = reviewed.gain.needs == "labels" and not all(one.waived for one in sizes)
        yield _for_an_action(judged, action, reviewed.gain, review_is_due=is_due)
    elif judged.role == "success" or _obstacles(reviewed):
        yield _for_the_size(judged, reviewed)


def _for_an_action(
    judged: JudgedCriterion, action: ActionAtRisk, gain: Gain, *, review_is_due: bool
) -> Missing:
    if action.state == "harmed":
        cause = "harmed-action"
    elif gain.can_stop or action.reviewed == action.moved:
        cause = "open-action"
    elif review_is_due:
        return _unreviewed(judged, gain)
    else:
        cause = "unreviewed-action"
    return lacking(cause, criterion=judged.id, finding=judged.finding)


def _for_the_size(judged: JudgedCriterion, reviewed: Reviewed) -> Missing:
    gain = reviewed.gain
    if not gain.requests.compared:
        cause = "nothing-compared"
    elif reviewed.is_partial:
        cause = next(own for obstacle, own in _OF_LEFT_OUT.items() if obstacle in gain.obstacles)
    elif gain.needs == "labels" or not gain.can_stop:
        return _unreviewed(judged, gain)
    else:
        cause = "no-text" if gain.needs == "text" else "unsettled-gain"
    more = gain.about and f"about {counted(wording.roughly(gain.about), 'more request')}"
    return lacking(cause, criterion=judged.id, requests=more or "more traffic")


def _unreviewed(judged: JudgedCriterion, gain: Gain) -> Missing:
    waiting = gain.phrases.differing - gain.phrases.labelled
    if gain.about and gain.about < waiting:
        phrases = f"about {counted(wording.roughly(gain.about), 'more phrase')}"
    elif gain.about or waiting <= _FEW_PHRASES:
        phrases = counted(waiting, "phrase")
    else:
        phrases = "a few dozen phrases"
    finding = wording.finding(gain)
    if not gain.phrases.labelled:
        finding = f"its {wording.differing_text(gain)}, and nobody has reviewed them"
    return lacking("unreviewed", criterion=judged.id, finding=finding, phrases=phrases)


def _obstacles(reviewed: Reviewed) -> list[str]:
    """Other than its actions, which hold it by themselves."""
    return [obstacle for obstacle in reviewed.gain.obstacles if obstacle not in OF_ACTIONS]
