"""The stored reports: reading them, writing those that are due, and revising them.

A stored report is a record of what the team was told. Only records that arrive late, or that
`forget` removes, revise it: no policy, name, release or retention does. Nor does a plan, unless
the report judged nothing.
"""

import threading
import zlib
from typing import Any

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from analytics.facts.workspace import Workspace
from formats.errors import BadInput, NotFound
from formats.times import now_ms, to_datetime, to_ms
from queries.report.building import Sources, build_report
from queries.report.inputs import History, read_history
from queries.report.model import Report, ReportHead, Reports
from queries.report.privacy import trace_ids_in, without_forgotten
from queries.report.weeks import Week
from store.erasing.tombstones import read_tombstones
from store.erasing.version import erasure_version
from store.protocol import Store
from store.reports import (
    StoredReport,
    Tally,
    read_report,
    read_reports,
    read_revision,
    write_report,
    write_revision,
)


def list_reports(store: Store) -> Reports:
    newest_first = sorted(read_reports(store).items(), reverse=True)
    return Reports(reports=[_head(each) for _, each in newest_first])


def stored_report(store: Store, week: Week, revision: int | None = None) -> Report:
    """The latest revision, unless another is named."""
    stored, _ = read_report(store, str(week))
    if stored is None:
        raise NotFound(f"{week} has no report; `tiebreak report --week {week}` writes one")
    latest = _head(stored).revision
    if revision is not None and revision != latest:
        stored, _ = read_revision(store, str(week), revision)
    if stored is None:
        raise NotFound(f"no revision {revision} of {week} is stored; the latest is {latest}")
    return _report(stored)


def report_of(sources: Sources, week: Week, now: int) -> Report:
    """Up to date. It is stored where the job would have stored it.

    Another plan or retry policy changes what the caller gets, but not the team's copy.
    """
    if week.start > now:
        raise BadInput(f"{week} has not begun")
    store, history = sources.workspace.store, _fresh_history(sources, now)
    if read_report(store, str(week))[0] is None and week not in history.weeks_due():
        return _report(_built(sources, week, now))
    stored = _publish(sources, week, history, now)
    figures = stored.plan not in (None, _plan_digest(sources))
    repeats = _policy_digest(sources) not in (None, stored.retry_policy)
    if (figures or repeats) and not _expired_before(store):
        stored = _rebuilt(stored, sources, week, now, figures=figures, repeats=repeats)
    return _report(stored)


def publish_due(sources: Sources, now: int, stopping: threading.Event | None = None) -> History:
    """Write each report that is missing, and revise each that no longer holds. Newest first."""
    store, zone = sources.workspace.store, sources.workspace.plan.time_zone
    history, stored = _fresh_history(sources, now), read_reports(store)
    for name in sorted({*map(str, history.weeks_due()), *stored}, reverse=True):
        checked = stored[name].checked if name in stored else None
        week = Week.parse(name, checked.time_zone if checked else zone)
        is_due = checked != history.inputs(week) or _awaits_a_plan(stored[name], sources)
        if is_due and not (stopping and stopping.is_set()):
            _publish(sources, week, history, now)
    return history


def tally_unchecked(workspace: Workspace) -> None:
    """Before records are removed, so that the job can tell which reports they were in."""
    store = workspace.store
    if weeks := [week for week, each in read_reports(store).items() if each.checked is None]:
        history = _fresh_history(Sources(workspace, None, 0), now_ms())
        for week in weeks:
            stored, version = read_report(store, week)
            if stored and stored.checked is None:
                write_report(store, week, _with_inputs(stored, workspace, history), version)


def withhold_forgotten(workspace: Workspace) -> None:
    """Take forgotten testers' names out of every stored report, without waiting for the job."""
    for week in read_reports(workspace.store):
        _withhold_forgotten(workspace.store, week)


def _withhold_forgotten(store: Store, week: str) -> None:
    # Losing to another writer is as good: it, too, leaves those names out.
    tombstones, (latest, version) = read_tombstones(store), read_report(store, week)
    if latest is None:
        return
    if (withheld := without_forgotten(latest, tombstones)) != latest:
        write_report(store, week, withheld, version)
    # The latest one's number too: a writer may have died between keeping it and replacing it.
    for number in (*latest.earlier_revisions, _head(latest).revision):
        earlier, version = read_revision(store, week, number)
        if earlier and (withheld := without_forgotten(earlier, tombstones)) != earlier:
            write_revision(store, week, number, withheld, version)


def _fresh_history(sources: Sources, now: int) -> History:
    """A node with older facts than the last writer's must not undo that writer's revision."""
    while True:
        erasures = erasure_version(sources.workspace.store)
        sources.workspace.refresh()
        history = read_history(sources, now)
        if history.erasures == erasures:  # otherwise these facts may hold what was just erased
            return history


def _publish(sources: Sources, week: Week, history: History, now: int) -> StoredReport:
    store, name = sources.workspace.store, str(week)
    earlier, version = read_report(store, name)
    if earlier and (not earlier.checked or earlier.checked.erasures != history.erasures):
        _withhold_forgotten(store, name)
        earlier, version = read_report(store, name)
    if earlier is None:
        latest = replace(_built(sources, week, now), checked=history.inputs(week))
    else:
        latest = _revised(earlier, sources, name, history, now)
        if latest.content != earlier.content:
            # First, so that dying here loses no revision.
            write_revision(store, name, _head(earlier).revision, earlier)
    if latest == earlier or write_report(store, name, latest, version):
        return latest
    return read_report(store, name)[0] or latest  # another process has just written it


def _revised(
    earlier: StoredReport, sources: Sources, name: str, history: History, now: int
) -> StoredReport:
    earlier = earlier if earlier.checked else _with_inputs(earlier, sources.workspace, history)
    assert earlier.checked
    week = Week.parse(name, earlier.checked.time_zone)
    old, new = earlier.checked, history.inputs(week)
    expired_before = _expired_before(sources.workspace.store)
    figures = _outdated(old.events, new.events, week, expired_before)
    repeats = _outdated(old.tool_spans, new.tool_spans, week, expired_before)
    if _awaits_a_plan(earlier, sources):
        earlier = replace(earlier, plan=_plan_digest(sources))  # so that each plan is tried once
        if week.start >= expired_before and not figures:
            figures = not build_report(sources, week, now).judged_nothing
    if figures or repeats:
        latest = _rebuilt(earlier, sources, week, now, figures=figures, repeats=repeats)
        before, after = _report(earlier), _report(latest)
        if _substance(before) != _substance(after):
            stamp = {"revision": before.revision + 1, "revised_at": to_datetime(now)}
            content = _content(after.model_copy(update=stamp))
            kept = (*earlier.earlier_revisions, before.revision)
            return replace(latest, content=content, checked=new, earlier_revisions=kept)
    return replace(earlier, checked=new)


def _awaits_a_plan(stored: StoredReport, sources: Sources) -> bool:
    """It judged nothing, and another plan is now in force."""
    return stored.plan != _plan_digest(sources) and _report(stored).judged_nothing


def _outdated(old: Tally, new: Tally, week: Week, expired_before: int) -> bool:
    """What retention has removed was true when it was reported, so that alone revises nothing."""
    if not expired_before:
        return new != old
    arrived = new.last_received > old.last_received or new.to_end_of_week > old.to_end_of_week
    return week.start >= expired_before and (arrived or new.in_week != old.in_week)


def _with_inputs(stored: StoredReport, workspace: Workspace, history: History) -> StoredReport:
    """The first release kept no tally. What arrived after it last wrote the report is late."""
    report = _report(stored)
    inputs = history.inputs(Week.parse(report.week, report.time_zone))
    received = min(inputs.events.last_received, to_ms(report.revised_at or report.written_at))
    checked = replace(inputs, events=replace(inputs.events, last_received=received))
    return replace(stored, checked=checked, trace_ids=trace_ids_in(stored.content, workspace))


def _built(sources: Sources, week: Week, now: int) -> StoredReport:
    plan = _plan_digest(sources)  # first, or one applied meanwhile would count as tried
    content = _content(build_report(sources, week, now))
    stored = StoredReport(
        content,
        plan=plan,
        retry_policy=_policy_digest(sources),
        trace_ids=trace_ids_in(content, sources.workspace),
    )
    return without_forgotten(stored, read_tombstones(sources.workspace.store))


def _rebuilt(
    earlier: StoredReport, sources: Sources, week: Week, now: int, *, figures: bool, repeats: bool
) -> StoredReport:
    """Only the parts named. Without a retry policy the findings stay, since none was disproved."""
    fresh = _built(sources, week, now)
    main = fresh if figures else earlier
    findings = fresh if repeats and sources.retry_policy else earlier
    head = _head(earlier)
    kept = {name: getattr(head, name) for name in ("written_at", "revision", "revised_at")}
    kept["repeated_writes"] = _report(findings).repeated_writes
    content = _content(_report(main).model_copy(update=kept))
    return replace(main, content=content, retry_policy=findings.retry_policy)


def _substance(report: Report) -> dict[str, Any]:
    """The quarantine has no event times, so its growth says nothing about a past week."""
    health = [each for each in report.health if each.check != "quarantine"]
    return report.model_copy(update={"health": health}).model_dump()


def _expired_before(store: Store) -> int:
    """Lifting a cutoff brings no record back."""
    stored = read_tombstones(store).stored
    return max(stored.expired_before, stored.lifted_from)


def _plan_digest(sources: Sources) -> str:
    return _digest(sources.workspace.plan)


def _policy_digest(sources: Sources) -> str | None:
    policy = sources.retry_policy
    return None if policy is None else _digest([policy, float(sources.retry_window_hours)])


def _digest(value: object) -> str:
    return xxh3_64_hexdigest(msgspec.json.encode(value, enc_hook=repr, order="deterministic"))


def _content(report: Report) -> bytes:
    return zlib.compress(report.model_dump_json().encode())


def _report(stored: StoredReport) -> Report:
    return Report.model_validate_json(zlib.decompress(stored.content))


def _head(stored: StoredReport) -> ReportHead:
    return ReportHead.model_validate_json(zlib.decompress(stored.content))
