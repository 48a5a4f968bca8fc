"""The stored reports: reading them, writing those that are due, and revising them."""

import threading
import zlib
from typing import Any

from analytics.facts.workspace import Workspace
from formats.errors import BadInput, NotFound
from queries.report.building import Sources, build_report
from queries.report.inputs import History, read_history
from queries.report.model import Report, ReportHead, Reports
from queries.report.privacy import without_forgotten
from queries.report.weeks import Week
from store.erasures import erasure_mark
from store.protocol import Store
from store.reports import Inputs, StoredReport, read_report, read_reports, write_report
from store.tombstones import read_tombstones

_MARKS = {"written_at", "revision", "revised_at"}


def list_reports(store: Store) -> Reports:
    newest_first = sorted(read_reports(store).items(), reverse=True)
    contents = (zlib.decompress(each.content) for _, each in newest_first)
    return Reports(reports=list(map(ReportHead.model_validate_json, contents)))


def stored_report(store: Store, week: Week) -> Report:
    stored, _ = read_report(store, str(week))
    if stored is None:
        raise NotFound(f"{week} has no report; `tiebreak report --week {week}` writes one")
    return _report(stored)


def report_of(sources: Sources, week: Week, now: int) -> Report:
    """Up to date. It is stored where the job would have stored it.

    Another plan or retry policy alone changes what the caller gets, but not the team's copy.
    """
    if week.start > now:
        raise BadInput(f"{week} has not begun")
    store, history = sources.workspace.store, _fresh_history(sources, now)
    stored, _ = read_report(store, str(week))
    if stored is None and week not in history.weeks_due():
        return _built(sources, week, now)
    if (
        stored
        and stored.inputs.history == history.inputs(week).history
        and not _expired_before(store)
    ):
        marks = _report(stored).model_dump(include=_MARKS)
        return _built(sources, week, now).model_copy(update=marks)
    return _publish(sources, week, history, now)


def publish_due(sources: Sources, now: int, stopping: threading.Event | None = None) -> History:
    """Write each report that is missing, and revise each that no longer holds. Newest first."""
    store, zone = sources.workspace.store, sources.workspace.plan.time_zone
    history = _fresh_history(sources, now)
    stored = {Week.parse(name, zone): each.inputs for name, each in read_reports(store).items()}
    for week in sorted(history.weeks_due() | stored.keys(), reverse=True):
        if stored.get(week) != history.inputs(week) and not (stopping and stopping.is_set()):
            _publish(sources, week, history, now)
    return history


def withhold_forgotten(workspace: Workspace) -> None:
    """Take forgotten testers' names out of every stored report, without waiting for the job."""
    for week in read_reports(workspace.store):
        stored, version = read_report(workspace.store, week)
        if stored:
            # Losing to another writer is as good: it, too, leaves those names out.
            report = without_forgotten(_report(stored), workspace)
            write_report(workspace.store, week, _stored(report, stored.inputs), version)


def _fresh_history(sources: Sources, now: int) -> History:
    """A node with older facts than the last writer's must not undo that writer's revision."""
    while True:
        mark = erasure_mark(sources.workspace.store)
        sources.workspace.refresh()
        history = read_history(sources, now)
        if history.erasures == mark:  # otherwise these facts may hold what was just erased
            return history


def _publish(sources: Sources, week: Week, history: History, now: int) -> Report:
    workspace, inputs = sources.workspace, history.inputs(week)
    stored, version = read_report(workspace.store, str(week))
    if stored is None:
        report = _built(sources, week, now)
    else:
        report = without_forgotten(_report(stored), workspace)
        if _may_rewrite(workspace.store, week, stored.inputs, inputs):
            report = _revised(report, _built(sources, week, now))
    if write_report(workspace.store, str(week), _stored(report, inputs), version):
        return report
    return stored_report(workspace.store, week)  # another process has just written it


def _may_rewrite(store: Store, week: Week, old: Inputs, new: Inputs) -> bool:
    """What retention has removed was true when it was reported, so that alone revises nothing."""
    if not (expired_before := _expired_before(store)):
        return True
    earlier_changed = new.history != old.history and new.erasures == old.erasures
    return week.start >= expired_before and (new.week != old.week or earlier_changed)


def _expired_before(store: Store) -> int:
    tombstones = read_tombstones(store)
    return tombstones.expired_before if tombstones else 0


def _built(sources: Sources, week: Week, now: int) -> Report:
    return without_forgotten(build_report(sources, week, now), sources.workspace)


def _revised(earlier: Report, latest: Report) -> Report:
    if _substance(earlier) == _substance(latest):
        return earlier
    return latest.model_copy(
        update={
            "written_at": earlier.written_at,
            "revision": earlier.revision + 1,
            "revised_at": latest.written_at,
        }
    )


def _substance(report: Report) -> dict[str, Any]:
    """The quarantine has no event times, so its growth says nothing about a past week."""
    health = [each for each in report.health if each.check != "quarantine"]
    compared = report.model_copy(update={"health": health})
    return compared.model_dump(exclude=_MARKS)


def _stored(report: Report, inputs: Inputs) -> StoredReport:
    return StoredReport(inputs, zlib.compress(report.model_dump_json().encode()))


def _report(stored: StoredReport) -> Report:
    return Report.model_validate_json(zlib.decompress(stored.content))
