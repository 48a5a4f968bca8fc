"""What stands between an experiment and its promotion. `causes` has the words."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from analytics.compare.results import Gain
from analytics.metrics.catalog import DIVERGENCE, GAIN, NO_ACTION
from analytics.metrics.model import RateMetric
from analytics.metrics.wording import quantity, share_text
from analytics.plan.wording import goal
from analytics.verdicts.assessment import Assessment
from analytics.verdicts.causes import lacking, urgency
from analytics.verdicts.criteria import QUANTILE_SAMPLE, Measurement
from analytics.verdicts.decisions import Run
from analytics.verdicts.gains import Reviewed, missing_for_gain
from analytics.verdicts.projection import Projection, project
from analytics.verdicts.results import JudgedCriterion, Missing
from formats.text_format import counted, listed

Gap = tuple[str, dict[str, Any]]  # a cause, and what `lacking` takes with it

_CARRIERS_NAMED = 5


def whats_missing(
    assessment: Assessment, criteria: Sequence[JudgedCriterion], run: Run, reviewed: Reviewed
) -> list[Missing]:
    """The most pressing comes first."""
    missing = [lacking("blocked")] if run.status == "blocked" else []
    for judged in criteria:
        if measured := assessment.measurements.get((judged.role, judged.id)):
            missing += _for_measured(measured[0], judged, assessment, reviewed.gain)
        elif judged.metric == GAIN.name:
            missing += missing_for_gain(judged, criteria, reviewed)
        elif judged.role == "success" and judged.state != "met":
            missing.append(lacking("unsigned", criterion=judged.id, description=judged.description))
    return sorted([*missing, *_too_few(assessment)], key=urgency)


def _too_few(assessment: Assessment) -> Iterator[Missing]:
    planned, extent = assessment.planned, assessment.extent
    if (testers := planned.min_testers - extent.testers) > 0:
        has, more = counted(extent.testers, "tester"), counted(testers, "more tester")
        yield lacking("few-testers", has=has, needs=str(planned.min_testers), more=more)
    if (days := planned.min_days - extent.days) > 0:
        has, more = counted(extent.days, "day"), counted(days, "more day")
        yield lacking("few-days", has=has, needs=str(planned.min_days), more=more, more_days=days)


def _for_measured(
    found: Measurement, judged: JudgedCriterion, assessment: Assessment, gain: Gain
) -> Iterator[Missing]:
    baseline = assessment.planned.baseline
    about_it = partial(
        lacking,
        criterion=judged.id,
        title=found.metric.title,
        finding=judged.finding,
        goal=goal(found.criterion, baseline),
        baseline=baseline,
    )
    if judged.guardrail == "open" and not judged.waived:
        cause, details = _open_guardrail(found, assessment)
        can_gain = found.yields_to_gain and gain.phrases.differing
        missing = about_it(cause, **details)
        missing.step += ", or prove its gain" if can_gain else ""
        missing.step += "" if missing.remedy == "waiver" else ", or waive it"
        yield missing
    elif judged.role == "success" and judged.state != "met":
        cause, details = _unmet_goal(found, assessment)
        yield about_it(cause, **details)
    elif judged.role == "success":
        for tester, without in assessment.carriers.get(judged.id, ())[:_CARRIERS_NAMED]:
            if without is None:
                yield about_it("lone-tester", tester=tester)
            else:
                yield about_it("leading-tester", tester=tester, rate=quantity(without, "share"))


def _open_guardrail(found: Measurement, assessment: Assessment) -> Gap:
    if found.state == "met":
        return "no-action" if found.metric is NO_ACTION else "unguarded-harm", {}
    if found.may_hide_harm or (found.looks_clear and not found.at_worst.looks_clear):
        return "unmatched", {"outcomes": counted(found.unmatched, "bad outcome")}
    if found.is_silent and (other := found.usual):
        ours, theirs = (share_text(arm.rows / arm.expected) for arm in (found.sample, other))
        return "silent", {"ours": ours, "theirs": theirs, "needs": assessment.needed[found.metric]}
    if found.state == "no-data":
        return _no_data(found, assessment)
    if least := found.criterion.min_sample or (found.is_within_limit and QUANTILE_SAMPLE):
        return "open", _wait(Projection(least - found.sample.size, 0, False), found, assessment)
    if found.harm_left_out:
        hits, of = found.left_out
        return "newcomers", {"rate": quantity(hits / of, "share")}
    if found.estimate and found.margin == 0:
        return "no-doubling", {}
    if (projection := project(found)) is None:
        return "never-clear", {}
    return "will-trip" if projection.met else "open", _wait(projection, found, assessment, "about ")


def _unmet_goal(found: Measurement, assessment: Assessment) -> Gap:
    planned, least = assessment.planned, found.criterion.min_sample
    if _cannot_diverge(found, assessment):
        return "cannot-diverge", {"strategy": planned.strategy, "point": planned.point}
    if found.state == "no-data":
        cause, details = _no_data(found, assessment)
        return cause, details | {"more_events": None if found.sample.size else least}
    if found.state == "undecided" and least:
        short = Projection(least - found.sample.size, 0, True)
        return "small-sample", _wait(short, found, assessment)
    if found.state in ("refuted", "not-met"):
        return found.state, {}
    if (projection := project(found)) is None:
        return "too-near", {}
    cause = "unproven" if projection.met else "will-miss"
    return cause, _wait(projection, found, assessment, "about ")


def _no_data(found: Measurement, assessment: Assessment) -> Gap:
    metric, planned = found.metric, assessment.planned
    least = metric.min_rated if isinstance(metric, RateMetric) else 0
    if not found.sample.size or (found.value is None and not least):
        remedy = "ratings" if least else "data"
        return "no-sample", {"needs": assessment.needed[metric], "remedy": remedy}
    if found.baseline and not found.baseline.size:
        return "no-baseline", {
            "needs": counted(least, "rated request") if least else f"{found.noun}s"
        }
    arms = {planned.id: found.sample, planned.baseline: found.baseline}
    needs = [
        f"{counted(least - arm.rated, 'more rating')} in {id_}"
        for id_, arm in arms.items()
        if arm and arm.rated < least
    ]
    return "few-ratings", {"needs": listed(needs)}


def _wait(
    projection: Projection, found: Measurement, assessment: Assessment, about: str = ""
) -> dict[str, Any]:
    more, sample = projection.more, found.sample
    days = math.ceil(more * assessment.extent.days / sample.size)
    words = counted(more, f"more {'distinct ' * bool(sample.repeats)}{found.noun}")
    words += f" ({counted(days, 'day')})" if days else ""
    if projection.more_baseline:
        words += f" and {projection.more_baseline:,} more in {assessment.planned.baseline}"
    return {
        "wait": f"Wait for {about}{words}",
        "more_events": more,
        "more_days": days or None,
        "remedy": "baseline" if projection.more_baseline else "data",
    }


def _cannot_diverge(found: Measurement, assessment: Assessment) -> bool:
    limit = found.criterion.limit
    unreachable = isinstance(limit, float) and not found.meets(0, limit)
    fixed = not assessment.advisor.can_diverge(assessment.planned)
    return fixed and found.metric is DIVERGENCE and unreachable
