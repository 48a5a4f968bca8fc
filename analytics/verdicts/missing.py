"""What stands between an experiment and its promotion, and roughly what would settle it."""

import math
from collections.abc import Iterator, Sequence

from analytics.plan.model import RATES, Criterion, Metric, PlannedExperiment
from analytics.verdicts.criteria import Reading, clears, limit_of, proven, rate_of, read
from analytics.verdicts.evidence import Evidence
from analytics.verdicts.results import JudgedCriterion, Missing
from analytics.verdicts.wording import WORDS, quantity
from formats.text_format import counted

_LARGEST_SAMPLE = 10_000_000  # past this, an estimate would be no use to a team of ten


def whats_missing(
    planned: PlannedExperiment,
    judged: Sequence[JudgedCriterion],
    evidence: Evidence,
    baseline: Evidence | None,
) -> list[Missing]:
    """`judged` are the success criteria. What more data cannot mend comes first."""
    missing: list[Missing] = []
    for criterion, found in zip(planned.success, judged, strict=True):
        if criterion.basis == "manual":
            continue
        reading = read(criterion, evidence, baseline)
        if found.state != "met":
            missing.append(_unmet(criterion, found, reading, planned, evidence.days))
        elif criterion.metric in RATES and criterion.comparison:
            missing += _carried_by_one(criterion, reading, planned, evidence)
    missing += _too_few(planned, evidence)
    missing += [
        Missing(kind="criterion", criterion=each.id, message=f"it needs {_sign_off(each)}")
        for each in judged
        if each.basis == "manual" and each.state != "met"
    ]
    return sorted(missing, key=lambda each: not each.futile)


def _sign_off(found: JudgedCriterion) -> str:
    rest = found.description.removeprefix("Sign-off")
    return f"a sign-off{rest}" if rest != found.description else f"a sign-off ({rest})"


def _too_few(planned: PlannedExperiment, evidence: Evidence) -> Iterator[Missing]:
    if (testers := planned.min_testers - evidence.testers) > 0:
        yield Missing(kind="testers", message=f"it needs {counted(testers, 'more tester')}")
    if (days := planned.min_days - evidence.days) > 0:
        message = f"it needs data from {counted(days, 'more day')}"
        yield Missing(kind="days", message=message, more_days=days)


def _unmet(
    criterion: Criterion,
    found: JudgedCriterion,
    reading: Reading,
    planned: PlannedExperiment,
    days: int,
) -> Missing:
    def missing(message: str, more: int | None = None, *, futile: bool = False) -> Missing:
        more_days = math.ceil(more * days / reading.sample) if more and reading.sample else None
        return Missing(
            kind="criterion",
            criterion=criterion.id,
            message=message + (f" (about {counted(more_days, 'day')})" if more_days else ""),
            more_events=more,
            more_days=more_days,
            futile=futile,
        )

    name, noun = WORDS[criterion.metric]
    if criterion.metric is Metric.DIVERGENCE and _never_met(criterion, planned):
        cause = f"{planned.strategy} on {planned.point} cannot diverge from first-match"
        return missing(f"{cause}, so more data will not help", futile=True)
    if found.state == "no-data":
        least = None if reading.sample else criterion.min_sample
        return missing(found.detail + (f" (at least {least:,})" if least else ""), least)
    if found.state == "undecided" and criterion.min_sample:
        more = criterion.min_sample - reading.sample
        return missing(f"{name} needs {counted(more, f'more {noun}')}", more)
    goal = f"{found.comparison} {quantity(found.limit or 0, found.unit)}".replace("-", " ")
    if found.state == "refuted":
        message = f"{found.detail}, which rules out {goal}, so more data will not help"
        return missing(message, futile=True)
    if found.state == "not-met":
        return missing(f"{found.detail}, but must be {goal}")
    so_far = f"{name} is {quantity(reading.value or 0, found.unit)}"
    if (settled := _settled_by(criterion, reading)) is None:
        return missing(f"{so_far}, too near its limit for any likely sample to prove it {goal}")
    more, in_favour = settled
    outcome = "prove" if in_favour else "rule out"
    extra = counted(more, f"more {noun}")
    return missing(f"{so_far}, and some {extra} like these would {outcome} {goal}", more)


def _never_met(criterion: Criterion, planned: PlannedExperiment) -> bool:
    limit = criterion.limit
    return not planned.can_diverge and isinstance(limit, float) and not clears(criterion, 0, limit)


def _settled_by(criterion: Criterion, reading: Reading) -> tuple[int, bool] | None:
    """How much more of the same would decide the criterion, and whether in its favour."""
    too_little, enough = 1.0, 2.0
    while (outcome := proven(criterion, reading, enough)) is None:
        if enough * reading.sample > _LARGEST_SAMPLE:
            return None
        too_little, enough = enough, enough * 2
    for _ in range(6):
        middle = (too_little + enough) / 2
        if proven(criterion, reading, middle) is None:
            too_little = middle
        else:
            enough = middle
    more = math.ceil((enough - 1) * reading.sample)
    step = 10 ** max(0, len(str(more)) - 2)  # two digits: it is no more exact than that
    return math.ceil(more / step) * step, outcome


def _carried_by_one(
    criterion: Criterion, reading: Reading, planned: PlannedExperiment, evidence: Evidence
) -> Iterator[Missing]:
    whole, name = rate_of(criterion.metric, evidence.figures), WORDS[criterion.metric].name
    for tester in evidence.by_tester:
        names = (tester, *evidence.aliases.get(tester, ()))
        own = [rate_of(criterion.metric, evidence.by_tester[name]) for name in names]
        if rest := whole.of - sum(each.of for each in own):
            value = (whole.hits - sum(each.hits for each in own)) / rest
            if clears(criterion, value, limit_of(criterion, reading)):
                continue
            message = f"without {tester}, {name} would be {quantity(value, 'share')}"
        elif planned.min_testers > 1:
            message = f"{name} was measured on {tester} alone"
        else:
            continue
        yield Missing(
            kind="one-tester",
            criterion=criterion.id,
            tester=tester,
            message=f"{message}, so it needs the same result from other testers",
        )
