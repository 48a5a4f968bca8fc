"""A verdict's reason: one sentence of why, and what was waived."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from analytics.metrics.catalog import METRICS
from analytics.metrics.wording import capitalized, sentence
from analytics.verdicts.decisions import Run
from analytics.verdicts.results import Call, JudgedCriterion, Missing
from formats.text_format import listed


def reason_for(
    call: Call,
    criteria: Sequence[JudgedCriterion],
    missing: Sequence[Missing],
    run: Run,
    quiet_since: date | None,
) -> str:
    if call == "hold":
        why = [missing[0].why]
    elif call == "abort":
        why = list(map(capitalized, _to_abort(criteria, run)))
    elif call == "promote":
        why = [_to_promote(criteria)]
        if quiet_since:
            why.append(f"Its data is old: the last route was on {quiet_since}")
    else:
        why = ["Nothing has arrived" + ("" if run.started_at is None else " since this run began")]
    return " ".join(map(sentence, [*why, *_waivers(criteria)]))


def _to_abort(criteria: Sequence[JudgedCriterion], run: Run) -> Iterator[str]:
    """What people said, and the first harm. Any other is only named."""
    tripped = [one for one in criteria if one.guardrail == "tripped"]
    harms = [one for one in tripped if one.basis != "manual"]
    yield from (one.finding for one in tripped if one.basis == "manual")
    if harms:
        yield harms[0].finding
    if others := list(dict.fromkeys(METRICS[harm.metric].title for harm in harms[1:])):
        yield f"it also trips on {listed(others)}"
    if run.status == "aborted":
        by = f"by {run.ending.attribution}" if run.ending else "in the plan"
        yield f"it was marked aborted {by}"
    elif run.status == "complete":
        yield "it was marked complete, and is still watched"


def _to_promote(criteria: Sequence[JudgedCriterion]) -> str:
    waived = {one.role for one in criteria if one.waived and not one.clear}
    goals = "Its goals are met or waived" if "success" in waived else "It met its goals"
    if not any(one.guardrail and one.basis != "manual" for one in criteria):
        return f"{goals}, but its plan has no guardrail on any figure"
    return f"{goals}, and every guardrail is clear{' or waived' if 'abort' in waived else ''}"


def _waivers(criteria: Sequence[JudgedCriterion]) -> Iterator[str]:
    """Every view shows the reason, and so shows these."""
    waived: defaultdict[str, list[str]] = defaultdict(list)
    for criterion in criteria:
        if criterion.waiver:
            waived[criterion.waiver.attribution].append(f"“{criterion.description}”")
    for attribution, names in waived.items():
        yield f"{listed(names)} {'was' if len(names) == 1 else 'were'} waived by {attribution}"
