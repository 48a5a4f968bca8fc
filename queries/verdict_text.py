"""A verdict's figures as text, the same in the terminal, on pages and in the report."""

from analytics.plan.model import RATES, Metric
from analytics.stats.rates import Rate
from analytics.verdicts.criteria import rate_of
from analytics.verdicts.decisions import Decision
from analytics.verdicts.evidence import Figures
from analytics.verdicts.results import JudgedCriterion, Verdict
from analytics.verdicts.wording import WORDS, capitalized, quantity
from queries.figures import UNKNOWN, interval, milliseconds, percent, rate_text

INTERVALS = "Intervals are 95% confidence sequences, for these testers' traffic and not all users'."

_SIGNS = {"over": ">", "under": "<", "at-least": "\u2265", "at-most": "\u2264"}


def criterion_limit(criterion: JudgedCriterion) -> str:
    if criterion.comparison is None or criterion.limit is None:
        return UNKNOWN
    return f"{_SIGNS[criterion.comparison]} {quantity(criterion.limit, criterion.unit)}"


def criterion_value(criterion: JudgedCriterion) -> str:
    if criterion.basis == "manual":
        return "given" if criterion.state == "met" else "none"
    if criterion.unit == "count":
        return UNKNOWN if criterion.value is None else f"{criterion.value:,.0f}"
    return (milliseconds if criterion.unit == "ms" else percent)(criterion.value)


def criterion_interval(criterion: JudgedCriterion) -> str:
    """A p99's is that of the share of requests past its limit."""
    if criterion.past_limit and criterion.past_limit.of:
        return f"{interval(criterion.past_limit)} past it"
    if criterion.low is None:
        return UNKNOWN
    return f"{percent(criterion.low).removesuffix('%')}\N{EN DASH}{percent(criterion.high)}"


def criterion_sample(criterion: JudgedCriterion) -> str:
    if criterion.sample is None:
        return UNKNOWN
    short = criterion.state == "undecided" and criterion.min_sample
    return f"{criterion.sample:,}" + (f" of {criterion.min_sample:,}" if short else "")


def figure_rows(verdict: Verdict) -> list[tuple[str, ...]]:
    """A name, the experiment's figure and, where it has one, its baseline's."""
    columns = [verdict.figures, *([verdict.baseline.figures] if verdict.baseline else [])]
    texts = [figure_texts(each) for each in columns]
    rows = [(name, *(each[name] for each in texts)) for name in texts[0]]
    return [row for row in rows if any(text != UNKNOWN for text in row[1:])]


def figure_texts(figures: Figures) -> dict[str, str]:
    return {
        "Collision rate": rate_text(figures.collision_rate),
        "p99 per request": milliseconds(figures.request_latency_ms.p99),
        "Misroutes": rate_text(figures.misroutes),
        "Divergence": rate_text(figures.divergence),
        "Resolved within two": rate_text(figures.clarify.resolved),
        "Overhead": percent(figures.overhead.value),
    }


def main_criterion(verdict: Verdict) -> JudgedCriterion | None:
    """The rate that the experiment is about: the first that a criterion reads."""
    return next((each for each in verdict.criteria if each.metric in RATES), None)


def main_rate_name(verdict: Verdict) -> str:
    return capitalized(WORDS[_main_metric(verdict)].name)


def main_rate(verdict: Verdict, figures: Figures) -> Rate:
    """The figures may be the experiment's, its baseline's or one tester's."""
    return rate_of(_main_metric(verdict), figures)


def _main_metric(verdict: Verdict) -> Metric:
    criterion = main_criterion(verdict)
    return criterion.metric if criterion else Metric.COLLISION_RATE


def decision_name(decision: Decision) -> str:
    if decision.status:
        return f"set {decision.status}"
    if decision.withdraws:
        return f"withdrew {decision.kind.removeprefix('withdraw-')}"
    return decision.kind + ("" if decision.standing or decision.kind == "note" else " (lapsed)")
