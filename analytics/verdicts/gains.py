"""What a comparison makes of the criteria on gain, and of the actions that it may harm."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from analytics.compare import wording
from analytics.compare.results import ActionAtRisk, Gain
from analytics.metrics.catalog import GAIN
from analytics.plan.model import PlannedExperiment, Role
from analytics.stats.differences import Tally, pooled
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import JudgedCriterion, Missing, Remedy
from formats.text_format import counted

ACTION = "action:"  # and its name make the id by which it is waived

_OF_ACTIONS = ("harmed", "open-action")
_ACTIONS_LISTED = 10
_REVIEW = "it needs a review of its picks"


class Reviewed(NamedTuple):
    gain: Gain
    actions: list[ActionAtRisk]
    hides_picks: bool = False  # more of its routes than of the baseline's name no old pick


def hides_picks(own: Tally, baseline: Tally | None) -> bool:
    """From the routes that name no old pick, and all routes."""
    return bool(baseline and baseline[1] and own[1] and pooled(own, baseline).ends[0] > 0)


def gain_fields(role: Role, reviewed: Reviewed, run: Run) -> dict[str, Any]:
    """Those of its `JudgedCriterion`."""
    gain = reviewed.gain
    state = "undecided" if gain.requests.compared else "no-data"
    is_accepted = all(run.waiver(ACTION + name) for name in (*gain.harmed, *gain.open))
    is_clear = is_accepted and not _obstacles(reviewed)
    if gain.verdict == "worse":
        state = "refuted" if role == "success" else "met"
    elif role == "success" and gain.reaches_goal:
        state = "met"
    elif role == "abort" and is_clear:
        state = "not-met"
    return {
        "state": state,
        "clear": is_clear,
        **gain.change.model_dump(),
        "sample": gain.requests.differing,
        "sample_unit": "differing requests",
        "finding": f"its gain is {wording.finding(gain)}",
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
            detail=finding,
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
        yield _missing(judged, "none", judged.finding, futile=True)
    elif judged.waived or judged.state == "met" or judged.clear:
        return
    elif action := actions.get(judged.id):
        sizes = (one for one in criteria if one.metric == GAIN.name and one.id not in actions)
        is_due = reviewed.gain.needs == "labels" and not all(one.waived for one in sizes)
        yield _missing(judged, *_for_an_action(action, reviewed.gain, review_is_due=is_due))
    elif judged.role == "success" or _obstacles(reviewed):
        yield _missing(judged, *_for_the_size(judged, reviewed))


def _for_an_action(action: ActionAtRisk, gain: Gain, *, review_is_due: bool) -> tuple[Remedy, str]:
    found, waiver = wording.action_finding(action), f"a waiver of {ACTION}{action.action}"
    if action.state == "harmed":
        return "waiver", f"{found}, so it needs a fix, or {waiver}"
    if gain.can_stop or action.reviewed == action.moved:
        return "waiver", f"{found}, so it needs {waiver}"
    return "labels", _REVIEW if review_is_due else f"{found}, so it needs a review, or {waiver}"


def _for_the_size(judged: JudgedCriterion, reviewed: Reviewed) -> tuple[Remedy, str]:
    gain, obstacles = reviewed.gain, _obstacles(reviewed)
    if not gain.requests.compared:
        return (
            "data",
            "its gain has nothing to compare: it needs the old router's picks, or a waiver",
        )
    if judged.role == "abort" and reviewed.hides_picks:
        return "data", "it needs the old router's pick on as many routes as its baseline has"
    if judged.role == "abort" and "lacking" in obstacles:
        lacking = "its shadow lacks too many requests"
        return "data", f"{lacking}, so it needs them all, or `sampled = true` in the plan"
    if gain.needs == "labels" or not gain.can_stop:
        return "labels", _REVIEW
    needs = "requests that come with their text" if gain.needs == "text" else "more traffic"
    if gain.about:
        needs = f"about {counted(wording.roughly(gain.about), 'more request')}"
    return "data", f"labels cannot settle its gain: it needs {needs}, or a waiver"


def _obstacles(reviewed: Reviewed) -> list[str]:
    """Other than its actions, which hold it by themselves."""
    own = [obstacle for obstacle in reviewed.gain.obstacles if obstacle not in _OF_ACTIONS]
    return [*own, "hides-picks"] if reviewed.hides_picks else [*own]


def _missing(judged: JudgedCriterion, remedy: Remedy, message: str, **more: Any) -> Missing:
    return Missing(kind="criterion", criterion=judged.id, remedy=remedy, message=message, **more)
