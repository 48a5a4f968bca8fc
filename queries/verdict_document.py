"""What a verdict shows first: why, the one thing to do next, and its guardrails at a glance."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from analytics.compare import wording
from analytics.compare.results import Gain
from analytics.metrics.catalog import GAIN, METRICS
from analytics.metrics.wording import capitalized, quantity
from analytics.stats.differences import Difference
from analytics.verdicts.gains import ACTION, OF_ACTIONS
from analytics.verdicts.results import Call, Guardrail, JudgedCriterion, Missing, Verdict
from analytics.verdicts.wording import size_text
from formats.text_format import counted
from queries.document.model import (
    Answer,
    Block,
    Figure,
    Figures,
    Items,
    Link,
    Section,
    Sentence,
    Span,
    Text,
    Tone,
    joined,
    state,
)
from queries.figures import amount, percent
from queries.links import experiment_url, url

# The most urgent first.
CALLS: dict[Call, Tone] = {"abort": "bad", "promote": "good", "hold": "warn", "no-data": "plain"}

_STATES: dict[str, Tone] = {
    "met": "good",
    "not-met": "warn",
    "refuted": "bad",
    "undecided": "plain",
    "tripped": "bad",
    "open": "warn",
    "clear": "good",
    "no-data": "plain",
}
_MISSING_LISTED = 6


def in_words(code: str) -> str:
    """A verdict or a state, as people see it."""
    return code.replace("-", " ").capitalize()


def _call(verdict: Verdict) -> tuple[str, Tone]:
    if verdict.is_ready_baseline:
        return "Baseline", "plain"
    return in_words(verdict.verdict), CALLS[verdict.verdict]


def call_badge(verdict: Verdict) -> Span:
    return state(*_call(verdict))


def state_badge(criterion: JudgedCriterion) -> Span:
    code = criterion.guardrail or criterion.state
    return state(in_words(code) + (", waived" if criterion.waived else ""), _STATES[code])


def answer(verdict: Verdict, *, is_current: bool = True) -> Answer:
    """A past verdict is not to be acted on, so it has no next step."""
    step = next_step(verdict) if is_current else None
    commands = verdict.card.rollback if step and verdict.verdict == "abort" else ()
    return Answer(*_call(verdict), verdict.reason, step, commands)


def next_step(verdict: Verdict) -> Link | None:
    id_ = verdict.id
    if verdict.is_done:
        return None
    if verdict.verdict == "abort":
        marking = _setting(id_, "aborted", "Roll it back, then mark it aborted")
        return Link(marking.label, marking.href) if verdict.card.rollback else marking
    if verdict.verdict == "promote":
        return _setting(id_, "complete", "Roll it out, then mark it complete")
    if verdict.verdict == "no-data":
        return _first_step(verdict)
    return _step(id_, verdict.missing[0]) if verdict.missing[0].step else None


def _first_step(verdict: Verdict) -> Link:
    if verdict.status == "blocked":
        return _setting(verdict.id, "running", "Set it running when it may begin")
    if any(warning.check == "cannot-diverge" for warning in verdict.health):
        return Link("Give it another strategy in the plan", "/plan")
    return Link("Send it some traffic", experiment_url(verdict.id, "testers"))


def _step(id_: str, missing: Missing) -> Link:
    label, form = missing.step, experiment_url(id_, "decisions", criterion=missing.criterion)
    if missing.cause == "harmed-action":
        return Link(label, url("/compare", experiment=id_), _command("compare", id_))
    if missing.cause == "unmatched":
        return Link(label, "/health")
    return {
        "labels": Link(label, url("/review", experiment=id_), _command("review", id_)),
        "sign-off": Link(label, form, _command("sign-off", id_, "--note", "WHY")),
        "waiver": Link(label, form, _waiving(id_, missing.criterion)),
        "testers": Link(label, experiment_url(id_, "testers")),
        "status": _setting(id_, "running", label),
    }.get(missing.remedy, Link(label))


def _setting(id_: str, status: str, label: str) -> Link:
    address = experiment_url(id_, "decisions", status=status)
    return Link(label, address, _command("status", id_, status))


def _waiving(id_: str, criterion: str | None) -> str:
    return _command("waive", id_, str(criterion), "--note", "WHY")


def _command(*words: str) -> str:
    return shlex.join(["tiebreak", *words])


def also_missing(verdict: Verdict, *, with_waivers: bool = False) -> Iterator[Block]:
    """All that holds it, but for what its reason has said."""
    others = list({missing.message: missing for missing in verdict.missing}.values())[1:]
    items: list[Text] = [
        (
            missing.why,
            " ",
            missing.step and Span(missing.step, href=_step(verdict.id, missing).href),
        )
        for missing in others[:_MISSING_LISTED]
    ]
    if unlisted := len(others) - len(items):
        items.append(Span(f"And {unlisted:,} more.", href=experiment_url(verdict.id, "evidence")))
    if items:
        yield Section("What else holds it", [Items(items)])
    holding = {missing.criterion for missing in verdict.missing}
    open_ = [one.id for one in verdict.criteria if one.guardrail == "open" and one.id in holding]
    if with_waivers and open_ and verdict.verdict == "hold":
        others_open = f" (or {', '.join(open_[1:_MISSING_LISTED])})" if open_[1:] else ""
        command = Span(_waiving(verdict.id, open_[0]), "command")
        yield Sentence(("To accept an open guardrail unproven: ", command, others_open), "note")


def at_a_glance(verdict: Verdict) -> Iterator[Section]:
    criteria = [one for one in verdict.criteria if not one.id.startswith(ACTION)]
    goals = [one for one in criteria if one.role == "success"]
    # That nobody has vetoed it is no news.
    guardrails = [
        one for one in criteria if one.guardrail and not (one.basis == "manual" and one.clear)
    ]
    tiles = [*(_guardrail_tile(one, verdict) for one in guardrails), *_actions_tile(verdict)]
    if tiles:
        note = "Clear once harm is ruled out, and open until then."
        yield Section("Guardrails", [Figures(tiles)], note)
    if goals:
        yield Section("Goals", [Figures([_goal_tile(one, verdict.gain) for one in goals])])


def _guardrail_tile(criterion: JudgedCriterion, verdict: Verdict) -> Figure:
    metric, value = METRICS[criterion.metric], _value(criterion)
    note = capitalized(metric.meaning)
    if metric is GAIN:
        value = _loss(criterion, verdict)
    elif criterion.difference and criterion.guardrail == "open":
        value = _at_worst(criterion, criterion.difference)
    elif criterion.limit and criterion.value is not None and not criterion.difference:
        value += " so far" if criterion.guardrail == "open" else ""
        note += f". Limit: {quantity(criterion.limit, criterion.unit)}"
    return Figure(capitalized(metric.title), value, note, state_badge(criterion))


def only_actions_hold(verdict: Verdict) -> bool:
    """Whether the guardrail on its gain would be clear, but for single actions."""
    obstacles = set(verdict.gain.obstacles)
    return bool(obstacles) and obstacles <= set(OF_ACTIONS)


def _loss(criterion: JudgedCriterion, verdict: Verdict) -> str:
    if criterion.guardrail == "tripped":
        return "Worse"
    if only_actions_hold(verdict):
        return "No worse overall"
    return "No worse" if criterion.clear else "May be worse"


def _at_worst(criterion: JudgedCriterion, difference: Difference) -> str:
    """An open guardrail's estimate would reassure, where it rests on too little."""
    rises = criterion.comparison in ("over", "at-least")
    worst = difference.high if rises else difference.low
    # Within its margin, it is open for a lack that the interval does not show.
    is_past_margin = (worst if rises else -worst) > (criterion.margin or 0)
    return f"May be {size_text(worst)}" if is_past_margin else "Unknown"


def _goal_tile(criterion: JudgedCriterion, gain: Gain) -> Figure:
    metric, value = METRICS[criterion.metric], _value(criterion)
    if metric is GAIN and gain.change.value is not None:
        value = wording.change_text(wording.fair_change(gain))
    return Figure(criterion.description, value, capitalized(metric.meaning), state_badge(criterion))


def _value(criterion: JudgedCriterion) -> str:
    if criterion.basis == "manual":
        return ""
    if criterion.value is None:
        return "Unknown"
    if criterion.difference:
        return size_text(value) if (value := criterion.difference.value) else "No change"
    if criterion.recent_harm and (slow := criterion.past_limit):
        return f"{percent(slow.value)} too slow"
    is_rate = criterion.low is not None
    return percent(criterion.value) if is_rate else amount(criterion.value, criterion.unit)


def _actions_tile(verdict: Verdict) -> Iterator[Figure]:
    if actions := [one for one in verdict.criteria if one.id.startswith(ACTION)]:
        counts = {"harmed": len(verdict.gain.harmed), "at risk": len(verdict.gain.open)}
        value = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        lose = "may lose" if verdict.gain.open else "lost"
        badge = state_badge(min(actions, key=lambda action: action.waived))
        yield Figure("Actions", value, f"That {lose} half their requests, or more", badge)


def listing(verdicts: Sequence[Verdict], *, is_current: bool = True) -> Iterator[Block]:
    """Those that wait for somebody, the most urgent first, and then the others in brief."""
    ordered = sorted(verdicts, key=lambda verdict: list(CALLS).index(verdict.verdict))
    judged = [verdict for verdict in ordered if verdict.verdict != "no-data"]
    for verdict in judged:
        if not verdict.is_done:
            found = answer(verdict, is_current=is_current)
            yield found.listed(subject(verdict), joined(_in_brief(verdict), " \N{MIDDLE DOT} "))
    for verdict in judged:
        if verdict.is_ready_baseline:
            yield answer(verdict).listed(subject(verdict), sample_of(verdict))
    closed = [
        (call_badge(verdict), " ", subject(verdict), f" ({verdict.status}). {verdict.reason}")
        for verdict in judged
        if verdict.is_done and not verdict.is_ready_baseline
    ]
    if closed:
        yield Section("Closed", [Items(closed)])
    idle = [
        (Span(one.id, href=experiment_url(one.id)), f" ({one.status})" * (one.status != "planned"))
        for one in ordered
        if one.verdict == "no-data"
    ]
    if idle:
        yield Section("No data", [Sentence(joined(idle, ", "))])


def subject(verdict: Verdict) -> Text:
    address, title = experiment_url(verdict.id), verdict.card.title
    return Span(verdict.id, "strong", href=address), title and (" ", Span(title, href=address))


def _in_brief(verdict: Verdict) -> Iterator[str]:
    measured = [one for one in verdict.criteria if one.basis != "manual"]
    states = Counter(one.guardrail for one in measured if not one.id.startswith(ACTION))
    if counts := [f"{states[name]} {name}" for name in get_args(Guardrail) if states[name]]:
        yield f"Guardrails: {', '.join(counts)}"
    if verdict.gain.verdict in ("better", "no-worse") and verdict.gain.requests.differing:
        yield f"Gain: {wording.change_text(verdict.gain.change)}"
    yield sample_of(verdict)


def sample_of(verdict: Verdict) -> str:
    return f"{counted(verdict.testers, 'tester')} over {counted(verdict.days, 'day')}"
