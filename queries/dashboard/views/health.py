"""Whether the data can be trusted: warnings, testers, channels, the quarantine and the jobs."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from fastapi import Depends, Response

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.verdicts.current import current_verdicts
from formats.text_format import counted
from queries.dashboard.page import CurrentPage, Page, page_router
from queries.dashboard.tables import FEW_ROWS
from queries.dashboard.text import duration
from queries.document.model import Answer, Block, Link, Section, Sentence, Table, shortened, state
from queries.figures import minute
from queries.health_document import (
    channels_table,
    merged,
    quarantine_table,
    testers_table,
    warning_items,
    what_is_wrong,
    what_to_do,
)
from queries.routes.dependencies import CurrentWorkspace
from queries.routes.events import get_inventory, get_quarantine, get_testers
from queries.routes.jobs import JobRun, JobRuns, get_jobs

router = page_router()

_TABS = {
    name: name.capitalize() for name in ("warnings", "testers", "channels", "quarantine", "jobs")
}


@router.get("/health")
def health(
    page: CurrentPage, workspace: CurrentWorkspace, jobs: Annotated[JobRuns, Depends(get_jobs)]
) -> Response:
    tab = page.choice("tab", _TABS)
    tabs = {
        "warnings": lambda: list(_warnings(page, workspace, jobs.jobs)),
        "testers": lambda: [_testers(page, workspace)],
        "channels": lambda: [_channels(page, workspace)],
        "quarantine": lambda: [_quarantine(page, workspace)],
        "jobs": lambda: [_jobs(page, jobs.jobs)],
    }
    return page.render("health", tabs=_TABS, tab=tab, blocks=tabs[tab]())


def _warnings(page: Page, workspace: Workspace, jobs: Sequence[JobRun]) -> Iterator[Block]:
    warnings = merged(current_verdicts(workspace).warnings)
    table = page.table("warnings", warnings, FEW_ROWS)
    others = table.rows
    if failing := [job for job in jobs if job.failure]:
        why = f"The {failing[0].name} job is failing: {shortened(str(failing[0].failure), 400)}"
        yield Answer("Failing", "bad", why, Link("See the jobs", "/health?tab=jobs"))
    elif warnings:
        word, gravest = counted(len(warnings), "warning"), warnings[0]
        yield Answer(word, "warn", what_is_wrong(gravest), Link(what_to_do(gravest)))
        others = [warning for warning in others if warning is not gravest]
    elif workspace.ask(Facts.producers_with_data):
        yield Answer("Healthy", "good", "No check has found anything wrong.")
    else:
        yield Answer("No data", "plain", "Nothing has arrived yet.", Link("Send some", "/"))
    if others or table.pages > 1:
        blocks: list[Block] = [warning_items(others), Sentence(page.pager(table), "note")]
        yield Section("Other warnings", blocks, anchor=table.name, download=page.csv(table))


def _testers(page: Page, workspace: Workspace) -> Block:
    warnings = current_verdicts(workspace).warnings
    quiet = {warning.tester for warning in warnings if warning.check == "silent-tester"}
    limit, offset = page.span("testers")
    found = get_testers(workspace, offset, limit)
    rows = sorted(found.testers, key=lambda tester: tester.tester not in quiet)
    table = page.fetched("testers", rows, found.total)
    drawn = testers_table(rows, quiet, page.zone, page.pager(table))
    return page.section(table, "Who is sending", drawn, "Nobody has sent an event yet.")


def _channels(page: Page, workspace: Workspace) -> Block:
    table = page.table("channels", get_inventory(workspace).events)
    drawn = channels_table(table.rows, page.zone, page.pager(table))
    title = "Stored records, before their copies are merged"
    return page.section(table, title, drawn, "No record is stored yet.")


def _quarantine(page: Page, workspace: Workspace) -> Block:
    limit, offset = page.span("quarantine", FEW_ROWS)
    found = get_quarantine(workspace, offset, limit)
    table = page.fetched("quarantine", found.lines, found.total, FEW_ROWS)
    drawn = quarantine_table(found.lines, page.zone, page.pager(table))
    return page.section(table, "Lines that could not be read", drawn, "There are none.")


def _jobs(page: Page, jobs: Sequence[JobRun]) -> Block:
    table = page.table("jobs", sorted(jobs, key=lambda job: not job.failure))
    rows = [
        (
            job.name,
            (state("Failed", "bad"), " ", shortened(job.failure, 400))
            if job.failure
            else state("Succeeded", "good"),
            duration(job.seconds * 1000),
            minute(job.started_at, page.zone),
        )
        for job in table.rows
    ]
    drawn = Table(["Job", "Result", ">Took", ">Started"], rows, page.pager(table))
    return page.section(table, "Each job's last run, on this node", drawn, "None has finished yet.")
