"""A verdict's figures as text, the same in the terminal, on pages and in the report."""

from collections.abc import Mapping
from typing import NamedTuple

from analytics.metrics.wording import capitalized, quantity
from analytics.stats.rates import Rate
from analytics.verdicts.decisions import Decision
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
    if criterion.unit in ("usd", "tokens") and criterion.value is not None:
        return quantity(criterion.value, criterion.unit)
    return (milliseconds if criterion.unit == "ms" else percent)(criterion.value)


def figure_headings(verdict: Verdict) -> list[str]:
    baseline = [f"Baseline {verdict.baseline.id}", "Difference"] if verdict.baseline else []
    return ["Figure", verdict.id, *baseline]


def figure_rows(verdict: Verdict) -> list[tuple[str, ...]]:
    """Under `figure_headings`. A figure that neither side has is left out."""
    sides = [verdict.figures, *([verdict.baseline.figures] if verdict.baseline else [])]
    rows = [
        *(_rate_row(each) for each in verdict.rates),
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
    method = ", tester by tester" if row.difference.testers else ""
    return difference_text(row.difference) + method


def main_rate(verdict: Verdict) -> MainRate:
    row = next(one for one in verdict.rates if one.metric == verdict.main_metric)
    criterion = next((one for one in verdict.criteria if one.metric == row.metric), None)
    by_tester = {one.tester: one.main_rate for one in verdict.by_tester}
    limit = criterion.limit if criterion and not criterion.difference else None
    return MainRate(capitalized(row.title), row.rate, row.baseline, by_tester, limit)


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
