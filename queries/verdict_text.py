"""A verdict's figures as text, the same in the terminal, on pages and in the report."""

from collections.abc import Mapping
from typing import NamedTuple

from analytics.metrics.catalog import COLLISION_RATE, METRICS, MISROUTE_RATE
from analytics.metrics.wording import capitalized
from analytics.stats.rates import Rate
from analytics.verdicts.decisions import Decision
from analytics.verdicts.evidence import Figures
from analytics.verdicts.outcomes import RequestFigures
from analytics.verdicts.results import JudgedCriterion, RunRate, Verdict
from analytics.verdicts.wording import difference_text
from queries.figures import UNKNOWN, milliseconds, moment, percent, rate_text

INTERVALS = "Intervals are 95% confidence sequences, for these testers' traffic and not all users'."
REPEATS = "A tester's repeats of a phrase in one day count once, but for the collision rate."
ROLES = {"success": "Goals", "abort": "Guardrails"}


class MainRate(NamedTuple):
    """The rate that an experiment is about."""

    name: str
    rate: Rate
    baseline: Rate | None
    by_tester: Mapping[str, Rate]
    limit: float | None


def in_words(state: str) -> str:
    """A verdict or a criterion's state, without the hyphen that the API writes."""
    return state.replace("-", " ")


def criterion_state(criterion: JudgedCriterion) -> str:
    return criterion.guardrail or in_words(criterion.state)


def criterion_detail(criterion: JudgedCriterion) -> str:
    waived = f". Waived by {criterion.waiver.attribution}" if criterion.waiver else ""
    return capitalized(criterion.detail + waived)


def criterion_value(criterion: JudgedCriterion) -> str:
    if criterion.unit == "count":
        return UNKNOWN if criterion.value is None else f"{criterion.value:,.0f}"
    return (milliseconds if criterion.unit == "ms" else percent)(criterion.value)


def misroutes_text(figures: RequestFigures) -> str:
    """Unrated is unknown, however many requests there were."""
    if figures.rated is None or not figures.misroutes.of:
        return rate_text(figures.misroutes)
    if figures.rated < MISROUTE_RATE.min_rated:
        return f"unknown: {figures.rated} of {figures.misroutes.of:,} rated"
    return f"{rate_text(figures.misroutes)}; {figures.rated:,} rated"


def figure_headings(verdict: Verdict) -> list[str]:
    baseline = [f"Baseline {verdict.baseline.id}", "Difference"] if verdict.baseline else []
    return ["Figure", verdict.id, *baseline]


def figure_rows(verdict: Verdict) -> list[tuple[str, ...]]:
    """Under `figure_headings`. A figure that neither side has is left out."""
    sides = [verdict.figures, *([verdict.baseline.figures] if verdict.baseline else [])]
    rows = [
        *(_rate_row(each) for each in verdict.rates or _stored_rates(verdict)),
        ("p99 per request", *(milliseconds(each.request_latency_ms.p99) for each in sides), ""),
        ("Overhead", *(percent(each.overhead.value) for each in sides), ""),
    ]
    width = len(figure_headings(verdict))
    return [row[:width] for row in rows if set(row[1:width]) - {UNKNOWN, ""}]


def _rate_row(row: RunRate) -> tuple[str, ...]:
    def side(rate: Rate | None, rated: int | None) -> str:
        if rate and rate.of:
            return rate_text(rate) + ("" if rated is None else f"; {rated:,} rated")
        return f"unknown: {rated} rated" if rated is not None else UNKNOWN

    own, other = side(row.rate, row.rated), side(row.baseline, row.baseline_rated)
    return capitalized(row.title), own, other, row_difference(row)


def row_difference(row: RunRate) -> str:
    if row.difference is None:
        return ""
    return difference_text(row.difference) + ("" if row.difference.testers else ", pooled")


def main_rate(verdict: Verdict) -> MainRate:
    rates = {each.metric: each for each in verdict.rates or _stored_rates(verdict)}
    criterion = next((each for each in verdict.criteria if each.metric in rates), None)
    row = rates[criterion.metric if criterion else COLLISION_RATE.name]
    by_tester = {
        each.tester: each.main_rate or _every_repeat(each.figures)[row.metric]
        for each in verdict.by_tester
    }
    limit = criterion.limit if criterion and not criterion.difference else None
    return MainRate(capitalized(row.title), row.rate, row.baseline, by_tester, limit)


def _stored_rates(verdict: Verdict) -> list[RunRate]:
    """For a report that was stored before verdicts had `rates`, and so counted every repeat."""
    theirs = _every_repeat(verdict.baseline.figures) if verdict.baseline else {}
    return [
        RunRate(metric=name, title=METRICS[name].title, rate=rate, baseline=theirs.get(name))
        for name, rate in _every_repeat(verdict.figures).items()
    ]


def _every_repeat(figures: Figures) -> dict[str, Rate]:
    return {
        "collision-rate": figures.collision_rate,
        "divergence": figures.divergence,
        "misroute-rate": figures.misroutes,
        "resolved-rate": figures.clarify.resolved,
    }


def decision_name(decision: Decision) -> str:
    name = decision.kind.removeprefix("withdraw-")
    name += f" of {decision.criterion}" if decision.criterion else ""
    if decision.withdraws:
        return "withdrew the start of a run" if name == "start" else f"withdrew {name}"
    if decision.starts_run:
        backdated = f", from {moment(decision.since)}" if decision.since else ""
        return f"started a run{backdated}"
    if decision.status:
        return "resumed the run" if decision.resumes else f"set {decision.status}"
    return name + ("" if decision.standing or decision.kind == "note" else " (lapsed)")
