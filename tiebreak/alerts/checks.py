"""What is worth an alert, and its words. No alert holds request text or a tool's arguments."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from analytics.facts.workspace import Workspace
from analytics.health.channels import LastEvent, last_events, stopped_channels
from analytics.health.results import HealthWarning
from analytics.traces.findings import Finding
from analytics.traces.scan import retry_findings
from analytics.verdicts.current import current_verdicts
from analytics.verdicts.participants import Participant, Participants, ended_at, participants
from analytics.verdicts.results import Call, Verdict, Verdicts
from formats.text_format import counted
from formats.times import DAY_MS, to_datetime
from formats.traces.policy import Policy
from queries.figures import moment
from store.alerts import Sent, abort_times
from tiebreak.alerts.alert import Alert, Level, Topics, causes, first_few, page, short
from tiebreak.alerts.sending import Check

_CROWD = 30  # so many are a router's users, who come and go, and not testers to be chased
_ROLLBACK_MS = DAY_MS  # how long one who has sent nothing since an abort is waited for
_NEWEST_FINDINGS = 1000
_LEVELS: dict[Call, Level] = {"promote": "success", "abort": "failure"}


def check_rollout(workspace: Workspace, now: int) -> Check:
    verdicts = current_verdicts(workspace)
    aborted = {each.id: each.verdict == "abort" for each in verdicts.verdicts}
    noticed = abort_times(workspace.store, aborted, now)
    silent = _silent_testers(verdicts)
    stopped = stopped_channels(workspace.ask(last_events), silent, now)
    crowded = {each.id for each in verdicts.verdicts if each.testers >= _CROWD}
    topics = {
        "quiet": [_quiet(each) for each in silent.values() if each.experiment not in crowded],
        "channels": [_stopped(channel, own) for channel, own in stopped.items()],
    }
    behind: dict[str, Participants] = {}
    for verdict in verdicts.verdicts:
        topics[f"rollback/{verdict.id}"] = []
        if aborted[verdict.id]:
            since = min(noticed[verdict.id], ended_at(verdict) or now)
            behind[verdict.id] = late = participants(workspace, verdict, since, _CROWD)
            if late.still_on or (late.unconfirmed and now - since > _ROLLBACK_MS):
                topics[f"rollback/{verdict.id}"] = [_not_rolled_back(verdict, late)]
            elif late.unconfirmed:
                del topics[f"rollback/{verdict.id}"]  # too early to tell, and no end to a cause

    def with_verdicts(sent: Sent) -> Topics:
        return dict(_verdict_changes(verdicts.verdicts, behind, sent)) | topics

    return with_verdicts


def check_retries(workspace: Workspace, policy: Policy, window_hours: float) -> Check:
    found = retry_findings(workspace, policy, window_hours, limit=_NEWEST_FINDINGS)
    alerts = [_repeated(each) for each in found.findings if each.verdict == "HIGH"]
    return lambda _: {"retries": alerts}


def check_jobs(failing: Mapping[str, str]) -> Check:
    alerts = [
        Alert(f"The {job} job is failing", [short(cause, 500)], "/health", "failure", causes(job))
        for job, cause in sorted(failing.items())
    ]
    return lambda _: {"jobs": alerts}


def _verdict_changes(
    verdicts: Sequence[Verdict], behind: Mapping[str, Participants], sent: Sent
) -> Iterator[tuple[str, list[Alert]]]:
    for verdict in verdicts:
        topic = f"verdict/{verdict.id}"
        before = next((c for c in get_args(Call) if causes(c) == sent.get(topic)), "no-data")
        if before == verdict.verdict or verdict.is_ready_baseline:
            continue
        lines = [short(verdict.reason, 500)]
        lines += [f"Next: {short(missing.step, 300)}" for missing in verdict.missing[:1]]
        if verdict.verdict == "abort":
            lines += _how_to_roll_back(verdict)
        if verdict.id in behind and (late := _late(behind[verdict.id])):
            lines.append(f"On it: {', '.join(first_few(short(each.tester) for each in late))}")
        title = f"{verdict.id}: {verdict.verdict} (was {before})"
        level = _LEVELS.get(verdict.verdict, "info")
        yield topic, [Alert(title, lines, _page_of(verdict), level, causes(verdict.verdict))]


def _late(members: Participants) -> list[Participant]:
    return members.participants[: members.still_on + members.unconfirmed]


def _not_rolled_back(verdict: Verdict, members: Participants) -> Alert:
    late, count = _late(members), members.still_on + members.unconfirmed
    said = {"still-on": "still on it at", "unconfirmed": "no sign of a rollback; last on it at"}
    return Alert(
        f"{verdict.id}: {counted(count, 'tester')} not yet rolled back",
        [
            *first_few(f"{short(e.tester)}: {said[e.state]} {moment(e.last_on_at)}" for e in late),
            *_how_to_roll_back(verdict),
        ],
        page("/experiment", id=verdict.id, tab="testers"),
        causes=causes("not rolled back"),
    )


def _how_to_roll_back(verdict: Verdict) -> list[str]:
    return ["To roll back:", *verdict.card.rollback] if verdict.card.rollback else []


def _page_of(verdict: Verdict) -> str:
    return page("/experiment", id=verdict.id)


def _silent_testers(verdicts: Verdicts) -> dict[str, HealthWarning]:
    warnings = [*verdicts.health, *(each for v in verdicts.verdicts for each in v.health)]
    return {each.tester: each for each in warnings if each.check == "silent-tester" and each.tester}


def _quiet(warning: HealthWarning) -> Alert:
    where = f" in {short(warning.experiment)}" if warning.experiment else ""
    title = f"{short(warning.tester or '')} has gone quiet{where}"
    lines = [short(warning.message, 300), warning.advice]
    return Alert(title, lines, "/health", causes=causes(warning.tester))


def _stopped(channel: str, testers: Sequence[LastEvent]) -> Alert:
    each_one = [(channel, each.tester) for each in testers]
    lines = (f"{short(e.tester)}: nothing since {moment(to_datetime(e.time))}" for e in testers)
    return Alert(
        f"The {channel} channel has stopped for {counted(len(testers), 'tester')}",
        [*first_few(lines), "What only this channel carries is missing from the figures."],
        "/health",
        causes=causes(*each_one) if len(testers) < _CROWD else causes(channel),
    )


def _repeated(finding: Finding) -> Alert:
    later = finding.later
    return Alert(
        f"HIGH retry finding: {short(finding.tool)} may have run twice",
        [finding.message, f"The second call began at {later.started_at}.", finding.advice or ""],
        page("/trace", id=later.trace_id),
        "failure",
        causes((later.trace_id, later.span_id)),
    )
