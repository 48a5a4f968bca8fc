"""What people decided, and who takes part."""

from collections.abc import Sequence
from datetime import tzinfo

from analytics.metrics.wording import capitalized
from analytics.verdicts.decisions import Decision
from analytics.verdicts.participants import Participant, State
from analytics.verdicts.results import Verdict
from formats.typeagent.vocabulary import TYPEAGENT
from queries.document.model import Span, Table, Text, aside, code, shortened, state
from queries.figures import day, minute, moment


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


def decisions_table(decisions: Sequence[Decision], zone: tzinfo, more: Text = None) -> Table:
    are_mixed = len({decision.experiment for decision in decisions}) > 1
    rows = [
        (
            (capitalized(decision_name(one)), aside(one.experiment) if are_mixed else None),
            one.note,
            one.author,
            minute(one.time, zone),
        )
        for one in decisions
    ]
    return Table(["Decision", "Note", "By", "When"], rows, more).without_empty_columns()


def participants_table(
    members: Sequence[Participant], verdict: Verdict, zone: tzinfo, more: Text
) -> Table:
    is_late = verdict.verdict == "abort"
    states: dict[State, Span] = {
        "still-on": state("Still on it", "bad"),
        "unconfirmed": state("No sign of a rollback", "warn"),
        "on": state("Not rolled back", "warn") if is_late else state("On it", "good"),
        "left": state("Left", "plain"),
    }
    rows = [
        (
            (shortened(member.tester, 60), aside(f"Joined {day(member.joined_at, zone)}")),
            states[member.state],
            _settings(member, verdict),
            minute(member.last_on_at, zone),
        )
        for member in members
    ]
    return Table(["Tester", "State", "Latest settings", ">Last on it"], rows, more)


def _settings(member: Participant, verdict: Verdict) -> Text:
    strategy: Text = Span("No strategy seen", "muted")
    if member.strategy is not None:
        is_planned = member.strategy == verdict.card.strategy
        strategy = code(shortened(member.strategy, 60)), None if is_planned else ", not the plan's"
    if verdict.card.producer != TYPEAGENT:
        return strategy
    detection = {True: "Detection on", False: "Detection off", None: "Sends no requests"}
    log = {True: ", database log on", False: ", database log not seen", None: ""}
    return strategy, aside(detection[member.detecting] + log[member.sends_ratings])
