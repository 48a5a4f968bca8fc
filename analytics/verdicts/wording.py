"""The words that verdicts and warnings are made of."""

from typing import NamedTuple

from analytics.plan.model import BASELINE, Criterion, Metric, Unit
from formats.text_format import counted


class Words(NamedTuple):
    name: str
    sample: str  # what one of the sample is


WORDS = {
    Metric.COLLISION_RATE: Words("collision rate", "request"),
    Metric.DIVERGENCE: Words("divergence", "event"),
    Metric.MISROUTE_RATE: Words("misroute rate", "colliding request"),
    Metric.RESOLVED_RATE: Words("resolution within two rounds", "clarify request"),
    Metric.P99: Words("p99", "colliding request"),
    Metric.OVERHEAD: Words("overhead", "colliding request"),
    Metric.CLARIFY_LOOPS: Words("clarify loops", "clarify request"),
    Metric.FIRST_MATCH_DIVERGED: Words("diverging first-match events", "first-match event"),
    Metric.SIGN_OFF: Words("sign-off", "decision"),
    Metric.VETO: Words("veto", "decision"),
}


def quantity(value: float, unit: Unit) -> str:
    number = value * 100 if unit == "share" else value
    digits = f"{number:,.0f}" if number >= 100 else f"{float(f'{number:.3g}'):f}".rstrip("0")
    return digits.rstrip(".") + {"share": "%", "ms": " ms", "count": ""}[unit]


def capitalized(text: str) -> str:
    return text if text.startswith("p99") else text[:1].upper() + text[1:]


def describe(criterion: Criterion, baseline: str | None) -> str:
    name, sample = WORDS[criterion.metric]
    if criterion.description or criterion.basis == "manual":
        return criterion.description or capitalized(name)
    if criterion.limit is None or criterion.comparison is None:
        return capitalized(f"{name} measured on {counted(criterion.min_sample or 1, sample)}")
    unit = criterion.metric.unit
    if (unit, criterion.comparison, criterion.limit) == ("count", "over", 0):
        return f"Any {name}"
    limit = f"{baseline}'s" if criterion.limit == BASELINE else quantity(criterion.limit, unit)
    return capitalized(f"{name} {criterion.comparison.replace('-', ' ')} {limit}")
