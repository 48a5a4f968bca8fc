"""What stands between an experiment and its promotion, and what would remove it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from analytics.compare.results import Gain
from analytics.metrics.catalog import DIVERGENCE, GAIN
from analytics.metrics.model import RateMetric
from analytics.metrics.wording import quantity, share_text
from analytics.plan.wording import goal
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.criteria import QUANTILE_SAMPLE, Measurement
from analytics.verdicts.decisions import Run
from analytics.verdicts.gains import Reviewed, missing_for_gain
from analytics.verdicts.projection import Projection, project
from analytics.verdicts.results import JudgedCriterion, Missing, Remedy
from formats.text_format import counted, listed

_CARRIERS_NAMED = 5


def whats_missing(
    assessment: Assessment, judged: Sequence[JudgedCriterion], run: Run, reviewed: Reviewed
) -> list[Missing]:
    """What more data cannot mend comes first."""
    missing: list[Missing] = []
    if run.status == "blocked":
        message = "it is blocked until someone sets it running"
        missing.append(Missing(kind="status", remedy="status", message=message))
    for each in judged:
        found, *_ = assessment.measurements.get((each.role, each.id), [None])
        if found is None:
            if each.metric == GAIN.name:
                missing += missing_for_gain(each, judged, reviewed)
            continue
        if each.role == "abort":
            if each.guardrail == "open" and not each.waived:
                missing.append(_open_guardrail(found, each, assessment, reviewed.gain))
        elif each.state != "met":
            missing.append(_unmet(found, each, assessment))
        else:
            missing += _carried_by_one(found, assessment)
    missing += _too_few(assessment)
    missing += [
        _about(each, "sign-off", f"it needs {_sign_off(each)}")
        for each in judged
        if each.role == "success" and each.basis == "manual" and each.state != "met"
    ]
    return sorted(missing, key=lambda each: not each.futile)


def _about(judged: JudgedCriterion, remedy: Remedy, message: str, **more: Any) -> Missing:
    return Missing(kind="criterion", criterion=judged.id, remedy=remedy, message=message, **more)


def _sign_off(judged: JudgedCriterion) -> str:
    rest = judged.description.removeprefix("Sign-off")
    return f"a sign-off{rest}" if rest != judged.description else f"a sign-off ({rest})"


def _too_few(assessment: Assessment) -> Iterator[Missing]:
    planned, extent = assessment.planned, assessment.extent
    if (testers := planned.min_testers - extent.testers) > 0:
        message = f"it needs {counted(testers, 'more tester')}"
        yield Missing(kind="testers", remedy="testers", message=message)
    if (days := planned.min_days - extent.days) > 0:
        message = f"it needs data from {counted(days, 'more day')}"
        yield Missing(kind="days", remedy="data", message=message, more_days=days)


def _open_guardrail(
    found: Measurement, judged: JudgedCriterion, assessment: Assessment, gain: Gain
) -> Missing:
    def open_until(remedy: Remedy, needs: str, **more: Any) -> Missing:
        message = f"the guardrail on {found.metric.title} is open: it needs {needs}"
        others = ["a proven gain"] if found.yields_to_gain and gain.phrases.differing else []
        others += [] if remedy == "waiver" else ["a waiver"]
        return _about(judged, remedy, ", or ".join([message, *others]), **more)

    if found.state == "met":
        message = (
            f"{judged.finding}. The plan has no guardrail on it, so it needs a fix or a waiver"
        )
        return _about(judged, "waiver", message)
    if found.may_hide_harm or (found.looks_clear and not found.at_worst.looks_clear):
        outcomes = counted(found.unmatched, "bad outcome")
        return open_until("data", f"the routes of {outcomes} that matched none (see data health)")
    if found.is_silent and (other := found.baseline):
        ours, theirs = (share_text(one.rows / one.expected) for one in (found.sample, other))
        shares = f"{ours} have them, and {theirs} in {assessment.planned.baseline}"
        return open_until("data", f"{assessment.needed[found.metric]} for more requests ({shares})")
    if found.state == "no-data":
        return open_until(*_lacking(found, assessment))
    least = QUANTILE_SAMPLE if found.is_within_limit and not judged.min_sample else None
    if least := judged.min_sample or least:
        words, amounts = _more(Projection(least - found.sample.size, 0, False), found, assessment)
        return open_until("data", words, **amounts)
    if found.harm_left_out:
        hits, of = found.left_out
        whom = f"the testers who have none there, and whose rate is {quantity(hits / of, 'share')}"
        return open_until("baseline", f"a baseline in {assessment.planned.baseline} from {whom}")
    if found.estimate and found.margin == 0:
        cause = f"{assessment.planned.baseline} has none, so a doubling cannot be ruled out"
        return open_until("waiver", f"a waiver ({cause})")
    if (projection := project(found)) is None:
        return open_until("waiver", "a waiver (no likely sample would settle it)")
    words, amounts = _more(projection, found, assessment)
    warning = " (at this rate it will trip)" if projection.met else ""
    remedy: Remedy = "baseline" if projection.more_baseline else "data"
    return open_until(remedy, f"about {words}{warning}", **amounts)


def _lacking(found: Measurement, assessment: Assessment) -> tuple[Remedy, str]:
    """What a criterion without data needs."""
    metric, planned = found.metric, assessment.planned
    least = metric.min_rated if isinstance(metric, RateMetric) else 0
    if not found.sample.size or (found.value is None and not least):
        return "ratings" if least else "data", assessment.needed[metric]
    arms = {planned.id: found.sample, planned.baseline: found.baseline}
    needs = [
        f"{counted(least - arm.rated, 'more rating')} in {id_}"
        for id_, arm in arms.items()
        if arm and arm.size and arm.rated < least
    ]
    if found.baseline and not found.baseline.size:
        wanted = counted(least, "rated request") if least else f"{found.noun}s"
        return "baseline", listed([*needs, f"a baseline of {wanted} in {planned.baseline}"])
    return "ratings", listed(needs)


def _more(
    projection: Projection, found: Measurement, assessment: Assessment
) -> tuple[str, dict[str, Any]]:
    """In words, and as the fields of a `Missing`."""
    more, sample = projection.more, found.sample
    days = math.ceil(more * assessment.extent.days / sample.size)
    words = counted(more, f"more {'distinct ' * bool(sample.repeats)}{found.noun}")
    words += f" (about {counted(days, 'day')})" if days else ""
    if projection.more_baseline:
        words += f" and {projection.more_baseline:,} more in {assessment.planned.baseline}"
    return words, {"more_events": more, "more_days": days or None}


def _unmet(found: Measurement, judged: JudgedCriterion, assessment: Assessment) -> Missing:
    planned, title = assessment.planned, found.metric.title
    if _cannot_diverge(found, assessment):
        cause = f"{planned.strategy} on {planned.point} cannot diverge from first-match"
        return _about(judged, "none", f"{cause}, so more data will not help", futile=True)
    if found.state == "no-data":
        remedy, needs = _lacking(found, assessment)
        least = None if found.sample.size else judged.min_sample
        message = f"measuring {title} needs {needs}" + (f" (at least {least:,})" if least else "")
        return _about(judged, remedy, message, more_events=least)
    if found.state == "undecided" and judged.min_sample:
        short = Projection(judged.min_sample - found.sample.size, 0, True)
        words, amounts = _more(short, found, assessment)
        return _about(judged, "data", f"{title} needs {words}", **amounts)
    aim = goal(found.criterion, planned.baseline)
    if found.state == "refuted":
        message = f"{judged.finding}, which misses its goal of {aim}, so more data will not help"
        return _about(judged, "none", message, futile=True)
    if found.state == "not-met":
        return _about(judged, "data", f"{judged.finding}, but must be {aim}")
    so_far = f"{title} stands at {quantity(found.value or 0, judged.unit)}"
    so_far = judged.finding if found.estimate else so_far
    if (projection := project(found)) is None:
        message = f"{so_far}, too near its limit for any likely sample to prove it {aim}"
        return _about(judged, "none", message)
    words, amounts = _more(projection, found, assessment)
    outcome = "prove it" if projection.met else "show that it misses its goal of"
    message = f"{so_far}, and about {words} like these would {outcome} {aim}"
    return _about(judged, "baseline" if projection.more_baseline else "data", message, **amounts)


def _cannot_diverge(found: Measurement, assessment: Assessment) -> bool:
    limit = found.criterion.limit
    unreachable = isinstance(limit, float) and not found.meets(0, limit)
    fixed = not assessment.advisor.can_diverge(assessment.planned)
    return fixed and found.metric is DIVERGENCE and unreachable


def _carried_by_one(found: Measurement, assessment: Assessment) -> Iterator[Missing]:
    title = found.metric.title
    for tester, without in assessment.carriers.get(found.criterion.id, ())[:_CARRIERS_NAMED]:
        message = f"{title} was measured on {tester} alone"
        if without is not None:
            message = f"without {tester}, {title} would be {quantity(without, 'share')}"
        yield Missing(
            kind="one-tester",
            remedy="testers",
            criterion=found.criterion.id,
            tester=tester,
            message=f"{message}, so it needs the same result from other testers",
        )
